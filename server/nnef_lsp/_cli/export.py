"""`nnef-lsp export`: writes a model that the Khronos tools or tract can load."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path

from nnef_lsp._api.exporting import export_loaded
from nnef_lsp._api.loading import TARGETS
from nnef_lsp._api.results import ExportResult
from nnef_lsp._cli.options import FLAGS, PATH_HELP, add_model_options, add_output_format, load
from nnef_lsp._cli.report import diagnostics_json, print_diagnostics, print_json
from nnef_lsp._wording import counted, printable


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("path", metavar="PATH", type=Path, help=PATH_HELP)
    add("-o", "--output", metavar="FOLDER", type=Path, required=True, help="a new or empty folder to write")
    add(
        "--flatten",
        action="store_true",
        help="write one plain operation per statement, without fragments or expressions",
    )
    add("--target", choices=TARGETS, help="the runtime that will load the copy (default: khronos)")
    add_output_format(parser)
    add_model_options(parser)


def run(options: Namespace) -> int:
    export = export_loaded(load(options), options.output, options.target, options.flatten, FLAGS)
    return report_written(export, options)


def report_written(export: ExportResult, options: Namespace) -> int:
    """Says what was written to the folder of `-o`, or why nothing was. Returns the exit status."""
    if options.output_format == "json":
        print_json({"diagnostics": diagnostics_json(export.diagnostics), "notes": export.notes})
    elif export.diagnostics:
        print_diagnostics(export.diagnostics, "text")
        print("Nothing was written.")
    else:
        tensors = sum(name.endswith(".dat") for name in export.files)
        notes = map(printable, export.notes)
        print(f"Wrote `{options.output}`: the graph and {counted(tensors, 'tensor file')}.", *notes, sep="\n")
    return 1 if export.diagnostics else 0
