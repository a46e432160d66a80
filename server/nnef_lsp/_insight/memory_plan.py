"""Places each computed tensor in one buffer, so that no two live ones overlap at any accepted size.

The buffer is a row of slots, and a slot holds one live tensor at a time. Each slot is as large as the largest of its
tensors, so the plan holds whatever the symbols are. The largest tensors are placed first.
"""

from __future__ import annotations

from bisect import bisect_left, insort
from functools import cache, reduce
from typing import NamedTuple

from nnef_lsp._analysis import Analysis
from nnef_lsp._dims import UNKNOWN, Dim, TooComplex, maximum, symbols_of
from nnef_lsp._insight.activations import Activation, activations
from nnef_lsp._insight.size_order import SizeOrder

_ALIGNMENT = 4
_MOST_OPERANDS = 3
"""Every offset after a slot repeats its formula, so that is kept short."""
_NEGLIGIBLE = 16
"""A tensor this many times smaller than a slot that may not hold it is not worth a `max` in the slot's formula."""


class Placement(NamedTuple):
    activation: Activation
    offset: Dim


class MemoryPlan(NamedTuple):
    placements: list[Placement]
    size: Dim
    unplaced: list[str]
    """The tensors whose size is unknown."""


class _Size(NamedTuple):
    unit: Dim
    scale: int

    def aligned(self) -> Dim:
        """Logicals must not put the next slot at an odd address."""
        return _ALIGNMENT * ((self.unit * self.scale + _ALIGNMENT - 1) // _ALIGNMENT)


class _Slot:
    def __init__(self) -> None:
        self.sizes: list[_Size] = []
        """Whatever the symbols are, one of these is at least as large as each of its tensors."""
        self.lifetimes: list[tuple[int, int]] = []

    def is_free_for(self, activation: Activation) -> bool:
        later = bisect_left(self.lifetimes, (activation.last + 1, 0))
        return later == 0 or self.lifetimes[later - 1][1] < activation.first


class _Buffer:
    def __init__(self, order: SizeOrder) -> None:
        self.slots: list[_Slot] = []
        self.typical = cache(lambda size: order.probe({size.unit: size.scale})[0])
        self._holds = cache(lambda size, other: order.covers({size.unit: size.scale}, {other.unit: other.scale}))

    def place(self, activation: Activation) -> _Slot:
        slot = self._slot_for(activation)
        insort(slot.lifetimes, (activation.first, activation.last))
        return slot

    def _slot_for(self, activation: Activation) -> _Slot:
        """The smallest free slot that always holds it, else one that can grow to, else a new one."""
        size, growing = _Size(activation.unit, activation.scale), None
        for slot in (each for each in reversed(self.slots) if each.is_free_for(activation)):
            if any(self._holds(held, size) for held in slot.sizes):
                return slot
            if len(slot.sizes) < _MOST_OPERANDS and self.typical(slot.sizes[0]) < _NEGLIGIBLE * self.typical(size):
                growing = growing or slot
        if growing is None:
            self.slots.append(growing := _Slot())
        growing.sizes.append(size)
        return growing


def memory_plan(analysis: Analysis) -> MemoryPlan:
    live = activations(analysis)
    known = [each for each in live if each.unit is not UNKNOWN]
    symbols = sorted({name for unit in {each.unit for each in known} for name in symbols_of(unit)})
    buffer = _Buffer(SizeOrder(analysis.accepted, symbols))
    try:
        largest_first = sorted(known, key=lambda each: -buffer.typical(_Size(each.unit, each.scale)))
        slots = {each: buffer.place(each) for each in largest_first}
        offsets: dict[_Slot, Dim] = {}
        end: Dim = 0
        for slot in buffer.slots:
            offsets[slot] = end
            end += reduce(maximum, map(_Size.aligned, slot.sizes))
    except TooComplex:
        return MemoryPlan([], UNKNOWN, [each.name for each in live])
    placements = [Placement(each, offsets[slots[each]]) for each in known]
    return MemoryPlan(placements, end, [each.name for each in live if each.unit is UNKNOWN])
