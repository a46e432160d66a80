"""The contents of masks at any length: ramps of positions, and what is the same all along each diagonal."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Mapping, Sequence
from math import floor, inf, isclose, isfinite
from typing import Literal, NamedTuple, TypeAlias

from nnef_lsp._ops.pointwise import FAINT, HIDING, Pointwise

_LONGEST_CHUNK = 2**31

MaskItem: TypeAlias = float | Literal["data", "unknown"]
"""`data` is any number that is no mask between frames, and `unknown` one that may be."""


class Diagonals(NamedTuple):
    """The items go by how far the position on the second axis is past that on the first. They change at each cut."""

    axes: tuple[int, int]
    cuts: tuple[int, ...]
    items: tuple[MaskItem, ...]
    chunk: int = 1
    """Positions count in chunks of so many frames."""

    def at(self, distance: float) -> MaskItem:
        return self.items[bisect_right(self.cuts, distance)]


class Ramp(NamedTuple):
    """Each item is `start`, plus its position on each axis times the slope of that axis."""

    start: float
    slopes: Mapping[int, float]
    is_absolute: bool = False
    chunk: int = 1


MaskContent: TypeAlias = MaskItem | Diagonals | Ramp


def rounded(ramp: Ramp) -> MaskContent:
    """Positions that are divided by a whole number, and rounded down, count chunks."""
    if all(float(each).is_integer() for each in (ramp.start, *ramp.slopes.values())):
        return ramp
    if (ramp.start, len(ramp.slopes), ramp.chunk) != (0, 1, 1):
        return "data"
    [(axis, slope)] = ramp.slopes.items()
    chunk = round(1 / slope) if 1 / _LONGEST_CHUNK < slope < 1 else 0
    return Ramp(0, {axis: 1}, chunk=chunk) if isclose(chunk * slope, 1) else "data"


def flipped(content: Diagonals) -> Diagonals:
    cuts = tuple(1 - cut for cut in reversed(content.cuts))
    return Diagonals(content.axes[::-1], cuts, content.items[::-1], content.chunk)


def mapped(content: Diagonals, function: Callable[[MaskItem], MaskItem]) -> Diagonals:
    return content._replace(items=tuple(map(function, content.items)))


def on_axes(content: MaskContent, moved: Callable[[int], tuple[int, int] | None]) -> MaskContent:
    """`moved` gives the new place of an axis, and how many positions are cut from its front."""
    if isinstance(content, float | str):
        return content
    axes = content.axes if isinstance(content, Diagonals) else content.slopes
    places = {axis: place for axis in axes if (place := moved(axis)) and not (place[1] and content.chunk > 1)}
    if len(places) < len(axes):
        return "unknown"
    if isinstance(content, Diagonals):
        (row, rows_cut), (column, columns_cut) = places.values()
        return content._replace(axes=(row, column), cuts=tuple(cut + rows_cut - columns_cut for cut in content.cuts))
    start = content.start + sum(places[axis][1] * slope for axis, slope in content.slopes.items())
    return content._replace(start=start, slopes={places[axis][0]: slope for axis, slope in content.slopes.items()})


def applied(operation: Pointwise, operands: Sequence[MaskContent]) -> MaskContent:
    if operation.kind == "choice" and isinstance(operands[0], float):
        return operands[1] if operands[0] else operands[2]
    if any(isinstance(each, Ramp) for each in operands):
        return _on_ramps(operation, operands)
    patterns = [each for each in operands if isinstance(each, Diagonals)]
    if not patterns:
        return _on_items(operation, [each for each in operands if isinstance(each, float | str)])
    axes, chunk = patterns[0].axes, patterns[0].chunk
    if any(set(each.axes) != set(axes) or each.chunk != chunk for each in patterns):
        return "unknown"
    aligned = [flipped(each) if isinstance(each, Diagonals) and each.axes != axes else each for each in operands]
    cuts = sorted({cut for each in aligned if isinstance(each, Diagonals) for cut in each.cuts})
    rows = [
        [each.at(distance) if isinstance(each, Diagonals) else each for each in aligned if not isinstance(each, Ramp)]
        for distance in (-inf, *cuts)
    ]
    return Diagonals(axes, tuple(cuts), tuple(_on_items(operation, row) for row in rows), chunk)


def _on_items(operation: Pointwise, items: Sequence[MaskItem]) -> MaskItem:
    numbers = {position: item for position, item in enumerate(items) if isinstance(item, float)}
    if operation.kind == "choice" and 0 in numbers:
        return items[1] if numbers[0] else items[2]
    if (
        operation.kind == "choice"
        and len(numbers) == 2
        and (numbers[1] == numbers[2] or max(numbers.values()) <= HIDING)
    ):
        return max(numbers.values())
    if len(numbers) == len(items):
        try:
            return float(operation.function(*items))
        except (ArithmeticError, ValueError):
            return "unknown"
    for position, number in numbers.items():
        if (decided := operation.decided_by(position, number)) is not None:
            return decided
    may_hide = operation.kind in ("product", "quotient") and any(abs(each) >= -HIDING for each in numbers.values())
    if operation.kind == "sum":
        may_hide = operation.function(*(numbers.get(position, 0.0) for position in range(len(items)))) <= FAINT
    return "unknown" if may_hide or "unknown" in items else "data"


def _on_ramps(operation: Pointwise, operands: Sequence[MaskContent]) -> MaskContent:
    ramps = [Ramp(each, {}) if isinstance(each, float) else each for each in operands if isinstance(each, float | Ramp)]
    sloped = [each for each in ramps if each.slopes]
    if len(ramps) < len(operands) or not all(isfinite(each.start) for each in ramps):
        # A bias that grows with the distance hides nothing, unless it is compared with something.
        return applied(operation, ["data" if isinstance(each, Ramp) else each for each in operands])
    chunks = {each.chunk for each in sloped} or {1}
    if len(chunks) > 1:
        return "unknown"
    if operation.kind == "comparison":
        return _compared(operation, *ramps, chunk=min(chunks))
    if operation.kind == "magnitude":
        return ramps[0]._replace(is_absolute=True)
    if operation.kind == "floor":
        return rounded(ramps[0])
    is_scaled = operation.kind == "quotient" and not ramps[1].slopes and ramps[1].start != 0
    is_linear = is_scaled or operation.kind == "sum" or (operation.kind == "product" and len(sloped) < 2)
    if not is_linear or any(each.is_absolute for each in ramps):
        return "data"
    start = operation.function(*(each.start for each in ramps))
    axes = {axis for each in sloped for axis in each.slopes}
    ends = {axis: operation.function(*(each.start + each.slopes.get(axis, 0) for each in ramps)) for axis in axes}
    return Ramp(start, {axis: end - start for axis, end in ends.items()}, chunk=min(chunks))


def _compared(operation: Pointwise, left: Ramp, right: Ramp, *, chunk: int) -> MaskContent:
    axes = sorted({*left.slopes, *right.slopes})
    if len(axes) == 1 and not (left.is_absolute or right.is_absolute):
        # Sides that only move apart compare alike at all positions, as when rounding asks for the sign of one.
        gap, growth = left.start - right.start, left.slopes.get(axes[0], 0) - right.slopes.get(axes[0], 0)
        first, second = (float(operation.function(each, 0)) for each in (gap, gap + growth))
        return first if gap * growth >= 0 and first == second else "data"
    if len(axes) != 2:
        return "data"
    row, column = axes
    if (left.is_absolute and right.slopes) or (right.is_absolute and left.slopes):
        return "unknown"
    slope, back = (left.slopes.get(axis, 0) - right.slopes.get(axis, 0) for axis in (column, row))
    if not slope or slope != -back:
        return "unknown"

    def side(ramp: Ramp, distance: int) -> float:
        number = ramp.start + ramp.slopes.get(column, 0) * distance
        return abs(number) if ramp.is_absolute else number

    # The two sides can only meet where they would without the magnitude, or where they would be opposite.
    gaps = (right.start - left.start, right.start + left.start, -right.start - left.start)
    cuts = sorted({floor(gap / slope) + after for gap in gaps for after in (0, 1)})
    flags = [float(operation.function(side(left, at), side(right, at))) for at in (cuts[0] - 1, *cuts)]
    return Diagonals((row, column), tuple(cuts), tuple(flags), chunk)
