"""The exact set of values that one symbol may take, as disjoint arithmetic progressions.

A formula in one symbol is a plain polynomial on each of finitely many progressions: a division by `d` splits a
progression into at most `d` classes, and a minimum splits it where its operands cross. On such a piece a comparison
is solved exactly, however long the piece is.
"""

from __future__ import annotations

import heapq
import math
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain, combinations, pairwise
from typing import NamedTuple, TypeAlias

from nnef_lsp._dims.allowance import spend
from nnef_lsp._dims.conditions import Claim, Comparison, Junction, Open, comparisons, is_nonnegative
from nnef_lsp._dims.polynomial import (
    CACHE_SIZE,
    Atom,
    Extremum,
    Known,
    Poly,
    Quotient,
    TooComplex,
    add,
    multiply,
    symbol,
)
from nnef_lsp._dims.substitution import evaluate, value_at

SYMBOL_LIMIT = 2**31
# Stands for "no bound". The length of a range must fit a machine word.
FREE_LIMIT = 2**61
MAX_PIECES = 4096
# Counts the pieces that are made and the divisions that are evaluated.
_MAX_WORK = 40 * MAX_PIECES

Sizes: TypeAlias = tuple[range, ...]


class Pattern(NamedTuple):
    """The numbers from `first` to `last` whose remainder by `modulus` is one of `residues`."""

    first: int
    last: int
    modulus: int
    residues: frozenset[int]

    def ranges(self) -> list[range]:
        starts = (self.first + (residue - self.first) % self.modulus for residue in self.residues)
        return [range(start, self.last + 1, self.modulus) for start in starts if start <= self.last]


def count(sizes: Iterable[range]) -> int:
    return sum(map(len, sizes))


def contains(sizes: Sizes, value: int) -> bool:
    return any(value in piece for piece in sizes)


def ascending(sizes: Sizes, start: int) -> Iterator[int]:
    """The members from `start` up."""
    return heapq.merge(*(piece[bisect_left(piece, start) :] for piece in sizes))


def descending(sizes: Sizes, start: int) -> Iterator[int]:
    """The members from `start` down."""
    return heapq.merge(*(reversed(piece[: bisect_left(piece, start + 1)]) for piece in sizes), reverse=True)


def smallest_first(sizes: Sizes) -> Iterator[int]:
    """All members, in the order in which they make good examples: 0 and negative numbers come last."""
    return chain(ascending(sizes, 1), descending(sizes, 0))


def hull(sizes: Sequence[range]) -> range:
    """The sparsest single progression that has all members. There must be one."""
    if len(sizes) == 1:
        return sizes[0]
    first = min(piece[0] for piece in sizes)
    step = math.gcd(*(value - first for piece in sizes for value in piece[:2]))
    return range(first, max(piece[-1] for piece in sizes) + 1, step or 1)


