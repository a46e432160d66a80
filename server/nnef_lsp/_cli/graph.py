"""`nnef-lsp graph`: the graph with its shapes, for Graphviz or for a script."""

from __future__ import annotations

import json
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path

from nnef_lsp._api.drawing import graph_as_dot, graph_as_json
from nnef_lsp._cli.options import PATH_HELP, add_model_options, load


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("path", type=Path, metavar="PATH", help=PATH_HELP)
    parser.add_argument(
        "--output-format", choices=("dot", "json"), default="dot", help="Graphviz's DOT (the default) or JSON"
    )
    parser.add_argument(
        "--depth",
        type=_depth,
        metavar="N",
        help="draw nested blocks N levels deep, the deepest as closed boxes (default: every statement)",
    )
    add_model_options(parser)


def _depth(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise ArgumentTypeError(f"expected a whole number of 1 or more, but got {text!r}")
    return int(text)


def run(options: Namespace) -> int:
    loaded = load(options)
    analysis = loaded.analysis
    if options.output_format == "json":
        print(json.dumps(graph_as_json(analysis, options.depth), indent=2))
    else:
        print(graph_as_dot(analysis, options.depth), end="")
    if analysis.has_errors:
        print(f"{loaded.graph_name} has errors, so shapes may be missing; `nnef-lsp check` lists them", file=sys.stderr)
    return int(analysis.has_errors)
