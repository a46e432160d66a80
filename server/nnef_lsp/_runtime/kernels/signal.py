"""Fourier transforms and running normalisations. A complex number is a last axis of two items."""

from __future__ import annotations

import numpy as np

from nnef_lsp._runtime.elements import Array, widened
from nnef_lsp._runtime.kernels.registry import KernelError, kernel


@kernel("tract_core_fft")
def fft(input: Array, /, *, axis: int, inverse: bool = False) -> Array:
    if input.shape[-1] != 2:
        raise KernelError(f"the last extent is {input.shape[-1]}, but a complex number has 2 parts")
    wide = widened(input)
    signal = wide[..., 0] + 1j * wide[..., 1]
    # tract scales neither direction.
    spectrum = np.fft.ifft(signal, axis=axis, norm="forward") if inverse else np.fft.fft(signal, axis=axis)
    return np.stack([spectrum.real, spectrum.imag], -1).astype(input.dtype, copy=False)


@kernel("tract_core_stft")
def stft(input: Array, /, *, axis: int, frame: int, stride: int, window: Array | None = None) -> Array:
    starts = np.arange(0, input.shape[axis] - frame + 1, stride)
    frames = input.take(starts[:, None] + np.arange(frame), axis)
    if window is not None:
        missing = frame - window.size  # A short window lies in the middle of the frame.
        weights = np.pad(window.ravel().astype(input.dtype), (missing // 2, missing - missing // 2))
        frames = frames * weights.reshape([-1] + [1] * (input.ndim - axis - 1))
    return fft(frames, axis=axis + 1)


def _running_mean(items: Array, state: Array, axis: int, alpha: float, skip: int) -> Array:
    means = np.empty_like(np.moveaxis(items, axis, 0))
    for step, item in enumerate(np.moveaxis(items, axis, 0)):
        if step >= skip:
            state = item * (1 - alpha) + state * alpha
        means[step] = state
    return np.moveaxis(means, 0, axis)


@kernel("tract_extra_exp_unit_norm")
def exp_unit_norm(
    input: Array, state: Array, /, *, axis: int, alpha: float, skip: int, complex: bool, epsilon: float
) -> Array:
    sizes = np.sqrt(np.square(input).sum(-1)) if complex else np.abs(input)
    roots = np.sqrt(_running_mean(np.maximum(sizes, epsilon), state, axis, alpha, skip))
    return np.divide(input, roots[..., None] if complex else roots)


@kernel("tract_extra_exp_mean_norm")
def exp_mean_norm(
    input: Array, state: Array, /, *, axis: int, alpha: float, skip: int, scaling_factor: float = 1.0
) -> Array:
    return np.asarray(np.divide(input - _running_mean(input, state, axis, alpha, skip), scaling_factor))
