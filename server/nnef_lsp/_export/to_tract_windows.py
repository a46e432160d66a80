"""Convolution, pooling and up-sampling in tract's terms."""

from __future__ import annotations

from collections.abc import Mapping
from math import prod
from typing import Any

from nnef_lsp._dims import Dim
from nnef_lsp._export.builder import GraphBuilder, Rewrites, flattened, pairs, type_of
from nnef_lsp._export.compounds import Ints
from nnef_lsp._export.refusal import Refused
from nnef_lsp._ops.values import Tensor, Value
from nnef_lsp._targets.obstacles import padding_of, shape_of

WINDOWS = Rewrites()
Padding = list[tuple[Any, Any]]


def restated(graph: GraphBuilder, tensor: Value, extents: Mapping[int, Dim]) -> Value:
    """Makes tract take these formulas for extents that it knows by others: it believes the bounds of a slice."""
    if not extents:
        return tensor
    shape = tuple(extents.get(axis, extent) for axis, extent in enumerate(shape_of(tensor)))
    bounds = {"axes": tuple(extents), "begin": (0,) * len(extents), "end": tuple(extents.values())}
    return graph.write_as(Tensor(type_of(tensor), shape), "slice", input=tensor, **bounds)


def _after_padding(graph: GraphBuilder, output: Value, padding: Padding) -> Value:
    """Padding by formulas leaves tract with nested divisions, on which its simplifier can run without end."""
    shape = shape_of(output)
    axes = enumerate(padding, len(shape) - len(padding))
    return restated(graph, output, {axis: graph.simplify(shape[axis]) for axis, pair in axes if not _is_fixed([pair])})


def _padding(graph: GraphBuilder, extents: Ints, size: Ints, arguments: dict[str, Value]) -> Padding:
    return [(graph.simplify(before), graph.simplify(after)) for before, after in padding_of(extents, size, arguments)]


def _is_fixed(padding: Padding) -> bool:
    return all(isinstance(amount, int) for amount in flattened(tuple(padding)))


def _padded(graph: GraphBuilder, input: Value, padding: Padding, border: str) -> Value:
    """`padding` covers the last axes."""
    padding = [(0, 0)] * (len(shape_of(input)) - len(padding)) + padding
    if all(pair == (0, 0) for pair in padding):
        return input
    if _is_fixed(padding):
        return graph.call("pad", input, padding=pairs(padding), border=border)
    # tract pads by plain numbers only, but slices by formulas: pad by the most that is ever needed, then cut.
    most: list[Any] = [graph.facts.bounds(amount)[1] for amount in flattened(tuple(padding))]
    if not all(isinstance(amount, int) and amount < 2**16 for amount in most):
        raise Refused("tract needs plain numbers as padding, and this depends on a symbol; bind it with `--set`")
    output = graph.call("pad", input, padding=pairs(zip(most[::2], most[1::2], strict=True)), border=border)
    for axis, (before, after) in enumerate(padding):
        if not _is_fixed([(before, after)]):
            output = graph.cut(output, axis, most[2 * axis] - before, most[2 * axis] + shape_of(input)[axis] + after)
    return output


def _need_spatial_axis(operation: str, input: Value) -> None:
    if len(shape_of(input)) < 3:
        raise Refused(f"tract needs a spatial axis in `{operation}`")


@WINDOWS.of("conv")
def _conv(graph: GraphBuilder, **arguments: Value) -> Value:
    input, border = arguments["input"], arguments["border"]
    _need_spatial_axis("conv", input)
    changes = {"groups": arguments["groups"] or shape_of(input)[1], "border": "constant"}
    padding = _padding(graph, shape_of(input)[2:], shape_of(arguments["filter"])[2:], arguments)
    if border != "constant" or (_is_fixed(padding) and min(flattened(tuple(padding))) < 0):
        changes |= {"input": _padded(graph, input, padding, border), "padding": pairs([(0, 0)] * len(padding))}
    output = graph.write("conv", **(arguments | changes))
    return output if border == "constant" else _after_padding(graph, output, padding)


