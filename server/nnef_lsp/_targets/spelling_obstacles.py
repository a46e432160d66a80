"""Finds the obstacles in the text of a standard file's statement: those of every target, and each target's own."""

from __future__ import annotations

import re
from collections.abc import Iterator

from nnef_lsp._analysis import Analysis, Fragment
from nnef_lsp._syntax import tree
from nnef_lsp._syntax.flat import beyond_flat_syntax
from nnef_lsp._syntax.statement import Statement
from nnef_lsp._targets.obstacles import PROFILES
from nnef_lsp._targets.profile import Obstacle, Span, TypedAssignment, differs, rejects

_LARGEST_INTEGER = 2**31 - 1
_INTEGER = re.compile(r"(?<![\d.])\d+(?![\d.eE])")
_SUSPECT_TEXT = re.compile(r"""[\\\f\v]|\dE|\d{10}|inf|true\w|false\w|"[^"\n]*'|'[^'\n]*\"""")
"""Only a statement with one of these is read token by token. It has to cover what any target looks for in tokens."""


def spelling_obstacles(
    analysis: Analysis, index: int, target: str, fragment: Fragment | None = None, is_run: bool = True
) -> Iterator[tuple[Span, Obstacle]]:
    """The statement is in `fragment`, or else in the graph. It is not run if nothing calls its fragment."""
    profile, statement = PROFILES[target], analysis.document.statements[index]
    root = statement.form.tree
    if _SUSPECT_TEXT.search(statement.text):
        yield from _in_tokens(statement, profile.reader)
        yield from profile.in_tokens(statement)
    found: list[tuple[tree.Node, Obstacle]] = []
    if isinstance(root, tree.Header | tree.Extension):
        found = [*_in_graph_header(root, profile.reader), *profile.in_declaration(statement)]
    elif isinstance(root, tree.Assignment) and not _is_plain(root):
        types = analysis.expression_types(index, fragment)
        assigns_output = fragment is None and any(name in analysis.outputs for name in statement.assigned_names)
        found = list(profile.in_assignment(TypedAssignment(root, statement, types, assigns_output, is_run)))
    yield from ((statement.span(node), obstacle) for node, obstacle in found)


def _is_plain(assignment: tree.Assignment) -> bool:
    return isinstance(assignment.target, tree.Name) and beyond_flat_syntax(assignment.value) is None


def _in_tokens(statement: Statement, reader: str) -> Iterator[tuple[Span, Obstacle]]:
    for token in statement.tokens():
        span = token.start, token.end
        if token.kind == "comment" and statement.text.startswith("\f", token.end):
            yield span, rejects(f"{reader} does not end a comment at a form feed")
        elif token.kind in ("number", "array") and any(
            int(each) > _LARGEST_INTEGER for each in _INTEGER.findall(token.text)
        ):
            yield span, differs(f"{reader} wraps integers at 32 bits")


def _in_graph_header(root: tree.Node, reader: str) -> Iterator[tuple[tree.Node, Obstacle]]:
    if not isinstance(root, tree.Header) or not root.is_graph:
        return
    for parameter in (*root.parameters, *root.results):
        if parameter.type:
            yield parameter, rejects(f"{reader} takes neither types nor extents in the header of a graph")
