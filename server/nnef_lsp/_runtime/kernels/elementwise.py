"""Operations on single items."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import reduce

import numpy as np

from nnef_lsp._runtime.elements import Array, converted, literal
from nnef_lsp._runtime.kernels.registry import (
    Alike,
    Arrays,
    Generic,
    KernelError,
    Operand,
    aligned,
    element_type,
    kernel,
)

_UNARY: dict[str, Callable[[Array], Array]] = {
    "neg": np.negative,
    "rcp recip": np.reciprocal,
    "exp": np.exp,
    "log": np.log,
    "log2": np.log2,
    "sin": np.sin,
    "cos": np.cos,
    "tanh": np.tanh,
    "tan tract_core_tan": np.tan,
    "sinh tract_core_sinh": np.sinh,
    "cosh tract_core_cosh": np.cosh,
    "asin tract_core_asin": np.arcsin,
    "acos tract_core_acos": np.arccos,
    "atan tract_core_atan": np.arctan,
    "asinh tract_core_asinh": np.arcsinh,
    "acosh tract_core_acosh": np.arccosh,
    "atanh tract_core_atanh": np.arctanh,
    "abs": np.abs,
    "sign": np.sign,
    "not": np.logical_not,
    "sqr square": np.square,
    "sqrt": np.sqrt,
    "rsqr": lambda x: np.reciprocal(np.square(x)),
    "rsqrt": lambda x: np.reciprocal(np.sqrt(x)),
    "floor": lambda x: np.floor(x) if x.dtype.kind == "f" else x,
    "ceil": lambda x: np.ceil(x) if x.dtype.kind == "f" else x,
    "tract_core_round_even": np.round,
    "tract_core_bitnot": np.invert,
    "tract_core_is_nan tract_onnx_is_nan": np.isnan,
    "copy": lambda x: x,
}
_BINARY: dict[str, Callable[[Array, Array], Array]] = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "min": np.minimum,
    "max": np.maximum,
    "lt": np.less,
    "gt": np.greater,
    "le": np.less_equal,
    "ge": np.greater_equal,
    "eq": np.equal,
    "ne": np.not_equal,
    "and": lambda x, y: np.logical_and(x, y).astype(x.dtype, copy=False),
    "or": lambda x, y: np.logical_or(x, y).astype(x.dtype, copy=False),
    "tract_core_xor": lambda x, y: np.logical_xor(x, y).astype(x.dtype, copy=False),
    "tract_core_bitand": np.bitwise_and,
    "tract_core_bitor": np.bitwise_or,
    "tract_core_bitxor": np.bitwise_xor,
    "tract_shl": np.left_shift,
    "tract_shr": np.right_shift,
}


def _unary(function: Callable[[Array], Array]) -> Callable[..., Array]:
    def apply(x: Array, /) -> Array:
        result = np.asarray(function(x))
        # Of an integer, tract cuts a result such as a root down to an integer again.
        return converted(result, x.dtype) if x.dtype.kind in "iu" and result.dtype.kind == "f" else result

    return apply


def _binary(function: Callable[[Array, Array], Array]) -> Callable[..., Array]:
    def apply(x: Operand, y: Operand, /) -> Array:
        return function(*aligned(x, y))

    return apply


for _names, _of_one in _UNARY.items():
    kernel(*_names.split())(_unary(_of_one))
for _name, _of_two in _BINARY.items():
    kernel(_name)(_binary(_of_two))


@kernel("round")
def round_half_up(x: Array, /) -> Array:
    # Adding 0.5 first would itself round: the float just below 0.5 would give 1.
    below = np.floor(x)
    return np.where(x - below >= 0.5, below + 1, below)


@kernel("round", dialect="tract")
def round_half_away(x: Array, /) -> Array:
    return np.copysign(round_half_up(np.abs(x)), x) if x.dtype.kind == "f" else x


@kernel("div")
def div(x: Operand, y: Operand, /) -> Array:
    x, y = aligned(x, y)
    if x.dtype.kind == "f":
        return np.divide(x, y)
    if not y.all():
        raise KernelError("an integer is divided by zero")
    return np.asarray(np.floor_divide(x - np.fmod(x, y), y))  # Towards zero.


@kernel("pow")
def power(x: Operand, y: Operand, /) -> Array:
    x, y = aligned(x, y)
    if x.dtype.kind != "f":
        return converted(np.power(x.astype(np.float64), y), x.dtype)
    return np.square(x) if y.size == 1 and y.item() == 2 else np.power(x, y)


@kernel("tract_core_pow_const")
def pow_const(x: Array, /, *, exponent: float) -> Array:
    return np.power(x, exponent)


@kernel("select")
def select(condition: Array, true_value: Operand, false_value: Operand, /) -> Array:
    condition, true_value, false_value = aligned(condition, true_value, false_value)
    return np.where(condition, true_value, false_value)


@kernel("clamp")
def clamp(x: Operand, a: Operand, b: Operand, /) -> Array:
    x, a, b = aligned(x, a, b)
    return np.maximum(np.minimum(x, b), a)


@kernel("add_n")
def add_n(x: Alike, /) -> Array:
    if not x:
        return literal(0.0)
    return np.asarray(reduce(np.add, aligned(*x)))


@kernel("copy_n")
def copy_n(x: Array, /, *, times: int) -> Arrays:
    return [x] * times


@kernel("update")
def update(variable: Array, value: Array, /) -> Array:
    # A run is one cycle, and within its cycle a variable keeps the value that it had at the start.
    if variable.shape != value.shape:
        raise KernelError(f"the variable is {list(variable.shape)}, but its new value is {list(value.shape)}")
    return value


@kernel("cast")
def cast(input: Array, /, *, generic: Generic) -> Array:
    dtype = element_type(generic or "scalar")
    return converted(np.floor(input) if input.dtype.kind == "f" and dtype.kind == "i" else input, dtype)


@kernel("tract_core_cast")
def tract_cast(input: Array, /, *, to: str = "") -> Array:
    # Without `to`, the type comes from `graph.quant`.
    return converted(input, element_type(to)) if to else input


@kernel("tract_core_is_inf", "tract_onnx_isinf")
def is_inf(x: Array, /, *, detect_positive: bool = True, detect_negative: bool = True) -> Array:
    return np.logical_or(np.isposinf(x) & detect_positive, np.isneginf(x) & detect_negative)


@kernel("tract_core_erf", "tract_onnx_erf")
def erf(x: Array, /) -> Array:
    if x.dtype == np.float64:
        return np.asarray(np.frompyfunc(math.erf, 1, 1)(x), np.float64)
    # Abramowitz and Stegun, 7.1.26: within 1.5e-7, which is the precision of a float32 near 1.
    size = np.abs(x).astype(np.float64)
    t = 1 / (1 + 0.3275911 * size)
    series = t * (0.254829592 + t * (-0.284496736 + t * (1.421413741 + t * (-1.453152027 + t * 1.061405429))))
    return np.asarray(np.sign(x) * (1 - series * np.exp(-size * size)), x.dtype)
