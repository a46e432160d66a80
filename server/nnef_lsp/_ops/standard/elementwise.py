"""Operations that work on each item alone."""

from __future__ import annotations

from nnef_lsp._codes.shapes import NONSTANDARD_OPERATION
from nnef_lsp._ops.axes import common
from nnef_lsp._ops.broadcasting import Operand, broadcast, broadcast_arguments
from nnef_lsp._ops.context import RuleCall, rule
from nnef_lsp._ops.effect import Fault, Place
from nnef_lsp._ops.operand_roles import FACTOR, POSITIVE, Role, base_of_power
from nnef_lsp._ops.promotion import Promotion
from nnef_lsp._ops.traits import ELEMENTWISE, Traits
from nnef_lsp._ops.values import Shape, Tensor, Value

CLAMPING = Promotion(order=(0, 2, 1))
"""A tensor meets its upper bound first, and then its lower one."""


@rule("copy", traits=Traits("layout", common.itemwise, rearranges=True))
@rule("cast", traits=Traits("elementwise", common.itemwise, copies_items=True, tract_lacks=True))
@rule("neg", "exp", "abs", "sign", "not", "floor", "ceil", "round", "sqr", traits=ELEMENTWISE)
@rule("sin", "cos", traits=Traits("elementwise", common.itemwise, landmark="wave"))
@rule("tan", "sinh", "cosh", "tanh", "asin", "acos", "atan", "asinh", "atanh", traits=ELEMENTWISE)
@rule("acosh", traits=Traits("elementwise", common.itemwise, roles={"x": Role(exactly=2)}))
@rule("sqrt", "rsqrt", traits=Traits("elementwise", common.itemwise, roles={"x": POSITIVE}, landmark="root"))
@rule("log", "log2", "rsqr", traits=Traits("elementwise", common.itemwise, roles={"x": POSITIVE}))
@rule("rcp", traits=Traits("elementwise", common.itemwise, roles={"x": POSITIVE}, tract_lacks=True))
@rule("sigmoid", "leaky_relu", "elu", "softplus", traits=ELEMENTWISE)
@rule("relu", traits=Traits("elementwise", common.itemwise, keeps_positive=True))
@rule("selu", "gelu", "silu", traits=Traits("elementwise", common.itemwise, tract_lacks=True))
def same_shape(call: RuleCall, x: Tensor, *attributes: Value) -> Shape | None:
    return x.shape


@rule(
    "add",
    traits=Traits(
        "elementwise", common.itemwise, keeps_positive=True, computes_indices=True, commutes=True, landmark="sum"
    ),
)
@rule(
    "mul",
    traits=Traits(
        "elementwise",
        common.itemwise,
        keeps_positive=True,
        computes_indices=True,
        commutes=True,
        roles={"x": FACTOR, "y": FACTOR},
        landmark="scaling",
    ),
)
@rule("div", traits=Traits("elementwise", common.itemwise, keeps_positive=True, roles={"y": POSITIVE}))
@rule("pow", traits=Traits("elementwise", common.itemwise, roles={"x": base_of_power, "y": Role(exactly=2)}))
@rule("min", traits=Traits("elementwise", common.itemwise, keeps_positive=True, commutes=True, chooses_items=True))
@rule("max", traits=Traits("elementwise", common.itemwise, commutes=True, chooses_items=True))
@rule("eq", "ne", "and", "or", traits=Traits("elementwise", common.itemwise, commutes=True))
@rule("sub", "lt", "gt", "le", "ge", traits=ELEMENTWISE)
@rule("select", traits=Traits("elementwise", common.itemwise, chooses_items=True))
@rule("clamp", traits=Traits("elementwise", common.itemwise, chooses_items=True, promotion=CLAMPING))
@rule("prelu", traits=Traits("elementwise", common.itemwise, promotion=Promotion(order=(1, 0))))
def common_shape(call: RuleCall, *operands: Tensor) -> Shape | None:
    return broadcast_arguments(call, *operands)


@rule("add_n", traits=Traits("elementwise", common.itemwise, keeps_positive=True, landmark="sum", tract_lacks=True))
def add_n(call: RuleCall, x: tuple[Tensor, ...] | None) -> Shape | None:
    if x is None:
        return None
    return broadcast(call, [Operand(Place("x", (index,)), term.shape) for index, term in enumerate(x)])


@rule("softabs", traits=ELEMENTWISE)
def softabs(call: RuleCall, x: Tensor, epsilon: Value) -> Shape | None:
    message = "`softabs` is an addition of the Khronos tools, and not part of the standard"
    call.report(Fault(NONSTANDARD_OPERATION, message, help="`sqrt(sqr(x) + epsilon)` computes the same"))
    return x.shape
