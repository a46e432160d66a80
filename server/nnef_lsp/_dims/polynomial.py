"""Extents in normal form: integer polynomials over symbols, floor divisions, minima and maxima.

Equal forms are one object, so `==` is identity. Two different forms may still be equal in value: ask `Facts`.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Iterable, Mapping
from functools import lru_cache
from threading import Lock
from typing import ClassVar, Final, TypeAlias, TypeVar, cast, final
from weakref import WeakValueDictionary

MAX_TERMS = 10_000
MAX_DEGREE = 32
MAX_BITS = 1024
MAX_ATOM_DEPTH = 32
MAX_ATOM_LENGTH = 8_000
CACHE_SIZE = 8192


class TooComplex(Exception):
    """A formula outgrew one of the limits above."""


_Interned = TypeVar("_Interned")
_living: WeakValueDictionary[Hashable, object] = WeakValueDictionary()
_living_lock = Lock()


def intern(identity: Hashable, fresh: _Interned) -> _Interned:
    """The object that already has this identity, or else `fresh`, which has it from now on."""
    with _living_lock:
        return cast(_Interned, _living.setdefault(identity, fresh))


@final
class Unknown:
    """An extent or a condition about which nothing is known. It absorbs all arithmetic."""

    __slots__ = ()

    def _absorb(self, other: Dim) -> Unknown:
        return self

    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = _absorb
    __floordiv__ = __rfloordiv__ = __mod__ = __rmod__ = __pow__ = __rpow__ = _absorb

    def __neg__(self) -> Unknown:
        return self

    def __repr__(self) -> str:
        return "?"

    def __reduce__(self) -> str:
        return "UNKNOWN"


UNKNOWN: Final = Unknown()


class Atom:
    """A factor that arithmetic cannot take apart. `key` orders atoms by their structure alone."""

    __slots__ = ("__weakref__", "degree", "depth", "key", "operands", "symbols", "weight")

    def __init__(self, tag: str, operands: tuple[Known, ...]) -> None:
        formulas = [operand for operand in operands if isinstance(operand, Poly)]
        self.operands = operands
        self.key: str = f"{tag}({','.join(map(key_of, operands))})"
        self.symbols: frozenset[str] = frozenset().union(*(formula.symbols for formula in formulas))
        self.weight: int = 1 + sum(formula.weight for formula in formulas)
        self.degree: int = max((formula.degree for formula in formulas), default=1)
        self.depth: int = 1 + max((atom.depth for formula in formulas for atom in formula.atoms), default=0)
        if self.depth > MAX_ATOM_DEPTH or len(self.key) > MAX_ATOM_LENGTH:
            raise TooComplex("the formula is nested too deeply")


@final
class Symbol(Atom):
    """A named size, such as `H`."""

    __slots__ = ("name",)

    def __init__(self, name: str) -> None:
        super().__init__("", ())
        self.name = name
        self.key = f"${name}"
        self.symbols = frozenset((name,))
        self.weight = 0


@final
class Quotient(Atom):
    """`dividend // divisor`. A constant divisor is at least 2."""

    __slots__ = ("dividend", "divisor")

    def __init__(self, dividend: Known, divisor: Known) -> None:
        super().__init__("div", (dividend, divisor))
        self.dividend = dividend
        self.divisor = divisor


@final
class Extremum(Atom):
    """The greatest of the operands if `sign` is 1, and the least if it is -1."""

    __slots__ = ("sign",)

    def __init__(self, sign: int, operands: tuple[Known, ...]) -> None:
        super().__init__("max" if sign > 0 else "min", operands)
        self.sign = sign


# Atoms in the order of their keys, repeated for a power. The empty monomial is the constant term.
Monomial: TypeAlias = tuple[Atom, ...]
Terms: TypeAlias = Mapping[Monomial, int]


@final
class Poly:
    """A polynomial that is not a constant. `terms` runs from the leading monomial to the constant.

    `weight` counts the divisions, minima and maxima in it, and `degree` bounds its degree in the symbols.
    """

    __slots__ = ("__weakref__", "atoms", "constant", "degree", "symbols", "terms", "weight")

    # Division and printing are built on this module, so it cannot import them. `_dims/__init__.py` supplies them.
    floor_divide: ClassVar[Callable[[Known, Known], Known]]
    remainder: ClassVar[Callable[[Known, Known], Known]]
    show: ClassVar[Callable[[Poly], str]]

    def __init__(self, terms: Terms) -> None:
        self.terms: Terms = {monomial: terms[monomial] for monomial in sorted(terms, key=monomial_order)}
        self.constant: int = terms.get((), 0)
        self.atoms: tuple[Atom, ...] = tuple(dict.fromkeys(atom for monomial in self.terms for atom in monomial))
        self.symbols: frozenset[str] = frozenset().union(*(atom.symbols for atom in self.atoms))
        self.weight: int = sum(atom.weight for monomial in terms for atom in monomial)
        self.degree: int = max(sum(atom.degree for atom in monomial) for monomial in terms)
        if self.degree > MAX_DEGREE or max(map(int.bit_length, terms.values())) > MAX_BITS:
            raise TooComplex("the formula's degree or one of its numbers is too large")

    def __add__(self, other: Dim) -> Dim:
        return add(self, other) if isinstance(other, _KNOWN) else NotImplemented

    def __sub__(self, other: Dim) -> Dim:
        return add(self, other, -1) if isinstance(other, _KNOWN) else NotImplemented

    def __rsub__(self, other: Dim) -> Dim:
        return add(other, self, -1) if isinstance(other, _KNOWN) else NotImplemented

    def __mul__(self, other: Dim) -> Dim:
        return multiply(self, other) if isinstance(other, _KNOWN) else NotImplemented

    __radd__ = __add__
    __rmul__ = __mul__

    def __neg__(self) -> Dim:
        return multiply(self, -1)

    def __floordiv__(self, other: Dim) -> Dim:
        return Poly.floor_divide(self, other) if isinstance(other, _KNOWN) else NotImplemented

    def __rfloordiv__(self, other: Dim) -> Dim:
        return Poly.floor_divide(other, self) if isinstance(other, _KNOWN) else NotImplemented

    def __mod__(self, other: Dim) -> Dim:
        return Poly.remainder(self, other) if isinstance(other, _KNOWN) else NotImplemented

    def __rmod__(self, other: Dim) -> Dim:
        return Poly.remainder(other, self) if isinstance(other, _KNOWN) else NotImplemented

    def __pow__(self, exponent: Dim) -> Dim:
        if not isinstance(exponent, int) or exponent < 0:
            return UNKNOWN
        if exponent > MAX_DEGREE:
            raise TooComplex("the formula's degree is too large")
        return multiply_all([self] * exponent)

    def __rpow__(self, base: Dim) -> Dim:
        return 1 if base == 1 else UNKNOWN

    def __repr__(self) -> str:
        return Poly.show(self)


Known: TypeAlias = int | Poly
Dim: TypeAlias = int | Poly | Unknown
_KNOWN = (int, Poly)


def monomial_order(monomial: Monomial) -> tuple[int, list[str]]:
    """Graded lexicographic order, leading monomial first. Long division relies on products preserving it."""
    return -len(monomial), [atom.key for atom in monomial]


def key_of(dim: Known) -> str:
    """A text that identifies the form, to sort by."""
    if isinstance(dim, int):
        return f"~{dim}"
    return "+".join(f"{'*'.join(atom.key for atom in monomial)}:{factor}" for monomial, factor in dim.terms.items())


def terms_of(dim: Known) -> Terms:
    if isinstance(dim, Poly):
        return dim.terms
    return {(): dim} if dim else {}


def constant_of(dim: Known) -> int:
    return dim.constant if isinstance(dim, Poly) else dim


def content_of(dim: Known) -> int:
    """The greatest common divisor of the coefficients, leaving out the constant term."""
    return math.gcd(*(factor for monomial, factor in terms_of(dim).items() if monomial))


def from_terms(terms: Terms) -> Known:
    terms = {monomial: factor for monomial, factor in terms.items() if factor}
    if len(terms) == (() in terms):
        return terms.get((), 0)
    if len(terms) > MAX_TERMS:
        raise TooComplex("the formula has too many terms")
    identity = frozenset(terms.items())
    if (living := _living.get(identity)) is not None:
        return cast(Poly, living)
    joined = _join_phases(terms)
    return intern(identity, Poly(terms)) if joined is None else from_terms(joined)


def _join_phases(terms: Terms) -> Terms | None:
    """Applies Hermite's identity once, if it can: `x // d + (x + 1) // d + ... + (x + d - 1) // d` is `x`."""
    families: dict[tuple[frozenset[tuple[Monomial, int]], int, bool], list[Monomial]] = {}
    # A quotient that also occurs in a product is left alone. Otherwise that product could no longer be factored.
    factors = {atom for monomial in terms if len(monomial) > 1 for atom in monomial}
    for monomial in terms:
        atom = monomial[0] if len(monomial) == 1 else None
        if isinstance(atom, Quotient) and isinstance(atom.divisor, int) and atom not in factors:
            varying = frozenset(term for term in terms_of(atom.dividend).items() if term[0])
            families.setdefault((varying, atom.divisor, terms[monomial] > 0), []).append(monomial)
    complete = [(varying, phases) for (varying, divisor, _), phases in families.items() if len(phases) == divisor]
    if not complete:
        return None
    varying, phases = min(complete, key=lambda family: min(map(monomial_order, family[1])))
    times = min((terms[phase] for phase in phases), key=abs)
    joined = dict(terms)
    accumulate(joined, dict.fromkeys(phases, 1), -times)
    accumulate(joined, dict(varying), times)
    return joined


