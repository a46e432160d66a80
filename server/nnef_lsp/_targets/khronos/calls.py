"""The calls that the Khronos tools refuse or misread, judged by their arguments."""

from __future__ import annotations

from nnef_lsp._ir.graph import TensorRef, argument_shape
from nnef_lsp._targets.call_list import CallList
from nnef_lsp._targets.judged_call import JudgedCall
from nnef_lsp._targets.profile import Obstacle, differs, minor, rejects

CALLS = CallList()


@CALLS.judges("round")
def _round(call: JudgedCall) -> Obstacle | None:
    return minor("the Khronos parser rounds -0.5 and other negative halves down, the standard up")


@CALLS.judges("cast")
def _cast(call: JudgedCall) -> Obstacle | None:
    input = call.arguments["input"]
    truncates = call.generic == "integer" and isinstance(input, TensorRef) and input.inferred.type == "scalar"
    return minor("the Khronos executor casts towards zero, the standard down") if truncates else None


@CALLS.judges("linear", families=("convolution",))
def _layer(call: JudgedCall) -> Obstacle | None:
    name, is_separable = call.name, "point_filter" in call.arguments
    input, bias = call.shape("input"), call.shape("bias")
    filter = call.shape("point_filter" if is_separable else "filter")
    if name == "linear" and len(input) != 2:
        return rejects("the Khronos tools take `linear` at rank 2 only")
    if is_separable and call.integer("groups") != 1:
        return rejects(f"the Khronos tools take `{name}` with one group only")
    if name == "separable_deconv" and call.shape("plane_filter")[1] != 1:
        return rejects("the Khronos tools take no channel multiplier in `separable_deconv`")
    is_reverse = name in ("deconv", "separable_deconv")
    channels = filter[1] * (call.integer("groups") or input[1]) if is_reverse else filter[0]
    if bias not in ((), (1, channels)) and not (bias == (1,) and channels == 1):
        return rejects(f"the Khronos tools take the bias of `{name}` only as a scalar or as [1, channels]")
    if name == "deconv" and call.integer("groups") == 0 and call.items("output_shape") and filter[1] != 1:
        return rejects("beside `output_shape`, the Khronos tools read `groups = 0` as the count of output channels")
    return None


@CALLS.judges("matmul")
def _product(call: JudgedCall) -> Obstacle | None:
    is_alike = call.shape("A")[:-2] == call.shape("B")[:-2]
    return None if is_alike else minor("the Khronos executor gives wrong values where `matmul` broadcasts")


@CALLS.judges("add_n")
def _sum(call: JudgedCall) -> Obstacle | None:
    shapes = set(map(argument_shape, call.items("x")))
    is_alike = len(shapes) == 1 and shapes != {()}
    return None if is_alike else rejects("the Khronos tools need terms of one shape in `add_n`")


@CALLS.judges("prelu", "batch_normalization")
def _broadcast(call: JudgedCall) -> Obstacle | None:
    first, *others = map(argument_shape, call.arguments.values())
    widens = any(
        len(other) > len(first) or any(own == 1 != extent for own, extent in zip(first, other, strict=False))
        for other in others
    )
    return rejects(f"the Khronos tools never broadcast the first argument of `{call.name}`") if widens else None


@CALLS.judges("unsqueeze")
def _unsqueeze(call: JudgedCall) -> Obstacle | None:
    if call.ascends("axes"):
        return None
    return differs("the Khronos tools misplace the axes of `unsqueeze` unless they ascend")


@CALLS.judges("slice")
def _slice(call: JudgedCall) -> Obstacle | None:
    axes = zip(call.extents("input", "axes"), call.integers("begin"), call.integers("stride"), strict=False)
    for extent, begin, step in axes:
        if not (isinstance(extent, int) and isinstance(begin, int) and isinstance(step, int)):
            continue
        if step < 0 and begin >= extent:
            return rejects("with a negative stride, the Khronos tools refuse a `slice` that begins past the last item")
    return None


@CALLS.judges("sample")
def _sample(call: JudgedCall) -> Obstacle | None:
    is_alike = call.shape("input") == call.shape("index")
    return None if is_alike else rejects("the Khronos tools want the index of `sample` shaped like its input")


@CALLS.judges(families=("region",))
def _regions(call: JudgedCall) -> Obstacle | None:
    if call.shape("rois")[1:] != (4,):
        return rejects(f"the Khronos tools take `{call.name}` with two spatial axes only")
    is_vector = len(call.shape("batch_index")) == 1
    return None if is_vector else rejects("the Khronos tools take `batch_index` only as a vector, not as a column")
