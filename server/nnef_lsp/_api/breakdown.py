"""What `nnef-lsp shapes` prints beside the shapes. Of all this, users of the API are promised only the total cost."""

from __future__ import annotations

from functools import cache
from typing import NamedTuple

from nnef_lsp._api.loading import LoadedModel
from nnef_lsp._api.values import Extent, ModelCost, extent_from
from nnef_lsp._dims import show
from nnef_lsp._insight.cost import Cost, graph_cost, statement_costs
from nnef_lsp._insight.memory_plan import memory_plan
from nnef_lsp._ir.lowering import lower
from nnef_lsp._ops.releases import RELEASES
from nnef_lsp._targets.tract.older_releases import in_element_types, novelties

_FREE = Cost(0, 0, 0, 0)


class AcceptedSizes(NamedTuple):
    """The sizes at which a graph is valid."""

    symbols: tuple[str, ...]
    least: int
    """The least size of any symbol."""
    conditions: list[tuple[str, list[int]]]
    """Each condition, with the lines that cause it."""
    samples: dict[str, int]
    decided_by_data: tuple[str, ...]
    """The symbols for extents that only a run can tell. They are not among `symbols`."""


def accepted_sizes(loaded: LoadedModel) -> AcceptedSizes:
    analysis, symbols = loaded.analysis, loaded.analysis.symbols
    least, by_data = analysis.dialect.least_size, analysis.definitions.data_symbols
    if not symbols:
        return AcceptedSizes((), least, [], {}, by_data)
    line = analysis.document.line_number
    conditions = [(show(each.condition), list(map(line, each.statements))) for each in analysis.requires]
    samples = {name: analysis.samples[name] for name in symbols if name in analysis.samples}
    return AcceptedSizes(symbols, least, conditions, samples, by_data)


def _cost_from(cost: Cost) -> ModelCost:
    parameters, macs, activation_bytes, peak_bytes = map(extent_from, cost)
    return ModelCost(parameters=parameters, macs=macs, activation_bytes=activation_bytes, peak_bytes=peak_bytes)


def total_cost(loaded: LoadedModel) -> ModelCost:
    return _cost_from(graph_cost(lower(loaded.analysis)))


def cost_of_statements(loaded: LoadedModel) -> list[tuple[int, tuple[str, ...], ModelCost]]:
    """For each statement of the graph: its line, the tensors that it assigns, and its cost."""
    analysis = loaded.analysis
    costs, converted = statement_costs(lower(analysis)), cache(_cost_from)
    line, statements = analysis.document.line_number, analysis.document.statements
    return [
        (line(index), tuple(dict.fromkeys(statements[index].assigned_names)), converted(costs.get(index, _FREE)))
        for index in analysis.body
    ]


class BufferSlot(NamedTuple):
    """Where one tensor lies in the buffer, and on which lines it is alive."""

    name: str
    identifier: str | None
    """None for a tensor inside a statement."""
    offset: Extent
    size: Extent
    first_line: int
    last_line: int


class BufferPlan(NamedTuple):
    """The memory plan, with lines in place of statements."""

    size: Extent
    slots: list[BufferSlot]
    unplaced: dict[str, str | None]
    """The name of each tensor of unknown size, with its identifier if it has one."""


def buffer_plan(loaded: LoadedModel) -> BufferPlan:
    plan, line, extent = memory_plan(lower(loaded.analysis)), loaded.analysis.document.line_number, cache(extent_from)
    slots = [
        BufferSlot(
            each.tensor.name,
            each.tensor.identifier,
            extent(each.offset),
            extent(each.size),
            line(each.first_statement),
            line(each.last_statement),
        )
        for each in plan.placements
    ]
    return BufferPlan(extent(plan.size), slots, {each.name: each.identifier for each in plan.unplaced})


class LeastRelease(NamedTuple):
    """The oldest release of tract that has all that a file uses."""

    name: str
    reasons: dict[str, list[int]]
    """Each thing that the release before it lacks, with the lines that use it. Empty for the oldest that we know."""


def least_release(loaded: LoadedModel) -> LeastRelease | None:
    """None for a standard file, and for a file without a graph."""
    analysis = loaded.analysis
    if analysis.dialect.has_whole_standard or not loaded.has_graph:
        return None
    found = [(index, novelty) for index, _, novelty in novelties(analysis)]
    found += in_element_types(analysis)
    name = max((novelty.release for _, novelty in found), key=RELEASES.index, default=RELEASES[0])
    reasons: dict[str, list[int]] = {}
    for index, novelty in sorted(set(found)):
        if novelty.release == name:
            reasons.setdefault(novelty.what, []).append(analysis.document.line_number(index))
    return LeastRelease(name, reasons)
