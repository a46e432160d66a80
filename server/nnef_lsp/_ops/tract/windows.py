"""Convolution, pooling and up-sampling as tract reads them."""

from __future__ import annotations

from itertools import chain, repeat
from typing import Any

from nnef_lsp._codes.shapes import EXTENT_TOO_SMALL, INDIVISIBLE_EXTENT, RANK_MISMATCH, SHAPE_MISMATCH
from nnef_lsp._codes.tract import IGNORED_BY_TRACT, REFUSED_BY_TRACT
from nnef_lsp._dims import UNKNOWN, Dim, divides, equal, product
from nnef_lsp._ops.axes import windows
from nnef_lsp._ops.checks import check_at_least, check_choice, check_positive, listed, quoted, text
from nnef_lsp._ops.context import Dims, Pairs, RuleCall, tract_rule
from nnef_lsp._ops.effect import Fault, Place, Side
from nnef_lsp._ops.element_types import I8, I32, I64, U8, Quantisation
from nnef_lsp._ops.releases import since
from nnef_lsp._ops.standard import convolution, pooling
from nnef_lsp._ops.standard.convolution import FILTER_ROLE, GROUPS_FORM, WEIGHTS
from nnef_lsp._ops.tract.element_types import like, named_type, of_type, quantised_scales
from nnef_lsp._ops.tract.operands import INPUT, extent_of, need_numbers, refusal
from nnef_lsp._ops.traits import AS_STANDARD, Traits
from nnef_lsp._ops.values import Shape, Tensor, Value
from nnef_lsp._ops.windows import Window, check_window, scale_up, settle_window
from nnef_lsp._syntax.tree import Group

FILTER, BIAS, OUTPUT_SHAPE = Place("filter"), Place("bias"), Place("output_shape")
NO_MULTIPLIER = "tract reads `groups = 0` as one group for each output channel, so it takes no multiplier"
_NO_BIAS = Tensor("scalar", ())


def _check_border(call: RuleCall, border: str | None, *allowed: str) -> None:
    if border is not None and border not in allowed:
        choices = " or ".join(map(repr, allowed))
        message = f"tract's `{call.signature.name}` takes only the border {choices}, not {quoted(border)}"
        call.report(Fault(REFUSED_BY_TRACT, message, Place("border"), help="extend the input with `pad` first"))


def _emptied(call: RuleCall, shape: Shape | None) -> Shape | None:
    """Turns the error of a window that is longer than its axis into a warning: tract gives that axis no items."""
    errors = [fault for fault in call.faults if fault.is_error]
    if shape is None or not errors or any(fault.code != EXTENT_TOO_SMALL for fault in errors):
        return shape
    help = "tract gives the result an extent of 0"
    call.faults = tuple(f._replace(severity="warning", help=help) if f in errors else f for f in call.faults)
    call.failed, call.macs = False, 0
    return tuple([call.host.facts.maximum(extent, 0) for extent in shape])


def _check_layer(call: RuleCall, input: Tensor, *filters: tuple[Place, Tensor]) -> None:
    """Checks what tract needs of every convolution."""
    need_numbers(call, INPUT, input.shape, (1,), "for the channels")
    for place, tensor in filters:
        need_numbers(call, place, tensor.shape, range(len(tensor.shape or ())), "for each extent of a filter")
    if input.shape is not None and len(input.shape) < 3:
        call.refuse(refusal(f"tract needs a spatial axis in `{call.signature.name}`", INPUT))


def _check_padding(call: RuleCall, padding: Pairs) -> None:
    for axis, pair in enumerate(padding or ()):
        if not call.faults and any(isinstance(amount, int) and amount < 0 for amount in pair):
            # It wraps the number around, and then aborts at some sizes, so no release is sure to refuse it.
            message = f"tract takes no negative padding in `{call.signature.name}`"
            call.refuse(refusal(message, Place("padding", (axis,)), "crop with `slice`", releases=()))


def _check_reverse_padding(call: RuleCall, window: Window, has_output_shape: bool) -> None:
    """Checks that tract can pad a `deconv` or a `debox` by itself, if it is asked to."""
    if window.padding != () or window.size is None or window.stride is None or window.dilation is None:
        return
    name = call.signature.name
    axes = zip(window.size, chain(window.stride, repeat(1)), chain(window.dilation, repeat(1)), strict=False)
    if has_output_shape:
        message = f"tract aborts on a `{name}` with an `output_shape` and automatic padding"
    elif any(isinstance(spare := (width - 1) * gap - step, int) and spare < 0 for width, step, gap in axes):
        message = f"tract's `{name}` has no automatic padding for a filter that is no longer than its stride"
    else:
        return
    call.refuse(refusal(message, None, "write out the `padding`"))


