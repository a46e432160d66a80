"""Calls of tract's dialect in the standard's terms. Every extent is a number by now."""

from __future__ import annotations

from math import prod

from nnef_lsp._dims import Dim
from nnef_lsp._export.builder import GraphBuilder, Rewrites, TensorLike, pairs, standard, standard_family
from nnef_lsp._export.from_tract_layers import LAYERS, as_type, broadcast_to
from nnef_lsp._export.refusal import Refused
from nnef_lsp._ir.graph import LITERAL, Argument, Arguments, TensorRef, argument_shape, argument_type
from nnef_lsp._ops.dialect import KHRONOS, TRACT
from nnef_lsp._ops.element_types import I8, I16, U8, U16
from nnef_lsp._ops.nested import tensors_in
from nnef_lsp._ops.registry import lookup
from nnef_lsp._ops.values import Shape, Tensor
from nnef_lsp._syntax.tree import Type, contains

_READINGS = Rewrites(LAYERS)
"""Each takes `result`, what is known of the call's first result, beside the arguments."""
_UNKNOWN = "depends on the data or on a file that is missing"
_MOST_EXACT = 2**24
"""Scalars hold whole numbers exactly up to here."""
_RENAMED = {"recip": "rcp", "square": "sqr", "tract_core_silu": "silu", "tract_transformers_silu": "silu"}
_RENAMED |= {"tract_core_softmax": "softmax"}
_RENAMED |= {f"tract_core_{name}": name for name in ("tan", "asin", "acos", "atan", "sinh", "cosh")}
_RENAMED |= {f"tract_core_{name}": name for name in ("asinh", "acosh", "atanh")}


def from_tract(graph: GraphBuilder, operation: str, arguments: Arguments, result: Tensor) -> Argument:
    if declared := lookup(operation, TRACT.name):
        arguments = {each.name: arguments.get(each.name) for each in declared.signature.parameters}
        for each in declared.signature.parameters:
            if not contains(each.type, "tensor") and tensors_in([arguments[each.name]], TensorRef):
                raise Refused(f"the standard needs `{each.name}` as a plain value, but it {_UNKNOWN}")
    if operation in _READINGS:
        return _READINGS[operation](graph, result=result, **arguments)
    operation = _RENAMED.get(operation, operation)
    if lookup(operation, KHRONOS.name) is None:
        raise Refused(f"`{operation}` has no equivalent in the standard")
    output = _with_standard_types(graph, operation, arguments)
    if isinstance(output, TensorRef) and result.type == "integer" and argument_type(output) == "scalar":
        # The standard computes on scalars only. tract's division of integers rounds towards zero.
        return as_type(graph, _towards_zero(graph, output) if operation == "div" else output, "integer")
    return output


def _towards_zero(graph: GraphBuilder, tensor: Argument) -> Argument:
    return graph.call("mul", graph.call("sign", tensor), graph.call("floor", graph.call("abs", tensor)))


def _with_standard_types(graph: GraphBuilder, operation: str, arguments: Arguments) -> Argument:
    """In tract, integers and flags take part in arithmetic, and a lone number takes the type of the other operands."""
    types = {parameter.name: _item_type(parameter.type) for parameter in standard(operation).signature.parameters}
    given = {name: value for name, value in arguments.items() if value is not None}
    if given.keys().isdisjoint(types):
        given = dict(zip(types, given.values(), strict=False))
    generics = _items(tuple(value for name, value in given.items() if types.get(name) == "?"))
    common = next((kind for kind in ("scalar", "integer", "logical") if kind in map(argument_type, generics)), "scalar")

    def typed(value: Argument, kind: str | None) -> Argument:
        if kind is None:
            return value
        if isinstance(value, tuple):
            return tuple(typed(item, kind) for item in value)
        return as_type(graph, value, common if kind == "?" else kind)

    return graph.call_with(
        operation, {name: typed(value, types[name]) for name, value in given.items() if name in types}
    )


def _items(value: Argument) -> list[Argument]:
    """The tensors and plain values in an array, at any depth."""
    return [each for item in value for each in _items(item)] if isinstance(value, tuple) else [value]


