"""The standard's simulated quantisation, and tract's products of quantised integers."""

from __future__ import annotations

import numpy as np

from nnef_lsp._runtime.elements import Array, converted, dtype_name, literal
from nnef_lsp._runtime.kernels.convolution import conv
from nnef_lsp._runtime.kernels.elementwise import clamp, round_half_up
from nnef_lsp._runtime.kernels.products import contracted, parse_expression
from nnef_lsp._runtime.kernels.registry import Arrays, Ints, Operand, Pairs, aligned, element_type, kernel, with_rank


@kernel("min_max_linear_quantize", "linear_quantize")
def min_max_linear(
    x: Operand, low: Operand, high: Operand, /, *, bits: int, signed: bool = False, symmetric: bool = False
) -> Array:
    x, low, high = aligned(x, low, high)
    steps = 2.0**bits - 1 - (signed and symmetric)
    level = round_half_up((clamp(x, low, high) - low) / (high - low) * steps)
    return np.asarray(level / steps * (high - low) + low)


@kernel("zero_point_linear_quantize")
def zero_point_linear(
    x: Array, zero_point: Array, scale: Array, /, *, bits: int, signed: bool, symmetric: bool
) -> Array:
    x, zero, scale = aligned(x, zero_point.astype(x.dtype), scale.astype(x.dtype))
    highest = 2.0 ** (bits - 1) - 1 if signed else 2.0**bits - 1
    lowest = 0.0 if not signed else -highest if symmetric else -highest - 1
    return np.asarray((np.clip(round_half_up(x / scale) + zero, lowest, highest) - zero) * scale)


@kernel("logarithmic_quantize")
def logarithmic(x: Operand, high: Operand, /, *, bits: int) -> Array:
    x, high = aligned(x, high)
    top = np.ceil(np.log2(high))
    return np.asarray(np.sign(x) * np.exp2(round_half_up(clamp(np.log2(np.abs(x)), top - (2.0**bits - 1), top))))


def _requantized(sums: Array, scale: Array, zero_point: Array, output: str) -> Array:
    return converted(np.round(sums * scale) + zero_point, element_type(output or "i32"))


@kernel("tract_core_einsum_q")
def einsum_q(
    inputs: Arrays,
    /,
    *,
    expr: str,
    output: str,
    bias: Array,
    a0: Array,
    a_scale: Array,
    b0: Array,
    b_scale: Array,
    c0: Array,
    c_scale: Array,
) -> Array:
    operands, result = parse_expression(expr)

    def placed(position: int, parameter: Array, within: str) -> Array:
        """`expr` names the axes of the seven parameters after those of the two operands."""
        letters = operands[position] if parameter.size > 1 else ""
        return contracted([parameter.astype(np.float64).reshape(parameter.shape if letters else ())], [letters], within)

    centred = [inputs[0] - placed(3, a0, operands[0]), inputs[1] - placed(5, b0, operands[1])]
    sums = contracted(centred, operands[:2], result) + placed(2, bias, result)
    scale = placed(4, a_scale, result) * placed(6, b_scale, result) / placed(8, c_scale, result)
    return _requantized(sums, scale, placed(7, c0, result), output)


@kernel("tract_core_qconv")
def qconv(
    input: Array,
    filter: Array,
    bias: Array,
    /,
    *,
    dilation: Ints = (),
    stride: Ints = (),
    padding: Pairs = (),
    a0: Array | None = None,
    a_scale: Array | None = None,
    b0: Array | None = None,
    b_scale: Array | None = None,
    c0: Array | None = None,
    c_scale: Array | None = None,
    output_dt: str = "",
) -> Array:
    """`a0` and `a_scale` are those of the filter, and `b0` and `b_scale` those of the input."""

    def per_channel(parameter: Array | None, default: float, axis: int) -> Array:
        items = literal(default) if parameter is None else parameter
        return with_rank(items.astype(np.float64).reshape([1] * axis + [-1]), input.ndim)

    sums = conv(
        input - per_channel(b0, 0, 1),
        filter - per_channel(a0, 0, 0),
        bias,
        padding=padding,
        stride=stride,
        dilation=dilation,
        groups=input.shape[1] // filter.shape[1],
    )
    scale = per_channel(a_scale, 1, 1) * per_channel(b_scale, 1, 1) / per_channel(c_scale, 1, 1)
    return _requantized(sums, scale, per_channel(c0, 0, 1), output_dt or dtype_name(input.dtype))
