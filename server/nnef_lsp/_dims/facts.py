"""What is known about the symbols, and the questions that it answers."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from types import MappingProxyType
from typing import TypeAlias, final

from nnef_lsp._dims import extrema
from nnef_lsp._dims.allowance import postponable
from nnef_lsp._dims.conditions import (
    Claim,
    Comparison,
    Condition,
    Open,
    conjuncts,
    is_nonnegative,
    is_zero,
    join,
    opposite,
)
from nnef_lsp._dims.intervals import Interval
from nnef_lsp._dims.polynomial import CACHE_SIZE, Dim, Poly, TooComplex, Unknown, add, complexity, intern, symbol
from nnef_lsp._dims.search import connected, find_point, fix
from nnef_lsp._dims.simplify import resolve_extremum, rewritten, simplify, simplify_claim
from nnef_lsp._dims.sizes import FREE_LIMIT, SYMBOL_LIMIT, Sizes, ascending, contains, descending, restrict
from nnef_lsp._dims.substitution import evaluate, symbols_of
from nnef_lsp._dims.system import EMPTY, System, bounds, forced_values, narrow, system_of

_NO_SIZES: Mapping[str, int] = MappingProxyType({})


@dataclass(frozen=True)
class _Bare:
    """A verdict without fields. It is equal to those of its own class."""


class Always(_Bare):
    """Proved: no size that meets the facts fails the condition."""


class Never(_Bare):
    """Proved: no size that meets the facts meets the condition."""


@dataclass(frozen=True, slots=True)
class Sometimes:
    """Some sizes meet the condition. `witness` meets the facts and fails it."""

    witness: dict[str, int]


class Undecided(_Bare):
    """The work limit ran out, or the condition is unknown."""


Verdict: TypeAlias = Always | Never | Sometimes | Undecided


@final
class Facts:
    """What is known of the symbols: each is in `[least, 2**31)` unless it is `free`, and all `conditions` hold.

    Equal facts are one object. A size at which a condition divides by zero neither meets nor fails it.
    """

    __slots__ = ("__weakref__", "_contradicted", "_relations", "_sizes", "conditions", "free", "least")

    least: int
    free: frozenset[str]
    conditions: tuple[Condition, ...]
    _sizes: dict[str, Sizes]
    _relations: tuple[Open, ...]
    _contradicted: bool

    def __new__(cls, least: int = 1, free: Collection[str] = frozenset()) -> Facts:
        facts = object.__new__(cls)
        facts.least, facts.free, facts.conditions = least, frozenset(free), ()
        facts._sizes, facts._relations, facts._contradicted = {}, (), False
        return intern(("facts", least, facts.free, ()), facts)

    def __repr__(self) -> str:
        return f"Facts(least={self.least}, free={sorted(self.free)}, conditions={list(self.conditions)})"

    def assume(self, condition: Condition) -> Facts:
        return self if condition is True or isinstance(condition, Unknown) else _assume(self, condition)

    def _with(self, claim: Claim) -> Facts:
        if claim in self.conditions:
            return self
        facts = object.__new__(Facts)
        facts.least, facts.free, facts.conditions = self.least, self.free, (*self.conditions, claim)
        facts._sizes, facts._relations, facts._contradicted = dict(self._sizes), self._relations, self._contradicted
        for part in (*conjuncts(claim), *self._forced_by_products(claim)):
            if isinstance(part, bool):
                facts._contradicted = True
                continue
            name = min(part.symbols)
            if len(part.symbols) == 1 and (narrowed := restrict(facts.sizes_of(name), part)) is not None:
                facts._sizes[name] = narrowed
                facts._contradicted |= not narrowed
            elif part not in facts._relations:
                facts._relations += (part,)
        return intern(("facts", self.least, self.free, facts.conditions), facts)

    def _forced_by_products(self, claim: Claim) -> Iterator[Claim]:
        for part in conjuncts(claim):
            if isinstance(part, Comparison) and part.relation == "==" and len(next(iter(part.poly.terms))) > 1:
                for forced in self.forced_by(self.simplify_condition(part)):
                    yield from conjuncts(forced)

    def forced_by(self, relation: Condition) -> list[Claim]:
        """Conditions on single symbols that would follow from a relation: `N*T == 1` forces `N == 1` and `T == 1`."""
        if isinstance(relation, Comparison):
            with suppress(TooComplex):
                return list(forced_values(_about(self, relation.symbols), relation))
        return []

    def range_of(self, name: str) -> range:
        """The values that the symbol may take before any condition applies."""
        return range(-FREE_LIMIT, FREE_LIMIT) if name in self.free else range(self.least, SYMBOL_LIMIT)

    def sizes_of(self, name: str) -> Sizes:
        """The values in the symbol's range that meet the conditions on this symbol alone."""
        return self._sizes.get(name, (self.range_of(name),))

    def _system_about(self, names: frozenset[str]) -> System:
        names = frozenset(connected(names, self._relations))
        relations = [relation for relation in self._relations if relation.symbols <= names]
        return system_of({name: self.sizes_of(name) for name in names}, relations)

    def _whole_system(self, names: Iterable[str] = ()) -> System:
        mentioned = frozenset(names).union(*map(symbols_of, self.conditions))
        return EMPTY if self._contradicted else _about(self, mentioned)

    def consistent(self) -> bool | None:
        """Whether any size meets the facts; None if the work limit or the allowance ran out."""
        found = None
        with postponable():
            found = find_point(self._whole_system())
        return None if found is None else found is not False

    def quick(self, condition: Condition) -> bool | None:
        """Whether the condition always or never holds, where that takes no search."""
        if isinstance(condition, bool):
            return condition
        return None if isinstance(condition, Unknown) else _quick(self, condition)

    def bounds(self, dim: Dim) -> Interval:
        if isinstance(dim, Poly):
            return bounds(_about(self, dim.symbols), dim)
        return (dim, dim) if isinstance(dim, int) else (None, None)

    def minimum(self, left: Dim, right: Dim) -> Dim:
        return self._extremum(-1, left, right, extrema.minimum(left, right))

    def maximum(self, left: Dim, right: Dim) -> Dim:
        return self._extremum(1, left, right, extrema.maximum(left, right))

    def _extremum(self, sign: int, left: Dim, right: Dim, unresolved: Dim) -> Dim:
        if not isinstance(unresolved, Poly) or isinstance(left, Unknown) or isinstance(right, Unknown):
            return unresolved
        return resolve_extremum(_about(self, symbols_of(left) | symbols_of(right)), sign, [left, right])

    def simplify(self, dim: Dim) -> Dim:
        """A form that is equal to `dim` at every size that meets the facts, and as plain as can be found."""
        return _simplify(self, dim) if isinstance(dim, Poly) else dim

    def plainest(self, dim: Dim, symbols: Collection[str]) -> Dim:
        """The plainest form that is found, which may bring in others of `symbols`: `B` for `A // 2` if `A == 2*B`."""
        best = min(self.simplify(dim), dim, key=complexity)
        if not isinstance(best, Poly) or not best.weight:
            return best
        forms = [self.simplify(form) for form in rewritten(_about(self, best.symbols), best)]
        return min([best, *(form for form in forms if symbols_of(form) <= set(symbols))], key=_divisions)

    def simplify_condition(self, condition: Condition) -> Condition:
        if isinstance(condition, bool | Unknown):
            return condition
        with suppress(TooComplex):
            return simplify_claim(_about(self, condition.symbols), condition)
        return condition

    def judge(self, condition: Condition, prefer: Mapping[str, int] = _NO_SIZES) -> Verdict:
        """Whether the condition always, never or sometimes holds. The sizes in `prefer` are tried before a search."""
        if (truth := self.quick(condition)) is not None:
            return Always() if truth else Never()
        if isinstance(condition, bool | Unknown):
            return Undecided()
        system = _about(self, condition.symbols)
        try:
            failing = find_point(narrow(system, opposite(condition)))
            if failing is False:
                return Always()
            holding = _meets(system, condition, prefer) or find_point(narrow(system, condition))
        except TooComplex:
            return Undecided()
        if holding is False:
            return Never()
        if holding is not None and isinstance(failing, dict) and _meets(system, opposite(condition), failing):
            return Sometimes(dict(sorted(failing.items())))
        return Undecided()

    def example(
        self,
        symbols: Iterable[str],
        prefer: Mapping[str, int] = _NO_SIZES,
        floor: int = 1,
        avoid: Iterable[Mapping[str, int]] = (),
    ) -> dict[str, int] | None:
        """Small sizes that meet the facts and differ from each of `avoid`, or None if none are found.

        As far as possible, symbol by symbol, it keeps the preferred values, and then stays at `floor` or above.
        """
        names = sorted(symbols) if isinstance(symbols, set | frozenset) else list(symbols)
        with postponable():
            return self._example(names, prefer, floor, avoid)
        return None

    def _example(
        self, names: list[str], prefer: Mapping[str, int], floor: int, avoid: Iterable[Mapping[str, int]]
    ) -> dict[str, int] | None:
        system = self._whole_system(names)
        for other in avoid:
            differences = [opposite(_is(name, other[name])) for name in names if name in other]
            system = narrow(system, join(False, differences))
        if not isinstance(find_point(system), dict):
            return None
        wishes = [_is(name, prefer[name]) for name in names if name in prefer]
        wishes += (is_nonnegative(add(symbol(name), -floor)) for name in names)
        point = find_point(_granting(system, wishes))
        return {name: point[name] for name in names} if isinstance(point, dict) else None

    def nearest(self, symbol: str, value: int, others: Mapping[str, int]) -> tuple[int | None, int | None]:
        """The nearest smaller and larger values that meet the facts, with the `others` kept where they can stay."""
        system = _about(self, frozenset([symbol]))
        if not isinstance(find_point(system), dict):
            return None, None
        system = _granting(
            system, (_is(name, others[name]) for name in system.sizes if name in others and name != symbol)
        )
        sizes = self.sizes_of(symbol)
        return (
            _first_fitting(system, symbol, value, -1, descending(sizes, value - 1)),
            _first_fitting(system, symbol, value, 1, ascending(sizes, value + 1)),
        )


