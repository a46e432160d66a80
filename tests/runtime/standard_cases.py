"""Random valid calls of the standard's operations."""

import numpy as np

from tests.runtime.cases import case
from tests.runtime.formulas import Geometry

BORDERS = ("constant", "replicate", "reflect", "reflect-even")
METHODS = ("symmetric", "asymmetric", "aligned")


def window(draw, size, *, least_padding=0):
    """Attributes for a window, and extents that it fits, with an item of the input in every window."""
    count = len(size)
    stride, dilation = (draw.one([], draw.ints(count, 1, 3), draw.ints(count, 1, 2)) for _ in range(2))
    spans = [(f - 1) * d + 1 for f, d in zip(size, dilation or [1] * count, strict=True)]
    padding = draw.one([], *[[tuple(draw.ints(2, least_padding, span - 1)) for span in spans]] * 2)
    extents = [span + draw.int(0, 2) - 2 * least_padding for span in spans]
    return {"padding": padding, "stride": stride, "dilation": dilation}, extents


def _convolution(draw):
    size = draw.one(*[draw.ints(draw.int(1, 2), 1, 3)] * 3, [1, 1], [2, 1, 2])
    attributes, extents = window(draw, size, least_padding=draw.one(0, 0, -1))
    return size, attributes, extents, draw.int(1, 3), draw.int(1, 2), draw.int(1, 2)


def _conv(draw):
    size, attributes, extents, groups, inner, outer = _convolution(draw)
    yield case(
        "conv",
        input=draw.floats([draw.int(1, 2), groups * inner, *extents]),
        filter=draw.floats([groups * outer, inner, *size]),
        bias=draw.one(0.5, draw.floats([1, groups * outer])),
        border=draw.one(*BORDERS),
        **attributes,
        groups=draw.one(0, groups) if inner == 1 else groups,
    )


def _deconv(draw):
    size, attributes, extents, groups, inner, outer = _convolution(draw)
    small = Geometry(size, **attributes, large=extents).small
    yield case(
        "deconv",
        input=draw.floats([2, groups * inner, *small]),
        filter=draw.floats([groups * inner, outer, *size]),
        bias=draw.one(0.5, draw.floats([1, groups * outer])),
        border=draw.one(*BORDERS),
        **attributes,
        output_shape=_wanted(draw, size, attributes, small, [2, groups * outer, *extents]),
        groups=draw.one(0, groups) if inner == outer == 1 else groups,
    )


def _wanted(draw, size, attributes, small, shape):
    return draw.one([], shape) if min(Geometry(size, **attributes, small=small).large) > 0 else shape


def _pools(draw):
    size = draw.ints(draw.int(1, 3), 1, 3)
    attributes, extents = window(draw, size)
    small = Geometry(size, **attributes, large=extents).small
    x, index = draw.floats(extents), draw.indices(small, 0, np.prod(size) - 1)
    sliding = {"size": size, "border": draw.one("ignore", *BORDERS), **attributes}
    for name in ("max_pool", "avg_pool", "rms_pool", "argmax_pool"):
        yield case(name, input=x, **sliding)
    yield case("max_pool_with_index", 2, input=x, **sliding)
    yield case("box", input=x, **sliding, normalize=draw.flag())
    yield case("sample", input=x, index=index, **{**sliding, "border": draw.one(*BORDERS)})
    wanted = _wanted(draw, size, attributes, small, extents)
    yield case("debox", input=draw.floats(small), **sliding, output_shape=wanted, normalize=draw.flag())
    yield case(
        "desample", input=draw.floats(small), index=index, **sliding | {"border": "constant"}, output_shape=wanted
    )


def _regions(draw):
    rank = draw.int(1, 2)
    x, first = draw.floats([2, 2, *draw.ints(rank, 4, 6)]), draw.floats([3, rank], 0, 3)
    rois = np.concatenate([first, first + draw.floats([3, rank], 1.1, 4)], 1)
    common = {"input": x, "rois": rois, "batch_index": draw.indices(draw.one([3], [3, 1]), 0, 1)}
    common["output_size"] = draw.ints(rank, 1, 3)
    yield case("avg_roi_pool", **common)
    yield case("max_roi_pool", **common)
    yield case("roi_resample", **common, method=draw.one(*METHODS))
    for name in ("avg_roi_align", "max_roi_align"):
        yield case(name, **common, sampling_rate=draw.ints(rank, 1, 2), resize_method=draw.one(*METHODS))


