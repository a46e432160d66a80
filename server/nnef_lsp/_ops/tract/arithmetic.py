"""Arithmetic on single items whose values are known before the model runs.

An integer is a `Dim`, and a flag is a `Condition`. A real number is a `float`, or else comes from a symbolic extent:
then it is a `Poly`, or a `Ratio` once it has been divided. What cannot be followed exactly is `UNKNOWN`.
"""

from __future__ import annotations

import math
import operator
import struct
from collections.abc import Callable
from typing import TypeGuard

from nnef_lsp._dims import (
    UNKNOWN,
    Condition,
    Dim,
    Facts,
    Poly,
    all_of,
    any_of,
    at_least,
    equal,
    exact_quotient,
    negate,
    unequal,
)
from nnef_lsp._dims.conditions import Comparison, Junction
from nnef_lsp._ops.element_types import F16, F32, F64, I64, ElementType
from nnef_lsp._ops.values import Item, Ratio, Tensor

_LARGEST_EXACT_DENOMINATOR = 1024
"""A float such as 0.1 is not the fraction that it looks like, so its product with an extent may round either way."""
_PACKING = {F16: "e", F32: "f"}


def converted(facts: Facts, item: Item, target: Tensor) -> Item:
    """An item as it is after a cast to the type of `target`."""
    if target.type == "logical":
        return item if _is_flag(item) else compared(facts, "ne", item, 0)
    if target.type == "integer":
        whole = int(item) if isinstance(item, bool) else truncated(facts, item)
        return whole if not isinstance(whole, int) or _fits(whole, target.dtype or I64) else UNKNOWN
    if target.type != "scalar" or target.dtype not in (None, F16, F32, F64):
        return UNKNOWN
    if isinstance(item, int | float):
        return _rounded(item, target.dtype)
    return item if isinstance(item, Poly | Ratio) and target.dtype != F16 else UNKNOWN


def _is_flag(item: Item) -> TypeGuard[Condition]:
    return isinstance(item, bool | Comparison | Junction)


def _fits(number: int, dtype: ElementType) -> bool:
    bits = 8 * (dtype.item_bytes or 8)
    return 0 <= number < 1 << bits if dtype.name.startswith("u") else -(1 << bits - 1) <= number < 1 << bits - 1


def _rounded(number: float, dtype: ElementType | None) -> Item:
    try:
        if dtype in _PACKING:
            (number,) = struct.unpack(_PACKING[dtype], struct.pack(_PACKING[dtype], float(number)))
        return UNKNOWN if math.isnan(number) else float(number)
    except OverflowError:
        return UNKNOWN


def _fraction(item: Item) -> tuple[Dim, int]:
    if isinstance(item, Ratio):
        return item.numerator, item.denominator
    if isinstance(item, float) and math.isfinite(item):
        numerator, denominator = item.as_integer_ratio()
        return (numerator, denominator) if denominator <= _LARGEST_EXACT_DENOMINATOR else (UNKNOWN, 1)
    return (item if isinstance(item, int | Poly) else UNKNOWN), 1


def _ratio(numerator: Dim, denominator: Dim) -> Item:
    if denominator == 0:
        return UNKNOWN
    if isinstance(numerator, int) and isinstance(denominator, int):
        return numerator / denominator
    if (exact := exact_quotient(numerator, denominator)) is not None:
        return exact
    if not isinstance(denominator, int):
        return UNKNOWN
    numerator = numerator if denominator > 0 else -numerator
    return Ratio(numerator, abs(denominator)) if isinstance(numerator, Poly) else UNKNOWN


def floored(facts: Facts, item: Item) -> Dim:
    if isinstance(item, float):
        return math.floor(item) if math.isfinite(item) else UNKNOWN
    numerator, denominator = _fraction(item)
    return numerator // denominator


def ceiled(facts: Facts, item: Item) -> Dim:
    return -floored(facts, negated(facts, item))


def truncated(facts: Facts, item: Item) -> Dim:
    if isinstance(item, float | Ratio):
        if compared(facts, "ge", item, 0) is True:
            return floored(facts, item)
        return facts.maximum(floored(facts, item), 0) + facts.minimum(ceiled(facts, item), 0)
    return item if isinstance(item, int | Poly) else UNKNOWN


def negated(facts: Facts, item: Item) -> Item:
    if isinstance(item, Ratio):
        return _ratio(-item.numerator, item.denominator)
    return -item if isinstance(item, int | float | Poly) else UNKNOWN


def _absolute(facts: Facts, item: Item) -> Item:
    return _extremum(facts, "max", item, negated(facts, item))


def _sign(facts: Facts, item: Item) -> Item:
    if isinstance(item, float):
        return (item > 0) - (item < 0)
    return facts.maximum(facts.minimum(_fraction(item)[0], 1), -1)


def _nearest(facts: Facts, item: Item) -> Item:
    """Rounds to the nearest whole number, and a half away from zero."""
    if compared(facts, "ge", item, 0) is True:
        return floored(facts, combined(facts, "add", item, 0.5, False))
    return ceiled(facts, item - 0.5) if isinstance(item, float) else item if isinstance(item, int | Poly) else UNKNOWN


def _on_floats(function: Callable[[float], float]) -> Callable[[Facts, Item], Item]:
    def apply(facts: Facts, item: Item) -> Item:
        try:
            return function(item) if isinstance(item, float) else UNKNOWN
        except (ArithmeticError, ValueError):
            return UNKNOWN

    return apply


