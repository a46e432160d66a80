"""Box filters, pooling and sampling by index."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from math import prod

import numpy as np

from nnef_lsp._runtime.elements import Array, DType, widened
from nnef_lsp._runtime.kernels.registry import Arrays, Ints, KernelError, Pairs, along, checked_indices, kernel
from nnef_lsp._runtime.kernels.windows import (
    Slide,
    extended_for_reverse,
    padded_for,
    reverse_taps,
    slides_down,
    slides_up,
    window_view,
)


def _lowest(input: Array) -> float:
    return -np.inf if input.dtype.kind == "f" else np.iinfo(input.dtype).min


def _combined(extended: Array, slides: Sequence[Slide], combine: np.ufunc) -> Array:
    """A sum or a maximum over a window is one over each of its axes in turn."""
    for axis, slide in enumerate(slides):
        if slide.size == 1:
            extended = extended[along(axis, slide.tap(0))]
            continue
        taps = (extended[along(axis, slide.tap(offset))] for offset in range(slide.size))
        total = combine(next(taps), next(taps))
        for tap in taps:
            combine(total, tap, out=total)
        extended = total
    return extended


def _items_inside(slides: Sequence[Slide], dtype: DType) -> Array:
    """How many items of each window are not padding."""
    counts = np.ones((), dtype)
    for slide in slides:
        on_axis = _combined(padded_for(np.ones(slide.large, dtype), [slide], "constant"), [slide], np.add)
        counts = np.multiply.outer(counts, on_axis if slide.before > 0 or slide.after > 0 else on_axis[:1])
    return counts


@kernel("box")
def box(
    input: Array,
    /,
    *,
    size: Ints,
    border: str = "constant",
    padding: Pairs = (),
    stride: Ints = (),
    dilation: Ints = (),
    normalize: bool = False,
) -> Array:
    slides = slides_down(input.shape, size, padding, stride, dilation)
    total = _combined(padded_for(widened(input), slides, border), slides, np.add)
    if normalize:
        total = total / (_items_inside(slides, total.dtype) if border == "ignore" else prod(size))
    return np.asarray(total, input.dtype)


@kernel("debox")
def debox(
    input: Array,
    /,
    *,
    size: Ints,
    border: str = "constant",
    padding: Pairs = (),
    stride: Ints = (),
    dilation: Ints = (),
    output_shape: Ints = (),
    normalize: bool = False,
) -> Array:
    slides = slides_up(input.shape, size, padding, stride, dilation, output_shape)
    extended, slides = extended_for_reverse(widened(input), slides, border)
    output = np.zeros([slide.large for slide in slides], extended.dtype)
    for _, source, target in reverse_taps(slides):
        output[target] += extended[source]
    return np.asarray(output / prod(size) if normalize else output, input.dtype)


@kernel("avg_pool")
def avg_pool(input: Array, /, *, size: Ints, border: str, padding: Pairs, stride: Ints, dilation: Ints) -> Array:
    return box(input, size=size, border=border, padding=padding, stride=stride, dilation=dilation, normalize=True)


@kernel("rms_pool")
def rms_pool(input: Array, /, *, size: Ints, border: str, padding: Pairs, stride: Ints, dilation: Ints) -> Array:
    squares = np.square(input)
    return np.sqrt(avg_pool(squares, size=size, border=border, padding=padding, stride=stride, dilation=dilation))


@kernel("max_pool")
def max_pool(input: Array, /, *, size: Ints, border: str, padding: Pairs, stride: Ints, dilation: Ints) -> Array:
    slides = slides_down(input.shape, size, padding, stride, dilation)
    fill = _lowest(input) if border == "ignore" else 0
    return _combined(padded_for(input, slides, border, fill), slides, np.maximum)


def _windows(input: Array, size: Ints, border: str, padding: Pairs, stride: Ints, dilation: Ints) -> Array:
    """The windows, with their positions on a new first axis."""
    slides = slides_down(input.shape, size, padding, stride, dilation)
    extended = padded_for(input, slides, border, _lowest(input) if border == "ignore" else 0)
    return window_view(extended, slides).reshape(prod(size), *(slide.small for slide in slides))


@kernel("argmax_pool")
def argmax_pool(input: Array, /, *, size: Ints, border: str, padding: Pairs, stride: Ints, dilation: Ints) -> Array:
    return np.asarray(_windows(input, size, border, padding, stride, dilation).argmax(0))


@kernel("max_pool_with_index")
def max_pool_with_index(
    input: Array, /, *, size: Ints, border: str, padding: Pairs, stride: Ints, dilation: Ints
) -> Arrays:
    windows = _windows(input, size, border, padding, stride, dilation)
    return windows.max(0), windows.argmax(0)


def _positions(index: Array, shape: tuple[int, ...], size: Ints) -> Array:
    if index.shape != shape:
        raise KernelError(f"`index` is {list(index.shape)}, but there are {list(shape)} windows")
    return checked_indices(index, prod(size), "positions of the window")


@kernel("sample")
def sample(
    input: Array, index: Array, /, *, size: Ints, border: str, padding: Pairs, stride: Ints, dilation: Ints
) -> Array:
    windows = _windows(input, size, border, padding, stride, dilation)
    return np.asarray(np.take_along_axis(windows, _positions(index, windows.shape[1:], size)[None], 0)[0])


@kernel("desample")
def desample(
    input: Array, index: Array, /, *, size: Ints, padding: Pairs, stride: Ints, dilation: Ints, output_shape: Ints
) -> Array:
    index = _positions(index, input.shape, size)
    slides = slides_up(input.shape, size, padding, stride, dilation, output_shape)
    output = np.zeros([slide.large for slide in slides], input.dtype)
    for position, source, target in reverse_taps(slides):
        output[target] += np.where(index[source] == position, input[source], 0)
    return output


def _spatial_only(pool: Callable[..., Array], forced_border: str = "") -> Callable[..., Array]:
    """tract never pools the first two axes, whatever their size and padding."""

    def apply(
        input: Array,
        /,
        *,
        size: Ints,
        border: str,
        padding: Pairs,
        stride: Ints,
        dilation: Ints,
        normalize: bool = False,
    ) -> Array:
        return pool(
            input,
            size=[1, 1, *size[2:]],
            border=forced_border or border,
            padding=[(0, 0), (0, 0), *padding[2:]] if padding else (),
            stride=stride,
            dilation=dilation,
            **({"normalize": True} if normalize else {}),
        )

    return apply


kernel("box", dialect="tract")(_spatial_only(box))
kernel("avg_pool", dialect="tract")(_spatial_only(avg_pool))
kernel("rms_pool", dialect="tract")(_spatial_only(rms_pool))
# tract leaves the padding out of a maximum even where the border is `constant`.
kernel("max_pool", dialect="tract")(_spatial_only(max_pool, "ignore"))


@kernel("max_pool_with_index", dialect="tract")
def max_pool_with_offset(input: Array, /, *, size: Ints, padding: Pairs, stride: Ints, dilation: Ints) -> Arrays:
    """tract's index counts the items of the whole channel, not those of the window."""
    size, padding = [1, 1, *size[2:]], [(0, 0), (0, 0), *padding[2:]] if padding else ()
    largest, position = max_pool_with_index(
        input, size=size, border="ignore", padding=padding, stride=stride, dilation=dilation
    )
    offsets = np.arange(prod(input.shape[2:]), dtype=np.int64).reshape(1, 1, *input.shape[2:])
    windows = _windows(offsets, size, "constant", padding, stride, dilation)
    return largest, np.take_along_axis(windows, position[None], 0)[0]


@kernel("debox", dialect="tract")
def debox_unnormalized(
    input: Array, /, *, size: Ints, padding: Pairs, stride: Ints, dilation: Ints, output_shape: Ints
) -> Array:
    """tract does not read `normalize`."""
    return debox(input, size=size, padding=padding, stride=stride, dilation=dilation, output_shape=output_shape)
