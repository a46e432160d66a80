"""Looks inside statements and fragments, by evaluating them again and watching."""

from __future__ import annotations

from typing import NamedTuple

from nnef_lsp._analysis.analysis import Analysis
from nnef_lsp._analysis.definitions.form_summary import summary_of
from nnef_lsp._analysis.definitions.fragments import Fragment, called_by
from nnef_lsp._analysis.diagnostics import Spot
from nnef_lsp._analysis.evaluate.evaluator import Evaluator
from nnef_lsp._analysis.evaluate.fragment_calls import Expansion
from nnef_lsp._analysis.evaluate.frames import CallSite, Frame
from nnef_lsp._analysis.evaluate.patterns import Matcher
from nnef_lsp._analysis.evaluate.statement_outcomes import StatementEvaluator
from nnef_lsp._analysis.graph.document_checks import called_fragments
from nnef_lsp._analysis.limits import deep_recursion
from nnef_lsp._analysis.sizes.proofs import prove
from nnef_lsp._codes.syntax import LIMIT_EXCEEDED
from nnef_lsp._ops.effect import Effect
from nnef_lsp._ops.names import SCAN
from nnef_lsp._ops.registry import Operation
from nnef_lsp._ops.values import Value
from nnef_lsp._syntax.statement import Statement
from nnef_lsp._syntax.tree import Assignment, Binary, Call, Type, Unary

MOST_SCOPES = 8
_MOST_CALLERS = 200


class CallInfo(NamedTuple):
    node: Call | Unary | Binary
    callee: Fragment | Operation
    arguments: dict[str, Value]
    result: Value
    notes: tuple[tuple[Spot | None, str], ...]


class _Watcher(Evaluator):
    explain = True

    def __init__(self, analysis: Analysis) -> None:
        super().__init__(analysis.definitions, analysis.checks)
        self.watched: Frame | None = None
        self.calls: list[CallInfo] = []
        self.scopes: dict[Fragment, list[dict[str, Value]]] = {}
        self._notes: tuple[tuple[Spot | None, str], ...] = ()

    def invoke(
        self, callee: Fragment | Operation, arguments: list[Value], generic: str | None, site: CallSite, frame: Frame
    ) -> Value:
        result = super().invoke(callee, arguments, generic, site, frame)
        if frame is self.watched:
            is_fragment = isinstance(callee, Fragment)
            values = arguments if isinstance(callee, Fragment) else self.coerced(callee, arguments)
            named = dict(zip((each.name for each in site.signature.parameters), values, strict=True))
            self.calls.append(CallInfo(site.node, callee, named, result, () if is_fragment else self._notes))
        return result

    def apply_operation(
        self, operation: Operation, arguments: list[Value], generic: str | None, site: CallSite, frame: Frame
    ) -> Effect:
        effect = super().apply_operation(operation, arguments, generic, site, frame)
        self._notes = tuple((place and site.spot(place), text) for place, text in effect.notes)
        return effect

    def run_body(
        self, fragment: Fragment, arguments: dict[str, Value], generic: str | None, matcher: Matcher
    ) -> Expansion:
        scopes = self.scopes.setdefault(fragment, [])
        position = len(scopes)
        expansion = super().run_body(fragment, arguments, generic, matcher)
        scopes.insert(position, expansion.names)
        return expansion

    def replay(self, analysis: Analysis, index: int) -> None:
        """Evaluates a statement of the graph, unless that is known to run into a limit."""
        if any(finding.code is LIMIT_EXCEEDED for finding in analysis.outcome(index).findings):
            return
        statement, reader = analysis.document.statements[index], StatementEvaluator(self)
        names = [statement.slots[slot] for slot in statement.form.reads]
        values = [
            reader.globals.get(name) if (value := analysis.graph.value(name, index)) is None else value
            for name in names
        ]
        summary = summary_of(statement.form)
        if reader.check(statement, summary, values).is_sound:
            self.watched = Frame(statement, dict(zip(names, values, strict=True)))
            reader.run(statement, summary, self.watched)


def calls_in(analysis: Analysis, index: int) -> list[CallInfo]:
    """The calls and tensor operators of a statement, innermost first. In a fragment, under its first scope."""
    watcher, statement = _Watcher(analysis), analysis.document.statements[index]
    with deep_recursion():
        if index in analysis.body:
            watcher.replay(analysis, index)
        elif isinstance(tree := statement.form.tree, Assignment) and (fragment := _sound_owner(analysis, statement)):
            for scope in scopes_of(analysis, fragment.name)[:1]:
                watcher.watched = Frame(statement, scope)
                watcher.run(tree, watcher.watched)
    return watcher.calls


def _sound_owner(analysis: Analysis, statement: Statement) -> Fragment | None:
    for fragment in analysis.definitions.fragments.values():
        if fragment.body and statement in fragment.body:
            return fragment if analysis.checks.of(fragment).sound[fragment.body.index(statement)] else None
    return None


def scopes_of(analysis: Analysis, name: str) -> list[dict[str, Value]]:
    """The values of a fragment's parameters and locals: under its contract, or else at its distinct calls."""
    if name not in analysis.scopes and (fragment := analysis.definitions.fragments.get(name)):
        with deep_recursion():
            analysis.scopes[name] = _scopes(analysis, fragment)
    return analysis.scopes.get(name, [])


def _scopes(analysis: Analysis, fragment: Fragment) -> list[dict[str, Value]]:
    contract = fragment.contract
    if contract and contract.parameters and contract.fixes_ranks and (expansion := prove(fragment, analysis.checks)[1]):
        return [expansion.names]
    definitions, statements = analysis.definitions, analysis.document.statements
    callers = {
        name
        for name, each in definitions.fragments.items()
        if fragment.name in called_fragments(definitions, each.body or ())
    }
    callers.add(fragment.name)
    forms = {form for form in {statements[index].form for index in analysis.body} if form.calls & (callers | {SCAN})}
    # Statements that share their outcome pass the same arguments.
    distinct = {
        id(analysis.outcome(index)): index for index in reversed(analysis.body) if statements[index].form in forms
    }
    watcher = _Watcher(analysis)
    for index in sorted(distinct.values())[:_MOST_CALLERS]:
        if len(watcher.scopes.get(fragment, ())) < MOST_SCOPES and not callers.isdisjoint(called_by(statements[index])):
            watcher.replay(analysis, index)
    return watcher.scopes.get(fragment, [])[:MOST_SCOPES]


def local_types(analysis: Analysis, name: str) -> dict[str, Type]:
    fragment = analysis.definitions.fragments.get(name)
    with deep_recursion():
        return analysis.checks.of(fragment).types if fragment else {}
