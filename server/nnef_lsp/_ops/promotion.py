"""The element type in which an operation works when its operands differ. The analysis and the executor both ask here.

The rule is tract's. In the standard's dialect no tensor has an exact type, and operands are of one kind already.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import reduce
from math import prod
from typing import NamedTuple

from nnef_lsp._ops.element_types import FLOATS, SIGNED, STRING, TDIM, UNSIGNED, ElementType
from nnef_lsp._ops.values import Tensor

MOST_FOLDED_ITEMS = 15
"""While it loads a model, tract works out an operation whose operands are constants of at most so many items."""

PAIRING_ORDER = {
    "clamp": (0, 2, 1),
    "prelu": (1, 0),
    "batch_normalization": (0, 1, 4, 2, 3),
    "linear_quantize": (0, 2, 1),
    "min_max_linear_quantize": (0, 2, 1),
    "logarithmic_quantize": (0, 1),
}
"""By compound operation, the positions of its operands in the order in which its body combines them."""


class TypedOperand(NamedTuple):
    """All that the rule needs to know of an operand."""

    dtype: ElementType | None
    """None if it is unknown, as that of a variable without a file is."""
    is_constant: bool = False
    """Whether tract has its items when it loads the model."""
    size: int | None = None
    """The number of items of a constant."""

    @property
    def is_single(self) -> bool:
        return self.is_constant and self.size == 1

    @property
    def is_foldable(self) -> bool:
        return self.is_constant and self.size is not None and self.size <= MOST_FOLDED_ITEMS


def typed_operand(tensor: Tensor) -> TypedOperand:
    if tensor.items is not None and len(tensor.items) <= MOST_FOLDED_ITEMS:
        return TypedOperand(tensor.dtype, True, len(tensor.items))
    if not tensor.is_constant:
        return TypedOperand(tensor.dtype)
    extents = tuple([extent for extent in tensor.shape or () if isinstance(extent, int)])
    return TypedOperand(tensor.dtype, True, prod(extents) if extents == tensor.shape else None)


def is_folded(arguments: Iterable[object]) -> bool:
    """Whether the results of a call with these arguments are constants."""
    has_operands = False
    for argument in arguments:
        if type(argument) is Tensor:
            if (argument.items is None and not argument.is_constant) or not typed_operand(argument).is_foldable:
                return False
            has_operands = True
        elif type(argument) is tuple and argument and type(argument[0]) is Tensor:
            if not is_folded(argument):
                return False
            has_operands = True
    return has_operands


def common_type(left: TypedOperand, right: TypedOperand) -> ElementType | None:
    """The type to which tract converts two operands. None if they have no common type, or if one's type is unknown."""
    if left.dtype is None or right.dtype is None:
        return None
    if left.dtype == right.dtype:
        return left.dtype
    if STRING in (left.dtype, right.dtype):
        return STRING
    if TDIM not in (left.dtype, right.dtype) and (left.is_constant or right.is_constant):
        return _deciding(left, right).dtype
    for family in (FLOATS, SIGNED, UNSIGNED):
        if left.dtype in family and right.dtype in family:
            return max(left.dtype, right.dtype, key=family.index)
    return None


def working_type(operation: str, operands: Sequence[TypedOperand]) -> ElementType | None:
    """The type of operands that are given in their declared order, once they are promoted. None if it is unknown.

    Operands that have no common type get one all the same, so that the rest of the graph can be checked and run.
    """
    order = PAIRING_ORDER.get(operation, range(len(operands)))
    ordered = [operands[position] for position in order]
    if operation == "batch_normalization" and not ordered[3].is_foldable:
        # The variance meets the others as `sqrt(variance + epsilon)`.
        ordered[3] = TypedOperand(ordered[3].dtype)
    return reduce(_joined, ordered).dtype


def promoted(operation: str, operands: Sequence[Tensor]) -> Tensor:
    """The operand to whose type the others are converted."""
    first = operands[0]
    for other in operands:
        if other.dtype != first.dtype or other.type != first.type:
            break
    else:
        return first
    dtype = working_type(operation, [typed_operand(operand) for operand in operands])
    candidates = [operand for operand in operands if operand.dtype == dtype]
    return next((operand for operand in candidates if operand.type), candidates[0])


def _deciding(left: TypedOperand, right: TypedOperand) -> TypedOperand:
    """A constant gives way to the other operand. Of two, a single item gives way, and otherwise the left one."""
    if right.is_single and not left.is_single:
        return left
    return right if left.is_constant else left


def _joined(left: TypedOperand, right: TypedOperand) -> TypedOperand:
    dtype = common_type(left, right) or _likeliest_type(left, right)
    if left.is_foldable and right.is_foldable:
        return TypedOperand(dtype, True, max(left.size or 0, right.size or 0))
    return TypedOperand(dtype)


def _likeliest_type(left: TypedOperand, right: TypedOperand) -> ElementType | None:
    """The choice for operands that tract refuses to combine, or of which one has an unknown type."""
    if left.dtype is None or right.dtype is None:
        if left.is_constant or right.is_constant:
            return _deciding(left, right).dtype
        # In a sound model, two computed operands most likely have one type.
        return left.dtype or right.dtype
    if (left.dtype.kind == "scalar") != (right.dtype.kind == "scalar"):
        return left.dtype if left.dtype.kind == "scalar" else right.dtype
    if left.is_constant or right.is_constant:
        return _deciding(left, right).dtype
    return max(left.dtype, right.dtype, key=lambda dtype: (dtype.kind == "integer", dtype.size or 0, dtype in SIGNED))
