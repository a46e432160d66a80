"""Formulas and comparisons as Python expressions. Of several ways to write a formula, the plainest wins."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

from nnef_lsp._dims.division import mirrored, varying_part
from nnef_lsp._dims.extrema import as_extremum
from nnef_lsp._dims.factoring import common_term, divide_monomial, full_factors, long_divide
from nnef_lsp._dims.polynomial import (
    CACHE_SIZE,
    Atom,
    Dim,
    Extremum,
    Known,
    Monomial,
    Poly,
    Quotient,
    Symbol,
    TooComplex,
    add,
    constant_of,
    from_atom,
    from_terms,
    linear_atoms,
    multiply,
    multiply_all,
    terms_of,
    without,
)

# A formula with more terms or divisions than this is written term by term, with no search for a plainer form.
_MAX_SEARCHED = 200
# A window shortens an extent by a few items, as in `(H - 2)*(W - 2)`. A larger offset that fits is a coincidence.
_MAX_OFFSET = 32
# The usual names of the batch come first in a product, as they do in a shape: `N*H*W`.
_BATCH_NAMES = frozenset(("B", "N", "batch", "batch_size"))


class _Level(IntEnum):
    """The precedence of an expression's outermost operator. A leading minus sign counts as a sum."""

    SUM = 0
    DIVISION = 1
    PRODUCT = 2
    ATOM = 3


class _Text(NamedTuple):
    text: str
    level: _Level

    def within(self, level: _Level) -> str:
        return self.text if self.level >= level else f"({self.text})"


class _Summand(NamedTuple):
    factor: int
    parts: Sequence[_Text]


def show_formula(dim: Known) -> str:
    return _plainest(dim).text


def show_shape(shape: Iterable[Dim] | None) -> str:
    return "unknown" if shape is None else f"[{', '.join(map(str, shape))}]"


def _effort(text: str) -> tuple[int, int]:
    return sum(map(text.count, ("//", "%", "min(", "max("))), len(text)


@lru_cache(CACHE_SIZE)
def _plainest(dim: Known) -> _Text:
    if isinstance(dim, int):
        return _Text(str(dim), _Level.ATOM if dim >= 0 else _Level.SUM)
    forms = [_sum(_summands(dim))]
    if len(dim.terms) > 1:
        with suppress(TooComplex):
            cases = as_extremum(dim) if dim.weight <= 4 or len(dim.terms) == 2 else None
            if cases and len(cases[1]) > 2 and len(dim.terms) == 2 and dim.constant:
                # The normal form moved one operand's constant outside. Left there, it would offset every other operand.
                return _extremum(*cases)
            if cases and dim.weight <= 4:
                forms.insert(0, _extremum(*cases))
            forms += map(_sum, _other_forms(dim))
    return min(forms, key=lambda form: _effort(form.text))


def _summands(dim: Known) -> list[_Summand]:
    return [
        _Summand(factor, [_atom(atom) for atom in sorted(monomial, key=_is_not_batch)])
        for monomial, factor in terms_of(dim).items()
    ]


def _is_not_batch(atom: Atom) -> bool:
    return not (isinstance(atom, Symbol) and atom.name in _BATCH_NAMES)


def _other_forms(dim: Poly) -> Iterator[list[_Summand]]:
    if len(dim.terms) <= _MAX_SEARCHED and len(dim.atoms) <= _MAX_SEARCHED:
        yield from _with_remainder(dim)
        yield from _folded(dim)
    if len(next(iter(dim.terms))) > 1:
        yield from _factored(dim)
        if len(dim.terms) <= _MAX_SEARCHED:
            yield _with_products(dim)


def _with_remainder(dim: Poly) -> Iterator[list[_Summand]]:
    for atom in dim.atoms:
        if isinstance(atom, Quotient) and (found := _split_remainder(dim, atom)) is not None:
            times, rest = found
            yield [_Summand(times, [_division(atom.dividend, "%", atom.divisor)]), *_summands(rest)]


def _split_remainder(dim: Poly, atom: Quotient) -> tuple[int, Known] | None:
    """`k` and `y` with `dim == k*(x % d) + y`, where `y` is shorter than `dim` by at least the terms of `x`."""
    multiple = multiply(atom.divisor, from_atom(atom))
    lead, lead_factor = next(iter(terms_of(multiple).items()))
    times, left_over = divmod(-dim.terms.get(lead, 0), lead_factor)
    if left_over or not times:
        return None
    rest = add(dim, add(atom.dividend, multiple, -1), -times)
    saved = len(terms_of(varying_part(dim))) - len(terms_of(varying_part(rest)))
    return (times, rest) if saved >= len(terms_of(multiple)) + len(terms_of(varying_part(atom.dividend))) else None


def _folded(dim: Poly) -> Iterator[list[_Summand]]:
    """Forms with the constant, or all other terms, moved into a quotient."""
    for atom, factor in linear_atoms(dim, Quotient)[:4]:
        rest = without(dim, (atom,))
        for moved in dict.fromkeys([constant_of(rest), rest]):
            inside, outside = long_divide(moved, factor)
            # Only a formula with no quotient moves inside, or each level of nesting would multiply the search.
            if outside != 0 or (isinstance(inside, Poly) and inside.weight):
                continue
            dividend = add(atom.dividend, multiply(inside, atom.divisor))
            others = _summands(add(rest, moved, -1))
            yield [_Summand(factor, [_division(dividend, "//", atom.divisor)]), *others]
            if factor < 0 and isinstance(atom.divisor, int):
                yield [_Summand(-factor, [_division(mirrored(dividend, atom.divisor), "//", atom.divisor)]), *others]