def _item_type(declared: Type) -> str | None:
    if declared.kind == "array":
        return _item_type(declared.items[0])
    return declared.items[0].kind if declared.kind == "tensor" and declared.items else None


def _known_shape(result: Tensor) -> tuple[int, ...]:
    if result.shape is None:
        raise Refused(f"the shape of this result {_UNKNOWN}")
    return tuple(map(_known_extent, result.shape))


def _known_extent(extent: Dim) -> int:
    if not isinstance(extent, int):
        raise Refused(f"the shape of this result {_UNKNOWN}")
    return extent


@_READINGS.of(LITERAL)
def _literal(graph: GraphBuilder, *, result: Tensor, value: Argument) -> Argument:
    return literal(graph, result, value)


def literal(graph: GraphBuilder, result: Tensor, value: Argument | None) -> Argument:
    """The tensor that a number, or an array of numbers or tensors, stands for."""
    if isinstance(value, TensorRef):
        return value
    if isinstance(value, tuple) and tensors_in(value, TensorRef):
        inner = Tensor(result.type, _known_shape(result)[1:])
        return graph.call("stack", tuple(literal(graph, inner, item) for item in value), axis=0)
    items = [] if value is None else _items(value)
    if not items:
        raise Refused("this array is empty, and the standard's tensors cannot be")
    type = result.type or argument_type(items[0])
    if type == "string":
        raise Refused("the standard has no tensors of strings")
    return graph.constant(_known_shape(result), [as_type(graph, item, type) for item in items], type)


@_READINGS.of("external", "tract_core_external", "variable")
def _source(graph: GraphBuilder, operation: str, *, result: Tensor, **arguments: Argument) -> Argument:
    if result.type == "string" or (result.dtype and result.dtype.quantisation):
        raise Refused(f"the standard has no tensors of `{result.dtype}`")
    given = {**arguments, "shape": _known_shape(result)}
    return graph.call_with(operation.removeprefix("tract_core_"), given, result.type or "scalar")


@_READINGS.of("copy")
def _copy(graph: GraphBuilder, *, result: Tensor, x: TensorLike) -> Argument:
    return x


@_READINGS.of("tract_core_cast")
def _cast(graph: GraphBuilder, *, result: Tensor, input: TensorLike, to: str | None) -> Argument:
    if result.type in (None, "string") or (result.dtype and result.dtype.quantisation):
        raise Refused(f"the standard has no tensors of `{to}`")
    if result.dtype in (U8, I8, U16, I16) and argument_type(input) != "logical":
        raise Refused(f"the standard has one type of integer, and cannot narrow a value to `{to}`")
    # tract rounds towards zero, and the standard down.
    rounds = (argument_type(input), result.type) == ("scalar", "integer")
    return as_type(graph, _towards_zero(graph, input) if rounds else input, str(result.type))


@_READINGS.of("round")
def _round(graph: GraphBuilder, *, result: Tensor, x: TensorLike) -> Argument:
    return graph.call("mul", graph.call("sign", x), graph.call("round", graph.call("abs", x)))


@_READINGS.of("elu")
def _elu(graph: GraphBuilder, *, result: Tensor, x: TensorLike, **ignored: Argument) -> Argument:
    return graph.call("elu", x)


@_READINGS.of("tract_core_range")
def _range(graph: GraphBuilder, *, result: Tensor, start: TensorLike, step: TensorLike, end: TensorLike) -> Argument:
    first, stride = _number(start), _number(step)
    type = result.type or "integer"
    values = [as_type(graph, first + index * stride, type) for index in range(_known_shape(result)[0])]
    return graph.constant([len(values)], values, type)


def _number(value: TensorLike) -> int | float:
    items = value.inferred.items if isinstance(value, TensorRef) else (value,)
    if not items or not isinstance(items[0], int | float):
        raise Refused(f"the standard needs the bounds here as plain values, but one {_UNKNOWN}")
    return items[0]


@_READINGS.of("reshape", "squeeze", "unsqueeze")
def _reshape(
    graph: GraphBuilder, operation: str, *, result: Tensor, input: TensorLike, axes: tuple[int, ...] = (), **_: Argument
) -> Argument:
    if axes and len(set(axes)) == len(axes):
        return graph.call(operation, input, axes=tuple(sorted(axes)))
    return graph.reshape(input, _known_shape(result))


