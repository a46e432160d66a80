"""The child process in which an editor runs a buffer: one job as JSON on standard input, and JSON lines back."""

from __future__ import annotations

import json
import sys
import tempfile
from pathlib import Path
from time import monotonic
from typing import Any

from nnef_lsp._analysis import Analysis
from nnef_lsp._api.buffers import opened_buffer
from nnef_lsp._api.errors import ARGUMENTS, NnefError
from nnef_lsp._api.loading import LoadedModel, LoadOptions
from nnef_lsp._api.precision import run_in_precision, text
from nnef_lsp._api.running import ArrayFiles, RunRequest, RunResult, SecondRun, Tolerance, summary, trials_of
from nnef_lsp._container import ModelError, ModelFiles
from nnef_lsp._container.model import Progress
from nnef_lsp._runtime.faults import Refusal, Remedy

_PROGRESS_SECONDS = 0.1
_FIRST_RUN_PERCENTAGE = 15


def _send(message: dict[str, Any]) -> None:
    print(json.dumps(message), flush=True)


def _progress(first: int, last: int) -> Progress:
    """For a stage of the work, which goes from one percentage of the whole to another."""
    reported = 0.0

    def progress(done: int, total: int) -> None:
        nonlocal reported
        if monotonic() - reported > _PROGRESS_SECONDS:
            reported = monotonic()
            _send({"progress": [first * total + (last - first) * done, 100 * total]})

    return progress


def _second_run(
    job: dict[str, Any], model: ModelFiles | None, analysis: Analysis, files: ArrayFiles
) -> SecondRun | None:
    progress = _progress(_FIRST_RUN_PERCENTAGE, 100)
    if "precision" in job:
        return run_in_precision(model, analysis, job["precision"], job.get("rtol"), job.get("atol"), progress)
    if "against" not in job:
        return None
    from nnef_lsp._api.against import AgainstOptions, RunOrigin, run_against

    if model is None:
        raise NnefError("the other runtime needs the model in files; save it first")
    settings = analysis.settings
    options = LoadOptions(settings.sizes, settings.shapes, job.get("dialect"), None, ARGUMENTS)
    loaded = LoadedModel(model, analysis, model.graph_name, model.quant_name)
    against = AgainstOptions(job["against"], job.get("python"))
    return run_against(loaded, against, RunOrigin(model.path, options, files), progress)


def _run(job: dict[str, Any]) -> tuple[Analysis, RunResult]:
    model, analysis = opened_buffer(job)
    inputs, expected = (Path(job[key]) if key in job else None for key in ("inputs", "expect"))
    files = ArrayFiles(inputs, (), expected)
    second = _second_run(job, model, analysis, files)
    tolerance = Tolerance.given(job.get("rtol"), job.get("atol"))
    request = RunRequest(tolerance=tolerance, applies_quant=job.get("precision") == "quant")
    progress = _progress(0, _FIRST_RUN_PERCENTAGE if second else 100)
    [trial] = trials_of(model, analysis, request, files.read, 1, progress, second)
    if expected and not trial.has_errors and not any(match.tensor for match in trial.verdict.matches):
        raise NnefError(f"no array of `{expected}` matches a tensor, by name or by shape and value")
    return analysis, trial


def _summary(analysis: Analysis, trial: RunResult) -> str:
    """The answer to what was asked comes first."""
    answer = summary.comparison(trial)
    if trial.precision:
        answer = [text.verdict(trial.precision), *text.remedy_in_a_sentence(trial.precision), *answer]
    return " ".join(
        filter(None, [*answer, summary.outcome(trial), summary.first_finding(trial, analysis), *trial.notes])
    )


def _errors(job: dict[str, Any], trial: RunResult) -> dict[str, dict[str, str]]:
    """For each tensor that was compared, its relative error and words that say with what."""
    errors = {
        match.tensor: (match.comparison.relative_error, f"against the array `{match.key}`")
        for match in trial.verdict.matches
        if match.tensor and match.comparison
    }
    errors |= {name: (error, f"in {job['against']}") for name, error in trial.errors_in_runtime.items()}
    if trial.precision:
        words = f"{text.manner(trial.precision.request.precision)}, against `f32`"
        errors |= {name: (each.error, words) for name, each in trial.precision.tensors.items()}
    return {name: {"error": f"{error:.2g}", "compared": words} for name, (error, words) in errors.items()}


def report(job: dict[str, Any]) -> dict[str, Any]:
    try:
        analysis, trial = _run(job)
    except (Refusal, ModelError, NnefError) as error:
        needs_sizes = isinstance(error, Refusal) and error.remedy is Remedy.GIVE_SIZES
        advice = "; give them in the setting `sizes`" if needs_sizes else ""
        return {"ok": False, "summary": f"Cannot run: {error}{advice}.", "diagnostics": [], "tensors": {}}
    # Unless the run chose the sizes, the editor already shows the errors of an invalid graph.
    are_shown = trial.status == "invalid" and trial.sizes == (job.get("sizes") or {})
    errors = _errors(job, trial)
    return {
        "ok": not trial.has_errors,
        "summary": _summary(analysis, trial),
        "diagnostics": [
            {
                "start": found.start,
                "end": found.end,
                "severity": found.severity,
                "code": found.code.name,
                "message": "\n".join(filter(None, (found.message, found.help))),
                "related": [[each.start, each.end, each.message] for each in found.related if each.file is None],
            }
            for found in trial.diagnostics
            if not found.in_quant and not are_shown
        ],
        "tensors": {
            name: {
                "shape": list(tensor.shape),
                "dtype": tensor.dtype,
                "min": summary.number(tensor.spread.low),
                "max": summary.number(tensor.spread.high),
                "mean": summary.number(tensor.spread.mean),
                "nans": tensor.spread.nans,
                "infinities": tensor.spread.infinities,
                "seconds": tensor.seconds,
                **errors.get(name, {}),
            }
            for name, tensor in trial.tensors.items()
        },
    }


if __name__ == "__main__":
    given = json.load(sys.stdin.buffer)
    tempfile.tempdir = given.get("scratch")
    _send(report(given))
