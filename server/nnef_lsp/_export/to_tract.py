"""Standard calls in tract's terms: constants, layout and element types. Sliding windows are in `to_tract_windows`."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import zip_longest
from typing import Any

from nnef_lsp._dims import Dim, Poly, product
from nnef_lsp._export.builder import (
    Doubt,
    GraphBuilder,
    Line,
    Rewrite,
    Rewrites,
    flattened,
    pairs,
    type_of,
    with_defaults,
)
from nnef_lsp._export.compounds import COMPOUNDS, Ints, slice_ranges
from nnef_lsp._export.refusal import Refused
from nnef_lsp._export.spelling import Product
from nnef_lsp._export.to_tract_windows import WINDOWS, restated
from nnef_lsp._ir.graph import LITERAL, TensorRef
from nnef_lsp._ops.values import Tensor, Value
from nnef_lsp._targets.obstacles import REDUCTIONS, shape_of

_REWRITES = Rewrites(COMPOUNDS | WINDOWS)
_DATUM_TYPES = {"scalar": "f32", "integer": "i64", "logical": "bool"}
_JOINING = ("concat", "conv", "deconv", "tract_core_gather")
"""Their tensors are not broadcast against each other."""
_COMPARE_EXTENTS = ("slice", "reshape", "concat", "stack", "squeeze", "unstack")


class Tract:
    name = "tract"
    rewrites: Mapping[str, Rewrite] = _REWRITES

    def needs_care(self, graph: GraphBuilder, operation: str, arguments: Mapping[str, Value]) -> bool:
        if operation == "slice" and not set(arguments["stride"]) <= {1, -1}:
            return True
        if operation in _COMPARE_EXTENTS:
            items = flattened(tuple(arguments.values()))
            is_doubted = any(item in graph.doubts for item in items if isinstance(item, TensorRef))
            return is_doubted or any(isinstance(each, Poly) for item in items for each in (item, *shape_of(item)))
        if operation in ("deconv", "debox"):
            return not arguments["padding"]
        return operation == "round" or (operation == "copy" and type(arguments["x"]) is int)

    def doubt(self, graph: GraphBuilder, line: Line) -> Doubt:
        """tract simplifies divisions and minima in its own way, and knows nothing of what the graph requires."""
        tensors = [each for each in flattened(tuple(line.arguments.values())) if isinstance(each, TensorRef)]
        results = flattened(line.result)
        inherited = max((graph.doubts.get(tensor, Doubt.NONE) for tensor in tensors), default=Doubt.NONE)
        formulas = [each for tensor in (*tensors, *results) for each in shape_of(tensor) if isinstance(each, Poly)]
        if not formulas or not tensors:
            return inherited
        keeps_axes = line.operation not in (
            *REDUCTIONS,
            "reshape",
            "transpose",
            "squeeze",
            "unsqueeze",
            "stack",
            "unstack",
        )
        operands = tensors[:1] if line.operation in ("conv", "deconv", "matmul", "linear") else tensors
        axes = (pair for tensor in operands for pair in zip(shape_of(tensor), shape_of(results[0]), strict=False))
        if keeps_axes and any(isinstance(old, Poly) and isinstance(new, int) for old, new in axes):
            return Doubt.NUMBERS_TOO
        aligned = slice(-2 if line.operation in ("matmul", "linear") else 0 if line.operation in _JOINING else None)
        if any(formula.weight for formula in formulas) or _has_unlike_extents(tensors, aligned):
            return max(inherited, Doubt.FORMULAS)
        return inherited


def _has_unlike_extents(tensors: list[TensorRef], axes: slice) -> bool:
    """tract keeps `broadcast(a, b)` for extents that are equal only at the valid sizes."""
    columns = zip_longest(*(shape_of(tensor)[axes] for tensor in tensors), fillvalue=1)
    return any(len(set(column) - {1}) > 1 for column in columns)


def converted(graph: GraphBuilder, value: Value, type: str) -> Value:
    return graph.write_as(Tensor(type, shape_of(value)), "tract_core_cast", input=value, to=_DATUM_TYPES[type])


def _is_doubtful(graph: GraphBuilder, tensor: Value, extent: Dim) -> bool:
    doubt = graph.doubts.get(tensor, Doubt.NONE)
    return doubt is Doubt.NUMBERS_TOO or (isinstance(extent, Poly) and bool(extent.weight or doubt))


def _restated_like(graph: GraphBuilder, tensor: Value, shape: Ints, skipped: int | None = None) -> Value:
    axes = enumerate(zip(shape_of(tensor), shape, strict=True))
    extents = {
        axis: wanted
        for axis, (own, wanted) in axes
        if axis != skipped and (own != wanted or _is_doubtful(graph, tensor, own))
    }
    return restated(graph, tensor, extents)


@_REWRITES.of("constant")
def _constant(graph: GraphBuilder, *, shape: Ints, value: tuple[Value, ...]) -> Value:
    type = graph.generic or "scalar"
    written = shape if len(value) > 1 else (1,) * len(shape)
    nested: Value = value
    for extent in reversed(written):
        nested = tuple(nested[start : start + extent] for start in range(0, len(nested), extent))
    tensor = graph.write_as(Tensor(type, written), LITERAL, value=nested[0])
    tensor = converted(graph, tensor, type) if type == "integer" else tensor
    return tensor if written == shape else graph.call("tile", tensor, repeats=shape)


@_REWRITES.of("cast")
def _cast(graph: GraphBuilder, *, input: Value) -> Value:
    type = graph.generic or "scalar"
    # The standard rounds down, and tract towards zero.
    return converted(
        graph, graph.call("floor", input) if (type_of(input), type) == ("scalar", "integer") else input, type
    )


@_REWRITES.of("select", "copy")
def _with_integer_tensors(graph: GraphBuilder, operation: str, **arguments: Value) -> Value:
    tensors = [converted(graph, each, "integer") if type(each) is int else each for each in arguments.values()]
    return graph.write(operation, *tensors)


@_REWRITES.of("gather")
def _gather(graph: GraphBuilder, **arguments: Value) -> Value:
    return graph.write_as(graph.infer("gather", arguments), "tract_core_gather", **arguments)


@_REWRITES.of("slice")
def _slice(graph: GraphBuilder, *, input: Value, **arguments: Value) -> Value:
    if not arguments["axes"]:
        return input
    if not all(isinstance(step, int) for step in arguments["stride"]):
        raise Refused("tract needs a plain number as a stride, and this depends on a symbol; bind it with `--set`")
    shape = graph.infer("slice", {"input": input, **arguments}).shape
    for axis, low, high, step in slice_ranges(graph, shape_of(input), arguments):
        like = Tensor(
            type_of(input), tuple(shape[at] if at == axis else each for at, each in enumerate(shape_of(input)))
        )
        if abs(step) == 1:
            bounds = {"axes": (axis,), "begin": (low,), "end": (high,), "stride": (step,) if step < 0 else None}
            input = graph.write_as(like, "slice", input=input, **bounds)
        else:
            input = _every(graph, input, like, axis, low if step > 0 else high - 1, step)
    return input


def _every(graph: GraphBuilder, input: Value, like: Tensor, axis: int, first: Any, step: int) -> Value:
    """By `gather`: tract's optimiser moves a stride across other operations, and then fails or picks other items."""
    count = (like.shape or ())[axis]
    counting = graph.write_as(Tensor("integer", (count,)), "tract_core_range", start=0, end=count, step=1)
    places = graph.write_as(
        counting.inferred, "mul", x=converted(graph, counting, "integer"), y=converted(graph, step, "integer")
    )
    if first != 0:
        places = graph.write_as(counting.inferred, "add", x=places, y=converted(graph, first, "integer"))
    return graph.write_as(like, "tract_core_gather", input=input, indices=places, axis=axis)


