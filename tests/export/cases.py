"""Graph bodies, each with the shape of `x`. They come in pairs where it matters: one that a peer takes, one not."""

IMAGE = (2, 4, 5, 6)
NO_PADDING = "[(0, 0), (0, 0), (0, 0), (0, 0)]"
SLICES = [(1, 4, 1), (2, 0, 1), (0, 0, 1), (-3, 7, 1), (-3, -1, 1), (1, -1, 1), (0, 99, 1)]
SLICES += [(0, 7, 2), (5, 1, -2), (-1, -99, -1), (-3, 0, 1), (1, -1, 3)]
TWICE = "fragment twice( a: tensor<scalar> ) -> ( c: tensor<scalar> ) { c = a + a; }"

OPERATIONS = [
    *(((2, 3), f"y = {name}(x)") for name in ("relu", "sigmoid", "tanh", "softplus", "elu", "selu", "gelu", "silu")),
    *(((2, 3), f"y = {name}(x)") for name in ("rcp", "sqr", "rsqr", "sign", "atan", "copy", "floor", "softmax")),
    ((2, 3), "y = elu(x, alpha = 0.5)"),
    ((2, 3), "y = leaky_relu(x, alpha = 0.1)"),
    ((2, 3), "y = clamp(x, -0.5, 0.5)"),
    ((2, 3), "y = prelu(x, w[1, 3])"),
    ((2, 1), "y = prelu(x, w[2, 3])"),
    ((2, 3), "y = add_n([x, x, w[2, 3]])"),
    ((2, 3), "y = add_n([x, w[2]])"),
    ((2, 3), "[a, c] = copy_n(x, times = 2); y = mul(a, c)"),
    ((2, 6), "[a, c] = split(x, axis = 1, ratios = [1, 2]); y = concat([c, a], axis = 1)"),
    ((2, 3), "[a, c] = unstack(x, axis = 0); y = stack([c, a], axis = 1)"),
    ((2, 3), "c = constant(shape = [2, 3], value = [1.0, 2.0, 3.0, 4.0, 5.0, -6.0]); y = add(x, c)"),
    ((2, 3), "c = constant(shape = [2, 2], value = [0.5]); y = concat([x, c], axis = 1)"),
    ((2, 3), "i = constant<integer>(shape = [2], value = [2, 0]); y = gather(x, i, axis = 1)"),
    ((2, 3), "m = gt(x, 0.0); y = cast<scalar>(m)"),
    ((2, 3), "i = cast<integer>(x); y = cast<scalar>(i)"),
    ((2, 3), "m = gt(x, 0.0); i = select(m, 1, 2); y = cast<scalar>(i)"),
    ((2, 3), "y = linear(x, w[4, 3], b[1, 4])"),
    ((2, 3), "y = linear(x, w[4, 3], b[1, 1])"),
    ((2, 3, 4), "y = linear(x, w[1, 5, 4])"),
    (IMAGE, "y = batch_normalization(x, b[1, 4], 2.0, u[1, 4], w[1, 4], epsilon = 0.01)"),
    (IMAGE, "y = sum_reduce(x, axes = [1, 3])"),
    (IMAGE, "y = mean_reduce(x, axes = [3, 1])"),
    (IMAGE, "a, y = moments(x, axes = [2, 0])"),
    (IMAGE, "y = l2_normalization(x, axes = [1])"),
    (IMAGE, "y = softmax(x, axes = [3, 2])"),
    (IMAGE, "y = reshape(x, shape = [0, -1])"),
    ((1, 1, 3), "y = reshape(x, shape = [], axis_start = 0, axis_count = 2)"),
    ((3, 4), "y = unsqueeze(x, axes = [0, 2])"),
    ((3, 4), "y = unsqueeze(x, axes = [2, 0])"),
    ((3, 4), "y = tile(x, repeats = [2, 1])"),
    *(
        ((3, 7), f"y = slice(x, axes = [1], begin = [{begin}], end = [{end}], stride = [{stride}])")
        for begin, end, stride in SLICES
    ),
    *(
        ((3, 4), f"y = pad(x, padding = [(0, 1), (2, 1)], border = '{border}')")
        for border in ("constant", "reflect", "replicate", "reflect-even")
    ),
    ((3, 4), "y = pad(x, padding = [(-1, 1), (2, -1)], value = 3.0)"),
    (IMAGE, "y = conv(x, w[3, 4, 3, 3], b[1, 3], stride = [2, 2])"),
    (IMAGE, "y = conv(x, w[3, 4, 3, 3], b[1, 3, 1, 1])"),
    (IMAGE, "y = conv(x, w[3, 4, 3, 3], b[1, 1])"),
    (IMAGE, "y = conv(x, w[4, 1, 3, 3], groups = 0)"),
    (IMAGE, "y = conv(x, w[8, 1, 3, 3], groups = 0)"),
    (IMAGE, "y = conv(x, w[6, 2, 2, 2], groups = 2, dilation = [2, 1], padding = [(1, 0), (0, 1)])"),
    (IMAGE, "y = conv(x, w[3, 4, 3, 3], border = 'reflect', stride = [2, 2])"),
    (IMAGE, "y = conv(x, w[3, 4, 3, 3], border = 'replicate', padding = [(1, 2), (0, 1)])"),
    (IMAGE, "y = deconv(x, w[4, 4, 2, 2], stride = [2, 2])"),
    (IMAGE, "y = deconv(x, w[4, 3, 3, 3], b[1, 3], stride = [2, 2])"),
    (IMAGE, "y = deconv(x, w[4, 3, 1, 2], b[1, 3], stride = [2, 3])"),
    (IMAGE, "y = deconv(x, w[4, 3, 3, 3], groups = 2, padding = [(1, 0), (0, 2)], dilation = [1, 2])"),
    (IMAGE, "y = deconv(x, w[4, 1, 3, 3], groups = 0, stride = [2, 2], padding = [(1, 1), (1, 1)])"),
    (IMAGE, "y = deconv(x, w[4, 3, 3, 3], b[1, 3], stride = [2, 2], output_shape = [2, 3, 9, 12])"),
    ((1, 2, 3), "y = deconv(x, w[2, 3, 2], b[1, 3], stride = [2], padding = [(0, 0)], output_shape = [1, 3, 7])"),
    (IMAGE, "y = separable_conv(x, w[4, 1, 3, 3], v[6, 4, 1, 1], b[1, 6])"),
    (IMAGE, "y = separable_conv(x, w[8, 1, 3, 3], v[6, 4, 1, 1], groups = 2)"),
    (IMAGE, "y = separable_deconv(x, w[3, 1, 3, 3], v[4, 3, 1, 1], stride = [2, 2])"),
    (IMAGE, "y = max_pool(x, size = [1, 1, 3, 3], stride = [1, 1, 2, 2], border = 'ignore')"),
    (IMAGE, "y = max_pool(x, size = [1, 1, 2, 2])"),
    (IMAGE, f"y = max_pool(x, size = [1, 1, 2, 2], stride = [1, 1, 2, 2], padding = {NO_PADDING})"),
    (IMAGE, "y = max_pool(x, size = [1, 2, 1, 1], stride = [1, 2, 1, 1])"),
    (IMAGE, "y = avg_pool(x, size = [1, 1, 3, 3])"),
    (IMAGE, "y = avg_pool(x, size = [1, 3, 3, 1], border = 'ignore')"),
    (IMAGE, "y = rms_pool(x, size = [1, 1, 3, 3], border = 'reflect')"),
    ((4, 5), "y = box(x, size = [2, 2])"),
    ((1, 2, 3), "y = debox(x, size = [1, 1, 2], stride = [1, 1, 2], padding = [(0, 0), (0, 0), (0, 0)])"),
    ((1, 2, 3), "y = debox(x, size = [1, 1, 3], stride = [1, 1, 2], normalize = true)"),
    (IMAGE, "y = local_response_normalization(x, size = [1, 3, 1, 1], alpha = 0.5, beta = 0.75)"),
    (IMAGE, "y = local_contrast_normalization(x, size = [1, 1, 3, 3], bias = 0.1)"),
    (IMAGE, "y = local_contrast_normalization(x, size = [1, 3, 3, 3], bias = 0.1)"),
    ((1, 2, 4, 6), "y = nearest_downsample(x, factor = [2, 3])"),
    ((1, 2, 4, 6), "y = area_downsample(x, factor = [2, 3])"),
    (IMAGE, "y = nearest_upsample(x, factor = [2, 3])"),
    *(
        (IMAGE, f"y = multilinear_upsample(x, factor = [2, 3], method = '{method}', border = '{border}')")
        for method, border in [("symmetric", "replicate"), ("aligned", "constant"), ("asymmetric", "constant")]
    ),
    ((2, 3), "y = min_max_linear_quantize(x, -1.0, 1.0, bits = 3, signed = true, symmetric = true)"),
    ((2, 3), "y = zero_point_linear_quantize(x, 2, 0.3, bits = 3, signed = false, symmetric = false)"),
    ((2, 3), "y = logarithmic_quantize(x, 2.0, bits = 2)"),
]

