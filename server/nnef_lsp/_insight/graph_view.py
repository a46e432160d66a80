"""The graph as a flat list of nodes and edges. A node is a statement; weights are folded into those that read them.

`block_graph` has the same statements inside their blocks.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from itertools import groupby
from operator import attrgetter
from typing import Any

from nnef_lsp._analysis import Analysis, Diagnostic
from nnef_lsp._dims import show_shape
from nnef_lsp._ir.graph import LITERAL, LoweredGraph, Step, TensorRef
from nnef_lsp._ir.lowering import MOST_STEPS_IN_AN_EDITOR, lower
from nnef_lsp._syntax import tree
from nnef_lsp._syntax.statement import Statement

MOST_DIAGNOSTICS = 2_000


def graph_view(analysis: Analysis, line: int | None = None, limit: int | None = None) -> dict[str, Any]:
    """JSON values. With more than `limit` nodes, it has those that are written nearest to `line`, or the first."""
    lowered = lower(analysis, MOST_STEPS_IN_AN_EDITOR)
    steps = {index: list(group) for index, group in groupby(lowered.steps, attrgetter("statement"))}
    outputs = {lowered.producers[tensor].statement for tensor in lowered.outputs.values()}
    weights = _folded_weights(lowered, steps) - outputs
    indices = [index for index, own in steps.items() if index not in weights and any(step.results for step in own)]
    shown = indices if limit is None else _nearest(analysis, indices, line or 0, max(limit, 0))
    faults = _gravest_by_statement(analysis)
    nodes: dict[int, dict[str, Any]] = {}
    edges = []
    for index in shown:
        is_input = any(step.traits.is_input for step in steps[index])
        kind = "input" if is_input else "output" if index in outputs else "operation"
        node = nodes[index] = {"id": str(index), **statement_node(analysis, index, kind)}
        own_faults = [faults.get(index)]
        for tensor in dict.fromkeys(lowered.mentions[index]):
            source, name = lowered.producers[tensor].statement, tensor.identifier or tensor.name
            text = shape_text(analysis, source, tensor)
            if source in weights:
                node["weights"].append({"name": name, "shape": text})
                own_faults.append(faults.get(source))
            elif source in nodes:
                edges.append({"source": str(source), "target": str(index), "tensor": name, "shape": text})
        if fault := min(filter(None, own_faults), key=lambda found: found.severity != "error", default=None):
            node.update(severity=fault.severity, message=fault.message)
    name = analysis.outline.graph.name if analysis.outline.graph else ""
    return {"name": name, "total": len(indices), "nodes": list(nodes.values()), "edges": edges}


def shape_text(analysis: Analysis, statement: int, tensor: TensorRef) -> str:
    """The shape of a tensor that a statement assigns, as its hint has it."""
    shape = analysis.assigned(statement).get(tensor.identifier or tensor.name, tensor.inferred).shape
    return "?" if shape is None else show_shape(shape)


def _folded_weights(lowered: LoweredGraph, steps: Mapping[int, Sequence[Step]]) -> set[int]:
    """The statements that only give a weight, which something reads. The others would vanish if they were folded."""
    read = {lowered.producers[tensor].statement for tensors in lowered.mentions.values() for tensor in tensors}
    return {index for index in read if not lowered.mentions[index] and all(map(is_weight, steps[index]))}


def is_weight(step: Step) -> bool:
    """tract writes a small weight as a literal."""
    return step.traits.is_variable or (step.operation == LITERAL and not step.reads_symbol)


def _nearest(analysis: Analysis, indices: list[int], line: int, limit: int) -> list[int]:
    document = analysis.document
    middle = bisect_left(indices, document.index_at(document.offset(line, 0)))
    first = max(min(middle - limit // 2, len(indices) - limit), 0)
    return indices[first : first + limit]


def _gravest_by_statement(analysis: Analysis) -> dict[int, Diagnostic]:
    faults: dict[int, Diagnostic] = {}
    for found in sorted(analysis.worst_diagnostics(MOST_DIAGNOSTICS)[0], key=lambda found: found.severity != "error"):
        if found.severity in ("error", "warning") and not found.in_quant:
            faults.setdefault(analysis.document.index_at(found.start), found)
    return faults


def statement_node(analysis: Analysis, index: int, kind: str) -> dict[str, Any]:
    """The fields that a node has in both forms of the graph."""
    document = analysis.document
    statement = document.statements[index]
    start, end = document.code_span(index)
    return {
        "label": ", ".join(statement.slots[slot] for slot in statement.form.targets),
        "operation": _operation(statement),
        "line": document.position(start)[0],
        "endLine": document.position(end)[0],
        "kind": kind,
        "weights": [],
    }


def _operation(statement: Statement) -> str:
    """The outermost call or operator."""
    value = tree.unwrapped(root.value) if isinstance(root := statement.form.tree, tree.Assignment) else None
    match value:
        case tree.Call():
            return value.name.text
        case tree.Unary() | tree.Binary():
            return value.operator.text
    return ", ".join(sorted(statement.form.calls)) or "="
