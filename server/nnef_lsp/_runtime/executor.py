"""Runs a lowered graph step by step, and holds each result against what was inferred."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from time import perf_counter
from typing import Protocol

import numpy as np

from nnef_lsp._codes import run as codes
from nnef_lsp._dims import Poly, substitute, symbol, symbols_of
from nnef_lsp._ir.graph import LITERAL, Argument, Arguments, LoweredGraph, Step, TensorRef
from nnef_lsp._ops.nested import same_kind_of_sequence, with_tensors
from nnef_lsp._ops.values import Shape, Tensor
from nnef_lsp._runtime import preflight
from nnef_lsp._runtime.binding import as_array, call
from nnef_lsp._runtime.elements import Array, dtype_name, numpy_type, type_name
from nnef_lsp._runtime.failures import failure_of
from nnef_lsp._runtime.faults import RunFault, Stopped
from nnef_lsp._runtime.kernels import IndexOutOfRange, KernelError, find_kernel
from nnef_lsp._runtime.kernels.recurrent import named_in_body
from nnef_lsp._runtime.kernels.registry import Arrays
from nnef_lsp._runtime.quantized import QuantizedTypes
from nnef_lsp._runtime.sources import Sources

Observer = Callable[[Step, list[Array], float], None]
"""Takes each step when it is done, with its results and the seconds that it took."""
Compute = Callable[[Step, Mapping[TensorRef, Array]], list[Array]]
"""Gives the results of a step, from the values of its operands."""


class Rounding(Protocol):
    """Makes a run less precise than the graph's own types are."""

    def around(self, step: Step, values: Mapping[TensorRef, Array], compute: Compute) -> list[Array]: ...

    def within(self, step: Step) -> Rounding | None:
        """The rounding of the graph that is nested in a step."""


