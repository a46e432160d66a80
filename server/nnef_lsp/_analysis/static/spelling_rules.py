"""Checks of how a statement is spelt: keywords as names, missing extensions, and operators that group unclearly."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from nnef_lsp._analysis.diagnostics import Finding, missing_extension
from nnef_lsp._codes.language import INVALID_NAME, MISSING_EXTENSION
from nnef_lsp._codes.shapes import UNCLEAR_STANDARD
from nnef_lsp._syntax.flat import OPERATORS, beyond_flat_syntax
from nnef_lsp._syntax.statement import Form, Statement
from nnef_lsp._syntax.tree import (
    KEYWORDS,
    Assignment,
    Binary,
    Call,
    Comprehension,
    Name,
    Node,
    Tuple,
    Unary,
    walk,
)


def keyword_faults(statement: Statement, names: Iterable[Name]) -> Iterator[Finding]:
    for name in names:
        if statement.slots[name.slot] in KEYWORDS:
            yield Finding(INVALID_NAME, "`{0}` is a keyword, so it cannot be a name", name, (name,))


def extended_name_faults(form: Form, names: Iterable[Name]) -> Iterator[Finding]:
    for name in names:
        if name.slot in form.extended:
            yield Finding(INVALID_NAME, 'a name written as `i"..."` is tract\'s, not standard NNEF', name)


def spelling_faults(form: Form, assignment: Assignment, has_operators: bool) -> Iterator[Finding]:
    if not has_operators and (beyond := beyond_flat_syntax(assignment.value)):
        what = "a nested call" if isinstance(beyond, Call) and beyond is not assignment.value else "this expression"
        yield missing_extension(MISSING_EXTENSION, what, OPERATORS, beyond)
    if isinstance(assignment.value, Tuple) and not assignment.value.parenthesized:
        message = "the Khronos parser reads a tuple on the right side only in parentheses"
        yield Finding(UNCLEAR_STANDARD, message, assignment.value)
    open_unary: dict[Node, Unary | None] = {}
    for node in reversed(list(walk(assignment))):
        if isinstance(node, Name):
            yield from extended_name_faults(form, [node])
        elif isinstance(node, Comprehension) and any(isinstance(target, Tuple) for target, _ in node.iterators):
            yield Finding(UNCLEAR_STANDARD, "the standard's iterators are single names, not tuples", node)
        elif isinstance(node, Unary):
            open_unary[node] = None if node.operator.text == "+" else node
        elif isinstance(node, Binary):
            yield from _grouping_faults(node, open_unary)


def _grouping_faults(node: Binary, open_unary: dict[Node, Unary | None]) -> Iterator[Finding]:
    """Reports operators that the Khronos parser may group differently than the standard does.

    That parser applies a unary operator to all that follows it. `open_unary` maps each expression that has been seen to
    a unary operator in it that no parenthesis closes, unless that operator is already reported.
    """
    operator, unary = node.operator.text, open_unary.get(node.left)
    if operator == "^" and isinstance(node.left, Binary) and node.left.operator.text == "^":
        message = "the standard does not say how powers group; like the Khronos parser, we start on the left"
        yield Finding(UNCLEAR_STANDARD, message, node, help="add parentheses")
    # -(a * b) and (-a) * b are the same.
    if unary and (operator not in ("*", "/") or unary.operator.text == "!"):
        message = (
            f"the Khronos parser applies this `{unary.operator.text}` to all that follows it, past the `{operator}`"
        )
        yield Finding(UNCLEAR_STANDARD, message, unary, help="put it in parentheses")
        unary = None
    open_unary[node] = unary or open_unary.get(node.right)
