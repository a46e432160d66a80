"""Element types: NNEF's three and tract's exact ones, as NumPy holds them."""

from __future__ import annotations

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
DType: TypeAlias = np.dtype[Any]

_DTYPES: dict[str, DType] = {
    **{f"f{bits}": np.dtype(f"float{bits}") for bits in (16, 32, 64)},
    **{f"i{bits}": np.dtype(f"int{bits}") for bits in (8, 16, 32, 64)},
    **{f"u{bits}": np.dtype(f"uint{bits}") for bits in (8, 16, 32, 64)},
    "bool": np.dtype(bool),
    "string": np.dtype(str),
    "tdim": np.dtype(np.int64),
    "scalar": np.dtype(np.float32),
    "integer": np.dtype(np.int64),
    "logical": np.dtype(bool),
}
_TYPES = {"f": "scalar", "i": "integer", "u": "integer", "b": "logical", "U": "string"}


def dtype_named(name: str | None) -> DType | None:
    """Reads `scalar`, `F16` or `tdim`. A quantised type such as `QU8(Z:3 S:0.5)` gives the integers that store it."""
    return _DTYPES.get((name or "").lower().partition("(")[0].removeprefix("q"))


def dtype_name(dtype: DType) -> str:
    return {"b": "bool", "U": "string"}.get(dtype.kind) or f"{dtype.kind}{8 * dtype.itemsize}"


def type_name(dtype: DType) -> str | None:
    return _TYPES.get(dtype.kind)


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
