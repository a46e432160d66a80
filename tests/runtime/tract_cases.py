"""Random valid calls in tract's dialect."""

import numpy as np

from tests.runtime.cases import case
from tests.runtime.standard_cases import METHODS, elementwise, layout, window


def _readings(draw):
    """Standard operations that tract reads in its own way."""
    size = draw.ints(draw.int(1, 2), 1, 3)
    attributes, extents = window(draw, size)
    groups, inner, outer = draw.ints(3, 1, 2)
    x, weights = draw.floats([2, groups * inner, *extents]), draw.floats([groups * outer, inner, *size])
    common = {"input": x, "filter": weights, "bias": draw.floats([groups * outer]), "border": "constant"}
    yield case("conv", **common, **attributes, groups=groups)
    explicit = attributes | {"padding": [(0, draw.int(0, width - 1)) for width in size]}
    yield case("deconv", **common, **explicit, output_shape=[], groups=groups)
    pooling = {
        name: [(0, 0) if name == "padding" else 1] * 2 + items if items else [] for name, items in attributes.items()
    }
    pooling = {"input": x, "size": [1, 1, *size], "border": draw.one("constant", "ignore"), **pooling}
    for name in ("max_pool", "avg_pool", "rms_pool"):
        yield case(name, **pooling)
    yield case("max_pool_with_index", 2, **pooling)
    spreading = {"size": [1, 1, *size], "border": "constant", "padding": [(0, 0)] * x.ndim, "stride": pooling["stride"]}
    yield case("debox", input=x, **spreading, dilation=[], output_shape=[], normalize=draw.flag())
    yield case("box", **pooling, normalize=draw.flag())
    yield case("multilinear_upsample", input=x, factor=size, method=draw.one(*METHODS), border="replicate")
    row = draw.floats([3, 9])
    yield case(
        "pad", input=row, padding=draw.pairs(2, 0, 2), border=draw.one("constant", "reflect", "replicated"), value=1.5
    )
    yield case(
        "slice",
        input=row,
        axes=[1],
        begin=[draw.int(1, 3)],
        end=[draw.one(8, 9, 0, -1)],
        stride=[draw.one(1, 2, -1, -2)],
    )
    yield case("unsqueeze", input=row, axes=[0, 0])
    yield case("round", x=np.float32([-2.5, -0.5, 0.5, 1.5, 0.3]))
    yield case("recip", x=row)
    yield case("square", x=row)
    yield case("div", x=draw.indices([9], -9, 9), y=draw.indices([9], 1, 4) * draw.one(1, -1))
    yield case("mul", x=row.astype(np.float16), y=0.5)


