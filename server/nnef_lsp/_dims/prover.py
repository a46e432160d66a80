"""Asks z3 for a point of a system. Only this module knows z3, and it imports it on first use."""

from __future__ import annotations

import math
from contextlib import suppress
from functools import lru_cache
from typing import Any

from nnef_lsp._dims.allowance import spend, stoppable_with
from nnef_lsp._dims.conditions import Claim, Junction, comparisons, conjuncts
from nnef_lsp._dims.describe import membership
from nnef_lsp._dims.division import varying_divisors
from nnef_lsp._dims.polynomial import Atom, Extremum, Known, Poly, Symbol
from nnef_lsp._dims.sizes import SYMBOL_LIMIT, contains
from nnef_lsp._dims.substitution import evaluate
from nnef_lsp._dims.system import System

# In z3's own units of work. Unlike a clock, it gives the same answer on a busy machine.
WORK_LIMIT = 400_000
# z3 does not count its arithmetic on huge numbers as work, so larger formulas could keep it for minutes.
_MAX_DEGREE = 8
_MAX_TERMS = 48
_MAX_CASES = 64
_SMALL_SIZES = (8, 64, 1024, 65536)


def z3_questions() -> int:
    """How many questions have gone to z3, not counting those that the cache answered."""
    return ask_z3.cache_info().misses


@lru_cache(2048)
def ask_z3(system: System) -> dict[str, int] | bool | None:
    """A small point that was checked on integers; False if there is none; None if the work ran out."""
    if any(_is_too_large(part.poly) for relation in system.relations for part in comparisons(relation)):
        return None
    spend(math.inf)
    translation = _Translation()
    with stoppable_with(translation.interrupt):
        return _small_point(translation, system)


def _small_point(translation: _Translation, system: System) -> dict[str, int] | bool | None:
    claims = [*system.relations, *(part for item in system.sizes.items() for part in conjuncts(membership(*item)))]
    # Bounds near the limit of all sizes slow z3 down and seldom matter, so the first attempt leaves them out.
    near = [claim for claim in claims if not _is_far_bound(claim)]
    for attempt in dict.fromkeys([tuple(near), tuple(claims)]):
        answer = translation.check(attempt, system)
        if answer is False:
            return False
        if isinstance(answer, dict):
            smaller = (translation.check(attempt, system, size) for size in _SMALL_SIZES if size < _reach(answer))
            point = next((found for found in smaller if isinstance(found, dict)), answer)
            if is_point_of(system, point):
                return point
    return None


def _is_too_large(poly: Poly) -> bool:
    return poly.degree > _MAX_DEGREE or (poly.degree > 2 and len(poly.terms) > _MAX_TERMS)


def _reach(point: dict[str, int]) -> int:
    return max(map(abs, point.values()), default=0)


def _is_far_bound(claim: Claim) -> bool:
    if isinstance(claim, bool | Junction):
        return False
    return claim.relation == ">=" and claim.poly.constant >= SYMBOL_LIMIT // 4096


def is_point_of(system: System, point: dict[str, int]) -> bool:
    return all(contains(sizes, point[name]) for name, sizes in system.sizes.items()) and all(
        evaluate(relation, point) for relation in system.relations
    )


class _Translation:
    """One question's formulas in a new z3 context. In a shared one, answers would depend on earlier questions."""

    def __init__(self) -> None:
        import z3

        self._z3: Any = z3
        self._context = z3.Context()
        self._atoms: dict[Atom, Any] = {}
        self._definitions: list[Any] = []

    def interrupt(self) -> None:
        # The binding raises the context's last error, which belongs to the thread that is being interrupted.
        with suppress(self._z3.Z3Exception):
            self._context.interrupt()

    def check(
        self, claims: tuple[Claim, ...], system: System, reach: int | None = None
    ) -> dict[str, int] | bool | None:
        z3 = self._z3
        solver = z3.SimpleSolver(ctx=self._context)
        solver.set("rlimit", WORK_LIMIT if reach is None else WORK_LIMIT // 8)
        solver.add(*[self._claim(claim) for claim in claims], *self._definitions)
        variables = {name: z3.Int(name, self._context) for name in system.sizes}
        if reach is not None:
            solver.add(*(z3.And(-reach <= variable, variable <= reach) for variable in variables.values()))
        # z3 forgets an interruption that comes between two checks.
        spend(0)
        outcome = solver.check()
        if outcome != z3.sat:
            return False if outcome == z3.unsat else None
        model = solver.model()
        return {name: model.eval(variable, model_completion=True).as_long() for name, variable in variables.items()}

    def _claim(self, claim: Claim) -> Any:
        z3 = self._z3
        if isinstance(claim, bool):
            return z3.BoolVal(claim, self._context)
        if isinstance(claim, Junction):
            return (z3.And if claim.needs_all else z3.Or)([self._claim(operand) for operand in claim.operands])
        match claim.congruence:
            case (Poly() as dividend, int(modulus), residue) if dividend.degree > 1 and modulus <= _MAX_CASES:
                value = self._remainder(dividend, modulus) - residue
            case _:
                value = self._formula(claim.poly)
        holds = value >= 0 if claim.relation == ">=" else value == 0 if claim.relation == "==" else value != 0
        return z3.And([holds, *(self._formula(divisor) != 0 for divisor in varying_divisors(claim.poly))])

    def _remainder(self, dividend: Poly, modulus: int) -> Any:
        """`dividend % modulus`, with a case for each remainder of each factor, as z3 seldom decides a product."""
        z3 = self._z3
        terms = []
        for monomial, factor in dividend.terms.items():
            term = self._formula(factor % modulus)
            for atom in monomial:
                remainder = self._atom(atom) % modulus
                term = z3.Sum([z3.If(remainder == case, case * term, 0) for case in range(1, modulus)]) % modulus
            terms.append(term)
        return z3.Sum(terms) % modulus

    def _formula(self, dim: Known) -> Any:
        z3 = self._z3
        if isinstance(dim, int):
            return z3.IntVal(dim, self._context)
        return z3.Sum(
            [z3.Product([self._formula(factor), *map(self._atom, monomial)]) for monomial, factor in dim.terms.items()]
        )

    def _atom(self, atom: Atom) -> Any:
        if atom not in self._atoms:
            self._atoms[atom] = self._translate(atom)
        return self._atoms[atom]

    def _translate(self, atom: Atom) -> Any:
        z3 = self._z3
        if isinstance(atom, Symbol):
            return z3.Int(atom.name, self._context)
        first, *others = map(self._formula, atom.operands)
        if isinstance(atom, Extremum):
            for other in others:
                first = z3.If(first >= other if atom.sign > 0 else first <= other, first, other)
            return first
        # z3's own division is the floor only for a positive divisor.
        quotient = z3.FreshInt("quotient", self._context)
        divisor = others[0]
        rest = first - divisor * quotient
        self._definitions.append(z3.Implies(divisor > 0, z3.And(rest >= 0, rest < divisor)))
        self._definitions.append(z3.Implies(divisor < 0, z3.And(rest <= 0, rest > divisor)))
        return quotient
