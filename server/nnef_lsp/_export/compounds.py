"""Standard operations in terms of simpler ones, for a target that lacks them or takes them too narrowly."""

from __future__ import annotations

from functools import partial, reduce
from itertools import accumulate
from typing import Any

from nnef_lsp._dims import Dim, Poly
from nnef_lsp._export.builder import GraphBuilder, Rewrites, pairs
from nnef_lsp._ops.values import Value
from nnef_lsp._targets.obstacles import LOCAL_NORMALIZATIONS, REDUCTIONS, shape_of

COMPOUNDS = Rewrites()
Ints = tuple[Any, ...]


@COMPOUNDS.of(*REDUCTIONS, "unsqueeze")
def _with_ascending_axes(graph: GraphBuilder, operation: str, *, axes: Ints, **others: Value) -> Value:
    return graph.call(operation, axes=tuple(sorted(axes)), **others)


@COMPOUNDS.of("add_n")
def _add_n(graph: GraphBuilder, *, x: tuple[Value, ...]) -> Value:
    total = reduce(partial(graph.call, "add"), x) if x else 0.0
    # The definition ends with a zero of shape [1], which gives scalars an axis.
    return total if shape_of(total) else graph.call("add", total, graph.constant([1], [0.0]))


@COMPOUNDS.of("copy_n")
def _copy_n(graph: GraphBuilder, *, x: Value, times: int) -> Value:
    return tuple(graph.call("copy", x) for _ in range(times))


