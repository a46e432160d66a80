"""Runs two models on the same inputs, and finds the first tensor at which they part."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterator, Mapping
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

import numpy as np

from nnef_lsp._analysis import Analysis
from nnef_lsp._container import ModelFiles
from nnef_lsp._dims import evaluate
from nnef_lsp._insight.diff import GraphAlignment, WeightLabel, align, paired_names
from nnef_lsp._insight.diff.nodes import inputs_of
from nnef_lsp._ir.graph import LoweredGraph, Step, TensorRef
from nnef_lsp._ir.lowering import LoweringError, lower, lower_wholly
from nnef_lsp._runtime import preflight, sizes
from nnef_lsp._runtime.difference import ArrayComparison, compare
from nnef_lsp._runtime.drift import Sightings
from nnef_lsp._runtime.elements import Array
from nnef_lsp._runtime.executor import Executor
from nnef_lsp._runtime.faults import Refusal, Remedy, Stopped
from nnef_lsp._runtime.sources import Sources
from nnef_lsp._runtime.trial import RunRequest, as_input, check_memory
from nnef_lsp._wording import quoted_names

_MOST_SIZES_TRIED = 16
_VANISHED = 1e-5
"""A difference was only on the way if a later tensor has less than this part of it."""
_LEAST_SHARED = 0.75
"""If a smaller part of the steps is paired, the structure is no guide, and tensors are matched by their values."""


class ComparedModel(NamedTuple):
    """One of the two models."""

    title: str
    """`old` or `new`."""
    files: ModelFiles | None
    """None if its weights are to be made up."""
    analysis: Analysis
    digests: Mapping[WeightLabel, Hashable]


class TensorPair(NamedTuple):
    """A tensor of each model, and how far the new one is from the old."""

    old: TensorRef
    new: TensorRef
    old_statement: int
    new_statement: int
    old_shape: tuple[int, ...]
    new_shape: tuple[int, ...]
    comparison: ArrayComparison


class TwinRun(NamedTuple):
    """What the two runs showed."""

    sizes: dict[str, int]
    outputs: list[TensorPair]
    first: TensorPair | None
    """The first tensor that differs. Among unlike models, the first that resembles one of the other and differs."""
    notes: list[str]


def run_both(old: ComparedModel, new: ComparedModel, request: RunRequest) -> TwinRun:
    """The inputs of `request` have the new model's names. Raises `Refusal`."""
    names = paired_names(inputs_of(lower(old.analysis)), inputs_of(lower(new.analysis)))
    if request.inputs:
        old = _past_errors(old, {names[name]: it for name, it in request.inputs.items() if name in names})
        new = _past_errors(new, request.inputs)
    old, new = _at_shared_sizes(old, new, names, request.inputs)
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
    runs = _Runs(aligned, _results(old, graphs[0], before, fed), _results(new, graphs[1], after, given), request)
    with np.errstate(all="ignore"):
        first = runs.first_by_values() if by_values else runs.first_in_step()
        outputs = runs.outputs()
    notes = list(_notes(before, after, request.seed))
    if by_values and first:
        notes.append("The models share little structure, so their tensors were matched by value.")
    return TwinRun({**old.analysis.settings.sizes, **new.analysis.settings.sizes}, outputs, first, notes)


def _past_errors(model: ComparedModel, arrays: Mapping[str, Array]) -> ComparedModel:
    """An error may occur only at other sizes than those of the arrays."""
    analysis = model.analysis
    if analysis.has_errors:
        with suppress(Refusal):  # The error may hide an input's shape, and is then the better message.
            analysis = sizes.at_sizes(analysis, sizes.bound_by(analysis, arrays))
    return model._replace(analysis=analysis)


