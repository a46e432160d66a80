"""Follows two runs, and finds the first tensor at which they part."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from typing import NamedTuple, TypeAlias

from nnef_lsp._insight.diff.alignment import GraphAlignment, paired_names
from nnef_lsp._ir.graph import LoweredGraph, Step, TensorRef
from nnef_lsp._runtime.difference import ArrayComparison, Tolerance, compare
from nnef_lsp._runtime.drift import Sightings
from nnef_lsp._runtime.elements import Array

Results: TypeAlias = Iterator[tuple[Step, list[Array]]]
"""A run that goes only as far as it is consumed."""
_VANISHED = 1e-5
"""A difference was only on the way if a later tensor has less than this part of it."""


class TensorPair(NamedTuple):
    """A tensor of each model, and how far the new one is from the old."""

    old: TensorRef
    new: TensorRef
    old_statement: int
    new_statement: int
    old_shape: tuple[int, ...]
    new_shape: tuple[int, ...]
    comparison: ArrayComparison


class SideBySide:
    """Consumes both runs, and keeps their outputs."""

    def __init__(
        self,
        aligned: GraphAlignment,
        old: Results,
        new: Results,
        tolerance: Tolerance,
    ) -> None:
        self._aligned, self._tolerance = aligned, tolerance
        self._graphs = aligned.old.graph, aligned.new.graph
        self._arrays: dict[TensorRef, Array] = {}
        self._shapes: dict[TensorRef, tuple[int, ...]] = {}
        self._old, self._new = self._keeping_outputs(old, self._graphs[0]), self._keeping_outputs(new, self._graphs[1])

    def _keeping_outputs(self, run: Results, graph: LoweredGraph) -> Results:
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
    # An output is held to the other model's output, wherever the step that computes it went.
    before, after = aligned.old.graph.outputs, aligned.new.graph.outputs
    outputs = {before[was]: after[name] for name, was in paired_names(before, after).items()}
    inner = {now: was for was, now in found.items() if was in aligned.old.graph.producers and was not in outputs}
    return inner | {now: was for was, now in outputs.items()}
