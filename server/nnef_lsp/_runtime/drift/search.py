"""Follows a difference back to the first tensor that has it."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from enum import Enum, auto
from math import prod
from typing import NamedTuple, TypeAlias

import numpy as np

from nnef_lsp._ir.graph import TensorRef
from nnef_lsp._ir.queries import known_ahead
from nnef_lsp._runtime.drift.arrays import ExpectedArray, Pair
from nnef_lsp._runtime.drift.guesses import Guess, guesses
from nnef_lsp._runtime.drift.layouts import SAME_ORDER, Layout
from nnef_lsp._runtime.drift.lineage import downstream, items_read_by, positions, reached, upstream
from nnef_lsp._runtime.drift.sightings import Sightings
from nnef_lsp._runtime.drift.substitution import Experiment, Recompute, Substitution
from nnef_lsp._runtime.faults import Stopped

_ROUNDING = 1e-5
"""Rounding in single precision leaves relative errors up to about this."""
_ROUNDING_IN_F16 = 5e-3
_ROUNDING_IN_BFLOAT16 = 4e-2
_LEAP = 20
"""An error that grows this many times between two compared tensors does not come from rounding."""
_MOST_ATTEMPTS = 24
_MANY_SKIPPED = 3
_MOST_GAIN = 100
"""Sound layers are taken to make an error at most this many times larger or smaller."""

_Attempt: TypeAlias = tuple[TensorRef, ExpectedArray, Layout]


class Uncertainty(Enum):
    """Why a departure may not show the faulty statement."""

    PAIRING = auto()
    """Nothing proves that the array is this tensor's."""
    ROUNDING = auto()
    """The error is as small as rounding leaves it, or grows little by little."""


class Departure(NamedTuple):
    """The first tensor that differs on some path through the graph."""

    pair: Pair
    last_sound: tuple[Pair, ...]
    """The closest compared tensors that it is computed from, which agree. The latest is last."""
    between: tuple[TensorRef, ...]
    """What is computed after those, up to the tensor itself, in order. It includes weights and constants."""
    mended: TensorRef | None = None
    """A later tensor that agrees once the array takes this one's place."""
    doubt: Uncertainty | None = None
    later: Pair | None = None
    """A later tensor that is known to differ, if this one is only a guess or is still within the tolerance."""


