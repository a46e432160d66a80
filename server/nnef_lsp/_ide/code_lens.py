"""The lines above a graph: the sizes that it accepts, and what it costs. This takes time with the graph's size."""

from __future__ import annotations

from typing import NamedTuple

from nnef_lsp._analysis import Analysis
from nnef_lsp._dims import show, symbol
from nnef_lsp._ide.wording import measure, sizes_text
from nnef_lsp._insight.cost import graph_cost
from nnef_lsp._ir.lowering import MOST_STEPS_IN_AN_EDITOR, lower
from nnef_lsp._wording import shortened

_MOST_CONDITIONS = 6


class Lens(NamedTuple):
    """A line of text above a statement."""

    offset: int
    title: str
    runs: bool = False
    """Whether a click runs the graph. The others are only there to be read."""


def code_lenses(analysis: Analysis) -> list[Lens]:
    if analysis.outline.graph is None:
        return []
    offset = analysis.document.code_span(analysis.outline.graph.header)[0]
    # With an error some shapes are unknown, and figures made of the rest would mislead.
    titles = [] if analysis.has_errors else [_sizes(analysis), _cost(analysis)]
    return [Lens(offset, "Run", runs=True), *(Lens(offset, title) for title in titles if title)]


def accepted_sizes(analysis: Analysis) -> list[str]:
    return [show(requirement.condition) for requirement in analysis.requires]


def _sizes(analysis: Analysis) -> str:
    conditions = accepted_sizes(analysis)
    if not conditions:
        return f"Accepts any {shortened(', '.join(analysis.symbols), 60)}" if analysis.symbols else ""
    more = len(conditions) - _MOST_CONDITIONS
    return shortened(f"Accepts {', '.join(conditions[:_MOST_CONDITIONS])}") + (f" and {more} more" * (more > 0))


def _cost(analysis: Analysis) -> str:
    """In numbers: the formula for a whole network fills a screen. Symbols without sample sizes get small ones."""
    symbols, sizes = analysis.symbols, analysis.samples
    if not sizes.keys() >= set(symbols):
        sizes = analysis.accepted.example(symbols, sizes) or {}
    cost = graph_cost(lower(analysis, MOST_STEPS_IN_AN_EDITOR), sizes)
    figures = [
        measure(cost.parameters, sizes, "parameters"),
        measure(cost.macs, sizes, "multiply-adds"),
        measure(cost.peak_bytes, sizes, "peak memory", in_bytes=True),
    ]
    shown = " · ".join(filter(None, figures))
    free_and_bound = analysis.graph.symbols
    at = shortened(sizes_text(map(symbol, free_and_bound), {**sizes, **analysis.settings.sizes}, free_and_bound), 80)
    return f"{shown}, at {at}" if shown and at else shown
