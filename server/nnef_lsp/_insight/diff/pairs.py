"""Judges each pair by itself and by what it reads, so that nothing that follows an edit counts as one."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import zip_longest

from nnef_lsp._insight.diff.alignment import GraphAlignment
from nnef_lsp._insight.diff.arguments import own_changes, quantiser_change
from nnef_lsp._insight.diff.change import Change, ChangeSite, site_of
from nnef_lsp._insight.diff.nodes import EITHER_OPERAND, TENSOR, DiffEdge, DiffNode
from nnef_lsp._insight.diff.phrases import called, operand_name
from nnef_lsp._insight.diff.regions import Regions


class PairReader:
    """Reads the changes off the pairs, and tells its `regions` how they meet what has no partner."""

    def __init__(self, aligned: GraphAlignment) -> None:
        self._aligned = aligned
        self.regions = Regions(aligned)
        self._corresponding = {(old.value, new.value) for old, new in aligned.pairs()}
        """The values of the pairs that are judged. One that no output needs is not, and vouches for nothing."""

    def changes(self) -> Iterator[Change]:
        aligned, is_resized = self._aligned, False
        for old, new in aligned.pairs():
            name = new.name.partition("/")[0]
            for clause in own_changes(aligned, old, new, is_resized=is_resized):
                yield Change("attribute", site_of(old), site_of(new), name, clause)
            if told := quantiser_change(old, new):
                yield Change("attribute", site_of(old), site_of(new), name, *told)
            yield from self._operand_changes(old, new, name)
            if old.results and new.results and not is_resized:
                is_resized = aligned.old.shape_of(old.results[0]) != aligned.new.shape_of(new.results[0])

    def _correspond(self, old: DiffEdge, new: DiffEdge) -> bool:
        values = old.source.value, new.source.value
        return old.result == new.result and (values[0] == values[1] or values in self._corresponding)

    def _operand_changes(self, old: DiffNode, new: DiffNode, name: str) -> Iterator[Change]:
        if len(old.edges) == len(new.edges) and all(
            was.parameter == now.parameter and self._correspond(was, now)
            for was, now in zip(old.edges, new.edges, strict=True)
        ):
            return
        is_opaque = old.is_opaque or new.is_opaque
        for parameter in [""] if is_opaque else dict.fromkeys(edge.parameter for edge in (*new.edges, *old.edges)):
            before, after = ([it for it in node.edges if is_opaque or it.parameter == parameter] for node in (old, new))
            lost, gained = self._unshared(before, after)
            is_ordered = old.is_opaque == new.is_opaque and any(edge.position for edge in after)
            if is_ordered and not lost and not gained and not all(map(self._correspond, before, after)):
                tensors = "operands" if is_opaque else f"tensors of `{parameter}`"
                message = f"the {tensors} of {called(new)} changed their order"
                yield Change("operand", site_of(old), site_of(new), name, message)
            for was, now in zip_longest(lost, gained):
                yield from self._other_operand(old, new, was, now, name)

    def _unshared(self, old: Sequence[DiffEdge], new: Sequence[DiffEdge]) -> tuple[list[DiffEdge], list[DiffEdge]]:
        lost, gained = list(old), []
        for now in new:
            if shared := next((was for was in lost if self._correspond(was, now)), None):
                lost.remove(shared)
            else:
                gained.append(now)
        return lost, gained

    def _other_operand(
        self, old: DiffNode, new: DiffNode, was: DiffEdge | None, now: DiffEdge | None, name: str
    ) -> Iterator[Change]:
        regions, edge = self.regions, now or was
        assert edge is not None
        before, after = _read_in(old, was), _read_in(new, now)
        alone = [(it.source, other) for it, other in ((was, after), (now, before)) if it and it.source in regions]
        for node, statement in alone:
            regions.place(node, statement)
        if len(alone) == 2:
            regions.replace(alone[0][0], alone[1][0])
        has_literal = None in (was, now) and not _holds_only_tensors(old, new, edge.parameter)
        if has_literal and not (old.is_opaque or new.is_opaque):
            # The arguments show that a number took the place of a tensor, or the other way round.
            for node, _ in alone:
                regions.drop(node)
        elif not alone:
            yield self._operand_change(old, new, was, now, name)
        elif len(alone) == 1 and was and now:
            change, node = self._operand_change(old, new, was, now, name), alone[0][0]
            if regions.is_own_constant(node):
                # A constant that others share took the place of one of its own, or the other way round.
                regions.drop(node)
                yield change
            else:
                regions.note_stand_in(node, now.source if node is was.source else was.source, change)

    def _operand_change(
        self, old: DiffNode, new: DiffNode, was: DiffEdge | None, now: DiffEdge | None, name: str
    ) -> Change:
        edge = now or was
        assert edge is not None
        before, after = _read_in(old, was), _read_in(new, now)
        sites = ChangeSite(before, (before,)), ChangeSite(after, (after,))
        operand = "an operand" if edge.parameter == EITHER_OPERAND else f"`{edge.parameter}`"
        subject = f"the output `{name}`" if new.role == "output" else f"{operand} of {called(new)}"
        gist = f"{subject} {was and was.source.operation} {now and now.source.operation}"
        message = f"{subject} changed {self._from_to(was, now)}"
        return Change("output" if new.role == "output" else "operand", *sites, name, message, gist)

    def _from_to(self, was: DiffEdge | None, now: DiffEdge | None) -> str:
        """One name may stand for other tensors in the two models."""
        before, after = operand_name(was), operand_name(now)
        if was and now and before == after:
            partner = self._aligned.partners.get(now.source)
            if partner and now.result < len(partner.results):
                former = operand_name(now._replace(source=partner))
                if former != before:
                    return f"from {before} to what the old model calls {former}"
            before += f" of old line {self._aligned.old.graph.document.line_number(was.source.statement)}"
            return f"from {before} to another tensor of that name"
        return f"from {before} to {after}"

    @cached_property
    def _arguments_of_calls(self) -> tuple[dict[int, list[DiffEdge]], ...]:
        """For each model and statement, the edges that lead into its fragments from other statements."""
        found: tuple[dict[int, list[DiffEdge]], ...] = {}, {}
        for edges, side in zip(found, (self._aligned.old, self._aligned.new), strict=True):
            for node in side.nodes:
                if node.step and node.step.within:
                    outer = [edge for edge in node.edges if edge.source.statement != node.statement]
                    edges.setdefault(node.statement, []).extend(outer)
        return found

    def told_of_the_call(self, group: Sequence[Change]) -> Sequence[Change]:
        """Takes the changes of one statement. Other arguments of a fragment are told as such, not by its steps."""
        first, aligned = group[0], self._aligned
        old, new = first.old.statement, first.new.statement
        if old is None or new is None or any(change.kind != "operand" for change in group):
            return group
        before, after = (edges.get(at, []) for edges, at in zip(self._arguments_of_calls, (old, new), strict=True))
        call = aligned.new.sole_call(new)
        if not before or len(before) != len(after) or call is None:
            return group
        # Another body or another flag can also make the steps read other tensors, though the call passes the same.
        if aligned.old.text_around_tensors(old) != aligned.new.text_around_tensors(new):
            return group
        others = [(was, now) for was, now in zip(before, after, strict=True) if not self._correspond(was, now)]
        subject = f"an argument of `{call}`"
        told = [first._replace(message=f"{subject} changed {self._from_to(*it)}", gist=subject) for it in others]
        return told or group


def _read_in(node: DiffNode, edge: DiffEdge | None) -> int:
    """The statement that names the operand."""
    return node.statement if edge is None or edge.copied_in is None else edge.copied_in


def _holds_only_tensors(old: DiffNode, new: DiffNode, parameter: str) -> bool:
    """Whether a parameter holds nothing but tensors in both."""
    values = [node.arguments.get(parameter) for node in (old, new)]
    return all(isinstance(value, tuple) and set(value) == {TENSOR} for value in values)
