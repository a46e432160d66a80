"""From the lowered graph to the target's flat statements, one source statement at a time."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import groupby
from typing import Any, NamedTuple

from nnef_lsp._analysis import Analysis
from nnef_lsp._dims import Poly, TooComplex, substitute
from nnef_lsp._export.builder import GraphBuilder, Line, flattened, map_items, type_of
from nnef_lsp._export.from_tract import from_tract, literal
from nnef_lsp._export.names import Labels, Names
from nnef_lsp._export.refusal import Refused
from nnef_lsp._export.sizes import Symbols
from nnef_lsp._export.to_khronos import Khronos
from nnef_lsp._export.to_tract import Tract
from nnef_lsp._export.unrolling import unrolled
from nnef_lsp._ir.graph import LITERAL, LoweredGraph, Step, TensorRef
from nnef_lsp._ops.values import Tensor, Value
from nnef_lsp._syntax.quant import quantised_name
from nnef_lsp._syntax.tree import Group
from nnef_lsp._targets.obstacles import shape_of

INPUTS = ("external", "tract_core_external")


class ExportedVariable(NamedTuple):
    label: str
    """In the source."""
    ref: TensorRef


class Translation:
    """`analysis` has no errors. What cannot be translated ends up in `refusals`."""

    def __init__(self, analysis: Analysis, lowered: LoweredGraph, target: str, symbols: Symbols) -> None:
        self._analysis = analysis
        self._symbols = symbols
        self._graph = GraphBuilder(Tract() if target == "tract" else Khronos(), symbols.facts)
        self._is_verbatim = lowered.dialect.name == target == "tract"
        self._is_from_tract = lowered.dialect.name == "tract" and not self._is_verbatim
        self._identifiers = Names(target, (*analysis.graph.names(), *symbols.free))
        self._labels = Labels(ignores_case=lowered.dialect.name != "tract")
        self._quantised = (
            {quantised_name(entry) for entry in analysis.quant.statements} - {None} if analysis.quant else set()
        )
        self._values: dict[TensorRef, Value] = {}
        self._failed: set[TensorRef] = set()
        self.lines: dict[int, list[Line]] = {}
        self.changed: set[int] = set()
        """The statements whose lines are not simply their steps."""
        self.names: dict[TensorRef, str] = {}
        self.variables: dict[str, ExportedVariable] = {}
        """By their labels in the export."""
        self.refusals: list[tuple[int, str]] = []
        self._claim_interface(lowered)
        steps = _needed(lowered) if self._is_from_tract else lowered.steps
        for index, group in groupby(steps, lambda step: step.statement):
            self._statement(index, list(group))
        self._finish(lowered)

    def _claim_interface(self, lowered: LoweredGraph) -> None:
        """Inputs and outputs have the first choice of names."""
        self._claimed: dict[TensorRef, str] = {}
        for name, ref in (*lowered.inputs.items(), *lowered.outputs.items()):
            if ref not in self._claimed:
                self._claimed[ref] = name if self._is_verbatim else self._identifiers.like(name)

    def _statement(self, index: int, steps: list[Step]) -> None:
        lines = self._graph.lines = self.lines.setdefault(index, [])
        for step in steps:
            start = len(lines)
            try:
                results = self._step(step, self._values)
            except (Refused, TooComplex) as refusal:
                self.refusals.append((index, str(refusal)))
                results = None
            if results is None:
                self._failed.update(step.results)
                continue
            fresh = {ref for line in lines[start:] for ref in flattened(line.result)}
            for source, value in zip(step.results, results, strict=False):
                self._values[source] = self._named(source, value, fresh, index)
        unnamed = [ref for line in lines for ref in flattened(line.result) if ref not in self.names]
        stem = next(
            (self.names[ref] for line in reversed(lines) for ref in flattened(line.result) if ref in self.names), "t"
        )
        self.names.update({ref: self._identifiers.beside(stem) for ref in unnamed})

    def _named(self, source: TensorRef, value: Value, fresh: set[TensorRef], index: int) -> Value:
        if source.identifier is None and source not in self._claimed:
            return value
        if not isinstance(value, TensorRef) or value not in fresh or value in self.names:
            if self._is_from_tract and source not in self._claimed:
                return value
            value = self._graph.call("copy", value)
        name = source.identifier or ""
        self.names[value] = self._claimed.get(source) or (name if self._is_verbatim else self._identifiers.like(name))
        if self.names[value] != name:
            self.changed.add(index)
        return value

    def _step(self, step: Step, values: Mapping[TensorRef, Value]) -> list[Value] | None:
        """None if it reads a tensor that was refused. A refusal is reported once, at its cause."""
        result = self._tensor(step.results[0].inferred) if step.results else Tensor(None, None)
        if self._is_from_tract and _is_known_integers(step):
            return [self._with_items(self._graph.constant(result.shape or (), result.items or (), "integer"), result)]
        reads = [each for each in flattened(tuple(step.arguments.values())) if isinstance(each, TensorRef)]
        if not self._failed.isdisjoint(reads):
            # Whether the standard has this operation at all is worth saying now.
            return self._stand_in(step, values, reads)
        arguments = {
            name: map_items(value, lambda item: self._item(item, values)) for name, value in step.arguments.items()
        }
        if any(
            self.names.get(values[ref], ref.identifier) != ref.identifier
            for ref in reads
            if ref.identifier and isinstance(values[ref], TensorRef)
        ):
            self.changed.add(step.statement)
        if step.operation in (*INPUTS, "variable") and result.shape is not None:
            arguments["shape"] = result.shape
        if step.operation == "variable":
            arguments["label"] = self._label(step)
        if self._is_from_tract:
            return self._from_tract(step, arguments, result)
        return flattened(self._from_own_dialect(step, arguments, result))

    def _stand_in(self, step: Step, values: Mapping[TensorRef, Value], reads: list[TensorRef]) -> list[Value] | None:
        """Goes on with tensors that exist nowhere, so that one run reports every line that has to change."""
        if any(
            ref.inferred.shape is None or not all(isinstance(each, int | Poly) for each in ref.inferred.shape)
            for ref in reads
        ):
            return None
        stand_ins = {ref: TensorRef(self._tensor(ref.inferred)) for ref in reads if ref in self._failed}
        self._values.update(stand_ins)
        self._failed -= stand_ins.keys()
        return self._step(step, values)

    def _from_own_dialect(self, step: Step, arguments: dict[str, Value], result: Tensor) -> Value:
        graph = self._graph
        if step.is_custom and graph.target.name == "tract" and not self._is_verbatim:
            raise Refused(f"tract cannot call `{step.operation}`, which has no body")
        if step.operation == LITERAL and not self._is_verbatim:
            self.changed.add(step.statement)
            return literal(graph, result=result, value=arguments["value"])
        if self._is_verbatim or step.is_custom or not graph.has_to_rewrite(step.operation, arguments):
            return graph.add_line(self._results(step), step.operation, arguments, step.generic)
        self.changed.add(step.statement)
        return graph.call(
            step.operation,
            generic=step.generic or (result.type if step.operation in ("constant", "cast") else None),
            **arguments,
        )

    def _from_tract(self, step: Step, arguments: dict[str, Value], result: Tensor) -> list[Value]:
        if any(ref.identifier in self._quantised for ref in step.results):
            raise Refused("tract computes on quantised integers here; in the standard, `graph.quant` is only a hint")
        if step.operation == "tract_core_scan" and step.body:
            return unrolled(self._graph, arguments, step.body, self._run_body)
        values = flattened(from_tract(self._graph, step.operation, arguments, result))
        for value, ref in zip(values, step.results, strict=False):
            if ref.inferred.shape not in (None, shape_of(value)):
                shapes = f"{list(ref.inferred.shape or ())} in tract and {list(shape_of(value))} in the standard"
                raise Refused(f"the result of `{step.operation}` is {shapes}")
        return [self._with_items(value, ref.inferred) for value, ref in zip(values, step.results, strict=False)]

    def _run_body(self, body: LoweredGraph, inputs: Mapping[str, Value]) -> dict[str, Value]:
        values = self._values | {ref: inputs[name] for name, ref in body.inputs.items()}
        for step in _needed(body):
            values.update(zip(step.results, self._step(step, values) or (), strict=False))
        return {name: values[ref] for name, ref in body.outputs.items()}

    def _with_items(self, value: Value, known: Tensor) -> Value:
        if isinstance(value, TensorRef) and known.items is not None:
            value.inferred = Tensor(type_of(value), shape_of(value), None, known.items)
        return value

    def _results(self, step: Step) -> Value:
        tensors = tuple(self._tensor(ref.inferred) for ref in step.results)
        callee = self._analysis.definitions.callee(step.operation) if step.operation != LITERAL else None
        declared = callee.signature.results if callee and (step.is_custom or not hasattr(callee, "body")) else ()
        if len(declared) == 1 and declared[0].type.kind == "array":
            return tensors
        return tensors[0] if len(tensors) == 1 else Group(tensors)

    def _label(self, step: Step) -> str:
        source: str = step.arguments["label"]
        label = source if self._is_verbatim else self._labels.legal(source)
        self.variables.setdefault(label, ExportedVariable(source, step.results[0]))
        if label != source:
            self.changed.add(step.statement)
        return label

    def _item(self, item: Value, values: Mapping[TensorRef, Value]) -> Value:
        return values[item] if isinstance(item, TensorRef) else self._extent(item)

    def _extent(self, item: Any) -> Any:
        return self._graph.simplify(substitute(item, self._symbols.replaced)) if isinstance(item, Poly) else item

    def _tensor(self, tensor: Tensor) -> Tensor:
        if not self._analysis.symbols or tensor.shape is None:
            return tensor
        return Tensor(tensor.type, tuple(map(self._extent, tensor.shape)), tensor.dtype)

    def _finish(self, lowered: LoweredGraph) -> None:
        self.inputs = {name: self._claimed[ref] for name, ref in lowered.inputs.items()}
        self.outputs: list[tuple[str, str]] = []
        """Each name in the source, with its name in the export."""
        self.extra: list[Line] = []
        """Copies that end the graph: the standard wants each output to be a tensor of its own."""
        self._graph.lines = self.extra
        used = set() if self._graph.target.name == "tract" else set(self.inputs.values())
        for name, ref in lowered.outputs.items():
            exported = self._claimed[ref]
            if exported in used and ref in self._values:
                exported = self._identifiers.like(name)
                self.names[self._graph.call("copy", self._values[ref])] = exported
            used.add(exported)
            self.outputs.append((name, exported))
        if self._is_from_tract:
            self._drop_unused_lines({exported for _, exported in self.outputs})

    def _drop_unused_lines(self, outputs: set[str]) -> None:
        live = {ref for ref, name in self.names.items() if name in outputs}
        for lines in reversed((*self.lines.values(), self.extra)):
            kept = []
            for line in reversed(lines):
                if line.operation == "external" or not live.isdisjoint(flattened(line.result)):
                    kept.append(line)
                    live.update(
                        each for each in flattened(tuple(line.arguments.values())) if isinstance(each, TensorRef)
                    )
            lines[:] = reversed(kept)


def _is_known_integers(step: Step) -> bool:
    """Extents and what is computed from them, which become constants once the symbols are bound."""
    items = step.results[0].inferred.items if len(step.results) == 1 else None
    is_integer = bool(items) and step.results[0].inferred.type == "integer"
    return is_integer and step.operation != "variable" and all(type(item) is int for item in items or ())


def _needed(lowered: LoweredGraph) -> list[Step]:
    """Leaves out what only fed attributes, whose values are known by now."""
    live = set(lowered.outputs.values())
    steps = []
    for step in reversed(lowered.steps):
        if step.operation in INPUTS or not live.isdisjoint(step.results):
            steps.append(step)
            if not _is_known_integers(step):
                live.update(each for each in flattened(tuple(step.arguments.values())) if isinstance(each, TensorRef))
    return steps[::-1]
