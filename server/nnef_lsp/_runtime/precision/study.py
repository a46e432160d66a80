"""The whole of `run --precision`: the two runs side by side, and the search if their outputs differ."""

from __future__ import annotations

from collections.abc import Container, Iterator, Mapping
from heapq import nlargest

import numpy as np

from nnef_lsp._analysis import Analysis
from nnef_lsp._container import ModelFiles
from nnef_lsp._container.model import Progress
from nnef_lsp._insight.blocks import Block, BlockTree, blocks_of
from nnef_lsp._ir.graph import LoweredGraph, Step, TensorRef
from nnef_lsp._ir.lowering import lower_wholly
from nnef_lsp._ir.queries import needed_for
from nnef_lsp._runtime.elements import Array
from nnef_lsp._runtime.executor import Executor
from nnef_lsp._runtime.faults import Refusal, RunFault, Stopped
from nnef_lsp._runtime.precision import findings, search, text
from nnef_lsp._runtime.precision.beside import Comparer, tensor_error
from nnef_lsp._runtime.precision.roundings import LARGEST_HALF, HalfRounding, QuantRounding
from nnef_lsp._runtime.precision_report import BlockError, LargeTensor, PrecisionReport, PrecisionRequest
from nnef_lsp._runtime.sizes import at_sizes
from nnef_lsp._runtime.sources import Sources
from nnef_lsp._runtime.trial import RunRequest, RunResult, as_configured, as_input, check_memory, placed

_MOST_NEAREST = 10


def in_lower_precision(
    model: ModelFiles | None,
    analysis: Analysis,
    run: RunRequest,
    ours: RunResult,
    request: PrecisionRequest,
    progress: Progress | None = None,
) -> RunResult:
    """Our run in `f32`, with the arrays and the findings of the lower precision. Raises `Refusal` or `ModelError`."""
    if ours.status != "done":
        note = f"It was not run {text.manner(request.precision)}, for want of results in `f32`."
        return ours._replace(notes=(*ours.notes, note))
    analysis = at_sizes(analysis, ours.sizes)
    lowered = lower_wholly(analysis)
    if request.precision == "f16" and not any(each.dtype == "f32" for each in ours.tensors.values()):
        return ours._replace(notes=(*ours.notes, "The model has no `f32` tensors, so `f16` changes nothing."))
    check_memory(analysis, lowered, run._replace(keep=ours.kept), model is not None and model.is_archive, runs=2)
    study = _Study(lowered, Sources(lowered, model, run.seed), run.inputs, request, progress)
    try:
        with np.errstate(all="ignore"):
            arrays, ending = study.run_beside({*ours.kept, *lowered.outputs})
        report, kept = study.report(ours.arrays, has_ended=ending is None)
    except MemoryError:
        raise Refusal("the run ran out of memory; smaller sizes may help") from None
    faults = findings.faults(lowered, study.comparer, report, kept, ours.tensors, has_ended=ending is None)
    stop = [placed(analysis, findings.in_precision(ending, request.precision))] if ending else []
    return ours._replace(
        diagnostics=[*ours.diagnostics, *as_configured(analysis, faults), *stop],
        status="stopped" if ending else "done",
        arrays=arrays,
        notes=(*ours.notes, *findings.notes(lowered, study.sources, request, study.passed_over)),
        precision=report,
    )


