"""The valid syntax that the Khronos parser refuses or misreads."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping

from nnef_lsp._analysis import ANY, PRIMITIVES
from nnef_lsp._ops.dialect import KHRONOS
from nnef_lsp._ops.registry import lookup
from nnef_lsp._syntax import tree
from nnef_lsp._syntax.literals import has_integer_beyond
from nnef_lsp._syntax.statement import Statement, code_tokens
from nnef_lsp._syntax.tree import Node, Type, unwrapped
from nnef_lsp._targets.profile import Obstacle, Span, TypedAssignment, differs, minor, rejects

_COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")
_ESCAPED_QUOTE = re.compile(r"""\\['"]""")


def in_tokens(statement: Statement, is_run: bool) -> Iterator[tuple[Span, Obstacle]]:
    """The Khronos parser reads every token, whether or not its statement is run."""
    for token in statement.tokens():
        span = token.start, token.end
        if token.kind == "string" and _ESCAPED_QUOTE.search(token.text[:-1]):
            yield span, rejects("the Khronos parser takes no escaped quote in a string")
        elif token.kind == "comment" and statement.text.startswith("\f", token.end):
            yield span, rejects("the Khronos parser does not end a comment at a form feed")
        elif token.kind in ("number", "array") and has_integer_beyond(token.text, KHRONOS.integer_bits):
            yield span, differs(f"the Khronos parser wraps integers at {KHRONOS.integer_bits} bits")


def in_declaration(statement: Statement) -> Iterator[tuple[Node, Obstacle]]:
    root = statement.form.tree
    if isinstance(root, tree.Header) and root.is_graph:
        for parameter in (*root.parameters, *root.results):
            if parameter.type:
                yield parameter, rejects("the Khronos parser takes neither types nor extents in the header of a graph")
    if isinstance(root, tree.Extension) and root.rest:
        names = statement.text[statement.span(root.name)[0] : statement.span(root.rest)[1]]
        if re.search(r"\w\s+\w", names):
            yield root.rest, rejects("the Khronos parser wants commas between extensions, or a statement each")


def in_assignment(assignment: TypedAssignment) -> Iterator[tuple[Node, Obstacle]]:
    root, statement, types = assignment.root, assignment.statement, assignment.types
    value = unwrapped(root.value)
    if assignment.assigns_output and (isinstance(value, tree.Name) or types.get(value, ANY).kind in PRIMITIVES):
        yield value, differs("for the Khronos parser this defines no tensor, so the output is missing; use `copy(...)`")
    nodes = list(tree.walk(root.value))
    # At the start of a positional argument the parser takes every `<` for a comparison, and elsewhere for a type.
    starts = {node.first for node in nodes if isinstance(node, tree.Argument) and node.name is None}
    for node in nodes:
        if isinstance(node, tree.Call) and node.generic and node.first in starts:
            yield (
                node,
                rejects("the Khronos parser cannot read a type argument at the start of another call's argument"),
            )
        elif isinstance(node, tree.Name) and node.first not in starts and _is_operation_before_less(node, statement):
            yield node, rejects("after the name of an operation, the Khronos parser takes `<` for the start of a type")
        elif obstacle := _in_expression(node, statement, types):
            yield node, obstacle


def _is_operation_before_less(name: tree.Name, statement: Statement) -> bool:
    following = code_tokens(statement.text)[name.last + 1]
    return following.text == "<" and lookup(statement.slots[name.slot], KHRONOS.name) is not None


def _in_expression(node: Node, statement: Statement, types: Mapping[Node, Type]) -> Obstacle | None:
    def kind(operand: Node) -> str:
        return types.get(operand, ANY).kind

    match node:
        case tree.Unary() if node.operator.text == "+":
            return rejects("the Khronos parser has no unary `+`")
        case tree.Unary() | tree.Binary() if node.operator.text in ("!", "&&", "||") and kind(node) == "tensor":
            return rejects("the Khronos parser has no `!`, `&&` or `||` on tensors; call `not`, `and` or `or`")
        case tree.Binary() if node.operator.text in _COMPARISONS and kind(node.left) in ("string", "logical"):
            return rejects("the Khronos parser cannot compare strings or logicals")
        case tree.Binary() if node.operator.text == "*" and kind(node.left) == "string":
            return rejects("the Khronos parser cannot repeat a string")
        case tree.Binary() if any(isinstance(side, tree.Array) and not side.items for side in (node.left, node.right)):
            return rejects("the Khronos parser takes no `[]` as an operand")
        case tree.Subscript() | tree.Range() if kind(node.base) == "string":
            return rejects("the Khronos parser takes no subscript on a string")
        case tree.Subscript() if kind(node.base) == "tuple":
            return differs("for the Khronos parser, a subscript on a tuple gives an array of the remaining items")
        case tree.Range(begin=tree.Literal() as begin, end=tree.Literal() as end):
            bounds = statement.slots[begin.slot], statement.slots[end.slot]
            if all(map(str.isdigit, bounds)) and int(bounds[0]) > int(bounds[1]):
                return rejects("the Khronos parser takes no range that ends before it begins")
        case tree.Call(arguments=(argument,)) if node.name.text == "string" and kind(argument.value) in (
            "scalar",
            "logical",
        ):
            return differs("the Khronos parser spells scalars and logicals in its own way in `string(...)`")
        case tree.Call(arguments=(argument,)) if node.name.text == "integer" and kind(argument.value) == "scalar":
            if not isinstance(argument.value, tree.Literal):
                # Only a negative number is rounded differently, and a sign makes one likely.
                verdict = differs if isinstance(argument.value, tree.Unary) else minor
                return verdict("the Khronos parser rounds `integer(...)` towards zero, the standard down")
    return None
