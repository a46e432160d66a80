"""`nnef-lsp export`: writes a model that the Khronos tools or tract can load."""

from __future__ import annotations

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path

from nnef_lsp._analysis import TARGETS, reanalyse
from nnef_lsp._cli.options import UsageError, add_model_options, load
from nnef_lsp._cli.report import Report, diagnostics_json, print_diagnostics
from nnef_lsp._container import ModelError
from nnef_lsp._export.model import export_model
from nnef_lsp._export.refusal import ExportError
from nnef_lsp._wording import counted


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("path", metavar="PATH", type=Path, help="a graph's file, a model's folder or an archive")
    add("-o", "--output", metavar="FOLDER", type=Path, required=True, help="a new or empty folder to write")
    add("--flatten", action="store_true", help="expand fragments and expressions to flat syntax")
    add("--target", choices=TARGETS, help="who is to load it (default: khronos)")
    add("--output-format", choices=("text", "json"), default="text")
    add_model_options(parser)


def run(options: Namespace) -> int:
    model, analysis = load(options.path, options)
    # A setting that turns an error off does not make the model sound.
    if analysis.settings.levels:
        analysis = reanalyse(analysis, analysis.settings._replace(levels={}))
    try:
        export = export_model(model, analysis, options.output, options.target or "khronos", options.flatten)
    except (ExportError, ModelError) as error:
        raise UsageError(str(error)) from None
    report = Report(model, analysis, export.errors)
    if options.output_format == "json":
        print(json.dumps({"diagnostics": diagnostics_json(report), "notes": export.notes}))
    elif export.errors:
        print_diagnostics([report], "text")
        print("Nothing was written.")
    else:
        tensors = sum(name.endswith(".dat") for name in export.files)
        print(f"Wrote `{options.output}`: the graph and {counted(tensors, 'tensor file')}.", *export.notes, sep="\n")
    return 1 if export.errors else 0
