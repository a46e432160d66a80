"""A valid call of each operation, and that call again with its operands in every type and pair of types.

`<2,3>` stands for an operand of that shape, and `<2,3 i64>` for one that has a type of its own, as indices do. `<@>` is
the name of a type that the call states. A `!` marks an operand that has to be a constant, and gives its items.
"""

import itertools
import re
from typing import NamedTuple

import numpy as np

from nnef_lsp._ops.releases import NEWEST
from nnef_lsp._ops.values import UNKNOWN_TENSOR
from tests.tract.harness import analyse, graph

QUANTISED = "QU8(Z:0 S:0.5)"
TYPES = ("f16", "f32", "f64", "u8", "u16", "u32", "u64", "i8", "i16", "i32", "i64", "tdim", "bool", QUANTISED)
NUMBERS = {"tdim": "2", "f32": "2.0", "bool": "true"}
"""The types that a lone number can have."""

_SLOT = re.compile(r"<([\d,]*|@)(?: (\w+))?(?: !(.*?))?>")
_WINDOW = "size = [1, 1, 2], padding = [(0, 0), (0, 0), (0, 0)], stride = [1, 1, 1], border = 'constant'"
_HEADS = "<1,2,3,4>, <1,2,3,4>, <1,2,3,4>"
_CACHE = "name = 'c', axis = 1, datum_type = <@>, past_sequence_shape = [1, P, 4], input_sequence_shape = [1, 3, 4]"
_SCALES = ", ".join(f"{name}0 = C_cast(0, to = 'i32'), {name}_scale = 0.5" for name in "abc")
SCAN_BODY = """
fragment turn( item: tensor<scalar>, kept: tensor<scalar> ) -> ( next: tensor<scalar>, seen: tensor<scalar> )
{
    next = neg(item);
    seen = add(kept, kept);
}
"""

