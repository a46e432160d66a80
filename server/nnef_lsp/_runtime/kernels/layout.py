"""Operations that make tensors or move their items, and compute nothing from them."""

from __future__ import annotations

from itertools import accumulate

import numpy as np

from nnef_lsp._runtime.elements import Array, literal
from nnef_lsp._runtime.kernels.registry import (
    Alike,
    Arrays,
    Generic,
    IndexOutOfRange,
    Ints,
    KernelError,
    Operand,
    Pairs,
    along,
    element_type,
    kernel,
)
from nnef_lsp._runtime.kernels.windows import padded


@kernel("constant")
def constant(*, shape: Ints, value: Array, generic: Generic) -> Array:
    items = value.astype(element_type(generic)) if generic else value
    return np.broadcast_to(items.reshape(()), shape) if items.size == 1 else items.reshape(shape)


@kernel("tract_core_shape_of")
def shape_of(input: Array, /) -> Array:
    return np.array(input.shape, np.int64)


@kernel("tract_core_range")
def range_between(start: Operand, end: Operand, step: Operand, /) -> Array:
    if step.item() == 0:
        raise KernelError("`step` is 0")
    count = np.ceil((end.item() - start.item()) / step.item())
    return np.asarray(start.item() + np.arange(max(int(count), 0)) * step.item(), start.dtype)


@kernel("reshape")
def reshape(input: Array, /, *, shape: Ints, axis_start: int = 0, axis_count: int = -1) -> Array:
    stop = input.ndim if axis_count == -1 else axis_start + axis_count
    before, after = input.shape[:axis_start], input.shape[stop:]
    # A 0 copies an extent, unless it is itself an extent of an empty tensor.
    copied = [extent or (*input.shape, *[1] * len(shape))[axis] for axis, extent in enumerate(shape, axis_start)]
    if input.size == 0 and 0 not in (*before, *copied, *after) and -1 not in copied:
        copied = list(shape)
    if input.size == 0 and -1 in copied:
        replaced = np.prod([extent for extent in input.shape[axis_start:stop] if extent or 0 not in copied])
        copied[copied.index(-1)] = int(replaced // np.prod([extent for extent in copied if extent > 0]))
    return input.reshape((*before, *copied, *after))


@kernel("squeeze")
def squeeze(input: Array, /, *, axes: Ints) -> Array:
    return input.squeeze(tuple(axes))


@kernel("unsqueeze")
def unsqueeze(input: Array, /, *, axes: Ints) -> Array:
    shape = list(input.shape)
    for axis in sorted(axes):  # One at a time, as tract lets an axis repeat.
        shape.insert(axis, 1)
    return input.reshape(shape)


@kernel("transpose")
def transpose(input: Array, /, *, axes: Ints) -> Array:
    return input.transpose([*axes, *range(len(axes), input.ndim)])


@kernel("split")
def split(value: Array, /, *, axis: int, ratios: Ints) -> Arrays:
    unit, left_over = divmod(value.shape[axis], sum(ratios))
    if left_over:
        raise KernelError(f"{value.shape[axis]} items do not split in the ratios {list(ratios)}")
    return np.split(value, [unit * total for total in accumulate(ratios[:-1])], axis)


@kernel("concat")
def concat(values: Alike, /, *, axis: int) -> Array:
    return np.concatenate(values, axis)


@kernel("stack")
def stack(values: Alike, /, *, axis: int) -> Array:
    return np.stack(values, axis)


@kernel("unstack")
def unstack(value: Array, /, *, axis: int) -> Arrays:
    return list(np.moveaxis(value, axis, 0))


def _bound(written: int, extent: int) -> int:
    return max(min(written + extent if written < 0 else written, extent), -1)


@kernel("slice")
def slice_(input: Array, /, *, axes: Ints, begin: Ints, end: Ints, stride: Ints = ()) -> Array:
    unit_strides = all(step == 1 for step in stride)
    for axis, first, last, step in zip(axes, begin, end, stride or [1] * len(axes), strict=True):
        extent = input.shape[axis]
        start = _bound(first, extent)
        stop = extent if last == 0 and unit_strides else _bound(last, extent)
        if step > 0:
            cut = slice(max(start, 0), max(stop, 0), step)
        else:
            cut = slice(start, stop if stop >= 0 else None, step) if start >= 0 else slice(0)
        input = input[along(axis, cut)]
    return input


@kernel("slice", dialect="tract")
def slice_then_stride(input: Array, /, *, axes: Ints, begin: Ints, end: Ints, stride: Ints = ()) -> Array:
    """tract cuts `begin:end` and then strides over the cut, backwards for a negative stride. `0:0` is empty."""
    for axis, first, last, step in zip(axes, begin, end, stride or [1] * len(axes), strict=False):
        extent = input.shape[axis]
        stop = extent if last == 0 and first != 0 else _bound(last, extent)
        cut = input[along(axis, slice(max(_bound(first, extent), 0), max(stop, 0)))]
        input = cut[along(axis, slice(None, None, step))]
    return input


@kernel("tract_core_dyn_slice")
def dyn_slice(input: Array, /, *, start: int, end: int, axis: int) -> Array:
    if not 0 <= start <= end <= input.shape[axis]:
        raise IndexOutOfRange(f"{start}:{end} is out of range for the {input.shape[axis]} items of axis {axis}")
    return input[along(axis, slice(start, end))]


@kernel("tract_core_downsample")
def downsample(input: Array, /, *, axis: int, stride: int, modulo: int = 0) -> Array:
    return input[along(axis, slice(modulo, None))][along(axis, slice(None, None, stride))]


@kernel("pad")
def pad(input: Array, /, *, padding: Pairs, border: str = "constant", value: float = 0.0) -> Array:
    return padded(input, [*padding, *[(0, 0)] * (input.ndim - len(padding))], border, value)


@kernel("tile", "repeat")
def tile(input: Array, /, *, repeats: Ints) -> Array:
    if len(repeats) != input.ndim:
        raise KernelError(f"`repeats` has {len(repeats)} items for {input.ndim} axes")
    return np.tile(input, repeats)


@kernel("tract_core_broadcast")
def broadcast(input: Array, /, *, shape: Ints) -> Array:
    # Here alone tract lines up the last axes, as NumPy does.
    return np.broadcast_to(input, shape)


@kernel("tract_core_trilu")
def trilu(input: Array, /, *, k: int, upper: bool) -> Array:
    return np.triu(input, k) if upper else np.tril(input, k)


@kernel("tract_core_one_hot")
def one_hot(input: Array, /, *, axis: int, dim: int, value_off: float = 0.0, value_on: float = 1.0) -> Array:
    classes = np.arange(dim).reshape([-1] + [1] * (input.ndim - axis))
    wanted = np.expand_dims(input.astype(np.int64), axis)
    return np.where(np.where(wanted < 0, wanted + dim, wanted) == classes, literal(value_on), literal(value_off))


@kernel("tract_core_force_eval")
def force_eval(inputs: Arrays, /, *, slots: Ints) -> Arrays:
    return [input for position, input in enumerate(inputs) if position not in slots]
