"""Turns the formulas of comments and assertions into extents and conditions."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator, Mapping
from functools import reduce
from typing import Any

from nnef_lsp import _dims as dims
from nnef_lsp._dims import UNKNOWN, Condition, Dim, TooComplex, Unknown
from nnef_lsp._syntax.comments import Formula, FormulaError

Lookup = Callable[[str], Dim]

LARGEST_EXPONENT = 64
MOST_BITS = 256

_ARITHMETIC: dict[str, Callable[[Any, Any], Dim]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "//": operator.floordiv,
    "%": operator.mod,
    "**": operator.pow,
    "min": dims.minimum,
    "max": dims.maximum,
    # Two extents that broadcast are equal unless one is 1.
    "broadcast": dims.maximum,
}
_COMPARISONS: dict[str, Callable[[Dim, Dim], Condition]] = {
    "==": dims.equal,
    "!=": dims.unequal,
    ">=": dims.at_least,
    "<=": dims.at_most,
    ">": lambda left, right: dims.at_least(left, right + 1),
    "<": lambda left, right: dims.at_most(left + 1, right),
}


def parts_of(formula: Formula) -> Iterator[Formula]:
    pending = [formula]
    while pending:
        current = pending.pop()
        yield current
        pending.extend(reversed(current.operands))


def names_in(formula: Formula) -> list[str]:
    return [str(part.value) for part in parts_of(formula) if part.op == "name"]


def extent_of(formula: Formula, lookup: Lookup) -> Dim:
    """Raises `FormulaError` where it has no value, or one past the limits."""
    if formula.op == "int":
        return int(formula.value or 0)
    if formula.op == "name":
        return lookup(str(formula.value))
    if formula.op != "neg" and formula.op not in _ARITHMETIC:
        raise _error(formula, "expected an extent: a number, a symbol or arithmetic on them")
    operands = [extent_of(operand, lookup) for operand in formula.operands]
    if formula.op == "neg":
        return -operands[0]
    if any(operand is UNKNOWN for operand in operands):
        return UNKNOWN
    if formula.op == "**" and not (isinstance(operands[1], int) and 0 <= operands[1] <= LARGEST_EXPONENT):
        raise _error(formula, f"an exponent has to be a number from 0 to {LARGEST_EXPONENT}")
    try:
        value = reduce(_ARITHMETIC[formula.op], operands)
    except ZeroDivisionError:
        raise _error(formula, "this divides by zero") from None
    except TooComplex:
        raise _error(formula, "this formula expands to more terms than can be followed") from None
    if isinstance(value, int) and value.bit_length() > MOST_BITS:
        raise _error(formula, f"this number has more than {MOST_BITS} bits")
    return value


def condition_of(formula: Formula, lookup: Lookup) -> Condition:
    if formula.op in _COMPARISONS:
        left, right = (extent_of(operand, lookup) for operand in formula.operands)
        try:
            return _COMPARISONS[formula.op](left, right)
        except TooComplex:
            raise _error(formula, "this condition has more terms than can be followed") from None
    if formula.op not in ("and", "or", "not"):
        raise _error(formula, "expected a condition, such as `H % 16 == 0`")
    operands = [condition_of(operand, lookup) for operand in formula.operands]
    if formula.op == "not":
        return dims.negate(operands[0])
    return dims.all_of(operands) if formula.op == "and" else dims.any_of(operands)


def condition_at(condition: Condition, sizes: Mapping[str, int]) -> Condition:
    """What is left of it once some symbols have sizes."""
    return condition if isinstance(condition, Unknown) else dims.substitute(condition, sizes)


def divisors_in(formula: Formula) -> list[Formula]:
    return [part.operands[1] for part in parts_of(formula) if part.op in ("//", "%")]


def _error(formula: Formula, message: str) -> FormulaError:
    return FormulaError(message, formula.start, formula.end)
