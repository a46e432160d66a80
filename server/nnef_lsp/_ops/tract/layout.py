"""The standard operations that rearrange or repeat items, which here take their known items with them."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence

from nnef_lsp._codes.tract import REFUSED_BY_TRACT
from nnef_lsp._dims import UNKNOWN, Dim
from nnef_lsp._ops.axes import layout
from nnef_lsp._ops.checks import check_axis, check_length
from nnef_lsp._ops.context import Dims, Pairs, RuleCall, tract_rule
from nnef_lsp._ops.effect import Fault, Place
from nnef_lsp._ops.promotion import leading
from nnef_lsp._ops.standard import joining, reshaping, slicing
from nnef_lsp._ops.tract.arithmetic import converted
from nnef_lsp._ops.tract.element_types import like
from nnef_lsp._ops.tract.items import filled, items_of, listed_shape, picked, repeated, reshaped, small, strides
from nnef_lsp._ops.tract.operands import demand_stretch, extent_of, need_numbers, refusal
from nnef_lsp._ops.tract.sources import check_extents
from nnef_lsp._ops.traits import AS_STANDARD, Traits
from nnef_lsp._ops.values import UNKNOWN_TENSOR, Item, Shape, Tensor, Value


@tract_rule("reshape", traits=AS_STANDARD)
def reshape(call: RuleCall, input: Tensor, shape: Dims, axis_start: Dim, axis_count: Dim) -> Tensor:
    result = reshaping.reshape(call, input, shape, axis_start, axis_count)
    if shape == ():
        call.refuse(refusal("tract's `reshape` takes no empty shape", Place("shape"), "use `squeeze`"))
    return reshaped(input, result)


@tract_rule("squeeze", traits=AS_STANDARD)
def squeeze(call: RuleCall, input: Tensor, axes: Dims) -> Tensor:
    return reshaped(input, reshaping.squeeze(call, input, axes))


@tract_rule("unsqueeze", traits=AS_STANDARD)
def unsqueeze(call: RuleCall, input: Tensor, axes: Dims) -> Tensor:
    """tract inserts the axes one by one, in ascending order, so one may be listed twice."""
    numbers = sorted((axis, index) for index, axis in enumerate(axes or ()) if isinstance(axis, int))
    if input.shape is None or axes is None or len(numbers) < len(axes):
        return like(input, None if input.shape is None or axes is None else (UNKNOWN,) * (len(input.shape) + len(axes)))
    shape = list(input.shape)
    for axis, index in numbers:
        rank = len(shape) + 1 if axis >= 0 else len(input.shape) + len(axes)
        if check_axis(call, Place("axes", (index,)), axis, rank, None) is None:
            return like(input, None)
        shape.insert(axis, 1)
    return reshaped(input, tuple(shape))


@tract_rule("transpose", traits=AS_STANDARD)
def transpose(call: RuleCall, input: Tensor, axes: Dims) -> Tensor:
    # tract makes only the moves that are needed, so it never notices last axes that stay in place and do not exist.
    while axes and input.shape is not None and len(axes) > len(input.shape) and axes[-1] == len(axes) - 1:
        axes = axes[:-1]
    shape = reshaping.transpose(call, input, axes)
    source, order = listed_shape(input), _all_numbers(axes)
    if source is None or order is None or input.items is None or call.failed:
        return like(input, shape)
    steps = strides(source)
    offsets = [
        range(0, source[axis] * steps[axis], steps[axis] or 1) for axis in (*order, *range(len(order), len(source)))
    ]
    return filled(input, shape, [input.items[sum(parts)] for parts in itertools.product(*offsets)])


def _all_numbers(values: Dims) -> tuple[int, ...] | None:
    numbers = tuple([value for value in values or () if isinstance(value, int)])
    return numbers if numbers == values else None


@tract_rule("concat", traits=AS_STANDARD)
def concat(call: RuleCall, values: tuple[Tensor, ...] | None, axis: Dim) -> Tensor:
    return _joined(call, values or (), axis, joining.concat(call, values, axis))


@tract_rule("stack", traits=AS_STANDARD)
def stack(call: RuleCall, values: tuple[Tensor, ...] | None, axis: Dim) -> Tensor:
    return _joined(call, values or (), axis, joining.stack(call, values, axis))


def _joined(call: RuleCall, values: Sequence[Tensor], axis: Dim, shape: Shape | None) -> Tensor:
    model = leading(values, joining.JOINING) if values else UNKNOWN_TENSOR
    if call.failed or all(value.items is None for value in values) or not isinstance(axis, int):
        return like(model, shape)
    followed, shapes = small(shape), [small(value.shape) for value in values]
    if followed is None or None in shapes:
        return like(model, shape)
    parts = [items_of(value, own or ()) for value, own in zip(values, shapes, strict=True)]
    rows = math.prod(followed[:axis])
    items: list[Item] = []
    for row, part in itertools.product(range(rows), parts):
        width = len(part) // rows
        items += part[row * width : (row + 1) * width]
    if any(value.dtype != model.dtype for value in values):
        items = [converted(call.host.facts, item, model) for item in items]
    return filled(model, shape, items)


@tract_rule("unstack", traits=AS_STANDARD)
def unstack(call: RuleCall, value: Tensor, axis: Dim) -> Sequence[Tensor | Shape | None] | None:
    shapes, source = joining.unstack(call, value, axis), listed_shape(value)
    if isinstance(axis, int):
        need_numbers(call, Place("value"), value.shape, (axis,), "to know how many tensors `unstack` gives")
    if shapes is None or source is None or value.items is None or not isinstance(axis, int):
        return shapes
    whole = [range(extent) for extent in source]
    return [
        filled(value, shape, picked(value.items, source, [*whole[:axis], [index], *whole[axis + 1 :]]))
        for index, shape in enumerate(shapes)
    ]


@tract_rule("tile", traits=AS_STANDARD)
def tile(call: RuleCall, input: Tensor, repeats: Dims) -> Tensor:
    check_extents(call, "repeats", repeats)
    if input.shape is None or repeats is None:
        known = input.shape if repeats is None else repeats
        return like(input, None if known is None else (UNKNOWN,) * len(known))
    check_length(call, "repeats", repeats, len(input.shape), "axis")
    if call.failed:
        return like(input, None)
    return repeated(input, tuple([extent * times for extent, times in zip(input.shape, repeats, strict=True)]))


@tract_rule(
    "tract_core_broadcast",
    traits=Traits("layout", layout.broadcast_from_end, copies_items=True, symbol_parameters=("shape",)),
)
def broadcast(call: RuleCall, input: Tensor, shape: Dims) -> Tensor:
    check_extents(call, "shape", shape)
    demand_stretch(call, "input", input.shape, shape, "`shape`")
    if input.shape is None or shape is None or call.failed:
        return like(input, shape)
    return repeated(reshaped(input, (1,) * (len(shape) - len(input.shape)) + input.shape), shape)


@tract_rule("pad", traits=AS_STANDARD)
def pad(call: RuleCall, input: Tensor, padding: Pairs, border: str | None, value: Value) -> Tensor:
    for axis, pair in enumerate(padding or ()):
        if not call.failed and any(map(call.host.is_symbolic, pair)):
            message, help = (
                "tract pads by plain numbers only",
                "make the padding with `tile`, and join it with `concat`",
            )
            call.report(Fault(REFUSED_BY_TRACT, message, Place("padding", (axis,)), help=help))
        elif any(isinstance(amount, int) and amount >= 2**63 for amount in pair):
            message = "tract's writer prints a negative padding as this huge number, which tract cannot read back"
            call.report(Fault(REFUSED_BY_TRACT, message, Place("padding", (axis,)), help="crop with `slice`"))
        elif not call.faults and any(isinstance(amount, int) and amount < 0 for amount in pair):
            message, help = "tract loads a negative padding, but aborts when it runs", "crop with `slice`"
            call.refuse(refusal(message, Place("padding", (axis,)), help))
        elif border == "reflect" and not call.faults and _reflects_too_far(extent_of(input.shape, axis), *pair):
            message = f"tract aborts on reflecting more items than axis {axis} has beside its edge"
            call.refuse(refusal(message, Place("padding", (axis,))))
    return like(input, slicing.pad(call, input, padding, border, value))


def _reflects_too_far(extent: Dim, before: Dim, after: Dim) -> bool:
    """tract mirrors within the padded axis, so the padding of one side may reach into that of the other."""
    reach = max(before - after, after - before) if isinstance(before, int) and isinstance(after, int) else 0
    return isinstance(extent, int) and reach >= extent > 0
