"""Words for what keeps a model from streaming, each with its usual cure."""

from __future__ import annotations

from nnef_lsp._analysis import Analysis, Diagnostic
from nnef_lsp._codes.streams import NOT_STREAMABLE, UNPROVED_STREAM
from nnef_lsp._dims import show, symbols_of
from nnef_lsp._insight.reach.dependence import Blocker, Doubt, StreamCause
from nnef_lsp._insight.reach.signal import SignalReach
from nnef_lsp._wording import GIVE_A_SIZE

_MOST_FOLLOWED = 200
_RUNNING_STATISTICS = "normalise each frame over its channels, or by a running mean, or with fixed statistics"

_WORDS: dict[Blocker | Doubt, tuple[str, str]] = {
    "whole": ("reads all of the time axis at once", "use a window of fixed size, or a forward scan"),
    "attention": (
        "pairs each frame with all later frames, as full attention does",
        "use a causal mask, or one that is a band",
    ),
    "backwards": (
        "runs backwards from the end of the signal",
        "run forwards only, as a unidirectional LSTM or GRU does, and look ahead with a convolution",
    ),
    "end": ("reads frames that are counted from the end of the signal", "give a result for each frame instead"),
    "reversal": ("reverses time, so its first frame is the signal's last", "keep the frames in their order"),
    "sequel": (
        "puts the signal after something that lasts as long as the signal does",
        "join them on the axis of the channels",
    ),
    "mask": (
        "sees as far as its mask allows, and the mask's values cannot be followed",
        "a causal or banded mask is followed if the graph computes it from a range of positions or a triangle",
    ),
    "chosen": ("picks frames by the values of a tensor", "a slice or a window would be followed"),
    "stretched": (
        "samples at places that depend on the length of the signal",
        "resample by a fixed factor, without aligning the corners",
    ),
    "length": (
        "computes with the length of the signal, which a stream does not know until it ends",
        "use a fixed number, or the count of the frames so far",
    ),
    "symbolic": ("has a window or an offset that depends on another symbol", GIVE_A_SIZE),
    "tangled": ("mixes time with another axis, or mixes frames of different rates", ""),
    "too-fine": ("gives each input frame too many frames to follow", ""),
    "opaque": ("reads the signal in a way that is not known", ""),
}


def cause_diagnostics(reach: SignalReach) -> list[tuple[int, Diagnostic]]:
    """Each after the index of its statement. Levels and `ignore` comments are not yet applied."""
    found = []
    for cause in reach.causes:
        predicate, cure = _words(cause, reach)
        step, code = cause.step, NOT_STREAMABLE if cause.is_blocker else UNPROVED_STREAM
        subject = f"`{step.operation}`" if step.operation.isidentifier() else "this statement"
        within = f" in `{step.path[0]}`" if step.path else ""
        message = f"{subject}{within} {predicate}"
        span = reach.graph.document.code_span(cause.statement)
        found.append((cause.statement, Diagnostic(code, code.severity, message, *span, cure)))
    return found


def fixed_length_diagnostics(analysis: Analysis, symbol: str) -> list[tuple[int, Diagnostic]]:
    """For a graph of fixed length, a note on the last statement that restricts it, after that statement's index."""
    needs = [each for each in analysis.requires if symbol in symbols_of(each.condition) and each.statements]
    if not needs:
        return []
    statement, code = max(each.statements[-1] for each in needs), UNPROVED_STREAM
    condition = " and ".join(show(each.condition) for each in needs)
    message = f"the graph fits only if {condition}, but a stream has no fixed length"
    cure = f"if an exporter traced the length into the graph, make that follow `{symbol}`"
    return [(statement, Diagnostic(code, code.severity, message, *analysis.document.code_span(statement), cure))]


def _words(cause: StreamCause, reach: SignalReach) -> tuple[str, str]:
    step, traits = cause.step, cause.step.traits
    if step.failure:
        return "cannot be followed, since the statement " + step.failure.reason, ""
    if cause.kind == "opaque" and traits.varies:
        return "keeps a state of its own, so what it sees depends on how the signal is cut into runs", ""
    if cause.kind != "whole":
        return _WORDS[cause.kind]
    if traits.masking == "softmax":
        return "weighs each frame against all others", "use a sigmoid, or a softmax over a window of fixed size"
    if traits.family == "product":
        return "sums products over all of time", "use a cumulative sum, or a window of fixed size"
    if step.is_loop:
        return "gives its last state, which has seen all of time", "use its result for each frame instead"
    if any(reach.dependence(result).tracks for result in step.results):
        return ("normalises over all of time", _RUNNING_STATISTICS) if traits.family != "signal" else _WORDS["whole"]
    return _reduction(cause, reach)


def _reduction(cause: StreamCause, reach: SignalReach) -> tuple[str, str]:
    """What a reduction is for shows in what becomes of its result, until that meets the frames again."""
    waiting = [(result, False) for result in cause.step.results if result in reach.graph.readers]
    if not waiting:
        return _WORDS["whole"]
    for count, (tensor, is_learnt) in enumerate(waiting):
        for reader in reach.graph.readers[tensor] if count < _MOST_FOLLOWED else ():
            if not any(reach.dependence(result).tracks for result in reader.results):
                is_layer = reader.traits.family in ("convolution", "product")
                waiting += [(result, is_learnt or is_layer) for result in reader.results]
            elif is_learnt:
                return (
                    "pools all of time to steer each frame, as squeeze-and-excite does",
                    "pool over a window of past frames, or take a running mean",
                )
            else:
                return "takes a statistic of all of time, as a global normalisation does", _RUNNING_STATISTICS
    return (
        "reduces all of time to one answer",
        "pool over a sliding window to get an answer for each frame, or cut the model here and pool outside it",
    )
