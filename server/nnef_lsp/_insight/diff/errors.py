"""The changes in a model with errors. What only follows from an edit elsewhere is left out."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence

from nnef_lsp._dims import UNKNOWN
from nnef_lsp._insight.diff.alignment import GraphAlignment
from nnef_lsp._insight.diff.change import Change, ChangeSite
from nnef_lsp._insight.diff.interface import interface_changes
from nnef_lsp._insight.diff.nodes import NodeGraph
from nnef_lsp._insight.diff.texts import text_without_names
from nnef_lsp._ir.graph import Step, TensorRef
from nnef_lsp._ir.queries import known_ahead
from nnef_lsp._syntax.statement import code_tokens


def with_errors_told(aligned: GraphAlignment, changes: Sequence[Change]) -> Iterator[Change]:
    """Says where a change is in a statement that is not understood, and drops it if the cause lies before it."""
    if not changes or not any(map(_has_gaps, (aligned.old, aligned.new))):
        yield from changes
        return
    old, new = _Statements(aligned.old, "old"), _Statements(aligned.new, "new")
    causes = [
        it for it in changes if not (old.only_knows_less(it, it.old, new) or new.only_knows_less(it, it.new, old))
    ]
    # If no cause is left, the consequences are all that shows a difference.
    for change in causes if causes or any(interface_changes(aligned)) else changes:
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


def _has_gaps(side: NodeGraph) -> bool:
    """Some errors fail no step, and only leave a shape unknown."""
    return side.is_broken or any(_gaps(tensor)[0] for tensor in side.graph.producers)


class _Statements:
    """The statements of one model, by their indices."""

    def __init__(self, side: NodeGraph, title: str) -> None:
        self._side, self.title = side, title
        self._statements = side.graph.document.statements
        self.opaque = {step.statement: step for step in side.graph.steps if step.failure}
        self._steps: dict[int, list[Step]] = {}
        for step in side.graph.steps:
            self._steps.setdefault(step.statement, []).append(step)
        self._named = {each.identifier: each for each in side.graph.producers if each.identifier}
        ahead = side.graph.derived(known_ahead)
        self._constants, self._extents = ({it.identifier for it in found} for found in (ahead.constants, ahead.extents))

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

    def only_knows_less(self, change: Change, site: ChangeSite, other: _Statements) -> bool:
        """Whether the change is only that an error leaves sizes to be computed which the other model knows ahead."""
        if change.kind == "operand" or not site.statements or not all(self._is_in(other, at) for at in site.statements):
            return False
        steps = [step for at in site.statements for step in self._steps.get(at, ())]
        if self._side.is_broken and change.kind in ("added", "removed"):
            # An opaque statement keeps the arithmetic that it reads.
            names = {each.identifier for step in steps for each in step.results if each.identifier}
            if names <= other._constants | other._extents and not names.isdisjoint(other._extents):
                return True
        return any(
            _gaps(each) > _gaps(theirs)
            for step in steps
            for each in step.operands
            if each.identifier and (theirs := other._named.get(each.identifier))
        )

    def _is_in(self, other: _Statements, at: int) -> bool:
        """Whether the other model has this very statement."""
        found = (other._named.get(name) for name in self._statements[at].assigned_names)
        producers = other._side.graph.producers
        return any(each and other._tokens(producers[each].statement) == self._tokens(at) for each in found)


def _gaps(tensor: TensorRef) -> tuple[bool, bool]:
    """Whether its shape is unknown, and whether its items are. Only those of whole numbers matter."""
    shape, items = tensor.inferred.shape, tensor.inferred.items
    lacks_items = tensor.inferred.type == "integer" and (items is None or UNKNOWN in items)
    return shape is None or UNKNOWN in shape, lacks_items


def _reads_unknown(step: Step) -> bool:
    tensors = [each.inferred for each in step.operands]
    return any(each.shape is None or UNKNOWN in (*each.shape, *(each.items or ())) for each in tensors)
