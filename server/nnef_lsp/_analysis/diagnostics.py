"""A fault as the passes find it, and as a user sees it."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from nnef_lsp._codes import Code, Severity
from nnef_lsp._dims import Condition, Dim
from nnef_lsp._syntax.statement import Statement
from nnef_lsp._syntax.tree import Literal, Node


class Spot(NamedTuple):
    """A node of a statement, or an item inside a literal array."""

    node: Node
    path: tuple[int, ...] = ()

    def span(self, statement: Statement) -> tuple[int, int]:
        if self.path and isinstance(self.node, Literal):
            return statement.item_span(self.node, self.path)
        return statement.span(self.node)


class Extent(NamedTuple):
    """One side of a mismatch."""

    tensor: Spot
    axis: int
    extent: Dim


class Finding(NamedTuple):
    """Holds no name and no offset of its statement, so that all statements of one form can share it."""

    code: Code
    message: str
    """`{0}`, `{1}`... stand for the text of `subjects`."""
    at: Node | Spot | tuple[int, int] | None = None
    """A pair is a span of the statement's text; None is the whole statement."""
    subjects: tuple[Node | Spot | str, ...] = ()
    severity: Severity | None = None
    help: str = ""
    replacement: str | None = None
    sides: tuple[Extent, ...] = ()
    inner: Placed | None = None
    """For a finding on the call of a fragment: the place in a body where it arose."""
    related: tuple[Placed, ...] = ()
    condition: Condition | None = None
    verdict: tuple[str, str] = ("", "")
    """What the prover puts before and after the message."""

    @property
    def level(self) -> Severity:
        return self.severity or self.code.severity


class Placed(NamedTuple):
    statement: Statement
    finding: Finding


class Need(NamedTuple):
    """A demand, with its place. The other fields are as in `Demand`."""

    condition: Condition
    finding: Finding
    kind: str
    compared: tuple[Dim, ...] = ()
    unless: Condition = False


class Related(NamedTuple):
    start: int
    end: int
    message: str


class Diagnostic(NamedTuple):
    code: Code
    severity: Severity
    message: str
    start: int
    end: int
    help: str = ""
    related: tuple[Related, ...] = ()
    """Other places, always in the graph's file."""
    replacement: str | None = None
    """Text that mends the fault when it replaces the span."""
    condition: Condition | None = None
    """For a verdict on symbolic sizes: what has to hold."""
    sides: tuple[tuple[str, int, Dim], ...] = ()
    """For a mismatch: the text, the axis and the extent of each tensor in it."""
    in_quant: bool = False
    """Whether the offsets are those of `graph.quant`."""


def has_error(findings: Iterable[Finding]) -> bool:
    return any(finding.level == "error" for finding in findings)
