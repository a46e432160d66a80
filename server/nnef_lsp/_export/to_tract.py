"""Standard calls in tract's terms: constants, layout and element types. Sliding windows are in `to_tract_windows`."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import cast

import numpy as np
from numpy.typing import NDArray

from nnef_lsp._analysis import Analysis, least_sizes_of_slices
from nnef_lsp._container import TensorHeader
from nnef_lsp._dims import UNKNOWN, Dim, Facts, Poly, product
from nnef_lsp._export.builder import GraphBuilder, Rewrites, TensorLike, pairs
from nnef_lsp._export.refusal import Refused
from nnef_lsp._export.shared_rewrites import COMPOUNDS
from nnef_lsp._export.target import Doubt, Doubts, ExportTarget
from nnef_lsp._export.to_tract_doubts import doubt_after, is_doubtful, restated
from nnef_lsp._export.to_tract_windows import WINDOWS, Padding, fixed_padding
from nnef_lsp._ir.attributes import rule_values, settled
from nnef_lsp._ir.formulas import Factors
from nnef_lsp._ir.graph import LITERAL, Argument, Arguments, Step, TensorRef, argument_shape, argument_type
from nnef_lsp._ops.dialect import TRACT, Dialect
from nnef_lsp._ops.lone_calls import faults_of
from nnef_lsp._ops.nested import tensors_in
from nnef_lsp._ops.releases import NEWEST
from nnef_lsp._ops.tract.operands import with_extent
from nnef_lsp._ops.values import Item, Shape, Tensor
from nnef_lsp._wording import GIVE_A_SIZE

_REWRITES = Rewrites(COMPOUNDS | WINDOWS)
_DATUM_TYPES = {"scalar": "f32", "integer": "i64", "logical": "bool"}
_COMPARE_EXTENTS = ("slice", "reshape", "concat", "stack", "squeeze", "unstack")
"""tract loads these only if it can prove something of their extents."""
_REVERSE_WINDOWS = ("deconv", "debox")
"""tract works out the automatic padding of only some calls of these."""
_NEED_TRACT_CORE = ("nearest_upsample", "multilinear_upsample")
"""tract defines these standard operations by one of its own."""


class TractTarget(ExportTarget):
    """The runtime tract."""

    name = "tract"
    dialect = TRACT
    newest_release = NEWEST
    rewrites = _REWRITES
    defines_its_dialect = True
    keeps_symbols = True
    why_sizes_are_fixed = "tract's variables have fixed shapes"
    calls_custom_operations = False
    orders_inputs_by_statement = True
    output_may_be_input = True

    def rewrites_without_obstacle(self, operation: str, arguments: Arguments, doubts: Doubts) -> bool:
        strides = arguments.get("stride")
        if operation == "slice" and isinstance(strides, tuple) and not set(strides) <= {1, -1}:
            return True
        if operation in _COMPARE_EXTENTS:
            tensors = tensors_in(arguments.values(), TensorRef)
            has_formulas = bool(tensors_in([*arguments.values(), *map(argument_shape, tensors)], Poly))
            return has_formulas or any(tensor in doubts for tensor in tensors)
        if operation in _REVERSE_WINDOWS:
            return not arguments["padding"]
        return operation == "round" or (operation == "copy" and type(arguments["x"]) is int)

    def mended_attributes(self, step: Step, facts: Facts) -> Arguments:
        if step.shipped is None or step.operation not in _REVERSE_WINDOWS or step.arguments["padding"]:
            return {}
        is_refused = any(each.refused_by for each in faults_of(step.shipped, rule_values(step.shipped, step.arguments)))
        padding = fixed_padding(cast(Padding, settled(step, facts)["padding"])) if is_refused else None
        return {"padding": pairs(padding)} if padding and min(map(min, padding)) >= 0 else {}

    def doubt(self, step: Step, doubts: Doubts) -> Doubt:
        return doubt_after(step, doubts)

    def declarations(self, source: Analysis, steps: Sequence[Step], least_sizes: Mapping[str, int]) -> list[str]:
        definitions, is_own = source.definitions, source.dialect is TRACT
        uses_core = any(
            step.operation.startswith("tract_core_") or step.operation in _NEED_TRACT_CORE for step in steps
        )
        # Without a mark of tract's, the export of a standard file would be checked as standard NNEF.
        adds_registry = not is_own or (uses_core and "tract_core" not in definitions.registries)
        fresh = [name for name in least_sizes if not (is_own and name in definitions.symbols)]
        return [
            *(["extension tract_registry tract_core;"] if adds_registry else []),
            *(f"extension tract_symbol {name};" for name in fresh),
            *(f"extension tract_assert {name} >= {least_sizes[name]};" for name in fresh),
        ]

    def assertions(self, source: Analysis, symbols: Collection[str]) -> list[str]:
        least = least_sizes_of_slices(source) if source.dialect is TRACT else {}
        return [f"extension tract_assert {name} >= {size};" for name, size in least.items() if name in symbols]

    def reads_as_stored(self, header: TensorHeader, source: Dialect) -> bool:
        # tract takes a variable's type from its file, and does not mix types.
        return source is TRACT or (header.dtype, header.bits) in (("f32", 32), ("i64", 64)) or header.dtype == "bool"

    def storable(self, array: NDArray[np.generic]) -> NDArray[np.generic]:
        return array.astype(np.float32 if array.dtype.kind == "f" else np.int64)


def _converted(graph: GraphBuilder, value: Argument, type: str) -> TensorRef:
    return graph.write_as(Tensor(type, argument_shape(value)), "tract_core_cast", input=value, to=_DATUM_TYPES[type])


def _restated_like(graph: GraphBuilder, tensor: TensorRef, shape: Shape, skipped: int | None) -> Argument:
    axes = enumerate(zip(argument_shape(tensor), shape, strict=True))
    extents = {
        axis: wanted
        for axis, (own, wanted) in axes
        if axis != skipped and (own != wanted or is_doubtful(graph, tensor, own))
    }
    return restated(graph, tensor, extents)


@_REWRITES.of("constant")
def _constant(graph: GraphBuilder, *, shape: Shape, value: tuple[Item, ...]) -> Argument:
    type = graph.generic or "scalar"
    written = shape if len(value) > 1 else (1,) * len(shape)
    rows: tuple[Argument, ...] = value
    for extent in reversed(written):
        if not isinstance(extent, int):
            raise Refused(f"tract needs plain numbers as the shape of this `constant`; {GIVE_A_SIZE}")
        rows = tuple(rows[start : start + extent] for start in range(0, len(rows), extent))
    tensor = graph.write_as(Tensor(type, written), LITERAL, value=rows[0])
    tensor = _converted(graph, tensor, type) if type == "integer" else tensor
    return tensor if written == shape else graph.call("tile", tensor, repeats=shape)


@_REWRITES.of("cast")
def _cast(graph: GraphBuilder, *, input: TensorLike) -> Argument:
    type = graph.generic or "scalar"
    # The standard rounds down, and tract towards zero.
    rounds = (argument_type(input), type) == ("scalar", "integer")
    return _converted(graph, graph.call("floor", input) if rounds else input, type)


@_REWRITES.of("select", "copy")
def _with_integer_tensors(graph: GraphBuilder, operation: str, **operands: TensorLike) -> Argument:
    tensors = [_converted(graph, each, "integer") if type(each) is int else each for each in operands.values()]
    return graph.write(operation, *tensors)


@_REWRITES.of("gather")
def _gather(graph: GraphBuilder, **arguments: Argument) -> Argument:
    return graph.write_as(graph.infer("gather", arguments), "tract_core_gather", **arguments)


@_REWRITES.of("slice")
def _slice(
    graph: GraphBuilder, *, input: TensorLike, axes: tuple[int, ...], begin: Shape, end: Shape, stride: Shape
) -> Argument:
    if not all(isinstance(step, int) for step in stride):
        raise Refused(f"tract needs a plain number as a stride, and this depends on a symbol; {GIVE_A_SIZE}")
    # Each cut is made on the result of the one before, because an axis may be listed twice.
    for axis, first, stop, step in zip(axes, begin, end, stride or (1,) * len(axes), strict=True):
        if (stop, step) == (0, 1) and not set(stride) <= {1}:
            # Beside other strides this takes nothing. On its own, an `end` of 0 would mean the end of the axis.
            first = stop = argument_shape(input)[axis]
        input = _slice_of_axis(graph, input, axis, first, stop, step)
    return input


def _slice_of_axis(graph: GraphBuilder, input: TensorLike, axis: int, first: Dim, end: Dim, step: Dim) -> TensorRef:
    arguments: Arguments = {"input": input, "axes": (axis,), "begin": (first,), "end": (end,), "stride": (step,)}
    count = (graph.infer("slice", arguments).shape or ())[axis]
    if count is UNKNOWN:
        raise Refused("tract needs the bounds of a `slice` within their axis, and these are not known")
    [first], [end], [step] = (graph.settled("slice", arguments, name) for name in ("begin", "end", "stride"))
    like = Tensor(argument_type(input), with_extent(argument_shape(input), axis, count))
    if step == 1:
        return graph.write_as(like, "slice", input=input, axes=(axis,), begin=(first,), end=(end,))
    if step == -1:
        low = _lowest_taken(graph, first, end, argument_shape(input)[axis], count)
        return _reversed_cut(graph, input, axis, low, first + 1, like)
    return _every(graph, input, axis, first, step, like)


def _lowest_taken(graph: GraphBuilder, first: Dim, end: Dim, extent: Dim, count: Dim) -> Dim:
    """The last item of a backward slice. Its settled `end` counts from the end of the axis if it is negative."""
    _, most = graph.facts.bounds(end)
    # Both forms are right for a negative `end`, but the first has fewer minima.
    return graph.simplify(extent + end + 1 if most is not None and most < 0 else first + 1 - count)


def _reversed_cut(graph: GraphBuilder, input: Argument, axis: int, low: Dim, high: Dim, like: Tensor) -> TensorRef:
    return graph.write_as(like, "slice", input=input, axes=(axis,), begin=(low,), end=(high,), stride=(-1,))


def _every(graph: GraphBuilder, input: Argument, axis: int, first: Dim, step: Dim, like: Tensor) -> TensorRef:
    """A strided slice as a `gather`. tract's optimiser moves a stride, and then fails or picks other items."""
    count = (like.shape or ())[axis]
    vector = Tensor("integer", (count,))
    counting = graph.write_as(vector, "tract_core_range", start=0, end=count, step=1)
    places = graph.write_as(
        vector, "mul", x=_converted(graph, counting, "integer"), y=_converted(graph, step, "integer")
    )
    if first != 0:
        places = graph.write_as(vector, "add", x=places, y=_converted(graph, first, "integer"))
    return graph.write_as(like, "tract_core_gather", input=input, indices=places, axis=axis)


