"""What the elementwise operations that masks are built from give for single numbers. A flag counts as 0 or 1."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from typing import Literal, NamedTuple

HIDING = -1e4
"""A score this low has no weight after a softmax. Exporters add it, `-1e9`, the lowest float or minus infinity."""
FAINT = -50.0
"""Whether a score between this and `HIDING` has any weight depends on how large the other scores are."""


class Pointwise(NamedTuple):
    """One operation, as a function of one item of each operand."""

    function: Callable[..., float]
    kind: Literal["sum", "product", "quotient", "floor", "magnitude", "comparison", "choice", "other"] = "other"
    decided_by: Callable[[int, float], float | None] = lambda position, number: None
    """The result, if the number that one operand has decides it whatever the others are."""


def _hiding(position: int, number: float) -> float | None:
    return number if number <= HIDING else None


def _zero(position: int, number: float) -> float | None:
    return None if number else 0.0


_COMPARISONS = {name: Pointwise(getattr(operator, name), "comparison") for name in ("lt", "gt", "le", "ge", "eq", "ne")}

POINTWISE = _COMPARISONS | {
    "add": Pointwise(operator.add, "sum", _hiding),
    "sub": Pointwise(operator.sub, "sum", lambda position, number: _hiding(position, -number if position else number)),
    "neg": Pointwise(operator.neg, "sum"),
    "mul": Pointwise(operator.mul, "product", _zero),
    "div": Pointwise(operator.truediv, "quotient", lambda position, number: None if position or number else 0.0),
    "floor": Pointwise(math.floor, "floor"),
    "abs": Pointwise(abs, "magnitude"),
    "min": Pointwise(min, decided_by=_hiding),
    "max": Pointwise(max),
    "exp": Pointwise(math.exp),
    "log": Pointwise(lambda number: math.log(number) if number else -math.inf),
    "not": Pointwise(operator.not_),
    "and": Pointwise(lambda left, right: bool(left and right), decided_by=_zero),
    "or": Pointwise(lambda left, right: bool(left or right), decided_by=lambda position, flag: 1.0 if flag else None),
    "tract_core_xor": Pointwise(lambda left, right: bool(left) != bool(right)),
    "select": Pointwise(lambda flag, then, otherwise: then if flag else otherwise, "choice"),
}
