"""What a run and an export give back."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from nnef_lsp._api.diagnostics import ModelDiagnostic, errors_among, on_one_line
from nnef_lsp._api.errors import NnefError
from nnef_lsp._api.publishing import public
from nnef_lsp._wording import counted

if TYPE_CHECKING:
    from numpy.typing import NDArray

LARGEST_SEED = 2**63 - 1
LONGEST_PULSE = 2**24
LONGEST_TIME_LIMIT = 86_400
PRECISIONS = ("f16", "quant")
RUNTIMES = ("tract", "khronos")
_MOST_SHOWN = 3


def listed_errors(errors: Sequence[ModelDiagnostic]) -> str:
    """The count of some errors and the first few of them, one to a line, for the end of a repr or a message."""
    if not errors:
        return "no errors"
    return "\n  ".join([counted(len(errors), "error") + ":", *map(on_one_line, errors[:_MOST_SHOWN])])


@public
@dataclass(frozen=True, kw_only=True, repr=False)
class ArrayMatch:
    """How an expected array compares with the tensor that it was matched to.

    Attributes:
        tensor: The name of that tensor.
        matched_by: "name", or "value" if the tensor was found by its shape and its items.
        agrees: Whether every item is within the tolerance.
        largest_difference: The largest difference of an item, among those beyond the tolerance if there are any.
        relative_error: The length of the difference over the length of the expected array, both taken as vectors.
        cosine: The cosine of the angle between the two vectors.
    """

    tensor: str
    matched_by: str
    agrees: bool
    largest_difference: float
    relative_error: float
    cosine: float

    def __repr__(self) -> str:
        verdict = f"{'agrees' if self.agrees else 'differs'}, largest difference {self.largest_difference:.4g}"
        return f"<nnef_lsp.ArrayMatch {self.tensor!r} by {self.matched_by}: {verdict}>"


@public
@dataclass(frozen=True, kw_only=True, repr=False)
class PrecisionResult:
    """How a run in a lower precision compares with the run in `f32`.

    An error is the length of the difference over the length of the `f32` tensor, both taken as vectors. For integers
    and flags it is the share of the items that differ.

    Attributes:
        name: "f16" or "quant".
        agrees: Whether the run reached its end, with every output within the limit.
        tensor_errors: The error of each tensor.
        block_errors: The error of the main result of each block, by the names of `Model.summary`.
        largest: For "f16", the ten largest magnitudes in `f32` by tensor, in falling order.
        keep_in_f32: If the outputs differ, the fewest blocks that were found to make them agree when they stay in
            `f32`. Each has the first and last line of each run of its statements that has to.
    """

    name: str
    agrees: bool
    tensor_errors: Mapping[str, float]
    block_errors: Mapping[str, float]
    largest: Mapping[str, float]
    keep_in_f32: Mapping[str, tuple[tuple[int, int], ...]]

    def __repr__(self) -> str:
        state = "agrees" if self.agrees else f"differs, {counted(len(self.keep_in_f32), 'block')} to keep in f32"
        return f"<nnef_lsp.PrecisionResult {self.name}: {state}>"


@public
@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Run:
    """The result of `Model.run`. Its arrays are the caller's own: they share memory with nothing else.

    Attributes:
        completed: Whether the run reached the end of the graph. It can do so and still have errors, such as a NaN.
        diagnostics: The findings of the run, or the errors of the model if those kept it from starting.
        sizes: The size of each symbol.
        kept: The tensors named in `keep`, as far as the run reached them.
        expected: An `ArrayMatch` for each expected array, or None for one that matched no tensor.
        notes: Sentences on the data, such as which inputs and weights were made up.
        precision: What a run with `precision` found. The outputs and the kept tensors are then those of that precision.
    """

    completed: bool
    diagnostics: tuple[ModelDiagnostic, ...]
    sizes: Mapping[str, int]
    kept: Mapping[str, NDArray[Any]]
    expected: Mapping[str, ArrayMatch | None]
    notes: tuple[str, ...]
    precision: PrecisionResult | None
    _outputs: Mapping[str, NDArray[Any]]

    @property
    def errors(self) -> tuple[ModelDiagnostic, ...]:
        """The diagnostics that are errors. A run that did not complete has at least one."""
        return errors_among(self.diagnostics)

    @property
    def outputs(self) -> Mapping[str, NDArray[Any]]:
        """The graph's results by name. If the run did not complete, this raises `NnefError` with the errors."""
        if not self.completed:
            raise NnefError(f"the run did not complete, so it has no outputs; it has {listed_errors(self.errors)}")
        return self._outputs

    def __repr__(self) -> str:
        at = "".join(f", {name} = {size}" for name, size in self.sizes.items())
        state = f"completed with {counted(len(self._outputs), 'output')}" if self.completed else "not completed"
        return f"<nnef_lsp.Run {state}{at}, {listed_errors(self.errors)}>"


@public
@dataclass(frozen=True, kw_only=True, repr=False)
class ExportResult:
    """The result of `Model.export` or `Model.extract`.

    Attributes:
        diagnostics: Why nothing was written. It is empty if the export succeeded.
        files: The files that were written, relative to the folder.
        notes: Sentences on what changed, such as the sizes that symbols were given.
    """

    diagnostics: tuple[ModelDiagnostic, ...]
    files: tuple[str, ...]
    notes: tuple[str, ...]

    @property
    def errors(self) -> tuple[ModelDiagnostic, ...]:
        """The diagnostics that are errors. There is at least one if nothing was written."""
        return errors_among(self.diagnostics)

    def __repr__(self) -> str:
        return f"<nnef_lsp.ExportResult {counted(len(self.files), 'file')} written, {listed_errors(self.errors)}>"
