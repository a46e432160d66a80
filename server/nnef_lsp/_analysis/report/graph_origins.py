"""Where an extent was last changed or an element type was set, found by walking back through the graph."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from nnef_lsp._analysis.diagnostics import Finding, Placed, Typed
from nnef_lsp._analysis.evaluate.extent_sources import passed_on_from
from nnef_lsp._analysis.evaluate.origins import comes_from, named_sides
from nnef_lsp._analysis.evaluate.type_origins import carriers, type_comes_from
from nnef_lsp._analysis.inference import Inference
from nnef_lsp._dims import UNKNOWN
from nnef_lsp._ops.values import shape_of

_LONGEST_WALK = 100
_LONGEST_TYPE_WALK = 300
"""A type can pass through the whole of a model, but each step is cheap."""


def origin(analysis: Inference, name: str, reader: int | None, axis: int) -> tuple[int, str] | None:
    """The statement that last changed an extent of `name`, and the name that this statement assigns.

    None if the extent is unknown, or comes from very far back.
    """
    graph, index = analysis.graph, analysis.definition(name, reader)
    for _ in range(_LONGEST_WALK):
        shape = None if index is None else shape_of(graph.value(name, index + 1))
        if index is None or shape is None or axis >= len(shape) or shape[axis] is UNKNOWN:
            return None
        statement, value_of = analysis.document.statements[index], partial(graph.value, reader=index)
        source = passed_on_from(
            statement, name, shape, axis, value_of, analysis.dialect, analysis.definitions.fragments
        )
        if source is None:
            return index, name
        name, axis = source
        index = analysis.definition(name, index)
    return None


def origins_in_graph(analysis: Inference, index: int, finding: Finding) -> Iterator[Placed]:
    """Where each side of a mismatch was last changed."""
    statements = analysis.document.statements
    for name, side in named_sides(Placed(statements[index], finding)):
        if found := origin(analysis, name, index, side.axis):
            yield comes_from(statements[found[0]], finding, name, side)
    for typed in finding.typed:
        yield from _type_origin(analysis, index, finding, typed)


def _type_origin(analysis: Inference, index: int, finding: Finding, side: Typed) -> Iterator[Placed]:
    statements, graph = analysis.document.statements, analysis.graph
    names = carriers(statements[index], side.tensor.node, side.dtype, partial(graph.value, reader=index))[:1]
    for name in names:
        for _ in range(_LONGEST_TYPE_WALK):
            # The earliest operand is a short cut past a residual block.
            defined = [at for each in names if (at := analysis.definition(each, index)) is not None]
            if not defined:
                source = "its tensor file" if analysis.outcome(index).variables else "here"
                break
            index = min(defined)
            names = carriers(statements[index], None, side.dtype, partial(graph.value, reader=index))
        else:
            source = "here, or from further up"
        yield type_comes_from(statements[index], finding, name, side, source)