def _check_bias(call: RuleCall, bias: Shape | None, channels: Dim) -> None:
    proper = [(axis, extent) for axis, extent in enumerate(bias or ()) if extent != 1]
    if bias is None or not proper or call.failed or UNKNOWN in bias:
        return
    axis, extent = proper[0]
    if call.doubts(condition := len(proper) == 1 and equal(extent, channels)):
        message = (
            f"the bias `{{0}}` is {listed(bias)}, but must hold one number or the {text(channels)} that `{{1}}` makes"
        )
        fault = Fault(
            SHAPE_MISMATCH, message, BIAS, (BIAS, FILTER), (Side(BIAS, axis, extent), Side(FILTER, 0, channels))
        )
        call.demand(condition, fault, "fit", (extent, channels))


@tract_rule("conv", traits=AS_STANDARD)
def conv(
    call: RuleCall,
    input: Tensor,
    filter: Tensor,
    bias: Tensor,
    border: str | None,
    padding: Pairs,
    stride: Dims,
    dilation: Dims,
    groups: Dim,
) -> Tensor:
    _check_border(call, border, "constant")
    if groups == 0:
        groups = extent_of(filter.shape, 0)
    if call.settling:
        call.settle(groups=groups)
    shape = _emptied(call, convolution.conv(call, input, filter, _NO_BIAS, None, padding, stride, dilation, groups))
    _check_bias(call, bias.shape, extent_of(filter.shape, 0))
    _check_layer(call, input, (FILTER, filter))
    _check_padding(call, padding)
    if quantised_scales(input, filter):
        # tract rounds the real sums to whole numbers, unless `graph.quant` gives the result a scale.
        return of_type(I32.quantised(Quantisation(0, 1.0)), shape)
    return of_type(I32, shape) if input.dtype in (U8, I8) else like(input, shape)


@tract_rule(
    "tract_core_qconv",
    traits=Traits(
        "convolution",
        windows.conv,
        takes_stored_integers=True,
        weights=WEIGHTS,
        roles=FILTER_ROLE,
        attribute_forms=GROUPS_FORM,
    ),
)
def quantised_conv(
    call: RuleCall,
    input: Tensor,
    filter: Tensor,
    bias: Tensor,
    group: Dim | None,
    dilation: Dims,
    stride: Dims,
    padding: Pairs,
    border: str | None,
    a0: Tensor | None,
    a_scale: Tensor | None,
    b0: Tensor | None,
    b_scale: Tensor | None,
    c0: Tensor | None,
    c_scale: Tensor | None,
    output_dt: str | None,
    groups: Dim,
) -> Tensor:
    shape = conv(call, input, filter, bias, border, padding, stride, dilation, groups or group or 0).shape
    return named_type(call, "output_dt", output_dt or None, shape)


@tract_rule(
    "deconv",
    traits=Traits(
        "convolution",
        windows.deconv_outputs_first,
        landmark="upsampling",
        weights=WEIGHTS,
        roles=FILTER_ROLE,
        attribute_forms=GROUPS_FORM,
    ),
)
def deconv(
    call: RuleCall,
    input: Tensor,
    filter: Tensor,
    bias: Tensor,
    border: str | None,
    padding: Pairs,
    stride: Dims,
    dilation: Dims,
    output_shape: Dims,
    groups: Dim,
) -> Tensor:
    call.macs = UNKNOWN
    _check_border(call, border, "constant")
    check_at_least(call, Place("groups"), groups, 0)
    shapes = convolution.common_rank(call, input, (FILTER, filter))
    window = Window(shapes[1][2:] if shapes else None, padding, stride, dilation, 2)
    check_window(call, window, None, len(shapes[0]) if shapes else None)
    if shapes is None or call.failed:
        return like(input, None)
    data, weights = shapes
    groups = weights[0] if groups == 0 else groups
    _check_deconv_channels(call, data[1], weights, groups)
    _check_bias(call, bias.shape, weights[0])
    if output_shape is None:
        spatial: Shape = (UNKNOWN,) * (len(data) - 2)
    elif output_shape and len(output_shape) == len(data) - 2:
        check_positive(call, "output_shape", output_shape)
        spatial = output_shape
        if call.settling:
            settle_window(call, window, spatial, data[2:])
        if any(map(call.host.is_symbolic, data)):
            message = f"tract takes an `output_shape` only for an input of fixed size, but `{{0}}` is {listed(data)}"
            call.report(Fault(REFUSED_BY_TRACT, message, OUTPUT_SHAPE, (INPUT,)))
    else:
        spatial = scale_up(call, window, data[2:])
        _report_ignored_shape(call, output_shape, spatial)
        output_shape = ()
    _check_layer(call, input, (FILTER, filter))
    _check_padding(call, padding)
    _check_reverse_padding(call, window, bool(output_shape))
    if call.settling:
        call.settle(groups=groups)
        call.settle(output_shape=output_shape)
    call.macs = product((data[0], *data[2:], *weights))
    return like(input, (data[0], weights[0], *spatial))


