"""The table of kernels, and what kernels share."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np

from nnef_lsp._ops.element_types import KIND_TYPES, parse_element_type
from nnef_lsp._runtime.elements import Array, DType, numpy_type

# A kernel's annotations say how `binding` converts each argument, so it must use these names.
Arrays: TypeAlias = Sequence[Array]
Operand: TypeAlias = Array
"""One of several tensors that are brought to one element type first."""
Addend: TypeAlias = Array
"""It is added to a product, and is promoted with the first operand as if that were the product."""
Factor: TypeAlias = Array
"""An operand of a product. All are converted to the leading one's type, if that is a float."""
Alike: TypeAlias = Arrays
"""Tensors that are all converted to the leading one's type."""
Ints: TypeAlias = Sequence[int]
Pairs: TypeAlias = Sequence[tuple[int, int]]
Entries: TypeAlias = Sequence[Sequence[Any]]
Generic: TypeAlias = str | None
"""The type in angle brackets after the operation's name."""
Body: TypeAlias = Callable[[Mapping[str, Array] | Arrays], dict[str, Array]]
"""Runs a nested graph on inputs given by name or in order."""
Draws: TypeAlias = "np.random.Generator"
"""The random numbers of one step."""
KernelResult: TypeAlias = Array | np.generic | Arrays
"""One result or several. NumPy gives a bare number where an array of rank 0 is meant."""

Function = TypeVar("Function", bound=Callable[..., KernelResult])


class KernelError(Exception):
    """The arrays or attributes do not admit the operation."""


class IndexOutOfRange(KernelError):
    """An index in the data lies outside the axis that it counts along."""


class Kernel(NamedTuple):
    """The NumPy function that computes an operation."""

    function: Callable[..., KernelResult]
    """Takes its positional-only parameters in the declared order, and the others by name."""


_KERNELS: dict[tuple[str, str | None], Kernel] = {}


def kernel(*operations: str, dialect: str | None = None) -> Callable[[Function], Function]:
    """Registers a kernel. One for a dialect is that dialect's own reading, and wins there."""

    def register(function: Function) -> Function:
        for operation in operations:
            _KERNELS[operation, dialect] = Kernel(function)
        return function

    return register


def find_kernel(operation: str, dialect: str) -> Kernel | None:
    return _KERNELS.get((operation, dialect)) or _KERNELS.get((operation, None))


def with_rank(array: Array, rank: int) -> Array:
    return array if array.ndim >= rank else array.reshape(array.shape + (1,) * (rank - array.ndim))


def aligned(*arrays: Array) -> list[Array]:
    """NNEF broadcasts from the first axis, so a shorter shape gains trailing 1s where NumPy would add leading ones."""
    rank = max(array.ndim for array in arrays)
    return [with_rank(array, rank) for array in arrays]


def along(axis: int, index: slice) -> tuple[slice, ...]:
    return (slice(None),) * axis + (index,)


def element_type(name: str) -> DType:
    """The type of the arrays for a written type, which may be a kind such as `scalar`."""
    dtype = numpy_type(KIND_TYPES.get(name) or parse_element_type(name))
    if dtype is None:
        raise KernelError(f"the element type `{name}` cannot be run")
    return dtype


def checked_indices(indices: Array, extent: int, what: str, *, from_end: bool = False) -> Array:
    """`what` names the things counted. With `from_end`, -1 is the last of them."""
    indices = indices.astype(np.int64, copy=False)
    outside = (indices < (-extent if from_end else 0)) | (indices >= extent)
    if outside.any():
        place = tuple(int(at) for at in np.argwhere(outside)[0])
        where = f" at {list(place)}" if place else ""
        raise IndexOutOfRange(f"index {indices[place]}{where} is out of range for the {extent} {what}")
    return indices
