"""Chooses sizes and runs a loaded model, on arrays from files or from Python."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

import numpy as np

from nnef_lsp._analysis import Analysis, Diagnostic
from nnef_lsp._api.diagnostics import ModelDiagnostic, errors_among
from nnef_lsp._api.errors import ARGUMENTS, NnefError, OptionNames
from nnef_lsp._api.loading import LoadedModel
from nnef_lsp._api.results import ArrayMatch, PrecisionResult, Run, listed_errors
from nnef_lsp._api.values import ByName
from nnef_lsp._codes.run import UNCONFIRMED_OUTPUT
from nnef_lsp._container import ModelFiles
from nnef_lsp._container.model import Progress
from nnef_lsp._runtime import sizes, summary
from nnef_lsp._runtime.array_files import checked_array, read_array, read_npz, write_npz
from nnef_lsp._runtime.difference import Tolerance
from nnef_lsp._runtime.drift import Match
from nnef_lsp._runtime.elements import Array
from nnef_lsp._runtime.faults import OtherShape, Refusal, Remedy
from nnef_lsp._runtime.input_keys import input_keys, numbered
from nnef_lsp._runtime.trial import RunRequest, RunResult, attempt, errors_at_any_size
from nnef_lsp._wording import counted, did_you_mean, listed_sizes, printable, quoted_names

if TYPE_CHECKING:
    from nnef_lsp._runtime.precision_report import PrecisionReport

__all__ = [
    "ArrayFiles",
    "Match",
    "RunRequest",
    "RunResult",
    "RunSeries",
    "Tolerance",
    "disagreement",
    "precision_result",
    "run_at_sizes",
    "run_on_values",
    "save_arrays",
    "summary",
    "trials_of",
]

_MOST_REPORTED = 5

_Arrays: TypeAlias = dict[str, Array]
ArraySource: TypeAlias = Callable[[list[str]], tuple[_Arrays, _Arrays]]
"""Takes the names of the graph's inputs, and gives the input arrays and the expected ones. It may raise `Refusal`."""
SecondRun: TypeAlias = Callable[[Analysis, RunRequest, RunResult], RunResult]
"""Takes the first run with what it was made from, and adds what another run on the same data finds."""


class RunSeries(NamedTuple):
    """The runs of one model at one or more sets of sizes. Only the first keeps its arrays."""

    trials: list[RunResult]
    diagnostics: tuple[ModelDiagnostic, ...]
    notes: list[str]


def run_at_sizes(
    loaded: LoadedModel,
    request: RunRequest,
    arrays: ArraySource,
    names: OptionNames,
    count: int = 1,
    progress: Progress | None = None,
    second: SecondRun | None = None,
) -> RunSeries:
    """Runs at up to `count` sets of sizes. Raises `NnefError`, or `ModelError` for an unreadable tensor file."""
    with refusals_converted(names):
        trials = trials_of(loaded.files, loaded.analysis, request, arrays, count, progress, second)
    found = {(it.code, it.start): it for trial in reversed(trials) for it in _labelled(trial, len(trials) > 1)}
    diagnostics = loaded.located(sorted(found.values(), key=lambda it: (it.in_quant, it.start)))
    return RunSeries(trials, diagnostics, _notes(trials, count))


@contextmanager
def refusals_converted(names: OptionNames) -> Iterator[None]:
    """Raises `NnefError` in place of a run's `Refusal`, with the option that would get past it."""
    try:
        yield
    except Refusal as refusal:
        raise NnefError(printable(f"{refusal}{_advice(refusal, names)}")) from None


def _advice(refusal: Refusal, names: OptionNames) -> str:
    match refusal.remedy:
        case Remedy.GIVE_SIZES:
            return f"; give them with `{names.settings['sizes']}`"
        case Remedy.RAISE_MEMORY_LIMIT:
            return f", or raise the limit with `{names.memory_limit}`"
        case Remedy.PASS_AS_NAMED_INPUTS:
            return f"; pass it with `{names.inputs}`"
        case OtherShape(name, shape):
            return f"; to run at that size, add {names.shape_option(name, shape)}"
    return ""


