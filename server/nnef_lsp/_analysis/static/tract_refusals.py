"""What the standard has and tract lacks, in a file of tract's dialect.

These are warnings: the shapes are still worked out by the standard's rules, and an application may add what is missing.
"""

from __future__ import annotations

from collections.abc import Iterator

from nnef_lsp._analysis.diagnostics import Finding
from nnef_lsp._analysis.static.types import is_nested_tensor
from nnef_lsp._codes.shapes import DEPRECATED
from nnef_lsp._codes.tract import IGNORED_BY_TRACT, REFUSED_BY_TRACT
from nnef_lsp._ops.registry import Operation
from nnef_lsp._ops.tract import LACKING
from nnef_lsp._syntax import tree
from nnef_lsp._syntax.statement import Statement
from nnef_lsp._syntax.tree import type_parts

_COUNTERPARTS = {
    "rcp": "recip",
    "gather": "tract_core_gather",
    "cast": "tract_core_cast",
    "silu": "tract_core_silu",
    "split": "slice",
    "add_n": "add",
}
_SPELT_OUT = {"-": "neg", "!": "not", "&&": "and", "||": "or"}
_FORMS = {tree.Conditional: "`if ... else`", tree.Comprehension: "`for ... yield`", tree.Range: "range as a subscript"}


def _refusal(message: str, node: tree.Node, instead: str | None = None) -> Finding:
    return Finding(REFUSED_BY_TRACT, message, node, severity="warning", help=f"use `{instead}`" if instead else "")


def call_refusals(call: tree.Call, operation: Operation) -> Iterator[Finding]:
    name = operation.name
    if name in LACKING:
        finding = _refusal(f"tract has no `{name}`", call.name, _COUNTERPARTS.get(name))
        yield finding._replace(replacement="recip") if name == "rcp" else finding
    elif name.startswith("tract_") and (advice := operation.deprecated):
        severity = "warning" if "removed" in advice else DEPRECATED.severity
        yield Finding(DEPRECATED, f"`{name}` is deprecated", call.name, severity=severity, help=advice)
    if operation.positional and name in ("sub", "div", "pow", "lt", "le", "gt", "ge"):
        written = [argument.name and argument.name.text for argument in call.arguments]
        if written[:1] == ["y"]:
            message = f"tract ignores the names of the arguments of `{name}`, and takes this one for `x`"
            yield Finding(IGNORED_BY_TRACT, message, call.arguments[0], help="put `x` first")


def header_refusals(header: tree.Header, statement: Statement) -> Iterator[Finding]:
    for spec in filter(None, (each.type for each in (*header.parameters, *header.results))):
        if any(map(is_nested_tensor, type_parts(spec.type))):
            yield _refusal("tract has no tensors of tensors, arrays or tuples", spec)
    for default in filter(None, (each.default for each in header.parameters)):
        if any(_is_computed(part, statement) for part in tree.walk(default)):
            yield _refusal("tract takes only a literal as a default", default)


def _is_computed(node: tree.Node, statement: Statement) -> bool:
    if isinstance(node, tree.Name):
        return not _is_number(node, statement)
    return isinstance(
        node, tree.Binary | tree.Call | tree.Conditional | tree.Comprehension | tree.Subscript | tree.Range
    )


def _is_number(node: tree.Node, statement: Statement) -> bool:
    """Whether tract reads it as a literal, which it does with `inf` too."""
    return isinstance(node, tree.Literal) or (isinstance(node, tree.Name) and statement.slots[node.slot] == "inf")


def syntax_refusal(node: tree.Node, statement: Statement) -> Finding | None:
    """A call that gets here is one of the standard's built-in functions."""
    if isinstance(node, tree.Unary):
        sign, operand = node.operator.text, node.operand
        while isinstance(operand, tree.Binary):
            operand = operand.left
        if sign != "-" or not _is_number(operand, statement):
            return _refusal(f"tract has no unary `{sign}`, except as the sign of a number", node, _SPELT_OUT.get(sign))
    elif isinstance(node, tree.Binary) and (sign := node.operator.text) in ("&&", "||", "in"):
        return _refusal(f"tract has no `{sign}`", node.operator, _SPELT_OUT.get(sign))
    elif isinstance(node, tree.Call):
        instead = "tract_core_shape_of" if node.name.text == "shape_of" else None
        return _refusal(f"tract has no `{node.name.text}(...)`", node.name, instead)
    elif type(node) in _FORMS:
        return _refusal(f"tract has no {_FORMS[type(node)]}", node)
    return None
