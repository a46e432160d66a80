"""Operations that pick or place items by index."""

from __future__ import annotations

from nnef_lsp._codes.shapes import EXTENT_TOO_SMALL, INVALID_ARGUMENT, RANK_MISMATCH
from nnef_lsp._codes.tract import IGNORED_BY_TRACT, REFUSED_BY_TRACT
from nnef_lsp._dims import UNKNOWN, Dim, at_least, product, symbol
from nnef_lsp._ops.axes import common, indexing
from nnef_lsp._ops.checks import (
    check_at_least,
    check_axis,
    check_choice,
    check_rank_at_least,
    listed,
    match_extents,
    match_shapes,
    report_ranks,
    text,
)
from nnef_lsp._ops.context import RuleCall, tract_rule
from nnef_lsp._ops.effect import Fault, Place, Side
from nnef_lsp._ops.element_types import F32, I64, TDIM
from nnef_lsp._ops.operand_roles import Role, Roles, coordinates, index_of_class, index_on_axis
from nnef_lsp._ops.promotion import TypedOperand, common_type
from nnef_lsp._ops.standard import slicing
from nnef_lsp._ops.tract.element_types import like, named_type, of_type
from nnef_lsp._ops.tract.items import as_extent, filled, listed_shape, only_item, picked, small
from nnef_lsp._ops.tract.operands import AXIS, INPUT, axis_of, check_rank, demand_shape, extent_of, refusal, with_extent
from nnef_lsp._ops.traits import Traits
from nnef_lsp._ops.values import Item, Shape, Tensor, Value
from nnef_lsp._syntax.tree import Group

INDICES, UPDATES = Place("indices"), Place("updates")
_ON_AXIS: Roles = {"indices": index_on_axis}


@tract_rule("tract_core_gather", traits=Traits("indexing", indexing.gather, copies_items=True, roles=_ON_AXIS))
def gather(call: RuleCall, input: Tensor, indices: Tensor, axis: Dim, datum_type: str | None) -> Tensor:
    shape = slicing.gather(call, input, indices, axis)
    model = input if datum_type is None else named_type(call, "datum_type", datum_type, None)
    if call.failed or shape is None or indices.items is None or not isinstance(axis, int):
        return like(model, shape)
    extent = extent_of(input.shape, axis)
    places = [_position(call, as_extent(item), Side(INPUT, axis, extent)) for item in indices.items]
    return filled(model, shape, None if call.failed or small(shape) is None else _gathered(input, axis, places))


def _position(call: RuleCall, index: Dim, side: Side) -> Dim:
    if isinstance(index, int) and isinstance(side.extent, int) and not -side.extent <= index < side.extent:
        if not call.failed:
            message = f"the index {text(index)} is outside axis {side.axis} of `{{0}}`, which is {side.extent}"
            call.report(Fault(INVALID_ARGUMENT, message, INDICES, (INPUT,), (side,)))
        return UNKNOWN
    return index + side.extent if isinstance(index, int) and index < 0 else index


def _gathered(input: Tensor, axis: int, places: list[Dim]) -> list[Item] | None:
    if input.progression:
        return [input.progression[0] + input.progression[1] * place for place in places]
    source, numbers = listed_shape(input), [place for place in places if isinstance(place, int)]
    if source is None or input.items is None or len(numbers) < len(places):
        return None
    return picked(input.items, source, [numbers if other == axis else range(n) for other, n in enumerate(source)])


def _check_same_rank(call: RuleCall, input: Tensor, indices: Tensor) -> None:
    if input.shape is not None and indices.shape is not None and len(input.shape) != len(indices.shape):
        report_ranks(call, INPUT, input.shape, INDICES, indices.shape)


