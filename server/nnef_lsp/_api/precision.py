"""Runs a model in `f16`, or with its `graph.quant`, beside its run in `f32`."""

from __future__ import annotations

from nnef_lsp._analysis import Analysis
from nnef_lsp._api.errors import NnefError
from nnef_lsp._api.results import PRECISIONS
from nnef_lsp._api.running import RunRequest, RunResult, SecondRun
from nnef_lsp._container import ModelFiles
from nnef_lsp._container.model import Progress
from nnef_lsp._runtime.precision import text
from nnef_lsp._runtime.precision.study import in_lower_precision
from nnef_lsp._runtime.precision_report import PrecisionRequest

__all__ = ["run_in_precision", "text"]


def run_in_precision(
    files: ModelFiles | None,
    model: Analysis,
    precision: str,
    rtol: float | None,
    atol: float | None,
    progress: Progress | None = None,
) -> SecondRun:
    """What `run_at_sizes` is to do after its first run. Raises `NnefError` if the model has nothing to apply."""
    if precision not in PRECISIONS:
        raise NnefError(f"`precision` is {precision!r}, but must be one of {', '.join(PRECISIONS)}")
    dialect = model.dialect
    if precision == "quant" and model.quant is None:
        raise NnefError("the model has no `graph.quant` to apply")
    if precision == "quant" and dialect.quant_decides_types:
        raise NnefError(f"in {dialect.title} every run applies `graph.quant`, so there is no `f32` run to compare with")
    request = PrecisionRequest("f16" if precision == "f16" else "quant", most_difference=atol or 0.0)
    request = request if rtol is None else request._replace(most_error=rtol)

    def second_run(analysis: Analysis, run: RunRequest, ours: RunResult) -> RunResult:
        return in_lower_precision(files, analysis, run, ours, request, progress)

    return second_run
