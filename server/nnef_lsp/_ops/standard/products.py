"""Matrix products."""

from __future__ import annotations

from nnef_lsp._codes.shapes import SHAPE_MISMATCH
from nnef_lsp._dims import UNKNOWN, Dim, equal, product
from nnef_lsp._ops.axes.call import CannotMap, SettledCall
from nnef_lsp._ops.axes.links import AxisMap
from nnef_lsp._ops.broadcasting import Operand, broadcast, warn_of_vectors
from nnef_lsp._ops.checks import check_rank_at_least, report_ranks, shapes_remark, simpler, text
from nnef_lsp._ops.context import RuleCall, rule
from nnef_lsp._ops.effect import Fault, Place, Side
from nnef_lsp._ops.operand_roles import linear_weights, matrix_weights
from nnef_lsp._ops.traits import Traits
from nnef_lsp._ops.values import Shape, Tensor

LEFT, RIGHT, INPUT, FILTER, BIAS = map(Place, ("A", "B", "input", "filter", "bias"))


def _factor_axes(call: SettledCall, operand: str, kept: int, *, sums_last: bool) -> AxisMap:
    """One axis of the operand's matrices is summed over, and the other becomes the result's axis `kept`."""
    matrix = [kept, None] if sums_last else [None, kept]
    return call.link(operand, [*range(call.rank - 2), *matrix], from_end=True)


def _matmul_axes(call: SettledCall) -> AxisMap:
    rows = _factor_axes(call, "A", call.rank - 2, sums_last=not call.flag("transposeA"))
    return rows | _factor_axes(call, "B", call.rank - 1, sums_last=call.flag("transposeB"))


def _linear_axes(call: SettledCall) -> AxisMap:
    rank = len(call.shape("filter"))
    if call.rank != rank:
        # The bias has more axes than the product, which then lines up with its first ones.
        raise CannotMap
    rows = _factor_axes(call, "input", rank - 2, sums_last=True)
    return rows | _factor_axes(call, "filter", rank - 1, sums_last=True) | call.link("bias")


@rule(
    "matmul",
    traits=Traits("product", _matmul_axes, keeps_positive=True, roles={"A": matrix_weights, "B": matrix_weights}),
)
def matmul(
    call: RuleCall, left: Tensor, right: Tensor, flip_left: bool | None, flip_right: bool | None
) -> Shape | None:
    return _multiply(call, Operand(LEFT, left.shape), Operand(RIGHT, right.shape), flip_left, flip_right)


@rule(
    "linear",
    traits=Traits(
        "product", _linear_axes, keeps_positive=True, weights=("filter", "bias"), roles={"filter": linear_weights}
    ),
)
def linear(call: RuleCall, input: Tensor, filter: Tensor, bias: Tensor) -> Shape | None:
    shape = _multiply(call, Operand(INPUT, input.shape), Operand(FILTER, filter.shape), False, True)
    if shape is None or call.failed or bias.shape == ():
        return shape
    if bias.shape == (1, shape[1]) and not call.host.explain:
        return shape
    added = Operand(BIAS, bias.shape)
    warn_of_vectors(call, shape, [added])
    return broadcast(call, [Operand(INPUT, shape, "the product"), added])


def _multiply(
    call: RuleCall, left: Operand, right: Operand, flip_left: bool | None, flip_right: bool | None
) -> Shape | None:
    call.macs = UNKNOWN
    rank = _common_rank(call, left, right)
    if rank is None:
        return None
    first, second = left.shape or (UNKNOWN,) * rank, right.shape or (UNKNOWN,) * rank
    rows, left_inner = _matrix(first, flip_left)
    right_inner, columns = _matrix(second, flip_right)
    if left_inner != right_inner and call.doubts(condition := equal(left_inner, right_inner)):
        sides = (
            Side(left.place, rank - 1 - bool(flip_left), left_inner),
            Side(right.place, rank - 2 + bool(flip_right), right_inner),
        )
        message = (
            f"the product sums over axis {sides[0].axis} of `{{0}}` and axis {sides[1].axis} of `{{1}}`, which must "
            f"match, but are {text(left_inner)} and {text(right_inner)}"
            f"{shapes_remark(left_inner, right_inner, first, second)}"
        )
        help = _transposition_help(right.place, flip_right) if columns == left_inner else ""
        fault = Fault(SHAPE_MISMATCH, message, right.place, (left.place, right.place), sides, help=help)
        call.demand(condition, fault, "fit", (left_inner, right_inner))
    batch: Shape | None = first[:-2]
    if batch != second[:-2] and not call.failed:
        batch = broadcast(call, [Operand(left.place, first), Operand(right.place, second)], rank - 2)
    if batch is None:
        return None
    shape = (*batch, rows, columns)
    call.macs = product((*shape, simpler(left_inner, right_inner)))
    return shape


def _common_rank(call: RuleCall, left: Operand, right: Operand) -> int | None:
    if left.shape is not None and right.shape is not None and len(left.shape) != len(right.shape):
        help = "add axes of extent 1 with `unsqueeze`: batch axes of 1 broadcast, but missing ones do not"
        report_ranks(call, left.place, left.shape, right.place, right.shape, help)
        return None
    known = right if left.shape is None else left
    if known.shape is not None and len(known.shape) >= 2:
        return len(known.shape)
    check_rank_at_least(call, known.place.parameter, known.shape, 2, "for the rows and the columns")
    return None


def _matrix(shape: Shape, flipped: bool | None) -> tuple[Dim, Dim]:
    rows, columns = shape[-2:]
    if flipped is None and rows != columns:
        return UNKNOWN, UNKNOWN
    return (columns, rows) if flipped else (rows, columns)


def _transposition_help(right: Place, flipped: bool | None) -> str:
    if right == FILTER:
        return "the filter of `linear` is [outputs, inputs]; `matmul` takes one that is [inputs, outputs]"
    return f"they would match with `transposeB = {'false' if flipped else 'true'}`"
