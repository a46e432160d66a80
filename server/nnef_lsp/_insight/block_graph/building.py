"""Puts the nodes, edges, blocks and faults together, as JSON values."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from itertools import islice
from typing import Any, NamedTuple

from nnef_lsp._analysis import Analysis, Diagnostic
from nnef_lsp._dims import Dim, evaluate
from nnef_lsp._insight.activations import volume
from nnef_lsp._insight.block_graph.nesting import Frames
from nnef_lsp._insight.block_graph.roles import HIDDEN_KINDS, StatementRoles
from nnef_lsp._insight.blocks import blocks_of
from nnef_lsp._insight.graph_view import MOST_DIAGNOSTICS, shape_text, statement_node
from nnef_lsp._insight.shown_sizes import shown_sizes
from nnef_lsp._ir.graph import Step, TensorRef
from nnef_lsp._ir.lowering import MOST_STEPS_IN_AN_EDITOR, lower
from nnef_lsp._ir.queries import steps_with_loops

_LARGEST_FIGURE = 10**30
"""A reader of JSON may take a number that is much larger for infinity."""


class LastRun(NamedTuple):
    """What a run of the same text found."""

    findings: Sequence[Diagnostic]
    errors: Mapping[str, float]
    """The relative error of each tensor that it compared."""


def block_graph(analysis: Analysis, limit: int | None = None, run: LastRun | None = None) -> dict[str, Any]:
    """Of more than `limit` statements that are nodes, it has the first."""
    return _BlockGraphBuilder(analysis, limit, run or LastRun((), {})).graph()


class _BlockGraphBuilder:
    def __init__(self, analysis: Analysis, limit: int | None, run: LastRun) -> None:
        self._errors = run.errors
        self._analysis = analysis
        self._lowered = lower(analysis, MOST_STEPS_IN_AN_EDITOR)
        diagnostics = analysis.worst_diagnostics(MOST_DIAGNOSTICS)[0]
        known = {(found.code.name, found.start) for found in diagnostics}
        diagnostics = [*diagnostics, *(it for it in run.findings if (it.code.name, it.start) not in known)]
        self._faults = [found for found in diagnostics if found.severity in ("error", "warning")]
        faulty = {analysis.document.index_at(found.start) for found in self._faults if not found.in_quant}
        self._roles = StatementRoles(self._lowered, faulty)
        self._positions = {index: at for at, index in enumerate(islice(self._roles.kinds, limit))}
        """Where each statement that is a node stands in the list of nodes."""
        self._first_readers: dict[int, int] = {}
        """For each statement that is folded into nodes as a weight, the position of the first of those."""
        self._origins: dict[int, int] = {}
        """For the position of each alias, that of the node which computes its tensor."""
        self._counted_labels: set[str] = set()
        self._sizes = shown_sizes(analysis)
        self._number = cache(self._evaluated)
        self._shape = cache(lambda tensor: shape_text(analysis, self._roles.source(tensor), tensor))
        self._edges: list[dict[str, Any]] = []

    def graph(self) -> dict[str, Any]:
        analysis, kinds = self._analysis, self._roles.kinds
        frames = Frames(
            blocks_of(self._lowered), (index for index in self._positions if kinds[index] not in HIDDEN_KINDS)
        )
        nodes = [self._node(index, frames) for index in self._positions]
        # A weight counts where it is first read, but not in a node that is hidden if another reads it too.
        for index in sorted(self._positions, key=lambda index: kinds[index] in HIDDEN_KINDS):
            nodes[self._positions[index]]["parameters"] = self._new_parameters(index)
        for name, tensor in self._lowered.outputs.items():
            if (source := self._positions.get(self._roles.source(tensor))) is not None:
                self._connect(tensor, source, len(nodes))
                error = {"error": min(self._errors[name], _LARGEST_FIGURE)} if name in self._errors else {}
                nodes.append(_output_node(name, nodes[source]) | error)
        frames.untangle(nodes, self._edges)
        frames.gather("inputs", [node for node in nodes if node["kind"] == "input"])
        frames.gather("outputs", [node for node in nodes if node["kind"] == "output"])
        bound = {name: size for name, size in analysis.settings.sizes.items() if name in analysis.graph.symbols}
        return {
            "name": analysis.outline.graph.name if analysis.outline.graph else "",
            "omitted": len(kinds) - len(self._positions),
            "sizes": {**self._sizes, **bound},
            "blocks": frames.blocks,
            "nodes": nodes,
            "edges": self._edges,
            "faults": [self._fault(found) for found in self._faults],
        }

    def _node(self, index: int, frames: Frames) -> dict[str, Any]:
        roles, position = self._roles, self._positions[index]
        # This gives an edit the chance to end the walk.
        self._analysis.outcome(index)
        steps = roles.steps[index]
        node = statement_node(self._analysis, index, roles.kinds[index])
        for tensor in dict.fromkeys(self._lowered.mentions[index]):
            source = roles.source(tensor)
            if source in roles.weight_chains:
                node["weights"].append(self._weight(tensor, roles.weight_chains[source], position))
            else:
                origin = self._connect(tensor, self._positions[source], position)
                if node["kind"] == "alias":
                    self._origins[position] = origin
        if errors := [self._errors[it.name] for step in steps for it in step.results if it.name in self._errors]:
            node["error"] = min(max(errors), _LARGEST_FIGURE)
        main_step = next((step for step in steps if step.macs != 0), steps[-1])
        return node | {
            "family": main_step.traits.family,
            "block": frames.around(index),
            "module": None if node["kind"] in HIDDEN_KINDS else frames.module_of(index),
            "macs": self._total(step.macs for step in steps),
        }

    def _connect(self, tensor: TensorRef, source: int, target: int) -> int:
        """Adds an edge, and returns its origin."""
        origin, name = self._origins.get(source, source), tensor.identifier or tensor.name
        self._edges.append(
            {"source": source, "origin": origin, "target": target, "tensor": name, "shape": self._shape(tensor)}
        )
        return origin

    def _weight(self, tensor: TensorRef, chain: tuple[int, ...], reader: int) -> dict[str, Any]:
        """It is described as it is stored, before the casts and reshapes of the chain."""
        for index in chain:
            self._first_readers.setdefault(index, reader)
        stored = self._roles.steps[chain[0]][-1]
        tensor = tensor if len(chain) == 1 else stored.results[0]
        return {
            "name": tensor.identifier or tensor.name,
            "label": stored.weights[0].label if stored.weights else None,
            "shape": self._shape(tensor),
            "lines": [self._analysis.document.line_number(index) - 1 for index in chain],
        }

    def _new_parameters(self, index: int) -> int | None:
        """The items of the weights that a node reads and no node before it has. Those of one label are the same."""
        roles = self._roles
        chains = (roles.weight_chains.get(roles.source(tensor)) for tensor in self._lowered.mentions[index])
        steps: list[Step] = [
            *roles.steps[index],
            *(step for chain in chains if chain for step in roles.steps[chain[0]]),
        ]
        volumes = []
        for label, tensor in (weight for step in steps_with_loops(steps) for weight in step.weights):
            if (key := self._lowered.dialect.label_key(label)) not in self._counted_labels:
                self._counted_labels.add(key)
                volumes.append(volume(tensor.shape))
        return self._total(volumes)

    def _total(self, amounts: Iterable[Dim]) -> int | None:
        numbers = [self._number(amount) for amount in amounts]
        return None if None in numbers else sum(filter(None, numbers))

    def _evaluated(self, amount: Dim) -> int | None:
        number = evaluate(amount, self._sizes)
        return number if number is not None and 0 <= number <= _LARGEST_FIGURE else None

    def _fault(self, found: Diagnostic) -> dict[str, Any]:
        analysis = self._analysis
        document = analysis.quant if found.in_quant and analysis.quant else analysis.document
        index = -1 if found.in_quant else document.index_at(found.start)
        return {
            "severity": found.severity,
            "message": found.message,
            "line": document.position(found.start)[0],
            "inQuant": found.in_quant,
            "node": self._positions.get(index, self._first_readers.get(index)),
        }


def _output_node(name: str, source: Mapping[str, Any]) -> dict[str, Any]:
    """An output is a node of its own, so that it is in sight when the statement that computes it is not."""
    place = {"line": source["line"], "endLine": source["endLine"], "block": None, "module": None}
    return {
        "label": name,
        "operation": "",
        "kind": "output",
        "family": None,
        "weights": [],
        "parameters": 0,
        "macs": 0,
    } | place
