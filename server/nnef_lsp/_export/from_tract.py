"""Calls of tract's dialect in the standard's terms. Every extent is a number by now."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from nnef_lsp._export.builder import GraphBuilder, Rewrites, flattened, map_items, pairs, type_of, with_defaults
from nnef_lsp._export.compounds import Ints
from nnef_lsp._export.from_tract_layers import LAYERS, as_type, broadcast_to
from nnef_lsp._export.refusal import Refused
from nnef_lsp._ir.graph import LITERAL, TensorRef
from nnef_lsp._ops.element_types import I8, I16, U8, U16
from nnef_lsp._ops.registry import lookup
from nnef_lsp._ops.signature import Parameter
from nnef_lsp._ops.values import Tensor, Value
from nnef_lsp._syntax.tree import Group, Type
from nnef_lsp._targets.obstacles import LOCAL_NORMALIZATIONS, POOLS, shape_of

_READINGS = Rewrites(LAYERS)
"""Each takes `result`, what is known of the call's first result, beside the arguments."""
_UNKNOWN = "depends on the data or on a file that is missing"
_RENAMED = {"recip": "rcp", "square": "sqr", "tract_core_silu": "silu", "tract_transformers_silu": "silu"}
_RENAMED |= {"tract_core_softmax": "softmax"}
_RENAMED |= {f"tract_core_{name}": name for name in ("tan", "asin", "acos", "atan", "sinh", "cosh")}
_RENAMED |= {f"tract_core_{name}": name for name in ("asinh", "acosh", "atanh")}


def from_tract(graph: GraphBuilder, operation: str, arguments: Mapping[str, Value], result: Tensor) -> Value:
    declared = lookup(operation, "tract")
    if declared:
        arguments = {each.name: _conformed(arguments.get(each.name), each) for each in declared.signature.parameters}
    if operation in _READINGS:
        return _READINGS[operation](graph, result=result, **arguments)
    operation = _RENAMED.get(operation, operation)
    if lookup(operation, "khronos") is None:
        raise Refused(f"`{operation}` has no equivalent in the standard")
    output = _with_standard_types(graph, operation, arguments)
    if isinstance(output, TensorRef) and result.type == "integer" and type_of(output) == "scalar":
        # The standard computes on scalars only. tract's division of integers rounds towards zero.
        if operation == "div":
            output = graph.call("mul", graph.call("sign", output), graph.call("floor", graph.call("abs", output)))
        return as_type(graph, output, "integer")
    return output


def _conformed(value: Value, parameter: Parameter) -> Value:
    """tract takes a lone value for an array, an array for a pair, and one kind of number for another."""

    def conform(value: Value, declared: Type) -> Value:
        if value is None or declared.kind == "tensor":
            return value
        if isinstance(value, TensorRef) and not (declared.items and declared.items[0].kind == "tensor"):
            raise Refused(f"the standard needs `{parameter.name}` as a plain value, but it {_UNKNOWN}")
        if declared.kind == "array":
            return tuple(conform(item, declared.items[0]) for item in (value if isinstance(value, tuple) else [value]))
        if declared.kind == "tuple":
            return Group(conform(item, kind) for item, kind in zip(value, declared.items, strict=False))
        convert: Any = {"scalar": float, "logical": bool, "integer": int}.get(declared.kind)
        return convert(value) if convert and isinstance(value, int | float) else value

    return conform(value, parameter.type)


def _with_standard_types(graph: GraphBuilder, operation: str, arguments: Mapping[str, Value]) -> Value:
    """In tract, integers and flags take part in arithmetic, and a lone number adopts the type of its company."""
    standard = lookup(operation, "khronos")
    assert standard is not None
    given = {name: value for name, value in arguments.items() if value is not None}
    if given.keys().isdisjoint(parameter.name for parameter in standard.signature.parameters):
        given = dict(zip((each.name for each in standard.signature.parameters), given.values(), strict=False))
    types = {parameter.name: _item_type(parameter.type) for parameter in standard.signature.parameters}
    generics = flattened(tuple(value for name, value in given.items() if types.get(name) == "?"))
    common = next((kind for kind in ("scalar", "integer", "logical") if kind in map(type_of, generics)), "scalar")

    def typed(value: Value, kind: str | None) -> Value:
        return map_items(value, lambda item: as_type(graph, item, common if kind == "?" else kind)) if kind else value

    return graph.call(operation, **{name: typed(value, types[name]) for name, value in given.items() if name in types})


