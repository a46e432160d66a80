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
    is_wider = updates.dtype.kind == input.dtype.kind and updates.itemsize > input.itemsize
    output = input.astype(updates.dtype if is_wider else input.dtype)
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


@kernel("tract_onnx_non_max_suppression")
def non_max_suppression(
    boxes: Array,
    scores: Array,
    /,
    *,
    max_output_boxes_per_class: int = 0,
    iou_threshold: float = 0.0,
    score_threshold: float | None = None,
    center_point_box: int = 0,
) -> Array:
    first, second = boxes[..., :2], boxes[..., 2:]
    if center_point_box:
        low, high = first - second / 2, first + second / 2
    else:
        low, high = np.minimum(first, second), np.maximum(first, second)
    most = max_output_boxes_per_class or boxes.shape[1]  # tract reads 0 as no limit, where ONNX keeps nothing.
    rows = []
    for batch, kind in np.ndindex(scores.shape[:2]):
        left = np.argsort(-scores[batch, kind], kind="stable")
        if score_threshold is not None:
            left = left[scores[batch, kind, left] > score_threshold]
        for _ in range(most):
            if not left.size:
                break
            best, left = left[0], left[1:]
            rows.append((batch, kind, best))
            left = left[~_overlaps(low[batch], high[batch], best, left, iou_threshold)]
    return np.array(rows, np.int64).reshape(-1, 3)


def _overlaps(low: Array, high: Array, box: int, others: Array, threshold: float) -> Array:
    """For each of the other boxes, whether its intersection with one box, over their union, passes the threshold."""
    sides = np.minimum(high[box], high[others]) - np.maximum(low[box], low[others])
    shared = sides.prod(axis=1)
    union = (high[box] - low[box]).prod() + (high[others] - low[others]).prod(axis=1) - shared
    return np.asarray((sides > 0).all(axis=1) & (shared / union > threshold))