def from_atom(atom: Atom) -> Poly:
    return cast(Poly, from_terms({(intern((atom.key, atom.operands), atom),): 1}))


@lru_cache(CACHE_SIZE)
def symbol(name: str) -> Poly:
    return from_atom(Symbol(name))


def accumulate(into: dict[Monomial, int], terms: Terms, times: int = 1) -> None:
    for monomial, factor in terms.items():
        into[monomial] = into.get(monomial, 0) + times * factor


def join_monomials(left: Monomial, right: Monomial) -> Monomial:
    return tuple(sorted(left + right, key=lambda atom: atom.key)) if left and right else left or right


@lru_cache(CACHE_SIZE)
def add(left: Known, right: Known, times: int = 1) -> Known:
    """`left + times*right`."""
    terms = dict(terms_of(left))
    accumulate(terms, terms_of(right), times)
    return from_terms(terms)


@lru_cache(CACHE_SIZE)
def multiply(left: Known, right: Known) -> Known:
    left_terms, right_terms = terms_of(left), terms_of(right)
    if len(left_terms) * len(right_terms) > MAX_TERMS:
        raise TooComplex("the formula has too many terms")
    terms: dict[Monomial, int] = {}
    for left_monomial, left_factor in left_terms.items():
        for right_monomial, right_factor in right_terms.items():
            monomial = join_monomials(left_monomial, right_monomial)
            terms[monomial] = terms.get(monomial, 0) + left_factor * right_factor
    return from_terms(terms)


