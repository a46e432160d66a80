"""What applying an operation gives back, and what a rule may ask of the analysis that applies it."""

from collections.abc import Mapping
from typing import Literal, NamedTuple, Protocol

from nnef_lsp._codes import Code, Severity
from nnef_lsp._codes.code import Cause
from nnef_lsp._dims import Condition, Dim, Facts
from nnef_lsp._ops.dialect import Dialect
from nnef_lsp._ops.element_types import ElementType
from nnef_lsp._ops.releases import Releases
from nnef_lsp._ops.signature import Signature
from nnef_lsp._ops.values import Tensor, Value


class Place(NamedTuple):
    """An argument, or an item of it: `Place("padding", (1, 0))`."""

    parameter: str
    path: tuple[int, ...] = ()


class Side(NamedTuple):
    """An extent that takes part in a fault. The analysis traces it back to where it was last changed."""

    tensor: Place
    axis: int
    extent: Dim


class Conversion(NamedTuple):
    """Casts that may mend a fault: these operands, each to this type."""

    to: ElementType
    operands: tuple[Place, ...]
    is_mask: bool = False
    """The operands are flags for a mask that is added to scores. A cast would add 1 or 0, and so hide nothing."""


class Fault(NamedTuple):
    """Something wrong with a call, in terms of its parameters. The analysis finds the text that they stand for."""

    code: Code
    message: str
    """`{0}`, `{1}`... stand for the user's names of `subjects`. No other braces are special."""
    at: Place | None = None
    """The smallest thing that is wrong; None for the whole call."""
    subjects: tuple[Place, ...] = ()
    sides: tuple[Side, ...] = ()
    severity: Severity | None = None
    help: str = ""
    replacement: str | None = None
    """Text that mends the fault when it replaces the text at `at`."""
    cause: Cause | None = None
    refused_by: Releases = ()
    """For a warning: the releases of tract that are sure to refuse the model. If the target names a release, the
    warning becomes an error for these, and is dropped for the others."""
    typed: tuple[tuple[Place, ElementType], ...] = ()
    """The operands whose element types take part in it. The analysis traces each type back to where it was set."""
    conversions: tuple[Conversion, ...] = ()
    """The best first."""

    @property
    def is_error(self) -> bool:
        return (self.severity or self.code.severity) == "error"

    def when_run(self) -> "Fault":
        """The fault as one that tract meets only in a run. The analysis makes it an error if an output needs it."""
        return self._replace(severity="hint", cause="refused-when-run")

    @property
    def message_with_parameters(self) -> str:
        """The message for a call that has no text, with the names of the parameters for its subjects."""
        message = self.message
        for position, subject in enumerate(self.subjects):
            message = message.replace(f"{{{position}}}", subject.parameter)
        return message


class Demand(NamedTuple):
    """A condition on symbols that the operation needs and that was not obviously true."""

    condition: Condition
    fault: Fault
    """What to report if it never holds. For other verdicts the analysis adds the condition and a size that fails."""
    kind: Literal["size", "fit", "proof"]
    """`size` only asks for a large enough input, and joins `requires` silently. `fit` is a warning when it holds for
    some sizes only. `proof` is then an error: tract refuses to load what it cannot prove."""
    compared: tuple[Dim, ...] = ()
    """The extents whose values at a failing size are worth showing."""
    unless: Condition = False
    """If this can be proved, with the help of earlier demands, the demand is dropped: an extent of 1 broadcasts."""


class Effect(NamedTuple):
    """All that a rule works out for one call."""

    result: Value
    """A `Tensor`, a `tuple` of them or a `Group` of results. `UNKNOWN` where even the count of tensors is unknown."""
    faults: tuple[Fault, ...] = ()
    demands: tuple[Demand, ...] = ()
    macs: Dim = 0
    notes: tuple[tuple[Place | None, str], ...] = ()
    """Markdown for hover on an argument or the call: what the conventions come to here. Only if `Host.explain`."""
    repeated: tuple[Tensor, Dim] | None = None
    """For an array of like tensors whose count is symbolic, unknown or huge: one of them, and the count."""


class Host(Protocol):
    """The analysis that applies a rule, as far as the rule may ask things of it."""

    @property
    def facts(self) -> Facts:
        """The file's assumptions."""

    @property
    def dialect(self) -> Dialect: ...

    @property
    def explain(self) -> bool: ...

    def is_symbolic(self, extent: Dim) -> bool:
        """Whether tract too sees a formula. It sees a number where the symbols are only those of shape comments."""

    def fragment(self, name: str) -> Signature | None:
        """A fragment of the file, for `scan`."""

    def call_fragment(self, name: str, arguments: Mapping[str, Value]) -> dict[str, Value]:
        """Evaluates a fragment, and gives its results by name. The host reports the body's faults and demands."""

    @property
    def body_macs(self) -> Dim:
        """The multiply-adds of the body that `call_fragment` last evaluated."""

    def submodel(self, label: str, inputs: tuple[Tensor, ...]) -> tuple[Tensor, ...] | None:
        """The outputs of a nested model, if it is there."""

    def resource(self, label: str, key: str) -> Value:
        """A value from a JSON file of the model, or `UNKNOWN`."""
