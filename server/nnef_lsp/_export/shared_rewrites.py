"""The rewrites of standard operations that serve every target.

A compound operation becomes its NNEF body. The few that are written here depend on shapes, which no body can ask for.
"""

from __future__ import annotations

from functools import partial, reduce
from itertools import accumulate

from nnef_lsp._export.bodies import expand_body
from nnef_lsp._export.builder import GraphBuilder, Rewrites, standard, standard_family
from nnef_lsp._ir.graph import Argument, argument_shape
from nnef_lsp._ops.dialect import KHRONOS
from nnef_lsp._ops.registry import operations_of
from nnef_lsp._ops.values import Shape

COMPOUNDS = Rewrites()


@COMPOUNDS.of(*(operation.name for operation in operations_of(KHRONOS.name) if operation.definition))
def _by_body(graph: GraphBuilder, operation: str, **arguments: Argument) -> Argument:
    return expand_body(graph, standard(operation), arguments)


@COMPOUNDS.of("unsqueeze", *standard_family("reduction"))
def _with_ascending_axes(graph: GraphBuilder, operation: str, *, axes: tuple[int, ...], **others: Argument) -> Argument:
    return graph.call_with(operation, {**others, "axes": tuple(sorted(axes))})


@COMPOUNDS.of("add_n")
def _add_n(graph: GraphBuilder, *, x: tuple[Argument, ...]) -> Argument:
    total = reduce(partial(graph.call, "add"), x) if x else 0.0
    # The standard's sum ends with a zero of shape [1], which matters only to scalars: it gives them an axis.
    return total if argument_shape(total) else graph.call("add", total, graph.constant([1], [0.0]))


@COMPOUNDS.of("split")
def _split(graph: GraphBuilder, *, value: Argument, axis: int, ratios: tuple[int, ...]) -> Argument:
    unit = graph.simplify(argument_shape(value)[axis] // sum(ratios))
    ends = list(accumulate(ratios))
    return tuple(
        graph.cut(value, axis, (end - ratio) * unit, end * unit) for ratio, end in zip(ratios, ends, strict=True)
    )


@COMPOUNDS.of("nearest_downsample")
def _nearest_downsample(graph: GraphBuilder, *, input: Argument, factor: Shape) -> Argument:
    axes = tuple(range(2, len(factor) + 2))
    return graph.call("slice", input, axes=axes, begin=(0,) * len(axes), end=argument_shape(input)[2:], stride=factor)
