"""Plainer forms of formulas and conditions that are equal to them at every point of a system."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache

from nnef_lsp._dims.allowance import spend
from nnef_lsp._dims.conditions import Claim, Comparison, Junction, compare, is_multiple, is_nonnegative, join, opposite
from nnef_lsp._dims.division import floor_divide, varying_part
from nnef_lsp._dims.extrema import extremum
from nnef_lsp._dims.factoring import long_divide, plain_factors
from nnef_lsp._dims.polynomial import (
    CACHE_SIZE,
    Atom,
    Extremum,
    Known,
    Monomial,
    Poly,
    Quotient,
    Symbol,
    TooComplex,
    add,
    add_all,
    complexity,
    constant_of,
    content_of,
    from_atom,
    from_terms,
    linear_atoms,
    multiply,
    multiply_all,
    symbol,
    terms_of,
)
from nnef_lsp._dims.substitution import replace, with_atoms
from nnef_lsp._dims.system import System, counted_from_least, decide, fixed_value, solved_for


@lru_cache(CACHE_SIZE)
def simplify(system: System, dim: Known) -> Known:
    if isinstance(dim, int) or system.is_empty or system.reduced.is_empty:
        return dim
    spend(8 * len(dim.terms))
    try:
        result = replace(dim, _stand_ins(system))
        if isinstance(result, Poly) and result.weight:
            result = with_atoms(result, {atom: _simplify_atom(system, atom) for atom in result.atoms})
            result = _cancel_exact_divisions(system, result)
            result = min(result, _on_common_divisors(system, result), key=lambda form: complexity(form)[:2])
        result = _with_known_products(system, result)
        if isinstance(result, Poly) and (result.weight or system.relations) and len(result.terms) <= 16:
            value = fixed_value(system, result)
            return result if value is None else value
    except (TooComplex, ZeroDivisionError):
        return dim
    return result


@lru_cache(CACHE_SIZE)
def _stand_ins(system: System) -> dict[str, Known]:
    """What replaces each symbol: its number if it is fixed, or else the first by name of the symbols equal to it."""
    definitions = system.reduced.definitions
    first_with_value: dict[Known, Known] = {}
    stand_ins: dict[str, Known] = {}
    for name in system.sizes:
        value = definitions.get(name, symbol(name))
        stand_in = value if isinstance(value, int) else first_with_value.setdefault(value, symbol(name))
        if stand_in is not symbol(name):
            stand_ins[name] = stand_in
    return stand_ins


def rewritten(system: System, dim: Poly) -> Iterator[Known]:
    """The formula with one of its symbols replaced by what an equation gives it, in each way that there is."""
    for relation in system.relations:
        if isinstance(relation, Comparison) and relation.relation == "==" and not relation.poly.weight:
            for name in sorted(dim.symbols & relation.symbols):
                if (found := solved_for(relation.poly, name)) is not None and abs(found[0]) == 1:
                    with suppress(TooComplex, ZeroDivisionError):
                        yield replace(dim, {name: multiply(found[1], -found[0])})


def _with_known_products(system: System, dim: Known) -> Known:
    """Uses the equations that fix a product: given `H*W == 49`, `N*H*W` is `49*N`."""
    for relation in system.relations:
        if isinstance(dim, Poly) and isinstance(relation, Comparison) and relation.relation == "==":
            lead = next(iter(relation.poly.terms))
            if len(lead) > 1 and relation.congruence is None and relation.symbols <= dim.symbols:
                rest = long_divide(dim, relation.poly)[1]
                dim = rest if len(terms_of(rest)) <= len(dim.terms) and complexity(rest) < complexity(dim) else dim
    return dim


def _simplify_atom(system: System, atom: Atom) -> Known:
    if isinstance(atom, Symbol):
        return from_atom(atom)
    operands = [simplify(system, operand) for operand in atom.operands]
    if isinstance(atom, Extremum):
        return resolve_extremum(system, atom.sign, operands)
    quotient = _simplify_quotient(system, *operands)
    value = fixed_value(system, quotient)
    return quotient if value is None else value


def resolve_extremum(system: System, sign: int, operands: list[Known]) -> Known:
    """Drops each operand that another always beats. Of two that are equal, the plainer stays."""
    kept = sorted(dict.fromkeys(operands), key=complexity)
    for operand in reversed(kept.copy()):
        rivals = (other for other in kept if other != operand)
        if any(decide(system, is_nonnegative(multiply(add(other, operand, -1), sign))) for other in rivals):
            kept.remove(operand)
    return extremum(sign, tuple(kept))


def _simplify_quotient(system: System, dividend: Known, divisor: Known) -> Known:
    varying, constant = varying_part(dividend), constant_of(dividend)
    if isinstance(divisor, int):
        # Where x % g is r and g divides d, (x + c) // d depends only on (r + c) // g.
        modulus, residue = _known_remainder(system, varying, divisor)
        return floor_divide(add(varying, (residue + constant) // modulus * modulus), divisor)
    if not decide(system, is_nonnegative(add(divisor, -1))):
        return floor_divide(dividend, divisor)
    if constant and (stated := _stated_remainder(system, varying, divisor)) is not None:
        carried = fixed_value(system, floor_divide(stated + constant, divisor))
        if carried is not None:
            return add(floor_divide(varying, divisor), carried)
    # (x // c) // d is x // (c*d), now that d is known to be positive.
    for inner, factor in linear_atoms(dividend, Quotient):
        if factor == 1 and varying is from_atom(inner):
            return floor_divide(add(inner.dividend, inner.divisor, constant), multiply(inner.divisor, divisor))
    return floor_divide(dividend, divisor)


@lru_cache(CACHE_SIZE)
def _known_remainder(system: System, dim: Known, divisor: int) -> tuple[int, int]:
    """The greatest factor of `divisor` by which the remainder of `dim` is known, and that remainder."""
    reduced = system.reduced
    counted = replace(dim, reduced.definitions)
    if isinstance(counted, Poly) and any(reduced.hulls[name].step > 1 for name in counted.symbols):
        counted = counted_from_least(reduced, counted)[0]
    modulus = math.gcd(content_of(counted), divisor)
    known = [(modulus, constant_of(counted) % modulus)]
    for relation in system.relations:
        if isinstance(relation, Comparison) and relation.relation == "==":
            known += _remainders_from_equation(relation.poly, dim, divisor)
    return max(known)


def _remainders_from_equation(zero: Poly, dim: Known, divisor: int) -> list[tuple[int, int]]:
    """The modulus and remainder of `dim` that the equation `zero == 0` gives: `3*L == 4*k` gives `L % 4 == 0`."""
    if isinstance(dim, int):
        return []
    lead, factor = next(iter(dim.terms.items()))
    other = zero.terms.get(lead, 0)
    if not other or (math.gcd(other, divisor) > 1 and factor % other):
        return []
    rest = add(dim, zero, -(factor // other if factor % other == 0 else factor * pow(other, -1, divisor)))
    modulus = math.gcd(content_of(rest), divisor)
    return [(modulus, constant_of(rest) % modulus)]


def _stated_remainder(system: System, dividend: Known, divisor: Poly) -> int | None:
    """`dividend % divisor`, where a relation gives it."""
    for relation in system.relations:
        if isinstance(relation, Comparison) and relation.relation == "==" and relation.congruence is not None:
            stated, modulus, residue = relation.congruence
            stand_ins = _stand_ins(system)
            if replace(stated, stand_ins) == dividend and replace(modulus, stand_ins) == divisor:
                return residue
    return None


def _exact_multiple(system: System, atom: Atom) -> Known | None:
    """`d*(x // d)` without the division, where the remainder is known."""
    if not isinstance(atom, Quotient):
        return None
    if isinstance(atom.divisor, Poly):
        stated = _stated_remainder(system, atom.dividend, atom.divisor)
        return None if stated is None else add(atom.dividend, -stated)
    modulus, residue = _known_remainder(system, atom.dividend, atom.divisor)
    return add(atom.dividend, -residue) if modulus == atom.divisor else None


def _cancel_exact_divisions(system: System, dim: Known) -> Known:
    if isinstance(dim, int):
        return dim
    exact = {atom: multiple for atom in dim.atoms if (multiple := _exact_multiple(system, atom)) is not None}
    if not exact:
        return dim
    result = add_all(_cancel_in_term(system, monomial, factor, exact) for monomial, factor in dim.terms.items())
    for atom, multiple in exact.items():
        if isinstance(atom.operands[1], Poly):
            times, rest = long_divide(result, multiply(atom.operands[1], from_atom(atom)))
            result = min(result, add(rest, multiply(times, multiple)), key=complexity)
    return result


def _cancel_in_term(system: System, monomial: Monomial, factor: int, exact: dict[Atom, Known]) -> Known:
    divisors = {atom: divisor for atom in monomial if atom in exact and isinstance(divisor := atom.operands[1], int)}
    if len(monomial) == len(divisors) == 1:
        ((atom, divisor),) = divisors.items()
        common = math.gcd(factor, divisor)
        return multiply(_simplify_quotient(system, exact[atom], divisor // common), factor // common)
    # In a product, either all divisions cancel or none does, so that `H` and `W` are written in the same way.
    needed = math.prod(divisors.get(atom, 1) for atom in monomial)
    if factor % needed:
        return from_terms({monomial: factor})
    return multiply_all(
        [factor // needed, *(exact[atom] if atom in divisors else from_atom(atom) for atom in monomial)]
    )


def _on_common_divisors(system: System, dim: Known) -> Known:
    """Puts all exact divisions of a symbol on one divisor: `H // 2 + H // 4` is `3*(H // 4)` if `H % 4 == 0`."""
    if isinstance(dim, int) or dim.weight < 2:
        return dim
    forth: dict[str, Known] = {}
    back: dict[str, Known] = {}
    for name in dim.symbols:
        whole = system.hulls[name]
        if whole.step > 1:
            forth[name] = add(whole[0] % whole.step, symbol(name), whole.step)
            back[name] = floor_divide(symbol(name), whole.step)
    with suppress(TooComplex):
        return _cancel_exact_divisions(system, replace(replace(dim, forth), back)) if forth else dim
    return dim


@lru_cache(CACHE_SIZE, typed=True)
def simplify_claim(system: System, claim: Claim) -> Claim:
    truth = decide(system, claim)
    if truth is not None or isinstance(claim, bool):
        return bool(truth)
    if isinstance(claim, Junction):
        return join(claim.needs_all, (simplify_claim(system, operand) for operand in claim.operands))
    if claim.congruence is not None and isinstance(modulus := claim.congruence.modulus, int):
        plainer = is_multiple(add(simplify(system, claim.congruence.dividend), -claim.congruence.residue), modulus)
        plainer = plainer if claim.relation == "==" else opposite(plainer)
    else:
        dim = _without_exact_divisions(system, simplify(system, claim.poly))
        dim = _multiplied_out(system, dim) if claim.relation == ">=" else dim
        plainer = compare(claim.relation, _without_positive_factors(system, dim))
    truth = decide(system, plainer)
    return plainer if truth is None else truth


def _without_exact_divisions(system: System, dim: Known) -> Known:
    """A positive multiple of `dim`: for even sizes, `H // 2 - W // 2` has the sign of `H - W`."""
    if isinstance(dim, int):
        return dim
    divisors: dict[Atom, int] = {
        atom: atom.divisor
        for atom in dim.atoms
        if isinstance(atom, Quotient) and isinstance(atom.divisor, int) and _exact_multiple(system, atom) is not None
    }
    scale = math.lcm(*(math.prod(divisors.get(atom, 1) for atom in monomial) for monomial in dim.terms))
    return _cancel_exact_divisions(system, multiply(dim, scale))


def _multiplied_out(system: System, dim: Known) -> Known:
    """A formula that is negative where `dim` is: for a positive `d`, `x // d >= c` says that `x >= c*d`."""
    for quotient, factor in linear_atoms(dim, Quotient):
        divisor, constant = quotient.divisor, constant_of(dim)
        is_alone = abs(factor) == 1 and varying_part(dim) is multiply(from_atom(quotient), factor)
        if is_alone and isinstance(divisor, Poly) and decide(system, is_nonnegative(add(divisor, -1))):
            if factor > 0:
                return add(quotient.dividend, divisor, constant)
            return add(add(-1, divisor, constant + 1), quotient.dividend, -1)
    return dim


def _without_positive_factors(system: System, dim: Known) -> Known:
    """A formula with the sign of `dim`: `N*H - 16*N` has that of `H - 16`."""
    if isinstance(dim, int) or len(next(iter(dim.terms))) < 2:
        return dim
    factors = plain_factors(dim)
    return multiply_all(factor for factor in factors if not decide(system, is_nonnegative(add(factor, -1))))
