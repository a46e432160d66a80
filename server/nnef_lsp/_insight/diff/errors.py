"""The changes in a model with errors. What only follows from an edit elsewhere is left out."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator

from nnef_lsp._dims import UNKNOWN
from nnef_lsp._insight.diff.alignment import GraphAlignment
from nnef_lsp._insight.diff.change import Change, ChangeSite
from nnef_lsp._insight.diff.nodes import NodeGraph
from nnef_lsp._insight.diff.texts import text_without_names
from nnef_lsp._ir.graph import Step, TensorRef
from nnef_lsp._ir.queries import known_ahead
from nnef_lsp._syntax.statement import code_tokens


def with_errors_told(aligned: GraphAlignment, changes: Iterable[Change]) -> Iterator[Change]:
    """Says where a change is in a statement that is not understood, and drops it if the cause lies before it."""
    old, new = _Statements(aligned.old, "old"), _Statements(aligned.new, "new")
    for change in changes:
        if old.lost_extents(change, change.old, new, change.new) or new.lost_extents(
            change, change.new, old, change.old
        ):
            continue
        was, now = change.old.statement, change.new.statement
        if was is None or now is None or (was not in old.opaque and now not in new.opaque):
            yield change
            continue
        side, at, other, other_at = (new, now, old, was) if now in new.opaque else (old, was, new, now)
        step = side.opaque[at]
        assert step.failure
        is_edited = change.kind == "operand" or old.text(was) != new.text(now)
        is_fed_otherwise = _reads_unknown(step) or not side.kinds_read(at) <= other.kinds_read(other_at)
        if is_edited or other_at in other.opaque or not is_fed_otherwise:
            yield change._replace(message=f"{change.message}; the {side.title} statement {step.failure.reason}")


class _Statements:
    """The statements of one model, by their indices."""

    def __init__(self, side: NodeGraph, title: str) -> None:
        self._side, self.title = side, title
        self._statements = side.graph.document.statements
        self.opaque = {step.statement: step for step in side.graph.steps if step.failure}
        self._steps: dict[int, list[Step]] = {}
        for step in side.graph.steps:
            self._steps.setdefault(step.statement, []).append(step)
        producers, ahead = side.graph.producers, side.graph.derived(known_ahead)
        self._extents = {each.identifier for each in ahead.extents if each.identifier}
        self._known_ahead = {
            each.identifier: producers[each].statement for each in (*ahead.extents, *ahead.constants) if each.identifier
        }

    def text(self, at: int) -> Hashable:
        return text_without_names([self._statements[at]])

    def _tokens(self, at: int) -> list[str]:
        return [token.text for token in code_tokens(self._statements[at].text)]

    def _read(self, at: int) -> Iterator[TensorRef]:
        for step in self._steps.get(at, ()):
            yield from (*step.operands, *step.attribute_sources)

    def kinds_read(self, at: int) -> set[Hashable]:
        """The shapes, types and known items of the tensors that a statement reads."""
        tensors = [(self._side.shape_of(each), each.inferred) for each in self._read(at)]
        return {(shape, it.type, it.dtype, self._side.renamed(it.items)) for shape, it in tensors}

    def lost_extents(self, change: Change, site: ChangeSite, other: _Statements, other_site: ChangeSite) -> bool:
        """Whether the change is only that an error hides the extents which the other model computes ahead."""
        if not self._side.is_broken or not site.statements:
            return False
        if change.kind in ("added", "removed"):
            names = (name for at in site.statements for name in self._statements[at].assigned_names)
            return not other._extents.isdisjoint(names) and all(self._is_known_in(other, at) for at in site.statements)
        if change.kind != "attribute" or site.statement is None or other_site.statement is None:
            return False
        operands = (each for step in self._steps.get(site.statement, ()) for each in step.operands)
        reads_lost = any(each.identifier in other._extents and each.inferred.items is None for each in operands)
        return reads_lost and self._tokens(site.statement) == other._tokens(other_site.statement)

    def _is_known_in(self, other: _Statements, at: int) -> bool:
        """Whether the other model has this very statement, and knows its value before a run."""
        found = (other._known_ahead.get(name) for name in self._statements[at].assigned_names)
        return any(each is not None and other._tokens(each) == self._tokens(at) for each in found)


def _reads_unknown(step: Step) -> bool:
    tensors = [each.inferred for each in step.operands]
    return any(each.shape is None or UNKNOWN in (*each.shape, *(each.items or ())) for each in tensors)
