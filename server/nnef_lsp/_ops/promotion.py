"""The element type in which an operation works when its operands differ. The analysis and the executor both ask here.

The rule is tract's. In the standard's dialect no tensor has an exact type, and operands are of one kind already.
"""

from collections.abc import Iterable, Sequence
from functools import reduce
from math import prod
from typing import NamedTuple

from nnef_lsp._dims import Unknown
from nnef_lsp._ops.element_types import FLOATS, SIGNED, STRING, TDIM, UNSIGNED, ElementType
from nnef_lsp._ops.values import Tensor

MOST_FOLDED_ITEMS = 15
"""While it loads a model, tract works out an operation whose operands are constants of at most so many items."""
_PLAIN_ITEMS = frozenset({int, float, bool, str, Unknown})


class Promotion(NamedTuple):
    """How one operation departs from the usual rule. It is a trait of the operation."""

    order: tuple[int, ...] = ()
    """Of a compound operation, the positions of its operands in the order in which its body combines them."""
    computed_first: int | None = None
    """The position of an operand that the body computes with before it meets the others."""
    numbers_lead: bool = False
    """Its first operand decides the type even if that is a lone number."""


USUAL = Promotion()


class TypedOperand(NamedTuple):
    """All that the rule needs to know of an operand."""

    dtype: ElementType | None
    """None if it is unknown, as that of a variable without a file is."""
    is_constant: bool = False
    """Whether tract has its items when it loads the model."""
    item_count: int | None = None
    """It is known only of a constant."""
    is_number: bool = False
    """Whether it is a lone number: its rank is 0, and its value is known."""
    kind: str | None = None
    """The standard's type for its items, which may be known where `dtype` is not."""

    @property
    def is_single(self) -> bool:
        return self.is_constant and self.item_count == 1

    @property
    def is_foldable(self) -> bool:
        return self.is_constant and self.item_count is not None and self.item_count <= MOST_FOLDED_ITEMS


def typed_operand(tensor: Tensor) -> TypedOperand:
    if tensor.items is not None and len(tensor.items) <= MOST_FOLDED_ITEMS:
        if tensor.dtype not in (TDIM, None) and not _PLAIN_ITEMS.issuperset(map(type, tensor.items)):
            # Only a `tdim` can hold a formula, so tract computes any other such tensor when it runs.
            return TypedOperand(tensor.dtype, is_number=tensor.shape == (), kind=tensor.type)
        return TypedOperand(tensor.dtype, True, len(tensor.items), tensor.shape == (), tensor.type)
    if not tensor.is_constant:
        return TypedOperand(tensor.dtype, kind=tensor.type)
    extents = tuple([extent for extent in tensor.shape or () if isinstance(extent, int)])
    return TypedOperand(tensor.dtype, True, prod(extents) if extents == tensor.shape else None, kind=tensor.type)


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


def working_type(operands: Sequence[TypedOperand], promotion: Promotion) -> ElementType | None:
    """The type of operands that are given in their declared order, once they are promoted. None if it is unknown.

    Operands that have no common type get one all the same, so that the rest of the graph can be checked.
    """
    return reduce(_joined, _in_order(operands, promotion)).dtype


def refused_pair(operands: Sequence[TypedOperand], promotion: Promotion) -> tuple[ElementType, ElementType] | None:
    """The first two types that tract is known to refuse to combine, if there are any."""
    left, *others = _in_order(operands, promotion)
    for right in others:
        if left.dtype is None or right.dtype is None:
            return None
        if left.dtype != right.dtype and common_type(left, right) is None:
            return left.dtype, right.dtype
        left = _joined(left, right)
    return None


def leading_position(operands: Sequence[TypedOperand], promotion: Promotion = USUAL) -> int:
    """Which operand decides the type of an operation that promotes nothing, such as `matmul` or `concat`.

    It is the first. A lone number gives way to a tensor, and an unknown type gives way to a known one of its kind.
    """
    positions = list(range(len(operands)))
    if not promotion.numbers_lead:
        positions.sort(key=lambda position: operands[position].is_number)
    kind = operands[positions[0]].kind
    return next((at for at in positions if operands[at].dtype and operands[at].kind == kind), positions[0])


def leading(operands: Sequence[Tensor], promotion: Promotion = USUAL) -> Tensor:
    """The operand at the `leading_position`."""
    first = operands[0]
    if len(operands) == 1 or (first.dtype and first.items is None):
        return first
    return operands[leading_position([typed_operand(operand) for operand in operands], promotion)]


def promoted(operands: Sequence[Tensor], promotion: Promotion = USUAL) -> Tensor:
    """The operand to whose type the others are converted."""
    first = operands[0]
    for other in operands:
        if other.dtype != first.dtype or other.type != first.type:
            break
    else:
        return first
    dtype = working_type([typed_operand(operand) for operand in operands], promotion)
    candidates = [operand for operand in operands if operand.dtype == dtype]
    return next((operand for operand in candidates if operand.type), candidates[0])


def _in_order(operands: Sequence[TypedOperand], promotion: Promotion) -> list[TypedOperand]:
    """The operands as they meet each other in the operation's body."""
    met = list(operands)
    if (position := promotion.computed_first) is not None and not met[position].is_foldable:
        met[position] = TypedOperand(met[position].dtype)
    return [met[position] for position in promotion.order or range(len(met))]


def _deciding(left: TypedOperand, right: TypedOperand) -> TypedOperand:
    """A constant gives way to the other operand. Of two, a single item gives way, and otherwise the left one."""
    if right.is_single and not left.is_single:
        return left
    return right if left.is_constant else left


def _joined(left: TypedOperand, right: TypedOperand) -> TypedOperand:
    dtype = common_type(left, right) or _likeliest_type(left, right)
    if left.is_foldable and right.is_foldable:
        return TypedOperand(dtype, True, max(left.item_count or 0, right.item_count or 0))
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
    return max(
        left.dtype, right.dtype, key=lambda dtype: (dtype.kind == "integer", dtype.item_bytes or 0, dtype in SIGNED)
    )
