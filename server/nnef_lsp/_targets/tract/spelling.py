"""Puts the gaps that the analysis lists for tract's text into the form of obstacles."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from nnef_lsp._analysis import (
    ANY,
    SEVERAL_RESULTS,
    TractGap,
    empty_steps,
    header_gaps,
    spelling_gaps,
    target_gap,
    tract_gap,
)
from nnef_lsp._ops.dialect import KHRONOS
from nnef_lsp._ops.registry import Operation
from nnef_lsp._syntax import tree
from nnef_lsp._syntax.statement import Statement
from nnef_lsp._syntax.tree import unwrapped
from nnef_lsp._targets.profile import Obstacle, PlacedObstacle, TypedAssignment


def as_obstacle(gap: TractGap) -> Obstacle:
    return Obstacle(gap.effect, gap.message)


def _placed(gaps: Iterable[TractGap | None]) -> Iterator[PlacedObstacle]:
    return ((gap.at, as_obstacle(gap)) for gap in gaps if gap)


def in_tokens(statement: Statement, is_run: bool) -> Iterator[PlacedObstacle]:
    return _placed(spelling_gaps(statement, KHRONOS, is_run))


def in_declaration(statement: Statement) -> Iterable[PlacedObstacle]:
    header = statement.form.tree
    return _placed(header_gaps(header, statement)) if isinstance(header, tree.Header) else ()


def in_written_call(call: tree.Call, operation: Operation) -> Iterator[PlacedObstacle]:
    return _placed([empty_steps(call, operation)])


def in_assignment(assignment: TypedAssignment) -> Iterator[PlacedObstacle]:
    """tract parses every statement, but evaluates only those that are run."""
    root, types = assignment.root, assignment.types
    if not assignment.is_run:
        return
    yield from _placed(tract_gap(node, assignment.statement, types) for node in tree.walk(root.value))
    yield from _placed([target_gap(root)])
    has_several_results = isinstance(root.value, tree.Call) and types.get(root.value, ANY).kind in ("array", "tuple")
    if has_several_results and isinstance(unwrapped(root.target), tree.Name):
        yield root.target, as_obstacle(SEVERAL_RESULTS)