def _demand_inside(call: RuleCall, data: Shape | None, place: Place, shape: Shape | None, along: int | None) -> None:
    """On every axis but one, an item keeps its own position, which the data must have too."""
    if data is None or shape is None or along is None or call.failed or 0 in shape:
        return
    for axis, (extent, reached) in enumerate(zip(data, shape, strict=True)):
        if axis != along and not call.failed and call.doubts(is_inside := at_least(extent, reached)):
            message = f"axis {axis} of `{{1}}` is {text(reached)}, which reaches past that of `{{0}}`, {text(extent)}"
            sides = (Side(INPUT, axis, extent), Side(place, axis, reached))
            fault = Fault(EXTENT_TOO_SMALL, message, place, (INPUT, place), sides)
            call.demand(is_inside, fault, "size", (extent, reached))


@tract_rule(
    "tract_core_gather_elements", traits=Traits("indexing", indexing.gather_elements, copies_items=True, roles=_ON_AXIS)
)
def gather_elements(call: RuleCall, input: Tensor, indices: Tensor, axis: Dim) -> Tensor:
    along = axis_of(call, input, axis)
    _check_same_rank(call, input, indices)
    _demand_inside(call, input.shape, INDICES, indices.shape, along)
    return like(input, indices.shape)


def _addressed(call: RuleCall, input: Tensor, indices: Tensor, batch_dims: Dim) -> Shape | None:
    """The shape of the slices that coordinates pick."""
    check_rank_at_least(call, "indices", indices.shape, 1, "for the coordinates")
    depth = extent_of(indices.shape, -1)
    if input.shape is None or not indices.shape or not isinstance(depth, int) or not isinstance(batch_dims, int):
        return None
    if batch_dims + depth > len(input.shape):
        message = f"`{{1}}` addresses {batch_dims + depth} axes, but `{{0}}` has the shape {listed(input.shape)}"
        call.report(Fault(RANK_MISMATCH, message, INDICES, (INPUT, INDICES)))
        return None
    for axis, extent in enumerate(indices.shape[:-1][:batch_dims]):
        match_extents(call, Side(INPUT, axis, input.shape[axis]), Side(INDICES, axis, extent))
    return indices.shape[:-1] + input.shape[batch_dims + depth :]


@tract_rule(
    "tract_core_gather_nd",
    traits=Traits("indexing", indexing.gather_nd, copies_items=True, roles={"indices": coordinates}),
)
def gather_nd(call: RuleCall, input: Tensor, indices: Tensor, batch_dims: Dim) -> Tensor:
    check_at_least(call, Place("batch_dims"), batch_dims, 0)
    return like(input, None if call.failed else _addressed(call, input, indices, batch_dims))


@tract_rule("tract_core_scatter_elements", traits=Traits("indexing", indexing.scatter_elements, roles=_ON_AXIS))
def scatter_elements(
    call: RuleCall, input: Tensor, indices: Tensor, updates: Tensor, axis: Dim, reduction: str | None
) -> Tensor:
    along = axis_of(call, input, axis)
    check_choice(call, "reduction", reduction)
    _check_same_rank(call, input, indices)
    if indices.shape is None or updates.shape is None or call.failed:
        return _scattered(input, updates)
    if len(indices.shape) != len(updates.shape):
        match_shapes(call, [(INDICES, indices.shape), (UPDATES, updates.shape)])
    elif any(call.decide(at_least(*pair)) is False for pair in zip(indices.shape, updates.shape, strict=True)):
        # PyTorch leaves the surplus updates out.
        shapes = f"{listed(updates.shape)} against {listed(indices.shape)}"
        message = f"tract aborts unless each update has an index, but their shapes are {shapes}"
        call.refuse(refusal(message, UPDATES, "cut the updates with `slice`"))
    else:
        _demand_inside(call, input.shape, UPDATES, updates.shape, along)
    return _scattered(input, updates)


@tract_rule("tract_core_scatter_nd", traits=Traits("indexing", indexing.scatter_nd, roles={"indices": coordinates}))
def scatter_nd(call: RuleCall, input: Tensor, indices: Tensor, updates: Tensor, reduction: str | None) -> Tensor:
    check_choice(call, "reduction", reduction)
    if (wanted := _addressed(call, input, indices, 0)) is not None:
        demand_shape(call, "updates", updates.shape, wanted, "like the slices that the indices address")
    return _scattered(input, updates)