def _item_type(declared: Type) -> str | None:
    if declared.kind == "array":
        return _item_type(declared.items[0])
    return declared.items[0].kind if declared.kind == "tensor" and declared.items else None


def _known_shape(result: Tensor) -> Ints:
    if result.shape is None or not all(isinstance(extent, int) for extent in result.shape):
        raise Refused(f"the shape of this result {_UNKNOWN}")
    return result.shape


@_READINGS.of(LITERAL)
def literal(graph: GraphBuilder, *, result: Tensor, value: Value) -> Value:
    items = flattened(value)
    if not any(isinstance(item, TensorRef) for item in items):
        type = result.type or type_of(items[0])
        if type == "string":
            raise Refused("the standard has no tensors of strings")
        return graph.constant(_known_shape(result), [as_type(graph, item, type) for item in items], type)
    if isinstance(value, TensorRef):
        return value
    inner = Tensor(result.type, _known_shape(result)[1:])
    return graph.call("stack", tuple(literal(graph, result=inner, value=item) for item in value), axis=0)


@_READINGS.of("external", "tract_core_external", "variable")
def _source(graph: GraphBuilder, operation: str, *, result: Tensor, **arguments: Value) -> Value:
    if result.type == "string" or (result.dtype and result.dtype.quantisation):
        raise Refused(f"the standard has no tensors of `{result.dtype}`")
    label = {"label": arguments["label"]} if operation == "variable" else {}
    name = operation.removeprefix("tract_core_")
    return graph.call(name, shape=_known_shape(result), generic=result.type or "scalar", **label)


@_READINGS.of("copy")
def _copy(graph: GraphBuilder, *, result: Tensor, x: Value) -> Value:
    return x


@_READINGS.of("tract_core_cast")
def _cast(graph: GraphBuilder, *, result: Tensor, input: Value, to: str | None) -> Value:
    if result.type in (None, "string") or (result.dtype and result.dtype.quantisation):
        raise Refused(f"the standard has no tensors of `{to}`")
    if result.dtype in (U8, I8, U16, I16) and type_of(input) != "logical":
        raise Refused(f"the standard has one type of integer, and cannot narrow a value to `{to}`")
    if (type_of(input), result.type) == ("scalar", "integer"):
        # tract rounds towards zero, and the standard down.
        input = graph.call("mul", graph.call("sign", input), graph.call("floor", graph.call("abs", input)))
    return as_type(graph, input, str(result.type))


@_READINGS.of("round")
def _round(graph: GraphBuilder, *, result: Tensor, x: Value) -> Value:
    return graph.call("mul", graph.call("sign", x), graph.call("round", graph.call("abs", x)))


@_READINGS.of("elu")
def _elu(graph: GraphBuilder, *, result: Tensor, x: Value, **ignored: Value) -> Value:
    return graph.call("elu", x)


@_READINGS.of("tract_core_range")
def _range(graph: GraphBuilder, *, result: Tensor, start: Value, step: Value, end: Value) -> Value:
    first, stride = _number(start), _number(step)
    type = result.type or "integer"
    values = [as_type(graph, first + index * stride, type) for index in range(_known_shape(result)[0])]
    return graph.constant([len(values)], values, type)


def _number(value: Value) -> Any:
    items = value.inferred.items if isinstance(value, TensorRef) else [value]
    if not items or not isinstance(items[0], int | float):
        raise Refused(f"the standard needs the bounds here as plain values, but one {_UNKNOWN}")
    return items[0]