@_REWRITES.of("reshape")
def _reshape(graph: GraphBuilder, *, input: TensorLike, shape: Shape, axis_start: int, axis_count: int) -> Argument:
    like = graph.infer("reshape", {"input": input, "shape": shape, "axis_start": axis_start, "axis_count": axis_count})
    wanted = tuple(map(graph.simplify, like.shape or ()))
    old, new = list(argument_shape(input)), list(wanted)
    if not shape:
        axes = tuple(range(axis_start, axis_start + len(old) - len(new)))
        return graph.call("squeeze", input, axes=axes) if axes else input
    # Axes that stay as they are need no proof.
    start = 0
    while len(new) > 1 and old and old[0] == new[0]:
        del old[0], new[0]
        start += 1
    while len(new) > 1 and old and old[-1] == new[-1]:
        del old[-1], new[-1]
    count = len(old)
    if product(old) != product(new) or any(is_doubtful(graph, input, each) for each in (*old, *new)):
        input, count = _merged(graph, input, range(start, start + count), Factors(new)), 1
        if len(new) == 1:
            input.inferred = Tensor(like.type, wanted)
            return input
    return graph.write_as(like, "reshape", input=input, shape=tuple(new), axis_start=start, axis_count=count)


def _merged(graph: GraphBuilder, tensor: Argument, axes: range, volume: Factors) -> TensorRef:
    """Makes one axis of several, and has tract take `volume` for its extent."""
    shape = argument_shape(tensor)
    extents = shape[axes.start : axes.stop]
    like = Tensor(argument_type(tensor), (*shape[: axes.start], product(extents), *shape[axes.stop :]))
    if len(axes) != 1:
        divided = {at: each for at, each in zip(axes, extents, strict=True) if isinstance(each, Poly) and each.weight}
        tensor = restated(graph, tensor, divided)
        tensor = graph.write_as(like, "reshape", input=tensor, shape=(-1,), axis_start=axes.start, axis_count=len(axes))
    return graph.write_as(like, "slice", input=tensor, axes=(axes.start,), begin=(0,), end=(volume,))


