"""Which tensors a value comes from and goes into. Reading only a tensor's shape is no such dependence."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping

from nnef_lsp._ir.graph import LoweredGraph, Step, TensorRef


def positions(lowered: LoweredGraph) -> Mapping[TensorRef, int]:
    """For each tensor, the position of the step that makes it."""
    return lowered.derived(_positions)


def _positions(lowered: LoweredGraph) -> Mapping[TensorRef, int]:
    return {ref: position for position, step in enumerate(lowered.steps) for ref in step.results}


def items_read_by(step: Step) -> tuple[TensorRef, ...]:
    return () if step.traits.reads_only_shape else step.operands


def reached(start: Iterable[TensorRef], onward: Callable[[TensorRef], Iterable[TensorRef]]) -> set[TensorRef]:
    found = set(start)
    waiting = list(found)
    while waiting:
        new = set(onward(waiting.pop())) - found
        found |= new
        waiting += new
    return found


def upstream(lowered: LoweredGraph, tensors: Iterable[TensorRef]) -> set[TensorRef]:
    """The tensors, and all that they are computed from."""
    return reached(tensors, lambda ref: items_read_by(lowered.producers[ref]))


def downstream(lowered: LoweredGraph, tensors: Iterable[TensorRef]) -> set[TensorRef]:
    """The tensors, and all that is computed from them."""
    return reached(
        tensors, lambda ref: (result for step in lowered.readers[ref] if items_read_by(step) for result in step.results)
    )


def work_of(step: Step) -> int:
    """Its multiply-adds, which are a number in a graph that runs, unless they depend on data."""
    return step.macs if isinstance(step.macs, int) else 1
