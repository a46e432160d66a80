"""What only one of the models computes. Each connected piece of that is one change, however large it is."""

from __future__ import annotations

from collections import Counter
from collections.abc import Container, Iterator, Sequence

from nnef_lsp._insight.diff.alignment import GraphAlignment
from nnef_lsp._insight.diff.change import Change, ChangeKind, ChangeSite
from nnef_lsp._insight.diff.nodes import DiffNode, NodeGraph
from nnef_lsp._ir.graph import LITERAL
from nnef_lsp._wording import counted

_MOST_NAMED = 4


class Regions:
    """The unpaired nodes of both models, in groups. One that repeats what a paired node computes is in none."""

    def __init__(self, aligned: GraphAlignment) -> None:
        self._aligned = aligned
        known = {node.value for node in aligned.partners}
        self._leaders = {
            node: node
            for side in (aligned.old, aligned.new)
            for node in side.nodes
            if node.is_live and node.value not in known and node.role not in ("input", "output")
        }
        self._readers_elsewhere: dict[DiffNode, int] = {}
        self._dropped: list[DiffNode] = []
        self._replaced: set[DiffNode] = set()
        self._stand_ins: list[tuple[DiffNode, DiffNode, Change]] = []
        for node in self._leaders:
            for edge in node.edges:
                if edge.source in self._leaders:
                    self._join(node, edge.source)

    def __contains__(self, node: DiffNode) -> bool:
        return node in self._leaders

    def _leader(self, node: DiffNode) -> DiffNode:
        leaders = self._leaders
        while leaders[node] is not node:
            leaders[node] = node = leaders[leaders[node]]
        return node

    def _join(self, first: DiffNode, second: DiffNode) -> None:
        self._leaders[self._leader(first)] = self._leader(second)

    def replace(self, old: DiffNode, new: DiffNode) -> None:
        """Notes that a pair reads the one in the place of the other, so that their groups are one change."""
        self._join(old, new)
        self._replaced |= {old, new}

    def note_stand_in(self, node: DiffNode, other: DiffNode, change: Change) -> None:
        """Notes that a pair reads `node` where the other model has `other`, which is in no group.

        That is mostly how a group is added or removed. Where it is an edit of its own, `change` tells of it.
        """
        self._stand_ins.append((node, other, change))

    def _other_edits(self) -> Iterator[Change]:
        """The operands that were moved to or from a group, in an edit apart from that of the group.

        A group that reads `a`, and is read in the place of `a`, was put in or taken out there. If that or a replacement
        explains the group, any other reader that changed to or from it is an edit of its own.
        """
        if not self._stand_ins:
            return
        partners, leader = self._aligned.partners, self._leader
        reads = {(leader(node), edge.source.value) for node in list(self._leaders) for edge in node.edges}
        explained, unexplained = set(map(leader, self._replaced)), []
        for node, other, change in self._stand_ins:
            if node not in self._replaced and (leader(node), partners.get(other, other).value) in reads:
                explained.add(leader(node))
            else:
                unexplained.append((node, change))
        yield from (change for node, change in unexplained if leader(node) in explained)

    def place(self, node: DiffNode, statement: int) -> None:
        """Notes the statement of the other model that does without the node."""
        self._readers_elsewhere.setdefault(node, statement)

    def is_own_constant(self, node: DiffNode) -> bool:
        """Whether it is made only of weights and literals that the other model lacks."""
        reached, waiting = {node}, [node]
        while waiting:
            if not (each := waiting.pop()).is_constant or each not in self:
                return False
            waiting += {edge.source for edge in each.edges} - reached
            reached.update(edge.source for edge in each.edges)
        return True

    def drop(self, node: DiffNode) -> None:
        """Leaves out the node's group, since another change tells of it."""
        self._dropped.append(node)

    def changes(self) -> Iterator[Change]:
        yield from self._other_edits()
        aligned, dropped = self._aligned, set(map(self._leader, self._dropped))
        groups: dict[DiffNode, tuple[list[DiffNode], list[DiffNode]]] = {}
        for at, side in enumerate((aligned.old, aligned.new)):
            for node in filter(self.__contains__, side.nodes):
                groups.setdefault(self._leader(node), ([], []))[at].append(node)
        kept = [_paired_statements(aligned, side) for side in (aligned.old, aligned.new)] if groups else []
        for leader, (old, new) in groups.items():
            if leader in dropped and all(node.is_constant for node in (*old, *new)):
                continue
            kind: ChangeKind = "operation" if old and new else "removed" if old else "added"
            before, after = _listed(old, kept[0]), _listed(new, kept[1])
            fragment = _fragment_of((*old, *new))
            is_rewritten = before == after and fragment is not None
            if is_rewritten:
                before, after = (_listed(it, {node.statement for node in it}) for it in (old, new))
            message = f"replaced {before} by {after}" if kind == "operation" else f"{kind} {before or after}"
            is_in_kept_call = all(node.statement in kept[at] for at, it in enumerate((old, new)) for node in it)
            if fragment and (is_rewritten or is_in_kept_call):
                message += f" in `{fragment}`"
            sites = self._site(old, new, kept[1]), self._site(new, old, kept[0])
            yield Change(kind, *sites, _main(new or old).name.partition("/")[0], message)

    def _site(self, own: Sequence[DiffNode], others: Sequence[DiffNode], kept: dict[int, int]) -> ChangeSite:
        """`kept` is of the model that has the `others`."""
        if own:
            return ChangeSite(_main(own).statement, tuple(sorted({node.statement for node in own})))
        if (statement := _main(others).statement) in kept:
            return ChangeSite(kept[statement])
        placed = [node for node in others if node in self._readers_elsewhere]
        on_data = [node for node in placed if not node.is_constant]
        return ChangeSite(min(map(self._readers_elsewhere.__getitem__, on_data or placed), default=None))


