"""The child process in which an editor runs a buffer: one job as JSON on standard input, and JSON lines back."""

from __future__ import annotations

import json
import os
import sys
from pathlib import Path
from time import monotonic
from typing import Any

from nnef_lsp._analysis import Analysis, Files, Settings, analyse_text, files_of
from nnef_lsp._container import ModelError, ModelFiles, open_model
from nnef_lsp._runtime import sizes, summary
from nnef_lsp._runtime.faults import Refusal, Remedy
from nnef_lsp._runtime.trial import RunRequest, RunResult, attempt
from nnef_lsp._syntax.document import Document

_PROGRESS_SECONDS = 0.1


def _send(message: dict[str, Any]) -> None:
    print(json.dumps(message), flush=True)


def _saved_model(path: str | None) -> ModelFiles | None:
    """A buffer whose file is gone, or whose path no file can have, still runs, on made-up weights."""
    return open_model(Path(path)) if path and os.path.exists(path) else None


def opened_buffer(job: dict[str, Any]) -> tuple[ModelFiles | None, Analysis]:
    """The editor's text, analysed among the files that are saved around it."""
    model = _saved_model(job.get("path"))
    settings, _ = Settings().overlaid({key: job.get(key) for key in ("dialect", "sizes", "shapes", "levels")})
    files = files_of(model, Document.parse(job["text"])) if model else Files()
    quant = model.quant_text() if model and job.get("quant") is None else job.get("quant")
    return model, analyse_text(job["text"], settings, quant, files)


def _run(job: dict[str, Any]) -> tuple[Analysis, RunResult]:
    model, analysis = opened_buffer(job)
    reported = 0.0

    def progress(done: int, total: int) -> None:
        nonlocal reported
        if monotonic() - reported > _PROGRESS_SECONDS:
            reported = monotonic()
            _send({"progress": [done, total]})

    return analysis, attempt(model, analysis, next(sizes.choices(analysis, {})), RunRequest(), progress)


def report(job: dict[str, Any]) -> dict[str, Any]:
    try:
        analysis, trial = _run(job)
    except (Refusal, ModelError) as error:
        needs_sizes = isinstance(error, Refusal) and error.remedy is Remedy.GIVE_SIZES
        advice = "; give them in the setting `sizes`" if needs_sizes else ""
        return {"ok": False, "summary": f"Cannot run: {error}{advice}.", "diagnostics": [], "tensors": {}}
    # Unless the run chose the sizes, the editor already shows the errors of an invalid graph.
    are_shown = trial.status == "invalid" and trial.sizes == (job.get("sizes") or {})
    return {
        "ok": not trial.has_errors,
        "summary": " ".join(
            filter(None, [summary.outcome(trial), summary.first_finding(trial, analysis), *trial.notes])
        ),
        "diagnostics": [
            {
                "start": found.start,
                "end": found.end,
                "severity": found.severity,
                "code": found.code.name,
                "message": "\n".join(filter(None, (found.message, found.help))),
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
            }
            for name, tensor in trial.tensors.items()
        },
    }


if __name__ == "__main__":
    _send(report(json.load(sys.stdin.buffer)))
