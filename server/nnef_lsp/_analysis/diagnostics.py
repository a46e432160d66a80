"""The forms that a fault takes on its way to the user.

The passes make a `Finding`, which knows its place only within a statement. With its statement it is `Placed`. A finding
that depends on the sizes of symbols waits in a `Need` until it is judged. `report` words each as a `Diagnostic`.
"""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple, TypeAlias

from nnef_lsp._codes import Code, Severity
from nnef_lsp._codes.code import Cause
from nnef_lsp._dims import Condition, Dim
from nnef_lsp._ops.element_types import ElementType
from nnef_lsp._ops.releases import Releases
from nnef_lsp._syntax.document import Document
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
    """One side of a mismatch: an extent, and the axis and the tensor that it belongs to."""

    tensor: Spot
    axis: int
    extent: Dim


class Typed(NamedTuple):
    """One side of a mismatch of element types: an operand, and its type."""

    tensor: Spot
    dtype: ElementType


class SpotCast(NamedTuple):
    """Casts that may mend a finding: these operands, each to this type."""

    to: ElementType
    operands: tuple[Spot, ...]
    is_mask: bool = False


Where: TypeAlias = Node | Spot | tuple[int, int] | None
"""A place in a statement. A pair is a span of the statement's text, and None is the whole statement."""


class Finding(NamedTuple):
    """A fault in a statement. It holds no names or offsets, so that all statements of one form can share it."""

    code: Code
    message: str
    """`{0}`, `{1}`... stand for the text of `subjects`."""
    at: Where = None
    subjects: tuple[Node | Spot | str, ...] = ()
    severity: Severity | None = None
    help: str = ""
    replacement: str | None = None
    sides: tuple[Extent, ...] = ()
    inner: "Placed | None" = None
    """For a finding on the call of a fragment: the finding in the body that causes it."""
    related: tuple["Placed", ...] = ()
    in_submodel: tuple["Related", ...] = ()
    """For a finding on the call of a submodel: the places in that model's files that lead to its error."""
    condition: Condition | None = None
    """For a verdict on symbolic sizes: what has to hold."""
    prefix: str = ""
    suffix: str = ""
    """What a verdict on symbolic sizes puts before and after the message, such as `fits only if H % 2 == 0: `."""
    cause: Cause | None = None
    extension: str | None = None
    """For a missing extension or registry: what has to follow the keyword `extension`."""
    refused_by: Releases = ()
    """For a warning: the releases of tract that are sure to refuse the model. See `level_for`."""
    typed: tuple[Typed, ...] = ()
    casts: tuple[SpotCast, ...] = ()

    @property
    def level(self) -> Severity:
        return self.severity or self.code.severity

    @property
    def awaits_need(self) -> bool:
        """Whether it is an error if an output needs its statement, and nothing otherwise."""
        return self.severity == "hint" and (self.inner.finding if self.inner else self).cause == "refused-when-run"

    def level_for(self, release: str | None) -> Severity | None:
        """The level if the target names this release of tract. None if the finding does not concern that release."""
        if release is None or not self.refused_by:
            return self.level
        return "error" if release in self.refused_by else None


class Placed(NamedTuple):
    """A finding, with the statement that it is about."""

    statement: Statement
    finding: Finding


class Need(NamedTuple):
    """A condition on symbols that a statement needs, and the finding to report if it fails.

    It is the `Demand` of an operation's rule with places in the text. The other fields are described there.
    """

    condition: Condition
    finding: Finding
    kind: str
    compared: tuple[Dim, ...] = ()
    unless: Condition = False


class SubmodelFile(NamedTuple):
    """A text file of a nested model."""

    name: str
    path: Path | None
    """None if it is in an archive."""
    document: Document


class Related(NamedTuple):
    """Another place that helps to explain a diagnostic."""

    start: int
    end: int
    message: str
    file: SubmodelFile | None = None
    """None for the graph's own file."""


class NamedExtent(NamedTuple):
    """One side of a mismatch, with the text of its tensor."""

    tensor: str
    axis: int
    extent: Dim


class Cast(NamedTuple):
    """Casts that may mend a diagnostic: the operands at these spans, each to this type."""

    to: ElementType
    spans: tuple[tuple[int, int], ...]
    is_mask: bool = False
    """As for a `Conversion`."""


class Diagnostic(NamedTuple):
    """A fault as the user sees it: worded, graded, and with offsets in its file."""

    code: Code
    severity: Severity
    message: str
    start: int
    end: int
    help: str = ""
    related: tuple[Related, ...] = ()
    replacement: str | None = None
    """Text that mends the fault when it replaces the span."""
    condition: Condition | None = None
    """For a verdict on symbolic sizes: what has to hold."""
    sides: tuple[NamedExtent, ...] = ()
    """For a mismatch: the extents that take part in it."""
    in_quant: bool = False
    """Whether the offsets are those of `graph.quant`."""
    cause: Cause | None = None
    extension: str | None = None
    """For a missing extension or registry: what has to follow the keyword `extension`."""
    repeats: int = 0
    """How many more faults like it are not reported by themselves. The message ends with their count."""
    casts: tuple[Cast, ...] = ()
    """For a fault of element types, the best first."""

    @property
    def lone_message(self) -> str:
        """The message without the count of repeats."""
        return self.message.removesuffix(repeats_remark(self.repeats))


def repeats_remark(count: int) -> str:
    return f" (and {count} more like it)" if count else ""


def missing_extension(code: Code, needer: str, extension: str, at: Where) -> Finding:
    """`needer` is the subject of the message: what it is that needs the extension."""
    line = f"`extension {extension};`"
    return Finding(code, f"{needer} needs {line}", at, help=f"add {line}", extension=extension)


def has_error(findings: Iterable[Finding]) -> bool:
    return any(finding.level == "error" for finding in findings)
