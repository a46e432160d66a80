"""A model's graph, for Graphviz or for a script."""

from __future__ import annotations

from typing import Any

from nnef_lsp._analysis import Analysis
from nnef_lsp._insight.block_graph import block_graph, folded_view
from nnef_lsp._insight.dot import dot_lines
from nnef_lsp._insight.graph_view import graph_view


def graph_as_json(analysis: Analysis, depth: int | None) -> dict[str, Any]:
    """Each statement, or with a `depth` that many levels of blocks."""
    return graph_view(analysis) if depth is None else folded_view(block_graph(analysis), depth)


def graph_as_dot(analysis: Analysis, depth: int | None) -> str:
    return "".join(f"{line}\n" for line in dot_lines(graph_as_json(analysis, depth)))
