"""Operations that work on each item alone."""

from __future__ import annotations

from nnef_lsp._codes.shapes import NONSTANDARD_OPERATION
from nnef_lsp._ops.broadcasting import Operand, broadcast, broadcast_arguments
from nnef_lsp._ops.context import RuleCall, rule
from nnef_lsp._ops.effect import Fault, Place
from nnef_lsp._ops.traits import Traits
from nnef_lsp._ops.values import Shape, Tensor, Value


@rule("copy", traits=Traits(rearranges=True))
@rule("cast", "neg", "rcp", "exp", "log", "log2", "abs", "sign", "not", "floor", "ceil", "round", traits=Traits())
@rule("sin", "cos", "tan", "sinh", "cosh", "tanh", "asin", "acos", "atan", "asinh", "acosh", "atanh", traits=Traits())
@rule("sqr", "sqrt", "rsqr", "rsqrt", traits=Traits())
@rule("sigmoid", "relu", "leaky_relu", "elu", "selu", "gelu", "silu", "softplus", traits=Traits())
def same_shape(call: RuleCall, x: Tensor, *attributes: Value) -> Shape | None:
    return x.shape


@rule("add", "sub", "mul", "div", "pow", "min", "max", "lt", "gt", "le", "ge", "eq", "ne", "and", "or", traits=Traits())
@rule("select", "clamp", "prelu", traits=Traits())
def common_shape(call: RuleCall, *operands: Tensor) -> Shape | None:
    return broadcast_arguments(call, *operands)


@rule("add_n", traits=Traits())
def add_n(call: RuleCall, x: tuple[Tensor, ...] | None) -> Shape | None:
    if x is None:
        return None
    return broadcast(call, [Operand(Place("x", (index,)), term.shape) for index, term in enumerate(x)])


@rule("softabs", traits=Traits())
def softabs(call: RuleCall, x: Tensor, epsilon: Value) -> Shape | None:
    message = "`softabs` is an addition of the Khronos tools, and not part of the standard"
    call.report(Fault(NONSTANDARD_OPERATION, message, help="`sqrt(sqr(x) + epsilon)` computes the same"))
    return x.shape
