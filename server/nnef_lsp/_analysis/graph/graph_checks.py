"""The rules that tie statements of the graph together: inputs, outputs, repeated names, labels and updates."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise

from nnef_lsp._analysis.definitions.file_scope import Definitions
from nnef_lsp._analysis.definitions.form_summary import summary_of, target_nodes
from nnef_lsp._analysis.diagnostics import Finding, Placed, has_error
from nnef_lsp._analysis.evaluate.statement_outcomes import label_of
from nnef_lsp._analysis.graph.incremental import IncrementalGraph
from nnef_lsp._analysis.graph.needed_faults import with_needs_decided
from nnef_lsp._analysis.outcomes import GraphState, Order, visible
from nnef_lsp._analysis.static.binding import bind
from nnef_lsp._analysis.static.headers import graph_header_faults
from nnef_lsp._analysis.static.spelling_rules import keyword_faults
from nnef_lsp._analysis.static.types import can_cast, describe, type_of, understood
from nnef_lsp._codes import language as codes
from nnef_lsp._dims import UNKNOWN, show_shape
from nnef_lsp._ops.values import Tensor
from nnef_lsp._syntax.statement import Statement
from nnef_lsp._syntax.tree import KEYWORDS, Call, Header, Name, unwrapped


class GraphChecks:
    """Collects the findings of a graph: those of single statements, and those that compare several."""

    def __init__(
        self, graph: IncrementalGraph, state: GraphState, definitions: Definitions, header: Statement, is_closed: bool
    ) -> None:
        self.graph = graph
        self.state = state
        self.definitions = definitions
        self.header = header
        self.is_closed = is_closed

    def findings(self) -> list[tuple[int, Finding]]:
        graph, is_strict = self.graph, self.definitions.dialect.checks_statically
        found = [(order, each) for order in graph.flagged for each in graph.outcomes[order].findings]
        found = with_needs_decided(graph, self.definitions.outputs, found)
        found += [*self.state.judgement.findings, *self._repeated_names(), *self._labels()]
        if is_strict:
            found += [*self._keywords(), *self._updates()]
        on_header: list[Finding] = []
        if isinstance(tree := self.header.form.tree, Header):
            found += self._unused()
            on_header += self._outputs(tree)
            if is_strict:
                found = [each for each in found if not self._reads_missing_input(*each)]
                found += self._externals()
                is_empty = self.is_closed and not graph.statements
                on_header += [*graph_header_faults(self.header, tree, is_empty), *self._inputs(tree)]
        index = self.state.index_of
        return [(self.state.first - 1, each) for each in on_header] + [(index(order), each) for order, each in found]

    def _on_name(self, order: Order, position: int, finding: Finding) -> Iterator[tuple[Order, Finding]]:
        """Puts a finding on an assigned name, unless the statement is broken."""
        if targets := target_nodes(self.graph.statement(order)):
            yield order, finding._replace(at=targets[position], subjects=(targets[position],))

    def _related(self, order: Order, position: int, message: str) -> tuple[Placed, ...]:
        places = self._on_name(order, position, Finding(codes.DUPLICATE_NAME, message))
        return tuple(Placed(self.graph.statement(order), finding) for _, finding in places)

    def _outputs(self, header: Header) -> Iterator[Finding]:
        for name in (result.name for result in header.results):
            if self.header.slots[name.slot] not in self.graph.assigned and not self._might_assign():
                yield Finding(codes.UNASSIGNED_RESULT, "the graph never assigns its result `{0}`", name, (name,))

    def _might_assign(self) -> bool:
        """Whether the body is unfinished, or has a statement so broken that it might assign anything."""
        if not self.is_closed or (self.definitions.dialect.checks_statically and not self.graph.statements):
            return True
        return any(each.form.tree is None and not each.form.targets for each in self.graph.statements)

    def _reads_missing_input(self, order: Order, finding: Finding) -> bool:
        """Whether it is about reading an input that nothing defines, which is reported once, in the header."""
        if finding.code is not codes.UNDEFINED_NAME or not isinstance(finding.at, Name):
            return False
        name = self.graph.statement(order).slots[finding.at.slot]
        return name in self.definitions.inputs and name not in self.graph.assigned

    def _inputs(self, header: Header) -> Iterator[Finding]:
        for parameter in (*header.parameters, *header.results):
            name, text = parameter.name, self.header.slots[parameter.name.slot]
            value = self.state.value(text)
            if value is None and parameter in header.parameters and text in self.definitions.inputs:
                if not self._might_assign() and text not in self.definitions.outputs:
                    message = "no statement defines the input `{0}`"
                    yield Finding(codes.INPUT_MISMATCH, message, name, (name,), help="define it with `external`")
            elif parameter.type and parameter.type.type.kind == "tensor" and isinstance(value, Tensor):
                actual = type_of(value)
                if not can_cast(actual, understood(parameter.type.type)):
                    yield Finding(codes.TYPE_MISMATCH, f"`{{0}}` is {describe(actual)}", parameter.type, (name,))

    def _externals(self) -> Iterator[tuple[Order, Finding]]:
        graph, inputs = self.graph, self.definitions.inputs
        for order, position in [graph.assigned[name][0] for name in inputs if name in graph.assigned]:
            if order not in self.state.input_orders and graph.outcomes[order].values[position] is not UNKNOWN:
                message = "`{0}` is an input of the graph, so `external` has to define it"
                yield from self._on_name(order, position, Finding(codes.INPUT_MISMATCH, message))
        for order in self.state.input_orders:
            statement = graph.statement(order)
            if len(targets := statement.form.targets) == 1 and statement.slots[targets[0]] not in inputs:
                message = "`{0}` is external, so the graph's header has to list it as an input"
                yield from self._on_name(order, 0, Finding(codes.INPUT_MISMATCH, message))
        for name in self.definitions.parameters:
            for order, position in graph.assigned.get(name, ()):
                message = "`{0}` is a size parameter of the graph, which cannot be assigned"
                yield from self._on_name(order, position, Finding(codes.DUPLICATE_NAME, message))

    def _keywords(self) -> Iterator[tuple[Order, Finding]]:
        for order in {order for name in KEYWORDS for order, _ in self.graph.assigned.get(name, ())}:
            statement = self.graph.statement(order)
            yield from ((order, each) for each in keyword_faults(statement, target_nodes(statement)))

    def _repeated_names(self) -> Iterator[tuple[Order, Finding]]:
        for name in self.graph.reassigned:
            places = self.graph.assigned[name]
            for before, after in pairwise(places):
                if not self.definitions.dialect.last_assignment_wins:
                    related = self._related(*places[0], "first assigned here")
                    finding = Finding(codes.DUPLICATE_NAME, "`{0}` is already assigned", related=related)
                    yield from self._on_name(*after, finding)
                elif not self._are_alike(before, after, depth=3) and not self._is_made_from(after[0], before):
                    message = "`{0}` is assigned again, with a different value"
                    related = self._related(*before, "its earlier value")
                    yield from self._on_name(*after, Finding(codes.REASSIGNED_NAME, message, related=related))

    def _is_made_from(self, order: Order, earlier: tuple[Order, int], through_alias: bool = True) -> bool:
        """Whether a statement reads an earlier value, as `x = f(x)` does, or `t = f(x); x = t` through `t`."""
        statement = self.graph.statement(order)
        sources = [self._source(name, order) for name in statement.read_names]
        if earlier in sources:
            return True
        is_alias = through_alias and len(sources) == 1 and not statement.form.calls
        return is_alias and sources[0] is not None and self._is_made_from(sources[0][0], earlier, False)

    def _are_alike(self, first: tuple[Order, int], second: tuple[Order, int], depth: int) -> bool:
        """Whether two assignments give one value: known and equal items, or the same call on the same tensors."""
        graph = self.graph
        value, other = (graph.outcomes[order].values[position] for order, position in (first, second))
        if first == second or _is_in_doubt(value) or _is_in_doubt(other):
            return True
        if value == other and isinstance(value, Tensor) and value.items and UNKNOWN not in value.items:
            return True
        one, two = graph.statement(first[0]), graph.statement(second[0])
        if (
            one.form is not two.form
            or first[1] != second[1]
            or any(one.slots[at] != two.slots[at] for at in one.form.literals)
        ):
            return False
        for names in zip(one.read_names, two.read_names, strict=True):
            sources = [self._source(name, at[0]) for name, at in zip(names, (first, second), strict=True)]
            if sources[0] and sources[1] and depth:
                # If both read a name that was reassigned in between, the warning belongs to that reassignment.
                is_repeat = names[0] == names[1] and sources[1] != first
                if not is_repeat and not self._are_alike(sources[0], sources[1], depth - 1):
                    return False
            elif names[0] != names[1]:
                return False
        return True

    def _source(self, name: str, reader: Order) -> tuple[Order, int] | None:
        places = self.graph.assigned.get(name)
        return visible(places, reader, self.graph.last_wins) if places else None

    def _labels(self) -> Iterator[tuple[Order, Finding]]:
        graph, label_key = self.graph, self.definitions.dialect.label_key
        for label in graph.shared_labels:
            users = [
                (order, variable)
                for order in sorted(set(graph.labelled[label]))
                for variable in graph.outcomes[order].variables
                if label_key(label_of(graph.statement(order), variable)) == label and variable.tensor.shape is not None
            ]
            for order, variable in users[1:]:
                first, shape = users[0][1], variable.tensor.shape
                if shape != first.tensor.shape and UNKNOWN not in (*(shape or ()), *(first.tensor.shape or ())):
                    message = (
                        f"{{0}} has the shape {show_shape(shape)} here, but {show_shape(first.tensor.shape)} above"
                    )
                    earlier = Placed(
                        graph.statement(users[0][0]), Finding(codes.LABEL_CLASH, "the same label", first.at)
                    )
                    yield order, Finding(codes.LABEL_CLASH, message, variable.at, (variable.at,), related=(earlier,))

    def _updates(self) -> Iterator[tuple[Order, Finding]]:
        if "update" in self.definitions.fragments:
            return
        updated: dict[str, Placed] = {}
        for order in sorted(self.graph.updating):
            statement = self.graph.statement(order)
            for call in summary_of(statement.form).updates:
                yield from ((order, each) for each in self._update(order, statement, call, updated))

    def _update(self, order: Order, statement: Statement, call: Call, updated: dict[str, Placed]) -> Iterator[Finding]:
        operation = self.definitions.callee("update")
        argument = bind(call, operation, self.definitions.dialect).arguments[0] if operation else None
        if argument is None:
            return
        target = unwrapped(argument.value)
        name = statement.slots[target.slot] if isinstance(target, Name) else ""
        source = self._source(name, order)
        if name and (source is None or self.graph.outcomes[source[0]].values[source[1]] is UNKNOWN):
            return
        if source is None or not self._is_variable(*source):
            yield Finding(codes.INVALID_UPDATE, "`{0}` is not a variable, so it cannot be updated", target, (target,))
        elif name in updated:
            yield Finding(codes.INVALID_UPDATE, "`{0}` is already updated", target, (target,), related=(updated[name],))
        else:
            updated[name] = Placed(statement, Finding(codes.INVALID_UPDATE, "first updated here", target))

    def _is_variable(self, order: Order, position: int) -> bool:
        if operation := summary_of(self.graph.statement(order).form).operation:
            return operation == "variable"
        # The right side is no plain call, but the name may get a variable from an array, a tuple or a branch.
        outcome = self.graph.outcomes[order]
        return any(variable.tensor is outcome.values[position] for variable in outcome.variables)

    def _unused(self) -> Iterator[tuple[Order, Finding]]:
        graph = self.graph
        unread = graph.unread - set(self.definitions.outputs)
        # While a result is unassigned, an unread tensor is most likely that result under another name.
        if not unread or not graph.assigned.keys() >= set(self.definitions.outputs):
            return
        finding = Finding(codes.UNUSED_TENSOR, "nothing reads `{0}`")
        for order in {graph.assigned[name][-1][0] for name in unread} - graph.updating:
            is_unread = unread.issuperset(graph.statement(order).assigned_names)
            if is_unread and not has_error(graph.outcomes[order].findings):
                yield from self._on_name(order, 0, finding)


def _is_in_doubt(value: object) -> bool:
    """Whether so little is known, as below an error, that it might be equal to another value."""
    if isinstance(value, Tensor):
        return value.shape is None or UNKNOWN in value.shape or UNKNOWN in (value.items or ())
    return value is UNKNOWN
