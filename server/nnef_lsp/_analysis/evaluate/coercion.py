"""Converts an argument to the type of its parameter: a number to a tensor and, for tract, the other way round."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from itertools import chain
from typing import TypeAlias, TypeGuard

from nnef_lsp._analysis.evaluate.operators import Invalid
from nnef_lsp._dims import UNKNOWN, Poly, Unknown
from nnef_lsp._ops.dialect import Dialect
from nnef_lsp._ops.element_types import I32, LITERAL_TYPES, TDIM
from nnef_lsp._ops.forgetting import any_forgotten
from nnef_lsp._ops.promotion import MOST_FOLDED_ITEMS
from nnef_lsp._ops.registry import Operation
from nnef_lsp._ops.values import MOST_ITEMS, UNKNOWN_TENSOR, Item, Tensor, Value
from nnef_lsp._syntax.tree import Group, Type, contains

Coercer: TypeAlias = Callable[[Value], Value]

PRIMITIVE_CLASSES = (int, float, str, Poly)
"""The classes of the values that can become a tensor of rank 0. A `bool` is an `int`."""
_TYPES: dict[type, str] = {int: "integer", Poly: "integer", float: "scalar", bool: "logical", str: "string"}


def as_tensor(value: Value) -> Tensor:
    """The standard's cast: a primitive is a tensor of rank 0."""
    if type(value) is Tensor:
        return value
    return Tensor(_TYPES[type(value)], (), None, (value,)) if isinstance(value, PRIMITIVE_CLASSES) else UNKNOWN_TENSOR


def as_tract_tensor(value: Value) -> Tensor:
    """tract's cast: a primitive is a tensor of rank 0, and an array stacks its items along a new first axis."""
    if type(value) is Tensor:
        return value
    if isinstance(value, tuple):
        return _stacked(value)
    if not isinstance(value, PRIMITIVE_CLASSES):
        return UNKNOWN_TENSOR
    name = _TYPES[type(value)]
    return Tensor(name, (), LITERAL_TYPES[name], (value,))


def _are_like_primitives(items: tuple[Value, ...]) -> TypeGuard[tuple[Item, ...]]:
    return len(set(map(type, items))) == 1 and isinstance(items[0], PRIMITIVE_CLASSES)


def _stacked(items: tuple[Value, ...]) -> Tensor:
    if _are_like_primitives(items):
        name = _TYPES[type(items[0])]
        dtype = I32 if type(items[0]) is int else LITERAL_TYPES[name]
        followed = items if len(items) <= MOST_ITEMS else None
        return Tensor(name, (len(items),), dtype, followed, is_constant=len(items) > MOST_FOLDED_ITEMS)
    if not items:
        return Tensor(None, (0,), None, ())
    parts = [as_tract_tensor(item) for item in items]
    shapes = {part.shape for part in parts}
    first = next((part for part in parts if part.dtype == TDIM), parts[0])
    if len(shapes - {None}) > 1 and all(type(item) is tuple for item in items):
        raise Invalid("the rows of an array that stands for a tensor need one length")
    if len(shapes) > 1 or first.shape is None:
        return Tensor(first.type, None, first.dtype)
    known = [part.items or ((UNKNOWN,) if part.shape == () else ()) for part in parts]
    is_followed = all(known) and sum(map(len, known)) <= MOST_ITEMS
    joined = tuple(chain(*known)) if is_followed else None
    is_few = joined is not None and len(joined) <= MOST_FOLDED_ITEMS
    is_constant = not is_few and all(part.is_constant or part.items is not None for part in parts)
    return Tensor(
        first.type,
        (len(parts), *first.shape),
        first.dtype,
        joined,
        is_constant=is_constant,
        is_forgotten=any_forgotten(parts),
    )