_CALLS = {
    "(<2,3>)": """copy neg exp log log2 sin cos tan sinh cosh tanh asin acos atan asinh acosh atanh abs sign floor ceil
        round sqr sqrt rsqr rsqrt not sigmoid relu elu softplus recip square C_erf C_hard_swish C_round_even C_silu
        X_silu C_is_nan C_is_inf C_bitnot C_shape_of tract_onnx_non_zero tract_onnx_multinomial""",
    "(<2,3>, <2,3>)": """add sub mul div pow min max lt gt le ge eq ne and or prelu C_xor C_bitand C_bitor C_bitxor
        tract_shl tract_shr""",
    "(<2,3>, <2,3>, <2,3>)": "clamp",
    "(<2,3 bool>, <2,3>, <2,3>)": "select",
    "(<2,3>, alpha = 0.25)": "leaky_relu",
    "(<2,3>, epsilon = 0.25)": "softabs",
    "(<2,3>, fast_impl = false)": "C_gelu_approx X_gelu_approx",
    "(<2,3>, exponent = 1.5)": "C_pow_const",
    "(<2,3>, <2,3>, alpha = 1.5, limit = 7.0)": "C_clamped_swiglu",
    "(<2,3>, to = <@ f32>)": "C_cast",
    "(<2,3>, axes = [1])": """sum_reduce mean_reduce max_reduce min_reduce argmax_reduce argmin_reduce all_reduce
        any_reduce softmax l1_normalization l2_normalization unsqueeze C_product_reduce C_argmax_reduce_last
        C_argmin_reduce_last C_softmax C_log_softmax moments""",
    "(<2,3>, axis = 1)": "C_rms_norm X_rms_norm",
    "(<2,3>, <3>, axis = 1)": "C_scaled_rms_norm",
    "(<2,3>, axis = 1, exclusive = false, reverse = false)": "C_cumsum",
    "(<2,3>, <1,3>, <1,3>, <1,3>, <1,3>, epsilon = 0.25)": "batch_normalization",
    "([<2,3>, <2,3>], axis = 0)": "concat stack",
    "(<2,3>, axis = 0)": "unstack",
    "(<2,3>, shape = [3, 2])": "reshape",
    "(<1,3>, shape = [2, 3])": "C_broadcast",
    "(<1,3>, axes = [0])": "squeeze",
    "(<2,3>, axes = [1, 0])": "transpose",
    "(<2,3>, axes = [1], begin = [1], end = [3])": "slice",
    "(<2,3>, padding = [(0, 0), (1, 1)])": "pad",
    "(<2,3>, repeats = [1, 2])": "tile",
    "(<2,3>, axis = 1, stride = 2)": "C_downsample",
    "(<2,3>, 0, < i64>, len = 1, axis = 1)": "C_dyn_slice",
    "(<2,3>, <2,3 i64>, axis = 1)": "C_gather C_gather_elements",
    "(<2,3>, <2,1 i64>, batch_dims = 0)": "C_gather_nd",
    "(<2,3>, <2,3 i64>, <2,3>, axis = 1)": "C_scatter_elements",
    "(<2,3>, <2,1 i64>, <2,3>)": "C_scatter_nd",
    "(<2,3>, < i64>, upper = true)": "C_trilu",
    "(<2,3>, < i64>, axis = 1, largest = true)": "C_topk",
    "(<2,3>, axis = 1, dim = 3)": "C_one_hot",
    "(<>, <>, <>)": "C_range",
    "(<2,3 i32>, <3 !2>, < !2>)": "tract_onnx_ml_direct_lookup",
    "(<2,3>, <3 !2>, fallback = 0)": "tract_onnx_ml_reverse_lookup",
    "(<1,2,4>, <1,1,2>, < i64>, <>)": "tract_onnx_non_max_suppression",
    "(<2,3>, <3,2>)": "matmul",
    "(<2,3>, <2,3>, <1,2>)": "linear",
    "([<2,3>, <3,2>], expr = 'ij,jk->ik', acc = <@>)": "C_einsum",
    "(<2,3>, <3,2>, axes = [0, 1, 0, 1, 0, 1])": "C_matmul",
    "([<2,3>, <3,2>], expr = 'ij,jk,,,,,,,->ik', acc = <@ i32>, output = <@ i8>, "
    f"bias = < i32>, {_SCALES})": "C_einsum_q",
    "(<1,2,4>, <2,2,2>, <2 i32>, dilation = [1], stride = [1], padding = [(0, 0)], border = 'constant', groups = 1, "
    f"output_dt = <@ i8>, {_SCALES})": "C_qconv",
    "(<1,2,4>, <2,2,2>, <2>, padding = [(0, 0)])": "conv deconv",
    "(<1,2,4>, <2,1,2>, <2,2,2>, <2>, padding = [(0, 0)])": "separable_conv separable_deconv",
    f"(<1,2,4>, {_WINDOW})": "box debox max_pool avg_pool rms_pool max_pool_with_index",
    "(<1,2,4>, size = [1, 1, 3])": """local_response_normalization local_mean_normalization
        local_variance_normalization local_contrast_normalization""",
    "(<1,2,2,3>, factor = [2, 2])": "nearest_upsample multilinear_upsample",
    "(<1,3,2,2>, size = 3)": "tract_onnx_lrn",
    "(<1,2,4>, scales = <3 f32 !2>)": "C_resize tract_onnx_resize",
    "(<1,1,3,3>, <1,2,2,2>)": "C_grid_sample tract_onnx_grid_sample",
    "(<4,2>, axis = 0, inverse = false)": "C_fft",
    "(<6,2>, axis = 0, frame = 4, stride = 2, window = <4 !2>)": "C_stft",
    "(<2,6>, <2,6>, <2,2>, hidden = 2)": "C_gru_epilogue",
    "(<1,8>, <1,2>, hidden = 2)": "C_lstm_epilogue",
    "(<1,3,2>, <6,2>, <6,2>, initial_h = <1,1,2>, hidden = 2, chunk = 1)": "C_gru_seq",
    "(body = 'turn', scan = [('item', <2,3>, 0, 1)], full = [], state = [('kept', <1,3>, 'next')], "
    "output = [('seen', 'full', 0, 1)])": "C_scan",
    f"({_HEADS}, <1,1,3,3>, datum_type = <@>, acc_datum_type = <@ f32>, is_causal = false)": "X_sdpa",
    f"({_HEADS}, axis = 2, window = 4)": "X_window_kv_sdpa",
    f"({_HEADS}, axis = 2)": "X_quantized_kv_sdpa",
    "(<1,2,3>, <1,2,3>, scale = 0.5, post_softmax_mask = false)": "X_scaled_masked_softmax",
    "(<1,1,2,4>, <1,1,2,4>, <1,1,2,4>)": "X_apply_rope",
    f"(<1,3,4>, {_CACHE})": "X_dyn_kv_cache",
    "(<1,1,3,4>, name = 'c', axis = 2, bits = 8, per_channel = 0, datum_type = <@>, "
    "past_sequence_shape = [1, 1, P, 4], input_sequence_shape = [1, 1, 3, 4])": "X_quantized_dyn_kv_cache",
    "(<1,3,1>, <3,4>, <1,3,4>)": "X_causal_conv1d_update tract_qwen35_causal_conv1d_update",
    "(<1,1,1,16>, <1,1,1,16>, <1,1,1,16>, <1,1,1 f32>, <1,1,1>, <1,1,16,16 f32>)": (
        "X_gdn_recurrent tract_qwen35_gdn_recurrent"
    ),
    "(<3,2>, <2,2>, <2,2,3>, <2,3,2>, k = 1, activation = 'relu', gate = 'softmax_topk')": "tract_moe_ffn",
    "(<2,3>, axis = 0, delay = 1, overlap = 0)": "tract_pulse_delay",
    "(<2,3>, axis = 0, begin = 1, end = 9, value = 0.0)": "tract_pulse_mask",
    "(<2,3>, axis = 0, before = 1, after = 1, begin_input = 1, end_input = 9, border = 'constant', value = 0.0, "
    "overlap = 0)": "tract_pulse_pulse_pad",
    "(<2,3>, axis = 0, exclusive = false, skip = 0)": "tract_pulse_cumsum",
    "(<2,3>, <3>, axis = 0, alpha = 0.5)": "tract_extra_exp_unit_norm",
    "(<2,3>, <3>, axis = 0, alpha = 0.5, scaling_factor = 2.0)": "tract_extra_exp_mean_norm",
    "(datum_type = <@>, shape = [2, 3], dist = 'uniform', parameters = [0.0, 1.0])": "tract_onnx_random",
}
CALLS = {
    name.replace("C_", "tract_core_").replace("X_", "tract_transformers_"): arguments
    for arguments, names in _CALLS.items()
    for name in names.split()
}
_TWO_RESULTS = {"moments", "unstack", "max_pool_with_index", "topk", "lstm_epilogue", "gru_seq"}
_TWO_RESULTS |= {"causal_conv1d_update", "gdn_recurrent"}


