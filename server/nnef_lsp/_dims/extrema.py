"""The normal form of `min` and `max`."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache

from nnef_lsp._dims.division import varying_part
from nnef_lsp._dims.polynomial import (
    CACHE_SIZE,
    UNKNOWN,
    Dim,
    Extremum,
    Known,
    Poly,
    Unknown,
    add,
    constant_of,
    from_atom,
    key_of,
    linear_atoms,
    without,
)


def minimum(left: Dim, right: Dim) -> Dim:
    if isinstance(left, Unknown) or isinstance(right, Unknown):
        return UNKNOWN
    return min(left, right) if isinstance(left, int) and isinstance(right, int) else extremum(-1, (left, right))


def maximum(left: Dim, right: Dim) -> Dim:
    if isinstance(left, Unknown) or isinstance(right, Unknown):
        return UNKNOWN
    return max(left, right) if isinstance(left, int) and isinstance(right, int) else extremum(1, (left, right))


@lru_cache(CACHE_SIZE)
def extremum(sign: int, operands: tuple[Known, ...]) -> Known:
    """The greatest of the operands if `sign` is 1, and the least if it is -1."""
    pick = max if sign > 0 else min
    constants: dict[Known, int] = {}
    for operand in (part for nested in operands for part in _flattened(sign, nested)):
        varying, constant = varying_part(operand), constant_of(operand)
        constants[varying] = pick(constant, constants.get(varying, constant))
    # The first operand's constant moves outside, so that `min(T - 3, 7)` and `min(T, 10) - 3` are one form.
    order = sorted(constants, key=key_of)
    offset = constants[order[0]]
    shifted = tuple(add(varying, constants[varying] - offset) for varying in order)
    return add(shifted[0] if len(shifted) == 1 else from_atom(Extremum(sign, shifted)), offset)


def _flattened(sign: int, operand: Known) -> Iterator[Known]:
    cases = as_extremum(operand) if isinstance(operand, Poly) and len(operand.atoms) == 1 else None
    if cases is not None and cases[0] == sign:
        yield from cases[1]
    else:
        yield operand


def as_extremum(dim: Poly) -> tuple[int, list[Known]] | None:
    """The sign and operands of `dim` written as one extremum: `y - min(a, b)` is `max(y - a, y - b)`."""
    extrema = linear_atoms(dim, Extremum)
    if not extrema:
        return None
    atom, factor = extrema[0]
    rest = without(dim, (atom,))
    return atom.sign if factor > 0 else -atom.sign, [add(rest, operand, factor) for operand in atom.operands]