@cache
def coercers(operation: Operation, dialect: Dialect) -> tuple[tuple[int, Coercer], ...]:
    """For each parameter that needs one, its position and its coercer."""
    declared = enumerate(parameter.type for parameter in operation.signature.parameters)
    if dialect.arrays_are_tensors:
        return tuple((at, _lenient(each)) for at, each in declared)
    return tuple((at, _strict(each)) for at, each in declared if contains(each, "tensor"))


def _strict(declared: Type) -> Coercer:
    """The standard's conversion, which only makes tensors of primitives."""
    return as_tensor if declared.kind == "tensor" else lambda value: cast(value, declared, as_tensor)


def cast(value: Value, declared: Type, to_tensor: Callable[[Value], Tensor]) -> Value:
    """The standard's cast to a type that may hold tensors."""
    if declared.kind == "tensor":
        return to_tensor(value)
    if not isinstance(value, tuple) or not contains(declared, "tensor"):
        return value
    if declared.kind == "array":
        return tuple([cast(item, declared.items[0], to_tensor) for item in value])
    return Group(cast(item, each, to_tensor) for item, each in zip(value, declared.items, strict=False))


def _lenient(declared: Type) -> Coercer:
    """tract's conversion, which also reads an attribute out of a tensor whose items are known."""
    if declared.kind == "tensor":
        return as_tract_tensor
    if declared.kind == "tuple":
        parts = [_lenient(item) for item in declared.items]
        return lambda value: _group(value, parts)
    if declared.kind == "array":
        item, holds_tensors = _lenient(declared.items[0]), contains(declared, "tensor")
        is_flat = not declared.items[0].items
        return lambda value: _array(value, item, holds_tensors, is_flat)
    return lambda value: _primitive(value, declared.kind)


def _primitive(value: Value, kind: str) -> Value:
    if isinstance(value, Tensor):
        value = value.items[0] if value.items and len(value.items) == 1 else UNKNOWN
    elif isinstance(value, tuple):
        return _primitive(value[0], kind) if len(value) == 1 else UNKNOWN
    if kind == "integer" and isinstance(value, float | bool):
        return int(value) if float(value).is_integer() else UNKNOWN
    if kind == "logical" and type(value) is int:
        return bool(value)
    return float(value) if kind == "scalar" and type(value) is int and value.bit_length() < 1000 else value


def _group(value: Value, parts: list[Coercer]) -> Value:
    items = _rows(value) if isinstance(value, Tensor) else value
    # Older files leave out the last item of a `scan`'s outputs.
    return Group(part(item) for part, item in zip(parts, items, strict=False)) if isinstance(items, tuple) else UNKNOWN


def _array(value: Value, item: Coercer, holds_tensors: bool, is_flat: bool) -> Value:
    if isinstance(value, Tensor) and not holds_tensors:
        value = _rows(value)
    if value is UNKNOWN:
        return UNKNOWN
    if not isinstance(value, tuple):
        return (item(value),)
    if is_flat and Tensor in map(type, value):
        spliced = [_rows(each) if isinstance(each, Tensor) and each.shape is not None else (each,) for each in value]
        known = [rows for rows in spliced if isinstance(rows, tuple)]
        return tuple(map(item, chain(*known))) if len(known) == len(spliced) else UNKNOWN
    return tuple(map(item, value))


def _rows(tensor: Tensor) -> tuple[Value, ...] | Unknown:
    """The parts of a tensor along its first axis. A tensor of rank 0 has one, which is its item."""
    if tensor.shape is None:
        return UNKNOWN
    count = tensor.shape[0] if tensor.shape else 1
    if not isinstance(count, int) or count > MOST_ITEMS:
        return UNKNOWN
    if not tensor.items:
        return (UNKNOWN,) * count
    if len(tensor.shape) < 2:
        return tensor.items
    width = len(tensor.items) // count
    rows = (tensor.items[start : start + width] for start in range(0, len(tensor.items), width))
    return tuple(Tensor(tensor.type, tensor.shape[1:], tensor.dtype, row) for row in rows)
