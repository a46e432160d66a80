"""The hierarchy that is recovered from names, fragments and structure."""

import pytest

from benchmarks.graphs import convolutional, language_model
from nnef_lsp._analysis import analyse_text
from nnef_lsp._dims import total
from nnef_lsp._insight.blocks import blocks_of, folded
from nnef_lsp._insight.blocks.modules.labels import parameter_owner
from nnef_lsp._insight.blocks.modules.onnx_names import ScopeReader, scope_words
from nnef_lsp._insight.cost import graph_cost
from nnef_lsp._ir.lowering import lower
from tests.analysis.support import analysed
from tests.insight.networks import Nameless, decoder, standard, weight

EXPORTERS = ["torch_to_nnef", "tract"]


def by_name(analysis):
    return {block.name: block for block in blocks_of(lower(analysis)).blocks}


def outermost(network, result):
    analysis = standard(network.lines, result)
    assert not analysis.has_errors
    return [run.label for run in folded(blocks_of(lower(analysis)).roots[1:])]


@pytest.mark.parametrize("exporter", EXPORTERS)
def test_modules_get_the_paths_of_pytorch(exporter):
    analysis = analysed(decoder(exporter))
    blocks = by_name(analysis)
    assert not analysis.has_errors
    assert [name for name in blocks if name.startswith("layers.1")] == [
        "layers.1",
        "layers.1.self_attn",
        "layers.1.self_attn.q_proj",
        "layers.1.self_attn.k_proj",
        "layers.1.self_attn.<attention>",
        "layers.1.fc",
    ]
    assert [layer.like for layer in blocks["layers"].children] == [None, blocks["layers.0"], blocks["layers.0"]]
    assert blocks["layers.1"].cost[:2] == (192, 768)
    assert blocks["layers.1"].lines[0][1] + 1 == blocks["layers.2"].lines[0][0]


@pytest.mark.parametrize("exporter", EXPORTERS)
@pytest.mark.parametrize(("old", "new"), [("softmax(", "sofmax("), ("= add(", "= add(q"), ("true);", "true)")])
def test_a_text_with_errors_keeps_its_modules(exporter, old, new):
    broken = analysed(decoder(exporter).replace(old, new, 1))
    assert broken.has_errors
    assert {name for name in by_name(analysed(decoder(exporter))) if "<" not in name} <= set(by_name(broken))


@pytest.mark.parametrize("exporter", EXPORTERS)
@pytest.mark.parametrize("typed", ["t", "t = ;", "t = relu(", "t = relu(x);", "t = ;\nu = relu(t);"])
def test_a_statement_that_is_being_typed_does_not_cut_its_module_in_two(exporter, typed):
    lines = decoder(exporter).splitlines()
    lines.insert([at for at, line in enumerate(lines) if "softmax(" in line][1], typed)
    blocks = by_name(analysed("\n".join(lines)))
    assert [len(blocks[name].lines) for name in ("layers", "layers.1", "layers.1.self_attn")] == [1, 1, 1]


@pytest.mark.parametrize(
    "text",
    [convolutional(150), convolutional(150).replace("/", "_"), language_model(120), language_model(120)[:-900]],
    ids=["labels", "nameless", "decoder", "cut short"],
)
def test_each_statement_and_each_cost_is_in_one_outermost_block(text):
    analysis = analyse_text(text)
    tree, cost = blocks_of(lower(analysis)), graph_cost(lower(analysis))
    assert sorted(index for root in tree.roots for index in root.statements) == list(analysis.body)
    assert total([root.cost.parameters for root in tree.roots]) == cost.parameters
    assert tree.cost.macs == cost.macs
    assert len({block.name for block in tree.blocks}) == len(tree.blocks)


def test_the_sum_that_ends_a_labelled_layer_is_in_it():
    blocks = by_name(analyse_text(language_model(120)))
    layers = blocks["layers"].children
    assert [layer.result.name for layer in layers] == [f"h{count + 1}" for count in range(len(layers))]
    assert len(folded(layers)) == 1