class _Study:
    """The runs of one model on the same data."""

    def __init__(
        self,
        lowered: LoweredGraph,
        sources: Sources,
        inputs: Mapping[str, Array],
        request: PrecisionRequest,
        progress: Progress | None,
    ) -> None:
        self._lowered, self.sources, self._request, self._progress = lowered, sources, request, progress
        self._inputs = {name: as_input(name, array, lowered, sources) for name, array in inputs.items()}
        self.comparer = Comparer(lowered, request)
        self.passed_over: list[str] = []
        self._steps_done = 0

    def _rounding(self, kept: Container[int]) -> HalfRounding | QuantRounding:
        return HalfRounding(kept) if self._request.precision == "f16" else QuantRounding(self._lowered, kept)

    def _advance(self, *observed: object) -> None:
        """The run side by side is the first third of the work, and the longest search is the rest."""
        self._steps_done += 1
        if self._progress:
            first = len(self._lowered.steps)
            searched = max(self._steps_done - first, 0) * 2 // search.MOST_RUNS
            self._progress(min(self._steps_done, first) + searched, 3 * first)

    def run_beside(self, wanted: Container[str]) -> tuple[dict[str, Array], RunFault | None]:
        """The wanted arrays in the lower precision, and the fault that ended that run early, if one did."""
        rounding, arrays = self._rounding(()), {}
        exact = Executor(self._lowered, self.sources).walk(self._inputs)
        rough = Executor(self._lowered, self.sources.afresh(), rounding).walk(self._inputs)
        if isinstance(rounding, QuantRounding):
            self.passed_over = rounding.passed_over
        try:
            for (step, expected, _), (_, found, _) in zip(exact, rough, strict=True):
                self.comparer.see(step, found, expected)
                for ref, array in zip(step.results, found, strict=True):
                    if ref.identifier and ref.identifier in wanted:
                        arrays[ref.identifier] = array
                self._advance()
        except Stopped as stop:
            return arrays, stop.fault
        return arrays, None

    def report(self, exact: Mapping[str, Array], *, has_ended: bool) -> tuple[PrecisionReport, set[int]]:
        """The report, and the statements that are to be kept in `f32`. `exact` has the outputs in `f32`."""
        lowered, errors, tree = self._lowered, self.comparer.errors, blocks_of(self._lowered)
        report = PrecisionReport(
            self._request,
            has_ended and all(errors[ref].agrees for ref in lowered.outputs.values()),
            tuple(lowered.outputs),
            {ref.identifier: error for ref, error in errors.items() if ref.identifier},
            tuple(self._block_errors(tree)),
            self._nearest() if self._request.precision == "f16" else (),
        )
        found = None if report.agrees else self._search(tree, exact)
        if found is None:
            return report, set()
        kept = set().union(*map(search.own_statements, found.blocks))
        macs = [(step.statement, step.macs) for step in lowered.steps if isinstance(step.macs, int)]
        return report._replace(
            keep=tuple(search.named(lowered, tree.roots, kept)),
            kept_error=found.error,
            kept_share=sum(count for at, count in macs if at in kept) / max(sum(count for _, count in macs), 1),
            runs=found.runs,
            is_minimal=found.is_minimal,
        ), kept

    def _search(self, tree: BlockTree, exact: Mapping[str, Array]) -> search.Found | None:
        lowered, comparer = self._lowered, self.comparer

        def error_with(blocks: list[Block]) -> float | None:
            rounding = self._rounding(set().union(*map(search.own_statements, blocks)))
            try:
                outputs = Executor(lowered, self.sources.afresh(), rounding).run(self._inputs, self._advance)
            except Stopped:
                return None
            errors = [tensor_error(array, exact[name], self._request) for name, array in outputs.items()]
            return max(each.error for each in errors) if all(each.agrees for each in errors) else None

        outputs = [ref for ref in lowered.outputs.values() if ref in comparer.errors]
        beyond: set[TensorRef] = {each.ref for ref in outputs for each in comparer.harming(ref)}
        if beyond and self._request.precision == "f16":
            # One overflow hides those after it, but the run in `f32` shows where they will be.
            beyond |= {ref for ref, error in comparer.errors.items() if error.largest > LARGEST_HALF}
        steps = needed_for(lowered.outputs.values(), lowered.steps)
        return search.fewest(*search.suspects(tree, comparer, steps, beyond), error_with)

    def _block_errors(self, tree: BlockTree) -> Iterator[BlockError]:
        errors, producers = self.comparer.errors, self._lowered.producers
        steps: dict[int, list[Step]] = {}
        for step in self._lowered.steps:
            steps.setdefault(step.statement, []).append(step)
        for block in tree.blocks:
            # A call inside a statement has no statements of its own to be kept, or to be shown on.
            if block.result in errors and (block.parent is None or block not in block.parent.inner_calls):
                inside = set(block.statements)
                read = {ref for index in inside for step in steps.get(index, ()) for ref in step.operands}
                incoming = [ref for ref in read & errors.keys() if producers[ref].statement not in inside]
                yield BlockError(block, errors[block.result].error, self.comparer.incoming(incoming))

    def _nearest(self) -> tuple[LargeTensor, ...]:
        """The largest tensor of each statement, unless its magnitude is only handed on from an operand."""
        errors, largest = self.comparer.errors, dict[int, LargeTensor]()
        for ref, error in errors.items():
            step = self._lowered.producers[ref]
            is_handed_on = any(errors[read].largest == error.largest for read in step.operands)
            known = largest.get(step.statement)
            if error.largest > (known.largest if known else 0) and not is_handed_on:
                line = self._lowered.document.line_number(step.statement)
                largest[step.statement] = LargeTensor(ref.name, line, error.largest)
        return tuple(nlargest(_MOST_NEAREST, largest.values(), key=lambda each: each.largest))
