"""The calls that tract refuses or misreads, judged by their arguments."""

from __future__ import annotations

from nnef_lsp._analysis import missing_body, missing_operation
from nnef_lsp._ops.releases import since
from nnef_lsp._ops.tract_limits import (
    IGNORES_ALPHA,
    NO_EMPTY_SHAPE,
    NO_MULTIPLIER,
    NO_NEGATIVE_PADDING,
    NO_REVERSE_PADDING,
    NO_SEPARABLE_DECONV,
    lacks_reverse_padding,
)
from nnef_lsp._ops.values import Shape
from nnef_lsp._targets.call_list import CallList
from nnef_lsp._targets.judged_call import JudgedCall
from nnef_lsp._targets.profile import Obstacle, differs, minor, rejects
from nnef_lsp._targets.tract.spelling import as_obstacle

BACKWARDS = differs("with a negative stride, tract cuts `begin:end` and reverses that; the standard walks backwards")

_LITERAL_BOUNDS = since("0.23")
_CALLS = CallList()


def in_call(call: JudgedCall) -> Obstacle | None:
    return as_obstacle(missing_operation(call.name)) if call.operation.traits.tract_lacks else _CALLS.obstacle(call)


def in_custom_call(name: str) -> Obstacle:
    return as_obstacle(missing_body(name))


@_CALLS.judges(families=("convolution",))
def _convolution(call: JudgedCall) -> Obstacle | None:
    input, filter = call.shape("input"), call.shape("filter" if "filter" in call.arguments else "plane_filter")
    if call.arguments["border"] != "constant":
        return rejects(f"tract aborts on a `{call.name}` whose border is not 'constant'")
    if call.has_negative("padding"):
        return rejects(NO_NEGATIVE_PADDING.format(call.name))
    if len(input) < 3:
        return rejects(f"tract needs a spatial axis in `{call.name}`")
    if call.name == "separable_deconv":
        return rejects(NO_SEPARABLE_DECONV)
    if call.name == "deconv":
        return _deconvolution(call, filter)
    multiplies, is_depthwise = filter[0] != input[1], call.integer("groups") == 0
    # The first step of a separable convolution always has `groups = 0`.
    if (multiplies and is_depthwise) if call.name == "conv" else (multiplies or is_depthwise):
        return rejects(NO_MULTIPLIER)
    return None


def _deconvolution(call: JudgedCall, filter: Shape) -> Obstacle | None:
    if filter[1] != 1 or call.integer("groups") not in (0, filter[0]):
        return differs(
            "tract reads a `deconv` filter as [out, in / groups, ...], the standard as [in, out / groups, ...]"
        )
    if call.items("output_shape"):
        return differs("tract ignores an `output_shape` that lists every axis")
    if call.items("padding"):
        return None
    if lacks_reverse_padding(filter[2:], call.integers("stride"), call.integers("dilation")):
        return rejects(NO_REVERSE_PADDING.format(call.name))
    return None


@_CALLS.judges(families=("pool", "local-normalization"))
def _pooling(call: JudgedCall) -> Obstacle | None:
    name, shape, border = call.name, call.shape("input"), call.arguments.get("border", "constant")
    if border not in ("constant", "ignore"):
        article = "an" if name[0] in "aeiou" else "a"
        return rejects(f"tract aborts on {article} `{name}` whose border is neither 'constant' nor 'ignore'")
    if call.has_negative("padding"):
        return rejects(NO_NEGATIVE_PADDING.format(name))
    if len(shape) < 3 or not isinstance(shape[1], int):
        return rejects(f"tract's `{name}` needs a batch axis, a fixed count of channels and a spatial axis")
    if any(step != 1 for step in call.integers("stride")[:2] + call.integers("dilation")[:2]):
        return rejects(f"tract's `{name}` takes no stride or dilation on axes 0 and 1")
    # A window of one item gets no automatic padding.
    if call.integers("size")[:2] != (1, 1) or any(pair != (0, 0) for pair in call.items("padding")[:2]):
        return differs(f"tract's `{name}` ignores the window on axes 0 and 1")
    if name == "max_pool" and border == "constant" and _may_pad(call):
        return differs("tract's `max_pool` leaves the padding out, where the border 'constant' counts it as zeros")
    return None


def _may_pad(call: JudgedCall) -> bool:
    padding = call.items("padding") or call.settled_padding()
    return padding is None or any(pair != (0, 0) for pair in padding)


@_CALLS.judges("max_pool_with_index")
def _pooling_index(call: JudgedCall) -> Obstacle | None:
    return differs(f"in tract, the index of `{call.name}` counts in the input; in the standard, in the window")


@_CALLS.judges("debox")
def _debox(call: JudgedCall) -> Obstacle | None:
    if call.arguments["border"] != "constant" or call.has_negative("padding") or not call.items("padding"):
        return rejects("tract's `debox` needs the border 'constant' and written padding that is not negative")
    if call.arguments["normalize"] or call.items("output_shape"):
        return differs("tract's `debox` ignores `normalize`, and may ignore `output_shape`")
    return None


@_CALLS.judges("nearest_upsample", "multilinear_upsample")
def _upsampling(call: JudgedCall) -> Obstacle | None:
    if call.arguments.get("border", "replicate") != "replicate":
        return rejects(f"tract's `{call.name}` takes only the border 'replicate'")
    return rejects(f"tract loads `{call.name}` only after `extension tract_registry tract_core;`")


@_CALLS.judges("pad")
def _pad(call: JudgedCall) -> Obstacle | None:
    if call.arguments["border"] not in ("constant", "reflect"):
        return rejects(f"tract's `pad` has no border '{call.arguments['border']}'")
    return rejects("tract aborts on a negative amount in `pad`") if call.has_negative("padding") else None


@_CALLS.judges("slice")
def _slice(call: JudgedCall) -> Obstacle | None:
    if call.has_negative("stride"):
        return BACKWARDS
    axes = zip(call.extents("input", "axes"), call.integers("begin"), call.integers("end"), strict=False)
    for extent, begin, end in axes:
        if not (isinstance(extent, int) and isinstance(begin, int) and isinstance(end, int)):
            continue
        if begin == end == 0:
            return differs(
                "since tract 0.23, a `slice` from 0 to 0 is empty; in the standard it is the whole axis",
                _LITERAL_BOUNDS,
            )
        if begin <= end and (begin < 0 or end > extent):
            return rejects(
                "since release 0.23, tract neither clamps the bounds of this `slice` nor counts them from the end",
                _LITERAL_BOUNDS,
            )
    return None


@_CALLS.judges("reshape")
def _reshape(call: JudgedCall) -> Obstacle | None:
    return None if call.items("shape") else rejects(NO_EMPTY_SHAPE)


@_CALLS.judges(families=("reduction",))
def _reduction(call: JudgedCall) -> Obstacle | None:
    return None if call.ascends("axes") else rejects(f"tract needs the axes of `{call.name}` in ascending order")


@_CALLS.judges("elu")
def _elu(call: JudgedCall) -> Obstacle | None:
    return None if call.arguments["alpha"] == 1 else differs(IGNORES_ALPHA)


@_CALLS.judges("select")
def _select(call: JudgedCall) -> Obstacle | None:
    has_integer = any(type(value) is int for value in call.arguments.values())
    return rejects("tract takes an integer literal in `select` for an extent, not a tensor") if has_integer else None


@_CALLS.judges("round")
def _round(call: JudgedCall) -> Obstacle | None:
    return minor("tract rounds -0.5 and other negative halves down, the standard up")
