"""A lowered graph in the form in which it is compared: without names, copies or nesting."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping
from typing import Literal, NamedTuple, TypeAlias

from nnef_lsp._analysis import called_by
from nnef_lsp._dims import Dim, Poly, substitute
from nnef_lsp._insight.diff.texts import fragment_texts, text_without_names
from nnef_lsp._ir.graph import LITERAL, LoweredGraph, Step, TensorRef
from nnef_lsp._ir.queries import known_ahead
from nnef_lsp._ops.names import COPY
from nnef_lsp._ops.nested import same_kind_of_sequence
from nnef_lsp._ops.tract.scan import scan_name
from nnef_lsp._ops.values import Shape

NodeRole: TypeAlias = Literal["input", "output", "weight", "parameter", "operation"]
"""A `parameter` is an input of a loop's body or of a submodel."""

TENSOR = ...
"""Stands for a tensor among a node's arguments. The node's edges say which."""
EITHER_OPERAND = "operand"
"""The one parameter of an operation whose two operands can change places."""
QUANTISERS = "graph.quant"
"""Among a node's arguments, a `ResultQuantiser` for each result that has one."""
RESOURCE = "<resource>"
"""Among a node's arguments, the items that it reads from a JSON file."""


class WeightLabel(NamedTuple):
    """Tells the file of a weight."""

    submodels: tuple[str, ...]
    """The labels of the submodels that hold it, the outermost first."""
    label: str


class ResultQuantiser(NamedTuple):
    """What `graph.quant` says of one result of a step."""

    result: int
    operation: str
    arguments: tuple[tuple[str, object], ...]
    fragments: Hashable
    """The text of the operation, if the model defines it."""


class DiffEdge(NamedTuple):
    """One operand of a node."""

    parameter: str
    position: int
    """Among the tensors of that parameter."""
    source: DiffNode
    result: int
    copied_in: int | None
    """The statement of the first copy that the tensor passed through."""


class DiffNode:
    """One step, or one output of the graph. It is equal only to itself."""

    __slots__ = (
        "arguments",
        "edges",
        "form",
        "is_constant",
        "is_literal",
        "is_live",
        "name",
        "operation",
        "readers",
        "role",
        "statement",
        "step",
        "value",
        "weight",
    )

    def __init__(self, role: NodeRole, name: str, step: Step | None, statement: int) -> None:
        self.role, self.name, self.step, self.statement = role, name, step, statement
        self.operation = step.operation if step and role == "operation" else f"<{role}>"
        self.arguments: dict[str, object] = {}
        self.edges: list[DiffEdge] = []
        self.readers: list[tuple[DiffEdge, DiffNode]] = []
        self.weight: WeightLabel | None = None
        self.form = 0
        """Equal in both graphs for nodes of one operation and equal arguments."""
        self.value = 0
        """Equal in both graphs for nodes that are sure to compute the same."""
        self.is_constant = False
        """Whether it is computed from weights and literals alone."""
        self.is_literal = False
        """Whether it is numbers of the text, which were at most rearranged."""
        self.is_live = False
        """Whether an output or a state depends on it."""

    @property
    def results(self) -> tuple[TensorRef, ...]:
        return self.step.results if self.step else ()

    @property
    def is_opaque(self) -> bool:
        return self.step is not None and self.step.failure is not None

    @property
    def is_update(self) -> bool:
        return self.step is not None and self.step.traits.updates_variable

    def __repr__(self) -> str:
        return f"DiffNode({self.name!r}, {self.operation!r})"


def weight_labels(graph: LoweredGraph, submodels: tuple[str, ...] = ()) -> Iterator[WeightLabel]:
    for step in graph.steps:
        if step.body:
            yield from weight_labels(step.body, _submodels_below(step, submodels))
        else:
            yield from (WeightLabel(submodels, weight.label) for weight in step.weights)


def inputs_of(graph: LoweredGraph) -> dict[str, TensorRef]:
    """In the order in which they are passed. The graph does not list those whose statements do not parse."""
    broken = [result for step in graph.steps if step.failure and step.traits.is_input for result in step.results[:1]]
    inputs = {**graph.inputs, **{result.identifier or result.name: result for result in broken}}
    header = graph.definitions.inputs if graph.definitions and graph.dialect.header_orders_inputs else ()
    return {name: inputs[name] for name in (*header, *inputs) if name in inputs}


def _submodels_below(step: Step, submodels: tuple[str, ...]) -> tuple[str, ...]:
    return submodels if step.is_loop else (*submodels, str(step.arguments["label"]))


