"""Integer division of formulas in tract's dialect.

On numbers tract rounds towards zero. On formulas it first moves terms about as if it rounded down, so that at S = 3 its
`(S - 6) / 2` is -2, though its `(3 - 6) / 2` is -1. A formula is given only for the sizes at which the two ways agree.
"""

from __future__ import annotations

from typing import NamedTuple

from nnef_lsp._codes.tract import IGNORED_BY_TRACT
from nnef_lsp._dims import UNKNOWN, Condition, Dim, Facts, Poly, at_least, at_most, exact_quotient, show
from nnef_lsp._ops.effect import Fault


class WholeQuotient(NamedTuple):
    """The result of a division, and what the sizes have to meet for it to be right."""

    value: Dim
    holds_if: Condition = True

    @property
    def fault(self) -> Fault:
        """What to report if no accepted size meets `holds_if`."""
        return Fault(IGNORED_BY_TRACT, f"tract rounds this quotient towards zero only if {show(self.holds_if)}")


def whole_quotient(facts: Facts, dividend: Dim, divisor: Dim) -> WholeQuotient:
    """The quotient rounded towards zero. It is unknown where tract's answer depends on how it simplifies."""
    if divisor == 0:
        return WholeQuotient(UNKNOWN)
    if (exact := exact_quotient(dividend, divisor)) is not None:
        return WholeQuotient(exact)
    if isinstance(divisor, int) and divisor < 0:
        dividend, divisor = -dividend, -divisor
    factors = [factor for symbols, factor in dividend.terms.items() if symbols] if isinstance(dividend, Poly) else []
    if factors and max(factors) < 0 and not facts.quick(at_most(dividend, 0)):
        # At S = 2, tract makes 3 of `(7 - S) / 2`.
        return WholeQuotient(UNKNOWN)
    is_not_negative = at_least(dividend, 0)
    if facts.quick(is_not_negative):
        return WholeQuotient(dividend // divisor)
    if facts.quick(at_most(dividend, 0)):
        is_rounded_down = bool(factors) and max(factors) > 0
        return WholeQuotient(UNKNOWN if is_rounded_down else -(-dividend // divisor))
    if factors and min(factors) > 0:
        # A dividend like `S - 3` is negative only for the least sizes, and exports are full of these.
        return WholeQuotient(dividend // divisor, is_not_negative)
    return WholeQuotient(UNKNOWN)
