"""The graph as nodes and edges, for drawing. A node is a statement; weights are folded into those that read them."""

from __future__ import annotations

from bisect import bisect_left
from typing import Any

from nnef_lsp._analysis import Analysis, Diagnostic
from nnef_lsp._dims import show_shape
from nnef_lsp._syntax import tree
from nnef_lsp._syntax.statement import Statement

_MOST_DIAGNOSTICS = 2_000


def graph_view(analysis: Analysis, line: int | None = None, limit: int | None = None) -> dict[str, Any]:
    """JSON values. With more than `limit` nodes, it has those that are written nearest to `line`, or the first."""
    outputs = {analysis.definition(name) for name in analysis.outputs}
    weights = _folded_weights(analysis) - outputs
    statements = analysis.document.statements
    indices = [index for index in analysis.body if statements[index].form.targets and index not in weights]
    shown = indices if limit is None else _nearest(analysis, indices, line or 0, max(limit, 0))
    faults = _gravest_by_statement(analysis)
    nodes: dict[int, dict[str, Any]] = {}
    edges = []
    for index in shown:
        node = nodes[index] = _node(analysis, index, index in outputs)
        own_faults = [faults.get(index)]
        for name, source in _sources(analysis, index).items():
            shape = analysis.assigned(source)[name].shape
            text = "?" if shape is None else show_shape(shape)
            if source in weights:
                node["weights"].append({"name": name, "shape": text})
                own_faults.append(faults.get(source))
            elif source in nodes:
                edges.append({"source": str(source), "target": str(index), "tensor": name, "shape": text})
        if fault := min(filter(None, own_faults), key=lambda found: found.severity != "error", default=None):
            node.update(severity=fault.severity, message=fault.message)
    name = analysis.outline.graph.name if analysis.outline.graph else ""
    return {"name": name, "total": len(indices), "nodes": list(nodes.values()), "edges": edges}


def _folded_weights(analysis: Analysis) -> set[int | None]:
    """The weights that something reads. The others would vanish if they were folded."""
    statements = analysis.document.statements[analysis.body.start : analysis.body.stop]
    read = {each.slots[slot] for each in statements if each.form.targets for slot in each.form.reads}
    return {
        index
        for index, each in zip(analysis.body, statements, strict=True)
        if _is_weight(each) and any(each.slots[slot] in read for slot in each.form.targets)
    }


def _is_weight(statement: Statement) -> bool:
    """tract writes a small weight as a literal."""
    form = statement.form
    return form.calls == {"variable"} or (form.tree is not None and not form.calls and not form.reads)


def _nearest(analysis: Analysis, indices: list[int], line: int, limit: int) -> list[int]:
    document = analysis.document
    middle = bisect_left(indices, document.index_at(document.offset(line, 0)))
    first = max(min(middle - limit // 2, len(indices) - limit), 0)
    return indices[first : first + limit]


def _gravest_by_statement(analysis: Analysis) -> dict[int, Diagnostic]:
    faults: dict[int, Diagnostic] = {}
    for found in sorted(analysis.worst_diagnostics(_MOST_DIAGNOSTICS)[0], key=lambda found: found.severity != "error"):
        if found.severity in ("error", "warning") and not found.in_quant:
            faults.setdefault(analysis.document.index_at(found.start), found)
    return faults


def _sources(analysis: Analysis, index: int) -> dict[str, int]:
    statement = analysis.document.statements[index]
    names = (statement.slots[slot] for slot in statement.form.reads)
    return {name: source for name in names if (source := analysis.definition(name, index)) is not None}


def _node(analysis: Analysis, index: int, is_output: bool) -> dict[str, Any]:
    document = analysis.document
    statement = document.statements[index]
    start, end = document.code_span(index)
    is_input = not statement.form.calls.isdisjoint(analysis.dialect.input_operations)
    return {
        "id": str(index),
        "label": ", ".join(statement.slots[slot] for slot in statement.form.targets),
        "operation": _operation(statement),
        "line": document.position(start)[0],
        "endLine": document.position(end)[0],
        "kind": "input" if is_input else "output" if is_output else "operation",
        "weights": [],
    }


def _operation(statement: Statement) -> str:
    """The outermost call or operator."""
    value = statement.form.tree.value if isinstance(statement.form.tree, tree.Assignment) else None
    while isinstance(value, tree.Parentheses):
        value = value.inner
    match value:
        case tree.Call():
            return value.name.text
        case tree.Unary() | tree.Binary():
            return value.operator.text
    return ", ".join(sorted(statement.form.calls)) or "="
