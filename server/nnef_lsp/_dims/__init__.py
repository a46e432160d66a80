"""Symbolic integers, conditions on them, and the prover. It must never know NNEF.

A question is put to one method after another, the cheapest first: the normal form, intervals, the exact sizes of one
symbol, a short search for a point (a value for each symbol), and z3. sympy and z3 are imported only when a question
gets as far as needing them. An `Allowance` lets an editor put off whatever is slow.
"""

from nnef_lsp._dims.allowance import (
    Allowance,
    ProofAbandoned,
    checkpoint,
    current_allowance,
    postponable,
    postponements,
)
from nnef_lsp._dims.conditions import (
    Condition,
    all_of,
    any_of,
    at_least,
    at_most,
    divides,
    equal,
    fixes_a_product,
    negate,
    show,
    unequal,
)
from nnef_lsp._dims.division import ceil_div, exact_quotient, floor_divide, remainder
from nnef_lsp._dims.extrema import maximum, minimum
from nnef_lsp._dims.factoring import plain_factors
from nnef_lsp._dims.facts import Always, Facts, Never, Sometimes, Undecided, Verdict, bind
from nnef_lsp._dims.polynomial import UNKNOWN, Dim, Poly, TooComplex, Unknown, complexity, product, symbol, total
from nnef_lsp._dims.printer import show_formula, show_shape
from nnef_lsp._dims.prover import z3_questions
from nnef_lsp._dims.requirements import Requirement, solve
from nnef_lsp._dims.substitution import evaluate, substitute, symbols_of

# What `//`, `%` and `str` do on a formula. Python runs this file before anything else can use the package.
Poly.floor_divide = floor_divide
Poly.remainder = remainder
Poly.show = show_formula

__all__ = [
    "UNKNOWN",
    "Allowance",
    "Always",
    "Condition",
    "Dim",
    "Facts",
    "Never",
    "Poly",
    "ProofAbandoned",
    "Requirement",
    "Sometimes",
    "TooComplex",
    "Undecided",
    "Unknown",
    "Verdict",
    "all_of",
    "any_of",
    "at_least",
    "at_most",
    "bind",
    "ceil_div",
    "checkpoint",
    "complexity",
    "current_allowance",
    "divides",
    "equal",
    "evaluate",
    "exact_quotient",
    "fixes_a_product",
    "maximum",
    "minimum",
    "negate",
    "plain_factors",
    "postponable",
    "postponements",
    "product",
    "show",
    "show_shape",
    "solve",
    "substitute",
    "symbol",
    "symbols_of",
    "total",
    "unequal",
    "z3_questions",
]
