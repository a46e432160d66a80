"""A set of sizes as conditions that people read: remainders and bounds."""

from __future__ import annotations

from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from nnef_lsp._dims.conditions import Claim, is_multiple, is_nonnegative, is_zero, join, opposite
from nnef_lsp._dims.division import remainder
from nnef_lsp._dims.polynomial import CACHE_SIZE, Poly, add, symbol
from nnef_lsp._dims.sizes import SYMBOL_LIMIT, Pattern, Sizes, contains, count, covering_pattern, restrict

_MAX_LISTED = 3


class Description(NamedTuple):
    """A set of sizes, as four conditions that together hold for its members and for nothing else."""

    remainders: Claim
    lower: Claim
    upper: Claim
    rest: Claim


@lru_cache(CACHE_SIZE)
def describe(name: str, sizes: Sizes, within: range) -> Description:
    """Describes a set that is not empty, to a reader who knows that the symbol lies `within` a range."""
    size = symbol(name)
    if count(sizes) == 1:
        return Description(True, True, True, is_zero(add(size, -sizes[0][0])))
    pattern = covering_pattern(sizes)
    bounds = _bounds(size, pattern, within)
    missing = count(pattern.ranges()) - count(sizes)
    if count(sizes) <= _MAX_LISTED and pattern.modulus > 1:
        listed = join(False, (is_zero(add(size, -value)) for piece in sizes for value in piece))
        return Description(True, True, True, listed)
    if missing == 0:
        return Description(_remainders(size, pattern), *bounds, True)
    pieces = join(False, (_piece(size, piece, within) for piece in sizes))
    gaps = _gaps(pattern, sizes, pieces) if missing <= _MAX_LISTED else None
    if gaps is None:
        return Description(True, True, True, pieces)
    rest = join(True, (opposite(is_zero(add(size, -value))) for value in gaps))
    return Description(_remainders(size, pattern), *bounds, rest)


def _gaps(pattern: Pattern, sizes: Sizes, pieces: Claim) -> list[int] | None:
    """The few members of the pattern that are not sizes."""
    outside = opposite(pieces)
    if not isinstance(outside, bool) and (found := restrict(tuple(pattern.ranges()), outside)) is not None:
        return [value for piece in found for value in islice(piece, _MAX_LISTED) if not contains(sizes, value)]
    return None


def _piece(size: Poly, piece: range, within: range) -> Claim:
    if len(piece) == 1:
        return is_zero(add(size, -piece[0]))
    if len(piece) == 2:
        return join(False, (is_zero(add(size, -value)) for value in piece))
    pattern = covering_pattern([piece])
    return join(True, [_remainders(size, pattern), *_bounds(size, pattern, within)])


def _bounds(size: Poly, pattern: Pattern, within: range) -> tuple[Claim, Claim]:
    """The lower and the upper bound. One is True if no size beyond it, `within` the range, has a fitting remainder."""
    below = pattern._replace(first=within[0], last=pattern.first - 1).ranges()
    above = pattern._replace(first=pattern.last + 1, last=within[-1]).ranges()
    lower = is_nonnegative(add(size, -pattern.first)) if below else True
    upper = is_nonnegative(add(pattern.last, size, -1)) if above else True
    return lower, upper


def _remainders(size: Poly, pattern: Pattern) -> Claim:
    modulus, residues = pattern.modulus, sorted(pattern.residues)
    if len(residues) == 1:
        return is_multiple(add(size, -residues[0]), modulus)
    if len(residues) == modulus - 1:
        return opposite(is_multiple(add(size, sum(residues) - modulus * (modulus - 1) // 2), modulus))
    starts = [residue for residue in residues if (residue - 1) % modulus not in pattern.residues]
    is_one_bound = len(starts) == 1 and starts[0] in (0, modulus - len(residues))
    if len(residues) == 2 or (len(residues) <= _MAX_LISTED and not is_one_bound):
        return join(False, (is_multiple(add(size, -residue), modulus) for residue in residues))
    return join(False, (_run(size, pattern, start) for start in starts))


def _run(size: Poly, pattern: Pattern, start: int) -> Claim:
    """The condition that the remainder is in the unbroken run of residues from `start`, which may wrap around."""
    modulus, length = pattern.modulus, 1
    while (start + length) % modulus in pattern.residues:
        length += 1
    if length == 1:
        return is_multiple(add(size, -start), modulus)
    if start + length == modulus:
        return is_nonnegative(add(remainder(size, modulus), -start))
    return is_nonnegative(add(length - 1, remainder(add(size, -start), modulus), -1))


def membership(name: str, sizes: Sizes) -> Claim:
    """The condition that the symbol is one of the sizes, with no range taken for granted."""
    if not sizes:
        return False
    reach = max(SYMBOL_LIMIT, *(abs(end) + piece.step for piece in sizes for end in (piece[0], piece[-1])))
    return join(True, describe(name, sizes, range(-(reach**2), reach**2)))
