"""The axis maps of operations in which the values of one operand pick positions in another."""

from __future__ import annotations

from nnef_lsp._ops.axes.call import CannotMap, SettledCall
from nnef_lsp._ops.axes.common import without
from nnef_lsp._ops.axes.links import AxisMap, Reach


def gather(call: SettledCall) -> AxisMap:
    axis = call.axis("axis")
    after = axis + len(call.shape("indices"))
    input = call.link("input", [*range(axis), None, *range(after, call.rank)], {axis: "chosen"})
    return input | call.link("indices", range(axis, after))


def _chosen_along_axis(call: SettledCall) -> dict[int, Reach]:
    """The indices may be shorter than the tensor that they index, on any axis."""
    reach: dict[int, Reach] = dict.fromkeys(range(call.rank), "same")
    reach[call.axis("axis")] = "chosen"
    return reach


def gather_elements(call: SettledCall) -> AxisMap:
    return call.link("input", reach=_chosen_along_axis(call)) | call.link("indices")


def scatter_elements(call: SettledCall) -> AxisMap:
    reach = _chosen_along_axis(call)
    return call.link("input") | call.link("indices", reach=reach) | call.link("updates", reach=reach)


def _coordinates(call: SettledCall) -> tuple[int, int]:
    """The number of axes of `indices` that list points, and the number of coordinates of a point."""
    depth = call.extent("indices", -1)
    if not isinstance(depth, int):
        raise CannotMap
    return len(call.shape("indices")) - 1, depth


def gather_nd(call: SettledCall) -> AxisMap:
    batch, (points, depth) = call.axis("batch_dims"), _coordinates(call)
    targets = [*range(batch), *[None] * depth, *range(points, call.rank)]
    input = call.link("input", targets, dict.fromkeys(range(batch, batch + depth), "chosen"))
    return input | call.link("indices", [*range(points), None])


def scatter_nd(call: SettledCall) -> AxisMap:
    points, depth = _coordinates(call)
    chosen: dict[int, Reach] = dict.fromkeys(range(points), "chosen")
    indices = call.link("indices", [None] * (points + 1), chosen)
    return call.link("input") | indices | call.link("updates", [*[None] * points, *range(depth, call.rank)], chosen)


def one_hot(call: SettledCall) -> AxisMap:
    return call.link("input", without(call.axis("axis"), call.rank))


def regions(call: SettledCall) -> AxisMap:
    spatial = range(2, call.rank)
    input = call.link("input", [None, 1, *[None] * len(spatial)], dict.fromkeys((0, *spatial), "chosen"))
    return input | call.link("rois", [0, None]) | call.link("batch_index", [0, None])


def grid_sample(call: SettledCall) -> AxisMap:
    spatial = range(2, call.rank)
    input = call.link("input", [0, 1, *[None] * len(spatial)], dict.fromkeys(spatial, "chosen"))
    return input | call.link("grid", [0, *spatial, None])