SPELLINGS = [
    ((2, 3), "y = relu(x * 2.0 - 1.0) / (x ^ 2.0 + 1.0)"),
    ((2, 3), "y = -x"),
    ((2, 3), "y = +x * 2.0"),
    ((2, 3), "y = x * 1E1"),
    ((2, 3), "y = select(x > 0.0 && x < 1.0, x, 0.0)"),
    ((2, 3), "y = select(!(x > 0.0), x, 0.0)"),
    ((2, 3), "y = relu(x) if 1 < 2 else neg(x)"),
    ((2, 3), "y = relu(x) if 'a' == 'a' else neg(x)"),
    ((2, 3), "y = concat([for k in [1.0, 2.0] yield x * k], axis = 0)"),
    ((2, 3), "y = reshape(x, shape = [3] + [2])"),
    ((2, 3), "y = reshape(x, shape = [6] + [])"),
    ((2, 3), "y = tile(x, repeats = [2] * 2)"),
    ((2, 3), "y = tile(x, repeats = [1, 2, 3][1:])"),
    ((2, 3), "y = tile(x, repeats = [[1, 2][1], 4 / 2])"),
    ((2, 3), "y = x * scalar(length_of([1, 2]))"),
    ((2, 3), "y = tile(x, repeats = [1, integer(-1.5) + 3])"),
    ((2, 3), "y = tile(x, repeats = [1, (2, 3)[1]])"),
    ((2, 3), "y = relu(cast<scalar>(x > 0.0))"),
    ((2, 3), "y = x + cast<scalar>(x > 0.0)"),
    ((2, 3), "min = relu(x); y = select(min < x, x, min)"),
    ((2, 3), "min = relu(x); m = min < x; y = select(m, x, min)"),
    ((2, 3), "info = relu(x); y = neg(info)"),
    ((2, 3), "a = relu(x); y = a"),
    ((2, 3), f"{TWICE} y = twice(x)"),
    ((2, 3), "fragment same( a: tensor<scalar> ) -> ( c: tensor<scalar> ) { c = a; } y = same(x)"),
    ((2, 3), "fragment unused( a: tensor<scalar> ) -> ( c: tensor<scalar> ) { c = -a; } y = relu(x)"),
    ((2, 3), "fragment f( a: tensor<scalar>[] ) -> ( c: tensor<scalar> ) { c = a[0] - a[1]; } y = f([x, w[2, 3]])"),
    ((2, 3), "fragment f( a: tensor<scalar>, p: integer[][] ) -> ( c: tensor<scalar> ) { c = a; } y = f(x, p = [[1]])"),
    (
        (2, 3),
        "fragment f( a: tensor<scalar>, p: (integer, integer)[] = [(0, 0), (1, 1)] ) -> ( c: tensor<scalar> )"
        " { c = pad(a, padding = p); } y = f(x)",
    ),
    (
        (2, 3),
        'fragment f( a: tensor<scalar>, s: string ) -> ( c: tensor<scalar> ) { c = neg(a); } y = f(x, s = "it\'s")',
    ),
    (
        (2, 3),
        "fragment f( a: tensor<scalar>, s: string ) -> ( c: tensor<scalar> ) { c = neg(a); } y = f(x, s = 'it\\'s')",
    ),
]

