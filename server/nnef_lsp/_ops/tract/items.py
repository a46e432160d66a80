"""Follows the items of small tensors as operations move them about."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Sequence

from nnef_lsp._dims import UNKNOWN, Dim, Poly
from nnef_lsp._ops.tract.element_types import like
from nnef_lsp._ops.values import MOST_ITEMS, Item, Shape, Tensor


def small(shape: Shape | None) -> tuple[int, ...] | None:
    """The shape, if the items of such a tensor are followed."""
    extents = tuple([extent for extent in shape or () if type(extent) is int and 0 <= extent <= MOST_ITEMS])
    return extents if extents == shape and math.prod(max(extent, 1) for extent in extents) <= MOST_ITEMS else None


def listed_shape(tensor: Tensor) -> tuple[int, ...] | None:
    """The shape of a tensor whose items are listed."""
    if tensor.items is None or (shape := small(tensor.shape)) is None:
        return None
    return shape if math.prod(shape) == len(tensor.items) else None


def filled(model: Tensor, shape: Shape | None, items: Iterable[Item] | None) -> Tensor:
    """A tensor of the model's type. Items of which none is known are left out, so that equal tensors are equal."""
    kept = None if items is None else tuple(items)
    return like(model, shape, None if kept and all(item is UNKNOWN for item in kept) else kept)


def items_of(tensor: Tensor, shape: Sequence[int]) -> Sequence[Item]:
    """The items of a tensor of this shape, known or not."""
    count = math.prod(shape)
    return tensor.items if tensor.items is not None and len(tensor.items) == count else (UNKNOWN,) * count


def only_item(tensor: Tensor) -> Item:
    return tensor.items[0] if tensor.items is not None and len(tensor.items) == 1 else UNKNOWN


def as_extent(item: Item) -> Dim:
    if isinstance(item, float) and item.is_integer():
        return int(item)
    return item if type(item) is int or isinstance(item, Poly) else UNKNOWN


def strides(shape: Sequence[int]) -> list[int]:
    return [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]


def picked(items: Sequence[Item], shape: Sequence[int], positions: Sequence[Sequence[int]]) -> list[Item]:
    """The items at every combination of the positions, which are listed for each axis."""
    offsets = [[place * stride for place in places] for places, stride in zip(positions, strides(shape), strict=True)]
    return [items[sum(parts)] for parts in itertools.product(*offsets)]


def spread(tensor: Tensor, shape: tuple[int, ...]) -> Sequence[Item]:
    """The items after broadcasting, or tiling, to a shape."""
    own = listed_shape(tensor)
    if own is None or len(own) > len(shape) or not tensor.items:
        return (UNKNOWN,) * math.prod(shape)
    if own == shape:
        return tensor.items
    own += (1,) * (len(shape) - len(own))
    positions = [[place % extent for place in range(wanted)] for extent, wanted in zip(own, shape, strict=True)]
    return picked(tensor.items, own, positions)


def repeated(tensor: Tensor, shape: Shape | None) -> Tensor:
    followed = None if tensor.items is None else small(shape)
    return filled(tensor, shape, None if followed is None else spread(tensor, followed))


def reshaped(tensor: Tensor, shape: Shape | None) -> Tensor:
    """The same items in the same order."""
    if tensor.items is None:
        return like(tensor, shape)
    result = like(tensor, shape, tensor.items)
    return like(tensor, shape) if listed_shape(result) is None else result


def counting(model: Tensor, first: Dim, step: Dim, count: Dim) -> Tensor:
    """A range of integers."""
    if first is UNKNOWN or step is UNKNOWN:
        return like(model, (count,))
    if isinstance(count, int) and count <= MOST_ITEMS:
        return like(model, (count,), tuple([first + step * index for index in range(count)]))
    return Tensor(model.type, (count,), model.dtype, None, (first, step))
