"""The evaluator that writes down what it does."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from nnef_lsp._analysis.definitions.file_scope import Definitions
from nnef_lsp._analysis.definitions.form_summary import summary_of
from nnef_lsp._analysis.definitions.fragments import Fragment
from nnef_lsp._analysis.diagnostics import has_error
from nnef_lsp._analysis.evaluate.evaluator import Evaluator
from nnef_lsp._analysis.evaluate.fragment_calls import Expansion
from nnef_lsp._analysis.evaluate.frames import CallSite, Frame
from nnef_lsp._analysis.evaluate.patterns import Matcher
from nnef_lsp._analysis.evaluate.statement_outcomes import StatementEvaluator
from nnef_lsp._analysis.inference import Inference
from nnef_lsp._analysis.limits import deep_recursion
from nnef_lsp._analysis.replay.plain_calls import is_open
from nnef_lsp._analysis.replay.size_tracker import SizeTracker
from nnef_lsp._analysis.replay.trace import Trace, TracedCall, TracedLiteral, TracedTensor
from nnef_lsp._analysis.static.fragment_checks import FragmentChecks
from nnef_lsp._codes.syntax import LIMIT_EXCEEDED
from nnef_lsp._dims import UNKNOWN
from nnef_lsp._ops.effect import Effect
from nnef_lsp._ops.nested import Nested, same_kind_of_sequence, tensors_in, with_tensors
from nnef_lsp._ops.registry import Operation
from nnef_lsp._ops.signature import Signature
from nnef_lsp._ops.values import Tensor, Value
from nnef_lsp._syntax.statement import Statement
from nnef_lsp._syntax.tree import Assignment, Conditional, Group, Type, contains

_MOST_LISTED_RESULTS = 250_000
"""An operation that gives more like tensors than this is not followed."""


class Replay:
    """Traces statements of one analysis. It remembers the bodies of fragments, and is not thread-safe."""

    def __init__(self, analysis: Inference, *, explain: bool = False) -> None:
        """With `explain`, calls get their notes for hover."""
        self._analysis = analysis
        self._recorder = _Recorder(analysis.definitions, analysis.checks)
        self._recorder.explain = explain
        self._statements = StatementEvaluator(self._recorder)

    def in_graph(self, index: int) -> Trace | None:
        """None for a statement that cannot be evaluated, or whose evaluation is known to run into a limit."""
        analysis, statements = self._analysis, self._statements
        statement = analysis.document.statements[index]
        if any(finding.code is LIMIT_EXCEEDED for finding in analysis.outcome(index).findings):
            return None
        names = statement.read_names
        visible = {name: analysis.graph.value(name, index) for name in names}
        visible = {name: statements.globals.get(name) if value is None else value for name, value in visible.items()}
        summary = summary_of(statement.form)
        with deep_recursion():
            if not statements.check(statement, summary, [visible[name] for name in names]).is_sound:
                return None
            with self._recorder.tracing(visible) as (trace, scope):
                frame = Frame(statement, scope)
                self._finish(trace, frame, statements.run(statement, summary, frame)[0])
        return trace

    def in_fragment(self, statement: Statement, names: Mapping[str, Value]) -> Trace:
        """For a sound assignment of a fragment's body, with the values that it can read."""
        assert isinstance(statement.form.tree, Assignment)
        with deep_recursion(), self._recorder.tracing(names) as (trace, scope):
            frame = Frame(statement, scope)
            self._finish(trace, frame, self._recorder.run(statement.form.tree, frame))
        return trace

    def _finish(self, trace: Trace, frame: Frame, values: Sequence[Value]) -> None:
        trace.has_error = has_error(frame.findings)
        trace.outputs = list(zip(frame.statement.assigned_names, map(self._recorder.traced, values), strict=True))


