"""Operations on each item alone: their element types, and the items that are known."""

from __future__ import annotations

from nnef_lsp._codes.shapes import INVALID_ARGUMENT
from nnef_lsp._codes.tract import IGNORED_BY_TRACT
from nnef_lsp._dims import UNKNOWN, Condition, negate
from nnef_lsp._dims.conditions import Comparison
from nnef_lsp._ops.axes import common
from nnef_lsp._ops.broadcasting import broadcast_arguments
from nnef_lsp._ops.checks import match_shapes
from nnef_lsp._ops.context import RuleCall, tract_rule
from nnef_lsp._ops.division import whole_quotient
from nnef_lsp._ops.effect import Fault, Place
from nnef_lsp._ops.element_types import BOOL, F32, I32, TDIM
from nnef_lsp._ops.operand_roles import POSITIVE, Role
from nnef_lsp._ops.promotion import promoted
from nnef_lsp._ops.standard.elementwise import CLAMPING
from nnef_lsp._ops.tract.arithmetic import COMPARISONS, UNARY, chosen, combined, converted
from nnef_lsp._ops.tract.element_types import like, of_type
from nnef_lsp._ops.tract.items import as_extent, counting, filled, only_item, small, spread
from nnef_lsp._ops.traits import AS_STANDARD, ELEMENTWISE, Traits
from nnef_lsp._ops.values import Item, Shape, Tensor, Value

_TRIGONOMETRY = ("tan", "acos", "asin", "atan", "cosh", "sinh", "asinh", "atanh")
_SHORTEST_TABLE = 16


@tract_rule("neg", "abs", "sign", "floor", "ceil", "round", "not", "sqrt", traits=AS_STANDARD, positional=True)
@tract_rule("square", "tract_core_round_even", traits=ELEMENTWISE, positional=True)
@tract_rule("recip", traits=Traits("elementwise", common.itemwise, roles={"x": POSITIVE}), positional=True)
@tract_rule("copy", "sqr", "rcp", traits=AS_STANDARD)
def unary(call: RuleCall, x: Tensor) -> Tensor:
    if x.items is None or x.type == "string":
        return x if call.signature.name == "copy" else like(x, x.shape)
    facts, function = call.host.facts, UNARY[call.signature.name]
    return filled(x, x.shape, [converted(facts, function(facts, item), x) for item in x.items])


@tract_rule(
    "exp", "log", "sin", "cos", "rsqrt", "tanh", "sigmoid", "acosh", *_TRIGONOMETRY, traits=AS_STANDARD, positional=True
)
@tract_rule("tract_core_erf", "tract_core_hard_swish", "tract_core_bitnot", traits=ELEMENTWISE, positional=True)
@tract_rule("tract_core_silu", "tract_transformers_silu", "tract_onnx_erf", traits=ELEMENTWISE, positional=True)
@tract_rule(*(f"tract_core_{name}" for name in _TRIGONOMETRY), traits=ELEMENTWISE, positional=True)
@tract_rule(
    "tract_core_acosh", traits=Traits("elementwise", common.itemwise, roles={"x": Role(exactly=2)}), positional=True
)
@tract_rule("tract_core_gelu_approx", "tract_transformers_gelu_approx", "tract_core_pow_const", traits=ELEMENTWISE)
def same_shape(call: RuleCall, x: Tensor, *attributes: Value) -> Tensor:
    return like(x, x.shape)


@tract_rule("elu", traits=AS_STANDARD)
def elu(call: RuleCall, x: Tensor, alpha: Value) -> Shape | None:
    if alpha is not UNKNOWN and alpha != 1:
        help = "it always takes 1; write `select(lt(x, 0.0), alpha * (exp(x) - 1.0), x)`"
        call.report(Fault(IGNORED_BY_TRACT, "tract ignores the `alpha` of `elu`", Place("alpha"), help=help))
    return x.shape


@tract_rule("tract_core_is_nan", "tract_onnx_is_nan", traits=ELEMENTWISE, positional=True)
@tract_rule("tract_core_is_inf", "tract_onnx_isinf", traits=ELEMENTWISE)
def classify(call: RuleCall, x: Tensor, *attributes: Value) -> Tensor:
    return of_type(BOOL, x.shape)


@tract_rule(
    "add", "sub", "mul", "div", "pow", "min", "max", "and", "or", *COMPARISONS, traits=AS_STANDARD, positional=True
)
@tract_rule(
    "tract_core_xor",
    "tract_core_bitand",
    "tract_core_bitor",
    "tract_core_bitxor",
    traits=Traits("elementwise", common.itemwise, commutes=True),
    positional=True,
)
@tract_rule("tract_shl", "tract_shr", traits=ELEMENTWISE, positional=True)
def binary(call: RuleCall, x: Tensor, y: Tensor) -> Tensor:
    return _combine(call, call.signature.name, x, y, broadcast_arguments(call, x, y))


