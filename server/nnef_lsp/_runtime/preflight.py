"""What can be told of a program before it runs."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from nnef_lsp._codes import run as codes
from nnef_lsp._ir.graph import LITERAL, LoweredGraph, Step, TensorRef
from nnef_lsp._ir.queries import last_uses
from nnef_lsp._runtime.faults import RunFault
from nnef_lsp._runtime.kernels import find_kernel

INPUTS = frozenset({"external", "tract_core_external"})
SOURCES = INPUTS | {"variable"}
REARRANGING = frozenset({"copy", "reshape", "squeeze", "unsqueeze", "transpose"})
"""Their result has the very items of their argument."""


def refs_in(value: Any) -> Iterator[TensorRef]:
    if isinstance(value, TensorRef):
        yield value
    elif isinstance(value, tuple) and not set(map(type, value)) <= {int, float}:
        for item in value:
            yield from refs_in(item)


def releases(lowered: LoweredGraph) -> list[list[TensorRef]]:
    """For each step, the tensors that nothing after it needs."""
    released: list[list[TensorRef]] = [[] for _ in lowered.steps]
    for ref, position in last_uses(lowered).items():
        if position < len(released):
            released[position].append(ref)
    return released


def constants(lowered: LoweredGraph) -> set[TensorRef]:
    """The tensors that the items of no input affect."""
    found: set[TensorRef] = set()
    for step in lowered.steps:
        if step.operation == "tract_core_shape_of" or (
            step.operation not in INPUTS and found.issuperset(step.operands)
        ):
            found.update(step.results)
    return found


def named_tensors(lowered: LoweredGraph) -> dict[str, tuple[TensorRef, Step]]:
    """A name that is assigned twice means its last tensor."""
    return {ref.identifier: (ref, step) for step in lowered.steps for ref in step.results if ref.identifier}


def all_steps(lowered: LoweredGraph) -> Iterator[Step]:
    for step in lowered.steps:
        yield step
        if step.body:
            yield from all_steps(step.body)


def _lack(step: Step, dialect: str) -> str | None:
    if step.is_custom:
        return f"`{step.operation}` has no body, so it cannot be run"
    if step.operation == "tract_core_submodel" and step.body is None:
        return f"the submodel `{step.arguments.get('label')}` is not beside the graph, so it cannot be run"
    if step.operation not in SOURCES and step.operation != LITERAL and not find_kernel(step.operation, dialect):
        return f"there is no kernel for `{step.operation}`, so it cannot be run"
    return (
        next(filter(None, (_lack(inner, step.body.dialect.name) for inner in step.body.steps)), None)
        if step.body
        else None
    )


def missing_kernels(lowered: LoweredGraph) -> list[RunFault]:
    lacks = {(step.statement, lack): None for step in lowered.steps if (lack := _lack(step, lowered.dialect.name))}
    return [RunFault(codes.MISSING_KERNEL, statement, message) for statement, message in lacks]
