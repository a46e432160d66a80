"""A sorted list of offsets that is cheap to carry across an edit."""

from __future__ import annotations

from array import array
from bisect import bisect_right
from collections.abc import Iterable


class Offsets:
    """An immutable, sorted list of offsets.

    The offsets from the index `_pivot` on are stored with `_shift` subtracted. An edit can thus move all later offsets
    by changing `_shift`, and rewrites only those between itself and the edit before it.
    """

    __slots__ = ("_pivot", "_shift", "_stored")

    def __init__(self, stored: Iterable[int], pivot: int = 0, shift: int = 0) -> None:
        self._stored = stored if isinstance(stored, array) else array("q", stored)
        self._pivot = pivot
        self._shift = shift

    def __len__(self) -> int:
        return len(self._stored)

    def __getitem__(self, index: int) -> int:
        stored: int = self._stored[index]
        return stored + self._shift if index % len(self._stored) >= self._pivot else stored

    def count_up_to(self, offset: int) -> int:
        """How many offsets are at most `offset`."""
        count = bisect_right(self._stored, offset, 0, self._pivot)
        return count if count < self._pivot else bisect_right(self._stored, offset - self._shift, self._pivot)

    def splice(self, first: int, last: int, new: Iterable[int], growth: int) -> Offsets:
        """Replaces the offsets from `first` up to `last` with `new`, and adds `growth` to all after them."""
        stored, pivot, shift = self._stored, self._pivot, self._shift
        result = stored[: min(first, pivot)]
        result.extend(map(shift.__add__, stored[pivot:first]) if shift else stored[pivot:first])
        result.extend(new)
        new_pivot = len(result)
        result.extend(map((-shift).__add__, stored[last:pivot]))
        result.extend(stored[max(last, pivot) :])
        return Offsets(result, new_pivot, shift + growth)
