"""The one list of the standard's expressions that tract lacks or reads differently.

It serves the check of tract's own files, and `--target tract` on standard files.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Literal, NamedTuple

from nnef_lsp._analysis.static.types import ANY
from nnef_lsp._syntax import tree
from nnef_lsp._syntax.statement import Statement
from nnef_lsp._syntax.tree import BUILTINS, Node, Type

_COUNTERPARTS = {"-": "neg", "!": "not", "&&": "and", "||": "or", "shape_of": "tract_core_shape_of"}


class TractGap(NamedTuple):
    """An expression that tract cannot evaluate, or to which it gives another value than the standard does."""

    message: str
    at: Node
    """The smallest part of the expression that shows the gap."""
    instead: str | None = None
    """The operation of tract's that does the same."""
    effect: Literal["rejects", "differs"] = "rejects"


def tract_gap(node: Node, statement: Statement, types: Mapping[Node, Type] | None = None) -> TractGap | None:
    """What tract lacks of one node, leaving aside the nodes below it.

    For a standard file, `types` has the static type of each expression. A file of tract's own has no types, and means
    what tract reads, so it has only the gaps that tract rejects.
    """
    match node:
        case tree.Unary():
            return _unary_in_own_file(node, statement) if types is None else _unary_in_standard_file(node)
        case tree.Binary() if (sign := node.operator.text) in ("&&", "||", "in"):
            return TractGap(f"tract has no `{sign}`", node.operator, _COUNTERPARTS.get(sign))
        case tree.Binary() if types is not None:
            return _operator_on(types.get(node, ANY), node.operator)
        case tree.Conditional():
            return TractGap("tract has no `if ... else`", node)
        case tree.Comprehension():
            return TractGap("tract has no `for ... yield`", node)
        case tree.Range():
            return TractGap(f"tract {'has' if types is None else 'takes'} no range as a subscript", node)
        case tree.Call() if (name := node.name.text) in BUILTINS:
            return TractGap(f"tract has no `{name}(...)`", node.name, _COUNTERPARTS.get(name))
    return None


def is_tract_literal(node: Node, statement: Statement) -> bool:
    """Whether tract reads a node as a literal, which it also does with `inf`."""
    return isinstance(node, tree.Literal) or (isinstance(node, tree.Name) and statement.slots[node.slot] == "inf")


def _unary_in_own_file(node: tree.Unary, statement: Statement) -> TractGap | None:
    sign, operand = node.operator.text, node.operand
    # To tract, the `-` of `-2 ^ x` is part of the number.
    while isinstance(operand, tree.Binary):
        operand = operand.left
    if sign == "-" and is_tract_literal(operand, statement):
        return None
    return TractGap(f"tract has no unary `{sign}`, except as the sign of a number", node, _COUNTERPARTS.get(sign))


def _unary_in_standard_file(node: tree.Unary) -> TractGap | None:
    sign = node.operator.text
    if sign == "-" and isinstance(node.operand, tree.Literal):
        return None
    if sign == "-" and isinstance(node.operand, tree.Binary):
        return TractGap("tract applies a sign before `^`, and only to a number", node, effect="differs")
    return TractGap("tract has no unary operators, but for the sign of a number", node, _COUNTERPARTS.get(sign))


def _operator_on(result: Type, operator: tree.Word) -> TractGap | None:
    if result.kind in ("array", "string"):
        message = f"on arrays, tract's `{operator.text}` works item by item, and does not join or repeat"
        return TractGap(message, operator, effect="differs")
    if operator.text == "^" and result.kind == "integer":
        return TractGap("tract has no `^` on integers", operator)
    return None
