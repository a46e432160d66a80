"""The rewrites of standard operations that serve every target.

A compound operation becomes its NNEF body. The few that are written here depend on shapes, which no body can ask for.
"""

from __future__ import annotations

from functools import partial, reduce
from itertools import accumulate
from typing import Any

from nnef_lsp._dims import Dim, Poly
from nnef_lsp._export.bodies import expand_body
from nnef_lsp._export.builder import GraphBuilder, Rewrites
from nnef_lsp._ir.graph import Argument
from nnef_lsp._ops.dialect import KHRONOS
from nnef_lsp._ops.registry import operations_of
from nnef_lsp._ops.values import Shape, Value
from nnef_lsp._targets.obstacles import shape_of

COMPOUNDS = Rewrites()
Ints = tuple[Any, ...]

_STANDARD = {operation.name: operation for operation in operations_of(KHRONOS.name)}


@COMPOUNDS.of(*(name for name, operation in _STANDARD.items() if operation.definition))
def _by_body(graph: GraphBuilder, operation: str, **arguments: Argument) -> Argument:
    return expand_body(graph, _STANDARD[operation], **arguments)


@COMPOUNDS.of("unsqueeze", *(name for name, operation in _STANDARD.items() if operation.traits.family == "reduction"))
def _with_ascending_axes(graph: GraphBuilder, operation: str, *, axes: tuple[int, ...], **others: Argument) -> Argument:
    return graph.call(operation, axes=tuple(sorted(axes)), **others)


@COMPOUNDS.of("add_n")
def _add_n(graph: GraphBuilder, *, x: tuple[Argument, ...]) -> Argument:
    total = reduce(partial(graph.call, "add"), x) if x else 0.0
    # The standard's sum ends with a zero of shape [1], which matters only to scalars: it gives them an axis.
    return total if shape_of(total) else graph.call("add", total, graph.constant([1], [0.0]))


@COMPOUNDS.of("split")
def _split(graph: GraphBuilder, *, value: Argument, axis: int, ratios: tuple[int, ...]) -> Argument:
    unit = graph.simplify(shape_of(value)[axis] // sum(ratios))
    ends = list(accumulate(ratios))
    return tuple(
        graph.cut(value, axis, (end - ratio) * unit, end * unit) for ratio, end in zip(ratios, ends, strict=True)
    )


@COMPOUNDS.of("nearest_downsample")
def _nearest_downsample(graph: GraphBuilder, *, input: Argument, factor: Shape) -> Argument:
    axes = tuple(range(2, len(factor) + 2))
    return graph.call("slice", input, axes=axes, begin=(0,) * len(axes), end=shape_of(input)[2:], stride=factor)


def slice_ranges(graph: GraphBuilder, shape: Ints, arguments: dict[str, Value]) -> list[tuple[int, Any, Any, int]]:
    """For each axis of a standard `slice`: the axis, the range `low:high` that it covers, and the stride."""
    strides = arguments["stride"] or (1,) * len(arguments["axes"])
    ranges = []
    for axis, begin, end, step in zip(arguments["axes"], arguments["begin"], arguments["end"], strides, strict=True):
        extent = shape[axis]
        end = extent if end == 0 and set(strides) == {1} else end
        # Going backwards, `begin` is the last item that is taken and `end` the one before the first.
        low, high, shift = (begin, end, 0) if step > 0 else (end, begin, 1)
        ranges.append((axis, _clamped(graph, low, extent, shift), _clamped(graph, high, extent, shift), step))
    return ranges


def _clamped(graph: GraphBuilder, bound: Any, extent: Any, shift: int) -> Dim:
    if isinstance(bound, int) and bound < 0:
        return graph.facts.maximum(extent + bound + shift, 0)
    if isinstance(bound, int) and isinstance(extent, Poly) and bound >= 2**31 - 1:
        return extent
    return graph.facts.minimum(bound + shift, extent)
