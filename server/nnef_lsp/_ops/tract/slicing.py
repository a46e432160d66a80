"""`slice` as tract reads it: it cuts between the bounds, and then thins the cut out."""

from __future__ import annotations

from nnef_lsp._codes.shapes import INVALID_ARGUMENT, INVALID_SLICE
from nnef_lsp._codes.tract import FRAGILE_SLICE, TRACED_SIZE
from nnef_lsp._dims import UNKNOWN, Dim, all_of, at_least, ceil_div, complexity, equal, symbols_of
from nnef_lsp._ops.axes import layout
from nnef_lsp._ops.axes.call import SettledCall
from nnef_lsp._ops.axes.links import AxisMap, Reach, Sliding
from nnef_lsp._ops.checks import check_at_least, check_axes, text
from nnef_lsp._ops.context import Dims, RuleCall, tract_rule
from nnef_lsp._ops.effect import Fault, Place, Side
from nnef_lsp._ops.releases import since
from nnef_lsp._ops.standard.slicing import TO_THE_END, Bounds, check_bounds, settle_bounds
from nnef_lsp._ops.tract.element_types import like
from nnef_lsp._ops.tract.items import as_extent, counting, filled, listed_shape, only_item, picked
from nnef_lsp._ops.tract.operands import INPUT, axis_of, extent_of, with_extent
from nnef_lsp._ops.traits import Traits
from nnef_lsp._ops.values import Tensor, Value

_WIDEST_BORDER = 4
_SLICING = Traits(
    "layout",
    layout.slice_between_bounds,
    copies_items=True,
    symbol_parameters=("begin", "end"),
    attribute_forms={"begin": "first-bounds", "end": "last-bounds", "stride": "steps"},
)


@tract_rule("slice", traits=_SLICING)
def slice_(call: RuleCall, input: Tensor, axes: Dims, begin: Dims, end: Dims, stride: Dims) -> Tensor:
    valid = check_axes(call, axes, None if input.shape is None else len(input.shape), INPUT, unique=False)
    # tract reads one bound for each axis, and leaves any others alone.
    begin, end, stride = (items and items[: len(axes or items)] for items in (begin, end, stride))
    check_bounds(call, axes or None, begin, end, stride)
    if input.shape is None or valid is None or call.failed:
        return like(input, with_extent(input.shape, None, UNKNOWN))
    result = input
    settled: list[Bounds] = []
    for index, axis in enumerate(valid):
        first, stop = (UNKNOWN if items is None else items[index] for items in (begin, end))
        cut = _Cut(call, index, Side(INPUT, axis, extent_of(result.shape, axis)))
        first, length = cut.measure(first, stop)
        if call.failed:
            return like(input, None)
        step = UNKNOWN if stride is None else stride[index] if stride else 1
        result = thinned(call, result, axis, first, length, step)
        if call.settling and length == 0:
            # Bounds of 0 and 0 would mean the whole axis to the standard, and to older releases of tract.
            settled.append((cut.extent, cut.extent, step))
        elif call.settling:
            settled.append((UNKNOWN if length is UNKNOWN else first, first + length, step))
    if call.settling:
        settle_bounds(call, settled)
    return result


def thinned(call: RuleCall, tensor: Tensor, axis: int, first: Dim, length: Dim, step: Dim) -> Tensor:
    """Every n-th of the items from `first` on, taken from the far end for a negative step."""
    if not isinstance(step, int):
        return like(tensor, with_extent(tensor.shape, axis, UNKNOWN))
    count = length if step in (1, -1) else ceil_div(length, abs(step))
    start = first if step > 0 else first + length - 1
    if tensor.progression:
        origin, distance = tensor.progression
        return counting(tensor, origin + distance * start, distance * step, count)
    shape, source = with_extent(tensor.shape, axis, count), listed_shape(tensor)
    if source is None or tensor.items is None or not isinstance(start, int) or not isinstance(count, int):
        return like(tensor, shape)
    places = range(start, start + count * step, step)
    if places and not (0 <= places[0] < source[axis] and 0 <= places[-1] < source[axis]):
        return like(tensor, shape)
    positions = [places if other == axis else range(extent) for other, extent in enumerate(source)]
    return filled(tensor, shape, picked(tensor.items, source, positions))


