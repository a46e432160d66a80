"""Builds the lowered graph of an analysis, one statement after the other. A statement with an error becomes opaque."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from nnef_lsp._analysis import Analysis, Fragment, Outcome, deep_recursion, label_of, submodel_of, summary_of
from nnef_lsp._analysis.replay import PlainCall, Replay, Trace, TracedTensor, plain_call, quantisers
from nnef_lsp._dims import UNKNOWN
from nnef_lsp._ir.expansion import LazyArguments, StatementSteps, TensorNames
from nnef_lsp._ir.graph import LITERAL, Argument, Failure, LoweredGraph, Step, TensorRef, Weight
from nnef_lsp._ops.nested import tensors_in
from nnef_lsp._ops.registry import Operation
from nnef_lsp._ops.values import UNKNOWN_TENSOR, Tensor
from nnef_lsp._syntax.flat import beyond_flat_syntax
from nnef_lsp._syntax.statement import Form, Statement
from nnef_lsp._syntax.tree import Assignment, Conditional, Expression, Name, unwrapped

MOST_STEPS = 2_000_000
"""How many steps the expansion of fragments and expressions may add to a graph."""
MOST_STEPS_IN_AN_EDITOR = 50_000
"""The same where the graph is lowered again after each edit. Real exports stay far below it."""
_MOST_STEPS_OF_A_STATEMENT = 300_000


class LoweringError(Exception):
    """A model cannot be expanded as a whole, which a run and an export need."""

    def __init__(self, message: str, statement: int | None = None) -> None:
        super().__init__(message)
        self.statement = statement


class _Opaque(Exception):
    """One statement cannot be expanded. The message says why, as the end of a sentence about the statement."""


def lower(analysis: Analysis, most_steps: int = MOST_STEPS) -> LoweredGraph:
    """Built at the first call, and kept with the analysis. A statement that would pass `most_steps` is opaque."""
    with deep_recursion():
        return analysis.derived((LoweredGraph, most_steps), lambda: _Lowering(analysis, most_steps).graph())


def lower_wholly(analysis: Analysis) -> LoweredGraph:
    """Raises `LoweringError` unless the graph has all its outputs and no opaque step."""
    if analysis.outline.graph is None:
        raise LoweringError("the file has no graph")
    if analysis.document.census.broken:
        raise LoweringError("the file has a syntax error", analysis.document.census.broken[0])
    lowered = lower(analysis)
    for step in lowered.steps:
        if step.failure:
            line = analysis.document.line_number(step.statement)
            raise LoweringError(f"the statement on line {line} {step.failure.reason}", step.statement)
    for name in analysis.outputs:
        if name not in lowered.outputs:
            raise LoweringError(f"the graph gives no tensor for its result `{name}`")
    return lowered


class _Lowering:
    def __init__(self, analysis: Analysis, most_steps: int) -> None:
        self._analysis = analysis
        self._steps_left = most_steps
        self._replay = Replay(analysis)
        self._names = TensorNames()
        self._plain_calls: dict[Form, PlainCall | None] = {}
        self._traces: dict[tuple[object, ...], Trace | None] = {}
        self._values: dict[str, Argument] = {}
        """What each identifier means to the statement at hand."""
        self._steps: list[Step] = []
        self._mentions: dict[int, tuple[TensorRef, ...]] = {}

    def graph(self) -> LoweredGraph:
        analysis, statements = self._analysis, self._analysis.document.statements
        input_statements = set(analysis.inputs.values())
        inputs: dict[str, TensorRef] = {}
        for index in analysis.body:
            statement, outcome = statements[index], analysis.outcome(index)
            if not self._lower_plain_call(index, statement, outcome):
                self._lower_by_replay(index, statement, outcome)
            if index in input_statements:
                inputs.update({result.identifier or result.name: result for result in self._steps[-1].results})
        results = {name: self._values.get(name) for name in analysis.outputs}
        outputs = {name: value for name, value in results.items() if isinstance(value, TensorRef)}
        return LoweredGraph(
            inputs,
            outputs,
            self._steps,
            analysis.dialect,
            analysis.accepted,
            analysis.document,
            self._mentions,
            quantisers=quantisers(analysis),
            inventory=analysis.inventory,
            definitions=analysis.definitions,
        )

    def _lower_plain_call(self, index: int, statement: Statement, outcome: Outcome) -> bool:
        """Does what the replay would, without evaluating anything. Returns False where it does not apply."""
        form, slots = statement.form, statement.slots
        if form not in self._plain_calls:
            self._plain_calls[form] = plain_call(form, self._analysis.definitions)
        call = self._plain_calls[form]
        if call is None or type(inferred := outcome.values[0]) is not Tensor:
            return False
        if outcome.findings and any(finding.level == "error" for finding in outcome.findings):
            return False
        found = []
        for slot in call.operand_slots:
            if type(operand := self._values.get(slots[slot])) is not TensorRef:
                return False
            found.append(operand)
        for slot in call.literal_operand_slots:
            if slots[slot][0] in "[(":
                return False
        operands, identifier = tuple(found), slots[form.targets[0]]
        result = TensorRef(inferred, self._names.unique(identifier), identifier)
        arguments = LazyArguments(partial(call.wiring, slots, operands))
        weights = _weights(statement, outcome) if outcome.variables else ()
        operation = call.operation
        self._steps.append(
            Step(operation.name, operation, arguments, operands, (result,), index, call.generic, outcome.macs, weights)
        )
        self._mentions[index] = operands
        self._assign(identifier, result)
        return True

    def _lower_by_replay(self, index: int, statement: Statement, outcome: Outcome) -> None:
        names = statement.read_names
        read = self._mentions[index] = tuple(tensors_in(map(self._values.get, dict.fromkeys(names)), TensorRef))
        trace = self._trace(index, statement, outcome, names)
        targets = statement.assigned_names
        values: Sequence[Argument]
        try:
            expanded = StatementSteps(self._analysis, index, self._submodel)
            values = expanded.assign(self._exact(trace, outcome, read), read, targets, outcome.values, self._names)
            self._steps += expanded.steps
        except _Opaque as opaque:
            values = self._opaque(index, statement, outcome, targets, str(opaque))
        for name, value in zip(targets, values, strict=True):
            self._assign(name, value)

    def _trace(self, index: int, statement: Statement, outcome: Outcome, names: Sequence[str]) -> Trace | None:
        """Statements share a trace if they differ only in the names of equal tensors.

        They also have to repeat a name in the same places: `x - x` differs from `x - z`.
        """
        if not summary_of(statement.form).shareable or "#:" in statement.text:
            return self._replay.in_graph(index)
        literals = [statement.slots[slot] for slot in statement.form.literals]
        values = [(name, self._values.get(name)) for name in names]
        read = [value.inferred if type(value) is TensorRef else (name, value) for name, value in values]
        key = (statement.form, outcome.values, *literals, *read, *map(names.index, names))
        if key not in self._traces:
            self._traces[key] = self._replay.in_graph(index)
        return self._traces[key]

    def _exact(self, trace: Trace | None, outcome: Outcome, read: Sequence[TensorRef]) -> Trace:
        """The trace, if steps can be made of it."""
        if trace is None and not any(finding.level == "error" for finding in outcome.findings):
            raise _Opaque("calls what is not known")
        if trace is None or trace.has_error:
            raise _Opaque("has an error")
        if trace.size - 1 > min(_MOST_STEPS_OF_A_STATEMENT, self._steps_left):
            raise _Opaque("expands past the limit")
        if not trace.is_exact or any(value is UNKNOWN for value in outcome.values):
            raise _Opaque("has a value that is not known before the graph runs")
        if len(read) != len(tensors_in(trace.parameters.values(), TracedTensor)):
            raise _Opaque("reads a value that is not known")
        self._steps_left -= max(trace.size - 1, 0)
        return trace

    def _opaque(
        self, index: int, statement: Statement, outcome: Outcome, assigned: Sequence[str], reason: str
    ) -> tuple[TensorRef, ...]:
        results = tuple(
            TensorRef(value if isinstance(value, Tensor) else UNKNOWN_TENSOR, self._names.unique(name), name)
            for name, value in zip(assigned, outcome.values, strict=True)
        )
        definitions, form = self._analysis.definitions, statement.form
        name = _operation_of(form)
        callee = definitions.callee(name)
        calls_body = any(isinstance(each, Fragment) and each.body for each in map(definitions.callee, form.calls))
        is_single = isinstance(form.tree, Assignment) and _is_single_operation(form.tree.value) and not calls_body
        step = Step(name, callee if isinstance(callee, Operation) else None, {}, self._mentions[index], results, index)
        failure = Failure(reason, hides_tensors=not is_single)
        self._steps.append(step._replace(macs=outcome.macs, weights=_weights(statement, outcome), failure=failure))
        return results

    def _assign(self, identifier: str, value: Argument) -> None:
        if identifier not in self._values or self._analysis.dialect.last_assignment_wins:
            self._values[identifier] = value

    def _submodel(self, label: str) -> LoweredGraph | None:
        nested = submodel_of(self._analysis, label)
        try:
            return lower_wholly(nested) if nested else None
        except LoweringError:
            raise _Opaque("calls a submodel that has errors") from None


def _weights(statement: Statement, outcome: Outcome) -> tuple[Weight, ...]:
    return tuple([Weight(label_of(statement, variable), variable.tensor) for variable in outcome.variables])


def _operation_of(form: Form) -> str:
    """The outermost call, or of a statement that does not parse its only one. Empty if there is no such call."""
    if form.tree is None:
        return min(form.calls) if len(form.calls) == 1 else ""
    return summary_of(form).operation if form.calls or form.reads else LITERAL


def _is_single_operation(value: Expression) -> bool:
    """Whether it makes no tensor but its results, whichever branch is taken."""
    value = unwrapped(value)
    if isinstance(value, Conditional):
        return _is_single_operation(value.then) and _is_single_operation(value.otherwise)
    return isinstance(value, Name) or beyond_flat_syntax(value) is None
