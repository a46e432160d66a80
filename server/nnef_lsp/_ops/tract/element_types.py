"""Gives the results of tract's rules their element types."""

from __future__ import annotations

import re

from nnef_lsp._codes.shapes import INVALID_ARGUMENT
from nnef_lsp._ops.checks import quoted
from nnef_lsp._ops.context import RuleCall
from nnef_lsp._ops.effect import Fault, Place
from nnef_lsp._ops.element_types import ELEMENT_TYPES, ElementType, parse_element_type
from nnef_lsp._ops.values import Item, Shape, Tensor

_COMPLEX = re.compile(r"[Cc]omplex[IFif](16|32|64)")
_OTHER_NAMES = {
    "float": "f32",
    "float16": "f16",
    "float32": "f32",
    "float64": "f64",
    "double": "f64",
    "half": "f16",
    "int": "i64",
    "int8": "i8",
    "int16": "i16",
    "int32": "i32",
    "int64": "i64",
    "uint8": "u8",
    "scalar": "f32",
    "integer": "i64",
    "logical": "bool",
}


def of_type(dtype: ElementType, shape: Shape | None, items: tuple[Item, ...] | None = None) -> Tensor:
    return Tensor(dtype.kind, shape, dtype, items)


def like(tensor: Tensor, shape: Shape | None, items: tuple[Item, ...] | None = None) -> Tensor:
    return Tensor(tensor.type, shape, tensor.dtype, items)


def quantised_scales(*tensors: Tensor) -> list[float]:
    """The scales of those tensors whose types are quantised."""
    return [tensor.dtype.quantisation.scale for tensor in tensors if tensor.dtype and tensor.dtype.quantisation]


def named_type(call: RuleCall, parameter: str, written: str | None, shape: Shape | None) -> Tensor:
    """A tensor of the type that an attribute names. A quantised one stands for real numbers, stored as integers."""
    if written and (dtype := parse_element_type(written)):
        return of_type(dtype, shape)
    if written is not None and not _COMPLEX.fullmatch(written):
        near = written.lower() if written.lower() in ELEMENT_TYPES else _OTHER_NAMES.get(written.lower())
        help = f"did you mean '{near}'?" if near else f"the types are {', '.join(ELEMENT_TYPES)}"
        message = f"tract has no element type {quoted(written)}"
        call.report(Fault(INVALID_ARGUMENT, message, Place(parameter), help=help, replacement=near and f"'{near}'"))
    return Tensor("scalar", shape)
