"""Guesses which tensor an array that agrees with none stands for. The likeliest guess comes first."""

from __future__ import annotations

import math
import re
from bisect import bisect_left
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from nnef_lsp._insight.blocks import blocks_of
from nnef_lsp._ir.graph import LoweredGraph, TensorRef
from nnef_lsp._ir.queries import known_ahead
from nnef_lsp._runtime.drift.arrays import ExpectedArray, Pair
from nnef_lsp._runtime.drift.layouts import Layout, layouts, merges_into, squeezed
from nnef_lsp._runtime.drift.lineage import items_read_by, positions, work_of
from nnef_lsp._runtime.drift.sightings import Sightings

_MOST_TENSORS = 200
_MOST_PER_ARRAY = 6
_MOST_SKIPPED = 12
_MOST_PER_TENSOR = 4
"""How many of the most correlated arrays are tried for a tensor, besides those that are close in order."""
_DEVIATIONS = 4
"""A correlation counts if it is this many standard deviations of chance."""
_OUT_OF_ORDER = 2
"""What it adds to a guess's cost that the order of the arrays is against it."""


class Guess(NamedTuple):
    """A tensor that may be the graph's version of an array."""

    tensor: TensorRef
    array: ExpectedArray
    layout: Layout
    correlation: float
    """0 if it may be chance."""
    is_named: bool
    """Whether a key of the array is the tensor's identifier, or the path of the module that gives the tensor."""
    skipped: int
    """The unmatched arrays between this one and the last that agrees with something that the tensor is made from."""
    is_in_order: bool


def guesses(
    seen: Sightings, suspects: Collection[TensorRef], arrays: Sequence[ExpectedArray], sound: Mapping[TensorRef, Pair]
) -> list[Guess]:
    """Pairs of the suspects and the unmatched arrays, which are in their order.

    Each of three clues ranks the tensors for an array: the names, the correlation, and being computed early. A guess
    costs its best rank, plus the arrays that it skips.
    """
    early = _earliest_first(seen, suspects)
    by_array: dict[ExpectedArray, dict[bytes, Guess]] = {array: {} for array in arrays}
    identified = {pair.array for pair in seen.named.values()} if seen.trusts_names else set()
    for sample, guess in _possible(seen, early, arrays, sound):
        if guess.array in identified and not guess.is_named:
            continue
        # A tensor that only rearranges an earlier one is the same guess, but its name counts.
        known = by_array[guess.array].setdefault(sample, guess)
        if guess.is_named:
            by_array[guess.array][sample] = known._replace(is_named=True)
    place = {ref: at for at, ref in enumerate(early)}
    costs: dict[Guess, float] = {}
    for found in by_array.values():
        in_order = list(found.values())
        named = [each for each in reversed(in_order) if each.is_named]
        correlated = sorted((each for each in in_order if each.correlation), key=lambda each: -each.correlation)
        for clue, penalty in ((named, 0.0), (correlated, 0.2), (in_order, 0.4)):
            for rank, guess in enumerate(clue[:_MOST_PER_ARRAY]):
                cost = rank + penalty + guess.skipped + _OUT_OF_ORDER * (not guess.is_in_order)
                if clue is not in_order:  # These hold for arrays that were saved in any order.
                    cost = min(cost, 2 * rank + penalty + _OUT_OF_ORDER + place[guess.tensor] / 2)
                costs[guess] = min(cost, costs.get(guess, math.inf))
    return sorted(costs, key=lambda guess: (costs[guess], place[guess.tensor]))


def _earliest_first(seen: Sightings, suspects: Collection[TensorRef]) -> list[TensorRef]:
    """The suspects of the size of some array, by the count of suspect layers that lead to them."""
    lowered, depths = seen.lowered, dict[TensorRef, int]()
    only_moved = set[TensorRef]()  # These have the items of a sound tensor, so they seldom are what differs.
    for ref in sorted(suspects, key=lambda ref: (positions(lowered)[ref], ref.name)):
        step = lowered.producers[ref]
        depths[ref] = max((depths.get(read, 0) for read in items_read_by(step)), default=0) + bool(work_of(step))
        if step.traits.rearranges and all(read in only_moved or read not in suspects for read in step.operands):
            only_moved.add(ref)
    sized = [ref for ref in depths if seen.glimpses[ref].samples and not lowered.producers[ref].traits.is_input]
    return sorted(sized, key=lambda ref: depths[ref] + 2 * (ref in only_moved))[:_MOST_TENSORS]


