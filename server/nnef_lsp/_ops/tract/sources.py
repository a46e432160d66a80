"""Operations that make tensors, change their element type or read their shape."""

from __future__ import annotations

import math

from nnef_lsp._codes.shapes import INVALID_ARGUMENT, INVALID_LABEL
from nnef_lsp._dims import UNKNOWN, Dim, at_least, ceil_div, product
from nnef_lsp._ops.axes import common
from nnef_lsp._ops.checks import check_at_least, check_choice, listed, text
from nnef_lsp._ops.context import Dims, RuleCall, tract_rule
from nnef_lsp._ops.effect import Fault, Place
from nnef_lsp._ops.element_types import I32, I64, KIND_TYPES, TDIM
from nnef_lsp._ops.promotion import promoted
from nnef_lsp._ops.tract.arithmetic import converted
from nnef_lsp._ops.tract.element_types import cast_fault, like, named_type, of_type
from nnef_lsp._ops.tract.items import as_extent, counting, filled, only_item
from nnef_lsp._ops.tract.operands import check_rank, extent_of
from nnef_lsp._ops.traits import Traits
from nnef_lsp._ops.values import MOST_ITEMS, Shape, Tensor, Value

_INPUT = Traits("source", common.reads_nothing, is_input=True, symbol_parameters=("shape",))


def check_extents(call: RuleCall, parameter: str, extents: Dims) -> None:
    """Checks that no extent is negative. Unlike the standard, tract allows an extent of 0."""
    for index, extent in enumerate(extents or ()):
        check_at_least(call, Place(parameter, (index,)), extent, 0)


@tract_rule("external", traits=_INPUT)
def external(call: RuleCall, shape: Dims) -> Tensor | Shape | None:
    check_extents(call, "shape", shape)
    dtype = KIND_TYPES.get(call.generic or "scalar")
    return of_type(dtype, shape) if dtype else shape


@tract_rule("tract_core_external", traits=_INPUT)
def typed_external(call: RuleCall, datum_type: str | None, shape: Dims) -> Tensor:
    check_extents(call, "shape", shape)
    return named_type(call, "datum_type", datum_type, shape)


@tract_rule("variable", traits=Traits("source", common.reads_nothing, is_variable=True))
def variable(call: RuleCall, shape: Dims, label: str | None) -> Tensor:
    check_extents(call, "shape", shape)
    if label == "":
        call.report(Fault(INVALID_LABEL, "a label cannot be empty", Place("label")))
    return Tensor(call.generic or call.signature.default_type, shape, is_constant=True)


@tract_rule("tract_core_shape_of", traits=Traits("source", common.reads_nothing, reads_only_shape=True))
def shape_of(call: RuleCall, input: Tensor) -> Tensor:
    if input.shape is None:
        return of_type(TDIM, (UNKNOWN,))
    return filled(of_type(TDIM, None), (len(input.shape),), input.shape if len(input.shape) <= MOST_ITEMS else None)


@tract_rule("tract_core_cast", traits=Traits("elementwise", common.itemwise, copies_items=True))
def cast(call: RuleCall, input: Tensor, to: str | None) -> Tensor:
    result = named_type(call, "to", to, input.shape)
    if fault := cast_fault(input.dtype, result.dtype):
        call.report(fault)
    if input.progression and result.dtype in (I32, I64, TDIM):
        return Tensor(result.type, result.shape, result.dtype, None, input.progression)
    if input.items is None or result.dtype is None:
        return result
    return filled(result, input.shape, [converted(call.host.facts, item, result) for item in input.items])


@tract_rule("tract_core_range", traits=Traits("source", common.reads_everything, shape_depends_on_values=True))
def range_(call: RuleCall, start: Tensor, end: Tensor, step: Tensor) -> Tensor:
    for name, bound in (("start", start), ("end", end), ("step", step)):
        if bound.shape and isinstance(volume := product(bound.shape), int) and volume != 1:
            message = f"`{name}` must be a single number, but its shape is {listed(bound.shape)}"
            call.report(Fault(INVALID_ARGUMENT, message, Place(name)))
    working = promoted((start, end, step))
    model = of_type(I64, None) if working.dtype == TDIM else working
    numbers = [only_item(bound) for bound in (start, end, step)]
    first, last, distance = map(as_extent, numbers)
    if distance == 0:
        call.report(Fault(INVALID_ARGUMENT, "a step cannot be 0", Place("step")))
    if call.failed:
        return like(model, None)
    reals = [number for number in numbers if isinstance(number, float) and math.isfinite(number)]
    if len(reals) == len(numbers):
        return _real_range(call, model, *reals)
    count = _count(call, first, last, distance)
    return counting(model, first, distance, count) if model.type == "integer" else like(model, (count,))


def _real_range(call: RuleCall, model: Tensor, first: float, last: float, distance: float) -> Tensor:
    steps = (last - first) / distance
    count = max(math.ceil(steps), 0) if math.isfinite(steps) else UNKNOWN
    if not isinstance(count, int) or count > MOST_ITEMS:
        return like(model, (count,))
    return filled(model, (count,), [converted(call.host.facts, first + i * distance, model) for i in range(count)])


def _count(call: RuleCall, first: Dim, last: Dim, distance: Dim) -> Dim:
    if call.decide(at_least(-1, distance)):
        length, distance = first - last, -distance
    else:
        check_at_least(call, Place("step"), distance, 1)
        length = last - first
    count = call.host.facts.simplify(ceil_div(length, distance))
    if call.doubts(condition := at_least(count, 0)):
        message = f"a range from {text(first)} to {text(last)} runs against its step"
        call.demand(condition, Fault(INVALID_ARGUMENT, message, Place("end")), "size", (first, last))
    return count


@tract_rule(
    "tract_onnx_random",
    traits=Traits("source", common.reads_nothing, varies=True, attribute_forms={"shape": "extents"}),
)
def random(
    call: RuleCall,
    datum_type: str | None,
    shape: Dims,
    dist: str | None,
    numbers: tuple[Value, ...] | None,
    seed: Value,
) -> Tensor:
    check_extents(call, "shape", shape)
    check_choice(call, "dist", dist)
    if numbers is not None and len(numbers) != 2:
        call.report(Fault(INVALID_ARGUMENT, f"`parameters` needs 2 items, but has {len(numbers)}", Place("parameters")))
    return named_type(call, "datum_type", datum_type, shape)


@tract_rule(
    "tract_onnx_multinomial",
    traits=Traits("source", common.row_by_row, varies=True, attribute_forms={"seed": "optional-numbers"}),
)
def multinomial(call: RuleCall, input: Tensor, dtype: Dim, sample_size: Dim, seed: Value) -> Tensor:
    check_rank(call, "input", input.shape, (2,), "[batch, classes]")
    check_at_least(call, Place("sample_size"), sample_size, 0)
    return of_type(I64 if dtype == 7 else I32, (extent_of(input.shape, 0), sample_size))