def trials_of(
    files: ModelFiles | None,
    analysis: Analysis,
    request: RunRequest,
    arrays: ArraySource,
    count: int,
    progress: Progress | None,
    second: SecondRun | None,
) -> list[RunResult]:
    """The runs at up to `count` sets of sizes. Raises `Refusal`, or `ModelError` for an unreadable tensor file."""
    try:
        inputs, expected = arrays(list(analysis.inputs))
        request, bound = request._replace(inputs=inputs, expected=expected), sizes.bound_by(analysis, inputs)
    except Refusal:
        if not analysis.has_errors:
            raise
        request, bound = RunRequest(), {}  # An error may be what hides an input or its shape, so it is reported first.
    hidden: list[Diagnostic] = []
    if analysis.has_errors:  # The errors may occur only at the sample sizes, which the arrays replace.
        hidden = errors_at_any_size(analysis)
        analysis, bound = sizes.at_sizes(analysis, bound), {}
    trials: list[RunResult] = []
    for chosen in islice(sizes.choices(analysis, bound), count):
        trial = attempt(files, analysis, chosen, request, progress)
        if trial.status != "invalid":
            trial = trial._replace(diagnostics=[*hidden, *trial.diagnostics])
        if second and not trials:
            trial = second(analysis, request, trial)
        trials.append(trial._replace(arrays={}) if trials else trial)
        if trial.status == "unsupported":
            break
        request = request._replace(expected={}, keep=())
    return trials


def _labelled(trial: RunResult, is_one_of_several: bool) -> list[Diagnostic]:
    if not trial.sizes or not (is_one_of_several or trial.status == "invalid"):
        return trial.diagnostics
    return [it._replace(message=f"with {listed_sizes(trial.sizes)}: {it.message}") for it in trial.diagnostics]


def _notes(trials: list[RunResult], count: int) -> list[str]:
    first = trials[0]
    notes = list(dict.fromkeys(note for trial in trials for note in trial.notes))
    if len(trials) < count and first.status in ("done", "stopped"):
        notes.append(f"Only {counted(len(trials), 'set')} of sizes could be chosen, not {count}.")
    return notes + summary.comparison(first)


def _take_inputs(expected: _Arrays, inputs: list[str]) -> _Arrays:
    """Removes the inputs from the expected arrays, since one file may hold both sides."""
    return {name: expected.pop(key) for name, key in input_keys(expected, inputs).items()}


def _check_input_name(name: str, inputs: list[str]) -> None:
    if name not in inputs:
        close = did_you_mean(name, inputs)
        hint = f"did you mean `{close}`?" if close else f"it has {quoted_names(inputs) or 'none'}"
        raise Refusal(f"the graph has no input `{name}`; {hint}")


class ArrayFiles(NamedTuple):
    """The files that hold the arrays of a run."""

    inputs: Path | None
    single_inputs: Sequence[tuple[str, Path]]
    expected: Path | None

    def read(self, names: list[str]) -> tuple[_Arrays, _Arrays]:
        """The arrays for the inputs of these names, and the expected arrays."""
        expected = read_npz(self.expected)[0] if self.expected else {}
        inputs = _take_inputs(expected, names)
        if self.inputs:
            inputs, others = read_npz(self.inputs, names)
            if len(inputs) < len(names) and (keys := list(numbered(others))):
                inputs = _take_inputs(inputs | read_npz(self.inputs, keys)[0], names)
            if names and not inputs:
                has = f"it has {quoted_names(others)}" if others else "it is empty"
                raise Refusal(f"`{self.inputs}` has no array named as an input, {quoted_names(names)}; {has}")
        for name, file in self.single_inputs:
            _check_input_name(name, names)
            inputs[name] = read_array(file)
        return inputs, expected


def save_arrays(path: Path, trial: RunResult) -> None:
    try:
        write_npz(path, trial.arrays)
    except Refusal as refusal:
        raise NnefError(printable(str(refusal))) from None


def run_on_values(
    loaded: LoadedModel,
    request: RunRequest,
    inputs: Mapping[str, object],
    expect: Mapping[str, object],
    second: SecondRun | None = None,
) -> Run:
    """The work of `Model.run`. It raises where `nnef-lsp run` exits with 2."""
    arrays = partial(given_arrays, inputs, expect)
    [trial], diagnostics, notes = run_at_sizes(loaded, request, arrays, ARGUMENTS, second=second)
    if trial.status == "unsupported":
        raise NnefError(f"the model cannot be run; it has {listed_errors(diagnostics)}")
    if expect and all(found.code == UNCONFIRMED_OUTPUT.name for found in errors_among(diagnostics)):
        _check_matches(trial.verdict.matches, loaded.analysis.outputs)

    def copies(names: Sequence[str]) -> Mapping[str, Array]:
        # An array of the run may be a view of an input, of another result, or of a tensor file that is mapped.
        return ByName({name: np.array(trial.arrays[name], order="C") for name in names if name in trial.arrays})

    return Run(
        completed=trial.status == "done",
        diagnostics=diagnostics,
        sizes=ByName(trial.sizes),
        kept=copies(trial.kept),
        expected=ByName({match.key: _array_match(match) for match in trial.verdict.matches}),
        notes=tuple(notes),
        precision=precision_result(trial.precision) if trial.precision else None,
        _outputs=copies(loaded.analysis.outputs),
    )


