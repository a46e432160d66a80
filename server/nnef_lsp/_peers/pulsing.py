"""`run --against tract --pulse N`: the model as a stream in tract, held against our run of the whole signal."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np

from nnef_lsp._analysis import Analysis
from nnef_lsp._codes.run import RUNTIME_DIFFERS, RUNTIME_REFUSES
from nnef_lsp._container import ModelFiles
from nnef_lsp._container.model import Progress
from nnef_lsp._dims import Facts, equal, symbol, symbols_of
from nnef_lsp._export.part import PartMaker
from nnef_lsp._export.refusal import ExportError
from nnef_lsp._insight.reach import SignalReach, reach_along
from nnef_lsp._ir.cutting import Assigned, Cut, CutError
from nnef_lsp._ir.lowering import lower
from nnef_lsp._peers.cross_check import PeerRequest, failure_text, process_for, tolerance_notes, tolerance_of
from nnef_lsp._peers.probes import Prober
from nnef_lsp._peers.process import PeerAnswer, PeerProcess, PulseJob
from nnef_lsp._runtime.difference import Tolerance, compare
from nnef_lsp._runtime.elements import Array
from nnef_lsp._runtime.faults import Refusal, RunFault
from nnef_lsp._runtime.replica import Replica
from nnef_lsp._runtime.sizes import at_sizes
from nnef_lsp._runtime.trial import RunRequest, RunResult, as_configured, attempt
from nnef_lsp._targets.tract.pulsing import Pulsing
from nnef_lsp._wording import counted, quoted_names

_FEWEST_PULSES = 8
_FEWEST_FRAMES = 64


class _Delay(NamedTuple):
    """How late one output of a stream is, in its own frames."""

    reported: int
    true: int | None
    """None if no delay makes the stream agree with the whole signal's result."""
    starts_wrong: bool = False
    """Whether it agrees at that delay only after its first frames."""
    widened: float | None = None
    """The absolute tolerance, if it agrees only within a wider one than was asked for."""
    least: int | None = None
    """The delay that no stream can do without."""


class _Streamed(NamedTuple):
    """How a cut fared."""

    cut: Cut
    answer: PeerAnswer
    delays: Mapping[Assigned, _Delay]

    @property
    def departing(self) -> list[Assigned]:
        return [end for end, delay in self.delays.items() if delay.true != delay.reported or delay.starts_wrong]

    @property
    def fails(self) -> bool:
        return self.answer.ending != "done" or bool(self.departing)


