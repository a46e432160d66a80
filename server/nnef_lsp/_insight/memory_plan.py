"""Places each computed tensor in one buffer, so that no two live ones overlap at any accepted size.

The buffer is a row of slots, and a slot holds one live tensor at a time. Each slot is as large as the largest of its
tensors, so the plan holds whatever the symbols are. The largest tensors are placed first.
"""

from __future__ import annotations

from bisect import bisect_left, bisect_right, insort
from collections.abc import Sequence
from functools import cache, reduce
from typing import NamedTuple

from nnef_lsp._dims import UNKNOWN, Dim, TooComplex, maximum, symbols_of
from nnef_lsp._insight.activations import Activation, activations, moments
from nnef_lsp._insight.size_order import SizeOrder
from nnef_lsp._ir.graph import LoweredGraph, TensorRef

_ALIGNMENT = 4
_MOST_OPERANDS = 3
"""Every offset after a slot repeats its formula, so that is kept short."""
_NEGLIGIBLE = 16
"""A tensor this many times smaller than a slot that may not hold it is not worth a `max` in the slot's formula."""


class Placement(NamedTuple):
    """Where one tensor lies in the buffer, and between which statements."""

    tensor: TensorRef
    offset: Dim
    size: Dim
    first_statement: int
    last_statement: int


class MemoryPlan(NamedTuple):
    """One buffer for all activations."""

    placements: list[Placement]
    size: Dim
    unplaced: list[TensorRef]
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


def memory_plan(lowered: LoweredGraph) -> MemoryPlan:
    statement_at = moments(lowered)
    live = {
        tensor: _over_whole_statements(each, statement_at) if tensor.identifier else each
        for tensor, each in activations(lowered).items()
    }
    known = {tensor: each for tensor, each in live.items() if each.unit is not UNKNOWN}
    symbols = sorted({name for unit in {each.unit for each in known.values()} for name in symbols_of(unit)})
    buffer = _Buffer(SizeOrder(lowered.facts, symbols))
    try:
        largest_first = sorted(
            known, key=lambda tensor: -buffer.typical(_Size(known[tensor].unit, known[tensor].scale))
        )
        slots = {tensor: buffer.place(known[tensor]) for tensor in largest_first}
        offsets: dict[_Slot, Dim] = {}
        end: Dim = 0
        for slot in buffer.slots:
            offsets[slot] = end
            end += reduce(maximum, map(_Size.aligned, slot.sizes))
    except TooComplex:
        return MemoryPlan([], UNKNOWN, list(live))
    placements = [
        Placement(tensor, offsets[slots[tensor]], each.size, statement_at[each.first], statement_at[each.last])
        for tensor, each in known.items()
    ]
    return MemoryPlan(placements, end, [tensor for tensor in live if tensor not in known])


def _over_whole_statements(activation: Activation, statement_at: Sequence[int]) -> Activation:
    """The plan gives lifetimes as lines, so two identifiers that are alive on one line must not share their place."""
    first = bisect_left(statement_at, statement_at[activation.first])
    return activation._replace(first=first, last=bisect_right(statement_at, statement_at[activation.last]) - 1)
