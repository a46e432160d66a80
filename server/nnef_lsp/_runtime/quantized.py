"""`graph.quant`. It says what stored integers stand for, and in tract's dialect it gives tensors their types."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from nnef_lsp._ir.graph import Step, TensorRef
from nnef_lsp._ops.dialect import DIALECTS_BY_NAME
from nnef_lsp._runtime.elements import Array, DType, converted
from nnef_lsp._runtime.kernels.elementwise import round_half_away
from nnef_lsp._runtime.kernels.registry import aligned
from nnef_lsp._syntax import tree
from nnef_lsp._syntax.document import Document
from nnef_lsp._syntax.literals import literal_value
from nnef_lsp._syntax.statement import Statement


class Format(NamedTuple):
    """An integer `q` stands for `(q - zero) * scale`, or for 2 to that power."""

    zero: Array
    scale: Array
    dtype: DType
    logarithmic: bool = False

    def decoded(self, integers: Array) -> Array:
        levels, zero, scale = aligned(integers.astype(np.float32), self.zero, self.scale)
        return np.asarray(np.exp2(levels - zero) if self.logarithmic else (levels - zero) * scale, np.float32)

    def encoded(self, reals: Array) -> Array:
        return converted(np.asarray(round_half_away(reals / self.scale) + self.zero), self.dtype)


def linear_format(low: Any, high: Any, bits: int, signed: bool = False, symmetric: bool = False) -> Format:
    low, high = aligned(np.asarray(low, np.float32), np.asarray(high, np.float32))
    with np.errstate(all="ignore"):
        # Where the range is one value, any scale serves.
        scale = np.where(high == low, 1, (high - low) / (2.0**bits - 1 - (signed and symmetric)))
        lowest = symmetric - 2.0 ** (bits - 1) if signed else 0
        return Format(np.asarray(lowest - low / scale), scale, _storage(bits, signed))


def _storage(bits: int, signed: bool) -> DType:
    return np.dtype(f"{'i' if signed else 'u'}{1 if bits <= 8 else 4}")


def _value(statement: Statement, node: tree.Node) -> Any:
    match node:
        case tree.Literal():
            return literal_value(statement.slots[node.slot])
        case tree.Unary() if node.operator.text == "-":
            return -_value(statement, node.operand)
        case tree.Array():
            return tuple(_value(statement, item) for item in node.items)
    raise ValueError("not a literal")


def _format(statement: Statement, call: tree.Call, dialect: str) -> Format | None:
    given = {it.name.text: _value(statement, it.value) for it in call.arguments if it.name}
    bits, signed = given["bits"], given.get("signed", False)
    match call.name.text:
        case "zero_point_linear_quantize":
            zero, scale = (np.asarray(given[name], np.float32) for name in ("zero_point", "scale"))
            return Format(zero, scale, _storage(bits, signed))
        case "linear_quantize" | "min_max_linear_quantize":
            found = linear_format(given["min"], given["max"], bits, signed, given.get("symmetric", False))
            return found._replace(zero=np.trunc(found.zero)) if DIALECTS_BY_NAME[dialect].quant_decides_types else found
        case "logarithmic_quantize":
            zero = 2.0**bits - 1 - np.ceil(np.log2(np.asarray(given["max"], np.float32)))
            return Format(np.asarray(zero), np.ones((), np.float32), _storage(bits, False), logarithmic=True)
    return None


def formats_in(quant: Document | None, dialect: str) -> dict[str, Format]:
    """By tensor. An entry is left out if it calls a fragment of the user's, or its arguments are no plain literals."""
    formats = {}
    for statement in quant.statements if quant else ():
        if isinstance(entry := statement.form.tree, tree.QuantEntry):
            text = statement.slots[entry.tensor.slot]
            try:
                found = _format(statement, entry.call, dialect)
            except (KeyError, ValueError, TypeError, OverflowError):
                continue
            if found:
                formats[str(literal_value(text)) if isinstance(entry.tensor, tree.Literal) else text] = found
    return formats


class QuantizedTypes:
    """Runs tract's quantised tensors, which are integers: an operation decodes them, and encodes its result."""

    def __init__(self, formats: Mapping[str, Format]) -> None:
        self._by_name = formats
        self._by_tensor: dict[TensorRef, Format] = {}

    def __contains__(self, ref: TensorRef) -> bool:
        return ref in self._by_tensor

    def note_source(self, ref: TensorRef, array: Array) -> None:
        if ref.identifier and ref.identifier in self._by_name and array.dtype.kind in "iu":
            self._by_tensor[ref] = self._by_name[ref.identifier]

    def around(
        self,
        step: Step,
        values: Mapping[TensorRef, Array],
        compute: Callable[[Step, Mapping[TensorRef, Array]], list[Array]],
    ) -> list[Array]:
        if not self._by_name:
            return compute(step, values)
        coded = {ref: self._by_tensor[ref] for ref in step.operands if ref in self._by_tensor}
        declared = [self._by_name.get(ref.identifier or "") for ref in step.results]
        if step.traits.takes_stored_integers or step.traits.reads_only_shape or not (coded or any(declared)):
            results = compute(step, values)
            for ref, array in zip(step.results, results, strict=False):
                self.note_source(ref, array)
            return results
        reals = {ref: coded[ref].decoded(values[ref]) if ref in coded else values[ref] for ref in step.operands}
        if step.operation == "conv":
            input, filter, bias = (step.arguments[name] for name in ("input", "filter", "bias"))
            if input in coded and filter in coded and bias in reals and reals[bias].dtype.kind == "i":
                reals[bias] = reals[bias] * coded[input].scale * coded[filter].scale
        is_cast = step.operation == "tract_core_cast"
        results = compute(step._replace(operation="copy", shipped=None) if is_cast and any(declared) else step, reals)
        for position, (ref, format) in enumerate(zip(step.results, declared, strict=True)):
            if not format and not is_cast and ref.identifier:
                format = next(iter(coded.values()), None)
            if format and (results[position].dtype.kind == "f" or is_cast):
                results[position] = format.encoded(results[position])
                self._by_tensor[ref] = format
        return results
