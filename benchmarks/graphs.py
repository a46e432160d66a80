"""Large graphs to measure on, made from a seed."""

import random

SYMBOLIC_INPUT = "  #: [N, 16, H, W]"


def convolutional(statements: int, symbolic: bool = False) -> str:
    """A standard graph whose widths, kernels, paddings and constants vary, so that few statements are alike."""
    choose = random.Random(statements)
    lines = [f"input = external<scalar>(shape = [1, 16, 256, 256]);{SYMBOLIC_INPUT * symbolic}"]
    last, channels, block, halvings = "input", 16, 0, 0
    while len(lines) < statements - 1:
        block += 1
        width, kernel = choose.randrange(8, 513), choose.choice((1, 3, 5, 7))
        dilation = choose.choice((1, 1, 2))
        margin = dilation * (kernel // 2)
        padding = choose.choice(("[]", f"[({margin}, {margin}), ({margin}, {margin})]"))
        window = f"padding = {padding}, dilation = {[dilation, dilation]}"
        lines += [
            f"w{block} = variable<scalar>(shape = {[width, channels, kernel, kernel]}, label = 'block{block}/w');",
            f"b{block} = variable<scalar>(shape = [1, {width}], label = 'block{block}/b');",
            f"conv{block} = conv({last}, w{block}, b{block}, {window});",
        ]
        activation = choose.choice(("relu({})", "sigmoid({})", f"leaky_relu({{}}, alpha = {choose.random():.5f})"))
        lines.append(f"act{block} = {activation.format(f'conv{block}')};")
        last, channels = f"act{block}", width
        kind = choose.randrange(4)
        if kind == 0:
            lines.append(f"scaled{block} = mul({last}, {choose.random():.6f});")
            lines.append(f"sum{block} = add(scaled{block}, conv{block});")
            last = f"sum{block}"
        elif kind == 1:
            lines.append(f"joined{block} = concat([{last}, conv{block}], axis = 1);")
            last, channels = f"joined{block}", 2 * width
        if halvings < 5 * len(lines) // statements:
            lines.append(f"pool{block} = max_pool({last}, size = [1, 1, 2, 2], stride = [1, 1, 2, 2]);")
            last, halvings = f"pool{block}", halvings + 1
    lines.append(f"output = softmax({last}, axes = [1]);")
    return "version 1.0;\n\ngraph network( input ) -> ( output )\n{\n" + _body(lines)


def signal_network(statements: int) -> str:
    """The same graph with one symbolic axis, which is taken for time."""
    return convolutional(statements, symbolic=True).replace(SYMBOLIC_INPUT, "  #: [1, 16, 256, S]")


def feature_pyramid(levels: int = 4) -> str:
    """A small graph that keeps the prover busy for seconds, once its assumptions no longer make each halving exact.

    It joins the flattened levels of an image, so the groups that it then cuts ask about a sum of products of quotients.
    """
    lines = [
        "level0 = external<scalar>(shape = [2, 6, 96, 96]);  #: [N, 6, H, W]",
        "extra = external<scalar>(shape = [2, 6, 36]);  #: [N, 6, T]",
    ]
    window = f"size = [1, 1, 2, 2], stride = [1, 1, 2, 2], padding = {[(0, 0)] * 4}"
    for level in range(1, levels + 1):
        lines.append(f"level{level} = avg_pool(level{level - 1}, {window});")
        lines.append(f"flat{level} = reshape(level{level}, shape = [0, 0, -1]);")
    lines += [
        f"anchors = concat([{', '.join(f'flat{level + 1}' for level in range(levels))}], axis = 2);",
        f"coarse = mul(flat{levels}, extra);",
        "groups = reshape(anchors, shape = [-1, 17, 6]);",
        "tokens = concat([anchors, extra], axis = 2);",
        "pairs = reshape(tokens, shape = [0, 0, -1, 2]);",
    ]
    header = "graph pyramid( level0, extra ) -> ( coarse, groups, pairs )"
    return f"version 1.0;\n\n#: assume H % 16 == 0, W % 16 == 0\n{header}\n{{\n{_body(lines)}"


PYRAMID_EDITS = (("H % 16", "H % 1"), ("W % 16", "W % 1"), (" 17,", " 7,"), (" 7,", " 71,"))
"""Keystrokes in `feature_pyramid`, each of which brings the prover new and slow questions."""

_LANGUAGE_MODEL_OPENING = """version 1.0;
extension tract_registry tract_core;
extension tract_symbol B;
extension tract_symbol S;
extension tract_symbol P;

fragment norm( x: tensor<scalar>, weight: tensor<scalar> ) -> ( y: tensor<scalar> )
{
    y = x * rsqrt(sum_reduce(sqr(x), axes = [2], normalize = true) + 0.00001) * weight;
}

"""


def language_model(statements: int) -> str:
    """A decoder with a key-value cache in tract's dialect. As in an export, extents are read back from tensors."""
    lines = [
        "tokens = tract_core_external(shape = [B, S], datum_type = 'i64');",
        "table = variable<scalar>(label = 'table', shape = [1000, 64]);",
        "h0 = tract_core_gather(table, tokens, axis = 0);",
    ]
    layers = 0
    while len(lines) < statements:
        lines += _decoder_layer(layers)
        layers += 1
    caches = ", ".join(f"past_{part}{layer}" for layer in range(layers) for part in "kv")
    return f"{_LANGUAGE_MODEL_OPENING}graph network( tokens, {caches} ) -> ( h{layers} )\n{{\n{_body(lines)}"


def _decoder_layer(n: int) -> list[str]:
    def weight(name: str, shape: list[int]) -> str:
        return f"{name}{n} = variable<scalar>(label = 'layers.{n}.{name}', shape = {shape});"

    lines = [weight("gain", [1, 1, 64]), f"x{n} = norm(h{n}, gain{n});", f"shape{n} = tract_core_shape_of(x{n});"]
    for axis, name in enumerate(("batch", "length")):
        lines.append(
            f"{name}_cut{n} = slice(shape{n}, axes = [0], begin = [{axis}], end = [{axis + 1}], stride = [1]);"
        )
        lines.append(f"{name}{n} = squeeze({name}_cut{n}, axes = [0]);")
    for part in "qkv":
        lines += [
            weight(f"w{part}", [1, 64, 64]),
            f"{part}_flat{n} = linear(x{n}, w{part}{n}, 0.0);",
            f"{part}_split{n} = reshape({part}_flat{n}, shape = [batch{n}, length{n}, -1, 16]);",
            f"{part}{n} = transpose({part}_split{n}, axes = [0, 2, 1, 3]);",
        ]
    for part in "kv":
        lines.append(f"past_{part}{n} = tract_core_external(shape = [B, 4, P, 16], datum_type = 'f32');")
        lines.append(f"all_{part}{n} = concat([past_{part}{n}, {part}{n}], axis = 2);")
    return [
        *lines,
        f"scores{n} = matmul(q{n}, all_k{n}, transposeA = false, transposeB = true);",
        f"scaled{n} = mul(scores{n}, 0.25);",
        f"weights{n} = softmax(scaled{n}, axes = [3]);",
        f"mixed{n} = matmul(weights{n}, all_v{n}, transposeA = false, transposeB = false);",
        f"moved{n} = transpose(mixed{n}, axes = [0, 2, 1, 3]);",
        f"merged{n} = reshape(moved{n}, shape = [batch{n}, length{n}, 64]);",
        f"attended{n} = add(h{n}, merged{n});",
        weight("up", [1, 172, 64]),
        weight("down", [1, 64, 172]),
        f"wide{n} = linear(attended{n}, up{n}, 0.0);",
        f"gate{n} = sigmoid(wide{n});",
        f"gated{n} = mul(wide{n}, gate{n});",
        f"narrow{n} = linear(gated{n}, down{n}, 0.0);",
        f"h{n + 1} = add(attended{n}, narrow{n});",
    ]


def _body(lines: list[str]) -> str:
    return "".join(f"    {line}\n" for line in lines) + "}\n"