@lru_cache(1024, typed=True)
def _assume(facts: Facts, claim: Claim) -> Facts:
    return facts._with(claim)


@lru_cache(CACHE_SIZE)
def _about(facts: Facts, names: frozenset[str]) -> System:
    """The facts that bear on some symbols. Answers are cached by it, so unrelated facts cost no new proof."""
    return facts._system_about(names)


@lru_cache(CACHE_SIZE)
def _quick(facts: Facts, claim: Open) -> bool | None:
    try:
        plainer = simplify_claim(_about(facts, claim.symbols), claim)
    except TooComplex:
        return None
    return plainer if isinstance(plainer, bool) else None


@lru_cache(CACHE_SIZE)
def _simplify(facts: Facts, dim: Poly) -> Dim:
    return simplify(_about(facts, dim.symbols), dim)


def _divisions(dim: Dim) -> int:
    return dim.weight if isinstance(dim, Poly) else 0


def _meets(system: System, claim: Claim, point: Mapping[str, int]) -> bool:
    return all(name in point and contains(sizes, point[name]) for name, sizes in system.sizes.items()) and all(
        evaluate(part, point) for part in (claim, *system.relations)
    )


def _granting(system: System, wishes: Iterable[Claim]) -> System:
    """Narrows the system by each wish in turn, and skips a wish that would leave it without a point."""
    for wish in wishes:
        if isinstance(find_point(narrowed := narrow(system, wish)), dict):
            system = narrowed
    return system


