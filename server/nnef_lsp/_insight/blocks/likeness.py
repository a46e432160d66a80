"""Tells which sets of computations have the same structure. No name plays a part in that."""

from __future__ import annotations

from collections.abc import Hashable, Sequence

from nnef_lsp._dims import checkpoint
from nnef_lsp._insight.blocks.flow import Computation
from nnef_lsp._insight.blocks.fragments import InnerCall

_OUTSIDE = -1
_LONGEST_PERIOD = 96
"""The most items in a pattern that repeats."""


class Structures:
    """Gives each structure a number: the same operations, wired the same way, on weights of the same shapes.

    It overlooks what exporters vary between the copies of one layer: reshapes and casts, single numbers, and masks
    or tables that only the first copy computes.
    """

    def __init__(self) -> None:
        self._numbers: dict[Hashable, int] = {}
        self._kinds: dict[Computation, int] = {}

    def _number(self, key: Hashable) -> int:
        return self._numbers.setdefault(key, len(self._numbers))

    def of(self, members: Sequence[Computation]) -> int:
        checkpoint()
        if len(members) == 1 and not members[0].is_layout:
            # Most pieces of a nameless graph are such, and the loop below would give them this number.
            return self._number(("block", self._number((self._kind(members[0]),))))
        made: dict[Computation, int] = {}
        essential = []
        for each in [each for each in members if each.on_data] or members:
            checkpoint()
            sources = sorted([made[source] for source in each.sources if source in made and made[source] != _OUTSIDE])
            if each.is_layout:
                made[each] = sources[0] if sources else _OUTSIDE
            else:
                made[each] = self._number((self._kind(each), *sources))
                essential.append(made[each])
        return self._number(("block", *sorted(essential or map(self._kind, members))))

    def of_call(self, call: InnerCall) -> int:
        """The same for calls of fragments that do the same to operands of the same shapes."""
        steps = [(step.operation, *[each.inferred.shape for each in step.operands]) for step in call.steps]
        return self._number(("call", *steps))

    def _kind(self, computation: Computation) -> int:
        """The same for computations of the same operations on weights of the same shapes."""
        if computation not in self._kinds:
            operations = tuple([step.operation for step in computation.steps])
            shapes = [_without_ones(weight.tensor.shape) for weight in computation.weights]
            self._kinds[computation] = self._number((operations, *filter(None, shapes)))
        return self._kinds[computation]


def repeat_at(items: Sequence[Hashable], start: int) -> tuple[int, int]:
    """The period and the count of the repetition from `start` that covers the most. The count is 1 without any."""
    best = (1, 1)
    first, *following = items[start : start + min(_LONGEST_PERIOD, (len(items) - start) // 2) + 1]
    for period in [distance for distance, item in enumerate(following, 1) if item == first]:
        is_multiple = period % best[0] == 0 and period < best[0] * best[1]
        if not is_multiple:
            unit, count = items[start : start + period], 1
            while items[start + count * period : start + (count + 1) * period] == unit:
                count += 1
            if count > 1 and period * count > best[0] * best[1]:
                best = (period, count)
    return best


def _without_ones(shape: Sequence[object] | None) -> tuple[object, ...]:
    return tuple([extent for extent in shape or () if extent != 1])
