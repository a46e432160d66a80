"""From the steps of the source's lowered graph to steps for the target, one source statement at a time."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from itertools import groupby
from typing import NamedTuple

from nnef_lsp._analysis import Analysis
from nnef_lsp._dims import UNKNOWN, Dim, Poly, TooComplex, substitute
from nnef_lsp._export.builder import GraphBuilder
from nnef_lsp._export.from_tract import from_tract, literal
from nnef_lsp._export.from_tract_operands import with_promoted_operands
from nnef_lsp._export.labels import Labels, labelled_file
from nnef_lsp._export.names import Names
from nnef_lsp._export.refusal import Refused
from nnef_lsp._export.relabelling import Relabelling
from nnef_lsp._export.sizes import Symbols
from nnef_lsp._export.target import Route
from nnef_lsp._export.unrolling import unrolled
from nnef_lsp._ir.graph import (
    LITERAL,
    Argument,
    Arguments,
    LoweredGraph,
    Step,
    TensorRef,
    argument_shape,
    argument_type,
)
from nnef_lsp._ir.queries import needed_for
from nnef_lsp._ops.nested import same_kind_of_sequence
from nnef_lsp._ops.values import UNKNOWN_TENSOR, Tensor
from nnef_lsp._syntax.quant import quantised_name

_Values = Mapping[TensorRef, Argument]
"""For each tensor of the source, what stands for it in the export: a tensor of the builder's, or a plain value."""


class ExportedVariable(NamedTuple):
    """A variable whose tensor file goes into the export, as the source has it."""

    label: str
    ref: TensorRef


