"""`nnef-lsp run`: executes a graph, and holds it against the analysis and against expected arrays."""

from __future__ import annotations

import math
import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from itertools import islice
from pathlib import Path
from typing import Any

from nnef_lsp._analysis import Analysis, Diagnostic
from nnef_lsp._cli.options import UsageError, add_model_options, load
from nnef_lsp._cli.report import Report, diagnostics_json, print_diagnostics, print_json
from nnef_lsp._cli.terminal import printable, progress_bar
from nnef_lsp._container import ModelFiles
from nnef_lsp._runtime import sizes, summary
from nnef_lsp._runtime.array_files import read_array, read_npz, write_npz
from nnef_lsp._runtime.elements import Array
from nnef_lsp._runtime.expectations import Match, Tolerance
from nnef_lsp._runtime.faults import Refusal
from nnef_lsp._runtime.trial import RunRequest, RunResult, attempt
from nnef_lsp._wording import counted, did_you_mean, listed

_MOST_SIZES = 100
_WIDEST_NAME = 48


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
    add("--seed", type=_whole(0, 2**63 - 1), default=0, help="for the data that are made up (default: 0)")
    add("--memory-limit", metavar="BYTES", type=_byte_count, help="such as 16G (default: the free memory)")
    add("--output-format", choices=("text", "json"), default="text")
    add_model_options(parser)


def run(options: Namespace) -> int:
    _check_files(options)
    model, analysis = load(options.path, options)
    try:
        trials = _trials(model, analysis, options)
        if options.outputs and trials[0].status == "done":
            write_npz(options.outputs, trials[0].arrays)
    except Refusal as refusal:
        raise UsageError(printable(str(refusal))) from None
    notes = _notes(trials, options)
    found = {(it.code, it.start): it for trial in reversed(trials) for it in _labelled(trial, len(trials) > 1)}
    report = Report(model, analysis, sorted(found.values(), key=lambda it: (it.in_quant, it.start)))
    if options.output_format == "json":
        runs = [_trial_json(trial) for trial in trials]
        print_json({"diagnostics": diagnostics_json(report), "notes": notes, "runs": runs})
    else:
        _print_tables(trials[0])
        print_diagnostics([report], "text")
        print(*map(printable, [*notes, *map(summary.outcome, trials)]), sep="\n")
    if trials[0].status == "unsupported":
        return 2
    if any(trial.has_errors for trial in trials):
        return 1
    if options.expect and not any(match.tensor for match in trials[0].matches):
        raise UsageError(f"no array of `{options.expect}` matches a tensor, by name or by shape and value")
    return 0


def _check_files(options: Namespace) -> None:
    """Before the run, which may be long."""
    if options.keep and not options.outputs:
        raise UsageError("`--keep` adds tensors to the file of `--outputs`, which is not given")
    if not options.outputs:
        return
    if options.outputs.is_dir() or not options.outputs.parent.is_dir():
        reason = "it is a folder" if options.outputs.is_dir() else "its folder does not exist"
        raise UsageError(f"`{options.outputs}` cannot be written: {reason}")
    read = [options.path, options.inputs, options.expect, *(file for _, file in options.input)]
    if options.outputs.exists() and any(it and it.exists() and options.outputs.samefile(it) for it in read):
        raise UsageError(f"`--outputs` would overwrite `{options.outputs}`, which the run reads")


def _request(analysis: Analysis, options: Namespace) -> RunRequest:
    names = list(analysis.inputs)
    expected = read_npz(options.expect)[0] if options.expect else {}
    # One file may hold both sides. Its inputs are fed, unless others are given, and are not expected of the run.
    inputs = {name: expected.pop(name) for name in names if name in expected}
    if options.inputs:
        inputs, others = read_npz(options.inputs, names)
        if names and not inputs:
            has = f"it has {listed(others)}" if others else "it is empty"
            raise Refusal(f"`{options.inputs}` has no array named as an input, {listed(names)}; {has}")
    inputs.update((name, _one_input(name, file, names)) for name, file in options.input)
    tolerance = Tolerance(options.rtol, options.atol)
    return RunRequest(inputs, expected, tolerance, tuple(options.keep), options.seed, options.memory_limit)


def _one_input(name: str, file: Path, names: list[str]) -> Array:
    if name not in names:
        close = did_you_mean(name, names)
        hint = f"did you mean `{close}`?" if close else f"it has {listed(names) or 'none'}"
        raise Refusal(f"the graph has no input `{name}`; {hint}")
    return read_array(file)


def _trials(model: ModelFiles, analysis: Analysis, options: Namespace) -> list[RunResult]:
    try:
        request = _request(analysis, options)
        bound = sizes.bound_by(analysis, request.inputs)
    except Refusal:
        if not analysis.has_errors:
            raise
        request, bound = RunRequest(), {}  # An error may be what hides an input or its shape, and comes first.
    if analysis.has_errors:  # It may be one of the sample sizes alone, which arrays replace as `--set` does.
        analysis, bound = sizes.at_sizes(analysis, bound), {}
    trials: list[RunResult] = []
    for chosen in islice(sizes.choices(analysis, bound), options.sizes):
        with progress_bar("running") as progress:
            trial = attempt(model, analysis, chosen, request, progress)
        trials.append(trial._replace(arrays={}) if trials else trial)
        if trial.status == "unsupported":
            break
        request = request._replace(expected={}, keep=())
    return trials


def _labelled(trial: RunResult, is_one_of_several: bool) -> list[Diagnostic]:
    if not trial.sizes or not (is_one_of_several or trial.status == "invalid"):
        return trial.diagnostics
    return [it._replace(message=f"with {sizes.shown(trial.sizes)}: {it.message}") for it in trial.diagnostics]


def _notes(trials: list[RunResult], options: Namespace) -> list[str]:
    first = trials[0]
    notes = list(dict.fromkeys(note for trial in trials for note in trial.notes))
    if len(trials) < options.sizes and first.status in ("done", "stopped"):
        notes.append(f"Only {counted(len(trials), 'set')} of sizes could be chosen, not {options.sizes}.")
    if first.matches:
        agreeing, matched = sum(it.agrees for it in first.matches), sum(bool(it.tensor) for it in first.matches)
        counts = f"{agreeing} within the tolerance, {matched - agreeing} beyond it"
        rest = "not matched" if first.status == "done" else "not reached"
        notes.append(f"Expected arrays: {counts}, {len(first.matches) - matched} {rest}.")
    if options.outputs:
        wrote = f"Wrote {counted(len(first.arrays), 'array')} to" if first.status == "done" else "Did not write"
        notes.append(f"{wrote} `{options.outputs}`.")
    return notes


def _print_table(head: tuple[str, ...], rows: list[tuple[str, ...]], first_number: int) -> None:
    rows = [head, *(tuple(map(printable, row)) for row in rows)]
    widths = [min(max(map(len, column)), _WIDEST_NAME) for column in zip(*rows, strict=True)]
    form = "  ".join(f"{{:{'>' if at >= first_number else '<'}{width}}}" for at, width in enumerate(widths))
    print(*(form.format(*row).rstrip() for row in rows), "", sep="\n")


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


def _trial_json(trial: RunResult) -> dict[str, Any]:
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
