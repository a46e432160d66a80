"""Operations on images, spectra and streams."""

from __future__ import annotations

import math

from nnef_lsp._codes.shapes import EXTENT_TOO_SMALL, INVALID_ARGUMENT, RANK_MISMATCH
from nnef_lsp._codes.tract import REFUSED_BY_TRACT
from nnef_lsp._dims import UNKNOWN, Dim, at_least, product
from nnef_lsp._ops.attribute_forms import FIX_THE_SIZE
from nnef_lsp._ops.axes import common, indexing, sequences, windows
from nnef_lsp._ops.checks import (
    check_at_least,
    check_choice,
    check_rank_at_least,
    listed,
    match_extents,
    report_ranks,
    text,
)
from nnef_lsp._ops.context import RuleCall, tract_rule
from nnef_lsp._ops.effect import Fault, Place, Side
from nnef_lsp._ops.element_types import F32
from nnef_lsp._ops.operand_roles import POSITIVE, Role
from nnef_lsp._ops.tract.arithmetic import converted, floored
from nnef_lsp._ops.tract.element_types import like, of_type
from nnef_lsp._ops.tract.items import as_extent, items_of
from nnef_lsp._ops.tract.operands import INPUT, axis_of, demand_extent, demand_shape, extent_of, with_extent
from nnef_lsp._ops.traits import Traits
from nnef_lsp._ops.values import Item, Shape, Tensor, Value

GRID = Place("grid")
_SINGLE_PRECISION = of_type(F32, ())
_RESIZING = Traits(
    "resampling", windows.resize, landmark="upsampling", shape_depends_on_values=True, roles={"scales": Role(exactly=1)}
)


@tract_rule("tract_core_resize", traits=_RESIZING)
def resize(
    call: RuleCall,
    input: Tensor,
    scales: Tensor | None,
    sizes: Tensor | None,
    transformer: str | None,
    interpolator: str | None,
    nearest_mode: str | None,
) -> Tensor:
    check_choice(call, "interpolator", interpolator)
    check_choice(call, "nearest_mode", nearest_mode)
    given = sizes if scales is None else scales
    if given is None or (scales is not None and sizes is not None):
        call.report(Fault(INVALID_ARGUMENT, f"`{call.signature.name}` needs either `scales` or `sizes`"))
    if given is None or input.shape is None:
        return like(input, None)
    name, rank = "sizes" if scales is None else "scales", len(input.shape)
    if given.shape is not None and isinstance(count := product(given.shape), int) and count != rank:
        message = f"`{name}` has {count} items, but needs one for each axis of `{{0}}`, which is {listed(input.shape)}"
        call.report(Fault(RANK_MISMATCH, message, Place(name), (INPUT,)))
    items = items_of(given, (rank,))
    if scales is None:
        extents = tuple(map(as_extent, items))
        for extent in extents:
            check_at_least(call, Place("sizes"), extent, 0)
        if symbolic := [(axis, extent) for axis, extent in enumerate(extents) if call.host.is_symbolic(extent)]:
            axis, extent = symbolic[0]
            message = f"tract resizes only to `sizes` that are plain numbers, but that of axis {axis} is {text(extent)}"
            help = f"pass whole `scales` instead, or {FIX_THE_SIZE}"
            call.refuse(Fault(REFUSED_BY_TRACT, message, Place("sizes"), help=help))
        return like(input, extents)
    return like(input, tuple([_scaled(call, axis, input.shape[axis], items[axis]) for axis in range(rank)]))


def _scaled(call: RuleCall, axis: int, extent: Dim, scale: Item) -> Dim:
    if isinstance(scale, int | float) and not 0 < scale < math.inf:
        call.report(Fault(INVALID_ARGUMENT, f"the scale of axis {axis} must be positive", Place("scales")))
        return UNKNOWN
    if not isinstance(scale, float) or scale.is_integer():
        return extent * as_extent(scale)
    if call.host.is_symbolic(extent):
        message = f"axis {axis} of `{{0}}` is {text(extent)}, which tract scales only by a whole number, not {scale:g}"
        call.report(Fault(REFUSED_BY_TRACT, message, Place("scales"), (INPUT,)))
    facts = call.host.facts
    return floored(facts, converted(facts, extent * scale, _SINGLE_PRECISION)) if isinstance(extent, int) else UNKNOWN


@tract_rule("tract_onnx_resize", traits=_RESIZING)
def onnx_resize(
    call: RuleCall,
    input: Tensor,
    scales: Tensor,
    roi: Tensor | None,
    transformer: str | None,
    interpolator: str | None,
    nearest_mode: str | None,
    *rest: Value,
) -> Tensor:
    return resize(call, input, scales, None, transformer, interpolator, nearest_mode)


@tract_rule("tract_core_grid_sample", "tract_onnx_grid_sample", traits=Traits("resampling", indexing.grid_sample))
def grid_sample(
    call: RuleCall, input: Tensor, grid: Tensor, mode: str | None, padding: str | None, align: Value
) -> Tensor:
    check_choice(call, "mode", mode)
    check_choice(call, "padding_mode", padding)
    check_rank_at_least(call, "grid", grid.shape, 3, "for the batch, a position and its coordinates")
    if input.shape is not None and grid.shape is not None and len(input.shape) != len(grid.shape):
        report_ranks(call, INPUT, input.shape, GRID, grid.shape)
    if grid.shape is None or call.failed:
        return like(input, None)
    demand_extent(call, "grid", grid.shape, -1, len(grid.shape) - 2, "for one coordinate to each spatial axis")
    batch = match_extents(call, Side(INPUT, 0, extent_of(input.shape, 0)), Side(GRID, 0, grid.shape[0]))
    return like(input, (batch, extent_of(input.shape, 1), *grid.shape[1:-1]))


