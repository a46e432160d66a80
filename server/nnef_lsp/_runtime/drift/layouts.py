"""The orders in which a tensor may hold the items of an array, and the few items by which each order is tried."""

from __future__ import annotations

import math
from functools import lru_cache
from itertools import accumulate, permutations
from operator import mul
from typing import NamedTuple, TypeAlias

import numpy as np

from nnef_lsp._runtime.elements import Array

Extents: TypeAlias = tuple[int, ...]

_SAMPLED_ITEMS = 256
_HIGHEST_PERMUTED_RANK = 5
_LARGEST_SAMPLED = 1e6
"""Items are clipped to this, so that a mask of -1e38 does not drown the others."""


class Layout(NamedTuple):
    """The tensor, reshaped to `split` and transposed by `axes`, has its items in the order of the array."""

    split: Extents
    axes: Extents

    @property
    def is_transposed(self) -> bool:
        return len(self.axes) > 1

    def as_array(self, tensor: Array, shape: Extents) -> Array:
        return (tensor.reshape(self.split).transpose(self.axes) if self.is_transposed else tensor).reshape(shape)

    def as_tensor(self, array: Array, shape: Extents) -> Array:
        if self.is_transposed:
            array = array.reshape([self.split[axis] for axis in self.axes]).transpose(np.argsort(self.axes))
        return array.reshape(shape)


SAME_ORDER = Layout((), ())


def squeezed(shape: Extents) -> Extents:
    return tuple(extent for extent in shape if extent != 1)


def merges_into(fine: Extents, coarse: Extents) -> bool:
    """Whether joining neighbouring axes of one shape gives the other."""
    return set(accumulate(coarse, mul)) <= set(accumulate(fine, mul))


@lru_cache(1024)
def layouts(tensor: Extents, array: Extents) -> tuple[tuple[Layout, ...], Array]:
    """For two squeezed shapes of one size: the layouts, and for each the tensor's places of the array's sample.

    The first layout is `SAME_ORDER`.
    """
    found, fine = [SAME_ORDER], max(tensor, array, key=len)
    orders = list(permutations(range(len(fine))))[1:] if len(fine) <= _HIGHEST_PERMUTED_RANK else []
    for order in orders:
        permuted = tuple(fine[axis] for axis in order)
        if fine is tensor and merges_into(permuted, array):
            found.append(Layout(tensor, order))
        elif fine is not tensor and merges_into(permuted, tensor):
            found.append(Layout(permuted, tuple(map(order.index, range(len(order))))))
    places = _sampled_places(math.prod(array))
    return tuple(found), np.stack([_in_tensor(places, layout) for layout in found])


def _in_tensor(places: Array, layout: Layout) -> Array:
    if not layout.is_transposed:
        return places
    indices = np.unravel_index(places, [layout.split[axis] for axis in layout.axes])
    return np.asarray(np.ravel_multi_index([indices[at] for at in np.argsort(layout.axes)], layout.split))


@lru_cache(1024)
def _sampled_places(size: int) -> Array:
    if size <= _SAMPLED_ITEMS:
        return np.arange(size)
    # Even steps could all fall on one channel. Multiples of the golden ratio spread over every axis.
    return np.sort((np.arange(1, _SAMPLED_ITEMS + 1) * (math.sqrt(5) - 1) / 2 % 1 * size).astype(np.int64))


def sample_of(array: Array, places: Array | None = None) -> Array:
    """Some items in double precision, all finite. By default, those that stand for an expected array."""
    items = array.flat[_sampled_places(array.size) if places is None else places].astype(np.float64)
    return np.asarray(np.fmin(np.fmax(items, -_LARGEST_SAMPLED), _LARGEST_SAMPLED))