def covering_pattern(sizes: Sequence[range]) -> Pattern:
    """A pattern that has all members, and no others if it can, with the least modulus."""
    whole, members = hull(sizes), count(sizes)
    best = Pattern(whole[0], whole[-1], whole.step, frozenset([whole[0] % whole.step]))
    if len(whole) == members:
        return best
    period = math.lcm(whole.step, *(piece.step for piece in sizes if len(piece) > 1))
    guesses = []
    if members <= 256:
        # In a small set, progressions have shrunk to single numbers, which do not show their step. So we guess it.
        steps = range(2 * whole.step, 65 * whole.step, whole.step)
        guesses = [step for step in steps if 2 * step <= whole[-1] - whole[0] + step // 2]
    for modulus in (*guesses, period):
        samples = [piece[: modulus // math.gcd(modulus, piece.step)] for piece in sizes]
        if count(samples) > MAX_PIECES:
            continue
        residues = frozenset(value % modulus for piece in samples for value in piece)
        pattern = _with_least_modulus(Pattern(whole[0], whole[-1], modulus, residues))
        if count(pattern.ranges()) == members:
            return pattern
        if modulus == period:
            best = pattern
    return best


def _with_least_modulus(pattern: Pattern) -> Pattern:
    modulus, residues = pattern.modulus, pattern.residues
    repeats = math.gcd(modulus, len(residues))
    for times in range(repeats, 1, -1):
        if repeats % times == 0:
            reduced = frozenset(residue % (modulus // times) for residue in residues)
            if len(reduced) * times == len(residues):
                return pattern._replace(modulus=modulus // times, residues=reduced)
    return pattern


def _tidy(pieces: Iterable[range]) -> Sizes:
    pieces = [piece for piece in pieces if piece]
    if len(pieces) > 1:
        merged = covering_pattern(pieces).ranges()
        pieces = merged if count(merged) == count(pieces) else _concatenated(pieces)
    # Ranges with the same members are equal as keys of a cache, so they must have the same step and stop too.
    alike = (range(piece[0], piece[-1] + 1, piece.step if len(piece) > 1 else 1) for piece in pieces)
    return tuple(sorted(alike, key=lambda piece: piece.start))


def _concatenated(pieces: list[range]) -> list[range]:
    joined: list[range] = []
    for piece in sorted(pieces, key=lambda piece: piece.start):
        if joined and len(both := hull([joined[-1], piece])) == len(joined[-1]) + len(piece):
            joined[-1] = both
        else:
            joined.append(piece)
    return joined


@lru_cache(CACHE_SIZE)
def restrict(sizes: Sizes, claim: Open) -> Sizes | None:
    """The members for which a claim about one symbol holds, or None if that takes too many pieces."""
    spend(4 + len(sizes))
    (name,) = claim.symbols
    try:
        return _tidy(_Splitter(name).select(claim, sizes))
    except TooComplex:
        return None


class _Splitter:
    """Solves a claim about one symbol, by splitting progressions until the claim has one truth value on each."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._budget = _MAX_WORK

    def select(self, claim: Claim, pieces: Sequence[range]) -> Sequence[range]:
        if isinstance(claim, bool):
            return pieces if claim else []
        if isinstance(claim, Junction) and claim.needs_all:
            for operand in claim.operands:
                pieces = self.select(operand, pieces)
            return pieces
        if isinstance(claim, Comparison) and claim.relation == ">=" and is_plain_bound(claim.poly):
            edge = claim.poly.constant
            if next(iter(claim.poly.terms.values())) > 0:
                return [part for piece in pieces if (part := piece[bisect_left(piece, -edge) :])]
            return [part for piece in pieces if (part := piece[: bisect_left(piece, edge + 1)])]
        if isinstance(claim, Comparison) and claim.relation == "==":
            # Two shortcuts that spare a split into as many classes as the divisor.
            match claim.congruence:
                case (dividend, int(modulus), residue) if dividend is symbol(self._name):
                    return [part for piece in pieces if (part := _congruent_part(piece, modulus, residue))]
            if claim.poly.weight == len(claim.poly.atoms) == claim.poly.degree == 1:
                pieces = self.select(is_nonnegative(claim.poly), pieces)
                return self.select(is_nonnegative(multiply(claim.poly, -1)), pieces)
        done: set[Atom] = set()
        for comparison in comparisons(claim):
            pieces = self._by_sign(comparison.poly, self._refine(comparison.poly, pieces, done))
        selected = [piece for piece in pieces if evaluate(claim, {self._name: piece[0]})]
        if len(selected) > MAX_PIECES:
            raise TooComplex
        return selected

    def _spend(self, work: int) -> None:
        spend(work)
        self._budget -= work
        if self._budget < 0:
            raise TooComplex

    def _by_sign(self, dim: Known, pieces: Sequence[range]) -> list[range]:
        """Splits pieces on which `dim` is a polynomial, so that on each it is negative, zero or positive throughout."""
        parts: list[range] = []
        for piece in pieces:
            if len(piece) == 1:
                parts.append(piece)
                continue
            differences = self._differences(dim, piece)
            negated = [-difference for difference in differences]
            cuts = {0, *_sign_changes(differences, len(piece)), *_sign_changes(negated, len(piece)), len(piece)}
            parts += (piece[start:stop] for start, stop in pairwise(sorted(cuts)))
        return parts

    def _refine(self, dim: Known, pieces: Sequence[range], done: set[Atom]) -> Sequence[range]:
        """Splits the pieces so that on each `dim` is a polynomial of the position, with integer coefficients."""
        if isinstance(dim, int):
            return pieces
        for atom in dim.atoms:
            if atom not in done:
                done.add(atom)
                pieces = self._refine_atom(atom, pieces, done)
        return pieces

    def _refine_atom(self, atom: Atom, pieces: Sequence[range], done: set[Atom]) -> Sequence[range]:
        for operand in atom.operands:
            pieces = self._refine(operand, pieces, done)
        if isinstance(atom, Extremum):
            for left, right in combinations(atom.operands, 2):
                pieces = self._by_sign(add(left, right, -1), pieces)
        elif isinstance(atom, Quotient):
            if isinstance(atom.divisor, Poly):
                for edge in (atom.dividend, add(atom.dividend, atom.divisor, -1), add(atom.dividend, atom.divisor)):
                    pieces = self._by_sign(edge, pieces)
            pieces = [part for piece in pieces for part in self._classes(atom, piece)]
        return pieces

    def _classes(self, quotient: Quotient, piece: range) -> list[range]:
        period = min(len(piece), self._period(quotient, piece)) if len(piece) > 1 else 1
        self._spend(10 * (period - 1))
        return [piece[offset::period] for offset in range(period)]

    def _period(self, quotient: Quotient, piece: range) -> int:
        dividend, *slopes = self._differences(quotient.dividend, piece)
        divisor, *divisor_slopes = self._differences(quotient.divisor, piece)
        if isinstance(quotient.divisor, Poly) and -divisor <= dividend < divisor:
            # The piece was cut where these inequalities change, so the quotient is 0 or -1 throughout.
            return 1
        if divisor_slopes or divisor == 0:
            return len(piece)
        if len(slopes) > 1:
            return abs(divisor)
        slope = slopes[0] if slopes else 0
        if dividend // divisor == (dividend + slope * (len(piece) - 1)) // divisor:
            return 1
        return abs(divisor) // math.gcd(slope, divisor)

    def _differences(self, dim: Known, piece: range) -> list[int]:
        """The forward differences of a polynomial at the start of a piece, without the zeros at their end."""
        if isinstance(dim, int):
            return [dim]
        self._spend((dim.degree + 1) * (dim.weight + 1) // 2)
        values = [value_at(dim, {self._name: size}) for size in piece[: dim.degree + 1]]
        differences = []
        while values:
            differences.append(values[0])
            values = [after - before for before, after in pairwise(values)]
        while len(differences) > 1 and not differences[-1]:
            differences.pop()
        return differences


def is_plain_bound(poly: Poly) -> bool:
    """Whether a comparison's polynomial, which is in lowest terms, is a constant plus or minus its one symbol."""
    return poly.weight == 0 and poly.degree == 1


def _sign_changes(differences: Sequence[int], length: int) -> list[int]:
    """The positions below `length` at which a polynomial turns negative or stops being so."""
    if len(differences) == 1 or length < 2:
        return []
    if len(differences) == 2:
        value, slope = differences
        position = -(value // slope) if slope > 0 else value // -slope + 1
        return [position] if 0 < position < length else []

    def is_negative(position: int) -> bool:
        return sum(difference * math.comb(position, order) for order, difference in enumerate(differences)) < 0

    # Between the sign changes of its own differences, the polynomial is monotonic.
    changes = []
    for start, end in pairwise([0, *_sign_changes(differences[1:], length - 1), length - 1]):
        if (before := is_negative(start)) != is_negative(end):
            changes.append(start + bisect_left(range(start, end + 1), True, key=lambda at: is_negative(at) != before))
    return changes


def _congruent_part(piece: range, modulus: int, residue: int) -> range:
    common = math.gcd(piece.step, modulus)
    if (residue - piece.start) % common:
        return range(0)
    period = modulus // common
    return piece[(residue - piece.start) // common * pow(piece.step // common, -1, period) % period :: period]
