"""Random draws. They have the right distribution, but are not the numbers that tract would draw."""

from __future__ import annotations

import numpy as np

from nnef_lsp._runtime.elements import Array
from nnef_lsp._runtime.kernels.registry import Draws, Ints, KernelError, element_type, kernel

_ONNX_INT64 = 7


@kernel("tract_onnx_random")
def random(*, datum_type: str, shape: Ints, dist: str, parameters: Array, draws: Draws) -> Array:
    first, second = parameters.tolist()
    if dist == "normal":
        return np.asarray(first + second * draws.standard_normal(shape), element_type(datum_type))
    return np.asarray(first + (second - first) * draws.random(shape), element_type(datum_type))


@kernel("tract_onnx_multinomial")
def multinomial(input: Array, /, *, dtype: int = 6, sample_size: int = 1, draws: Draws) -> Array:
    if not input.shape[1]:
        raise KernelError("there are no classes to draw from")
    totals = np.exp(input.astype(np.float64) - input.max(axis=1, keepdims=True)).cumsum(axis=1)
    chosen = np.empty((len(input), sample_size), np.int64 if dtype == _ONNX_INT64 else np.int32)
    for row, total in zip(chosen, totals, strict=True):
        row[:] = total[:-1].searchsorted(total[-1] * draws.random(sample_size), side="right")
    return chosen
