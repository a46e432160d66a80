"""Values and calls as text."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Mapping
from functools import reduce
from itertools import product

from nnef_lsp._dims import UNKNOWN, Dim, Poly
from nnef_lsp._dims.polynomial import Atom, Extremum, Quotient, Symbol
from nnef_lsp._export.builder import Line
from nnef_lsp._export.refusal import Refused
from nnef_lsp._ir.graph import LITERAL, TensorRef
from nnef_lsp._ops.signature import Signature
from nnef_lsp._ops.values import Value
from nnef_lsp._syntax.literals import quote, spell_name
from nnef_lsp._syntax.tree import Group

_NEED_A_TYPE = ("external", "variable", "constant", "cast")
_OVERFLOWING = "1e999"
"""The standard has no word for infinity. The Khronos parser reads this as one, and so do we."""


class Product(list[Dim]):
    """Written as its factors, so that tract finds it equal to the volume of a shape that has them."""


class Speller:
    def __init__(self, target: str, names: Mapping[TensorRef, str], signature_of: Callable[[str], Signature]) -> None:
        self._target = target
        self._names = names
        self._signature_of = signature_of

    def line(self, line: Line) -> str:
        left = ", ".join(map(self.value, line.result)) if isinstance(line.result, Group) else self.value(line.result)
        if line.operation == LITERAL:
            return f"{left} = {self.value(line.arguments['value'])};"
        signature = self._signature_of(line.operation)
        is_typed = line.generic and signature.generic and (line.operation in _NEED_A_TYPE or signature.default_type)
        generic = f"<{line.generic}>" if is_typed else ""
        return f"{left} = {spell_name(line.operation)}{generic}({', '.join(self._arguments(line, signature))});"

    def _arguments(self, line: Line, signature: Signature) -> list[str]:
        """Tensors go by position for as long as none is left out."""
        spelt: list[str] = []
        by_position = True
        for parameter in signature.parameters:
            value = line.arguments.get(parameter.name)
            is_needed = parameter.required or (not spelt and parameter is signature.parameters[0])
            if value is None or (not is_needed and value == parameter.default):
                by_position = False
                continue
            by_position &= str(parameter.type).startswith("tensor")
            spelt.append(self.value(value) if by_position else f"{parameter.name} = {self.value(value)}")
        return spelt

    def value(self, value: Value) -> str:
        if isinstance(value, TensorRef):
            return spell_name(self._names[value])
        if isinstance(value, tuple):
            items = ", ".join(map(self.value, value))
            return f"({items})" if isinstance(value, Group) else f"[{items}]"
        if isinstance(value, Product):
            return " * ".join(map(factor, value))
        if isinstance(value, bool):
            return "true" if value else "false"
        if isinstance(value, float):
            return self._scalar(value)
        if isinstance(value, str):
            return f'"{value}"' if "'" in value and self._target == "khronos" else quote(value)
        if isinstance(value, int) and not -(2**31) <= value < 2**31 and self._target == "khronos":
            raise Refused(f"the Khronos parser wraps integers at 32 bits, so it cannot take {value}")
        if value is UNKNOWN:
            raise Refused("an argument here has no value that can be written; bind its symbols with `--set`")
        return formula(value)

    def _scalar(self, value: float) -> str:
        if math.isnan(value):
            raise Refused("an argument here is not a number (NaN), which cannot be written")
        if math.isinf(value):
            return "-" * (value < 0) + ("inf" if self._target == "tract" else _OVERFLOWING)
        return repr(value)


def formula(dim: Dim) -> str:
    """In tract's syntax, which has no sign on a symbol and in which `/` is the division of integers."""
    return _sum(_terms(dim)) if isinstance(dim, Poly) else str(dim)


def factor(dim: Dim) -> str:
    return _grouped(formula(dim))


_Terms = Counter[tuple[str, ...]]
"""A coefficient for each product of spelt factors."""


def _grouped(text: str) -> str:
    return f"({text})" if " " in text else text


def _sum(terms: _Terms) -> str:
    text = ""
    listed = sorted((term for term in terms.items() if term[1]), key=lambda term: (term[1] < 0, not term[0]))
    for factors, coefficient in listed:
        parts = [str(abs(coefficient))] * (abs(coefficient) != 1 or not factors) + list(factors)
        if len(listed) == len(parts) == coefficient == 1:
            return parts[0]
        sign = (" - " if text else "0 - ") if coefficient < 0 else " + " if text else ""
        text += sign + " * ".join(map(_grouped, parts))
    return text or "0"


def _terms(dim: int | Poly) -> _Terms:
    total: _Terms = Counter()
    for monomial, coefficient in dim.terms.items() if isinstance(dim, Poly) else [((), dim)]:
        for choice in product(*(_atom(atom).items() for atom in monomial)):
            factors = tuple(sorted(text for texts, _ in choice for text in texts))
            total[factors] += coefficient * math.prod(times for _, times in choice)
    return total


def _atom(atom: Atom) -> _Terms:
    if isinstance(atom, Symbol):
        return Counter({(spell_name(atom.name),): 1})
    if isinstance(atom, Extremum):
        name = "max" if atom.sign > 0 else "min"
        return Counter({(reduce(lambda left, right: f"{name}({left}, {right})", map(formula, atom.operands)),): 1})
    assert isinstance(atom, Quotient)
    divisor = atom.divisor
    if isinstance(divisor, Poly):
        raise Refused(f"tract cannot divide by the symbolic `{divisor}`; bind it with `--set`")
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
