"""Operations that arrange the same items along other axes."""

from __future__ import annotations

from nnef_lsp._codes.shapes import (
    INVALID_ARGUMENT,
    INVALID_AXIS,
    RANK_MISMATCH,
    RESHAPE_AMBIGUOUS,
    RESHAPE_COUNT,
    RESHAPE_REMAINDER,
    SHAPE_MISMATCH,
    UNCLEAR_STANDARD,
)
from nnef_lsp._dims import UNKNOWN, Dim, Poly, divides, equal, exact_quotient, product, symbol, symbols_of
from nnef_lsp._ops.axes import layout
from nnef_lsp._ops.checks import check_at_least, check_axes, check_axis, listed, text
from nnef_lsp._ops.context import Dims, RuleCall, rule
from nnef_lsp._ops.effect import Fault, Place, Side
from nnef_lsp._ops.results import simplified
from nnef_lsp._ops.traits import Traits
from nnef_lsp._ops.values import Shape, Tensor
from nnef_lsp._wording import counted

INPUT, SHAPE = Place("input"), Place("shape")


@rule("reshape", traits=Traits("layout", layout.reshape, rearranges=True, attribute_forms={"shape": "shape"}))
def reshape(call: RuleCall, input: Tensor, shape: Dims, axis_start: Dim = 0, axis_count: Dim = -1) -> Shape | None:
    source = input.shape
    _check_new_shape(call, shape)
    _check_range(call, source, axis_start, axis_count)
    if call.failed or shape is None or not isinstance(axis_start, int) or not isinstance(axis_count, int):
        return None
    if source is None:
        if axis_count != -1 or axis_start > len(shape) + 64:
            return None
        return (UNKNOWN,) * axis_start + tuple(UNKNOWN if extent in (0, -1) else extent for extent in shape)
    stop = len(source) if axis_count == -1 else axis_start + axis_count
    target = list(shape)
    # A copied extent is on both sides, so it takes no part in the count, even when it is unknown.
    old, new = dict(enumerate(source[axis_start:stop])), []
    for index, extent in enumerate(shape):
        if extent == 0:
            target[index] = copied = _copied(call, source, axis_start, index)
            if copied == 0 or old.pop(index, None) is None:
                new.append(copied)
        elif extent != -1:
            new.append(extent)
    have, want = _cancelled(list(old.values()), new)
    if -1 in shape:
        target[shape.index(-1)] = _inferred(call, have, want, source, axis_start, stop, target)
    elif have != want:
        _demand_count(call, have, want, source, axis_start, stop, target)
    if call.host.explain and not call.failed:
        _explain(call, shape, target, axis_start)
    if call.settling:
        call.settle(axis_count=stop - axis_start)
        # An extent of 0 cannot be written, because a written 0 copies one.
        extents = [simplified(call, extent) for extent in target]
        call.settle(shape=tuple(extent or written for written, extent in zip(shape, extents, strict=True)))
    return (*source[:axis_start], *target, *source[stop:])


def _check_new_shape(call: RuleCall, shape: Dims) -> None:
    free = False
    for index, extent in enumerate(shape or ()):
        if not isinstance(extent, int):
            check_at_least(call, Place("shape", (index,)), extent, call.host.dialect.least_size)
        elif extent < -1:
            message = f"{extent} is no extent: write a positive one, 0 to copy the input's, or -1 to have it worked out"
            call.report(Fault(INVALID_ARGUMENT, message, Place("shape", (index,))))
        elif extent == -1:
            if free:
                message = "only one extent can be worked out, and this is a second -1"
                call.report(Fault(RESHAPE_AMBIGUOUS, message, Place("shape", (index,))))
                return
            free = True


def _check_range(call: RuleCall, source: Shape | None, start: Dim, count: Dim) -> None:
    rank = None if source is None else len(source)
    if isinstance(count, int) and count < -1:
        message = f"`axis_count` must be at least 0, or -1 for all the remaining axes, but is {count}"
        call.report(Fault(INVALID_ARGUMENT, message, Place("axis_count")))
    if not isinstance(start, int):
        return
    if start < 0:
        check_axis(call, Place("axis_start"), start, rank, INPUT)
    elif rank is not None and start > rank:
        message = f"`axis_start` is {start}, but can be at most the rank of `{{0}}`, which is {rank}"
        call.report(Fault(INVALID_AXIS, message, Place("axis_start"), (INPUT,)))
    elif rank is not None and isinstance(count, int) and start + count > rank:
        message = (
            f"`axis_count` is {count}, but `{{0}}` has {counted(rank - start, 'axis', 'axes')} from axis {start} on"
        )
        call.report(Fault(INVALID_AXIS, message, Place("axis_count"), (INPUT,)))


def _copied(call: RuleCall, source: Shape, start: int, index: int) -> Dim:
    if start + index < len(source):
        return source[start + index]
    message = f"this 0 copies axis {start + index}, which `{{0}}` does not have; it is read as 1, but others fail on it"
    call.report(Fault(UNCLEAR_STANDARD, message, Place("shape", (index,)), (INPUT,), replacement="1"))
    return 1


def _cancelled(old: list[Dim], new: list[Dim]) -> tuple[Dim, Dim]:
    """The products of the old and the new extents, with their common symbolic factors cancelled as if not 0."""
    for extent in [extent for extent in new if isinstance(extent, Poly)]:
        if extent in old:
            old.remove(extent)
            new.remove(extent)
    have, want = product(old), product(new)
    if isinstance(have, Poly) and isinstance(want, Poly):
        shared = sorted(symbols_of(have) & symbols_of(want))
        for factor in [extent for extent in old + new if isinstance(extent, Poly)] + [*map(symbol, shared)]:
            while (left := exact_quotient(have, factor)) and (right := exact_quotient(want, factor)):
                have, want = left, right
    return have, want


