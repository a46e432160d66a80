"""What a graph costs, as formulas of its symbols."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cache, partial
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

from nnef_lsp._analysis import bounded_total
from nnef_lsp._dims import UNKNOWN, Dim, checkpoint, evaluate
from nnef_lsp._insight.activations import Activation, activations, moments, volume
from nnef_lsp._insight.peak import peak_bytes
from nnef_lsp._ir.graph import LoweredGraph, Step
from nnef_lsp._ir.queries import distinct_weights, steps_with_loops
from nnef_lsp._ops.dialect import Dialect


class Cost(NamedTuple):
    """The four figures that `docs/shapes.md` defines."""

    parameters: Dim
    macs: Dim
    activation_bytes: Dim
    peak_bytes: Dim


def graph_cost(lowered: LoweredGraph, sizes: Mapping[str, int] | None = None) -> Cost:
    """With `sizes` it is made of numbers, which spares comparing formulas to find the peak."""

    @cache
    def sized(dim: Dim) -> Dim:
        if sizes is None:
            return dim
        number = evaluate(dim, sizes)
        return UNKNOWN if number is None else number

    def in_numbers(activation: Activation) -> Activation:
        checkpoint()
        return activation._replace(size=sized(activation.size), unit=sized(activation.unit))

    live = list(activations(lowered).values())
    if sizes is not None:
        live = list(map(in_numbers, live))
    return Cost(
        lowered.facts.simplify(bounded_total(map(sized, _weight_volumes(lowered.steps, lowered.dialect)))),
        lowered.facts.simplify(bounded_total([sized(step.macs) for step in lowered.steps if step.macs != 0])),
        bounded_total([each.size for each in live]),
        peak_bytes(live, lowered.facts),
    )


def statement_costs(lowered: LoweredGraph) -> dict[int, Cost]:
    """By statement. A peak is what the statement needs by itself, with the activations that it reads."""
    live, statement_at = activations(lowered), moments(lowered)
    made: dict[int, list[Activation]] = defaultdict(list)
    for each in live.values():
        made[statement_at[each.first]].append(each)
    total, simplified = cache(bounded_total), cache(lowered.facts.simplify)
    peak_of = cache(partial(peak_bytes, facts=lowered.facts))
    costs, start = {}, 0
    for index, group in groupby(lowered.steps, attrgetter("statement")):
        steps, own = list(group), made[index]
        length = len(steps_with_loops(steps))
        if length == 1:
            (step,) = steps
            sizes = tuple([each.size for each in own])
            read = [live[each].size for each in dict.fromkeys(step.operands) if each in live]
            parameters = total(_weight_volumes(steps, lowered.dialect)) if step.weights else 0
            costs[index] = Cost(parameters, simplified(step.macs), total(sizes), total((*read, *sizes)))
        else:
            operands = {each: live[each] for step in steps for each in step.operands if each in live}
            involved = [each for each in operands.values() if each.first < start] + own
            costs[index] = Cost(
                total(_weight_volumes(steps, lowered.dialect)),
                simplified(total(tuple([step.macs for step in steps]))),
                total(tuple([each.size for each in own])),
                peak_of(_within(involved, start, length)),
            )
        start += length
    return costs


def _within(live: Iterable[Activation], start: int, length: int) -> tuple[Activation, ...]:
    """The lifetimes cut to some moments and counted from the first of those, so that like statements get the same."""
    return tuple(
        each._replace(first=max(each.first - start, 0), last=min(each.last - start, length - 1)) for each in live
    )


def _weight_volumes(steps: Iterable[Step], dialect: Dialect) -> tuple[Dim, ...]:
    return tuple([volume(weight.tensor.shape) for _, weight in distinct_weights(steps, dialect)])
