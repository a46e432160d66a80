"""Attention, its caches, and the other building blocks of transformers."""

from __future__ import annotations

from nnef_lsp._codes.shapes import INDIVISIBLE_EXTENT, INVALID_ARGUMENT
from nnef_lsp._dims import UNKNOWN, Dim, divides, equal, product
from nnef_lsp._ops.axes import common, sequences
from nnef_lsp._ops.checks import check_at_least, check_length, listed, match_extents, report_ranks, text
from nnef_lsp._ops.context import Dims, RuleCall, tract_rule
from nnef_lsp._ops.effect import Fault, Place, Side
from nnef_lsp._ops.releases import since
from nnef_lsp._ops.tract.element_types import like, named_type
from nnef_lsp._ops.tract.operands import (
    INPUT,
    axis_of,
    check_rank,
    demand_extent,
    demand_shape,
    demand_stretch,
    extent_of,
    refusal,
    with_extent,
)
from nnef_lsp._ops.tract.sources import check_extents
from nnef_lsp._ops.traits import Traits
from nnef_lsp._ops.values import Shape, Tensor, Value
from nnef_lsp._syntax.tree import Group

QUERIES, KEYS, VALUES = Place("q"), Place("k"), Place("v")
MASK = Place("mask")
_CACHE = Traits(
    "state",
    sequences.kv_cache,
    varies=True,
    finds_symbols=True,
    symbol_parameters=("past_sequence_shape", "input_sequence_shape"),
)


def _attend(call: RuleCall, q: Tensor, k: Tensor, v: Tensor) -> tuple[Shape, Dim] | None:
    """The shape of the result, and the number of keys."""
    call.macs = UNKNOWN
    check_rank(call, "q", q.shape, (3, 4), "[batch, heads, queries, depth], with or without the heads")
    for place, other in ((KEYS, k), (VALUES, v)):
        if q.shape is not None and other.shape is not None and len(other.shape) != len(q.shape) and not call.failed:
            report_ranks(call, QUERIES, q.shape, place, other.shape)
    if q.shape is None or call.failed:
        return None
    last = len(q.shape) - 1
    shapes = {QUERIES: q.shape, KEYS: k.shape, VALUES: v.shape}

    def match(first: Place, second: Place, axis: int, help: str) -> Dim:
        left, right = (Side(place, axis, extent_of(shapes[place], axis)) for place in (first, second))
        return UNKNOWN if call.failed else match_extents(call, left, right, help=help)

    batch = match(QUERIES, KEYS, 0, "this is the batch")
    match(KEYS, VALUES, 0, "this is the batch")
    match(QUERIES, KEYS, last, "each query is multiplied with each key along this axis")
    keys = match(KEYS, VALUES, last - 1, "each key needs a value")
    if last == 3:
        shared = match(KEYS, VALUES, 1, "these are the heads")
        if call.doubts(condition := divides(shared, q.shape[1])):
            message = f"the {text(q.shape[1])} heads of `{{0}}` must be a multiple of the {text(shared)} of `{{1}}`"
            sides = (Side(QUERIES, 1, q.shape[1]), Side(KEYS, 1, shared))
            fault = Fault(INDIVISIBLE_EXTENT, message, KEYS, (QUERIES, KEYS), sides)
            call.demand(condition, fault, "fit", (q.shape[1], shared))
    return (batch, *q.shape[1:-1], extent_of(v.shape, -1)), keys


