"""What a formula comes to on a long signal, whose length all strides divide."""

from __future__ import annotations

from fractions import Fraction
from typing import NamedTuple

from nnef_lsp._dims import Dim, Facts, Poly
from nnef_lsp._dims.polynomial import Atom, Extremum, Quotient, Symbol
from nnef_lsp._ir.graph import TensorRef
from nnef_lsp._ops.values import Shape

_NO_LIMIT = 2**30
"""Exporters write a number past this as the bound of a slice that goes to the end."""
_FLAT = Fraction(0)


class Trend(NamedTuple):
    """`slope * symbol + constant`."""

    slope: Fraction
    constant: int | None
    """None if it depends on other symbols."""


class Trends:
    """Tells which formulas grow with one symbol."""

    def __init__(self, symbol: str, facts: Facts) -> None:
        self.symbol = symbol
        self._facts = facts
        self._known: dict[Poly, Trend | None] = {}
        self._varying: dict[Poly, bool] = {}
        self._time_axes: dict[Shape | None, tuple[int, ...]] = {}

    def of(self, dim: Dim) -> Trend | None:
        """None for an unknown formula, and for one that is not linear in the symbol."""
        if not isinstance(dim, Poly):
            return Trend(_FLAT, dim) if isinstance(dim, int) else None
        if dim not in self._known:
            # The facts may bound the length, as a table of positions does, and so decide a minimum the other way.
            has_extremum = any(isinstance(atom, Extremum) for atom in dim.atoms)
            plain = self._facts.simplify(dim) if has_extremum else dim
            self._known[dim] = self._of_terms(plain) if isinstance(plain, Poly) else self.of(plain)
        return self._known[dim]

    def number(self, dim: Dim) -> int | None:
        """Its value, if that is the same for all long signals."""
        if isinstance(dim, int):
            return dim
        trend = self.of(dim)
        return trend.constant if trend and not trend.slope else None

    def varies(self, dim: Dim) -> bool:
        """Whether it keeps changing with the length."""
        if not isinstance(dim, Poly) or self.symbol not in dim.symbols:
            return False
        if dim not in self._varying:
            trend = self.of(dim)
            self._varying[dim] = trend is None or trend.slope != 0
        return self._varying[dim]

    def time_axes(self, tensor: TensorRef) -> tuple[int, ...]:
        shape = tensor.inferred.shape
        if shape not in self._time_axes:
            self._time_axes[shape] = tuple([axis for axis, extent in enumerate(shape or ()) if self.varies(extent)])
        return self._time_axes[shape]

    def _of_terms(self, dim: Poly) -> Trend | None:
        slope = Fraction(0)
        constant: int | None = dim.constant
        for monomial, factor in dim.terms.items():
            if any(self.symbol in atom.symbols for atom in monomial):
                if len(monomial) > 1 or (term := self._of_atom(monomial[0])) is None:
                    return None
                slope += factor * term.slope
                constant = None if constant is None or term.constant is None else constant + factor * term.constant
            elif monomial:
                constant = None
        return Trend(slope, constant)

    def _of_atom(self, atom: Atom) -> Trend | None:
        if isinstance(atom, Symbol):
            return Trend(Fraction(1), 0)
        operands = [trend for each in atom.operands if (trend := self.of(each))]
        if len(operands) < len(atom.operands):
            return None
        if isinstance(atom, Quotient) and isinstance(atom.divisor, int):
            slope, constant = operands[0]
            return Trend(slope / atom.divisor, None if constant is None else constant // atom.divisor)
        if not isinstance(atom, Extremum):
            return None
        if atom.sign < 0:
            operands = [each for each in operands if each.slope or (each.constant or 0) < _NO_LIMIT] or operands
        pick = max if atom.sign > 0 else min
        slope = pick(each.slope for each in operands)
        constants = [each.constant for each in operands if each.slope == slope]
        known = [each for each in constants if each is not None]
        return Trend(slope, pick(known) if len(known) == len(constants) else None)