def _is(name: str, value: int) -> Claim:
    return is_zero(add(symbol(name), -value))


def _first_fitting(system: System, name: str, value: int, direction: int, candidates: Iterator[int]) -> int | None:
    """The value nearest to `value`, in one direction, that the symbol takes at some point of the system."""
    distance = add(-direction * value, symbol(name), direction)
    system = narrow(system, is_nonnegative(add(distance, -1)))
    if not isinstance(found := find_point(system), dict):
        return None
    first = next(candidates)
    if isinstance(find_point(fix(system, name, first)), dict):
        return first
    too_near, enough = abs(first - value), abs(found[name] - value)
    while enough - too_near > 1:
        middle = (too_near + enough) // 2
        if isinstance(found := find_point(narrow(system, is_nonnegative(add(middle, distance, -1)))), dict):
            enough = abs(found[name] - value)
        else:
            too_near = middle
    return value + direction * enough


def bind(equations: Sequence[tuple[Dim, int]], facts: Facts) -> dict[str, int] | None:
    """The values that the symbols must have for each formula to equal its number; None if there are none.

    A symbol that several values would suit is left out.
    """
    claims = [is_zero(add(formula, -number)) for formula, number in equations if not isinstance(formula, Unknown)]
    names = frozenset().union(*(symbols_of(formula) for formula, _ in equations))
    system = _about(facts, names)
    narrowed = narrow(system, join(True, claims))
    point = find_point(narrowed)
    if point is False:
        return None
    if not isinstance(point, dict):
        return {name: value for name, value in narrowed.reduced.definitions.items() if isinstance(value, int)}
    return {
        name: point[name]
        for name in system.sizes
        if find_point(narrow(narrowed, opposite(_is(name, point[name])))) is False
    }