class Translation:
    """The export's steps and names, from an analysis without errors. What has no translation is in `refusals`."""

    def __init__(self, analysis: Analysis, lowered: LoweredGraph, route: Route, symbols: Symbols) -> None:
        self._analysis = analysis
        self._route = route
        self._symbols = symbols
        self._graph = GraphBuilder(route.target, symbols.facts)
        self._identifiers = Names(route.target.dialect, (*analysis.graph.names(), *symbols.free))
        self.relabelling = Relabelling(analysis, lowered) if route.is_verbatim else None
        """Only a verbatim export changes labels inside the text that it keeps."""
        self.labels = self.relabelling.labels if self.relabelling else Labels(analysis, keeps_spelling=False)
        entries = analysis.quant.statements if analysis.quant else ()
        self._quantised = {quantised_name(entry) for entry in entries} - {None}
        self._values: dict[TensorRef, Argument] = {}
        self._failed: set[TensorRef] = set()
        self._claimed = self._interface_names(lowered)
        self.changed: set[int] = set()
        """The statements whose steps in the export are not simply those in the source."""
        self.names: dict[TensorRef, str] = {}
        self.variables: dict[str, ExportedVariable] = {}
        """By their labels in the export."""
        self.refusals: list[tuple[int, str]] = []
        steps = _contributing(lowered) if route.restates_in_standard else lowered.steps
        for index, group in groupby(steps, lambda step: step.statement):
            self._translate_statement(index, group)
        self.inputs = {name: self._claimed[ref] for name, ref in lowered.inputs.items()}
        """For each name in the source, its name in the export."""
        self.outputs = self._distinct_outputs(lowered)
        """For each output of the source, its name in the export."""
        self.steps = self._needed_steps() if route.restates_in_standard else self._graph.steps
        self.approximations = self._graph.approximations
        self._by_statement = {index: list(group) for index, group in groupby(self.steps, lambda step: step.statement)}

    def steps_of(self, statement: int) -> list[Step]:
        """The steps that take the place of one of the source's statements."""
        return self._by_statement.get(statement, [])

    def _interface_names(self, lowered: LoweredGraph) -> dict[TensorRef, str]:
        """Inputs and outputs have the first choice of names."""
        claimed: dict[TensorRef, str] = {}
        for name, ref in (*lowered.inputs.items(), *lowered.outputs.items()):
            if ref not in claimed:
                claimed[ref] = self._identifier(name)
        return claimed

    def _identifier(self, name: str) -> str:
        return name if self._route.is_verbatim else self._identifiers.like(name)

    def _translate_statement(self, index: int, steps: Iterable[Step]) -> None:
        self._graph.statement = index
        first = len(self._graph.steps)
        for step in steps:
            start = len(self._graph.steps)
            try:
                results = self._translate(step, self._values)
            except (Refused, TooComplex) as refusal:
                self.refusals.append((index, str(refusal)))
                results = None
            if results is None:
                self._failed.update(step.results)
                continue
            fresh = {ref for made in self._graph.steps[start:] for ref in made.results}
            for source, value in zip(step.results, results, strict=False):
                self._values[source] = self._named(source, value, fresh)
        self._name_the_rest(self._graph.steps[first:])

    def _named(self, source: TensorRef, value: Argument, fresh: set[TensorRef]) -> Argument:
        """Gives a value the identifier of its source, by way of a copy unless it is a `fresh` tensor."""
        if source.identifier is None and source not in self._claimed:
            return value
        if not isinstance(value, TensorRef) or value not in fresh or value in self.names:
            if self._route.restates_in_standard and source not in self._claimed:
                return value
            value = self._copy(value)
        name = source.identifier or ""
        self.names[value] = self._claimed.get(source) or self._identifier(name)
        if self.names[value] != name:
            self.changed.add(self._graph.statement)
        return value

    def _copy(self, value: Argument) -> TensorRef:
        copy = self._graph.call("copy", value)
        assert isinstance(copy, TensorRef)
        return copy

    def _name_the_rest(self, steps: list[Step]) -> None:
        """The other tensors of a statement are named after the last one that has a name."""
        stem = next((self.names[ref] for step in reversed(steps) for ref in step.results if ref in self.names), "t")
        unnamed = [ref for step in steps for ref in step.results if ref not in self.names]
        self.names.update({ref: self._identifiers.beside(stem) for ref in unnamed})

    def _translate(self, step: Step, values: _Values) -> list[Argument] | None:
        """What stands for each result. None if the step cannot be judged, because an operand was refused."""
        result = self._tensor(step.results[0].inferred) if step.results else UNKNOWN_TENSOR
        if self._route.restates_in_standard and _is_known_integers(step):
            return [_with_items(self._graph.constant(result.shape or (), result.items or (), "integer"), result)]
        if not self._failed.isdisjoint(step.operands) and not self._stand_in_for(step.operands):
            return None
        if any(self._is_renamed(operand, values[operand]) for operand in step.operands):
            self.changed.add(step.statement)
        arguments = {
            name: None if value is None else self._argument(value, values) for name, value in step.arguments.items()
        }
        if (step.traits.is_input or step.traits.is_variable) and result.shape is not None:
            arguments["shape"] = result.shape
        if step.traits.is_variable:
            arguments["label"] = self._variable_label(step)
        elif file := labelled_file(step):
            arguments["label"] = self.labels.legal(*file)
        if self.relabelling and (obstacle := self.relabelling.obstacle(step)):
            # Writing the statement anew settles a computed label, but the body of a loop stays text.
            if step.is_loop:
                raise Refused(obstacle)
            self.changed.add(step.statement)
        if self._route.restates_in_standard:
            return self._in_standard_terms(step, arguments, result)
        return self._in_own_terms(step, arguments, result)

    def _is_renamed(self, source: TensorRef, value: Argument) -> bool:
        if not source.identifier or not isinstance(value, TensorRef):
            return False
        return self.names.get(value, source.identifier) != source.identifier

    def _stand_in_for(self, operands: tuple[TensorRef, ...]) -> bool:
        """Makes up tensors for refused operands, so that one run reports every line that has to change.

        Returns False if their shapes are not known well enough for that.
        """
        if any(ref.inferred.shape is None or UNKNOWN in ref.inferred.shape for ref in operands):
            return False
        refused = self._failed.intersection(operands)
        self._values.update({ref: TensorRef(self._tensor(ref.inferred)) for ref in refused})
        self._failed -= refused
        return True

    def _in_own_terms(self, step: Step, arguments: Arguments, result: Tensor) -> list[Argument]:
        """A step stays as it is, unless the target would refuse or misread it."""
        graph, is_verbatim = self._graph, self._route.is_verbatim
        if step.is_custom and not is_verbatim and not graph.target.calls_custom_operations:
            raise Refused(f"{graph.target.name} cannot call `{step.operation}`, which has no body")
        if step.operation == LITERAL and not is_verbatim:
            self.changed.add(step.statement)
            return [literal(graph, result, arguments["value"])]
        if is_verbatim and (mended := graph.target.mended_attributes(step, self._analysis.definitions.facts)):
            self.changed.add(step.statement)
            arguments = {**arguments, **mended}
        if is_verbatim or step.is_custom or not graph.has_to_rewrite(step.operation, arguments):
            results = [TensorRef(self._tensor(ref.inferred)) for ref in step.results]
            graph.add_step(step.operation, step.shipped, arguments, results, step.generic)
            return [*results]
        self.changed.add(step.statement)
        return _each_result(graph.call_with(step.operation, arguments, step.generic or result.type))

    def _in_standard_terms(self, step: Step, arguments: Arguments, result: Tensor) -> list[Argument]:
        if any(ref.identifier in self._quantised for ref in step.results):
            raise Refused("tract computes on quantised integers here; in the standard, `graph.quant` is only a hint")
        if step.is_loop and step.body:
            return unrolled(self._graph, arguments, step.body, self._translate_body)
        arguments = with_promoted_operands(self._graph, step, arguments)
        values = _each_result(from_tract(self._graph, step.operation, arguments, result))
        for value, ref in zip(values, step.results, strict=False):
            if ref.inferred.shape not in (None, argument_shape(value)):
                shapes = f"{list(ref.inferred.shape or ())} in tract and {list(argument_shape(value))} in the standard"
                raise Refused(f"the result of `{step.operation}` is {shapes}")
        return [_with_items(value, ref.inferred) for value, ref in zip(values, step.results, strict=False)]

    def _translate_body(self, body: LoweredGraph, inputs: Mapping[str, Argument]) -> dict[str, Argument]:
        """One turn of a loop."""
        values = self._values | {ref: inputs[name] for name, ref in body.inputs.items()}
        for step in _contributing(body):
            values.update(zip(step.results, self._translate(step, values) or (), strict=False))
        return {name: values[ref] for name, ref in body.outputs.items()}

    def _variable_label(self, step: Step) -> str:
        source = str(step.arguments["label"])
        label = self.labels.legal(source)
        self.variables.setdefault(label, ExportedVariable(source, step.results[0]))
        if label != source and not self.relabelling:
            self.changed.add(step.statement)
        return label

    def _argument(self, argument: Argument, values: _Values) -> Argument:
        """An argument with the export's tensors and symbols."""
        if isinstance(argument, tuple):
            return same_kind_of_sequence(argument, [self._argument(item, values) for item in argument])
        if isinstance(argument, TensorRef):
            return values[argument]
        return self._extent(argument) if isinstance(argument, Poly) else argument

    def _extent(self, extent: Dim) -> Dim:
        return self._graph.simplify(substitute(extent, self._symbols.replaced)) if isinstance(extent, Poly) else extent

    def _tensor(self, tensor: Tensor) -> Tensor:
        if not self._analysis.symbols or tensor.shape is None:
            return tensor
        return Tensor(tensor.type, tuple(map(self._extent, tensor.shape)), tensor.dtype)

    def _distinct_outputs(self, lowered: LoweredGraph) -> dict[str, str]:
        """The standard wants each output to be a tensor of its own. The copies for that end the last statement."""
        taken = set() if self._route.target.output_may_be_input else set(self.inputs.values())
        outputs = {}
        for name, ref in lowered.outputs.items():
            exported = self._claimed[ref]
            if exported in taken and ref in self._values:
                self._graph.statement = self._analysis.body[-1]
                self.changed.add(self._graph.statement)
                exported = self._identifiers.like(name)
                self.names[self._copy(self._values[ref])] = exported
            taken.add(exported)
            outputs[name] = exported
        return outputs

    def _needed_steps(self) -> list[Step]:
        interface = {*self.inputs.values(), *self.outputs.values()}
        return needed_for([ref for ref, name in self.names.items() if name in interface], self._graph.steps)


def _each_result(returned: Argument) -> list[Argument]:
    return list(returned) if isinstance(returned, tuple) else [returned]


def _with_items(value: Argument, known: Tensor) -> Argument:
    """Tells one of the builder's tensors what is known of the items of its source."""
    if isinstance(value, TensorRef) and known.items is not None:
        value.inferred = Tensor(argument_type(value), argument_shape(value), None, known.items)
    return value


def _is_known_integers(step: Step) -> bool:
    """Whether a step gives extents, or what is computed from them. These become constants once symbols are bound."""
    if len(step.results) != 1 or step.traits.is_variable:
        return False
    result = step.results[0].inferred
    return result.type == "integer" and bool(result.items) and all(type(item) is int for item in result.items or ())


def _contributing(lowered: LoweredGraph) -> list[Step]:
    """The inputs, and the steps that the outputs need. A step that only gave an attribute its value is left out."""
    return needed_for([*lowered.inputs.values(), *lowered.outputs.values()], lowered.steps, _is_known_integers)
