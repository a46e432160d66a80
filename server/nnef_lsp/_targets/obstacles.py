"""The calls that tract and the Khronos tools refuse or misread, judged by their arguments.

`check --target` reports these, and `export` rewrites exactly these, so the two cannot disagree.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, Literal, NamedTuple

from nnef_lsp._dims import UNKNOWN, Dim, ceil_div, maximum
from nnef_lsp._ir.graph import TensorRef
from nnef_lsp._ops.tract import LACKING
from nnef_lsp._ops.values import Value

Arguments = Mapping[str, Value]


class Obstacle(NamedTuple):
    effect: Literal["rejects", "differs", "minor"]
    """A minor difference shows only for rare values, or only in the sample executor of the Khronos tools."""
    message: str
    """It names no tensor, so that repeats fold into one report."""


_Judge = Callable[[str, Arguments], Obstacle | None]
_JUDGES: dict[tuple[str, str], _Judge] = {}

BACKWARDS = "with a negative stride, tract cuts `begin:end` and reverses that; the standard walks backwards"
POOLS = ("box", "max_pool", "avg_pool", "rms_pool")
LOCAL_NORMALIZATIONS = tuple(f"local_{kind}_normalization" for kind in ("response", "mean", "variance", "contrast"))
REDUCTIONS = (
    *(f"{kind}_reduce" for kind in ("sum", "max", "min", "argmax", "argmin", "any", "all", "mean")),
    *("moments", "l1_normalization", "l2_normalization"),
)
REGIONS = ("avg_roi_pool", "max_roi_pool", "roi_resample", "avg_roi_align", "max_roi_align")


def obstacle_of(target: str, operation: str, arguments: Arguments) -> Obstacle | None:
    """For a call with the standard's meaning."""
    if target == "tract" and operation in LACKING:
        return rejects(f"tract has no `{operation}`")
    judge = _JUDGES.get((target, operation))
    return judge(operation, arguments) if judge and _is_known(tuple(arguments.values())) else None


def rejects(message: str) -> Obstacle:
    return Obstacle("rejects", message)


def differs(message: str) -> Obstacle:
    return Obstacle("differs", message)


def shape_of(value: Value) -> tuple[Any, ...]:
    """Of a tensor argument, which may be a plain number."""
    return (value.inferred.shape or ()) if isinstance(value, TensorRef) else ()


