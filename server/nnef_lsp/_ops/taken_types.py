"""The element types that each operation takes in tract. There is no blanket rule: these are what its kernels cover.

`tests/tract/test_element_types.py` asks tract about each operation, for every type and pair of types.
"""

from __future__ import annotations

from nnef_lsp._ops.element_types import BOOL, F16, F32, F64, FLOATS, I8, I16, I32, I64, SIGNED, TDIM, U8, U16, UNSIGNED
from nnef_lsp._ops.releases import Releases, before, since
from nnef_lsp._ops.taking import EVERY_TYPE, Takes, Types

TAKEN: dict[str, tuple[Takes, ...]] = {}
"""By operation. No entry means that tract does not have the operation, and an empty one that it takes any types."""

_SHORT_FLOATS = (F16, F32)
_INTEGERS = (*UNSIGNED, I8, I16, I32, I64)
_NUMBERS = (*FLOATS, *_INTEGERS)
_ARITHMETIC = (*_NUMBERS, TDIM)
_CODES = (U8, I8, I32)
"""The types that store quantised numbers. A function of real numbers reads the plain ones as having a scale of 1."""
_REAL = (*FLOATS, *_CODES)
_BITS = (*_INTEGERS, BOOL)
_REDUCIBLE = (*FLOATS, U8, U16, I8, I16, I32, I64)
_BYTES = (U8, I8)


def _declare(names: str, *takes: Takes) -> None:
    TAKEN.update(dict.fromkeys(names.split(), takes))


def _also(releases: Releases, names: str, takes: Takes) -> None:
    TAKEN.update({name: (*TAKEN[name], takes._replace(releases=releases)) for name in names.split()})


def _promoted(types: Types, *vanishes_with: float) -> Takes:
    return Takes(types, "x y", promotes=True, vanishes_with=vanishes_with)


def _each(types: Types, parameters: str) -> Takes:
    return Takes(types, parameters, mixes=(EVERY_TYPE,), beside_quantised=True)


def _factors(parameters: str) -> Takes:
    return Takes((*FLOATS, I8, I32), parameters, (_SHORT_FLOATS,), multiplies=True, beside_quantised=True)


# Sources, and what only moves items or casts them itself.
_declare(
    "external variable tract_core_external tract_core_shape_of tract_core_cast tract_resource_get tract_core_submodel"
)
_declare("tract_core_scan")  # Its rule checks that each state keeps its type.
_declare(
    "copy reshape squeeze unsqueeze transpose slice tile concat unstack tract_core_broadcast "
    "tract_core_downsample tract_core_dyn_slice tract_core_trilu"
)
_declare(
    "tract_core_gather tract_core_gather_elements tract_core_gather_nd tract_core_one_hot "
    "tract_core_complex_to_inner_dim tract_core_inner_dim_to_complex tract_core_qmatmul"
)
_declare("box avg_pool multilinear_upsample tract_core_grid_sample tract_onnx_grid_sample")
_declare(
    "tract_core_rms_norm tract_transformers_rms_norm tract_core_scaled_rms_norm tract_transformers_window_kv_sdpa"
    " tract_transformers_quantized_kv_sdpa tract_transformers_dyn_kv_cache"
)
_declare("tract_transformers_quantized_dyn_kv_cache tract_pulse_mask tract_onnx_ml_tree_ensemble_classifier")
_declare("stack", Takes())
_declare("select", Takes((BOOL,), on_load=True), Takes(parameters="true_value false_value", on_load=True))
_declare(
    "tract_core_scatter_elements tract_core_scatter_nd",
    Takes(parameters="input updates", mixes=(FLOATS, SIGNED, UNSIGNED), on_load=True),
)
_declare("tract_core_range", Takes(_ARITHMETIC, "start end step", on_load=True))
_declare("tract_onnx_random", Takes((F32, F64), "datum_type"))
_declare("tract_onnx_multinomial", Takes((F32, F64)))
_declare("tract_onnx_non_zero all_reduce any_reduce", Takes((*_NUMBERS, BOOL)))
_declare("nearest_upsample", Takes((*_NUMBERS, BOOL), with_constant=(TDIM,)))
_declare("tract_pulse_delay tract_pulse_pulse_pad", Takes((*_NUMBERS, BOOL)))
_declare("tract_onnx_ml_direct_lookup", Takes((I32,)), Takes((*_BITS, TDIM), "values fallback"))
_declare("tract_onnx_ml_reverse_lookup", Takes((I32,)))
_declare(
    "tract_onnx_non_max_suppression",
    Takes(FLOATS, "boxes scores iou_threshold"),
    Takes((I64,), "max_output_boxes_per_class"),
)

