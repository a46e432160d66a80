"""Recovers the demands on free symbols that an error at the given sizes hides, from the analysis at any size."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping

from nnef_lsp._analysis.definitions.comment_values import condition_at
from nnef_lsp._analysis.diagnostics import Finding, Need
from nnef_lsp._analysis.inference import Inference
from nnef_lsp._analysis.outcomes import Judgement, Order
from nnef_lsp._analysis.sizes.verdicts import Judge
from nnef_lsp._dims import Condition, substitute, symbols_of


def judge_with_hidden(given: Inference, symbolic: Inference, sizes: Mapping[str, int], first_error: int) -> Judgement:
    """Judges the demands of `given` again, with those that `symbolic` makes from the statement `first_error` on.

    The findings are only those of demands that are assumed. The others are the errors that `given` already has.
    """
    graph, free = given.graph, frozenset(given.symbols)
    judge = Judge.of_graph(given.definitions, graph.samples)
    findings: list[tuple[Order, Finding]] = []
    demanded: list[tuple[Condition, Order]] = []
    for index, order in zip(given.body, graph.orders, strict=True):
        needs = graph.outcomes[order].needs
        if index >= first_error and (hidden := symbolic.outcome(index).needs):
            needs = (*needs, *_on_free_symbols(hidden, sizes, free))
        for need in needs:
            ruling = judge.rule_on(need)
            if ruling.is_assumed:
                demanded.append((need.condition, order))
                if ruling.finding:
                    findings.append((order, ruling.finding))
    return graph.judgement._replace(
        stages=(*graph.judgement.stages, (math.inf, judge.facts)),
        findings=tuple(judge.concluded(findings, "the graph")),
        demanded=tuple(dict.fromkeys(demanded)),
        sees_past_errors=not symbolic.may_need_more,
    )


def _on_free_symbols(needs: tuple[Need, ...], sizes: Mapping[str, int], free: frozenset[str]) -> Iterator[Need]:
    """Each demand at the given sizes, unless those sizes decide it."""
    for need in needs:
        condition = condition_at(need.condition, sizes)
        compared = tuple(substitute(extent, sizes) for extent in need.compared)
        broadcasts = need.unless is not False and 1 in compared
        if (names := symbols_of(condition)) and names <= free and not broadcasts:
            yield need._replace(condition=condition, compared=compared, unless=condition_at(need.unless, sizes))
