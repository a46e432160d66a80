"""Places each computed tensor in one buffer, so that no two live ones overlap at any accepted size.

The buffer is a row of slots, and a slot holds one live tensor at a time. Which tensor goes where depends on lifetimes
alone, and each slot is as large as the largest of its tensors, so the plan holds whatever the symbols are.
"""

from __future__ import annotations

from heapq import heappop, heappush
from typing import NamedTuple

from nnef_lsp._analysis.cost import Activation, SizeOrder, activations
from nnef_lsp._analysis.result import Analysis
from nnef_lsp._dims import UNKNOWN, Dim, maximum, show

_LONGEST_FORMULA = 160


class Placement(NamedTuple):
    activation: Activation
    offset: Dim


class MemoryPlan(NamedTuple):
    placements: list[Placement]
    size: Dim
    unplaced: list[str]
    """The tensors whose size is unknown."""


def memory_plan(analysis: Analysis) -> MemoryPlan:
    order, live = SizeOrder(analysis), activations(analysis)
    sizes: list[Dim] = []
    free: list[int] = []
    busy: list[tuple[int, int]] = []
    slots: list[tuple[Activation, int]] = []
    for activation in (each for each in live if each.size is not UNKNOWN):
        while busy and busy[0][0] < activation.first:
            free.append(heappop(busy)[1])
        slot, size = _best_slot(activation.size, free, sizes, order)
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


def _best_slot(size: Dim, free: list[int], sizes: list[Dim], order: SizeOrder) -> tuple[int, Dim]:
    """The smallest free slot that always holds it, else the largest that it outgrows or can share, else a new one."""
    ascending = sorted(free, key=lambda slot: order.probe(sizes[slot]))
    for slot in ascending:
        if order.is_at_least(sizes[slot], size):
            return slot, sizes[slot]
    for slot in reversed(ascending):
        if order.is_at_least(size, sizes[slot]):
            return slot, size
    # Every offset after a slot repeats its formula, so that is kept short.
    if ascending and len(show(grown := maximum(sizes[ascending[-1]], size))) <= _LONGEST_FORMULA:
        return ascending[-1], grown
    return len(sizes), size
