"""The expected arrays, without their copies, and which of them a tensor resembles."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from nnef_lsp._ir.graph import TensorRef
from nnef_lsp._runtime.difference import ArrayComparison, Tolerance, compare
from nnef_lsp._runtime.drift.layouts import SAME_ORDER, Extents, Layout, layouts, sample_of, squeezed
from nnef_lsp._runtime.elements import Array

_OUTPUT_KEY = re.compile(r"output_?[0-9]+")
_TINY = 1e-300
_SCREEN_STEP = 4
_LEAST_FRACTIONS = 8
_CANCELLATION = 1e-12
"""What rounding may leave of a difference between equal sums, relative to them."""


@dataclass(eq=False)
class ExpectedArray:
    """An array with all its copies, such as a dropout makes."""

    keys: list[str]
    items: Array
    sample: Array
    first: int
    """The position of its first key among all keys. Hooks save arrays in the order in which they are computed."""
    last: int

    @property
    def output_keys(self) -> list[str]:
        """The keys that mark it as one of the framework's outputs. Two outputs may be equal."""
        return list(filter(_OUTPUT_KEY.fullmatch, self.keys))

    @cached_property
    def is_telling(self) -> bool:
        """Whether its items vary. Many a tensor is all zeros, so to agree with such an array proves nothing."""
        return bool(self.items.size and (np.ptp(self.sample) or (self.items != self.items.flat[0]).any()))

    @cached_property
    def seems_bfloat16(self) -> bool:
        """NumPy lacks that type, so such an array is saved as `f32` with the lower half of each item's bits empty."""
        fractions = np.unique(self.sample[self.sample % 1 != 0]).astype(np.float32)
        return fractions.size >= _LEAST_FRACTIONS and not (fractions.view(np.uint32) & 0xFFFF).any()

    def compared_with(self, tensor: Array, layout: Layout, tolerance: Tolerance) -> ArrayComparison:
        return compare(layout.as_array(tensor, self.items.shape), self.items, tolerance)


class Pair(NamedTuple):
    """A tensor and an array that were compared."""

    tensor: TensorRef
    array: ExpectedArray
    key: str
    comparison: ArrayComparison
    layout: Layout = SAME_ORDER

    @property
    def error(self) -> float:
        return self.comparison.relative_error


class Likeness(NamedTuple):
    """How a tensor resembles an array, judged on the array's sample."""

    array: ExpectedArray
    layout: Layout
    sample: Array
    distance: float
    """An estimate of the relative error."""


class ShapeGroup:
    """The arrays of one squeezed shape. One product of matrices holds a tensor against them all."""

    def __init__(self, shape: Extents, arrays: Sequence[ExpectedArray]) -> None:
        self.shape, self.arrays = shape, arrays
        self._samples = np.stack([each.sample for each in arrays])
        self._squares = (self._samples**2).sum(axis=1) + _TINY
        self._screen = np.ascontiguousarray(self._samples[:, ::_SCREEN_STEP].T)
        self._screen_squares = (self._screen**2).sum(axis=0)

    def likenesses(self, tensor: Extents, samples: Array, within: float | Array) -> Iterator[Likeness]:
        """The arrays within a distance of a tensor's samples, each in its closest layout."""
        limits = within**2 * self._squares
        # A part of the items is no farther off than all are, and rules out most arrays at a part of the cost.
        part = samples[:, ::_SCREEN_STEP]
        least = ((part * part).sum(axis=1)[:, None] - 2 * part @ self._screen).min(axis=0) + self._screen_squares
        near = np.flatnonzero(least <= limits + _CANCELLATION * self._screen_squares)
        if not near.size:
            return
        squares = (samples * samples).sum(axis=1) - 2 * self._samples[near] @ samples.T + self._squares[near, None]
        for at in near[squares.min(axis=1) <= limits[near] + _CANCELLATION * self._squares[near]].tolist():
            exact = ((samples - self._samples[at]) ** 2).sum(axis=1)
            row = int(exact.argmin())
            distance = math.sqrt(exact[row] / self._squares[at])
            yield Likeness(self.arrays[at], layouts(tensor, self.shape)[0][row], samples[row], distance)

    def correlations(self, samples: Array) -> Array:
        """From 0 to 1, for each layout and array. A wrong sign, scale or offset leaves it at 1."""
        return np.asarray(np.abs(_standardised(samples) @ self._standardised.T))

    @cached_property
    def _standardised(self) -> Array:
        return _standardised(self._samples)


def _standardised(samples: Array) -> Array:
    centred = samples - samples.mean(axis=1, keepdims=True)
    return np.asarray(centred / np.sqrt((centred**2).sum(axis=1, keepdims=True) + _TINY))


class Glimpse(NamedTuple):
    """What is kept of a tensor after it is freed: for each group of arrays of its size, a sample in each layout."""

    shape: Extents
    dtype: np.dtype[np.generic]
    samples: Mapping[ShapeGroup, Array]

    def distance_to(self, array: ExpectedArray) -> float:
        """For an array of the tensor's size, in the closest layout."""
        [samples] = [rows for group, rows in self.samples.items() if group.shape == squeezed(array.items.shape)]
        return math.sqrt(((samples - array.sample) ** 2).sum(axis=1).min() / (array.sample.dot(array.sample) + _TINY))

    def likenesses(self, within: float | Mapping[ShapeGroup, Array] = math.inf) -> Iterator[Likeness]:
        for group, samples in self.samples.items():
            limit = within[group] if isinstance(within, Mapping) else within
            yield from group.likenesses(squeezed(self.shape), samples, limit)


class ExpectedArrays:
    """All arrays that a run is held against."""

    def __init__(self, expected: Mapping[str, Array]) -> None:
        self.by_key: dict[str, ExpectedArray] = {}
        self.distinct: list[ExpectedArray] = []
        alike: dict[tuple[Extents, bytes], list[ExpectedArray]] = {}
        for position, (key, items) in enumerate(expected.items()):
            sample = sample_of(items)
            earlier = alike.setdefault((items.shape, sample.tobytes()), [])
            array = next((each for each in earlier if np.array_equal(each.items, items)), None)
            if array is None:
                array = ExpectedArray([], items, sample, position, position)
                earlier.append(array)
                self.distinct.append(array)
            array.keys.append(key)
            array.last = position
            self.by_key[key] = array
        by_shape: dict[Extents, list[ExpectedArray]] = {}
        for array in self.distinct:
            by_shape.setdefault(squeezed(array.items.shape), []).append(array)
        self.groups = [ShapeGroup(shape, arrays) for shape, arrays in by_shape.items()]
        self._by_size: dict[int, list[ShapeGroup]] = {}
        for group in self.groups:
            self._by_size.setdefault(math.prod(group.shape), []).append(group)

    def glimpse(self, tensor: Array) -> Glimpse:
        groups = self._by_size.get(tensor.size, ()) if tensor.size and tensor.dtype.kind in "fiub" else ()
        shape = squeezed(tensor.shape)
        samples = {group: sample_of(tensor, layouts(shape, group.shape)[1]) for group in groups}
        return Glimpse(tensor.shape, tensor.dtype, samples)
