"""Computes chosen tensors of a run again, so that the run itself need keep none of them."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from itertools import count

from nnef_lsp._analysis import Analysis
from nnef_lsp._container import ModelFiles
from nnef_lsp._container.model import Progress
from nnef_lsp._ir.cutting import Assigned, Cutter
from nnef_lsp._ir.graph import LoweredGraph, Step, TensorRef
from nnef_lsp._ir.queries import steps_with_loops
from nnef_lsp._runtime import preflight
from nnef_lsp._runtime.elements import Array
from nnef_lsp._runtime.executor import Executor
from nnef_lsp._runtime.faults import Refusal, Stopped
from nnef_lsp._runtime.sources import Sources
from nnef_lsp._runtime.trial import RunRequest, as_input, check_memory


class Uncomputable(Refusal):
    """A statement that a tensor needs has no kernel, or fails on the data."""


class Replica:
    """The values of one run. `analysis` has that run's sizes, and the same data are made up for it."""

    def __init__(self, model: ModelFiles, analysis: Analysis, request: RunRequest) -> None:
        self._analysis, self._request, self._is_archive = analysis, request, model.is_archive
        self._cutter = Cutter(analysis)
        lowered = self._cutter.lowered
        # A statement with an error has no arguments to tell which files it reads, or what values would suit it.
        sound = _with_steps(lowered, [step for step in lowered.steps if not step.failure], lowered.outputs)
        self._sources = Sources(sound, model, request.seed)
        self._inputs = {name: as_input(name, array, lowered, self._sources) for name, array in request.inputs.items()}
        steps = steps_with_loops(sound.steps)
        self._variables = {str(step.arguments["label"]): step for step in steps if step.traits.is_variable}
        self.lacks_weights = not all(map(model.scan().tensor, self._variables))
        self.sizes = analysis.settings.sizes
        self.provenance = self._sources.provenance

    def arrays(self, tensors: Collection[Assigned], progress: Progress | None = None) -> dict[Assigned, Array]:
        """Runs only what the tensors need. Raises `Refusal`, and `ModelError` for a file that cannot be read."""
        cutter, whole = self._cutter, self._cutter.lowered
        steps = cutter.steps_of(cutter.needed_by((each.statement for each in tensors), (), ()).statements)
        for step in steps:
            reasons = [step.failure.reason] if step.failure else preflight.obstacles(step, whole.dialect)
            for reason in reasons:
                raise self._uncomputable(step.statement, reason)
        outputs = {cutter.tensors[each].name: cutter.tensors[each] for each in tensors}
        part = _with_steps(whole, steps, outputs)
        check_memory(self._analysis, part, self._request, self._is_archive)
        done = count(1)

        def observe(step: Step, results: list[Array], seconds: float) -> None:
            if progress:
                progress(next(done), len(steps))

        try:
            arrays = Executor(part, self._sources).run(self._inputs, observe)
        except Stopped as stop:
            raise self._uncomputable(stop.fault.statement, stop.fault.message) from None
        return {each: arrays[cutter.tensors[each].name] for each in tensors}

    def weight(self, label: str) -> Array:
        """The array that the run has for a variable, which is made up if it has no file."""
        return self._sources.array(self._variables[label])

    def _uncomputable(self, statement: int, reason: str) -> Uncomputable:
        return Uncomputable(f"line {self._analysis.document.line_number(statement)} cannot be run: {reason}")


def _with_steps(whole: LoweredGraph, steps: Sequence[Step], outputs: Mapping[str, TensorRef]) -> LoweredGraph:
    return LoweredGraph(
        whole.inputs, outputs, steps, whole.dialect, whole.facts, whole.document, quantisers=whole.quantisers
    )
