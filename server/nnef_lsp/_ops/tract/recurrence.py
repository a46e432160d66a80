"""Recurrent cells, state between runs, and what a model holds beside its graph."""

from __future__ import annotations

from nnef_lsp._codes.shapes import SHAPE_MISMATCH
from nnef_lsp._dims import UNKNOWN, Dim, Poly, equal, product
from nnef_lsp._ops.axes import common, sequences
from nnef_lsp._ops.axes.call import CannotMap, SettledCall
from nnef_lsp._ops.axes.links import AxisMap
from nnef_lsp._ops.checks import check_at_least, check_rank_at_least, listed, text
from nnef_lsp._ops.context import Dims, RuleCall, tract_rule
from nnef_lsp._ops.effect import Fault, Place
from nnef_lsp._ops.element_types import BOOL, F32, STRING, TDIM
from nnef_lsp._ops.tract.element_types import like, of_type
from nnef_lsp._ops.tract.operands import check_rank, demand_extent, extent_of
from nnef_lsp._ops.traits import Traits
from nnef_lsp._ops.values import UNKNOWN_TENSOR, Tensor, Value
from nnef_lsp._syntax.tree import Group


def _check_gates(call: RuleCall, hidden: Dim, gates: int, state: tuple[str, Tensor], **projections: Tensor) -> None:
    check_at_least(call, Place("hidden"), hidden, 1)
    demand_extent(call, state[0], state[1].shape, -1, hidden, "as `hidden` says")
    for name, projection in projections.items():
        check_rank_at_least(call, name, projection.shape, 1, "for the gates")
        demand_extent(call, name, projection.shape, -1, gates * hidden, f"for {gates} gates of `hidden` items")
        if projection.shape and state[1].shape and not call.failed:
            rows, wanted = product(projection.shape[:-1]), product(state[1].shape[:-1])
            if call.doubts(condition := equal(rows, wanted)):
                message = f"`{{0}}` is {listed(projection.shape)}, but needs as many rows as `{{1}}`, {text(wanted)}"
                fault = Fault(SHAPE_MISMATCH, message, Place(name), (Place(name), Place(state[0])))
                call.demand(condition, fault, "fit", (rows, wanted))


@tract_rule("tract_core_gru_epilogue", traits=Traits("recurrence", sequences.gates))
def gru_epilogue(call: RuleCall, xh: Tensor, rh: Tensor, h_prev: Tensor, hidden: Dim) -> Tensor:
    _check_gates(call, hidden, 3, ("h_prev", h_prev), xh=xh, rh=rh)
    return like(h_prev, h_prev.shape)


@tract_rule("tract_core_lstm_epilogue", traits=Traits("recurrence", sequences.gates))
def lstm_epilogue(call: RuleCall, preact: Tensor, c_prev: Tensor, hidden: Dim) -> Group:
    _check_gates(call, hidden, 4, ("c_prev", c_prev), preact=preact)
    return Group([like(c_prev, c_prev.shape)] * 2)


@tract_rule("tract_core_gru_seq", traits=Traits("recurrence", sequences.gru_sequence, weights=("w", "r", "b")))
def gru_seq(
    call: RuleCall, x: Tensor, w: Tensor, r: Tensor, b: Tensor, initial: Tensor, hidden: Dim, *rest: Value
) -> Group:
    check_rank(call, "x", x.shape, (3,), "[batch, steps, inputs]")
    _check_gates(call, hidden, 3, ("initial_h", initial))
    batch, steps, inputs = (extent_of(x.shape, axis) for axis in range(3))
    for name, weights, width in (("w", w, inputs), ("r", r, hidden)):
        demand_extent(call, name, weights.shape, -2, 3 * hidden, "for 3 gates of `hidden` items")
        demand_extent(call, name, weights.shape, -1, width, "like the vectors that it multiplies")
    call.macs = product((batch, steps, 3 * hidden, inputs + hidden))
    return Group((like(x, (batch, steps, hidden)), like(x, (batch, 1, hidden))))


@tract_rule("tract_core_submodel", traits=Traits("model", common.unmapped, has_body=True))
def submodel(call: RuleCall, inputs: tuple[Tensor, ...] | None, label: str | None) -> list[Tensor] | None:
    call.macs = UNKNOWN
    outputs = None if inputs is None or label is None else call.host.submodel(label, inputs)
    return None if outputs is None else list(outputs)


@tract_rule("tract_resource_get", traits=Traits("source", common.reads_nothing, is_resource=True))
def resource_get(call: RuleCall, label: str | None, key: str | None) -> Tensor:
    value = UNKNOWN if label is None or key is None else call.host.resource(label, key)
    written = value if isinstance(value, tuple) else (value,)
    shape = (len(written),) if isinstance(value, tuple) else ()
    items = tuple([item for item in written if isinstance(item, int | float | str | Poly)])
    if len(items) == len(written):
        for dtype, kinds in ((TDIM, (int, Poly)), (F32, (int, float)), (BOOL, (bool,)), (STRING, (str,))):
            if all(type(item) in kinds for item in items):
                if dtype == F32:
                    items = tuple([float(item) if isinstance(item, int) else item for item in items])
                return of_type(dtype, shape, items)
    return value if isinstance(value, Tensor) else UNKNOWN_TENSOR


def _force_eval_axes(call: SettledCall) -> AxisMap:
    slots = call.numbers("slots")
    passed_on = [place for place in call.operands() if place.path[0] not in slots]
    if call.result_index >= len(passed_on):
        raise CannotMap
    return call.link(passed_on[call.result_index])


@tract_rule("tract_core_force_eval", traits=Traits("state", _force_eval_axes))
def force_eval(call: RuleCall, inputs: tuple[Tensor, ...] | None, slots: Dims) -> list[Tensor] | None:
    if inputs is None or slots is None or not all(isinstance(slot, int) for slot in slots):
        return None
    return [tensor for index, tensor in enumerate(inputs) if index not in slots]


@tract_rule("tract_core_store", "tract_core_load", traits=Traits("state", common.passes_on("input"), varies=True))
def pass_on(call: RuleCall, input: Tensor, *rest: Value) -> Tensor:
    return like(input, input.shape)
