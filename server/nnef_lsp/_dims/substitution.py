"""Putting numbers and formulas in the place of symbols."""

from __future__ import annotations

from collections.abc import Mapping
from functools import lru_cache
from typing import overload

from nnef_lsp._dims.conditions import Claim, Comparison, Condition, Junction, all_of, any_of, compare, join
from nnef_lsp._dims.division import floor_divide
from nnef_lsp._dims.extrema import extremum
from nnef_lsp._dims.polynomial import (
    CACHE_SIZE,
    UNKNOWN,
    Atom,
    Dim,
    Extremum,
    Known,
    Poly,
    Quotient,
    Symbol,
    Unknown,
    add_all,
    from_atom,
    multiply_all,
)


def symbols_of(subject: Dim | Condition) -> frozenset[str]:
    return frozenset() if isinstance(subject, int | Unknown) else subject.symbols


@overload
def evaluate(subject: bool | Comparison | Junction, values: Mapping[str, int]) -> bool | None: ...
@overload
def evaluate(subject: Dim | Condition, values: Mapping[str, int]) -> int | None: ...
def evaluate(subject: Dim | Condition, values: Mapping[str, int]) -> int | None:
    """The number or truth at these values; None if it depends on a missing symbol or divides by zero."""
    if isinstance(subject, int):
        return subject
    if isinstance(subject, Unknown):
        return None
    if isinstance(subject, Junction):
        truths = [evaluate(operand, values) for operand in subject.operands]
        if (not subject.needs_all) in truths:
            return not subject.needs_all
        return None if None in truths else subject.needs_all
    try:
        if isinstance(subject, Poly):
            return value_at(subject, values)
        value = value_at(subject.poly, values)
    except (KeyError, ZeroDivisionError):
        return None
    return value >= 0 if subject.relation == ">=" else (value == 0) == (subject.relation == "==")


def value_at(dim: Known, values: Mapping[str, int]) -> int:
    """Raises KeyError for a missing symbol, and ZeroDivisionError."""
    if isinstance(dim, int):
        return dim
    result = 0
    for monomial, term in dim.terms.items():
        for atom in monomial:
            if isinstance(atom, Symbol):
                term *= values[atom.name]
            elif isinstance(atom, Quotient):
                term *= value_at(atom.dividend, values) // value_at(atom.divisor, values)
            elif isinstance(atom, Extremum):
                term *= (max if atom.sign > 0 else min)([value_at(operand, values) for operand in atom.operands])
        result += term
    return result


@overload
def substitute(subject: bool | Comparison | Junction, values: Mapping[str, Dim]) -> Condition: ...  # type: ignore[overload-overlap]
@overload
def substitute(subject: Dim, values: Mapping[str, Dim]) -> Dim: ...
def substitute(subject: Dim | Condition, values: Mapping[str, Dim]) -> Dim | Condition:
    """Replaces all the symbols at once. What then divides by zero is unknown."""
    if isinstance(subject, int | Unknown):
        return subject
    if isinstance(subject, Junction):
        return (all_of if subject.needs_all else any_of)(substitute(operand, values) for operand in subject.operands)
    known = {name: value for name in subject.symbols if not isinstance(value := values.get(name, UNKNOWN), Unknown)}
    if any(name in values and name not in known for name in subject.symbols):
        return UNKNOWN
    try:
        if isinstance(subject, Poly):
            return replace(subject, known)
        return compare(subject.relation, replace(subject.poly, known))
    except ZeroDivisionError:
        return UNKNOWN


def replace_in_claim(claim: Claim, values: Mapping[str, Known]) -> Claim:
    """As `substitute`, but a comparison that divides by zero does not hold."""
    if isinstance(claim, bool) or claim.symbols.isdisjoint(values):
        return claim
    if isinstance(claim, Junction):
        return join(claim.needs_all, (replace_in_claim(operand, values) for operand in claim.operands))
    try:
        return compare(claim.relation, replace(claim.poly, values))
    except ZeroDivisionError:
        return False


def replace(dim: Known, values: Mapping[str, Known]) -> Known:
    if isinstance(dim, int):
        return dim
    relevant = frozenset((name, values[name]) for name in dim.symbols if name in values)
    return _replace(dim, relevant) if relevant else dim


@lru_cache(CACHE_SIZE)
def _replace(dim: Poly, pairs: frozenset[tuple[str, Known]]) -> Known:
    values = dict(pairs)
    return with_atoms(dim, {atom: _replace_in_atom(atom, values) for atom in dim.atoms})


def _replace_in_atom(atom: Atom, values: Mapping[str, Known]) -> Known:
    if atom.symbols.isdisjoint(values):
        return from_atom(atom)
    if isinstance(atom, Symbol):
        return values[atom.name]
    operands = tuple(replace(operand, values) for operand in atom.operands)
    return extremum(atom.sign, operands) if isinstance(atom, Extremum) else floor_divide(*operands)


def with_atoms(dim: Poly, values: Mapping[Atom, Known]) -> Known:
    """`dim` with a value in the place of each of its atoms."""
    return add_all(multiply_all([factor, *map(values.__getitem__, monomial)]) for monomial, factor in dim.terms.items())