@WINDOWS.of("deconv")
def _deconv(graph: GraphBuilder, **arguments: Value) -> Value:
    input, filter = arguments["input"], arguments["filter"]
    _need_spatial_axis("deconv", input)
    if arguments["border"] not in ("constant", "ignore"):
        raise Refused("tract aborts on a `deconv` whose border is not 'constant'")
    like = graph.infer("deconv", arguments)
    groups, size = arguments["groups"] or shape_of(input)[1], shape_of(filter)[2:]
    stride, dilation = (arguments[name] or (1,) * len(size) for name in ("stride", "dilation"))
    axes = zip(shape_of(input)[2:], size, stride, dilation, strict=True)
    whole = [(extent - 1) * step + (width - 1) * gap + 1 for extent, width, step, gap in axes]
    # What has to go from each end of the whole result. A negative amount asks for zeros.
    starts = [before for before, _ in _padding(graph, like.shape[2:], size, arguments)]
    cuts = [
        (start, graph.simplify(full - start - out))
        for start, full, out in zip(starts, whole, like.shape[2:], strict=True)
    ]
    common = {"input": input, "filter": _swap_channels(graph, filter, groups)}
    window = {"stride": stride, "dilation": dilation, "groups": groups}
    if _is_fixed(cuts) and min(flattened(tuple(cuts))) >= 0:
        return graph.write_as(like, "deconv", **common, bias=arguments["bias"], padding=pairs(cuts), **window)
    uncut = Tensor("scalar", (*like.shape[:2], *whole))
    output = graph.write_as(uncut, "deconv", **common, padding=pairs([(0, 0)] * len(size)), **window)
    output = _padded(graph, output, [(-before, -after) for before, after in cuts], "constant")
    return graph.add_bias(output, arguments["bias"])


def _swap_channels(graph: GraphBuilder, filter: Value, groups: int) -> Value:
    """From [in, out / groups, ...] to [out, in / groups, ...]. tract folds this into the weights as it loads them."""
    inputs, outputs, *size = shape_of(filter)
    if (inputs // groups, outputs) == (1, 1):
        return filter
    if groups == 1:
        return graph.transpose(filter, [1, 0])
    grouped = graph.reshape(filter, [groups, inputs // groups, outputs, *size])
    return graph.reshape(graph.transpose(grouped, [0, 2, 1]), [groups * outputs, inputs // groups, *size])


@WINDOWS.of("debox")
def _debox(
    graph: GraphBuilder, *, input: Value, size: Ints, normalize: bool, output_shape: Ints, **window: Value
) -> Value:
    filter = graph.constant([1, 1, *size], [1 / prod(size) if normalize else 1.0])
    lifted = graph.call("unsqueeze", input, axes=(0, 1))
    output = graph.call("deconv", lifted, filter, output_shape=output_shape and (1, 1, *output_shape), **window)
    return graph.call("squeeze", output, axes=(0, 1))


@WINDOWS.of("box", "avg_pool", "max_pool")
def _pool(graph: GraphBuilder, operation: str, **arguments: Value) -> Value:
    input, size, border = arguments["input"], arguments["size"], arguments["border"]
    shape = shape_of(input)
    padding = _padding(graph, shape, size, arguments)
    if border == "ignore" and _is_fixed(padding) and min(flattened(tuple(padding)), default=0) < 0:
        input = _padded(graph, input, [(min(before, 0), min(after, 0)) for before, after in padding], "constant")
        kept = pairs((max(before, 0), max(after, 0)) for before, after in padding)
        arguments.update(input=input, padding=kept)
        return graph.call(operation, **arguments)
    if border != "ignore":
        changes = {"input": _padded(graph, input, padding, border), "padding": pairs([(0, 0)] * len(size))}
        return _after_padding(graph, graph.call(operation, **(arguments | changes | {"border": "ignore"})), padding)
    if not shape:
        return input
    # tract never pools the first two axes, so two more go in front.
    lifted = {name: arguments[name] and (1, 1, *arguments[name]) for name in ("size", "stride", "dilation")}
    lifted["padding"] = arguments["padding"] and (*pairs([(0, 0)] * 2), *arguments["padding"])
    lifted["input"] = graph.call("unsqueeze", input, axes=(0, 1))
    arguments.update(lifted)
    return graph.call("squeeze", graph.write(operation, **arguments), axes=(0, 1))


@WINDOWS.of("nearest_upsample")
def _nearest_upsample(graph: GraphBuilder, **arguments: Value) -> Value:
    return graph.write("nearest_upsample", **arguments)


@WINDOWS.of("multilinear_upsample")
def _multilinear_upsample(graph: GraphBuilder, *, input: Value, factor: Ints, method: str, border: str) -> Value:
    # The aligned method never looks beyond the edge, and one item beyond it 'reflect-even' is 'replicate'.
    if method == "aligned" or border in ("replicate", "reflect-even"):
        return graph.write("multilinear_upsample", input, factor=factor, method=method)
    wider = _padded(graph, input, [(1, 1)] * len(factor), border)
    output = graph.write("multilinear_upsample", wider, factor=factor, method=method)
    return _padded(graph, output, [(-times, -times) for times in factor], "constant")
