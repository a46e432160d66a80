"""Places each computed tensor in one buffer, so that no two live ones overlap at any accepted size.

The buffer is a row of slots, and a slot holds one live tensor at a time. Which tensor goes where depends on lifetimes
alone, and each slot is as large as the largest of its tensors, so the plan holds whatever the symbols are.
"""

from __future__ import annotations

from heapq import heappop, heappush
from typing import NamedTuple

from nnef_lsp._analysis.cost import Activation, activations, largest
from nnef_lsp._analysis.result import Analysis
from nnef_lsp._dims import UNKNOWN, Dim, Facts, at_least, evaluate, show

_TYPICAL_SIZE = 64


class Placement(NamedTuple):
    activation: Activation
    offset: Dim


class MemoryPlan(NamedTuple):
    placements: list[Placement]
    size: Dim
    unplaced: list[str]
    """The tensors whose size is unknown."""


def memory_plan(analysis: Analysis) -> MemoryPlan:
    facts, live = analysis.accepted, activations(analysis)
    typical = dict.fromkeys(analysis.symbols, _TYPICAL_SIZE) | analysis.samples
    sizes: list[Dim] = []
    free: list[int] = []
    busy: list[tuple[int, int]] = []
    slots: list[tuple[Activation, int]] = []
    for activation in (each for each in live if each.size is not UNKNOWN):
        while busy and busy[0][0] < activation.first:
            free.append(heappop(busy)[1])
        slot, size = _best_slot(activation.size, free, sizes, facts, typical)
        if slot == len(sizes):
            sizes.append(size)
        else:
            free.remove(slot)
            sizes[slot] = size
        heappush(busy, (activation.last, slot))
        slots.append((activation, slot))
    offsets: list[Dim] = [0]
    for size in sizes:
        offsets.append(offsets[-1] + _aligned(size))
    unplaced = [each.name for each in live if each.size is UNKNOWN]
    return MemoryPlan([Placement(activation, offsets[slot]) for activation, slot in slots], offsets[-1], unplaced)


def _aligned(size: Dim) -> Dim:
    """A slot of logicals must not put the next one at an odd address."""
    return 4 * ((size + 3) // 4)


def _best_slot(size: Dim, free: list[int], sizes: list[Dim], facts: Facts, typical: dict[str, int]) -> tuple[int, Dim]:
    """The smallest free slot that always holds it, else the largest that it always outgrows, else a new one."""

    def guess(slot: int) -> int:
        return evaluate(sizes[slot], typical) or 0

    if fitting := [slot for slot in free if facts.quick(at_least(sizes[slot], size))]:
        slot = min(fitting, key=guess)
        return slot, sizes[slot]
    if outgrown := [slot for slot in free if facts.quick(at_least(size, sizes[slot]))]:
        return max(outgrown, key=guess), size
    if (
        free
        and (grown := largest([sizes[slot := max(free, key=guess)], size], facts)) is not UNKNOWN
        and _is_short(grown)
    ):
        return slot, grown
    return len(sizes), size


def _is_short(size: Dim) -> bool:
    """Every offset after a slot repeats its formula."""
    return len(show(size)) <= 160
