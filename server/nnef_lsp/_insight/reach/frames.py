"""Which input frames each frame of a tensor depends on, away from the ends of the signal.

After up-sampling, neighbouring frames depend on the input in different ways, but the pattern repeats. So one period of
it is kept as a table, and nothing is rounded until someone asks.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import lru_cache
from math import gcd, inf, lcm
from operator import le
from typing import NamedTuple, TypeAlias

LONGEST_PERIOD = 2**16
_MOST_WORK = 2**22

_fraction = lru_cache(maxsize=256)(Fraction)

_Table: TypeAlias = tuple[float, ...]
"""Whole numbers, or infinities."""


class TooFine(Exception):
    """The pattern is too long to be worked out."""


class InputFrames(NamedTuple):
    """Frame `t` depends on the input frames from `first[t]` to `last[t]`.

    Each further period of frames lies `span` input frames later. A frame that depends on none has `inf` to `-inf`.
    """

    span: int
    first: _Table
    last: _Table

    @property
    def step(self) -> Fraction:
        """Input frames for each frame."""
        return _fraction(self.span, len(self.last))

    @property
    def ahead(self) -> float:
        return self.last[0] if len(self.last) == 1 else _widest(self.last, self._positions())

    @property
    def behind(self) -> float:
        return _widest(self._positions(), self.first)

    @property
    def width(self) -> float:
        """The most input frames that one frame spans."""
        return _widest(self.last, self.first) + 1

    @property
    def lag(self) -> int:
        """How many frames cannot be computed yet at the end of a pulse. It is negative if later ones already can."""
        period = len(self.last)
        return max([int(last) // self.span * period - t for t, last in enumerate(self.last) if last > -inf] or [0])

    def last_until(self, end: int) -> float:
        """The latest input frame that the frames before `end` depend on."""
        count = min(end, len(self.last))
        return max(self._sampled(self.last, end - count, 1, count), default=-inf)

    def windowed(self, size: int = 1, stride: int = 1, dilation: int = 1, offset: int = 0) -> InputFrames:
        """The frames of a result whose frame `p` reads `p * stride + offset + k * dilation`, for `k` below `size`."""
        period = len(self.last)
        if period == 1:
            # Without up-sampling all frames are alike, so the two ends of the window tell.
            end = offset + (size - 1) * dilation
            return InputFrames(
                self.span * stride, (self.first[0] + offset * self.span,), (self.last[0] + end * self.span,)
            )
        count = period // gcd(period, stride)

        def extreme(table: _Table, pick: Callable[..., float], taps: range) -> _Table:
            # A tap that lies whole periods further in is never the extreme one.
            taps = taps[: 1 if self._ascends(table) else period]
            _limit(count, len(taps))
            rows = [self._sampled(table, offset + k * dilation, stride, count) for k in taps]
            return tuple(map(pick, *rows) if len(rows) > 1 else rows[0])

        first, last = extreme(self.first, min, range(size)), extreme(self.last, max, range(size)[::-1])
        return InputFrames(self.span * stride * count // period, first, last)

    def spread(self, size: int, stride: int, dilation: int = 1, offset: int = 0) -> InputFrames:
        """The same with the sides swapped: frame `p` of this tensor reaches those frames of the result."""
        count = len(self.last) * stride
        _limit(count, size // stride)
        first, last = [inf] * count, [-inf] * count
        for p, (earliest, latest) in enumerate(zip(self.first, self.last, strict=True)):
            for k in range(size):
                periods, t = divmod(p * stride + offset + k * dilation, count)
                first[t] = min(first[t], earliest - periods * self.span)
                last[t] = max(last[t], latest - periods * self.span)
        return InputFrames(self.span, tuple(first), tuple(last))

    def repeated(self, times: int) -> InputFrames:
        return self if times == 1 else self.spread(times, times)

    def running(self, offset: int = 0) -> InputFrames:
        """The frames of a result whose frame `p` reads all up to `p + offset`."""
        period = len(self.last)
        return InputFrames(self.span, (-inf,) * period, self.windowed(period, offset=offset - period + 1).last)

    def joined(self, other: InputFrames) -> InputFrames | None:
        """The frames of a result that reads both at its own position. None if they go at different rates."""
        if self == other:
            return self
        if self.span * len(other.last) != other.span * len(self.last):
            return None
        count = lcm(len(self.last), len(other.last))
        _limit(count, 1)
        first = map(min, self._sampled(self.first, 0, 1, count), other._sampled(other.first, 0, 1, count))
        last = map(max, self._sampled(self.last, 0, 1, count), other._sampled(other.last, 0, 1, count))
        return InputFrames(self.span * count // len(self.last), tuple(first), tuple(last))

    def _positions(self) -> list[int]:
        period = len(self.last)
        return [t * self.span // period for t in range(period)]

    def _ascends(self, table: _Table) -> bool:
        return table[-1] <= table[0] + self.span and all(map(le, table, table[1:]))

    def _sampled(self, table: _Table, start: int, stride: int, count: int) -> Sequence[float]:
        period, span = len(table), self.span
        return [table[t % period] + t // period * span for t in range(start, start + count * stride, stride)]


def frames_at(step: Fraction) -> InputFrames:
    """The frames of a signal that lasts as long as the input, each of which covers `step` input frames."""
    return InputFrames(1, (0,), (0,)).repeated(step.denominator).windowed(step.numerator, step.numerator)


def _widest(ends: Sequence[float], starts: Sequence[float]) -> float:
    return max(end - start for end, start in zip(ends, starts, strict=True))


def _limit(period: int, taps: int) -> None:
    if period > LONGEST_PERIOD or period * taps > _MOST_WORK:
        raise TooFine
