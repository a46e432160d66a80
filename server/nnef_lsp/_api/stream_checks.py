"""The diagnostics about streaming, for `stream`, and under the setting `stream` for `check` and the editor."""

from __future__ import annotations

from collections.abc import Iterable

from nnef_lsp._analysis import Analysis, Diagnostic, Suppression
from nnef_lsp._codes import SEVERITIES
from nnef_lsp._codes.streams import UNPROVED_STREAM
from nnef_lsp._insight.reach import SignalReach, cause_diagnostics, fixed_length_diagnostics, input_symbols, reach_along
from nnef_lsp._ir.lowering import MOST_STEPS, lower
from nnef_lsp._targets.portability import obstacle_diagnostics
from nnef_lsp._targets.tract.pulsing import Pulsing, is_for_tract


def configured_reach(analysis: Analysis, most_steps: int = MOST_STEPS) -> SignalReach | None:
    """The reach along the symbol of the setting. One file of settings may serve models that lack it, which get None."""
    symbol = analysis.settings.stream
    if symbol is None or symbol not in analysis.symbols:
        return None
    graph = lower(analysis, most_steps)
    return reach_along(graph, symbol) if symbol in input_symbols(graph) else None


def pulsing_in_tract(analysis: Analysis, reach: SignalReach) -> Pulsing | None:
    """None unless the model is meant for tract."""
    if not is_for_tract(analysis):
        return None
    return analysis.derived((Pulsing, reach), lambda: Pulsing(reach.flow, analysis.definitions.rule_facts))


def stream_diagnostics(analysis: Analysis, reach: SignalReach) -> list[Diagnostic]:
    """In the order of the text, with levels and `ignore` comments applied."""
    found, suppression = cause_diagnostics(reach), Suppression(analysis)
    if analysis.has_errors or reach.has_fixed_length:
        # Either is reason enough that something cannot be told.
        found = [each for each in found if each[1].code is not UNPROVED_STREAM]
    if reach.has_fixed_length and not analysis.has_errors:
        found += fixed_length_diagnostics(analysis, reach.symbol)
    if pulsing := pulsing_in_tract(analysis, reach):
        # Beside a blocker or a fixed length, only what tract gets wrong in silence is news.
        is_stopped = reach.streams is False or reach.has_fixed_length
        obstacles = [each for each in pulsing.obstacles if not is_stopped or each[2].effect == "differs"]
        found += obstacle_diagnostics(analysis, obstacles)
    return [
        each._replace(severity=level)
        for statement, each in sorted(found, key=lambda pair: pair[0])
        if (level := suppression.level(each.code, each.severity, statement))
    ]


def with_stream_diagnostics(
    analysis: Analysis, others: Iterable[Diagnostic], limit: int | None, most_steps: int = MOST_STEPS
) -> tuple[list[Diagnostic], int]:
    """The `limit` gravest of some diagnostics and those that the setting adds, and how many are left out."""
    reach = configured_reach(analysis, most_steps)
    found = [*others, *(stream_diagnostics(analysis, reach) if reach else ())]
    worst = sorted(found, key=lambda each: SEVERITIES.index(each.severity))[:limit]
    return sorted(worst, key=lambda each: (each.in_quant, each.start)), len(found) - len(worst)