@COMPOUNDS.of("split")
def _split(graph: GraphBuilder, *, value: Value, axis: int, ratios: Ints) -> Value:
    unit = graph.simplify(shape_of(value)[axis] // sum(ratios))
    ends = list(accumulate(ratios))
    return tuple(
        graph.cut(value, axis, (end - ratio) * unit, end * unit) for ratio, end in zip(ratios, ends, strict=True)
    )


@COMPOUNDS.of("rcp")
def _rcp(graph: GraphBuilder, *, x: Value) -> Value:
    return graph.call("div", 1.0, x)


@COMPOUNDS.of("round")
def _round(graph: GraphBuilder, *, x: Value) -> Value:
    return graph.call("floor", graph.call("add", x, 0.5))


@COMPOUNDS.of("silu", "gelu")
def _gated_by_sigmoid(graph: GraphBuilder, operation: str, *, x: Value) -> Value:
    gate = graph.call("mul", x, 1.702) if operation == "gelu" else x
    return graph.call("mul", x, graph.call("sigmoid", gate))


@COMPOUNDS.of("elu", "selu")
def _exponential_unit(graph: GraphBuilder, operation: str, *, x: Value, alpha: float, **others: float) -> Value:
    below = graph.call("mul", graph.call("sub", graph.call("exp", x), 1.0), alpha)
    unit = graph.call("select", graph.call("lt", x, 0.0), below, x)
    return graph.call("mul", unit, others["lambda"]) if operation == "selu" else unit


@COMPOUNDS.of("prelu")
def _prelu(graph: GraphBuilder, *, x: Value, alpha: Value) -> Value:
    return graph.call("select", graph.call("lt", x, 0.0), graph.call("mul", x, alpha), x)


@COMPOUNDS.of("batch_normalization")
def _batch_normalization(
    graph: GraphBuilder, *, input: Value, mean: Value, variance: Value, offset: Value, scale: Value, epsilon: float
) -> Value:
    deviation = graph.call("sqrt", graph.call("add", variance, epsilon))
    scaled = graph.call("mul", scale, graph.call("sub", input, mean))
    return graph.call("add", graph.call("div", scaled, deviation), offset)


@COMPOUNDS.of("linear")
def _linear(graph: GraphBuilder, *, input: Value, filter: Value, bias: Value) -> Value:
    return graph.add_bias(graph.call("matmul", input, filter, transposeB=True), bias)


@COMPOUNDS.of("separable_conv")
def _separable_conv(
    graph: GraphBuilder,
    *,
    input: Value,
    plane_filter: Value,
    point_filter: Value,
    bias: Value,
    groups: int,
    **window: Value,
) -> Value:
    planes = graph.call("conv", input, plane_filter, groups=0, **window)
    return graph.call("conv", planes, point_filter, bias, groups=groups)


@COMPOUNDS.of("separable_deconv")
def _separable_deconv(
    graph: GraphBuilder,
    *,
    input: Value,
    plane_filter: Value,
    point_filter: Value,
    bias: Value,
    groups: int,
    **window: Value,
) -> Value:
    points = graph.call("deconv", input, point_filter, groups=groups)
    return graph.call("deconv", points, plane_filter, bias, groups=0, **window)


@COMPOUNDS.of("nearest_downsample", "area_downsample")
def _downsample(graph: GraphBuilder, operation: str, *, input: Value, factor: Ints) -> Value:
    stride, padding = (1, 1, *factor), pairs([(0, 0)] * (len(factor) + 2))
    if operation == "area_downsample":
        return graph.call("avg_pool", input, size=stride, stride=stride, padding=padding)
    axes = tuple(range(2, len(stride)))
    return graph.call("slice", input, axes=axes, begin=(0,) * len(axes), end=shape_of(input)[2:], stride=factor)


@COMPOUNDS.of("rms_pool")
def _rms_pool(graph: GraphBuilder, *, input: Value, **window: Value) -> Value:
    return graph.call("sqrt", graph.call("avg_pool", graph.call("sqr", input), **window))


@COMPOUNDS.of(*LOCAL_NORMALIZATIONS)
def _local_normalization(graph: GraphBuilder, operation: str, *, input: Value, size: Ints, **numbers: float) -> Value:
    mean = partial(graph.call, "box", size=size, normalize=True)
    kind = operation.split("_")[1]
    if kind in ("mean", "contrast"):
        input = graph.call("sub", input, mean(input))
    if kind == "mean":
        return input
    power = mean(graph.call("sqr", input))
    if kind == "response":
        base = graph.add_bias(graph.call("mul", power, numbers["alpha"]), numbers["bias"])
        return graph.call("div", input, graph.call("pow", base, numbers["beta"]))
    spread = graph.add_bias(graph.call("sqrt", power), numbers["bias"])
    return graph.call("div", input, graph.call("max", spread, numbers["epsilon"]))


@COMPOUNDS.of("linear_quantize", "min_max_linear_quantize")
def _range_quantize(
    graph: GraphBuilder, operation: str, *, x: Value, min: Value, max: Value, bits: int, **signs: bool
) -> Value:
    steps = 2.0**bits - 1 - (bool(signs) and all(signs.values()))
    span = graph.call("sub", max, min)
    share = graph.call("div", graph.call("sub", graph.call("clamp", x, min, max), min), span)
    level = graph.call("round", graph.call("mul", share, steps))
    return graph.call("add", graph.call("mul", graph.call("div", level, steps), span), min)


@COMPOUNDS.of("zero_point_linear_quantize")
def _zero_point_quantize(
    graph: GraphBuilder, *, x: Value, zero_point: Value, scale: Value, bits: int, signed: bool, symmetric: bool
) -> Value:
    zero = float(zero_point) if isinstance(zero_point, int) else graph.call("cast", zero_point, generic="scalar")
    highest = 2.0 ** (bits - signed) - 1
    lowest = -highest - (not symmetric) if signed else 0.0
    level = graph.call("add", graph.call("round", graph.call("div", x, scale)), zero)
    return graph.call("mul", graph.call("sub", graph.call("clamp", level, lowest, highest), zero), scale)


@COMPOUNDS.of("logarithmic_quantize")
def _logarithmic_quantize(graph: GraphBuilder, *, x: Value, max: Value, bits: int) -> Value:
    top = graph.call("ceil", graph.call("log2", max))
    bottom = graph.call("sub", top, 2.0**bits - 1)
    exponent = graph.call("round", graph.call("clamp", graph.call("log2", graph.call("abs", x)), bottom, top))
    return graph.call("mul", graph.call("sign", x), graph.call("pow", 2.0, exponent))


def slice_ranges(graph: GraphBuilder, shape: Ints, arguments: dict[str, Value]) -> list[tuple[int, Any, Any, int]]:
    """For each axis of a standard `slice`: the axis, the range `low:high` that it covers, and the stride."""
    strides = arguments["stride"] or (1,) * len(arguments["axes"])
    ranges = []
    for axis, begin, end, step in zip(arguments["axes"], arguments["begin"], arguments["end"], strides, strict=True):
        extent = shape[axis]
        end = extent if end == 0 and set(strides) == {1} else end
        # Going backwards, `begin` is the last item that is taken and `end` the one before the first.
        low, high, shift = (begin, end, 0) if step > 0 else (end, begin, 1)
        ranges.append((axis, _clamped(graph, low, extent, shift), _clamped(graph, high, extent, shift), step))
    return ranges


def _clamped(graph: GraphBuilder, bound: Any, extent: Any, shift: int) -> Dim:
    if isinstance(bound, int) and bound < 0:
        return graph.facts.maximum(extent + bound + shift, 0)
    if isinstance(bound, int) and isinstance(extent, Poly) and bound >= 2**31 - 1:
        return extent
    return graph.facts.minimum(bound + shift, extent)
