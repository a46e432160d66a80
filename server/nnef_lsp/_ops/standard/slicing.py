"""Operations that take part of a tensor, or extend it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeAlias

from nnef_lsp._codes.shapes import DEPRECATED, EXTENT_TOO_SMALL, INVALID_ARGUMENT, INVALID_SLICE, UNCLEAR_STANDARD
from nnef_lsp._dims import UNKNOWN, Dim, all_of, at_least, ceil_div
from nnef_lsp._ops.axes import indexing, layout
from nnef_lsp._ops.checks import (
    check_at_least,
    check_axes,
    check_axis,
    check_choice,
    check_length,
    check_positive,
    text,
)
from nnef_lsp._ops.context import Dims, Pairs, RuleCall, rule
from nnef_lsp._ops.effect import Fault, Place, Side
from nnef_lsp._ops.operand_roles import index_on_axis
from nnef_lsp._ops.results import simplified
from nnef_lsp._ops.traits import Traits
from nnef_lsp._ops.values import Shape, Tensor, Value
from nnef_lsp._wording import counted

INPUT = Place("input")

Bounds: TypeAlias = tuple[Dim, Dim, Dim]
"""The `begin`, `end` and `stride` of a slice on one axis."""

TO_THE_END = 2**31 - 1
"""No symbolic extent is larger, so a bound this far out reaches the edge of its axis."""


@rule("slice", traits=Traits("layout", layout.slice_from_begin, copies_items=True, attribute_forms={"stride": "steps"}))
def slice(call: RuleCall, input: Tensor, axes: Dims, begin: Dims, end: Dims, stride: Dims) -> Shape | None:
    shape = input.shape
    valid = check_axes(call, axes, None if shape is None else len(shape), INPUT, unique=False)
    check_bounds(call, axes, begin, end, stride)
    if call.failed:
        return None
    unit_strides = _has_unit_strides(call, stride)
    if unit_strides and end and 0 in end:
        _report_zero_ends(call, end)
    if shape is None:
        return None
    if valid is None:
        return (UNKNOWN,) * len(shape)
    result = list(shape)
    settled: list[Bounds] = [(UNKNOWN, UNKNOWN, UNKNOWN)] * len(valid)
    for index, axis in enumerate(valid):
        if axis in valid[:index]:
            message = f"axis {axis} is sliced twice, and the standard does not say which bounds count"
            call.report(Fault(UNCLEAR_STANDARD, message, Place("axes", (index,))))
            result[axis] = UNKNOWN
        elif begin is None or end is None or stride is None or (end[index] == 0 and unit_strides is None):
            result[axis] = UNKNOWN
        else:
            stop = shape[axis] if end[index] == 0 and unit_strides else end[index]
            cut = _Cut(call, index, Side(INPUT, axis, shape[axis]), begin[index], stop, stride[index] if stride else 1)
            result[axis] = cut.count()
            settled[index] = cut.settled
    if call.settling:
        settle_bounds(call, settled)
    return tuple(result)


def settle_bounds(call: RuleCall, bounds: Sequence[Bounds]) -> None:
    begin, end, stride = (tuple(simplified(call, each[field]) for each in bounds) for field in range(3))
    call.settle(begin=begin, end=end, stride=stride)


def check_bounds(call: RuleCall, axes: Dims, begin: Dims, end: Dims, stride: Dims) -> None:
    """Checks what `begin`, `end` and `stride` must be, whatever the input is."""
    for name, items in (("begin", begin), ("end", end), ("stride", stride or None)):
        if axes is not None and items is not None and len(items) != len(axes):
            message = f"`{name}` needs {counted(len(axes), 'item')}, one for each of `axes`, but has {len(items)}"
            call.report(Fault(INVALID_ARGUMENT, message, Place(name)))
    for index, step in enumerate(stride or ()):
        if step == 0:
            call.report(Fault(INVALID_ARGUMENT, "a stride cannot be 0", Place("stride", (index,))))


def _has_unit_strides(call: RuleCall, stride: Dims) -> bool | None:
    if stride is None:
        return None
    others = [step for step in stride if step != 1]
    return False if any(isinstance(step, int) for step in others) else None if others else True


def _report_zero_ends(call: RuleCall, end: Shape) -> None:
    message = "an `end` of 0 for the end of the axis is deprecated"
    help = f"write the extent or anything larger, such as {TO_THE_END}"
    for index, bound in enumerate(end):
        if bound == 0:
            call.report(Fault(DEPRECATED, message, Place("end", (index,)), help=help, replacement=str(TO_THE_END)))


class _Cut:
    """The slice of one axis."""

    def __init__(self, call: RuleCall, index: int, side: Side, begin: Dim, end: Dim, step: Dim) -> None:
        self.call, self.index, self.side = call, index, side
        self.begin, self.end, self.step = begin, end, step
        self.settled: Bounds = (UNKNOWN, UNKNOWN, UNKNOWN)
        """What `count` finds the bounds to come to, if the call is being settled."""

    def count(self) -> Dim:
        extent, begin, end, step = self.side.extent, self.begin, self.end, self.step
        if UNKNOWN in (extent, begin, end, step):
            return UNKNOWN
        forwards = not self._is_negative("stride", step, 1)
        if isinstance(extent, int) and isinstance(begin, int) and isinstance(end, int):
            first, stop = self._of_numbers(extent, begin, end, forwards)
            length: Dim = max(stop - first if forwards else first - stop, 0)
            bounds: tuple[Dim, Dim] = (first, stop)
        else:
            length, bounds = self._forwards() if forwards else self._backwards()
        count = length if step == 1 else ceil_div(length, step if forwards else -step)
        if self.call.host.explain and not self.call.failed:
            self._explain(*bounds, length, count)
        if self.call.settling:
            self.settled = self._in_range(*bounds, length, forwards)
        return count

    def _in_range(self, first: Dim, stop: Dim, length: Dim, forwards: bool) -> Bounds:
        extent = self.side.extent
        if length == 0:
            # From 0 to 0 would be the whole axis.
            return extent, extent, 1
        if forwards or stop == self.end or self.call.decide(at_least(stop, 0)):
            return first, stop, self.step
        return first, stop - extent, self.step

    def _of_numbers(self, extent: int, begin: int, end: int, forwards: bool) -> tuple[int, int]:
        first, stop = (min(max(bound + extent if bound < 0 else bound, -1), extent) for bound in (begin, end))
        if first != stop and (first < stop) != forwards:
            self.call.report(self._wrong_way(first, stop, forwards))
        elif first == -1 and stop != -1:
            self.call.report(self._before_the_start())
        elif first == extent and stop != extent:
            first = extent - 1
            message = (
                f"going backwards, `begin` should be an item of axis {self.side.axis}, which has {extent}; "
                "it is read as the last one, but the Khronos tools refuse it"
            )
            self.call.report(Fault(UNCLEAR_STANDARD, message, Place("begin", (self.index,)), replacement="-1"))
        return first, stop

    # The formulas below rest on the demand that the slice is not empty. That keeps `begin` inside the axis, and `end`
    # on its far side, so that each needs clamping at one edge only.

    def _forwards(self) -> tuple[Dim, tuple[Dim, Dim]]:
        call, extent = self.call, self.side.extent
        first, stop = self._wrapped("begin", self.begin), self._wrapped("end", self.end)
        if first == stop or (call.decide(at_least(first, extent)) and call.decide(at_least(stop, extent))):
            return 0, (first, first)
        if self.begin != first and call.doubts(inside := at_least(first, 0)):
            call.demand(inside, self._before_the_start(), "size", (extent,))
        # A bound that counts from the end is below the extent already.
        limits = [stop, extent] if stop == self.end and stop != extent else [stop]
        self._demand_items([limit - first for limit in limits], first, stop, True)
        stop = call.host.facts.minimum(*limits) if len(limits) > 1 else stop
        return stop - first, (first, stop)

    def _backwards(self) -> tuple[Dim, tuple[Dim, Dim]]:
        call, extent, facts = self.call, self.side.extent, self.call.host.facts
        first, stop = self._wrapped("begin", self.begin), self._wrapped("end", self.end)
        if first == stop or (call.decide(at_least(-1, first)) and call.decide(at_least(-1, stop))):
            return 0, (first, first)
        starts = [first, extent - 1] if first == self.begin or first == extent else [first]
        stops = [stop, -1] if stop != self.end else [stop]
        self._demand_items([start - limit for start in starts for limit in stops], first, stop, False)
        first = facts.minimum(*starts) if len(starts) > 1 else first
        if len(stops) == 1:
            return first - stop, (first, stop)
        return facts.minimum(first - stop, first + 1), (first, facts.maximum(stop, -1))

    def _is_negative(self, parameter: str, value: Dim, least: int) -> bool:
        """Whether a value is proved negative. A symbolic one that is not is demanded to be at least `least`."""
        if isinstance(value, int):
            return value < 0
        if self.call.decide(at_least(-1, value)):
            return True
        check_at_least(self.call, Place(parameter, (self.index,)), value, least)
        return False

    def _wrapped(self, parameter: str, bound: Dim) -> Dim:
        extent = self.side.extent
        if isinstance(bound, int) and abs(bound) >= TO_THE_END and not isinstance(extent, int):
            return extent if bound > 0 else -1
        return bound + extent if bound != extent and self._is_negative(parameter, bound, 0) else bound

    def _demand_items(self, lengths: list[Dim], first: Dim, stop: Dim, forwards: bool) -> None:
        condition = all_of([at_least(length, 1) for length in lengths])
        if not self.call.failed and self.call.doubts(condition):
            self.call.demand(condition, self._wrong_way(first, stop, forwards), "size", (self.side.extent,))

    def _wrong_way(self, first: Dim, stop: Dim, forwards: bool) -> Fault:
        message = (
            f"going {'forwards' if forwards else 'backwards'}, `end` must come {'after' if forwards else 'before'} "
            f"`begin`, but on axis {self.side.axis} of `{{0}}`, which is {text(self.side.extent)}, "
            f"the slice runs from {text(first)} to {text(stop)}"
        )
        return Fault(INVALID_SLICE, message, Place("end", (self.index,)), (INPUT,), (self.side,))

    def _before_the_start(self) -> Fault:
        message = (
            f"a `begin` of {text(self.begin)} must not lie before the first item, "
            f"but axis {self.side.axis} of `{{0}}` is {text(self.side.extent)}"
        )
        help = "write 0 to start at the first item"
        return Fault(INVALID_SLICE, message, Place("begin", (self.index,)), (INPUT,), (self.side,), help=help)

    def _explain(self, first: Dim, stop: Dim, length: Dim, count: Dim) -> None:
        call = self.call
        first, stop, count = (simplified(call, value) for value in (first, stop, count))
        steps = "" if self.step == 1 else f" in steps of `{text(self.step)}`"
        line = (
            f"Axis {self.side.axis}, of `{text(self.side.extent)}`, is cut from `{text(first)}` to "
            f"`{text(stop)}`, not included{steps and ','}{steps}, which leaves `{text(count)}`."
        )
        if isinstance(length, int) and isinstance(self.step, int) and length % self.step:
            line += " The count is rounded up, as readers do, though the standard's text rounds it down."
        call.note(None, line)


@rule("pad", traits=Traits("layout", layout.pad, copies_items=True))
def pad(call: RuleCall, input: Tensor, padding: Pairs, border: str | None, value: Value) -> Shape | None:
    shape = input.shape
    check_choice(call, "border", border)
    if shape is None or padding is None:
        known = shape if padding is None else padding
        return None if known is None else (UNKNOWN,) * len(known)
    check_length(call, "padding", padding, len(shape), "axis")
    if call.failed:
        return None
    result = tuple([extent + before + after for extent, (before, after) in zip(shape, padding, strict=True)])
    for axis, (extent, padded) in enumerate(zip(shape, result, strict=True)):
        if call.doubts(remains := at_least(padded, 1)) and not call.decide(at_least(padded, extent)):
            message = f"axis {axis} of `{{0}}` is {text(extent)}, of which the negative padding leaves {text(padded)}"
            fault = Fault(EXTENT_TOO_SMALL, message, Place("padding", (axis,)), (INPUT,), (Side(INPUT, axis, extent),))
            # The standard allows an empty slice, and does not speak of cropping to nothing.
            call.demand(remains, fault._replace(severity="warning") if padded == 0 else fault, "size", (padded,))
    return result


@rule("tile", traits=Traits("layout", layout.tile, copies_items=True, attribute_forms={"repeats": "repeats"}))
def tile(call: RuleCall, input: Tensor, repeats: Dims) -> Shape | None:
    shape = input.shape
    check_positive(call, "repeats", repeats)
    if shape is None or repeats is None:
        known = shape if repeats is None else repeats
        return None if known is None else (UNKNOWN,) * len(known)
    check_length(call, "repeats", repeats, len(shape), "axis")
    return tuple([extent * times for extent, times in zip(shape, repeats, strict=False)])


@rule(
    "gather",
    traits=Traits("indexing", indexing.gather, copies_items=True, roles={"indices": index_on_axis}, tract_lacks=True),
)
def gather(call: RuleCall, input: Tensor, indices: Tensor, axis: Dim) -> Shape | None:
    shape = input.shape
    along = check_axis(call, Place("axis"), axis, None if shape is None else len(shape), INPUT)
    for item in indices.items or ():
        if type(item) is int and item < 0 and not call.host.dialect.indices_count_from_end:
            message = f"the index {text(item)} is negative, and indices do not count from the end"
            call.report(Fault(INVALID_ARGUMENT, message, Place("indices")))
            break
    if not shape or indices.shape is None:
        return None
    if along is None:
        return (UNKNOWN,) * (len(shape) + len(indices.shape) - 1)
    return shape[:along] + indices.shape + shape[along + 1 :]