@_READINGS.of("tract_core_broadcast")
def _broadcast(graph: GraphBuilder, *, result: Tensor, input: TensorLike, shape: Shape) -> Argument:
    return broadcast_to(graph, input, _known_shape(result))


@_READINGS.of("slice")
def _slice(
    graph: GraphBuilder,
    *,
    result: Tensor,
    input: TensorLike,
    axes: tuple[int, ...],
    begin: tuple[int, ...],
    end: tuple[int, ...],
    stride: tuple[int, ...],
) -> Argument:
    output: Argument = input
    for axis, first, last, step in zip(axes, begin, end, stride or (1,) * len(axes), strict=False):
        low, high, _ = slice(first, None if last == 0 != first else last).indices(
            _known_extent(argument_shape(output)[axis])
        )
        output = _every(graph, output, axis, low, high, step)
    return output


@_READINGS.of("tract_core_dyn_slice")
def _dyn_slice(
    graph: GraphBuilder,
    *,
    result: Tensor,
    input: TensorLike,
    start: TensorLike,
    end: TensorLike,
    axis: int,
    **_: Argument,
) -> Argument:
    return _every(graph, input, axis, int(_number(start)), int(_number(end)), 1)


@_READINGS.of("tract_core_downsample")
def _downsample(
    graph: GraphBuilder, *, result: Tensor, input: TensorLike, axis: int, stride: int, modulo: int
) -> Argument:
    return _every(graph, input, axis, modulo, _known_extent(argument_shape(input)[axis]), stride)


def _every(graph: GraphBuilder, input: Argument, axis: int, low: int, high: int, step: int) -> Argument:
    """tract cuts `low:high` and then strides over the cut, from its end for a negative step."""
    extent = argument_shape(input)[axis]
    if low >= high:
        raise Refused("this slice is empty, and the standard's tensors cannot be")
    if (low, high, step) == (0, extent, 1):
        return input
    begin, end = (low, high) if step > 0 else (high - 1, low - 1 if low else -extent - 1)
    return graph.call("slice", input, axes=(axis,), begin=(begin,), end=(end,), stride=(step,) if step != 1 else ())


@_READINGS.of("tract_core_gather")
def _gather(
    graph: GraphBuilder, *, result: Tensor, input: TensorLike, indices: TensorLike, axis: int, **_: Argument
) -> Argument:
    places = _from_the_start(graph, indices, _known_extent(argument_shape(input)[axis]))
    return graph.call("gather", input, places, axis=axis)


@_READINGS.of("tract_core_gather_elements")
def _gather_elements(
    graph: GraphBuilder, *, result: Tensor, input: TensorLike, indices: TensorLike, axis: int
) -> Argument:
    """Works out where each item lies in the flattened input."""
    extents, picked = tuple(map(_known_extent, argument_shape(input))), _known_shape(result)
    if prod(extents) > _MOST_EXACT:
        raise Refused(f"the standard's scalars cannot number more than {_MOST_EXACT:,} items exactly")
    positions = as_type(graph, _from_the_start(graph, indices, extents[axis]), "scalar")
    places = graph.call("mul", positions, float(prod(extents[axis + 1 :])))
    for other, count in enumerate(picked):
        if other != axis and count > 1:
            shape, stride = [1] * len(picked), prod(extents[other + 1 :])
            shape[other] = count
            places = graph.call("add", places, graph.constant(shape, [float(at * stride) for at in range(count)]))
    return graph.call("gather", graph.reshape(input, (prod(extents),)), as_type(graph, places, "integer"), axis=0)


def _from_the_start(graph: GraphBuilder, indices: TensorLike, extent: int) -> Argument:
    """tract counts a negative index from the end, and the standard has none."""
    items = indices.inferred.items if isinstance(indices, TensorRef) else (indices,)
    known = [index for index in items or () if isinstance(index, int)]
    if items is not None and len(known) == len(items):
        return graph.constant(argument_shape(indices), [index % extent for index in known], "integer")
    numbers = as_type(graph, indices, "scalar")
    wrapped = as_type(graph, graph.call("add", numbers, float(extent)), "integer")
    return graph.call("select", graph.call("lt", numbers, 0.0), wrapped, indices)