@tract_rule("tract_transformers_sdpa", traits=Traits("attention", sequences.attention, masking="softmax"))
def sdpa(
    call: RuleCall,
    q: Tensor,
    k: Tensor,
    v: Tensor,
    mask: Tensor | None,
    scale: Value,
    datum_type: str | None,
    acc_datum_type: str | None,
    is_causal: bool | None,
) -> Tensor:
    named_type(call, "datum_type", datum_type, None)
    named_type(call, "acc_datum_type", acc_datum_type, None)
    if mask is not None and is_causal:
        call.report(Fault(INVALID_ARGUMENT, "a `mask` cannot be given when `is_causal` is true", MASK))
    if (attended := _attend(call, q, k, v)) is None:
        return like(q, None)
    shape, keys = attended
    # Exports that fit their mask to an empty past only are common, and tract loads them.
    demand_stretch(call, "mask", None if mask is None else mask.shape, (*shape[:-1], keys), "the scores", "warning")
    if mask is not None and acc_datum_type in ("f16", "f32") and extent_of(q.shape, -1) == shape[-1]:
        _check_whole_mask(call, mask.shape, shape[-2], keys)
    call.macs = product((*shape[:-1], keys, extent_of(q.shape, -1) + shape[-1]))
    return like(q, shape)


def _check_whole_mask(call: RuleCall, mask: Shape | None, queries: Dim, keys: Dim) -> None:
    """tract's fused attention broadcasts a mask over the batch and the heads, but not over its last two axes."""
    if mask is None or call.faults:
        return
    rows, columns = (1, 1, *mask)[-2:]
    if any(extent == 1 and call.doubts(equal(wanted, 1)) for extent, wanted in ((rows, queries), (columns, keys))):
        message = (
            f"since release 0.23, a run fails unless the mask ends in {listed((queries, keys))}, for the queries and "
            f"the keys, but `{{0}}` is {listed(mask)}"
        )
        fault = refusal(message, MASK, "repeat the mask with `tile`", since("0.23"))
        call.refuse(fault._replace(subjects=(MASK,)))


@tract_rule(
    "tract_transformers_window_kv_sdpa",
    "tract_transformers_quantized_kv_sdpa",
    traits=Traits("attention", sequences.cached_attention, varies=True),
)
def cached_sdpa(call: RuleCall, q: Tensor, k: Tensor, v: Tensor, axis: Dim, *attributes: Value) -> Tensor:
    """The cost stays unknown: it depends on how full the cache is."""
    axis_of(call, k, axis, KEYS)
    _attend(call, q, k, v)
    return like(q, q.shape)


@tract_rule(
    "tract_transformers_scaled_masked_softmax",
    traits=Traits("attention", sequences.masked_softmax, landmark="softmax", masking="softmax"),
)
def scaled_masked_softmax(
    call: RuleCall, input: Tensor, mask: Tensor, scale: Value, masks_again: bool | None
) -> Tensor:
    demand_stretch(call, "mask", mask.shape, input.shape, "the scores")
    if mask.type == "scalar" and mask.shape is not None and input.shape and len(mask.shape) < len(input.shape):
        message = f"tract needs a mask of numbers to have all {len(input.shape)} axes of the scores"
        call.refuse(refusal(message, MASK, "add the leading axes with `unsqueeze`"))
    if masks_again and mask.dtype and mask.type == "scalar":
        call.refuse(refusal("with `post_softmax_mask`, a run fails unless the mask is `bool`", MASK))
    return like(input, input.shape)


