"""One change, and the words for the values in it."""

from __future__ import annotations

from typing import Literal, NamedTuple, TypeAlias

from nnef_lsp._insight.diff.nodes import TENSOR, DiffEdge, DiffNode
from nnef_lsp._syntax.tree import Group
from nnef_lsp._wording import shortened

ChangeKind: TypeAlias = Literal["added", "removed", "operation", "attribute", "operand", "weight", "input", "output"]

_LONGEST_VALUE = 80


class ChangeSite(NamedTuple):
    """Where a change is in one model."""

    statement: int | None
    """Its main statement. In the model that lacks what was added or removed, the one where that would be."""
    statements: tuple[int, ...] = ()
    """All that changed in this model."""


def site_of(node: DiffNode) -> ChangeSite:
    return ChangeSite(node.statement, (node.statement,))


class Change(NamedTuple):
    """One difference between two models."""

    kind: ChangeKind
    old: ChangeSite
    new: ChangeSite
    name: str
    """The tensor that it concerns, or the label of a weight."""
    message: str
    gist: str = ""
    """What it shares with the same change in another block, if that is less than the message."""
    size: float = 0.0
    """Of changes with one gist, the largest stands for all."""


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
