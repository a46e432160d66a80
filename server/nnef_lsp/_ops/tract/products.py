"""Sums of products: `einsum`, and the matrix products that come down to it."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Sequence

from nnef_lsp._codes.shapes import INVALID_ARGUMENT
from nnef_lsp._codes.tract import INVALID_EINSUM
from nnef_lsp._dims import UNKNOWN, Dim, at_least, product
from nnef_lsp._ops.axes.call import SettledCall
from nnef_lsp._ops.axes.links import AxisMap
from nnef_lsp._ops.broadcasting import is_one
from nnef_lsp._ops.checks import check_axes, listed, match_extents, quoted, report_ranks
from nnef_lsp._ops.context import Dims, RuleCall, tract_rule
from nnef_lsp._ops.effect import Fault, Place, Side
from nnef_lsp._ops.element_types import I32, Quantisation
from nnef_lsp._ops.operand_roles import Arguments, Role, known_extent
from nnef_lsp._ops.promotion import TypedOperand, common_type, typed_operand
from nnef_lsp._ops.standard import products
from nnef_lsp._ops.tract.element_types import like, named_type, of_type, quantised_scales
from nnef_lsp._ops.traits import AS_STANDARD, Traits
from nnef_lsp._ops.values import Shape, Tensor, Value
from nnef_lsp._wording import counted

EXPR = Place("expr")
_QUANTISATION = ("bias", "a0", "a_scale", "b0", "b_scale", "c0", "c_scale")


def split_einsum(expr: str) -> tuple[list[str], str]:
    """The letters of each operand, and those of the result. tract reads an empty result as one that was left out."""
    operands, _, result = expr.replace(" ", "").partition("->")
    groups = operands.split(",")
    once = sorted(letter for letter, count in Counter("".join(groups)).items() if count == 1)
    return groups, result or "".join(once)


def _by_letters(call: SettledCall, operands: Iterable[tuple[Place, str]], result: str) -> AxisMap:
    found = AxisMap()
    for place, letters in operands:
        found |= call.link(place, [result.index(letter) if letter in result else None for letter in letters])
    return call.with_rest_whole(found)


def _einsum_axes(call: SettledCall) -> AxisMap:
    groups, result = split_einsum(call.string("expr"))
    places = [Place("inputs", (index,)) for index in range(len(call.array("inputs")))]
    return _by_letters(call, zip([*places, *map(Place, _QUANTISATION)], groups, strict=False), result)


def _matmul_axes(call: SettledCall) -> AxisMap:
    first, second, result = _matmul_letters(call.rank, call.numbers("axes"))
    return _by_letters(call, [(Place("A"), first), (Place("B"), second)], result)


def _einsum_weights(arguments: Arguments) -> Role:
    expr, inputs = arguments["expr"], arguments["inputs"]
    if not isinstance(expr, str) or not isinstance(inputs, tuple):
        return Role()
    groups, result = split_einsum(expr)
    summed = {
        letter: known_extent(tensor, axis)
        for tensor, letters in zip(inputs, groups, strict=False)
        for axis, letter in enumerate(letters)
        if letter not in result
    }
    return Role(terms=math.prod(summed.values()))


@tract_rule(
    "tract_core_einsum",
    "tract_onnx_einsum",
    traits=Traits("product", _einsum_axes, keeps_positive=True, roles={"inputs": _einsum_weights}),
)
def einsum(
    call: RuleCall, inputs: tuple[Tensor, ...] | None, expr: str | None, acc: str | None = None, *rest: Value
) -> Tensor | Shape | None:
    shape = _einsum(call, inputs, (), expr)
    return shape if acc is None else named_type(call, "acc", acc, shape)


@tract_rule("tract_core_einsum_q", traits=Traits("product", _einsum_axes, takes_stored_integers=True))
def quantised_einsum(
    call: RuleCall,
    inputs: tuple[Tensor, ...] | None,
    expr: str | None,
    acc: str | None,
    output: str | None,
    *rest: Tensor,
) -> Tensor:
    named_type(call, "acc", acc, None)
    return named_type(call, "output", output, _einsum(call, inputs, rest, expr))


def _einsum(call: RuleCall, inputs: Sequence[Tensor] | None, extra: Sequence[Tensor], expr: str | None) -> Shape | None:
    call.macs = UNKNOWN
    if expr is None:
        return None
    if "..." in expr:
        call.report(Fault(INVALID_EINSUM, "tract does not read `...`: write a letter for each axis", EXPR))
        return None
    groups, result = split_einsum(expr)
    if inputs is None:
        return (UNKNOWN,) * len(result)
    operands = [(Place("inputs", (index,)), tensor.shape) for index, tensor in enumerate(inputs)]
    operands += [(Place(name), tensor.shape) for name, tensor in zip(_QUANTISATION, extra, strict=False)]
    if len(groups) != len(operands):
        message = f"`expr` describes {counted(len(groups), 'operand')}, but the call has {len(operands)}"
        call.report(Fault(INVALID_EINSUM, message, EXPR))
        return None
    for letters, (place, shape) in zip(groups, operands, strict=True):
        if shape is not None and len(shape) != len(letters):
            message = f"{quoted(letters)} names {counted(len(letters), 'axis', 'axes')}, but `{{0}}` is {listed(shape)}"
            call.report(Fault(INVALID_EINSUM, message, EXPR, (place,)))
            return None
    return _contract(call, operands, groups, result, len(inputs) > 1)


def _contract(
    call: RuleCall, operands: Sequence[tuple[Place, Shape | None]], groups: Sequence[str], result: str, multiplies: bool
) -> Shape:
    sides: dict[str, list[Side]] = {}
    for letters, (place, shape) in zip(groups, operands, strict=True):
        for axis, letter in enumerate(letters):
            sides.setdefault(letter, []).append(Side(place, axis, UNKNOWN if shape is None else shape[axis]))
    extents = {letter: _common_extent(call, letter, found) for letter, found in sides.items()}
    call.macs = product(list(extents.values())) if multiplies else 0
    return tuple([extents.get(letter, 1) for letter in result])


def _common_extent(call: RuleCall, letter: str, sides: list[Side]) -> Dim:
    known = [side for side in sides if side.extent is not UNKNOWN and not is_one(call, side.extent)]
    extent = known[0].extent if known else 1
    for side in known[1:]:
        if not call.failed:
            help = f"both are {quoted(letter)} in the expression"
            extent = match_extents(call, known[0]._replace(extent=extent), side, help=help)
    certain = all(side.extent is not UNKNOWN for side in sides) or call.decide(at_least(extent, 2))
    return extent if certain else UNKNOWN


@tract_rule("matmul", traits=AS_STANDARD)
def matmul(
    call: RuleCall, left: Tensor, right: Tensor, flip_left: bool | None, flip_right: bool | None
) -> Tensor | Shape | None:
    shape = products.matmul(call, _raised(left, right), _raised(right, left), flip_left, flip_right)
    return _product_of(left, right, shape)


@tract_rule("linear", traits=AS_STANDARD)
def linear(call: RuleCall, input: Tensor, filter: Tensor, bias: Tensor) -> Tensor | Shape | None:
    shape = products.linear(call, _raised(input, filter), filter, bias)
    dtype = common_type(TypedOperand(input.dtype), typed_operand(bias))
    if dtype and dtype != input.dtype and not quantised_scales(input, filter):
        return of_type(dtype, shape)  # A computed bias of a wider type widens the sum.
    return _product_of(input, filter, shape)


def _product_of(left: Tensor, right: Tensor, shape: Shape | None) -> Tensor | Shape | None:
    """A product of quantised matrices is summed in 32 bits, and counts in the product of their scales."""
    scales = quantised_scales(left, right)
    return of_type(I32.quantised(Quantisation(0, math.prod(scales))), shape) if scales else shape


def _raised(operand: Tensor, weights: Tensor) -> Tensor:
    """The operand with the leading axes of 1 that block-quantised weights have, which tract adds to it.

    Only the tensor file tells whether weights are block-quantised, so any of unknown element type may be.
    """
    if (
        operand.shape is None
        or weights.shape is None
        or (weights.dtype and weights.dtype.kind in ("scalar", "integer"))
    ):
        return operand
    leading = weights.shape[: max(len(weights.shape) - len(operand.shape), 0)]
    return like(operand, leading + operand.shape) if leading and set(leading) == {1} else operand


@tract_rule("tract_core_matmul", traits=Traits("product", _matmul_axes))
def matmul_along(call: RuleCall, left: Tensor, right: Tensor, axes: Dims) -> Shape | None:
    call.macs = UNKNOWN
    if axes is not None and len(axes) != 6:
        call.report(Fault(INVALID_ARGUMENT, f"`axes` needs 6 items, but has {len(axes)}", Place("axes")))
    if left.shape is None or right.shape is None or call.failed:
        return None
    if len(left.shape) != len(right.shape):
        report_ranks(call, Place("A"), left.shape, Place("B"), right.shape)
        return None
    rank = len(left.shape)
    valid = check_axes(call, axes, rank, Place("A"), unique=False)
    if valid is None:
        return (UNKNOWN,) * rank
    if any(valid[index] == valid[index + 1] for index in (0, 2, 4)):
        call.report(Fault(INVALID_ARGUMENT, "each pair in `axes` needs two different axes", Place("axes")))
        return None
    first, second, result = _matmul_letters(rank, valid)
    return _contract(call, [(Place("A"), left.shape), (Place("B"), right.shape)], [first, second], result, True)


def _matmul_letters(rank: int, axes: Sequence[int]) -> list[str]:
    """The letters of `A`, of `B` and of the result, as an `einsum` would have them."""
    return [
        _lettered(rank, dict(zip(axes[index : index + 2], pair, strict=True)))
        for index, pair in ((0, "mk"), (2, "kn"), (4, "mn"))
    ]


def _lettered(rank: int, matrix: dict[int, str]) -> str:
    """A letter for each axis: those of `matrix`, and for the batch axes letters that all operands share in order."""
    batch = (chr(ord("o") + index) for index in range(rank))
    return "".join(matrix.get(axis) or next(batch) for axis in range(rank))


@tract_rule("tract_core_qmatmul", traits=Traits("product", _matmul_axes, takes_stored_integers=True))
def quantised_matmul(call: RuleCall, left: Tensor, right: Tensor, bias: Tensor, axes: Dims, *rest: Value) -> Tensor:
    written = call.given("output_type")
    return named_type(
        call, "output_type", written if isinstance(written, str) else None, matmul_along(call, left, right, axes)
    )
