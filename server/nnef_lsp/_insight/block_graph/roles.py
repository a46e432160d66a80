"""What each statement is to a picture: a node, a weight that is listed in its readers, or a detail to hide."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from itertools import groupby
from operator import attrgetter
from typing import Literal, TypeAlias

from nnef_lsp._insight.graph_view import is_weight
from nnef_lsp._ir.graph import LoweredGraph, Step, TensorRef
from nnef_lsp._ir.queries import known_ahead, may_hold_extents

NodeKind: TypeAlias = Literal["input", "operation", "extent", "alias"]
HIDDEN_KINDS = ("extent", "alias")
_LONGEST_CHAIN = 8
"""Exporters cast and reshape a weight a few times. More than that is worth seeing."""


class StatementRoles:
    """Sorts the statements that assign a tensor. One that is `faulty` is never of a hidden kind."""

    def __init__(self, lowered: LoweredGraph, faulty: Collection[int]) -> None:
        self._lowered = lowered
        self._ahead = known_ahead(lowered)
        grouped = {index: list(group) for index, group in groupby(lowered.steps, attrgetter("statement"))}
        self.steps = {index: own for index, own in grouped.items() if any(step.results for step in own)}
        self.weight_chains: dict[int, tuple[int, ...]] = {}
        """For a statement that only gives a weight, or casts or reshapes one: all from the variable up to itself."""
        self.kinds: dict[int, NodeKind] = {}
        """The other statements, which are the nodes, in order."""
        read = {self.source(tensor) for index in self.steps for tensor in lowered.mentions[index]}
        foldable = read - set(map(self.source, lowered.outputs.values()))
        for index, own in self.steps.items():
            if index in foldable and (chain := self._weight_chain(index, own)):
                self.weight_chains[index] = chain
            else:
                kind = self._kind(index, own)
                self.kinds[index] = "operation" if kind in HIDDEN_KINDS and index in faulty else kind

    def source(self, tensor: TensorRef) -> int:
        """The statement that assigns a tensor."""
        return self._lowered.producers[tensor].statement

    def _weight_chain(self, index: int, steps: Sequence[Step]) -> tuple[int, ...] | None:
        read = self._lowered.mentions[index]
        if not read:
            return (index,) if all(map(is_weight, steps)) else None
        before = self.weight_chains.get(self.source(read[0])) if len(read) == 1 else None
        only_prepares = all(step.traits.rearranges or step.traits.casts for step in steps)
        return (*before, index) if before and only_prepares and len(before) < _LONGEST_CHAIN else None

    def _kind(self, index: int, steps: Sequence[Step]) -> NodeKind:
        if any(step.traits.is_input for step in steps):
            return "input"
        if not any(step.weights for step in steps) and all(
            self._is_extent(each) for step in steps for each in step.results
        ):
            return "extent"
        read = self._lowered.mentions[index]
        is_copy = len(steps) == len(read) == 1 and steps[0].operation == "copy" and steps[0].failure is None
        return "alias" if is_copy and self.source(read[0]) in self.kinds else "operation"

    def _is_extent(self, tensor: TensorRef) -> bool:
        return tensor in self._ahead.extents or (tensor in self._ahead.constants and may_hold_extents(tensor.inferred))
