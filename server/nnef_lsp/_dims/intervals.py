"""Bounds of a formula, given bounds of its symbols. They are sound, and often but not always tight."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from functools import reduce
from typing import TypeAlias

from nnef_lsp._dims.allowance import spend
from nnef_lsp._dims.extrema import as_extremum
from nnef_lsp._dims.factoring import long_divide, plain_factors
from nnef_lsp._dims.polynomial import (
    Atom,
    Extremum,
    Known,
    Poly,
    Quotient,
    Symbol,
    TooComplex,
    add,
    from_atom,
    linear_atoms,
    multiply,
    without,
)

# An end is an integer, or None where there is no bound.
Interval: TypeAlias = tuple[int | None, int | None]
EVERYTHING: Interval = (None, None)

# How many terms, summed over all the formulas of one question, may be looked at more closely.
_MAX_REFINED_TERMS = 160


def intersect(left: Interval, right: Interval) -> Interval:
    lows = [end for end in (left[0], right[0]) if end is not None]
    highs = [end for end in (left[1], right[1]) if end is not None]
    return max(lows, default=None), min(highs, default=None)


def _unite(left: Interval, right: Interval) -> Interval:
    return (
        None if left[0] is None or right[0] is None else min(left[0], right[0]),
        None if left[1] is None or right[1] is None else max(left[1], right[1]),
    )


def _plus(left: Interval, right: Interval) -> Interval:
    return (
        None if left[0] is None or right[0] is None else left[0] + right[0],
        None if left[1] is None or right[1] is None else left[1] + right[1],
    )


def _times(left: Interval, right: Interval) -> Interval:
    corners: list[int | float] = []
    for a, a_side in zip(left, (-1, 1), strict=True):
        for b, b_side in zip(right, (-1, 1), strict=True):
            if a is not None and b is not None:
                corners.append(a * b)
            else:
                sign = (a_side if a is None else a) * (b_side if b is None else b)
                corners.append(0 if sign == 0 else math.inf if sign > 0 else -math.inf)
    low, high = min(corners), max(corners)
    return low if isinstance(low, int) else None, high if isinstance(high, int) else None


def scaled_down(interval: Interval, divisor: int) -> Interval:
    """The bounds of an integer, from those of a positive multiple of it."""
    low, high = interval
    return None if low is None else -(-low // divisor), None if high is None else high // divisor


def _floor_divided(dividend: Interval, divisor: Interval) -> Interval:
    (low, high), (least, most) = dividend, divisor
    if least is None or least < 0:
        return EVERYTHING
    # Where the divisor is 0 the formula has no value to bound.
    least = max(least, 1)
    if low is not None:
        low = low // least if low < 0 else low // most if most else 0
    if high is not None:
        high = high // least if high >= 0 else high // most if most else -1
    return low, high


def _extreme(sign: int, intervals: list[Interval]) -> Interval:
    united = narrowed = intervals[0]
    for interval in intervals[1:]:
        united, narrowed = _unite(united, interval), intersect(narrowed, interval)
    return (narrowed[0], united[1]) if sign > 0 else (united[0], narrowed[1])


class Estimator:
    """Bounds formulas, given the bounds of their symbols. It has a budget of work, so each question needs a new one."""

    def __init__(self, symbols: Mapping[str, Interval]) -> None:
        self._symbols = symbols
        self._known: dict[Poly, Interval] = {}
        self._budget = _MAX_REFINED_TERMS

    def bounds(self, dim: Known) -> Interval:
        if isinstance(dim, int):
            return dim, dim
        if dim not in self._known:
            interval = self._known[dim] = self._term_by_term(dim)
            if self._budget > 0 and _repeats_a_symbol(dim):
                self._budget -= len(dim.terms) * dim.degree
                try:
                    for refined in self._refined(dim):
                        interval = intersect(interval, refined)
                except TooComplex:
                    pass
            self._known[dim] = interval
        return self._known[dim]

    def _term_by_term(self, dim: Poly) -> Interval:
        spend(4 + 2 * len(dim.terms))
        atoms = {atom: self._atom(atom) for atom in dim.atoms}
        result: Interval = (0, 0)
        for monomial, factor in dim.terms.items():
            term: Interval = (factor, factor)
            for atom in dict.fromkeys(monomial):
                power = atoms[atom]
                for _ in range(monomial.count(atom) - 1):
                    power = _times(power, atoms[atom])
                term = _times(term, power if monomial.count(atom) % 2 else intersect(power, (0, None)))
            result = _plus(result, term)
        return result

    def _atom(self, atom: Atom) -> Interval:
        if isinstance(atom, Symbol):
            return self._symbols[atom.name]
        operands = [self.bounds(operand) for operand in atom.operands]
        if isinstance(atom, Extremum):
            return _extreme(atom.sign, operands)
        interval = _floor_divided(*operands)
        dividend, divisor = atom.operands
        if isinstance(divisor, Poly) and _is_at_least(operands[1], 1):
            excess = self.bounds(add(dividend, divisor, -1))
            if _is_at_least(excess, 0):
                return intersect(interval, (1, None))
            if excess[1] is not None and excess[1] < 0:
                return intersect(interval, (None, 0))
        return interval

    def _refined(self, dim: Poly) -> Iterator[Interval]:
        """Tighter bounds where terms share a symbol, as in `S - S // 2`, `S - min(S, 5)` and `N*S - N`."""
        if (cases := as_extremum(dim)) is not None:
            yield _extreme(cases[0], [self.bounds(case) for case in cases[1]])
        multiplied = {atom for monomial in dim.terms if len(monomial) > 1 for atom in monomial}
        quotients = [
            (atom, factor)
            for atom, factor in linear_atoms(dim, Quotient)
            if isinstance(atom.divisor, int) and atom not in multiplied
        ]
        if quotients:
            yield self._without_rounding(dim, *max(quotients, key=lambda pair: pair[0].depth))
        for atom in dim.atoms:
            if isinstance(atom, Quotient) and isinstance(atom.divisor, Poly):
                yield self._with_remainder(dim, atom)
        if len(next(iter(dim.terms))) > 1:
            for constant in dict.fromkeys([0, dim.constant]):
                factors = plain_factors(add(dim, -constant))
                if len(factors) > 2:
                    yield _plus(reduce(_times, map(self.bounds, factors)), (constant, constant))

    def _without_rounding(self, dim: Poly, atom: Quotient, factor: int) -> Interval:
        # d*(x // d) is x less a remainder from 0 to d - 1.
        divisor = atom.divisor
        assert isinstance(divisor, int)
        exact = add(multiply(without(dim, (atom,)), divisor), atom.dividend, factor)
        return scaled_down(_plus(self.bounds(exact), _times((-factor, -factor), (0, divisor - 1))), divisor)

    def _with_remainder(self, dim: Poly, atom: Quotient) -> Interval:
        times, rest = long_divide(dim, multiply(atom.divisor, from_atom(atom)))
        if not isinstance(times, int) or not times or not _is_at_least(self.bounds(atom.divisor), 1):
            return EVERYTHING
        exact = add(rest, atom.dividend, times)
        return _unite(self.bounds(exact), self.bounds(add(exact, add(atom.divisor, -1), -times)))


def _is_at_least(interval: Interval, least: int) -> bool:
    return interval[0] is not None and interval[0] >= least


def _repeats_a_symbol(dim: Poly) -> bool:
    uses = sum(len(atom.symbols) for monomial in dim.terms for atom in set(monomial))
    return uses > len(dim.symbols) and len(dim.terms) <= 64
