"""`nnef-lsp check`."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path

from nnef_lsp._analysis import TARGETS
from nnef_lsp._cli.errors import UsageError
from nnef_lsp._cli.options import add_model_options, check_names, open_analysed, settings_of
from nnef_lsp._cli.report import (
    OUTPUT_FORMATS,
    LocatedDiagnostic,
    Report,
    entries_of,
    entry_of_undecodable,
    print_entries,
    report_of,
    tally,
)
from nnef_lsp._container import ModelError, TextError, find_models
from nnef_lsp._wording import counted


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths", nargs="*", type=Path, metavar="PATH", help="files, archives or folders to search (default: .)"
    )
    add_model_options(parser)
    parser.add_argument(
        "--target", choices=TARGETS, help="also warn of what this reader cannot load, or reads differently"
    )
    parser.add_argument("--output-format", choices=OUTPUT_FORMATS, default="text")
    parser.add_argument("--fix", action="store_true", help="apply the fixes that cannot change what a graph computes")
    parser.add_argument("--error-on-warning", action="store_true", help="exit with 1 on warnings too")


def run(options: argparse.Namespace) -> int:
    paths = find_models(options.paths or [Path()])
    if not paths:
        raise UsageError(f"no NNEF model in {', '.join(map(str, options.paths)) or 'this folder'}")
    entries: list[LocatedDiagnostic] = []
    symbols: dict[str, None] = {}
    inputs: dict[str, None] = {}
    left_out = unread = 0
    for path in paths:
        try:
            report = _check(path, options)
        except TextError as error:
            entries.append(entry_of_undecodable(error))
        except (ModelError, OSError) as error:
            print(f"nnef-lsp: {error}", file=sys.stderr)
            unread += 1
        else:
            entries += entries_of(report)
            left_out += report.left_out
            symbols.update(dict.fromkeys(report.analysis.all_symbols))
            inputs.update(dict.fromkeys(report.analysis.inputs))
    severities = {entry.severity for entry in entries}
    check_names(options, symbols, inputs, "error" in severities or unread > 0)
    print_entries(entries, options.output_format, left_out)
    if options.output_format == "text" and len(paths) > unread:
        print(f"Checked {counted(len(paths) - unread, 'model')}: {tally(entries)}.")
    return 2 if unread else int("error" in severities or (options.error_on_warning and "warning" in severities))


def _check(path: Path, options: argparse.Namespace) -> Report:
    settings = settings_of(path, options)
    settings = settings._replace(target=options.target or settings.target)
    model, analysis = open_analysed(path, settings)
    if options.fix:
        from nnef_lsp._cli.fix import fix_model

        if count := fix_model(model, analysis):
            print(f"Applied {count} {'fix' if count == 1 else 'fixes'} to {model.graph_name}.", file=sys.stderr)
            model, analysis = open_analysed(path, settings)
    return report_of(model, analysis)