# Functions of one operand.
_declare("exp log sin cos tan sinh cosh tanh asin acos atan asinh acosh atanh sqrt rsqrt recip square", Takes(_REAL))
_declare("elu softplus softabs l2_normalization rms_pool", Takes(_REAL))
_declare("neg", Takes((*FLOATS, U8, *SIGNED)))
_declare(
    "abs sign relu tract_core_topk max_pool max_pool_with_index tract_core_cumsum tract_pulse_cumsum",
    Takes(_NUMBERS),
)
_declare("pad", Takes(_NUMBERS, vanishes_without="padding"))
_declare("floor ceil round local_mean_normalization", Takes(_ARITHMETIC))
_declare("sqr", Takes((*_REAL, BOOL), with_constant=(I64,)))
_declare("rsqr", Takes((*FLOATS, I32, I64, BOOL)))
_declare("sigmoid tract_core_round_even", Takes((*_SHORT_FLOATS, *_CODES)))
_declare(
    "leaky_relu tract_core_erf tract_core_hard_swish tract_core_silu tract_core_gelu_approx tract_core_pow_const",
    Takes(_SHORT_FLOATS),
)
_declare("tract_transformers_silu tract_transformers_gelu_approx", Takes(FLOATS))
_declare("tract_core_is_nan tract_core_is_inf", Takes(_SHORT_FLOATS))
_declare("softmax tract_core_softmax tract_core_log_softmax", Takes(FLOATS, on_load=True))
_declare("log2 tract_core_fft debox tract_onnx_lrn", Takes(FLOATS))
_declare("local_variance_normalization local_contrast_normalization", Takes(FLOATS, with_constant=(I32,)))
_declare("local_response_normalization", Takes((*FLOATS, I32), with_constant=(I64,)))
_declare("not", Takes((BOOL,)))
_declare("tract_core_bitnot", Takes(_BITS))
_declare(
    "sum_reduce mean_reduce max_reduce min_reduce tract_core_product_reduce moments l1_normalization", Takes(_REDUCIBLE)
)
_declare("argmax_reduce argmin_reduce tract_core_argmax_reduce_last tract_core_argmin_reduce_last", Takes(_REDUCIBLE))

# Operands that are promoted to one type.
_declare("add sub", _promoted(_ARITHMETIC, 0))
_declare("mul", _promoted(_ARITHMETIC, 0, 1))
_declare("div", _promoted(_ARITHMETIC, 1))
_declare("min max lt gt le ge eq ne", _promoted(_ARITHMETIC))
_declare(
    "pow",
    _promoted((*FLOATS, I32, I64), 1)._replace(with_constant=_BYTES),
    _promoted(_REAL)._replace(only_with=2),
)
_declare("and or", _promoted(_BITS, 0, 1))
_declare("tract_core_xor", _promoted((BOOL,), 0))
_declare("tract_core_bitand tract_core_bitor tract_core_bitxor", _promoted(_BITS, 0))
_declare("tract_shl tract_shr", _promoted(_INTEGERS))
_declare("clamp", Takes(_ARITHMETIC, "x a b", promotes=True))
_declare("prelu", Takes(_NUMBERS, "x alpha", with_constant=(BOOL,), promotes=True, keeps_first=True))
_declare(
    "batch_normalization",
    Takes(_ARITHMETIC, "input mean variance offset scale", promotes=True),
    Takes(_REAL, "variance", with_constant=(BOOL,)),
)