def _at_shared_sizes(
    old: ComparedModel, new: ComparedModel, names: Mapping[str, str], arrays: Mapping[str, Array]
) -> tuple[ComparedModel, ComparedModel]:
    """Each model in turn proposes sizes, since one may have fixed what the other leaves open."""
    for model in (old, new):
        if model.analysis.has_errors:
            raise _refusal_for_error(model)
    for leader, other, other_names in ((new, old, names), (old, new, {was: name for name, was in names.items()})):
        analysis = leader.analysis
        given = arrays if leader is new else {names[name]: it for name, it in arrays.items() if name in names}
        for chosen in islice(sizes.choices(analysis, sizes.bound_by(analysis, given)), _MOST_SIZES_TRIED):
            blanks = {
                other_names[name]: blank for name, blank in _blank_inputs(analysis, chosen) if name in other_names
            }
            try:
                following = next(sizes.choices(other.analysis, sizes.bound_by(other.analysis, blanks)))
            except Refusal:
                continue
            first, second = (
                model._replace(analysis=sizes.at_sizes(model.analysis, at))
                for model, at in ((leader, chosen), (other, following))
            )
            if not first.analysis.has_errors and not second.analysis.has_errors:
                return (second, first) if leader is new else (first, second)
    has_symbols = old.analysis.symbols or new.analysis.symbols
    message = "no sizes of the inputs were found that both models accept"
    raise Refusal(message, Remedy.GIVE_SIZES if has_symbols and not arrays else None)


def _refusal_for_error(model: ComparedModel) -> Refusal:
    [error], _ = model.analysis.worst_diagnostics(1)
    document = model.analysis.document
    where = "in `graph.quant`" if error.in_quant else f"on line {document.line_number(document.index_at(error.start))}"
    message = f"the {model.title} model cannot be run, since it has an error {where}: {error.message}"
    if model.analysis.symbols:
        return Refusal(f"{message}. It may run at some sizes", Remedy.GIVE_SIZES)
    return Refusal(message)


def _blank_inputs(analysis: Analysis, chosen: Mapping[str, int]) -> Iterator[tuple[str, Array]]:
    """Arrays of the inputs' shapes, which take no memory."""
    for name, statement in analysis.inputs.items():
        shape = analysis.assigned(statement)[name].shape
        extents = [size for extent in shape or () if (size := evaluate(extent, chosen)) is not None]
        if shape is not None and len(extents) == len(shape):
            yield name, np.broadcast_to(False, extents)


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


def _results(
    model: ComparedModel, graph: LoweredGraph, sources: Sources, inputs: Mapping[str, Array]
) -> Iterator[tuple[Step, list[Array]]]:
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


def _counterparts(aligned: GraphAlignment) -> dict[TensorRef, TensorRef]:
    """The old tensor for each new one on data: the results of paired steps, and of what took each other's place."""
    found: dict[TensorRef, TensorRef] = {}
    for old, new in aligned.pairs():
        if not new.is_constant and new.role != "input":
            found.update(zip(old.results, new.results, strict=False))
        replaced = [[it for it in node.edges if it.source not in aligned.partners] for node in (old, new)]
        for was, now in zip(*replaced, strict=False):
            if was.source.results and now.source.results and not now.source.is_constant:
                found.setdefault(was.source.results[was.result], now.source.results[now.result])
    return {now: was for was, now in found.items() if was in aligned.old.graph.producers}


class _BorrowingSources(Sources):
    """Gives a weight that has no file the made-up values of its partner, whatever their labels are."""

    def __init__(self, aligned: GraphAlignment, model: ModelFiles | None, seed: int, lender: Sources) -> None:
        super().__init__(aligned.new.graph, model, seed)
        self._lender = lender
        self._partners = {
            new.results[0]: old.step
            for old, new in aligned.pairs()
            if new.weight and old.step and new.weight not in aligned.new.digests and old.form == new.form
        }

    def array(self, step: Step) -> Array:
        own, partner = super().array(step), self._partners.get(step.results[0])
        return own if partner is None else self._lender.array(partner).astype(own.dtype, copy=False)


