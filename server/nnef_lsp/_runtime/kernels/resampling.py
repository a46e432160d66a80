"""Changes of resolution, and sampling between items."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from itertools import product

import numpy as np

from nnef_lsp._runtime.elements import Array, widened
from nnef_lsp._runtime.kernels.pooling import box
from nnef_lsp._runtime.kernels.registry import Ints, KernelError, kernel
from nnef_lsp._runtime.kernels.windows import inside

Taps = Sequence[tuple[Array, Array]]
"""For each neighbour that takes part: its position for every output item, and its weight."""


def linear_taps(places: Array) -> Taps:
    below = np.floor(places)
    return [(below.astype(np.int64), 1 - (places - below)), (below.astype(np.int64) + 1, places - below)]


def _filter_taps(places: Array, *, cubic: bool, a: float = -0.75, squeeze: float = 1.0) -> Taps:
    """A `squeeze` below 1 widens the filter, so that it smooths what it shrinks."""
    reach = math.ceil((2 if cubic else 1) / squeeze)
    taps = []
    for offset in range(1 - reach, reach + 1):
        position = np.floor(places) + offset
        gap = np.abs(places - position) * squeeze
        near, far = ((a + 2) * gap - (a + 3)) * gap * gap + 1, a * (((gap - 5) * gap + 8) * gap - 4)
        weight = np.select([gap <= 1, gap <= 2], [near, far]) if cubic else np.maximum(1 - gap, 0)
        taps.append((position.astype(np.int64), weight))
    return taps


def interpolated(input: Array, axis: int, taps: Taps, border: str) -> Array:
    extent, wide = input.shape[axis], widened(input)
    terms = []
    for positions, weights in taps:
        if border == "constant":
            weights = np.where((positions >= 0) & (positions < extent), weights, 0)
        items = wide.take(inside(positions, extent, "replicate" if border == "constant" else border), axis)
        weights = weights.astype(np.float64 if wide.dtype == np.float64 else np.float32)
        weights = weights.reshape([-1] + [1] * (input.ndim - axis - 1))
        # A neighbour without weight must not count, even if it is infinite.
        terms.append(items * weights if weights.all() else np.where(weights == 0, 0, items * weights))
    return np.asarray(sum(terms[1:], terms[0]), input.dtype)


def source_places(transform: str, extent: int, count: int, scale: float) -> Array:
    """Where each of `count` output items lies among `extent` input items."""
    # Single precision, as on the device: a place just below a whole number picks another nearest item.
    at, factor = np.arange(count, dtype=np.float32), np.float32(scale)
    centres = (at + 0.5) / factor - 0.5
    match transform:
        case "half_pixel":
            return np.asarray(centres)
        case "asymmetric":
            return at / factor
        case "align_corners":
            width = factor * extent
            return np.asarray(at * (extent - 1) / (width - 1) if width != 1 else at * 0)
        case "pytorch_half_pixel":
            return np.asarray(centres if count > 1 else at - 0.5)
        case "half_pixel_symmetric":
            return np.asarray(centres + extent / 2 * (1 - count / (factor * extent)))
        case "tf_half_pixel_for_nn":
            return (at + 0.5) / factor
    raise KernelError(f"there is no method `{transform}`")


def places_by_method(method: str, extent: float, count: int) -> Array:
    """The standard's three ways to lay `count` samples over `extent` items."""
    at = np.arange(count, dtype=np.float64)
    if method not in ("symmetric", "asymmetric", "aligned"):
        raise KernelError(f"there is no method `{method}`")
    if method == "aligned":
        return at * (extent - 1) / max(count - 1, 1)
    return at * extent / count if method == "asymmetric" else (at + 0.5) * extent / count - 0.5


@kernel("nearest_downsample")
def nearest_downsample(input: Array, /, *, factor: Ints) -> Array:
    return input[:, :, *(slice(None, None, step) for step in factor)]


@kernel("area_downsample")
def area_downsample(input: Array, /, *, factor: Ints) -> Array:
    size = [1, 1, *factor]
    return box(input, size=size, stride=size, padding=[(0, 0)] * input.ndim, normalize=True)


@kernel("nearest_upsample")
def nearest_upsample(input: Array, /, *, factor: Ints) -> Array:
    for axis, times in enumerate(factor, input.ndim - len(factor)):
        input = input.repeat(times, axis)
    return input


