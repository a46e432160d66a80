"""Checks and wording that the rules of many operations share."""

from __future__ import annotations

from collections.abc import Sequence, Sized

from nnef_lsp._codes.shapes import INVALID_ARGUMENT, INVALID_AXIS, RANK_MISMATCH, SHAPE_MISMATCH
from nnef_lsp._dims import UNKNOWN, Dim, at_least, complexity, equal, exact_quotient, show
from nnef_lsp._ops.context import Dims, Kind, RuleCall
from nnef_lsp._ops.effect import Fault, Place, Side
from nnef_lsp._ops.values import Shape
from nnef_lsp._wording import counted

LONGEST_QUOTE = 40
MOST_BITS_SHOWN = 256
MOST_EXTENTS_SHOWN = 16


def text(extent: Dim) -> str:
    if isinstance(extent, int) and extent.bit_length() > MOST_BITS_SHOWN:
        return "more than 10**77"
    return show(extent)


def listed(extents: Sequence[Dim]) -> str:
    rest = ", ..." if len(extents) > MOST_EXTENTS_SHOWN else ""
    return f"[{', '.join(map(text, extents[:MOST_EXTENTS_SHOWN]))}{rest}]"


def shapes_remark(left: Dim, right: Dim, first: Shape, second: Shape) -> str:
    """The two shapes, to end a message about two numbers.

    A message about formulas gets no remark, because the analysis appends their values at a size that fails.
    """
    if isinstance(left, int) and isinstance(right, int):
        return f": the shapes are {listed(first)} and {listed(second)}"
    return ""


def quoted(string: str) -> str:
    """A string of the user's for a message, where `{0}` would be taken for a subject."""
    short = string if len(string) <= LONGEST_QUOTE else string[:LONGEST_QUOTE] + "..."
    return repr(short).replace("{", "(").replace("}", ")")


def simpler(first: Dim, second: Dim) -> Dim:
    """The simpler of two extents that are equal, or are demanded to be."""
    if first is UNKNOWN or second is UNKNOWN:
        return second if first is UNKNOWN else first
    return second if complexity(second) < complexity(first) else first


def quotient(dividend: Dim, divisor: Dim) -> Dim:
    """The quotient by a positive divisor that divides the dividend, or is demanded to."""
    if isinstance(dividend, int) and isinstance(divisor, int):
        return dividend // divisor
    if dividend is UNKNOWN or divisor is UNKNOWN:
        return UNKNOWN
    exact = exact_quotient(dividend, divisor)
    return dividend // divisor if exact is None else exact


def check_at_least(call: RuleCall, place: Place, value: Dim, least: int, help: str = "") -> None:
    condition = at_least(value, least)
    if call.doubts(condition):
        subject = f"each item of `{place.parameter}`" if place.path else f"`{place.parameter}`"
        message = f"{subject} must be at least {least}, but {'this one ' if place.path else ''}is {text(value)}"
        call.demand(condition, Fault(INVALID_ARGUMENT, message, place, help=help), "size", (value,))


def check_positive(call: RuleCall, parameter: str, values: Dims, help: str = "") -> None:
    for value in values or ():
        if type(value) is not int or value < 1:
            break
    else:
        return
    for index, value in enumerate(values or ()):
        check_at_least(call, Place(parameter, (index,)), value, 1, help)


def check_length(
    call: RuleCall, parameter: str, items: Sized | None, wanted: int, each: str, of: str = "input"
) -> None:
    """Checks that an array has `wanted` items: one for `each` thing, such as a `spatial axis`, of the tensor `of`."""
    if items is not None and len(items) != wanted:
        message = f"`{parameter}` needs {counted(wanted, 'item')}, one for each {each} of `{{0}}`, but has {len(items)}"
        help = ""
        if each == "axis" and len(items) == wanted - 2 > 0:
            help = "the batch and channel axes need an item too"
        elif each == "spatial axis" and len(items) == wanted + 2:
            help = "leave out the first two items, for the batch and channel axes"
        call.report(Fault(RANK_MISMATCH, message, Place(parameter), (Place(of),), help=help))


def check_choice(call: RuleCall, parameter: str, value: str | None) -> None:
    """Checks that a string is one of those that the parameter's declaration lists."""
    for declared in call.signature.parameters:
        if declared.name == parameter:
            if value is not None and declared.choices and value not in declared.choices:
                _report_choice(call, parameter, value, declared.choices)
            return


def _report_choice(call: RuleCall, parameter: str, value: str, choices: tuple[str, ...]) -> None:
    from difflib import get_close_matches

    *others, last = map(repr, choices)
    allowed = f"{', '.join(others)} or {last}" if others else last
    message = f"`{parameter}` of `{call.signature.name}` must be {allowed}, not {quoted(value)}"
    near = get_close_matches(value[:LONGEST_QUOTE].lower(), choices, n=1, cutoff=0.7)
    replacement = repr(near[0]) if near else None
    help = f"did you mean {replacement}?" if near else ""
    call.report(Fault(INVALID_ARGUMENT, message, Place(parameter), help=help, replacement=replacement))