SYMBOLIC = [
    # The shape comment, the body, and sizes at which it is valid; the first are the samples.
    ("[N, 3]", "c = constant(shape = [1, 3], value = [2.0]); y = x * c", [(2, 3), (1, 3), (5, 3)]),
    ("[N, L]", "[a, c] = split(x, axis = 1, ratios = [1, 2]); y = concat([c, a], axis = 1)", [(2, 6), (1, 3), (3, 9)]),
    ("[N, L]", "y = reshape(x, shape = [-1, 4])", [(2, 6), (4, 1), (1, 8)]),
    ("[N, L]", "y = slice(x, axes = [1], begin = [0], end = [4])", [(2, 6), (1, 2)]),
    ("[N, L]", "y = slice(x, axes = [1], begin = [-3], end = [0])", [(2, 6), (1, 3)]),
    ("[N, L]", "y = slice(x, axes = [1], begin = [-1], end = [0], stride = [-2])", [(2, 6), (1, 3)]),
    ("[N, L]", "y = pad(x, padding = [(0, 0), (1, 2)], border = 'reflect-even')", [(2, 6), (1, 2)]),
    ("[N, L]", "y = mean_reduce(x, axes = [1])", [(2, 6), (1, 2)]),
    ("[1, L]", "y = reshape(box(x, size = [1, 4], stride = [1, 4]), shape = [2, 1])", [(1, 8), (1, 5)]),
    ("[N, L]", "y = squeeze(x, axes = [0])", [(1, 6), (1, 2)]),
    ("[N, L]", "[a, c] = unstack(x, axis = 0); y = a + c", [(2, 6), (2, 1)]),
    ("[N, L]", "y = concat([x, transpose(x, axes = [1, 0])], axis = 0)", [(2, 2), (3, 3)]),
    (
        "[N, L]",
        "a = slice(x, axes = [1], begin = [0], end = [2147483647], stride = [2]);"
        "c = slice(x, axes = [1], begin = [1], end = [2147483647], stride = [2]);"
        "y = stack([x, concat([a, c], axis = 1)], axis = 0)",
        [(2, 6), (1, 3)],
    ),
    ("[N, C, L]", "y = max_pool(x, size = [1, 1, 3], stride = [1, 1, 2])", [(1, 2, 6), (2, 3, 7), (1, 1, 1)]),
    ("[N, 2, L]", "y = conv(x, w[3, 2, 3], stride = [2], border = 'replicate')", [(1, 2, 6), (2, 2, 7)]),
    ("[N, 2, L]", "y = reshape(conv(x, w[3, 2, 3], stride = [2]), shape = [0, -1])", [(1, 2, 6), (2, 2, 7)]),
    (
        "[N, 2, H, W]",
        "a = avg_pool(x, size = [1, 1, 2, 2], stride = [1, 1, 2, 2]); c = conv(a, w[4, 2, 3, 3], stride = [2, 2]);"
        "y = concat([x, nearest_upsample(deconv(c, v[4, 3, 2, 2], stride = [2, 2]), factor = [2, 2])], axis = 1)",
        [(1, 2, 8, 8), (2, 2, 4, 12)],
    ),
    (
        "[1, 2, L]",
        "a = conv(x, w[2, 2, 3], stride = [2], padding = [(0, 0)]);"
        "y = concat([x, deconv(a, v[2, 2, 3], stride = [2], padding = [(0, 0)])], axis = 1)",
        [(1, 2, 7), (1, 2, 3), (1, 2, 11)],
    ),
]

