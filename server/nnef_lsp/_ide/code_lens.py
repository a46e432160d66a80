"""The lines above a graph and its blocks: the accepted sizes, and costs. This takes time with the graph's size."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from itertools import groupby
from typing import NamedTuple

from nnef_lsp._analysis import Analysis
from nnef_lsp._dims import checkpoint, show, symbol
from nnef_lsp._ide.block_map import Passage, block_map
from nnef_lsp._ide.receptive_fields import stream_reach
from nnef_lsp._ide.wording import measure, sizes_text
from nnef_lsp._insight.blocks import Block
from nnef_lsp._insight.cost import graph_cost
from nnef_lsp._insight.reach.text import stream_title
from nnef_lsp._insight.shown_sizes import shown_sizes
from nnef_lsp._ir.lowering import MOST_STEPS_IN_AN_EDITOR, lower
from nnef_lsp._wording import shortened

_MOST_CONDITIONS = 6
_MOST_BLOCKS = 1000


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
    sizes = None if analysis.has_errors else shown_sizes(analysis)
    titles = [] if sizes is None else [_sizes(analysis), _cost(analysis, sizes)]
    if sizes is not None and (reach := stream_reach(analysis)):
        titles.append(stream_title(reach))
    of_graph = [Lens(offset, "Run", runs=True), *(Lens(offset, title) for title in titles if title)]
    return [*of_graph, *_block_lenses(analysis, sizes)]


def accepted_sizes(analysis: Analysis) -> list[str]:
    return [show(requirement.condition) for requirement in analysis.requires]


def _sizes(analysis: Analysis) -> str:
    conditions = accepted_sizes(analysis)
    if not conditions:
        return f"Accepts any {shortened(', '.join(analysis.symbols), 60)}" if analysis.symbols else ""
    more = len(conditions) - _MOST_CONDITIONS
    return shortened(f"Accepts {', '.join(conditions[:_MOST_CONDITIONS])}") + (f" and {more} more" * (more > 0))


def _cost(analysis: Analysis, sizes: Mapping[str, int]) -> str:
    """In numbers: the formula for a whole network fills a screen."""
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


def _block_lenses(analysis: Analysis, sizes: Mapping[str, int] | None) -> Iterator[Lens]:
    """Without `sizes` they have no figures. They stay all the same, or the lines would jump at each slip in typing."""
    blocks = {each.block: each for each in block_map(analysis).all_passages() if _has_lens(each)}
    largest = set(sorted(filter(None, blocks), key=lambda block: -len(block.statements))[:_MOST_BLOCKS])
    shown = [block for block in blocks if block and block in largest]
    for index, group in groupby(shown, lambda block: blocks[block].statements.start):
        checkpoint()
        together = list(group)
        titles = [_block_title(block, sizes, is_outermost=block is together[0]) for block in together]
        if sizes and (at := sizes_text([block.cost.macs for block in together], sizes, analysis.symbols)):
            titles[-1] += f", at {shortened(at, 80)}"
        offset = analysis.document.code_span(index)[0]
        yield from (Lens(offset, title) for title in titles)


def _has_lens(passage: Passage) -> bool:
    """The innermost of the blocks without names get none, as they are a line or two each."""
    block = passage.block
    if block is None or passage.is_continuation or block.cost.parameters == block.cost.macs == 0:
        return False
    return block.kind != "structure" or block.parent is None or bool(block.children)


def _block_title(block: Block, sizes: Mapping[str, int] | None, *, is_outermost: bool) -> str:
    """Of the blocks that start on one line, only the outermost needs its whole name."""
    name = shortened(block.name if is_outermost else block.label, 80)
    if sizes is None:
        return f"{name}: cost unknown"
    costs = {"parameters": block.cost.parameters, "multiply-adds": block.cost.macs}
    figures = [measure(dim, sizes, noun) or f"unknown {noun}" for noun, dim in costs.items() if dim != 0]
    return f"{name}: {' · '.join(figures)}"
