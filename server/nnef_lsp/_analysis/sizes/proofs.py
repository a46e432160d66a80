"""Proves a fragment's contract once, for all the shapes and attributes that it admits."""

from __future__ import annotations

from nnef_lsp._analysis.definitions.comment_values import assumption_of, extent_of
from nnef_lsp._analysis.definitions.contracts import Contract
from nnef_lsp._analysis.definitions.fragments import Fragment
from nnef_lsp._analysis.diagnostics import Finding, Placed
from nnef_lsp._analysis.evaluate.contract_checks import matcher_for
from nnef_lsp._analysis.evaluate.evaluator import Evaluator
from nnef_lsp._analysis.evaluate.fragment_calls import Expansion
from nnef_lsp._analysis.evaluate.operators import Invalid, LimitExceeded
from nnef_lsp._analysis.evaluate.origins import traced_in_body
from nnef_lsp._analysis.sizes.verdicts import Judge
from nnef_lsp._analysis.static.fragment_checks import FragmentChecks
from nnef_lsp._analysis.static.types import PRIMITIVES
from nnef_lsp._codes.symbols import CONTRADICTION
from nnef_lsp._dims import UNKNOWN, Facts, TooComplex, at_least, symbol
from nnef_lsp._ops.dialect import Dialect
from nnef_lsp._ops.signature import Parameter
from nnef_lsp._ops.values import Tensor, Value
from nnef_lsp._syntax.formula_parser import names_in


def prove(fragment: Fragment, checks: FragmentChecks) -> tuple[list[Placed], Expansion | None]:
    """The findings of a fragment's body under its contract, and the values in the body if it could be evaluated."""
    contract = fragment.contract
    if contract is None:
        return [], None
    facts, findings = _facts_of(fragment, contract, checks.definitions.dialect.least_size)
    if findings or fragment.body is None:
        return findings, None
    arguments = {each.name: _any_argument(each, contract, facts) for each in fragment.signature.parameters}
    matcher = matcher_for(facts, arguments, fragment.signature)
    formulas = [formula for pattern in contract.parameters.values() for formula in pattern.extents]
    formulas += [formula for _, formula in contract.assumptions]
    matcher.bound.update({name: symbol(name) for formula in formulas for name in names_in(formula)})
    try:
        expansion = Evaluator(checks.definitions, checks, facts).run_body(fragment, arguments, None, matcher)
    except (Invalid, LimitExceeded, RecursionError, TooComplex):
        # The contract stays unproved, but the body is still checked at each call.
        return [], None
    findings = [*(each for each in expansion.findings if not each.finding.awaits_need), *_judged(expansion, facts)]
    return [_with_origins(fragment, expansion, placed, checks.definitions.dialect) for placed in findings], expansion


def _judged(expansion: Expansion, facts: Facts) -> list[Placed]:
    judge, findings = Judge(facts), []
    for statement, need in expansion.needs:
        ruling = judge.rule_on(need)
        if ruling.finding:
            findings.append(Placed(statement, ruling.finding))
        if ruling.is_impossible:
            break
    return [Placed(*each) for each in judge.concluded(findings, "the body")]


def _with_origins(fragment: Fragment, expansion: Expansion, placed: Placed, dialect: Dialect) -> Placed:
    _, places = traced_in_body(fragment, expansion.names, placed, dialect)
    return placed._replace(finding=placed.finding._replace(related=(*placed.finding.related, *places)))


def _facts_of(fragment: Fragment, contract: Contract, least: int) -> tuple[Facts, list[Placed]]:
    integers = frozenset(each.name for each in fragment.signature.parameters if each.type.kind == "integer")
    facts = Facts(least, integers)
    for statement, formula in contract.assumptions:
        facts = facts.assume(assumption_of(formula, symbol))
        if facts.consistent() is False:
            message = "no size meets this and the assumptions before it"
            return facts, [Placed(statement, Finding(CONTRADICTION, message, (formula.start, formula.end)))]
    for formula in (each for pattern in contract.parameters.values() for each in pattern.extents):
        if formula.op not in ("_", ".."):
            facts = facts.assume(at_least(extent_of(formula, symbol), least))
    return facts, []


def _any_argument(parameter: Parameter, contract: Contract, facts: Facts) -> Value:
    if parameter.type.kind != "tensor":
        return symbol(parameter.name) if parameter.type.kind == "integer" else UNKNOWN
    item = next((each.kind for each in parameter.type.items if each.kind in PRIMITIVES and each.kind != "?"), None)
    pattern = contract.parameters.get(parameter.name)
    if pattern is None or any(formula.op == ".." for formula in pattern.extents):
        return Tensor(item, None)
    extents = (UNKNOWN if each.op == "_" else facts.simplify(extent_of(each, symbol)) for each in pattern.extents)
    return Tensor(item, tuple(extents))
