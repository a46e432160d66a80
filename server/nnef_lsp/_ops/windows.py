"""The arithmetic of sliding windows, which convolution, pooling and sampling share."""

from typing import NamedTuple

from nnef_lsp._codes.shapes import EXTENT_TOO_SMALL, SHAPE_MISMATCH
from nnef_lsp._dims import UNKNOWN, Dim, at_least, ceil_div, equal
from nnef_lsp._ops.checks import check_choice, check_length, check_positive, listed, text
from nnef_lsp._ops.context import Dims, Pairs, RuleCall
from nnef_lsp._ops.effect import Fault, Place, Side
from nnef_lsp._ops.results import simplified
from nnef_lsp._ops.values import Shape
from nnef_lsp._syntax.tree import Group

INPUT = Place("input")


class Window(NamedTuple):
    """The attributes of a sliding window as a call gives them. Each may be unknown, and all but `size` empty."""

    size: Dims
    padding: Pairs
    stride: Dims
    dilation: Dims
    first_axis: int = 0
    """The axis that the first items are about: 2 for a convolution."""

    def along(self, index: int) -> tuple[Dim, Dim, tuple[Dim, Dim] | None]:
        """The dilated size, the stride, and the padding or None for an automatic one."""
        size, padding, stride, dilation, _ = self
        span = UNKNOWN if size is None else size[index]
        if dilation != () and span != 1:
            span = UNKNOWN if dilation is None else (span - 1) * dilation[index] + 1
        step = stride[index] if stride else UNKNOWN if stride is None else 1
        return span, step, padding[index] if padding else (UNKNOWN, UNKNOWN) if padding is None else None


def check_window(call: RuleCall, window: Window, border: str | None, rank: int | None) -> None:
    """Checks the border, padding, stride and dilation. The caller checks the size, which may be a filter's shape."""
    check_choice(call, "border", border)
    check_positive(call, "stride", window.stride)
    check_positive(call, "dilation", window.dilation)
    count = None if rank is None else rank - window.first_axis
    for name, items in (("padding", window.padding), ("stride", window.stride), ("dilation", window.dilation)):
        if items and count is not None and len(items) != count:
            check_length(call, name, items, count, "spatial axis" if window.first_axis else "axis")


