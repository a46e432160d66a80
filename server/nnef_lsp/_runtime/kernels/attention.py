"""The layers of transformers. Their masks line up with the last axes, as in the frameworks that they come from."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from nnef_lsp._runtime.elements import Array, widened
from nnef_lsp._runtime.kernels.activation import clamped_swiglu, gelu_approx, relu, sigmoid, silu, softmax
from nnef_lsp._runtime.kernels.products import matmul
from nnef_lsp._runtime.kernels.registry import Ints, KernelError, element_type, kernel


def _masked(scores: Array, mask: Array) -> Array:
    return np.where(mask, scores, -np.inf) if mask.dtype == bool else scores + mask.astype(scores.dtype, copy=False)


@kernel("tract_transformers_scaled_masked_softmax")
def scaled_masked_softmax(input: Array, mask: Array, /, *, scale: float, post_softmax_mask: bool = False) -> Array:
    weights = softmax(_masked(input * scale, mask), axes=[-1])
    return np.where(mask, weights, 0) if post_softmax_mask else weights


@kernel("tract_transformers_sdpa")
def sdpa(
    q: Array,
    k: Array,
    v: Array,
    /,
    *,
    mask: Array | None = None,
    scale: float | None = None,
    acc_datum_type: str = "f32",
    is_causal: bool = False,
) -> Array:
    dtype = element_type(acc_datum_type)
    queries, keys, values = (array.astype(dtype, copy=False) for array in (q, k, v))
    if q.ndim == 4 and k.shape[1] not in (1, q.shape[1]):
        keys, values = (array.repeat(q.shape[1] // k.shape[1], 1) for array in (keys, values))
    scores = matmul(queries, keys, transposeB=True) * (1 / math.sqrt(k.shape[-1]) if scale is None else scale)
    if is_causal:  # The queries are the last of the keys.
        mask = np.tri(q.shape[-2], k.shape[-2], k.shape[-2] - q.shape[-2], bool)
    weights = softmax(scores if mask is None else _masked(scores, mask), axes=[-1])
    return matmul(weights, values).astype(q.dtype, copy=False)


@kernel("tract_transformers_apply_rope")
def apply_rope(input: Array, cos: Array, sin: Array, /) -> Array:
    first, second = np.split(input, 2, -1)
    return np.asarray(input * cos + np.concatenate([-second, first], -1) * sin, input.dtype)


@kernel("tract_transformers_dyn_kv_cache")
def dyn_kv_cache(input: Array, /, *, axis: int, past_sequence_shape: Ints) -> Array:
    """A run has no earlier turn, so a past of any length but 0 is zeros."""
    past = [*input.shape[:axis], past_sequence_shape[axis], *input.shape[axis + 1 :]]
    return np.concatenate([np.zeros(past, input.dtype), input], axis)


_EXPERT_ACTIVATIONS: dict[str, Callable[[Array], Array]] = {
    "silu": silu,
    "swiglu": silu,
    "gelu": gelu_approx,
    "relu": relu,
}


def _routes(scores: Array, k: int, gate: str) -> tuple[Array, Array]:
    """The experts that each token goes to, and their weights."""
    chosen = np.argsort(-scores, -1, kind="stable")[:, :k]
    if gate not in ("softmax_topk", "softmax_all", "sigmoid", "raw"):
        raise KernelError(f"there is no gate `{gate}`")
    scores = softmax(scores, axes=[1]) if gate == "softmax_all" else sigmoid(scores) if gate == "sigmoid" else scores
    weights = np.take_along_axis(scores, chosen, 1)
    return chosen, softmax(weights, axes=[1]) if gate == "softmax_topk" else weights


@kernel("tract_moe_ffn")
def mixture_of_experts(
    x: Array,
    wg: Array,
    w1: Array,
    w2: Array,
    /,
    *,
    w3: Array | None = None,
    wg_bias: Array | None = None,
    w1_bias: Array | None = None,
    w3_bias: Array | None = None,
    w2_bias: Array | None = None,
    k: int,
    activation: str,
    gate: str,
    act_alpha: float = 1.0,
    act_limit: float | None = None,
    expert_layout: str = "canonical",
) -> Array:
    if activation not in _EXPERT_ACTIVATIONS:
        raise KernelError(f"there is no activation `{activation}`")

    def layer(rows: Array, weights: Array, bias: Array | None, expert: int) -> Array:
        product = matmul(rows, weights[expert], transposeB=expert_layout == "linear")
        return product if bias is None else product + bias[expert]

    tokens = widened(x).reshape(-1, x.shape[-1])
    scores = matmul(tokens, wg.reshape(wg.shape[-2:]), transposeB=True)
    chosen, shares = _routes(scores if wg_bias is None else scores + wg_bias.ravel(), k, gate)
    output = np.zeros_like(tokens)
    for expert in np.unique(chosen).tolist():
        rows, ranks = np.nonzero(chosen == expert)
        hidden = layer(tokens[rows], w1, w1_bias, expert)
        up = None if w3 is None else layer(tokens[rows], w3, w3_bias, expert)
        if up is not None and act_limit is not None:
            hidden = clamped_swiglu(hidden, up, alpha=act_alpha, limit=act_limit)
        else:
            hidden = _EXPERT_ACTIVATIONS[activation](hidden) * (1 if up is None else up)
        output[rows] += shares[rows, ranks, None] * layer(hidden, w2, w2_bias, expert)
    return output.reshape(x.shape).astype(x.dtype, copy=False)