def padding_of(extents: tuple[Dim, ...], size: tuple[Dim, ...], arguments: Arguments) -> list[tuple[Any, Any]]:
    """The written padding of a window, or else the automatic one. `extents` are those of the up-scaled side."""
    if arguments.get("padding"):
        return [(before, after) for before, after in arguments["padding"]]
    ones = (1,) * len(size)
    axes: Any = zip(extents, size, arguments.get("stride") or ones, arguments.get("dilation") or ones, strict=False)
    totals: list[Any] = [
        maximum((ceil_div(extent, step) - 1) * step + (width - 1) * gap + 1 - extent, 0) if width != 1 else 0
        for extent, width, step, gap in axes
    ]
    return [(total // 2, total - total // 2) for total in totals]


def _is_known(value: Value) -> bool:
    if isinstance(value, TensorRef):
        return value.inferred.shape is not None
    return all(map(_is_known, value)) if isinstance(value, tuple) else value is not UNKNOWN


def _judges(target: str, *operations: str) -> Callable[[_Judge], _Judge]:
    def register(judge: _Judge) -> _Judge:
        _JUDGES.update({(target, operation): judge for operation in operations})
        return judge

    return register


def _has_negative(padding: Value) -> bool:
    return any(isinstance(amount, int) and amount < 0 for pair in padding for amount in pair)


@_judges("tract", "conv", "separable_conv", "deconv", "separable_deconv")
def _tract_convolution(operation: str, arguments: Arguments) -> Obstacle | None:
    input, filter = shape_of(arguments["input"]), shape_of(arguments.get("filter") or arguments["plane_filter"])
    if arguments["border"] != "constant":
        return rejects(f"tract aborts on a `{operation}` whose border is not 'constant'")
    if _has_negative(arguments["padding"]):
        return rejects(f"tract takes no negative padding in `{operation}`")
    if len(input) < 3:
        return rejects(f"tract needs a spatial axis in `{operation}`")
    if operation.endswith("deconv"):
        return _tract_deconvolution(operation, arguments, filter)
    multiplies = filter[0] != input[1]
    if (multiplies and arguments["groups"] == 0) if operation == "conv" else (multiplies or arguments["groups"] == 0):
        return rejects("tract reads `groups = 0` as one group for each output channel, so it takes no multiplier")
    return None


def _tract_deconvolution(operation: str, arguments: Arguments, filter: tuple[Any, ...]) -> Obstacle | None:
    if operation != "deconv" or filter[1] != 1 or arguments["groups"] not in (0, filter[0]):
        return differs(
            "tract reads a `deconv` filter as [out, in / groups, ...], the standard as [in, out / groups, ...]"
        )
    if arguments["output_shape"]:
        return differs("tract ignores an `output_shape` that lists every axis")
    ones = (1,) * len(filter)
    axes = zip(filter[2:], arguments["stride"] or ones, arguments["dilation"] or ones, strict=False)
    if not arguments["padding"] and any(
        not isinstance(width, int) or (width - 1) * gap < step for width, step, gap in axes
    ):
        return rejects("tract's `deconv` has no automatic padding for a filter that is no longer than its stride")
    return None


@_judges("tract", *POOLS, *LOCAL_NORMALIZATIONS)
def _tract_pooling(operation: str, arguments: Arguments) -> Obstacle | None:
    shape, size, border = shape_of(arguments["input"]), arguments["size"], arguments.get("border", "constant")
    padding = padding_of(shape, size, arguments)
    if border not in ("constant", "ignore"):
        return rejects(f"tract aborts on a `{operation}` whose border is neither 'constant' nor 'ignore'")
    if _has_negative(padding):
        return rejects(f"tract takes no negative padding in `{operation}`")
    if len(shape) < 3 or not isinstance(shape[1], int):
        return rejects(f"tract's `{operation}` needs a batch axis, a fixed count of channels and a spatial axis")
    if any(step != 1 for name in ("stride", "dilation") for step in arguments.get(name, ())[:2]):
        return rejects(f"tract's `{operation}` takes no stride or dilation on axes 0 and 1")
    if tuple(size[:2]) != (1, 1) or padding[:2] != [(0, 0)] * 2:
        return differs(f"tract's `{operation}` ignores the window on axes 0 and 1")
    if operation == "max_pool" and border == "constant" and any(pair != (0, 0) for pair in padding):
        return differs("tract's `max_pool` leaves the padding out, where the border 'constant' counts it as zeros")
    return None


@_judges("tract", "max_pool_with_index")
def _tract_pooling_index(operation: str, arguments: Arguments) -> Obstacle | None:
    return differs(f"in tract, the index of `{operation}` counts in the input; in the standard, in the window")


@_judges("tract", "debox")
def _tract_debox(operation: str, arguments: Arguments) -> Obstacle | None:
    if arguments["border"] != "constant" or _has_negative(arguments["padding"]) or not arguments["padding"]:
        return rejects("tract's `debox` needs the border 'constant' and written padding that is not negative")
    if arguments["normalize"] or arguments["output_shape"]:
        return differs("tract's `debox` ignores `normalize`, and may ignore `output_shape`")
    return None


@_judges("tract", "nearest_upsample", "multilinear_upsample")
def _tract_upsampling(operation: str, arguments: Arguments) -> Obstacle | None:
    if arguments.get("border", "replicate") != "replicate":
        return rejects(f"tract's `{operation}` takes only the border 'replicate'")
    return rejects(f"tract loads `{operation}` only after `extension tract_registry tract_core;`")


@_judges("tract", "pad")
def _tract_pad(operation: str, arguments: Arguments) -> Obstacle | None:
    if arguments["border"] not in ("constant", "reflect"):
        return rejects(f"tract's `pad` has no border '{arguments['border']}'")
    return rejects("tract aborts on a negative amount in `pad`") if _has_negative(arguments["padding"]) else None


@_judges("tract", "slice")
def _tract_slice(operation: str, arguments: Arguments) -> Obstacle | None:
    shape = shape_of(arguments["input"])
    if any(isinstance(step, int) and step < 0 for step in arguments["stride"]):
        return differs(BACKWARDS)
    for axis, begin, end in zip(arguments["axes"], arguments["begin"], arguments["end"], strict=True):
        if not all(isinstance(each, int) for each in (shape[axis], begin, end)):
            continue
        if begin == end == 0:
            return differs("in tract, a `slice` from 0 to 0 is empty; in the standard it is the whole axis")
        if begin <= end and (begin < 0 or end > shape[axis]):
            return rejects("tract neither clamps the bounds of this `slice` nor counts them from the end")
    return None


@_judges("tract", "reshape")
def _tract_reshape(operation: str, arguments: Arguments) -> Obstacle | None:
    return None if arguments["shape"] else rejects("tract's `reshape` takes no empty shape")


@_judges("tract", *REDUCTIONS)
def _tract_reduction(operation: str, arguments: Arguments) -> Obstacle | None:
    is_ascending = list(arguments["axes"]) == sorted(arguments["axes"])
    return None if is_ascending else rejects(f"tract needs the axes of `{operation}` in ascending order")


@_judges("tract", "elu")
def _tract_elu(operation: str, arguments: Arguments) -> Obstacle | None:
    return None if arguments["alpha"] == 1 else differs("tract ignores the `alpha` of `elu`")


@_judges("tract", "select")
def _tract_select(operation: str, arguments: Arguments) -> Obstacle | None:
    has_integer = any(type(value) is int for value in arguments.values())
    return rejects("tract takes an integer literal in `select` for an extent, not a tensor") if has_integer else None


@_judges("tract", "round")
@_judges("khronos", "round")
def _rounding(operation: str, arguments: Arguments) -> Obstacle | None:
    return Obstacle("minor", "the target rounds -0.5 and other negative halves down, the standard up")


@_judges("khronos", "conv", "deconv", "linear", "separable_conv", "separable_deconv")
def _khronos_layer(operation: str, arguments: Arguments) -> Obstacle | None:
    input, bias = shape_of(arguments["input"]), shape_of(arguments["bias"])
    filter = shape_of(arguments.get("filter") or arguments["point_filter"])
    if operation == "linear" and len(input) != 2:
        return rejects("the Khronos tools take `linear` at rank 2 only")
    if operation.startswith("separable") and arguments["groups"] != 1:
        return rejects(f"the Khronos tools take `{operation}` with one group only")
    if operation == "separable_deconv" and shape_of(arguments["plane_filter"])[1] != 1:
        return rejects("the Khronos tools take no channel multiplier in `separable_deconv`")
    channels = filter[1] * (arguments["groups"] or input[1]) if operation.endswith("deconv") else filter[0]
    if bias not in ((), (1, channels)) and not (bias == (1,) and channels == 1):
        return rejects(f"the Khronos tools take the bias of `{operation}` only as a scalar or as [1, channels]")
    if operation == "deconv" and arguments["groups"] == 0 and arguments["output_shape"] and filter[1] != 1:
        return rejects("beside `output_shape`, the Khronos tools read `groups = 0` as the count of output channels")
    return None


@_judges("khronos", "matmul")
def _khronos_product(operation: str, arguments: Arguments) -> Obstacle | None:
    is_alike = shape_of(arguments["A"])[:-2] == shape_of(arguments["B"])[:-2]
    return None if is_alike else Obstacle("minor", "the Khronos executor gives wrong values where `matmul` broadcasts")


@_judges("khronos", "add_n")
def _khronos_sum(operation: str, arguments: Arguments) -> Obstacle | None:
    shapes = {shape_of(term) for term in arguments["x"]}
    return (
        None if len(shapes) == 1 and shapes != {()} else rejects("the Khronos tools need terms of one shape in `add_n`")
    )


@_judges("khronos", "prelu", "batch_normalization")
def _khronos_broadcast(operation: str, arguments: Arguments) -> Obstacle | None:
    first, *others = map(shape_of, arguments.values())
    widens = any(
        len(other) > len(first) or any(own == 1 != extent for own, extent in zip(first, other, strict=False))
        for other in others
    )
    return rejects(f"the Khronos tools never broadcast the first argument of `{operation}`") if widens else None


@_judges("khronos", "unsqueeze")
def _khronos_unsqueeze(operation: str, arguments: Arguments) -> Obstacle | None:
    is_ascending = list(arguments["axes"]) == sorted(arguments["axes"])
    return None if is_ascending else differs("the Khronos tools misplace the axes of `unsqueeze` unless they ascend")


@_judges("khronos", "slice")
def _khronos_slice(operation: str, arguments: Arguments) -> Obstacle | None:
    shape = shape_of(arguments["input"])
    for axis, begin, step in zip(arguments["axes"], arguments["begin"], arguments["stride"], strict=False):
        if all(isinstance(each, int) for each in (shape[axis], begin, step)) and step < 0 and begin >= shape[axis]:
            return rejects("with a negative stride, the Khronos tools refuse a `slice` that begins past the last item")
    return None


@_judges("khronos", "sample")
def _khronos_sample(operation: str, arguments: Arguments) -> Obstacle | None:
    is_alike = shape_of(arguments["input"]) == shape_of(arguments["index"])
    return None if is_alike else rejects("the Khronos tools want the index of `sample` shaped like its input")


@_judges("khronos", *REGIONS)
def _khronos_regions(operation: str, arguments: Arguments) -> Obstacle | None:
    if shape_of(arguments["rois"])[1:] != (4,):
        return rejects(f"the Khronos tools take `{operation}` with two spatial axes only")
    is_vector = len(shape_of(arguments["batch_index"])) == 1
    return None if is_vector else rejects("the Khronos tools take `batch_index` only as a vector, not as a column")
