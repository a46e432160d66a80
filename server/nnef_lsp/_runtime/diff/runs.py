"""Runs two models on the same inputs, and on the same weights where those are made up."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from nnef_lsp._container import ModelFiles
from nnef_lsp._insight.diff.alignment import GraphAlignment, align, paired_names
from nnef_lsp._insight.diff.nodes import inputs_of
from nnef_lsp._insight.diff.sides import ComparedModel
from nnef_lsp._ir.graph import LoweredGraph, Step, TensorRef
from nnef_lsp._ir.lowering import LoweringError, lower_wholly
from nnef_lsp._runtime import preflight
from nnef_lsp._runtime.diff.parting import Results, SideBySide, TensorPair
from nnef_lsp._runtime.diff.shared_sizes import at_shared_sizes
from nnef_lsp._runtime.elements import Array
from nnef_lsp._runtime.executor import Executor
from nnef_lsp._runtime.faults import Refusal, Stopped
from nnef_lsp._runtime.sources import Sources
from nnef_lsp._runtime.trial import RunRequest, as_input, check_memory, quant_notes
from nnef_lsp._wording import quoted_names

_LEAST_SHARED = 0.75
"""If a smaller part of the steps is paired, the structure is no guide, and tensors are matched by their values."""


class TwinRun(NamedTuple):
    """What the two runs showed."""

    sizes: dict[str, int]
    outputs: list[TensorPair]
    first: TensorPair | None
    """The first tensor that differs. Among unlike models, the first that resembles one of the other and differs."""
    notes: list[str]


def run_both(old: ComparedModel, new: ComparedModel, request: RunRequest) -> TwinRun:
    """The inputs of `request` have the new model's names. Raises `Refusal`."""
    names = paired_names(inputs_of(old.graph), inputs_of(new.graph))
    old, new = at_shared_sizes(old, new, names, request.inputs)
    graphs = _runnable(old), _runnable(new)
    aligned = align(*graphs, old.digests, new.digests)
    before = Sources(graphs[0], old.files, request.seed)
    after = _BorrowingSources(aligned, new.files, request.seed, before)
    given = {name: as_input(name, array, graphs[1], after) for name, array in request.inputs.items()}
    fed = {
        names[name]: as_input(names[name], array, graphs[0], before)
        for name, array in request.inputs.items()
        if name in names
    }
    for name, was in names.items():
        if name not in given:
            fed[was] = before.array(graphs[0].producers[graphs[0].inputs[was]])
            given[name] = as_input(name, fed[was], graphs[1], after)
    by_values = _shared_part(aligned) < _LEAST_SHARED
    for model, graph, keeps_all in ((old, graphs[0], by_values), (new, graphs[1], False)):
        kept = request._replace(keep=tuple(graph.by_identifier) if keeps_all else ())
        check_memory(model.analysis, graph, kept, model.files is not None and model.files.is_archive)
    results = _results(old, graphs[0], before, fed), _results(new, graphs[1], after, given)
    runs = SideBySide(aligned, *results, request.tolerance)
    with np.errstate(all="ignore"):
        first = runs.first_by_values() if by_values else runs.first_in_step()
        outputs = runs.outputs()
    differing = next((pair for pair in outputs if not pair.comparison.agrees), None)
    on_quant = [*quant_notes(old.analysis, before, request), *quant_notes(new.analysis, after, request)]
    notes = [*_made_up_notes(before, after, request.seed), *dict.fromkeys(on_quant)]
    if by_values and first:
        notes.append("The models share little structure, so their tensors were matched by value.")
    if differing and _has_unlike_made_up_weights(aligned):
        notes.append("Some made-up weights could not be aligned, and that alone may make the outputs differ.")
    sizes = {**old.analysis.settings.sizes, **new.analysis.settings.sizes}
    return TwinRun(sizes, outputs, first or differing, notes)


def _runnable(model: ComparedModel) -> LoweredGraph:
    try:
        graph = lower_wholly(model.analysis)
    except LoweringError as error:
        raise Refusal(f"the {model.title} model cannot be run: {error}") from None
    for fault in preflight.missing_kernels(graph):
        raise _stopped(model, fault.statement, fault.message)
    return graph


def _stopped(model: ComparedModel, statement: int, reason: str) -> Refusal:
    line = model.analysis.document.line_number(statement)
    return Refusal(f"line {line} of the {model.title} model cannot be run: {reason}")


def _results(model: ComparedModel, graph: LoweredGraph, sources: Sources, inputs: Mapping[str, Array]) -> Results:
    try:
        for step, results, _ in Executor(graph, sources).walk(inputs):
            yield step, results
    except Stopped as stop:
        raise _stopped(model, stop.fault.statement, stop.fault.message) from None
    except MemoryError:
        raise Refusal(f"the run of the {model.title} model ran out of memory; smaller sizes may help") from None


def _shared_part(aligned: GraphAlignment) -> float:
    """Of the steps on data in the smaller model."""
    sides = [[it for it in side.nodes if it.is_live and not it.is_constant] for side in (aligned.old, aligned.new)]
    return min(sum(node in aligned.partners for node in nodes) / max(len(nodes), 1) for nodes in sides)


def _has_unlike_made_up_weights(aligned: GraphAlignment) -> bool:
    """Whether both have a weight without a file and without a like partner. If only one has, it is a real addition."""
    alike = {node for old, new in aligned.pairs() if old.form == new.form for node in (old, new)}
    return all(
        any(it.weight and it.is_live and it.weight not in side.digests and it not in alike for it in side.nodes)
        for side in (aligned.old, aligned.new)
    )


class _BorrowingSources(Sources):
    """Makes up for a step what is made up for its partner, whatever their names and labels are."""

    def __init__(self, aligned: GraphAlignment, model: ModelFiles | None, seed: int, lender: Sources) -> None:
        super().__init__(aligned.new.graph, model, seed)
        self._lender = lender
        self._lending_variables: dict[TensorRef, Step] = {}
        self._drawing_partners: dict[TensorRef, Step] = {}
        by_value: dict[int, Step] = {}  # Variables that share a label borrow from the same one.
        for old, new in aligned.pairs():
            if old.step and old.step.traits.varies and new.results:
                self._drawing_partners[new.results[0]] = old.step
            elif old.step and new.weight and new.weight not in aligned.new.digests and old.form == new.form:
                self._lending_variables[new.results[0]] = by_value.setdefault(new.value, old.step)

    def array(self, step: Step) -> Array:
        own, partner = super().array(step), self._lending_variables.get(step.results[0])
        return own if partner is None else self._lender.array(partner).astype(own.dtype, copy=False)

    def draws(self, step: Step) -> np.random.Generator:
        return super().draws(self._drawing_partners.get(step.results[0], step))


def _made_up_notes(old: Sources, new: Sources, seed: int) -> Iterator[str]:
    inputs = list({**old.provenance.made_up_inputs, **new.provenance.made_up_inputs})
    parts = [f"the input{'s' * (len(inputs) > 1)} {quoted_names(inputs)}"] if inputs else []
    if old.provenance.made_up_variables or new.provenance.made_up_variables:
        parts.append("the weights without files, alike in both where they are aligned")
    if parts:
        yield f"Made up from seed {seed}: {', and '.join(parts)}."
