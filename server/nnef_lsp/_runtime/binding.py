"""Calls a kernel with a step's arguments, each converted as the kernel's annotation asks."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping
from functools import cache
from inspect import Parameter, signature
from typing import Any

import numpy as np

from nnef_lsp._runtime.elements import Array, DType, converted, literal
from nnef_lsp._runtime.kernels import Kernel, KernelError
from nnef_lsp._runtime.kernels.registry import Body


def as_array(value: Any) -> Array:
    """Arrays nested in a written array are stacked."""
    if isinstance(value, np.ndarray):
        return value
    if isinstance(value, tuple | list) and any(isinstance(item, np.ndarray) for item in _leaves(value)):
        return np.stack([as_array(item) for item in value])
    return literal(value)


def _leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, tuple | list):
        for item in value:
            yield from _leaves(item)
    else:
        yield value


def _integers(value: Any) -> list[int]:
    """tract takes a tensor or a lone number for an array of integers, and splices a tensor into a written array."""
    found: list[int] = []
    for leaf in _leaves(value):
        found += map(int, leaf.ravel().tolist()) if isinstance(leaf, np.ndarray) else [int(leaf)]
    return found


def _pairs(value: Any) -> list[tuple[int, int]]:
    flat = _integers(value)
    return list(zip(flat[::2], flat[1::2], strict=True))


def _item(value: Any) -> Any:
    return value.item() if isinstance(value, np.ndarray) else as_array(value).item() if type(value) is tuple else value


_CONVERSIONS: dict[str, Callable[[Any], Any]] = {
    "Array": as_array,
    "Operand": as_array,
    "Arrays": lambda value: [as_array(item) for item in (value if isinstance(value, tuple | list) else [value])],
    "Ints": _integers,
    "Pairs": _pairs,
    "Entries": lambda value: [value] if value and isinstance(value[0], str) else value,
    "int": lambda value: int(_item(value)),
    "float": lambda value: float(_item(value)),
    "bool": lambda value: bool(_item(value)),
    "str": lambda value: str(_item(value)),
    "Generic": lambda value: value,
    "Body": lambda value: value,
}


@cache  # Bounded by the number of kernels.
def parameters_of(kernel: Kernel) -> tuple[tuple[str, str, bool, bool], ...]:
    """Each parameter's name and annotation, whether it is taken by position, and whether it has a default."""
    return tuple(
        (name, it.annotation.removesuffix(" | None"), it.kind is Parameter.POSITIONAL_ONLY, it.default is not it.empty)
        for name, it in signature(kernel.function).parameters.items()
    )


def _common_type(operands: list[Array], constant: list[bool]) -> DType:
    """tract's rule: a constant takes the type of the others, one of a single item first, and the last one decides."""
    yielding = [fixed + (fixed and operand.size == 1) for operand, fixed in zip(operands, constant, strict=True)]
    deciding = [operand.dtype for operand, level in zip(operands, yielding, strict=True) if level == min(yielding)]
    if all(constant):
        return deciding[-1]
    return np.result_type(*([dtype for dtype in deciding if dtype.kind == "f"] or deciding))


def call(
    kernel: Kernel,
    arguments: Mapping[str, Any],
    *,
    constants: Collection[str] = (),
    generic: str | None = None,
    nested: Body | None = None,
) -> list[Array]:
    """`arguments` holds arrays for tensors, in the declared order. `constants` names those that no input affects."""
    names = list(arguments)
    given = {**arguments, "generic": generic, "nested": nested}
    by_position: list[Any] = []
    by_name: dict[str, Any] = {}
    operands: dict[int, bool] = {}
    for position, (name, annotation, positional, optional) in enumerate(parameters_of(kernel)):
        declared = names[position] if positional else name.removesuffix("_")
        value = given.get(declared)
        if value is None and annotation != "Generic":
            if optional:
                continue
            raise KernelError(f"`{declared}` is not given")
        argument = _CONVERSIONS[annotation](value)
        if annotation == "Operand":
            operands[position] = declared in constants or not isinstance(value, np.ndarray)
        if positional:
            by_position.append(argument)
        else:
            by_name[name] = argument
    if len({by_position[position].dtype for position in operands}) > 1:
        dtype = _common_type([by_position[position] for position in operands], list(operands.values()))
        for position in operands:
            by_position[position] = converted(by_position[position], dtype)
    results = kernel.function(*by_position, **by_name)
    return [np.asarray(result) for result in (results if isinstance(results, tuple | list) else [results])]