@_READINGS.of("tract_core_trilu")
def _triangle(graph: GraphBuilder, *, result: Tensor, input: TensorLike, k: TensorLike, upper: bool) -> Argument:
    *batch, rows, columns = map(_known_extent, argument_shape(input))
    ones = [1] * len(batch)
    row = graph.constant([*ones, rows, 1], map(float, range(rows)))
    column = graph.constant([*ones, 1, columns], map(float, range(columns)))
    kept = graph.call("ge" if upper else "le", graph.call("sub", column, row), as_type(graph, k, "scalar"))
    return graph.call("select", kept, input, as_type(graph, 0, argument_type(input)))


@_READINGS.of("matmul", "linear")
def _product(graph: GraphBuilder, operation: str, *, result: Tensor, **arguments: Argument) -> Argument:
    # The Khronos executor reads past the end of an operand whose batch is broadcast.
    batch = _known_shape(result)[:-2]
    for name in ("A", "B") if operation == "matmul" else ("input", "filter"):
        shape = (*batch, *argument_shape(arguments[name])[-2:])
        arguments[name] = broadcast_to(graph, as_type(graph, arguments[name], "scalar"), shape)
    return as_type(graph, graph.call_with(operation, arguments), result.type or "scalar")


@_READINGS.of("pad")
def _pad(graph: GraphBuilder, *, result: Tensor, border: str, **others: Argument) -> Argument:
    arguments = {**others, "border": "replicate" if border == "replicated" else border}
    return as_type(graph, _with_standard_types(graph, "pad", arguments), result.type or "scalar")


@_READINGS.of("conv", "deconv")
def _convolution(
    graph: GraphBuilder,
    operation: str,
    *,
    result: Tensor,
    filter: TensorLike,
    bias: TensorLike,
    groups: Dim,
    output_shape: Shape = (),
    **others: Argument,
) -> Argument:
    outputs, inputs, *size = argument_shape(filter)
    groups = groups or outputs
    row = graph.bias_as_row(as_type(graph, bias, "scalar"))
    arguments = {**others, "filter": filter, "bias": row, "groups": groups}
    if operation == "deconv":
        if groups == 1:
            arguments["filter"] = graph.transpose(filter, [1, 0])
        else:
            grouped = graph.transpose(graph.reshape(filter, [groups, outputs // groups, inputs, *size]), [0, 2, 1])
            arguments["filter"] = graph.reshape(grouped, [groups * inputs, outputs // groups, *size])
        arguments["output_shape"] = _known_shape(result) if len(output_shape) == len(size) else ()
    return graph.call_with(operation, arguments)


@_READINGS.of(*standard_family("pool", "local-normalization"))
def _pool(
    graph: GraphBuilder,
    operation: str,
    *,
    result: Tensor,
    size: Shape,
    padding: tuple[tuple[Dim, Dim], ...] = (),
    **others: Argument,
) -> Argument:
    """tract ignores the window on axes 0 and 1, and leaves the padding out of a maximum."""
    arguments = {**others, "size": (1, 1, *size[2:]), "padding": padding and pairs([(0, 0), (0, 0), *padding[2:]])}
    if operation == "max_pool":
        arguments["border"] = "ignore"
    return graph.call_with(operation, arguments)


@_READINGS.of("max_pool_with_index")
def _pool_with_index(graph: GraphBuilder, **arguments: Argument) -> Argument:
    raise Refused("in tract, the index of `max_pool_with_index` counts in the input; in the standard, in the window")


@_READINGS.of("debox")
def _debox(graph: GraphBuilder, *, result: Tensor, **arguments: Argument) -> Argument:
    return graph.call_with("debox", {**arguments, "normalize": False})


@_READINGS.of("tract_core_resize")
def _resize(
    graph: GraphBuilder,
    *,
    result: Tensor,
    input: TensorLike,
    coord_transformer: str,
    interpolator: str,
    nearest_mode: str,
    **_: Argument,
) -> Argument:
    old, new = argument_shape(input), _known_shape(result)
    factor = tuple(large // small for small, large in zip(old[2:], new[2:], strict=True))
    if graph.infer("nearest_upsample", {"input": input, "factor": factor}).shape == new:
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
