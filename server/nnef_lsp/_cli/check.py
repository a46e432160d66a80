"""`nnef-lsp check`."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path

from nnef_lsp._api.diagnostics import ModelDiagnostic, undecodable
from nnef_lsp._api.errors import NnefError
from nnef_lsp._api.loading import TARGETS, LoadedModel, LoadOptions
from nnef_lsp._cli.options import add_model_options, add_output_format, load_options, open_with_progress
from nnef_lsp._cli.report import MOST_DIAGNOSTICS, OUTPUT_FORMATS, print_diagnostics, tally
from nnef_lsp._container import ModelError, TextError, UnwritableFileError, find_models, models_owning
from nnef_lsp._wording import counted


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths", nargs="*", type=Path, metavar="PATH", help="models, or folders to search for models (default: .)"
    )
    add_model_options(parser)
    parser.add_argument(
        "--target", choices=TARGETS, help="also report what this runtime cannot load, or reads differently"
    )
    add_output_format(parser, OUTPUT_FORMATS)
    parser.add_argument("--fix", action="store_true", help="apply the fixes that cannot change what a graph computes")
    parser.add_argument("--error-on-warning", action="store_true", help="exit with 1 on warnings too")
    parser.add_argument(
        "--changed",
        action="store_true",
        help="take the PATHs as changed files, such as weights, and check only the models that they belong to",
    )


def run(options: argparse.Namespace) -> int:
    paths = models_owning(options.paths) if options.changed else find_models(options.paths or [Path()])
    if not paths and not options.changed:
        raise NnefError(f"no NNEF model in {', '.join(map(str, options.paths)) or 'this folder'}")
    given = load_options(options, options.target)
    entries: list[ModelDiagnostic] = []
    symbols: dict[str, None] = {}
    inputs: dict[str, None] = {}
    left_out = unread = unfixed = 0
    for path in paths:
        try:
            loaded = open_with_progress(path, given, checks_target=True)
            if options.fix:
                try:
                    loaded = _fixed(loaded, path, given)
                except UnwritableFileError as error:
                    print(f"nnef-lsp: {error}", file=sys.stderr)
                    unfixed += 1
            worst, others = loaded.checked(MOST_DIAGNOSTICS)
        except TextError as error:
            entries.append(undecodable(error))
        except (ModelError, OSError) as error:
            print(f"nnef-lsp: {error}", file=sys.stderr)
            unread += 1
        else:
            entries += worst
            left_out += others
            symbols.update(dict.fromkeys(loaded.analysis.all_symbols))
            inputs.update(dict.fromkeys(loaded.analysis.inputs))
    severities = {entry.severity for entry in entries}
    # A name in `--set` or `--shape` may be meant for a model that has not changed.
    if "error" not in severities and not unread and not options.changed:
        given.check_names(symbols, inputs)
    print_diagnostics(entries, options.output_format, left_out)
    if options.output_format == "text" and len(paths) > unread:
        print(f"Checked {counted(len(paths) - unread, 'model')}: {tally(entries)}.")
    if unread or unfixed:
        return 2
    return int("error" in severities or (options.error_on_warning and "warning" in severities))


def _fixed(loaded: LoadedModel, path: Path, given: LoadOptions) -> LoadedModel:
    from nnef_lsp._cli.fix import fix_model

    if count := fix_model(loaded):
        print(f"Applied {counted(count, 'fix', 'fixes')} to {loaded.graph_name}.", file=sys.stderr)
        return open_with_progress(path, given, checks_target=True)
    return loaded
