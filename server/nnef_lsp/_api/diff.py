"""What `Model.diff` gives, and its text."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from nnef_lsp._api.publishing import public
from nnef_lsp._api.summary import BlockCost
from nnef_lsp._api.values import Extent, SizeFormula, value_at
from nnef_lsp._wording import aligned, amount, byte_size, counted, listed_sizes, printable, shortened

_MOST_PRINTED = 100
_MOST_LINES_LISTED = 6


@public
@dataclass(frozen=True, kw_only=True, slots=True)
class ChangePlace:
    """Where a change is in both models. Lines count from 1.

    Attributes:
        name: The tensor that it concerns, or the label of a weight. It is empty for a change of the accepted sizes.
        old_line, new_line: Its main statement. In the model that lacks what was added or removed, this is the
            statement that does without it, or None.
        old_lines, new_lines: The first lines of all the statements that changed in that model.
    """

    name: str
    old_line: int | None
    new_line: int | None
    old_lines: tuple[int, ...]
    new_lines: tuple[int, ...]


@public
@dataclass(frozen=True, kw_only=True, slots=True)
class ModelChange:
    """One change between two models.

    Attributes:
        kind: "added", "removed", "operation", "attribute", "operand", "weight", "input" or "output".
        message: What changed, at the first of the places.
        places: One for each of the like blocks that have this change.
    """

    kind: str
    message: str
    places: tuple[ChangePlace, ...]

    @property
    def old_line(self) -> int | None:
        """That of the first place."""
        return self.places[0].old_line

    @property
    def new_line(self) -> int | None:
        """That of the first place."""
        return self.places[0].new_line

    def __str__(self) -> str:
        first, *others = self.places
        lines = [_where(first.old_line, first.new_line, first.name), f"    {self.message}"]
        if others:
            side, at = (
                ("new", [it.new_line for it in others]) if first.new_lines else ("old", [it.old_line for it in others])
            )
            listed = ", ".join(map(str, at[:_MOST_LINES_LISTED])) + (", …" if len(at) > _MOST_LINES_LISTED else "")
            places = counted(len(others), "more place")
            lines.append(f"    and likewise in {places}, on {side} line{'s' * (len(at) > 1)} {listed}")
        return "\n".join(map(printable, lines))


@public
@dataclass(frozen=True, kw_only=True, slots=True)
class TensorDifference:
    """How far a tensor of the new model is from its counterpart in the old one.

    Attributes:
        old_name, new_name: Its names. One inside a fragment is such as `y/mean`.
        old_line, new_line: The statements that compute it.
        old_shape, new_shape: Its shapes in the runs.
        agrees: Whether all items are within the tolerance.
        largest_difference, relative_error, cosine: As in `ArrayMatch`. The first two are infinite if the shapes differ.
    """

    old_name: str
    new_name: str
    old_line: int
    new_line: int
    old_shape: tuple[int, ...]
    new_shape: tuple[int, ...]
    agrees: bool
    largest_difference: float
    relative_error: float
    cosine: float


@public
@dataclass(frozen=True, kw_only=True, slots=True)
class RunDifference:
    """What two models gave on the same inputs.

    Attributes:
        sizes: The sizes of the symbols.
        outputs: The outputs that both have, by their new names.
        first: The first tensor that differs from its counterpart, or None if none was found.
        notes: Sentences on the data that were used.
    """

    sizes: Mapping[str, int]
    outputs: Mapping[str, TensorDifference]
    first: TensorDifference | None
    notes: tuple[str, ...]

    @property
    def agrees(self) -> bool:
        """Whether all those outputs are within the tolerance."""
        return all(output.agrees for output in self.outputs.values())


@public
@dataclass(frozen=True, kw_only=True, slots=True, repr=False)
class ModelDiff:
    """What changed from one model to another. `print` shows it as `nnef-lsp diff` does.

    Attributes:
        changes: Those of the inputs first, and the others in the order of the new text.
        old_cost, new_cost: The parameters, their bytes and the multiply-adds of each whole model.
        notes: Sentences on what follows from the changes, and on what could not be compared.
        run: What the runs showed, if they were asked for.
    """

    changes: tuple[ModelChange, ...]
    old_cost: BlockCost
    new_cost: BlockCost
    notes: tuple[str, ...]
    run: RunDifference | None
    _sizes: Mapping[str, int]
    """At which costs that are formulas are compared."""

    @property
    def same(self) -> bool:
        """Whether there is no change, and the outputs of any run agree."""
        return not self.changes and (self.run is None or self.run.agrees)

    def __repr__(self) -> str:
        paragraphs = [str(change) for change in self.changes[:_MOST_PRINTED]]
        if left_out := len(self.changes[_MOST_PRINTED:]):
            paragraphs.append(f"… and {counted(left_out, 'more change')}, which the JSON lists.")
        if self.run:
            paragraphs.append("\n".join(_run_lines(self.run)))
        return "\n\n".join([*paragraphs, "\n".join([*map(printable, self.notes), *closing_lines(self)])])


def _where(old: int | None, new: int | None, name: str) -> str:
    lines = ", ".join(f"{side} line {line}" for side, line in (("old", old), ("new", new)) if line)
    return ": ".join(filter(None, (lines, name and f"`{name}`")))


def closing_lines(diff: ModelDiff) -> list[str]:
    """The count of the changes, and the change in cost."""
    if not diff.changes:
        return ["No change." if diff.same else "No change was found, but the outputs differ."]
    places = sum(len(change.places) for change in diff.changes)
    count = counted(len(diff.changes), "change") + (f", in {places} places." if places > len(diff.changes) else ".")
    old, new = diff.old_cost, diff.new_cost
    rows = [
        ("parameters", _cost_change(old.parameters, new.parameters, diff._sizes)),
        ("weight bytes", _cost_change(old.weight_bytes, new.weight_bytes, diff._sizes, is_bytes=True)),
        ("multiply-adds", _cost_change(old.macs, new.macs, diff._sizes)),
    ]
    return [count, *aligned(rows, 20, "    ")]


def _cost_change(old: Extent, new: Extent, sizes: Mapping[str, int], *, is_bytes: bool = False) -> str:
    """Two formulas are hard to compare by eye, so they are given as numbers where they differ."""
    if old != new and any(isinstance(each, SizeFormula) for each in (old, new)):
        before, after = (value_at(each, sizes) if isinstance(each, SizeFormula) else each for each in (old, new))
        if before is not None and after is not None:
            return f"{_cost_change(before, after, {}, is_bytes=is_bytes)} at {listed_sizes(sizes)}"
    scaled = byte_size if is_bytes else amount
    was, now = (
        "unknown" if it is None else scaled(it) if isinstance(it, int) else shortened(str(it), 70) for it in (old, new)
    )
    if old == new:
        return was if old is None else f"{was}, unchanged"
    if not (isinstance(old, int) and isinstance(new, int)):
        return f"{was} → {now}"
    share = f", {100 * (new - old) / old:+.3g}%" if old > 0 and new < 10 * old else ""
    return f"{was} → {now} ({'+' if new > old else '-'}{scaled(abs(new - old))}{share})"


def _run_lines(run: RunDifference) -> Iterator[str]:
    at = listed_sizes(run.sizes)
    yield printable(
        f"On the same inputs{f', with {at}' if at else ''}, the outputs {'agree' if run.agrees else 'differ'}."
    )
    rows = [(f"`{name}`", "agrees" if it.agrees else "differs", _measures(it)) for name, it in run.outputs.items()]
    yield from aligned(rows, 40, "    ")
    if first := run.first:
        yield printable(f"The first tensor that differs is on {_where(first.old_line, first.new_line, first.new_name)}")
        yield f"    {_measures(first)}"
    yield from map(printable, run.notes)


def _measures(tensor: TensorDifference) -> str:
    if math.isinf(tensor.largest_difference):
        if tensor.old_shape != tensor.new_shape:
            return f"its shape went from {list(tensor.old_shape)} to {list(tensor.new_shape)}"
        return "it has infinities or NaNs in other places"
    error = f"relative error {tensor.relative_error:.2g}, cosine {tensor.cosine:.5g}"
    return f"largest difference {tensor.largest_difference:.3g}, {error}"