def _combine(call: RuleCall, name: str, x: Tensor, y: Tensor, shape: Shape | None) -> Tensor:
    working = promoted((x, y))
    result = of_type(BOOL, shape) if name in COMPARISONS else like(working, shape)
    if x.progression or y.progression:
        return _move_range(name, x, y, result)
    if x.items is None or y.items is None or (followed := small(shape)) is None:
        return result
    facts, whole = call.host.facts, working.type == "integer"
    lefts, rights = ([converted(facts, item, working) for item in spread(side, followed)] for side in (x, y))
    pairs = zip(lefts, rights, strict=True)
    if whole and name == "div":
        items = [_divided(call, left, right) for left, right in pairs]
    else:
        items = [combined(facts, name, left, right, whole) for left, right in pairs]
    return filled(result, shape, [converted(facts, item, result) for item in items])


def _divided(call: RuleCall, dividend: Item, divisor: Item) -> Item:
    quotient = whole_quotient(call.host.facts, as_extent(dividend), as_extent(divisor))
    if quotient.holds_if is not True:
        call.demand(quotient.holds_if, quotient.fault, "size")
    return quotient.value


def _move_range(name: str, x: Tensor, y: Tensor, result: Tensor) -> Tensor:
    """Follows a range through adding or multiplying by a number, which gives a range again."""
    if name not in ("add", "sub", "mul") or result.type != "integer" or result.shape is None or len(result.shape) != 1:
        return result
    (first, step), (other_first, other_step) = (side.progression or (as_extent(only_item(side)), 0) for side in (x, y))
    if name != "mul":
        sign = 1 if name == "add" else -1
        return counting(result, first + sign * other_first, step + sign * other_step, result.shape[0])
    if step != 0 and other_step != 0:
        return result
    return counting(result, first * other_first, step * other_first + first * other_step, result.shape[0])


@tract_rule("clamp", traits=AS_STANDARD)
def clamp(call: RuleCall, x: Tensor, a: Tensor, b: Tensor) -> Tensor:
    shape = broadcast_arguments(call, x, a, b)
    result = _combine(call, "max", _combine(call, "min", x, b, shape), a, shape)
    working = promoted((x, a, b), CLAMPING)
    return result if result.dtype == working.dtype else like(working, shape)


@tract_rule("select", traits=AS_STANDARD)
def select(call: RuleCall, condition: Tensor, if_true: Tensor, if_false: Tensor) -> Tensor:
    shape = broadcast_arguments(call, condition, if_true, if_false)
    model = promoted((if_true, if_false))
    if condition.items is None or (followed := small(shape)) is None:
        return like(model, shape)
    columns = zip(*(spread(operand, followed) for operand in (condition, if_true, if_false)), strict=True)
    pick = _choose_offset if shape == () and model.dtype == TDIM else _choose
    return filled(model, shape, [converted(call.host.facts, pick(call, *column), model) for column in columns])


def _choose(call: RuleCall, condition: Item, if_true: Item, if_false: Item) -> Item:
    return chosen(call.host.facts, condition, if_true, if_false)


def _choose_offset(call: RuleCall, condition: Item, if_true: Item, if_false: Item) -> Item:
    """Decides the `select(index >= 0, 0, extent)` with which exporters wrap a negative bound.

    A symbolic index is demanded to keep the sign that it most likely has, so that the choice is known.
    """
    exact = _choose(call, condition, if_true, if_false)
    if exact is not UNKNOWN or if_true != 0 or not isinstance(condition, Comparison) or condition.relation != ">=":
        return exact
    highest = call.host.facts.bounds(condition.poly)[1]
    # `S - 1` and `5000 - S` are positions, while `-S` and `1 - S` count from the end. Between those, nothing tells.
    if highest is not None and 1 < highest < _SHORTEST_TABLE:
        return UNKNOWN
    from_the_start = highest is None or highest >= _SHORTEST_TABLE
    kept: Condition = condition if from_the_start else negate(condition)
    message = f"this index must keep counting from the {'start' if from_the_start else 'end'} of its axis"
    call.demand(kept, Fault(INVALID_ARGUMENT, message, Place("condition")), "size")
    return if_true if from_the_start else if_false


@tract_rule("tract_core_clamped_swiglu", traits=ELEMENTWISE)
def clamped_swiglu(call: RuleCall, gate: Tensor, up: Tensor, *constants: Value) -> Tensor:
    return of_type(F32, match_shapes(call, [(Place("gate"), gate.shape), (Place("up"), up.shape)]))


@tract_rule("tract_onnx_ml_direct_lookup", traits=Traits("indexing", common.itemwise_in_first))
def direct_lookup(call: RuleCall, input: Tensor, values: Tensor, fallback: Tensor) -> Tensor:
    return like(values, input.shape)


@tract_rule("tract_onnx_ml_reverse_lookup", traits=Traits("indexing", common.itemwise_in_first))
def reverse_lookup(call: RuleCall, input: Tensor, keys: Tensor, fallback: Value) -> Tensor:
    return of_type(I32, input.shape)
