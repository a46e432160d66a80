"""What streaming costs: the state that is kept between pulses, and the blocks that the look-ahead comes from."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from nnef_lsp._dims import UNKNOWN, Dim, TooComplex, total
from nnef_lsp._insight.activations import tensor_bytes
from nnef_lsp._insight.blocks import block_paths
from nnef_lsp._insight.reach.signal import SignalReach
from nnef_lsp._insight.reach.walk import Walk
from nnef_lsp._ir.graph import Step, TensorRef
from nnef_lsp._ir.loops import wiring_of
from nnef_lsp._ir.reads import TimeRead
from nnef_lsp._ops.axes.links import Resampled, Running, Sliding
from nnef_lsp._ops.values import Tensor


class KeptState(NamedTuple):
    """The bytes that a stream keeps from one pulse to the next, if each tensor has one buffer for all its readers."""

    fixed: Dim
    per_frame: Dim
    """What each frame of causal attention adds to them, for ever."""


def kept_state(reach: SignalReach) -> KeptState:
    try:
        return _kept(reach.walk)
    except TooComplex:
        return KeptState(UNKNOWN, UNKNOWN)


def _kept(walk: Walk) -> KeptState:
    lags: dict[TensorRef, int] = {}
    known: dict[int, int] = {}
    for tensor, dependence in walk.signals.items():
        if len(dependence.tracks) == 1:
            frames = dependence.tracks[0].frames
            lags[tensor] = known[id(frames)] if id(frames) in known else known.setdefault(id(frames), frames.lag)
    flow, frames_kept, growing = walk.flow(), Counter[TensorRef](), set[TensorRef]()
    parts = [_kept(inner) for _, inner in walk.submodels]
    fixed, per_frame = [each.fixed for each in parts], [each.per_frame for each in parts]
    for step in flow.steps:
        if not step.operands:
            continue
        reads = [read for result in step.results for read in flow.reads.get(result, ())]
        traits = step.traits
        if traits.family in ("attention", "product"):
            for past, read in _attended(reads, walk):
                if isinstance(read.reach, Running):
                    growing.add(past)
                elif isinstance(read.reach, Sliding):
                    frames_kept[past] = max(frames_kept[past], (walk.trends.number(read.reach.size) or 1) - 1)
        elif reads and traits.masking is None and any(isinstance(read.reach, Running) for read in reads):
            fixed += _states(step, walk)
        for result in filter(lags.__contains__, step.results):
            position = -lags[result]
            for operand in filter(lags.__contains__, step.operands):
                oldest = [_oldest(it, position, walk) for it in reads if it.result is result and it.operand is operand]
                count = -lags[operand] - (min(oldest) if oldest else position)
                frames_kept[operand] = max(frames_kept.get(operand, 0), count)
    fixed += [count * _frame_bytes(tensor, walk) for tensor, count in frames_kept.items() if count]
    return KeptState(total(fixed), total([*per_frame, *(_frame_bytes(tensor, walk) for tensor in growing)]))


def _attended(reads: Sequence[TimeRead], walk: Walk) -> Iterator[tuple[TensorRef, TimeRead]]:
    """The keys and values whose past frames attention reads. Keys are found from the scores that they went into."""
    for read in reads:
        tensor, axis = read.operand, read.axis
        while len(walk.signals[tensor].tracks) > 1 and (source := walk.source_of(tensor, axis)):
            tensor, axis = source
        if len(walk.signals[tensor].tracks) == 1:
            yield tensor, read


def _states(step: Step, walk: Walk) -> list[Dim]:
    if step.is_loop and (wiring := wiring_of(step)):
        return [tensor_bytes(feed.inner.inferred) for feed in wiring[0] if feed.next_value]
    return [_frame_bytes(step.results[0], walk)]


def _frame_bytes(tensor: TensorRef, walk: Walk) -> Dim:
    tracks = walk.signals[tensor].tracks
    if len(tracks) != 1:
        return UNKNOWN
    return _bytes_with_extent(tensor.inferred, tracks[0].axis, tracks[0].outer * tracks[0].inner)


@lru_cache(maxsize=1024)
def _bytes_with_extent(tensor: Tensor, axis: int, extent: Dim) -> Dim:
    if tensor.shape is None:
        return UNKNOWN
    shape = list(tensor.shape)
    shape[axis] = extent
    return tensor_bytes(Tensor(tensor.type, tuple(shape), tensor.dtype))


def _oldest(read: TimeRead, position: int, walk: Walk) -> int:
    """The first frame of the operand that the result still needs, from its frame `position` on."""
    reach = read.reach
    if isinstance(reach, Resampled):
        return (position * reach.stride + reach.offset) // reach.parts
    if not isinstance(reach, Sliding):
        old, new = (walk.signals[each].tracks[0].frames.step for each in (read.operand, read.result))
        return int(position * new // old)
    number = walk.trends.number
    stride, offset = number(reach.stride) or 0, number(reach.offset) or 0
    if reach.transposed:
        size, dilation = number(reach.size) or 0, number(reach.dilation) or 0
        return -((offset + (size - 1) * dilation - position) // stride)
    return position * stride + offset


def look_ahead_by_block(reach: SignalReach) -> list[tuple[str, int]]:
    """The input frames that blocks add along the path that looks furthest ahead, the most first."""
    graph, added = reach.graph, Counter[int]()

    def ahead(tensor: TensorRef) -> int:
        return int(max([each.frames.ahead for each in reach.dependence(tensor).tracks]))

    def furthest(tensors: Iterable[TensorRef]) -> TensorRef | None:
        timed = [each for each in tensors if reach.dependence(each).tracks]
        return timed[0] if len(timed) == 1 else max(timed, key=ahead, default=None)

    tensor = furthest(graph.outputs.values())
    level = ahead(tensor) if tensor else 0
    # Padding in front takes look-ahead back, so only what lasts to the output counts.
    while tensor and level > 0 and (source := furthest((step := graph.producers[tensor]).operands)):
        before = max(min(level, ahead(source)), 0)
        if before < level:
            added[step.statement] += level - before
        tensor, level = source, before
    if not added:
        return []
    paths = [(path, added[at]) for at, path in block_paths(graph, added).items()]
    # The outermost level may be one block that holds everything.
    for depth in range(max((len(path) for path, _ in paths), default=1)):
        by_block = Counter[str]()
        for path, count in paths:
            by_block[path[min(depth, len(path) - 1)]] += count
        if len(by_block) > 1:
            break
    return by_block.most_common()