UNARY: dict[str, Callable[[Facts, Item], Item]] = {
    "copy": lambda facts, item: item,
    "neg": negated,
    "abs": _absolute,
    "sign": _sign,
    "floor": floored,
    "ceil": ceiled,
    "round": _nearest,
    "tract_core_round_even": _on_floats(round),
    "not": lambda facts, item: negate(item) if _is_flag(item) else UNKNOWN,
    "sqrt": _on_floats(math.sqrt),
    **dict.fromkeys(("sqr", "square"), lambda facts, item: combined(facts, "mul", item, item, False)),
    **dict.fromkeys(("rcp", "recip"), _on_floats(lambda number: 1 / number)),
}

COMPARISONS: dict[str, Callable[[Dim, Dim], Condition]] = {
    "ge": at_least,
    "gt": lambda left, right: at_least(left, right + 1),
    "le": lambda left, right: at_least(right, left),
    "lt": lambda left, right: at_least(right, left + 1),
    "eq": equal,
    "ne": unequal,
}


def compared(facts: Facts, name: str, left: Item, right: Item) -> Condition:
    if isinstance(left, int | float) and isinstance(right, int | float):
        return bool(getattr(operator, name)(left, right))
    (top, bottom), (other_top, other_bottom) = _fraction(left), _fraction(right)
    return decided(facts, COMPARISONS[name](top * other_bottom, other_top * bottom))


def decided(facts: Facts, condition: Condition) -> Condition:
    verdict = facts.quick(condition)
    return condition if verdict is None else verdict


def _extremum(facts: Facts, name: str, left: Item, right: Item) -> Item:
    if isinstance(left, int | float) and isinstance(right, int | float):
        return min(left, right) if name == "min" else max(left, right)
    (top, bottom), (other_top, other_bottom) = _fraction(left), _fraction(right)
    pick = facts.minimum if name == "min" else facts.maximum
    picked = pick(top * other_bottom, other_top * bottom)
    return picked if bottom == other_bottom == 1 else _ratio(picked, bottom * other_bottom)


def _power(base: Item, exponent: Item, whole: bool) -> Item:
    if whole or isinstance(base, Poly):
        count, denominator = _fraction(exponent)
        small = isinstance(count, int) and denominator == 1 and 0 <= count <= 64
        return base**count if small and isinstance(base, int | Poly) else UNKNOWN
    try:
        return math.pow(base, exponent) if isinstance(base, float) and isinstance(exponent, float) else UNKNOWN
    except (OverflowError, ValueError):
        return UNKNOWN


def _logic(facts: Facts, name: str, left: Item, right: Item) -> Condition:
    flags = [item if _is_flag(item) else UNKNOWN for item in (left, right)]
    if name == "tract_core_xor":
        return decided(facts, all_of([any_of(flags), negate(all_of(flags))]))
    return decided(facts, all_of(flags) if name == "and" else any_of(flags))


_PLAIN = {"add": operator.add, "sub": operator.sub, "mul": operator.mul, "div": operator.truediv}
_BITWISE = {"tract_core_bitand": operator.and_, "tract_core_bitor": operator.or_, "tract_core_bitxor": operator.xor}
_SHIFTS = {"tract_shl": operator.mul, "tract_shr": operator.floordiv}


def combined(facts: Facts, name: str, left: Item, right: Item, whole: bool) -> Item:
    """The binary operation of this name, on integers if `whole`. To divide integers, use `whole_quotient`."""
    if name in COMPARISONS:
        return compared(facts, name, left, right)
    if name in ("min", "max"):
        return _extremum(facts, name, left, right)
    if name in ("and", "or", "tract_core_xor"):
        return _logic(facts, name, left, right)
    if name == "pow":
        return _power(left, right, whole)
    if name in _BITWISE:
        return _BITWISE[name](left, right) if isinstance(left, int) and isinstance(right, int) else UNKNOWN
    (top, bottom), (other_top, other_bottom) = _fraction(left), _fraction(right)
    if name in _SHIFTS:
        return _SHIFTS[name](top, 1 << right) if isinstance(right, int) and 0 <= right < 64 else UNKNOWN
    if whole:
        result: Dim = _PLAIN[name](top, other_top)
        return result
    if isinstance(left, int | float) and isinstance(right, int | float):
        return UNKNOWN if name == "div" and right == 0 else _PLAIN[name](left, right)
    if name == "mul":
        return _ratio(top * other_top, bottom * other_bottom)
    if name == "div":
        return _ratio(top * other_bottom, other_top * bottom)
    return _ratio(_PLAIN[name](top * other_bottom, other_top * bottom), bottom * other_bottom)


def chosen(facts: Facts, condition: Item, if_true: Item, if_false: Item) -> Item:
    """The result of `select`. If the condition compares the two values, that is their minimum or maximum."""
    if isinstance(condition, bool):
        return if_true if condition else if_false
    if if_true == if_false:
        return if_true
    if not isinstance(condition, Comparison | Junction):
        return UNKNOWN
    first, second = (top if bottom == 1 else UNKNOWN for top, bottom in map(_fraction, (if_true, if_false)))
    holding, failing = facts.assume(condition), facts.assume(negate(condition))
    if holding.quick(equal(first, second)):
        return second
    if failing.quick(equal(first, second)):
        return first
    if holding.quick(at_least(first, second)) and failing.quick(at_least(second, first)):
        return facts.maximum(first, second)
    if holding.quick(at_least(second, first)) and failing.quick(at_least(first, second)):
        return facts.minimum(first, second)
    return UNKNOWN
