"""Where an extent was last changed or an element type was set, found by walking back through the graph."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cache, partial

from nnef_lsp._analysis.diagnostics import Finding, Placed, Typed
from nnef_lsp._analysis.evaluate.extent_sources import passed_on_from
from nnef_lsp._analysis.evaluate.origins import comes_from, named_sides
from nnef_lsp._analysis.evaluate.type_origins import carriers, type_comes_from
from nnef_lsp._analysis.inference import Inference
from nnef_lsp._dims import UNKNOWN
from nnef_lsp._ops.values import Shape, shape_of

_LONGEST_WALK = 100
_LONGEST_TYPE_WALK = 300
"""A type can pass through the whole of a model, but each step is cheap."""


def origins(analysis: Inference, name: str, reader: int | None, axes: Iterable[int]) -> list[tuple[int, str] | None]:
    """For some axes of `name`, the statement that last changed the extent, and the name that this statement assigns.

    None for an extent that is unknown, or comes from very far back.
    """
    graph, statements = analysis.graph, analysis.document.statements

    @cache  # The axes mostly come the same way.
    def step(name: str, reader: int | None) -> tuple[int, Shape, list[tuple[str, int] | None]] | None:
        index = analysis.definition(name, reader)
        if index is None or (shape := shape_of(graph.value(name, index + 1))) is None:
            return None
        value_of, fragments = partial(graph.value, reader=index), analysis.definitions.fragments
        return index, shape, passed_on_from(statements[index], name, shape, value_of, analysis.dialect, fragments)

    def origin(name: str, reader: int | None, axis: int) -> tuple[int, str] | None:
        for _ in range(_LONGEST_WALK):
            if (found := step(name, reader)) is None:
                return None
            index, shape, sources = found
            if axis >= len(shape) or shape[axis] is UNKNOWN:
                return None
            if (source := sources[axis]) is None:
                return index, name
            (name, axis), reader = source, index
        return None

    return [origin(name, reader, axis) for axis in axes]


def origins_in_graph(analysis: Inference, index: int, finding: Finding) -> Iterator[Placed]:
    """Where each side of a mismatch was last changed."""
    statements = analysis.document.statements
    for name, side in named_sides(Placed(statements[index], finding)):
        if found := origins(analysis, name, index, [side.axis])[0]:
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
