"""The axis maps that many families share: item by item, and along whole axes."""

from __future__ import annotations

from nnef_lsp._ops.axes.call import AxisMapper, CannotMap, SettledCall
from nnef_lsp._ops.axes.links import AxisMap, Reach


def reads_nothing(call: SettledCall) -> AxisMap:
    return {}


def reads_everything(call: SettledCall) -> AxisMap:
    return call.with_rest_whole({})


def unmapped(call: SettledCall) -> AxisMap:
    """For an operation whose arguments do not tell what its results depend on."""
    raise CannotMap


def itemwise(call: SettledCall) -> AxisMap:
    """All operands broadcast to the result."""
    return {place: links for operand in call.operands() for place, links in call.link(operand).items()}


def itemwise_in_first(call: SettledCall) -> AxisMap:
    """The first operand is read item by item, and the others are tables or settings."""
    return _first_operand(call, {})


def passes_on(operand: str) -> AxisMapper:
    """The result is one operand, and reads no other."""
    return lambda call: call.link(operand)


def row_by_row(call: SettledCall) -> AxisMap:
    """Each row of the result is computed from that row of the matrix `input`."""
    if len(call.shape("input")) != 2:
        raise CannotMap
    return call.with_rest_whole(call.link("input", [0, None]))


def over_axes(call: SettledCall) -> AxisMap:
    """Each result item reads the whole of `axes`."""
    return _first_operand(call, dict.fromkeys(call.numbers("axes"), "whole"))


def over_axis(call: SettledCall) -> AxisMap:
    return _first_operand(call, {call.axis("axis"): "whole"})


def over_last_axis(call: SettledCall) -> AxisMap:
    return _first_operand(call, {call.rank - 1: "whole"})


def _first_operand(call: SettledCall, reach: dict[int, Reach]) -> AxisMap:
    return call.with_rest_whole(call.link(next(call.operands()), reach=reach))


def without(axis: int, rank: int) -> list[int | None]:
    """The axes of a result but one, for an operand that lacks that one."""
    return [other for other in range(rank) if other != axis]