def _describe(source: Shape, start: int, stop: int) -> tuple[str, tuple[Side, ...]]:
    """The reshaped axes in words, and the symbolic ones among them, whose origins a diagnostic shows."""
    part = source[start:stop]
    sides = tuple(Side(INPUT, axis, extent) for axis, extent in enumerate(part, start) if not isinstance(extent, int))
    whole = f"`{{0}}` is {listed(part)}" if part == source else f"the reshaped axes of `{{0}}` are {listed(part)}"
    volume = product(part)
    return whole if volume is UNKNOWN else f"{whole}, with {text(volume)} item{'s' * (volume != 1)}", sides


def _inferred(call: RuleCall, have: Dim, want: Dim, source: Shape, start: int, stop: int, target: list[Dim]) -> Dim:
    at = Place("shape", (target.index(-1),))
    if have is UNKNOWN or want is UNKNOWN:
        return UNKNOWN
    if want == 0:
        call.report(Fault(RESHAPE_REMAINDER, "-1 cannot be worked out beside an extent of 0", at))
        return UNKNOWN
    if (exact := exact_quotient(have, want)) is not None:
        return exact
    if call.doubts(condition := divides(want, have)):
        described, sides = _describe(source, start, stop)
        others = product([extent for extent in target if extent != -1])
        divisor = text(want if others is UNKNOWN else others)
        message = f"{described}, and -1 needs that to be a multiple of {divisor}, the product of the other extents"
        compared = (product(source[start:stop]), others) if others is not UNKNOWN else (have, want)
        call.demand(condition, Fault(RESHAPE_REMAINDER, message, at, (INPUT,), sides), call.proof, compared)
    return have // want


def _demand_count(
    call: RuleCall, have: Dim, want: Dim, source: Shape, start: int, stop: int, target: list[Dim]
) -> None:
    if have is UNKNOWN or want is UNKNOWN:
        return
    if call.doubts(condition := equal(have, want)):
        described, sides = _describe(source, start, stop)
        volume = product(target)
        message = f"{described}, but {listed(target)} holds {'another number' if volume is UNKNOWN else text(volume)}"
        compared = (product(source[start:stop]), volume) if volume is not UNKNOWN else (have, want)
        call.demand(condition, Fault(RESHAPE_COUNT, message, SHAPE, (INPUT,), sides), call.proof, compared)


def _explain(call: RuleCall, shape: Shape, target: list[Dim], start: int) -> None:
    extents = [simplified(call, extent) for extent in target]
    lines = [
        f"- 0 copies axis {start + index} of the input: `{text(extent)}`"
        if written == 0
        else f"- -1 takes what is left: `{text(extent)}`"
        for index, (written, extent) in enumerate(zip(shape, extents, strict=True))
        if written in (0, -1)
    ]
    if lines:
        call.note("shape", "\n".join([f"`{listed(shape)}` comes to `{listed(extents)}`:", "", *lines]))


@rule("squeeze", traits=Traits("layout", layout.squeeze, rearranges=True))
def squeeze(call: RuleCall, input: Tensor, axes: Dims) -> Shape | None:
    shape = input.shape
    valid = check_axes(call, axes, None if shape is None else len(shape), INPUT)
    if shape is None or valid is None:
        return None if shape is None or axes is None else (UNKNOWN,) * (len(shape) - len(axes))
    for index, axis in enumerate(valid):
        if shape[axis] != 1 and call.doubts(condition := equal(shape[axis], 1)):
            message = f"axis {axis} of `{{0}}` must be 1 to be removed, but is {text(shape[axis])}"
            fault = Fault(SHAPE_MISMATCH, message, Place("axes", (index,)), (INPUT,), (Side(INPUT, axis, shape[axis]),))
            call.demand(condition, fault, call.proof, (shape[axis],))
    return tuple([extent for axis, extent in enumerate(shape) if axis not in valid])


@rule("unsqueeze", traits=Traits("layout", layout.unsqueeze, rearranges=True))
def unsqueeze(call: RuleCall, input: Tensor, axes: Dims) -> Shape | None:
    rank = None if input.shape is None or axes is None else len(input.shape) + len(axes)
    valid = check_axes(call, axes, rank, None)
    if input.shape is None or valid is None:
        return None if rank is None else (UNKNOWN,) * rank
    shape = list(input.shape)
    for axis in sorted(valid):
        shape.insert(axis, 1)
    return tuple(shape)


@rule("transpose", traits=Traits("layout", layout.transpose, rearranges=True))
def transpose(call: RuleCall, input: Tensor, axes: Dims) -> Shape | None:
    shape = input.shape
    if axes is None:
        return None if shape is None else (UNKNOWN,) * len(shape)
    if shape is not None and len(axes) > len(shape):
        message = f"`axes` has {len(axes)} items, but `{{0}}` has {counted(len(shape), 'axis', 'axes')}"
        call.report(Fault(RANK_MISMATCH, message, Place("axes"), (INPUT,)))
        return None
    check_axes(call, axes, None if shape is None else len(shape), INPUT)
    for index, axis in enumerate(axes):
        if isinstance(axis, int) and axis >= len(axes) and not call.failed:
            message = (
                f"`axes` has {counted(len(axes), 'item')}, so each must be below {len(axes)}, but this one is {axis}"
            )
            help = "list every axis up to the last one that moves"
            call.report(Fault(INVALID_AXIS, message, Place("axes", (index,)), help=help))
    if shape is None or call.failed:
        return None
    if call.settling:
        call.settle(axes=(*axes, *range(len(axes), len(shape))))
    return (*[shape[axis] if isinstance(axis, int) else UNKNOWN for axis in axes], *shape[len(axes) :])
