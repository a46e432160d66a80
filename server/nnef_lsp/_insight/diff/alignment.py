"""Pairs the nodes of two graphs.

The inputs and outputs are paired first, and each pair then pairs its neighbours. The surest evidence is used up
everywhere before any weaker is tried, so the pairs close in on an edit from both sides before it is judged itself.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping
from functools import partial
from typing import NamedTuple, TypeAlias

from nnef_lsp._dims import Dim, symbol, symbols_of
from nnef_lsp._insight.diff.clues import Clues, Hashes, Surroundings
from nnef_lsp._insight.diff.nodes import DiffNode, NodeGraph, WeightLabel, inputs_of
from nnef_lsp._ir.graph import LoweredGraph, TensorRef

_Pair: TypeAlias = tuple[DiffNode, DiffNode]
_Key: TypeAlias = Callable[[DiffNode, Surroundings], Hashable]
"""Takes a node, and what lies in the direction in which it was reached."""
_Method: TypeAlias = Callable[[DiffNode, DiffNode], None]
"""Takes a pair, and pairs some of the nodes near it."""

_WIDEST_GAP = 24
"""How many unpaired nodes are searched for the other side of an edit."""


class GraphAlignment(NamedTuple):
    """Two graphs, and which of their nodes correspond."""

    old: NodeGraph
    new: NodeGraph
    partners: Mapping[DiffNode, DiffNode]
    """In both directions."""

    def pairs(self) -> Iterator[_Pair]:
        """The old and the new node of each pair that matters to both models, in the new order."""
        for node in self.new.nodes:
            if node.is_live and (partner := self.partners.get(node)) and partner.is_live:
                yield partner, node


def align(
    old: LoweredGraph,
    new: LoweredGraph,
    old_digests: Mapping[WeightLabel, Hashable],
    new_digests: Mapping[WeightLabel, Hashable],
) -> GraphAlignment:
    """The digests are equal for weights whose files hold the same. A weight without a file has none."""
    old_inputs, new_inputs = old.derived(inputs_of), new.derived(inputs_of)
    inputs, outputs = paired_names(old_inputs, new_inputs), paired_names(old.outputs, new.outputs)
    numbers: dict[Hashable, int] = {}
    before = NodeGraph(old, numbers, old_digests, {name: name for name in inputs.values()}, {})
    after = NodeGraph(new, numbers, new_digests, inputs, _renamed_symbols(old_inputs, new_inputs, inputs))
    for side in (before, after):
        side.find_live(trusts_edges=not (before.is_broken or after.is_broken))
    ends = [(before.inputs[was], after.inputs[name]) for name, was in inputs.items()]
    ends += [(before.outputs[was], after.outputs[name]) for name, was in outputs.items()]
    return GraphAlignment(before, after, _Aligner(before, after).partners_from(ends))


def paired_names(old: Mapping[str, object], new: Mapping[str, object]) -> dict[str, str]:
    """The old name for each new one. Names that only one side has are paired in their order."""
    renamed = zip((name for name in new if name not in old), (name for name in old if name not in new), strict=False)
    return {name: name for name in new if name in old} | dict(renamed)


def _renamed_symbols(
    old: Mapping[str, TensorRef], new: Mapping[str, TensorRef], inputs: Mapping[str, str]
) -> dict[str, Dim]:
    """The old symbol for each new one that takes its place in the inputs, if neither model has both."""
    before, after = (
        {
            symbol(name): name
            for tensor in tensors.values()
            for extent in tensor.inferred.shape or ()
            for name in symbols_of(extent)
        }
        for tensors in (old, new)
    )
    renamed: dict[str, Dim] = {}
    for name, was in inputs.items():
        for then, now in zip(old[was].inferred.shape or (), new[name].inferred.shape or (), strict=False):
            if (
                then in before
                and now in after
                and then not in after
                and now not in before
                and then not in renamed.values()
            ):
                renamed.setdefault(after[now], then)
    return renamed


class _Aligner:
    def __init__(self, old: NodeGraph, new: NodeGraph) -> None:
        self._old, self._new = old, new
        self._partners: dict[DiffNode, DiffNode] = {}
        clues = self._clues = Clues(old, new)

        def by(key: _Key, agreeing: Hashes | None = None) -> _Method:
            return partial(self._pair_neighbours, key, agreeing)

        by_values = [
            by(lambda node, _: node.value),
            by(lambda node, _: (clues.around(node), clues.contents[node])),
            by(lambda node, _: (node.form, clues.contents[node] or node)),
        ]
        by_structure = [
            # Labels never choose among neighbours. They only decide from which side like layers are paired first.
            by(lambda node, _: clues.around(node), agreeing=clues.labels),
            by(lambda node, onward: (clues.around(node), onward.whole[node])),
            by(lambda node, _: clues.around(node)),
            by(lambda node, onward: onward.whole[node]),
            by(lambda node, onward: onward.near[node]),
            by(lambda node, _: (node.operation, clues.contents[node] or node)),
            by(lambda node, onward: onward.next[node]),
            by(lambda node, _: (node.form, self._paired_neighbours(node))),
            by(lambda node, _: (node.operation, self._paired_neighbours(node))),
            by(lambda node, _: node.form),
        ]
        self._methods_by_values = len(by_values)
        self._methods = [*by_values, *by_structure, self._bridge_gaps]
        """The surest first."""
        self._waiting: list[deque[_Pair]] = [deque() for _ in self._methods]
        """For each method, the pairs on whose neighbours it is yet to be tried."""

    def partners_from(self, ends: Iterable[_Pair]) -> dict[DiffNode, DiffNode]:
        clues = self._clues
        for old, new in ends:
            self._pair(old, new)
        self._pair_equal_weights()
        self._pair_anywhere(lambda node: self._updates_of_state(node) if node.weight else node)
        self._spread(self._methods_by_values)
        # What lies between two edits may be out of reach, but is often like nothing else in the graph.
        self._pair_anywhere(lambda node: (node.form, clues.contents[node]) if _reads_constant(node) else node)
        self._spread(len(self._methods))
        self._pair_anywhere(clues.around)
        self._spread(len(self._methods))
        self._pair_anywhere(lambda node: node.value if node.weight else node)
        self._pair_anywhere(lambda node: (node.form, node.weight) if node.weight else node)
        self._spread(len(self._methods))
        return self._partners

    def _pair_equal_weights(self) -> None:
        """Values that only one weight of each model has tell it, wherever it is read.

        If its label has gone to another weight, either layers were renumbered or files were mixed up, and its readers
        have to tell which.
        """
        before, after = ([node for node in side.nodes if node.weight] for side in (self._old, self._new))
        in_both = {node.weight for node in before} & {node.weight for node in after}
        by_value = _by_key((node.value, node) for node in before)
        for value, new in _by_key((node.value, node) for node in after).items():
            if new and (old := by_value.get(value)) and (old.weight == new.weight or new.weight not in in_both):
                self._pair(old, new)

    def _updates_of_state(self, node: DiffNode) -> Hashable:
        """States often start from equal values, but are told apart by how their next values are computed."""
        updates = [reader for edge, reader in node.readers if reader.is_update and edge is reader.edges[0]]
        return tuple(sorted(map(self._clues.behind.whole.__getitem__, updates))) or node

    def _pair(self, old: DiffNode, new: DiffNode) -> None:
        if old not in self._partners and new not in self._partners:
            self._partners[old], self._partners[new] = new, old
            self._waiting[0].append((old, new))

    def _spread(self, methods: int) -> None:
        """Pairs neighbours until the first so many methods find no more."""
        level = 0
        while level < methods:
            if not self._waiting[level]:
                level += 1
                continue
            pair, count = self._waiting[level].popleft(), len(self._partners)
            if self._are_open(pair):
                self._methods[level](*pair)
                has_paired = len(self._partners) > count
                if has_paired or level + 1 < len(self._methods):
                    self._waiting[min(level + 1, len(self._methods) - 1)].append(pair)
                level = 0 if has_paired else level

    def _are_open(self, pair: _Pair) -> bool:
        """Whether both have an unpaired neighbour on the same side."""
        is_paired = self._partners.__contains__
        return any(
            not all(map(is_paired, onward.neighbours[pair[0]])) and not all(map(is_paired, onward.neighbours[pair[1]]))
            for onward in (self._clues.behind, self._clues.ahead)
        )

    def _pair_neighbours(self, key: _Key, agreeing: Hashes | None, old: DiffNode, new: DiffNode) -> None:
        paired, behind, ahead = self._partners, self._clues.behind, self._clues.ahead

        def keyed(node: DiffNode) -> list[tuple[Hashable, DiffNode]]:
            found: list[tuple[Hashable, DiffNode]] = [
                ((edge.parameter, edge.position, key(edge.source, behind)), edge.source)
                for edge in node.edges
                if edge.source not in paired
            ]
            found += [
                ((edge.parameter, edge.position, edge.result, key(reader, ahead)), reader)
                for edge, reader in node.readers
                if reader not in paired
            ]
            return found

        self._pair_unique(keyed(old), keyed(new), agreeing)

    def _pair_anywhere(self, key: Callable[[DiffNode], Hashable]) -> None:
        old, new = ([(key(it), it) for it in side.nodes if it not in self._partners] for side in (self._old, self._new))
        self._pair_unique(old, new)

    def _pair_unique(
        self,
        old: Iterable[tuple[Hashable, DiffNode]],
        new: Iterable[tuple[Hashable, DiffNode]],
        agreeing: Hashes | None = None,
    ) -> None:
        """Pairs the nodes whose key no other on their side has. An input or an output is never paired late."""
        before = _by_key(old)
        for key, node in _by_key(new).items():
            if not node or not (other := before.get(key)) or node.role in ("input", "output"):
                continue
            if agreeing is None or agreeing[other] == agreeing[node]:
                self._pair(other, node)

    def _paired_neighbours(self, node: DiffNode) -> Hashable:
        """Equal for two nodes that stand between the same pairs."""
        sides = [
            frozenset(
                frozenset((each, self._partners[each])) for each in onward.neighbours[node] if each in self._partners
            )
            for onward in (self._clues.behind, self._clues.ahead)
        ]
        return tuple(sides) if all(sides) else node

    def _bridge_gaps(self, old: DiffNode, new: DiffNode) -> None:
        """Pairs the likeliest two nodes a few steps away, past what was added, removed or replaced."""
        candidates = []
        for onward in (self._clues.behind, self._clues.ahead):
            old_gap, new_gap = self._unpaired_from(old, onward), self._unpaired_from(new, onward)
            in_turn = _paired_in_turn(old_gap, new_gap)
            candidates += [
                (self._doubt(before, after, onward, near, far, in_turn.get(before) is after), before, after)
                for before, near in old_gap.items()
                for after, far in new_gap.items()
                if before.operation == after.operation and _may_bridge(before, after, max(near, far))
            ]
        if candidates:
            _, before, after = min(candidates, key=lambda candidate: candidate[0])
            self._pair(before, after)

    def _doubt(
        self, old: DiffNode, new: DiffNode, onward: Surroundings, near: int, far: int, is_in_turn: bool
    ) -> tuple[int, bool]:
        """The steps to get there, less the evidence. Names break a tie."""
        hashes = (onward.next, onward.near, onward.whole, self._clues.contents)
        evidence = (old.form == new.form) + sum(each[old] == each[new] for each in hashes) + 2 * is_in_turn
        return max(near, far) + abs(near - far) - evidence, old.name != new.name

    def _unpaired_from(self, start: DiffNode, onward: Surroundings) -> dict[DiffNode, int]:
        """The nearest nodes that are reached through unpaired ones, with their distances."""
        distances, queue = {start: 0}, [start]
        for node in queue:
            for other in onward.neighbours[node]:
                # The weights of a layer are no evidence until that layer is paired.
                is_open = other not in self._partners and (node is start or node.is_constant or not other.is_constant)
                if is_open and other not in distances and len(distances) <= _WIDEST_GAP:
                    distances[other] = distances[node] + 1
                    queue.append(other)
        del distances[start]
        return distances


def _paired_in_turn(old: Collection[DiffNode], new: Collection[DiffNode]) -> dict[DiffNode, DiffNode]:
    """If two whole gaps have equally many nodes of an operation, the first likely is the first, and so on."""
    if max(len(old), len(new)) >= _WIDEST_GAP:
        return {}
    groups: dict[str, tuple[list[DiffNode], list[DiffNode]]] = {}
    for side, nodes in enumerate((old, new)):
        for node in nodes:
            groups.setdefault(node.operation, ([], []))[side].append(node)
    return dict(pair for was, now in groups.values() if len(was) == len(now) for pair in zip(was, now, strict=True))


def _may_bridge(old: DiffNode, new: DiffNode, distance: int) -> bool:
    """Takes two nodes of one operation. Past a gap, their arguments have to agree too."""
    if old.role in ("input", "output") or old.is_constant != new.is_constant:
        return False
    return distance == 1 or old.form == new.form or old.role == "weight"


def _reads_constant(node: DiffNode) -> bool:
    return any(edge.source.is_constant for edge in node.edges)


def _by_key(keyed: Iterable[tuple[Hashable, DiffNode]]) -> dict[Hashable, DiffNode | None]:
    """None for a key that several nodes have."""
    found: dict[Hashable, DiffNode | None] = {}
    for key, node in keyed:
        if found.setdefault(key, node) is not node:
            found[key] = None
    return found
