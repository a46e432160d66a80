"""Windows without weights: box filters, pooling, sampling by index and local normalization."""

from __future__ import annotations

from nnef_lsp._codes.shapes import RANK_MISMATCH, SHAPE_MISMATCH, UNCLEAR_STANDARD
from nnef_lsp._dims import UNKNOWN, equal
from nnef_lsp._ops.axes import windows
from nnef_lsp._ops.checks import check_length, check_positive, listed, match_shapes, simpler, text
from nnef_lsp._ops.context import Dims, Pairs, RuleCall, rule
from nnef_lsp._ops.effect import Fault, Place, Side
from nnef_lsp._ops.operand_roles import index_in_window
from nnef_lsp._ops.traits import Traits
from nnef_lsp._ops.values import Shape, Tensor, Value
from nnef_lsp._ops.windows import INPUT, Window, check_window, scale_down, scale_up
from nnef_lsp._syntax.tree import Group

INDEX = Place("index")


@rule("box", "max_pool", "avg_pool", traits=Traits("pool", windows.pool, keeps_positive=True))
@rule("rms_pool", traits=Traits("pool", windows.pool))
@rule("argmax_pool", traits=Traits("pool", windows.pool, tract_lacks=True))
def pool(
    call: RuleCall,
    input: Tensor,
    size: Dims,
    border: str | None,
    padding: Pairs,
    stride: Dims,
    dilation: Dims,
    *rest: Value,
) -> Shape | None:
    window = Window(size, padding, stride, dilation)
    shape = _check(call, input.shape, window, border)
    return None if shape is None else scale_down(call, window, shape)


@rule("max_pool_with_index", traits=Traits("pool", windows.pool))
def max_pool_with_index(
    call: RuleCall, input: Tensor, size: Dims, border: str | None, padding: Pairs, stride: Dims, dilation: Dims
) -> Group:
    shape = pool(call, input, size, border, padding, stride, dilation)
    return Group((shape, shape))


@rule("debox", traits=Traits("resampling", windows.unpool, landmark="upsampling"))
def debox(
    call: RuleCall,
    input: Tensor,
    size: Dims,
    border: str | None,
    padding: Pairs,
    stride: Dims,
    dilation: Dims,
    output_shape: Dims,
    normalize: bool | None = None,
) -> Shape | None:
    window = Window(size, padding, stride, dilation)
    shape = _check(call, input.shape, window, border, output_shape)
    return None if shape is None else scale_up(call, window, shape, output_shape)


@rule("sample", traits=Traits("indexing", windows.sample, roles={"index": index_in_window}, tract_lacks=True))
def sample(
    call: RuleCall,
    input: Tensor,
    index: Tensor,
    size: Dims,
    border: str | None,
    padding: Pairs,
    stride: Dims,
    dilation: Dims,
) -> Shape | None:
    if border == "ignore":
        message = "the standard does not list 'ignore' for `sample`, though its own `max_pool` passes it on"
        call.report(Fault(UNCLEAR_STANDARD, message, Place("border")))
        border = None
    output = pool(call, input, size, border, padding, stride, dilation)
    if output is None or index.shape is None or call.failed:
        return output
    message = f"`{{0}}` must have the shape of the result, {listed(output)}, but is {listed(index.shape)}"
    if len(index.shape) != len(output):
        call.report(Fault(RANK_MISMATCH, message, INDEX, (INDEX,)))
        return None
    for axis, (extent, wanted) in enumerate(zip(index.shape, output, strict=True)):
        if not call.failed and call.doubts(condition := equal(extent, wanted)):
            detail = f"{message}: axis {axis} is {text(extent)}, not {text(wanted)}"
            fault = Fault(SHAPE_MISMATCH, detail, INDEX, (INDEX,), (Side(INDEX, axis, extent),))
            call.demand(condition, fault, "fit", (extent, wanted))
    return tuple(map(simpler, output, index.shape))


@rule("desample", traits=Traits("indexing", windows.unpool, roles={"index": index_in_window}, tract_lacks=True))
def desample(
    call: RuleCall,
    input: Tensor,
    index: Tensor,
    size: Dims,
    border: str | None,
    padding: Pairs,
    stride: Dims,
    dilation: Dims,
    output_shape: Dims,
) -> Shape | None:
    shape = match_shapes(call, [(INPUT, input.shape), (INDEX, index.shape)])
    return debox(call, Tensor(None, shape), size, border, padding, stride, dilation, output_shape)


@rule(
    "local_response_normalization",
    "local_mean_normalization",
    "local_variance_normalization",
    traits=Traits("local-normalization", windows.neighbourhood),
)
@rule("local_contrast_normalization", traits=Traits("local-normalization", windows.neighbourhood_twice))
def local_normalization(call: RuleCall, input: Tensor, size: Dims, *constants: Value) -> Shape | None:
    return _check(call, input.shape, Window(size, (), (), ()), None)


def _check(
    call: RuleCall, shape: Shape | None, window: Window, border: str | None, output_shape: Dims = ()
) -> Shape | None:
    """Checks the attributes and gives the input's shape, or None if the result cannot be worked out.

    An input of unknown rank gets an axis for each item of `size`.
    """
    check_positive(call, "size", window.size)
    check_positive(call, "output_shape", output_shape)
    if shape is None:
        check_window(call, window, border, None)
        lengths = {len(items) for items in (window.padding, window.stride, window.dilation, output_shape) if items}
        if call.failed or window.size is None or lengths - {len(window.size)}:
            return None
        return (UNKNOWN,) * len(window.size)
    check_length(call, "size", window.size, len(shape), "axis")
    check_window(call, window, border, len(shape))
    check_length(call, "output_shape", output_shape or None, len(shape), "axis")
    return None if call.failed else shape
