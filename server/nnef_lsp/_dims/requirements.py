"""Merges the conditions that a graph puts on its sizes into the few that say the same."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple, TypeAlias

from nnef_lsp._dims.conditions import (
    Claim,
    Comparison,
    Condition,
    Open,
    comparisons,
    conjuncts,
    divisors_in,
    is_nonnegative,
    is_zero,
    join,
    opposite,
    reading_order,
    show,
)
from nnef_lsp._dims.describe import describe
from nnef_lsp._dims.division import floor_divide, remainder, varying_divisors
from nnef_lsp._dims.facts import Always, Facts
from nnef_lsp._dims.polynomial import Known, Poly, TooComplex, Unknown, add, multiply, symbol
from nnef_lsp._dims.sizes import count, hull, is_plain_bound, restrict
from nnef_lsp._dims.substitution import replace, replace_in_claim
from nnef_lsp._dims.system import solved_for

# A description with more comparisons than this reads worse than the conditions that it came from.
_MAX_ALTERNATIVES = 8
_MAX_ROUNDS = 8
# With more relations than this, each is compared with its neighbours only, and without a search.
_MAX_JUDGED_RELATIONS = 24


class Requirement(NamedTuple):
    """A condition on the sizes. `sources` are the indices, among the conditions given to `solve`, of its causes."""

    condition: Condition
    sources: tuple[int, ...]


_Sourced: TypeAlias = dict[Claim, frozenset[int]]


def solve(conditions: Sequence[Condition], base: Facts, keep: Collection[str]) -> list[Requirement]:
    """Requirements that, given `base`, admit exactly the sizes that meet all conditions.

    Symbols outside `keep` need only have some value, and are eliminated where that is exact. Unknown conditions are
    left out. If the conditions plainly exclude each other, the one requirement is False.
    """
    return list(_solve(tuple(conditions), base, frozenset(keep)))


@lru_cache(256)
def _solve(conditions: tuple[Condition, ...], base: Facts, keep: frozenset[str]) -> tuple[Requirement, ...]:
    claims: _Sourced = {}
    for index, condition in enumerate(conditions):
        if not isinstance(condition, Unknown):
            _record(claims, condition, frozenset([index]))
    with suppress(TooComplex):
        claims = _solved(_without_helpers(claims, base, keep), base)
    return tuple(Requirement(claim, tuple(sorted(claims[claim]))) for claim in sorted(claims, key=_place_in_list))


def _place_in_list(claim: Claim) -> tuple[object, ...]:
    """Sorts conditions on one symbol first, then those on several, and last those that divide by a formula."""
    return () if isinstance(claim, bool) else (bool(divisors_in(claim)), len(claim.symbols) > 1, *reading_order(claim))


def _solved(claims: _Sourced, base: Facts) -> _Sourced:
    claims, equations = _with_one_name(claims)
    claims = _settled(claims, base)
    if any(map(_equated, claims)):
        claims = _solved(claims, base)
    elif False not in claims:
        claims = _without_implied(_merged(claims, base), base)
    known = _assuming(base, claims)
    for equation in _open(equations):
        _record(claims, _plainer(equation, known), equations[equation])
    return {False: claims[False]} if False in claims else claims


def _record(claims: _Sourced, claim: Claim, sources: frozenset[int]) -> None:
    for part in conjuncts(claim):
        claims.setdefault(part, sources)


def _open(claims: Iterable[Condition]) -> list[Open]:
    return [claim for claim in claims if not isinstance(claim, bool | Unknown)]


def _assuming(base: Facts, claims: Iterable[Claim]) -> Facts:
    return base.assume(join(True, claims))


def _bearing_on(claim: Open, claims: _Sourced) -> list[Open]:
    """The conditions to simplify `claim` under: all others or, if there are many, those on its own symbols only."""
    others = [other for other in _open(claims) if other is not claim]
    if sum(len(other.symbols) > 1 for other in others) <= _MAX_JUDGED_RELATIONS:
        return others
    return [other for other in others if other.symbols <= claim.symbols]


def _without_helpers(claims: _Sourced, base: Facts, keep: frozenset[str]) -> _Sourced:
    """Eliminates the helpers, which are the symbols outside `keep`: `H == 8*k` becomes `H % 8 == 0`."""
    given = _open(part for claim in _open(base.conditions) for part in conjuncts(claim))
    for _ in range(2):
        for name in sorted({name for claim in _open(claims) for name in claim.symbols} - keep):
            claims = _without_helper(claims, name, base, [claim for claim in given if name in claim.symbols])
    return claims


def _without_helper(claims: _Sourced, name: str, base: Facts, given: list[Open]) -> _Sourced:
    users = [claim for claim in _open(claims) if name in claim.symbols]
    if all(len(claim.symbols) == 1 for claim in (*users, *given)):
        if _assuming(base, users).consistent() is not True:
            return claims
        return {claim: sources for claim, sources in claims.items() if claim not in users}
    for equation in (*users, *given):
        if not isinstance(equation, Comparison) or equation.relation != "==" or len(equation.symbols) == 1:
            continue
        if (found := _as_line(equation.poly, name, base)) is None:
            continue
        factor, multiple = found
        value = floor_divide(multiple, factor)
        cause = claims.get(equation, frozenset())
        implied = [is_zero(remainder(multiple, factor)), *(replace_in_claim(claim, {name: value}) for claim in given)]
        if name not in base.free:
            implied.append(is_nonnegative(add(value, -base.least)))
        result = _replaced({claim: claims[claim] for claim in claims if claim is not equation}, {name: value}, cause)
        if equation in claims:
            for claim in implied:
                _record(result, claim, cause)
        return result
    # A helper that only has to be small enough may as well take its least value.
    slopes = [
        solved_for(claim.poly, name) if isinstance(claim, Comparison) and claim.relation == ">=" else None
        for claim in users
    ]
    if name not in base.free and not given and all(slope is not None and slope[0] < 0 for slope in slopes):
        return _replaced(claims, {name: base.least}, frozenset())
    return claims


def _as_line(zero: Poly, name: str, base: Facts) -> tuple[Known, Known] | None:
    """A positive `c` and a `y`, both free of the symbol, such that `zero` is 0 where `c*name == y`."""
    if varying_divisors(zero):
        return None
    rest = replace(zero, {name: 0})
    slope = add(replace(zero, {name: 1}), rest, -1)
    if zero is add(multiply(slope, symbol(name)), rest):
        for sign in (1, -1):
            if base.quick(is_nonnegative(add(-1, slope, sign))):
                return multiply(slope, sign), multiply(rest, -sign)
    return None


def _replaced(claims: _Sourced, values: dict[str, Known], cause: frozenset[int]) -> _Sourced:
    result: _Sourced = {}
    for claim, sources in claims.items():
        rewritten = replace_in_claim(claim, values)
        _record(result, rewritten, sources if rewritten is claim else sources | cause)
    return result


def _settled(claims: _Sourced, base: Facts) -> _Sourced:
    """Simplifies each relation under the rest until none changes. Many turn into conditions on one symbol."""
    for _ in range(_MAX_ROUNDS):
        before = list(claims)
        for relation in [claim for claim in _open(claims) if len(claim.symbols) > 1]:
            sources = claims.pop(relation)
            others = _assuming(base, _bearing_on(relation, claims))
            plainer = _plainer(relation, others)
            if plainer is not True and plainer is not _plainer(relation, base):
                sources = sources.union(*_causes(relation, claims, plainer))
            _record(claims, plainer, sources)
            for forced in others.forced_by(plainer):
                _record(claims, forced, sources)
        if set(claims) == set(before) or False in claims:
            break
    return claims


def _causes(relation: Open, claims: _Sourced, plainer: Claim) -> Iterator[frozenset[int]]:
    """The sources of the equations that made a relation plainer, or of all that contradicted it."""
    for claim in _open(claims):
        is_equation = isinstance(claim, Comparison) and claim.relation == "=="
        if claim.symbols & relation.symbols and (plainer is False or is_equation):
            yield claims[claim]


def _plainer(relation: Open, others: Facts) -> Claim:
    # A plainer form may have lost a divisor, and would then admit the sizes at which that is 0.
    if not all(others.quick(opposite(is_zero(divisor))) for divisor in divisors_in(relation)):
        return relation
    plainer = others.simplify_condition(relation)
    return relation if isinstance(plainer, Unknown) else plainer


def _with_one_name(claims: _Sourced) -> tuple[_Sourced, _Sourced]:
    """Given `A == B`, replaces `B` by `A` in the other conditions. Returns those, and then the equations."""
    names: dict[str, Known] = {}
    causes: dict[str, frozenset[int]] = {}
    others: _Sourced = {}
    for claim, sources in claims.items():
        if _equated(claim) and (pair := _equated(replace_in_claim(claim, names))):
            first, second = symbol(pair[0]), symbol(pair[1])
            names = {name: first if value is second else value for name, value in names.items()} | {pair[1]: first}
            causes[pair[1]] = sources
        else:
            others[claim] = sources
    equations: _Sourced = {is_zero(add(value, symbol(name), -1)): causes[name] for name, value in names.items()}
    return _replaced(others, names, frozenset()), equations


def _equated(claim: Claim) -> list[str]:
    """The two symbols of `A == B`, and none for any other condition."""
    names = sorted(claim.symbols) if isinstance(claim, Comparison) else []
    return names if len(names) == 2 and claim is is_zero(add(symbol(names[0]), symbol(names[1]), -1)) else []


def _merged(claims: _Sourced, base: Facts) -> _Sourced:
    """Replaces the conditions on each single symbol by a description of the sizes that they leave."""
    result: _Sourced = {}
    by_symbol: dict[str, _Sourced] = {}
    for claim in _open(claims):
        (by_symbol.setdefault(min(claim.symbols), {}) if len(claim.symbols) == 1 else result)[claim] = claims[claim]
    for name, own in by_symbol.items():
        for merged, sources in _merged_for(name, own, base):
            _record(result, merged, sources)
    return {False: result[False]} if False in result else result


def _merged_for(name: str, claims: _Sourced, base: Facts) -> Iterator[tuple[Claim, frozenset[int]]]:
    sizes = base.sizes_of(name)
    narrowing: _Sourced = {}
    # A condition whose period is too long may become tractable once the others have thinned the sizes.
    pending = _open(claims)
    while pending:
        unsolved = []
        for claim in pending:
            if (narrowed := restrict(sizes, claim)) is None:
                unsolved.append(claim)
            elif count(narrowed) < count(sizes):
                sizes = narrowed
                narrowing[claim] = claims[claim]
        if len(unsolved) == len(pending):
            break
        pending = unsolved
    yield from ((claim, claims[claim]) for claim in pending)
    everything = frozenset[int]().union(*narrowing.values())
    if not narrowing:
        return
    if not sizes:
        yield False, everything
        return
    description = describe(name, sizes, base.range_of(name))
    length = sum(1 for part in description for _ in comparisons(part))
    if len(narrowing) == 1 and _is_brief(only := _open(narrowing)[0], length):
        yield only, everything
        return
    if length > _MAX_ALTERNATIVES + 2:
        whole = hull(sizes)
        description = describe(name, (whole,), base.range_of(name))
        outline = _assuming(base, description)
        yield from ((_plainer(claim, outline), claims[claim]) for claim in _open(narrowing))
    # A bound of the description comes from the tightest plain bound on its side. A condition that is no plain bound,
    # such as a remainder, may be a source of any part of the description.
    shaping = frozenset[int]().union(*(claims[claim] for claim in _open(narrowing) if _bound_side(claim) == 0))
    blamed = []
    for side, bound in ((1, description.lower), (-1, description.upper)):
        tightest = next((claim for claim in reversed(_open(narrowing)) if _bound_side(claim) == side), None)
        if tightest is None:
            blamed.append(shaping)
        elif _assuming(base, [description.remainders, tightest]).quick(bound):
            blamed.append(claims[tightest])
        else:
            blamed.append(shaping | claims[tightest])
    yield description.remainders, shaping or everything
    yield description.lower, blamed[0] or everything
    yield description.upper, blamed[1] or everything
    yield description.rest, shaping.union(*blamed)


def _is_brief(claim: Open, description_length: int) -> bool:
    """Whether the claim reads better than a list of its sizes, as `12 % G == 0` does."""
    is_shorter = max(2, sum(1 for _ in comparisons(claim))) < description_length
    return is_shorter and all(part.congruence is not None for part in comparisons(claim)) and "//" not in show(claim)


def _bound_side(claim: Open) -> int:
    """1 for `H >= 5`, -1 for `H <= 5`, and 0 for a condition on one symbol that is neither."""
    if isinstance(claim, Comparison) and claim.relation == ">=" and is_plain_bound(claim.poly):
        return next(iter(claim.poly.terms.values()))
    return 0


def _without_implied(claims: _Sourced, base: Facts) -> _Sourced:
    """Drops each condition that the others imply, starting with the least readable."""
    if False in claims:
        return claims
    relations = sum(len(claim.symbols) > 1 for claim in _open(claims))
    easiest_first = sorted(_open(claims), key=_difficulty)
    for claim in reversed(easiest_first):
        if _guards_a_divisor(claim, claims, base):
            continue
        rest = _assuming(base, _bearing_on(claim, claims))
        if _plainer(claim, rest) is True or (relations <= _MAX_JUDGED_RELATIONS and _follows(claim, rest)):
            del claims[claim]
    return claims


def _difficulty(claim: Open) -> tuple[int, int]:
    return sum(part.poly.weight for part in comparisons(claim)), len(claim.symbols)


def _guards_a_divisor(claim: Open, claims: _Sourced, base: Facts) -> bool:
    """Whether the claim keeps another's divisor from being 0, as `b >= 2` does for `a % (b - 1) == 0`."""
    others = [other for other in _open(claims) if other is not claim]
    divisors = [divisor for other in others for divisor in divisors_in(other) if divisor.symbols & claim.symbols]
    if not divisors or divisors_in(claim):
        return False
    guards = _assuming(base, [other for other in others if not divisors_in(other)])
    return not all(guards.quick(opposite(is_zero(divisor))) for divisor in divisors)


def _follows(claim: Open, facts: Facts) -> bool:
    return all(
        isinstance(facts.judge(part), Always) for part in (claim, *map(opposite, map(is_zero, divisors_in(claim))))
    )
