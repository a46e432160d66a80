"""`nnef-lsp run`: executes a graph, and holds it against the analysis and against expected arrays."""

from __future__ import annotations

import re
import signal
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

from nnef_lsp._api.errors import NnefError
from nnef_lsp._api.loading import LoadedModel
from nnef_lsp._api.results import LARGEST_SEED, LONGEST_PULSE, LONGEST_TIME_LIMIT, PRECISIONS, RUNTIMES
from nnef_lsp._api.running import ArrayFiles, RunRequest, SecondRun, Tolerance, run_at_sizes, save_arrays
from nnef_lsp._cli.options import (
    FLAGS,
    PATH_HELP,
    add_model_options,
    add_output_format,
    load,
    load_options,
    named_file,
    tolerance,
    whole,
)
from nnef_lsp._cli.run_report import print_as_json, print_text
from nnef_lsp._cli.terminal import progress_bar
from nnef_lsp._container.bundles import BUNDLE_SUFFIX
from nnef_lsp._container.model import SUBMODEL_SUFFIXES, Progress
from nnef_lsp._container.paths import is_same_file
from nnef_lsp._container.replacing import check_writable
from nnef_lsp._wording import counted

_MOST_SIZES = 100
_MODEL_SUFFIXES = (".nnef", ".quant", ".dat", BUNDLE_SUFFIX, *SUBMODEL_SUFFIXES)


def _seconds(text: str) -> float:
    if not re.fullmatch(r"[0-9]{1,9}(\.[0-9]+)?", text) or not 0 < float(text) <= LONGEST_TIME_LIMIT:
        raise ArgumentTypeError(f"must be a number of seconds above 0, and at most {LONGEST_TIME_LIMIT}")
    return float(text)


def _byte_count(text: str) -> int:
    found = re.fullmatch(r"([0-9]{1,20}(?:\.[0-9]+)?) ?([KMGT]?)(?:I?B)?", text.upper())
    if not found:
        raise ArgumentTypeError("must be a number of bytes, such as 512M or 16G")
    return int(float(found[1]) * 1024 ** " KMGT".index(found[2] or " "))


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("path", metavar="PATH", type=Path, help=PATH_HELP)
    add("--inputs", metavar="IN.npz", type=Path, help="the input arrays, by name (default: random data)")
    add(
        "--input",
        metavar="NAME=FILE",
        type=named_file,
        action="append",
        default=[],
        help="one input, from a .npy or .dat file",
    )
    add("--outputs", metavar="OUT.npz", type=Path, help="save the model's outputs in this file")
    add(
        "--keep",
        metavar="NAME",
        action="append",
        default=[],
        help="also save this tensor, those that match a pattern such as 'conv*', or a block's results, in --outputs",
    )
    add("--expect", metavar="IO.npz", type=Path, help="compare outputs and inner tensors with these arrays")
    add("--against", choices=RUNTIMES, help="also run the model in that runtime, and find where it fails or differs")
    add("--python", metavar="PATH", help="for --against, the Python that has the runtime (default: that of nnef-lsp)")
    add(
        "--time-limit",
        metavar="SECONDS",
        type=_seconds,
        help="for --against, how long each load and run may take (default: 60, and more for a slow model)",
    )
    add(
        "--pulse",
        metavar="N",
        type=whole(1, LONGEST_PULSE),
        help="for --against tract, stream the input N frames at a time",
    )
    add(
        "--symbol",
        metavar="S",
        help="for --pulse, the symbol for the length of the time axis (default: the only candidate)",
    )
    add(
        "--precision",
        choices=PRECISIONS,
        help="also run in f16, or quantised as graph.quant says, and find where accuracy is lost",
    )
    add("--rtol", type=tolerance, help="relative tolerance (default: 0.0001, and 0.01 for --precision)")
    add("--atol", type=tolerance, help="absolute tolerance (default: 0.0001, and 0 for --precision)")
    add(
        "--sizes",
        metavar="K",
        type=whole(1, _MOST_SIZES),
        default=1,
        help="run K times, at different input sizes that the model accepts",
    )
    add(
        "--seed",
        type=whole(0, LARGEST_SEED),
        default=0,
        help="the seed of random inputs and of missing weights (default: 0)",
    )
    add(
        "--memory-limit",
        metavar="BYTES",
        type=_byte_count,
        help="the most memory to use, such as 16G (default: the free memory)",
    )
    add(
        "--table",
        action="store_true",
        help="also list every tensor with its range and time, and every comparison of --expect or --precision",
    )
    add_output_format(parser)
    add_model_options(parser)


def run(options: Namespace) -> int:
    if options.keep and not options.outputs:
        raise NnefError("`--keep` adds tensors to the file of `--outputs`, which is not given")
    if not options.against and (options.python or options.time_limit):
        raise NnefError("`--python` and `--time-limit` are for the runtime of `--against`, which is not given")
    if (options.pulse and not options.against) or (options.symbol and not options.pulse):
        raise NnefError("`--pulse` needs `--against tract`, and `--symbol` needs `--pulse`")
    if options.against and options.precision:
        raise NnefError("`--against` runs the model as it is written, so it does not go with `--precision`")
    loaded = load(options)
    if options.outputs:
        _check_outputs(options, loaded)
    files = ArrayFiles(options.inputs, options.input, options.expect)
    request = RunRequest(
        tolerance=Tolerance.given(options.rtol, options.atol),
        keep=tuple(options.keep),
        seed=options.seed,
        memory_limit=options.memory_limit,
        applies_quant=options.precision == "quant",
    )
    with (
        _cleanup_on_termination() if options.against else nullcontext(),
        progress_bar("running") as progress,
        progress_bar(f"running in {options.against or options.precision}") as later,
    ):
        second = _second_run(options, loaded, files, later)
        series = run_at_sizes(loaded, request, files.read, FLAGS, options.sizes, progress, second)
    trials = series.trials
    if options.outputs:
        is_done = trials[0].status == "done"
        if is_done:
            save_arrays(options.outputs, trials[0])
        wrote = f"Wrote {counted(len(trials[0].arrays), 'array')} to" if is_done else "Did not write"
        series.notes.append(f"{wrote} `{options.outputs}`.")
    if options.output_format == "json":
        print_as_json(series)
    else:
        print_text(series, with_tables=options.table)
    if trials[0].status == "unsupported":
        return 2
    if any(trial.has_errors for trial in trials):
        return 1
    if options.expect and not any(match.tensor for match in trials[0].verdict.matches):
        raise NnefError(f"no array of `{options.expect}` matches a tensor, by name or by shape and value")
    return 0


def _second_run(options: Namespace, loaded: LoadedModel, files: ArrayFiles, progress: Progress) -> SecondRun | None:
    if options.precision:
        from nnef_lsp._api.precision import run_in_precision

        return run_in_precision(loaded.files, loaded.analysis, options.precision, options.rtol, options.atol, progress)
    if not options.against:
        return None
    from nnef_lsp._api.against import AgainstOptions, RunOrigin, run_against

    against = AgainstOptions(options.against, options.python, options.time_limit, options.pulse, options.symbol)
    return run_against(loaded, against, RunOrigin(options.path, load_options(options), files), progress)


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


@contextmanager
def _cleanup_on_termination() -> Iterator[None]:
    """Makes SIGTERM, which `timeout` and CI services send, unwind as Ctrl-C does, so that temporary files go."""
    before = signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)
