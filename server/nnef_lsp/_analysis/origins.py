"""Where an extent was last changed. Derived when someone asks, by walking back through the statements."""

from __future__ import annotations

from typing import TYPE_CHECKING

from nnef_lsp._analysis.contracts import shape_of
from nnef_lsp._analysis.plans import plan_of
from nnef_lsp._dims import UNKNOWN, Dim, Poly
from nnef_lsp._ops.values import Shape, Tensor

if TYPE_CHECKING:
    from nnef_lsp._analysis.result import Analysis

_LONGEST_WALK = 100
_MOVE_AXES = frozenset({"transpose", "reshape", "squeeze", "unsqueeze", "stack", "unstack"})
_SET_THEIR_CHANNELS = frozenset({"conv", "deconv", "separable_conv", "separable_deconv", "linear"})


def origin(analysis: Analysis, name: str, reader: int | None, axis: int) -> tuple[int, str] | None:
    """The statement, and the name that it assigns. None if the extent is unknown, or comes from very far back."""
    index = analysis.definition(name, reader)
    for _ in range(_LONGEST_WALK):
        shape = None if index is None else shape_of(analysis.graph.value(name, index + 1))
        if index is None or shape is None or axis >= len(shape) or shape[axis] is UNKNOWN:
            return None
        source = _source(analysis, index, shape, axis)
        if source is None:
            return index, name
        name, axis = source
        index = analysis.definition(name, index)
    return None


def _source(analysis: Analysis, index: int, shape: Shape, axis: int) -> tuple[str, int] | None:
    """The operand, and its axis, that a statement passes this extent on from."""
    statement = analysis.document.statements[index]
    operation = plan_of(statement.form).operation
    if operation in _SET_THEIR_CHANNELS and axis == (len(shape) - 1 if operation == "linear" else 1):
        return None
    names = [statement.slots[slot] for slot in statement.form.reads]
    for name in names[:1] if operation in _SET_THEIR_CHANNELS or operation in _MOVE_AXES else names:
        operand = analysis.graph.value(name, index)
        if isinstance(operand, Tensor) and operand.shape is not None:
            found = _same_axis(operand.shape, shape, axis, operation in _MOVE_AXES)
            if found is not None:
                return name, found
    return None


def _same_axis(operand: Shape, result: Shape, axis: int, moves_axes: bool) -> int | None:
    extent: Dim = result[axis]
    places = [at for at, each in enumerate(operand) if each == extent]
    if not moves_axes:
        return axis if axis in places else places[0] if len(places) == 1 and isinstance(extent, Poly) else None
    if len(places) != result.count(extent) or extent == 1:
        return axis if axis in places else None
    return places[result[:axis].count(extent)]
