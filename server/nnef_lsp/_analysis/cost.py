"""What a graph costs, as formulas of its symbols."""

from __future__ import annotations

from collections.abc import Iterable
from functools import lru_cache, reduce
from typing import NamedTuple

from nnef_lsp._analysis.plans import plan_of
from nnef_lsp._analysis.result import Analysis
from nnef_lsp._analysis.statements import label_of
from nnef_lsp._dims import UNKNOWN, Dim, Facts, TooComplex, at_least, maximum, product, total
from nnef_lsp._ops.values import Tensor

_MOST_PEAKS = 24
"""A maximum of more candidates than this says nothing to a reader, so the peak is unknown."""
_BYTES = {"bool": 1, "tdim": 8, "logical": 1, "scalar": 4, "integer": 4}


class Cost(NamedTuple):
    parameters: Dim
    macs: Dim
    activation_bytes: Dim
    peak_bytes: Dim


class Activation(NamedTuple):
    """A computed tensor. It is alive from the statement that makes it to the last that reads it, both included."""

    name: str
    size: Dim
    first: int
    last: int


@lru_cache(maxsize=8192)
def tensor_bytes(tensor: Tensor) -> Dim:
    """The standard leaves item sizes open: a scalar and an integer count 4 bytes, and a logical 1."""
    bits = (tensor.dtype or "").lstrip("qfiu").partition("(")[0]
    item = int(bits) // 8 if bits.isdigit() else _BYTES.get(tensor.dtype or "") or _BYTES.get(tensor.type or "")
    return _volume(tensor) * item if item else UNKNOWN


def _volume(tensor: Tensor) -> Dim:
    try:
        return UNKNOWN if tensor.shape is None else product(tensor.shape)
    except TooComplex:
        return UNKNOWN


def _sum(terms: Iterable[Dim]) -> Dim:
    try:
        return total(list(terms))
    except TooComplex:
        return UNKNOWN


def _is_computed(analysis: Analysis, index: int) -> bool:
    plan = plan_of(analysis.document.statements[index].form)
    return not plan.declares or plan.operation in analysis.definitions.fragments


def statement_cost(analysis: Analysis, index: int) -> Cost:
    """Its peak is what it needs by itself: its results and the computed tensors that it reads."""
    statement, outcome = analysis.document.statements[index], analysis.outcome(index)
    own = _sum(map(tensor_bytes, analysis.assigned(index).values())) if _is_computed(analysis, index) else 0
    sources = {
        name: analysis.definition(name, index) for name in (statement.slots[slot] for slot in statement.form.reads)
    }
    read = [
        tensor_bytes(analysis.assigned(at)[name])
        for name, at in sources.items()
        if at is not None and _is_computed(analysis, at)
    ]
    return Cost(_sum(_volume(variable.tensor) for variable in outcome.variables), outcome.macs, own, _sum([own, *read]))


def graph_cost(analysis: Analysis) -> Cost:
    statements = analysis.document.statements
    outcomes = [(statements[index], analysis.outcome(index)) for index in analysis.body]
    # Variables with one label share their data.
    fold = str.lower if analysis.dialect.typed else str
    variables = {
        fold(label_of(statement, each)): each.tensor for statement, outcome in outcomes for each in outcome.variables
    }
    live = activations(analysis)
    return Cost(
        _sum(map(_volume, variables.values())),
        analysis.accepted.simplify(_sum(outcome.macs for _, outcome in outcomes)),
        _sum(each.size for each in live),
        _peak(live, analysis.accepted),
    )


def activations(analysis: Analysis) -> list[Activation]:
    """In the written order. Inputs and variables are the caller's, and outputs live to the end."""
    found: list[Activation] = []
    current: dict[str, int] = {}
    last_reader: dict[int, int] = {}
    statements = analysis.document.statements
    for index in analysis.body:
        statement = statements[index]
        for slot in statement.form.reads:
            if (position := current.get(statement.slots[slot])) is not None:
                last_reader[position] = index
        is_computed = _is_computed(analysis, index)
        for name, tensor in analysis.assigned(index).items():
            current.pop(name, None)
            if is_computed:
                current[name] = len(found)
                found.append(Activation(name, analysis.accepted.simplify(tensor_bytes(tensor)), index, index))
    last_reader.update({current[name]: analysis.body.stop - 1 for name in analysis.outputs if name in current})
    return [each._replace(last=last_reader.get(position, each.last)) for position, each in enumerate(found)]


def _peak(live: list[Activation], facts: Facts) -> Dim:
    if any(each.size is UNKNOWN for each in live):
        return UNKNOWN
    events = sorted(
        [(each.first, 0, at) for at, each in enumerate(live)] + [(each.last, 1, at) for at, each in enumerate(live)]
    )
    alive: Dim = 0
    candidates: dict[Dim, None] = {}
    has_grown = False
    try:
        for _, is_end, position in events:
            if is_end and has_grown:
                candidates[alive] = None
            alive = alive - live[position].size if is_end else alive + live[position].size
            has_grown = not is_end
        return largest(candidates, facts)
    except TooComplex:
        return UNKNOWN


def largest(candidates: Iterable[Dim], facts: Facts) -> Dim:
    """Their maximum, without those that are never the largest."""
    kept: list[Dim] = []
    for candidate in candidates:
        if not any(facts.quick(at_least(other, candidate)) for other in kept):
            kept = [other for other in kept if not facts.quick(at_least(candidate, other))] + [candidate]
            if len(kept) > _MOST_PEAKS:
                return UNKNOWN
    return reduce(maximum, kept) if kept else 0