def _check_complex(call: RuleCall, shape: Shape | None, least_rank: int = 2) -> None:
    check_rank_at_least(call, "input", shape, least_rank, "the last one for real and imaginary parts")
    demand_extent(call, "input", shape, -1, 2, "for a real and an imaginary part")


@tract_rule("tract_core_fft", traits=Traits("signal", sequences.fft))
def fft(call: RuleCall, input: Tensor, axis: Dim, inverse: Value) -> Shape | None:
    axis_of(call, input, axis)
    _check_complex(call, input.shape)
    return input.shape


@tract_rule("tract_core_stft", traits=Traits("signal", sequences.stft))
def stft(call: RuleCall, input: Tensor, axis: Dim, frame: Dim, stride: Dim, window: Tensor | None) -> Tensor:
    shape, along = input.shape, axis_of(call, input, axis)
    _check_complex(call, shape)
    check_at_least(call, Place("frame"), frame, 1)
    check_at_least(call, Place("stride"), stride, 1)
    if shape is None or along is None or call.failed:
        return like(input, shape and (UNKNOWN,) * (len(shape) + 1))
    if call.doubts(fits := at_least(shape[along], frame)):
        message = f"a frame of {text(frame)} must fit in axis {along} of `{{0}}`, which is {text(shape[along])}"
        fault = Fault(EXTENT_TOO_SMALL, message, INPUT, (INPUT,), (Side(INPUT, along, shape[along]),))
        call.demand(fits, fault, "size", (shape[along], frame))
    if window is not None and window.shape and call.decide(at_least(frame, product(window.shape))) is False:
        message = f"the window `{{0}}` is {listed(window.shape)}, which is longer than the frame of {text(frame)}"
        call.report(Fault(EXTENT_TOO_SMALL, message, Place("window"), (Place("window"),)))
    return like(input, (*shape[:along], (shape[along] - frame) // stride + 1, frame, *shape[along + 1 :]))


@tract_rule("tract_core_complex_to_inner_dim", traits=Traits("signal", common.itemwise))
def complex_to_inner_dim(call: RuleCall, input: Tensor) -> Tensor:
    return Tensor("scalar", None if input.shape is None else (*input.shape, 2))


@tract_rule("tract_core_inner_dim_to_complex", traits=Traits("signal", sequences.parts_joined))
def inner_dim_to_complex(call: RuleCall, input: Tensor) -> Tensor:
    _check_complex(call, input.shape, 1)
    return Tensor("scalar", input.shape and input.shape[:-1])


@tract_rule("tract_pulse_delay", traits=Traits("state", sequences.pulse_delay, varies=True))
def delay(call: RuleCall, input: Tensor, axis: Dim, steps: Dim, overlap: Dim) -> Shape | None:
    along = axis_of(call, input, axis)
    check_at_least(call, Place("delay"), steps, 0)
    check_at_least(call, Place("overlap"), overlap, 0)
    return with_extent(input.shape, along, extent_of(input.shape, along) + overlap)


@tract_rule(
    "tract_pulse_pulse_pad",
    traits=Traits("state", sequences.pulsed, varies=True, finds_symbols=True, symbol_parameters=("after", "end_input")),
)
def pulse_pad(
    call: RuleCall,
    input: Tensor,
    axis: Dim,
    before: Dim,
    after: Dim,
    begin: Dim,
    end: Dim,
    border: str | None,
    *rest: Value,
) -> Shape | None:
    axis_of(call, input, axis)
    check_choice(call, "border", border)
    return input.shape


@tract_rule(
    "tract_extra_exp_unit_norm",
    traits=Traits("recurrence", sequences.moving_average, varies=True, roles={"state": POSITIVE}),
)
def exp_unit_norm(
    call: RuleCall,
    input: Tensor,
    state: Tensor,
    axis: Dim,
    alpha: Value,
    skip: Dim,
    stateless: bool | None,
    is_complex: bool | None,
    epsilon: Value,
) -> Shape | None:
    return _check_average(call, input, state, axis, is_complex)


@tract_rule("tract_extra_exp_mean_norm", traits=Traits("recurrence", sequences.moving_average, varies=True))
def exp_mean_norm(call: RuleCall, input: Tensor, state: Tensor, axis: Dim, *attributes: Value) -> Shape | None:
    return _check_average(call, input, state, axis, False)


def _check_average(call: RuleCall, input: Tensor, state: Tensor, axis: Dim, is_complex: bool | None) -> Shape | None:
    shape, along = input.shape, axis_of(call, input, axis)
    if is_complex:
        _check_complex(call, shape)
    if shape is not None and along is not None and is_complex is not None and not call.failed:
        rest = shape[:along] + shape[along + 1 :]
        demand_shape(call, "state", state.shape, rest[:-1] if is_complex else rest, "like one step of the input")
    return shape