class Executor:
    """Runs one lowered graph, as often as it is asked to. A nested graph gets an executor of its own."""

    def __init__(self, lowered: LoweredGraph, sources: Sources, rounding: Rounding | None = None) -> None:
        self._lowered = lowered
        self._sources = sources
        self._rounding = rounding
        self._releases = preflight.releases(lowered)
        self._quantized = QuantizedTypes(sources.formats if lowered.dialect.quant_decides_types else {})
        self._counts: dict[str, int] = {}
        """The sizes that the data have given to symbols so far."""

    def run(self, inputs: Mapping[str, Array], observe: Observer | None = None) -> dict[str, Array]:
        """An input that is not given is made up. Raises `Stopped`."""
        values = self._given(inputs)
        with np.errstate(all="ignore"):
            for done in self._walk(values):
                if observe:
                    observe(*done)
                del done  # Or its arrays would outlive their last reader.
        return {name: values[ref] for name, ref in self._lowered.outputs.items()}

    def walk(self, inputs: Mapping[str, Array]) -> Iterator[tuple[Step, list[Array], float]]:
        """A run that goes one step further each time it is asked. The caller has to silence NumPy's warnings."""
        return self._walk(self._given(inputs))

    def _given(self, inputs: Mapping[str, Array]) -> dict[TensorRef, Array]:
        return {ref: inputs[name] for name, ref in self._lowered.inputs.items() if name in inputs}

    def _walk(self, values: dict[TensorRef, Array]) -> Iterator[tuple[Step, list[Array], float]]:
        for step, released in zip(self._lowered.steps, self._releases, strict=True):
            started = perf_counter()
            results = self._perform(step, values)
            seconds = perf_counter() - started
            if difference := self._difference(step, results):
                raise Stopped(RunFault(codes.FAILED_OPERATION, step.statement, difference))
            values.update(zip(step.results, results, strict=True))
            if step.traits.shape_depends_on_values:
                self._note_counts(step, results)
            yield step, results, seconds
            del results
            for ref in released:
                del values[ref]

    def recompute(self, steps: Sequence[Step], given: Mapping[TensorRef, Array]) -> Iterator[tuple[Step, list[Array]]]:
        """After a run, performs some of its steps again on given values, for as long as the caller asks for more.

        Raises `Stopped`.
        """
        values = dict(given)
        last_readers = {ref: step for step in steps for ref in step.operands}
        for step in steps:
            results = self._perform(step, values)
            if difference := self._difference(step, results):
                raise Stopped(RunFault(codes.FAILED_OPERATION, step.statement, difference))
            values |= {ref: it for ref, it in zip(step.results, results, strict=True) if ref not in given}
            yield step, results
            for ref in (*step.operands, *step.results):
                if last_readers.get(ref, step) is step:
                    values.pop(ref, None)

    def _note_counts(self, step: Step, results: list[Array]) -> None:
        for ref, array in zip(step.results, results, strict=True):
            for extent, size in zip(ref.inferred.shape or (), array.shape, strict=False):
                self._counts |= {name: size for name in symbols_of(extent) if extent is symbol(name)}

    def _counted(self, step: Step) -> Arguments:
        """The arguments of a step, with numbers for the symbols whose sizes the data have decided."""
        if not self._counts:
            return step.arguments
        return {
            name: None if value is None else _at_sizes(value, self._counts) for name, value in step.arguments.items()
        }

    def _perform(self, step: Step, values: dict[TensorRef, Array]) -> list[Array]:
        try:
            return self._rounding.around(step, values, self._results) if self._rounding else self._results(step, values)
        except Stopped as inner:
            raise Stopped(inner.fault._replace(statement=step.statement)) from None
        except IndexOutOfRange as error:
            message = f"{error} in `{step.operation}`"
            raise Stopped(RunFault(codes.INDEX_OUT_OF_RANGE, step.statement, message)) from None
        except (KernelError, ValueError, TypeError, IndexError, ArithmeticError) as error:
            raise Stopped(failure_of(step, values, error)) from None

    def _results(self, step: Step, values: Mapping[TensorRef, Array]) -> list[Array]:
        if preflight.is_source(step):
            [ref] = step.results
            array = values[ref] if ref in values else self._sources.array(step)
            self._quantized.note_source(ref, array)
            return [array]
        return self._quantized.around(step, values, self._compute)

    def _compute(self, step: Step, values: Mapping[TensorRef, Array]) -> list[Array]:
        arguments = {
            name: None if value is None else with_tensors(value, TensorRef, values.__getitem__)
            for name, value in self._counted(step).items()
        }
        if step.operation == LITERAL and (written := arguments["value"]) is not None:
            items, dtype = as_array(written), numpy_type(step.results[0].inferred.dtype)
            return [items if dtype is None or dtype.kind != items.dtype.kind else items.astype(dtype, copy=False)]
        kernel = find_kernel(step.operation, self._lowered.dialect.name)
        assert kernel is not None, "`missing_kernels` is asked first"
        nested = self._nested(step, step.body) if step.body else None
        inferred = {name: _inferred(value) for name, value in step.arguments.items()}
        promotion = step.traits.promotion
        draws = self._sources.draws(step) if step.traits.varies else None
        return call(
            kernel, arguments, promotion=promotion, inferred=inferred, generic=step.generic, nested=nested, draws=draws
        )

    def _nested(self, step: Step, body: LoweredGraph) -> Callable[[Mapping[str, Array] | Arrays], dict[str, Array]]:
        executor = Executor(body, self._sources.within(step), self._rounding.within(step) if self._rounding else None)

        def run(inputs: Mapping[str, Array] | Arrays) -> dict[str, Array]:
            if isinstance(inputs, Mapping):
                return executor.run({named_in_body(name, body.inputs): array for name, array in inputs.items()})
            return executor.run(dict(zip(body.inputs, inputs, strict=True)))

        return run

    def _difference(self, step: Step, results: list[Array]) -> str | None:
        if len(results) != len(step.results):
            return f"`{step.operation}` gave {len(results)} results, but {len(step.results)} were inferred"
        for ref, array in zip(step.results, results, strict=True):
            if not _has_shape(array, ref.inferred.shape):
                inferred = ", ".join(str(extent) if type(extent) is int else "?" for extent in ref.inferred.shape or ())
                return f"`{ref.name}` came out as {list(array.shape)}, but [{inferred}] was inferred"
            if not (ref in self._quantized and self._quantized.follows_quant_file(ref)) and (
                wanted := self._other_type(ref, array)
            ):
                return f"`{ref.name}` came out as `{dtype_name(array.dtype)}`, but `{wanted}` was inferred"
        return None

    def _other_type(self, ref: TensorRef, array: Array) -> str | None:
        """The inferred type, if the array is not of it. The width of an integer that the graph never states is free."""
        tensor = ref.inferred
        exact = numpy_type(tensor.dtype)
        if exact is not None and exact.kind in "fb":
            return None if exact == array.dtype else str(tensor.dtype)
        if exact is not None and exact.kind in "iu":
            return None if array.dtype.kind in "iu" else str(tensor.dtype)
        # In tract's dialect `scalar` says nothing: a variable takes its type from its file.
        is_known = not self._lowered.dialect.files_decide_types and tensor.type is not None
        return tensor.type if is_known and tensor.type != type_name(array.dtype) else None


def _at_sizes(value: Argument, sizes: Mapping[str, int]) -> Argument:
    if isinstance(value, tuple):
        return same_kind_of_sequence(value, [_at_sizes(item, sizes) for item in value])
    return substitute(value, sizes) if isinstance(value, Poly) else value


def _inferred(argument: object) -> list[Tensor | None]:
    """What the analysis knew of a tensor, or of each item of an array. None stands for a written value."""
    items = argument if type(argument) is tuple else (argument,)
    return [item.inferred if type(item) is TensorRef else None for item in items]


def _has_shape(array: Array, shape: Shape | None) -> bool:
    if shape is None or shape == array.shape:
        return True
    return len(shape) == array.ndim and all(
        extent == real for extent, real in zip(shape, array.shape, strict=True) if type(extent) is int
    )
