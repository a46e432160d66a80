"""Works out which extents of a `reshape` were traced: which numbers stand for which symbolic extents of its input.

A reshape keeps the order of the items, so the factors of the input's extents are dealt out, in order, to the new ones.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from itertools import islice
from math import gcd, isqrt
from typing import NamedTuple

from nnef_lsp._dims import UNKNOWN, Dim, Poly, evaluate, exact_quotient, product
from nnef_lsp._dims.factoring import plain_factors
from nnef_lsp._ops.values import Shape

Sizes = Mapping[Dim, int]
"""The number that each symbolic factor was traced with. Symbols are among the keys, as formulas."""
_Groups = tuple[tuple[Dim, ...], ...]
"""What is left of each extent of the input. Within one extent, the factors may be taken in any order."""

_MOST_STEPS = 5_000
_MOST_ALIGNMENTS = 200
_LARGEST_EXTENT = 2**31
_LARGEST_RANK = 16


class Alignment(NamedTuple):
    """One reading of a `reshape`: which formula each of its numbers stands for, and the sizes that this implies."""

    extents: Shape
    """The new shape, with formulas for the traced numbers, and for the 0s. A -1 stays."""
    sizes: Sizes


def align(source: Shape, target: Shape, sizes: Sizes) -> Alignment | None:
    """The likeliest reading of a new shape whose 0s are already replaced, or None if none has a traced number."""
    if UNKNOWN in source or UNKNOWN in target or 0 in source or 0 in target or target.count(-1) > 1:
        return None
    if max(len(source), len(target)) > _LARGEST_RANK:
        return None
    if any(isinstance(extent, int) and not -1 <= extent < _LARGEST_EXTENT for extent in target):
        return None
    found = list(islice(_Dealer().alignments(tuple(map(_factors, source)), target, sizes), _MOST_ALIGNMENTS))
    if -1 in target:
        # The -1 takes up any slack, so a number that is not known to be traced counts only on the axis it came from.
        found = [each for each in found if each.sizes == sizes or _only_copies(source, target, each.extents)]
    best = max(found, key=lambda each: _plausibility(source, each), default=None)
    if best is None or best.extents == target:
        return None
    # A size is certain only for a factor that is alone in its extent. How a product splits among several is a guess.
    lone = [symbolic[0] for extent in best.extents if len(symbolic := _symbolic_factors(extent)) == 1]
    return Alignment(best.extents, {**{factor: best.sizes[factor] for factor in lone if factor in best.sizes}, **sizes})


def value_at(extent: Dim, sizes: Sizes) -> int | None:
    if extent in sizes:
        return sizes[extent]
    return evaluate(extent, {str(key): value for key, value in sizes.items() if str(key).isidentifier()})


def _factors(extent: Dim) -> tuple[Dim, ...]:
    parts = plain_factors(extent) if isinstance(extent, Poly) else (extent,)
    number = product([part for part in parts if isinstance(part, int)])
    if not isinstance(number, int) or number < 1:
        return (extent,)
    return tuple(part for part in (*(part for part in parts if not isinstance(part, int)), number) if part != 1)


def _symbolic_factors(extent: Dim) -> list[Dim]:
    return [factor for factor in _factors(extent) if not isinstance(factor, int)]


def _only_copies(source: Shape, target: Shape, extents: Shape) -> bool:
    changed = [axis for axis, extent in enumerate(extents) if extent != target[axis]]
    return all(axis < target.index(-1) and source[axis : axis + 1] == (extents[axis],) for axis in changed)


def _plausibility(source: Shape, alignment: Alignment) -> tuple[int, ...]:
    extents = alignment.extents
    merged = [
        factor for extent in extents if extent not in source and len(parts := _factors(extent)) > 1 for factor in parts
    ]
    return (
        # A size of 1 fits anywhere, so one that vanishes into a product explains nothing.
        -sum(alignment.sizes.get(factor) == 1 for factor in merged),
        sum(extent in source for extent in extents if not isinstance(extent, int)),
        sum(old == new for old, new in zip(source, extents, strict=False)),
        sum(size > 1 for size in alignment.sizes.values()),
        sum(not isinstance(extent, int) for extent in extents),
    )


def _divisors(number: int) -> list[int]:
    small = [each for each in range(1, isqrt(number) + 1) if number % each == 0]
    return sorted({*small, *(number // each for each in small)}, reverse=True)


class _Dealer:
    """Searches for the ways to share out the factors of the input's extents among the new extents."""

    def __init__(self) -> None:
        self.steps = 0

    def alignments(self, groups: _Groups, target: Shape, sizes: Sizes) -> Iterator[Alignment]:
        free = target.index(-1) if -1 in target else len(target)
        for head, rest, learnt in self._deal(groups, target[:free], sizes):
            if free == len(target):
                if not any(rest):
                    yield Alignment(head, learnt)
                continue
            for tail, _, final in self._deal(rest[::-1], target[:free:-1], learnt):
                yield Alignment((*head, -1, *tail[::-1]), final)

    def _deal(self, groups: _Groups, target: Shape, sizes: Sizes) -> Iterator[tuple[Shape, _Groups, Sizes]]:
        if not target:
            yield (), groups, sizes
            return
        for extent, rest, learnt in self._fill(groups, target[0], 1, sizes):
            for others, left, final in self._deal(rest, target[1:], learnt):
                yield (extent, *others), left, final

    def _fill(self, groups: _Groups, wanted: Dim, taken: Dim, sizes: Sizes) -> Iterator[tuple[Dim, _Groups, Sizes]]:
        """Each way to take factors off the front whose traced product is `wanted`, and what they multiply to."""
        self.steps += 1
        while groups and not groups[0]:
            groups = groups[1:]
        if wanted == 1:
            yield taken, groups, sizes
        if not groups or self.steps > _MOST_STEPS:
            return
        for position, factor in enumerate(groups[0]):
            others = groups[0][:position] + groups[0][position + 1 :]
            for part, left, still_wanted, learnt in self._takings(factor, wanted, sizes):
                rest = ((*others, left) if left != 1 else others, *groups[1:])
                yield from self._fill(rest, still_wanted, taken * part, learnt)

    def _takings(self, factor: Dim, wanted: Dim, sizes: Sizes) -> Iterator[tuple[Dim, Dim, Dim, Sizes]]:
        """The part of a factor that is taken, the part that is left, what is then still wanted, and the sizes."""
        if isinstance(factor, int):
            number = (
                wanted if isinstance(wanted, int) else product(set(_factors(wanted)) - set(_symbolic_factors(wanted)))
            )
            assert isinstance(number, int)
            for part in _divisors(gcd(factor, number))[:-1]:
                yield part, factor // part, exact_quotient(wanted, part) or 1, sizes
        elif not isinstance(wanted, int):
            if (quotient := exact_quotient(wanted, factor)) is not None:
                yield factor, 1, quotient, sizes
        elif (size := value_at(factor, sizes)) is not None:
            if size > 0 and wanted % size == 0:
                yield factor, 1, wanted // size, sizes
        else:
            yield from ((factor, 1, wanted // size, {**sizes, factor: size}) for size in _divisors(wanted))
