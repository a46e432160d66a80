"""Calls a kernel with a step's arguments, each converted as the kernel's annotation asks."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache
from inspect import Parameter, signature
from types import MappingProxyType
from typing import TypeAlias

import numpy as np

from nnef_lsp._ops.element_types import LITERAL_TYPES
from nnef_lsp._ops.nested import Nested
from nnef_lsp._ops.promotion import TypedOperand, typed_operand, working_type
from nnef_lsp._ops.values import UNKNOWN_TENSOR, Tensor
from nnef_lsp._runtime.elements import Array, DType, converted, element_type_of, literal, numpy_type, type_name
from nnef_lsp._runtime.kernels import Kernel, KernelError
from nnef_lsp._runtime.kernels.registry import Body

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
    "Arrays": lambda value: [as_array(item) for item in (value if isinstance(value, tuple | list) else [value])],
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


def _typed(value: RunArgument | None, inferred: Tensor | None) -> TypedOperand:
    """What the analysis knew of an operand, which is a tensor or else a written value."""
    if not isinstance(value, np.ndarray):
        written = literal(value)
        return TypedOperand(LITERAL_TYPES.get(type_name(written.dtype) or ""), True, written.size)
    operand = typed_operand(inferred or UNKNOWN_TENSOR)
    # A quantised tensor comes decoded, and so is not of the type that stores it.
    if inferred is None or (operand.dtype and numpy_type(operand.dtype) != value.dtype):
        return operand._replace(dtype=element_type_of(value.dtype))
    return operand


def _working_dtype(operation: str, operands: Sequence[TypedOperand], arrays: Iterable[Array]) -> DType:
    """Asks the rule of promotion what the analysis asked it. The arrays settle what the analysis could not know."""
    complete = [
        operand._replace(dtype=operand.dtype or element_type_of(array.dtype))
        for operand, array in zip(operands, arrays, strict=True)
    ]
    dtype = numpy_type(working_type(operation, operands) or working_type(operation, complete))
    if dtype is None:
        raise KernelError("its operands have element types that cannot be run")
    return dtype


def call(
    kernel: Kernel,
    arguments: Mapping[str, RunArgument | None],
    *,
    operation: str = "",
    inferred: Mapping[str, Tensor] = MappingProxyType({}),
    generic: str | None = None,
    nested: Body | None = None,
) -> list[Array]:
    """`arguments` holds arrays for tensors, in the declared order.

    The rule of promotion needs the name of the `operation`, and what was `inferred` of each tensor parameter.
    """
    names = list(arguments)
    supplied = {"Generic": generic, "Body": nested}
    by_position: list[object] = []
    by_name: dict[str, object] = {}
    operands: dict[int, Array] = {}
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
        if annotation == "Operand":
            operands[position] = as_array(value)
            by_position.append(operands[position])
        elif positional:
            by_position.append(_CONVERSIONS[annotation](value))
        else:
            by_name[name] = _CONVERSIONS[annotation](value)
    if len({array.dtype for array in operands.values()}) > 1:
        typed = [_typed(arguments[names[position]], inferred.get(names[position])) for position in operands]
        dtype = _working_dtype(operation, typed, operands.values())
        for position, array in operands.items():
            by_position[position] = converted(array, dtype)
    results = kernel.function(*by_position, **by_name)
    return [np.asarray(result) for result in (results if isinstance(results, tuple | list) else [results])]