def _scattered(input: Tensor, updates: Tensor) -> Tensor:
    """It has the wider of the two types, even if that is a constant's."""
    dtype = common_type(TypedOperand(input.dtype), TypedOperand(updates.dtype))
    return of_type(dtype, input.shape) if dtype else like(input, input.shape)


@tract_rule("tract_core_trilu", traits=Traits("indexing", common.itemwise_in_first, masking="triangle"))
def trilu(call: RuleCall, input: Tensor, k: Tensor, upper: bool | None) -> Tensor:
    check_rank_at_least(call, "input", input.shape, 2, "for the rows and the columns")
    return like(input, input.shape)


@tract_rule(
    "tract_core_topk",
    traits=Traits("indexing", common.over_axis, shape_depends_on_values=True, roles={"k": Role(exactly=1)}),
)
def topk(call: RuleCall, input: Tensor, k: Tensor, axis: Dim, largest: bool | None) -> Group:
    along, count = axis_of(call, input, axis), as_extent(only_item(k))
    if k.shape and call.decide(at_least(1, product(k.shape))) is False:
        message = f"`k` has the shape {listed(k.shape)}, and tract reads only its first item"
        call.report(Fault(IGNORED_BY_TRACT, message, Place("k")))
    check_at_least(call, Place("k"), count, 0)
    extent = extent_of(input.shape, along)
    if along is not None and call.doubts(enough := at_least(extent, count)):
        message = f"`k` is {text(count)}, but axis {along} of `{{0}}` has only {text(extent)} items"
        # tract runs this, and makes the missing items up.
        fault = Fault(EXTENT_TOO_SMALL, message, Place("k"), (INPUT,), (Side(INPUT, along, extent),), "warning")
        call.demand(enough, fault, "size", (extent, count))
    if k.dtype == TDIM and k.is_forgotten is False and call.host.is_symbolic(count):
        message = f"`k` is {text(count)}, which tract cannot work out while it has the type `tdim`"
        call.refuse(Fault(REFUSED_BY_TRACT, message, Place("k"), help="cast it to `i64` with `tract_core_cast`"))
    shape = with_extent(input.shape, along, count)
    return Group((like(input, shape), of_type(I64, shape)))


@tract_rule("tract_core_one_hot", traits=Traits("indexing", indexing.one_hot, roles={"input": index_of_class}))
def one_hot(call: RuleCall, input: Tensor, axis: Dim, dim: Dim, *values: Value) -> Tensor:
    shape = input.shape
    along = check_axis(call, AXIS, axis, None if shape is None else len(shape) + 1, None)
    check_at_least(call, Place("dim"), dim, 0)
    if shape is None:
        return of_type(F32, None)
    return of_type(F32, (UNKNOWN,) * (len(shape) + 1) if along is None else (*shape[:along], dim, *shape[along:]))


@tract_rule("tract_onnx_non_zero", traits=Traits("indexing", common.reads_everything, shape_depends_on_values=True))
def non_zero(call: RuleCall, input: Tensor, count_symbol: str | None) -> Tensor:
    count = symbol(count_symbol) if count_symbol and count_symbol.isidentifier() else UNKNOWN
    return of_type(I64, (UNKNOWN if input.shape is None else len(input.shape), count))


@tract_rule(
    "tract_onnx_non_max_suppression", traits=Traits("indexing", common.reads_everything, shape_depends_on_values=True)
)
def non_max_suppression(call: RuleCall, boxes: Tensor, scores: Tensor, *limits: Value) -> Tensor:
    check_rank(call, "scores", scores.shape, (3,), "[batch, classes, boxes]")
    if not call.failed:
        wanted = (extent_of(scores.shape, 0), extent_of(scores.shape, 2), 4)
        demand_shape(call, "boxes", boxes.shape, wanted, "for four numbers to each box that has a score")
    return of_type(I64, (UNKNOWN, 3))
