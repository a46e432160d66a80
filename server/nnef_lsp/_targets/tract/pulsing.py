"""What tract refuses to pulse though it could stream, and what it pulses without complaint and computes wrongly.

What cannot stream and is refused is not listed, since the blocker says all there is to say.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import NamedTuple

from nnef_lsp._analysis import Analysis
from nnef_lsp._dims import UNKNOWN, Dim, Facts, Poly
from nnef_lsp._ir.graph import Step, TensorRef
from nnef_lsp._ir.reads import TimeFlow, TimeRead
from nnef_lsp._ops.axes.links import Regrouped, Resampled, Running, Sliding
from nnef_lsp._ops.dialect import TRACT
from nnef_lsp._targets.profile import LocatedObstacle, Obstacle, differs, rejects
from nnef_lsp._targets.tract.decimations import Decimations
from nnef_lsp._targets.tract.pulse_delays import PulseDelays
from nnef_lsp._targets.tract.pulse_slices import ClampedSlices

_BACKWARD_SCAN = differs("tract pulses a backward scan without complaint, and runs it within each pulse alone")
_WITHIN_PULSE = differs("tract pulses a normalisation over time without complaint, and normalises each pulse alone")
_ATTENTION = differs(
    "tract does not stream attention, even under a causal or banded mask, unless that is a band of chunks: "
    "it refuses the model, or silently attends within each pulse alone"
)
_FIXED_FRAMES = differs("tract pulses this without complaint, but takes these frames anew from each pulse")
_PREFIX = differs(
    "tract pulses this without complaint, but the stream starts wrongly where these frames are put in front of the "
    "signal; use `pad` with a constant or replicated border"
)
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
    """Goes through a graph as tract does when it pulses it, and lists the obstacles."""

    def __init__(self, flow: TimeFlow, asserted: Facts) -> None:
        """`asserted` is what the file tells tract of its symbols."""
        self._flow, self._trends, self._asserted = flow, flow.trends, asserted
        self.delays, self._decimations = PulseDelays(flow), Decimations(flow)
        self._cuts: dict[TensorRef, _Cut] = {}
        """For what is computed from a few frames at one end, where they are cut out."""
        self._cancelled: set[TensorRef] = set()
        """The zeros that are made by taking such frames from themselves."""
        self._weighed: set[TensorRef] = set()
        """The results of a softmax along time, and what is computed from them with time on two axes."""
        self.obstacles: list[LocatedObstacle] = list(dict.fromkeys(self._obstacles()))

    def _obstacles(self) -> Iterator[LocatedObstacle]:
        for step in self._flow.steps:
            reads = [read for result in step.results for read in self._flow.reads.get(result, ())]
            found = [self._in_read(step, read) for read in reads] if reads else [self._in_step(step)]
            yield from ((step.statement, None, each) for each in found if each)
            if self._cuts:
                yield from self._uses_of_cuts(step, reads)
            self._follow(step, reads)
        # The first frames of a stream are right, so an output that is cut from the start is too.
        ends = (self._cuts[each] for each in self._flow.outputs if each in self._cuts)
        yield from ((cut.statement, None, _FIXED_FRAMES) for cut in ends if cut.is_from_end)
        yield from ClampedSlices(self._flow, self._asserted).obstacles()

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
            return _LATE_DECONV if window.stride != 1 and self.delays.of(read.operand) else None
        if "padding" not in step.arguments:
            stride = window.stride if isinstance(window.stride, int) else 1
            return _DROPPED_OFFSET if self._decimations.loses_start(step, read, stride) else None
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
        elif step.operation == "concat":
            in_front = takewhile(lambda each: each not in self._flow.rates, step.operands)
            yield from ((self._cuts[each].statement, None, _PREFIX) for each in in_front if each in self._cuts)

    def _follow(self, step: Step, reads: Sequence[TimeRead]) -> None:
        self.delays.follow(step, reads)
        self._decimations.follow(step, reads)
        if step.traits.masking == "softmax" or not self._weighed.isdisjoint(step.operands):
            self._weighed.update(each for each in step.results if len(self._trends.time_axes(each)) > 1)
        for read in reads:
            if read.result not in self._flow.rates and isinstance(read.reach, Sliding):
                self._cuts[read.result] = _Cut(step.statement, self._trends.varies(read.reach.offset))


def _extent(read: TimeRead) -> Dim:
    shape = read.operand.inferred.shape
    return shape[read.axis] if shape else UNKNOWN
