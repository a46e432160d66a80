"""`nnef-lsp run`: executes a graph, and holds it against the analysis and against expected arrays."""

from __future__ import annotations

import math
import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from pathlib import Path

from nnef_lsp._api.errors import NnefError
from nnef_lsp._api.loading import LoadedModel
from nnef_lsp._api.results import LARGEST_SEED
from nnef_lsp._api.running import (
    ArrayFiles,
    Match,
    RunRequest,
    RunResult,
    Tolerance,
    run_at_sizes,
    save_arrays,
    summary,
)
from nnef_lsp._cli.options import FLAGS, add_model_options, load
from nnef_lsp._cli.report import diagnostics_json, print_diagnostics, print_json
from nnef_lsp._cli.terminal import progress_bar
from nnef_lsp._container.bundles import BUNDLE_SUFFIX
from nnef_lsp._container.model import SUBMODEL_SUFFIXES
from nnef_lsp._container.paths import is_same_file
from nnef_lsp._container.replacing import check_writable
from nnef_lsp._wording import aligned, counted, printable

_MOST_SIZES = 100
_WIDEST_NAME = 48
_MODEL_SUFFIXES = (".nnef", ".quant", ".dat", BUNDLE_SUFFIX, *SUBMODEL_SUFFIXES)


def _whole(least: int, most: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not re.fullmatch(r"[0-9]{1,20}", text) or not least <= int(text) <= most:
            raise ArgumentTypeError(f"must be a whole number from {least} to {most}")
        return int(text)

    return parse


def _tolerance(text: str) -> float:
    if not re.fullmatch(r"([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?", text):
        raise ArgumentTypeError("must be a number that is not negative, such as 1e-3")
    return float(text)


def _byte_count(text: str) -> int:
    found = re.fullmatch(r"([0-9]{1,20}(?:\.[0-9]+)?) ?([KMGT]?)(?:I?B)?", text.upper())
    if not found:
        raise ArgumentTypeError("must be a number of bytes, such as 512M or 16G")
    return int(float(found[1]) * 1024 ** " KMGT".index(found[2] or " "))


def _named_file(text: str) -> tuple[str, Path]:
    name, _, file = text.partition("=")
    if not name or not file:
        raise ArgumentTypeError("must be NAME=FILE")
    return name, Path(file)


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("path", metavar="PATH", type=Path, help="a graph's file, a model's folder or an archive")
    add("--inputs", metavar="IN.npz", type=Path, help="inputs by identifier; their shapes bind the symbols")
    add("--input", metavar="NAME=FILE", type=_named_file, action="append", default=[], help="one .npy or .dat input")
    add("--outputs", metavar="OUT.npz", type=Path, help="write the graph's results")
    add("--keep", metavar="NAME", action="append", default=[], help="add an intermediate tensor to --outputs")
    add("--expect", metavar="OUT.npz", type=Path, help="arrays that results and intermediates should equal")
    usual = Tolerance()
    add("--rtol", type=_tolerance, default=usual.relative, help="relative tolerance (default: %(default)s)")
    add("--atol", type=_tolerance, default=usual.absolute, help="absolute tolerance (default: %(default)s)")
    add("--sizes", metavar="K", type=_whole(1, _MOST_SIZES), default=1, help="run at K different accepted sizes")
    add("--seed", type=_whole(0, LARGEST_SEED), default=0, help="for the data that are made up (default: 0)")
    add("--memory-limit", metavar="BYTES", type=_byte_count, help="such as 16G (default: the free memory)")
    add("--output-format", choices=("text", "json"), default="text")
    add_model_options(parser)


def run(options: Namespace) -> int:
    if options.keep and not options.outputs:
        raise NnefError("`--keep` adds tensors to the file of `--outputs`, which is not given")
    loaded = load(options)
    if options.outputs:
        _check_outputs(options, loaded)
    files = ArrayFiles(options.inputs, options.input, options.expect)
    request = RunRequest(
        tolerance=Tolerance(options.rtol, options.atol),
        keep=tuple(options.keep),
        seed=options.seed,
        memory_limit=options.memory_limit,
    )
    with progress_bar("running") as progress:
        trials, diagnostics, notes = run_at_sizes(loaded, request, files.read, FLAGS, options.sizes, progress)
    if options.outputs:
        is_done = trials[0].status == "done"
        if is_done:
            save_arrays(options.outputs, trials[0])
        wrote = f"Wrote {counted(len(trials[0].arrays), 'array')} to" if is_done else "Did not write"
        notes.append(f"{wrote} `{options.outputs}`.")
    if options.output_format == "json":
        runs = [_trial_json(trial) for trial in trials]
        print_json({"diagnostics": diagnostics_json(diagnostics), "notes": notes, "runs": runs})
    else:
        _print_tables(trials[0])
        print_diagnostics(diagnostics, "text")
        print(*map(printable, [*notes, *map(summary.outcome, trials)]), sep="\n")
    if trials[0].status == "unsupported":
        return 2
    if any(trial.has_errors for trial in trials):
        return 1
    if options.expect and not any(match.tensor for match in trials[0].matches):
        raise NnefError(f"no array of `{options.expect}` matches a tensor, by name or by shape and value")
    return 0


def _check_outputs(options: Namespace, model: LoadedModel) -> None:
    """Refuses an `--outputs` that cannot or must not be written before the run starts, since that may take long."""
    from zipfile import is_zipfile

    outputs: Path = options.outputs
    read = [options.path, options.inputs, options.expect, *(file for _, file in options.input)]
    check_writable(outputs)
    if any(file and is_same_file(outputs, file) for file in read):
        raise NnefError(f"`--outputs` would overwrite `{outputs}`, which the run reads")
    if model.claims(outputs):
        harm = "overwrite a file of" if outputs.exists() else "become a file of"
        raise NnefError(f"`--outputs {outputs}` would {harm} the model; give it another name, such as `out.npz`")
    has_model_name = any(path.name.lower().endswith(_MODEL_SUFFIXES) for path in (outputs, outputs.resolve()))
    if has_model_name and outputs.is_file() and not is_zipfile(outputs):
        raise NnefError(
            f"`--outputs {outputs}` would overwrite a model's file; give it another name, such as `out.npz`"
        )


def _print_table(head: tuple[str, ...], rows: list[tuple[str, ...]], first_number: int) -> None:
    print("\n".join(aligned([head, *rows], _WIDEST_NAME, first_number=first_number)), end="\n\n")


def _print_tables(trial: RunResult) -> None:
    rows = [
        (name, it.dtype, str(list(it.shape)), *map(summary.number, it.spread[:3]), summary.duration(it.seconds))
        for name, it in trial.tensors.items()
    ]
    if rows:
        _print_table(("tensor", "type", "shape", "min", "max", "mean", "time"), rows, 3)
    if trial.matches:
        head = ("expected", "tensor", "matched by", "result", "largest difference")
        _print_table(head, [_match_row(match) for match in trial.matches], 4)


def _match_row(match: Match) -> tuple[str, ...]:
    if match.comparison is None:
        return match.key, "-", "-", "-", "-"
    how, result = "name" if match.by == "name" else "shape and value", "agrees" if match.agrees else "differs"
    return match.key, match.tensor or "", how, result, summary.number(match.comparison.largest)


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
            }
            for match in trial.matches
        },
    }
