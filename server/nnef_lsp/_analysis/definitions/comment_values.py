"""Turns the formulas of comments and assertions into extents and conditions."""

from __future__ import annotations

import operator
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import reduce
from typing import Any

from nnef_lsp import _dims as dims
from nnef_lsp._analysis.diagnostics import Finding, Placed
from nnef_lsp._codes.symbols import INVALID_COMMENT, UNUSED_ASSERTION
from nnef_lsp._dims import UNKNOWN, Condition, Dim, TooComplex, Unknown
from nnef_lsp._syntax.comments import Formula, FormulaError
from nnef_lsp._syntax.formula_parser import names_in, parts_of
from nnef_lsp._syntax.statement import Statement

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
COMPARISONS: dict[str, Callable[[Dim, Dim], Condition]] = {
    "==": dims.equal,
    "!=": dims.unequal,
    ">=": dims.at_least,
    "<=": dims.at_most,
    ">": lambda left, right: dims.at_least(left, right + 1),
    "<": lambda left, right: dims.at_most(left + 1, right),
}


def extent_of(formula: Formula, lookup: Lookup) -> Dim:
    """The value of a formula. Raises `FormulaError` if it has none, or one that is past the limits."""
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
    if formula.op in COMPARISONS:
        left, right = (extent_of(operand, lookup) for operand in formula.operands)
        try:
            return COMPARISONS[formula.op](left, right)
        except TooComplex:
            raise _error(formula, "this condition has more terms than can be followed") from None
    if formula.op not in ("and", "or", "not"):
        raise _error(formula, "expected a condition, such as `H % 16 == 0`")
    operands = [condition_of(operand, lookup) for operand in formula.operands]
    if formula.op == "not":
        return dims.negate(operands[0])
    return dims.all_of(operands) if formula.op == "and" else dims.any_of(operands)


def condition_at(condition: Condition, sizes: Mapping[str, Dim]) -> Condition:
    """What is left of a condition once some of its symbols have sizes."""
    return condition if isinstance(condition, Unknown) else dims.substitute(condition, sizes)


def divisors_in(formula: Formula) -> list[Formula]:
    """The divisors in a formula that have a symbol in them, the innermost first."""
    divisors = [part.operands[1] for part in parts_of(formula) if part.op in ("//", "%")]
    return [divisor for divisor in reversed(divisors) if names_in(divisor)]


def assumption_of(formula: Formula, lookup: Lookup) -> Condition:
    """What a formula assumes: its own condition, and that its divisors are positive."""
    positive = [dims.at_least(extent_of(divisor, lookup), 1) for divisor in divisors_in(formula)]
    return False if False in positive else dims.all_of([*positive, condition_of(formula, lookup)])


def idle_assumptions(
    assumptions: Sequence[tuple[Statement, Formula]], used: Collection[str], nothing: str
) -> Iterator[Placed]:
    """Findings for the assumptions that bear on no symbol in use, not even through another assumption.

    Most of them have a misspelt symbol. `nothing` is the subject of the message, such as `no shape`.
    """
    reached, idle = set(used), list(assumptions)
    while bearing := [formula for _, formula in idle if not reached.isdisjoint(names_in(formula))]:
        idle = [(statement, formula) for statement, formula in idle if reached.isdisjoint(names_in(formula))]
        reached.update(*map(names_in, bearing))
    for statement, formula in idle:
        if name := next((part for part in parts_of(formula) if part.op == "name"), None):
            message = f"{nothing} has the symbol `{name.value}`, so this assumes nothing"
            yield Placed(statement, Finding(UNUSED_ASSERTION, message, (name.start, name.end)))


def invalid_comment(error: FormulaError, offset: int = 0) -> Finding:
    return Finding(INVALID_COMMENT, error.message, (offset + error.start, offset + error.end))


def _error(formula: Formula, message: str) -> FormulaError:
    return FormulaError(message, formula.start, formula.end)