@pytest.mark.parametrize(("name", "result"), [("layer_0_relu", "layer_0_relu"), ("relu7", "a")])
def test_a_statement_after_a_labelled_module_is_in_it_only_if_it_has_its_name(name, result):
    weights = [weight("u", "layer.0.up.weight"), weight("v", "layer.0.down.weight"), weight("w", "fc.weight")]
    layers = ["wide = linear(x, u);", "a = linear(wide, v);", f"{name} = relu(a);", f"y = linear({name}, w);"]
    blocks = by_name(analysed("\n".join(["x = external(shape = [1, 8]);", *weights, *layers])))
    assert blocks["layer.0"].result.name == result


def test_a_shared_weight_counts_where_it_is_first_read():
    lines = [weight("w", "embed.weight"), weight("v", "fc.weight"), weight("spare", "spare")]
    text = "\n".join(
        ["x = external(shape = [1, 8]);", *lines, "a = linear(x, w);\nb = linear(a, v);\ny = matmul(b, w);"]
    )
    costs = {name: block.cost.parameters for name, block in by_name(analysed(text)).items()}
    assert costs == {"<inputs>": 0, "embed": 64, "fc": 64, "<matmul>": 0, "<unused>": 64}


@pytest.mark.parametrize(
    ("label", "path"),
    [
        ("layers.0.attn.weight", "layers.0.attn"),
        ("vgg/conv1/kernel", "vgg.conv1"),
        ("conv.parametrizations.weight.original0", "conv"),
        ("model/dense/BiasAdd/ReadVariableOp", "model.dense"),
        ("variable17", ""),
    ],
)
def test_the_module_of_a_label(label, path):
    assert ".".join(parameter_owner(label, is_from_onnx=False)) == path


@pytest.mark.parametrize(
    ("identifier", "others", "labelled", "path"),
    [
        ("__h_1_ln_1_Mul", ["__h_0_ln_1_Mul"], ["h.1.ln_1"], "h.1.ln_1"),
        ("__net_net_2_Conv", [], [], "net.2"),
        ("__first_conv_act_Relu", [], [], "<first_conv_act>"),
        ("__box_1_Conv", ["__box_Conv", "__box_2_Conv"], ["box"], "<box_1>"),
        ("__ff_mid_act_fn_Relu", ["__ff_mid_dense_Add"], ["ff.mid_dense"], "ff.<mid_act_fn>"),
    ],
)
def test_an_underscore_of_tract_is_a_separator_only_where_the_file_shows_it(identifier, others, labelled, path):
    reader = ScopeReader(set(map(scope_words, [identifier, *others])), [tuple(each.split(".")) for each in labelled])
    assert ".".join(reader.path(scope_words(identifier))) == path


def resnet():
    network = Nameless()
    state = network.pool(network.conv("x"))
    for _ in range(4):
        state = network.residual(state, 4)
    return network, network.conv(network.pool(state), 2, None)


def test_a_nameless_resnet():
    assert outermost(*resnet()) == ["<conv, relu, max_pool>", "<residual 2×conv #1 … 4>, ×4", "<max_pool>", "<conv>"]


@pytest.mark.parametrize(("old", "new"), [("relu(", "rleu("), ("relu(", "relu(q"), ("add(", "add(1, 2, ")])
def test_a_nameless_text_with_errors_keeps_its_units(old, new):
    network, result = resnet()
    sound = [root.statements for root in blocks_of(lower(standard(network.lines, result))).roots]
    at = [at for at, line in enumerate(network.lines) if old in line][2]
    network.lines[at] = network.lines[at].replace(old, new)
    assert [root.statements for root in blocks_of(lower(standard(network.lines, result))).roots] == sound


def test_a_residual_unit_may_start_at_an_input():
    network, state = Nameless(), "x"
    for _ in range(3):
        state = network.residual(state, 4)
    assert outermost(network, state) == ["<residual 2×conv #1 … 3>, ×3"]


def test_a_shortcut_may_pass_a_downsampling():
    network = Nameless()

    def halved(operand):
        return network.call("area_downsample", operand, attributes=", factor = [2, 2]")

    start = network.conv("x")
    result = network.call("add", network.conv(halved(network.conv(start))), halved(start))
    assert outermost(network, result) == ["<conv, relu>", "<residual 2×conv, 2×area_downsample>"]


