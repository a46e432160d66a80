"""The axis maps of tract's operations along time: running sums, recurrent cells, attention and its caches."""

from __future__ import annotations

from nnef_lsp._dims import UNKNOWN, exact_quotient
from nnef_lsp._ops.axes.call import CannotMap, SettledCall
from nnef_lsp._ops.axes.common import without
from nnef_lsp._ops.axes.links import AxisMap, Reach, Running, Sliding
from nnef_lsp._ops.axes.windows import repeated


def cumsum(call: SettledCall) -> AxisMap:
    backwards, skipped = call.flag("reverse"), int(call.flag("exclusive"))
    return call.link("input", reach={call.axis("axis"): Running(backwards, skipped if backwards else -skipped)})


def moving_average(call: SettledCall) -> AxisMap:
    axis = call.axis("axis")
    reach: dict[int, Reach] = {call.rank - 1: "whole"} if call.flag("complex") else {}
    reach[axis] = Running()
    return call.link("input", reach=reach) | call.link("state", without(axis, call.rank))


def pulsed(call: SettledCall) -> AxisMap:
    """Along its axis, an operation on pulses reads what earlier runs left behind."""
    return call.link("input", reach={call.axis("axis"): "unknown"})


def pulse_delay(call: SettledCall) -> AxisMap:
    """The frames before the first come from earlier runs."""
    return call.link("input", reach={call.axis("axis"): Sliding(offset=-call.dim("delay") - call.dim("overlap"))})


def fft(call: SettledCall) -> AxisMap:
    return call.link("input", reach={call.axis("axis"): "whole", call.rank - 1: "whole"})


def stft(call: SettledCall) -> AxisMap:
    axis = call.axis("axis")
    frames = Sliding(size=call.dim("frame"), stride=call.dim("stride"))
    input = call.link("input", without(axis + 1, call.rank), {call.rank - 2: "whole", axis: frames})
    return call.with_rest_whole(input)


def parts_joined(call: SettledCall) -> AxisMap:
    """The real and imaginary parts on the last axis become one complex number."""
    return call.link("input", [*range(call.rank), None])


def gates(call: SettledCall) -> AxisMap:
    """One step of a recurrent cell. The last axis of a projection holds the gates one after another."""
    *projections, state = call.operands()
    found = AxisMap()
    for place in projections:
        found |= call.link(place, reach={call.rank - 1: "whole"}, from_end=True)
    return found | call.link(state)


def gru_sequence(call: SettledCall) -> AxisMap:
    steps: Reach = Running(backwards=call.number("chunk") < 0) if call.result_index == 0 else "whole"
    return call.with_rest_whole(call.link("x", [0, 1, None], {1: steps}) | call.link("initial_h", [0, None, None]))


def causal_conv(call: SettledCall) -> AxisMap:
    if len(call.shape("input")) != 3:
        raise CannotMap
    state = call.link("initial_state", [0, 1, None])
    if call.result_index == 1:
        return call.link("input", [0, 1, None]) | state
    taps = call.extent("weight", -1)
    return call.with_rest_whole(call.link("input", reach={2: Sliding(size=taps, offset=1 - taps)}) | state)


def _shared_heads(call: SettledCall, operand: str, axis: int, result_axis: int) -> Sliding:
    heads = call.extent(operand, axis)
    times = None if heads == 0 else exact_quotient(call.result[result_axis], heads)
    return repeated(times or UNKNOWN)


def gated_delta_net(call: SettledCall) -> AxisMap:
    """Sequences are [batch, time, heads, width], and the state is [batch, heads, key width, value width]."""
    if call.rank != 4:
        raise CannotMap
    is_state = call.result_index == 1
    time, heads = (None, 1) if is_state else (1, 2)
    steps: Reach = "whole" if is_state else Running()
    shared = _shared_heads(call, "key", 2, heads)
    found = AxisMap() if is_state else call.link("query", [0, time, heads, None], {2: shared})
    found |= call.link("key", [0, time, heads, None], {1: steps, 2: shared})
    found |= call.link("value", [0, time, heads, 3], {1: steps})
    for gate in ("log_decay", "beta"):
        found |= call.link(gate, [0, time, heads, None], {1: steps})
    return found | call.link("initial_state", [0, heads, 2 if is_state else None, 3], {2: "whole"})


def attention(call: SettledCall) -> AxisMap:
    """What a `mask` hides is a matter of its values, so only `is_causal` narrows the keys that a query reads."""
    queries, depth = call.rank - 2, call.rank - 1
    reach: dict[int, Reach] = {1: _shared_heads(call, "k", 1, 1)} if call.rank == 4 else {}
    keys = None
    if call.flag("is_causal"):
        # The queries are the last of the keys.
        past = call.facts.simplify(call.extent("k", queries) - call.extent("q", queries))
        keys, reach[queries] = queries, "unknown" if past is UNKNOWN else Running(offset=past)
    return (
        call.link("q", [*range(depth), None])
        | call.link("k", [*range(queries), keys, None], reach)
        | call.link("v", [*range(queries), keys, depth], reach)
        | call.link("mask", [*range(depth), None], from_end=True)
    )


def cached_attention(call: SettledCall) -> AxisMap:
    """Which keys and values a query reads depends on what the cache holds."""
    unknown: dict[int, Reach] = dict.fromkeys(range(1, call.rank), "unknown")
    found = call.link("q", [*range(call.rank - 1), None])
    for operand in ("k", "v"):
        found |= call.link(operand, [0, *[None] * (call.rank - 1)], unknown)
    return found


def masked_softmax(call: SettledCall) -> AxisMap:
    last: dict[int, Reach] = {call.rank - 1: "whole"}
    return call.link("input", reach=last) | call.link("mask", reach=last, from_end=True)


def rope(call: SettledCall) -> AxisMap:
    input = call.link("input", reach={call.rank - 1: "whole"})
    return input | call.link("cos", from_end=True) | call.link("sin", from_end=True)


def kv_cache(call: SettledCall) -> AxisMap:
    """The new items follow those of earlier runs."""
    axis, past = call.axis("axis"), call.dims("past_sequence_shape")
    return call.link("input", reach={axis: Sliding(offset=-past[axis] if axis < len(past) else UNKNOWN)})
