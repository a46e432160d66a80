"""Finds a small point of a system, or proves that it has none."""

from __future__ import annotations

from collections.abc import Iterable
from functools import lru_cache
from itertools import islice

from nnef_lsp._dims.conditions import Claim, Open, divisors_in, is_zero
from nnef_lsp._dims.polynomial import CACHE_SIZE, TooComplex, add, symbol
from nnef_lsp._dims.prover import ask_z3, is_point_of
from nnef_lsp._dims.simplify import simplify_claim
from nnef_lsp._dims.sizes import count, smallest_first
from nnef_lsp._dims.substitution import evaluate, value_at
from nnef_lsp._dims.system import System, narrow, system_of

# How many values of each symbol are tried in turn, and how many in all, before z3 is asked.
_WIDTHS = (2, 12)
_MAX_TRIALS = 60

Point = dict[str, int]


def connected(names: Iterable[str], relations: Iterable[Open]) -> set[str]:
    """The symbols, and all that relations tie to them."""
    reached = set(names)
    pending = list(relations)
    while touching := [relation for relation in pending if not reached.isdisjoint(relation.symbols)]:
        pending = [relation for relation in pending if reached.isdisjoint(relation.symbols)]
        reached.update(*(relation.symbols for relation in touching))
    return reached


def fix(system: System, name: str, value: int) -> System:
    return narrow(system, is_zero(add(symbol(name), -value)))


@lru_cache(CACHE_SIZE)
def find_point(system: System) -> Point | bool | None:
    """A point, not to be changed; False if there provably is none; None if the work ran out."""
    try:
        return _find_point(system.reduced)
    except TooComplex:
        return None


def _find_point(system: System) -> Point | bool | None:
    if system.is_empty:
        return False
    point: Point = {}
    undecided = False
    for name in system.sizes:
        if name not in point:
            names = connected([name], system.relations)
            relations = [relation for relation in system.relations if relation.symbols <= names]
            found = _search(system_of({other: system.sizes[other] for other in names}, relations))
            if found is False:
                return False
            undecided = undecided or found is None
            point |= found if isinstance(found, dict) else dict.fromkeys(names, 0)
    return None if undecided else _completed(system, point)


def _completed(system: System, point: Point) -> Point:
    return point | {name: value_at(formula, point) for name, formula in system.definitions.items()}


@lru_cache(CACHE_SIZE)
def _search(system: System) -> Point | bool | None:
    for width in _WIDTHS:
        found = _Trials(width).search(system)
        if found is False or (isinstance(found, dict) and is_point_of(system, found)):
            return found
    if system.by_quotient is not None and find_point(system.by_quotient[0]) is False:
        return False
    return ask_z3(system)


class _Trials:
    """Tries the least values of one symbol after another. The last symbol of a relation is solved exactly."""

    def __init__(self, width: int) -> None:
        self._width = width
        self._left = _MAX_TRIALS

    def search(self, system: System) -> Point | bool | None:
        system = _tightened(system.reduced)
        if system.is_empty:
            return False
        least = {name: next(smallest_first(sizes)) for name, sizes in system.sizes.items()}
        failing = next((relation for relation in system.relations if not evaluate(relation, least)), None)
        if failing is None:
            return _completed(system, least)
        name = min(sorted(failing.symbols), key=lambda name: min(count(system.sizes[name]), self._width + 1))
        exhaustive = count(system.sizes[name]) <= self._width
        for value in islice(smallest_first(system.sizes[name]), self._width):
            self._left -= 1
            if self._left < 0:
                return None
            found = self.search(fix(system, name, value))
            if isinstance(found, dict):
                return found
            exhaustive = exhaustive and found is False
        return False if exhaustive else None


def _tightened(system: System) -> System:
    """The same points, with each relation simplified under the sizes and the other relations."""
    if system.is_empty or len(system.relations) > 16:
        return system
    kept = list(system.relations)
    claims: list[Claim] = []
    while kept:
        relation = kept.pop()
        plainer = simplify_claim(system_of(system.sizes, [*kept, *claims]), relation)
        if plainer is False:
            return narrow(system, False)
        # A plainer form may have lost a divisor, and would then admit the points at which that is 0.
        claims.append(relation if divisors_in(relation) else plainer)
    return system_of(system.sizes, reversed(claims), system.definitions).reduced
