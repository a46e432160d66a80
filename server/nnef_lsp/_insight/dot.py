"""A graph in Graphviz's language, DOT."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from nnef_lsp._wording import counted

_FAULT_COLOURS = {"error": "red", "warning": "orange"}
_STYLES = {"input": 'style="rounded,bold"', "output": 'style="rounded,bold"', "block": "shape=box3d"}
_LONGEST_LINE = 200
"""Graphviz refuses a string of more than 16,384 bytes, and a far shorter one already spoils the drawing."""
_MOST_LINES = 16
_INDENT = "    "


def dot_lines(view: dict[str, Any]) -> Iterator[str]:
    """Takes the result of `graph_view` or of `folded_view`."""
    is_folded = "clusters" in view
    yield f"digraph {_quoted(view['name'])} {{"
    yield '    node [shape=box, fontname="Helvetica"];'
    yield '    edge [fontname="Helvetica", fontsize=10];'
    if is_folded:
        yield '    graph [fontname="Helvetica", labeljust=l, style=rounded];'
    contents = defaultdict(list)
    for part in (*view["nodes"], *view.get("clusters", ())):
        contents[part.get("cluster")].append(part)
    yield from _cluster_lines(contents, None, _INDENT)
    for edge in _bundled(view["edges"]) if is_folded else view["edges"]:
        yield f"    {_quoted(edge['source'])} -> {_quoted(edge['target'])} [label={_quoted(edge['shape'])}];"
    yield "}"


def _cluster_lines(contents: dict[str | None, list[dict[str, Any]]], cluster: str | None, indent: str) -> Iterator[str]:
    for part in contents[cluster]:
        if "kind" in part:
            yield indent + _node_line(part)
        else:
            yield f"{indent}subgraph cluster_{part['id']} {{"
            yield f"{indent}{_INDENT}label={_quoted(part['label'])};"
            yield from _cluster_lines(contents, part["id"], indent + _INDENT)
            yield f"{indent}}}"


def _node_line(node: dict[str, Any]) -> str:
    operation = [node["operation"]] if node["operation"] else []
    weights = [f"{weight['name']}: {weight['shape']}" for weight in node["weights"]]
    attributes = [f"label={_quoted(node['label'], *operation, *weights)}"]
    if node["kind"] in _STYLES:
        attributes.append(_STYLES[node["kind"]])
    if "severity" in node:
        attributes += f"color={_FAULT_COLOURS[node['severity']]}", f"tooltip={_quoted(node['message'])}"
    return f"{_quoted(node['id'])} [{', '.join(attributes)}];"


def _bundled(edges: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    """One edge for all that join the same two nodes, such as the caches of forty layers."""
    bundles = defaultdict(list)
    for edge in edges:
        bundles[edge["source"], edge["target"]].append(edge["shape"])
    for (source, target), shapes in bundles.items():
        alike = shapes[0] if len(shapes) == 1 else f"{len(shapes)} × {shapes[0]}"
        text = alike if len(set(shapes)) == 1 else counted(len(shapes), "tensor")
        yield {"source": source, "target": target, "shape": text}


def _quoted(*lines: str) -> str:
    shown = lines if len(lines) <= _MOST_LINES else (*lines[: _MOST_LINES - 1], "...")
    return '"' + "\\n".join(map(_escaped, shown)) + '"'


def _escaped(line: str) -> str:
    """Graphviz expands backslash sequences and HTML entities even in a quoted label."""
    short = line if len(line) <= _LONGEST_LINE else line[:_LONGEST_LINE] + "..."
    printable = "".join(character if character.isprintable() else " " for character in short)
    return printable.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")
