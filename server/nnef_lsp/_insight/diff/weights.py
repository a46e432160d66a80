"""The changes to paired weights: in shape, in element type, in value, and in which of them are tied."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping
from typing import NamedTuple, TypeAlias

from nnef_lsp._container import ModelFiles, TensorHeader
from nnef_lsp._dims import show_shape
from nnef_lsp._insight.diff.alignment import GraphAlignment
from nnef_lsp._insight.diff.change import Change, site_of
from nnef_lsp._insight.diff.digests import file_of, header_of, stored_as
from nnef_lsp._insight.diff.nodes import DiffNode, WeightLabel


class ValueChange(NamedTuple):
    """How the items of a weight changed."""

    gist: str
    """Such as "transposed", without a measure of the difference."""
    measures: str = ""
    largest: float = 0.0


LabelPair: TypeAlias = tuple[WeightLabel, WeightLabel]
"""Of an old weight and of a new one."""
Measure: TypeAlias = Callable[[ModelFiles, ModelFiles, Collection[LabelPair]], Mapping[LabelPair, ValueChange]]
"""Reads pairs of weights, and says how their items differ. It leaves out those whose items are equal numbers."""


class _Variable(NamedTuple):
    node: DiffNode
    label: WeightLabel
    has_file: bool
    header: TensorHeader | None
    """None without a sound file."""


def weight_changes(
    aligned: GraphAlignment, old_files: ModelFiles | None, new_files: ModelFiles | None, measure: Measure
) -> Iterator[Change]:
    """`measure` gets only the weights whose digests differ, and is not called if there are none."""
    # Variables that share their labels count once.
    pairs = {
        (old.weight, new.weight): (_variable(old, old.weight, old_files), _variable(new, new.weight, new_files))
        for old, new in aligned.pairs()
        if old.weight and new.weight and old.value != new.value
    }
    differing = {(was, now) for was, now in pairs if aligned.old.digests.get(was) != aligned.new.digests.get(now)}
    to_measure = [labels for labels, pair in pairs.items() if labels in differing and _are_comparable(*pair)]
    values = measure(old_files, new_files, to_measure) if to_measure and old_files and new_files else {}
    for labels, (old, new) in pairs.items():
        clauses, found = list(_outward_changes(old, new)), values.get(labels)
        if found:
            clauses.append(found.gist if found.gist.startswith("changed") else f"was {found.gist}")
        elif _are_comparable(old, new):
            clauses += ["has the same values in the same order"] if clauses else []
        elif labels in differing:
            clauses = clauses or ["changed"]
        elif not old.header and (old.has_file or new.has_file):
            clauses.append("cannot be compared, since it has a readable file in neither model")
        if clauses:
            gist = "the weight " + ", and ".join(clauses)
            message = f"{gist}: {found.measures}" if found and found.measures else gist
            size = found.largest if found else 0.0
            yield Change("weight", site_of(old.node), site_of(new.node), new.label.label, message, gist, size)
    yield from _sharing_changes(aligned)


def _variable(node: DiffNode, label: WeightLabel, files: ModelFiles | None) -> _Variable:
    return _Variable(node, label, file_of(files, label) is not None, header_of(files, label))


def _are_comparable(old: _Variable, new: _Variable) -> bool:
    """Whether both store equally many numbers on one scale, which floats and quantised integers are not."""
    was, now = old.header, new.header
    if was is None or now is None:
        return False
    kinds = [(it.dtype[0] in "iub", it.dtype.startswith("complex"), it.value_range) for it in (was, now)]
    return was.volume == now.volume and kinds[0] == kinds[1] and "string" not in (was.type, now.type)


def _outward_changes(old: _Variable, new: _Variable) -> Iterator[str]:
    """Those that show without a look at the items."""
    declared = [it.node.results[0].inferred for it in (old, new)]
    if old.node.arguments["shape"] != new.node.arguments["shape"]:
        before, after = ("unknown" if it.shape is None else show_shape(it.shape) for it in declared)
        yield f"went from the shape {before} to {after}"
    was, now = old.header, new.header
    if was and now:
        if stored_as(was) != stored_as(now):
            yield f"went from {_items(was)} to {_items(now)}"
    elif was or now:
        yield f"has no readable file in the {'new' if was else 'old'} model"
    elif declared[0].type and declared[1].type and declared[0].type != declared[1].type:
        yield f"went from {declared[0].type} to {declared[1].type}"


def _items(header: TensorHeader) -> str:
    span = " for {:g} to {:g}".format(*header.value_range) if header.value_range else ""
    return header.describe_items() + span


def _sharing_changes(aligned: GraphAlignment) -> Iterator[Change]:
    """Without files, only their labels tell that two variables hold the same values."""
    pairs = [
        (old, new)
        for old, new in aligned.pairs()
        if old.weight and old.weight not in aligned.old.digests and new.weight not in aligned.new.digests
    ]
    for tied_side, other_side, verb in ((0, 1, "no longer shares"), (1, 0, "now shares")):
        first_of_each_value: dict[int, tuple[DiffNode, DiffNode]] = {}
        for pair in pairs:
            first = first_of_each_value.setdefault(pair[tied_side].value, pair)
            if first[other_side].value != pair[other_side].value and first[other_side].form == pair[other_side].form:
                old, new = pair
                gist = f"the weight {verb} its values"
                yield Change("weight", site_of(old), site_of(new), new.name, f"{gist} with `{first[1].name}`", gist)