@_REWRITES.of("reshape")
def _reshape(graph: GraphBuilder, **arguments: Value) -> Value:
    input, start = arguments["input"], arguments["axis_start"]
    like = graph.infer("reshape", arguments)
    old, new = list(shape_of(input)), [graph.simplify(extent) for extent in like.shape]
    if not arguments["shape"]:
        axes = tuple(range(start, start + len(old) - len(new)))
        return graph.call("squeeze", input, axes=axes) if axes else input
    # Axes that stay as they are need no proof.
    start = 0
    while len(new) > 1 and old and old[0] == new[0]:
        del old[0], new[0]
        start += 1
    while len(new) > 1 and old and old[-1] == new[-1]:
        del old[-1], new[-1]
    count = len(old)
    if product(old) != product(new) or any(_is_doubtful(graph, input, each) for each in (*old, *new)):
        outer = shape_of(input)
        merged = Tensor(like.type, (*outer[:start], product(old), *outer[start + count :]))
        if count != 1:
            divided = {at: each for at, each in enumerate(old, start) if isinstance(each, Poly) and each.weight}
            input = restated(graph, input, divided)
            input = graph.write_as(merged, "reshape", input=input, shape=(-1,), axis_start=start, axis_count=count)
        bounds = {"axes": (start,), "begin": (0,), "end": (Product(new),)}
        input, count = graph.write_as(merged, "slice", input=input, **bounds), 1
        if len(new) == 1:
            input.inferred = Tensor(like.type, tuple(map(graph.simplify, like.shape)))
            return input
    return graph.write_as(like, "reshape", input=input, shape=tuple(new), axis_start=start, axis_count=count)


