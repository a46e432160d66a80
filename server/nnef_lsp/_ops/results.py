"""Turns what a rule returns into tensors of the declared types."""

from __future__ import annotations

from typing import TypeGuard

from nnef_lsp._dims import UNKNOWN, Dim, TooComplex
from nnef_lsp._ops.conforming import LARGEST, MOST_AXES
from nnef_lsp._ops.context import Returned, RuleCall
from nnef_lsp._ops.element_types import ElementType
from nnef_lsp._ops.promotion import MOST_FOLDED_ITEMS, Promotion, is_folded, leading, promoted
from nnef_lsp._ops.signature import Signature
from nnef_lsp._ops.values import Shape, Tensor, Value
from nnef_lsp._syntax.tree import Type


def _item_kind(declared: Type) -> str | None:
    """The item type of a tensor, or of an array's tensors. It is empty if left open, and None for other types."""
    if declared.kind == "array":
        return _item_kind(declared.items[0])
    if declared.kind != "tensor":
        return None
    return declared.items[0].kind if declared.items else ""


class Result:
    """How one declared result gets its type."""

    __slots__ = ("is_array", "kind", "operands", "promotion")

    def __init__(self, signature: Signature, declared: Type, promotion: Promotion) -> None:
        self.promotion = promotion
        self.is_array = declared.kind == "array"
        self.kind = _item_kind(declared)
        parameters = enumerate(signature.parameters)
        self.operands = [index for index, parameter in parameters if _item_kind(parameter.type) == self.kind]
        """The parameters that are declared with the same item type."""

    def finish(self, call: RuleCall, returned: Returned) -> Value:
        if not self.is_array:
            return self.tensor(call, returned)
        if not isinstance(returned, list):
            return UNKNOWN
        return tuple([self.tensor(call, item) for item in returned])

    def tensor(self, call: RuleCall, returned: Returned) -> Tensor:
        items = progression = None
        is_constant = False
        if type(returned) is Tensor:
            item_type, dtype, items, progression = returned.type, returned.dtype, returned.items, returned.progression
            is_constant, returned = returned.is_constant, returned.shape
        else:
            item_type, dtype = self._inherit(call)
        if not _is_shape(returned) or call.failed:
            return Tensor(item_type, None, dtype)
        for extent in returned:
            if type(extent) is not int or extent > LARGEST:
                return Tensor(item_type, _simplified(call, returned), dtype, items, progression, is_constant)
        if call.host.dialect.operands_decide_types and (items is None or len(items) > MOST_FOLDED_ITEMS):
            is_constant = is_constant or is_folded(call.arguments)
        return Tensor(item_type, returned, dtype, items, progression, is_constant)

    def _inherit(self, call: RuleCall) -> tuple[str | None, ElementType | None]:
        item_type = call.generic if self.kind == "?" else self.kind or None
        # tract ignores declared types: its results are of whatever type the operands are.
        follows = item_type is None or call.host.dialect.operands_decide_types
        if not follows:
            for index in self.operands:
                argument = call.arguments[index]
                if type(argument) is not Tensor or argument.dtype:
                    break
            else:
                return item_type, None
        operands = [
            tensor
            for argument in map(call.arguments.__getitem__, self.operands)
            for tensor in (argument if isinstance(argument, tuple) else (argument,))
            if type(tensor) is Tensor and tensor.type
        ]
        if follows and len(operands) == len(self.operands) and self.promotion.order:
            working = promoted(operands, self.promotion)
            return working.type, working.dtype
        if follows and operands:
            first = leading(operands, self.promotion)
            return first.type, first.dtype
        if item_type is None and self.kind == "?" and not self.operands:
            item_type = call.signature.default_type
        return item_type, next((tensor.dtype for tensor in operands if tensor.type == item_type and tensor.dtype), None)


def without_dtype(value: Value) -> Value:
    if isinstance(value, tuple):
        return type(value)(map(without_dtype, value))
    if isinstance(value, Tensor):
        return Tensor(value.type, value.shape, None, value.items, value.progression, value.is_constant)
    return value


def _is_shape(returned: Returned) -> TypeGuard[Shape]:
    """Whether a rule returned a shape whose rank is followed. Arrays of tensors are lists, so it is the only tuple."""
    return type(returned) is tuple and len(returned) <= MOST_AXES


def _simplified(call: RuleCall, shape: Shape) -> Shape:
    return tuple([simplified(call, extent) for extent in shape])


def simplified(call: RuleCall, extent: Dim) -> Dim:
    if isinstance(extent, int):
        return extent if extent <= LARGEST else UNKNOWN
    try:
        return extent if extent is UNKNOWN else call.host.facts.simplify(extent)
    except TooComplex:
        return UNKNOWN