def _check_deconv_channels(call: RuleCall, channels: Dim, weights: Shape, groups: Dim) -> None:
    taken = weights[1] * groups
    if call.doubts(condition := equal(channels, taken)):
        message = f"`{{0}}` has {text(channels)} channels, but `{{1}}` takes {text(taken)}"
        help = "tract lays this filter out as [outputs, inputs / groups, ...]; the standard has the inputs first"
        sides = (Side(INPUT, 1, channels), Side(FILTER, 1, weights[1]))
        fault = Fault(SHAPE_MISMATCH, message, FILTER, (INPUT, FILTER), sides, help=help)
        call.demand(condition, fault, "fit", (channels, taken))
    if not call.failed and call.doubts(condition := divides(groups, weights[0])):
        message = f"{text(groups)} groups must divide axis 0 of `{{0}}`, which is {text(weights[0])}"
        call.demand(condition, Fault(INDIVISIBLE_EXTENT, message, FILTER, (FILTER,)), "fit", (weights[0], groups))


def _report_ignored_shape(call: RuleCall, written: Shape, spatial: Shape) -> None:
    meant = written[2:]
    if (
        written
        and not call.failed
        and any(call.decide(equal(*pair)) is False for pair in zip(meant, spatial, strict=False))
    ):
        message = f"tract ignores an `output_shape` that is not the spatial extents alone, and gives {listed(spatial)}"
        call.report(Fault(IGNORED_BY_TRACT, message, OUTPUT_SHAPE, help=f"write {listed(meant)}"))


@tract_rule("box", "max_pool", "avg_pool", "rms_pool", traits=AS_STANDARD)
def pool(
    call: RuleCall,
    input: Tensor,
    size: Dims,
    border: str | None,
    padding: Pairs,
    stride: Dims,
    dilation: Dims,
    *rest: Value,
) -> Tensor:
    _check_border(call, border, "constant", "ignore")
    if input.shape is not None and size is not None and len(size) == len(input.shape) >= 2:
        _check_leading_axes(call, size, padding, stride, dilation)
        size, padding = (1, 1, *size[2:]), padding and ((0, 0), (0, 0), *padding[2:])[: min(len(padding), len(size))]
    shape = _emptied(call, pooling.pool(call, input, size, None, padding, stride, dilation))
    _check_pooled(call, input)
    _check_padding(call, padding)
    return like(input, shape)


def _check_pooled(call: RuleCall, input: Tensor) -> None:
    need_numbers(call, INPUT, input.shape, (1,), "for the channels")
    if input.shape is not None and len(input.shape) < 2:
        call.refuse(refusal(f"tract's `{call.signature.name}` needs a batch axis and channels", INPUT))
    elif input.shape is not None and len(input.shape) == 2:
        message = f"since release 0.23, tract aborts on `{call.signature.name}` without a spatial axis"
        call.refuse(refusal(message, INPUT, releases=since("0.23")))


def _check_leading_axes(call: RuleCall, size: Shape, padding: Pairs, stride: Dims, dilation: Dims) -> None:
    for name, items in (("stride", stride), ("dilation", dilation)):
        if items is None or len(items) != len(size):
            continue
        for axis, item in enumerate(items[:2]):
            if isinstance(item, int) and item > 1:
                message = f"tract never pools the batch or the channels, so the {name} on axis {axis} must be 1"
                call.report(Fault(REFUSED_BY_TRACT, message, Place(name, (axis,))))
    for axis in (0, 1):
        is_padded = padding and len(padding) >= len(size) and any(item not in (0, UNKNOWN) for item in padding[axis])
        if not call.failed and (size[axis] not in (1, UNKNOWN) or is_padded):
            name = "padding" if size[axis] in (1, UNKNOWN) else "size"
            message = f"tract never pools the batch or the channels, and ignores the {name} on axis {axis}"
            call.report(Fault(IGNORED_BY_TRACT, message, Place(name, (axis,))))