def precision_result(report: PrecisionReport) -> PrecisionResult:
    return PrecisionResult(
        name=report.request.precision,
        agrees=report.agrees,
        tensor_errors=ByName({name: each.error for name, each in report.tensors.items()}),
        block_errors=ByName({each.block.name: each.error for each in report.blocks}),
        largest=ByName({each.name: each.largest for each in report.nearest}),
        keep_in_f32=ByName({each.name: each.lines for each in report.keep}),
    )


def disagreement(loaded: LoadedModel, arrays: Mapping[str, object], tolerance: Tolerance) -> str | None:
    """The work of `assert_agrees`: the report of a run, unless that shows every output to agree on real data."""
    series = run_at_sizes(loaded, RunRequest(tolerance=tolerance), partial(given_arrays, {}, arrays), ARGUMENTS)
    [trial] = series.trials
    if trial.status == "unsupported":
        raise NnefError(f"the model cannot be run; it has {listed_errors(series.diagnostics)}")
    origin, outputs = trial.provenance, trial.verdict.outputs
    is_made_up = origin is not None and bool(origin.made_up_inputs or origin.made_up_variables)
    is_confirmed = (
        outputs and all(outputs.values()) and all(it.code is not UNCONFIRMED_OUTPUT for it in trial.diagnostics)
    )
    if is_confirmed and not is_made_up and not trial.has_errors:
        for note in trial.verdict.notes:
            # The level is that of the line which calls `assert_agrees`.
            warnings.warn(printable(note), stacklevel=3)
        return None
    return "\n".join([*(f"{each}\n" for each in series.diagnostics[:_MOST_REPORTED]), *map(printable, series.notes)])


def _check_matches(matches: Sequence[Match], outputs: Sequence[str]) -> None:
    """Refuses what would let `assert not run.errors` pass although the array that mattered was never compared."""
    compared = {match.tensor for match in matches if match.tensor}
    unmatched = [match.key for match in matches if match.tensor is None]
    unchecked = [name for name in outputs if name not in compared]
    if not compared:
        raise NnefError("no array of `expect` matches a tensor, by name or by shape and value")
    if unmatched and unchecked:
        message = f"no tensor matches {quoted_names(unmatched)} of `expect`, by name or by shape and value"
        raise NnefError(printable(f"{message}, and among the outputs nothing checks {quoted_names(unchecked)}"))


def given_arrays(
    inputs: Mapping[str, object], expect: Mapping[str, object], names: list[str]
) -> tuple[_Arrays, _Arrays]:
    expected = {name: _as_array(value, f"`expect[{name!r}]`") for name, value in expect.items()}
    arrays = _take_inputs(expected, names)
    for name, value in inputs.items():
        _check_input_name(name, names)
        arrays[name] = _as_array(value, f"`inputs[{name!r}]`")
    # With copies, no kernel can change the caller's arrays.
    return {name: array.copy() for name, array in arrays.items()}, expected


def _as_array(value: object, what: str) -> Array:
    try:
        array = np.asarray(value)
    except ValueError:
        raise Refusal(f"{what} cannot be made an array: its rows differ in length") from None
    except (TypeError, RuntimeError) as error:  # PyTorch raises the last for a tensor with a gradient.
        raise Refusal(f"{what} cannot be made an array: {error}") from None
    return checked_array(array, what)


def _array_match(match: Match) -> ArrayMatch | None:
    if match.tensor is None or match.by is None or match.comparison is None:
        return None
    return ArrayMatch(
        tensor=match.tensor,
        matched_by=match.by,
        agrees=match.agrees,
        largest_difference=match.comparison.largest,
        relative_error=match.comparison.relative_error,
        cosine=match.comparison.cosine,
    )
