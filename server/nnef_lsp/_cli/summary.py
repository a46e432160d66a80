"""`nnef-lsp summary`."""

from __future__ import annotations

import argparse
from functools import cache
from pathlib import Path

from nnef_lsp._api.diagnostics import undecodable
from nnef_lsp._api.loading import LoadedModel
from nnef_lsp._api.model import Model
from nnef_lsp._cli.options import PATH_HELP, add_model_options, add_output_format, load
from nnef_lsp._cli.report import MOST_DIAGNOSTICS, OUTPUT_FORMATS, diagnostics_json, print_diagnostics, print_json
from nnef_lsp._cli.values_json import cost_json, tensor_json
from nnef_lsp._container import TextError

_MOST_ERRORS = 3
"""More would push the summary off the screen."""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", type=Path, metavar="PATH", help=PATH_HELP)
    parser.add_argument(
        "--depth", type=_depth, metavar="N", help="show nested blocks N levels deep (default: what fits a screen)"
    )
    add_model_options(parser)
    add_output_format(parser, OUTPUT_FORMATS)


def _depth(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected a whole number from 1 up, but got {text!r}")
    return int(text)


def run(options: argparse.Namespace) -> int:
    loaded: LoadedModel | TextError
    try:
        loaded = load(options)
        diagnostics, left_out = loaded.worst_diagnostics(MOST_DIAGNOSTICS)
    except TextError as error:
        loaded, diagnostics, left_out = error, (undecodable(error),), 0
    model, errors = Model(options.path, loaded), [each for each in diagnostics if each.severity == "error"]
    if options.output_format == "json":
        found = {"diagnostics": diagnostics_json(diagnostics), **_summary_json(model)}
        print_json(found | ({"left_out": left_out} if left_out else {}))
    else:
        print_diagnostics(errors[:_MOST_ERRORS], "github" if options.output_format == "github" else "concise")
        if isinstance(loaded, LoadedModel) and (summary := model.summary(depth=options.depth)).blocks:
            print("\n" if errors else "", summary, sep="")
    return int(bool(errors))


def _summary_json(model: Model) -> dict[str, object]:
    summary, cost, tensor = model.summary(), cache(cost_json), cache(tensor_json)
    return {
        "symbols": model.symbols,
        "requires": model.requires,
        "inputs": {name: tensor(each) for name, each in model.inputs.items()},
        "outputs": {name: tensor(each) for name, each in model.outputs.items()},
        "cost": cost(summary.cost),
        "blocks": [
            {
                "name": block.name,
                "parent": block.parent,
                "like": block.like,
                "lines": block.lines,
                "output": tensor(block.output) if block.output else None,
                "cost": cost(block.cost),
            }
            for block in summary.blocks.values()
        ],
    }
