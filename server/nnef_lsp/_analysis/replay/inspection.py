"""Looks inside statements and fragments, for hover, hints and fixes."""

from __future__ import annotations

from nnef_lsp._analysis.analysis import Analysis
from nnef_lsp._analysis.definitions.fragments import Fragment, called_by
from nnef_lsp._analysis.graph.document_checks import called_fragments
from nnef_lsp._analysis.limits import deep_recursion
from nnef_lsp._analysis.replay.recorder import Replay
from nnef_lsp._analysis.replay.trace import Trace, TracedCall
from nnef_lsp._analysis.sizes.proofs import prove
from nnef_lsp._ops.names import SCAN
from nnef_lsp._ops.values import Value
from nnef_lsp._syntax.statement import Statement
from nnef_lsp._syntax.tree import Assignment, Type

MOST_SCOPES = 8
_MOST_CALLERS = 200


def calls_in(analysis: Analysis, index: int) -> list[TracedCall]:
    """The calls and tensor operators of a statement, innermost first. In a fragment, under its first scope."""
    replay, statement = Replay(analysis, explain=True), analysis.document.statements[index]
    if index in analysis.body:
        trace = replay.in_graph(index)
        return list(trace.calls()) if trace else []
    fragment = _sound_owner(analysis, statement) if isinstance(statement.form.tree, Assignment) else None
    scopes = scopes_of(analysis, fragment.name) if fragment else []
    return list(replay.in_fragment(statement, scopes[0]).calls()) if scopes else []


def _sound_owner(analysis: Analysis, statement: Statement) -> Fragment | None:
    """The fragment whose body has this statement, if the statement can be evaluated."""
    for fragment in analysis.definitions.fragments.values():
        if fragment.body and statement in fragment.body:
            return fragment if analysis.checks.of(fragment).sound[fragment.body.index(statement)] else None
    return None


def scopes_of(analysis: Analysis, name: str) -> list[dict[str, Value]]:
    """The values of a fragment's parameters and locals: under its contract, or else at its distinct calls."""
    fragment = analysis.definitions.fragments.get(name)
    with deep_recursion():
        return analysis.derived(fragment, lambda: _scopes(analysis, fragment)) if fragment else []


def _scopes(analysis: Analysis, fragment: Fragment) -> list[dict[str, Value]]:
    contract = fragment.contract
    if contract and contract.parameters and contract.fixes_ranks and (expansion := prove(fragment, analysis.checks)[1]):
        return [expansion.names]
    replay = Replay(analysis)
    bodies: dict[Trace, None] = {}
    for index in _calling_statements(analysis, fragment):
        if len(bodies) < MOST_SCOPES and (trace := replay.in_graph(index)):
            calls = trace.calls_at_any_depth()
            bodies.update({call.body: None for call in calls if call.callee is fragment and call.body})
    return [body.scope for body in bodies][:MOST_SCOPES]


def _calling_statements(analysis: Analysis, fragment: Fragment) -> list[int]:
    """The first statements of the graph that reach a fragment, without those that repeat another's arguments."""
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
    first = sorted(distinct.values())[:_MOST_CALLERS]
    return [index for index in first if not callers.isdisjoint(called_by(statements[index]))]


def local_types(analysis: Analysis, name: str) -> dict[str, Type]:
    """The declared or inferred type of each parameter and local of a fragment."""
    fragment = analysis.definitions.fragments.get(name)
    with deep_recursion():
        return analysis.checks.of(fragment).types if fragment else {}
