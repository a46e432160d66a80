"""A set of sizes for several symbols, and what follows from it without a search."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Generic, TypeVar

from nnef_lsp._dims.allowance import spend
from nnef_lsp._dims.conditions import (
    Claim,
    Comparison,
    Junction,
    Open,
    comparisons,
    conjuncts,
    is_nonnegative,
    is_zero,
    opposite,
)
from nnef_lsp._dims.describe import membership
from nnef_lsp._dims.division import varying_divisors
from nnef_lsp._dims.intervals import Estimator, Interval, intersect, scaled_down
from nnef_lsp._dims.polynomial import (
    CACHE_SIZE,
    Known,
    Poly,
    Symbol,
    TooComplex,
    add,
    from_atom,
    intern,
    linear_atoms,
    multiply,
    symbol,
    terms_of,
    without,
)
from nnef_lsp._dims.sizes import FREE_LIMIT, Sizes, contains, count, hull, restrict
from nnef_lsp._dims.substitution import evaluate, replace, replace_in_claim, symbols_of

_MAX_RELATIONS_TRIED = 12

_Kept = TypeVar("_Kept")


class _KeptProperty(Generic[_Kept]):
    """A `cached_property` without the lock by which, before Python 3.12, one thread's system holds up all others."""

    def __init__(self, make: Callable[[System], _Kept]) -> None:
        self._make = make

    def __get__(self, system: System, owner: type) -> _Kept:
        value = vars(system)[self._make.__name__] = self._make(system)
        return value


class System:
    """The points at which each symbol is one of its `sizes` and all `relations` hold. Equal systems are one object.

    `definitions` gives the symbols that were eliminated, as formulas of those in `sizes`.
    """

    def __init__(
        self, sizes: Mapping[str, Sizes], relations: tuple[Open, ...], definitions: Mapping[str, Known], empty: bool
    ) -> None:
        self.sizes = sizes
        self.relations = relations
        self.definitions = definitions
        self.is_empty = empty

    @_KeptProperty
    def hulls(self) -> dict[str, range]:
        return {name: hull(sizes) for name, sizes in self.sizes.items()}

    @_KeptProperty
    def intervals(self) -> dict[str, Interval]:
        return {name: interval_of(whole) for name, whole in self.hulls.items()}

    @_KeptProperty
    def probes(self) -> list[dict[str, int]]:
        """A few points among the sizes. A claim that differs between them is not worth trying to prove."""
        least = {name: sizes[0][0] for name, sizes in self.sizes.items()}
        most = {name: sizes[-1][-1] for name, sizes in self.sizes.items()}
        next_up = {name: sizes[0][:2][-1] for name, sizes in self.sizes.items()}
        return [least, most, next_up, *(least | {name: most[name]} for name in list(least)[:4])]

    @_KeptProperty
    def probes_within(self) -> list[dict[str, int]]:
        """The probes at which the relations hold too."""
        return [point for point in self.probes if all(evaluate(relation, point) for relation in self.relations)]

    @_KeptProperty
    def reduced(self) -> System:
        """The same points, with each symbol that an equation gives eliminated."""
        system = self
        with suppress(TooComplex):
            while not system.is_empty and (binding := _find_definitions(system)):
                system = _eliminate(system, binding)
        return system

    @_KeptProperty
    def by_quotient(self) -> tuple[System, dict[str, Known]] | None:
        """Given `H % f == r`, a system in which `H` stands for `H // f`, and the formula for the former `H`.

        It may have more points than this one, so only what holds or fails at all of its points carries over.
        """
        for relation in self.relations:
            if isinstance(relation, Comparison) and relation.relation == "==" and relation.congruence is not None:
                with suppress(TooComplex):
                    if (found := _by_quotient(self, relation, *relation.congruence)) is not None:
                        return found
        return None


def interval_of(values: range) -> Interval:
    far = FREE_LIMIT // 2
    return None if values[0] < -far else values[0], None if values[-1] > far else values[-1]


def system_of(
    sizes: Mapping[str, Sizes], claims: Iterable[Claim], definitions: Mapping[str, Known] | None = None
) -> System:
    """Narrows the sizes by each claim about one symbol, and keeps the others as relations."""
    sizes = dict(sorted(sizes.items()))
    definitions = definitions or {}
    relations: dict[Open, None] = {}
    for part in (part for claim in claims for part in conjuncts(claim)):
        if isinstance(part, bool):
            return EMPTY
        name = min(part.symbols)
        if len(part.symbols) == 1 and (narrowed := restrict(sizes[name], part)) is not None:
            sizes[name] = narrowed
        else:
            relations[part] = None
    if not all(sizes.values()):
        return EMPTY
    identity = ("system", tuple(sizes.items()), tuple(relations), tuple(definitions.items()))
    return intern(identity, System(sizes, tuple(relations), definitions, empty=False))