class _Streamer:
    """Streams the model, or a start of it, in tract."""

    def __init__(self, prober: Prober, replica: Replica, peer: PeerProcess, reach: SignalReach, pulse: int) -> None:
        self._prober, self._replica, self._peer, self._reach, self._pulse = prober, replica, peer, reach, pulse
        self.cutter = prober.cutter

    def has_frames(self, end: Assigned) -> bool:
        tracks = self._reach.dependence(self.cutter.tensors[end]).tracks
        return len(tracks) == 1 and not tracks[0].is_merged

    def stream(self, cut: Cut) -> _Streamed:
        """Raises `CutError` for a cut that cannot be written."""
        reach, tensors = self._reach, self.cutter.tensors
        ours = self._replica.arrays((*cut.inputs, *cut.ends))
        figures = [reach.of(tensors[each]) for each in cut.inputs]
        frames = [int(self._pulse * reach.frames_per_unit / each.step) if each.step else 0 for each in figures]
        job = PulseJob(reach.symbol, self._pulse, [each.axis for each in figures], frames)
        answer = self._peer.run(self._prober.written(cut), [ours[each] for each in cut.inputs], len(cut.ends), (), job)
        delays = {}
        for end, theirs, reported in zip(cut.ends, answer.outputs, answer.delays, strict=False):
            if theirs is not None and self.has_frames(end):
                tolerances = self._prober.tolerance, self._prober.tolerance_for(ours[end])
                known = reach.of(tensors[end])
                delay = _measured(theirs, ours[end], known.axis or 0, reported, *tolerances)
                delays[end] = delay._replace(least=known.delay)
        return _Streamed(cut, answer._replace(outputs=()), delays)

    def first_departure(self, whole: _Streamed, asserted: Facts) -> tuple[int, _Streamed]:
        """The statement to blame, and the shortest start of the model that fails. It is found by halving."""
        cutter = self.cutter
        order = cutter.needed_by((end.statement for end in whole.departing or whole.cut.ends), (), ()).statements
        framed = {each.statement for each in cutter.activations if self.has_frames(each)}
        lengths = [length for length, statement in enumerate(order[:-1], 1) if statement in framed]
        sound: Sequence[int] = ()
        failing = whole._replace(cut=whole.cut._replace(statements=order))
        while lengths:
            length = lengths.pop(len(lengths) // 2)
            ends = [each for each in cutter.results_of(order[:length]) if each in cutter.activations]
            ends = list(filter(self.has_frames, ends))
            try:
                start = self.stream(cutter.needed_by((end.statement for end in ends), (), ends)) if ends else None
            except (CutError, ExportError):
                continue
            if start and start.fails:
                failing, lengths = start, [each for each in lengths if each < length]
            elif start:
                sound, lengths = start.cut.statements, [each for each in lengths if each > length]
        # What has no frames, such as a mean over time, shows only in a later statement, but is the one to blame.
        suspects = sorted(set(failing.cut.statements).difference(sound))
        reading = {cutter.lowered.producers[result].statement for result in self._reach.flow.reads}
        timed = (
            step for step in cutter.steps_of(suspects) if any(map(self._reach.walk.trends.time_axes, step.results))
        )
        counting = {step.statement for step in timed if step.traits.family == "source" and not step.traits.is_input}
        listed = {statement for statement, _, _ in Pulsing(self._reach.flow, asserted).obstacles}
        # A scan passes in every shorter start if only its last state is at fault, since that has no frames.
        blockers = (it.statement for it in self._reach.causes if it.is_blocker)
        likeliest = [
            *(each for group in (listed, reading) for each in suspects if each in group),
            *(each for each in blockers if each in failing.cut.statements),
            # A range of positions comes before most attention but is seldom at fault.
            *(each for each in suspects if each in counting),
            suspects[-1],
        ]
        return likeliest[0], failing


def _measured(stream: Array, whole: Array, axis: int, reported: int, usual: Tolerance, wider: Tolerance) -> _Delay:
    """Only the first half is compared, since a stream never learns where the signal ends."""
    if stream.ndim != whole.ndim:
        return _Delay(reported, None)
    stream, whole = np.moveaxis(stream, axis, 0), np.moveaxis(whole, axis, 0)
    count = min(len(stream), len(whole)) // 2
    if not count or reported + count > len(stream):
        raise Refusal(f"the signal is too short to compare a stream whose delay is {reported}; give a longer one")

    def agrees(delay: int, start: int, tolerance: Tolerance = wider) -> bool:
        return compare(stream[delay + start : delay + count], whole[start:count], tolerance).agrees

    for delay in (reported, *range(len(stream) - count + 1)):
        # One frame rules out most delays.
        if agrees(delay, count - 1) and agrees(delay, count // 2):
            starts_wrong = not agrees(delay, 0)
            needs_wider = not agrees(delay, count // 2 if starts_wrong else 0, usual)
            return _Delay(reported, delay, starts_wrong, wider.absolute if needs_wider else None)
    return _Delay(reported, None)


def pulse_checked(
    model: ModelFiles,
    analysis: Analysis,
    request: RunRequest,
    ours: RunResult,
    against: PeerRequest,
    time: str,
    pulse: int,
    progress: Progress | None = None,
) -> RunResult:
    """Our run, with what tract makes of a stream. `pulse` counts units of the symbol `time`. Raises `Refusal`.

    If the signal is made up, our run is replaced by one on a signal that is long enough to stream.
    """
    others = {name: size for name, size in ours.sizes.items() if name != time}
    fixed = at_sizes(analysis, others)
    shapes = [analysis.assigned(analysis.inputs[name])[name].shape or () for name in request.inputs]
    is_given = any(time in symbols_of(extent) for shape in shapes for extent in shape)
    if not is_given:
        ours = attempt(model, analysis, {**ours.sizes, time: _long_enough(fixed, time, pulse)}, request, progress)
    if ours.status != "done":
        return ours._replace(notes=(*ours.notes, "Nothing was streamed in tract, since our own run did not finish."))
    length = ours.sizes[time]
    if length < 2 * pulse:
        raise Refusal(f"with {time} = {length}, the signal is shorter than two pulses of {pulse}")
    replica = Replica(model, at_sizes(fixed, {time: length}), request._replace(keep=()))
    maker, peer = PartMaker(model, fixed, replica), process_for(against, ours)
    reach = reach_along(maker.cutter.lowered, time)

    def on_load() -> None:
        if progress:
            progress(peer.loads, max(len(analysis.body).bit_length() + 1, peer.loads + 1))

    with TemporaryDirectory(prefix="nnef-lsp-") as scratch:
        prober = Prober(maker, replica, peer, tolerance_of(maker, request), Path(scratch), on_load)
        streamer, cut = _Streamer(prober, replica, peer, reach, pulse), maker.cutter.whole()
        if maker.sizes_for(cut):
            raise Refusal(f"tract cannot work out `{time}` from the shapes of the inputs, so it cannot pulse along it")
        try:
            whole = streamer.stream(cut)
        except (CutError, ExportError) as error:
            raise Refusal(f"the model cannot be written out for {peer.title}: {error}") from None
        asserted = fixed.definitions.rule_facts
        faults = [_fault(peer, *streamer.first_departure(whole, asserted))] if whole.fails else []
    notes = _notes(peer, whole, f"in pulses of {pulse}, on a signal with {time} = {length}")
    widened = {end: delay.widened for end, delay in whole.delays.items() if delay.widened}
    notes += tolerance_notes(request, prober.tolerance, widened) if whole.delays else []
    return ours._replace(diagnostics=ours.diagnostics + as_configured(analysis, faults), notes=(*ours.notes, *notes))


def _long_enough(analysis: Analysis, time: str, pulse: int) -> int:
    """An accepted size of the symbol, at which the compared half has several pulses and all of each window."""
    reach = reach_along(lower(analysis), time)
    frames = [track.frames for each in reach.walk.signals.values() for track in each.tracks]
    spans = [span for each in set(frames) for span in (each.ahead, each.behind, each.span) if abs(span) < np.inf]
    wanted = max(_FEWEST_FRAMES, 8 * int(max(spans, default=0))) // reach.frames_per_unit
    length = pulse * max(_FEWEST_PULSES, -(-wanted // pulse))
    smaller, larger = analysis.accepted.nearest(time, length, {})
    is_accepted = analysis.accepted.assume(equal(symbol(time), length)).consistent()
    return length if is_accepted else larger or smaller or length


def _fault(peer: PeerProcess, statement: int, failing: _Streamed) -> RunFault:
    advice = "`nnef-lsp stream` lists what is known to block a stream, and what tract is known to pulse wrongly"
    if not failing.departing:
        return RunFault(
            RUNTIME_REFUSES, statement, failure_text(peer, failing.answer, "a stream of this statement"), advice
        )
    end = failing.departing[-1]
    later = "" if end.statement == statement else ", as a later tensor shows"
    message = f"the stream in {peer.title} first departs here{later}: {_verdict(end, failing.delays[end])}"
    return RunFault(RUNTIME_DIFFERS, statement, message, advice)


def _verdict(end: Assigned, delay: _Delay) -> str:
    if delay.true is None:
        return f"`{end.name}` is wrong at any delay"
    true = counted(delay.true, "frame")
    start = ", and its first frames are wrong" * delay.starts_wrong
    if delay.true == delay.reported:
        spare = f"; the least possible is {delay.least}" if delay.least is not None and delay.least < delay.true else ""
        return f"`{end.name}` {'has' if start else 'agrees, with'} a delay of {true}{start or spare}"
    return f"`{end.name}` has a true delay of {true}, though tract reports {delay.reported}{start}"


def _notes(peer: PeerProcess, whole: _Streamed, how: str) -> list[str]:
    if whole.answer.ending != "done":
        return [f"{peer.title} cannot stream the model {how}."]
    if not whole.answer.is_fed:
        return [f"{peer.title} pulses the model. It was not run, since its package cannot pass the type of an input."]
    notes = [f"{peer.title} streams the model {how}."]
    notes += [f"The output {_verdict(end, delay)}." for end, delay in whole.delays.items()]
    if others := [end.name for end in whole.cut.ends if end not in whole.delays]:
        notes.append(f"Not compared, for want of frames or of a type that tract hands over: {quoted_names(others)}.")
    return notes
