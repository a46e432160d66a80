"""Operations between one tensor and an array of them."""

from __future__ import annotations

from nnef_lsp._codes.shapes import INDIVISIBLE_EXTENT, INVALID_ARGUMENT
from nnef_lsp._dims import UNKNOWN, Dim, divides, total
from nnef_lsp._ops.axes import common, layout
from nnef_lsp._ops.checks import check_at_least, check_axis, check_positive, listed, match_shapes, quotient, text
from nnef_lsp._ops.conforming import MOST_TENSORS
from nnef_lsp._ops.context import Dims, RuleCall, rule
from nnef_lsp._ops.effect import Fault, Place, Side
from nnef_lsp._ops.promotion import Promotion
from nnef_lsp._ops.results import simplified
from nnef_lsp._ops.traits import Traits
from nnef_lsp._ops.values import Shape, Tensor

VALUE, AXIS, RATIOS = Place("value"), Place("axis"), Place("ratios")
JOINING = Promotion(numbers_lead=True)


@rule("concat", traits=Traits("layout", layout.concat, copies_items=True, promotion=JOINING))
def concat(call: RuleCall, values: tuple[Tensor, ...] | None, axis: Dim) -> Shape | None:
    operands = _operands(call, values)
    owner, known = next(((place, shape) for place, shape in operands if shape is not None), (None, None))
    along = check_axis(call, AXIS, axis, None if known is None else len(known), owner)
    if known is None or call.failed:
        return None
    if along is None:
        return (UNKNOWN,) * len(known)
    common = match_shapes(call, operands, call.proof, skip=along)
    if common is None:
        return None
    length = total([UNKNOWN if shape is None else shape[along] for _, shape in operands])
    return (*common[:along], length, *common[along + 1 :])


@rule("stack", traits=Traits("layout", layout.stack, copies_items=True, promotion=JOINING))
def stack(call: RuleCall, values: tuple[Tensor, ...] | None, axis: Dim) -> Shape | None:
    operands = _operands(call, values)
    common = match_shapes(call, operands, call.proof)
    along = check_axis(call, AXIS, axis, None if common is None else len(common) + 1, None)
    if common is None:
        return None
    return (UNKNOWN,) * (len(common) + 1) if along is None else (*common[:along], len(operands), *common[along:])


def _operands(call: RuleCall, values: tuple[Tensor, ...] | None) -> list[tuple[Place, Shape | None]]:
    if values == ():
        call.report(Fault(INVALID_ARGUMENT, f"`{call.signature.name}` needs at least one tensor", Place("values")))
    return [(Place("values", (index,)), tensor.shape) for index, tensor in enumerate(values or ())]


@rule(
    "split",
    traits=Traits(
        "layout", layout.split, copies_items=True, item_per_result="ratios", hides_length=True, tract_lacks=True
    ),
)
def split(call: RuleCall, value: Tensor, axis: Dim, ratios: Dims) -> list[Shape | None] | None:
    shape = value.shape
    along = check_axis(call, AXIS, axis, None if shape is None else len(shape), VALUE)
    check_positive(call, "ratios", ratios)
    if ratios == ():
        call.report(Fault(INVALID_ARGUMENT, "`ratios` needs at least one item", RATIOS))
    if not ratios:
        return None
    if shape is None or along is None or call.failed:
        return [shape and (UNKNOWN,) * len(shape)] * len(ratios)
    extent, shares = shape[along], total(ratios)
    if call.doubts(condition := divides(shares, extent)):
        message = (
            f"the ratios add up to {text(shares)}, which must divide axis {along} of `{{0}}`, which is {text(extent)}"
        )
        sides, help = (Side(VALUE, along, extent),), "ratios are shares of the axis, not sizes"
        fault = Fault(INDIVISIBLE_EXTENT, message, RATIOS, (VALUE,), sides, help=help)
        call.demand(condition, fault, "fit", (shares, extent))
    unit = quotient(extent, shares)
    sizes = [unit * ratio for ratio in ratios]
    if call.host.explain:
        parts = listed([simplified(call, size) for size in sizes])
        call.note("ratios", f"Ratios are shares, not sizes: axis {along}, of `{text(extent)}`, is cut into `{parts}`.")
    return [(*shape[:along], size, *shape[along + 1 :]) for size in sizes]


@rule("unstack", traits=Traits("layout", layout.unstack, copies_items=True, hides_length=True))
def unstack(call: RuleCall, value: Tensor, axis: Dim) -> list[Shape | None] | None:
    shape = value.shape
    along = check_axis(call, AXIS, axis, None if shape is None else len(shape), VALUE)
    if shape is None or along is None:
        return _copies(call, None, UNKNOWN)
    return _copies(call, shape[:along] + shape[along + 1 :], shape[along])


@rule("copy_n", traits=Traits("layout", common.itemwise, copies_items=True, tract_lacks=True))
def copy_n(call: RuleCall, x: Tensor, times: Dim) -> list[Shape | None] | None:
    check_at_least(call, Place("times"), times, 0)
    return None if call.failed else _copies(call, x.shape, times)


def _copies(call: RuleCall, shape: Shape | None, count: Dim) -> list[Shape | None] | None:
    count = simplified(call, count)
    if isinstance(count, int) and count <= MOST_TENSORS:
        return [shape] * count
    call.repeated = (shape, count)
    return None