@tract_rule("max_pool_with_index", traits=AS_STANDARD)
def max_pool_with_index(
    call: RuleCall, input: Tensor, size: Dims, border: str | None, padding: Pairs, stride: Dims, dilation: Dims
) -> Group:
    output = pool(call, input, size, border, padding, stride, dilation)
    return Group((output, of_type(I64, output.shape)))


@tract_rule("local_response_normalization", "local_mean_normalization", traits=AS_STANDARD)
@tract_rule("local_variance_normalization", "local_contrast_normalization", traits=AS_STANDARD)
def local_normalization(call: RuleCall, input: Tensor, size: Dims, *constants: Value) -> Shape | None:
    """tract builds these on its `box`, which never pools the batch or the channels."""
    if call.settling and size:
        call.settle(size=tuple(1 if axis < 2 else width for axis, width in enumerate(size)))
    shape = pooling.local_normalization(call, input, size)
    if size is not None and len(size) >= 2:
        _check_leading_axes(call, size, None, None, None)
    _check_pooled(call, input)
    return shape


@tract_rule("debox", traits=AS_STANDARD)
def debox(
    call: RuleCall,
    input: Tensor,
    size: Dims,
    border: str | None,
    padding: Pairs,
    stride: Dims,
    dilation: Dims,
    output_shape: Dims,
    normalize: bool | None,
) -> Shape | None:
    shape = pooling.debox(call, input, size, border, padding, stride, dilation, output_shape)
    _warn_of_border(call, border, "constant")
    _check_padding(call, padding)
    _check_reverse_padding(call, Window(size, padding, stride, dilation), bool(output_shape))
    if normalize:
        call.report(Fault(IGNORED_BY_TRACT, "tract ignores the `normalize` of `debox`", Place("normalize")))
    return shape


@tract_rule("separable_deconv", traits=AS_STANDARD)
def separable_deconv(call: RuleCall, *arguments: Any) -> Shape | None:
    shape = convolution.separable_deconv(call, *arguments)
    message = "tract cannot load `separable_deconv`, since it finds no padding for the point filter"
    call.refuse(refusal(message, None, "write the two steps with `deconv`"))
    return shape


def _warn_of_border(call: RuleCall, border: str | None, only: str) -> None:
    if border not in (None, only):
        call.refuse(refusal(f"tract's `{call.signature.name}` takes only the border '{only}'", Place("border")))


@tract_rule("separable_conv", traits=AS_STANDARD)
def separable_conv(
    call: RuleCall,
    input: Tensor,
    plane: Tensor,
    point: Tensor,
    bias: Tensor,
    border: str | None,
    padding: Pairs,
    stride: Dims,
    dilation: Dims,
    groups: Dim,
) -> Shape | None:
    shape = convolution.separable_conv(call, input, plane, point, bias, border, padding, stride, dilation, groups)
    _check_layer(call, input, (convolution.PLANE, plane), (convolution.POINT, point))
    _warn_of_border(call, border, "constant")
    if call.decide(equal(extent_of(plane.shape, 0), extent_of(input.shape, 1))) is False:
        call.refuse(refusal(NO_MULTIPLIER, convolution.PLANE))
    elif groups == 0 and call.decide(equal(extent_of(point.shape, 0), extent_of(plane.shape, 0))) is False:
        call.refuse(refusal(NO_MULTIPLIER, convolution.POINT))
    _check_padding(call, padding)
    return shape


@tract_rule("nearest_upsample", "multilinear_upsample", traits=AS_STANDARD)
def upsample(
    call: RuleCall, input: Tensor, factor: Dims, method: str | None = None, border: str | None = None
) -> Shape | None:
    """The factors are those of the last axes."""
    shape = input.shape
    check_positive(call, "factor", factor)
    check_choice(call, "method", method)
    _warn_of_border(call, border, "replicate")
    if shape is None or factor is None:
        return shape and (UNKNOWN,) * len(shape)
    if len(factor) > len(shape):
        message = f"`factor` has {len(factor)} items, but the shape of `{{0}}` is {listed(shape)}"
        call.report(Fault(RANK_MISMATCH, message, Place("factor"), (INPUT,)))
        return None
    factors = (1,) * (len(shape) - len(factor)) + factor
    return tuple([extent * times for extent, times in zip(shape, factors, strict=True)])
