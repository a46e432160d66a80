"""Convolutions, forwards and transposed."""

from __future__ import annotations

from collections.abc import Mapping

from nnef_lsp._codes.shapes import INDIVISIBLE_EXTENT, SHAPE_MISMATCH
from nnef_lsp._dims import UNKNOWN, Dim, divides, equal, product
from nnef_lsp._ops.axes import windows
from nnef_lsp._ops.broadcasting import MISALIGNED, is_one, per_channel_help
from nnef_lsp._ops.checks import (
    check_at_least,
    check_length,
    check_positive,
    check_rank_at_least,
    listed,
    report_ranks,
    simpler,
    text,
)
from nnef_lsp._ops.context import Dims, Pairs, RuleCall, rule
from nnef_lsp._ops.effect import Fault, Place, Side
from nnef_lsp._ops.operand_roles import Roles, filter_weights
from nnef_lsp._ops.traits import AttributeForm, Traits
from nnef_lsp._ops.values import Shape, Tensor
from nnef_lsp._ops.windows import INPUT, Window, check_window, scale_down, scale_up

FILTER, BIAS, GROUPS = Place("filter"), Place("bias"), Place("groups")
PLANE, POINT = Place("plane_filter"), Place("point_filter")
WEIGHTS, _SEPARABLE_WEIGHTS = ("filter", "bias"), ("plane_filter", "point_filter", "bias")
GROUPS_FORM: Mapping[str, AttributeForm] = {"groups": "optional-numbers"}
FILTER_ROLE: Roles = {"filter": filter_weights}


@rule(
    "conv",
    traits=Traits(
        "convolution",
        windows.conv,
        keeps_positive=True,
        weights=WEIGHTS,
        roles=FILTER_ROLE,
        attribute_forms=GROUPS_FORM,
    ),
)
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
) -> Shape | None:
    shapes = common_rank(call, input, (FILTER, filter))
    window = Window(shapes[1][2:] if shapes else None, padding, stride, dilation, 2)
    if not _check_attributes(call, shapes, window, border, groups):
        return None
    assert shapes is not None
    data, weights = shapes
    output = _convolve(call, data, INPUT, weights, FILTER, window, groups)
    return _add_bias(call, output, bias.shape, FILTER, 0)


@rule("deconv", traits=Traits("convolution", windows.deconv, weights=WEIGHTS, roles=FILTER_ROLE, landmark="upsampling"))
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
) -> Shape | None:
    shapes = common_rank(call, input, (FILTER, filter))
    window = Window(shapes[1][2:] if shapes else None, padding, stride, dilation, 2)
    if not _check_attributes(call, shapes, window, border, groups, output_shape):
        return None
    assert shapes is not None
    data, weights = shapes
    output = _deconvolve(call, data, INPUT, weights, FILTER, window, groups, output_shape)
    return _add_bias(call, output, bias.shape, FILTER, 1)


@rule("separable_conv", traits=Traits("convolution", windows.separable_conv, weights=_SEPARABLE_WEIGHTS))
def separable_conv(
    call: RuleCall,
    input: Tensor,
    plane_filter: Tensor,
    point_filter: Tensor,
    bias: Tensor,
    border: str | None,
    padding: Pairs,
    stride: Dims,
    dilation: Dims,
    groups: Dim,
) -> Shape | None:
    shapes = common_rank(call, input, (PLANE, plane_filter), (POINT, point_filter))
    window = Window(shapes[1][2:] if shapes else None, padding, stride, dilation, 2)
    if not _check_attributes(call, shapes, window, border, groups):
        return None
    assert shapes is not None
    data, plane, point = shapes
    filtered = _convolve(call, data, INPUT, plane, PLANE, window, 0)
    if call.failed:
        return None
    output = _convolve(call, filtered, PLANE, point, POINT, None, groups)
    return _add_bias(call, output, bias.shape, POINT, 0)


