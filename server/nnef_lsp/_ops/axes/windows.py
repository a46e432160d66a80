"""The axis maps of sliding windows: convolution, pooling and changes of resolution."""

from __future__ import annotations

from nnef_lsp._dims import UNKNOWN, Dim, exact_quotient
from nnef_lsp._ops.axes.call import CannotMap, SettledCall
from nnef_lsp._ops.axes.layout import border_of
from nnef_lsp._ops.axes.links import AxisMap, Reach, Resampled, Sliding
from nnef_lsp._ops.values import Shape, shape_of

_FINEST_SCALE = 256


def _windows(call: SettledCall, size: Shape, *, transposed: bool) -> dict[int, Reach]:
    """The window on each of the last axes, as many as `size` has items."""
    stride, dilation, before, border = call.dims("stride"), call.dims("dilation"), call.front_padding(), border_of(call)
    if not len(size) == len(stride) == len(dilation) == len(before):
        raise CannotMap
    axes = zip(size, stride, dilation, before, strict=True)
    windows = [Sliding(width, step, gap, -front, transposed, border) for width, step, gap, front in axes]
    return dict(enumerate(windows, call.rank - len(size)))


def repeated(times: Dim) -> Sliding:
    """Each position of the operand serves so many neighbouring positions of the result."""
    return Sliding(size=times, stride=times, transposed=True)


def pool(call: SettledCall) -> AxisMap:
    return call.link("input", reach=_windows(call, call.dims("size"), transposed=False))


def sample(call: SettledCall) -> AxisMap:
    return pool(call) | call.link("index")


def unpool(call: SettledCall) -> AxisMap:
    """`debox`, and `desample`, whose `index` is mapped like its `input`."""
    windows = _windows(call, call.dims("size"), transposed=True)
    return {place: call.link(place, reach=windows)[place] for place in call.operands()}


