"""`nnef-lsp extract`: writes a part of a model as a model of its own."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path

from nnef_lsp._api.extracting import between, extract_loaded
from nnef_lsp._api.results import LARGEST_SEED
from nnef_lsp._api.running import ArrayFiles
from nnef_lsp._cli.export import report_written
from nnef_lsp._cli.options import FLAGS, PATH_HELP, add_model_options, add_output_format, load, named_file, whole
from nnef_lsp._cli.terminal import progress_bar


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("path", metavar="PATH", type=Path, help=PATH_HELP)
    add("-o", "--output", metavar="FOLDER", type=Path, required=True, help="a new or empty folder to write")
    add(
        "--to",
        dest="ends",
        metavar="TENSOR",
        action="append",
        required=True,
        help="a tensor or block at which the part ends (repeatable)",
    )
    add(
        "--from",
        dest="starts",
        metavar="TENSOR",
        action="append",
        default=[],
        help="a tensor or block at which it starts (repeatable; default: the model's inputs)",
    )
    add(
        "--inputs",
        metavar="IN.npz",
        type=Path,
        help="run the whole model on these arrays, and save the part's inputs and outputs in FOLDER/io.npz",
    )
    add(
        "--input",
        metavar="NAME=FILE",
        type=named_file,
        action="append",
        default=[],
        help="one such input, from a .npy or .dat file",
    )
    add("--seed", type=whole(0, LARGEST_SEED), help="write io.npz from random inputs, those of `run` with this seed")
    add_output_format(parser)
    add_model_options(parser)


def run(options: Namespace) -> int:
    loaded, cut = load(options), between(options.starts, options.ends)
    has_data = options.inputs or options.input or options.seed is not None
    arrays = ArrayFiles(options.inputs, options.input, None).read if has_data else None
    with progress_bar("running") as progress:
        part = extract_loaded(loaded, options.output, cut, FLAGS, arrays, options.seed or 0, progress)
    return report_written(part, options)
