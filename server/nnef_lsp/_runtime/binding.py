"""Calls a kernel with a step's arguments, each converted as the kernel's annotation asks."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from inspect import Parameter, signature
from itertools import chain, repeat
from types import MappingProxyType
from typing import TypeAlias

import numpy as np

from nnef_lsp._ops.element_types import LITERAL_TYPES
from nnef_lsp._ops.nested import Nested
from nnef_lsp._ops.promotion import (
    USUAL,
    Promotion,
    TypedOperand,
    leading_position,
    typed_operand,
    working_type,
)
from nnef_lsp._ops.values import UNKNOWN_TENSOR, Tensor
from nnef_lsp._runtime.elements import Array, DType, converted, element_type_of, literal, numpy_type, type_name
from nnef_lsp._runtime.kernels import Kernel, KernelError
from nnef_lsp._runtime.kernels.registry import Arrays, Body, Draws

RunArgument: TypeAlias = Nested[Array] | list["RunArgument"]
"""A step's argument, with an array for each tensor."""


def as_array(value: RunArgument) -> Array:
    """Arrays nested in a written array are stacked."""
    if isinstance(value, np.ndarray):
        return value
    if isinstance(value, tuple | list) and any(isinstance(item, np.ndarray) for item in _leaves(value)):
        return np.stack([as_array(item) for item in value])
    return literal(value)


def _leaves(value: RunArgument) -> Iterator[RunArgument]:
    if isinstance(value, tuple | list):
        for item in value:
            yield from _leaves(item)
    else:
        yield value


def _items(value: RunArgument) -> Sequence[RunArgument]:
    return value if isinstance(value, tuple | list) else [value]


def _integers(value: RunArgument) -> list[int]:
    """An attribute that depends on data is a tensor, or has tensors among its items. Their items are spliced in."""
    found: list[int] = []
    for leaf in _leaves(value):
        found += [int(leaf)] if isinstance(leaf, int) else map(int, as_array(leaf).flat)
    return found


def _pairs(value: RunArgument) -> list[tuple[int, int]]:
    flat = _integers(value)
    return list(zip(flat[::2], flat[1::2], strict=True))


def _item(value: RunArgument) -> int | float | str:
    """A single attribute, which is a tensor of one item if it depends on data."""
    return value if isinstance(value, int | float | str) else as_array(value).item()


_CONVERSIONS: dict[str, Callable[[RunArgument], object]] = {
    "Array": as_array,
    "Arrays": lambda value: [as_array(item) for item in _items(value)],
    "Ints": _integers,
    "Pairs": _pairs,
    "Entries": lambda value: [value] if isinstance(value, tuple) and value and isinstance(value[0], str) else value,
    "int": lambda value: int(_item(value)),
    "float": lambda value: float(_item(value)),
    "bool": lambda value: bool(_item(value)),
    "str": lambda value: str(_item(value)),
}


@cache  # Bounded by the number of kernels.
def parameters_of(kernel: Kernel) -> tuple[tuple[str, str, bool, bool], ...]:
    """Each parameter's name and annotation, whether it is taken by position, and whether it has a default."""
    return tuple(
        (name, it.annotation.removesuffix(" | None"), it.kind is Parameter.POSITIONAL_ONLY, it.default is not it.empty)
        for name, it in signature(kernel.function).parameters.items()
    )


def _typed(value: RunArgument, inferred: Tensor | None) -> TypedOperand:
    """What the analysis knew of an operand, which is a tensor or else a written value."""
    if not isinstance(value, np.ndarray):
        written = as_array(value)
        kind = type_name(written.dtype)
        return TypedOperand(LITERAL_TYPES.get(kind or ""), True, written.size, written.ndim == 0, kind)
    operand = typed_operand(inferred or UNKNOWN_TENSOR)._replace(kind=type_name(value.dtype))
    # A quantised tensor comes decoded, and so is not of the type that stores it.
    if inferred is None or (operand.dtype and numpy_type(operand.dtype) != value.dtype):
        return operand._replace(dtype=element_type_of(value.dtype))
    return operand


def _working_dtype(operands: Sequence[TypedOperand], arrays: Arrays, promotion: Promotion) -> DType:
    """The type to which the operands are converted. An array's own type fills in where the analysis knew none."""
    complete = [
        operand._replace(dtype=operand.dtype or element_type_of(array.dtype))
        for operand, array in zip(operands, arrays, strict=True)
    ]
    dtype = numpy_type(working_type(operands, promotion) or working_type(complete, promotion))
    if dtype is None:
        raise KernelError("its operands have element types that cannot be run")
    return dtype


def _of_one_type(
    annotation: str, operands: Sequence[tuple[RunArgument, Tensor | None]], promotion: Promotion
) -> list[Array]:
    """Converts the operands, each given with what was inferred of it, as `Operand`, `Factor` or `Alike` asks."""
    arrays = [as_array(value) for value, _ in operands]
    if len({array.dtype for array in arrays}) <= 1:
        return arrays
    typed = [_typed(value, inferred) for value, inferred in operands]
    if annotation == "Operand":
        dtype = _working_dtype(typed, arrays, promotion)
    else:
        dtype = arrays[leading_position(typed, promotion)].dtype
    if annotation == "Factor" and dtype.kind != "f":
        return arrays
    return [array if annotation == "Alike" and array.dtype.kind == "U" else converted(array, dtype) for array in arrays]


def call(
    kernel: Kernel,
    arguments: Mapping[str, RunArgument | None],
    *,
    promotion: Promotion = USUAL,
    inferred: Mapping[str, Sequence[Tensor | None]] = MappingProxyType({}),
    generic: str | None = None,
    nested: Body | None = None,
    draws: Draws | None = None,
) -> list[Array]:
    """`arguments` holds arrays for tensors, in the declared order.

    `inferred` says by parameter what the analysis knew of its tensor, or of each item of its array.
    """
    names = list(arguments)
    supplied = {"Generic": generic, "Body": nested, "Draws": draws}
    by_position: list[object] = []
    by_name: dict[str, object] = {}
    groups: dict[str, dict[int, tuple[RunArgument, Tensor | None]]] = {}
    for position, (name, annotation, positional, optional) in enumerate(parameters_of(kernel)):
        if annotation in supplied:
            by_name[name] = supplied[annotation]
            continue
        declared = names[position] if positional else name.removesuffix("_")
        value = arguments.get(declared)
        if value is None:
            if optional:
                continue
            raise KernelError(f"`{declared}` is not given")
        if annotation == "Alike":
            known = chain(inferred.get(declared, ()), repeat(None))
            by_position.append(_of_one_type(annotation, list(zip(_items(value), known, strict=False)), promotion))
        elif annotation in ("Operand", "Factor", "Addend"):
            groups.setdefault(annotation, {})[position] = value, next(iter(inferred.get(declared, ())), None)
            by_position.append(None)
        elif positional:
            by_position.append(_CONVERSIONS[annotation](value))
        else:
            by_name[name] = _CONVERSIONS[annotation](value)
    addends = groups.pop("Addend", {})
    for annotation, group in groups.items():
        for position, array in zip(group, _of_one_type(annotation, list(group.values()), promotion), strict=True):
            by_position[position] = array
    for position, addend in addends.items():
        product = np.empty(0, np.asarray(by_position[0]).dtype), None
        by_position[position] = _of_one_type("Operand", [product, addend], promotion)[1]
    results = kernel.function(*by_position, **by_name)
    return [np.asarray(result) for result in (results if isinstance(results, tuple | list) else [results])]