SCAN = (
    "fragment step( item: tensor<scalar>, sum: tensor<scalar> ) -> ( next: tensor<scalar> )"
    " { next = tanh(item + sum); }"
    "y = tract_core_scan(body = 'step', scan = [('item', x, 1, -1)], full = [], state = [('sum', w[2, 1], 'next')],"
    " output = [('next', 'full', 1, -1)])"
)
TRACT_DIALECT = [
    ((2, 3), "c = [[1.0, -2.0, 3.0]]; a = x; a = a * c; y = a"),
    ((2, 3), 'i"a/b" = square(x); graph = recip(i"a/b" + 1.0); y = [graph, x]'),
    ((2, 3), "y = select(gt(x, 0.0), x, -inf)"),
    ((2, 3), "y = round(floor(x * 4.0) / 2.0)"),
    ((2, 3), "y = tract_core_cast(tract_core_cast(x * 3.0, to = 'i64'), to = 'f32')"),
    ((2, 3), "i = tract_core_cast(x * 9.0, to = 'i64'); y = tract_core_cast(i / [[2]], to = 'f32')"),
    ((2, 3), "y = tract_core_gather(x, [-1, 0], axis = 1)"),
    ((2, 3), "y = tract_core_gather(x, tract_core_cast(sign(x), to = 'i64'), axis = 1)"),
    ((2, 3), "y = tract_core_gather_elements(x, [[2, 0], [-1, 1]], axis = 1)"),
    ((3, 4, 2), "y = tract_core_gather_elements(x, tract_core_cast(sign(x), to = 'i64'), axis = 1)"),
    ((2, 3), "y = tract_core_gather_elements(x, [[1, 0]], axis = 0)"),
    ((2, 3), "s = tract_core_shape_of(x); y = reshape(x, shape = [s[1], s[0]])"),
    ((2, 3), "y = x + unsqueeze(tract_core_cast(tract_core_range(1, 7, step = 2), to = 'f32'), axes = [0])"),
    ((2, 1), "y = tract_core_broadcast(x, shape = [3, 2, 4])"),
    ((2, 3), "y = unsqueeze(x, axes = [0, 0])"),
    ((2, 7), "y = slice(x, axes = [1], begin = [0], end = [6], stride = [-2])"),
    ((2, 7), "y = tract_core_downsample(x, axis = 1, stride = 2, modulo = 1)"),
    ((2, 3, 4), "y = tract_core_trilu(x, 1, upper = true)"),
    ((2, 3), "y = pad(x, padding = [[0, 0], [1, 2]], border = 'replicated')"),
    ((2, 3), "y = tract_core_hard_swish(x) + tract_core_silu(x) + tract_core_gelu_approx(x, fast_impl = false)"),
    ((2, 3), "y = x * 0.5 * (tract_core_erf(x * 0.70710678) + tract_core_erf(1.0))"),
    ((2, 3), "y = tract_core_log_softmax(x, axes = [1]) + tract_core_rms_norm(x, axis = 1, eps = 0.1)"),
    ((2, 3, 4), "y = tract_core_einsum([x, w[5, 4, 2]], expr = 'bik,jkb->jib', acc = 'f32')"),
    ((2, 3, 4), "y = tract_core_einsum([x, w[1, 4]], expr = 'bik,bk->ib', acc = 'f32')"),
    (IMAGE, "y = conv(x, w[3, 4, 3, 3], b[3])"),
    (IMAGE, "y = deconv(x, w[3, 4, 2, 2], b[3], stride = [2, 2], padding = [(0, 0), (0, 0)])"),
    (IMAGE, "y = deconv(x, w[6, 2, 3, 3], groups = 2, padding = [(1, 1), (0, 0)])"),
    (IMAGE, "y = max_pool(x, size = [1, 1, 3, 3])"),
    (IMAGE, "y = tract_core_resize(x, scales = [1.0, 1.0, 2.0, 2.0], interpolator = 'linear')"),
    ((1, 2, 3, 4), "y = tract_transformers_apply_rope(x, w[1, 1, 3, 4], v[1, 1, 3, 4])"),
    (
        (1, 4, 3, 4),
        "y = tract_transformers_sdpa(x, w[1, 2, 3, 4], v[1, 2, 3, 4], datum_type = 'f32', acc_datum_type = 'f32',"
        " is_causal = true)",
    ),
    ((2, 3), SCAN),
]
