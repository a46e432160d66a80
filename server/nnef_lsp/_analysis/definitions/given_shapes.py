"""What becomes of an input's own symbols when a setting replaces its shape."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

from nnef_lsp._analysis.definitions.comment_values import extent_of
from nnef_lsp._dims import UNKNOWN, Dim
from nnef_lsp._syntax.comments import Formula, FormulaError, ShapeComment
from nnef_lsp._syntax.formula_parser import names_in


class GivenShape(NamedTuple):
    """A shape that the settings give an input."""

    name: str
    extents: tuple[Formula, ...]
    comment: ShapeComment | None
    """The input's own shape comment, which the given shape replaces."""

    def axis_names(self) -> list[str]:
        """What the file calls each axis: a symbol of the comment, or else `x_0` as for an extent of 0."""
        names = [f"{self.name}_{axis}" for axis in range(len(self.extents))]
        if self.comment is None or len(self.comment.extents) != len(names):
            return names
        pairs = zip(self.comment.extents, names, strict=True)
        return [str(formula.value) if formula.op == "name" else name for formula, name in pairs]


def stand_ins(shapes: Collection[GivenShape], kept: Collection[str], lookup: Callable[[str], Dim]) -> dict[str, Dim]:
    """The extent that each symbol of a replaced shape stands for, since assumptions and assertions still name it.

    The symbols in `kept` are still in use elsewhere, and remain symbols.
    """
    found: dict[str, Dim] = {}
    for shape in shapes:
        for name, extent in _known_extents(shape, lookup):
            found[name] = extent if found.get(name, extent) == extent else UNKNOWN
    comments = [shape.comment for shape in shapes if shape.comment]
    lost = [name for comment in comments for formula in comment.extents for name in names_in(formula)]
    return {name: extent for name, extent in (dict.fromkeys(lost, UNKNOWN) | found).items() if name not in kept}


def _known_extents(shape: GivenShape, lookup: Callable[[str], Dim]) -> Iterator[tuple[str, Dim]]:
    for name, formula in zip(shape.axis_names(), shape.extents, strict=True):
        # `_` has no value here, and the declaration reports any other fault.
        with suppress(FormulaError):
            yield name, extent_of(formula, lookup)


def as_sizes(shapes: Collection[GivenShape], known: Mapping[str, Dim]) -> tuple[dict[str, str], dict[str, int]]:
    """Restates the shapes that are all numbers: as shapes with a symbol on each axis, and sizes for those symbols."""
    texts, sizes = {}, {}
    for shape in shapes:
        numbers = {name: size for name in shape.axis_names() if isinstance(size := known.get(name), int)}
        is_plain = shape.name.isidentifier() and shape.name.isascii()
        if is_plain and numbers.keys() == set(shape.axis_names()):
            texts[shape.name] = f"[{', '.join(shape.axis_names())}]"
            sizes.update(numbers)
    return texts, sizes
