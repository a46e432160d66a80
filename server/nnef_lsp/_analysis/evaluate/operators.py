"""Arithmetic, comparisons and conversions on attributes. Integers may be symbolic, and `UNKNOWN` gives `UNKNOWN`."""

from __future__ import annotations

import math
import operator
import re
from collections.abc import Callable
from typing import Any, TypeVar

from nnef_lsp._analysis.definitions.comment_values import COMPARISONS, MOST_BITS
from nnef_lsp._dims import UNKNOWN, Condition, Dim, Facts, Poly, all_of, any_of, at_least, equal, negate
from nnef_lsp._ops.values import Tensor, Value

LONGEST_ARRAY = 10_000_000

_SomeValue = TypeVar("_SomeValue", bound=Value)

_PLAIN: dict[str, Callable[[Any, Any], Value]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_INTEGER = re.compile(r"-?[0-9]{1,70}")
_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]*)?([eE][-+]?[0-9]+)?")


class Invalid(Exception):
    """The expression has no value."""


class LimitExceeded(Exception):
    """Evaluation would take more time or memory than any real graph needs."""


def binary(sign: str, left: Value, right: Value, facts: Facts) -> Value:
    if left is UNKNOWN or right is UNKNOWN:
        return UNKNOWN
    if sign == "in":
        return _decided(any_of([_equal(left, item) for item in right]), facts) if isinstance(right, tuple) else UNKNOWN
    if sign in ("==", "!="):
        same = _equal(left, right)
        return _decided(same if sign == "==" else negate(same), facts)
    if isinstance(left, tuple | str) or isinstance(right, tuple | str):
        return _on_sequences(sign, left, right)
    if isinstance(left, int | float) and isinstance(right, int | float):
        if sign == "/":
            return _divide(left, right)
        return _bounded(_power(left, right) if sign == "^" else _PLAIN[sign](left, right))
    if isinstance(left, int | Poly) and isinstance(right, int | Poly):
        return _on_symbols(sign, left, right, facts)
    return UNKNOWN


def _bounded(value: _SomeValue) -> _SomeValue:
    if isinstance(value, int) and value.bit_length() > MOST_BITS:
        raise LimitExceeded(f"this integer has more than {MOST_BITS} bits")
    return value


def _decided(condition: Condition, facts: Facts) -> Value:
    verdict = None if condition is UNKNOWN else facts.quick(condition)
    return UNKNOWN if verdict is None else verdict


def _equal(left: Value, right: Value) -> Condition:
    if isinstance(left, tuple) and isinstance(right, tuple):
        return len(left) == len(right) and all_of(list(map(_equal, left, right)))
    if left is UNKNOWN or right is UNKNOWN or isinstance(left, Tensor):
        return UNKNOWN
    return equal(left, right) if isinstance(left, int | Poly) and isinstance(right, int | Poly) else bool(left == right)


def _on_sequences(sign: str, left: Value, right: Value) -> Value:
    sequence, other = (left, right) if isinstance(left, tuple | str) else (right, left)
    assert isinstance(sequence, tuple | str)
    if sign == "+" and isinstance(other, tuple | str) and type(other) is type(sequence):
        length = len(sequence) + len(other)
    elif sign == "*" and type(other) is int:
        if other < 0:
            raise Invalid(f"nothing can be repeated {other} times")
        length = max(len(sequence), 1) * other
    else:
        return UNKNOWN
    if length > LONGEST_ARRAY:
        raise LimitExceeded(f"this has {length:,} items, past the limit of {LONGEST_ARRAY:,}")
    return _PLAIN[sign](left, right)


def _on_symbols(sign: str, left: Dim, right: Dim, facts: Facts) -> Value:
    if sign in COMPARISONS:
        return _decided(COMPARISONS[sign](left, right), facts)
    if sign == "^":
        return left**right if isinstance(right, int) and 0 <= right <= MOST_BITS else UNKNOWN
    if sign != "/":
        return _PLAIN[sign](left, right)
    if right == 0:
        raise Invalid("this divides by zero")
    if isinstance(right, int) and right < 0:
        left, right = -left, -right
    if facts.quick(at_least(left, 0)):
        return left // right
    # Rounding towards zero treats the two signs apart: -7 / 2 is -3, where -7 // 2 is -4.
    return facts.maximum(left, 0) // right - facts.maximum(-left, 0) // right


def _divide(left: float, right: float) -> float:
    if isinstance(left, int) and isinstance(right, int):
        if right == 0:
            raise Invalid("this divides by zero")
        quotient = abs(left) // abs(right)
        return quotient if (left < 0) == (right < 0) else -quotient
    return left / right if right else left * math.copysign(math.inf, right)


def _power(base: float, exponent: float) -> float:
    if isinstance(base, int) and isinstance(exponent, int):
        if abs(base) > 1 and exponent > MOST_BITS:
            raise LimitExceeded(f"this integer has more than {MOST_BITS} bits")
        if exponent < 0:
            return _divide(1, base**-exponent) if abs(base) <= 1 else 0
        return int(base**exponent)
    try:
        return math.pow(base, exponent)
    except OverflowError:
        return math.inf
    except ValueError:
        return math.nan


def builtin(name: str, value: Value, facts: Facts) -> Value:
    if value is UNKNOWN:
        return UNKNOWN
    if name == "shape_of":
        shape = value.shape if isinstance(value, Tensor) else ()
        return UNKNOWN if shape is None else shape
    if name in ("length_of", "range_of"):
        if not isinstance(value, tuple | str):
            return UNKNOWN
        return len(value) if name == "length_of" else tuple(range(len(value)))
    if isinstance(value, Poly):
        return {"integer": value, "logical": _decided(negate(equal(value, 0)), facts)}.get(name, UNKNOWN)
    return _convert(name, value) if isinstance(value, int | float | str) else UNKNOWN


def _convert(name: str, value: float | str) -> Value:
    if name == "logical":
        return bool(value)
    if name == "string":
        return str(value).lower() if isinstance(value, bool) else str(value)
    if isinstance(value, str):
        if not (_INTEGER if name == "integer" else _NUMBER).fullmatch(value):
            raise Invalid(f"the string is not {'an integer' if name == 'integer' else 'a number'} as NNEF writes one")
        return int(value) if name == "integer" else float(value)
    if name == "scalar":
        return float(_bounded(value))
    if isinstance(value, float) and not math.isfinite(value):
        raise Invalid(f"{value} has no integer value")
    return _bounded(math.floor(value))
