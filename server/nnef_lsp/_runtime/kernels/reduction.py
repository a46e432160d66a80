"""Reductions, which keep each reduced axis with an extent of 1."""

from __future__ import annotations

from math import prod

import numpy as np

from nnef_lsp._runtime.elements import Array, widened
from nnef_lsp._runtime.kernels.registry import Arrays, Ints, along, kernel


@kernel("sum_reduce")
def sum_reduce(input: Array, /, *, axes: Ints, normalize: bool = False) -> Array:
    # The sum is rounded before it is divided, so a mean in half precision overflows when its sum does.
    total = np.asarray(widened(input).sum(tuple(axes), keepdims=True)).astype(input.dtype, copy=False)
    return np.asarray(widened(total) / prod(input.shape[axis] for axis in axes), input.dtype) if normalize else total


@kernel("mean_reduce")
def mean_reduce(input: Array, /, *, axes: Ints) -> Array:
    return sum_reduce(input, axes=axes, normalize=True)


@kernel("moments")
def moments(input: Array, /, *, axes: Ints) -> Arrays:
    mean = mean_reduce(input, axes=axes)
    return mean, mean_reduce(np.square(input - mean), axes=axes)


@kernel("tract_core_product_reduce")
def product_reduce(input: Array, /, *, axes: Ints) -> Array:
    return np.asarray(input.prod(tuple(axes), input.dtype, keepdims=True))


@kernel("max_reduce")
def max_reduce(input: Array, /, *, axes: Ints) -> Array:
    if input.size == 0 and input.dtype.kind == "f":
        return np.asarray(input.max(tuple(axes), keepdims=True, initial=np.finfo(input.dtype).min))
    return np.asarray(input.max(tuple(axes), keepdims=True))


@kernel("min_reduce")
def min_reduce(input: Array, /, *, axes: Ints) -> Array:
    if input.size == 0 and input.dtype.kind == "f":
        return np.asarray(input.min(tuple(axes), keepdims=True, initial=np.finfo(input.dtype).max))
    return np.asarray(input.min(tuple(axes), keepdims=True))


@kernel("all_reduce")
def all_reduce(input: Array, /, *, axes: Ints) -> Array:
    return np.asarray(input.all(tuple(axes), keepdims=True))


@kernel("any_reduce")
def any_reduce(input: Array, /, *, axes: Ints) -> Array:
    return np.asarray(input.any(tuple(axes), keepdims=True))


def _position(input: Array, axes: Ints, *, largest: bool, last: bool) -> Array:
    """Over several axes, a position counts their items in row-major order."""
    kept = [1 if axis in axes else extent for axis, extent in enumerate(input.shape)]
    count = prod(input.shape[axis] for axis in axes)
    rows = np.moveaxis(input, sorted(axes), range(-len(axes), 0)).reshape(*kept, count)
    rows = rows[..., ::-1] if last else rows
    found = rows.argmax(-1) if largest else rows.argmin(-1)
    return np.asarray(count - 1 - found if last else found, np.int64)


@kernel("argmax_reduce")
def argmax_reduce(input: Array, /, *, axes: Ints) -> Array:
    return _position(input, axes, largest=True, last=False)


@kernel("argmin_reduce")
def argmin_reduce(input: Array, /, *, axes: Ints) -> Array:
    return _position(input, axes, largest=False, last=False)


@kernel("tract_core_argmax_reduce_last")
def argmax_reduce_last(input: Array, /, *, axes: Ints) -> Array:
    return _position(input, axes, largest=True, last=True)


@kernel("tract_core_argmin_reduce_last")
def argmin_reduce_last(input: Array, /, *, axes: Ints) -> Array:
    return _position(input, axes, largest=False, last=True)


@kernel("tract_core_cumsum")
def cumsum(input: Array, /, *, axis: int, exclusive: bool = False, reverse: bool = False) -> Array:
    direction = along(axis, slice(None, None, -1 if reverse else 1))
    sums = input[direction].cumsum(axis, input.dtype)
    if exclusive:
        sums = np.roll(sums, 1, axis)
        sums[along(axis, slice(1))] = 0
    return sums[direction]
