"""Tests a guess: if an array is a tensor's right value, then with it in the tensor's place later tensors agree."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple, TypeAlias

from nnef_lsp._ir.graph import Step, TensorRef
from nnef_lsp._runtime.drift.arrays import ExpectedArray, Likeness, Pair
from nnef_lsp._runtime.drift.guesses import Guess
from nnef_lsp._runtime.drift.layouts import Layout
from nnef_lsp._runtime.drift.lineage import items_read_by, positions, reached, work_of
from nnef_lsp._runtime.drift.sightings import LOOSEST_AGREEMENT, Sightings
from nnef_lsp._runtime.elements import Array
from nnef_lsp._runtime.faults import Stopped

Recompute: TypeAlias = Callable[[Sequence[Step], Mapping[TensorRef, Array]], Iterator[tuple[Step, list[Array]]]]
"""Runs some steps of the graph again, on given values and the run's own inputs."""

_LAYERS_AHEAD = 4
"""From the input of an attention to its result there are four products, perhaps without an array."""
_LEAST_WORK = 2 * 10**9
_LEAST_STEPS = 3000
_MENDED = 30
"""A tensor is mended if its error becomes this many times smaller."""
_EQUAL = 1e-6
_ALMOST_EQUAL = 1e-3
"""A normalisation that is applied twice changes its result by about its epsilon over the variance."""


class Experiment(NamedTuple):
    """What came of putting an array in a tensor's place."""

    tensor: TensorRef
    """The guessed tensor, or a later one that came out equal to the array, as a ReLU of a ReLU's result does."""
    mended: TensorRef | None = None
    """A later tensor that now agrees."""
    is_proof: bool = False
    """Whether that tensor's array was known, or it took other data too. An activation alone would fit any layer."""


class Substitution:
    """Runs short stretches of the graph, starting from arrays that agree. Together they cost at most about one run."""

    def __init__(self, seen: Sightings, recompute: Recompute) -> None:
        self._seen, self._lowered, self._recompute = seen, seen.lowered, recompute
        works = [work for step in seen.lowered.steps if (work := work_of(step))]
        self._work_left = max(sum(works), _LEAST_WORK)
        self._steps_left = max(len(seen.lowered.steps), _LEAST_STEPS)
        self._layers_ahead = max(_LAYERS_AHEAD, _LAYERS_AHEAD * len(works) // len(seen.arrays.distinct))

    @property
    def is_spent(self) -> bool:
        return self._work_left <= 0 or self._steps_left <= 0

    def value_of(self, ref: TensorRef, sound: Mapping[TensorRef, Pair]) -> Array:
        """Computes a tensor again. Raises `Stopped`."""
        *_, (step, results) = self._run([ref], {each: pair for each, pair in sound.items() if each is not ref})
        return results[step.results.index(ref)]

    def attempt(
        self, guess: Guess, known: Pair | None, suspects: Collection[TensorRef], sound: Mapping[TensorRef, Pair]
    ) -> Experiment:
        changed = self._following(guess.tensor, suspects)
        error = self._seen.glimpses[guess.tensor].distance_to(guess.array)
        unchanged = max(_EQUAL, min(_ALMOST_EQUAL, error / _MENDED))
        outcome, mixed = Experiment(guess.tensor), set[TensorRef]()
        with suppress(Stopped):  # A wrong guess may well put an index out of range.
            for step, results in self._run(changed, {**sound, guess.tensor: guess}):
                for ref, tensor in zip(step.results, results, strict=True):
                    if ref not in changed:
                        continue
                    if any(read in mixed or self._is_other_data(read, guess, changed) for read in items_read_by(step)):
                        mixed.add(ref)
                    for likeness in self._seen.arrays.glimpse(tensor).likenesses(LOOSEST_AGREEMENT):
                        if likeness.array is guess.array:
                            if likeness.distance < unchanged and not self._changes_form(step, tensor, likeness, guess):
                                outcome = outcome._replace(tensor=ref)
                        elif self._is_mended(ref, tensor, likeness):
                            is_known = known is not None and (ref, likeness.array) == (known.tensor, known.array)
                            outcome = outcome._replace(mended=ref, is_proof=is_known or ref in mixed)
                            if outcome.is_proof:
                                return outcome
        return outcome

    def _changes_form(self, step: Step, tensor: Array, now: Likeness, guess: Guess) -> bool:
        """A rearrangement that changes nothing may stand where an operation belongs, so it stays a suspect."""
        is_same = tensor.shape == self._seen.glimpses[guess.tensor].shape and now.layout == guess.layout
        return step.traits.rearranges and not (is_same and self._seen.glimpses[step.operands[0]].shape == tensor.shape)

    def _is_other_data(self, ref: TensorRef, guess: Guess, changed: Collection[TensorRef]) -> bool:
        shape = self._seen.glimpses[ref].shape
        return ref is not guess.tensor and ref not in changed and any(extent > 1 for extent in shape)

    def _is_mended(self, ref: TensorRef, tensor: Array, now: Likeness) -> bool:
        array = now.array
        if not array.is_telling or self._seen.agreeing(array):
            return False
        before = self._seen.glimpses[ref].distance_to(array)
        if now.distance * _MENDED < min(before, LOOSEST_AGREEMENT):
            return True
        return now.distance <= before and array.compared_with(tensor, now.layout, self._seen.tolerance).agrees

    def _following(self, start: TensorRef, suspects: Collection[TensorRef]) -> set[TensorRef]:
        """The suspects that are computed from a tensor, as far as a few layers on."""
        layers = {start: 0}
        for step in self._lowered.steps[positions(self._lowered)[start] + 1 :]:
            if before := [layers[ref] for ref in items_read_by(step) if ref in layers]:
                count = max(before) + bool(work_of(step))
                layers |= {ref: count for ref in step.results if ref in suspects}
        return {ref for ref, count in layers.items() if count <= self._layers_ahead and ref is not start}

    def _run(
        self, wanted: Collection[TensorRef], given: Mapping[TensorRef, Pair | Guess]
    ) -> Iterator[tuple[Step, list[Array]]]:
        lowered = self._lowered
        needed = reached(wanted, lambda ref: () if ref in given else lowered.producers[ref].operands)
        values = {ref: self._as_tensor(ref, given[ref].array, given[ref].layout) for ref in needed if ref in given}
        order = sorted({positions(lowered)[ref] for ref in needed if ref not in given})
        for step, results in self._recompute([lowered.steps[at] for at in order], values):
            self._work_left -= work_of(step)
            self._steps_left -= 1
            yield step, results

    def _as_tensor(self, ref: TensorRef, array: ExpectedArray, layout: Layout) -> Array:
        glimpse = self._seen.glimpses[ref]
        return layout.as_tensor(array.items, glimpse.shape).astype(glimpse.dtype)
