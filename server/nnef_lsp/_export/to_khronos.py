"""Valid calls that the Khronos tools take too narrowly, in forms that they load."""

from __future__ import annotations

from collections.abc import Mapping

from nnef_lsp._export.builder import Doubt, GraphBuilder, Line, Rewrite, Rewrites
from nnef_lsp._export.compounds import COMPOUNDS, slice_ranges
from nnef_lsp._export.refusal import Refused
from nnef_lsp._ops.values import Value
from nnef_lsp._targets.obstacles import REGIONS, shape_of

_REWRITES = Rewrites(COMPOUNDS)


class Khronos:
    name = "khronos"
    rewrites: Mapping[str, Rewrite] = _REWRITES

    def needs_care(self, graph: GraphBuilder, operation: str, arguments: Mapping[str, Value]) -> bool:
        return False

    def doubt(self, graph: GraphBuilder, line: Line) -> Doubt:
        return Doubt.NONE


@_REWRITES.of("conv", "deconv")
def _convolution(
    graph: GraphBuilder, operation: str, *, input: Value, bias: Value, groups: int, **others: Value
) -> Value:
    groups = groups or shape_of(input)[1]
    channels = [extent for extent in shape_of(bias) if extent != 1]
    return graph.write(
        operation, input, bias=graph.reshape(bias, [1, *channels] * len(channels)), groups=groups, **others
    )


@_REWRITES.of("slice")
def _slice(graph: GraphBuilder, *, input: Value, **arguments: Value) -> Value:
    ranges = slice_ranges(graph, shape_of(input), arguments)
    arguments["begin"] = tuple(low if step > 0 else high - 1 for _, low, high, step in ranges)
    return graph.write("slice", input, **arguments)


@_REWRITES.of(*REGIONS)
def _regions(graph: GraphBuilder, operation: str, *, rois: Value, batch_index: Value, **others: Value) -> Value:
    if shape_of(rois)[1:] != (4,):
        raise Refused(f"the Khronos tools take `{operation}` with two spatial axes only")
    return graph.write(operation, rois=rois, batch_index=graph.reshape(batch_index, shape_of(rois)[:1]), **others)