class _Runs:
    """Consumes both runs, and keeps their outputs."""

    def __init__(
        self,
        aligned: GraphAlignment,
        old: Iterator[tuple[Step, list[Array]]],
        new: Iterator[tuple[Step, list[Array]]],
        request: RunRequest,
    ) -> None:
        self._aligned, self._tolerance = aligned, request.tolerance
        self._graphs = aligned.old.graph, aligned.new.graph
        self._arrays: dict[TensorRef, Array] = {}
        self._shapes: dict[TensorRef, tuple[int, ...]] = {}
        self._old, self._new = self._keeping_outputs(old, self._graphs[0]), self._keeping_outputs(new, self._graphs[1])

    def _keeping_outputs(
        self, run: Iterator[tuple[Step, list[Array]]], graph: LoweredGraph
    ) -> Iterator[tuple[Step, list[Array]]]:
        outputs = set(graph.outputs.values())
        for step, results in run:
            self._arrays |= {ref: array for ref, array in zip(step.results, results, strict=True) if ref in outputs}
            self._shapes |= {ref: array.shape for ref, array in zip(step.results, results, strict=True)}
            yield step, results

    def _pair(self, old: TensorRef, new: TensorRef, comparison: ArrayComparison) -> TensorPair:
        statements = self._graphs[0].producers[old].statement, self._graphs[1].producers[new].statement
        return TensorPair(old, new, *statements, self._shapes[old], self._shapes[new], comparison)

    def first_in_step(self) -> TensorPair | None:
        """The old run goes only as far as the new one needs, so few tensors wait."""
        partners = _counterparts(self._aligned)
        wanted, waiting = set(partners.values()), dict[TensorRef, Array]()
        differing, errors = [], dict[TensorRef, float]()
        for step, results in self._new:
            for ref, array in zip(step.results, results, strict=True):
                if (was := partners.get(ref)) is None:
                    continue
                while was not in waiting:
                    earlier, arrays = next(self._old)
                    waiting |= {it: found for it, found in zip(earlier.results, arrays, strict=True) if it in wanted}
                comparison = compare(array, waiting.pop(was), self._tolerance)
                if not comparison.agrees:
                    differing.append(self._pair(was, ref, comparison))
                elif array.dtype.kind == "f" and array.size > 1 and array.min() < array.max():
                    errors[ref] = comparison.relative_error
        return self._first_that_lasts(differing, errors)

    def first_by_values(self) -> TensorPair | None:
        on_data = [
            {ref for node in side.nodes if node.is_live and not node.is_constant for ref in node.results}
            for side in (self._aligned.old, self._aligned.new)
        ]
        tensors, expected = dict[str, TensorRef](), dict[str, Array]()
        for step, results in self._old:
            for ref, array in zip(step.results, results, strict=True):
                if ref in on_data[0] and array.dtype.kind == "f" and not step.traits.rearranges:
                    key = f"#{len(tensors)}"  # A name would count as evidence.
                    tensors[key], expected[key] = ref, array
        seen = Sightings(self._graphs[1], expected, self._tolerance)
        for step, results in self._new:
            if not on_data[1].isdisjoint(step.results):
                seen.see(step, results)
        closest = {pair.tensor: pair for pair in sorted(seen.closest.values(), key=lambda pair: -pair.error)}
        pairs = [closest[ref] for ref in self._graphs[1].producers if ref in closest]
        differing = [self._pair(tensors[it.key], it.tensor, it.comparison) for it in pairs if not it.comparison.agrees]
        return self._first_that_lasts(differing, {it.tensor: it.error for it in pairs if it.comparison.agrees})

    def _first_that_lasts(self, differing: list[TensorPair], errors: Mapping[TensorRef, float]) -> TensorPair | None:
        """Passes over a difference that vanishes on every path to the outputs. `errors` has the tensors that agree.

        That is the case for a tensor in another layout, or before a normalisation that one exporter folds.
        """
        graph = self._graphs[1]
        lasting = dict.fromkeys(graph.outputs.values(), math.inf)
        for step in reversed(graph.steps):
            passed_on = max((min(lasting.get(ref, 0), errors.get(ref, math.inf)) for ref in step.results), default=0)
            for ref in () if step.traits.reads_only_shape else step.operands:
                lasting[ref] = max(lasting.get(ref, 0), passed_on)
        for pair in differing:
            if lasting.get(pair.new, 0) >= _VANISHED * min(pair.comparison.relative_error, 1):
                # The statement's own result says more than a step inside it.
                named = (it for it in differing if it.new_statement == pair.new_statement and it.new.identifier)
                return next(named, pair)
        return None

    def outputs(self) -> list[TensorPair]:
        for _ in self._old:
            pass
        old, new = (graph.outputs for graph in self._graphs)
        return [
            self._pair(old[was], new[name], compare(self._arrays[new[name]], self._arrays[old[was]], self._tolerance))
            for name, was in paired_names(old, new).items()
        ]


def _notes(old: Sources, new: Sources, seed: int) -> Iterator[str]:
    inputs = list({**old.provenance.made_up_inputs, **new.provenance.made_up_inputs})
    parts = [f"the input{'s' * (len(inputs) > 1)} {quoted_names(inputs)}"] if inputs else []
    if old.provenance.made_up_variables or new.provenance.made_up_variables:
        parts.append("the weights without files, alike in both where they are aligned")
    if parts:
        yield f"Made up from seed {seed}: {', and '.join(parts)}."
