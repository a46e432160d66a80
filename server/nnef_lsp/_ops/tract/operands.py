"""Checks on the operands that tract's operations share."""

from __future__ import annotations

from collections.abc import Iterable

from nnef_lsp._codes import Severity
from nnef_lsp._codes.shapes import RANK_MISMATCH, SHAPE_MISMATCH
from nnef_lsp._codes.tract import REFUSED_BY_TRACT
from nnef_lsp._dims import UNKNOWN, Dim, equal
from nnef_lsp._ops.attribute_forms import FIX_THE_SIZE
from nnef_lsp._ops.broadcasting import is_one
from nnef_lsp._ops.checks import check_axis, listed, text
from nnef_lsp._ops.context import RuleCall
from nnef_lsp._ops.effect import Fault, Place, Side
from nnef_lsp._ops.releases import RELEASES, Releases
from nnef_lsp._ops.values import Shape, Tensor

INPUT, AXIS = Place("input"), Place("axis")


def axis_of(call: RuleCall, tensor: Tensor, axis: Dim, of: Place = INPUT) -> int | None:
    """The argument `axis`, if it is known and valid."""
    return check_axis(call, AXIS, axis, None if tensor.shape is None else len(tensor.shape), of)


def extent_of(shape: Shape | None, axis: int | None) -> Dim:
    return UNKNOWN if shape is None or axis is None or not -len(shape) <= axis < len(shape) else shape[axis]


def with_extent(shape: Shape | None, axis: int | None, extent: Dim) -> Shape | None:
    if shape is None:
        return None
    return (UNKNOWN,) * len(shape) if axis is None else (*shape[:axis], extent, *shape[axis + 1 :])


def refusal(message: str, at: Place | None, help: str = "", releases: Releases = RELEASES) -> Fault:
    """The fault of a call that tract refuses although it has a plain meaning, which `run` and `export` can act on."""
    return Fault(REFUSED_BY_TRACT, message, at, severity="warning", help=help, refused_by=releases)


def need_numbers(call: RuleCall, place: Place, shape: Shape | None, axes: Iterable[int], purpose: str) -> None:
    """Refuses a tensor with a symbolic extent on one of some axes."""
    for axis in axes:
        if call.host.is_symbolic(extent := extent_of(shape, axis)):
            message = f"axis {axis} of `{{0}}` is {text(extent)}, but tract needs a plain number {purpose}"
            call.refuse(
                Fault(REFUSED_BY_TRACT, message, place, (place,), (Side(place, axis, extent),), help=FIX_THE_SIZE)
            )


def check_rank(call: RuleCall, parameter: str, shape: Shape | None, ranks: tuple[int, ...], layout: str) -> None:
    if shape is not None and len(shape) not in ranks:
        message = f"`{{0}}` must be {layout}, but its shape is {listed(shape)}"
        call.report(Fault(RANK_MISMATCH, message, Place(parameter), (Place(parameter),)))


def demand_extent(call: RuleCall, parameter: str, shape: Shape | None, axis: int, wanted: Dim, reason: str) -> None:
    """Demands one extent of an argument. A negative axis counts from the end."""
    extent = extent_of(shape, axis)
    if shape and not call.failed and call.doubts(condition := equal(extent, wanted)):
        side = Side(Place(parameter), axis % len(shape), extent)
        message = f"axis {side.axis} of `{{0}}` must be {text(wanted)}, {reason}, but is {text(extent)}"
        fault = Fault(SHAPE_MISMATCH, message, side.tensor, (side.tensor,), (side,))
        call.demand(condition, fault, "fit", (extent, wanted))


def demand_shape(call: RuleCall, parameter: str, shape: Shape | None, wanted: Shape, reason: str) -> None:
    check_rank(call, parameter, shape, (len(wanted),), f"{listed(wanted)}, {reason}")
    for axis, extent in enumerate(wanted):
        demand_extent(call, parameter, shape, axis, extent, f"{reason} ({listed(wanted)})")


def demand_stretch(
    call: RuleCall,
    parameter: str,
    shape: Shape | None,
    target: Shape | None,
    title: str,
    severity: Severity | None = None,
) -> None:
    """Demands that a tensor broadcasts to a shape when their last axes line up. `title` names that shape."""
    if shape is None or target is None or call.failed:
        return
    place, missing = Place(parameter), len(target) - len(shape)
    start = f"`{{0}}` is {listed(shape)} and must broadcast to {title}, {listed(target)}"
    if missing < 0:
        call.report(Fault(RANK_MISMATCH, f"{start}, but has more axes", place, (place,)))
        return
    for axis, (extent, wanted) in enumerate(zip(shape, target[missing:], strict=True)):
        if not call.failed and not is_one(call, extent) and call.doubts(condition := equal(extent, wanted)):
            message = f"{start}, but its axis {axis} is {text(extent)} against {text(wanted)}"
            help = "here shapes line up at their last axis" if missing else ""
            fault = Fault(SHAPE_MISMATCH, message, place, (place,), (Side(place, axis, extent),), severity, help)
            if severity == "warning" and condition is False:
                # No size fits, so every run fails.
                fault = fault._replace(refused_by=RELEASES)
            call.demand(condition, fault, "fit", (extent, wanted))
