"""Gives the results of tract's rules their element types, and checks a cast."""

from __future__ import annotations

import re

from nnef_lsp._codes.shapes import INVALID_ARGUMENT
from nnef_lsp._codes.tract import UNSUPPORTED_ELEMENT_TYPE
from nnef_lsp._ops.checks import quoted
from nnef_lsp._ops.context import RuleCall
from nnef_lsp._ops.effect import Conversion, Fault, Place
from nnef_lsp._ops.element_types import (
    BOOL,
    ELEMENT_TYPES,
    F16,
    F32,
    F64,
    I8,
    I16,
    I64,
    TDIM,
    U16,
    U64,
    ElementType,
    parse_element_type,
)
from nnef_lsp._ops.values import Item, Shape, Tensor

_COMPLEX = re.compile(r"[Cc]omplex[IFif](16|32|64)")
_NEVER_QUANTISED = (F16, U16, I16, U64, I64, TDIM)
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


def cast_fault(source: ElementType | None, to: ElementType | None) -> Fault | None:
    """tract casts between all plain types, but only a few of them to or from a quantised one."""
    if source is None or to is None or source.is_quantised == to.is_quantised:
        return None
    if to.is_quantised:
        is_refused = source in (*_NEVER_QUANTISED, F64) or (source in (BOOL, I8) and to.name == "u8")
    else:
        is_refused = to in (*_NEVER_QUANTISED, BOOL)
    if not is_refused:
        return None
    place = Place("input")
    fault = Fault(UNSUPPORTED_ELEMENT_TYPE, f"tract cannot cast the `{source}` of `{{0}}` to `{to}`", place, (place,))
    help = "cast it to `f32` first"
    return fault.when_run()._replace(help=help, typed=((place, source),), conversions=(Conversion(F32, (place,)),))
