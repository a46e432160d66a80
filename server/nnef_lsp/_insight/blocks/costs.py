"""What a set of steps costs, such that the costs of blocks add up to the model's."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

from nnef_lsp._analysis import bounded_total
from nnef_lsp._dims import Dim, checkpoint
from nnef_lsp._insight.activations import tensor_bytes, volume
from nnef_lsp._insight.blocks.flow import Flow
from nnef_lsp._ir.graph import LoweredGraph, Step, Weight
from nnef_lsp._ir.queries import distinct_weights, steps_with_loops


class CostFigures(NamedTuple):
    """The cost of a block, with all that is below it. A weight counts where it is first read."""

    parameters: Dim
    weight_bytes: Dim
    """As the tensor files have them. A weight without a file counts as it is declared."""
    macs: Dim


def total_of(costs: Iterable[CostFigures]) -> CostFigures:
    columns = list(zip(*costs, strict=True)) or [(), (), ()]
    return CostFigures(*map(bounded_total, columns))


def whole_cost(graph: LoweredGraph) -> CostFigures:
    """What the outermost blocks add up to, without the work of finding them."""
    costs = [_weight_cost(graph, step, weight) for step, weight in distinct_weights(graph.steps, graph.dialect)]
    costs += [CostFigures(0, 0, step.macs) for step in graph.steps if step.macs != 0]
    return CostFigures(*map(graph.facts.simplify, total_of(costs)))


class CostCounter:
    """Counts the cost of steps. Of the variables that share a label, only the one that is read first counts."""

    def __init__(self, graph: LoweredGraph, flow: Flow) -> None:
        self._simplified = cache(graph.facts.simplify)
        self._weights: dict[int, list[CostFigures]] = {}
        """By the `id` of the step that loads them."""
        served = [index for each in flow.computations for index in (*each.served_by, each.statement)]
        as_read = [step for index in (*served, *flow.unused) for step in flow.steps[index]]
        for step, weight in distinct_weights(as_read, graph.dialect):
            checkpoint()
            self._weights.setdefault(id(step), []).append(_weight_cost(graph, step, weight))

    def cost(self, steps: Iterable[Step], parts: Iterable[CostFigures] = ()) -> CostFigures:
        """The cost of some steps, together with that of some `parts` which were counted before."""
        costs = list(parts)
        for step in steps:
            if step.macs != 0:
                costs.append(CostFigures(0, 0, step.macs))
            if step.weights or step.body:
                costs += [cost for each in steps_with_loops([step]) for cost in self._weights.get(id(each), ())]
        return CostFigures(*map(self._simplified, costs[0] if len(costs) == 1 else total_of(costs)))


def _weight_cost(graph: LoweredGraph, step: Step, weight: Weight) -> CostFigures:
    return CostFigures(volume(weight.tensor.shape), _stored_bytes(graph, step, weight), 0)


def _stored_bytes(graph: LoweredGraph, step: Step, weight: Weight) -> Dim:
    file = graph.inventory.tensor(weight.label) if graph.inventory and graph.inventory.has_tensors else None
    if file and file.header:
        return file.header.length
    quantiser = graph.quantisers.get(step.results[0].name) if step.results else None
    bits = quantiser.arguments.get("bits") if quantiser else None
    if isinstance(bits, int) and isinstance(items := volume(weight.tensor.shape), int):
        return (items * bits + 7) // 8
    return tensor_bytes(weight.tensor)
