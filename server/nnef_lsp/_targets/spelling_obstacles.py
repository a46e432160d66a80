"""Finds the obstacles in the text of a standard file's statement."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache

from nnef_lsp._analysis import Analysis, Fragment
from nnef_lsp._ops.registry import Operation
from nnef_lsp._syntax import tree
from nnef_lsp._syntax.census import is_oddly_spelt
from nnef_lsp._syntax.flat import beyond_flat_syntax
from nnef_lsp._syntax.statement import Form
from nnef_lsp._targets.obstacles import PROFILES
from nnef_lsp._targets.profile import PlacedObstacle, TypedAssignment


def spelling_obstacles(
    analysis: Analysis, index: int, target: str, fragment: Fragment | None = None, is_run: bool = True
) -> Iterator[PlacedObstacle]:
    """The statement is in `fragment`, or else in the graph. It is not run if nothing calls its fragment."""
    profile, statement = PROFILES[target], analysis.document.statements[index]
    root = statement.form.tree
    if is_oddly_spelt(statement):
        yield from profile.in_tokens(statement, is_run)
    for call in _calls_with_empty_arrays(statement.form) if is_run else ():
        if isinstance(callee := analysis.definitions.callee(call.name.text), Operation):
            yield from profile.in_written_call(call, callee)
    if isinstance(root, tree.Header | tree.Extension):
        yield from profile.in_declaration(statement)
    elif isinstance(root, tree.Assignment) and not _is_plain(root, analysis):
        types = analysis.expression_types(index, fragment)
        assigns_output = fragment is None and any(name in analysis.outputs for name in statement.assigned_names)
        yield from profile.in_assignment(TypedAssignment(root, statement, types, assigns_output, is_run))


@lru_cache(maxsize=4096)
def _calls_with_empty_arrays(form: Form) -> list[tree.Call]:
    """Only there can a call differ from one that leaves an argument out, and yet have the same values."""
    calls = [node for node in tree.walk(form.tree) if isinstance(node, tree.Call)] if form.tree else []
    return [
        call
        for call in calls
        if any(isinstance(each.value, tree.Array) and not each.value.items for each in call.arguments)
    ]


def _is_plain(assignment: tree.Assignment, analysis: Analysis) -> bool:
    """Whether it gives one name the one result of a flat call."""
    value = assignment.value
    if not isinstance(assignment.target, tree.Name) or beyond_flat_syntax(value) is not None:
        return False
    callee = analysis.definitions.callee(value.name.text) if isinstance(value, tree.Call) else None
    return callee is None or [result.type.kind for result in callee.signature.results] == ["tensor"]
