"""One run of a model at one set of sizes, from its analysis to what it found."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from time import perf_counter
from types import MappingProxyType
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np

from nnef_lsp._analysis import Analysis, Diagnostic, Related, Suppression
from nnef_lsp._codes import run as codes
from nnef_lsp._codes.symbols import BROKEN_CONTRACT, CONDITIONAL_SHAPE, UNPROVED_SHAPE
from nnef_lsp._container import ModelFiles
from nnef_lsp._container.model import Progress
from nnef_lsp._insight.blocks import blocks_by_name
from nnef_lsp._ir.graph import LoweredGraph, Step, TensorRef
from nnef_lsp._ir.lowering import LoweringError, lower_wholly
from nnef_lsp._ops.names import SUBMODEL
from nnef_lsp._runtime import memory, preflight
from nnef_lsp._runtime.difference import Tolerance
from nnef_lsp._runtime.drift import Recompute, Sightings, Verdict, verdict_on
from nnef_lsp._runtime.elements import Array, dtype_name
from nnef_lsp._runtime.executor import Executor
from nnef_lsp._runtime.faults import Refusal, Remedy, RunFault, Stopped
from nnef_lsp._runtime.sizes import at_sizes, wrong_formulas
from nnef_lsp._runtime.sources import Provenance, Sources, declared_dtype
from nnef_lsp._runtime.statistics import TensorReport, Watcher
from nnef_lsp._wording import byte_size, counted, did_you_mean, listed_sizes, quoted_names

if TYPE_CHECKING:
    from nnef_lsp._runtime.precision_report import PrecisionReport

_MOST_ERRORS = 1000
_ABOUT_ALL_SIZES = (CONDITIONAL_SHAPE, UNPROVED_SHAPE, BROKEN_CONTRACT)


class RunRequest(NamedTuple):
    """The data and the options of a run."""

    inputs: Mapping[str, Array] = MappingProxyType({})
    expected: Mapping[str, Array] = MappingProxyType({})
    tolerance: Tolerance = Tolerance()
    keep: tuple[str, ...] = ()
    """Names of tensors or blocks, or patterns such as `layer3_*`."""
    seed: int = 0
    memory_limit: int | None = None
    """By default, the memory that is free."""
    applies_quant: bool = False
    """Whether a second run will apply `graph.quant`."""


class RunResult(NamedTuple):
    """What one run computed and found."""

    sizes: dict[str, int]
    diagnostics: list[Diagnostic]
    status: Literal["done", "stopped", "invalid", "unsupported"]
    """`done`; `stopped` on the way; `invalid` at these sizes; or `unsupported`, for want of a kernel."""
    tensors: Mapping[str, TensorReport] = MappingProxyType({})
    arrays: Mapping[str, Array] = MappingProxyType({})
    """The outputs of a run that is done, and the kept tensors that were reached."""
    verdict: Verdict = Verdict()
    """How it compares with the expected arrays."""
    provenance: Provenance | None = None
    notes: tuple[str, ...] = ()
    """Sentences on the data that were used."""
    seconds: float = 0.0
    """The time of the whole run: reading or making up data, the kernels and the checks."""
    obstacle: str = ""
    """For an `unsupported` run, the first reason, as a clause such as "`f` has no body"."""
    kept: tuple[str, ...] = ()
    """The names that the patterns of `keep` stand for."""
    precision: PrecisionReport | None = None
    """Set if the model was also run in a lower precision. `arrays` are then those of that run."""
    errors_in_runtime: Mapping[str, float] = MappingProxyType({})
    """The relative error of the outputs in another runtime, and of the tensor at which that goes wrong."""

    @property
    def has_errors(self) -> bool:
        return self.status != "done" or any(found.severity == "error" for found in self.diagnostics)


def _errors(analysis: Analysis) -> list[Diagnostic]:
    return [found for found in analysis.worst_diagnostics(_MOST_ERRORS)[0] if found.severity == "error"]


def errors_at_any_size(analysis: Analysis) -> list[Diagnostic]:
    """The errors of a graph with free symbols, less those that come only from its sample sizes."""
    return [found for found in _errors(analysis) if not analysis.samples or found.code in _ABOUT_ALL_SIZES]


def attempt(
    model: ModelFiles | None,
    analysis: Analysis,
    sizes: Mapping[str, int],
    request: RunRequest,
    progress: Progress | None = None,
) -> RunResult:
    """Runs a model once. Raises `Refusal`, and `ModelError` for a tensor file that cannot be read."""
    symbolic, analysis = analysis, at_sizes(analysis, sizes)
    sizes = dict(analysis.settings.sizes)
    if analysis.has_errors:
        return RunResult(sizes, _errors(analysis), "invalid")
    try:
        lowered = lower_wholly(analysis)
    except LoweringError as error:
        return _unlowered(analysis, sizes, error)
    if missing := preflight.missing_kernels(lowered):
        obstacle = next(reason for step in lowered.steps for reason in preflight.obstacles(step, lowered.dialect))
        return RunResult(sizes, [placed(analysis, fault) for fault in missing], "unsupported", obstacle=obstacle)
    kept = dict.fromkeys(name for pattern in request.keep for name in _kept_names(lowered, pattern))
    request = request._replace(keep=tuple(kept))
    check_memory(analysis, lowered, request, model is not None and model.is_archive)

    sources = Sources(lowered, model, request.seed)
    inputs = {name: as_input(name, array, lowered, sources) for name, array in request.inputs.items()}
    watcher = Watcher()
    sightings = Sightings(lowered, request.expected, request.tolerance) if request.expected else None
    arrays: dict[str, Array] = {}
    done = 0

    def observe(step: Step, results: list[Array], seconds: float) -> None:
        nonlocal done
        watcher.see(step, results, seconds)
        if sightings:
            sightings.see(step, results)
        arrays.update(
            (ref.identifier, it) for ref, it in zip(step.results, results, strict=True) if ref.identifier in kept
        )
        done += 1
        if progress:
            progress(done, len(lowered.steps))

    executor, outputs = Executor(lowered, sources), None
    started, ending = perf_counter(), []
    try:
        outputs = executor.run(inputs, observe)
        arrays = outputs | arrays
    except Stopped as stop:
        ending.append(stop.fault)
    except MemoryError:
        line = analysis.document.line_number(lowered.steps[done].statement)
        raise Refusal(f"the run ran out of memory on line {line}; smaller sizes may help") from None
    seconds = perf_counter() - started

    if not ending and symbolic is not analysis:
        ending += wrong_formulas(symbolic, sizes, {name: tensor.shape for name, tensor in watcher.tensors.items()})
    verdict = Verdict()
    if sightings:
        fed = {lowered.inputs[name]: array for name, array in inputs.items()}
        verdict = verdict_on(sightings, outputs, sources.made_up, _recomputing(executor, fed, progress))
    faults = [*watcher.special_values.faults(lowered, verdict.cleared, is_done=outputs is not None), *verdict.faults]
    return RunResult(
        sizes,
        as_configured(analysis, faults) + [placed(analysis, fault) for fault in ending],
        "stopped" if ending else "done",
        watcher.tensors,
        arrays,
        verdict,
        sources.provenance,
        _notes(analysis, sources, request),
        seconds,
        kept=request.keep,
    )


def _recomputing(executor: Executor, inputs: Mapping[TensorRef, Array], progress: Progress | None) -> Recompute:
    """Lets the search for a fault run parts of the graph again. Each part shows its own progress."""

    def recompute(steps: Sequence[Step], given: Mapping[TensorRef, Array]) -> Iterator[tuple[Step, list[Array]]]:
        for done, results in enumerate(executor.recompute(steps, {**given, **inputs}), 1):
            if progress:
                progress(done, len(steps))
            yield results

    return recompute


def _unlowered(analysis: Analysis, sizes: dict[str, int], error: LoweringError) -> RunResult:
    """The result for a graph that cannot be expanded into steps."""
    if error.statement is None:
        raise Refusal(str(error))
    is_nested = SUBMODEL in analysis.document.statements[error.statement].form.calls
    obstacle = "the submodel is not beside the graph, or has errors" if is_nested else str(error)
    fault = RunFault(codes.MISSING_KERNEL, error.statement, f"{obstacle}, so it cannot be run")
    return RunResult(sizes, [placed(analysis, fault)], "unsupported", obstacle=obstacle)


def _kept_names(lowered: LoweredGraph, pattern: str) -> list[str]:
    """The tensor of that name, or else those that match it as a shell's pattern, or else the results of that block."""
    names = lowered.by_identifier
    if found := [pattern] if pattern in names else [name for name in names if fnmatchcase(name, pattern)]:
        return found
    blocks = blocks_by_name(lowered)
    if block := blocks.get(pattern):
        if found := [ref.identifier for ref in block.outputs if ref.identifier]:
            return found
        raise Refusal(f"nothing reads a result of the block `{pattern}`; name one of its tensors to keep")
    close = did_you_mean(pattern, [*names, *blocks])
    raise Refusal(f"the graph has no tensor `{pattern}` to keep" + (f"; did you mean `{close}`?" if close else ""))