def multiply_all(dims: Iterable[Known]) -> Known:
    number = 1
    formula: Known = 1
    for dim in dims:
        if isinstance(dim, int):
            number *= dim
        else:
            formula = dim if formula == 1 else multiply(formula, dim)
    if isinstance(formula, int):
        return formula * number
    return formula if number == 1 else multiply(formula, number)


def add_all(dims: Iterable[Known]) -> Known:
    number = 0
    counts: dict[Poly, int] = {}
    for dim in dims:
        if isinstance(dim, int):
            number += dim
        else:
            counts[dim] = counts.get(dim, 0) + 1
    if not counts:
        return number
    terms: dict[Monomial, int] = {(): number}
    for formula, count in counts.items():
        accumulate(terms, formula.terms, count)
    return from_terms(terms)


def product(dims: Iterable[Dim]) -> Dim:
    factors = list(dims)
    return UNKNOWN if UNKNOWN in factors else multiply_all(cast(list[Known], factors))


def total(dims: Iterable[Dim]) -> Dim:
    summands = list(dims)
    return UNKNOWN if UNKNOWN in summands else add_all(cast(list[Known], summands))


def without(dim: Poly, monomial: Monomial) -> Known:
    return from_terms({**dim.terms, monomial: 0})


def linear_atoms(dim: Known, kind: type[_Interned]) -> list[tuple[_Interned, int]]:
    """The atoms of a kind that are whole terms of `dim`, with their coefficients."""
    return [
        (monomial[0], factor)
        for monomial, factor in terms_of(dim).items()
        if len(monomial) == 1 and isinstance(monomial[0], kind)
    ]


def complexity(dim: Dim) -> tuple[int, int, int, int]:
    """Sorts extents from the plainest: integers, then by divisions, terms and degree, and unknown last."""
    if isinstance(dim, Poly):
        return 1, dim.weight, len(dim.terms), dim.degree
    return (0 if isinstance(dim, int) else 2), 0, 0, 0
