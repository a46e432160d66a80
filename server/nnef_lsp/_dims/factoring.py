"""Division, common factors and factoring of polynomials, with each atom taken as a variable.

The products that tensor shapes form come apart without sympy, which is slow to import. It does the rest.
"""

from __future__ import annotations

import math
import sys
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

from nnef_lsp._dims.allowance import spend
from nnef_lsp._dims.polynomial import (
    CACHE_SIZE,
    Atom,
    Known,
    Monomial,
    Poly,
    TooComplex,
    from_terms,
    join_monomials,
    monomial_order,
    multiply,
    terms_of,
)

_MAX_DIVISION_STEPS = 1000
# The time of sympy's gcd and factoring grows steeply with all of these.
_MAX_RING_TERMS = 32
_MAX_RING_ATOMS = 6
_MAX_RING_DEGREE = 8


def divide_monomial(monomial: Monomial, divisor: Monomial) -> Monomial | None:
    rest = list(monomial)
    for atom in divisor:
        if atom not in rest:
            return None
        rest.remove(atom)
    return tuple(rest)


@lru_cache(CACHE_SIZE)
def long_divide(dividend: Known, divisor: Known) -> tuple[Known, Known]:
    """`q` and `r` with `dividend == q*divisor + r`, where the divisor's leading term divides no term of `r`."""
    (lead, lead_factor), *tail = terms_of(divisor).items()
    pending = dict(terms_of(dividend))
    whole: dict[Monomial, int] = {}
    rest: dict[Monomial, int] = {}
    while pending:
        if tail and len(whole) + len(rest) > _MAX_DIVISION_STEPS:
            raise TooComplex("the division has too many terms")
        monomial = min(pending, key=monomial_order) if tail else next(reversed(pending))
        if not (factor := pending.pop(monomial)):
            continue
        times = divide_monomial(monomial, lead)
        if times is None or factor % lead_factor:
            rest[monomial] = factor
            continue
        whole[times] = factor // lead_factor
        for other, other_factor in tail:
            joined = join_monomials(times, other)
            pending[joined] = pending.get(joined, 0) - whole[times] * other_factor
    return from_terms(whole), from_terms(rest)


def common_term(dims: Iterable[Known]) -> Known:
    """The greatest single term that divides all terms of `dims`."""
    terms = [term for dim in dims for term in terms_of(dim).items()]
    shortest = min((monomial for monomial, _ in terms), key=len)
    atoms = tuple(
        atom for atom in dict.fromkeys(shortest) for _ in range(min(monomial.count(atom) for monomial, _ in terms))
    )
    return from_terms({atoms: math.gcd(*(factor for _, factor in terms))})


def cancel(dividend: Known, divisor: Poly) -> tuple[Known, Known]:
    """The dividend and the divisor, each divided by the factors that they have in common."""
    whole, rest = long_divide(dividend, divisor)
    if rest == 0:
        return whole, 1
    common = common_term([dividend, divisor])
    top, bottom = long_divide(dividend, common)[0], long_divide(divisor, common)[0]
    for factor in plain_factors(bottom):
        if isinstance(factor, Poly) and isinstance(top, Poly) and len(factor.terms) > 1:
            shared = _shared_factor(top, factor)
            (new_top, top_rest), (new_bottom, bottom_rest) = long_divide(top, shared), long_divide(bottom, shared)
            if top_rest == bottom_rest == 0:
                top, bottom = new_top, new_bottom
    return top, bottom


def _shared_factor(dim: Poly, factor: Poly) -> Known:
    if long_divide(dim, factor)[1] == 0:
        return factor
    # Where no atom is raised to a power, `plain_factors` leaves nothing that can be factored further.
    if not has_power(factor) or len(dim.terms) == 1 or not _fits_ring([dim, factor]):
        return 1
    atoms, (left, right) = _to_ring([dim, factor])
    return _from_ring(atoms, left.gcd(right))


def has_power(dim: Poly) -> bool:
    return any(len(set(monomial)) < len(monomial) for monomial in dim.terms)


