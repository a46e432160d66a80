"""What can be told of a lowered graph before it runs."""

from __future__ import annotations

from collections.abc import Iterator

from nnef_lsp._codes import run as codes
from nnef_lsp._ir.graph import LITERAL, LoweredGraph, Step, TensorRef
from nnef_lsp._ir.queries import last_uses
from nnef_lsp._ops.dialect import Dialect
from nnef_lsp._ops.names import SUBMODEL
from nnef_lsp._runtime.faults import RunFault
from nnef_lsp._runtime.kernels import find_kernel


def is_source(step: Step) -> bool:
    """Whether its result is given, read from a file or made up, so that it needs no kernel."""
    return step.traits.is_input or step.traits.is_variable


def releases(lowered: LoweredGraph) -> list[list[TensorRef]]:
    """For each step, the tensors that nothing after it needs."""
    released: list[list[TensorRef]] = [[] for _ in lowered.steps]
    for ref, position in last_uses(lowered).items():
        if position < len(released):
            released[position].append(ref)
    return released


def obstacles(step: Step, dialect: Dialect) -> Iterator[str]:
    """The reasons why a step, or one in its body, cannot be run."""
    if step.is_custom:
        yield f"`{step.operation}` has no body"
    elif step.operation == SUBMODEL and step.body is None:
        yield f"the submodel `{step.arguments.get('label')}` is not beside the graph"
    elif not is_source(step) and step.operation != LITERAL and not find_kernel(step.operation, dialect.name):
        yield f"there is no kernel for `{step.operation}`"
    elif step.body:
        for inner in step.body.steps:
            yield from obstacles(inner, step.body.dialect)


def missing_kernels(lowered: LoweredGraph) -> list[RunFault]:
    faults = [
        RunFault(codes.MISSING_KERNEL, step.statement, f"{reason}, so it cannot be run")
        for step in lowered.steps
        if (reason := next(obstacles(step, lowered.dialect), None))
    ]
    return list(dict.fromkeys(faults))
