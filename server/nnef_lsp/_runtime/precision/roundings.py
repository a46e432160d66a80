"""What a lower precision does to a step. Arrays stay `f32`, and hold only the numbers that the precision has."""

from __future__ import annotations

from collections.abc import Container, Iterator, Mapping
from functools import cache

import numpy as np

from nnef_lsp._analysis.replay import Quantiser
from nnef_lsp._ir.graph import Argument, LoweredGraph, Step, TensorRef
from nnef_lsp._ops.nested import same_kind_of_sequence
from nnef_lsp._ops.registry import Operation, lookup
from nnef_lsp._runtime.binding import call
from nnef_lsp._runtime.elements import Array, literal
from nnef_lsp._runtime.executor import Compute
from nnef_lsp._runtime.kernels import KernelError, find_kernel
from nnef_lsp._syntax.tree import Type

LARGEST_HALF = 65504.0
_BLOCK = 1 << 15
"""Items that stay in the processor's cache over all passes."""
_EXPONENT_BITS = 0x7F800000


def in_half(array: Array) -> Array:
    """The nearest `f16` numbers to an `f32` array. Any other array is left as it is.

    This equals NumPy's conversion there and back, which is many times slower, above all for small numbers.
    """
    if array.dtype != np.float32:
        return array
    items = array.reshape(-1)
    result = np.empty(items.size, np.float32)
    with np.errstate(all="ignore"):
        for start in range(0, items.size, _BLOCK):
            block, rounded = items[start : start + _BLOCK], result[start : start + _BLOCK]
            # `f32` has 13 more bits, so a sum that is 2^13 times as large has just the steps of `f16`.
            offset = (block.view(np.uint32) & _EXPONENT_BITS).view(np.float32)
            np.clip(offset, 2.0**-14, 2.0**16, out=offset)
            offset *= 1.5 * 2.0**13
            np.add(block, offset, out=rounded)
            rounded -= offset
            # What has reached 2^16 overflows on the way to 2^128, and stays infinite.
            rounded *= 2.0**112
            rounded *= 2.0**-112
            np.copysign(rounded, block, out=rounded)
    return result.reshape(array.shape)


def number_in_half(number: float) -> float:
    return float(in_half(literal(number)))


def _holds_tensors(declared: Type) -> bool:
    return declared.kind == "tensor" or any(map(_holds_tensors, declared.items))


@cache  # Bounded by the number of operations.
def _tensor_parameters(operation: Operation) -> tuple[str, ...]:
    return tuple(each.name for each in operation.signature.parameters if _holds_tensors(each.type))


def written_numbers(step: Step) -> Iterator[float]:
    """The numbers that stand for tensors, as in `add(x, 1e-12)`. An attribute such as `epsilon` is none of them."""
    for name in _tensor_parameters(step.shipped) if step.shipped else ():
        yield from _numbers(step.arguments.get(name))


def _numbers(value: Argument | None) -> Iterator[float]:
    if isinstance(value, tuple):
        for item in value:
            yield from _numbers(item)
    elif isinstance(value, float):
        yield value


def _with_numbers_in_half(step: Step) -> Step:
    if step.shipped is None or not any(written_numbers(step)):
        return step

    def rounded(value: Argument) -> Argument:
        if isinstance(value, tuple):
            return same_kind_of_sequence(value, map(rounded, value))
        return number_in_half(value) if isinstance(value, float) else value

    names = _tensor_parameters(step.shipped)
    changed = {name: rounded(value) for name, value in step.arguments.items() if name in names and value is not None}
    return step._replace(arguments={**step.arguments, **changed})


class HalfRounding:
    """Each operation reads `f16` numbers, works in `f32`, and rounds its results. `kept` statements do not."""

    def __init__(self, kept: Container[int] = ()) -> None:
        self._kept = kept
        self._rounded: set[TensorRef] = set()

    def around(self, step: Step, values: Mapping[TensorRef, Array], compute: Compute) -> list[Array]:
        if step.statement in self._kept:
            return compute(step, values)
        if wider := [ref for ref in step.operands if ref not in self._rounded]:
            values = {ref: in_half(values[ref]) if ref in wider else values[ref] for ref in step.operands}
        results = compute(_with_numbers_in_half(step), values)
        self._rounded.update(step.results)
        return results if step.traits.rearranges else [in_half(array) for array in results]

    def within(self, step: Step) -> HalfRounding | None:
        return None if step.statement in self._kept else HalfRounding()


def quantised(array: Array, quantiser: Quantiser, lowered: LoweredGraph) -> Array | None:
    """What an entry of `graph.quant` makes of an array. None if it is no standard quantisation of that array."""
    operation = lookup(quantiser.operation, lowered.dialect.name)
    kernel = find_kernel(quantiser.operation, lowered.dialect.name)
    if operation is None or kernel is None or array.dtype.kind != "f":
        return None
    first, *others = operation.signature.parameters
    given = {each.name: quantiser.arguments.get(each.name, each.default) for each in others}
    try:
        with np.errstate(all="ignore"):
            [result] = call(kernel, {first.name: array, **given})  # type: ignore[dict-item]
    except (KernelError, ValueError, TypeError, ArithmeticError):
        return None
    if result.size != array.size:
        return None
    result = result.reshape(array.shape).astype(array.dtype, copy=False)
    # The standard's formulas divide by 0 for a range of one value, such as that of a bias of zeros.
    return np.where(np.isnan(result), array, result)


class QuantRounding:
    """Rounds and clips each tensor as its entry of `graph.quant` says, but for those of `kept` statements."""

    def __init__(self, lowered: LoweredGraph, kept: Container[int] = ()) -> None:
        self._lowered, self._kept = lowered, kept
        self.passed_over: list[str] = []
        """The tensors whose entries could not be applied."""

    def around(self, step: Step, values: Mapping[TensorRef, Array], compute: Compute) -> list[Array]:
        results = compute(step, values)
        if step.statement in self._kept:
            return results
        return [self._applied(ref, array) for ref, array in zip(step.results, results, strict=True)]

    def _applied(self, ref: TensorRef, array: Array) -> Array:
        if ref.identifier is None or ref.identifier not in self._lowered.quantisers:
            return array
        result = quantised(array, self._lowered.quantisers[ref.identifier], self._lowered)
        if result is None:
            self.passed_over.append(ref.identifier)
        return array if result is None else result

    def within(self, step: Step) -> None:
        """An entry names a tensor of the graph's body, so nothing is rounded in a nested graph."""
