"""The words for operations, operands and values in the message of a change."""

from __future__ import annotations

from nnef_lsp._insight.diff.nodes import TENSOR, DiffEdge, DiffNode
from nnef_lsp._ir.graph import LITERAL
from nnef_lsp._syntax.tree import Group
from nnef_lsp._wording import counted, shortened

_LONGEST_VALUE = 80


def called(node: DiffNode) -> str:
    """Its operation, with the fragment that its statement calls to get there."""
    name = "a literal" if node.operation == LITERAL else f"`{node.operation.strip('<>') or 'statement'}`"
    return f"{name} in `{node.step.path[0]}`" if node.step and node.step.within else name


def from_to(old: object, new: object) -> str:
    """Of arrays that are too long to show, it gives the first item that differs."""
    place = ""
    is_long = any(isinstance(it, tuple) and len(_spelt(it)) > _LONGEST_VALUE for it in (old, new))
    while is_long and isinstance(old, tuple) and isinstance(new, tuple) and old != new:
        if len(old) != len(new):
            return f"{place and f'at item {place} '}from {counted(len(old), 'item')} to {len(new)}"
        at, old, new = next((at, a, b) for at, (a, b) in enumerate(zip(old, new, strict=True)) if a != b)
        place += f"[{at}]"
    return f"{place and f'first at item {place}, '}from {shown(old)} to {shown(new)}"


def operand_name(edge: DiffEdge | None) -> str:
    """A tensor inside a statement is told by how it is made, as in `matmul(x, w)`."""
    return "nothing" if edge is None else f"`{shortened(_expression(edge, 2), 2 * _LONGEST_VALUE)}`"


def _expression(edge: DiffEdge, depth: int) -> str:
    source = edge.source
    if not source.results:
        return source.name
    if identifier := source.results[edge.result].identifier:
        return identifier
    return f"{source.operation}({', '.join(_expression(each, depth - 1) for each in source.edges)})" if depth else "…"


def shown(value: object) -> str:
    return operand_name(value) if isinstance(value, DiffEdge) else shortened(_spelt(value), _LONGEST_VALUE)


def _spelt(value: object) -> str:
    if isinstance(value, tuple):
        items = ", ".join(map(_spelt, value[:_LONGEST_VALUE]))
        return f"({items})" if isinstance(value, Group) else f"[{items}]"
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str):
        return f"'{value}'"
    return "a tensor" if value is TENSOR else "nothing" if value is None else str(value)
