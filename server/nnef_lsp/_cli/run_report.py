"""What `nnef-lsp run` prints: the findings and a few lines of totals, the tables on request, or JSON."""

from __future__ import annotations

import math

from nnef_lsp._api.results import PrecisionResult
from nnef_lsp._api.running import Match, RunResult, RunSeries, precision_result, summary
from nnef_lsp._cli.report import diagnostics_json, print_diagnostics, print_json
from nnef_lsp._wording import aligned, printable

_WIDEST_NAME = 48
_TENSOR_COLUMNS = ("tensor", "type", "shape", "min", "max", "mean", "time")


def print_text(series: RunSeries, *, with_tables: bool) -> None:
    if with_tables:
        _print_tables(series.trials[0])
    report, details = series.trials[0].precision, []
    if report:
        from nnef_lsp._api.precision import text

        print(*map(printable, [text.verdict(report), *text.remedy(report, is_whole=with_tables)]), "", sep="\n")
        details = [*text.block_table(report, is_whole=with_tables), *text.nearest(report)]
    print_diagnostics(series.diagnostics, "text")
    print(*map(printable, [*details, *series.notes, *map(summary.outcome, series.trials)]), sep="\n")


def print_as_json(series: RunSeries) -> None:
    runs = [_trial_json(trial) for trial in series.trials]
    print_json({"diagnostics": diagnostics_json(series.diagnostics), "notes": series.notes, "runs": runs})


def _print_table(head: tuple[str, ...], rows: list[tuple[str, ...]], first_number: int) -> None:
    print("\n".join(aligned([head, *rows], _WIDEST_NAME, first_number=first_number)), end="\n\n")


def _print_tables(trial: RunResult) -> None:
    rows = [
        (name, it.dtype, str(list(it.shape)), *map(summary.number, it.spread[:3]), summary.duration(it.seconds))
        for name, it in trial.tensors.items()
    ]
    if rows and trial.precision:
        errors = {name: f"{it.error:.2g}" for name, it in trial.precision.tensors.items()}
        _print_table((*_TENSOR_COLUMNS, "error"), [(*row, errors.get(row[0], "-")) for row in rows], 3)
    elif rows:
        _print_table(_TENSOR_COLUMNS, rows, 3)
    if trial.verdict.matches:
        head = ("expected", "tensor", "matched by", "result", "largest difference", "relative error", "cosine")
        _print_table(head, [_match_row(match) for match in trial.verdict.matches], 4)


def _match_row(match: Match) -> tuple[str, ...]:
    if match.comparison is None:
        return match.key, *"------"
    how, result = "name" if match.by == "name" else "shape and value", "agrees" if match.agrees else "differs"
    found = match.comparison
    numbers = summary.number(found.largest), f"{found.relative_error:.2g}", f"{found.cosine:.5f}"
    return match.key, match.tensor or "", how, result, *numbers


def _json_number(value: float) -> float | str:
    return value if math.isfinite(value) else str(value)


def _trial_json(trial: RunResult) -> dict[str, object]:
    origin = trial.provenance
    return {
        "sizes": trial.sizes,
        "completed": trial.status == "done",
        "seconds": trial.seconds,
        "made_up": {
            "inputs": list(origin.made_up_inputs) if origin else [],
            "variables": list(origin.made_up_variables) if origin else [],
        },
        "tensors": {
            name: {
                "shape": list(it.shape),
                "dtype": it.dtype,
                "confirmed": it.confirmed,
                **dict(zip(("min", "max", "mean"), map(_json_number, it.spread[:3]), strict=True)),
                "seconds": it.seconds,
            }
            for name, it in trial.tensors.items()
        },
        "expected": {
            match.key: match.comparison
            and {
                "tensor": match.tensor,
                "matched_by": match.by,
                "agrees": match.agrees,
                "largest_difference": _json_number(match.comparison.largest),
                "relative_error": _json_number(match.comparison.relative_error),
                "cosine": _json_number(match.comparison.cosine),
            }
            for match in trial.verdict.matches
        },
        **({"precision": _precision_json(precision_result(trial.precision))} if trial.precision else {}),
    }


def _precision_json(result: PrecisionResult) -> dict[str, object]:
    return {
        "name": result.name,
        "agrees": result.agrees,
        "tensor_errors": {name: _json_number(error) for name, error in result.tensor_errors.items()},
        "block_errors": {name: _json_number(error) for name, error in result.block_errors.items()},
        "largest": dict(result.largest),
        "keep_in_f32": dict(result.keep_in_f32),
    }
