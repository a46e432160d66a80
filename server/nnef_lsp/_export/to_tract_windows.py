"""Convolution, pooling and up-sampling in tract's terms."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod
from typing import TypeAlias

from nnef_lsp._dims import Dim
from nnef_lsp._export.builder import GraphBuilder, Rewrites, TensorLike, pairs
from nnef_lsp._export.refusal import Refused
from nnef_lsp._export.to_tract_doubts import restated
from nnef_lsp._ir.graph import Argument, Arguments
from nnef_lsp._ops.values import Shape, Tensor
from nnef_lsp._syntax.tree import Group
from nnef_lsp._targets.obstacles import shape_of
from nnef_lsp._wording import GIVE_A_SIZE

WINDOWS = Rewrites()
Padding: TypeAlias = Sequence[tuple[Dim, Dim]]
_MOST_PADDING = 2**16


def fixed_padding(padding: Padding) -> list[tuple[int, int]] | None:
    """The same amounts if all of them are plain numbers, and otherwise None."""
    fixed = [(before, after) for before, after in padding if isinstance(before, int) and isinstance(after, int)]
    return fixed if len(fixed) == len(padding) else None


def _crops(fixed: list[tuple[int, int]]) -> bool:
    return any(min(pair) < 0 for pair in fixed)


def _no_padding(rank: int) -> tuple[Group, ...]:
    return pairs([(0, 0)] * rank)


def _settled_padding(graph: GraphBuilder, operation: str, arguments: Arguments, rank: int) -> Padding:
    """The written padding of a window over `rank` axes, or else what the automatic one comes to."""
    amounts = graph.settled(operation, arguments, "padding")
    if len(amounts) != 2 * rank:
        raise Refused(f"tract needs the padding of this `{operation}` written out, and its amounts are not known")
    return list(zip(amounts[::2], amounts[1::2], strict=True))


def _after_padding(graph: GraphBuilder, output: Argument, padding: Padding) -> Argument:
    """Padding by formulas leaves tract with nested divisions, on which its simplifier can run without end."""
    shape = shape_of(output)
    axes = [axis for axis, pair in enumerate(padding, len(shape) - len(padding)) if fixed_padding([pair]) is None]
    return restated(graph, output, {axis: graph.simplify(shape[axis]) for axis in axes})


def _padded(graph: GraphBuilder, input: Argument, last_axes: Padding, border: str) -> Argument:
    padding = [*[(0, 0)] * (len(shape_of(input)) - len(last_axes)), *last_axes]
    if all(pair == (0, 0) for pair in padding):
        return input
    if fixed_padding(padding) is not None:
        return graph.call("pad", input, padding=pairs(padding), border=border)
    # tract pads by plain numbers only, but slices by formulas: pad by the most that is ever needed, then cut.
    most = [(_upper_bound(graph, before), _upper_bound(graph, after)) for before, after in padding]
    output = graph.call("pad", input, padding=pairs(most), border=border)
    for axis, (before, after) in enumerate(padding):
        if fixed_padding([(before, after)]) is None:
            start = most[axis][0]
            output = graph.cut(output, axis, start - before, start + shape_of(input)[axis] + after)
    return output


def _upper_bound(graph: GraphBuilder, amount: Dim) -> int:
    _, most = graph.facts.bounds(amount)
    if most is None or most >= _MOST_PADDING:
        raise Refused(f"tract needs plain numbers as padding, and this depends on a symbol; {GIVE_A_SIZE}")
    return most


def _spatial_rank(operation: str, input: TensorLike) -> int:
    if len(shape_of(input)) < 3:
        raise Refused(f"tract needs a spatial axis in `{operation}`")
    return len(shape_of(input)) - 2


@WINDOWS.of("conv")
def _conv(graph: GraphBuilder, *, input: TensorLike, border: str, groups: Dim, **others: Argument) -> Argument:
    rank = _spatial_rank("conv", input)
    arguments = {**others, "input": input, "groups": groups or shape_of(input)[1], "border": "constant"}
    padding = _settled_padding(graph, "conv", arguments, rank)
    if border != "constant" or _crops(fixed_padding(padding) or []):
        arguments.update(input=_padded(graph, input, padding, border), padding=_no_padding(rank))
    output = graph.write_with("conv", arguments)
    return output if border == "constant" else _after_padding(graph, output, padding)


@WINDOWS.of("deconv")
def _deconv(
    graph: GraphBuilder, *, input: TensorLike, filter: TensorLike, bias: TensorLike, groups: Dim, **others: Argument
) -> Argument:
    rank = _spatial_rank("deconv", input)
    if others["border"] not in ("constant", "ignore"):
        raise Refused("tract aborts on a `deconv` whose border is not 'constant'")
    arguments = {**others, "input": input, "filter": filter, "bias": bias, "groups": groups}
    like = graph.infer("deconv", arguments)
    shape, groups = like.shape or (), groups or shape_of(input)[1]
    stride, dilation = (graph.settled("deconv", arguments, name) for name in ("stride", "dilation"))
    axes = zip(shape_of(input)[2:], shape_of(filter)[2:], stride, dilation, strict=True)
    whole = [(extent - 1) * step + (width - 1) * gap + 1 for extent, width, step, gap in axes]
    # What has to go from each end of the whole result. A negative amount asks for zeros.
    starts = [before for before, _ in _settled_padding(graph, "deconv", arguments, rank)]
    cuts = [
        (start, graph.simplify(full - start - out)) for start, full, out in zip(starts, whole, shape[2:], strict=True)
    ]
    swapped = _swap_channels(graph, filter, groups)
    common = {"input": input, "filter": swapped, "stride": stride, "dilation": dilation, "groups": groups}
    fixed = fixed_padding(cuts)
    if fixed is not None and not _crops(fixed):
        return graph.write_as(like, "deconv", **common, bias=bias, padding=pairs(cuts))
    uncut = graph.write_as(Tensor("scalar", (*shape[:2], *whole)), "deconv", **common, padding=_no_padding(rank))
    return graph.add_bias(_padded(graph, uncut, [(-before, -after) for before, after in cuts], "constant"), bias)


def _swap_channels(graph: GraphBuilder, filter: TensorLike, groups: Dim) -> Argument:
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
    graph: GraphBuilder,
    *,
    input: TensorLike,
    size: tuple[int, ...],
    normalize: bool,
    output_shape: Shape,
    **window: Argument,
) -> Argument:
    filter = graph.constant([1, 1, *size], [1 / prod(size) if normalize else 1.0])
    lifted = graph.call("unsqueeze", input, axes=(0, 1))
    arguments = {**window, "input": lifted, "filter": filter, "output_shape": output_shape and (1, 1, *output_shape)}
    return graph.call("squeeze", graph.call_with("deconv", arguments), axes=(0, 1))


@WINDOWS.of("box", "avg_pool", "max_pool")
def _pool(
    graph: GraphBuilder,
    operation: str,
    *,
    input: TensorLike,
    border: str,
    size: Shape,
    padding: tuple[tuple[Dim, Dim], ...],
    stride: Shape,
    dilation: Shape,
    **others: bool,
) -> Argument:
    window = {"size": size, "stride": stride, "dilation": dilation}
    arguments: dict[str, Argument] = {**others, **window, "input": input, "border": "ignore", "padding": padding}
    amounts = _settled_padding(graph, operation, arguments, len(size))
    if border != "ignore":
        arguments.update(input=_padded(graph, input, amounts, border), padding=_no_padding(len(size)))
        return _after_padding(graph, graph.call_with(operation, arguments), amounts)
    fixed = fixed_padding(amounts) or []
    if _crops(fixed):
        cropped = _padded(graph, input, [(min(before, 0), min(after, 0)) for before, after in fixed], "constant")
        arguments.update(input=cropped, padding=pairs((max(before, 0), max(after, 0)) for before, after in fixed))
        return graph.call_with(operation, arguments)
    if not shape_of(input):
        return input
    # tract never pools the first two axes, so two more go in front.
    arguments.update({name: items and (1, 1, *items) for name, items in window.items()})
    arguments.update(
        input=graph.call("unsqueeze", input, axes=(0, 1)), padding=padding and pairs([(0, 0), (0, 0), *padding])
    )
    return graph.call("squeeze", graph.write_with(operation, arguments), axes=(0, 1))


@WINDOWS.of("nearest_upsample")
def _nearest_upsample(graph: GraphBuilder, *, input: TensorLike, factor: Shape) -> Argument:
    """The call can stay, because the export declares the registry that tract needs for it."""
    return graph.write("nearest_upsample", input, factor=factor)


@WINDOWS.of("multilinear_upsample")
def _multilinear_upsample(
    graph: GraphBuilder, *, input: TensorLike, factor: Shape, method: str, border: str
) -> Argument:
    # The aligned method never looks beyond the edge, and one item beyond it 'reflect-even' is 'replicate'.
    if method == "aligned" or border in ("replicate", "reflect-even"):
        return graph.write("multilinear_upsample", input, factor=factor, method=method)
    wider = _padded(graph, input, [(1, 1)] * len(factor), border)
    output = graph.write("multilinear_upsample", wider, factor=factor, method=method)
    return _padded(graph, output, [(-times, -times) for times in factor], "constant")