@rule(
    "separable_deconv",
    traits=Traits("convolution", windows.separable_deconv, weights=_SEPARABLE_WEIGHTS, landmark="upsampling"),
)
def separable_deconv(
    call: RuleCall,
    input: Tensor,
    plane_filter: Tensor,
    point_filter: Tensor,
    bias: Tensor,
    border: str | None,
    padding: Pairs,
    stride: Dims,
    dilation: Dims,
    output_shape: Dims,
    groups: Dim,
) -> Shape | None:
    shapes = common_rank(call, input, (PLANE, plane_filter), (POINT, point_filter))
    window = Window(shapes[1][2:] if shapes else None, padding, stride, dilation, 2)
    if not _check_attributes(call, shapes, window, border, groups, output_shape):
        return None
    assert shapes is not None
    data, plane, point = shapes
    filtered = _deconvolve(call, data, INPUT, point, POINT, None, groups, ())
    if call.failed:
        return None
    output = _deconvolve(call, filtered, POINT, plane, PLANE, window, 0, output_shape)
    return _add_bias(call, output, bias.shape, PLANE, 1)


def common_rank(call: RuleCall, input: Tensor, *filters: tuple[Place, Tensor]) -> list[Shape] | None:
    """The shapes of the input and the filters, where one of unknown rank takes that of the others."""
    owner, known = INPUT, input.shape
    for place, tensor in filters:
        if known is None:
            owner, known = place, tensor.shape
        elif tensor.shape is not None and len(tensor.shape) != len(known):
            report_ranks(call, owner, known, place, tensor.shape)
            return None
    if known is None or len(known) < 2:
        check_rank_at_least(call, owner.parameter, known, 2, "for the batch and the channels")
        return None
    unknown = (UNKNOWN,) * len(known)
    return [input.shape or unknown, *[tensor.shape or unknown for _, tensor in filters]]


def _check_attributes(
    call: RuleCall, shapes: list[Shape] | None, window: Window, border: str | None, groups: Dim, output_shape: Dims = ()
) -> bool:
    """Reports faulty attributes, and tells whether the result's shape can be worked out."""
    check_window(call, window, border, len(shapes[0]) if shapes else None)
    if groups != 1:
        check_at_least(call, GROUPS, groups, 0 if isinstance(groups, int) else 1)
    if output_shape:
        check_positive(call, "output_shape", output_shape)
        if shapes:
            check_length(call, "output_shape", output_shape, len(shapes[0]), "axis")
    if shapes is None or call.failed:
        call.macs = UNKNOWN
        return False
    if 0 in shapes[1][2:]:
        message = f"the window needs at least one item on each axis, but `{{0}}` has the shape {listed(shapes[1])}"
        place = Place(call.signature.parameters[1].name)
        call.report(Fault(SHAPE_MISMATCH, message, place, (place,)))
    return not call.failed


def _convolve(
    call: RuleCall, data: Shape, source: Place, weights: Shape, filter: Place, window: Window | None, groups: Dim
) -> Shape:
    """`source` is the argument that gave the data its channels. Without a `window`, the spatial extents stay."""
    channels = data[1]
    if groups != 1 or weights[1] != channels:
        _match_input_channels(call, channels, source, weights, filter, groups)
        _check_groups(call, weights, filter, groups, channels)
    spatial = data[2:] if window is None else scale_down(call, window, data[2:])
    output = (data[0], weights[0], *spatial)
    call.macs += product(output + weights[1:])
    return output


def _deconvolve(
    call: RuleCall,
    data: Shape,
    source: Place,
    weights: Shape,
    filter: Place,
    window: Window | None,
    groups: Dim,
    wanted: Dims,
) -> Shape:
    if call.doubts(condition := equal(data[1], weights[0])):
        message = f"{_channels_of(source)} {text(data[1])} channels, but `{{1}}` takes {text(weights[0])}"
        sides = (Side(source, 1, data[1]), Side(filter, 0, weights[0]))
        help = "the filter of a transposed convolution is [inputs, outputs / groups, ...]"
        fault = Fault(SHAPE_MISMATCH, message, filter, (source, filter), sides, help=help)
        call.demand(condition, fault, "fit", (data[1], weights[0]))
    # With a channel multiplier, only `output_shape` tells how many planes `groups = 0` stands for.
    planes = simpler(data[1], weights[0])
    if wanted != () and weights[1] in (1, UNKNOWN):
        planes = UNKNOWN if wanted is None or weights[1] is UNKNOWN else wanted[1]
    _check_groups(call, weights, filter, groups, planes)
    leading = (data[0], weights[1] * (planes if groups == 0 else groups))
    if wanted:
        leading = (_match_wanted(call, 0, leading[0], wanted[0]), _match_wanted(call, 1, leading[1], wanted[1]))
    spatial = data[2:] if window is None else scale_up(call, window, data[2:], wanted and wanted[2:])
    call.macs += product(data + weights[1:])
    return leading + spatial


