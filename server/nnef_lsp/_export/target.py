"""What the export has to know of the implementation that it writes for."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from enum import IntEnum
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from nnef_lsp._analysis import Analysis
from nnef_lsp._container import TensorHeader
from nnef_lsp._dims import Facts
from nnef_lsp._ir.graph import Argument, Arguments, Step, TensorRef
from nnef_lsp._ops.dialect import Dialect

Rewrite: TypeAlias = Callable[..., Argument]
"""Takes the builder and then the arguments by name. One that serves several operations takes `operation` between.

Each rewrite declares the types of its own parameters. They follow from the signature of its operation, and the call
that picks a rewrite by name cannot check them.
"""


class Doubt(IntEnum):
    """For which extents of a tensor the target may have other formulas than ours."""

    NONE = 0
    FORMULAS = 1
    NUMBERS_TOO = 2


Doubts: TypeAlias = Mapping[TensorRef, Doubt]


class ExportTarget(ABC):
    """One implementation that a model can be exported for. Code asks for its policies, and never for its name."""

    name: str
    dialect: Dialect
    """The dialect of the export."""
    newest_release: str | None = None
    """None if a check cannot tell its releases apart."""
    rewrites: Mapping[str, Rewrite]
    """By standard operation, what to write where the target would refuse or misread a call."""
    defines_its_dialect: bool
    """Whether it reads every valid file of its dialect rightly, so that nothing in such a file needs a rewrite."""
    keeps_symbols: bool
    """Whether extents can stay symbolic. Those of variables never can."""
    why_sizes_are_fixed: str
    """The start of the message about a symbol that needs a size."""
    calls_custom_operations: bool
    """Whether it loads a standard model that calls a fragment without a body."""
    orders_inputs_by_statement: bool
    """Whether the order of the inputs is that of their statements. If not, it is that of the graph's header."""
    output_may_be_input: bool

    def rewrites_without_obstacle(self, operation: str, arguments: Arguments, doubts: Doubts) -> bool:
        """Whether the rewrite of a call has to run though `check --target` finds nothing."""
        return False

    def mended_attributes(self, step: Step, facts: Facts) -> Arguments:
        """For a step in the target's own dialect: attributes that mean the same, where it refuses the written ones."""
        return {}

    def doubt(self, step: Step, doubts: Doubts) -> Doubt:
        """The doubt about the results of a step, given that about its operands."""
        return Doubt.NONE

    def declarations(self, source: Analysis, steps: Sequence[Step], least_sizes: Mapping[str, int]) -> list[str]:
        """The `extension` statements of its own that the export has to add. `least_sizes` has the export's symbols."""
        return []

    def assertions(self, source: Analysis, symbols: Collection[str]) -> list[str]:
        """The statements that have to follow the source's own extensions. `symbols` are those of the export."""
        return []

    @abstractmethod
    def reads_as_stored(self, header: TensorHeader, source: Dialect) -> bool:
        """Whether a tensor file can be copied."""

    @abstractmethod
    def storable(self, array: NDArray[np.generic]) -> NDArray[np.generic]:
        """The items of a tensor file that cannot be copied, in a type that the target reads."""


class Route(NamedTuple):
    """The dialect that an export starts from, and the target that it is for."""

    source: Dialect
    target: ExportTarget

    @property
    def keeps_dialect(self) -> bool:
        return self.source is self.target.dialect

    @property
    def is_verbatim(self) -> bool:
        """Whether the target reads the source as it is, so that only sizes and flattening change the text."""
        return self.keeps_dialect and self.target.defines_its_dialect

    @property
    def starts_from_standard(self) -> bool:
        return self.source.has_whole_standard

    @property
    def restates_in_standard(self) -> bool:
        """Whether the source's calls have meanings that the target lacks, and are all written anew as standard ones."""
        return not self.starts_from_standard and not self.is_verbatim

    @property
    def decodes_weights(self) -> bool:
        """Whether `graph.quant` is a hint in the source, but would make the target compute on integers."""
        return self.target.dialect.quant_decides_types and not self.source.quant_decides_types
