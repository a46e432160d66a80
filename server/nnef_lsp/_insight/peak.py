"""The most bytes that are alive at once: the maximum of those moments that can be the heaviest."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import combinations

from nnef_lsp._dims import (
    UNKNOWN,
    Dim,
    Facts,
    TooComplex,
    all_of,
    at_least,
    checkpoint,
    equal,
    maximum,
    symbol,
    symbols_of,
)
from nnef_lsp._insight.activations import Activation
from nnef_lsp._insight.size_order import Load, SizeOrder, bytes_of

_MOST_LOADS = 200
"""Each is compared with the others, so with more than these the peak is unknown."""
_MOST_EMPTIABLE = 4


def peak_bytes(live: Sequence[Activation], facts: Facts) -> Dim:
    if any(each.unit is UNKNOWN for each in live):
        return UNKNOWN
    try:
        loads = _heaviest_loads(live)
        symbols = sorted({name for load in loads for unit in load for name in symbols_of(unit)})
        kept: list[Load] = []
        for case in _cases(facts, symbols):
            kept += _uncovered(loads, kept, case, symbols)
        return reduce(maximum, map(bytes_of, kept)) if kept else 0
    except TooComplex:
        return UNKNOWN


def _heaviest_loads(live: Sequence[Activation]) -> list[Load]:
    """The candidates for peak memory: what is alive just before each release. One that another includes is left out."""
    starts = [(each.first, False, position) for position, each in enumerate(live)]
    ends = [(each.last, True, position) for position, each in enumerate(live)]
    alive: dict[Dim, int] = {}
    kept: list[Load] = []
    has_grown = False
    for _, is_end, position in sorted(starts + ends):
        checkpoint()
        if is_end and has_grown and not any(_includes(load, alive) for load in kept):
            kept = [load for load in kept if not _includes(alive, load)] + [alive.copy()]
            if len(kept) > _MOST_LOADS:
                raise TooComplex
        unit, count = _term(live[position].unit, live[position].scale)
        alive[unit] = alive.get(unit, 0) + (-count if is_end else count)
        if not alive[unit]:
            del alive[unit]
        has_grown = not is_end
    return kept


def _term(unit: Dim, count: int) -> tuple[Dim, int]:
    """All numbers share the unit 1."""
    return (1, unit * count) if isinstance(unit, int) else (unit, count)


def _includes(load: Load, other: Load) -> bool:
    return all(load.get(unit, 0) >= count for unit, count in other.items())


def _cases(facts: Facts, symbols: Sequence[str]) -> Iterator[Facts]:
    """Splits the sizes by which symbols are 0. Without that, `B*S` could not be seen to outweigh `S`."""
    emptiable = [name for name in symbols if facts.bounds(symbol(name))[0] == 0][:_MOST_EMPTIABLE]
    for count in range(len(emptiable) + 1):
        for empty in combinations(emptiable, count):
            split = [equal(symbol(name), 0) if name in empty else at_least(symbol(name), 1) for name in emptiable]
            yield facts.assume(all_of(split))


def _uncovered(loads: Sequence[Load], kept: Sequence[Load], facts: Facts, symbols: Sequence[str]) -> Iterator[Load]:
    """The loads to add to those kept, so that under these facts one of them is always the heaviest."""
    order = SizeOrder(facts, symbols)
    heaviest = [_simplified(load, facts) for load in kept]
    candidates = [(_simplified(load, facts), load) for load in loads]
    for plain, load in sorted(candidates, key=lambda pair: order.probe(pair[0]), reverse=True):
        if not any(order.covers(other, plain) for other in heaviest):
            heaviest.append(plain)
            yield load


def _simplified(load: Load, facts: Facts) -> Load:
    counts: Counter[Dim] = Counter()
    for unit, count in (_term(facts.simplify(unit), count) for unit, count in load.items()):
        counts[unit] += count
    return counts