class _Cut:
    """The bounds on one axis."""

    def __init__(self, call: RuleCall, index: int, side: Side) -> None:
        self.call, self.side, self.extent = call, side, side.extent
        self.begin_place, self.end_place = Place("begin", (index,)), Place("end", (index,))

    def measure(self, begin: Dim, end: Dim) -> tuple[Dim, Dim]:
        """The first position and the length."""
        if begin is UNKNOWN or end is UNKNOWN:
            return begin, UNKNOWN
        if begin == end:
            if end == 0 and self.extent != 0:
                message = "from 0 to 0 is empty since tract 0.23, but the whole axis before that and in the standard"
                self.call.report(Fault(FRAGILE_SLICE, message, self.end_place))
            return 0, 0
        first, stop = self._position(begin, begin, end, False), self._position(end, begin, end, True)
        length = self._length(first, stop)
        self._demand_range(first, stop, length)
        if not self.call.faults and isinstance(begin, int) and isinstance(end, int) and (first, stop) == (begin, end):
            self._suspect_tracing(begin, end)
        if self.call.host.explain and not self.call.failed:
            cut = f"is cut from `{text(first)}` to `{text(stop)}`, not included"
            self.call.note(None, f"Axis {self.side.axis}, of `{text(self.extent)}`, {cut}.")
        return first, length

    def _position(self, bound: Dim, begin: Dim, end: Dim, is_end: bool) -> Dim:
        """Where a bound lies by the standard's rule. A symbolic one is taken as it is."""
        extent = self.extent
        if not isinstance(bound, int):
            return bound
        if bound < 0 or (is_end and bound == 0):
            position = max(extent + bound, 0) if isinstance(extent, int) else extent + bound
        elif bound > (extent if isinstance(extent, int) else TO_THE_END - 1):
            position = extent
        else:
            return bound
        if not self.call.faults and not self._is_clamped(begin, end):
            meant = "the position" if position is UNKNOWN else text(position)
            message = (
                f"since release 0.23, tract {'does not cut' if bound > 0 else 'does not count'} this bound "
                f"{'down to' if bound > 0 else 'from'} the end of axis {self.side.axis} of `{{0}}`, and fails on it"
            )
            place = self.end_place if is_end else self.begin_place
            replacement = meant if isinstance(position, int) else None
            fault = Fault(FRAGILE_SLICE, message, place, (INPUT,), help=f"write {meant}", replacement=replacement)
            # What the releases make of symbols depends on the assertions, and a huge bound wraps around.
            is_sure = all(isinstance(each, int) and abs(each) < 2**31 for each in (begin, end, extent))
            self.call.report(fault._replace(refused_by=since("0.23")) if is_sure else fault)
        return position

    def _is_clamped(self, begin: Dim, end: Dim) -> bool:
        """Whether tract wraps and clamps these bounds as the standard does.

        It does so if `end` is below `begin`, and an assertion tells it that the extent's symbols are positive.
        """
        if not isinstance(begin, int) or not isinstance(end, int) or end >= begin:
            return False
        asserted = frozenset[str]().union(*map(symbols_of, self.call.host.facts.conditions))
        return symbols_of(self.extent) <= asserted

    def _length(self, first: Dim, stop: Dim) -> Dim:
        facts, kept = self.call.host.facts, self.call.host.dialect.clamps_in_extents
        if kept == "all":
            first, stop = facts.minimum(first, self.extent), facts.minimum(stop, self.extent)
        length = facts.simplify(stop - first)
        return self._plain(length) if kept == "plainest" else length

    def _plain(self, length: Dim) -> Dim:
        """The length without the clamps that exporters add and that matter only if the slice is empty.

        The length is then demanded to equal that plainer formula.
        """
        if isinstance(length, int) or length is UNKNOWN:
            return length
        facts = self.call.host.facts
        if self.call.decide(has_items := at_least(length, 1)) is not None:
            return length
        plain = facts.assume(has_items).simplify(length)
        if complexity(plain) >= complexity(length):
            return length
        message = f"axis {self.side.axis} of `{{0}}` is {text(self.extent)}, which is too short for this slice"
        fault = Fault(INVALID_SLICE, message, self.end_place, (INPUT,), (self.side,), cause="dropped-clamp")
        self.call.demand(equal(plain, length), fault, "size", (self.extent,))
        return plain

    def _demand_range(self, first: Dim, stop: Dim, length: Dim) -> None:
        inside = all_of([at_least(first, 0), at_least(self.extent, stop)])
        for condition, rule in ((at_least(length, 0), "must not end before it begins"), (inside, "must lie inside it")):
            if not self.call.failed and self.call.doubts(condition):
                message = (
                    f"axis {self.side.axis} of `{{0}}` is {text(self.extent)}, and the slice from {text(first)} "
                    f"to {text(stop)} {rule}"
                )
                fault = Fault(INVALID_SLICE, message, self.end_place, (INPUT,), (self.side,))
                self.call.demand(condition, fault, "size", (self.extent, stop))

    def _suspect_tracing(self, begin: int, end: int) -> None:
        # One item at a fixed position is an index, such as a class token's, and the first few are a border.
        if end - begin > 1 and end > _WIDEST_BORDER and self.call.doubts(reaches := at_least(self.extent, end)):
            message = (
                f"axis {self.side.axis} of `{{0}}` is {text(self.extent)}, but is cut at the fixed position {end}, "
                "which may be a size left from tracing"
            )
            help = f"to reach the end, write {text(self.extent)}; if {end} is meant, assert that {reaches}"
            self.call.report(Fault(TRACED_SIZE, message, self.end_place, (INPUT,), (self.side,), help=help))


