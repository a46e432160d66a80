"""Compares each tensor of a run with the expected arrays while it is alive, so that none is kept in memory."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping

import numpy as np

from nnef_lsp._ir.graph import LoweredGraph, Step, TensorRef
from nnef_lsp._runtime.difference import Tolerance, compare
from nnef_lsp._runtime.drift.arrays import ExpectedArray, ExpectedArrays, Glimpse, Likeness, Pair
from nnef_lsp._runtime.elements import Array

LOOSEST_AGREEMENT = 0.1
"""The largest relative error of a match by value. Small items are within an absolute tolerance of any others."""
FARTHEST_RESEMBLANCE = 0.5
_CLEARLY_CLOSER = 0.7
_MOST_KEYS = 0.8


class Sightings:
    """What a run showed of the expected arrays."""

    def __init__(self, lowered: LoweredGraph, expected: Mapping[str, Array], tolerance: Tolerance) -> None:
        self.lowered, self.tolerance = lowered, tolerance
        with np.errstate(all="ignore"):
            self.arrays = ExpectedArrays(expected)
        self.glimpses: dict[TensorRef, Glimpse] = {}
        self.named: dict[str, Pair] = {}
        """By key, for the keys that are identifiers of the graph."""
        self.closest: dict[ExpectedArray, Pair] = {}
        """The tensor that agrees best with each array, or else the closest, if any is close."""
        self._distances: dict[ExpectedArray, float] = {}
        self._limits = {group: np.full(len(group.arrays), FARTHEST_RESEMBLANCE) for group in self.arrays.groups}
        """For each array, the distance beyond which a tensor is of no more interest."""
        self._places = {array: (group, at) for group in self._limits for at, array in enumerate(group.arrays)}
        self._keys: dict[TensorRef, list[str]] = {}
        tensors = lowered.by_identifier
        for key in expected:
            mangled = re.sub(r"\W", "_", key)
            if name := next((name for name in (key, mangled, f"_{mangled}") if name in tensors), None):
                self._keys.setdefault(tensors[name], []).append(key)
        self._are_keys_identifiers = sum(map(len, self._keys.values())) >= _MOST_KEYS * len(expected)

    @property
    def trusts_names(self) -> bool:
        """Whether the arrays were saved under the graph's identifiers. If not, `conv1` may be another convolution."""
        return self._are_keys_identifiers and not any(
            not pair.comparison.agrees and (other := self.agreeing(pair.array)) and not other.array.output_keys
            for pair in self.named.values()
            if pair.tensor not in self.lowered.outputs.values()
        )

    def agreeing(self, array: ExpectedArray) -> Pair | None:
        pair = self.closest.get(array)
        return pair if pair and _agrees_by_value(pair) else None

    def is_shuffled(self, pair: Pair) -> bool:
        """Whether a tensor has the array's very shape, but not its order, as after a wrong `transpose`."""
        return pair.layout.is_transposed and self.glimpses[pair.tensor].shape == pair.array.items.shape

    def see(self, step: Step, results: list[Array]) -> None:
        for ref, tensor in zip(step.results, results, strict=True):
            glimpse = self.glimpses[ref] = self.arrays.glimpse(tensor)
            for key in self._keys.get(ref, ()):
                array = self.arrays.by_key[key]
                pair = self.named[key] = Pair(ref, array, key, compare(tensor, array.items, self.tolerance))
                if array.is_telling and _agrees_by_value(pair):
                    self._note(pair, 0)
            for likeness in glimpse.likenesses(self._limits):
                if likeness.array.is_telling:
                    self._consider(step, ref, tensor, likeness)

    def _consider(self, step: Step, ref: TensorRef, tensor: Array, likeness: Likeness) -> None:
        array = likeness.array
        best, distance = self.closest.get(array), self._distances.get(array, math.inf)
        if best and step.traits.rearranges and best.tensor in step.operands and likeness.distance == distance:
            # These are the same items. They are reported under a name of the graph, in the array's shape if possible.
            if self._fit(ref, array) > self._fit(best.tensor, array) and best.key not in self.named:
                self.closest[array] = best._replace(tensor=ref, layout=likeness.layout)
            return
        is_agreed = self.agreeing(array) is not None
        is_closer = likeness.distance < _CLEARLY_CLOSER * distance
        if is_closer or (not is_agreed and self._may_agree(likeness)):
            comparison = array.compared_with(tensor, likeness.layout, self.tolerance)
            pair = Pair(ref, array, array.keys[0], comparison, likeness.layout)
            if _agrees_by_value(pair) or (is_closer and not is_agreed):
                self._note(pair, likeness.distance)

    def _note(self, pair: Pair, distance: float) -> None:
        array = pair.array
        self.closest[array], self._distances[array] = pair, distance
        limit = distance  # The same items, rearranged, are still within it.
        if not _agrees_by_value(pair):
            # A tensor that is no closer may yet have every item within the tolerance.
            tolerated = float(np.linalg.norm(self._allowed(array)) / np.linalg.norm(array.sample))
            limit = max(_CLEARLY_CLOSER * distance, min(LOOSEST_AGREEMENT, tolerated))
        group, at = self._places[array]
        self._limits[group][at] = limit

    def _allowed(self, array: ExpectedArray) -> Array:
        return np.asarray(self.tolerance.absolute + self.tolerance.relative * np.abs(array.sample))

    def _fit(self, ref: TensorRef, array: ExpectedArray) -> tuple[bool, bool]:
        return ref.identifier is not None, self.glimpses[ref].shape == array.items.shape

    def _may_agree(self, likeness: Likeness) -> bool:
        gaps = np.abs(likeness.sample - likeness.array.sample)
        return likeness.distance <= LOOSEST_AGREEMENT and bool((gaps <= self._allowed(likeness.array)).all())


def _agrees_by_value(pair: Pair) -> bool:
    return pair.comparison.agrees and pair.error <= LOOSEST_AGREEMENT
