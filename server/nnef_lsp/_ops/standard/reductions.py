"""Operations that combine the items along some axes, and the normalizations built on them."""

from __future__ import annotations

from nnef_lsp._dims import UNKNOWN
from nnef_lsp._ops.axes import common
from nnef_lsp._ops.broadcasting import Operand, broadcast_arguments, warn_of_vectors
from nnef_lsp._ops.checks import check_axes
from nnef_lsp._ops.context import Dims, RuleCall, rule
from nnef_lsp._ops.effect import Place
from nnef_lsp._ops.operand_roles import POSITIVE
from nnef_lsp._ops.promotion import Promotion
from nnef_lsp._ops.traits import Traits
from nnef_lsp._ops.values import Shape, Tensor, Value
from nnef_lsp._syntax.tree import Group

INPUT = Place("input")
REDUCTION = Traits("reduction", common.over_axes)
_KEEPING_POSITIVE = Traits("reduction", common.over_axes, keeps_positive=True)


@rule("sum_reduce", traits=_KEEPING_POSITIVE._replace(masking="sum"))
@rule("max_reduce", traits=_KEEPING_POSITIVE._replace(masking="maximum"))
@rule("mean_reduce", "min_reduce", traits=_KEEPING_POSITIVE)
@rule("argmax_reduce", "argmin_reduce", "all_reduce", "any_reduce", traits=REDUCTION)
def reduce(call: RuleCall, input: Tensor, axes: Dims, *attributes: Value) -> Shape | None:
    shape = input.shape
    valid = check_axes(call, axes, None if shape is None else len(shape), INPUT)
    if shape is None:
        return None
    if valid is None:
        return tuple(1 if extent == 1 or axis in (axes or ()) else UNKNOWN for axis, extent in enumerate(shape))
    reduced = list(shape)
    for axis in valid:
        reduced[axis] = 1
    return tuple(reduced)


@rule("moments", traits=REDUCTION)
def moments(call: RuleCall, input: Tensor, axes: Dims) -> Group:
    shape = reduce(call, input, axes)
    return Group((shape, shape))


@rule("softmax", traits=Traits("normalization", common.over_axes, landmark="softmax", masking="softmax"))
@rule("l1_normalization", "l2_normalization", traits=REDUCTION)
def normalize_along(call: RuleCall, input: Tensor, axes: Dims, *constants: Value) -> Shape | None:
    check_axes(call, axes, None if input.shape is None else len(input.shape), Place(call.signature.parameters[0].name))
    return input.shape


@rule(
    "batch_normalization",
    traits=Traits(
        "normalization",
        common.itemwise,
        roles={"variance": POSITIVE, "scale": POSITIVE},
        # The variance meets the others as `sqrt(variance + epsilon)`.
        promotion=Promotion(order=(0, 1, 4, 2, 3), computed_first=2),
    ),
)
def batch_normalization(
    call: RuleCall, input: Tensor, mean: Tensor, variance: Tensor, offset: Tensor, scale: Tensor, epsilon: Value
) -> Shape | None:
    statistics = {"mean": mean, "variance": variance, "offset": offset, "scale": scale}
    vectors = [Operand(Place(name), item.shape) for name, item in statistics.items() if len(item.shape or ()) == 1]
    warn_of_vectors(call, input.shape, vectors)
    return broadcast_arguments(call, input, mean, variance, offset, scale)