@_REWRITES.of("concat", "stack")
def _join(graph: GraphBuilder, operation: str, *, values: tuple[Value, ...], axis: int) -> Value:
    like = graph.infer(operation, {"values": values, "axis": axis})
    shape = like.shape if operation == "concat" else like.shape[:axis] + like.shape[axis + 1 :]
    skipped = axis if operation == "concat" else None
    values = tuple(
        _restated_like(graph, value, shape, skipped) if isinstance(value, TensorRef) else value for value in values
    )
    return graph.write_as(like, operation, values=values, axis=axis)


@_REWRITES.of("squeeze")
def _squeeze(graph: GraphBuilder, *, input: Value, axes: Ints) -> Value:
    return graph.write(
        "squeeze",
        restated(graph, input, {at: 1 for at in axes if shape_of(input)[at] != 1 or _is_doubtful(graph, input, 1)}),
        axes=axes,
    )


@_REWRITES.of("unstack")
def _unstack(graph: GraphBuilder, *, value: Value, axis: int) -> Value:
    extent = shape_of(value)[axis]
    if isinstance(extent, Poly) or _is_doubtful(graph, value, extent):
        sizes = graph.facts.bounds(extent)
        if sizes[0] is None or sizes[0] != sizes[1]:
            raise Refused("tract cannot `unstack` an axis whose extent is a symbol; bind it with `--set`")
        value = restated(graph, value, {axis: sizes[0]})
    return graph.write("unstack", value, axis=axis)


@_REWRITES.of("pad")
def _pad(graph: GraphBuilder, *, input: Value, padding: Ints, border: str, value: float) -> Value:
    if not all(isinstance(amount, int) for amount in flattened(padding)):
        raise Refused("tract needs plain numbers as padding, and this depends on a symbol; bind it with `--set`")
    grown = pairs((max(before, 0), max(after, 0)) for before, after in padding)
    output: Any = input
    if border == "reflect-even":
        for axis, (before, after) in enumerate(padding):
            output = _mirrored(graph, output, axis, max(before, 0), max(after, 0))
    elif any(flattened(grown)):
        like = graph.infer("pad", with_defaults("pad", (input,), {"padding": grown, "border": border}))
        spelt = "replicated" if border == "replicate" else border
        output = graph.write_as(like, "pad", input=input, padding=grown, border=spelt, value=value)
    for axis, (before, after) in enumerate(padding):
        if min(before, after) < 0:
            output = graph.cut(output, axis, max(-before, 0), shape_of(output)[axis] + min(after, 0))
    return output


def _mirrored(graph: GraphBuilder, tensor: Value, axis: int, before: int, after: int) -> Value:
    extent = shape_of(tensor)[axis]
    if isinstance(extent, int) and max(before, after) > extent:
        raise Refused("tract has no border 'reflect-even', and this padding is too wide to be cut from the input")

    def backwards(low: Any, count: int) -> list[Value]:
        if not count:
            return []
        shape = tuple(count if at == axis else each for at, each in enumerate(shape_of(tensor)))
        bounds = {"axes": (axis,), "begin": (low,), "end": (low + count,), "stride": (-1,)}
        return [graph.write_as(Tensor("scalar", shape), "slice", input=tensor, **bounds)]

    parts = (*backwards(0, before), tensor, *backwards(extent - after, after))
    return graph.write("concat", parts, axis=axis) if len(parts) > 1 else tensor
