"""Element types: NNEF's three and tract's exact ones, as NumPy holds them."""

from __future__ import annotations

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from nnef_lsp._ops.element_types import (
    BOOL,
    ELEMENT_TYPES,
    FLOATS,
    I8,
    I16,
    I32,
    I64,
    STRING,
    TDIM,
    UNSIGNED,
    ElementType,
)

Array: TypeAlias = NDArray[Any]
DType: TypeAlias = np.dtype[Any]

_NUMPY_TYPES: dict[str, DType] = {
    **{each.name: np.dtype(f"{each.name[0]}{each.item_bytes}") for each in (*FLOATS, I8, I16, I32, I64, *UNSIGNED)},
    TDIM.name: np.dtype(np.int64),
    BOOL.name: np.dtype(bool),
    STRING.name: np.dtype(str),
}
_ELEMENT_TYPES = {dtype: ELEMENT_TYPES[name] for name, dtype in _NUMPY_TYPES.items() if name != TDIM.name}


def numpy_type(element_type: ElementType | None) -> DType | None:
    """The type of the arrays that store such items, which for a quantised type are integers. None if NumPy has none."""
    return _NUMPY_TYPES.get(element_type.name) if element_type else None


def element_type_of(dtype: DType) -> ElementType | None:
    return STRING if dtype.kind == "U" else _ELEMENT_TYPES.get(dtype)


def dtype_name(dtype: DType) -> str:
    element_type = element_type_of(dtype)
    return element_type.name if element_type else dtype.name


def type_name(dtype: DType) -> str | None:
    element_type = element_type_of(dtype)
    return element_type.kind if element_type else None


def literal(value: object) -> Array:
    """Numbers written in a graph: single precision and 64-bit integers."""
    array = np.asarray(value)
    return array.astype(np.float32) if array.dtype == np.float64 else array


def widened(array: Array) -> Array:
    """Half precision has no fast products. Kernels work in single and round the result, which then overflows."""
    return array.astype(np.float32) if array.dtype == np.float16 else array


def converted(array: Array, dtype: DType) -> Array:
    """As a cast on the device: a float is cut towards zero and saturates, NaN becomes 0, and an integer wraps."""
    if array.dtype.kind != "f" or dtype.kind not in "iu":
        return array.astype(dtype, copy=False)
    limits = np.iinfo(dtype)
    exact = np.nan_to_num(array.astype(np.float64))
    # The largest 64-bit integers are no floats, so the top is set apart from the clipping.
    below_top = np.clip(exact, limits.min, np.nextafter(limits.max + 1.0, 0)).astype(dtype)
    return np.where(exact >= limits.max, dtype.type(limits.max), below_top)