def for_formulas(draw):
    """Those that the Khronos executor lacks, limits or gets wrong."""
    for family in (_conv, _conv, _deconv, _deconv, _pools, _regions):
        yield from family(draw)
    x = draw.floats(draw.shape(1, 3))
    padding = [(draw.int(-(extent > 1), 3), draw.int(0, 3)) for extent in x.shape]
    yield case("pad", input=x, padding=padding, border=draw.one(*BORDERS), value=1.5)
    image = draw.floats([1, 2, *draw.shape(1, 2)])
    factor = draw.ints(image.ndim - 2, 1, 3)
    yield case("multilinear_upsample", input=image, factor=factor, method=draw.one(*METHODS), border=draw.one(*BORDERS))
    yield case("round", x=np.append(x, np.float32([-0.5, 0.5, -1.5, 2.5, 0.49999997])))
    yield case("cast", _generic="integer", input=x)
    yield case("copy_n", 3, x=x, times=3)
    axis = draw.int(0, x.ndim - 1)
    yield case("gather", input=x, indices=draw.indices(draw.shape(0, 2), 0, x.shape[axis] - 1), axis=axis)
    yield case("logarithmic_quantize", x=x, max=draw.floats(draw.narrower(x.shape), 0.5, 3), bits=2)
    yield case(
        "zero_point_linear_quantize",
        x=x,
        zero_point=draw.indices(draw.narrower(x.shape), -2, 2),
        scale=draw.floats(draw.narrower(x.shape), 0.1, 0.3),
        bits=4,
        signed=draw.flag(),
        symmetric=draw.flag(),
    )


def elementwise(draw):
    """Those that tract runs too."""
    shape = draw.shape()
    x, y, positive = draw.floats(shape), draw.floats(draw.narrower(shape)), draw.floats(shape, 1.1, 3)
    for name in [
        "copy",
        "neg",
        "exp",
        "sin",
        "cos",
        "sinh",
        "cosh",
        "tanh",
        "atan",
        "asinh",
        "abs",
        "sign",
        "floor",
        "ceil",
        "sqr",
        "sigmoid",
        "relu",
        "softplus",
    ]:
        yield case(name, x=x)
    for name in ("log", "log2", "acosh", "sqrt", "rsqrt", "rsqr"):
        yield case(name, x=positive)
    for name in ("asin", "acos", "atanh", "tan"):
        yield case(name, x=x / 2.2)
    for name in ("add", "sub", "mul", "div", "min", "max"):
        yield case(name, x=draw.one(x, y), y=draw.one(x, y, 0.75))
    for name in ("lt", "gt", "le", "ge", "eq", "ne"):
        yield case(name, x=np.round(x), y=np.round(y))
    yield case("pow", x=positive, y=draw.one(y, 2.0))
    yield case("not", x=x > 0)
    yield case("and", x=x > 0, y=y > 0)
    yield case("or", x=x > 0, y=y > 0)
    yield case("select", condition=y > 0, true_value=x, false_value=draw.floats(draw.narrower(shape)))
    yield case("clamp", x=x, a=y, b=1.0)
    yield case("prelu", x=x, alpha=y)
    yield case("leaky_relu", x=x, alpha=0.25)
    yield case("elu", x=x, alpha=0.5)
    yield case("softabs", x=x, epsilon=0.5)
    axes = draw.axes(x.ndim)
    for name in ("max_reduce", "min_reduce", "mean_reduce"):
        yield case(name, input=x, axes=axes)
    for name in ("argmax_reduce", "argmin_reduce"):
        yield case(name, input=np.round(x), axes=axes[:1])
    for name in ("all_reduce", "any_reduce"):
        yield case(name, input=x > 0, axes=axes)
    for name in ("l1_normalization", "l2_normalization"):
        yield case(name, input=x, axes=axes, bias=0.25, epsilon=1.5)
    yield case("sum_reduce", input=x, axes=axes, normalize=draw.flag())
    yield case("moments", 2, input=x, axes=axes)
    yield case("softmax", x=x, axes=axes)
    yield case("batch_normalization", input=x, mean=y, variance=y * y, offset=y + 1, scale=y - 1, epsilon=0.125)


