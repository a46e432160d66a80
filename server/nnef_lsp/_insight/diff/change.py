"""One change, and where it is in both models."""

from __future__ import annotations

from typing import Literal, NamedTuple, TypeAlias

from nnef_lsp._insight.diff.nodes import DiffNode

ChangeKind: TypeAlias = Literal["added", "removed", "operation", "attribute", "operand", "weight", "input", "output"]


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