def _dyn_slice_axes(call: SettledCall) -> AxisMap:
    start = call.tensor("start")
    first = as_extent(only_item(start)) if start else UNKNOWN
    reach: Reach = "chosen" if first is UNKNOWN else Sliding(offset=first)
    return call.with_rest_whole(call.link("input", reach={call.axis("axis"): reach}))


@tract_rule(
    "tract_core_dyn_slice",
    traits=Traits(
        "indexing", _dyn_slice_axes, copies_items=True, finds_symbols=True, attribute_forms={"len": "extents"}
    ),
)
def dyn_slice(
    call: RuleCall, input: Tensor, start: Tensor, end: Tensor, length: Dim, axis: Dim, unread: Value
) -> Tensor:
    along = axis_of(call, input, axis)
    check_at_least(call, Place("len"), length, 0)
    if along is None or call.failed:
        return like(input, with_extent(input.shape, None, UNKNOWN))
    return thinned(call, input, along, as_extent(only_item(start)), length, 1)


def _downsample_axes(call: SettledCall) -> AxisMap:
    axis, step = call.axis("axis"), call.number("stride")
    first = call.dim("modulo") if step > 0 else call.extent("input", axis) - 1
    return call.link("input", reach={axis: Sliding(stride=step, offset=first)})


@tract_rule("tract_core_downsample", traits=Traits("layout", _downsample_axes, copies_items=True))
def downsample(call: RuleCall, input: Tensor, axis: Dim, stride: Dim, modulo: Dim) -> Tensor:
    along = axis_of(call, input, axis)
    check_at_least(call, Place("modulo"), modulo, 0)
    if stride == 0:
        call.report(Fault(INVALID_ARGUMENT, "a stride cannot be 0", Place("stride")))
    if along is None or call.failed:
        return like(input, with_extent(input.shape, None, UNKNOWN))
    length = extent_of(input.shape, along) - modulo
    if isinstance(length, int):
        length = max(length, 0)
    elif isinstance(stride, int) and call.doubts(reaches := at_least(length, 1 - abs(stride))):
        message = f"axis {along} of `{{0}}` must reach the first position kept, {text(modulo)}"
        call.demand(reaches, Fault(INVALID_SLICE, message, Place("modulo"), (INPUT,)), "size")
    return thinned(call, input, along, modulo, length, stride)