# Products and convolutions.
_declare("matmul tract_core_matmul", _factors("A B"))
_declare("linear", _factors("input filter"), Takes(_ARITHMETIC, "input bias", promotes=True))
_declare("tract_core_einsum", _factors("inputs"), _factors("inputs acc")._replace(mixes=(_SHORT_FLOATS, (I8, I32))))
_declare(
    "tract_core_einsum_q",
    _each(_BYTES, "inputs"),
    Takes((I8, I32), "acc"),
    Takes(_NUMBERS, "output"),
    Takes((I8, I16, I32), "bias"),
)
_declare("tract_core_qconv", _each(_BYTES, "input filter"), Takes((I32,), "bias"), Takes(_NUMBERS, "output_dt"))
_declare("conv", Takes((*FLOATS, *_BYTES), "input filter", (_BYTES,), beside_quantised=True))
_declare("deconv", Takes(FLOATS, "input filter"))
_declare("separable_conv separable_deconv", Takes(FLOATS, "input plane_filter point_filter"))

# Whole layers.
_declare("tract_core_resize tract_onnx_resize", Takes((F32,), "scales"))
_declare("tract_core_stft", Takes(FLOATS, "input window", (_SHORT_FLOATS,)), Takes((F32, F64), "window"))
_declare("tract_core_clamped_swiglu", _each(_SHORT_FLOATS, "gate up"))
_declare("tract_core_gru_epilogue", Takes(_SHORT_FLOATS, "xh h_prev"))
_declare("tract_core_lstm_epilogue", Takes(_SHORT_FLOATS))
_declare("tract_core_gru_seq", Takes((F32,), "x w r initial_h"))
_declare("tract_extra_exp_unit_norm tract_extra_exp_mean_norm", Takes((F32,), "input state"))
_declare(
    "tract_transformers_sdpa",
    _each(FLOATS, "q k v"),
    Takes(FLOATS, "mask", added_mask="mask"),
    Takes(FLOATS, "acc_datum_type"),
    Takes(FLOATS, "q acc_datum_type", (FLOATS,), apart=((F16, F64), (F32, F64))),
)
_declare(
    "tract_transformers_scaled_masked_softmax",
    Takes(FLOATS),
    Takes((*FLOATS, BOOL), "input mask", ((F16, BOOL), (F32, BOOL), (F64, BOOL))),
)
_declare("tract_transformers_apply_rope", Takes((*FLOATS, U8, *SIGNED), "input cos sin", beside_quantised=True))
_declare(
    "tract_transformers_causal_conv1d_update tract_qwen35_causal_conv1d_update",
    Takes(_SHORT_FLOATS, "input weight initial_state"),
)
_declare(
    "tract_transformers_gdn_recurrent tract_qwen35_gdn_recurrent",
    Takes(_SHORT_FLOATS, "query key value beta"),
    Takes((F32,), "log_decay"),
    Takes(_SHORT_FLOATS, "query initial_state", (_SHORT_FLOATS,), apart=((F32, F16),)),
)
_declare("tract_moe_ffn", _each(_SHORT_FLOATS, "x wg w1 w2"))

# What only some releases demand.
_OLDER = before("0.23")
_also(since("0.22"), "tract_transformers_silu", Takes(_SHORT_FLOATS))
_also(since("0.23"), "tract_transformers_gelu_approx", Takes(_SHORT_FLOATS))
_also(_OLDER, "abs l1_normalization", Takes((*_SHORT_FLOATS, U8, I8, I16, I32, I64)))
_also(_OLDER, "sign tract_transformers_rms_norm", Takes(_REAL))
_also(_OLDER, "elu prelu", Takes(FLOATS, on_load=True))
_also(_OLDER, "tract_core_scatter_elements tract_core_scatter_nd", Takes(parameters="input updates"))
_also(_OLDER, "tract_transformers_scaled_masked_softmax", Takes(FLOATS, "input mask", on_load=True, added_mask="mask"))
# In their comparisons, a constant does not give way to the other operand.
_also(
    _OLDER,
    "lt gt le ge eq ne",
    Takes(parameters="x y", mixes=(FLOATS, SIGNED, UNSIGNED), on_load=True, beside_quantised=True),
)
