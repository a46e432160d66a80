"""Finds the array that each output of the graph has to equal."""

from __future__ import annotations

from collections.abc import Mapping

from nnef_lsp._ir.graph import TensorRef
from nnef_lsp._runtime.difference import compare
from nnef_lsp._runtime.drift.arrays import ExpectedArray, Likeness, Pair
from nnef_lsp._runtime.drift.layouts import SAME_ORDER, squeezed
from nnef_lsp._runtime.drift.lineage import upstream
from nnef_lsp._runtime.drift.sightings import Sightings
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
    marked = {array for array in seen.arrays.distinct if array.output_key} - {pair.array for pair in found.values()}
    found |= _closest(seen, {ref: outputs[ref] for ref in outputs if ref not in found}, marked)

    for ref in [ref for ref in outputs if ref not in found]:
        likenesses = sorted(seen.glimpses[ref].likenesses(), key=lambda each: each.distance)
        if likenesses and (pair := _paired(seen, ref, outputs[ref], likenesses[0])).comparison.agrees:
            found[ref] = pair

    if any(array.output_key for array in seen.arrays.distinct):
        return found
    cleared = upstream(seen.lowered, [pair.tensor for pair in found.values() if pair.comparison.agrees])
    closest = {array for array, pair in seen.closest.items() if pair.tensor in outputs and not seen.agreeing(array)}
    left = (closest | set(last_arrays(seen))) - named - {pair.array for pair in found.values()}
    unchecked = {ref: outputs[ref] for ref in outputs if ref not in found and (ref not in cleared or closest)}
    return found | _closest(seen, unchecked, left)


def _closest(seen: Sightings, outputs: Mapping[TensorRef, Array], arrays: set[ExpectedArray]) -> dict[TensorRef, Pair]:
    """Pairs outputs and arrays of one size, each at most once. Later arrays are preferred."""
    found: dict[TensorRef, Pair] = {}
    likenesses = [(ref, each) for ref in outputs for each in seen.glimpses[ref].likenesses() if each.array in arrays]
    latest = sorted({each.array for _, each in likenesses}, key=lambda array: -array.last)
    # Of several arrays of an output's size, the earlier ones are the results of inner layers.
    rivals = {array: sum(tensor.size == array.items.size for tensor in outputs.values()) for array in latest}
    usable = {
        array
        for at, array in enumerate(latest)
        if array.output_key or sum(other.items.size == array.items.size for other in latest[:at]) < rivals[array]
    }
    for ref, likeness in sorted(likenesses, key=lambda it: it[1].distance):
        if ref not in found and likeness.array in usable:
            found[ref] = _paired(seen, ref, outputs[ref], likeness)
            usable.remove(likeness.array)
    return found


def _paired(seen: Sightings, ref: TensorRef, tensor: Array, likeness: Likeness) -> Pair:
    array = likeness.array
    key = array.output_key or array.keys[-1]
    # An output that has the array's shape must have its order too: whoever reads it could not tell the difference.
    layout = SAME_ORDER if squeezed(tensor.shape) == squeezed(array.items.shape) else likeness.layout
    if (known := seen.closest.get(array)) and known.tensor is ref and known.layout == layout:
        comparison = known.comparison
    else:
        comparison = array.compared_with(tensor, layout, seen.tolerance)
    if not comparison.agrees and squeezed(tensor.shape) != squeezed(array.items.shape) and likeness.distance > 0.5:
        comparison = compare(tensor, array.items, seen.tolerance)  # The other shape is the better explanation.
    return Pair(ref, array, key, comparison, layout)
