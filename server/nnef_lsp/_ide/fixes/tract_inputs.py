"""Writes a condition into the inputs' shapes, as in `8*H`, which is the one way to make tract prove it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from math import lcm

from nnef_lsp._analysis import Analysis, Diagnostic, condition_of
from nnef_lsp._dims import Condition, Dim, Facts, Poly, all_of, show, substitute, symbol, symbols_of
from nnef_lsp._dims.conditions import Comparison, Junction, comparisons, conjuncts
from nnef_lsp._dims.polynomial import Quotient
from nnef_lsp._dims.system import solved_for
from nnef_lsp._ide.edits import Edit
from nnef_lsp._ide.fixes.proposal import Proposal
from nnef_lsp._ide.navigation import named
from nnef_lsp._ide.trials import Draft
from nnef_lsp._syntax.comments import FormulaError

_MOST_ROUNDS = 12
_LARGEST_PERIOD = 1024


def rewrite_inputs(draft: Draft, diagnostic: Diagnostic) -> Iterator[Proposal]:
    """Meets all conditions of the graph at once, and then those that come to light when the first ones hold."""
    analysis = draft.analysis
    if not analysis.dialect.proves_shapes_on_load:
        return
    if diagnostic.condition is None or not _solutions(analysis, [diagnostic.condition]):
        return
    formulas: dict[str, Dim] = {}
    current, edits = draft, []
    for _ in range(_MOST_ROUNDS):
        faults = current.with_codes([diagnostic.code.name])
        conditions = [each.condition for each in faults if each.condition and current.index_of(each) in analysis.body]
        step = _solutions(analysis, conditions) or ({} if formulas else _solutions(analysis, [diagnostic.condition]))
        if not step:
            break
        formulas = step | {name: substitute(formula, step) for name, formula in formulas.items()}
        edits = [edit for name, formula in formulas.items() for edit in _replacements(analysis, name, formula)]
        edits = _without_divisions(analysis, formulas, edits)
        current = draft.edited(edits)
    if edits:
        changes = ", ".join(f"`{name}` as `{show(formulas[name])}`" for name in analysis.symbols if name in formulas)
        yield Proposal(f"Write {changes}, which tract can prove to fit", edits, result=current)


def _solutions(analysis: Analysis, conditions: Sequence[Condition]) -> dict[str, Dim]:
    """For some symbols, a formula that meets the conditions on them whatever its own symbols are."""
    claims = [each for whole in conditions if isinstance(whole, Comparison | Junction) for each in conjuncts(whole)]
    found: dict[str, Dim] = {}
    for name in analysis.symbols:
        own = all_of(claim for claim in claims if symbols_of(claim) == {name})
        if isinstance(own, Comparison | Junction) and (formula := _progression(name, own)):
            found[name] = formula
    return found or _first_definition(analysis, claims)


def _progression(name: str, condition: Comparison | Junction) -> Dim | None:
    """The densest `step*name + offset` that always meets a condition."""
    period = lcm(*(_period(each.poly) for each in comparisons(condition)))
    steps = [step for step in range(2, period + 1) if period % step == 0] if period <= _LARGEST_PERIOD else []
    formulas = (step * symbol(name) + offset for step in steps for offset in range(step))
    return next((each for each in formulas if Facts(0).quick(substitute(condition, {name: each}))), None)


def _period(formula: Dim) -> int:
    quotients = [atom for atom in formula.atoms if isinstance(atom, Quotient)] if isinstance(formula, Poly) else []
    return lcm(*(each.divisor * _period(each.dividend) for each in quotients if isinstance(each.divisor, int)))


def _first_definition(analysis: Analysis, claims: list[bool | Comparison | Junction]) -> dict[str, Dim]:
    """Solves the first equation like `T == 2*S` for its later symbol. It is empty if there is no such equation."""
    for claim in claims:
        if isinstance(claim, Comparison) and claim.relation == "==" and claim.poly.weight == 0:
            for name in reversed(analysis.symbols):
                solved = solved_for(claim.poly, name) if name in claim.symbols else None
                formula = -solved[1] * solved[0] if solved and abs(solved[0]) == 1 else None
                if isinstance(formula, Poly) and formula.degree == 1 and min(formula.terms.values()) > 0:
                    return {name: formula}
    return {}


def _without_divisions(analysis: Analysis, formulas: dict[str, Dim], edits: list[Edit]) -> list[Edit]:
    """Solves the assertions that divide a rewritten symbol: tract crashes on one like `(4*S + 1) / 2 <= 64`."""
    document = analysis.document
    for statement, offset, _, formula in analysis.definitions.preamble.assertions:
        base = document.start(document.statements.index(statement)) + offset
        start, end = base + formula.start, base + formula.end
        others = [edit for edit in edits if not start <= edit.start < end]
        if "/" in document.text[start:end] and len(others) < len(edits):
            with suppress(FormulaError):
                solved = condition_of(formula, lambda name: formulas.get(name, symbol(name)))
                if isinstance(solved, Comparison) and solved.poly.weight == 0 and "**" not in show(solved):
                    edits = [*others, Edit(start, end, show(solved))]
    return edits


def _replacements(analysis: Analysis, name: str, formula: Dim) -> Iterator[Edit]:
    """Replaces every use of a symbol, in assertions and comments too, so that each keeps its meaning."""
    text, written = analysis.document.text, show(formula)
    for cursor in named(analysis, name):
        if cursor.kind == "symbol" and cursor.owner is None and not cursor.defines:
            before = text[max(cursor.start - 80, 0) : cursor.start].rstrip()
            after = text[cursor.end : cursor.end + 80].lstrip()
            is_operand = before.endswith(tuple("*/%^-")) or after.startswith(tuple("*/%^"))
            yield Edit(
                cursor.start, cursor.end, f"({written})" if is_operand and not written.isidentifier() else written
            )
