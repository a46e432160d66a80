"""The valid syntax that tract refuses or misreads."""

from __future__ import annotations

import re
from collections.abc import Iterator

from nnef_lsp._analysis import ANY, tract_gap
from nnef_lsp._ops.dialect import TRACT
from nnef_lsp._syntax import tree
from nnef_lsp._syntax.statement import Statement, code_tokens
from nnef_lsp._syntax.tree import Node, unwrapped
from nnef_lsp._targets.profile import Obstacle, Span, TypedAssignment, rejects

_UNESCAPED_QUOTE = re.compile(r"""(?<!\\)['"]""")
_CAPITAL_E_WITHOUT_POINT = re.compile(r"(?<![\d.])\d+E")
_ODD_SPACE = re.compile(r"[\f\v]")


def in_tokens(statement: Statement) -> Iterator[tuple[Span, Obstacle]]:
    for token in statement.tokens():
        span = token.start, token.end
        if token.kind == "string" and _UNESCAPED_QUOTE.search(token.text[1:-1]):
            yield span, rejects("tract takes no quote of either kind in a string unless it is escaped")
        elif token.kind in ("number", "array") and _CAPITAL_E_WITHOUT_POINT.search(token.text):
            yield span, rejects("tract takes only a small `e` in a number that has no decimal point")
    if found := _ODD_SPACE.search(statement.text):
        yield found.span(), rejects("tract takes no form feed or vertical tab as white space")
    form = statement.form
    if form.tree is None:
        return
    tokens = code_tokens(statement.text)
    for slot in form.reads:
        if TRACT.reserved_prefix(statement.slots[slot]):
            name = tokens[form.slot_tokens[slot]]
            yield (name.start, name.end), rejects("tract cannot read a name that starts with `inf`, `true` or `false`")


def in_declaration(statement: Statement) -> Iterator[tuple[Node, Obstacle]]:
    header = statement.form.tree
    if not isinstance(header, tree.Header) or header.is_graph:
        return
    for parameter in (*header.parameters, *header.results):
        written = str(parameter.type.type) if parameter.type else ""
        if "tensor<>" in written or "[][]" in written:
            yield parameter, rejects("tract cannot read the types `tensor<>` and `[][]`")
        elif parameter.default:
            start, end = statement.span(parameter.default)
            if re.search(r"[\[(]", statement.text[start + 1 : end]) and "string" not in written:
                yield parameter.default, rejects("tract cannot read a default value with nested arrays or tuples")


def in_assignment(assignment: TypedAssignment) -> Iterator[tuple[Node, Obstacle]]:
    """tract parses every statement, but evaluates only those that are run."""
    root, types = assignment.root, assignment.types
    for node in tree.walk(root.value):
        if isinstance(node, tree.Subscript) and isinstance(node.base, tree.Subscript):
            yield node, rejects("tract cannot read one subscript after another")
        elif assignment.is_run and (gap := tract_gap(node, assignment.statement, types)):
            yield node, Obstacle(gap.effect, gap.message)
    if not assignment.is_run:
        return
    target = unwrapped(root.target)
    if isinstance(target, tree.Array | tree.Tuple):
        if not all(isinstance(item, tree.Name) for item in target.items):
            yield target, rejects("tract cannot assign to nested arrays and tuples")
    elif isinstance(root.value, tree.Call) and types.get(root.value, ANY).kind in ("array", "tuple"):
        yield target, rejects("tract cannot give one name to several results")