def _core(draw):
    x = draw.floats(draw.shape(2, 4))
    axis, axes = draw.int(0, x.ndim - 1), draw.axes(x.ndim)
    extent, whole = x.shape[axis], draw.indices(x.shape, 0, 9, np.int32)
    for name in ("erf", "hard_swish", "silu"):
        yield case(f"tract_core_{name}", input=x * 2)
    special = np.float32([np.nan, np.inf, -np.inf, 1.5, 2.5, -0.5])
    yield case("tract_core_round_even", input=special)
    yield case("tract_core_is_nan", input=special)
    yield case("tract_core_is_inf", input=special, detect_positive=draw.flag(), detect_negative=draw.flag())
    yield case("tract_core_cast", input=np.append(special, x * 100), to=draw.one("i8", "u8", "i64", "f16", "bool"))
    yield case("tract_core_bitnot", input=whole)
    for name in ("core_bitand", "core_bitor", "core_bitxor", "shl", "shr"):
        yield case(f"tract_{name}", x=whole, y=draw.indices(x.shape, 0, 3, np.int32))
    yield case("tract_core_xor", x=x > 0, y=draw.flags(x.shape))
    yield case("tract_core_gelu_approx", input=x, fast_impl=draw.flag())
    yield case("tract_core_pow_const", input=np.abs(x), exponent=1.5)
    yield case("tract_core_clamped_swiglu", gate=x, up=draw.floats(x.shape), alpha=1.5, limit=1.25)
    yield case("tract_core_softmax", x=x, axes=axes)
    yield case("tract_core_log_softmax", x=x, axes=axes)
    yield case("tract_core_product_reduce", input=x, axes=axes)
    for name in ("argmax", "argmin"):
        yield case(f"tract_core_{name}_reduce_last", input=np.round(x), axes=[axis])
    yield case("tract_core_rms_norm", input=x, axis=axis, eps=0.25)
    yield case("tract_core_scaled_rms_norm", input=x, scale=draw.floats([extent]), axis=axis, eps=0.25)
    yield case("tract_core_cumsum", input=x, axis=axis, exclusive=draw.flag(), reverse=draw.flag())
    yield case("tract_core_downsample", input=x, axis=axis, stride=draw.one(2, 3, -1, -2), modulo=0)
    yield case("tract_core_downsample", input=x, axis=axis, stride=2, modulo=extent // 2)
    yield case("tract_core_dyn_slice", input=x, start=extent // 2, end=extent, len=extent - extent // 2, axis=axis)
    yield case("tract_core_broadcast", input=x[..., :1], shape=[*draw.shape(0, 1), *x.shape[:-1], 3])
    yield case("tract_core_trilu", input=x, k=draw.int(-1, 1), upper=draw.flag())
    yield case("tract_core_topk", 2, input=np.round(x), k=draw.int(1, extent), axis=axis, largest=draw.flag())
    yield case("tract_core_one_hot", input=whole, axis=axis, dim=10, value_off=0.5, value_on=2.0)
    yield case("tract_core_range", start=draw.floats([]), end=draw.floats([], 3, 5), step=draw.floats([], 0.3, 1))
    yield case("tract_core_gather", input=x, indices=draw.indices(draw.shape(0, 2), -extent, extent - 1), axis=axis)
    picks = draw.indices(x.shape, -extent, extent - 1)
    yield case("tract_core_gather_elements", input=x, indices=picks, axis=axis)
    reduction = draw.one("none", "add", "mul", "min", "max")
    yield case("tract_core_scatter_elements", input=x, indices=picks, updates=x + 1, axis=axis, reduction=reduction)
    points = np.stack([draw.indices([3], 0, count - 1) for count in x.shape[:2]], -1)
    yield case("tract_core_gather_nd", input=x, indices=points, batch_dims=0)
    yield case("tract_core_gather_nd", input=x, indices=draw.indices([len(x), 2, 1], 0, x.shape[1] - 1), batch_dims=1)
    updates = draw.floats([3, *x.shape[2:]])
    yield case("tract_core_scatter_nd", input=x, indices=points, updates=updates, reduction=reduction)
    expr = draw.one("bmk,bkn->bmn", "bmk,akn->nbam", "bmk,bkn->bmxn", "bmk,bkn->mn", "bmk,bkn", "bmk,bkn->")
    yield case("tract_core_einsum", inputs=[draw.floats([2, 3, 4]), draw.floats([2, 4, 5])], expr=expr, acc="f32")


def _images_and_signals(draw):
    image = draw.floats([2, 3, *draw.ints(2, 3, 6)])
    how = {
        "coord_transformer": draw.one("half_pixel", "asymmetric", "align_corners", "pytorch_half_pixel"),
        "interpolator": draw.one("nearest", "linear", "cubic"),
        "nearest_mode": draw.one("floor", "round_prefer_ceil"),
    }
    scales = np.float32([1, 1, draw.one(0.5, 1.5, 2), draw.one(0.75, 3)])
    yield case("tract_core_resize", _fixed=("scales",), input=image, scales=scales, **how)
    yield case("tract_core_resize", _fixed=("sizes",), input=image, sizes=np.array([2, 3, *draw.ints(2, 2, 9)]), **how)
    smoothing = {"cubic_coeff_a": -0.5, "antialias": draw.flag()}
    smoothing["exclude_outside"] = how["interpolator"] != "nearest" and draw.flag()
    how["nearest_mode"] = draw.one("ceil", "round_prefer_floor")
    yield case("tract_onnx_resize", _fixed=("scales",), input=image, scales=scales, **how, **smoothing)
    yield case(
        "tract_core_grid_sample",
        input=image,
        grid=draw.floats([2, 3, 4, 2], -1.6, 1.6),
        mode=draw.one("bilinear", "nearest", "bicubic"),
        padding_mode=draw.one("zeros", "border", "reflection"),
        align_corners=draw.flag(),
    )
    yield case("tract_onnx_lrn", input=image, alpha=0.5, beta=0.75, bias=1.5, size=draw.int(1, 3))
    yield case("tract_onnx_non_zero", input=image > 1)
    wave = draw.floats([2, draw.int(8, 14), 2])
    yield case("tract_core_fft", input=wave, axis=draw.int(0, 1), inverse=draw.flag())
    taper = draw.floats([draw.one(6, 3, 4)])
    yield case("tract_core_stft", _fixed=("window",), input=wave, axis=1, frame=6, stride=draw.int(1, 3), window=taper)
    running = {"axis": 1, "alpha": 0.75, "skip": draw.int(0, 2), "stateless": True}
    yield case(
        "tract_extra_exp_unit_norm", input=wave, state=draw.floats([2], 1, 2), **running, complex=True, epsilon=0.5
    )
    yield case("tract_extra_exp_mean_norm", input=wave, state=draw.floats([2, 2]), **running, scaling_factor=2.0)


def _sequences(draw):
    batch, length, hidden = draw.ints(3, 1, 4)
    state = draw.floats([batch, hidden])
    gates = {name: draw.floats([batch, 3 * hidden]) for name in ("xh", "rh")}
    yield case("tract_core_gru_epilogue", **gates, h_prev=state, hidden=hidden)
    yield case("tract_core_lstm_epilogue", 2, preact=draw.floats([batch, 4 * hidden]), c_prev=state, hidden=hidden)
    yield case(
        "tract_core_gru_seq",
        2,
        _fixed=("w", "r", "b"),
        x=draw.floats([batch, length, 3]),
        w=draw.floats([3 * hidden, 3]),
        r=draw.floats([3 * hidden, hidden]),
        b=draw.floats([6 * hidden]),
        initial_h=state[:, None],
        hidden=hidden,
        chunk=draw.one(1, -1),
        has_bias=1,
    )
    q, keys = draw.floats([batch, 4, length, 6]), [batch, draw.one(1, 2, 4), length + draw.int(0, 2), 6]
    heads = {"q": q, "k": draw.floats(keys), "v": draw.floats(keys)}
    types = {"datum_type": "f32", "acc_datum_type": "f32"}
    yield case("tract_transformers_sdpa", **heads, **types, is_causal=draw.flag())
    mask = draw.floats([1, 1, length, keys[2]])
    yield case("tract_transformers_sdpa", **heads, mask=mask, scale=0.25, **types, is_causal=False)
    yield case("tract_transformers_apply_rope", input=q, cos=np.cos(q[:1, :1]), sin=np.sin(q[:1, :1]))
    yield case(
        "tract_transformers_scaled_masked_softmax", input=q, mask=q[:1, :1] * 2, scale=0.5, post_softmax_mask=False
    )
    seen = draw.flags([1, 1, length, 6]) | (np.arange(6) == 0)
    yield case("tract_transformers_scaled_masked_softmax", input=q, mask=seen, scale=0.5, post_softmax_mask=True)
    half = np.float16
    yield case(
        "tract_transformers_causal_conv1d_update",
        2,
        input=draw.floats([batch, 3, length], dtype=half),
        weight=draw.floats([3, 4], dtype=half),
        initial_state=draw.floats([batch, 3, 4], dtype=half),
    )
    yield case(
        "tract_transformers_gdn_recurrent",
        2,
        query=draw.floats([1, length, 1, 16], dtype=half),
        key=draw.floats([1, length, 1, 16], dtype=half),
        value=draw.floats([1, length, 2, 16], dtype=half),
        log_decay=draw.floats([1, length, 2], -1, 0),
        beta=draw.floats([1, length, 2], 0, 1, half),
        initial_state=draw.floats([1, 2, 16, 16]),
    )
    experts = {"wg": [3, 4], "w1": [3, 4, 5], "w2": [3, 5, 4], "w3": [3, 4, 5]}
    activation = draw.one("swiglu", "gelu", "relu", "silu")
    gated = activation == "swiglu" or draw.flag()
    yield case(
        "tract_moe_ffn",
        x=draw.floats([length, 4]),
        **{name: draw.floats(shape, -1, 1) for name, shape in experts.items() if gated or name != "w3"},
        k=2,
        activation=activation,
        gate=draw.one("softmax_topk", "softmax_all", "sigmoid", "raw"),
    )


def _quantized(draw):
    parameters = {
        name: np.int32(draw.int(0, 9)) if name.endswith("0") else draw.floats([], 0.02, 0.03) * (1 + 9 * ("c_" in name))
        for name in ("a0", "a_scale", "b0", "b_scale", "c0", "c_scale")
    }
    parameters = {name: np.asarray(value) for name, value in parameters.items()}
    a, b = draw.indices([3, 4], 0, 255, np.uint8), draw.indices([4, 5], -99, 99, np.int8)
    bias = draw.indices([5], -999, 999, np.int32)
    yield case(
        "tract_core_qconv",
        _fixed=tuple(parameters),
        input=draw.indices([1, 3, 5, 4], -99, 99, np.int8),
        filter=draw.indices([5, 3, 2, 2], -99, 99, np.int8),
        bias=bias,
        dilation=[],
        stride=draw.ints(2, 1, 2),
        padding=draw.pairs(2, 0, 1),
        border="constant",
        **parameters,
        output_dt="i8",
        groups=1,
    )
    yield case(
        "tract_core_einsum_q", inputs=[a, b], expr="mk,kn,n,,,,,,->mn", acc="i32", output="i8", bias=bias, **parameters
    )


def for_tract(draw):
    for family in (elementwise, layout, _readings, _core, _images_and_signals, _sequences, _quantized):
        yield from family(draw)