def _centred(size: Dim, passes: int = 1) -> Sliding:
    """A window with automatic padding and no stride, which may be applied several times over."""
    return Sliding(size=(size - 1) * passes + 1, offset=-((size - 1) // 2) * passes)


def neighbourhood(call: SettledCall, passes: int = 1) -> AxisMap:
    return call.link("input", reach={axis: _centred(size, passes) for axis, size in enumerate(call.dims("size"))})


def neighbourhood_twice(call: SettledCall) -> AxisMap:
    """Contrast normalization takes a local mean, and then the local variance of what is left."""
    return neighbourhood(call, 2)


def neighbouring_channels(call: SettledCall) -> AxisMap:
    return call.link("input", reach={1: _centred(call.dim("size"))})


def conv(call: SettledCall) -> AxisMap:
    return _layer(call, transposed=False) | _outputs_first(call, "filter")


def deconv(call: SettledCall) -> AxisMap:
    """The standard's filter is [inputs, outputs / groups, ...]."""
    outputs: Reach = "same" if call.dim("groups") == 1 else "tiled"
    filter = call.link("filter", [None, 1, *[None] * (call.rank - 2)], {1: outputs})
    return _layer(call, transposed=True) | filter


def deconv_outputs_first(call: SettledCall) -> AxisMap:
    return _layer(call, transposed=True) | _outputs_first(call, "filter")


def separable_conv(call: SettledCall) -> AxisMap:
    return _separable(call, transposed=False) | _outputs_first(call, "point_filter")


def separable_deconv(call: SettledCall) -> AxisMap:
    return _separable(call, transposed=True)


def _outputs_first(call: SettledCall, filter: str) -> AxisMap:
    return call.link(filter, [1, *[None] * (call.rank - 1)])


def _layer(call: SettledCall, *, transposed: bool) -> AxisMap:
    reach = _windows(call, call.shape("filter")[2:], transposed=transposed)
    groups, channels = call.dim("groups"), None
    if groups != 1 and call.rank > 1 and call.equal(groups, call.extent("input", 1)):
        channels, reach[1] = 1, repeated(exact_quotient(call.result[1], groups) or UNKNOWN)
    return _with_bias(call, call.link("input", [0, channels, *range(2, call.rank)], reach))


def _separable(call: SettledCall, *, transposed: bool) -> AxisMap:
    if any(extent != 1 for extent in call.shape("point_filter")[2:]):
        raise CannotMap
    reach = _windows(call, call.shape("plane_filter")[2:], transposed=transposed)
    return _with_bias(call, call.link("input", [0, None, *range(2, call.rank)], reach))


def _with_bias(call: SettledCall, input: AxisMap) -> AxisMap:
    """Wherever a bias has more than one item, they are those of the channels."""
    extents = shape_of(call.tensor("bias")) or ()
    return call.with_rest_whole(input | call.link("bias", [None if extent == 1 else 1 for extent in extents]))


def _scaled(call: SettledCall, reach: list[Reach]) -> AxisMap:
    """The items of `factor`, and so those of `reach`, are about the last axes."""
    return call.link("input", reach=dict(enumerate(reach, call.rank - len(reach))))


def nearest_downsample(call: SettledCall) -> AxisMap:
    return _scaled(call, [Sliding(stride=times) for times in call.dims("factor")])


def area_downsample(call: SettledCall) -> AxisMap:
    return _scaled(call, [Sliding(size=times, stride=times) for times in call.dims("factor")])


def nearest_upsample(call: SettledCall) -> AxisMap:
    return _scaled(call, [repeated(times) for times in call.dims("factor")])


def multilinear_upsample(call: SettledCall) -> AxisMap:
    """With the method `aligned`, a position's source depends on the extent, which no window can express."""
    method, border = call.string("method"), border_of(call)
    reach: list[Reach] = []
    for times in call.dims("factor"):
        if times == 1:
            reach.append("same")
        elif method == "aligned":
            reach.append("stretched")
        else:
            reach.append(_interpolated(times, method == "symmetric", 1, border))
    return _scaled(call, reach)


def _interpolated(times: Dim, half_pixel: bool, radius: int, border: str) -> Sliding:
    """An operand item reaches the result positions that are less than `radius` operand positions from its centre."""
    doubled_centre = times - 1 if half_pixel else 0
    first = doubled_centre // 2 - radius * times + 1
    last = (doubled_centre + 1) // 2 + radius * times - 1
    return Sliding(last - first + 1, times, 1, first, True, border)


def _nearest(times: int, half_pixel: bool, mode: str) -> Sliding:
    doubled_centre = times - 1 if half_pixel else 0
    first = {
        "floor": (doubled_centre + 1) // 2,
        "ceil": doubled_centre // 2 - times + 1,
        "round_prefer_ceil": (doubled_centre - times + 1) // 2,
        "round_prefer_floor": (doubled_centre + times) // 2 - times + 1,
    }[mode]
    return Sliding(times, times, 1, first, True, "replicate")


def resize(call: SettledCall) -> AxisMap:
    transformer, interpolator = call.string("coord_transformer"), call.string("interpolator")
    half_pixel = transformer in ("half_pixel", "pytorch_half_pixel", "half_pixel_symmetric")
    reach: dict[int, Reach] = {}
    for axis in range(call.rank):
        times = _whole_scale(call, axis)
        if times == 1 and transformer != "tf_crop_and_resize":
            reach[axis] = "same"
        elif transformer == "align_corners":
            reach[axis] = "stretched"
        elif not (half_pixel or transformer == "asymmetric"):
            reach[axis] = "unknown"
        elif times is None:
            reach[axis] = _by_fraction(call, axis, half_pixel)
        elif interpolator == "nearest":
            reach[axis] = _nearest(times, half_pixel, call.string("nearest_mode"))
        else:
            reach[axis] = _interpolated(times, half_pixel, 2 if interpolator == "cubic" else 1, "replicate")
    return call.with_rest_whole(call.link("input", reach=reach))


def _by_fraction(call: SettledCall, axis: int, half_pixel: bool) -> Reach:
    """A scale such as a third is not exact in single precision, so its places drift across whole numbers."""
    scales = call.tensor("scales")
    if scales is None or call.string("coord_transformer") == "half_pixel_symmetric":
        return "stretched"
    item = scales.items[axis] if scales.items and len(scales.items) == call.rank else None
    if not isinstance(item, float) or not 0 < item < _FINEST_SCALE or (item * _FINEST_SCALE) % 1:
        return "unknown"
    up, down = item.as_integer_ratio()
    parts, centre = 2 * up, down - up if half_pixel else 0
    if call.string("interpolator") == "nearest":
        shifts = {"floor": 0, "ceil": parts - 1, "round_prefer_ceil": up, "round_prefer_floor": up - 1}
        return Resampled(1, 2 * down, centre + shifts[call.string("nearest_mode")], parts)
    widened = max(up, down) if call.flag("antialias") else up
    radius = 2 * widened * (2 if call.string("interpolator") == "cubic" else 1)
    return Resampled(2 * radius - parts, 2 * down, centre - radius + parts, parts)


def _whole_scale(call: SettledCall, axis: int) -> int | None:
    scales, extent = call.tensor("scales"), call.extent("input", axis)
    if scales is None:
        scale = None if extent == 0 else exact_quotient(call.result[axis], extent)
        return scale if isinstance(scale, int) and scale > 0 else None
    item = scales.items[axis] if scales.items and len(scales.items) == call.rank else None
    return int(item) if isinstance(item, int | float) and item == int(item) else None