def check_memory(
    analysis: Analysis, lowered: LoweredGraph, request: RunRequest, is_archive: bool, runs: int = 1
) -> None:
    """Raises `Refusal` unless there is room for that many runs at once."""
    count, statement = memory.needed(lowered, set(request.keep), weights_at_once=is_archive)
    count *= runs
    limit = memory.available() if request.memory_limit is None else request.memory_limit
    if count > limit:
        at = f" with {listed_sizes(analysis.settings.sizes)}" if analysis.settings.sizes else ""
        room = f"{byte_size(limit)} {'is free' if request.memory_limit is None else 'is the limit'}"
        line = analysis.document.line_number(statement)
        raise Refusal(
            f"the run would need about {byte_size(count)} on line {line}{at}, and {room}; run at smaller sizes",
            Remedy.RAISE_MEMORY_LIMIT,
        )


def as_input(name: str, array: Array, lowered: LoweredGraph, sources: Sources) -> Array:
    ref = lowered.inputs[name]
    format = sources.formats.get(name) if lowered.dialect.quant_decides_types else None
    if format and array.dtype.kind == "f":
        return format.encoded(array)
    dtype = declared_dtype(ref, format)
    with np.errstate(all="ignore"):
        result = array.astype(dtype, copy=False)
    # Rounding to a narrower float is expected. Any other loss of values means that the wrong array was given.
    if result is not array and (np.isinf(result) != np.isinf(array) if dtype.kind == "f" else result != array).any():
        raise Refusal(f"`{name}` takes `{dtype_name(dtype)}` items, and not all of its array's fit that type")
    return result