class NodeGraph:
    """The nodes of one model, each after its operands. The bodies of loops and submodels are written out in place.

    Both models share `numbers`. `digests` has what the weights' files hold, `input_numbers` is equal for the inputs
    that correspond, and `symbols` renames this model's symbols to those of the other.
    """

    def __init__(
        self,
        graph: LoweredGraph,
        numbers: dict[Hashable, int],
        digests: Mapping[WeightLabel, Hashable],
        input_numbers: Mapping[str, Hashable],
        symbols: Mapping[str, Dim],
    ) -> None:
        self.graph, self.digests, self.symbols = graph, digests, symbols
        self._numbers, self._input_numbers = numbers, input_numbers
        self._sources: dict[TensorRef, tuple[DiffNode, int, int | None]] = {}
        self._states: set[TensorRef] = set()
        """The variables that a run updates. Two of them are not alike for starting from equal values."""
        self.nodes: list[DiffNode] = []
        self.is_broken = any(step.failure or step.lacks_operand for step in graph.steps)
        self._add_steps(graph, (), None)
        self.inputs = {name: self._sources[tensor][0] for name, tensor in graph.derived(inputs_of).items()}
        self.outputs = {name: self._add_output(name, tensor) for name, tensor in graph.outputs.items()}

    def shape_of(self, tensor: TensorRef) -> Shape | None:
        """In the symbols that both models share."""
        shape = tensor.inferred.shape
        return tuple([substitute(each, self.symbols) for each in shape]) if shape and self.symbols else shape

    def renamed(self, value: object) -> object:
        """An attribute in the symbols that both models share."""
        if isinstance(value, tuple) and self.symbols:
            return same_kind_of_sequence(value, map(self.renamed, value))
        return substitute(value, self.symbols) if isinstance(value, Poly) else value

    def sole_call(self, statement: int) -> str | None:
        """The operation or fragment that a statement calls, if it calls only one."""
        calls = self.graph.document.statements[statement].form.calls
        return min(calls) if len(calls) == 1 else None

    def text_around_tensors(self, statement: int) -> Hashable:
        """All of a statement but the names of its tensors, with the fragments that it reaches."""
        written = self.graph.document.statements[statement]
        tokens = tuple(token for token in text_without_names([written]) if isinstance(token, str))
        return tokens, fragment_texts(self.graph, called_by(written))

    def find_live(self, *, trusts_edges: bool) -> None:
        """An error can hide an edge, so without `trusts_edges` all that is computed from the inputs counts as live."""
        for node in reversed(self.nodes):
            is_end = node.role in ("input", "output") or node.is_update
            if node.is_live or is_end or not (trusts_edges or node.is_constant):
                node.is_live = True
                for edge in node.edges:
                    edge.source.is_live = True

    def _add_steps(self, graph: LoweredGraph, submodels: tuple[str, ...], outer: int | None) -> None:
        """`outer` is the statement of the loop or submodel whose body this is."""
        inputs = set(graph.derived(inputs_of).values())
        for step in _without_spent_extents(graph):
            statement, traits = step.statement if outer is None else outer, step.traits
            if step.operation == COPY and step.operands and not step.failure and not _quantiser(graph, step):
                source, result, copied_in = self._sources[step.operands[0]]
                self._sources[step.results[0]] = source, result, statement if copied_in is None else copied_in
                continue
            name = step.results[0].name if step.results else step.operation
            if not inputs.isdisjoint(step.results):
                node = DiffNode("input" if outer is None else "parameter", name, step, statement)
                if step.failure:
                    node.arguments["text"] = self._opaque_text(step, graph, submodels)
            elif traits.is_variable and step.weights:
                node = DiffNode("weight", name, step, statement)
                node.weight = WeightLabel(submodels, step.weights[0].label)
                node.arguments["shape"] = self.shape_of(step.results[0])
                self._states.update(it for it in step.results if it not in graph.derived(known_ahead).constants)
            else:
                node = DiffNode("operation", name, step, statement)
                self._read_arguments(node, step, graph, submodels)
            if graph.quantisers and (quantiser := _quantiser(graph, step)):
                node.arguments[QUANTISERS] = quantiser
            self._add(node)

    def _opaque_text(self, step: Step, graph: LoweredGraph, submodels: tuple[str, ...]) -> Hashable:
        """With the fragments and the weights that the statement hides."""
        statement = graph.document.statements[step.statement]
        weights = [self.digests.get(WeightLabel(submodels, weight.label)) for weight in step.weights]
        return text_without_names([statement]), fragment_texts(graph, called_by(statement)), *weights

    def _read_arguments(self, node: DiffNode, step: Step, graph: LoweredGraph, submodels: tuple[str, ...]) -> None:
        if step.failure:
            node.arguments["text"] = self._opaque_text(step, graph, submodels)
            given: Mapping[str, object] = {"operands": step.operands}
        elif step.body:
            given = self._add_body(step, step.body, submodels, node.statement)
        elif step.traits.commutes:
            first, second = step.arguments.values()
            given = {EITHER_OPERAND: (first, second) if isinstance(first, TensorRef) else (second, first)}
        elif step.traits.is_resource:
            given = {**step.arguments, RESOURCE: step.results[0].inferred.items}
        else:
            given = step.arguments
        for parameter, value in given.items():
            found: list[TensorRef] = []
            node.arguments[parameter] = self.renamed(_without_tensors(value, found))
            for position, tensor in enumerate(found):
                place = 0 if parameter == EITHER_OPERAND else position
                node.edges.append(DiffEdge(parameter, place, *self._sources[tensor]))

    def _add_body(
        self, step: Step, body: LoweredGraph, submodels: tuple[str, ...], statement: int
    ) -> dict[str, object]:
        """Returns the arguments of the step, with the body's tensors in the place of their names."""
        for name, tensor in body.inputs.items():
            if tensor not in body.producers:
                self._add(parameter := DiffNode("parameter", name, None, statement))
                self._sources[tensor] = parameter, 0, None
        self._add_steps(body, _submodels_below(step, submodels), statement)
        inner = {**body.inputs, **body.outputs}

        def resolved(value: object) -> object:
            if isinstance(value, str):
                return inner[name] if (name := scan_name(value, inner)) else value
            return tuple(map(resolved, value)) if isinstance(value, tuple) else value

        # The one argument that is a plain string names the fragment or the submodel.
        given = {name: resolved(value) for name, value in step.arguments.items() if not isinstance(value, str)}
        return given if step.is_loop else given | {"body": (*body.inputs.values(), *body.outputs.values())}

    def _add_output(self, name: str, tensor: TensorRef) -> DiffNode:
        node = DiffNode("output", name, None, self.graph.producers[tensor].statement)
        node.edges.append(DiffEdge("", 0, *self._sources[tensor]))
        self._add(node)
        return node

    def _add(self, node: DiffNode) -> None:
        node.form = self._number((node.operation, *node.arguments.items()))
        node.value = self._number((node.form, self._content(node)))
        is_computed = node.role == "operation" and all(edge.source.is_constant for edge in node.edges)
        node.is_constant = node.role == "weight" or (is_computed and not node.is_opaque)
        computes_nothing = node.operation == LITERAL or (node.step is not None and node.step.traits.family == "layout")
        node.is_literal = is_computed and computes_nothing and all(edge.source.is_literal for edge in node.edges)
        for edge in node.edges:
            edge.source.readers.append((edge, node))
        for index, result in enumerate(node.results):
            self._sources[result] = node, index, None
        self.nodes.append(node)

    def _content(self, node: DiffNode) -> Hashable:
        """What decides a node's value, beside its form."""
        if node.weight and self._states.isdisjoint(node.results):
            submodels, label = node.weight
            return self.digests.get(node.weight) or (self, submodels, self.graph.dialect.label_key(label))
        if node.role == "input":
            return self._input_numbers.get(node.name, node)
        step = node.step
        if node.role != "operation" or step is None or step.traits.varies or step.traits.is_input or step.failure:
            return node
        return node.results[0].inferred.type if node.results else None, *sorted(
            [(edge.parameter, edge.position, edge.source.value, edge.result) for edge in node.edges]
        )

    def _number(self, key: Hashable) -> int:
        return self._numbers.setdefault(key, len(self._numbers))


def _without_spent_extents(graph: LoweredGraph) -> list[Step]:
    """Arithmetic on extents that only gave attributes their values is compared in those attributes."""
    extents = graph.derived(known_ahead).extents
    wanted, kept = set(graph.outputs.values()), []
    for step in reversed(graph.steps):
        if not (step.results and extents.issuperset(step.results) and wanted.isdisjoint(step.results)):
            wanted.update(step.operands)
            kept.append(step)
    return kept[::-1]


def _quantiser(graph: LoweredGraph, step: Step) -> tuple[ResultQuantiser, ...]:
    return tuple(
        ResultQuantiser(at, it.operation, tuple(sorted(it.arguments.items())), fragment_texts(graph, [it.operation]))
        for at, result in enumerate(step.results)
        if (it := graph.quantisers.get(result.identifier or ""))
    )


def _without_tensors(value: object, found: list[TensorRef]) -> object:
    """Adds the tensors to `found`."""
    if type(value) is TensorRef:
        found.append(value)
        return TENSOR
    if isinstance(value, tuple) and not {int, float}.issuperset(map(type, value)):
        return same_kind_of_sequence(value, [_without_tensors(item, found) for item in value])
    return value
