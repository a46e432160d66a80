"""What a graph costs, as formulas of its symbols."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Iterator, Mapping
from functools import cache, lru_cache, reduce
from itertools import islice
from typing import NamedTuple

from nnef_lsp._analysis.plans import plan_of
from nnef_lsp._analysis.result import Analysis
from nnef_lsp._analysis.statements import label_of
from nnef_lsp._dims import UNKNOWN, Dim, Facts, Poly, TooComplex, at_least, evaluate, maximum, product, symbol, total
from nnef_lsp._ops.values import Tensor

_MOST_PEAKS = 24
"""A maximum of more candidates than this says nothing to a reader, so the peak is unknown."""
_MOST_LOADS = 200
_BYTES = {"bool": 1, "tdim": 8, "logical": 1, "scalar": 4, "integer": 4}


class Cost(NamedTuple):
    parameters: Dim
    macs: Dim
    activation_bytes: Dim
    peak_bytes: Dim


class Activation(NamedTuple):
    """A computed tensor. It is alive from the statement that makes it to the last that reads it, both included."""

    name: str
    unit: Dim
    """The product of its symbolic extents."""
    scale: int
    """Its bytes for each of those."""
    first: int
    last: int

    @property
    def size(self) -> Dim:
        return self.unit * self.scale


@lru_cache(maxsize=8192)
def tensor_bytes(tensor: Tensor) -> Dim:
    """The standard leaves item sizes open: a scalar and an integer count 4 bytes, and a logical 1."""
    bits = (tensor.dtype or "").lstrip("qfiu").partition("(")[0]
    item = int(bits) // 8 if bits.isdigit() else _BYTES.get(tensor.dtype or "") or _BYTES.get(tensor.type or "")
    return _volume(tensor) * item if item else UNKNOWN


@lru_cache(maxsize=8192)
def _in_units(tensor: Tensor, facts: Facts) -> tuple[Dim, int]:
    extents = [facts.simplify(extent) for extent in tensor.shape or ()]
    numbers = tuple(extent for extent in extents if not isinstance(extent, Poly))
    count = tensor_bytes(Tensor(tensor.type, numbers, tensor.dtype))
    if tensor.shape is None or not isinstance(count, int):
        return UNKNOWN, 1
    return _volume(Tensor(None, tuple(extent for extent in extents if isinstance(extent, Poly)))), count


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
    return Cost(
        _sum(_volume(variable.tensor) for variable in outcome.variables),
        analysis.accepted.simplify(outcome.macs),
        own,
        _sum([own, *read]),
    )


def graph_cost(analysis: Analysis, sizes: Mapping[str, int] | None = None) -> Cost:
    """With `sizes` it is made of numbers, which spares comparing formulas to find the peak."""

    @cache
    def sized(dim: Dim) -> Dim:
        number = None if sizes is None else evaluate(dim, sizes)
        return dim if sizes is None else UNKNOWN if number is None else number

    statements = analysis.document.statements
    outcomes = [(statements[index], analysis.outcome(index)) for index in analysis.body]
    # Variables with one label share their data.
    fold = str.lower if analysis.dialect.typed else str
    variables = {
        fold(label_of(statement, each)): each.tensor for statement, outcome in outcomes for each in outcome.variables
    }
    live = [each._replace(unit=sized(each.unit)) for each in activations(analysis)]
    return Cost(
        _sum(sized(_volume(tensor)) for tensor in variables.values()),
        analysis.accepted.simplify(_sum(sized(outcome.macs) for _, outcome in outcomes)),
        _sum(each.size for each in live),
        _peak(live, analysis),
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
                found.append(Activation(name, *_in_units(tensor, analysis.accepted), index, index))
    last_reader.update({current[name]: analysis.body.stop - 1 for name in analysis.outputs if name in current})
    return [each._replace(last=last_reader.get(position, each.last)) for position, each in enumerate(found)]


def _peak(live: list[Activation], analysis: Analysis) -> Dim:
    if any(each.size is UNKNOWN for each in live):
        return UNKNOWN
    try:
        return largest(
            [total([unit * count for unit, count in load.items()]) for load in _heaviest_loads(live)], analysis
        )
    except TooComplex:
        return UNKNOWN


def _heaviest_loads(live: list[Activation]) -> list[dict[Dim, int]]:
    """What is alive at each high point, as a count of each unit. A load that another has more of in all is dropped."""
    starts = [(each.first, False, position) for position, each in enumerate(live)]
    ends = [(each.last, True, position) for position, each in enumerate(live)]
    alive: dict[Dim, int] = {}
    kept: list[dict[Dim, int]] = []
    has_grown = False
    for _, is_end, position in sorted(starts + ends):
        if is_end and has_grown and not any(_covers(load, alive) for load in kept):
            kept = [load for load in kept if not _covers(alive, load)] + [alive.copy()]
            if len(kept) > _MOST_LOADS:
                raise TooComplex
        unit, count = live[position].unit, live[position].scale
        alive[unit] = alive.get(unit, 0) + (-count if is_end else count)
        if not alive[unit]:
            del alive[unit]
        has_grown = not is_end
    return kept


def _covers(load: dict[Dim, int], other: dict[Dim, int]) -> bool:
    return all(load.get(unit, 0) >= count for unit, count in other.items())


def largest(candidates: list[Dim], analysis: Analysis) -> Dim:
    """Their maximum, without those that are proved never to be the largest."""
    order = SizeOrder(analysis)
    kept: list[Dim] = []
    for candidate in sorted(candidates, key=order.probe, reverse=True):
        if not any(order.is_at_least(other, candidate) for other in islice(order.rivals(candidate, kept), 2)):
            kept.append(candidate)
        if len(kept) > _MOST_PEAKS:
            return UNKNOWN
    return reduce(maximum, kept) if kept else 0


class SizeOrder:
    """Compares sizes. Their values at a few sizes rule out most pairs, and a proof is sought only for the rest."""

    def __init__(self, analysis: Analysis) -> None:
        self._facts = facts = analysis.accepted
        least = {name: max(facts.bounds(symbol(name))[0] or 0, 1) for name in analysis.all_symbols}
        self._points = [{name: size + 1024 for name, size in least.items()}, least]
        self._points += [least | {name: size + 4096} for name, size in least.items()][:6]
        self._probes: dict[Dim, tuple[int, ...]] = {}

    def probe(self, size: Dim) -> tuple[int, ...]:
        if size not in self._probes:
            self._probes[size] = tuple(evaluate(size, point) or 0 for point in self._points)
        return self._probes[size]

    def rivals(self, size: Dim, others: Iterable[Dim]) -> Iterator[Dim]:
        """Those that might never be smaller."""
        return (other for other in others if all(map(operator.ge, self.probe(other), self.probe(size))))

    def is_at_least(self, size: Dim, other: Dim) -> bool:
        return any(True for _ in self.rivals(other, [size])) and bool(self._facts.quick(at_least(size, other)))
