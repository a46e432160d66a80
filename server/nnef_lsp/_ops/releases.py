"""The releases of tract that a model can be judged by, and the operations that only some of them have.

A release stands for its last patch. `tests/tract/test_releases.py` asks those patches about every operation.
"""

from __future__ import annotations

from typing import TypeAlias

Releases: TypeAlias = tuple[str, ...]
"""Some of `RELEASES`, the oldest first."""

RELEASES: Releases = ("0.21", "0.22", "0.23")
NEWEST = RELEASES[-1]
"""The release that shapes follow, and that a model is judged by unless the target names another."""

_ADDED = {
    "0.22": ("tract_transformers_sdpa",),
    "0.23": (
        "all_reduce",
        "any_reduce",
        "copy",
        "debox",
        "multilinear_upsample",
        "nearest_upsample",
        "tract_core_clamped_swiglu",
        "tract_core_cumsum",
        "tract_core_gelu_approx",
        "tract_core_grid_sample",
        "tract_core_gru_epilogue",
        "tract_core_gru_seq",
        "tract_core_is_inf",
        "tract_core_is_nan",
        "tract_core_lstm_epilogue",
        "tract_core_pow_const",
        "tract_core_resize",
        "tract_core_rms_norm",
        "tract_core_scaled_rms_norm",
        "tract_core_silu",
        "tract_moe_ffn",
        "tract_onnx_grid_sample",
        "tract_onnx_non_zero",
        "tract_onnx_resize",
        "tract_pulse_cumsum",
        "tract_qwen35_causal_conv1d_update",
        "tract_qwen35_gdn_recurrent",
        "tract_transformers_causal_conv1d_update",
        "tract_transformers_dyn_kv_cache",
        "tract_transformers_gdn_recurrent",
        "tract_transformers_quantized_dyn_kv_cache",
        "tract_transformers_quantized_kv_sdpa",
        "tract_transformers_window_kv_sdpa",
    ),
}
_REMOVED = {
    "0.23": ("tract_core_force_eval", "tract_core_load", "tract_core_store", "tract_onnx_is_nan", "tract_onnx_isinf"),
}

ADDED_IN = {name: release for release, names in _ADDED.items() for name in names}
"""The first release of each operation that the oldest one lacks."""
REMOVED_IN = {name: release for release, names in _REMOVED.items() for name in names}
"""The first release without each obsolete operation that the oldest one still has."""
EARLIER_REGISTRY = dict.fromkeys(
    ("tract_transformers_gelu_approx", "tract_transformers_rms_norm", "tract_transformers_silu"), "tract_transformers"
)
"""The registry in which the releases before `REGISTRY_CHANGE` have these operations."""
REGISTRY_CHANGE = "0.23"


def before(release: str) -> Releases:
    return RELEASES[: RELEASES.index(release)]


def since(release: str) -> Releases:
    return RELEASES[RELEASES.index(release) :]


def tract_named(releases: Releases) -> str:
    """Some releases in a sentence, as in `tract 0.21 and 0.22`."""
    return f"tract {' and '.join(releases)}"
