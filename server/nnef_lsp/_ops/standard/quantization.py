"""Operations that round numbers to what a few bits can hold."""

from __future__ import annotations

from nnef_lsp._dims import Dim
from nnef_lsp._ops.axes import common
from nnef_lsp._ops.broadcasting import broadcast_arguments
from nnef_lsp._ops.checks import check_at_least
from nnef_lsp._ops.context import RuleCall, rule
from nnef_lsp._ops.effect import Place
from nnef_lsp._ops.operand_roles import POSITIVE
from nnef_lsp._ops.promotion import Promotion
from nnef_lsp._ops.standard.elementwise import CLAMPING
from nnef_lsp._ops.traits import Traits
from nnef_lsp._ops.values import Shape, Tensor, Value


@rule(
    "min_max_linear_quantize",
    "linear_quantize",
    traits=Traits("elementwise", common.itemwise, roles={"max": POSITIVE}, promotion=CLAMPING, tract_lacks=True),
)
@rule(
    "zero_point_linear_quantize",
    traits=Traits("elementwise", common.itemwise, roles={"scale": POSITIVE}, tract_lacks=True),
)
def linear_quantize(call: RuleCall, x: Tensor, first: Tensor, second: Tensor, bits: Dim, *flags: Value) -> Shape | None:
    check_at_least(call, Place("bits"), bits, 1)
    return broadcast_arguments(call, x, first, second)


@rule(
    "logarithmic_quantize",
    traits=Traits(
        "elementwise", common.itemwise, roles={"max": POSITIVE}, promotion=Promotion(order=(0, 1)), tract_lacks=True
    ),
)
def logarithmic_quantize(call: RuleCall, x: Tensor, max: Tensor, bits: Dim) -> Shape | None:
    check_at_least(call, Place("bits"), bits, 1)
    return broadcast_arguments(call, x, max)
