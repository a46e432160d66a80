"""Finds the array that each output of the graph has to equal."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping

from nnef_lsp._ir.graph import TensorRef
from nnef_lsp._runtime.difference import compare
from nnef_lsp._runtime.drift.arrays import ExpectedArray, Likeness, Pair
from nnef_lsp._runtime.drift.layouts import SAME_ORDER, squeezed
from nnef_lsp._runtime.drift.lineage import upstream
from nnef_lsp._runtime.drift.sightings import FARTHEST_RESEMBLANCE, Sightings
from nnef_lsp._runtime.elements import Array


def last_arrays(seen: Sightings) -> list[ExpectedArray]:
    """The arrays that agree with no tensor, and that were saved after all that agree with an inner tensor."""
    outputs = set(seen.lowered.outputs.values())
    named = {pair.array: pair for pair in seen.named.values() if pair.comparison.agrees}
    agreeing = {array: pair for array in seen.arrays.distinct if (pair := named.get(array) or seen.agreeing(array))}
    end = max((array.first for array, pair in agreeing.items() if pair.tensor not in outputs), default=-1)
    return [array for array in seen.arrays.distinct if array.last > end and array not in agreeing]


def output_pairs(seen: Sightings, outputs: Mapping[TensorRef, Array]) -> dict[TensorRef, Pair]:
    """Pairs each output by its name, or else with an `output_N`, an array that agrees, or one of the last arrays."""
    by_agreement = sorted(seen.named.values(), key=lambda pair: -pair.comparison.agrees)
    found = {pair.tensor: pair for pair in by_agreement if pair.tensor in outputs}
    named = {pair.array for pair in seen.named.values()}
    used = {pair.key for pair in found.values()}
    marked = {array: [key for key in array.output_keys if key not in used] for array in seen.arrays.distinct}
    found |= _closest(seen, {ref: outputs[ref] for ref in outputs if ref not in found}, marked)

    for ref in [ref for ref in outputs if ref not in found]:
        likenesses = sorted(seen.glimpses[ref].likenesses(), key=lambda each: each.distance)
        pair = _paired(seen, ref, outputs[ref], likenesses[0], likenesses[0].array.keys[-1]) if likenesses else None
        if pair and pair.comparison.agrees:
            found[ref] = pair

    if any(array.output_keys for array in seen.arrays.distinct):
        return found
    cleared = upstream(seen.lowered, [pair.tensor for pair in found.values() if pair.comparison.agrees])
    closest = {array for array, pair in seen.closest.items() if pair.tensor in outputs and not seen.agreeing(array)}
    left = (closest | set(last_arrays(seen))) - named - {pair.array for pair in found.values()}
    unchecked = {ref: outputs[ref] for ref in outputs if ref not in found and (ref not in cleared or closest)}
    # Of several arrays of an output's size, the earlier ones are the results of inner layers.
    places = Counter(tensor.size for tensor in unchecked.values())
    latest: dict[ExpectedArray, list[str]] = {}
    for array in sorted(left, key=lambda array: -array.last):
        if places[array.items.size]:
            places[array.items.size] -= 1
            latest[array] = array.keys[-1:]
    return found | _closest(seen, unchecked, latest)


def _closest(
    seen: Sightings, outputs: Mapping[TensorRef, Array], keys: Mapping[ExpectedArray, list[str]]
) -> dict[TensorRef, Pair]:
    """Pairs outputs and arrays of one size, the closest first. Each pair uses up one of its array's `keys`."""
    found: dict[TensorRef, Pair] = {}
    likenesses = [(ref, each) for ref in outputs for each in seen.glimpses[ref].likenesses()]
    for ref, likeness in sorted(likenesses, key=lambda it: it[1].distance):
        if ref not in found and keys.get(likeness.array):
            found[ref] = _paired(seen, ref, outputs[ref], likeness, keys[likeness.array].pop(0))
    return found


def _paired(seen: Sightings, ref: TensorRef, tensor: Array, likeness: Likeness, key: str) -> Pair:
    array = likeness.array
    # An output that has the array's shape must have its order too: whoever reads it could not tell the difference.
    layout = SAME_ORDER if squeezed(tensor.shape) == squeezed(array.items.shape) else likeness.layout
    if (known := seen.closest.get(array)) and known.tensor is ref and known.layout == layout:
        comparison = known.comparison
    else:
        comparison = array.compared_with(tensor, layout, seen.tolerance)
    if (
        not comparison.agrees
        and squeezed(tensor.shape) != squeezed(array.items.shape)
        and likeness.distance > FARTHEST_RESEMBLANCE
    ):
        comparison = compare(tensor, array.items, seen.tolerance)  # The other shape is the better explanation.
    return Pair(ref, array, key, comparison, layout)
