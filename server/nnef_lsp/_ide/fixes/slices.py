"""Rewrites the bounds of a `slice` in terms of the axis that it cuts."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from nnef_lsp._analysis import Analysis, Diagnostic
from nnef_lsp._analysis.replay import TracedCall, calls_in
from nnef_lsp._dims import Dim, Poly
from nnef_lsp._ide.arguments import item_span, plain_argument, written_arguments
from nnef_lsp._ide.edits import Edit
from nnef_lsp._ide.fixes.alignment import Sizes, value_at
from nnef_lsp._ide.fixes.proposal import Proposal
from nnef_lsp._ide.trials import Draft
from nnef_lsp._ide.writing import as_code
from nnef_lsp._ops.registry import Operation
from nnef_lsp._ops.standard.slicing import TO_THE_END
from nnef_lsp._ops.values import Tensor
from nnef_lsp._syntax.tree import Array, Literal


class _Bound(NamedTuple):
    number: int
    span: tuple[int, int]
    extent: Dim
    """The extent of the axis that is cut."""


def _bounds(analysis: Analysis, index: int, info: TracedCall, name: str) -> Iterator[_Bound]:
    """The items of `begin` or `end` that are numbers."""
    if not isinstance(info.callee, Operation) or info.callee.name != "slice":
        return
    tensor, node = info.arguments.get("input"), written_arguments(analysis, info.node).get(name)
    axes, items = plain_argument(info, "axes"), plain_argument(info, name)
    if not (isinstance(tensor, Tensor) and tensor.shape and isinstance(node, Literal | Array)):
        return
    if (
        type(axes) is not tuple
        or type(items) is not tuple
        or (isinstance(node, Array) and len(node.items) < len(items))
    ):
        return
    for position, (axis, number) in enumerate(zip(axes, items, strict=False)):
        if type(number) is int and type(axis) is int and 0 <= axis < len(tensor.shape):
            yield _Bound(number, item_span(analysis.document, index, node, position), tensor.shape[axis])


def traced_ends(
    analysis: Analysis, index: int, info: TracedCall, sizes: Sizes, fault: Diagnostic
) -> Iterator[tuple[Edit, Sizes]]:
    """Each end that may stand for a symbolic extent, with its new text and the sizes that it implies.

    The extent is that of the axis itself, as in `x[1:]`, or one that the fault compares, as in `positions[:S]`.
    """
    compared = [side.extent for side in fault.sides if isinstance(side.extent, Poly)]
    for number, span, own in _bounds(analysis, index, info, "end"):
        extents = [own] if isinstance(own, Poly) else compared
        for extent in extents:
            traced = value_at(extent, sizes)
            # An end of 1 is far more often an index than a length.
            if traced == number or (traced is None and number > 1):
                can_overshoot = extent is own and analysis.dialect.clamps_slice_bounds
                if text := str(TO_THE_END) if can_overshoot else as_code(analysis, extent, index):
                    yield Edit(*span, text), {extent: number, **sizes}


def count_from_start(draft: Draft, diagnostic: Diagnostic) -> Iterator[Proposal]:
    """Rewrites a bound that counts from the end of a symbolic axis or lies past it, which tract takes literally."""
    analysis, index = draft.analysis, draft.index_of(diagnostic)
    for info in calls_in(analysis, index):
        for number, span, extent in (*_bounds(analysis, index, info, "begin"), *_bounds(analysis, index, info, "end")):
            is_meant = span == (diagnostic.start, diagnostic.end) and isinstance(extent, Poly)
            if is_meant and (text := as_code(analysis, extent + min(number, 0), index)):
                yield Proposal(f"Change to `{text}`", [Edit(*span, text)])