class TypedCall(NamedTuple):
    operation: str
    types: tuple[str, ...]
    """Of each operand."""
    odd: int = 0
    """The position of the operand whose type is varied against the others."""
    kind: str = "input"
    """What that operand is: an `input`, a `constant` or a lone `number`."""

    def __str__(self):
        return f"{self.operation}({', '.join(self.types)}), with {self.kind} at {self.odd}"

    def model(self):
        """The text of the graph, and the shape and the type of each input."""
        body, inputs = self.statements()
        if not inputs:
            body, inputs = f"unused:f32[1] {body}", [([1], "f32")]
        return graph(body, _preamble(self.operation)), inputs

    def statements(self, suffix=""):
        """They assign `y`. All their names end with the suffix."""
        lines, inputs, positions = [], [], itertools.count()

        def operand(slot):
            at = next(positions)
            name, dtype, kind = f"x{at}{suffix}", self.types[at], self.kind if at == self.odd else "input"
            if slot[1] == "@":
                return f"'{dtype}'"
            if kind == "number":
                return NUMBERS[dtype]
            shape = [int(extent) for extent in slot[1].split(",") if extent]
            if kind == "constant" or slot[3]:
                # Factors of 1 would be optimised away, but an index has to stay in range.
                items = np.full(shape, int(slot[3] or (1 if slot[2] else 2))).tolist()
                lines.append(f"{name} = C_cast({items}, to = '{dtype}');")
                return name
            stored = {"tdim": "i64", QUANTISED: "f32"}.get(dtype, dtype)
            # The Python packages of older releases cannot pass an input of rank 0.
            inputs.append((shape or [1], stored))
            lines.append(f"{name}:{stored}{shape or [1]}")
            name = name if shape else f"squeeze({name}, axes = [0])"
            return name if stored == dtype else f"C_cast({name}, to = '{dtype}')"

        call = self.operation + _SLOT.sub(operand, CALLS[self.operation])
        results = f"y{suffix}, z{suffix}" if self.operation.endswith(tuple(_TWO_RESULTS)) else f"y{suffix}"
        return f"{' '.join(lines)} {results} = {call};", inputs


