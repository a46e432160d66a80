"""The results of analysing a graph's body: the outcome of each statement, and a snapshot of them all.

A statement is known here by its `Order`, a number that sorts as the statements do and that survives edits around it.
"""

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
    """A tensor that a statement reads from a tensor file."""

    label: str | None
    """None if the label is a plain literal, so that variables of one shape can share an outcome. See `label_of`."""
    at: Spot
    tensor: Tensor


class Sample(NamedTuple):
    """An extent that a shape comment declares, with the number that the statement writes for it."""

    extent: Dim
    number: int
    span: tuple[int, int] | None
    """The span of its formula in the statement, or None if the formula comes from the settings."""


class Outcome(NamedTuple):
    """The result of evaluating one statement of the graph."""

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
    """The result of judging all the demands that a graph makes on its symbols."""

    stages: tuple[tuple[Order, Facts], ...]
    """Each statement at which the known facts grow, with the facts from there on. The first has the assumptions."""
    findings: tuple[tuple[Order, Finding], ...] = ()
    demanded: tuple[tuple[Condition, Order], ...] = ()
    failing_samples: Mapping[str, int] = MappingProxyType({})
    """Sizes of the symbols that give the written extents. It is empty unless the graph rejects those extents."""
    sees_past_errors: bool = False
    """Whether it has all the demands that errors hide, because the graph has none of those errors at other sizes."""


def visible(assignments: Assignments, reader: Order, last_wins: bool) -> tuple[Order, int] | None:
    """The assignment whose value a statement reads, or None if none comes before it."""
    if assignments[0][0] >= reader:
        return None
    return assignments[bisect_left(assignments, (reader, 0)) - 1] if last_wins else assignments[0]


@lru_cache(maxsize=8192)
def _simplified(tensor: Tensor, facts: Facts, symbols: tuple[str, ...]) -> Tensor:
    shape = tensor.shape and tuple(facts.plainest(extent, symbols) for extent in tensor.shape)
    return Tensor(tensor.type, shape, tensor.dtype, tensor.items)


class GraphState(NamedTuple):
    """The analysed body of a graph at one moment. Its `index` and `reader` arguments index the whole document."""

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
        """A tensor that a statement assigns, with its shape simplified by all that is demanded up to there."""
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
        """The value that a statement reads under a name, or None if it cannot see the name."""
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
