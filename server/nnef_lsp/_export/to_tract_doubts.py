"""Where tract may know an extent by another formula than ours.

tract simplifies divisions and minima in its own way, and knows nothing of what the graph requires of its symbols.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import zip_longest

from nnef_lsp._dims import Dim, Poly
from nnef_lsp._export.builder import GraphBuilder
from nnef_lsp._export.target import Doubt, Doubts
from nnef_lsp._ir.graph import Argument, Step, TensorRef, argument_shape, argument_type
from nnef_lsp._ops.values import Tensor

_JOINING = ("concat", "conv", "deconv", "tract_core_gather")
"""tract does not broadcast their operands against each other."""


def doubt_after(step: Step, doubts: Doubts) -> Doubt:
    inherited = max((doubts.get(tensor, Doubt.NONE) for tensor in step.operands), default=Doubt.NONE)
    tensors = (*step.operands, *step.results)
    formulas = [extent for tensor in tensors for extent in argument_shape(tensor) if isinstance(extent, Poly)]
    if not formulas or not step.operands or not step.results:
        return inherited
    if _keeps_axes_in_place(step) and _turns_formula_into_number(step):
        return Doubt.NUMBERS_TOO
    if any(formula.weight for formula in formulas) or _has_unlike_extents(step.operands, _broadcast_axes(step)):
        return max(inherited, Doubt.FORMULAS)
    return inherited


def _keeps_axes_in_place(step: Step) -> bool:
    """Whether each extent of the result comes from the operands' extents at the same position."""
    traits = step.traits
    if traits.family != "layout":
        return traits.family != "reduction"
    reorders = traits.rearranges and step.operation != "copy"
    return not reorders and len(argument_shape(step.operands[0])) == len(argument_shape(step.results[0]))


def _turns_formula_into_number(step: Step) -> bool:
    operands = step.operands[:1] if step.traits.family in ("convolution", "product") else step.operands
    axes = (
        pair
        for tensor in operands
        for pair in zip(argument_shape(tensor), argument_shape(step.results[0]), strict=False)
    )
    return any(isinstance(old, Poly) and isinstance(new, int) for old, new in axes)


def _broadcast_axes(step: Step) -> slice:
    if step.traits.family == "product":
        return slice(-2)
    return slice(0) if step.operation in _JOINING else slice(None)


def _has_unlike_extents(tensors: Sequence[TensorRef], axes: slice) -> bool:
    """tract keeps `broadcast(a, b)` for extents that are equal only at the valid sizes."""
    columns = zip_longest(*(argument_shape(tensor)[axes] for tensor in tensors), fillvalue=1)
    return any(len(set(column) - {1}) > 1 for column in columns)


def is_doubtful(graph: GraphBuilder, tensor: Argument, extent: Dim) -> bool:
    """Whether tract may have another formula for one of a tensor's extents."""
    doubt = graph.doubts.get(tensor, Doubt.NONE) if isinstance(tensor, TensorRef) else Doubt.NONE
    return doubt is Doubt.NUMBERS_TOO or (isinstance(extent, Poly) and bool(extent.weight or doubt))


def restated(graph: GraphBuilder, tensor: Argument, extents: Mapping[int, Dim]) -> Argument:
    """Makes tract take these formulas for extents that it knows by others: it believes the bounds of a slice."""
    if not extents:
        return tensor
    like = Tensor(
        argument_type(tensor), tuple(extents.get(axis, extent) for axis, extent in enumerate(argument_shape(tensor)))
    )
    begin, end = (0,) * len(extents), tuple(extents.values())
    return graph.write_as(like, "slice", input=tensor, axes=tuple(extents), begin=begin, end=end)
