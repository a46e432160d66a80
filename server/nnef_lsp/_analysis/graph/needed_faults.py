"""Decides the faults that tract meets only if an output needs their statement. Exporters leave such code behind."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator

from nnef_lsp._analysis.diagnostics import Finding
from nnef_lsp._analysis.graph.incremental import IncrementalGraph
from nnef_lsp._analysis.outcomes import Order
from nnef_lsp._ops.element_types import ElementType
from nnef_lsp._ops.registry import Operation
from nnef_lsp._ops.values import Tensor


def with_needs_decided(
    graph: IncrementalGraph, outputs: Collection[str], found: list[tuple[Order, Finding]]
) -> list[tuple[Order, Finding]]:
    """Such a fault becomes an error, unless it is not needed or only repeats one further up."""
    waiting = sorted((each for each in found if each[1].awaits_need), key=lambda each: each[0])
    if not waiting:
        return found
    decided = [each for each in found if not each[1].awaits_need]
    needed: dict[Order, bool] = {}
    spoilt: dict[ElementType, set[Order]] = {}
    for order, finding in waiting:
        refused = [side.dtype for side in (finding.inner.finding if finding.inner else finding).typed]
        is_repeat = any(order in spoilt.get(dtype, ()) for dtype in refused)
        if is_repeat or not _leads_to_output(graph, outputs, order, _users, needed):
            continue
        if finding.refused_by:
            # Only some releases refuse it, so it must not hide what the others refuse further down.
            decided.append((order, finding._replace(severity="warning")))
            continue
        decided.append((order, finding._replace(severity="error")))
        for dtype in refused[:1]:
            _follow_type(graph, order, dtype, spoilt.setdefault(dtype, set()))
    return decided


def is_needed(graph: IncrementalGraph, outputs: Collection[str], order: Order) -> bool:
    """Whether an output depends on the items or the shapes of a statement's results. tract drops all else."""
    return _leads_to_output(graph, outputs, order, _readers, {})


def _readers(graph: IncrementalGraph, order: Order) -> Iterator[Order]:
    return iter(graph.readers_after(order, graph.statement(order)))


def _users(graph: IncrementalGraph, order: Order) -> Iterator[Order]:
    """The statements that read the items of a statement's results, and not only their shapes."""
    for reader in _readers(graph, order):
        callees = [graph.reader.definitions.callee(name) for name in graph.statement(reader).form.calls]
        asks_shape = any(isinstance(callee, Operation) and callee.traits.reads_only_shape for callee in callees)
        if not asks_shape or len(graph.statement(reader).form.reads) > 1:
            yield reader


def _leads_to_output(
    graph: IncrementalGraph,
    outputs: Collection[str],
    start: Order,
    users_of: Callable[[IncrementalGraph, Order], Iterator[Order]],
    known: dict[Order, bool],
) -> bool:
    """A search in depth. `known` remembers the answers for the statements that it passes."""
    path = [(start, users_of(graph, start))]
    while path:
        order, users = path[-1]
        if known.get(order) or any(name in outputs for name in graph.statement(order).assigned_names):
            known.update((passed, True) for passed, _ in path)
            return True
        if (user := next((each for each in users if known.get(each, True)), None)) is None:
            known[order] = False
            path.pop()
        else:
            path.append((user, users_of(graph, user)))
    return False


def _follow_type(graph: IncrementalGraph, start: Order, dtype: ElementType, reached: set[Order]) -> None:
    """Adds the statements that get a refused type from the statement `start`."""
    pending = [start]
    while pending:
        order = pending.pop()
        if any(isinstance(value, Tensor) and value.dtype == dtype for value in graph.outcomes[order].values):
            users = set(_users(graph, order)) - reached
            reached |= users
            pending += users
