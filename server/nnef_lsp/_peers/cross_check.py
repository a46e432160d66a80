"""The whole of `run --against`: the model in another runtime, the search if it fails there, and what to tell of it."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from nnef_lsp._analysis import Analysis
from nnef_lsp._codes.run import RUNTIME_DIFFERS, RUNTIME_REFUSES
from nnef_lsp._container import ModelFiles
from nnef_lsp._container.model import Progress
from nnef_lsp._export.part import PartMaker
from nnef_lsp._export.refusal import ExportError
from nnef_lsp._ir.cutting import Assigned, CutError, Cutter
from nnef_lsp._ops.element_types import F16
from nnef_lsp._peers.probes import Probe, Prober
from nnef_lsp._peers.process import PeerAnswer, PeerKind, PeerProcess
from nnef_lsp._peers.search import Culprit, find_culprit
from nnef_lsp._runtime.difference import Tolerance
from nnef_lsp._runtime.faults import Refusal, RunFault
from nnef_lsp._runtime.replica import Replica
from nnef_lsp._runtime.sizes import at_sizes
from nnef_lsp._runtime.trial import RunRequest, RunResult, as_configured
from nnef_lsp._wording import counted, quoted_names

_LEAST_SECONDS = 60
_TIMES_OUR_RUN = 20
_IN_HALF_PRECISION = Tolerance(1e-2, 1e-2)
"""The usual tolerance is less than one rounding of half precision."""
_ONLY_AS_STORED = (
    "its statements work when they are written out alone, so look at what else it holds: "
    "fragments that nothing calls, the graph's header, and its other files"
)
_ONLY_THE_WHOLE_DIFFERS = (
    "the statements of that output agree when they are written out alone, so the runtime may treat the whole otherwise"
)


class PeerRequest(NamedTuple):
    """The runtime to hold a run against."""

    kind: PeerKind
    python: str
    """The absolute path of the Python that has it. No file beside a model may ever choose this."""
    seconds: float | None
    """The time limit of each load. By default it grows with the time of our own run."""
    reproduction: Callable[[Sequence[str], Sequence[str]], str]
    """Says how to write and run the part between some starts and some ends."""


def cross_checked(
    model: ModelFiles,
    analysis: Analysis,
    request: RunRequest,
    ours: RunResult,
    against: PeerRequest,
    progress: Progress | None = None,
) -> RunResult:
    """Our run of `analysis`, with what the other runtime made of the same data. Raises `Refusal` or `ModelError`."""
    if ours.status != "done":
        return ours._replace(
            notes=(*ours.notes, f"Nothing was run in {against.kind.title}, since our own run did not finish.")
        )
    replica = Replica(model, at_sizes(analysis, ours.sizes), request._replace(keep=()))
    maker = PartMaker(model, analysis, replica)
    peer, tolerance = process_for(against, ours), tolerance_of(maker, request)
    usual_loads = len(analysis.body).bit_length() + 2

    def on_load() -> None:
        if progress:
            progress(peer.loads, max(usual_loads, peer.loads + 1))

    with TemporaryDirectory(prefix="nnef-lsp-") as scratch:
        prober = Prober(maker, replica, peer, tolerance, Path(scratch), on_load)
        try:
            stored = prober.stored_path()
            whole = (
                prober.try_stored(stored, ours.arrays)
                if stored
                else prober.try_part(maker.cutter.whole(), compares=True)
            )
        except (CutError, ExportError) as error:
            raise Refusal(f"the model cannot be written out for {peer.title}: {error}") from None
        fault, probe = _fault(model, analysis, prober, peer, whole, against) if whole.fails else (None, whole)
    notes = _notes(peer, whole, is_copy=stored is None)
    notes += tolerance_notes(request, tolerance, whole.widened) if whole.compared else []
    return ours._replace(
        diagnostics=ours.diagnostics + as_configured(analysis, [fault] if fault else []),
        notes=(*ours.notes, *notes),
        errors_in_runtime={end.name: it.relative_error for end, it in {**probe.compared, **whole.compared}.items()},
    )


def process_for(against: PeerRequest, ours: RunResult) -> PeerProcess:
    seconds = against.seconds or round(_LEAST_SECONDS + _TIMES_OUR_RUN * ours.seconds)
    return PeerProcess(against.kind, against.python, seconds)


def tolerance_of(maker: PartMaker, request: RunRequest) -> Tolerance:
    has_halves = any(maker.cutter.tensors[each].inferred.dtype == F16 for each in maker.cutter.activations)
    return _IN_HALF_PRECISION if has_halves and request.tolerance == Tolerance() else request.tolerance


def tolerance_notes(request: RunRequest, used: Tolerance, widened: Mapping[Assigned, float]) -> list[str]:
    """Says how the tolerance was wider than the one asked for. `widened` has the ends that needed it wider still."""
    notes = []
    if used != request.tolerance:
        notes.append(f"The model computes in `f16`, so both tolerances were {used.relative:g}.")
    if widened:
        notes.append(
            f"For the large values of {quoted_names([end.name for end in widened])}, "
            f"the absolute tolerance was raised to {max(widened.values()):.2g}."
        )
    return notes


def _fault(
    model: ModelFiles, analysis: Analysis, prober: Prober, peer: PeerProcess, whole: Probe, against: PeerRequest
) -> tuple[RunFault, Probe]:
    """The finding, and the probe that shows it."""
    code = RUNTIME_DIFFERS if whole.differing else RUNTIME_REFUSES
    assert analysis.outline.graph is not None, "a run was made of it"
    try:
        culprit = find_culprit(prober, whole)
        why = _ONLY_THE_WHOLE_DIFFERS if whole.differing else _why_only_as_stored(model)
    except (CutError, ExportError) as error:
        culprit, why = None, f"the statement that is responsible is unknown, since {error}"
    if culprit is None:
        return RunFault(code, analysis.outline.graph.header, _failure(peer, whole, "the model"), why), whole
    message = _failure(peer, culprit.probe, "this statement")
    advice = _advice(analysis, prober.cutter, culprit, against)
    related = ((culprit.helper, "it fails only with the statements from here on"),) if culprit.helper else ()
    return RunFault(code, culprit.statement, message, "; ".join(advice), related=related), culprit.probe


def _why_only_as_stored(model: ModelFiles) -> str:
    if marked := list(model.scan().byte_order_marks):
        return f"it cannot read a byte order mark, so save {quoted_names(marked)} as UTF-8 without one"
    return _ONLY_AS_STORED


def failure_text(peer: PeerProcess, answer: PeerAnswer, subject: str) -> str:
    """How a load ended that did not finish."""
    doing = f"{'running' if answer.has_loaded else 'loading'} {subject}"
    match answer.ending:
        case "refused":
            return f"{peer.title} {'fails to run' if answer.has_loaded else 'refuses'} {subject}: {answer.message}"
        case "aborted":
            return f"{peer.title} aborts while {doing}: {answer.message}"
    return f"{peer.title} is still {doing} after the time limit of {peer.seconds:g} s"


def _failure(peer: PeerProcess, probe: Probe, subject: str) -> str:
    if probe.answer.ending != "done":
        return failure_text(peer, probe.answer, subject)
    end = probe.differing[-1]
    comparison = probe.compared[end]
    return f"{peer.title} computes `{end.name}` otherwise than nnef-lsp ({comparison.measures}): {comparison.detail}"


def _advice(analysis: Analysis, cutter: Cutter, culprit: Culprit, against: PeerRequest) -> list[str]:
    cut, advice = culprit.probe.cut, []
    if culprit.earliest != culprit.statement:
        line = analysis.document.line_number(culprit.earliest)
        advice.append(f"the model cannot be cut just above it, so any statement from line {line} on may be the cause")
    if culprit.is_first and not culprit.probe.differing:
        advice.append("no part of the model works, so the cause may lie above the graph")
    if culprit.helper and culprit.probe.differing:
        advice.append("small differences add up here, or the runtime merges these statements")
    if culprit.is_extractable:
        advice.append(against.reproduction(*([cutter.spelling(it) for it in side] for side in (cut.starts, cut.ends))))
    return advice


def _notes(peer: PeerProcess, whole: Probe, *, is_copy: bool) -> list[str]:
    subject = "a copy of the model with this run's sizes and weights" if is_copy else "the model"
    title = "The" + peer.title.removeprefix("the") if peer.title.startswith("the ") else peer.title
    if whole.fails:
        return [f"{title} fails on {subject}. The search took {counted(peer.loads, 'load')}."]
    if not whole.answer.is_fed:
        return [f"{title} loads {subject}. It was not run, since its package cannot pass the type of an input."]
    notes = [f"{title} runs {subject}."]
    if whole.compared:
        largest = max(each.largest for each in whole.compared.values())
        agreeing = counted(len(whole.compared), "output")
        notes = [f"{title} runs {subject}, and agrees on {agreeing}; the largest difference is {largest:.2g}."]
    if others := [end.name for end in whole.cut.ends if end not in whole.compared]:
        notes.append(
            f"Not compared: {quoted_names(others)}. "
            "An output is left out if it depends on chance or state, or if the package cannot hand over its type."
        )
    return notes
