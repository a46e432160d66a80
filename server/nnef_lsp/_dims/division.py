"""The normal form of floor division. Each rewrite holds for all integers at which no divisor is 0."""

from __future__ import annotations

import math
from functools import lru_cache

from nnef_lsp._dims import factoring
from nnef_lsp._dims.polynomial import (
    CACHE_SIZE,
    UNKNOWN,
    Dim,
    Known,
    Poly,
    Quotient,
    Unknown,
    add,
    constant_of,
    content_of,
    from_atom,
    from_terms,
    linear_atoms,
    multiply,
    terms_of,
    without,
)


@lru_cache(CACHE_SIZE)
def floor_divide(dividend: Known, divisor: Known) -> Known:
    if isinstance(divisor, Poly):
        return _divide_by_formula(dividend, divisor)
    if isinstance(dividend, int):
        return dividend // divisor
    if divisor < 0:
        return floor_divide(multiply(dividend, -1), -divisor)
    # Multiples of the divisor move outside: (d*q + x) // d is q + x // d.
    outside = {
        monomial: factor // divisor
        for monomial, factor in dividend.terms.items()
        if not (monomial and factor % divisor)
    }
    inside = {monomial: factor - divisor * outside.get(monomial, 0) for monomial, factor in dividend.terms.items()}
    return add(from_terms(outside), _divide_reduced(from_terms(inside), divisor))


def _divide_reduced(dividend: Known, divisor: int) -> Known:
    if isinstance(dividend, int):
        return dividend // divisor
    # (k*x + a) // (k*d) is (x + a // k) // d.
    if (common := math.gcd(divisor, content_of(dividend))) > 1:
        scaled = from_terms({monomial: factor // common for monomial, factor in dividend.terms.items()})
        return floor_divide(scaled, divisor // common)
    if all(factor < 0 for monomial, factor in dividend.terms.items() if monomial):
        return multiply(floor_divide(mirrored(dividend, divisor), divisor), -1)
    # (x // c) // d is x // (c*d) for a positive d. With x = 1, c = 2, d = -3 the sides are 0 and -1.
    if (inner := as_one_division(dividend)) is not None:
        return floor_divide(inner[0], multiply(inner[1], divisor))
    return from_atom(Quotient(dividend, divisor))


def mirrored(dividend: Known, divisor: int) -> Known:
    """The `y` for which `y // divisor` is `-(dividend // divisor)`, for a positive divisor."""
    return add(divisor - 1, dividend, -1)


def as_one_division(dim: Poly) -> tuple[Known, Known] | None:
    """Writes `y + x // d` or `y - x // d` as a dividend and a divisor, if just one term is such a quotient."""
    units = [(atom, factor) for atom, factor in linear_atoms(dim, Quotient) if abs(factor) == 1]
    # A sum that has a product stays as it is, or the factors that the product shares with the quotient would be hidden.
    if len(units) != 1 or len(next(iter(dim.terms))) > 1:
        return None
    atom, sign = units[0]
    rest = without(dim, (atom,))
    if isinstance(atom.divisor, int):
        dividend = atom.dividend if sign > 0 else mirrored(atom.dividend, atom.divisor)
        return add(dividend, rest, atom.divisor), atom.divisor
    if sign > 0 and isinstance(rest, int):
        return add(atom.dividend, atom.divisor, rest), atom.divisor
    return None


def _divide_by_formula(dividend: Known, divisor: Poly) -> Known:
    if dividend == 0:
        return 0
    dividend, reduced = factoring.cancel(dividend, divisor)
    if isinstance(reduced, int):
        return floor_divide(dividend, reduced)
    whole, rest = factoring.long_divide(dividend, reduced)
    # `a // (a + b)` is plainer than `1 + -b // (a + b)`.
    if len(terms_of(rest)) >= len(terms_of(dividend)):
        return from_atom(Quotient(dividend, reduced))
    return add(whole, floor_divide(rest, reduced))


def remainder(dividend: Known, divisor: Known) -> Known:
    return add(dividend, multiply(divisor, floor_divide(dividend, divisor)), -1)


def ceil_div(dividend: Dim, divisor: Dim) -> Dim:
    """The quotient rounded up, for a positive divisor."""
    return (dividend + divisor - 1) // divisor


def exact_quotient(dividend: Dim, divisor: Dim) -> Dim | None:
    """The `q` for which `dividend == q*divisor` is an identity of polynomials, if there is one."""
    if isinstance(dividend, Unknown) or isinstance(divisor, Unknown):
        return UNKNOWN
    if divisor == 0:
        return None
    if isinstance(dividend, int) and isinstance(divisor, int):
        return None if dividend % divisor else dividend // divisor
    whole, rest = factoring.long_divide(dividend, divisor)
    return whole if rest == 0 else None


def varying_part(dim: Known) -> Known:
    return add(dim, -constant_of(dim))


@lru_cache(CACHE_SIZE)
def varying_divisors(dim: Known) -> tuple[Poly, ...]:
    """The divisors in a formula that are not numbers. Where one is 0, the formula has no value."""
    if isinstance(dim, int):
        return ()
    found: list[Poly] = []
    for atom in dim.atoms:
        if isinstance(atom, Quotient) and isinstance(atom.divisor, Poly):
            found.append(atom.divisor)
        found += (divisor for operand in atom.operands for divisor in varying_divisors(operand))
    return tuple(dict.fromkeys(found))