def _possible(
    seen: Sightings, tensors: Sequence[TensorRef], arrays: Sequence[ExpectedArray], sound: Mapping[TensorRef, Pair]
) -> Iterator[tuple[bytes, Guess]]:
    """Each guess, with the tensor's items that it would compare."""
    latest = _latest_arrays(seen.lowered, sound)
    firsts, modules = [array.first for array in arrays], _module_results(seen.lowered)
    named = {array: _named_by(array, seen, modules) for array in arrays}
    index = {array: at for at, array in enumerate(arrays)}
    places = {group: np.array([index.get(each, -1) for each in group.arrays]) for group in seen.arrays.groups}
    constants = seen.lowered.derived(known_ahead).constants
    usual = {
        (squeezed(seen.glimpses[ref].shape), squeezed(it.array.items.shape)): it.layout for ref, it in sound.items()
    }
    for ref in tensors:
        shape, next_array = squeezed(seen.glimpses[ref].shape), bisect_left(firsts, latest[ref])
        for group, samples in seen.glimpses[ref].samples.items():
            possible, correlations = layouts(shape, group.shape)[0], group.correlations(samples)
            is_reshaped = merges_into(shape, group.shape) or merges_into(group.shape, shape)
            # Without a correlation to go by, the layout is that of agreeing tensors, or else the simplest.
            rows_by_default = [0 if is_reshaped or len(possible) == 1 else 1]
            if (layout := usual.get((shape, group.shape))) in possible:
                rows_by_default.insert(0, possible.index(layout))
            least = min(_DEVIATIONS / math.sqrt(samples.shape[1]), 0.9)
            rows, items = correlations.argmax(axis=0).tolist(), [row.tobytes() for row in samples]
            unmatched = np.flatnonzero(places[group] >= 0)
            is_close = np.abs(places[group][unmatched] - next_array) <= _MOST_SKIPPED
            most_alike = np.argsort(-correlations.max(axis=0)[unmatched])[:_MOST_PER_TENSOR]
            for at in np.union1d(unmatched[is_close], unmatched[most_alike]).tolist():
                array, best, by_layout = group.arrays[at], rows[at], correlations[:, at].tolist()
                tried = [best] if by_layout[best] > least else []
                if ref not in constants or ref in named[array]:  # Many a weight has the size of an array by chance.
                    tried += rows_by_default
                ahead = index[array] - next_array
                for row in dict.fromkeys(tried):
                    correlation = by_layout[row] if by_layout[row] > least else 0.0
                    clues = correlation, ref in named[array], abs(ahead), ahead >= 0
                    yield items[row], Guess(ref, array, possible[row], *clues)


def _latest_arrays(lowered: LoweredGraph, sound: Mapping[TensorRef, Pair]) -> dict[TensorRef, int]:
    """For each tensor, the position of the last array that agrees with something that it is computed from."""
    latest: dict[TensorRef, int] = {}
    for step in lowered.steps:
        before = max((latest[ref] for ref in items_read_by(step)), default=0)
        for ref in step.results:
            pair = sound.get(ref)
            is_in_order = pair and pair.array.keys[0] not in pair.array.output_keys
            latest[ref] = max(before, pair.array.first) if pair and is_in_order else before
    return latest


def _module_results(lowered: LoweredGraph) -> dict[str, tuple[TensorRef, ...]]:
    return {block.name: block.outputs for block in blocks_of(lowered).blocks if block.kind == "module"}


def _named_by(array: ExpectedArray, seen: Sightings, modules: Mapping[str, tuple[TensorRef, ...]]) -> set[TensorRef]:
    found = {seen.named[key].tensor for key in array.keys if key in seen.named}
    for key in array.keys:
        # The export may be of a wrapper around the recorded module, or the other way round.
        path = re.split("[#:]", key)[0]
        names = [name for name in modules if name.endswith(f".{path}") or f".{path}".endswith(f".{name}")]
        if names:
            found.update(modules[path if path in modules else min(names, key=lambda it: abs(len(it) - len(path)))])
    return found
