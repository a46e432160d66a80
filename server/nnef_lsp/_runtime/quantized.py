"""Quantised tensors: what their integers stand for, as `graph.quant` or their element type says."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from nnef_lsp._analysis import Quantiser
from nnef_lsp._ir.graph import LoweredGraph, Step, TensorRef
from nnef_lsp._ops.dialect import Dialect
from nnef_lsp._ops.element_types import ElementType
from nnef_lsp._runtime.elements import Array, DType, converted, numpy_type
from nnef_lsp._runtime.kernels.elementwise import round_half_away
from nnef_lsp._runtime.kernels.registry import aligned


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


def linear_format(low: ArrayLike, high: ArrayLike, bits: int, signed: bool = False, symmetric: bool = False) -> Format:
    """The format whose integers span the real numbers from `low` to `high`."""
    low, high = aligned(np.asarray(low, np.float32), np.asarray(high, np.float32))
    with np.errstate(all="ignore"):
        # Where the range is one value, any scale serves.
        scale = np.where(high == low, 1, (high - low) / (2.0**bits - 1 - (signed and symmetric)))
        lowest = symmetric - 2.0 ** (bits - 1) if signed else 0
        return Format(np.asarray(lowest - low / scale), scale, _storage(bits, signed))


def _storage(bits: int, signed: bool) -> DType:
    return np.dtype(f"{'i' if signed else 'u'}{1 if bits <= 8 else 4}")


def _format_of_type(element_type: ElementType | None) -> Format | None:
    """The format of a type that is written with its quantisation, such as `QU8(Z:3 S:0.5)`."""
    dtype = numpy_type(element_type)
    if element_type is None or element_type.quantisation is None or dtype is None:
        return None
    zero, scale = (np.asarray(number, np.float32) for number in element_type.quantisation)
    return Format(zero, scale, dtype)


def _format(quantiser: Quantiser, dialect: Dialect) -> Format | None:
    given = {name: np.asarray(value, np.float64) for name, value in quantiser.arguments.items()}
    bits, signed, symmetric = int(given["bits"]), bool(given.get("signed")), bool(given.get("symmetric"))
    match quantiser.operation:
        case "zero_point_linear_quantize":
            zero, scale = (np.asarray(given[name], np.float32) for name in ("zero_point", "scale"))
            return Format(zero, scale, _storage(bits, signed))
        case "linear_quantize" | "min_max_linear_quantize":
            found = linear_format(given["min"], given["max"], bits, signed, symmetric)
            # The zero point of an element type is a whole number.
            return found._replace(zero=np.trunc(found.zero)) if dialect.quant_decides_types else found
        case "logarithmic_quantize":
            level_of_one = 2.0**bits - 1 - np.ceil(np.log2(np.asarray(given["max"], np.float32)))
            return Format(np.asarray(level_of_one), np.ones((), np.float32), _storage(bits, False), logarithmic=True)
    return None


def formats_in(lowered: LoweredGraph) -> dict[str, Format]:
    """By identifier. An entry is left out if it calls a fragment of the user's, or its arguments are no numbers."""
    formats: dict[str, Format] = {}
    for name, quantiser in lowered.quantisers.items():
        with suppress(KeyError, ValueError, TypeError, OverflowError):
            if found := _format(quantiser, lowered.dialect):
                formats[name] = found
    return formats


class QuantizedTypes:
    """Runs tract's quantised tensors, which are integers: an operation decodes them, and encodes its result."""

    def __init__(self, formats: Mapping[str, Format]) -> None:
        self._by_name = formats
        self._by_tensor: dict[TensorRef, Format] = {}

    def __contains__(self, ref: TensorRef) -> bool:
        return ref in self._by_tensor

    def note_source(self, ref: TensorRef, array: Array) -> None:
        if array.dtype.kind in "iu" and (format := self._declared(ref)):
            self._by_tensor[ref] = format

    def around(
        self,
        step: Step,
        values: Mapping[TensorRef, Array],
        compute: Callable[[Step, Mapping[TensorRef, Array]], list[Array]],
    ) -> list[Array]:
        """The results of a step. `compute` gets the real numbers that its quantised operands stand for."""
        coded = {ref: self._by_tensor[ref] for ref in step.operands if ref in self._by_tensor}
        declared = [self._declared(ref) for ref in step.results]
        if not (coded or any(declared)) or step.traits.takes_stored_integers or step.traits.reads_only_shape:
            results = compute(step, values)
            for ref, array in zip(step.results, results, strict=False):
                self.note_source(ref, array)
            return results
        is_cast = step.operation == "tract_core_cast"
        if is_cast and (stored := self._recast_integers(step, values)) is not None:
            return [stored]
        reals = {ref: coded[ref].decoded(values[ref]) if ref in coded else values[ref] for ref in step.operands}
        if step.operation == "conv":
            _scale_bias(step, coded, reals)
        results = compute(step._replace(operation="copy", shipped=None) if is_cast and any(declared) else step, reals)
        for position, (ref, format) in enumerate(zip(step.results, declared, strict=True)):
            if not format and not is_cast and ref.identifier:
                format = next(iter(coded.values()), None)
            if format and (results[position].dtype.kind == "f" or is_cast):
                results[position] = format.encoded(results[position])
                self._by_tensor[ref] = format
        return results

    def _recast_integers(self, cast: Step, values: Mapping[TensorRef, Array]) -> Array | None:
        """A cast between plain and quantised integers keeps the stored numbers. None for any other cast."""
        source, [result] = cast.arguments["input"], cast.results
        if not isinstance(source, TensorRef) or values[source].dtype.kind not in "iu":
            return None
        format = self._declared(result)
        dtype = format.dtype if format else numpy_type(result.inferred.dtype)
        if dtype is None or dtype.kind not in "iu" or (format and source in self):
            return None
        stored = converted(values[source], dtype)
        self.note_source(result, stored)
        return stored

    def _declared(self, ref: TensorRef) -> Format | None:
        return self._by_name.get(ref.identifier or "") or _format_of_type(ref.inferred.dtype)


def _scale_bias(step: Step, coded: Mapping[TensorRef, Format], reals: dict[TensorRef, Array]) -> None:
    """The integer bias of a quantised convolution counts in the product of the scales of its input and its filter."""
    input, filter, bias = (step.arguments[name] for name in ("input", "filter", "bias"))
    if not (isinstance(input, TensorRef) and isinstance(filter, TensorRef) and isinstance(bias, TensorRef)):
        return
    if input in coded and filter in coded and reals[bias].dtype.kind == "i":
        reals[bias] = reals[bias] * coded[input].scale * coded[filter].scale
