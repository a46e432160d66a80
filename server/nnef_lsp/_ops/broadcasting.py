"""NNEF's broadcasting: shapes line up at axis 0, and the shorter one goes on with extents of 1."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from nnef_lsp._codes.code import Cause
from nnef_lsp._codes.shapes import SHAPE_MISMATCH, VECTOR_ON_BATCH_AXIS
from nnef_lsp._dims import UNKNOWN, Dim, at_least, equal
from nnef_lsp._ops.checks import listed, shapes_remark, simpler, text
from nnef_lsp._ops.context import RuleCall
from nnef_lsp._ops.effect import Fault, Place, Side
from nnef_lsp._ops.values import Shape, Tensor

MISALIGNED: Cause = "first-axis-alignment"
"""The cause of a fault that comes of lining shapes up at their last axis, as NumPy does."""


class Operand(NamedTuple):
    """A shape that takes part in a broadcast, and the argument that it comes from."""

    place: Place
    shape: Shape | None
    title: str = ""
    """What to call an intermediate result, which has no name of its own."""


def broadcast_arguments(call: RuleCall, *tensors: Tensor) -> Shape | None:
    """The common shape of the tensors that are the first arguments of the call."""
    common = tensors[0].shape
    for tensor in tensors[1:]:
        shape = tensor.shape
        if shape != common and shape != ():
            common = None if shape is None or common is None else _broadcast_plainly(common, shape)
            if common is None:
                break
    if common is not None and not call.host.explain:
        return common
    parameters = zip(call.signature.parameters, tensors, strict=False)
    return broadcast(call, [Operand(Place(parameter.name), tensor.shape) for parameter, tensor in parameters])


def _broadcast_plainly(first: Shape, second: Shape) -> Shape | None:
    """The common shape if each pair of extents is equal or has a 1. Otherwise None: there may be a fault to report."""
    if len(first) < len(second):
        first, second = second, first
    common = list(first)
    for axis, extent in enumerate(second):
        if extent != 1 and extent != first[axis]:
            if first[axis] != 1:
                return None
            common[axis] = extent
    return tuple(common)


def broadcast(call: RuleCall, operands: Sequence[Operand], axes: int | None = None) -> Shape | None:
    """The common shape, or that of the first `axes` axes."""
    common: list[Dim] = []
    owners: list[Operand] = []
    for operand in operands:
        for axis, extent in enumerate((operand.shape or ())[:axes]):
            if axis == len(common):
                common.append(extent)
                owners.append(operand)
            elif extent != 1 and extent != common[axis]:
                kept = _merge(call, axis, owners[axis], common[axis], operand, extent)
                if kept is None:
                    return None
                if kept != common[axis]:
                    common[axis], owners[axis] = kept, operand
    if any(operand.shape is None for operand in operands):
        return None
    if call.host.explain:
        _explain(call, operands, tuple(common), axes)
    return tuple(common)


def is_one(call: RuleCall, extent: Dim) -> bool:
    return extent == 1 if isinstance(extent, int) else call.decide(equal(extent, 1)) is True


def _merge(call: RuleCall, axis: int, first: Operand, left: Dim, second: Operand, right: Dim) -> Dim | None:
    if is_one(call, right):
        return left
    if is_one(call, left):
        return right
    if left is UNKNOWN or right is UNKNOWN:
        # The unknown extent decides the result wherever the other one may be 1.
        known = simpler(left, right)
        return known if call.decide(at_least(known, 2)) else UNKNOWN
    kept = simpler(left, right)
    if call.doubts(condition := equal(left, right)):
        repeats = equal(right if kept == left else left, 1)
        call.demand(condition, _mismatch(call, axis, first, left, second, right), "fit", (left, right), repeats)
    return None if call.decide(condition) is False else kept


def _mismatch(call: RuleCall, axis: int, first: Operand, left: Dim, second: Operand, right: Dim) -> Fault:
    assert first.shape is not None and second.shape is not None
    message = (
        f"{first.title or '`{0}`'} and {second.title or '`{1}`'} must match on axis {axis} to broadcast, "
        f"but have {text(left)} and {text(right)}{shapes_remark(left, right, first.shape, second.shape)}"
    )
    pairs = ((first, left), (second, right))
    sides = tuple(Side(operand.place, axis, extent) for operand, extent in pairs if not operand.title)
    at = second.place
    help = _realignment(second.shape, first.shape)
    if not help and not first.title and (help := _realignment(first.shape, second.shape)):
        at = first.place
    if help:
        return Fault(SHAPE_MISMATCH, message, at, (first.place, second.place), sides, help=help, cause=MISALIGNED)
    if any(call.decide(equal(extent, 1)) is None for extent in (left, right)):
        help = "a symbolic extent broadcasts only where it is proved to be 1"
    return Fault(SHAPE_MISMATCH, message, at, (first.place, second.place), sides, help=help)


def _realignment(small: Shape, large: Shape) -> str:
    """Advice for a shape that would fit if it were lined up as its author probably expected."""
    proper = [extent for extent in small if extent != 1]
    if len(small) <= len(large) and len(large) > 1 and proper == [large[1]] and small[0] != 1:
        return per_channel_help(small, large[1])
    missing = len(large) - len(small)
    if missing > 0 and all(extent in (1, other) for extent, other in zip(small, large[missing:], strict=True)):
        wanted = listed((1,) * missing + small)
        return f"shapes line up at their first axis, not their last as in NumPy: make {listed(small)} into {wanted}"
    return ""


def warn_of_vectors(call: RuleCall, data: Shape | None, operands: Sequence[Operand]) -> None:
    """A per-channel vector beside a batch of 1 is valid, but makes the batch as large as the channels."""
    if data is None or len(data) < 2 or data[0] != 1 or data[1] in (1, UNKNOWN):
        return
    for place, shape, _ in operands:
        if shape == (data[1],):
            message = f"`{{0}}` lines up with the batch axis, and makes it {text(data[1])} instead of 1"
            help = per_channel_help(shape, data[1])
            call.report(Fault(VECTOR_ON_BATCH_AXIS, message, place, (place,), help=help, cause=MISALIGNED))


def per_channel_help(shape: Shape, channels: Dim) -> str:
    return (
        f"shapes line up at their first axis, so one value per channel is {listed((1, channels))}, not {listed(shape)}"
    )


def _explain(call: RuleCall, operands: Sequence[Operand], common: Shape, axes: int | None) -> None:
    shapes = [(operand.shape or ())[:axes] for operand in operands]
    if all(shape in (common, ()) for shape in shapes):
        return
    lines = [
        f"{'Shapes' if axes is None else 'The batch axes'} line up at axis 0, and broadcast to `{listed(common)}`:",
        "",
    ]
    for operand, shape in zip(operands, shapes, strict=True):
        name = operand.place.parameter + "".join(f"[{index}]" for index in operand.place.path)
        padded = shape + (1,) * (len(common) - len(shape))
        line = f"- {operand.title or f'`{name}`'} is `{listed(shape)}`"
        if shape and padded != shape:
            line += f", read as `{listed(padded)}`"
        repeated = [str(axis) for axis, extent in enumerate(padded) if extent == 1 and common[axis] != 1]
        if repeated:
            line += f", and repeats along {'axis' if len(repeated) == 1 else 'axes'} {', '.join(repeated)}"
        lines.append(line)
    call.note(None, "\n".join(lines))
