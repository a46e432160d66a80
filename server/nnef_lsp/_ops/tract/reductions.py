"""Operations that combine the items along an axis."""

from __future__ import annotations

import itertools
from functools import reduce as fold

from nnef_lsp._codes.shapes import INVALID_AXIS
from nnef_lsp._codes.tract import REFUSED_BY_TRACT
from nnef_lsp._dims import UNKNOWN, Dim
from nnef_lsp._ops.axes import common, sequences, windows
from nnef_lsp._ops.axes.call import SettledCall
from nnef_lsp._ops.axes.links import AxisMap
from nnef_lsp._ops.checks import check_at_least, check_axes, check_rank_at_least, listed
from nnef_lsp._ops.context import Dims, RuleCall, tract_rule
from nnef_lsp._ops.effect import Fault, Place
from nnef_lsp._ops.element_types import F32, I64
from nnef_lsp._ops.standard import reductions
from nnef_lsp._ops.tract.arithmetic import combined, converted
from nnef_lsp._ops.tract.element_types import like, named_type, of_type
from nnef_lsp._ops.tract.items import filled, listed_shape, picked
from nnef_lsp._ops.tract.operands import axis_of, check_rank, demand_shape, extent_of
from nnef_lsp._ops.traits import AS_STANDARD, Traits
from nnef_lsp._ops.values import Item, Shape, Tensor, Value
from nnef_lsp._syntax.tree import Group

_COMBINING = {
    "sum_reduce": "add",
    "max_reduce": "max",
    "min_reduce": "min",
    "tract_core_product_reduce": "mul",
    "all_reduce": "and",
    "any_reduce": "or",
}


def _reduced_shape(call: RuleCall, input: Tensor, axes: Dims) -> Shape | None:
    shape = reductions.reduce(call, input, axes)
    numbers = [axis for axis in axes or () if isinstance(axis, int)]
    if not call.failed and numbers != sorted(numbers):
        ordered = listed(sorted(numbers)) if len(numbers) == len(axes or ()) else None
        message = "tract needs the axes of a reduction in ascending order"
        call.report(Fault(REFUSED_BY_TRACT, message, Place("axes"), replacement=ordered))
    return shape


@tract_rule("sum_reduce", "mean_reduce", "max_reduce", "min_reduce", "all_reduce", "any_reduce", traits=AS_STANDARD)
@tract_rule("tract_core_product_reduce", traits=reductions.REDUCTION)
def reduce(call: RuleCall, input: Tensor, axes: Dims, normalize: bool | None = False) -> Tensor:
    shape, name = _reduced_shape(call, input, axes), _COMBINING.get(call.signature.name)
    if call.failed or name is None or normalize is not False or axes is None:
        return like(input, shape)
    return filled(input, shape, _folded(call, name, input, axes))


def _folded(call: RuleCall, name: str, input: Tensor, axes: Shape) -> list[Item] | None:
    source, facts = listed_shape(input), call.host.facts
    if source is None or not input.items or not all(isinstance(axis, int) for axis in axes):
        return None

    def combine(left: Item, right: Item) -> Item:
        return converted(facts, combined(facts, name, left, right, input.type == "integer"), input)

    groups = [[range(n)] if axis in axes else [range(i, i + 1) for i in range(n)] for axis, n in enumerate(source)]
    return [fold(combine, picked(input.items, source, positions)) for positions in itertools.product(*groups)]


@tract_rule("argmax_reduce", "argmin_reduce", traits=AS_STANDARD)
@tract_rule("tract_core_argmax_reduce_last", "tract_core_argmin_reduce_last", traits=reductions.REDUCTION)
def find_extreme(call: RuleCall, input: Tensor, axes: Dims) -> Tensor:
    return of_type(I64, _reduced_shape(call, input, axes))


@tract_rule("moments", traits=AS_STANDARD)
def moments(call: RuleCall, input: Tensor, axes: Dims) -> Group:
    shape = _reduced_shape(call, input, axes)
    return Group((shape, shape))


@tract_rule("l1_normalization", "l2_normalization", traits=AS_STANDARD)
def divide_by_norm(call: RuleCall, input: Tensor, axes: Dims, *constants: Value) -> Shape | None:
    _reduced_shape(call, input, axes)
    return input.shape


@tract_rule(
    "softmax",
    "tract_core_softmax",
    traits=Traits("normalization", common.over_axes, landmark="softmax", masking="softmax"),
)
@tract_rule("tract_core_log_softmax", traits=Traits("normalization", common.over_axes, landmark="softmax"))
def softmax(call: RuleCall, x: Tensor, axes: Dims, exp: str | None = None) -> Tensor:
    for index, axis in enumerate(axes or ()):
        if x.shape is not None and isinstance(axis, int) and axis >= len(x.shape):
            message = f"`{{0}}` has no axis {axis}, as its shape is {listed(x.shape)}"
            help = "tract loads this, and does not normalise along the missing axis"
            call.report(Fault(INVALID_AXIS, message, Place("axes", (index,)), (Place("x"),), (), "warning", help))
    if not call.faults:
        check_axes(call, axes, None if x.shape is None else len(x.shape), Place("x"), unique=False)
    return like(x, x.shape)


@tract_rule("tract_core_rms_norm", "tract_transformers_rms_norm", traits=Traits("normalization", common.over_axis))
@tract_rule("tract_core_cumsum", traits=Traits("recurrence", sequences.cumsum))
@tract_rule("tract_pulse_cumsum", traits=Traits("state", sequences.cumsum, varies=True))
@tract_rule(
    "tract_pulse_mask",
    traits=Traits("state", common.itemwise, varies=True, finds_symbols=True, symbol_parameters=("end",)),
)
def along_axis(call: RuleCall, input: Tensor, axis: Dim, *attributes: Value) -> Tensor:
    axis_of(call, input, axis)
    return like(input, input.shape)


def _scaled_norm_axes(call: SettledCall) -> AxisMap:
    return common.over_axis(call) | call.link("scale", [call.axis("axis")])


@tract_rule("tract_core_scaled_rms_norm", traits=Traits("normalization", _scaled_norm_axes))
def scaled_rms_norm(call: RuleCall, input: Tensor, scale: Tensor, axis: Dim, eps: Value, out_dt: str | None) -> Tensor:
    extent = extent_of(input.shape, axis_of(call, input, axis))
    demand_shape(call, "scale", scale.shape, (extent,), "for one factor to each position of `axis`")
    return named_type(call, "out_dt", out_dt, input.shape) if out_dt else like(input, input.shape)


@tract_rule("tract_onnx_lrn", traits=Traits("local-normalization", windows.neighbouring_channels))
def lrn(call: RuleCall, input: Tensor, alpha: Value, beta: Value, bias: Value, size: Dim) -> Shape | None:
    check_rank_at_least(call, "input", input.shape, 2, "for the batch and the channels")
    check_at_least(call, Place("size"), size, 1)
    return input.shape


@tract_rule("tract_onnx_ml_tree_ensemble_classifier", traits=Traits("model", common.row_by_row))
def classify(
    call: RuleCall,
    input: Tensor,
    trees: Value,
    nodes: Value,
    leaves: Value,
    feature: Dim,
    classes: Dim,
    function: Value,
) -> Tensor:
    check_rank(call, "input", input.shape, (1, 2), "[samples, features]")
    check_at_least(call, Place("n_classes"), classes, 1)
    return of_type(F32, (extent_of(input.shape, 0) if input.shape else UNKNOWN, classes))
