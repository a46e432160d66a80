"""Takes one track of an operand across one link of an axis map."""

from __future__ import annotations

from math import gcd, inf

from nnef_lsp._dims import UNKNOWN, Dim, exact_quotient, product
from nnef_lsp._insight.reach.dependence import Blocker, Dependence, Doubt, Interrupted, Track
from nnef_lsp._insight.reach.frames import LONGEST_PERIOD, InputFrames
from nnef_lsp._insight.reach.masks import Band
from nnef_lsp._ir.reads import TimeRead
from nnef_lsp._ir.trends import Trends
from nnef_lsp._ops.axes.links import Regrouped, Resampled, Running, Sliding

_INTERRUPTIONS: dict[str, Blocker | Doubt] = {
    "whole": "whole",
    "tiled": "sequel",
    "chosen": "chosen",
    "stretched": "stretched",
}


def crossed(track: Track, read: TimeRead, trends: Trends) -> Dependence:
    """What the result depends on through this track. Raises `Interrupted` or `TooFine`."""
    reach, axis = read.reach, read.result_axis
    if isinstance(reach, Regrouped):
        return Dependence((_regrouped(track, read, reach, trends),))
    if reach in ("same", "broadcast") and axis is not None:
        return Dependence((track if axis == track.axis else track._replace(axis=axis),))
    if isinstance(reach, str):
        raise Interrupted(_INTERRUPTIONS.get(reach, "opaque"))
    if isinstance(reach, Running) and reach.backwards:
        raise Interrupted("backwards")
    if track.is_merged:
        raise Interrupted("tangled")
    extent = 1 if axis is None else (read.result.inferred.shape or ())[axis]
    if extent == 0:
        return Dependence()
    has_time = extent is UNKNOWN or trends.varies(extent)
    if isinstance(reach, Running):
        frames = track.frames.running(_number(reach.offset, trends))
    elif isinstance(reach, Resampled):
        frames = track.frames.repeated(reach.parts).windowed(reach.size, reach.stride, offset=reach.offset)
    elif not has_time and isinstance(reach.stride, int) and reach.stride < 0:
        return Dependence(opening=track.frames.last_until(_number(reach.offset, trends) + 1))
    else:
        frames = _slid(track.frames, reach, has_time, trends)
    if has_time and axis is not None:
        return Dependence((Track(axis, frames),))
    return Dependence(opening=frames.last_until(_number(extent, trends)))


def across_band(track: Track, band: Band) -> tuple[Track, Running | Sliding]:
    """The track that the frames under a mask give the result, and how the first frame of a chunk reads them."""
    if track.is_merged:
        raise Interrupted("tangled")
    chunks, most = track.frames.windowed(band.chunk, band.chunk), int(band.most)
    reach: Running | Sliding
    if band.least == -inf:
        chunks, reach = chunks.running(most), Running(offset=(most + 1) * band.chunk - 1)
    else:
        least = int(band.least)
        chunks = chunks.windowed(most - least + 1, offset=least)
        reach = Sliding(size=(most - least + 1) * band.chunk, offset=least * band.chunk)
    return Track(band.result_axis, chunks.repeated(band.chunk), band.outer), reach


def _number(dim: Dim, trends: Trends) -> int:
    if (number := trends.number(dim)) is None:
        raise Interrupted("end" if trends.varies(dim) else "symbolic")
    return number


def _slid(frames: InputFrames, window: Sliding, has_time: bool, trends: Trends) -> InputFrames:
    size, stride, dilation = sizes = window.size, window.stride, window.dilation
    if not (isinstance(size, int) and isinstance(stride, int) and isinstance(dilation, int)):
        if any(map(trends.varies, sizes)):
            raise Interrupted("whole")
        size, stride, dilation = (_number(each, trends) for each in sizes)
    if stride < 0:
        raise Interrupted("reversal")
    if has_time and trends.varies(window.offset) and (start := trends.of(window.offset)) and start.slope < 0:
        raise Interrupted("sequel")
    offset = _number(window.offset, trends)
    if min(size, dilation, stride) < 1:
        raise Interrupted("opaque")
    return (frames.spread if window.transposed else frames.windowed)(size, stride, dilation, offset)


def _regrouped(track: Track, read: TimeRead, group: Regrouped, trends: Trends) -> Track:
    """In row-major order, the items of a group run through the axes before time, then time, then those after it."""
    old, new = read.operand.inferred.shape or (), read.result.inferred.shape or ()
    axes = [axis for axis in group.result_axes if trends.varies(new[axis])]
    if len(axes) != 1 or sum(trends.varies(old[axis]) for axis in group.axes) > 1:
        raise Interrupted("tangled")
    (axis,) = axes
    before = track.outer * product(old[group.axes.start : track.axis])
    outer = exact_quotient(before, product(new[group.result_axes.start : axis]))
    given, taken = (
        track.inner * product(old[track.axis + 1 : group.axes.stop]),
        product(new[axis + 1 : group.result_axes.stop]),
    )
    inner = exact_quotient(given, taken)
    if inner is None and isinstance(folded := exact_quotient(taken, given), int):
        given, taken = 1, folded
    elif isinstance(inner, int):
        given, taken = inner, 1
    if outer is None or outer is UNKNOWN or inner is UNKNOWN:
        raise Interrupted("tangled")
    if isinstance(given, int) and isinstance(taken, int) and given > 0 and taken > 0:
        common = gcd(given, taken)
        if inner is None or len(track.frames.last) * given <= LONGEST_PERIOD:
            frames = track.frames.repeated(given // common).windowed(taken // common, taken // common)
            return Track(axis, frames, outer, 1, track.is_blamed)
    if inner is None:
        raise Interrupted("tangled")
    return Track(axis, track.frames, outer, inner, track.is_blamed)