EMPTY = System({}, (), {}, empty=True)


@lru_cache(CACHE_SIZE, typed=True)
def narrow(system: System, claim: Claim) -> System:
    """The points of the system at which the claim holds."""
    if system.is_empty:
        return system
    spend(10)
    return system_of(system.sizes, [*system.relations, replace_in_claim(claim, system.definitions)], system.definitions)


def solved_for(poly: Poly, name: str) -> tuple[int, Known] | None:
    """`c` and `y` with `poly == c*name + y`, where `y` is free of the symbol."""
    for atom, factor in linear_atoms(poly, Symbol):
        if atom.name == name:
            rest = without(poly, (atom,))
            return None if isinstance(rest, Poly) and name in rest.symbols else (factor, rest)
    return None


def _find_definitions(system: System) -> dict[str, Known]:
    """Formulas for as many symbols as can be eliminated at once. No formula mentions an eliminated symbol."""
    found: dict[str, Known] = {name: sizes[0][0] for name, sizes in system.sizes.items() if count(sizes) == 1}
    mentioned: set[str] = set()
    for relation in system.relations:
        if isinstance(relation, Junction) or relation.relation != "==" or varying_divisors(relation.poly):
            continue
        if (definition := _definition(replace(relation.poly, found))) is not None:
            name, value = definition
            if name in mentioned:
                found = {other: replace(formula, {name: value}) for other, formula in found.items()}
            found[name] = value
            mentioned |= symbols_of(value)
    return found


@lru_cache(CACHE_SIZE)
def _definition(zero: Known) -> tuple[str, Known] | None:
    if isinstance(zero, Poly):
        for name in sorted(zero.symbols, reverse=True):
            if (found := solved_for(zero, name)) is not None and abs(found[0]) == 1:
                return name, multiply(found[1], -found[0])
    return None


def _eliminate(system: System, binding: dict[str, Known]) -> System:
    spend(sum(20 * len(part.poly.terms) for relation in system.relations for part in comparisons(relation)))
    sizes = {name: own for name, own in system.sizes.items() if name not in binding}
    claims = [_is_among(name, system.sizes[name], value) for name, value in binding.items()]
    claims += (replace_in_claim(relation, binding) for relation in system.relations)
    definitions = {name: replace(formula, binding) for name, formula in system.definitions.items()}
    return system_of(sizes, dict.fromkeys(claims), definitions | binding)


@lru_cache(CACHE_SIZE)
def _is_among(name: str, sizes: Sizes, value: Known) -> Claim:
    if isinstance(value, int):
        return contains(sizes, value)
    return replace_in_claim(membership(name, sizes), {name: value})


def _by_quotient(
    system: System, relation: Open, dividend: Known, modulus: Known, residue: int
) -> tuple[System, dict[str, Known]] | None:
    if isinstance(dividend, int) or isinstance(modulus, int):
        return None
    name = min(dividend.symbols)
    least_modulus = _bounds_from_sizes(system, modulus)[0]
    if dividend is not symbol(name) or name in modulus.symbols or least_modulus is None or least_modulus < 1:
        return None
    whole = system.hulls[name]
    least = 1 if whole[0] > residue else min(whole[0], 0)
    binding = {name: add(residue, multiply(modulus, dividend))}
    others = (replace_in_claim(other, binding) for other in system.relations if other is not relation)
    return system_of({**system.sizes, name: (range(least, max(whole[-1], 1) + 1),)}, others), binding


