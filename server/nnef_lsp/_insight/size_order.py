"""Proves that one amount of memory is never less than another."""

from __future__ import annotations

import math
import operator
from collections.abc import Iterable, Mapping
from contextlib import suppress
from fractions import Fraction
from typing import TypeAlias

from nnef_lsp._dims import Dim, Facts, TooComplex, at_least, evaluate, plain_factors, product, symbol, symbols_of, total

Load: TypeAlias = Mapping[Dim, int]
"""Bytes, as a count of each of some units. A unit is a product of extents, so it is never negative."""

_TYPICAL = 1024
_MOST_LARGE_PROBES = 6
_HUGE = 2**30
_SIZES_TRIED = 70
"""A ratio is guessed from this many of a symbol's least sizes, which span two periods of the usual strides."""
_RATIO_STEPS = 16


def bytes_of(load: Load) -> Dim:
    return total([unit * count for unit, count in load.items()])


class SizeOrder:
    """Values at a few sizes rule out most pairs, and a proof is sought only for the rest."""

    def __init__(self, facts: Facts, symbols: Iterable[str]) -> None:
        self._facts = facts
        self._least = least = {name: facts.bounds(symbol(name))[0] or 0 for name in symbols}
        one_large = [least | {name: size + 4 * _TYPICAL} for name, size in least.items()]
        typical = {name: size + _TYPICAL for name, size in least.items()}
        self._points = [typical, least, *one_large[:_MOST_LARGE_PROBES]]
        self._probes: dict[Dim, list[int]] = {}
        self._ratios: dict[tuple[Dim, Dim], Fraction] = {}
        self._factor_ratios: dict[tuple[Dim, Dim], Fraction] = {}

    def probe(self, load: Load) -> list[int]:
        """Its bytes at each of a few sizes, a typical one first."""
        rows = [[count * value for value in self._probe(unit)] for unit, count in load.items()]
        return [sum(row[at] for row in rows) for at in range(len(self._points))]

    def covers(self, load: Load, other: Load) -> bool:
        """Whether `load` is proved to be at least `other`, at every size that the facts admit."""
        if not all(map(operator.ge, self.probe(load), self.probe(other))):
            return False
        if self._covers_by_ratios(load, other):
            return True
        # Ratios see each unit whole, and so miss that `P + S` covers `P` and `S` together.
        with suppress(TooComplex):
            return len(load) + len(other) > 2 and bool(self._facts.quick(at_least(bytes_of(load), bytes_of(other))))
        return False

    def _probe(self, unit: Dim) -> list[int]:
        if unit not in self._probes:
            self._probes[unit] = [evaluate(unit, point) or 0 for point in self._points]
        return self._probes[unit]

    def _covers_by_ratios(self, load: Load, other: Load) -> bool:
        """Whether the surplus of `load` in some units makes up for its shortfall in the others.

        One `H*W` to spare is worth four `(H // 2)*(W // 2)`. Small units are used up first, as they cover less.
        """
        units = sorted({**load, **other}, key=self._probe)
        spare = {unit: Fraction(load.get(unit, 0) - other.get(unit, 0)) for unit in units}
        for lacking in reversed(units):
            for unit in units:
                if spare[lacking] < 0 < spare[unit] and (ratio := self._ratio(unit, lacking)):
                    paid = min(spare[unit], -spare[lacking] / ratio)
                    spare[unit] -= paid
                    spare[lacking] += paid * ratio
            if spare[lacking] < 0:
                return False
        return True

    def _ratio(self, unit: Dim, other: Dim) -> Fraction:
        """How many times `other` is proved to go into `unit`: 4 for `H*W` and `(H // 2)*(W // 2)`."""
        if (unit, other) not in self._ratios:
            ratios = (self._factor_ratio(*pair) for pair in _paired_factors(unit, other))
            self._ratios[unit, other] = math.prod(ratios, start=Fraction(1))
        return self._ratios[unit, other]

    def _factor_ratio(self, factor: Dim, other: Dim) -> Fraction:
        if (factor, other) not in self._factor_ratios:
            guess = self._guessed_ratio(factor, other)
            claims = (at_least(other, 0), at_least(factor * guess.denominator, other * guess.numerator))
            self._factor_ratios[factor, other] = guess if all(map(self._facts.quick, claims)) else Fraction(0)
        return self._factor_ratios[factor, other]

    def _guessed_ratio(self, factor: Dim, other: Dim) -> Fraction:
        if factor == other:
            return Fraction(1)
        names = symbols_of(factor) | symbols_of(other)
        steps = (*range(_SIZES_TRIED), _HUGE)
        points = [{name: self._least.get(name, 1) + step for name in names} for step in steps]
        values = [(evaluate(factor, point), evaluate(other, point)) for point in (*points, *self._points)]
        least = min((Fraction(above or 0, below) for above, below in values if below), default=Fraction(0))
        # Rounding down reaches a ratio that is only approached, as that of `H + 1` to `H` is.
        fineness = _RATIO_STEPS * max(1, math.ceil(1 / least)) if least > 0 else 1
        return Fraction(max(0, math.floor(least * fineness)), fineness)


def _paired_factors(unit: Dim, other: Dim) -> list[tuple[Dim, Dim]]:
    """Splits two products alike, into pairs that share no symbol with one another."""
    sides = (plain_factors(unit), plain_factors(other))
    groups: list[frozenset[str]] = []
    for names in map(symbols_of, (*sides[0], *sides[1])):
        joined = [group for group in groups if group & names or group == names]
        groups = [group for group in groups if group not in joined] + [names.union(*joined)]

    def part(factors: Iterable[Dim], group: frozenset[str]) -> Dim:
        return product([each for each in factors if symbols_of(each) & group or symbols_of(each) == group])

    return [(part(sides[0], group), part(sides[1], group)) for group in groups]
