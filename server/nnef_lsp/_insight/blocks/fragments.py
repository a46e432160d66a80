"""The calls of fragments inside one statement, with the steps that each accounts for."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from nnef_lsp._insight.blocks.flow import Computation
from nnef_lsp._ir.graph import FragmentCall, LoweredGraph, Step

_DEEPEST_CALL = 12


class InnerCall(NamedTuple):
    """One call of a fragment. A fragment that calls itself counts as one call."""

    fragment: str
    steps: list[Step]
    serving: list[Step]
    """The steps of other statements that give the weights which it is the first to read."""
    calls: list[InnerCall]


def inner_calls(graph: LoweredGraph, computation: Computation) -> list[InnerCall]:
    """The outermost calls that expand to more than one step."""
    unclaimed = set(computation.served_by)
    chains: dict[FragmentCall | None, tuple[FragmentCall, ...]] = {None: ()}
    placed = []
    for step in computation.steps:
        placed.append(_PlacedStep(step, _chain(step.within, chains), _claimed(graph, step, unclaimed)))
    return _calls_at(placed, 0)


class _PlacedStep(NamedTuple):
    step: Step
    chain: tuple[FragmentCall, ...]
    """The calls through which the statement reaches it, the outermost first."""
    serving: list[Step]


def _chain(
    call: FragmentCall | None, chains: dict[FragmentCall | None, tuple[FragmentCall, ...]]
) -> tuple[FragmentCall, ...]:
    missing = []
    while call is not None and call not in chains:
        missing.append(call)
        call = call.caller
    chain = chains[call]
    for each in reversed(missing):
        if len(chain) < _DEEPEST_CALL and all(outer.fragment != each.fragment for outer in chain):
            chain = (*chain, each)
        chains[each] = chain
    return chain


def _claimed(graph: LoweredGraph, reader: Step, unclaimed: set[int]) -> list[Step]:
    """The serving steps behind the operands of a step. Their statements are taken out of `unclaimed`."""
    found: dict[int, Step] = {}
    pending = list(reader.operands)
    while pending:
        step = graph.producers[pending.pop()]
        if step.statement in unclaimed and id(step) not in found:
            found[id(step)] = step
            pending += step.operands
    unclaimed.difference_update(step.statement for step in found.values())
    return list(found.values())


def _calls_at(placed: Sequence[_PlacedStep], depth: int) -> list[InnerCall]:
    calls = []
    for call, group in groupby(placed, lambda each: each.chain[depth] if depth < len(each.chain) else None):
        inside = list(group)
        if call and len(inside) > 1:
            serving = [step for each in inside for step in each.serving]
            calls.append(
                InnerCall(call.fragment, [each.step for each in inside], serving, _calls_at(inside, depth + 1))
            )
    return calls
