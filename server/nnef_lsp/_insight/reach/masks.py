"""Follows the causal and banded masks that exporters compute from positions, back from the step that applies them."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from math import inf
from typing import Literal, NamedTuple

from nnef_lsp._dims import Dim, Poly
from nnef_lsp._insight.reach.dependence import INDEPENDENT, Dependence
from nnef_lsp._insight.reach.diagonals import (
    Diagonals,
    MaskContent,
    MaskItem,
    Ramp,
    applied,
    flipped,
    mapped,
    on_axes,
    rounded,
)
from nnef_lsp._ir.graph import LITERAL, Argument, LoweredGraph, Step, TensorRef
from nnef_lsp._ir.reads import OperandLinks
from nnef_lsp._ir.trends import Trends
from nnef_lsp._ops.axes.links import AxisLink, Regrouped, Sliding
from nnef_lsp._ops.pointwise import FAINT, HIDING, POINTWISE

_DEEPEST = 100


class Band(NamedTuple):
    """Position `p` on an axis of the result sees the frames from `p + least` to `p + most`, both counted in chunks."""

    result_axis: int
    least: float
    most: float
    chunk: int
    outer: Dim
    """The extent of other axes that a reshape has merged into that axis."""


class Masks:
    """Works out the contents of the tensors that a mask is made of, when they are asked for."""

    def __init__(
        self, graph: LoweredGraph, trends: Trends, links: OperandLinks, signals: Mapping[TensorRef, Dependence]
    ) -> None:
        self._graph, self._trends, self._links, self._signals = graph, trends, links, signals
        self._contents: dict[TensorRef, MaskContent] = {}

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
            if not isinstance(content, Diagonals) or hides is None or len(axes) > 2 or len(whole) > 1:
                found = "unknown"
                continue
            row = links[sum(axes) - whole[0]]
            content = content if content.axes[1] == whole[0] else flipped(content)
            seen = [at for at, item in enumerate(content.items) if not (isinstance(item, float) and hides(item))]
            is_unsure = content.at(inf) == "unknown" or (
                step.traits.masking == "softmax" and _is_faint(content.at(inf))
            )
            if not seen or row.reach != "same" or row.result_axis is None or is_unsure:
                found = "unknown"
            elif step.traits.masking == "softmax" and seen[-1] < len(content.cuts) and content.cuts[seen[-1]] <= 0:
                # The first frame has all its scores hidden, and so may weigh the whole signal evenly.
                found = "unknown"
            elif seen[-1] < len(content.cuts):
                tracks = self._signals[operand].tracks if operand in self._signals else ()
                outer = next((track.outer for track in tracks if track.axis == row.axis), 1)
                least, most = (-inf, *content.cuts)[seen[0]], content.cuts[seen[-1]] - 1
                return Band(row.result_axis, least, most, content.chunk, outer)
        return found

    def counts_frames(self, tensor: TensorRef) -> bool:
        """Whether its items go up by 1 along one axis, as a range of positions does."""
        content = self._content(tensor, 0)
        return isinstance(content, Ramp) and content.chunk == 1 and list(content.slopes.values()) == [1]

    def _content(self, value: Argument | None, depth: int) -> MaskContent:
        if not isinstance(value, TensorRef):
            return self._uniform(_leaves(value))
        if value not in self._contents:
            self._contents[value] = "unknown" if depth > _DEEPEST else self._computed(value, depth + 1)
        return self._contents[value]

    def _uniform(self, items: Iterator[object]) -> MaskItem:
        first = next(items, None)
        number = self._trends.number(first) if isinstance(first, Poly) else first
        return float(number) if isinstance(number, int | float) and all(each == first for each in items) else "data"

    def _computed(self, tensor: TensorRef, depth: int) -> MaskContent:
        inferred, step = tensor.inferred, self._graph.producers.get(tensor)
        is_square = len(self._trends.time_axes(tensor)) > 1
        if inferred.items:
            return self._uniform(iter(inferred.items))
        if inferred.progression and len(inferred.shape or ()) == 1:
            start, slope = map(self._trends.number, inferred.progression)
            return "data" if start is None or slope is None else Ramp(start, {0: slope})
        if tensor in self._signals and not is_square:
            return "data"
        if step is not None and not step.failure:
            if not step.operands and (step.operation == LITERAL or step.traits.family == "source"):
                given = self._content(step.arguments.get("value"), depth)
                return "unknown" if is_square and given == "data" else given
            if (found := self._result_of(step, depth)) is not None:
                return rounded(found) if isinstance(found, Ramp) and inferred.type == "integer" else found
        if not is_square:
            return "data"
        operands = step.operands if step else ()
        squares = [each for each in operands if len(self._trends.time_axes(each)) > 1]
        is_data = any(each in self._signals for each in operands)
        return "data" if is_data and all(self._content(each, depth) == "data" for each in squares) else "unknown"

    def _result_of(self, step: Step, depth: int) -> MaskContent | None:
        """None if the operation is not followed."""
        traits, arguments = step.traits, list(step.arguments.values())
        if step.shipped and step.operation in POINTWISE:
            contents = [self._content(each, depth) for each in arguments]
            if any(isinstance(each, Diagonals) for each in contents):
                # A number that is stored as a weight may be the very one that hides a score.
                pairs = zip(arguments, contents, strict=True)
                contents = ["unknown" if each == "data" and self._is_stored(it) else each for it, each in pairs]
            found = applied(POINTWISE[step.operation], contents)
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

    def _is_stored(self, value: Argument | None) -> bool:
        return isinstance(value, TensorRef) and value not in self._signals and not self._trends.time_axes(value)

    def _triangle(self, step: Step, depth: int) -> MaskContent:
        edge, rank = self._content(step.arguments["k"], depth), len(step.results[0].inferred.shape or ())
        if not isinstance(edge, float):
            return "unknown"
        cut, flags = (int(edge), (0.0, 1.0)) if step.arguments["upper"] else (int(edge) + 1, (1.0, 0.0))
        kept = Diagonals((rank - 2, rank - 1), (cut,), flags)
        return applied(POINTWISE["select"], [kept, self._content(step.arguments["input"], depth), 0.0])

    def _weights(self, step: Step, depth: int) -> MaskContent | None:
        """A softmax gives 0 where its scores are hidden."""
        if len(self._trends.time_axes(step.results[0])) < 2:
            return None
        scores = self._content(step.operands[0], depth)
        if isinstance(mask := step.arguments.get("mask"), TensorRef):
            missing = len(step.results[0].inferred.shape or ()) - len(mask.inferred.shape or ())
            given = on_axes(self._content(mask, depth), lambda axis: (axis + missing, 0))
            if mask.inferred.type == "logical":
                scores = applied(POINTWISE["select"], [given, scores, -inf])
            else:
                scores = applied(POINTWISE["add"], [scores, given])
        if not isinstance(scores, Diagonals):
            return None
        return mapped(scores, _weight)

    def _moved(self, step: Step, content: MaskContent) -> MaskContent | None:
        """The content after a change of layout or of type."""
        operands, result = self._links.of(step), step.results[0].inferred
        if not operands or "padding" in step.arguments:
            return None
        links = operands[0][1]
        if result.type == "logical" and step.operands[0].inferred.type != "logical":
            content = applied(POINTWISE["ne"], [content, 0.0])
        if content == "data" and step.operands[0] not in self._signals:
            return None

        def moved(axis: int) -> tuple[int, int] | None:
            _, target, reach = links[axis]
            if isinstance(reach, Regrouped):
                # Time keeps its positions if it is the innermost axis of its group, before and after.
                is_innermost = axis == reach.axes[-1] and reach.result_axes[-1] in self._trends.time_axes(
                    step.results[0]
                )
                return (reach.result_axes[-1], 0) if is_innermost and self._keeps_rate(step) else None
            is_shift = isinstance(reach, Sliding) and (reach.size, reach.stride) == (1, 1)
            shift = self._trends.number(reach.offset) if is_shift and isinstance(reach, Sliding) else None
            shift = 0 if reach == "same" else shift
            return None if target is None or shift is None else (target, shift)

        return on_axes(content, moved)

    def _keeps_rate(self, step: Step) -> bool:
        old, new = (
            [track.frames.step for track in self._signals.get(each, INDEPENDENT).tracks]
            for each in (step.operands[0], step.results[0])
        )
        return bool(old) and old == new


def _leaves(value: object) -> Iterator[object]:
    if isinstance(value, tuple):
        for item in value:
            yield from _leaves(item)
    else:
        yield value


def _is_faint(score: MaskItem) -> bool:
    return isinstance(score, float) and HIDING < score <= FAINT


def _weight(score: MaskItem) -> MaskItem:
    if isinstance(score, str):
        return score
    return 0.0 if score <= HIDING else "unknown" if _is_faint(score) else "data"


def _hiding_test(step: Step, operand: TensorRef) -> Callable[[float], bool] | None:
    """Tells the items of an operand for which a step ignores a frame."""
    if step.traits.masking in ("softmax", "maximum") and operand.inferred.type != "logical":
        return lambda number: number <= HIDING
    if step.traits.masking in ("softmax", "sum") or step.traits.family == "product":
        return lambda number: number == 0
    return None
