"""Convolution and its reverse."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import product
from math import prod

import numpy as np

from nnef_lsp._runtime.elements import Array, DType, literal
from nnef_lsp._runtime.kernels.registry import Factor, Ints, KernelError, Pairs, along, kernel, with_rank
from nnef_lsp._runtime.kernels.windows import (
    Slide,
    extended_for_reverse,
    padded_for,
    reverse_taps,
    slides_down,
    slides_up,
    window_view,
)

_MOST_UNFOLDED = 1 << 21
"""Windows are copied out this many items at a time, so that a large image needs little more than its own memory."""


def _precisions(input: Array, filter: Array) -> tuple[DType, DType]:
    """The types to work in and to return. Sums of products of bytes are exact in double precision."""
    dtype = np.result_type(input, filter)
    if dtype.kind != "f":
        return np.dtype(np.float64), np.dtype(np.int32)
    return np.promote_types(dtype, np.float32), dtype


def _finished(output: Array, bias: Array, dtype: DType) -> Array:
    if bias.size != 1 or bias.item() != 0:
        # The standard writes a bias as [1, C] and tract as [C].
        output += with_rank(bias.reshape(1, -1), output.ndim)
    return output.astype(dtype, copy=False)


def _as_matrix_product(extended: Array, filter: Array, slides: Sequence[Slide], groups: int) -> Array:
    """Groups are a batch of products. For a depthwise filter that too is faster than a sum over the window's taps."""
    batch, depth, places = len(extended), prod(filter.shape[1:]), prod(slide.small for slide in slides)
    weights = filter.reshape(groups, len(filter) // groups, depth)
    windows = window_view(extended, slides)
    # For a 1x1 filter with unit strides the windows are the input itself, and `reshape` copies nothing.
    if windows.size <= _MOST_UNFOLDED or windows.flags.c_contiguous or not slides:
        return np.asarray(np.matmul(weights, windows.reshape(batch, groups, depth, places)))
    output = np.empty((batch, *weights.shape[:2], places), extended.dtype)
    row = places // slides[0].small
    rows = max(_MOST_UNFOLDED // (groups * depth * row), 1)
    for item, start in product(range(batch), range(0, slides[0].small, rows)):
        band = windows[item][along(1 + len(slides), slice(start, start + rows))]
        np.matmul(weights, band.reshape(groups, depth, -1), out=output[item, ..., start * row : (start + rows) * row])
    return output


@kernel("conv")
def conv(
    input: Factor,
    filter: Factor,
    bias: Array,
    /,
    *,
    border: str = "constant",
    padding: Pairs = (),
    stride: Ints = (),
    dilation: Ints = (),
    groups: int = 1,
) -> Array:
    groups = groups or input.shape[1]
    if filter.shape[1] * groups != input.shape[1]:
        raise KernelError(f"the filter takes {filter.shape[1] * groups} channels, but the input has {input.shape[1]}")
    working, dtype = _precisions(input, filter)
    slides = slides_down(input.shape[2:], filter.shape[2:], padding, stride, dilation)
    extended = padded_for(input.astype(working, copy=False), slides, border)
    output = _as_matrix_product(extended, filter.astype(working, copy=False), slides, groups)
    return _finished(output.reshape(len(input), len(filter), *(slide.small for slide in slides)), bias, dtype)


@kernel("deconv")
def deconv(
    input: Factor,
    filter: Factor,
    bias: Array,
    /,
    *,
    border: str = "constant",
    padding: Pairs = (),
    stride: Ints = (),
    dilation: Ints = (),
    output_shape: Ints = (),
    groups: int = 1,
) -> Array:
    if len(filter) != input.shape[1]:
        raise KernelError(f"the filter takes {len(filter)} channels, but the input has {input.shape[1]}")
    groups = groups or (output_shape[1] if output_shape else input.shape[1])
    working, dtype = _precisions(input, filter)
    slides = slides_up(input.shape[2:], filter.shape[2:], padding, stride, dilation, output_shape[2:])
    input, slides = extended_for_reverse(input.astype(working, copy=False), slides, border)
    batch, depth, channels = len(input), len(filter) // groups, filter.shape[1] * groups
    columns = input.reshape(batch, groups, depth, prod(input.shape[2:]))
    weights = filter.reshape(groups, depth, filter.shape[1], -1).transpose(3, 0, 2, 1).astype(working, order="C")
    output = np.zeros((batch, channels, *(slide.large for slide in slides)), working)
    for position, source, target in reverse_taps(slides):
        term = np.matmul(weights[position], columns).reshape(batch, channels, *input.shape[2:])
        output[:, :, *target] += term[:, :, *source]
    return _finished(output, bias, dtype)


@kernel("deconv", dialect="tract")
def deconv_outputs_first(
    input: Factor,
    filter: Factor,
    bias: Array,
    /,
    *,
    padding: Pairs = (),
    stride: Ints = (),
    dilation: Ints = (),
    output_shape: Ints = (),
    groups: int = 1,
) -> Array:
    """tract's filter is [out, in / groups, ...], and its `output_shape` counts only if it has just the spatial axes."""
    groups = groups or len(filter)
    grouped = filter.reshape(groups, len(filter) // groups, *filter.shape[1:])
    standard = grouped.swapaxes(1, 2).reshape(groups * filter.shape[1], -1, *filter.shape[2:])
    wanted = [len(input), len(filter), *output_shape] if len(output_shape) == input.ndim - 2 else []
    return deconv(
        input, standard, bias, padding=padding, stride=stride, dilation=dilation, output_shape=wanted, groups=groups
    )


@kernel("separable_conv")
def separable_conv(
    input: Factor,
    plane_filter: Factor,
    point_filter: Factor,
    bias: Array,
    /,
    *,
    border: str,
    padding: Pairs,
    stride: Ints,
    dilation: Ints,
    groups: int,
) -> Array:
    filtered = conv(
        input, plane_filter, literal(0.0), border=border, padding=padding, stride=stride, dilation=dilation, groups=0
    )
    return conv(filtered, point_filter, bias, groups=groups)


@kernel("separable_deconv")
def separable_deconv(
    input: Factor,
    plane_filter: Factor,
    point_filter: Factor,
    bias: Array,
    /,
    *,
    border: str,
    padding: Pairs,
    stride: Ints,
    dilation: Ints,
    output_shape: Ints,
    groups: int,
) -> Array:
    return deconv(
        deconv(input, point_filter, literal(0.0), groups=groups),
        plane_filter,
        bias,
        border=border,
        padding=padding,
        stride=stride,
        dilation=dilation,
        output_shape=output_shape,
        groups=0,
    )