def layout(draw):
    """Those that tract runs too."""
    x = draw.floats(draw.shape(2, 4))
    axis = draw.int(0, x.ndim - 1)
    yield case("reshape", input=x, shape=[0, -1], axis_start=0, axis_count=-1)
    yield case("reshape", input=x, shape=[1, -1], axis_start=axis, axis_count=draw.int(1, x.ndim - axis))
    yield case("transpose", input=x, axes=draw.random.permutation(x.ndim).tolist())
    yield case("unsqueeze", input=x, axes=[axis, x.ndim + 1])
    yield case("squeeze", input=np.expand_dims(x, axis), axes=[axis])
    yield case("concat", values=[x, np.repeat(x + 1, 2, axis)], axis=axis)
    yield case("stack", values=[x, x + 1], axis=axis)
    yield case("unstack", x.shape[axis], value=x, axis=axis)
    yield case("tile", input=x, repeats=draw.ints(x.ndim, 1, 2))
    batch, (m, k, n), flags = draw.shape(0, 2), draw.ints(3, 1, 4), (draw.flag(), draw.flag())
    a = draw.floats([*batch, *([k, m] if flags[0] else [m, k])])
    b = draw.floats([*(draw.one(1, extent) for extent in batch), *([n, k] if flags[1] else [k, n])])
    yield case("matmul", A=a, B=b, transposeA=flags[0], transposeB=flags[1])
    yield case("linear", input=draw.floats([m, k]), filter=draw.floats([n, k]), bias=draw.floats([1, n]))
    image, size = draw.floats([2, 4, *draw.ints(2, 3, 5)]), [1, draw.int(1, 3), *draw.ints(2, 1, 3)]
    yield case("local_response_normalization", input=image, size=size, alpha=0.5, beta=0.75, bias=2.0)
    yield case("local_mean_normalization", input=image, size=size)
    for name in ("local_variance_normalization", "local_contrast_normalization"):
        yield case(name, input=image, size=size, bias=0.25, epsilon=0.75)
    yield case("nearest_upsample", input=image, factor=draw.ints(2, 1, 3))


def for_khronos(draw):
    # It reads out of bounds when `select` or `matmul` broadcasts. tract checks those two.
    yield from (it for it in (*elementwise(draw), *layout(draw)) if it.operation not in ("select", "matmul"))
    x = draw.floats(draw.shape(2, 4))
    axis = draw.int(0, x.ndim - 1)
    for name in ("rcp", "gelu", "silu"):
        yield case(name, x=x)
    yield case("selu", x=x, alpha=1.5, **{"lambda": 1.25})
    yield case("add_n", x=[x, x * 2, x * x])
    yield case("cast", _generic="scalar", input=x > 0)
    yield case("transpose", input=x, axes=[1, 0])
    yield case("split", 2, value=np.repeat(x, 3, axis), axis=axis, ratios=[1, 2])
    yield case("linear_quantize", x=x, min=-1.5, max=1.25, bits=3)
    yield case("min_max_linear_quantize", x=x, min=-1.5, max=1.25, bits=3, signed=draw.flag(), symmetric=draw.flag())
    row, step = draw.floats([2, 9]), draw.one(1, 2, 3)
    yield case("slice", input=row, axes=[1], begin=[draw.one(0, 2, -7)], end=[draw.one(5, -1, 99)], stride=[step])
    yield case("slice", input=row, axes=[1], begin=[draw.one(8, 6, -2)], end=[draw.one(0, 3, -99)], stride=[-step])
    yield case("slice", input=row, axes=[1, 0], begin=[3, 1], end=[0, 0], stride=[])
    image, factor = draw.floats([2, 4, 6, 12]), draw.ints(2, 1, 3)
    yield case("nearest_downsample", input=image, factor=factor)
    yield case("area_downsample", input=image, factor=factor)
    yield case("multilinear_upsample", input=image, factor=[2, 2], method=draw.one(*METHODS[:2]), border="replicate")
    sliding = {"border": "constant", "padding": draw.pairs(2, 0, 1), "stride": factor, "dilation": []}
    filters = {"plane_filter": draw.floats([4, 1, 3, 2]), "point_filter": draw.floats([4, 4, 1, 1])}
    yield case("separable_conv", input=image, **filters, bias=draw.floats([1, 4]), **sliding, groups=1)
    yield case("separable_deconv", input=image, **filters, bias=0.5, **sliding, output_shape=[], groups=1)
