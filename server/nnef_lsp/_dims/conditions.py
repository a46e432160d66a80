"""Conditions on extents, in a normal form without `not`. As with extents, equal forms are one object."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Literal, NamedTuple, TypeAlias, final

from nnef_lsp._dims.division import as_one_division, remainder, varying_divisors, varying_part
from nnef_lsp._dims.extrema import as_extremum
from nnef_lsp._dims.factoring import long_divide
from nnef_lsp._dims.polynomial import (
    CACHE_SIZE,
    UNKNOWN,
    Dim,
    Extremum,
    Known,
    Poly,
    Quotient,
    TooComplex,
    Unknown,
    add,
    constant_of,
    content_of,
    from_atom,
    from_terms,
    intern,
    key_of,
    multiply,
    terms_of,
)
from nnef_lsp._dims.printer import show_comparison, show_remainder

MAX_CONDITION_DEPTH = 64

Relation: TypeAlias = Literal["==", "!=", ">="]


class Congruence(NamedTuple):
    """`dividend % modulus == residue`."""

    dividend: Known
    modulus: Known
    residue: int


@final
class Comparison:
    """Compares `poly` with 0. `congruence` is set where `poly == 0` says what a remainder is."""

    __slots__ = ("__weakref__", "congruence", "poly", "relation", "symbols")
    depth = 0

    def __init__(self, relation: Relation, poly: Poly) -> None:
        self.relation = relation
        self.poly = poly
        self.symbols = poly.symbols
        self.congruence = None if relation == ">=" else _as_congruence(poly)

    def __repr__(self) -> str:
        if self.congruence is None:
            return show_comparison(self.poly, self.relation)
        dividend, modulus, residue = self.congruence
        return f"{show_remainder(dividend, modulus)} {self.relation} {residue}"


@final
class Junction:
    """Conditions joined by `and` if `needs_all` is true, and otherwise by `or`."""

    __slots__ = ("__weakref__", "depth", "needs_all", "operands", "symbols")

    def __init__(self, needs_all: bool, operands: tuple[Open, ...]) -> None:
        self.needs_all = needs_all
        self.operands = operands
        self.symbols: frozenset[str] = frozenset().union(*(operand.symbols for operand in operands))
        self.depth: int = 1 + max(operand.depth for operand in operands)
        if self.depth > MAX_CONDITION_DEPTH:
            raise TooComplex("the condition is nested too deeply")

    def __repr__(self) -> str:
        operands = (f"({operand})" if isinstance(operand, Junction) else str(operand) for operand in self.operands)
        return (" and " if self.needs_all else " or ").join(operands)


Open: TypeAlias = Comparison | Junction
"""A condition whose truth depends on the symbols."""
Claim: TypeAlias = bool | Comparison | Junction
"""Any condition but the unknown one."""
Condition: TypeAlias = bool | Unknown | Comparison | Junction


def show(subject: Dim | Condition) -> str:
    """An extent or a condition as a Python expression, with `?` for one that is unknown."""
    return str(subject)


def equal(left: Dim, right: Dim) -> Condition:
    if isinstance(left, int) and isinstance(right, int):
        return left == right
    if isinstance(left, Unknown) or isinstance(right, Unknown):
        return UNKNOWN
    return left is right or is_zero(add(left, right, -1))


def unequal(left: Dim, right: Dim) -> Condition:
    return negate(equal(left, right))


def at_least(left: Dim, right: Dim) -> Condition:
    if isinstance(left, int) and isinstance(right, int):
        return left >= right
    if isinstance(left, Unknown) or isinstance(right, Unknown):
        return UNKNOWN
    return is_nonnegative(add(left, right, -1))


def at_most(left: Dim, right: Dim) -> Condition:
    return at_least(right, left)


def divides(divisor: Dim, dividend: Dim) -> Condition:
    return equal(dividend, 0) if divisor == 0 else equal(dividend % divisor, 0)


def fixes_a_product(condition: Condition) -> bool:
    """Whether it says that a product has one value other than 0, as `B*S == 14` does."""
    if not isinstance(condition, Comparison) or condition.relation != "==" or not condition.poly.constant:
        return False
    leading, *others = condition.poly.terms
    return len(leading) > 1 and others == [()]


def all_of(conditions: Iterable[Condition]) -> Condition:
    return _join_three_valued(True, conditions)


def any_of(conditions: Iterable[Condition]) -> Condition:
    return _join_three_valued(False, conditions)


def negate(condition: Condition) -> Condition:
    if isinstance(condition, bool):
        return not condition
    return condition if isinstance(condition, Unknown) else opposite(condition)


def _join_three_valued(needs_all: bool, conditions: Iterable[Condition]) -> Condition:
    operands = list(conditions)
    joined = join(needs_all, (operand for operand in operands if not isinstance(operand, Unknown)))
    return UNKNOWN if joined is not (not needs_all) and UNKNOWN in operands else joined


def join(needs_all: bool, claims: Iterable[Claim]) -> Claim:
    operands: dict[Open, None] = {}
    for claim in claims:
        if isinstance(claim, bool):
            if claim != needs_all:
                return claim
        elif isinstance(claim, Junction) and claim.needs_all == needs_all:
            operands.update(dict.fromkeys(claim.operands))
        else:
            operands[claim] = None
    if len(operands) <= 1:
        return next(iter(operands), needs_all)
    return intern((needs_all, frozenset(operands)), Junction(needs_all, tuple(sorted(operands, key=reading_order))))


def reading_order(claim: Open) -> tuple[bool, list[str], int, int, str]:
    """The key that sorts conditions for display: by symbol, then equations, lower bounds, upper bounds and the rest.

    A condition that divides by a formula comes last, after the conditions that keep that formula from being 0.
    """
    return bool(divisors_in(claim)), sorted(claim.symbols), *_rank(claim)


def _rank(claim: Open) -> tuple[int, int, str]:
    if isinstance(claim, Junction):
        return 1, claim.needs_all, repr([reading_order(operand) for operand in claim.operands])
    rising = next(iter(claim.poly.terms.values())) > 0
    rank = {"==": 0, ">=": 2 if rising else 3, "!=": 4}[claim.relation]
    return rank, abs(claim.poly.constant), key_of(claim.poly)


@lru_cache(CACHE_SIZE, typed=True)
def opposite(claim: Claim) -> Claim:
    if isinstance(claim, bool):
        return not claim
    if isinstance(claim, Junction):
        return join(not claim.needs_all, map(opposite, claim.operands))
    if claim.relation == ">=":
        return is_nonnegative(add(-1, claim.poly, -1))
    return _comparison("!=" if claim.relation == "==" else "==", claim.poly)


def compare(relation: Relation, dim: Known) -> Claim:
    if relation == ">=":
        return is_nonnegative(dim)
    return is_zero(dim) if relation == "==" else opposite(is_zero(dim))


def conjuncts(claim: Claim) -> tuple[Claim, ...]:
    if isinstance(claim, Junction) and claim.needs_all:
        return claim.operands
    return () if claim is True else (claim,)


def comparisons(claim: Claim) -> Iterator[Comparison]:
    if isinstance(claim, Comparison):
        yield claim
    elif isinstance(claim, Junction):
        for operand in claim.operands:
            yield from comparisons(operand)


def divisors_in(claim: Claim) -> list[Poly]:
    """The divisors that are not numbers. A comparison neither holds nor fails where one of its own is 0."""
    return [divisor for comparison in comparisons(claim) for divisor in varying_divisors(comparison.poly)]


def _comparison(relation: Relation, poly: Poly) -> Comparison:
    return intern((relation, poly), Comparison(relation, poly))


def _scaled_down(poly: Poly, divisor: int) -> Poly:
    scaled = from_terms({monomial: factor // divisor for monomial, factor in poly.terms.items()})
    assert isinstance(scaled, Poly)
    return scaled


def _sole_extremum(poly: Poly) -> tuple[int, list[Known]] | None:
    return as_extremum(poly) if sum(isinstance(atom, Extremum) for atom in poly.atoms) == 1 else None


@lru_cache(CACHE_SIZE)
def is_nonnegative(dim: Known) -> Claim:
    if isinstance(dim, int):
        return dim >= 0
    dim = _scaled_down(dim, content_of(dim))
    # x // d >= 0 exactly when x >= 0, for a positive d. With several quotients, this would make nothing simpler.
    if sum(isinstance(atom, Quotient) for atom in dim.atoms) == 1:
        division = as_one_division(dim)
        if division is not None and isinstance(division[1], int):
            return is_nonnegative(division[0])
    if (cases := _sole_extremum(dim)) is not None and dim.weight <= 8:
        return join(cases[0] < 0, map(is_nonnegative, cases[1]))
    return _comparison(">=", dim)


@lru_cache(CACHE_SIZE)
def is_zero(dim: Known) -> Claim:
    equation = _equation(dim)
    if not isinstance(equation, Comparison):
        return equation
    match equation.congruence:
        case (dividend, int(modulus), residue):
            return is_multiple(add(dividend, -residue), modulus)
    # min(a, 0) == 0 exactly when a >= 0.
    if (cases := _sole_extremum(equation.poly)) is not None and 0 in cases[1]:
        return join(True, (is_nonnegative(multiply(operand, -cases[0])) for operand in cases[1]))
    return equation


def _equation(dim: Known) -> Comparison | bool:
    """`dim == 0` in lowest terms. If it gives a remainder by a number, that remainder is in range."""
    if isinstance(dim, int):
        return dim == 0
    content = content_of(dim)
    if dim.constant % content:
        return False
    equation = _comparison("==", _scaled_down(dim, content if next(iter(dim.terms.values())) > 0 else -content))
    match equation.congruence:
        case (_, int(modulus), residue) if not 0 <= residue < modulus:
            return False
    return equation


@lru_cache(CACHE_SIZE)
def is_multiple(dim: Known, modulus: int) -> Claim:
    """`dim % modulus == 0` with the least numbers that say so: `(6*T + 2) % 4 == 0` is `T % 2 == 1`."""
    dim = from_terms({monomial: factor for monomial, factor in terms_of(dim).items() if factor % modulus})
    common = math.gcd(content_of(dim), modulus)
    if constant_of(dim) % common or isinstance(dim, int):
        return dim == 0
    modulus //= common
    dim = _scaled_down(dim, common)
    lead = next(iter(dim.terms.values()))
    unit = pow(lead, -1, modulus) if math.gcd(lead, modulus) == 1 else 1
    half = (modulus - 1) // 2
    reduced = {monomial: (factor * unit + half) % modulus - half for monomial, factor in dim.terms.items() if monomial}
    return _equation(add(remainder(from_terms(reduced), modulus), -dim.constant * unit % modulus, -1))


def _as_congruence(poly: Poly) -> Congruence | None:
    for atom in poly.atoms:
        if not isinstance(atom, Quotient) or poly.weight > 64:
            continue
        pattern = add(atom.dividend, multiply(atom.divisor, from_atom(atom)), -1)
        if isinstance(pattern, int):
            continue
        sign, rest = long_divide(varying_part(poly), varying_part(pattern))
        if rest == 0 and isinstance(sign, int) and abs(sign) == 1:
            residue = pattern.constant - sign * poly.constant
            return Congruence(atom.dividend, atom.divisor, residue)
    return None
