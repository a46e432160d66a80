"""Symbolic extents as NNEF expressions, in the forms that tract evaluates rightly and finds equal to its own."""

from __future__ import annotations

import math
from collections import Counter
from functools import reduce
from itertools import product

from nnef_lsp._dims import Dim, Poly
from nnef_lsp._dims.polynomial import Atom, Extremum, Known, Quotient, Symbol, terms_of
from nnef_lsp._syntax.literals import spell_name
from nnef_lsp._wording import GIVE_A_SIZE


class UnwritableError(Exception):
    """A value has no text that the reader would take. The message says why, and the caller adds the place."""


class Factors(tuple[Dim, ...]):
    """A product that is written as its factors, so that tract finds it equal to the volume of a shape that has them."""

    __slots__ = ()


def formula_text(dim: Dim) -> str:
    """The expression has no sign on a symbol, which tract lacks, and `/` in it is the division of integers."""
    return _sum(_terms(dim)) if isinstance(dim, Poly) else str(dim)


def factor_text(dim: Dim) -> str:
    """Like `formula_text`, in parentheses unless it is a single word."""
    return _grouped(formula_text(dim))


_Terms = Counter[tuple[str, ...]]
"""A coefficient for each product of spelt factors."""


def _grouped(text: str) -> str:
    return f"({text})" if " " in text else text


def _sum(terms: _Terms) -> str:
    """Added terms come before subtracted ones, and among each a plain number comes last."""
    text = ""
    listed = sorted((term for term in terms.items() if term[1]), key=lambda term: (term[1] < 0, not term[0]))
    for factors, coefficient in listed:
        parts = factors if factors and abs(coefficient) == 1 else (str(abs(coefficient)), *factors)
        if len(listed) == len(parts) == coefficient == 1:
            return parts[0]
        if coefficient < 0:
            text = f"{text or 0} - "
        elif text:
            text += " + "
        text += " * ".join(map(_grouped, parts))
    return text or "0"


def _terms(dim: Known) -> _Terms:
    total: _Terms = Counter()
    for monomial, coefficient in terms_of(dim).items():
        for choice in product(*(_atom(atom).items() for atom in monomial)):
            factors = tuple(sorted(text for texts, _ in choice for text in texts))
            total[factors] += coefficient * math.prod(times for _, times in choice)
    return total


def _atom(atom: Atom) -> _Terms:
    if isinstance(atom, Symbol):
        return Counter({(spell_name(atom.name),): 1})
    if isinstance(atom, Extremum):
        name = "max" if atom.sign > 0 else "min"
        return Counter({(reduce(lambda left, right: f"{name}({left}, {right})", map(formula_text, atom.operands)),): 1})
    assert isinstance(atom, Quotient)
    divisor = atom.divisor
    if isinstance(divisor, Poly):
        raise UnwritableError(f"tract cannot divide by the symbolic `{divisor}`; {GIVE_A_SIZE}")
    # tract divides wrongly when a term is subtracted: it takes (7 - S) / 2 for 3 at S = 2. So whole multiples of the
    # divisor move out until none is: (7 + S) / 2 - S.
    inside = _terms(atom.dividend)
    outside = Counter({factors: coefficient // divisor for factors, coefficient in inside.items() if coefficient < 0})
    inside.subtract({factors: coefficient * divisor for factors, coefficient in outside.items()})
    # tract takes a common factor out of a sum in one place and not in another, and then finds the two unequal. Scaling
    # the fraction up makes room for a constant that shares no factor: (4*S + 2) / 9 is (16*S + 9) / 36.
    common = math.gcd(*inside.values())
    if common > 1 and len(+inside) > 1:
        scale = math.gcd(*(coefficient for factors, coefficient in inside.items() if factors))
        inside = Counter({factors: coefficient * scale for factors, coefficient in inside.items()}) + Counter({(): 1})
        divisor *= scale
    outside[(f"{_grouped(_sum(inside))} / {divisor}",)] += 1
    return outside
