"""Operations that cut regions of interest out of a feature map and bring them to one size."""

from __future__ import annotations

from nnef_lsp._codes.shapes import RANK_MISMATCH, SHAPE_MISMATCH
from nnef_lsp._dims import UNKNOWN, Dim, equal
from nnef_lsp._ops.axes import indexing
from nnef_lsp._ops.checks import check_choice, check_length, check_positive, check_rank_at_least, listed, match_extents
from nnef_lsp._ops.context import Dims, RuleCall, rule
from nnef_lsp._ops.effect import Fault, Place, Side
from nnef_lsp._ops.operand_roles import POSITIVE, index_in_batch
from nnef_lsp._ops.traits import Traits
from nnef_lsp._ops.values import Shape, Tensor

ROIS, BATCH_INDEX = Place("rois"), Place("batch_index")
_TRAITS = Traits("region", indexing.regions, roles={"rois": POSITIVE, "batch_index": index_in_batch}, tract_lacks=True)


@rule("avg_roi_pool", "max_roi_pool", traits=_TRAITS)
def roi_pool(call: RuleCall, input: Tensor, rois: Tensor, batch_index: Tensor, output_size: Dims) -> Shape | None:
    check_positive(call, "output_size", output_size)
    check_rank_at_least(call, "input", input.shape, 2, "for the batch and the channels")
    if input.shape is not None and len(input.shape) >= 2:
        spatial, channels = len(input.shape) - 2, input.shape[1]
        check_length(call, "output_size", output_size, spatial, "spatial axis")
    elif output_size is not None and not call.failed:
        spatial, channels = len(output_size), UNKNOWN
    else:
        return None
    regions = _rows(call, ROIS, rois.shape, 2 * spatial, "a row with two corners for each region")
    # The Khronos tools take the indices as a plain vector only, and the standard as a column only.
    column = (*batch_index.shape, 1) if batch_index.shape and len(batch_index.shape) == 1 else batch_index.shape
    indices = _rows(call, BATCH_INDEX, column, 1, "one index for each region")
    count = match_extents(call, Side(ROIS, 0, regions), Side(BATCH_INDEX, 0, indices))
    return (count, channels, *((UNKNOWN,) * spatial if output_size is None else output_size))


@rule("roi_resample", traits=_TRAITS)
def roi_resample(
    call: RuleCall, input: Tensor, rois: Tensor, batch_index: Tensor, output_size: Dims, method: str | None
) -> Shape | None:
    check_choice(call, "method", method)
    return roi_pool(call, input, rois, batch_index, output_size)


@rule("avg_roi_align", "max_roi_align", traits=_TRAITS)
def roi_align(
    call: RuleCall,
    input: Tensor,
    rois: Tensor,
    batch_index: Tensor,
    output_size: Dims,
    sampling_rate: Dims,
    resize_method: str | None,
) -> Shape | None:
    shape = roi_pool(call, input, rois, batch_index, output_size)
    check_choice(call, "resize_method", resize_method)
    check_positive(call, "sampling_rate", sampling_rate)
    if input.shape is not None and len(input.shape) >= 2:
        check_length(call, "sampling_rate", sampling_rate, len(input.shape) - 2, "spatial axis")
    return shape


def _rows(call: RuleCall, place: Place, shape: Shape | None, columns: int, meaning: str) -> Dim:
    """Demands a matrix of that many columns."""
    if shape is None:
        return UNKNOWN
    message = f"`{{0}}` must have the shape [regions, {columns}], {meaning}, but is {listed(shape)}"
    if len(shape) != 2:
        call.report(Fault(RANK_MISMATCH, message, place, (place,)))
        return UNKNOWN
    fault = Fault(SHAPE_MISMATCH, message, place, (place,), (Side(place, 1, shape[1]),))
    call.demand(equal(shape[1], columns), fault, "fit", (shape[1], columns))
    return shape[0]