def check_rank_at_least(call: RuleCall, parameter: str, shape: Shape | None, least: int, reason: str) -> None:
    if shape is not None and len(shape) < least:
        message = f"`{{0}}` needs at least {counted(least, 'axis', 'axes')}, {reason}, but its shape is {listed(shape)}"
        call.report(Fault(RANK_MISMATCH, message, Place(parameter), (Place(parameter),)))


def report_ranks(
    call: RuleCall, first: Place, first_shape: Shape, second: Place, second_shape: Shape, help: str = ""
) -> None:
    message = (
        f"`{{0}}` and `{{1}}` must have the same rank, but their shapes are {listed(first_shape)} "
        f"and {listed(second_shape)}"
    )
    call.report(Fault(RANK_MISMATCH, message, second, (first, second), help=help))


def check_axis(call: RuleCall, place: Place, axis: Dim, rank: int | None, of: Place | None) -> int | None:
    """The axis if it is known and valid. `of` is the tensor that has `rank` axes; None stands for the result."""
    if not isinstance(axis, int):
        return None
    if axis >= 0 and (rank is None or axis < rank):
        return axis
    owner, subjects = ("`{0}`", (of,)) if of else ("the result", ())
    if axis >= 0:
        assert rank is not None
        axes = {0: "it has rank 0", 1: "its only axis is 0", 2: "its axes are 0 and 1"}.get(
            rank, f"its axes are 0 to {rank - 1}"
        )
        call.report(Fault(INVALID_AXIS, f"{owner} has no axis {axis}: {axes}", place, subjects))
    elif rank is not None and axis >= -rank:
        message = f"axis {axis} is negative, and axes do not count from the end"
        help = f"write {axis + rank}, as the rank is {rank}"
        call.report(Fault(INVALID_AXIS, message, place, help=help, replacement=str(axis + rank)))
    else:
        call.report(Fault(INVALID_AXIS, f"axis {axis} is negative, and axes do not count from the end", place))
    return None


def check_axes(
    call: RuleCall, axes: Dims, rank: int | None, of: Place | None, *, unique: bool = True, parameter: str = "axes"
) -> tuple[int, ...] | None:
    """The axes if all are known and valid."""
    if axes is None:
        return None
    valid: dict[int, int] = {}
    for index, axis in enumerate(axes):
        if type(axis) is int and axis >= 0 and (rank is None or axis < rank):
            valid[index] = axis
        else:
            check_axis(call, Place(parameter, (index,)), axis, rank, of)
    if unique and len(set(valid.values())) < len(valid):
        seen = set()
        for index, axis in valid.items():
            if axis in seen:
                call.report(Fault(INVALID_AXIS, f"axis {axis} is listed twice", Place(parameter, (index,))))
                return None
            seen.add(axis)
    return tuple(valid.values()) if len(valid) == len(axes) else None


def match_extents(call: RuleCall, first: Side, second: Side, kind: Kind = "fit", help: str = "") -> Dim:
    """Demands that two tensors have the same extent, and gives the one to go on with."""
    condition = equal(first.extent, second.extent)
    if call.doubts(condition):
        extents = f"{text(first.extent)} and {text(second.extent)}"
        if first.axis == second.axis:
            message = f"`{{0}}` and `{{1}}` must match on axis {first.axis}, but have {extents}"
        else:
            message = f"axis {first.axis} of `{{0}}` must match axis {second.axis} of `{{1}}`, but they are {extents}"
        fault = Fault(SHAPE_MISMATCH, message, second.tensor, (first.tensor, second.tensor), (first, second), help=help)
        call.demand(condition, fault, kind, (first.extent, second.extent))
    return simpler(first.extent, second.extent)


def match_shapes(
    call: RuleCall, operands: Sequence[tuple[Place, Shape | None]], kind: Kind = "fit", skip: int | None = None
) -> Shape | None:
    """Demands one rank, and equal extents on all axes but `skip`. Gives the common shape."""
    known = [(place, shape) for place, shape in operands if shape is not None]
    if not known:
        return None
    first_place, first_shape = known[0]
    common, owners = list(first_shape), [first_place] * len(first_shape)
    for place, shape in known[1:]:
        if len(shape) != len(common):
            report_ranks(call, first_place, first_shape, place, shape)
            return None
        for axis, extent in enumerate(shape):
            if axis != skip and extent != common[axis]:
                kept = match_extents(call, Side(owners[axis], axis, common[axis]), Side(place, axis, extent), kind)
                if call.failed:
                    return None
                if kept != common[axis]:
                    common[axis], owners[axis] = kept, place
    return tuple(common)
