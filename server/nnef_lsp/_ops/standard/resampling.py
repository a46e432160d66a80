"""Scaling of the spatial axes by whole factors."""

from __future__ import annotations

from nnef_lsp._codes.shapes import INDIVISIBLE_EXTENT
from nnef_lsp._dims import UNKNOWN, divides
from nnef_lsp._ops.axes import windows
from nnef_lsp._ops.checks import check_choice, check_length, check_positive, check_rank_at_least, quotient, text
from nnef_lsp._ops.context import Dims, RuleCall, rule
from nnef_lsp._ops.effect import Fault, Place, Side
from nnef_lsp._ops.traits import Traits
from nnef_lsp._ops.values import Shape, Tensor

INPUT = Place("input")


@rule("nearest_downsample", traits=Traits("resampling", windows.nearest_downsample, tract_lacks=True))
@rule("area_downsample", traits=Traits("resampling", windows.area_downsample, tract_lacks=True))
def downsample(call: RuleCall, input: Tensor, factor: Dims) -> Shape | None:
    shape, factors = _check(call, input.shape, factor)
    if shape is None:
        return None
    for axis, (extent, divisor) in enumerate(zip(shape[2:], factors, strict=True), 2):
        if call.doubts(condition := divides(divisor, extent)):
            message = f"the factor {text(divisor)} must divide axis {axis} of `{{0}}`, which is {text(extent)}"
            at, sides = Place("factor", (axis - 2,)), (Side(INPUT, axis, extent),)
            call.demand(condition, Fault(INDIVISIBLE_EXTENT, message, at, (INPUT,), sides), "fit", (divisor, extent))
    return (*shape[:2], *map(quotient, shape[2:], factors))


@rule("nearest_upsample", traits=Traits("resampling", windows.nearest_upsample, landmark="upsampling"))
def nearest_upsample(call: RuleCall, input: Tensor, factor: Dims) -> Shape | None:
    shape, factors = _check(call, input.shape, factor)
    if shape is None:
        return None
    return (*shape[:2], *(extent * times for extent, times in zip(shape[2:], factors, strict=True)))


@rule("multilinear_upsample", traits=Traits("resampling", windows.multilinear_upsample, landmark="upsampling"))
def multilinear_upsample(
    call: RuleCall, input: Tensor, factor: Dims, method: str | None, border: str | None
) -> Shape | None:
    check_choice(call, "method", method)
    check_choice(call, "border", border)
    return nearest_upsample(call, input, factor)


def _check(call: RuleCall, shape: Shape | None, factor: Dims) -> tuple[Shape | None, Shape]:
    """Checks the factors, and gives the shape and them. If one of the two is unknown, the other tells its length."""
    check_positive(call, "factor", factor)
    check_rank_at_least(call, "input", shape, 2, "for the batch and the channels")
    if shape is not None and len(shape) >= 2:
        check_length(call, "factor", factor, len(shape) - 2, "spatial axis")
    if call.failed or (shape is None and factor is None):
        return None, ()
    if factor is None:
        assert shape is not None
        return shape, (UNKNOWN,) * (len(shape) - 2)
    return shape or (UNKNOWN,) * (len(factor) + 2), factor
