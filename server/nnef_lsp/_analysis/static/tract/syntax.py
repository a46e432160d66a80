"""The expressions, assignments and headers that tract lacks or reads differently."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping

from nnef_lsp._analysis.static.tract.gap import TractGap
from nnef_lsp._analysis.static.types import ANY, is_nested_tensor
from nnef_lsp._ops.registry import Operation
from nnef_lsp._syntax import tree
from nnef_lsp._syntax.statement import Statement, code_tokens
from nnef_lsp._syntax.tree import BUILTINS, Node, Type, type_parts, unwrapped

_COUNTERPARTS = {
    "-": "neg",
    "!": "not",
    "&&": "and",
    "||": "or",
    "shape_of": "tract_core_shape_of",
    "rcp": "recip",
    "gather": "tract_core_gather",
    "cast": "tract_core_cast",
    "silu": "tract_core_silu",
    "split": "slice",
    "add_n": "add",
}
SEVERAL_RESULTS = TractGap("tract cannot give one name to several results", help="write a name for each result")


def _advice(missing: str) -> str:
    """Names the operation of tract's that does the same, if there is one."""
    return f"use `{_COUNTERPARTS[missing]}`" if missing in _COUNTERPARTS else ""


def missing_operation(name: str) -> TractGap:
    """The gap for a call of an operation that has the trait `tract_lacks`."""
    return TractGap(f"tract has no `{name}`", help=_advice(name))


def missing_body(name: str) -> TractGap:
    return TractGap(f"tract cannot call `{name}`, which has no body")


def empty_steps(call: tree.Call, operation: Operation) -> TractGap | None:
    """The gap for a `stride = []` in a slice, which to the standard is the same as none."""
    for argument in call.arguments:
        is_empty = isinstance(argument.value, tree.Array) and not argument.value.items
        if is_empty and argument.name and operation.traits.attribute_forms.get(argument.name.text) == "steps":
            message = f"tract aborts on an empty `{argument.name.text}` in `{operation.name}`"
            return TractGap(message, argument, "leave the argument out")
    return None


def header_gaps(header: tree.Header, statement: Statement) -> Iterator[TractGap]:
    """The gaps in the header of a fragment or a graph. tract parses a header whether or not anything calls it."""
    for parameter in (*header.parameters, *header.results):
        if parameter.type and header.is_graph:
            yield TractGap("tract takes neither types nor extents in the header of a graph", parameter)
        elif parameter.type and any(map(is_nested_tensor, type_parts(parameter.type.type))):
            yield TractGap("tract has no tensors of tensors, arrays or tuples", parameter.type)
        elif parameter.type and re.search(r"tensor<>|\[]\[]", str(parameter.type.type)) and not parameter.type.bare:
            yield TractGap("tract cannot read the types `tensor<>` and `[][]`", parameter)
        elif parameter.default and any(_is_computed(part, statement) for part in tree.walk(parameter.default)):
            yield TractGap("tract takes only a literal as a default", parameter.default)
        elif parameter.default and _is_nested(parameter.default, statement):
            yield TractGap("tract cannot read a default value with nested arrays or tuples", parameter.default)


def _is_computed(node: Node, statement: Statement) -> bool:
    if isinstance(node, tree.Name):
        return not _is_literal(node, statement)
    return isinstance(
        node, tree.Binary | tree.Call | tree.Conditional | tree.Comprehension | tree.Subscript | tree.Range
    )


def _is_nested(default: Node, statement: Statement) -> bool:
    tokens = code_tokens(statement.text)[default.first : default.last + 1]
    return sum(len(re.findall(r"[\[(]", token.text)) for token in tokens if token.kind != "string") > 1


def target_gap(assignment: tree.Assignment) -> TractGap | None:
    """The gap on the left side of a statement that is run."""
    target = unwrapped(assignment.target)
    if isinstance(target, tree.Array | tree.Tuple) and not all(isinstance(item, tree.Name) for item in target.items):
        return TractGap("tract cannot assign to nested arrays and tuples", target)
    return None


def tract_gap(node: Node, statement: Statement, types: Mapping[Node, Type] | None = None) -> TractGap | None:
    """What tract cannot evaluate of one node, leaving aside the nodes below it.

    For a standard file, `types` has the static type of each expression. A file of tract's own has no types, and means
    what tract reads, so it has only the gaps that tract rejects.
    """
    match node:
        case tree.Unary():
            return _unary_in_own_file(node, statement) if types is None else _unary_in_standard_file(node)
        case tree.Binary() if (sign := node.operator.text) in ("&&", "||", "in"):
            return TractGap(f"tract has no `{sign}`", node.operator, _advice(sign))
        case tree.Binary() if types is not None:
            return _operator_on(types.get(node, ANY), node.operator)
        case tree.Conditional():
            return TractGap("tract has no `if ... else`", node)
        case tree.Comprehension():
            return TractGap("tract has no `for ... yield`", node)
        case tree.Range():
            return TractGap(f"tract {'has' if types is None else 'takes'} no range as a subscript", node)
        case tree.Call() if (name := node.name.text) in BUILTINS:
            return TractGap(f"tract has no `{name}(...)`", node.name, _advice(name))
    return None


def _is_literal(node: Node, statement: Statement) -> bool:
    """Whether tract reads a node as a literal, which it also does with `inf`."""
    return isinstance(node, tree.Literal) or (isinstance(node, tree.Name) and statement.slots[node.slot] == "inf")


def _unary_in_own_file(node: tree.Unary, statement: Statement) -> TractGap | None:
    sign, operand = node.operator.text, node.operand
    # To tract, the `-` of `-2 ^ x` is part of the number.
    while isinstance(operand, tree.Binary):
        operand = operand.left
    if sign == "-" and _is_literal(operand, statement):
        return None
    return TractGap(f"tract has no unary `{sign}`, except as the sign of a number", node, _advice(sign))


def _unary_in_standard_file(node: tree.Unary) -> TractGap | None:
    sign = node.operator.text
    if sign == "-" and isinstance(node.operand, tree.Literal):
        return None
    if sign == "-" and isinstance(node.operand, tree.Binary):
        return TractGap("tract applies a sign before `^`, and only to a number", node, effect="differs")
    return TractGap("tract has no unary operators, but for the sign of a number", node, _advice(sign))


def _operator_on(result: Type, operator: tree.Word) -> TractGap | None:
    if result.kind in ("array", "string"):
        message = f"on arrays, tract's `{operator.text}` works item by item, and does not join or repeat"
        return TractGap(message, operator, effect="differs")
    if operator.text == "^" and result.kind == "integer":
        return TractGap("tract has no `^` on integers", operator)
    return None
