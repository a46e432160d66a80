"""Valid calls that the Khronos tools take too narrowly, in forms that they load."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from nnef_lsp._container import TensorHeader
from nnef_lsp._dims import Dim
from nnef_lsp._export.builder import GraphBuilder, Rewrites, TensorLike, standard_family
from nnef_lsp._export.refusal import Refused
from nnef_lsp._export.shared_rewrites import COMPOUNDS
from nnef_lsp._export.target import ExportTarget
from nnef_lsp._ir.graph import Argument, argument_shape
from nnef_lsp._ops.dialect import KHRONOS, Dialect

_REWRITES = Rewrites(COMPOUNDS)


class KhronosTarget(ExportTarget):
    """The parser and the shape inference of the Khronos tools."""

    name = "khronos"
    dialect = KHRONOS
    rewrites = _REWRITES
    defines_its_dialect = False
    keeps_symbols = False
    why_sizes_are_fixed = "a standard model has fixed sizes"
    calls_custom_operations = True
    orders_inputs_by_statement = False
    output_may_be_input = False

    def reads_as_stored(self, header: TensorHeader, source: Dialect) -> bool:
        if header.dtype == "bool":
            return header.bits == 1
        return header.bits in (8, 16, 32, 64) and (source is KHRONOS or header.dtype == "f32")

    def storable(self, array: NDArray[np.generic]) -> NDArray[np.generic]:
        return array.astype(np.float32) if array.dtype.kind == "f" else array


@_REWRITES.of("conv", "deconv")
def _convolution(
    graph: GraphBuilder, operation: str, *, input: TensorLike, bias: TensorLike, groups: Dim, **others: Argument
) -> Argument:
    changes = {"input": input, "bias": graph.bias_as_row(bias), "groups": groups or argument_shape(input)[1]}
    return graph.write_with(operation, others | changes)


@_REWRITES.of("slice")
def _slice(graph: GraphBuilder, *, axes: tuple[int, ...], **others: Argument) -> Argument:
    arguments = {**others, "axes": axes}
    shape = graph.infer("slice", arguments).shape or ()
    if any(shape[axis] == 0 for axis in axes):
        raise Refused("this slice is empty, and the standard's tensors cannot be")
    return graph.write_with("slice", {**arguments, "begin": graph.settled("slice", arguments, "begin")})


@_REWRITES.of(*standard_family("region"))
def _regions(
    graph: GraphBuilder, operation: str, *, rois: TensorLike, batch_index: TensorLike, **others: Argument
) -> Argument:
    if argument_shape(rois)[1:] != (4,):
        raise Refused(f"the Khronos tools take `{operation}` with two spatial axes only")
    vector = graph.reshape(batch_index, argument_shape(rois)[:1])
    return graph.write_with(operation, {**others, "rois": rois, "batch_index": vector})