def _notes(analysis: Analysis, sources: Sources, request: RunRequest) -> tuple[str, ...]:
    origin, notes = sources.provenance, []
    inputs, weights = list(origin.made_up_inputs), list(origin.made_up_variables)
    parts = [f"the input{'s' * (len(inputs) > 1)} {quoted_names(inputs)}"] if inputs else []
    if weights and origin.read_variables:
        parts.append(f"the weights {quoted_names(weights)}, which have no files")
    elif weights:
        parts.append(f"all weights ({counted(len(weights), 'variable')} without a file)")
    if parts:
        notes.append(f"Made up from seed {request.seed}: {', and '.join(parts)}.")
    return (*notes, *quant_notes(analysis, sources, request))


def quant_notes(analysis: Analysis, sources: Sources, request: RunRequest) -> Iterator[str]:
    """What a finished run did not do as `graph.quant` says."""
    origin = sources.provenance
    if analysis.quant is not None and not (analysis.dialect.quant_decides_types or request.applies_quant):
        stored = " beyond decoding stored weights" if origin.read_variables else ""
        yield f"`graph.quant` was not applied{stored}: the run is in floating point."
    if origin.undecoded_variables:
        names = quoted_names(list(origin.undecoded_variables))
        yield f"`graph.quant` does not say in a standard way what {names} hold, so their integers were used."


def placed(analysis: Analysis, fault: RunFault) -> Diagnostic:
    start, end = analysis.document.code_span(fault.statement)
    related = tuple(Related(*analysis.document.code_span(index), words) for index, words in fault.related)
    severity = "warning" if fault.is_warning else fault.code.severity
    return Diagnostic(fault.code, severity, fault.message, start, end, fault.help, related)


def as_configured(analysis: Analysis, faults: list[RunFault]) -> list[Diagnostic]:
    """Applies levels and `ignore` comments. A fault that ends a run is always reported, so it is not passed here."""
    suppression = Suppression(analysis)
    located = [(fault.statement, placed(analysis, fault)) for fault in sorted(faults, key=lambda it: it.statement)]
    return [
        found._replace(severity=level)
        for statement, found in located
        if (level := suppression.level(found.code, found.severity, statement))
    ]