@_READINGS.of("reshape", "squeeze", "unsqueeze")
def _reshape(graph: GraphBuilder, operation: str, *, result: Tensor, input: Value, **arguments: Value) -> Value:
    axes = arguments.get("axes", ())
    if axes and len(set(axes)) == len(axes):
        return graph.call(operation, input, axes=tuple(sorted(axes)))
    return graph.reshape(input, _known_shape(result))


@_READINGS.of("tract_core_broadcast")
def _broadcast(graph: GraphBuilder, *, result: Tensor, input: Value, shape: Ints) -> Value:
    return broadcast_to(graph, input, _known_shape(result))


@_READINGS.of("slice")
def _slice(
    graph: GraphBuilder, *, result: Tensor, input: Value, axes: Ints, begin: Ints, end: Ints, stride: Ints
) -> Value:
    for axis, first, last, step in zip(axes, begin, end, stride or (1,) * len(axes), strict=False):
        low, high, _ = slice(first, None if last == 0 != first else last).indices(shape_of(input)[axis])
        input = _every(graph, input, axis, low, high, step)
    return input


@_READINGS.of("tract_core_dyn_slice")
def _dyn_slice(
    graph: GraphBuilder, *, result: Tensor, input: Value, start: Value, end: Value, axis: int, **_: Value
) -> Value:
    return _every(graph, input, axis, _number(start), _number(end), 1)


@_READINGS.of("tract_core_downsample")
def _downsample(graph: GraphBuilder, *, result: Tensor, input: Value, axis: int, stride: int, modulo: int) -> Value:
    return _every(graph, input, axis, modulo, shape_of(input)[axis], stride)


def _every(graph: GraphBuilder, input: Value, axis: int, low: int, high: int, step: int) -> Value:
    """tract cuts `low:high` and then strides over the cut, from its end for a negative step."""
    extent = shape_of(input)[axis]
    if low >= high:
        raise Refused("this slice is empty, and the standard's tensors cannot be")
    if (low, high, step) == (0, extent, 1):
        return input
    begin, end = (low, high) if step > 0 else (high - 1, low - 1 if low else -extent - 1)
    return graph.call("slice", input, axes=(axis,), begin=(begin,), end=(end,), stride=(step,) if step != 1 else ())


@_READINGS.of("tract_core_gather")
def _gather(graph: GraphBuilder, *, result: Tensor, input: Value, indices: Value, axis: int, **_: Value) -> Value:
    # tract counts a negative index from the end. Scalars hold an index exactly up to 2**24.
    extent = shape_of(input)[axis]
    known = indices.inferred.items if isinstance(indices, TensorRef) else (indices,)
    if known is not None and all(isinstance(index, int) for index in known):
        places = graph.constant(shape_of(indices), [index % extent for index in known], "integer")
    else:
        numbers = as_type(graph, indices, "scalar")
        wrapped = as_type(graph, graph.call("add", numbers, float(extent)), "integer")
        places = graph.call("select", graph.call("lt", numbers, 0.0), wrapped, indices)
    return graph.call("gather", input, places, axis=axis)


@_READINGS.of("tract_core_trilu")
def _triangle(graph: GraphBuilder, *, result: Tensor, input: Value, k: Value, upper: bool) -> Value:
    *batch, rows, columns = shape_of(input)
    ones = [1] * len(batch)
    row = graph.constant([*ones, rows, 1], map(float, range(rows)))
    column = graph.constant([*ones, 1, columns], map(float, range(columns)))
    kept = graph.call("ge" if upper else "le", graph.call("sub", column, row), as_type(graph, k, "scalar"))
    return graph.call("select", kept, input, as_type(graph, 0, type_of(input)))