def _preamble(operation):
    return SCAN_BODY if "'turn'" in CALLS[operation] else "extension tract_symbol P;" * (" P," in CALLS[operation])


def judged(calls, release=NEWEST):
    """For each of some calls of one operation, the type that is inferred for its result and the codes of its errors."""
    body = " ".join(call.statements(f"_{at}")[0] for at, call in enumerate(calls))
    analysis = analyse(f"{body} y = copy(y_0);", _preamble(calls[0].operation))
    found = []
    for at in range(len(calls)):
        findings = analysis.outcome(analysis.definition(f"y_{at}", None)).findings
        errors = [each.code.name for each in findings if _is_refusal(each, release)]
        found.append(((analysis.tensor(f"y_{at}") or UNKNOWN_TENSOR).dtype, errors))
    return found


def _is_refusal(finding, release):
    if finding.refused_by and finding.typed:
        return release in finding.refused_by
    return finding.level == "error" or finding.awaits_need


def typed_calls(operation):
    """Each operand in each type, beside the others in each type."""
    slots = list(_SLOT.finditer(CALLS[operation]))
    found = {}
    for usual, (odd, slot), other in itertools.product(TYPES, enumerate(slots), TYPES):
        types = tuple(other if at == odd else each[2] or usual for at, each in enumerate(slots))
        found[TypedCall(operation, types)] = None
        if slot[1] != "@" and not slot[3]:
            found[TypedCall(operation, types, odd, "constant")] = None
            if other in NUMBERS and len(slots) > 1:
                found[TypedCall(operation, types, odd, "number")] = None
    return list(found)


_FOLDED_DIFFERENTLY = {"sqr", "rsqr", "softabs", "l2_normalization", "rms_pool", "pow", "prelu", "batch_normalization"}
_FOLDED_DIFFERENTLY |= {"local_contrast_normalization", "tract_core_scan"}
"""With a constant operand, tract refuses a few more of their calls than `check` does."""


def disagreement(call, ours, theirs):
    """What is wrong with our verdict on a call, or None."""
    (dtype, errors), (their_type, refusal) = ours, theirs
    is_quantised = QUANTISED in call.types
    if refusal:
        is_excused = {
            "input": False,
            "constant": call.operation in _FOLDED_DIFFERENTLY,
            # A lone number often has the wrong shape.
            "number": "No super type" not in refusal,
        }[call.kind]
        return None if errors or is_quantised or is_excused else f"tract refuses it: {refusal[-200:]}"
    if any("element-type" in code or code == "needs-newer-tract" for code in errors):
        return "tract runs it"
    # Of numbers, tract's `all_reduce` and `any_reduce` announce one type and give another.
    is_comparable = not (errors or is_quantised or call.operation in ("all_reduce", "any_reduce"))
    return f"it gives {their_type}, not {dtype}" if is_comparable and str(dtype) != their_type.lower() else None
