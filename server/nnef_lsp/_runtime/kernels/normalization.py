"""Normalisations."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from nnef_lsp._runtime.elements import Array, widened
from nnef_lsp._runtime.kernels.pooling import box
from nnef_lsp._runtime.kernels.reduction import sum_reduce
from nnef_lsp._runtime.kernels.registry import Ints, Operand, aligned, element_type, kernel


@kernel("local_response_normalization")
def local_response(input: Array, /, *, size: Ints, alpha: float, beta: float, bias: float) -> Array:
    return np.divide(input, (bias + alpha * box(np.square(input), size=size, normalize=True)) ** beta)


@kernel("local_mean_normalization")
def local_mean(input: Array, /, *, size: Ints) -> Array:
    return np.subtract(input, box(input, size=size, normalize=True))


@kernel("local_variance_normalization")
def local_variance(input: Array, /, *, size: Ints, bias: float, epsilon: float) -> Array:
    return np.divide(input, np.maximum(np.sqrt(box(np.square(input), size=size, normalize=True)) + bias, epsilon))


@kernel("local_contrast_normalization")
def local_contrast(input: Array, /, *, size: Ints, bias: float, epsilon: float) -> Array:
    return local_variance(local_mean(input, size=size), size=size, bias=bias, epsilon=epsilon)


def _spatial_only(normalize: Callable[..., Array], *attributes: str) -> Callable[..., Array]:
    """tract builds these on its `box`, which ignores the size on the first two axes."""

    def apply(
        input: Array, /, *, size: Ints, alpha: float = 1.0, beta: float = 0.5, bias: float = 0.0, epsilon: float = 0.0
    ) -> Array:
        given = {"alpha": alpha, "beta": beta, "bias": bias, "epsilon": epsilon}
        return normalize(input, size=[1, 1, *size[2:]], **{name: given[name] for name in attributes})

    return apply


kernel("local_response_normalization", dialect="tract")(_spatial_only(local_response, "alpha", "beta", "bias"))
kernel("local_mean_normalization", dialect="tract")(_spatial_only(local_mean))
kernel("local_variance_normalization", dialect="tract")(_spatial_only(local_variance, "bias", "epsilon"))
kernel("local_contrast_normalization", dialect="tract")(_spatial_only(local_contrast, "bias", "epsilon"))


@kernel("tract_onnx_lrn")
def across_channels(input: Array, /, *, size: int, alpha: float, beta: float, bias: float) -> Array:
    return local_response(input, size=[1, size] + [1] * (input.ndim - 2), alpha=alpha, beta=beta, bias=bias)


@kernel("l1_normalization")
def l1(input: Array, /, *, axes: Ints, bias: float, epsilon: float) -> Array:
    return np.divide(input, np.maximum(sum_reduce(np.abs(input), axes=axes) + bias, epsilon))


@kernel("l2_normalization")
def l2(input: Array, /, *, axes: Ints, bias: float, epsilon: float) -> Array:
    return np.divide(input, np.maximum(np.sqrt(sum_reduce(np.square(input), axes=axes)) + bias, epsilon))


@kernel("batch_normalization")
def batch(
    input: Operand, mean: Operand, variance: Operand, offset: Operand, scale: Operand, /, *, epsilon: float
) -> Array:
    input, mean, variance, offset, scale = aligned(input, mean, variance, offset, scale)
    output = np.empty(np.broadcast(input, mean, variance, offset, scale).shape, input.dtype)
    np.subtract(input, mean, out=output)
    output *= scale / np.sqrt(variance + epsilon)
    output += offset
    return output


def _by_root_mean_square(input: Array, axis: int, eps: float) -> Array:
    wide = widened(input)
    return np.divide(wide, np.sqrt(sum_reduce(np.square(wide), axes=[axis], normalize=True) + eps))


@kernel("tract_core_rms_norm", "tract_transformers_rms_norm")
def rms_norm(input: Array, /, *, axis: int, eps: float = 1e-6) -> Array:
    return _by_root_mean_square(input, axis, eps).astype(input.dtype, copy=False)


@kernel("tract_core_scaled_rms_norm")
def scaled_rms_norm(input: Array, scale: Array, /, *, axis: int, eps: float = 1e-6, out_dt: str = "") -> Array:
    scaled = _by_root_mean_square(input, axis, eps) * scale.reshape([-1] + [1] * (input.ndim - axis - 1))
    return np.asarray(scaled, element_type(out_dt) if out_dt else input.dtype)