@kernel("multilinear_upsample")
def multilinear_upsample(input: Array, /, *, factor: Ints, method: str, border: str) -> Array:
    for axis, times in enumerate(factor, input.ndim - len(factor)):
        extent = input.shape[axis]
        input = interpolated(input, axis, linear_taps(places_by_method(method, extent, extent * times)), border)
    return input


def _nearest(places: Array, mode: str) -> Array:
    roundings: dict[str, Callable[[Array], Array]] = {
        "floor": np.floor,
        "ceil": np.ceil,
        "round_prefer_ceil": lambda at: np.floor(at + 0.5),
        "round_prefer_floor": lambda at: np.ceil(at - 0.5),
    }
    if mode not in roundings:
        raise KernelError(f"there is no nearest mode `{mode}`")
    return roundings[mode](places).astype(np.int64)


@kernel("tract_core_resize", "tract_onnx_resize")
def resize(
    input: Array,
    /,
    *,
    scales: Array | None = None,
    sizes: Array | None = None,
    coord_transformer: str = "half_pixel",
    interpolator: str = "nearest",
    nearest_mode: str = "floor",
    cubic_coeff_a: float = -0.75,
    exclude_outside: bool = False,
    antialias: bool = False,
) -> Array:
    extents = np.array(input.shape, np.float32)
    if scales is not None and scales.size == input.ndim:
        factors = scales.astype(np.float32).ravel()
        counts = (extents * factors).astype(np.int64)
    elif sizes is not None and sizes.size == input.ndim:
        counts = sizes.astype(np.int64).ravel()
        factors = counts.astype(np.float32) / extents
    else:
        raise KernelError(f"`scales` or `sizes` must have {input.ndim} items")
    for axis, (extent, count, factor) in enumerate(zip(input.shape, counts.tolist(), factors.tolist(), strict=True)):
        if count == extent and (factor == 1 or extent == 0):
            continue
        places = source_places(coord_transformer, extent, count, factor)
        if interpolator == "nearest":
            input = input.take(inside(_nearest(places, nearest_mode), extent, "replicate"), axis)
        else:
            squeeze = min(factor, 1.0) if antialias else 1.0
            taps = _filter_taps(places, cubic=interpolator == "cubic", a=cubic_coeff_a, squeeze=squeeze)
            if exclude_outside:
                taps = [(at, weight * ((at >= 0) & (at < extent))) for at, weight in taps]
            total = sum(weight for _, weight in taps)
            input = interpolated(input, axis, [(at, weight / total) for at, weight in taps], "replicate")
    return input


def _grid_taps(grid: Array, outside: Array, extent: int, mode: str, padding_mode: str, align_corners: bool) -> Taps:
    places = (grid + 1) / 2 * (extent - 1) if align_corners else ((grid + 1) * extent - 1) / 2
    if padding_mode == "border":
        places = np.where(outside, np.clip(places, 0, extent - 1), places)
    if mode == "nearest":
        taps: Taps = [(np.round(places).astype(np.int64), np.ones_like(places))]
    else:
        taps = _filter_taps(places, cubic="cubic" in mode)
    if padding_mode == "zeros":
        return [(inside(at, extent, "replicate"), weight * ((at >= 0) & (at < extent))) for at, weight in taps]
    border = "replicate" if padding_mode == "border" else "reflect" if align_corners else "reflect-even"
    return [(inside(at, extent, border), weight) for at, weight in taps]


@kernel("tract_core_grid_sample", "tract_onnx_grid_sample")
def grid_sample(input: Array, grid: Array, /, *, mode: str, padding_mode: str, align_corners: bool) -> Array:
    outside = np.asarray((np.abs(grid) > 1).any(-1))
    # A point of the grid lists its coordinates from the last axis to the first.
    taps = [
        _grid_taps(widened(grid[..., -1 - axis]), outside, extent, mode, padding_mode, align_corners)
        for axis, extent in enumerate(input.shape[2:])
    ]
    batches = np.arange(len(input)).reshape([-1] + [1] * (grid.ndim - 2))
    channels_last = np.moveaxis(widened(input), 1, -1)
    output = sum(
        channels_last[batches, *(at for at, _ in corner)]
        * np.expand_dims(math.prod(weight for _, weight in corner), -1)
        for corner in product(*taps)
    )
    return np.moveaxis(np.asarray(output, input.dtype), -1, 1)
