"""The parts of a model that the editor offers to write as models of their own: a selection, or a block."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import NamedTuple

from nnef_lsp._analysis import Analysis
from nnef_lsp._ide.block_map import block_map, is_shown
from nnef_lsp._wording import counted

_MOST_BLOCKS = 3


class Extractable(NamedTuple):
    """Some statements of the graph, and what to call them."""

    title: str
    name: str
    spans: Sequence[tuple[int, int]]


def statements_in(analysis: Analysis, spans: Iterable[tuple[int, int]]) -> list[int]:
    """The statements of the graph whose code some spans touch."""
    document, body, found = analysis.document, analysis.body, set[int]()
    for start, end in spans:
        indices = range(max(document.index_at(start), body.start), min(document.index_at(end) + 1, body.stop))
        # Only the outermost can be touched in no more than their comments.
        edges = ((index, *document.code_span(index)) for index in (*indices[:1], *indices[-1:]))
        found |= set(indices).difference(index for index, first, last in edges if end <= first or last <= start)
    return sorted(found)


def selection_to_extract(analysis: Analysis, start: int, end: int) -> list[Extractable]:
    chosen = statements_in(analysis, [(start, end)]) if start < end else []
    names = analysis.document.statements[chosen[-1]].assigned_names if chosen else []
    title = f"Extract {counted(len(chosen), 'statement')} as a model"
    return [Extractable(title, names[0], [(start, end)])] if names else []


def blocks_to_extract(analysis: Analysis, offset: int) -> list[Extractable]:
    """The blocks around a place, the innermost first. Takes time with the graph's size at the first call."""
    index = analysis.document.index_at(offset)
    tree = block_map(analysis).tree if index in analysis.body else None
    block, found = tree.innermost(index) if tree else None, list[Extractable]()
    while tree and block and len(found) < _MOST_BLOCKS:
        # The weights that they read come along anyway.
        computing = [each for each in block.statements if each not in tree.serving]
        if computing and block.kind != "inputs" and is_shown(analysis, block):
            title = f"Extract the block `{block.name}` as a model"
            found.append(Extractable(title, block.name, _spans_of(analysis, computing)))
        block = block.parent
    return found


def _spans_of(analysis: Analysis, statements: Sequence[int]) -> list[tuple[int, int]]:
    runs = ([index for _, index in run] for _, run in groupby(enumerate(statements), lambda pair: pair[1] - pair[0]))
    return [(analysis.document.code_span(run[0])[0], analysis.document.code_span(run[-1])[1]) for run in runs]