def _channels_of(source: Place) -> str:
    return "`{0}` has" if source == INPUT else "`{0}` makes"


def _match_input_channels(
    call: RuleCall, channels: Dim, source: Place, weights: Shape, filter: Place, groups: Dim
) -> None:
    taken = weights[1] * groups
    condition = equal(weights[1], 1) if groups == 0 else equal(channels, taken)
    if not call.doubts(condition):
        return
    sides: tuple[Side, ...] = (Side(source, int(source == INPUT), channels), Side(filter, 1, weights[1]))
    compared: tuple[Dim, ...] = (channels, taken)
    message = f"{_channels_of(source)} {text(channels)} channels, but `{{1}}` takes {text(taken)}"
    help = "the filter is [outputs, inputs / groups, ...]"
    if groups == 0:
        message = f"a depthwise filter reads one channel, so axis 1 of `{{1}}` must be 1, but is {text(weights[1])}"
        sides, compared = sides[1:], (weights[1],)
    elif groups != 1:
        message += f": {text(weights[1])} in each of {text(groups)} groups"
    elif weights[1] == 1 and call.decide(divides(channels, weights[0]) if channels != 0 else False):
        help = "for a depthwise convolution, add `groups = 0`"
    call.demand(condition, Fault(SHAPE_MISMATCH, message, filter, (source, filter), sides, help=help), "fit", compared)


def _check_groups(call: RuleCall, weights: Shape, filter: Place, groups: Dim, planes: Dim) -> None:
    count = planes if groups == 0 else groups
    if call.failed or count == 0:
        return
    if call.settling and filter != PLANE:
        call.settle(groups=count)
    if count != 1 and count != weights[0] and call.doubts(condition := divides(count, weights[0])):
        which = ", one for each channel," if groups == 0 else ""
        message = f"{text(count)} groups{which} must divide axis 0 of `{{0}}`, which is {text(weights[0])}"
        fault = Fault(INDIVISIBLE_EXTENT, message, filter, (filter,), (Side(filter, 0, weights[0]),))
        call.demand(condition, fault, "fit", (count, weights[0]))
    if groups == 0 and call.host.explain and filter != PLANE:
        call.note("groups", f"`groups = 0` means one group for each channel: here `{text(count)}`.")


def _match_wanted(call: RuleCall, axis: int, extent: Dim, wanted: Dim) -> Dim:
    if not call.failed and call.doubts(condition := equal(extent, wanted)):
        reason = "the batch of `{0}` is" if axis == 0 else "the filter and the groups make"
        message = f"`output_shape` has {text(wanted)} on axis {axis}, but {reason} {text(extent)}"
        sides = (Side(INPUT, 0, extent),) if axis == 0 else ()
        fault = Fault(SHAPE_MISMATCH, message, Place("output_shape", (axis,)), (INPUT,), sides)
        call.demand(condition, fault, "fit", (wanted, extent))
    return simpler(extent, wanted)


def _add_bias(call: RuleCall, output: Shape, bias: Shape | None, filter: Place, filter_axis: int) -> Shape:
    channels = output[1]
    for axis, extent in enumerate(bias or ()):
        if extent == 1 or (axis == 1 and extent == channels) or call.failed or is_one(call, extent):
            continue
        assert bias is not None
        condition = equal(extent, channels if axis == 1 else 1)
        if not call.doubts(condition):
            continue
        side = Side(BIAS, axis, extent)
        if axis == 1:
            message = f"`{{0}}` has {text(extent)} channels, but must have 1 or the {text(channels)} that `{{1}}` makes"
            fault = Fault(SHAPE_MISMATCH, message, BIAS, (BIAS, filter), (side, Side(filter, filter_axis, channels)))
            call.demand(condition, fault, "fit", (extent, channels))
        else:
            message = f"the bias `{{0}}` must be 1 on every axis but axis 1, and its shape is {listed(bias)}"
            help = per_channel_help(bias, channels) if [item for item in bias if item != 1] == [channels] else ""
            cause = MISALIGNED if help else None
            fault = Fault(SHAPE_MISMATCH, message, BIAS, (BIAS,), (side,), help=help, cause=cause)
            call.demand(condition, fault, "fit", (extent,))
    return output
