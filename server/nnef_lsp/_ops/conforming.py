"""Makes any value fit a declared type, by forgetting what does not, so that no rule meets a surprise."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeAlias

from nnef_lsp._dims import UNKNOWN, Poly
from nnef_lsp._ops.signature import Parameter
from nnef_lsp._ops.values import UNKNOWN_TENSOR, Conformed, Tensor
from nnef_lsp._syntax.tree import Type

Conformer: TypeAlias = Callable[[Conformed], Conformed]

LARGEST = 2**128
"""Larger integers are not followed, which bounds the work of arithmetic and of printing."""
_SMALLEST = -LARGEST
MOST_AXES = 1024
"""Shapes of a higher rank, and longer arrays of integers, are not followed either."""
MOST_TENSORS = 65536
"""The most tensors that an array of results lists, and so the longest array with an item for each of them."""


def conformer(parameter: Parameter, has_item_per_result: bool) -> Conformer:
    if has_item_per_result:
        return lambda value: _integers(value, MOST_TENSORS)
    conform = _for_type(parameter.type)
    if parameter.required or parameter.default is not None:
        return conform
    return lambda value: None if value is None else conform(value)


def _for_type(declared: Type) -> Conformer:
    if declared.kind == "array":
        return _array(_for_type(declared.items[0]))
    if declared.kind == "tuple":
        return _group([_for_type(item) for item in declared.items])
    return {"tensor": _tensor, "integer": _integer, "logical": _logical, "string": _string}.get(declared.kind, _any)


def _tensor(value: Conformed) -> Conformed:
    return value if type(value) is Tensor else UNKNOWN_TENSOR


def _integer(value: Conformed) -> Conformed:
    if type(value) is int:
        return value if _SMALLEST < value < LARGEST else UNKNOWN
    return value if isinstance(value, Poly) else UNKNOWN


def _logical(value: Conformed) -> Conformed:
    return value if type(value) is bool else None


def _string(value: Conformed) -> Conformed:
    return value if type(value) is str else None


def _any(value: Conformed) -> Conformed:
    return value


def _integers(value: Conformed, longest: int = MOST_AXES) -> Conformed:
    if not isinstance(value, tuple) or len(value) > longest:
        return None
    for item in value:
        if type(item) is not int or not _SMALLEST < item < LARGEST:
            return tuple(map(_integer, value))
    return value if type(value) is tuple else tuple(value)


def _array(conform: Conformer) -> Conformer:
    if conform is _integer:
        return _integers
    if conform is _any:
        return lambda value: value if isinstance(value, tuple) else None
    return lambda value: tuple(map(conform, value)) if isinstance(value, tuple) else None


def _group(conformers: list[Conformer]) -> Conformer:
    count = len(conformers)
    unknown = tuple(conform(UNKNOWN) for conform in conformers)
    if all(conform is _integer for conform in conformers):
        return lambda value: _integers(value) if isinstance(value, tuple) and len(value) == count else unknown

    def conform_group(value: Conformed) -> Conformed:
        if not isinstance(value, tuple) or len(value) != count:
            return unknown
        return tuple(conform(item) for conform, item in zip(conformers, value, strict=True))

    return conform_group