@lru_cache(CACHE_SIZE)
def plain_factors(dim: Known) -> tuple[Known, ...]:
    """A number, single atoms, and sums that have no atom in common, whose product is `dim`."""
    if isinstance(dim, int):
        return (dim,)
    if len(dim.terms) == 1:
        ((monomial, number),) = dim.terms.items()
        return (number, *(from_terms({(atom,): 1}) for atom in monomial))
    common = common_term([dim])
    if next(iter(dim.terms.values())) < 0:
        common = multiply(common, -1)
    ((atoms, number),) = terms_of(common).items()
    return (number, *(from_terms({(atom,): 1}) for atom in atoms), *_separate(long_divide(dim, common)[0]))


def _separate(dim: Known) -> list[Known]:
    if isinstance(dim, int):
        return [] if dim == 1 else [dim]
    lead = next(iter(dim.terms))
    if len(lead) < 2 or not 4 <= len(dim.terms) <= 256 or _has_unpaired_atoms(dim):
        return [dim]
    # In a product f*g where only f has this atom, what multiplies the atom's highest power is a multiple of g.
    for atom in dict.fromkeys(lead):
        power = max(monomial.count(atom) for monomial in dim.terms)
        cofactor = from_terms(
            {
                tuple(other for other in monomial if other is not atom): factor
                for monomial, factor in dim.terms.items()
                if monomial.count(atom) == power
            }
        )
        for factor in plain_factors(cofactor):
            if isinstance(factor, Poly) and len(factor.terms) > 1:
                whole, rest = long_divide(dim, factor)
                if rest == 0:
                    return [*_separate(whole), factor]
    return [dim]


def _has_unpaired_atoms(dim: Poly) -> bool:
    """In a product of sums with no atom in common, each atom is in two terms at least."""
    return 1 in Counter(atom for monomial in dim.terms for atom in set(monomial)).values()


@lru_cache(CACHE_SIZE)
def full_factors(dim: Known) -> tuple[Known, ...]:
    """Like `plain_factors`, but it also splits small sums with powers, such as `b*b + 2*b + 1`."""
    factors: list[Known] = []
    for factor in plain_factors(dim):
        if isinstance(factor, Poly) and len(factor.atoms) <= 2 < len(factor.terms) and _may_split(factor):
            atoms, (element,) = _to_ring([factor])
            number, powers = element.factor_list()
            parts = [_from_ring(atoms, part) for part, power in powers for _ in range(power)]
            factors += [int(number), *parts]
        else:
            factors.append(factor)
    return tuple(factors)


def _may_split(dim: Poly) -> bool:
    if not has_power(dim) or not _fits_ring([dim]):
        return False
    # A sum that is linear in some atom is far more likely the cost of attention than a product.
    if not all(any(monomial.count(atom) > 1 for monomial in dim.terms) for atom in dim.atoms):
        return False
    if len(dim.atoms) == 1 and [len(monomial) for monomial in dim.terms] == [2, 1, 0]:
        a, b, c = dim.terms.values()
        discriminant = b * b - 4 * a * c
        return discriminant >= 0 and math.isqrt(discriminant) ** 2 == discriminant
    return True


def _fits_ring(dims: Sequence[Poly]) -> bool:
    return len({atom for dim in dims for atom in dim.atoms}) <= _MAX_RING_ATOMS and all(
        len(dim.terms) <= _MAX_RING_TERMS and dim.degree <= _MAX_RING_DEGREE for dim in dims
    )


def _to_ring(dims: Sequence[Poly]) -> tuple[list[Atom], list[Any]]:
    # Importing sympy takes many keystrokes' time.
    spend(200 if "sympy.polys.rings" in sys.modules else math.inf)
    from sympy.polys.domains import ZZ
    from sympy.polys.rings import PolyRing

    atoms = sorted({atom for dim in dims for atom in dim.atoms}, key=lambda atom: atom.key)
    ring = PolyRing([f"x{index}" for index in range(len(atoms))], ZZ)
    return atoms, [
        ring.from_dict({tuple(map(monomial.count, atoms)): factor for monomial, factor in dim.terms.items()})
        for dim in dims
    ]


def _from_ring(atoms: Sequence[Atom], element: Any) -> Known:
    return from_terms(
        {
            tuple(atom for atom, power in zip(atoms, powers, strict=True) for _ in range(power)): int(factor)
            for powers, factor in element.terms()
        }
    )
