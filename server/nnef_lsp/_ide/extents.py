"""Tells arithmetic on extents from a few statements alone, since colours cannot wait for the lowered graph."""

from __future__ import annotations

from nnef_lsp._analysis import Analysis, summary_of
from nnef_lsp._dims import UNKNOWN, Poly
from nnef_lsp._ir.queries import may_hold_extents
from nnef_lsp._ops.element_types import TDIM
from nnef_lsp._ops.registry import Operation
from nnef_lsp._ops.values import Tensor

_MOST_STATEMENTS_SEARCHED = 32


def computes_extents(analysis: Analysis, index: int) -> bool:
    """Whether a statement of the graph gives a few whole numbers or flags that come from a shape or a symbol.

    Other small constants, such as a quantised bias, do not count. Nor does an output of the graph.
    """
    statements = analysis.document.statements
    if not _known_numbers(analysis, index) or any(
        name in analysis.outputs for name in statements[index].assigned_names
    ):
        return False
    sources = [index]
    for source in sources:
        numbers = _known_numbers(analysis, source)
        if not numbers:
            continue
        callee = analysis.definitions.callee(summary_of(statements[source].form).operation)
        if Poly in map(type, numbers) or (isinstance(callee, Operation) and callee.traits.reads_only_shape):
            return True
        for name in statements[source].read_names[: _MOST_STATEMENTS_SEARCHED - len(sources)]:
            if (earlier := analysis.definition(name, source)) is not None:
                sources.append(earlier)
    return False


def _known_numbers(analysis: Analysis, index: int) -> tuple[object, ...]:
    """The items of a statement's only result, if that may hold extents. Its type can tell so where they are unknown."""
    values = analysis.outcome(index).values
    if len(values) != 1 or not isinstance(result := values[0], Tensor) or not may_hold_extents(result):
        return ()
    has_few_extents = result.dtype == TDIM and all(type(extent) is int for extent in result.shape or ())
    return result.items or ((UNKNOWN,) if has_few_extents else ())
