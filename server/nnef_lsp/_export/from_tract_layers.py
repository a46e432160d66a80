"""tract's fused layers and products, spelt out in standard operations.

One that has an NNEF body becomes that body. Those written here depend on ranks, extents or element types.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping
from functools import partial

from nnef_lsp._dims import product
from nnef_lsp._export.bodies import expand_body
from nnef_lsp._export.builder import GraphBuilder, Rewrites
from nnef_lsp._export.refusal import Refused
from nnef_lsp._ir.graph import Argument, TensorRef, argument_shape, argument_type
from nnef_lsp._ops.dialect import KHRONOS, TRACT
from nnef_lsp._ops.nested import tensors_in
from nnef_lsp._ops.registry import lookup, operations_of
from nnef_lsp._ops.values import Shape, Tensor
from nnef_lsp._syntax.tree import Group

LAYERS = Rewrites()
ERF_ERROR = "2e-7"
"""A bound on the absolute error of the body of `tract_core_erf`, in single precision."""

_COMPOUNDS = {
    operation.name: operation
    for operation in operations_of(TRACT.name)
    if operation.definition and not lookup(operation.name, KHRONOS.name)
}
_COMPOUNDS |= {
    "tract_transformers_gelu_approx": _COMPOUNDS["tract_core_gelu_approx"],
    "tract_transformers_rms_norm": _COMPOUNDS["tract_core_rms_norm"],
    "tract_onnx_is_nan": _COMPOUNDS["tract_core_is_nan"],
}
"""tract's own operations that have a body. An older name shares that of today's name."""


_CONVERSIONS: Mapping[str, Callable[[float], Argument]] = {"scalar": float, "integer": int, "logical": bool}


def as_type(graph: GraphBuilder, value: Argument, type: str) -> Argument:
    """Converts a tensor, or a number or flag that stands for one."""
    if not isinstance(value, TensorRef):
        return _CONVERSIONS[type](value) if isinstance(value, int | float) else value
    if argument_type(value) == type:
        return value
    if type == "logical":
        return graph.call("ne", as_type(graph, value, "scalar"), 0.0)
    return graph.call("cast", value, generic=type)


def _from_the_right(graph: GraphBuilder, tensor: Argument, rank: int) -> Argument:
    """Adds leading axes, for the few operations in which tract lines up the last ones."""
    return graph.reshape(tensor, (1,) * (rank - len(argument_shape(tensor))) + argument_shape(tensor))


def broadcast_to(graph: GraphBuilder, tensor: Argument, shape: Shape) -> Argument:
    tensor = _from_the_right(graph, tensor, len(shape))
    repeats = tuple(wanted // own for own, wanted in zip(argument_shape(tensor), shape, strict=True))
    return tensor if set(repeats) <= {1} else graph.call("tile", tensor, repeats=repeats)


def _parts(graph: GraphBuilder, tensor: Argument, count: int) -> list[TensorRef]:
    """Cuts the last axis into equal parts."""
    parts = graph.call("split", tensor, axis=len(argument_shape(tensor)) - 1, ratios=(1,) * count)
    return tensors_in([parts], TensorRef)


def _sizes(tensor: Argument) -> list[int]:
    """The extents as numbers, which they are once the symbols are bound, unless they depend on the data."""
    shape = argument_shape(tensor)
    sizes = [extent for extent in shape if isinstance(extent, int)]
    if len(sizes) < len(shape):
        raise Refused("the standard needs plain numbers for the extents of this operand")
    return sizes


@LAYERS.of(*_COMPOUNDS)
def _by_body(graph: GraphBuilder, operation: str, *, result: Tensor, **arguments: Argument) -> Argument:
    return expand_body(graph, _COMPOUNDS[operation], arguments)


@LAYERS.of("tract_core_erf", "tract_onnx_erf")
def _erf(graph: GraphBuilder, operation: str, *, result: Tensor, x: Argument) -> Argument:
    graph.approximations.add(f"The standard has no `erf`. The formula in its place has an error below {ERF_ERROR}.")
    return expand_body(graph, _COMPOUNDS["tract_core_erf"], {"x": as_type(graph, x, "scalar")})


@LAYERS.of("tract_core_xor", "tract_core_bitxor", "tract_core_bitand", "tract_core_bitor", "tract_core_bitnot")
def _logic(graph: GraphBuilder, operation: str, *, result: Tensor, **operands: Argument) -> Argument:
    if result.type != "logical":
        raise Refused(f"on integers, `{operation}` has no equivalent in the standard")
    if operation in ("tract_core_xor", "tract_core_bitxor"):
        return expand_body(graph, _COMPOUNDS["tract_core_xor"], operands)
    return graph.call(operation.removeprefix("tract_core_bit"), *operands.values())


@LAYERS.of("tract_core_scaled_rms_norm")
def _scaled_rms_norm(
    graph: GraphBuilder, *, input: Argument, scale: Argument, axis: int, eps: float, **_: object
) -> Argument:
    output = expand_body(graph, _COMPOUNDS["tract_core_rms_norm"], {"input": input, "axis": axis, "eps": eps})
    return graph.call("mul", output, _from_the_right(graph, scale, axis + 1))


@LAYERS.of("tract_transformers_apply_rope")
def _rope(graph: GraphBuilder, *, result: Tensor, input: Argument, cos: Argument, sin: Argument) -> Argument:
    rank = len(argument_shape(input))
    first, second = _parts(graph, input, 2)
    turned = graph.call("concat", (graph.call("neg", second), first), axis=rank - 1)
    straight = graph.call("mul", input, _from_the_right(graph, cos, rank))
    return graph.call("add", straight, graph.call("mul", turned, _from_the_right(graph, sin, rank)))


@LAYERS.of("tract_transformers_scaled_masked_softmax")
def _masked_softmax(
    graph: GraphBuilder,
    *,
    input: Argument,
    mask: Argument | None,
    scale: float,
    post_softmax_mask: bool | None = None,
    **_: object,
) -> Argument:
    rank = len(argument_shape(input))
    scores = graph.call("mul", input, scale)
    if mask is not None:
        mask = _from_the_right(graph, mask, rank)
        is_flags = argument_type(mask) == "logical"
        scores = graph.call("select", mask, scores, -math.inf) if is_flags else graph.call("add", scores, mask)
    weights = graph.call("softmax", scores, axes=(rank - 1,))
    if post_softmax_mask and mask is not None:
        return graph.call("select", as_type(graph, mask, "logical"), weights, 0.0)
    return weights


@LAYERS.of("tract_transformers_sdpa")
def _attention(
    graph: GraphBuilder,
    *,
    q: Argument,
    k: Argument,
    v: Argument,
    mask: Argument | None,
    scale: float | None,
    is_causal: bool,
    **_: object,
) -> Argument:
    if len(argument_shape(q)) == 4:
        k, v = (_with_heads(graph, each, _sizes(q)[1]) for each in (k, v))
    scores = graph.call("matmul", q, k, transposeB=True)
    if is_causal:
        queries, keys = _sizes(scores)[-2:]
        places = graph.constant([queries, 1], map(float, range(keys - queries, keys)))
        mask = graph.call("ge", places, graph.constant([1, keys], map(float, range(keys))))
    scale = _sizes(q)[-1] ** -0.5 if scale is None else scale
    return graph.call("matmul", _masked_softmax(graph, input=scores, mask=mask, scale=scale), v)


def _with_heads(graph: GraphBuilder, tensor: Argument, heads: int) -> Argument:
    """Repeats each head of the keys or values, so that there is one for each head of the queries."""
    batch, own, length, width = argument_shape(tensor)
    if own == heads:
        return tensor
    spread = broadcast_to(graph, graph.call("unsqueeze", tensor, axes=(2,)), (batch, own, heads // own, length, width))
    return graph.reshape(spread, [batch, heads, length, width])


@LAYERS.of("tract_core_gru_epilogue")
def _gru_cell(graph: GraphBuilder, *, xh: Argument, rh: Argument, h_prev: Argument, **_: object) -> Argument:
    (x_update, x_reset, x_new), (r_update, r_reset, r_new) = (
        [graph.reshape(gate, argument_shape(h_prev)) for gate in _parts(graph, gates, 3)] for gates in (xh, rh)
    )
    reset = graph.call("sigmoid", graph.call("add", x_reset, r_reset))
    update = graph.call("sigmoid", graph.call("add", x_update, r_update))
    new = graph.call("tanh", graph.call("add", x_new, graph.call("mul", reset, r_new)))
    return graph.call("add", new, graph.call("mul", update, graph.call("sub", h_prev, new)))


@LAYERS.of("tract_core_lstm_epilogue")
def _lstm_cell(graph: GraphBuilder, *, preact: Argument, c_prev: Argument, **_: object) -> Argument:
    entry, exit, forget, new = (graph.reshape(gate, argument_shape(c_prev)) for gate in _parts(graph, preact, 4))
    sigmoid, times = partial(graph.call, "sigmoid"), partial(graph.call, "mul")
    cell = graph.call("add", times(sigmoid(forget), c_prev), times(sigmoid(entry), graph.call("tanh", new)))
    return Group((times(sigmoid(exit), graph.call("tanh", cell)), cell))


@LAYERS.of("tract_core_einsum", "tract_onnx_einsum")
def _einsum(
    graph: GraphBuilder, operation: str, *, result: Tensor, inputs: tuple[Argument, ...], expr: str, **_: object
) -> Argument:
    sources, arrow, wanted = expr.replace(" ", "").partition("->")
    if not arrow:
        wanted = "".join(sorted(letter for letter in sources if letter != "," and sources.count(letter) == 1))
    operands = [
        _without_units(graph, as_type(graph, tensor, "scalar"), letters)
        for tensor, letters in zip(inputs, sources.split(","), strict=True)
    ]
    tensor, letters = operands[0]
    for position, other in enumerate(operands[1:], 2):
        needed = wanted + "".join(later for _, later in operands[position:])
        tensor, letters = _contracted(graph, (tensor, letters), other, needed)
    tensor, letters = _summed(graph, (tensor, letters), wanted)
    ordered = graph.transpose(tensor, [letters.index(letter) for letter in wanted if letter in letters])
    return as_type(graph, graph.reshape(ordered, result.shape or ()), result.type or "scalar")


_Operand = tuple[Argument, str]
"""A tensor of an einsum, with the letter of each of its axes."""


def _without_units(graph: GraphBuilder, tensor: Argument, letters: str) -> _Operand:
    """An extent of 1 broadcasts, which is the same as not having that letter."""
    kept = [(letter, extent) for letter, extent in zip(letters, argument_shape(tensor), strict=True) if extent != 1]
    if len(dict(kept)) < len(kept):
        raise Refused("the standard has no operation that takes a diagonal")
    return graph.reshape(tensor, dict(kept).values()), "".join(dict(kept))


def _summed(graph: GraphBuilder, operand: _Operand, needed: str) -> _Operand:
    """Sums over the axes whose letters are not needed."""
    tensor, letters = operand
    axes = tuple(axis for axis, letter in enumerate(letters) if letter not in needed)
    return _without_units(graph, graph.call("sum_reduce", tensor, axes=axes), letters) if axes else operand


def _contracted(graph: GraphBuilder, left: _Operand, right: _Operand, needed: str) -> _Operand:
    """Multiplies two operands by one `matmul`, which sums over the letters that they share and that are not needed."""
    left, right = _summed(graph, left, needed + right[1]), _summed(graph, right, needed + left[1])
    extents = {
        letter: extent
        for tensor, letters in (left, right)
        for letter, extent in zip(letters, argument_shape(tensor), strict=True)
    }
    shared = [letter for letter in left[1] if letter in right[1]]
    batch = [letter for letter in shared if letter in needed]
    inner = [letter for letter in shared if letter not in needed]
    rows, columns = ([letter for letter in side[1] if letter not in shared] for side in (left, right))

    def matrices(operand: _Operand, *groups: Iterable[str]) -> Argument:
        ordered = graph.transpose(operand[0], [operand[1].index(letter) for group in groups for letter in group])
        return graph.reshape(ordered, [product(extents[letter] for letter in group) for group in groups])

    multiplied = graph.call("matmul", matrices(left, batch, rows, inner), matrices(right, batch, inner, columns))
    letters = "".join((*batch, *rows, *columns))
    return graph.reshape(multiplied, [extents[letter] for letter in letters]), letters
