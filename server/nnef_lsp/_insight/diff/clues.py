"""Hashes of what surrounds each node, by which the alignment tells like nodes apart. They never decide a change."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import TypeAlias

from nnef_lsp._insight.diff.nodes import DiffNode, NodeGraph

Hashes: TypeAlias = dict[DiffNode, int]
_Neighbours: TypeAlias = Mapping[DiffNode, Sequence[DiffNode]]
_RADIUS = 3


class Surroundings:
    """The hashes of what lies in one direction from each node: towards the inputs, or towards the outputs."""

    def __init__(self, neighbours: _Neighbours) -> None:
        """`neighbours` lists a node after those that it leads to."""
        self.neighbours = neighbours
        self.next = _widened({node: node.form for node in neighbours}, neighbours)
        """Of the node and its neighbours."""
        self.near = self.next
        """Of all within a few steps."""
        for _ in range(_RADIUS - 1):
            self.near = _widened(self.near, neighbours)
        self.whole: Hashes = {}
        """Of all the way to the end."""
        for node, others in neighbours.items():
            self.whole[node] = hash((node.form, *sorted(map(self.whole.__getitem__, others))))


def _widened(hashes: Hashes, neighbours: _Neighbours) -> Hashes:
    of = hashes.__getitem__
    return {node: hash((node.form, *sorted(map(of, others)))) for node, others in neighbours.items()}


class Clues:
    """The hashes for the nodes of both graphs."""

    def __init__(self, old: NodeGraph, new: NodeGraph) -> None:
        nodes = [*old.nodes, *new.nodes]
        self.behind = Surroundings({node: [edge.source for edge in node.edges] for node in nodes})
        self.ahead = Surroundings({node: [reader for _, reader in node.readers] for node in reversed(nodes)})
        self.contents = _last_weights(nodes, self.behind.neighbours, lambda weight: weight.value)
        """Of the values of the last weights that lead to each node."""
        self.labels = _last_weights(nodes, self.behind.neighbours, lambda weight: weight.weight)
        """Of the labels of those weights."""

    def around(self, node: DiffNode) -> tuple[int, int]:
        return self.behind.near[node], self.ahead.near[node]


def _last_weights(nodes: Sequence[DiffNode], sources: _Neighbours, mark: Callable[[DiffNode], Hashable]) -> Hashes:
    """A node that reads no weight takes after its deepest operand, so a residual sum takes after its branch."""
    marks: Hashes = {}
    depths: dict[DiffNode, int] = {}
    for node in nodes:
        own, deepest = [hash(mark(node))] if node.weight else [], (0, 0)
        for source in sources[node]:
            if not source.is_constant:
                deepest = max(deepest, (depths[source] + 1, marks[source]))
            elif marks[source]:
                own.append(marks[source])
        depths[node], marks[node] = deepest[0], hash(tuple(sorted(own))) if own else deepest[1]
    return marks
