"""Operations that read, write or find items by index."""

from __future__ import annotations

import numpy as np

from nnef_lsp._runtime.elements import Array
from nnef_lsp._runtime.kernels.registry import (
    Arrays,
    IndexOutOfRange,
    KernelError,
    along,
    checked_indices,
    element_type,
    kernel,
)

_REDUCTIONS: dict[str, np.ufunc] = {"add": np.add, "mul": np.multiply, "min": np.minimum, "max": np.maximum}


def _on_axis(indices: Array, input: Array, axis: int, *, from_end: bool = True) -> Array:
    return checked_indices(indices, input.shape[axis], f"items of axis {axis}", from_end=from_end)


@kernel("gather")
def gather(input: Array, indices: Array, /, *, axis: int = 0) -> Array:
    return input.take(_on_axis(indices, input, axis, from_end=False), axis)


@kernel("tract_core_gather")
def gather_from_either_end(input: Array, indices: Array, /, *, axis: int, datum_type: str = "") -> Array:
    output = input.take(_on_axis(indices, input, axis), axis)
    return np.asarray(output, element_type(datum_type) if datum_type else input.dtype)


def _elements(input: Array, indices: Array, axis: int) -> tuple[Array, ...]:
    """Each item's own place, but for `axis`, where `indices` gives it."""
    places: list[Array] = list(np.indices(indices.shape, sparse=True))
    places[axis] = _on_axis(indices, input, axis)
    return tuple(places)


def _coordinates(input: Array, indices: Array, first_axis: int) -> tuple[Array, ...]:
    """The last axis of `indices` holds places in `input`."""
    return tuple(_on_axis(indices[..., column], input, first_axis + column) for column in range(indices.shape[-1]))


@kernel("tract_core_gather_elements")
def gather_elements(input: Array, indices: Array, /, *, axis: int) -> Array:
    return np.asarray(input[_elements(input, indices, axis)])


@kernel("tract_core_gather_nd")
def gather_nd(input: Array, indices: Array, /, *, batch_dims: int = 0) -> Array:
    batches = np.indices(indices.shape[:-1], sparse=True)[:batch_dims]
    return np.asarray(input[(*batches, *_coordinates(input, indices, batch_dims))])


def _scattered(input: Array, places: tuple[Array, ...], updates: Array, reduction: str) -> Array:
    output = input.copy()
    if reduction == "none":
        output[places] = updates
    elif reduction in _REDUCTIONS:
        _REDUCTIONS[reduction].at(output, places, updates)
    else:
        raise KernelError(f"there is no reduction `{reduction}`")
    return output


@kernel("tract_core_scatter_elements")
def scatter_elements(input: Array, indices: Array, updates: Array, /, *, axis: int, reduction: str = "none") -> Array:
    used = updates[tuple(slice(extent) for extent in indices.shape)]
    return _scattered(input, _elements(input, indices, axis), used, reduction)


@kernel("tract_core_scatter_nd")
def scatter_nd(input: Array, indices: Array, updates: Array, /, *, reduction: str = "none") -> Array:
    return _scattered(input, _coordinates(input, indices, 0), updates, reduction)


@kernel("tract_core_topk")
def topk(input: Array, /, *, k: int, axis: int, largest: bool) -> Arrays:
    extent = input.shape[axis]
    if not 0 <= k <= extent:
        raise IndexOutOfRange(f"`k` is {k}, but axis {axis} has {extent} items")
    if largest:  # Sorting the mirror image and mirroring back keeps equal items in their order.
        order = extent - 1 - np.flip(np.argsort(np.flip(input, axis), axis, kind="stable"), axis)
    else:
        order = np.argsort(input, axis, kind="stable")
    chosen = order[along(axis, slice(k))].astype(np.int64)
    return np.take_along_axis(input, chosen, axis), chosen


@kernel("tract_onnx_non_zero")
def non_zero(input: Array, /) -> Array:
    return np.argwhere(input).T.astype(np.int64)
