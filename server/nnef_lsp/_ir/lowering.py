"""Expands a graph into single operations, by evaluating it again and writing down each."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from nnef_lsp._analysis import Analysis, Fragment, Outcome, summary_of
from nnef_lsp._analysis.diagnostics import has_error
from nnef_lsp._analysis.evaluate.evaluator import Evaluator
from nnef_lsp._analysis.evaluate.fragment_calls import Expansion
from nnef_lsp._analysis.evaluate.frames import CallSite, Frame
from nnef_lsp._analysis.evaluate.patterns import Matcher
from nnef_lsp._analysis.evaluate.statement_outcomes import StatementEvaluator
from nnef_lsp._analysis.limits import deep_recursion
from nnef_lsp._analysis.submodels import Submodels
from nnef_lsp._codes.syntax import LIMIT_EXCEEDED
from nnef_lsp._dims import UNKNOWN
from nnef_lsp._ir.graph import LITERAL, LoweredGraph, Step, TensorRef
from nnef_lsp._ops.effect import Effect
from nnef_lsp._ops.names import SUBMODEL
from nnef_lsp._ops.registry import Operation
from nnef_lsp._ops.values import Tensor, Value
from nnef_lsp._syntax.tree import Group, Type, contains

MOST_STEPS = 2_000_000


class LoweringError(Exception):
    def __init__(self, message: str, statement: int | None = None) -> None:
        super().__init__(message)
        self.statement = statement


def lower(analysis: Analysis) -> LoweredGraph:
    if analysis.outline.graph is None:
        raise LoweringError("the file has no graph")
    if analysis.document.census.broken:
        raise LoweringError("the file has a syntax error", analysis.document.census.broken[0])
    with deep_recursion():
        return _Tracer(analysis).trace()


class _Tracer(Evaluator):
    """Each tensor that it makes is a new object, and its identity stands for one `TensorRef`."""

    def __init__(self, analysis: Analysis) -> None:
        super().__init__(analysis.definitions, analysis.checks)
        self.analysis = analysis
        # Nothing is remembered here, so the same graph takes more work than it did in the analysis.
        self.budget *= 4
        self.steps: list[Step] = []
        self.index = 0
        self._refs: dict[int, TensorRef] = {}
        self._retired: list[Tensor] = []
        self._body: LoweredGraph | None = None

    def trace(self) -> LoweredGraph:
        analysis, reader = self.analysis, StatementEvaluator(self)
        names: dict[str, Value] = dict(reader.globals)
        inputs: dict[str, TensorRef] = {}
        for self.index in analysis.body:
            statement, outcome = analysis.document.statements[self.index], analysis.outcome(self.index)
            frame = Frame(statement, names)
            first_step = len(self.steps)
            values = self._run(reader, frame, outcome)
            made = {ref for step in self.steps[first_step:] for ref in step.results}
            for slot, value, known in zip(statement.form.targets, values, outcome.values, strict=True):
                name = statement.slots[slot]
                names[name] = self._named(name, value, known, made)
                if reader.is_input(statement):
                    inputs[name] = self._ref(names[name])
        missing = [name for name in analysis.outputs if not isinstance(names.get(name), Tensor)]
        if missing:
            raise LoweringError(f"the graph gives no tensor for its result `{missing[0]}`")
        return LoweredGraph(
            inputs, {name: self._ref(names[name]) for name in analysis.outputs}, self.steps, self.dialect.name
        )

    def _run(self, reader: StatementEvaluator, frame: Frame, outcome: Outcome) -> tuple[Value, ...]:
        statement, summary = frame.statement, summary_of(frame.statement.form)
        read = [frame.names.get(statement.slots[slot]) for slot in statement.form.reads]
        if not reader.check(statement, summary, read).is_sound:
            raise LoweringError(f"the statement on line {self.line} calls what is not known", self.index)
        # With nothing remembered, a recursion that the analysis saw to be endless would run until the limit.
        if not has_error(each for each in outcome.findings if each.inner or each.code is LIMIT_EXCEEDED):
            values = reader.run(statement, summary, frame)[0]
            if not has_error(frame.findings) and len(self.steps) <= MOST_STEPS:
                return values
        raise LoweringError(f"the statement on line {self.line} has an error, or expands past the limit", self.index)

    @property
    def line(self) -> int:
        return self.analysis.document.line_number(self.index)

    def _named(self, name: str, value: Value, known: Value, made: set[TensorRef]) -> Value:
        """`known` is what the analysis found, which includes what tensor files say."""
        if value is UNKNOWN:
            raise LoweringError(
                f"the value of `{name}` on line {self.line} is not known before the graph runs", self.index
            )
        if not isinstance(value, Tensor):
            return value
        ref = self._ref(value)
        if ref not in made or ref.name is not None:
            ref = self._ref(self._emit("copy", {"x": ref}, value, None))
        ref.name = name
        return self._tracked(known if isinstance(known, Tensor) else value, ref)

    def _tracked(self, like: Tensor, ref: TensorRef | None = None) -> Tensor:
        tensor = Tensor(like.type, like.shape, like.dtype, like.items)
        if ref is not None:
            self._retired.append(ref.inferred)
            ref.inferred = tensor
        # The `TensorRef` or the list of the retired keeps a tensor alive, so its id is never reused.
        self._refs[id(tensor)] = ref or TensorRef(tensor)
        return tensor

    def _ref(self, tensor: Tensor) -> TensorRef:
        ref = self._refs.get(id(tensor))
        if ref is None and tensor.items is not None and UNKNOWN not in tensor.items:
            # A subscript of a tensor whose items are known.
            value: Value = tensor.items
            for extent in reversed(tensor.shape or (1,)):
                assert isinstance(extent, int)
                value = tuple(value[at : at + extent] for at in range(0, len(value), extent))
            return self._ref(self._emit(LITERAL, {"value": value[0] if tensor.shape else value[0][0]}, tensor, None))
        if ref is None:
            raise LoweringError(f"a value on line {self.line} is not known before the graph runs", self.index)
        return ref

    def _emit(
        self, name: str, arguments: dict[str, Value], result: Value, generic: str | None, custom: bool = False
    ) -> Value:
        result = self._fresh(result)
        refs = tuple(self._refs[id(tensor)] for tensor in _tensors_in(result))
        self.steps.append(Step(name, arguments, refs, generic, self.index, self._body, custom))
        self._body = None
        return result

    def _fresh(self, value: Value) -> Value:
        if isinstance(value, tuple):
            return type(value)(map(self._fresh, value))
        return self._tracked(value) if isinstance(value, Tensor) else value

    def _with_refs(self, value: Value) -> Value:
        if isinstance(value, tuple) and not {Tensor, tuple, Group}.isdisjoint(map(type, value)):
            return type(value)(map(self._with_refs, value))
        return self._ref(value) if isinstance(value, Tensor) else value

    def to_tensor(self, value: Value) -> Tensor:
        tensor = super().to_tensor(value)
        if isinstance(value, Tensor) or value is UNKNOWN:
            return tensor
        made: Tensor = self._emit(LITERAL, {"value": self._with_refs(value)}, tensor, None)
        return made

    def _argument(self, raw: Value, coerced: Value, declared: Type) -> Value:
        if raw is None:
            return None
        if declared.kind == "tensor":
            return self._ref(self.to_tensor(raw)) if isinstance(raw, Tensor | tuple) else raw
        if contains(declared, "tensor"):
            raw = raw if isinstance(raw, tuple) else (raw,)
            types = declared.items * len(raw) if declared.kind == "array" else declared.items
            return type(coerced)(map(self._argument, raw, coerced, types)) if isinstance(coerced, tuple) else coerced
        return self._with_refs(raw) if _is_open(coerced) else coerced

    def apply_operation(
        self, operation: Operation, arguments: list[Value], generic: str | None, site: CallSite, frame: Frame
    ) -> Effect:
        given = zip(site.signature.parameters, arguments, self.coerced(operation, arguments), strict=True)
        named = {parameter.name: self._argument(raw, coerced, parameter.type) for parameter, raw, coerced in given}
        effect = super().apply_operation(operation, arguments, generic, site, frame)
        if operation.name == SUBMODEL and isinstance(submodels := self.definitions.files.submodel, Submodels):
            nested = submodels.analysis(named["label"])
            self._body = lower(nested) if nested else None
        result = effect.result
        if effect.repeated and isinstance(count := effect.repeated[1], int) and count <= MOST_STEPS:
            result = (effect.repeated[0],) * count
        return effect._replace(result=self._emit(operation.name, named, result, generic), repeated=None)

    def invoke(
        self, callee: Fragment | Operation, arguments: list[Value], generic: str | None, site: CallSite, frame: Frame
    ) -> Value:
        result = super().invoke(callee, arguments, generic, site, frame)
        if isinstance(callee, Fragment) and callee.body is None:
            named = {
                each.name: self._with_refs(value)
                for each, value in zip(site.signature.parameters, arguments, strict=True)
            }
            return self._emit(callee.name, named, result, generic, custom=True)
        return result

    def expand(
        self, fragment: Fragment, arguments: dict[str, Value], generic: str | None, matcher: Matcher
    ) -> Expansion:
        """Never from the cache: each call has steps of its own."""
        return self.run_body(fragment, arguments, generic, matcher)

    def call_fragment(self, name: str, arguments: Mapping[str, Value]) -> dict[str, Value]:
        outer, self.steps = self.steps, []
        parameters = {key: self._fresh(value) for key, value in arguments.items()}
        results = super().call_fragment(name, parameters)
        inputs, outputs = (
            {key: self._ref(self.to_tensor(value)) for key, value in each.items()} for each in (parameters, results)
        )
        self._body, self.steps = LoweredGraph(inputs, outputs, self.steps, self.dialect.name), outer
        return results


def _tensors_in(value: Value) -> Iterator[Tensor]:
    if isinstance(value, Tensor):
        yield value
    elif isinstance(value, tuple):
        for item in value:
            yield from _tensors_in(item)


def _is_open(value: Value) -> bool:
    return value is UNKNOWN or (isinstance(value, tuple) and any(map(_is_open, value)))
