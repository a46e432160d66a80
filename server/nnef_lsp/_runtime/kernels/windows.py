"""What sliding windows share: their geometry, and the values beyond a tensor's edge."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import as_strided

from nnef_lsp._runtime.elements import Array
from nnef_lsp._runtime.kernels.registry import Ints, KernelError, Pairs


class Slide(NamedTuple):
    """How a window moves along one axis, between a large (up-scaled) extent and a small one."""

    size: int
    stride: int
    dilation: int
    before: int
    after: int
    large: int
    small: int

    def tap(self, offset: int) -> slice:
        """The items of the padded large axis that meet one position of the window."""
        start = offset * self.dilation
        return slice(start, start + self.small * self.stride - self.stride + 1 if self.small else start, self.stride)


def _per_axis(count: int, size: Ints, padding: Pairs, stride: Ints, dilation: Ints) -> Iterator[tuple[int, ...]]:
    for name, items in (("size", size), ("padding", padding), ("stride", stride), ("dilation", dilation)):
        if len(items) != count and (items or name == "size"):
            raise KernelError(f"`{name}` has {len(items)} items for {count} axes")
    for width, step, gap in zip(size, stride or [1] * count, dilation or [1] * count, strict=True):
        yield width, step, gap, (width - 1) * gap + 1


def _automatic(large: int, small: int, stride: int, span: int) -> tuple[int, int]:
    total = max((small - 1) * stride + span - large, 0)
    return total // 2, total - total // 2


def slides_down(extents: Ints, size: Ints, padding: Pairs, stride: Ints, dilation: Ints) -> list[Slide]:
    slides = []
    for axis, (width, step, gap, span) in enumerate(_per_axis(len(extents), size, padding, stride, dilation)):
        large = extents[axis]
        before, after = padding[axis] if padding else _automatic(large, -(-large // step), step, span)
        small = max((before + large + after - span) // step + 1, 0)
        slides.append(Slide(width, step, gap, before, after, large, small))
    return slides


def slides_up(extents: Ints, size: Ints, padding: Pairs, stride: Ints, dilation: Ints, wanted: Ints) -> list[Slide]:
    slides = []
    for axis, (width, step, gap, span) in enumerate(_per_axis(len(extents), size, padding, stride, dilation)):
        small = extents[axis]
        least = (small - 1) * step + span - sum(padding[axis]) if padding else small * step
        large = wanted[axis] if wanted else least
        before, after = padding[axis] if padding else _automatic(large, small, step, span)
        slides.append(Slide(width, step, gap, before, after, large, small))
    return slides


def inside(positions: Array, extent: int, border: str) -> Array:
    """Where a border that repeats the tensor takes each position from."""
    if border in ("replicate", "replicated") or extent == 1:
        return np.clip(positions, 0, extent - 1)
    if border == "reflect":
        folded = positions % (2 * extent - 2)
        return np.asarray(np.minimum(folded, 2 * extent - 2 - folded))
    if border == "reflect-even":
        folded = positions % (2 * extent)
        return np.asarray(np.minimum(folded, 2 * extent - 1 - folded))
    raise KernelError(f"there is no border `{border}`")


def padded(input: Array, padding: Pairs, border: str, fill: float = 0) -> Array:
    """`padding` covers the last axes, and cuts where it is negative. `fill` serves `constant` and `ignore`."""
    if not any(before or after for before, after in padding):
        return input
    padding = [(0, 0)] * (input.ndim - len(padding)) + list(padding)
    if border not in ("constant", "ignore"):
        for axis, (before, after) in enumerate(padding):
            if before or after:
                extent = input.shape[axis]
                input = input.take(inside(np.arange(-before, extent + after), extent, border), axis)
        return input
    shape, source, target = [], [], []
    for extent, (before, after) in zip(input.shape, padding, strict=True):
        start, count = max(-before, 0), max(extent + min(before, 0) + min(after, 0), 0)
        shape.append(before + extent + after)
        source.append(slice(start, start + count))
        target.append(slice(max(before, 0), max(before, 0) + count))
    output = np.full(shape, fill, input.dtype)
    output[tuple(target)] = input[tuple(source)]
    return output


def padded_for(input: Array, slides: Sequence[Slide], border: str, fill: float = 0) -> Array:
    return padded(input, [(slide.before, slide.after) for slide in slides], border, fill)


def window_view(extended: Array, slides: Sequence[Slide]) -> Array:
    """Every window of a padded tensor, without a copy: its leading axes, then the window's, then the output's."""
    leading = extended.ndim - len(slides)
    pitches = list(zip(slides, extended.strides[leading:], strict=True))
    return as_strided(
        extended,
        (*extended.shape[:leading], *(slide.size for slide in slides), *(slide.small for slide in slides)),
        (
            *extended.strides[:leading],
            *(pitch * slide.dilation for slide, pitch in pitches),
            *(pitch * slide.stride for slide, pitch in pitches),
        ),
        writeable=False,
    )


def extended_for_reverse(input: Array, slides: Sequence[Slide], border: str) -> tuple[Array, list[Slide]]:
    """In a reverse operation the border extends the small tensor, by as many items as reach into the result."""
    if border in ("constant", "ignore"):
        return input, list(slides)
    padding, moved = [], []
    for slide in slides:
        before = max(((slide.size - 1) * slide.dilation - slide.before) // slide.stride, 0)
        after = max((slide.large - 1 + slide.before) // slide.stride - slide.small + 1, 0)
        padding.append((before, after))
        moved.append(slide._replace(before=slide.before + before * slide.stride, small=before + slide.small + after))
    return padded(input, padding, border), moved


def reverse_taps(slides: Sequence[Slide]) -> Iterator[tuple[int, tuple[slice, ...], tuple[slice, ...]]]:
    """Each position of the window in row-major order, with the small items that land in the result, and where."""

    def landing(slide: Slide, offset: int) -> tuple[slice, slice]:
        shift = offset * slide.dilation - slide.before
        first = max(-(shift // slide.stride), 0)
        count = max(min((slide.large - 1 - shift) // slide.stride + 1, slide.small) - first, 0)
        start = first * slide.stride + shift
        return slice(first, first + count), slice(start, start + count * slide.stride, slide.stride)

    landings = [[landing(slide, offset) for offset in range(slide.size)] for slide in slides]
    for position, pairs in enumerate(product(*landings)):
        yield position, tuple(source for source, _ in pairs), tuple(target for _, target in pairs)
