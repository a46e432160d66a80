"""`nnef-lsp extract`: writes a part of a model as a model of its own."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path

from nnef_lsp._api.extracting import between, extract_loaded
from nnef_lsp._api.results import LARGEST_SEED
from nnef_lsp._api.running import ArrayFiles
from nnef_lsp._cli.export import report_written
from nnef_lsp._cli.options import FLAGS, add_model_options, load, named_file, whole
from nnef_lsp._cli.terminal import progress_bar


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("path", metavar="PATH", type=Path, help="a graph's file, a model's folder or an archive")
    add("-o", "--output", metavar="FOLDER", type=Path, required=True, help="a new or empty folder to write")
    add("--to", dest="ends", metavar="TENSOR", action="append", required=True, help="an output, or the last block")
    add("--from", dest="starts", metavar="TENSOR", action="append", default=[], help="an input, or the first block")
    add("--inputs", metavar="IN.npz", type=Path, help="the model's inputs; the part then gets its own in io.npz")
    add("--input", metavar="NAME=FILE", type=named_file, action="append", default=[], help="one .npy or .dat input")
    add("--seed", type=whole(0, LARGEST_SEED), help="write io.npz, on the data that `run` makes up from this seed")
    add("--output-format", choices=("text", "json"), default="text")
    add_model_options(parser)


def run(options: Namespace) -> int:
    loaded, cut = load(options), between(options.starts, options.ends)
    has_data = options.inputs or options.input or options.seed is not None
    arrays = ArrayFiles(options.inputs, options.input, None).read if has_data else None
    with progress_bar("running") as progress:
        part = extract_loaded(loaded, options.output, cut, FLAGS, arrays, options.seed or 0, progress)
    return report_written(part, options)
