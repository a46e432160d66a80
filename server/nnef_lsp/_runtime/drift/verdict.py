"""Decides, once a run is over, whether it differs from the expected arrays, and which tensor each array is."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Set
from types import MappingProxyType
from typing import NamedTuple

import numpy as np

from nnef_lsp._ir.graph import TensorRef
from nnef_lsp._runtime.difference import ArrayComparison
from nnef_lsp._runtime.drift.arrays import ExpectedArray, Pair
from nnef_lsp._runtime.drift.findings import departure_fault, output_notes, unconfirmed_faults
from nnef_lsp._runtime.drift.lineage import downstream, positions, upstream
from nnef_lsp._runtime.drift.outputs import last_arrays, output_pairs
from nnef_lsp._runtime.drift.search import Departure, Search
from nnef_lsp._runtime.drift.sightings import Sightings
from nnef_lsp._runtime.drift.substitution import Recompute
from nnef_lsp._runtime.elements import Array
from nnef_lsp._runtime.faults import RunFault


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
        return self.comparison is not None and self.comparison.agrees


class Verdict(NamedTuple):
    """How a run compares with the expected arrays."""

    matches: tuple[Match, ...] = ()
    """In the order of the graph, with those that match nothing last."""
    faults: tuple[RunFault, ...] = ()
    outputs: Mapping[str, bool | None] = MappingProxyType({})
    """Whether each output agrees. None if it was compared with nothing."""
    cleared: Set[TensorRef] = frozenset()
    """The tensors that agree, and all that they are computed from."""
    notes: tuple[str, ...] = ()
    """Sentences on outputs that agree, but that a caller would have to read otherwise than the framework's."""


def verdict_on(
    seen: Sightings, results: Mapping[str, Array] | None, made_up: Collection[TensorRef], recompute: Recompute
) -> Verdict:
    """`results` are the graph's outputs, or None if the run ended early."""
    lowered = seen.lowered
    with np.errstate(all="ignore"):
        outputs = output_pairs(seen, {lowered.outputs[name]: array for name, array in (results or {}).items()})
        agreeing = [
            *filter(None, map(seen.agreeing, seen.arrays.distinct)),
            *(pair for pair in (*seen.named.values(), *outputs.values()) if pair.comparison.agrees),
        ]
        cleared = upstream(lowered, [it.tensor for it in agreeing if it.array.is_telling or it.tensor in outputs])
        ends = _ends(seen, outputs, cleared, is_complete=results is not None)
        departures = _departures(seen, Search(seen, agreeing, recompute), ends, outputs) if ends else []
    faults = [departure_fault(seen, each, made_up) for each in departures]
    if results is not None and not departures and agreeing:
        faults += unconfirmed_faults(seen, outputs, [each for each in last_arrays(seen) if _is_left(each, outputs)])
    agreement = {
        name: outputs[ref].comparison.agrees if ref in outputs else None for name, ref in lowered.outputs.items()
    }
    return Verdict(
        _matches(seen, outputs, departures), tuple(faults), agreement, cleared, tuple(output_notes(seen, outputs))
    )


def _is_left(array: ExpectedArray, outputs: Mapping[TensorRef, Pair]) -> bool:
    return all(array.last > pair.array.last for pair in outputs.values()) or bool(
        array.output_keys and all(array is not pair.array for pair in outputs.values())
    )


def _ends(
    seen: Sightings, outputs: Mapping[TensorRef, Pair], cleared: Set[TensorRef], *, is_complete: bool
) -> dict[TensorRef, Pair | None]:
    """The tensors that differ, each with its array, and the outputs that have none although arrays are left over.

    A tensor is sound if what is computed from it agrees, unless it is an output itself.
    """
    lowered, trusts_names = seen.lowered, seen.trusts_names
    ends: dict[TensorRef, Pair | None] = {ref: pair for ref, pair in outputs.items() if not pair.comparison.agrees}
    leading_to_ends = upstream(lowered, ends)
    for pair in seen.named.values():
        if not pair.comparison.agrees and pair.tensor not in cleared:
            has_its_shape = seen.glimpses[pair.tensor].shape == pair.array.items.shape
            is_only_sign = has_its_shape and pair.tensor not in leading_to_ends and not seen.agreeing(pair.array)
            if trusts_names or is_only_sign:
                ends.setdefault(pair.tensor, pair)
    if is_complete and last_arrays(seen):
        ends = {ref: None for ref in lowered.outputs.values() if ref not in outputs and ref not in cleared} | ends
    return ends


def _departures(
    seen: Sightings, search: Search, ends: Mapping[TensorRef, Pair | None], outputs: Collection[TensorRef]
) -> list[Departure]:
    """One for each difference that no other explains."""
    lowered, trusts_names = seen.lowered, seen.trusts_names
    found: list[Departure] = []
    spoilt: set[TensorRef] = set()
    for end in sorted(ends, key=lambda ref: (ends[ref] is None, positions(lowered)[ref])):
        known = ends[end]
        is_sure = known is not None and (
            (known.key in seen.named and (trusts_names or end in outputs)) or bool(known.array.output_keys)
        )
        if end not in spoilt and (departure := search.departure(end, known, is_sure=is_sure)):
            if departure.pair.tensor not in spoilt:
                found.append(departure)
            spoilt |= downstream(lowered, [departure.pair.tensor])
    return found


def _matches(seen: Sightings, outputs: Mapping[TensorRef, Pair], departures: list[Departure]) -> tuple[Match, ...]:
    spoilt = downstream(seen.lowered, [each.pair.tensor for each in departures])
    trusts_names = seen.trusts_names
    by_array = {array: pair for array, pair in seen.closest.items() if pair.tensor in spoilt or seen.agreeing(array)}
    by_array |= {pair.array: pair for pair in outputs.values() if pair.array not in by_array}
    by_array |= {each.pair.array: each.pair for each in departures}
    by_key = {key: by_array[array] for key, array in seen.arrays.by_key.items() if array in by_array}
    for key, pair in seen.named.items():
        if pair.comparison.agrees or trusts_names or (pair.tensor in spoilt and key not in by_key):
            by_key[key] = pair
    by_key |= {pair.key: pair for pair in outputs.values()}

    def match(key: str, pair: Pair) -> Match:
        is_named = key in seen.named and seen.named[key].tensor is pair.tensor
        return Match(key, pair.tensor.name, "name" if is_named else "value", pair.comparison)

    ordered = sorted(by_key.items(), key=lambda item: positions(seen.lowered)[item[1].tensor])
    unmatched = [Match(key, None) for key in seen.arrays.by_key if key not in by_key]
    return (*(match(key, pair) for key, pair in ordered), *unmatched)
