"""Follows the causal and banded masks that exporters compute from positions, back from the step that applies them.

Such a mask is the same all along each diagonal, so a few numbers describe it at any length.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Iterator, Mapping, Sequence
from math import floor, inf, isfinite
from typing import Literal, NamedTuple, TypeAlias

from nnef_lsp._dims import Poly
from nnef_lsp._insight.reach.dependence import Dependence
from nnef_lsp._ir.graph import LITERAL, Argument, LoweredGraph, Step, TensorRef
from nnef_lsp._ir.reads import OperandLinks
from nnef_lsp._ir.trends import Trends
from nnef_lsp._ops.axes.links import AxisLink, Sliding
from nnef_lsp._ops.pointwise import HIDING, POINTWISE, Pointwise

_DEEPEST = 100

_Item: TypeAlias = float | Literal["data", "unknown"]
"""`data` is any number that is no mask between frames, and `unknown` one that may be."""


class _Diagonals(NamedTuple):
    """The items go by how far the position on the second axis is past that on the first. They change at each cut."""

    axes: tuple[int, int]
    cuts: tuple[int, ...]
    items: tuple[_Item, ...]

    def at(self, distance: float) -> _Item:
        return self.items[bisect_right(self.cuts, distance)]


class _Ramp(NamedTuple):
    """Each item is `start`, plus its position on each axis times the slope of that axis."""

    start: float
    slopes: Mapping[int, float]
    is_absolute: bool = False


_Content: TypeAlias = _Item | _Diagonals | _Ramp


class Band(NamedTuple):
    """Position `p` on an axis of the result sees the frames from `p + least` to `p + most`."""

    result_axis: int
    least: float
    most: float


class Masks:
    """Works out the contents of the tensors that a mask is made of, when they are asked for."""

    def __init__(
        self, graph: LoweredGraph, trends: Trends, links: OperandLinks, signals: Mapping[TensorRef, Dependence]
    ) -> None:
        self._graph, self._trends, self._links, self._signals = graph, trends, links, signals
        self._contents: dict[TensorRef, _Content] = {}

    def band(
        self, step: Step, operands: Sequence[tuple[TensorRef, Sequence[AxisLink]]]
    ) -> Band | Literal["unknown"] | None:
        """What a step that reads whole time axes really sees of them. None if no mask hides the later frames."""
        found: Literal["unknown"] | None = None
        for operand, links in operands:
            axes = self._trends.time_axes(operand)
            whole = [axis for axis in axes if links[axis].reach == "whole"]
            if len(axes) < 2 or not whole:
                continue
            content = self._content(operand, 0)
            if content == "data" or isinstance(content, float):
                continue
            hides = _hiding_test(step, operand)
            if not isinstance(content, _Diagonals) or hides is None or len(axes) > 2 or len(whole) > 1:
                found = "unknown"
                continue
            row = links[sum(axes) - whole[0]]
            content = content if content.axes[1] == whole[0] else _flipped(content)
            seen = [at for at, item in enumerate(content.items) if not (isinstance(item, float) and hides(item))]
            if not seen or row.reach != "same" or row.result_axis is None or content.at(inf) == "unknown":
                found = "unknown"
            elif seen[-1] < len(content.cuts):
                return Band(row.result_axis, (-inf, *content.cuts)[seen[0]], content.cuts[seen[-1]] - 1)
        return found

    def _content(self, value: Argument | None, depth: int) -> _Content:
        if not isinstance(value, TensorRef):
            return self._uniform(_leaves(value))
        if value not in self._contents:
            self._contents[value] = "unknown" if depth > _DEEPEST else self._computed(value, depth + 1)
        return self._contents[value]

    def _uniform(self, items: Iterator[object]) -> _Item:
        first = next(items, None)
        number = self._trends.number(first) if isinstance(first, Poly) else first
        return float(number) if isinstance(number, int | float) and all(each == first for each in items) else "data"

    def _computed(self, tensor: TensorRef, depth: int) -> _Content:
        inferred, step = tensor.inferred, self._graph.producers.get(tensor)
        is_square = len(self._trends.time_axes(tensor)) > 1
        if inferred.items:
            return self._uniform(iter(inferred.items))
        if inferred.progression and len(inferred.shape or ()) == 1:
            start, slope = map(self._trends.number, inferred.progression)
            return "data" if start is None or slope is None else _Ramp(start, {0: slope})
        if tensor in self._signals and not is_square:
            return "data"
        if step is not None and not step.failure:
            if not step.operands and (step.operation == LITERAL or step.traits.family == "source"):
                given = self._content(step.arguments.get("value"), depth)
                return "unknown" if is_square and given == "data" else given
            if (found := self._result_of(step, depth)) is not None:
                return found
        if not is_square:
            return "data"
        operands = step.operands if step else ()
        squares = [each for each in operands if len(self._trends.time_axes(each)) > 1]
        is_data = any(each in self._signals for each in operands)
        return "data" if is_data and all(self._content(each, depth) == "data" for each in squares) else "unknown"

    def _result_of(self, step: Step, depth: int) -> _Content | None:
        """None if the operation is not followed."""
        traits, arguments = step.traits, list(step.arguments.values())
        if step.shipped and step.operation in POINTWISE:
            found = _applied(POINTWISE[step.operation], [self._content(each, depth) for each in arguments])
            # Flags that compare the frames of two axes are a mask, even if they come from data.
            compares = POINTWISE[step.operation].kind == "comparison"
            return ("unknown" if compares else None) if found == "data" else found
        if traits.masking == "triangle":
            return self._triangle(step, depth)
        if traits.masking == "softmax" and len(step.results[0].inferred.shape or ()) > 1:
            return self._weights(step, depth)
        if (traits.rearranges or traits.copies_items) and len(step.operands) == len(step.results) == 1:
            return self._moved(step, self._content(step.operands[0], depth))
        return None

    def _triangle(self, step: Step, depth: int) -> _Content:
        edge, rank = self._content(step.arguments["k"], depth), len(step.results[0].inferred.shape or ())
        if not isinstance(edge, float):
            return "unknown"
        cut, flags = (int(edge), (0.0, 1.0)) if step.arguments["upper"] else (int(edge) + 1, (1.0, 0.0))
        kept = _Diagonals((rank - 2, rank - 1), (cut,), flags)
        return _applied(POINTWISE["select"], [kept, self._content(step.arguments["input"], depth), 0.0])

    def _weights(self, step: Step, depth: int) -> _Content | None:
        """A softmax gives 0 where its scores are hidden."""
        if len(self._trends.time_axes(step.results[0])) < 2:
            return None
        scores = self._content(step.operands[0], depth)
        if isinstance(mask := step.arguments.get("mask"), TensorRef):
            missing = len(step.results[0].inferred.shape or ()) - len(mask.inferred.shape or ())
            given = _on_axes(self._content(mask, depth), lambda axis: (axis + missing, 0))
            if mask.inferred.type == "logical":
                scores = _applied(POINTWISE["select"], [given, scores, -inf])
            else:
                scores = _applied(POINTWISE["add"], [scores, given])
        if not isinstance(scores, _Diagonals):
            return None
        return _mapped(scores, lambda item: item if isinstance(item, str) else 0.0 if item <= HIDING else "data")

    def _moved(self, step: Step, content: _Content) -> _Content | None:
        """The content after a change of layout or of type."""
        operands, result = self._links.of(step), step.results[0].inferred
        if not operands or "padding" in step.arguments:
            return None
        links = operands[0][1]
        if result.type == "logical" and step.operands[0].inferred.type != "logical":
            content = _applied(POINTWISE["ne"], [content, 0.0])
        if content == "data" and step.operands[0] not in self._signals:
            return None

        def moved(axis: int) -> tuple[int, int] | None:
            _, target, reach = links[axis]
            is_shift = isinstance(reach, Sliding) and (reach.size, reach.stride) == (1, 1)
            shift = self._trends.number(reach.offset) if is_shift and isinstance(reach, Sliding) else None
            shift = 0 if reach == "same" else shift
            return None if target is None or shift is None else (target, shift)

        return _on_axes(content, moved)


def _leaves(value: object) -> Iterator[object]:
    if isinstance(value, tuple):
        for item in value:
            yield from _leaves(item)
    else:
        yield value


def _hiding_test(step: Step, operand: TensorRef) -> Callable[[float], bool] | None:
    """Tells the items of an operand for which a step ignores a frame."""
    if step.traits.masking == "softmax" and operand.inferred.type != "logical":
        return lambda number: number <= HIDING
    if step.traits.masking == "softmax" or step.traits.family == "product":
        return lambda number: number == 0
    return None


def _flipped(content: _Diagonals) -> _Diagonals:
    return _Diagonals(content.axes[::-1], tuple(1 - cut for cut in reversed(content.cuts)), content.items[::-1])


def _mapped(content: _Diagonals, function: Callable[[_Item], _Item]) -> _Diagonals:
    return content._replace(items=tuple(map(function, content.items)))


def _on_axes(content: _Content, moved: Callable[[int], tuple[int, int] | None]) -> _Content:
    """`moved` gives the new place of an axis, and how many positions are cut from its front."""
    if isinstance(content, _Diagonals):
        row, column = map(moved, content.axes)
        if row is None or column is None:
            return "unknown"
        return _Diagonals((row[0], column[0]), tuple(cut + row[1] - column[1] for cut in content.cuts), content.items)
    if isinstance(content, _Ramp):
        places = [(place, slope) for axis, slope in content.slopes.items() if (place := moved(axis))]
        if len(places) < len(content.slopes):
            return "unknown"
        start = content.start + sum(shift * slope for (_, shift), slope in places)
        return _Ramp(start, {axis: slope for (axis, _), slope in places}, content.is_absolute)
    return content


def _applied(operation: Pointwise, operands: Sequence[_Content]) -> _Content:
    if any(isinstance(each, _Ramp) for each in operands):
        return _on_ramps(operation, operands)
    patterns = [each for each in operands if isinstance(each, _Diagonals)]
    if not patterns:
        return _on_items(operation, [each for each in operands if isinstance(each, float | str)])
    axes = patterns[0].axes
    if any(set(each.axes) != set(axes) for each in patterns):
        return "unknown"
    aligned = [_flipped(each) if isinstance(each, _Diagonals) and each.axes != axes else each for each in operands]
    cuts = sorted({cut for each in aligned if isinstance(each, _Diagonals) for cut in each.cuts})
    rows = [
        [each.at(distance) if isinstance(each, _Diagonals) else each for each in aligned if not isinstance(each, _Ramp)]
        for distance in (-inf, *cuts)
    ]
    return _Diagonals(axes, tuple(cuts), tuple(_on_items(operation, row) for row in rows))


def _on_items(operation: Pointwise, items: Sequence[_Item]) -> _Item:
    numbers = {position: item for position, item in enumerate(items) if isinstance(item, float)}
    if operation.kind == "choice" and 0 in numbers:
        return items[1] if numbers[0] else items[2]
    if len(numbers) == len(items):
        try:
            return float(operation.function(*items))
        except (ArithmeticError, ValueError):
            return "unknown"
    for position, number in numbers.items():
        if (decided := operation.decided_by(position, number)) is not None:
            return decided
    return "unknown" if "unknown" in items else "data"


def _on_ramps(operation: Pointwise, operands: Sequence[_Content]) -> _Content:
    ramps = [
        _Ramp(each, {}) if isinstance(each, float) else each for each in operands if isinstance(each, float | _Ramp)
    ]
    sloped = [each for each in ramps if each.slopes]
    if len(ramps) < len(operands) or not all(isfinite(each.start) for each in ramps):
        # A bias that grows with the distance hides nothing, unless it is compared with something.
        return _applied(operation, ["data" if isinstance(each, _Ramp) else each for each in operands])
    if operation.kind == "comparison":
        return _compared(operation, *ramps)
    if operation.kind == "magnitude":
        return ramps[0]._replace(is_absolute=True)
    is_linear = operation.kind == "sum" or (operation.kind == "product" and len(sloped) < 2)
    if not is_linear or any(each.is_absolute for each in ramps):
        return "data"
    start = operation.function(*(each.start for each in ramps))
    axes = {axis for each in sloped for axis in each.slopes}
    ends = {axis: operation.function(*(each.start + each.slopes.get(axis, 0) for each in ramps)) for axis in axes}
    return _Ramp(start, {axis: end - start for axis, end in ends.items()})


def _compared(operation: Pointwise, left: _Ramp, right: _Ramp) -> _Content:
    axes = sorted({*left.slopes, *right.slopes})
    if len(axes) != 2:
        return "data"
    row, column = axes
    if (left.is_absolute and right.slopes) or (right.is_absolute and left.slopes):
        return "unknown"
    slope, back = (left.slopes.get(axis, 0) - right.slopes.get(axis, 0) for axis in (column, row))
    if not slope or slope != -back:
        return "unknown"

    def side(ramp: _Ramp, distance: int) -> float:
        number = ramp.start + ramp.slopes.get(column, 0) * distance
        return abs(number) if ramp.is_absolute else number

    # The two sides can only meet where they would without the magnitude, or where they would be opposite.
    gaps = (right.start - left.start, right.start + left.start, -right.start - left.start)
    cuts = sorted({floor(gap / slope) + after for gap in gaps for after in (0, 1)})
    flags = [float(operation.function(side(left, at), side(right, at))) for at in (cuts[0] - 1, *cuts)]
    return _Diagonals((row, column), tuple(cuts), tuple(flags))
