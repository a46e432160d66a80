"""`nnef-lsp diff`. As for diff(1), the exit status is 0 for the same, 1 for different and 2 for trouble."""

from __future__ import annotations

import math
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from nnef_lsp._api.comparing import DiffRunRequest, compare_loaded, diff_from
from nnef_lsp._api.diagnostics import errors_among
from nnef_lsp._api.diff import ModelDiff, RunDifference, TensorDifference
from nnef_lsp._api.errors import NnefError
from nnef_lsp._api.loading import LoadedModel
from nnef_lsp._api.results import LARGEST_SEED
from nnef_lsp._cli.options import (
    FLAGS,
    PATH_HELP,
    add_model_options,
    add_output_format,
    load_options,
    open_with_progress,
    tolerance,
    whole,
)
from nnef_lsp._cli.report import MOST_DIAGNOSTICS, diagnostics_json, print_diagnostics, print_json
from nnef_lsp._cli.terminal import progress_bar
from nnef_lsp._cli.values_json import cost_json

_MOST_ERRORS = 3
_OPTIONS_OF_A_RUN = ("inputs", "rtol", "atol", "seed")


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("old", metavar="OLD", type=Path, help=PATH_HELP)
    add("new", metavar="NEW", type=Path, help="the model to compare with it")
    add("--run", action="store_true", help="also run both on the same inputs, and compare their tensors")
    add(
        "--inputs",
        metavar="IN.npz",
        type=Path,
        help="the input arrays of --run, by their names in NEW (default: random data)",
    )
    add("--rtol", type=tolerance, help="relative tolerance of --run (default: 0.0001)")
    add("--atol", type=tolerance, help="absolute tolerance of --run (default: 0.0001)")
    add("--seed", type=whole(0, LARGEST_SEED), help="the seed of the random data of --run (default: 0)")
    add_output_format(parser)
    add_model_options(parser)


def run(options: Namespace) -> int:
    request, given = _run_request(options), load_options(options)
    models = [open_with_progress(path, given, checks_target=False) for path in (options.old, options.new)]
    given.check_names_in(*models)
    with progress_bar("reading weights") as progress:
        found = compare_loaded(models[0], models[1], progress)
    try:
        diff = diff_from(found, request)
    except NnefError:
        if found.changes:  # They often tell why the models could not be run.
            _print_diff(diff_from(found), models, options)
            sys.stdout.flush()  # The reason comes last, also in a log of both streams.
        raise
    _print_diff(diff, models, options)
    return int(not diff.same)


def _print_diff(diff: ModelDiff, models: Sequence[LoadedModel], options: Namespace) -> None:
    errors = [
        errors_among(it.worst_diagnostics(MOST_DIAGNOSTICS)[0]) if it.analysis.has_errors else () for it in models
    ]
    if options.output_format == "json":
        print_json({**_diff_json(diff), "diagnostics": diagnostics_json([*errors[0], *errors[1]])})
    else:
        print_diagnostics([*errors[0][:_MOST_ERRORS], *errors[1][:_MOST_ERRORS]], "concise")
        print("\n" if any(errors) else "", diff, sep="")


def _run_request(options: Namespace) -> DiffRunRequest | None:
    if not options.run:
        if stray := [name for name in _OPTIONS_OF_A_RUN if getattr(options, name) is not None]:
            raise NnefError(f"`--{stray[0]}` is for `--run`, which is not given")
        return None
    from nnef_lsp._api.running import ArrayFiles, RunRequest, Tolerance

    request = RunRequest(tolerance=Tolerance.given(options.rtol, options.atol), seed=options.seed or 0)
    return DiffRunRequest(request, ArrayFiles(options.inputs, (), None).read, FLAGS)


def _diff_json(diff: ModelDiff) -> dict[str, object]:
    return {
        "same": diff.same,
        "changes": [{"old_line": it.old_line, "new_line": it.new_line, **asdict(it)} for it in diff.changes],
        "cost": {"old": cost_json(diff.old_cost), "new": cost_json(diff.new_cost)},
        "notes": diff.notes,
        "run": _run_json(diff.run) if diff.run else None,
    }


def _run_json(run: RunDifference) -> dict[str, object]:
    return {
        "agrees": run.agrees,
        "sizes": dict(run.sizes),
        "outputs": {name: _tensor_json(output) for name, output in run.outputs.items()},
        "first": _tensor_json(run.first) if run.first else None,
        "notes": run.notes,
    }


def _tensor_json(tensor: TensorDifference) -> dict[str, object]:
    """JSON has no infinity."""
    fields = asdict(tensor).items()
    return {name: None if isinstance(value, float) and not math.isfinite(value) else value for name, value in fields}
