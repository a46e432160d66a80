"""The model down to a depth, in the form of `graph_view`, for a picture in which nothing can be opened."""

from __future__ import annotations

from typing import Any

from nnef_lsp._insight.block_graph.roles import HIDDEN_KINDS
from nnef_lsp._wording import counted

_GATHERED_KINDS = {"inputs": "input", "outputs": "output"}


def folded_view(graph: dict[str, Any], depth: int) -> dict[str, Any]:
    """Takes the result of `block_graph`. A block at `depth` becomes one node, and those around it become clusters."""
    clusters, closed = _split_at(graph["blocks"], depth)
    groups: dict[str, list[dict[str, Any]]] = {}
    holders: dict[int, str] = {}
    for position, node in enumerate(graph["nodes"]):
        if node["kind"] not in HIDDEN_KINDS:
            holders[position] = _block_id(closed[node["block"]]) if node["block"] in closed else str(position)
            groups.setdefault(holders[position], []).append(node)
    nodes = {}
    for holder, members in groups.items():
        block = closed.get(members[0]["block"])
        fields = _statement_fields(members[0]) if block is None else _block_fields(graph["blocks"][block], members)
        nodes[holder] = {"id": holder, **fields}
    for fault in sorted(graph["faults"], key=lambda fault: fault["severity"] != "error"):
        if fault["node"] in holders and "severity" not in (node := nodes[holders[fault["node"]]]):
            node.update(severity=fault["severity"], message=fault["message"])
    edges = {}
    for edge in graph["edges"]:
        source, target = holders.get(edge["origin"]), holders.get(edge["target"])
        if source and target and source != target:
            ends = {"source": source, "target": target}
            edges[source, target, edge["tensor"]] = {**ends, "tensor": edge["tensor"], "shape": edge["shape"]}
    return {
        "name": graph["name"],
        "total": len(nodes),
        "nodes": list(nodes.values()),
        "edges": list(edges.values()),
        "clusters": clusters,
    }


def _split_at(blocks: list[dict[str, Any]], depth: int) -> tuple[list[dict[str, Any]], dict[int, int]]:
    """The clusters, and for each other block the position of the outermost closed block that it is, or is in."""
    clusters = []
    closed: dict[int, int] = {}
    depths: dict[int | None, int] = {None: 0}
    for position, block in enumerate(blocks):
        depths[position] = depths[block["parent"]] + 1
        if depths[position] >= depth or block["kind"] in _GATHERED_KINDS:
            closed[position] = closed.get(block["parent"], position)
        else:
            clusters.append({"id": _block_id(position), "label": _title(block), "cluster": _cluster(block["parent"])})
    return clusters, closed


def _statement_fields(node: dict[str, Any]) -> dict[str, Any]:
    return {
        "label": node["module"] or node["label"],
        **{field: node[field] for field in ("operation", "line", "endLine", "kind")},
        "weights": [{"name": weight["name"], "shape": weight["shape"]} for weight in node["weights"]],
        "cluster": _cluster(node["block"]),
    }


def _block_fields(block: dict[str, Any], members: list[dict[str, Any]]) -> dict[str, Any]:
    return {
        "label": _title(block),
        "operation": "" if block["kind"] in _GATHERED_KINDS else counted(len(members), "operation"),
        "line": min(member["line"] for member in members),
        "endLine": max(member["endLine"] for member in members),
        "kind": _GATHERED_KINDS.get(block["kind"], "block"),
        "weights": [],
        "cluster": _cluster(block["parent"]),
    }


def _title(block: dict[str, Any]) -> str:
    return f"{block['label']}, ×{block['repeats']}" if block["repeats"] > 1 else str(block["label"])


def _block_id(position: int) -> str:
    return f"block{position}"


def _cluster(position: int | None) -> str | None:
    return None if position is None else _block_id(position)
