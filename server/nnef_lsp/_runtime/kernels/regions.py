"""Regions of interest. A row of `rois` holds a region's first corner and then its second."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from nnef_lsp._runtime.elements import Array
from nnef_lsp._runtime.kernels.elementwise import round_half_up
from nnef_lsp._runtime.kernels.pooling import avg_pool, max_pool
from nnef_lsp._runtime.kernels.registry import Ints, KernelError, checked_indices, kernel
from nnef_lsp._runtime.kernels.resampling import interpolated, linear_taps, places_by_method

Crop = Callable[[Array, int, float, float, int], Array]
"""Brings the stretch between two coordinates on one axis of a feature map to a number of items."""


def _each_region(input: Array, rois: Array, batch_index: Array, output_size: Ints, crop: Crop) -> Array:
    rank = len(output_size)
    if rois.shape[1:] != (2 * rank,) or batch_index.size != len(rois):
        raise KernelError(f"`rois` must be [N, {2 * rank}] and `batch_index` must have N items")
    if not np.isfinite(rois).all():
        raise KernelError("a corner in `rois` is not finite")
    output = np.empty((len(rois), input.shape[1], *output_size), input.dtype)
    for row, item in enumerate(checked_indices(batch_index, len(input), "items of the batch").ravel()):
        region = input[item]
        for axis, count in enumerate(output_size):
            region = crop(region, axis + 1, float(rois[row, axis]), float(rois[row, rank + axis]), count)
        output[row] = region
    return output


def _cells(*, largest: bool) -> Crop:
    def crop(region: Array, axis: int, start: float, stop: float, count: int) -> Array:
        length = max(int(stop - start), 1)
        width, step = -(-length // count), length // count
        cells = []
        for cell in range(count):
            first = int(start) + cell * step
            items = np.moveaxis(region, axis, 0)[max(first, 0) : max(first + width, 0)]
            # Beyond the map there are zeros, as with the pools' usual border.
            floor = 0 if len(items) < width else -np.inf
            cells.append(items.max(0, initial=floor) if largest else items.sum(0) / width)
        return np.stack(cells, axis)

    return crop


@kernel("avg_roi_pool")
def avg_roi_pool(input: Array, rois: Array, batch_index: Array, /, *, output_size: Ints) -> Array:
    return _each_region(input, round_half_up(rois), batch_index, output_size, _cells(largest=False))


@kernel("max_roi_pool")
def max_roi_pool(input: Array, rois: Array, batch_index: Array, /, *, output_size: Ints) -> Array:
    return _each_region(input, round_half_up(rois), batch_index, output_size, _cells(largest=True))


@kernel("roi_resample")
def roi_resample(input: Array, rois: Array, batch_index: Array, /, *, output_size: Ints, method: str) -> Array:
    def crop(region: Array, axis: int, start: float, stop: float, count: int) -> Array:
        return interpolated(
            region, axis, linear_taps(start + places_by_method(method, stop - start, count)), "replicate"
        )

    return _each_region(input, rois, batch_index, output_size, crop)


def _align(pool: Callable[..., Array]) -> Callable[..., Array]:
    def apply(
        input: Array, rois: Array, batch_index: Array, /, *, output_size: Ints, sampling_rate: Ints, resize_method: str
    ) -> Array:
        samples = [count * rate for count, rate in zip(output_size, sampling_rate, strict=True)]
        resized = roi_resample(input, rois, batch_index, output_size=samples, method=resize_method)
        cell = [1, 1, *sampling_rate]
        return pool(resized, size=cell, border="constant", padding=(), stride=cell, dilation=())

    return apply


kernel("avg_roi_align")(_align(avg_pool))
kernel("max_roi_align")(_align(max_pool))
