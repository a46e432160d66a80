"""The analysed body of a graph.

Statements are known by an `Order`, a number that sorts as they do and that survives edits around them.
"""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Mapping
from functools import lru_cache
from operator import itemgetter
from types import MappingProxyType
from typing import NamedTuple, TypeAlias

from nnef_lsp._analysis.diagnostics import Finding, Need, Spot
from nnef_lsp._dims import Condition, Dim, Facts
from nnef_lsp._ops.values import UNKNOWN_TENSOR, Tensor, Value

Order: TypeAlias = float
Assignments: TypeAlias = tuple[tuple[Order, int], ...]
"""Where a name is assigned: each statement, and the name's position among its targets."""


class Variable(NamedTuple):
    label: str | None
    """None where the label is a plain literal: then `at` has it, and variables of one shape share their outcome."""
    at: Spot
    tensor: Tensor


class Sample(NamedTuple):
    """A declared extent, with the number written for it."""

    extent: Dim
    number: int
    span: tuple[int, int] | None
    """Its formula, if that is in the statement's comment."""


class Outcome(NamedTuple):
    """What one statement comes to."""

    values: tuple[Value, ...]
    """One for each name that it assigns."""
    findings: tuple[Finding, ...] = ()
    needs: tuple[Need, ...] = ()
    macs: Dim = 0
    variables: tuple[Variable, ...] = ()
    symbols: tuple[str, ...] = ()
    """The symbols in the shapes that it declares."""
    samples: tuple[Sample, ...] = ()


class Judgement(NamedTuple):
    stages: tuple[tuple[Order, Facts], ...]
    """The facts that hold from each of some statements on: first the assumptions, and last the valid sizes."""
    findings: tuple[tuple[Order, Finding], ...] = ()
    demanded: tuple[tuple[Condition, Order], ...] = ()
    failing_samples: Mapping[str, int] = MappingProxyType({})
    """Sizes that give the written extents, if the graph does not accept those."""


def visible(assignments: Assignments, reader: Order, last_wins: bool) -> tuple[Order, int] | None:
    """The assignment that a statement reads."""
    if assignments[0][0] >= reader:
        return None
    return assignments[bisect_left(assignments, (reader, 0)) - 1] if last_wins else assignments[0]


@lru_cache(maxsize=8192)
def _simplified(tensor: Tensor, facts: Facts, symbols: tuple[str, ...]) -> Tensor:
    shape = tensor.shape and tuple(facts.plainest(extent, symbols) for extent in tensor.shape)
    return Tensor(tensor.type, shape, tensor.dtype, tensor.items)


class GraphState(NamedTuple):
    """A snapshot. Its methods take and give indices of the document's statements."""

    first: int
    orders: list[Order]
    outcomes: dict[Order, Outcome]
    assigned: dict[str, Assignments]
    last_wins: bool
    input_orders: tuple[Order, ...]
    symbols: tuple[str, ...]
    samples: dict[str, int]
    judgement: Judgement

    def index_of(self, order: Order) -> int:
        return self.first + bisect_left(self.orders, order)

    def outcome(self, index: int) -> Outcome:
        return self.outcomes[self.orders[index - self.first]]

    def facts_at(self, order: Order) -> Facts:
        stages = self.judgement.stages
        return stages[bisect_right(stages, order, key=itemgetter(0)) - 1][1]

    def shown(self, order: Order, position: int) -> Tensor:
        """An assigned tensor, as plainly as the demands up to its statement allow."""
        tensor = self.outcomes[order].values[position]
        if not isinstance(tensor, Tensor):
            return UNKNOWN_TENSOR
        facts = self.facts_at(order)
        return _simplified(tensor, facts, self.symbols) if facts.conditions else tensor

    def inputs(self) -> list[int]:
        return [self.index_of(order) for order in self.input_orders]

    def names(self) -> list[str]:
        return sorted(self.assigned, key=lambda name: self.assigned[name][0])

    def assignments(self, name: str) -> list[int]:
        return [self.index_of(order) for order, _ in self.assigned.get(name, ())]

    def definition(self, name: str, reader: int | None = None) -> int | None:
        found = self.find(name, reader)
        return None if found is None else self.index_of(found[0])

    def value(self, name: str, reader: int | None = None) -> Value | None:
        """None for a name that the reader cannot see."""
        found = self.find(name, reader)
        return None if found is None else self.outcomes[found[0]].values[found[1]]

    def demanded(self) -> Iterator[tuple[Condition, int]]:
        return ((condition, self.index_of(order)) for condition, order in self.judgement.demanded)

    def find(self, name: str, reader: int | None) -> tuple[Order, int] | None:
        assignments = self.assigned.get(name)
        if not assignments or (reader is not None and reader < self.first):
            return None
        is_inside = reader is not None and reader - self.first < len(self.orders)
        order = self.orders[reader - self.first] if reader is not None and is_inside else float("inf")
        return visible(assignments, order, self.last_wins)
