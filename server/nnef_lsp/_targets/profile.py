"""What an obstacle is, and the lists that each target keeps of its own."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Literal, NamedTuple, TypeAlias

from nnef_lsp._analysis import Analysis
from nnef_lsp._container import Inventory, TensorFile
from nnef_lsp._ops.registry import Operation
from nnef_lsp._ops.releases import RELEASES, Releases
from nnef_lsp._syntax.document import Document
from nnef_lsp._syntax.statement import Statement
from nnef_lsp._syntax.tree import Assignment, Call, Node, Type
from nnef_lsp._targets.judged_call import JudgedCall


class Obstacle(NamedTuple):
    """Something in a valid model that a target cannot load, or reads differently."""

    effect: Literal["rejects", "differs", "minor"]
    """A minor difference shows only for rare values, or only in the sample executor of the Khronos tools."""
    message: str
    """It names no tensor, so that repeats fold into one report."""
    releases: Releases = RELEASES
    """For an obstacle of tract's, the releases that have it."""
    is_certain: bool = True
    """False for a refusal that shows only at some sizes, and so is never an error."""


def rejects(message: str, releases: Releases = RELEASES) -> Obstacle:
    return Obstacle("rejects", message, releases)


def differs(message: str, releases: Releases = RELEASES) -> Obstacle:
    return Obstacle("differs", message, releases)


def minor(message: str) -> Obstacle:
    return Obstacle("minor", message)


Span: TypeAlias = tuple[int, int]
"""A part of a statement's text."""
ObstaclePlace: TypeAlias = Span | Node | str | None
"""A place in a statement: a span, a node, the call of the operation with this name, or None for all of it."""
PlacedObstacle: TypeAlias = tuple[ObstaclePlace, Obstacle]
"""An obstacle, after its place in a statement."""
LocatedObstacle: TypeAlias = tuple[int, ObstaclePlace, Obstacle]
"""An obstacle, after the index of its statement and its place there."""


class TypedAssignment(NamedTuple):
    """An assignment that is more than one flat call, with what the targets need to know of its surroundings."""

    root: Assignment
    statement: Statement
    types: Mapping[Node, Type]
    assigns_output: bool
    """Whether it is in the graph, and assigns one of the graph's results."""
    is_run: bool
    """False in a fragment that the graph never calls."""


class TargetProfile(NamedTuple):
    """All that one target makes of a standard file."""

    reader: str
    """What messages call the program that reads the file."""
    without_safetensors: Obstacle
    """Says that it cannot load weights from a `.safetensors` file."""
    in_call: Callable[[JudgedCall], Obstacle | None]
    """Judges a call of a shipped operation."""
    in_tokens: Callable[[Statement, bool], Iterable[PlacedObstacle]]
    """Judges a statement for which `is_oddly_spelt` holds, given whether it is run."""
    in_declaration: Callable[[Statement], Iterable[PlacedObstacle]]
    """Judges a header or an `extension` statement."""
    in_assignment: Callable[[TypedAssignment], Iterable[PlacedObstacle]]
    in_tensor_file: Callable[[str, TensorFile], Obstacle | None]
    """Judges the file of a variable, given its label."""
    in_files: Callable[[Inventory], Iterable[Obstacle]]
    """Judges the files that belong to no variable. These obstacles are reported at the first statement."""
    in_custom_call: Callable[[str], Obstacle | None] = lambda name: None
    """Judges a call of the named fragment, which has no body."""
    in_written_call: Callable[[Call, Operation], Iterable[PlacedObstacle]] = lambda call, operation: ()
    """Judges how a call of a shipped operation is written, where that is lost in the values of its arguments."""
    in_model: Callable[[Analysis], Iterable[Obstacle]] = lambda analysis: ()
    """Judges the model as a whole. These obstacles are reported at the header of the graph."""
    in_quant: Callable[[Document], Iterable[LocatedObstacle]] = lambda quant: ()
    """Judges the entries of `graph.quant`. Each index is that of a statement of that file."""
    in_older_releases: Callable[[Analysis], Iterable[LocatedObstacle]] = lambda analysis: ()
    """Finds what only its older releases refuse, in a file of either dialect."""
    in_submodels: Callable[[Analysis], Iterable[LocatedObstacle]] = lambda analysis: ()
    """Finds what it refuses inside the submodels that the graph calls."""