@_REWRITES.of("concat", "stack")
def _join(graph: GraphBuilder, operation: str, *, values: tuple[TensorLike, ...], axis: int) -> Argument:
    like = graph.infer(operation, {"values": values, "axis": axis})
    whole = like.shape or ()
    shape, skipped = (whole, axis) if operation == "concat" else (whole[:axis] + whole[axis + 1 :], None)
    parts = tuple(
        _restated_like(graph, value, shape, skipped) if isinstance(value, TensorRef) else value for value in values
    )
    return graph.write_as(like, operation, values=parts, axis=axis)


@_REWRITES.of("squeeze")
def _squeeze(graph: GraphBuilder, *, input: TensorLike, axes: tuple[int, ...]) -> Argument:
    units = {axis: 1 for axis in axes if argument_shape(input)[axis] != 1 or is_doubtful(graph, input, 1)}
    return graph.write("squeeze", restated(graph, input, units), axes=axes)


@_REWRITES.of("unstack")
def _unstack(graph: GraphBuilder, *, value: TensorLike, axis: int) -> Argument:
    extent = argument_shape(value)[axis]
    if not isinstance(extent, Poly) and not is_doubtful(graph, value, extent):
        return graph.write("unstack", value, axis=axis)
    least, most = graph.facts.bounds(extent)
    if least is None or least != most:
        raise Refused(f"tract cannot `unstack` an axis whose extent is a symbol; {GIVE_A_SIZE}")
    return graph.write("unstack", restated(graph, value, {axis: least}), axis=axis)


