"""`nnef-lsp graph`: the graph with its shapes, for Graphviz or for a script."""

from __future__ import annotations

import json
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from nnef_lsp._cli.options import add_model_options, load
from nnef_lsp._insight.graph_view import graph_view

_FAULT_COLOURS = {"error": "red", "warning": "orange"}
_LONGEST_LINE = 200
"""Graphviz refuses a string of more than 16,384 bytes, and a far shorter one already spoils the drawing."""
_MOST_LINES = 16


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("path", type=Path, metavar="PATH", help="a text file, a model's folder or an archive")
    parser.add_argument(
        "--output-format", choices=("dot", "json"), default="dot", help="Graphviz's DOT (the default) or JSON"
    )
    add_model_options(parser)


def run(options: Namespace) -> int:
    loaded = load(options)
    analysis = loaded.analysis
    view = graph_view(analysis)
    print(json.dumps(view, indent=2) if options.output_format == "json" else "\n".join(dot_lines(view)))
    if analysis.has_errors:
        print(f"{loaded.graph_name} has errors, so shapes may be missing; `nnef-lsp check` lists them", file=sys.stderr)
    return int(analysis.has_errors)


def dot_lines(view: dict[str, Any]) -> Iterator[str]:
    yield f"digraph {_quoted(view['name'])} {{"
    yield '    node [shape=box, fontname="Helvetica"];'
    yield '    edge [fontname="Helvetica", fontsize=10];'
    for node in view["nodes"]:
        weights = [f"{weight['name']}: {weight['shape']}" for weight in node["weights"]]
        attributes = [f"label={_quoted(node['label'], node['operation'], *weights)}"]
        if node["kind"] != "operation":
            attributes.append('style="rounded,bold"')
        if "severity" in node:
            attributes += f"color={_FAULT_COLOURS[node['severity']]}", f"tooltip={_quoted(node['message'])}"
        yield f"    {_quoted(node['id'])} [{', '.join(attributes)}];"
    for edge in view["edges"]:
        yield f"    {_quoted(edge['source'])} -> {_quoted(edge['target'])} [label={_quoted(edge['shape'])}];"
    yield "}"


def _quoted(*lines: str) -> str:
    shown = lines if len(lines) <= _MOST_LINES else (*lines[: _MOST_LINES - 1], "...")
    return '"' + "\\n".join(map(_escaped, shown)) + '"'


def _escaped(line: str) -> str:
    """Graphviz expands backslash sequences and HTML entities even in a quoted label."""
    short = line if len(line) <= _LONGEST_LINE else line[:_LONGEST_LINE] + "..."
    printable = "".join(character if character.isprintable() else " " for character in short)
    return printable.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")