def scale_down(call: RuleCall, window: Window, extents: Shape, of: Place = INPUT) -> Shape:
    """The number of places that the window takes along each of its axes."""
    result = []
    for index, extent in enumerate(extents):
        span, step, padding = window.along(index)
        if padding is None:
            result.append(extent if step == 1 else ceil_div(extent, step))
            continue
        padded = extent + padding[0] + padding[1]
        # A window of one item fits an axis that is not cropped, even if tract's symbols let the axis be empty.
        fits = at_least(padded, span)
        if fits is not True and call.doubts(fits) and (span != 1 or padded != extent or extent == 0):
            _demand_fit(call, Side(of, index + window.first_axis, extent), padded, span)
        result.append((padded - span) // step + 1)
    if call.host.explain and not call.failed:
        _explain(call, window, extents, tuple(result))
    if call.settling:
        settle_window(call, window, extents, tuple(result))
    return tuple(result)


def _demand_fit(call: RuleCall, side: Side, padded: Dim, span: Dim) -> None:
    room = text(padded) if padded == side.extent else f"{text(side.extent)}, or {text(padded)} with its padding"
    if side.tensor == INPUT:
        message = f"the window spans {text(span)} and must fit in axis {side.axis} of `{{0}}`, which is {room}"
        fault = Fault(EXTENT_TOO_SMALL, message, INPUT, (INPUT,), (side,))
    else:
        message = f"the window spans {text(span)} and must fit in axis {side.axis} of the result, which is {room}"
        fault = Fault(EXTENT_TOO_SMALL, message, Place(side.tensor.parameter, (side.axis,)))
    call.demand(at_least(padded, span), fault, "size", (span, padded))


def scale_up(call: RuleCall, window: Window, extents: Shape, wanted: Dims = ()) -> Shape:
    """The reverse of `scale_down`. `wanted` is the part of `output_shape` that is about the window's axes."""
    if wanted is None:
        return (UNKNOWN,) * len(extents)
    if wanted:
        _check_wanted(call, window, extents, wanted)
        return wanted
    result = []
    for index, extent in enumerate(extents):
        span, step, padding = window.along(index)
        if padding is None:
            result.append(extent * step)
            continue
        full = (extent - 1) * step + span
        grown = full - padding[0] - padding[1]
        if grown != extent and call.doubts(remains := at_least(grown, 1)):
            axis = index + window.first_axis
            message = f"axis {axis} of `{{0}}` scales up to {text(full)}, of which the padding leaves {text(grown)}"
            sides = (Side(INPUT, axis, extent),)
            fault = Fault(EXTENT_TOO_SMALL, message, Place("padding", (index,)), (INPUT,), sides)
            call.demand(remains, fault, "size", (grown,))
        result.append(grown)
    if call.host.explain and not call.failed:
        _explain(call, window, tuple(result), extents)
    if call.settling:
        settle_window(call, window, tuple(result), extents, fills_result=True)
    return tuple(result)


def _check_wanted(call: RuleCall, window: Window, extents: Shape, wanted: Shape) -> None:
    shrunk = scale_down(call, window, wanted, Place("output_shape"))
    for index, (extent, expected) in enumerate(zip(extents, shrunk, strict=True)):
        if not call.failed and call.doubts(condition := equal(extent, expected)):
            axis = index + window.first_axis
            message = (
                f"`output_shape` must scale down to the shape of `{{0}}`, but its {text(wanted[index])} "
                f"on axis {axis} gives {text(expected)}, not {text(extent)}"
            )
            at, sides = Place("output_shape", (axis,)), (Side(INPUT, axis, extent),)
            fault = Fault(SHAPE_MISMATCH, message, at, (INPUT,), sides, help=_extents_that_fit(window, index, extent))
            call.demand(condition, fault, "fit", (expected, extent))


def _extents_that_fit(window: Window, index: int, extent: Dim) -> str:
    span, step, padding = window.along(index)
    least = (extent - 1) * step + (1 if padding is None else span - padding[0] - padding[1])
    if step == 1:
        return f"the extent that fits is {text(least)}"
    return f"the extents that fit are {text(least)} to {text(least + step - 1)}"


def settle_window(call: RuleCall, window: Window, large: Shape, small: Shape, *, fills_result: bool = False) -> None:
    """Settles the attributes of a window. `large` and `small` are the extents on its two sides.

    With `fills_result`, the padding alone has to give a reverse operation its extents, so it is negative at the end
    where the last window stops short.
    """
    ones = (1,) * len(large)
    call.settle(size=window.size)
    call.settle(stride=ones if window.stride == () else window.stride)
    call.settle(dilation=ones if window.dilation == () else window.dilation)
    if window.padding != ():
        call.settle(padding=window.padding and tuple(map(Group, window.padding)))
        return
    call.settle(padding=tuple(map(Group, _automatic_padding(call, window, large, small, fills_result))))


def _automatic_padding(
    call: RuleCall, window: Window, large: Shape, small: Shape, fills_result: bool
) -> list[tuple[Dim, Dim]]:
    pairs = []
    for index, (extent, places) in enumerate(zip(large, small, strict=True)):
        overhang = _overhang(call, window, index, extent, places)
        lacking = call.host.facts.maximum(overhang, 0)
        # As the rest of the total, the second amount cancels with the first wherever the two are added.
        after = (overhang if fills_result else lacking) - lacking // 2
        pairs.append((simplified(call, lacking // 2), simplified(call, after)))
    return pairs


def _overhang(call: RuleCall, window: Window, index: int, extent: Dim, places: Dim) -> Dim:
    """By how many items the windows at so many places are longer than their axis. It can be negative."""
    span, step, _ = window.along(index)
    return simplified(call, (places - 1) * step + span - extent)


def _explain(call: RuleCall, window: Window, large: Shape, small: Shape) -> None:
    if window.padding != () or not any(parameter.name == "padding" for parameter in call.signature.parameters):
        return
    pairs = [
        f"({text(before)}, {text(after)})" for before, after in _automatic_padding(call, window, large, small, False)
    ]
    call.note(
        "padding",
        f"An empty `padding` is automatic, not zero. Here it comes to `[{', '.join(pairs)}]`, "
        f"which maps `{listed(large)}` to `{listed(small)}`.",
    )