class Search:
    """Looks for departures in one run."""

    def __init__(self, seen: Sightings, agreeing: Collection[Pair], recompute: Recompute) -> None:
        self._seen, self._lowered = seen, seen.lowered
        self._agreeing = {pair.tensor: pair for pair in agreeing if pair.array.is_telling}
        # An exporter that folds a constant may leave its computation behind, unused. That claims no array.
        needed = upstream(seen.lowered, seen.lowered.outputs.values())
        self._taken = {pair.array for pair in agreeing if pair.tensor in needed}
        halves = [ref for ref, glimpse in seen.glimpses.items() if glimpse.dtype == np.float16]
        self._after_halves = downstream(seen.lowered, halves)
        self._substitution = Substitution(seen, recompute)

    def departure(self, end: TensorRef, known: Pair | None, *, is_sure: bool) -> Departure | None:
        """The departure that leads to `end`. `known` is the array that `end` differs from, if it has one."""
        sound = self._sound_before(end, known)
        taken = self._taken | {pair.array for pair in (*sound.values(), *filter(None, [known]))}
        arrays = [each for each in self._seen.arrays.distinct if each.is_telling and each not in taken]
        tried: dict[_Attempt, Experiment] = {}
        mended = None
        while True:  # Each proof moves the end to an earlier tensor.
            suspects = self._suspects(end, sound)
            likely = guesses(self._seen, suspects - {end} if known else suspects, arrays, sound)
            proved = self._first_proved(likely, known, suspects, sound, tried)
            pair = proved and self._compared(*proved, sound)
            if not proved or not pair:
                break
            end, known, mended, is_sure = pair.tensor, pair, proved[1].mended, True
            arrays.remove(pair.array)

        found = None
        if known:
            found = self._between(known, sound)._replace(mended=mended, doubt=None if is_sure else Uncertainty.PAIRING)
            error_before = max((pair.error for pair in found.last_sound), default=0)
            if known.error < _MOST_GAIN * error_before and (earlier := self._earlier_leap(found, sound)):
                return earlier
            if not self._is_leap(known, error_before):
                return found._replace(doubt=found.doubt or Uncertainty.ROUNDING)
            after = max((pair.array.first for pair in found.last_sound), default=-1)
            if is_sure and sum(after < each.first < known.array.first for each in arrays) < _MANY_SKIPPED:
                return found
        # Where layer after layer is wrong, no single array mends the next. The best guess is then worth more than a
        # proof far behind it.
        likely = [guess for guess in likely if not self._agrees_elsewhere(guess)]
        return (self._unproved(likely, known, sound, tried) if likely else None) or found

    def _agrees_elsewhere(self, guess: Guess) -> bool:
        """Whether the array is that of a branch which no output reads. Only a proof gives it to another tensor."""
        pair = self._seen.agreeing(guess.array)
        return pair is not None and pair.tensor not in self._lowered.derived(known_ahead).constants

    def _unproved(
        self,
        likely: list[Guess],
        later: Pair | None,
        sound: Mapping[TensorRef, Pair],
        tried: Mapping[_Attempt, Experiment],
    ) -> Departure | None:
        """The likeliest tensor with its best array: that of a folded normalisation, rather than the one before it."""
        rivals = [each for each in likely[:_MOST_ATTEMPTS] if each.tensor is likely[0].tensor and each.skipped <= 1]
        guess = max(rivals or likely[:1], key=lambda each: each.correlation)
        outcome = tried.get(guess[:3], Experiment(guess.tensor))
        has_clue = guess.is_named or guess.correlation or outcome.mended or (later and not guess.skipped)
        pair = self._compared(guess, outcome, sound) if has_clue and guess.is_in_order else None
        if pair is None or (later and pair.error > _MOST_GAIN * later.error):
            return None
        doubt = Uncertainty.PAIRING if self._is_leap(pair, 0) else Uncertainty.ROUNDING
        return self._between(pair, sound)._replace(doubt=doubt, later=later)

    def _sound_before(self, end: TensorRef, known: Pair | None) -> dict[TensorRef, Pair]:
        """The tensors before `end` that agree, and those whose rounding errors are too small to explain its own."""
        negligible = min(_ROUNDING, known.error / _LEAP**2) if known else 0
        rounded = {pair.tensor: pair for pair in self._seen.closest.values() if pair.error < negligible}
        before = upstream(self._lowered, [end]) - {end}
        pairs = (rounded | self._agreeing).values()
        return {pair.tensor: pair for pair in pairs if pair.tensor in before and not self._seen.is_shuffled(pair)}

    def _suspects(self, end: TensorRef, sound: Mapping[TensorRef, Pair]) -> set[TensorRef]:
        """`end` and what it is computed from, less the sound tensors among those and what they vouch for."""
        before = upstream(self._lowered, [end])
        producers = self._lowered.producers
        cleared = reached(before.intersection(sound) - {end}, self._vouched_for_by)
        return reached([end], lambda ref: (read for read in items_read_by(producers[ref]) if read not in cleared))

    def _vouched_for_by(self, ref: TensorRef) -> Iterator[TensorRef]:
        """The operands that must be right if a tensor is."""
        step, glimpses = self._lowered.producers[ref], self._seen.glimpses
        for read in items_read_by(step):
            # An index or a flag can be right although the numbers behind it are off.
            hides_numbers = glimpses[read].dtype.kind == "f" != glimpses[ref].dtype.kind
            may_omit = step.traits.family == "indexing" or prod(glimpses[ref].shape) < prod(glimpses[read].shape)
            takes_a_part = step.traits.copies_items and read is step.operands[0] and may_omit
            if not hides_numbers and not takes_a_part:
                yield read

    def _first_proved(
        self,
        likely: list[Guess],
        known: Pair | None,
        suspects: set[TensorRef],
        sound: Mapping[TensorRef, Pair],
        tried: dict[_Attempt, Experiment],
    ) -> tuple[Guess, Experiment] | None:
        for guess in likely[:_MOST_ATTEMPTS]:
            if guess[:3] not in tried and not self._substitution.is_spent:
                outcome = tried[guess[:3]] = self._substitution.attempt(guess, known, suspects, sound)
                if outcome.is_proof:
                    return guess, outcome
        return None

    def _compared(self, guess: Guess, outcome: Experiment, sound: Mapping[TensorRef, Pair]) -> Pair | None:
        """The whole comparison for a guess. None if the tensor turns out to agree, or cannot be computed again."""
        ref, array, seen = outcome.tensor, guess.array, self._seen
        made = (*(seen.named.get(key) for key in array.keys), seen.closest.get(array))
        pair = next((each for each in made if each and each.tensor is ref and each.layout == guess.layout), None)
        if pair is None or seen.glimpses[ref].shape != array.items.shape:
            try:
                tensor = self._substitution.value_of(ref, sound)
            except Stopped:
                return None
            is_moved = tensor.shape != seen.glimpses[guess.tensor].shape and tensor.shape == array.items.shape
            layout = SAME_ORDER if is_moved else guess.layout
            pair = Pair(ref, array, array.keys[0], array.compared_with(tensor, layout, seen.tolerance), layout)
        return None if pair.comparison.agrees else pair

    def _between(self, pair: Pair, sound: Mapping[TensorRef, Pair]) -> Departure:
        lowered, place = self._lowered, positions(self._lowered)

        def in_order(tensors: Collection[TensorRef]) -> list[TensorRef]:
            return sorted(tensors, key=lambda ref: (place[ref], ref.name))

        def read_by(ref: TensorRef) -> tuple[TensorRef, ...]:
            return () if ref in sound and ref is not pair.tensor else items_read_by(lowered.producers[ref])

        nearest = reached([pair.tensor], read_by).intersection(sound) - {pair.tensor}
        between = in_order(self._suspects(pair.tensor, sound))
        return Departure(pair, tuple(sound[ref] for ref in in_order(nearest)), tuple(between))

    def _earlier_leap(self, found: Departure, sound: Mapping[TensorRef, Pair]) -> Departure | None:
        """A slight fault may stay within the tolerance for some layers. It is where the error leaps."""
        error = found.pair.error
        before = upstream(self._lowered, [found.pair.tensor]) - {found.pair.tensor}
        close = {pair.tensor: pair for pair in self._seen.closest.values() if pair.error < error * _MOST_GAIN} | dict(
            sound
        )
        worst: dict[TensorRef, float] = {}
        leaps: dict[float, Pair] = {}
        for step in self._lowered.steps:
            inherited = max((worst[ref] for ref in items_read_by(step)), default=0.0)
            for ref in step.results:
                pair = close.get(ref) if ref in before else None
                worst[ref] = max(inherited, pair.error) if pair else inherited
                # The first compared tensors have the error of their number format, which is no leap.
                if pair and inherited and self._is_leap(pair, inherited) and pair.error > error / _LEAP**2:
                    leaps[pair.error / inherited] = pair
        if not leaps:
            return None
        pair = leaps[max(leaps)]
        return self._between(pair, sound)._replace(later=found.pair, doubt=found.doubt)

    def _is_leap(self, pair: Pair, before: float) -> bool:
        """Whether an error is too large to come from rounding, after the one before it."""
        has_halves = pair.tensor in self._after_halves or pair.array.items.dtype == np.float16
        rounding = _ROUNDING_IN_BFLOAT16 if pair.array.seems_bfloat16 else _ROUNDING_IN_F16 if has_halves else _ROUNDING
        return pair.error > max(rounding, _LEAP * before)