@tract_rule("tract_transformers_apply_rope", traits=Traits("attention", sequences.rope))
def apply_rope(call: RuleCall, input: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    depth = extent_of(input.shape, -1)
    if input.shape and call.doubts(condition := divides(2, depth)):
        message = f"the last axis of `{{0}}` is cut into halves, so it must be even, but is {text(depth)}"
        sides = (Side(INPUT, len(input.shape) - 1, depth),)
        call.demand(condition, Fault(INDIVISIBLE_EXTENT, message, INPUT, (INPUT,), sides), "fit", (depth,))
    demand_stretch(call, "cos", cos.shape, input.shape, "the input")
    demand_stretch(call, "sin", sin.shape, input.shape, "the input")
    return like(input, input.shape)


@tract_rule("tract_transformers_quantized_dyn_kv_cache", traits=_CACHE)
def quantised_kv_cache(
    call: RuleCall,
    input: Tensor,
    name: str | None,
    axis: Dim,
    bits: Dim,
    per_channel: Dim,
    datum_type: str | None,
    past: Dims,
    new: Dims,
) -> Tensor:
    return kv_cache(call, input, name, axis, datum_type, past, new)


@tract_rule("tract_transformers_dyn_kv_cache", traits=_CACHE)
def kv_cache(
    call: RuleCall, input: Tensor, name: str | None, axis: Dim, datum_type: str | None, past: Dims, new: Dims
) -> Tensor:
    named_type(call, "datum_type", datum_type, None)
    check_extents(call, "past_sequence_shape", past)
    check_extents(call, "input_sequence_shape", new)
    along = axis_of(call, input, axis)
    if input.shape is not None:
        check_length(call, "past_sequence_shape", past, len(input.shape), "axis")
        check_length(call, "input_sequence_shape", new, len(input.shape), "axis")
    if new is not None and not call.failed:
        demand_shape(call, "input", input.shape, new, "as `input_sequence_shape` says")
    for other, extent in enumerate(past or ()):
        if along is not None and other != along:
            demand_extent(call, "input", input.shape, other, extent, "as `past_sequence_shape` says")
    shape = new if input.shape is None else input.shape
    if shape is not None and along is not None and along >= len(shape):
        return like(input, None)
    return like(input, with_extent(shape, along, extent_of(past, along) + extent_of(new, along)))


@tract_rule(
    "tract_transformers_causal_conv1d_update",
    "tract_qwen35_causal_conv1d_update",
    traits=Traits("recurrence", sequences.causal_conv, weights=("weight",)),
)
def causal_conv1d_update(call: RuleCall, input: Tensor, weight: Tensor, state: Tensor) -> Group:
    call.macs = UNKNOWN if input.shape is None else product((*input.shape, extent_of(weight.shape, -1)))
    return Group((like(input, input.shape), like(state, state.shape)))


@tract_rule(
    "tract_transformers_gdn_recurrent",
    "tract_qwen35_gdn_recurrent",
    traits=Traits("recurrence", sequences.gated_delta_net),
)
def gdn_recurrent(
    call: RuleCall, query: Tensor, key: Tensor, value: Tensor, decay: Value, beta: Value, state: Tensor
) -> Group:
    for name, operand in (("query", query), ("value", value)):
        check_rank(call, name, operand.shape, (4,), "[batch, steps, heads, depth]")
    check_rank(call, "initial_state", state.shape, (4,), "[batch, heads, depth, depth]")
    if query.shape is not None and not call.failed:
        demand_shape(call, "key", key.shape, query.shape, "like the query")
    return Group((like(query, value.shape), like(state, state.shape)))


@tract_rule("tract_moe_ffn", traits=Traits("model", common.over_last_axis))
def moe_ffn(
    call: RuleCall,
    x: Tensor,
    wg: Tensor,
    w1: Tensor,
    w2: Tensor,
    w3: Tensor | None,
    wg_bias: Tensor | None,
    w1_bias: Tensor | None,
    w3_bias: Tensor | None,
    w2_bias: Tensor | None,
    chosen: Dim,
    *rest: Value,
) -> Tensor:
    check_at_least(call, Place("k"), chosen, 1)
    depth, experts = extent_of(x.shape, -1), extent_of(wg.shape, -2)
    demand_extent(call, "wg", wg.shape, -1, depth, "like the last axis of the tokens")
    for name, weights in (("w1", w1), ("w2", w2), ("w3", w3 or w1)):
        check_rank(call, name, weights.shape, (3,), "one matrix for each expert")
        demand_extent(call, name, weights.shape, 0, experts, "for the experts that the router scores")
        if call.failed:
            break
    matrix = extent_of(w1.shape, 1) * extent_of(w1.shape, 2)
    tokens = UNKNOWN if x.shape is None else product(x.shape[:-1])
    call.macs = tokens * (experts * depth + chosen * matrix * (2 if w3 is None else 3))
    return like(x, x.shape)