def counted_from_least(system: System, dim: Poly) -> tuple[Known, dict[str, Interval]]:
    """`dim` with each symbol standing for its position among its sizes, and the bounds of those positions.

    Remainders that the sizes fix then cancel in the normal form, and `N*S - S` has no negative term left.
    """
    values: dict[str, Known] = {}
    intervals: dict[str, Interval] = {}
    for name in dim.symbols:
        whole, (low, high) = system.hulls[name], system.intervals[name]
        origin = whole[0] % whole.step if low is None else low
        values[name] = add(origin, symbol(name), whole.step)
        intervals[name] = (None if low is None else 0, None if high is None else (high - origin) // whole.step)
    return replace(dim, values), intervals


def _bounds_from_sizes(system: System, dim: Known) -> Interval:
    interval = Estimator(system.intervals).bounds(dim)
    if isinstance(dim, Poly) and 1 < len(dim.terms) <= 64 and (dim.weight or dim.degree > 1) and dim.degree <= 6:
        with suppress(TooComplex, ZeroDivisionError):
            counted, intervals = counted_from_least(system, dim)
            interval = intersect(interval, Estimator(intervals).bounds(counted))
    return interval


@lru_cache(CACHE_SIZE)
def bounds(system: System, dim: Known) -> Interval:
    if isinstance(dim, int):
        return dim, dim
    if system.is_empty:
        return None, None
    interval = _bounds_with_relations(system, dim)
    reduced = system.reduced
    if reduced.definitions and not reduced.is_empty:
        with suppress(TooComplex, ZeroDivisionError):
            interval = intersect(interval, _bounds_with_relations(reduced, replace(dim, reduced.definitions)))
    return interval


def fixed_value(system: System, dim: Known) -> int | None:
    """The number that a formula is at every point, if its bounds show that it has only one value."""
    if len({evaluate(dim, point) for point in system.probes_within} - {None}) > 1:
        return None
    low, high = bounds(system, dim)
    return low if low == high else None


def _bounds_with_relations(system: System, dim: Known) -> Interval:
    interval = _bounds_from_sizes(system, dim)
    terms = terms_of(dim)
    usable = [
        relation
        for relation in system.relations
        if isinstance(relation, Comparison) and relation.relation != "!=" and relation.symbols & symbols_of(dim)
    ]
    # The most useful relations go last: those with the fewest other symbols, and then the latest, often the tightest.
    usable.sort(key=lambda relation: -len(relation.symbols - symbols_of(dim)))
    for relation in usable[-_MAX_RELATIONS_TRIED:]:
        # Subtracting a multiple of a relation cancels a term, and changes the value in a known direction.
        shared = next((monomial for monomial in relation.poly.terms if monomial and monomial in terms), None)
        if shared is None:
            continue
        own, other = terms[shared], relation.poly.terms[shared]
        times = own if other > 0 else -own
        with suppress(TooComplex):
            rest = add(multiply(dim, abs(other)), relation.poly, -times)
            low, high = scaled_down(_bounds_from_sizes(system, rest), abs(other))
            if relation.relation == ">=":
                low, high = (low, None) if times > 0 else (None, high)
            interval = intersect(interval, (low, high))
    return interval


@lru_cache(CACHE_SIZE, typed=True)
def decide(system: System, claim: Claim) -> bool | None:
    """True if the claim fails at no point of the system, False if it holds at none, and None if that is not plain."""
    if isinstance(claim, bool):
        return claim
    if system.is_empty or claim in system.relations:
        return True
    spend(10)
    if opposite(claim) in system.relations:
        return False
    if len({evaluate(claim, point) for point in system.probes_within} - {None}) > 1:
        return None
    if isinstance(claim, Junction):
        truths = {decide(system, operand) for operand in claim.operands}
        if (not claim.needs_all) in truths:
            return not claim.needs_all
        if None not in truths:
            return claim.needs_all
    elif (truth := _decide_by_bounds(claim, bounds(system, claim.poly))) is not None:
        return truth
    reduced = system.reduced
    if reduced.is_empty:
        return True
    rewritten = replace_in_claim(claim, reduced.definitions)
    if rewritten is not claim:
        return rewritten if isinstance(rewritten, bool) else decide(reduced, rewritten)
    if len(claim.symbols) == 1 and (truth := _decide_by_sizes(reduced, claim)) is not None:
        return truth
    if reduced.by_quotient is None:
        return None
    wider, binding = reduced.by_quotient
    return decide(wider, replace_in_claim(claim, binding))


def forced_values(system: System, relation: Claim) -> Iterator[Claim]:
    """Equations for the factors that a relation forces to their least value: `(H // 32)*W == 1` forces `W == 1`."""
    if not isinstance(relation, Comparison) or relation.relation == "!=" or len(relation.symbols) == 1:
        return
    for factor in (from_atom(atom) for atom in relation.poly.atoms if len(atom.symbols) == 1):
        least = bounds(system, factor)[0]
        if least is None or varying_divisors(factor):
            continue
        larger = narrow(system, is_nonnegative(add(factor, -least - 1)))
        if decide(larger, relation) is False:
            yield is_zero(add(factor, -least))


def _decide_by_bounds(claim: Comparison, interval: Interval) -> bool | None:
    low, high = interval
    negative = high is not None and high < 0
    if claim.relation == ">=":
        return True if low is not None and low >= 0 else False if negative else None
    if negative or (low is not None and low > 0):
        return claim.relation == "!="
    return claim.relation == "==" if low == high == 0 else None


def _decide_by_sizes(system: System, claim: Open) -> bool | None:
    sizes = system.sizes[min(claim.symbols)]
    holding = restrict(sizes, claim)
    if holding is None:
        return None
    return True if count(holding) == count(sizes) else None if holding else False