def _paired_statements(aligned: GraphAlignment, side: NodeGraph) -> dict[int, int]:
    """For each statement that the other model has at least a part of, the statement there."""
    paired = (node for node in side.nodes if node in aligned.partners and node.role != "output")
    return {node.statement: aligned.partners[node].statement for node in paired}


def _main(nodes: Sequence[DiffNode]) -> DiffNode:
    return next((node for node in nodes if not node.is_constant), nodes[0])


def _fragment_of(nodes: Sequence[DiffNode]) -> str | None:
    """The fragment that holds them all, be it the body of a loop."""
    fragments = {node.step.path[0] if node.step and node.step.within else None for node in nodes}
    return fragments.pop() if len(fragments) == 1 else None


def _listed(nodes: Sequence[DiffNode], kept: Container[int]) -> str:
    """Such as "2 `conv`, `relu` and 4 weights". A whole call of a fragment goes by the fragment's name."""
    names: Counter[str] = Counter()
    seen, works_on_data = set(), not all(node.is_constant for node in nodes)
    for node in nodes:
        if node.role != "operation" or node.step is None or (node.is_constant and works_on_data):
            continue
        if not node.step.within or node.statement in kept:
            names[node.operation] += 1
        elif node.statement not in seen:
            seen.add(node.statement)
            names[node.step.path[0]] += 1
    layers = {node.operation for node in nodes if node.step and node.step.macs != 0}
    ranked = sorted(names.items(), key=lambda entry: entry[0] not in layers)
    parts = [_so_many(name, count) for name, count in ranked[:_MOST_NAMED]]
    if others := sum(count for _, count in ranked[_MOST_NAMED:]):
        parts.append(counted(others, "other operation"))
    if weights := sum(node.role == "weight" for node in nodes):
        parts.append(counted(weights, "weight"))
    if not parts:
        return "an input of a loop" if nodes else ""
    return " and ".join(filter(None, (", ".join(parts[:-1]), parts[-1])))


def _so_many(operation: str, count: int) -> str:
    if noun := {LITERAL: "literal", "": "statement"}.get(operation):
        return counted(count, noun)
    return f"`{operation}`" if count == 1 else f"{count} `{operation}`"