class _Recorder(Evaluator):
    """Gives each result a `Tensor` object of its own, by whose identity it recognises the result when it is read."""

    def __init__(self, definitions: Definitions, checks: FragmentChecks) -> None:
        super().__init__(definitions, checks)
        self._trace = Trace()
        self._tensors: dict[int, TracedTensor] = {}
        """The tensors of the trace under way, by the `id` of their values, which they keep alive and so unique."""
        self._bodies: dict[int, tuple[Expansion, Trace]] = {}
        """By the `id` of the expansion, which the entry keeps alive."""
        self._entered: tuple[Mapping[str, Value], Trace] | None = None
        """The arguments and the body of the fragment that has just returned."""
        self._loop_body: Trace | None = None
        self._sizes = SizeTracker(definitions)
        self._subscripted: dict[int, tuple[Tensor, TracedTensor]] = {}
        """By the `id` of a tensor's item, that item and the tensor."""

    @contextmanager
    def tracing(self, outside: Mapping[str, Value | None]) -> Iterator[tuple[Trace, dict[str, Value]]]:
        """Records into a new trace. Gives it, and the values from outside as the traced code has to see them."""
        outer = self._trace, self._tensors
        self._trace, self._tensors = Trace(), {}
        try:
            scope = {name: self._fresh(value) for name, value in outside.items() if value is not None}
            self._trace.parameters = {name: self.traced(value) for name, value in scope.items()}
            yield self._trace, scope
        finally:
            self._trace, self._tensors = outer

    def traced(self, value: Value) -> Nested[TracedTensor]:
        return with_tensors(value, Tensor, self._recognised)

    def assign(self, assignment: Assignment, frame: Frame) -> tuple[Value, ...]:
        with self._sizes.in_statement(assignment, frame):
            return super().assign(assignment, frame)

    def to_tensor(self, value: Value) -> Tensor:
        tensor = super().to_tensor(value)
        if isinstance(value, Tensor) or value is UNKNOWN:
            return tensor
        return self._literal(value, tensor).inferred

    def apply_operation(
        self, operation: Operation, arguments: Sequence[Value | None], generic: str | None, site: CallSite, frame: Frame
    ) -> Effect:
        parameters, coerced = site.signature.parameters, self.coerced(operation, arguments)
        wiring = {
            parameter.name: None if given is None or value is None else self._wired(given, value, parameter.type)
            for parameter, given, value in zip(parameters, arguments, coerced, strict=True)
        }
        effect = super().apply_operation(operation, arguments, generic, site, frame)
        result = effect.result
        if effect.repeated and isinstance(count := effect.repeated[1], int) and count <= _MOST_LISTED_RESULTS:
            result, effect = (effect.repeated[0],) * count, effect._replace(repeated=None)
        self._trace.is_exact &= effect.repeated is None
        result = self._fresh(result)
        named = {parameter.name: value for parameter, value in zip(parameters, coerced, strict=True)}
        notes = tuple((place and site.spot(place), text) for place, text in effect.notes)
        body, self._loop_body = self._loop_body, None
        operands = set(tensors_in(wiring.values(), TracedTensor))
        read = filter(None, map(self._source_of, tensors_in(arguments, Tensor)))
        self._add(
            TracedCall(
                site.node,
                operation,
                generic,
                named,
                wiring,
                result,
                self._results(result),
                attribute_sources=tuple([tensor for tensor in read if tensor not in operands]),
                reads_symbol=bool(self._sizes.parameters_reading_symbols(site, arguments, frame)),
                lacks_operand=_lacks_operand(site.signature, arguments),
                macs=effect.macs,
                notes=notes,
                body=body,
            )
        )
        return effect._replace(result=result)

    def apply_fragment(
        self, fragment: Fragment, arguments: dict[str, Value], generic: str | None, site: CallSite, frame: Frame
    ) -> list[Value]:
        self._entered = None
        with self._sizes.in_call(site, list(arguments.values()), frame):
            returned = super().apply_fragment(fragment, arguments, generic, site, frame)
        values = [self._fresh(value) for value in returned]
        (passed, body), self._entered = self._entered or (arguments, None), None
        wiring = {name: self.traced(value) for name, value in passed.items()}
        result = values[0] if len(values) == 1 else Group(values)
        results = self._results(result)
        if fragment.body is not None and (body is None or len(body.output_tensors()) != len(results)):
            self._trace.is_exact = False
        self._add(TracedCall(site.node, fragment, generic, arguments, wiring, result, results, body=body))
        return values

    def arguments_key(self, arguments: Mapping[str, Value]) -> tuple[object, ...]:
        """Python takes `[1]` for `[1.0]`, and `0.0` for `-0.0`. They give the same shapes, but not the same numbers."""
        return self._sizes.parameters, *map(_spelt, arguments.values())

    def expand(
        self, fragment: Fragment, arguments: dict[str, Value], generic: str | None, matcher: Matcher
    ) -> Expansion:
        expansion = super().expand(fragment, arguments, generic, matcher)
        self._entered = arguments, self._bodies[id(expansion)][1]
        return expansion

    def run_body(
        self, fragment: Fragment, arguments: dict[str, Value], generic: str | None, matcher: Matcher
    ) -> Expansion:
        with self.tracing(arguments) as (trace, scope):
            expansion = super().run_body(fragment, scope, generic, matcher)
            trace.scope = expansion.names
            results = [result.name for result in fragment.signature.results]
            trace.outputs = [(name, self.traced(trace.scope.get(name, UNKNOWN))) for name in results]
            for name, value in trace.scope.items():
                if tensor := self._tensors.get(id(value)):
                    trace.local_names.setdefault(tensor, name)
        self._bodies[id(expansion)] = expansion, trace
        return expansion

    def call_fragment(self, name: str, arguments: Mapping[str, Value]) -> dict[str, Value]:
        with self.tracing(arguments) as (trace, scope):
            results = super().call_fragment(name, scope)
            trace.outputs = [(key, self.traced(self.to_tensor(value))) for key, value in results.items()]
        trace.invariants = {key: outer for key, value in arguments.items() if (outer := self._tensors.get(id(value)))}
        self._loop_body = trace
        return results

    def _undecided(self, node: Conditional, frame: Frame) -> Value:
        before = len(self._trace.events)
        value = super()._undecided(node, frame)
        if len(self._trace.events) > before:
            # The events are those of both branches.
            self._trace.is_exact = False
        return value

    def _item_of_tensor(self, base: Tensor, index: Value) -> Value:
        item = super()._item_of_tensor(base, index)
        if isinstance(item, Tensor) and (source := self._source_of(base)):
            self._subscripted[id(item)] = item, source
        return item

    def _source_of(self, tensor: Tensor) -> TracedTensor | None:
        """The tensor of the trace that a value is, or is an item of."""
        return self._subscripted[id(tensor)][1] if id(tensor) in self._subscripted else self._tensors.get(id(tensor))

    def _wired(self, given: Value, coerced: Value, declared: Type) -> Nested[TracedTensor]:
        """An attribute becomes its value where that is known, so that only tensors whose items matter are left."""
        if declared.kind == "tensor":
            return self.traced(self.to_tensor(given) if isinstance(given, tuple) else given)
        if contains(declared, "tensor") and isinstance(coerced, tuple):
            items = given if isinstance(given, tuple) else (given,)
            types = declared.items * len(items) if declared.kind == "array" else declared.items
            return same_kind_of_sequence(coerced, map(self._wired, items, coerced, types))
        return self.traced(given if is_open(coerced) else coerced)

    def _add(self, event: TracedCall | TracedLiteral) -> None:
        self._trace.events.append(event)
        self._trace.size += 1
        if isinstance(event, TracedCall) and event.body:
            self._trace.size += event.body.size
            self._trace.is_exact &= event.body.is_exact

    def _new(self, known: Tensor) -> TracedTensor:
        tensor = TracedTensor(
            Tensor(known.type, known.shape, known.dtype, known.items, known.progression, known.is_constant)
        )
        self._tensors[id(tensor.inferred)] = tensor
        return tensor

    def _fresh(self, value: Value) -> Value:
        return with_tensors(value, Tensor, lambda tensor: self._new(tensor).inferred)

    def _results(self, result: Value) -> tuple[TracedTensor, ...]:
        return tuple([self._tensors[id(tensor)] for tensor in tensors_in([result], Tensor)])

    def _literal(self, value: Value, known: Tensor) -> TracedTensor:
        source, reads_symbol = self._source_of(known), known.type == "integer" and self._sizes.statement_reads_symbol
        literal = TracedLiteral(self.traced(value), self._new(known), (source,) if source else (), reads_symbol)
        self._add(literal)
        return literal.result

    def _recognised(self, tensor: Tensor) -> TracedTensor:
        """A tensor that no call has made is the subscript of another, or what two branches have in common."""
        if known := self._tensors.get(id(tensor)):
            return known
        if (content := _content(tensor)) is not None:
            return self._literal(content, tensor)
        self._trace.is_exact = False
        return self._new(tensor)


def _lacks_operand(signature: Signature, arguments: Sequence[Value | None]) -> bool:
    given = zip(signature.parameters, arguments, strict=True)
    return any(value is not None and contains(each.type, "tensor") and is_open(value) for each, value in given)


def _spelt(value: Value) -> object:
    if isinstance(value, tuple):
        return type(value), *map(_spelt, value)
    return (type(value), repr(value)) if isinstance(value, float | bool) else value


def _content(tensor: Tensor) -> Value | None:
    """The items as nested arrays, if all of them are known."""
    if not tensor.items or UNKNOWN in tensor.items:
        return None
    nested: tuple[Value, ...] = tensor.items
    for extent in reversed(tensor.shape or ()):
        assert isinstance(extent, int)
        nested = tuple(nested[start : start + extent] for start in range(0, len(nested), extent))
    return nested[0]