def _factored(dim: Poly) -> Iterator[list[_Summand]]:
    factors = full_factors(dim)
    formulas = [factor for factor in factors if isinstance(factor, Poly)]
    if len(formulas) > 1:
        number = constant_of(multiply_all(factor for factor in factors if isinstance(factor, int)))
        yield [_product(number, formulas)]
        # The number may read better inside the one sum: `N*(6*H + 4)`.
        common = common_term([dim])
        if isinstance(common, Poly) and number < 0:
            yield [_product(1, [common, long_divide(dim, common)[0]])]


def _product(number: int, formulas: Iterable[Known]) -> _Summand:
    parts = map(_plainest, formulas)
    return _Summand(
        number, sorted(parts, key=lambda part: (not part.text.isidentifier(), part.text not in _BATCH_NAMES, part.text))
    )


def _with_products(dim: Poly) -> list[_Summand]:
    """Gathers a sum of products such as `(H // 2 - 1)*(W // 2 - 1)`, which the normal form multiplies out."""
    summands: list[_Summand] = []
    rest: Known = dim
    while isinstance(rest, Poly) and len(summands) < _MAX_SEARCHED:
        lead, factor = next(iter(rest.terms.items()))
        offsets = (_offset(rest, lead, atom) if isinstance(atom, Quotient) else 0 for atom in lead)
        formulas = list(map(add, map(from_atom, lead), offsets))
        summands.append(_product(factor, formulas))
        rest = add(rest, multiply_all(formulas), -factor)
    return summands + _summands(rest)


def _offset(dim: Poly, lead: Monomial, atom: Atom) -> int:
    """The `a` that turns `atom` into a factor `atom + a` of the leading product: -1 for `H` in `H*W - W`."""
    if len(lead) < 2:
        return 0
    lower = divide_monomial(lead, (atom,)) or ()
    offset, left_over = divmod(dim.terms.get(lower, 0), dim.terms[lead] * lead.count(atom))
    return 0 if left_over or abs(offset) > _MAX_OFFSET else offset


def _atom(atom: Atom) -> _Text:
    if isinstance(atom, Quotient):
        return _division(atom.dividend, "//", atom.divisor)
    if isinstance(atom, Extremum):
        return _extremum(atom.sign, atom.operands)
    assert isinstance(atom, Symbol)
    return _Text(atom.name, _Level.ATOM)


def _division(dividend: Known, operator: str, divisor: Known) -> _Text:
    left, right = _plainest(dividend).within(_Level.PRODUCT), _plainest(divisor).within(_Level.ATOM)
    return _Text(f"{left} {operator} {right}", _Level.DIVISION)


def _extremum(sign: int, operands: Iterable[Known]) -> _Text:
    order = sorted(operands, key=lambda operand: isinstance(operand, int))
    return _Text(f"{'max' if sign > 0 else 'min'}({', '.join(map(show_formula, order))})", _Level.ATOM)


def _magnitude(summand: _Summand) -> _Text:
    number = abs(summand.factor)
    if number == 1 and len(summand.parts) == 1:
        return summand.parts[0]
    texts = [str(number)] if number != 1 or not summand.parts else []
    for part, power in Counter(summand.parts).items():
        texts.append(part.within(_Level.PRODUCT) if power == 1 else f"{part.within(_Level.ATOM)}**{power}")
    return _Text("*".join(texts), _Level.PRODUCT if summand.parts else _Level.ATOM)


def _sum(summands: Sequence[_Summand]) -> _Text:
    first = next((summand for summand in summands if summand.factor > 0), summands[0])
    head = _magnitude(first)
    if first.factor > 0 and len(summands) == 1:
        return head
    texts = [head.text if first.factor > 0 else f"-{head.within(_Level.PRODUCT)}"]
    for summand in summands:
        if summand is not first:
            texts.append(f"{'+' if summand.factor > 0 else '-'} {_magnitude(summand).within(_Level.DIVISION)}")
    return _Text(" ".join(texts), _Level.SUM)


@lru_cache(CACHE_SIZE)
def show_remainder(dividend: Known, modulus: Known) -> str:
    return _division(dividend, "%", modulus).text


@lru_cache(CACHE_SIZE)
def show_comparison(poly: Poly, relation: str) -> str:
    """The comparison of `poly` with 0, with its terms moved to the sides on which they read best."""
    flipped = "<=" if relation == ">=" else relation
    forms = [
        f"{left} {relation} {right}" if isinstance(left, Poly) else f"{right} {flipped} {left}"
        for left, right in _sides(poly)
    ]
    with suppress(TooComplex):
        for atom in poly.atoms[:8]:
            if isinstance(atom, Quotient) and (found := _split_remainder(poly, atom)) is not None:
                times, rest = found
                left = _magnitude(_Summand(times, [_division(atom.dividend, "%", atom.divisor)])).text
                right = show_formula(multiply(rest, -1 if times > 0 else 1))
                forms.append(f"{left} {relation if times > 0 else flipped} {right}")
    return min(forms, key=_effort)


def _sides(poly: Poly) -> Iterator[tuple[Known, Known]]:
    """Pairs whose difference is `poly`."""
    left = from_terms({monomial: factor for monomial, factor in poly.terms.items() if monomial and factor > 0})
    right = add(left, varying_part(poly), -1)
    if left == 0 or (right != 0 and poly.constant > 0):
        yield add(left, poly.constant), right
    else:
        yield left, add(right, -poly.constant)
    if len(poly.terms) <= _MAX_SEARCHED and 1 < len(next(iter(poly.terms))) <= 6:
        # A product of sums compared with a number: the constant that completes the product moves to the other side.
        lead, factor = next(iter(poly.terms.items()))
        whole = multiply_all([abs(factor), *(add(from_atom(atom), _offset(poly, lead, atom)) for atom in lead)])
        yield (whole, add(whole, poly, -1)) if factor > 0 else (add(poly, whole), whole)