def test_a_labelled_unit_that_starts_at_an_input_has_its_sum():
    lines = ["h0 = external(shape = [1, 8]);"]
    for at in range(3):
        lines += [weight(f"{part}{at}", f"units.{at}.{part}.weight") for part in ("up", "down")]
        lines += [f"a{at} = linear(h{at}, up{at});", f"b{at} = linear(a{at}, down{at});"]
        lines += [f"h{at + 1} = add(h{at}, b{at});"]
    units = by_name(analysed("\n".join([*lines, "y = neg(h3);"])))["units"].children
    assert [unit.result.name for unit in units] == ["h1", "h2", "h3"]


def test_a_nameless_unet_has_a_stage_for_each_resolution():
    network, state, skips = Nameless(), "x", []
    for width in (4, 6):
        skips.append(network.conv(network.conv(state, width), width))
        state = network.pool(skips[-1])
    state = network.conv(network.conv(state, 12), 10)
    for width in (7, 5):
        state = network.conv(network.concat(skips.pop(), network.conv(state, width, None, "deconv")), width)
    stages = ["<2×conv, max_pool #1>", "<2×conv, max_pool #2>", "<2×conv>", "<deconv, conv #1>", "<deconv, conv #2>"]
    assert outermost(network, state) == stages


def test_the_units_of_a_densenet_are_gathered_though_they_grow():
    network = Nameless()
    state = network.conv("x")
    for _ in range(5):
        state = network.concat(state, network.conv(network.conv(state, 4), 2))
    assert outermost(network, state) == ["<conv, relu>", "<5 units of 2×conv, concat>"]


def test_a_unit_of_a_mobilenet_needs_no_shortcut():
    network = Nameless()
    state = network.residual(network.conv("x"), 16, 16)
    state = network.conv(network.conv(network.conv(state, 24), 20), 12, None)
    assert outermost(network, state) == ["<conv, relu>", "<residual 3×conv>", "<3×conv>"]


def test_the_calls_of_fragments_nest():
    signature = "( a: tensor<scalar>, w: tensor<scalar> ) -> ( b: tensor<scalar> )"
    blocks = by_name(
        analysed(
            f"fragment half{signature} {{ b = relu(linear(a, w)); }}\n"
            f"fragment pair{signature} {{ b = half(half(a, w), w); }}\n"
            f"x = external(shape = [1, 8]);\n{weight('w', 'w')}\ny = pair(x, w);"
        )
    )
    assert list(blocks) == ["<inputs>", "<pair()>", "<pair()>.<half() #1>", "<pair()>.<half() #2>"]
    assert [tuple(block.cost) for block in blocks["<pair()>"].parts] == [(64, 256, 64), (0, 0, 64)]
    assert blocks["<pair()>.<half() #2>"].like is blocks["<pair()>.<half() #1>"]


def test_the_masked_softmax_of_tract_is_a_part_of_attention_and_no_attention_itself():
    text = language_model(30).replace("tract_core;", "tract_core;\nextension tract_registry tract_transformers;")
    fused = "tract_transformers_scaled_masked_softmax(scaled0, scores0, scale = 1.0, post_softmax_mask = false)"
    analysis = analyse_text(text.replace("softmax(scaled0, axes = [3])", fused).replace("'layers.0.", "'"))
    [inner] = [block for block in by_name(analysis).values() if "attention" in block.label and not block.children]
    assert (inner.layer_count, analysis.has_errors) == (2, False)


@pytest.mark.parametrize(("wrapper", "member"), [("model__", ""), ("", "model."), ("model__", "model.")])
def test_the_wrapper_of_torch_to_nnef_is_no_module(wrapper, member):
    lines, state = [], "x"
    for stage in ("c1", "c2"):
        scope = wrapper + f"{member}{stage}".replace(".", "__")
        lines.append(weight(f"{stage}_weight", f"{member}{stage}.0.weight", (8, 8, 1, 1)))
        lines.append(f"{scope}___0__conv0 = conv({state}, {stage}_weight);")
        lines.append(f"{scope}___1__relu0 = relu({scope}___0__conv0);")
        state = f"{scope}___1__relu0"
    modules = [name for name, block in by_name(standard(lines, state)).items() if block.kind == "module"]
    paths = ["c1", "c1.0", "c1.1", "c2", "c2.0", "c2.1"]
    assert modules == ["model"] * bool(member) + [member + path for path in paths]
