"""What can be told of a program before it runs."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from nnef_lsp._codes import run as codes
from nnef_lsp._ir.graph import LITERAL, Program, Ref, Step
from nnef_lsp._runtime.faults import Fault
from nnef_lsp._runtime.kernels import find_kernel

INPUTS = frozenset({"external", "tract_core_external"})
SOURCES = INPUTS | {"variable"}
REARRANGING = frozenset({"copy", "reshape", "squeeze", "unsqueeze", "transpose"})
"""Their result has the very items of their argument."""


def refs_in(value: Any) -> Iterator[Ref]:
    if isinstance(value, Ref):
        yield value
    elif isinstance(value, tuple) and not set(map(type, value)) <= {int, float}:
        for item in value:
            yield from refs_in(item)


def reads(step: Step) -> list[Ref]:
    return list(refs_in(tuple(step.arguments.values())))


def releases(program: Program) -> list[list[Ref]]:
    """For each step, the tensors that nothing after it needs."""
    last_use = {ref: position for position, step in enumerate(program.steps) for ref in (*reads(step), *step.results)}
    outputs = set(program.outputs.values())
    released: list[list[Ref]] = [[] for _ in program.steps]
    for ref, position in last_use.items():
        if ref not in outputs:
            released[position].append(ref)
    return released


def constants(program: Program) -> set[Ref]:
    """The tensors that the items of no input affect."""
    found: set[Ref] = set()
    for step in program.steps:
        if step.operation == "tract_core_shape_of" or (step.operation not in INPUTS and found.issuperset(reads(step))):
            found.update(step.results)
    return found


def named_tensors(program: Program) -> dict[str, tuple[Ref, Step]]:
    """A name that is assigned twice means its last tensor."""
    return {ref.name: (ref, step) for step in program.steps for ref in step.results if ref.name}


def all_steps(program: Program) -> Iterator[Step]:
    for step in program.steps:
        yield step
        if step.body:
            yield from all_steps(step.body)


def _lack(step: Step, dialect: str) -> str | None:
    if step.custom:
        return f"`{step.operation}` has no body, so it cannot be run"
    if step.operation == "tract_core_submodel" and step.body is None:
        return f"the submodel `{step.arguments.get('label')}` is not beside the graph, so it cannot be run"
    if step.operation not in SOURCES and step.operation != LITERAL and not find_kernel(step.operation, dialect):
        return f"there is no kernel for `{step.operation}`, so it cannot be run"
    return (
        next(filter(None, (_lack(inner, step.body.dialect) for inner in step.body.steps)), None) if step.body else None
    )


def missing_kernels(program: Program) -> list[Fault]:
    lacks = {(step.statement, lack): None for step in program.steps if (lack := _lack(step, program.dialect))}
    return [Fault(codes.MISSING_KERNEL, statement, message) for statement, message in lacks]
