"""Loops, nested models and recurrent cells."""

from __future__ import annotations

import math
from collections.abc import Iterable

import numpy as np

from nnef_lsp._ops.tract.scan import scan_name
from nnef_lsp._runtime.elements import Array, literal, widened
from nnef_lsp._runtime.kernels.activation import sigmoid, silu
from nnef_lsp._runtime.kernels.products import matmul
from nnef_lsp._runtime.kernels.registry import Arrays, Body, Entries, KernelError, along, kernel
from nnef_lsp._runtime.kernels.windows import padded


def named_in_body(written: str, names: Iterable[str]) -> str:
    """`scan_name`, for a string that has to stand for one of the names."""
    name = scan_name(written, names)
    if name is None:
        raise KernelError(f"the body has no `{written}`")
    return name


def _chunk(whole: Array, axis: int, chunk: int, turn: int) -> Array:
    """A last chunk that falls short is filled with zeros."""
    start = turn * chunk if chunk > 0 else whole.shape[axis] + (turn + 1) * chunk
    cut = (-start, start + abs(chunk) - whole.shape[axis])
    if max(cut) <= 0:
        return whole[along(axis, slice(start, start + abs(chunk)))]
    return padded(whole, [cut] + [(0, 0)] * (whole.ndim - axis - 1), "constant")


def _tensor(value: object) -> Array:
    return value if isinstance(value, np.ndarray) else literal(value)


@kernel("tract_core_scan")
def scan(*, nested: Body, scan: Entries, full: Entries, state: Entries, output: Entries, skip: int = 0) -> Arrays:
    scanned = [(name, _tensor(whole), int(axis), int(chunk)) for name, whole, axis, chunk in scan]
    if not scanned:
        raise KernelError("there is nothing to scan")
    _, first, axis, chunk = scanned[0]
    turns = -(-first.shape[axis] // abs(chunk))
    inputs = {name: _tensor(value) for name, value, *_ in (*full, *state)}
    pieces: list[list[Array]] = [[] for _ in output]
    # With no turn to take, one on zeros still tells the shapes of the results.
    for turn in range(max(turns, 1)):
        inputs.update((name, _chunk(whole, axis, chunk, turn)) for name, whole, axis, chunk in scanned)
        results = nested(inputs)
        if turn < skip or not turns:
            results = {name: np.zeros_like(result) for name, result in results.items()}
        else:
            inputs.update((name, results[named_in_body(result, results)]) for name, _, result in state)
        for kept, (name, how, *_) in zip(pieces, output, strict=True):
            if how == "last":
                kept.clear()
            kept.append(results[named_in_body(name, results)])
    outputs = []
    for kept, (_, how, axis, *direction) in zip(pieces, output, strict=True):
        if how == "last":
            outputs.append(kept[0])
        else:
            backwards = int(direction[0]) < 0 if direction else False
            joined = np.concatenate(kept[::-1] if backwards else kept, int(axis))
            outputs.append(joined if turns else joined[along(int(axis), slice(0))])
    return outputs


@kernel("tract_core_submodel")
def submodel(input: Arrays, /, *, nested: Body) -> Arrays:
    return list(nested(input).values())


@kernel("tract_core_gru_epilogue")
def gru_epilogue(xh: Array, rh: Array, h_prev: Array, /) -> Array:
    (x_update, x_reset, x_new), (r_update, r_reset, r_new) = np.split(xh, 3, -1), np.split(rh, 3, -1)
    new = np.tanh(x_new + sigmoid(x_reset + r_reset) * r_new).reshape(h_prev.shape)
    return np.asarray(new + sigmoid(x_update + r_update).reshape(h_prev.shape) * (h_prev - new))


@kernel("tract_core_lstm_epilogue")
def lstm_epilogue(preact: Array, c_prev: Array, /) -> Arrays:
    entry, exit, forget, new = (gate.reshape(c_prev.shape) for gate in np.split(preact, 4, -1))
    cell = sigmoid(forget) * c_prev + sigmoid(entry) * np.tanh(new)
    return sigmoid(exit) * np.tanh(cell), cell


@kernel("tract_core_gru_seq")
def gru_seq(
    x: Array, w: Array, r: Array, b: Array, initial_h: Array, /, *, hidden: int, chunk: int, has_bias: bool = False
) -> Arrays:
    x_bias, r_bias = b.reshape(2, 3 * hidden) if has_bias else np.zeros(2, x.dtype)
    projected = matmul(x, w.reshape(1, 3 * hidden, -1), transposeB=True) + x_bias
    state, recurrence = initial_h.reshape(len(x), hidden), r.reshape(3 * hidden, hidden)
    states = np.empty((*x.shape[:2], hidden), x.dtype)
    for turn in range(x.shape[1])[:: -1 if chunk < 0 else 1]:
        state = gru_epilogue(projected[:, turn], matmul(state, recurrence, transposeB=True) + r_bias, state)
        states[:, turn] = state
    return states, state[:, None]


@kernel("tract_transformers_causal_conv1d_update", "tract_qwen35_causal_conv1d_update")
def causal_conv1d_update(input: Array, weight: Array, initial_state: Array, /) -> Arrays:
    """The state holds the last inputs of each channel, as many as the filter has taps."""
    taps = weight.shape[-1]
    filters = widened(weight).reshape(-1, taps)
    past = initial_state.reshape(-1, len(filters), taps)
    history = np.concatenate([past, input.reshape(*past.shape[:2], -1)], -1)
    count = history.shape[-1] - taps
    sums = sum(history[..., tap + 1 : tap + 1 + count] * filters[:, tap, None] for tap in range(taps))
    output = silu(np.asarray(sums)).astype(input.dtype).reshape(input.shape)
    return output, history[..., count:].astype(initial_state.dtype).reshape(initial_state.shape)


@kernel("tract_transformers_gdn_recurrent", "tract_qwen35_gdn_recurrent")
def gated_delta_net(
    query: Array, key: Array, value: Array, log_decay: Array, beta: Array, initial_state: Array, /
) -> Arrays:
    """Sequences are [batch, time, heads, width]. Several heads of `value` may share one of `query` and `key`."""

    def unit_vectors(heads: Array) -> Array:
        wide = widened(heads).repeat(value.shape[2] // heads.shape[2], 2)
        return np.asarray(np.divide(wide, np.sqrt(np.square(wide).sum(-1, keepdims=True) + 1e-6))[..., None, :])

    queries, keys = unit_vectors(query) / math.sqrt(query.shape[-1]), unit_vectors(key)
    decays, rates = (widened(gate).reshape(*value.shape[:3], 1, 1) for gate in (log_decay, beta))
    state, output = widened(initial_state), np.empty(value.shape, query.dtype)
    for turn in range(value.shape[1]):
        state = state * np.exp(decays[:, turn])
        correction = (value[:, turn, :, None] - keys[:, turn] @ state) * rates[:, turn]
        state = state + keys[:, turn].mT * correction
        output[:, turn] = (queries[:, turn] @ state)[..., 0, :]
    return output, state.astype(initial_state.dtype, copy=False)
