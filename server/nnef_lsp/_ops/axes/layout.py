"""The axis maps of operations that move items: reshaping, joining and cutting."""

from __future__ import annotations

import operator
from collections.abc import Iterator
from itertools import accumulate

from nnef_lsp._dims import UNKNOWN, Dim, total
from nnef_lsp._ops.axes.call import CannotMap, SettledCall
from nnef_lsp._ops.axes.common import without
from nnef_lsp._ops.axes.links import AxisLink, AxisMap, Reach, Regrouped, Sliding
from nnef_lsp._ops.effect import Place
from nnef_lsp._ops.values import Shape


def reshape(call: SettledCall) -> AxisMap:
    source, start = call.shape("input"), call.axis("axis_start")
    old, new = range(start, start + call.number("axis_count")), range(start, start + len(call.array("shape")))
    if len(source) - len(old) != call.rank - len(new):
        raise CannotMap
    groups = [(range(axis, axis + 1), range(axis, axis + 1)) for axis in range(start)]
    groups += _groups(call, source, old, new)
    groups += [
        (range(axis, axis + 1), range(target, target + 1))
        for axis, target in zip(range(old.stop, len(source)), range(new.stop, call.rank), strict=True)
    ]
    links = []
    for axes, targets in groups:
        if not targets:
            links += [AxisLink(axis, None, "whole") for axis in axes]
        else:
            reach: Reach = "same" if len(axes) == len(targets) == 1 else Regrouped(axes, targets)
            links += [AxisLink(axis, targets[0], reach) for axis in axes]
    return {Place("input"): tuple(links)}


def _groups(call: SettledCall, source: Shape, old: range, new: range) -> list[tuple[range, range]]:
    """Cuts the reshaped axes into the smallest groups that are known to hold equally many items on both sides.

    Groups are taken from the front and then from the back, so extents that cannot be compared leave one in between.
    """
    front = list(_leading_groups(call, source, old, new))
    if front:
        old, new = range(front[-1][0].stop, old.stop), range(front[-1][1].stop, new.stop)
    back = [
        (_ascending(axes), _ascending(targets)) for axes, targets in _leading_groups(call, source, old[::-1], new[::-1])
    ]
    if back:
        old, new = range(old.start, back[-1][0].start), range(new.start, back[-1][1].start)
    return [*front, (old, new), *reversed(back)]


def _ascending(axes: range) -> range:
    return range(axes.stop + 1, axes.start + 1)


def _leading_groups(call: SettledCall, source: Shape, old: range, new: range) -> Iterator[tuple[range, range]]:
    while old and new:
        counts = _first_group(call, [source[axis] for axis in old], [call.result[axis] for axis in new])
        if counts is None:
            return
        yield old[: counts[0]], new[: counts[1]]
        old, new = old[counts[0] :], new[counts[1] :]


def _first_group(call: SettledCall, old: list[Dim], new: list[Dim]) -> tuple[int, int] | None:
    """How many of the first extents on each side belong together."""
    if call.equal(old[0], new[0]):
        return 1, 1
    if 1 in (old[0], new[0]):
        return (1, 0) if old[0] == 1 else (0, 1)
    volumes = [call.facts.simplify(volume) for volume in accumulate(new, operator.mul)]
    for count, volume in enumerate(map(call.facts.simplify, accumulate(old, operator.mul)), 1):
        if volume is not UNKNOWN and volume in volumes:
            return count, volumes.index(volume) + 1
    return None


def squeeze(call: SettledCall) -> AxisMap:
    targets: list[int | None] = list(range(call.rank))
    for axis in sorted(call.numbers("axes")):
        targets.insert(min(axis, len(targets)), None)
    return call.link("input", targets)


def unsqueeze(call: SettledCall) -> AxisMap:
    added = call.numbers("axes")
    is_old = [True] * (call.rank - len(added))
    for axis in sorted(added):
        is_old.insert(min(axis, len(is_old)), False)
    return call.link("input", [axis for axis in range(call.rank) if is_old[axis]])


def transpose(call: SettledCall) -> AxisMap:
    order = call.numbers("axes")
    return call.link("input", sorted(range(len(order)), key=order.__getitem__))


def concat(call: SettledCall) -> AxisMap:
    axis, found = call.axis("axis"), AxisMap()
    start: Dim = 0
    for place in call.operands():
        found |= call.link(place, reach={axis: Sliding(offset=-start)})
        start += call.extent(place, axis)
    return found


def stack(call: SettledCall) -> AxisMap:
    axis, found = call.axis("axis"), AxisMap()
    if axis == call.rank:
        raise CannotMap
    for index, place in enumerate(call.operands()):
        links = call.link(place, without(axis, call.rank))[place]
        found[place] = (*links, AxisLink(None, axis, Sliding(offset=-index)))
    return found


def split(call: SettledCall) -> AxisMap:
    axis, ratios = call.axis("axis"), call.dims("ratios")
    unit = call.extent("value", axis) // total(ratios)
    return call.link("value", reach={axis: Sliding(offset=unit * total(ratios[: call.result_index]))})


def unstack(call: SettledCall) -> AxisMap:
    axis = call.axis("axis")
    return call.link("value", [*range(axis), None, *range(axis, call.rank)], {axis: Sliding(offset=call.result_index)})


def slice_from_begin(call: SettledCall) -> AxisMap:
    """The standard's `slice`, which starts at `begin` in either direction."""
    return _slice(call, reverses_cut=False)


def slice_between_bounds(call: SettledCall) -> AxisMap:
    """tract's `slice`, which goes backwards from the item before `end`."""
    return _slice(call, reverses_cut=True)


def _slice(call: SettledCall, *, reverses_cut: bool) -> AxisMap:
    reach: dict[int, Reach] = {}
    axes, bounds = call.numbers("axes"), [call.dims(name) for name in ("begin", "end", "stride")]
    if any(len(items) != len(axes) for items in bounds):
        raise CannotMap
    for axis, begin, end, step in zip(axes, *bounds, strict=True):
        first = begin
        if reverses_cut:
            first = UNKNOWN if not isinstance(step, int) else begin if step > 0 else end - 1
        reach[axis] = "unknown" if axis in reach else Sliding(stride=step, offset=first)
    return call.link("input", reach=reach)


def pad(call: SettledCall) -> AxisMap:
    border = border_of(call)
    windows = [Sliding(offset=-before, border=border) for before in call.front_padding()]
    return call.link("input", reach=dict(enumerate(windows)))


def border_of(call: SettledCall) -> str:
    """The argument `border`, as `Sliding` spells it."""
    border = call.string("border")
    return {"ignore": "constant", "replicated": "replicate"}.get(border, border)


def tile(call: SettledCall) -> AxisMap:
    repeats = enumerate(call.dims("repeats"))
    tiled = [axis for axis, times in repeats if times != 1 and call.extent("input", axis) != 1]
    return call.link("input", reach=dict.fromkeys(tiled, "tiled"))


def broadcast_from_end(call: SettledCall) -> AxisMap:
    return call.link("input", from_end=True)
