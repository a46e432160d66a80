"""Turns the trace of one statement into steps. A body that several calls share in the trace is written out for each."""

from __future__ import annotations

from collections.abc import Callable, ItemsView, Iterator, Mapping, Sequence, ValuesView

from nnef_lsp._analysis import Analysis
from nnef_lsp._analysis.replay import Trace, TracedCall, TracedLiteral, TracedTensor
from nnef_lsp._ir.graph import LITERAL, Argument, Arguments, FragmentCall, LoweredGraph, Step, TensorRef, Weight
from nnef_lsp._ops.names import COPY, SUBMODEL
from nnef_lsp._ops.nested import Nested, tensors_in, with_tensors
from nnef_lsp._ops.registry import Operation, lookup
from nnef_lsp._ops.values import Tensor, Value

_Bound = dict[TracedTensor, TensorRef]


class LazyArguments(Mapping[str, Argument | None]):
    """Arguments that are worked out when they are first read. Cost and the graph view never read them."""

    __slots__ = ("_arguments", "_make")

    def __init__(self, make: Callable[[], Arguments]) -> None:
        self._make = make
        self._arguments: Arguments | None = None

    def _made(self) -> Arguments:
        if self._arguments is None:
            self._arguments = self._make()
        return self._arguments

    def __getitem__(self, parameter: str) -> Argument | None:
        return self._made()[parameter]

    def __iter__(self) -> Iterator[str]:
        return iter(self._made())

    def __len__(self) -> int:
        return len(self._made())

    # The inherited views would look up each parameter by itself.
    def values(self) -> ValuesView[Argument | None]:
        return self._made().values()

    def items(self) -> ItemsView[str, Argument | None]:
        return self._made().items()


class TensorNames:
    """Gives out the names of one graph's tensors."""

    def __init__(self) -> None:
        self._counts: dict[str, int] = {}

    def unique(self, wanted: str) -> str:
        count = self._counts[wanted] = self._counts.get(wanted, 0) + 1
        return wanted if count == 1 else self.unique(f"{wanted}#{count}")


