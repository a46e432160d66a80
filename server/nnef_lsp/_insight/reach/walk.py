"""Follows time from the inputs of a graph through each of its steps, and through loops and submodels.

A step that needs the whole signal, or cannot be followed, becomes a `StreamCause`. The walk goes on as if that step
could stream, to find the other causes.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from fractions import Fraction
from math import inf, lcm
from typing import Literal

from nnef_lsp._dims import Poly, checkpoint, symbols_of
from nnef_lsp._insight.reach.channels import Channels
from nnef_lsp._insight.reach.crossing import across_band, crossed
from nnef_lsp._insight.reach.dependence import (
    INDEPENDENT,
    Blocker,
    Dependence,
    Doubt,
    Interrupted,
    StreamCause,
    Track,
    joined,
)
from nnef_lsp._insight.reach.frames import TooFine, frames_at
from nnef_lsp._insight.reach.lengths import Lengths
from nnef_lsp._insight.reach.masks import Band, Masks
from nnef_lsp._ir.graph import LoweredGraph, Step, TensorRef
from nnef_lsp._ir.loops import LoopFeed, LoopOutput, wiring_of
from nnef_lsp._ir.queries import needed_for
from nnef_lsp._ir.reads import OperandLinks, TimeFlow, TimeRead
from nnef_lsp._ir.trends import Trends
from nnef_lsp._ops.axes.common import itemwise
from nnef_lsp._ops.axes.links import AxisLink, Regrouped, Running, Sliding

_MOST_TURNS = 4
"""How often the body of a loop is walked in the hope that its states come to rest."""


class WalkRecord:
    """What the walks of a graph and of its bodies find together."""

    def __init__(self) -> None:
        self.causes: list[StreamCause] = []
        self.doubts = self.two_sided = 0
        """The bits of the causes that are no blockers, and of those that may also look back without bound."""
        self.pulse_multiple = 1
        self.chunk_multiple = 1
        """The least count of input frames that holds whole chunks of every mask."""

    def bit(self, cause: StreamCause) -> int:
        bit = 1 << len(self.causes)
        self.causes.append(cause)
        self.doubts |= 0 if cause.is_blocker else bit
        self.two_sided |= 0 if cause.kind in ("backwards", "end") else bit
        return bit

    def among(self, bits: int) -> list[StreamCause]:
        return [cause for cause, bit in zip(self.causes, reversed(f"{bits:b}"), strict=False) if bit == "1"]


class Walk:
    """One pass over one graph."""

    def __init__(
        self, graph: LoweredGraph, trends: Trends, rate: Fraction, record: WalkRecord, statement: int | None = None
    ) -> None:
        """`rate` is the input frames for each unit of the symbol. A submodel is given the `statement` that calls it."""
        self.graph, self.trends, self._rate, self._record, self._statement = graph, trends, rate, record, statement
        self.signals: dict[TensorRef, Dependence] = {}
        """The tensors that depend on the signal."""
        self._reads: dict[TensorRef, list[TimeRead]] = {}
        self._turning: set[TensorRef] = set()
        self._chunked: set[TensorRef] = set()
        self.submodels: list[tuple[Step, Walk]] = []
        self._links = graph.derived(OperandLinks)
        self._masks = Masks(graph, trends, self._links, self.signals)
        self._lengths = Lengths(trends, self._links, self._masks)
        self._channels = Channels(graph, trends, self._links, self.signals)

    def run(self, inputs: Mapping[TensorRef, Dependence]) -> Walk:
        signals = self.signals
        signals.update({tensor: each for tensor, each in inputs.items() if each != INDEPENDENT})
        for step in self.graph.steps:
            checkpoint()
            operands, traits = [each for each in step.operands if each in signals], step.traits
            if traits.reads_only_shape or not (operands or step.lacks_operand):
                self._lengths.follow(step)
                continue
            try:
                found = self._with_length(step, self._results(step, operands))
            except (Interrupted, TooFine) as stop:
                bit = self._bit(step, stop.kind if isinstance(stop, Interrupted) else "too-fine")
                rest = joined(signals[each]._replace(tracks=()) for each in operands)
                found = [rest._replace(tracks=self._by_shape(each), causes=rest.causes | bit) for each in step.results]
            for result, dependence in zip(step.results, found, strict=True):
                if dependence != INDEPENDENT:
                    signals[result] = dependence
                    if traits.copies_items or (traits.rearranges and result in self._reads):
                        signals[result] = self._channels.of(result)
        for span, period in {(it.frames.span, len(it.frames.last)) for each in signals.values() for it in each.tracks}:
            self._record.pulse_multiple = lcm(self._record.pulse_multiple, Fraction(span, period).numerator)
        return self

    @property
    def mixes_frames(self) -> bool:
        """Whether any step computes a frame from others."""
        reads = (read for each in self._reads.values() for read in each)
        return any(not isinstance(read.reach, Regrouped) for read in reads) or any(
            walk.mixes_frames for _, walk in self.submodels
        )

    def flow(self) -> TimeFlow:
        outputs = list(self.graph.outputs.values())
        steps = needed_for(outputs, self.graph.steps, lambda step: step.traits.reads_only_shape)
        rates = {tensor: each.tracks[0].frames.step for tensor, each in self.signals.items() if each.tracks}
        doubtful = {result for cause in self._record.causes if not cause.is_blocker for result in cause.step.results}
        return TimeFlow(
            self.trends,
            outputs,
            steps,
            rates,
            self._reads,
            self._turning,
            doubtful,
            self._chunked,
            self._lengths.tensors,
        )

    def source_of(self, tensor: TensorRef, axis: int) -> tuple[TensorRef, int] | None:
        """The first operand, with its axis, from which a tensor has the signal on an axis."""
        step = self.graph.producers.get(tensor)
        for operand, links in (step and self._links.of(step)) or ():
            for track in self.signals.get(operand, INDEPENDENT).tracks:
                if track.axis < len(links) and links[track.axis].result_axis == axis:
                    return operand, track.axis
        return None

    def causes_of(self, output: TensorRef) -> int:
        """With those of being an output, which a stream has to give frame by frame."""
        tracks, _, causes = self.signals.get(output, INDEPENDENT)
        if causes or not tracks or not (len(tracks) > 1 or tracks[0].is_merged):
            return causes
        if len(tracks) > 1:
            return self._bit(self._pairing(output), "attention")
        return self._bit(self.graph.producers[output], "tangled")

    def as_input(self, tensor: TensorRef) -> Dependence:
        tracks = self._by_shape(tensor)
        is_linear = len(tracks) == len(self.trends.time_axes(tensor))
        return Dependence(tracks, causes=0 if is_linear else self._bit(self.graph.producers[tensor], "tangled"))

    def _by_shape(self, tensor: TensorRef) -> tuple[Track, ...]:
        """The tracks of a tensor whose frames are spread evenly over the signal."""
        tracks = []
        for axis in self.trends.time_axes(tensor):
            trend = self.trends.of((tensor.inferred.shape or ())[axis])
            if trend and trend.slope > 0:
                try:
                    tracks.append(Track(axis, frames_at(self._rate / trend.slope)))
                except TooFine:
                    continue
        return tuple(tracks)

    def _bit(self, step: Step, kind: Blocker | Doubt) -> int:
        return self._record.bit(StreamCause(step, step.statement if self._statement is None else self._statement, kind))

    def _results(self, step: Step, operands: Sequence[TensorRef]) -> list[Dependence]:
        if step.failure or step.lacks_operand:
            raise Interrupted("opaque")
        given = [self.signals[each] for each in operands]
        if step.traits.axes is itemwise or not any(each.tracks for each in given):
            return [joined(given)] * len(step.results)
        if step.body:
            return self._loop(step, step.body) if step.is_loop else self._submodel(step, step.body)
        return [self._result(step, index) for index in range(len(step.results))]

    def _with_length(self, step: Step, found: list[Dependence]) -> list[Dependence]:
        """Adds the doubt of a step that needs the length of the signal, unless a cause already stands for it."""
        needs_length = self._lengths.is_used_by(step) or (
            step.traits.copies_items and any(map(self._lasts_otherwise, step.results, found))
        )
        if not needs_length or any(each.causes for each in found):
            return found
        bit = self._bit(step, "length")
        return [each._replace(causes=bit) for each in found]

    def _lasts_otherwise(self, tensor: TensorRef, dependence: Dependence) -> bool:
        """Whether its frames cover another stretch than the signal, as the first half of it does."""
        shape = tensor.inferred.shape
        for track in dependence.tracks:
            trend = self.trends.of(shape[track.axis]) if shape else None
            if trend and not track.is_merged and not _is_product(self._rate, trend.slope, track.frames.step):
                return True
        return False

    def _result(self, step: Step, index: int) -> Dependence:
        if (operands := self._links.of(step, index)) is None:
            raise Interrupted("opaque")
        result, parts, reads = step.results[index], [], []
        for operand, links in operands:
            if (dependence := self.signals.get(operand)) is None:
                continue
            if not dependence.tracks and (edge := self._edge(result, links)):
                # A few frames before or after the signal change only its ends. Those before have to arrive first.
                parts += [Dependence(causes=dependence.causes)] if edge == "before" else []
                continue
            if dependence.causes or dependence.opening > -inf:
                parts.append(Dependence((), dependence.opening, dependence.causes))
            for track in dependence.tracks:
                if track.axis >= len(links):
                    raise Interrupted("opaque")
                _, result_axis, reach = links[track.axis]
                reads.append((track, TimeRead(operand, track.axis, result, result_axis, reach)))
        band = self._masks.band(step, operands) if "whole" in [read.reach for _, read in reads] else None
        if isinstance(band, Band):
            parts += [self._under_mask(track, read, band) for track, read in reads if read.reach == "whole"]
            reads = [(track, read) for track, read in reads if read.reach != "whole"]
        return joined([*parts, *self._crossings(step, reads, is_masked=band == "unknown")])

    def _under_mask(self, track: Track, read: TimeRead, band: Band) -> Dependence:
        seen, reach = across_band(track, band)
        self._reads.setdefault(read.result, []).append(read._replace(result_axis=band.result_axis, reach=reach))
        if band.chunk > 1:
            self._chunked.update([read.result] if band.least > -inf else [])
            self._record.chunk_multiple = lcm(self._record.chunk_multiple, seen.frames.span)
        kept = [track._replace(axis=axis) for axis in self.trends.time_axes(read.result) if axis == read.result_axis]
        return joined([Dependence((seen,)), Dependence(tuple(kept))])

    def _edge(self, result: TensorRef, links: Sequence[AxisLink]) -> Literal["before", "after"] | None:
        """Where an operand without time is put, if it is joined to the signal along time."""
        for _, axis, reach in links:
            if isinstance(reach, Sliding) and axis in self.trends.time_axes(result):
                return "after" if self.trends.varies(reach.offset) else "before"
        return None

    def _crossings(self, step: Step, reads: Sequence[tuple[Track, TimeRead]], *, is_masked: bool) -> list[Dependence]:
        parts = []
        kind: Blocker | Doubt | None = None
        for track, read in reads:
            if read.reach == "chosen":
                read = self._picked(step, read)
            if read.reach != "same":
                self._reads.setdefault(read.result, []).append(read)
            try:
                parts.append(crossed(track, read, self.trends))
            except Interrupted as stop:
                kind = kind or stop.kind
                if stop.kind not in ("whole", "backwards"):
                    return [Dependence(self._by_shape(read.result), causes=self._bit(step, kind))]
                if read.result_axis in self.trends.time_axes(read.result) and read.result_axis is not None:
                    is_scores = len(self.signals[read.operand].tracks) > 1
                    parts.append(Dependence((track._replace(axis=read.result_axis, is_blamed=is_scores),)))
        if kind == "whole":
            if any(track.is_blamed for track, read in reads if read.reach == "whole"):
                return parts
            scores = next((read.operand for _, read in reads if len(self.signals[read.operand].tracks) > 1), None)
            if is_masked:
                kind = "mask"
            elif scores or step.traits.family == "attention":
                step, kind = self._pairing(scores) if scores in self.graph.producers and scores else step, "attention"
        return [*parts, Dependence(causes=self._bit(step, kind))] if kind else parts

    def _pairing(self, tensor: TensorRef) -> Step:
        """The step that first gave a tensor, or what it is computed from, time on two axes."""
        step = self.graph.producers[tensor]
        while earlier := [
            it
            for it in step.operands
            if len(self.signals.get(it, INDEPENDENT).tracks) > 1 and it in self.graph.producers
        ]:
            step = self.graph.producers[earlier[0]]
        return step

    def _picked(self, step: Step, read: TimeRead) -> TimeRead:
        """Reads the one frame that a constant index picks as a slice would."""
        indices = step.arguments.get("indices")
        items = indices.inferred.items if isinstance(indices, TensorRef) else (indices,)
        if not (step.traits.copies_items and items and len(items) == 1 and isinstance(items[0], int | Poly)):
            return read
        index, extent = items[0], (read.operand.inferred.shape or ())[read.axis]
        offset = extent + index if isinstance(index, int) and index < 0 else index
        return read._replace(result_axis=None, reach=Sliding(offset=offset))

    def _submodel(self, step: Step, body: LoweredGraph) -> list[Dependence]:
        """A submodel has symbols of its own, so the one for time is found from the axes that it is passed."""
        if (len(body.inputs), len(body.outputs)) != (len(step.operands), len(step.results)):
            raise Interrupted("opaque")
        pairs = zip(body.inputs.values(), step.operands, strict=True)
        inputs = {inner: self.signals[outer] for inner, outer in pairs if outer in self.signals}
        timed = [(inner, track) for inner, each in inputs.items() for track in each.tracks]
        if any(track.axis >= len(inner.inferred.shape or ()) for inner, track in timed):
            raise Interrupted("opaque")
        extents = [(inner.inferred.shape or ())[track.axis] for inner, track in timed]
        symbols = {name for extent in extents for name in symbols_of(extent)}
        trends = Trends(min(symbols, default=""), body.facts)
        if len(symbols) != 1 or not (trend := trends.of(extents[0])) or trend.slope <= 0:
            raise Interrupted("opaque")
        statement = step.statement if self._statement is None else self._statement
        walk = Walk(body, trends, timed[0][1].frames.step * trend.slope, self._record, statement).run(inputs)
        self.submodels.append((step, walk))
        return [walk.signals.get(each, INDEPENDENT) for each in body.outputs.values()]

    def _loop(self, step: Step, body: LoweredGraph) -> list[Dependence]:
        """A loop may turn along time, or carry time through its body as it would a batch."""
        if (wiring := wiring_of(step)) is None:
            raise Interrupted("opaque")
        feeds, outputs = wiring
        inputs, turning = {}, []
        for feed in feeds:
            given = self.signals.get(feed.outer, INDEPENDENT) if feed.outer else INDEPENDENT
            turning += [(feed, track) for track in given.tracks if track.axis == feed.axis]
            inputs[feed.inner] = given._replace(tracks=tuple(each for each in given.tracks if each.axis != feed.axis))
        states = {feed.inner: feed.next_value for feed in feeds if feed.next_value}
        for _ in range(_MOST_TURNS):
            walk = Walk(body, self.trends, self._rate, self._record, self._statement).run(inputs)
            signals = walk.signals
            after = {state: joined([inputs[state], signals.get(new, INDEPENDENT)]) for state, new in states.items()}
            if all(_is_at_rest(inputs[state], each) for state, each in after.items()):
                break
            inputs |= after
        else:
            raise Interrupted("tangled")
        if turning:
            self._turning.update(step.results)
        carried = Dependence(causes=joined(after.values()).causes)
        return [
            joined([signals.get(output.inner, INDEPENDENT), carried, *self._turns(step, turning, output, bool(states))])
            for output in outputs
        ]

    def _turns(
        self, step: Step, turning: Sequence[tuple[LoopFeed, Track]], output: LoopOutput, has_state: bool
    ) -> list[Dependence]:
        """What an output of a loop depends on through the axes that are scanned."""
        reads = []
        for feed, track in turning:
            assert feed.outer is not None, "it has a track"
            read = TimeRead(feed.outer, track.axis, output.outer, output.axis, "whole")
            if output.axis is not None:
                length = (output.inner.inferred.shape or ())[output.axis]
                if track.is_merged or not isinstance(length, int) or length < 1:
                    raise Interrupted("tangled")
                if (feed.chunk < 0) != output.is_backwards:
                    raise Interrupted("reversal")
                frames = track.frames.windowed(abs(feed.chunk), abs(feed.chunk)).repeated(length)
                track = track._replace(frames=frames)
                read = read._replace(reach=Running(backwards=feed.chunk < 0) if has_state else "same")
            reads.append((track, read))
        return self._crossings(step, reads, is_masked=False)


def _is_product(whole: Fraction, first: Fraction, second: Fraction) -> bool:
    """Multiplying fractions would take several times as long."""
    numerator, denominator = first.numerator * second.numerator, first.denominator * second.denominator
    return whole.numerator * denominator == whole.denominator * numerator


def _is_at_rest(before: Dependence, after: Dependence) -> bool:
    return (before.tracks, before.opening, bool(before.causes)) == (after.tracks, after.opening, bool(after.causes))
