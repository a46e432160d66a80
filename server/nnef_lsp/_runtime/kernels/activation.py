"""Activation functions."""

from __future__ import annotations

import math

import numpy as np

from nnef_lsp._runtime.elements import Array, widened
from nnef_lsp._runtime.kernels.registry import Ints, KernelError, Operand, aligned, kernel


@kernel("sigmoid")
def sigmoid(x: Array, /) -> Array:
    return np.asarray(1 / (1 + np.exp(-widened(x))), x.dtype)


@kernel("relu")
def relu(x: Array, /) -> Array:
    return np.maximum(x, 0)


@kernel("prelu")
def prelu(x: Operand, alpha: Operand, /) -> Array:
    x, alpha = aligned(x, alpha)
    return np.where(x < 0, alpha * x, x)


@kernel("leaky_relu")
def leaky_relu(x: Array, /, *, alpha: float) -> Array:
    if x.dtype.kind != "f":
        raise KernelError("its operand must hold real numbers")
    return np.where(x < 0, alpha * x, x)


@kernel("elu")
def elu(x: Array, /, *, alpha: float = 1.0) -> Array:
    return np.where(x < 0, alpha * np.expm1(x), x)


@kernel("elu", dialect="tract")
def elu_without_alpha(x: Array, /) -> Array:
    return elu(x)


@kernel("selu")
def selu(x: Array, /, *, alpha: float, lambda_: float) -> Array:
    return lambda_ * elu(x, alpha=alpha)


@kernel("gelu")
def gelu(x: Array, /) -> Array:
    return np.multiply(x, sigmoid(1.702 * x))


@kernel("silu", "tract_core_silu", "tract_transformers_silu")
def silu(x: Array, /) -> Array:
    return np.multiply(x, sigmoid(x))


@kernel("softplus")
def softplus(x: Array, /) -> Array:
    return np.logaddexp(x, 0)


@kernel("softplus", dialect="tract")
def softplus_as_defined(x: Array, /) -> Array:
    # tract runs the definition step by step, so `exp` overflows on the way.
    return np.asarray(np.log(np.exp(x) + 1))


@kernel("softabs")
def softabs(x: Array, /, *, epsilon: float) -> Array:
    return np.sqrt(np.square(x) + epsilon)


def _below_maximum(x: Array, axes: Ints) -> Array:
    wide = widened(x)
    return np.asarray(wide - wide.max(tuple(axes), keepdims=True, initial=-np.inf))


@kernel("softmax", "tract_core_softmax")
def softmax(x: Array, /, *, axes: Ints) -> Array:
    powers = np.exp(_below_maximum(x, axes))
    powers /= powers.sum(tuple(axes), keepdims=True)
    return np.asarray(powers, x.dtype)


@kernel("tract_core_log_softmax")
def log_softmax(x: Array, /, *, axes: Ints) -> Array:
    shifted = _below_maximum(x, axes)
    return np.asarray(shifted - np.log(np.exp(shifted).sum(tuple(axes), keepdims=True)), x.dtype)


@kernel("tract_core_hard_swish")
def hard_swish(x: Array, /) -> Array:
    return np.asarray(np.multiply(x, np.clip(x + 3, 0, 6) / 6))


@kernel("tract_core_gelu_approx", "tract_transformers_gelu_approx")
def gelu_approx(x: Array, /, *, fast_impl: bool = False) -> Array:
    wide = widened(x)
    power = wide * wide if fast_impl else wide * wide * wide
    return np.asarray(0.5 * wide * (1 + np.tanh(math.sqrt(2 / math.pi) * (wide + 0.044715 * power))), x.dtype)


@kernel("tract_core_clamped_swiglu")
def clamped_swiglu(gate: Array, up: Array, /, *, alpha: float, limit: float) -> Array:
    capped = np.minimum(widened(gate), limit)
    return np.asarray((np.clip(widened(up), -limit, limit) + 1) * capped * sigmoid(alpha * capped), np.float32)
