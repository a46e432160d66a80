"""Holds a run's tensors against the arrays of another framework, and finds where they first part."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from nnef_lsp._codes import run as codes
from nnef_lsp._ir.graph import LoweredGraph, Step, TensorRef
from nnef_lsp._ir.queries import needed_for
from nnef_lsp._runtime import preflight
from nnef_lsp._runtime.elements import Array
from nnef_lsp._runtime.faults import RunFault
from nnef_lsp._wording import counted

_MOST_CANDIDATES = 4
_SAMPLED_ITEMS = 4096
_BLOCK = 1 << 18


class Tolerance(NamedTuple):
    """An item may differ by `absolute + relative * abs(expected)`."""

    relative: float = 1e-4
    absolute: float = 1e-4


class ArrayComparison(NamedTuple):
    """How far an array is from the one that was expected."""

    differing: int
    """The items beyond the tolerance."""
    largest: float
    """The largest difference; among the items beyond the tolerance, if there are any."""
    detail: str


class Match(NamedTuple):
    """An expected array, by its key, and the tensor of the graph that it was compared with."""

    key: str
    tensor: str | None
    """None if no tensor of the graph corresponds."""
    by: str | None = None
    """`name` or `value`."""
    comparison: ArrayComparison | None = None

    @property
    def agrees(self) -> bool:
        return self.comparison is not None and not self.comparison.differing


def compare(found: Array, expected: Array, tolerance: Tolerance) -> ArrayComparison:
    """Equal infinities agree, and so do two NaNs. Integers and flags must be equal."""
    if found.shape != expected.shape:
        return ArrayComparison(max(found.size, 1), math.inf, f"it is {list(found.shape)}, not {list(expected.shape)}")
    exact = found.dtype.kind != "f" and expected.dtype.kind != "f"
    ours, theirs = found.reshape(-1), expected.reshape(-1)
    differing, worst = 0, (False, 0.0, 0)
    for start in range(0, ours.size, _BLOCK):
        a, b = ours[start : start + _BLOCK], theirs[start : start + _BLOCK]
        same = (a == b) | ((a != a) & (b != b))
        gaps = np.where(same, 0, np.nan_to_num(np.abs(a.astype(np.float64) - b), nan=np.inf, posinf=np.inf))
        allowed = tolerance.absolute + tolerance.relative * np.abs(b.astype(np.float64))
        beyond = ~same if exact else np.isinf(gaps) | (gaps > allowed)
        differing += int(beyond.sum())
        at = int(np.where(beyond, gaps, -1).argmax() if beyond.any() else gaps.argmax())
        worst = max(worst, (bool(beyond[at]), float(gaps[at]), -(start + at)))
    if not differing:
        return ArrayComparison(0, worst[1], "")
    at = -worst[2]
    place = f" at {[int(index) for index in np.unravel_index(at, found.shape)]}" if found.ndim else ""
    detail = (
        f"{differing} of {counted(found.size, 'item')} beyond the tolerance; the largest difference is {worst[1]:.4g}"
    )
    return ArrayComparison(
        differing, worst[1], f"{detail}{place}, {ours[at].item():.7g} against {theirs[at].item():.7g}"
    )


def _distance(found: Array, expected: Array) -> float:
    """From 0 for equal arrays to 1, judged on a sample."""
    places = np.linspace(0, found.size - 1, min(found.size, _SAMPLED_ITEMS)).astype(np.int64)
    a, b = (np.clip(np.nan_to_num(it.flat[places].astype(np.float64)), -1e30, 1e30) for it in (found, expected))
    return float(np.abs(a - b).sum() / ((np.abs(a) + np.abs(b)).sum() or 1))


class Expectations:
    """Sees each tensor once, while it is alive, so that a comparison keeps none in memory."""

    def __init__(self, lowered: LoweredGraph, expected: Mapping[str, Array], tolerance: Tolerance) -> None:
        self._lowered, self._expected, self._tolerance = lowered, expected, tolerance
        self._tensors = lowered.by_identifier
        self._keys: dict[TensorRef, list[str]] = {}
        self._candidates: dict[str, list[tuple[float, Match]]] = {}
        self._by_name: dict[str, Match] = {}
        for key in expected:
            mangled = re.sub(r"\W", "_", key)
            name = next((name for name in (key, mangled, f"_{mangled}") if name in self._tensors), None)
            if name:
                self._keys.setdefault(self._tensors[name], []).append(key)
            else:
                self._candidates[key] = []

    def see(self, step: Step, results: list[Array]) -> None:
        for ref, array in zip(step.results, results, strict=True):
            for key in self._keys.get(ref, ()):
                self._by_name[key] = Match(
                    key, ref.identifier, "name", compare(array, self._expected[key], self._tolerance)
                )
            if ref.identifier and self._tensors[ref.identifier] is ref and array.dtype.kind in "fiub":
                self._consider(ref, step, array)

    def _consider(self, ref: TensorRef, step: Step, array: Array) -> None:
        for key, closest in self._candidates.items():
            if self._expected[key].shape != array.shape:
                continue
            distance = _distance(array, self._expected[key])
            if len(closest) < _MOST_CANDIDATES or distance < closest[-1][0]:
                match = Match(key, ref.identifier, "value", compare(array, self._expected[key], self._tolerance))
                # Data that were read, and a tensor that has its own array, are no guess for one that differs.
                if match.agrees or (not preflight.is_source(step) and ref not in self._keys):
                    closest[:] = sorted([*closest, (distance, match)], key=lambda it: it[0])[:_MOST_CANDIDATES]

    def matches(self) -> list[Match]:
        """In the order of the graph, with those that match nothing last."""
        found = dict(self._by_name)
        for key, closest in self._candidates.items():
            if agreeing := next((match for _, match in closest if match.agrees), None):
                found[key] = agreeing
        taken = {match.tensor for match in found.values()}
        # An agreeing tensor vouches for all that it is computed from. An array that differs from its closest one
        # among those was fused away by the converter, as a convolution's result is by its batch normalisation.
        agreed = [self._ref(match) for match in found.values() if match.agrees]
        sound = {ref for step in needed_for(agreed, self._lowered.steps) for ref in step.results}
        guesses = sorted((it for closest in self._candidates.values() for it in closest), key=lambda it: it[0])
        nearest = {match.key: match for _, match in reversed(guesses)}
        for _, match in guesses:
            is_fused = self._ref(nearest[match.key]) in sound and self._ref(match) in sound
            if match.key not in found and match.tensor not in taken and not is_fused:
                found[match.key] = match
                taken.add(match.tensor)
        ordered = sorted(found.values(), key=lambda match: self._lowered.producers[self._ref(match)].statement)
        return ordered + [Match(key, None) for key in self._expected if key not in found]

    def faults(self, matches: list[Match]) -> list[RunFault]:
        """One for each tensor that differs although none that it is computed from does."""
        differing = {self._ref(match): match for match in matches if match.comparison and not match.agrees}
        spoilt: set[TensorRef] = set()
        faults = []
        for step in self._lowered.steps:
            if not spoilt.isdisjoint(step.operands):
                spoilt.update(step.results)
            for ref in step.results:
                if ref in differing and ref not in spoilt:
                    spoilt.add(ref)
                    faults.append(self._fault(differing[ref], step, matches))
        return faults

    def _fault(self, match: Match, step: Step, matches: list[Match]) -> RunFault:
        assert match.comparison is not None
        how = ", the closest array of its shape" if match.by == "value" else ""
        against = "what was expected" if match.key == match.tensor else f"`{match.key}`{how}"
        before = {ref for each in needed_for([self._ref(match)], self._lowered.steps) for ref in each.results}
        agreeing = [it.tensor for it in matches if it.agrees and self._ref(it) in before]
        hint = f"`{agreeing[-1]}` is the last tensor before it that agrees" if agreeing else ""
        message = f"`{match.tensor}` departs from {against}: {match.comparison.detail}"
        return RunFault(codes.UNEXPECTED_VALUES, step.statement, message, hint)

    def _ref(self, match: Match) -> TensorRef:
        return self._tensors[match.tensor or ""]