@_REWRITES.of("pad")
def _pad(graph: GraphBuilder, *, input: TensorLike, padding: Padding, border: str, value: float) -> Argument:
    amounts = fixed_padding(padding)
    if amounts is None:
        raise Refused(f"tract needs plain numbers as padding, and this depends on a symbol; {GIVE_A_SIZE}")
    grown = [(max(before, 0), max(after, 0)) for before, after in amounts]
    output: Argument = input
    if border == "reflect-even":
        for axis, (before, after) in enumerate(grown):
            output = _mirrored(graph, output, axis, before, after)
    elif any(pair != (0, 0) for pair in grown):
        like = graph.infer("pad", {"input": input, "padding": pairs(grown), "border": border})
        spelt = "replicated" if border == "replicate" else border
        output = graph.write_as(like, "pad", input=input, padding=pairs(grown), border=spelt, value=value)
    for axis, (before, after) in enumerate(amounts):
        if min(before, after) < 0:
            output = graph.cut(output, axis, max(-before, 0), argument_shape(output)[axis] + min(after, 0))
    return output


def _mirrored(graph: GraphBuilder, tensor: Argument, axis: int, before: int, after: int) -> Argument:
    extent = argument_shape(tensor)[axis]
    if isinstance(extent, int) and max(before, after) > extent:
        raise Refused("tract has no border 'reflect-even', and this padding is too wide to be cut from the input")

    def backwards(low: Dim, count: int) -> list[TensorRef]:
        if not count:
            return []
        like = Tensor("scalar", with_extent(argument_shape(tensor), axis, count))
        return [_reversed_cut(graph, tensor, axis, low, low + count, like)]

    parts = (*backwards(0, before), tensor, *backwards(extent - after, after))
    return graph.write("concat", parts, axis=axis) if len(parts) > 1 else tensor