class StatementSteps:
    """The steps of one statement."""

    def __init__(self, analysis: Analysis, index: int, submodel: Callable[[str], LoweredGraph | None]) -> None:
        self._analysis = analysis
        self._index = index
        self._submodel = submodel
        self.steps: list[Step] = []
        self._unnamed: dict[TensorRef, str] = {}
        """The tensors that it has made, each with the local name or else the operation to name it after."""

    def assign(
        self,
        trace: Trace,
        read: Sequence[TensorRef],
        targets: Sequence[str],
        known: Sequence[Value],
        names: TensorNames,
    ) -> list[Argument]:
        """The value of each target. `known` is what the analysis found for it, with what tensor files say."""
        bound = self._expand(trace, read, None)
        values = []
        for identifier, (_, traced), inferred in zip(targets, trace.outputs, known, strict=True):
            value = _bound(traced, bound)
            if isinstance(value, TensorRef):
                value = value if value in self._unnamed else self._copy(value)
                del self._unnamed[value]
                value.name, value.identifier = names.unique(identifier), identifier
                value.inferred = inferred if isinstance(inferred, Tensor) else value.inferred
            values.append(value)
        stem = values[0].name if values and isinstance(values[0], TensorRef) else "".join(targets[:1])
        for tensor, local in self._unnamed.items():
            tensor.name = names.unique(f"{stem}/{local}")
        return values

    def _expand(self, trace: Trace, passed: Sequence[TensorRef], within: FragmentCall | None) -> _Bound:
        bound = dict(zip(tensors_in(trace.parameters.values(), TracedTensor), passed, strict=True))
        for event in trace.events:
            if isinstance(event, TracedLiteral):
                self._add_literal(event, bound, within)
            elif isinstance(event.callee, Operation) or event.body is None:
                self._add_call(event, bound, within)
            else:
                self._enter(event, event.body, bound, within)
        outer = set(passed)
        for traced, local in trace.local_names.items():
            if bound[traced] in self._unnamed and bound[traced] not in outer:
                self._unnamed[bound[traced]] = local
        return bound

    def _enter(self, call: TracedCall, body: Trace, bound: _Bound, within: FragmentCall | None) -> None:
        passed = [bound[each] for each in tensors_in(call.wiring.values(), TracedTensor)]
        inner = self._expand(body, passed, FragmentCall(call.callee.name, within))
        for result, returned in zip(call.results, body.output_tensors(), strict=True):
            bound[result] = tensor = inner[returned]
            if tensor in self._unnamed:
                # The fragment's contract may say more of the shape than its body does.
                tensor.inferred = result.inferred

    def _add_literal(self, literal: TracedLiteral, bound: _Bound, within: FragmentCall | None) -> None:
        arguments, operands = _wired({"value": literal.value}, bound)
        bound[literal.result] = result = self._new(literal.result.inferred, "literal")
        self.steps.append(
            Step(
                LITERAL,
                None,
                arguments,
                operands,
                (result,),
                self._index,
                attribute_sources=tuple([bound[each] for each in literal.attribute_sources]),
                reads_symbol=literal.reads_symbol,
                within=within,
            )
        )

    def _add_call(self, call: TracedCall, bound: _Bound, within: FragmentCall | None) -> None:
        name, shipped = call.callee.name, call.callee if isinstance(call.callee, Operation) else None
        weights: tuple[Weight, ...] = ()
        body = self._loop(call.body, bound, within) if call.body else None
        if shipped and isinstance(label := call.wiring.get("label"), str):
            if shipped.traits.is_variable:
                weights = (Weight(label, call.results[0].inferred),)
            elif name == SUBMODEL:
                body = self._submodel(label)
        arguments, operands = _wired(call.wiring, bound)
        results = tuple([self._new(each.inferred, name) for each in call.results])
        bound.update(zip(call.results, results, strict=True))
        self.steps.append(
            Step(
                name,
                shipped,
                arguments,
                operands,
                results,
                self._index,
                call.generic,
                call.macs,
                weights,
                attribute_sources=tuple([bound[each] for each in call.attribute_sources]),
                reads_symbol=call.reads_symbol,
                lacks_operand=call.lacks_operand,
                within=within,
                body=body,
            )
        )

    def _loop(self, trace: Trace, outside: _Bound, within: FragmentCall | None) -> LoweredGraph:
        parameters = {name: each for name, each in trace.parameters.items() if isinstance(each, TracedTensor)}
        inputs = {name: self._new(each.inferred, name) for name, each in parameters.items()}
        outer, self.steps = self.steps, []
        bound = self._expand(trace, list(inputs.values()), within)
        steps, self.steps = self.steps, outer
        outputs = {name: bound[each] for name, each in trace.outputs if isinstance(each, TracedTensor)}
        invariants = {inputs[name]: outside[each] for name, each in trace.invariants.items()}
        analysis = self._analysis
        return LoweredGraph(
            inputs, outputs, steps, analysis.dialect, analysis.accepted, analysis.document, {}, invariants
        )

    def _copy(self, tensor: TensorRef) -> TensorRef:
        """Each identifier gets a tensor of its own, as the standard has it."""
        result, copy = self._new(tensor.inferred, COPY), lookup(COPY, self._analysis.dialect.name)
        self.steps.append(Step(COPY, copy, {"x": tensor}, (tensor,), (result,), self._index))
        return result

    def _new(self, inferred: Tensor, local: str) -> TensorRef:
        tensor = TensorRef(inferred)
        self._unnamed[tensor] = local
        return tensor


def _bound(value: Nested[TracedTensor], bound: _Bound) -> Argument:
    return with_tensors(value, TracedTensor, bound.__getitem__)


def _wired(wiring: Mapping[str, Nested[TracedTensor] | None], bound: _Bound) -> tuple[Arguments, tuple[TensorRef, ...]]:
    """The arguments and the operands of a step."""

    def arguments() -> Arguments:
        return {name: None if value is None else _bound(value, bound) for name, value in wiring.items()}

    return LazyArguments(arguments), tuple([bound[each] for each in tensors_in(wiring.values(), TracedTensor)])
