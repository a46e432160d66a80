"""What tract refuses to pulse though it could stream, and what it pulses without complaint and computes wrongly.

What cannot stream and is refused is not listed, since the blocker says all there is to say.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from nnef_lsp._analysis import Analysis
from nnef_lsp._dims import UNKNOWN, Dim, Poly
from nnef_lsp._ir.graph import Step, TensorRef
from nnef_lsp._ir.reads import TimeFlow, TimeRead
from nnef_lsp._ops.axes.links import Regrouped, Resampled, Running, Sliding
from nnef_lsp._ops.dialect import TRACT
from nnef_lsp._targets.profile import LocatedObstacle, Obstacle, differs, rejects

_BACKWARD_SCAN = differs("tract pulses a backward scan without complaint, and runs it within each pulse alone")
_WITHIN_PULSE = differs("tract pulses a normalisation over time without complaint, and normalises each pulse alone")
_ATTENTION = differs(
    "tract does not stream attention, even under a causal or banded mask, unless that is a band of chunks: "
    "it refuses the model, or silently attends within each pulse alone"
)
_FIXED_FRAMES = differs("tract pulses this without complaint, but takes these frames anew from each pulse")
_TABLE = differs(
    "tract pulses this without complaint, but gives each pulse the start of the table; "
    "compute the values from a range of positions, or pass them as an input"
)
_LATE_DECONV = differs(
    "tract gives a strided `deconv` or `debox` too small a delay if its input has one: the stream is later than tract "
    "says, and wrong where it meets another branch; `run --against tract --pulse N` measures it"
)
_DROPPED_OFFSET = differs(
    "tract merges this decimation into the convolution before it and forgets at which frame it starts, so it keeps "
    "the wrong frames, even without pulses; give the convolution the stride instead"
)
_FUSED_ATTENTION = rejects("tract cannot pulse its attention operation, even if that is causal")
_TRIANGLE = rejects("tract cannot pulse a triangle over time")
_REFLECTION = rejects("tract cannot pulse reflected padding along time; pad with a constant, or replicate")
_REPLICATION = rejects("tract cannot pulse replicated padding on time and another axis at once; pad each by itself")
_PADDED_AVERAGE = rejects("tract cannot pulse a sum or an average that is padded along time; use `pad` before it")
_AUTOMATIC_PADDING = rejects("tract cannot pulse padding that depends on the length; write the amounts out")
_RESAMPLING = rejects("tract cannot pulse resampling along time; `deconv` and `debox` do up-sample in a stream")
_UNEVEN_RESHAPE = rejects(
    "tract cannot pulse a reshape of time whose extent has a constant term; pad the windows above to keep the length"
)
_SCAN_ACROSS = rejects("tract cannot pulse a scan along another axis than time")
_STATE_FROM_FRAMES = rejects(
    "tract pulses a scan whose first state is cut from the signal, as in an exported `cumsum`, but runs it only in "
    "pulses of one frame; start from a constant, or use `tract_core_cumsum`"
)
_DIVIDED_RANGE = rejects("tract pulses a range whose length is a fraction of the symbol, but fails when it runs")
_NEEDS_LENGTH = rejects("tract cannot run this in a stream, which has no length")


class _Cut(NamedTuple):
    """A statement that takes a few frames from one end of the signal."""

    statement: int
    is_from_end: bool


def is_for_tract(analysis: Analysis) -> bool:
    """Whether tract is to run the model: it is the target, or there is none and the file is in its dialect."""
    return (analysis.settings.reader or analysis.dialect.name) == TRACT.name


class Pulsing:
    """Goes through a graph as tract does when it pulses it, and keeps tract's count of each tensor's delay."""

    def __init__(self, flow: TimeFlow) -> None:
        self._flow, self._trends = flow, flow.trends
        self._delays: dict[TensorRef, int] = {}
        self._unpadded: dict[TensorRef, int] = {}
        """For the result of a `pad` that tract merges into a convolution, the delay less the padding in front."""
        self._cuts: dict[TensorRef, _Cut] = {}
        """For what is computed from a few frames at one end, where they are cut out."""
        self._readers = Counter(it for step in flow.steps if not step.traits.reads_only_shape for it in step.operands)
        self._readers.update(flow.outputs)
        self._convolved: dict[TensorRef, int] = {}
        """What tract can move a decimation past, up to a convolution, with the frames that slices have cut off."""
        self._cancelled: set[TensorRef] = set()
        """The zeros that are made by taking such frames from themselves."""
        self._weighed: set[TensorRef] = set()
        """The results of a softmax along time, and what is computed from them with time on two axes."""
        self.least_pulse = 1
        """In input frames. Replicated padding needs a pulse that is longer than its amount in front."""
        self.obstacles: list[LocatedObstacle] = list(dict.fromkeys(self._obstacles()))

    def _obstacles(self) -> Iterator[LocatedObstacle]:
        for step in self._flow.steps:
            reads = [read for result in step.results for read in self._flow.reads.get(result, ())]
            found = [self._in_read(step, read) for read in reads] if reads else [self._in_step(step)]
            yield from ((step.statement, None, each) for each in found if each)
            if self._cuts:
                yield from self._uses_of_cuts(step, reads)
            self._follow(step, reads)
            self._follow_convolved(step, reads)
        # The first frames of a stream are right, so an output that is cut from the start is too.
        ends = (self._cuts[each] for each in self._flow.outputs if each in self._cuts)
        yield from ((cut.statement, None, _FIXED_FRAMES) for cut in ends if cut.is_from_end)

    def _in_read(self, step: Step, read: TimeRead) -> Obstacle | None:
        reach, family = read.reach, step.traits.family
        if step.operation == "tract_transformers_sdpa":
            return _FUSED_ATTENTION if reach != "whole" else None
        if step.traits.masking == "softmax" and len(self._trends.time_axes(read.operand)) > 1:
            # tract rewrites attention under the masks by chunks that it knows, and an unknown mask may be one.
            return None if read.result in self._flow.doubtful or read.result in self._flow.chunked else _ATTENTION
        if family == "product" and reach != "whole" and len(self._trends.time_axes(read.operand)) > 1:
            # Attention without a softmax has no other step to be named at.
            is_linear = read.operand not in self._weighed and read.result not in self._flow.chunked
            return _ATTENTION if is_linear else None
        if reach == "whole":
            return _WITHIN_PULSE if family == "normalization" and read.result_axis is not None else None
        if isinstance(reach, Running):
            return _BACKWARD_SCAN if reach.backwards and step.is_loop else None
        if family == "resampling" and "padding" not in step.arguments:
            return (
                _RESAMPLING
                if isinstance(reach, Resampled) or (isinstance(reach, Sliding) and reach.transposed)
                else None
            )
        if family == "local-normalization":
            return _PADDED_AVERAGE
        if isinstance(reach, Regrouped):
            extent, rates = self._trends.of(_extent(read)), self._flow.rates
            return (
                _UNEVEN_RESHAPE
                if extent and extent.constant and rates[read.operand] != rates.get(read.result)
                else None
            )
        return self._in_window(step, read, reach) if isinstance(reach, Sliding) else None

    def _in_window(self, step: Step, read: TimeRead, window: Sliding) -> Obstacle | None:
        if window.transposed:
            return _LATE_DECONV if window.stride != 1 and self._delays.get(read.operand) else None
        if "padding" not in step.arguments:
            start = self._start_in_convolved(step, read)
            return _DROPPED_OFFSET if start and isinstance(window.stride, int) and start % window.stride else None
        padding = step.arguments["padding"]
        if step.operation == "pad":
            if window.border.startswith("reflect"):
                return _REFLECTION
            is_wider = isinstance(padding, tuple) and sum(each != (0, 0) for each in padding) > 1
            return _REPLICATION if window.border == "replicate" and is_wider else None
        is_uneven = not padding and window.size != 1 and isinstance(_extent(read) % window.stride, Poly)
        if is_uneven or (isinstance(window.offset, Poly) and self._trends.symbol in window.offset.symbols):
            return _AUTOMATIC_PADDING
        if step.traits.family == "pool" and not step.operation.startswith(("max", "argmax", "tract_core_max")):
            is_padded = padding[read.axis] != (0, 0) if isinstance(padding, tuple) and padding else window.size != 1
            return _PADDED_AVERAGE if is_padded else None
        return None

    def _in_step(self, step: Step) -> Obstacle | None:
        """Judges a step that reads no frame but the present one."""
        rates, result = self._flow.rates, step.results[0] if step.results else None
        if result is None or not self._trends.time_axes(result):
            return None
        if step.traits.masking == "triangle":
            return _TRIANGLE
        if step.operation == "tract_core_range":
            trend = self._trends.of((result.inferred.shape or ())[0])
            return _DIVIDED_RANGE if trend and trend.slope.denominator > 1 else None
        if result in rates:
            if step.is_loop and result not in self._flow.turning:
                return _SCAN_ACROSS
            lengths = [it for it in step.operands if it in self._flow.lengths and not self._trends.time_axes(it)]
            return _NEEDS_LENGTH if lengths and step.traits.family == "elementwise" else None
        is_cut = step.operation in ("slice", "tract_core_dyn_slice") and bool(step.operands)
        return _TABLE if is_cut and not self._trends.time_axes(step.operands[0]) else None

    def _uses_of_cuts(self, step: Step, reads: Sequence[TimeRead]) -> Iterator[LocatedObstacle]:
        cuts = [self._cuts[each] for each in step.operands if each in self._cuts]
        if step.is_loop and reads and not self._cancelled.isdisjoint(step.operands):
            yield step.statement, None, _STATE_FROM_FRAMES
        if not cuts or step.traits.reads_only_shape:
            return
        if step.operation == "sub" and len(set(step.operands)) == 1:
            self._cancelled.update(step.results)
            return
        if not any(result in self._flow.rates for result in step.results):
            self._cuts.update(dict.fromkeys(step.results, cuts[0]))
        elif not reads:
            yield cuts[0].statement, None, _FIXED_FRAMES

    def _follow(self, step: Step, reads: Sequence[TimeRead]) -> None:
        rates = self._flow.rates
        if step.traits.masking == "softmax" or not self._weighed.isdisjoint(step.operands):
            self._weighed.update(each for each in step.results if len(self._trends.time_axes(each)) > 1)
        delay = max((self._delays.get(each, 0) for each in step.operands), default=0)
        for read in reads:
            reach = read.reach
            if read.result not in rates:
                if isinstance(reach, Sliding):
                    self._cuts[read.result] = _Cut(step.statement, self._trends.varies(reach.offset))
            elif isinstance(reach, Sliding):
                delay = self._after_window(step, read, reach)
            elif isinstance(reach, Regrouped) and read.operand in rates:
                delay = -int(-delay * rates[read.operand] // rates[read.result])
        if delay:
            self._delays.update({result: delay for result in step.results if result in rates})

    def _follow_convolved(self, step: Step, reads: Sequence[TimeRead]) -> None:
        if len(step.results) != 1 or self._readers[step.results[0]] != 1:
            return
        starts = [self._convolved[each] for each in step.operands if each in self._convolved]
        if starts and not reads and (step.traits.family == "elementwise" or step.traits.rearranges):
            self._convolved[step.results[0]] = starts[0]
        for read in reads:
            if not isinstance(window := read.reach, Sliding) or window.transposed:
                continue
            if step.traits.family == "convolution" and window.size != 1:
                self._convolved[read.result] = 0
            elif window.stride == 1 and (start := self._start_in_convolved(step, read)) is not None:
                self._convolved[read.result] = start

    def _start_in_convolved(self, step: Step, read: TimeRead) -> int | None:
        """The frame of a convolution's result at which a slice or a decimation of it starts."""
        is_cut = step.traits.copies_items and len(step.operands) == 1 and "padding" not in step.arguments
        if not (is_cut and isinstance(read.reach, Sliding) and read.operand in self._convolved):
            return None
        offset = self._trends.number(read.reach.offset)
        return None if offset is None else self._convolved[read.operand] + offset

    def _after_window(self, step: Step, read: TimeRead, window: Sliding) -> int:
        size, stride, dilation, offset = (self._trends.number(each) or 0 for each in window[:4])
        delay = self._delays.get(read.operand, 0)
        if window.transposed or stride < 1:
            return max(delay - offset, 0)
        if step.operation == "pad":
            if window.border == "replicate":
                self.least_pulse = max(self.least_pulse, int((1 - offset) * self._flow.rates[read.result]))
            elif step.arguments["value"] == 0:
                self._unpadded[read.result] = delay + offset
        if step.traits.family == "convolution":
            delay = self._unpadded.get(read.operand, delay)
        if step.traits.family == "layout":
            return max(delay + offset, 0) // stride
        overlap = max((size - 1) * dilation + 1 - stride, 0)
        return -(-max(delay + overlap + offset, 0) // stride)


def _extent(read: TimeRead) -> Dim:
    shape = read.operand.inferred.shape
    return shape[read.axis] if shape else UNKNOWN