@_READINGS.of("matmul", "linear")
def _product(graph: GraphBuilder, operation: str, *, result: Tensor, **arguments: Value) -> Value:
    # The Khronos executor reads past the end of an operand whose batch is broadcast.
    left, right = (
        broadcast_to(
            graph,
            as_type(graph, arguments[name], "scalar"),
            (*_known_shape(result)[:-2], *shape_of(arguments[name])[-2:]),
        )
        for name in (("A", "B") if operation == "matmul" else ("input", "filter"))
    )
    rest = {name: value for name, value in arguments.items() if name.startswith("transpose") or name == "bias"}
    return as_type(graph, graph.call(operation, left, right, **rest), result.type or "scalar")


@_READINGS.of("pad")
def _pad(graph: GraphBuilder, *, result: Tensor, border: str, **arguments: Value) -> Value:
    changed = arguments | {"border": "replicate" if border == "replicated" else border}
    return as_type(graph, _with_standard_types(graph, "pad", changed), result.type or "scalar")


@_READINGS.of("conv", "deconv")
def _convolution(graph: GraphBuilder, operation: str, *, result: Tensor, **arguments: Value) -> Value:
    filter, bias = arguments["filter"], as_type(graph, arguments["bias"], "scalar")
    outputs, inputs, *size = shape_of(filter)
    groups = arguments["groups"] or outputs
    channels = [extent for extent in shape_of(bias) if extent != 1]
    changes = {"groups": groups, "bias": graph.reshape(bias, [1, *channels] * len(channels))}
    if operation == "deconv":
        if groups == 1:
            changes["filter"] = graph.transpose(filter, [1, 0])
        else:
            grouped = graph.transpose(graph.reshape(filter, [groups, outputs // groups, inputs, *size]), [0, 2, 1])
            changes["filter"] = graph.reshape(grouped, [groups * inputs, outputs // groups, *size])
        changes["output_shape"] = _known_shape(result) if len(arguments["output_shape"]) == len(size) else ()
    return graph.call(operation, **(arguments | changes))


@_READINGS.of(*POOLS, *LOCAL_NORMALIZATIONS)
def _pool(graph: GraphBuilder, operation: str, *, result: Tensor, **arguments: Value) -> Value:
    arguments["size"] = (1, 1, *arguments["size"][2:])
    if arguments.get("padding"):
        arguments["padding"] = (*pairs([(0, 0)] * 2), *arguments["padding"][2:])
    if operation == "max_pool":
        arguments["border"] = "ignore"
    return graph.call(operation, **arguments)


@_READINGS.of("max_pool_with_index")
def _pool_with_index(graph: GraphBuilder, **arguments: Value) -> Value:
    raise Refused("in tract, the index of `max_pool_with_index` counts in the input; in the standard, in the window")


@_READINGS.of("debox")
def _debox(graph: GraphBuilder, *, result: Tensor, **arguments: Value) -> Value:
    arguments["normalize"] = False
    return graph.call("debox", **arguments)


@_READINGS.of("tract_core_resize")
def _resize(
    graph: GraphBuilder,
    *,
    result: Tensor,
    input: Value,
    coord_transformer: str,
    interpolator: str,
    nearest_mode: str,
    **_: Value,
) -> Value:
    old, new = shape_of(input), _known_shape(result)
    factor = tuple(large // small for small, large in zip(old[2:], new[2:], strict=True))
    if graph.infer("nearest_upsample", with_defaults("nearest_upsample", (input,), {"factor": factor})).shape == new:
        method = {"half_pixel": "symmetric", "asymmetric": "asymmetric", "align_corners": "aligned"}.get(
            coord_transformer
        )
        if interpolator == "linear" and method:
            return graph.call("multilinear_upsample", input, factor=factor, method=method)
        repeats = (method, nearest_mode) == ("asymmetric", "floor") or (
            method == "symmetric" and "round" in nearest_mode
        )
        if interpolator == "nearest" and repeats:
            return graph.call("nearest_upsample", input, factor=factor)
    raise Refused("the standard resizes only spatial axes, by whole factors, by repeating items or linearly")
