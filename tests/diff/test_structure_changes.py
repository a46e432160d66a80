"""What is a change to a graph, and what is none."""

import numpy as np
import pytest

import nnef_lsp

IMAGE = "external(shape = [1, 2, 8, 8]);"
FILTER = "w = variable(shape = [2, 2, 3, 3], label = 'w');"
TRACT = "extension tract_registry tract_core;"
NORM = (
    "fragment norm( a: tensor<scalar>, axes: integer[] ) -> ( b: tensor<scalar> ) "
    "{ c = a - mean_reduce(a, axes = axes); b = c / sqrt(mean_reduce(sqr(c), axes = axes)); }"
)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("a = relu(x); b = tanh(x); y = sub(a, b)", "q = tanh(x); p = relu(x); y = p - q"),
        ("a = relu(x); y = add(a, x)", "a = relu(x); b = copy(a); c = b; y = add(x, c)"),
        ("y = mul(x, 0.1)", "y = mul(0.10000000149011612, x)"),
        ("y = sum_reduce(x, axes = [1, 0])", "y = sum_reduce(x, axes = [0, 1])"),
        ("y = softmax(x)", "y = softmax(x, axes = [1])"),
        ("y = reshape(x, shape = [-1])", "y = reshape(x, shape = [8])"),
        ("a = relu(x); y = add(a, a)", "a = relu(x); b = relu(x); y = add(a, b)"),
        ("y = relu(x)", "unused = exp(x); y = relu(x)"),
        (
            "y = norm(x, axes = [1])",
            "c = x - mean_reduce(x, axes = [1]); y = c / sqrt(mean_reduce(sqr(c), axes = [1]))",
        ),
    ],
)
def test_another_spelling_is_no_change(changes, old, new):
    assert changes(old, new, before=NORM) == changes(new, old, before=NORM) == []


def test_settled_defaults_are_no_change(changes):
    explicit = "y = conv(x, w, 0.0, padding = [(1, 1), (1, 1)], stride = [1, 1], dilation = [1, 1])"
    assert changes(f"{FILTER} y = conv(x, w)", FILTER + explicit, x=IMAGE) == []


@pytest.mark.parametrize(
    ("old", "new", "change"),
    [
        ("y = relu(x)", "y = tanh(x)", ("operation", 3, 3, "replaced `relu` by `tanh`")),
        ("y = relu(x)", "a = exp(x); b = neg(a); y = relu(b)", ("added", 3, 3, "added `exp` and `neg`")),
        ("a = exp(x); y = relu(a)", "a = copy(x); y = relu(a)", ("removed", 3, 3, "removed `exp`")),
        ("a = neg(exp(x)); y = relu(a)", "a = exp(x); y = relu(a)", ("removed", 3, 3, "removed `neg`")),
        ("y = x * 2.0", "y = x * 3.0", ("attribute", 3, 3, "an operand of `mul` changed from 2.0 to 3.0")),
        (
            "c = unsqueeze(2.0, axes = [0, 1]); y = mul(x, c)",
            "c = unsqueeze(3.0, axes = [0, 1]); y = mul(x, c)",
            ("attribute", 3, 3, "`input` of `unsqueeze` changed from 2.0 to 3.0"),
        ),
        ("y = x * 2.0", "y = x * x", ("attribute", 3, 3, "an operand of `mul` changed from 2.0 to `x`")),
        ("y = norm(x, axes = [1])", "y = relu(x)", ("operation", 3, 3, "replaced `norm` by `relu`")),
        (
            "y = norm(x, axes = [1])",
            "y = norm(x, axes = [0])",
            ("attribute", 3, 3, "`axes` of `mean_reduce` in `norm` changed from [1] to [0]"),
        ),
        (
            "a = relu(x); b = exp(a); y = sub(b, a)",
            "a = relu(x); b = exp(a); y = sub(b, x)",
            ("operand", 5, 5, "`y` of `sub` changed from `a` to `x`"),
        ),
        (
            "a = relu(x); y = concat([a, x], axis = 0)",
            "a = relu(x); y = concat([x, a], axis = 0)",
            ("operand", 4, 4, "the tensors of `values` of `concat` changed their order"),
        ),
        (
            "a = relu(x); y = concat([a, x], axis = 0)",
            "a = relu(x); y = concat([a, x, a], axis = 0)",
            ("operand", 4, 4, "`values` of `concat` changed from nothing to `a`"),
        ),
        (
            "[a, b] = split(x, axis = 1, ratios = [1, 1]); y = relu(a)",
            "[a, b] = split(x, axis = 1, ratios = [1, 1]); y = relu(b)",
            ("operand", 4, 4, "`x` of `relu` changed from `a` to `b`"),
        ),
    ],
)
def test_one_edit_is_one_change(changes, old, new, change):
    assert changes(old, new, before=NORM) == [change]


def test_an_operand_that_becomes_a_replaced_tensor_is_a_change_of_its_own(changes):
    body = "a = {}(x); b = neg(a); c = exp(b); y = sub(c, {})"
    assert changes(body.format("relu", "b"), body.format("tanh", "a")) == [
        ("operation", 3, 3, "replaced `relu` by `tanh`"),
        ("operand", 6, 6, "`y` of `sub` changed from `b` to `a`"),
    ]
    assert [change[0] for change in changes(body.format("relu", "a"), body.format("tanh", "x"))] == [
        "operation",
        "operand",
    ]


def test_two_additions_to_a_row_of_equal_operations(changes):
    old = "a = relu(x); b = relu(a); c = relu(b); y = relu(c)"
    new = "a = relu(x); p = exp(a); b = relu(p); c = relu(b); q = neg(c); y = relu(q)"
    assert [change[3] for change in changes(old, new)] == ["added `exp`", "added `neg`"]


def test_what_follows_from_a_stride_is_no_change(diff):
    body = FILTER + "a = conv(x, w, stride = {}); b = conv(a, w, stride = [2, 2]); y = reshape(b, shape = [1, {}])"
    found = diff(body.format("[]", 32), body.format("[2, 2]", 8), x=IMAGE)
    assert [it.message for it in found.changes] == ["`stride` of `conv` changed from [1, 1] to [2, 2]"]
    assert "The output `y` changed from [1, 32] to [1, 8]." in found.notes
    assert "multiply-adds  2,880 → 720 (-2,160, -75%)" in str(found)


@pytest.mark.parametrize(
    ("old_sizes", "new_sizes", "shown"),
    [
        ("#: [N, 2, 8, 8]", "#: [N, 2, 8, 8]", "2,304 → 576 (-1,728, -75%) at N = 1"),
        ("", "#: [N, 2, 8, 8]", "2,304 → 576 (-1,728, -75%) at N = 1"),
        ("#: [N, 2, 8, 8] #: assume N == 1", "#: [N, 2, 8, 8] #: assume N >= 2", "2,304 → 576*N"),
    ],
    ids=["both symbolic", "one fixed", "no size fits both"],
)
def test_costs_that_are_formulas_are_compared_as_numbers(saved, diff, old_sizes, new_sizes, shown):
    old = saved(FILTER + "y = conv(x, w)", x=f"{IMAGE} {old_sizes}")
    new = saved(FILTER + "y = conv(x, w, stride = [2, 2])", x=f"{IMAGE} {new_sizes}")
    assert str(diff(old, new)).endswith(f"multiply-adds  {shown}")


def test_inputs_and_outputs(saved, changes):
    old = saved("y = relu(x); z = exp(x)", ends="( x ) -> ( y, z )")
    assert changes(old, saved("y = relu(x); z = exp(x)")) == [("output", 4, None, "removed the output `z`")]
    [(kind, _, _, message)] = changes(old, saved("y = relu(x); z = exp(x)", ends="( x ) -> ( z, y )"))
    assert (kind, message) == ("output", "the order of the outputs changed from (y, z) to (z, y)")
    assert changes("y = relu(x)", saved("q = relu(x)", ends="( x ) -> ( q )")) == [
        ("output", 3, 3, "the output `q` was renamed from `y`")
    ]
    assert changes("y = relu(x)", saved("y = relu(x)", x="external(shape = [3, 4]);")) == [
        ("input", 2, 2, "the input `x` changed from [2, 4] to [3, 4]")
    ]


def test_symbols_are_compared_by_what_they_accept(saved, changes):
    def model(symbol, assumption):
        return saved(
            "y = relu(x)", x=f"external(shape = [4, 4]);  #: [{symbol}, 4]", before=f"\n#: assume {assumption}\n"
        )

    assert changes(model("N", "N % 2 == 0"), model("B", "B % 2 == 0")) == []
    assert changes(model("N", "N % 2 == 0"), model("N", "N % 4 == 0")) == [
        ("input", 4, 4, "the accepted sizes changed from `N % 2 == 0` to `N % 4 == 0`")
    ]


def test_the_two_dialects_compare(saved, changes):
    tract = saved(
        "y = softmax(x, axes = [1])", x="tract_core_external(shape = [2, 4], datum_type = 'f32');", before=TRACT
    )
    assert changes("y = softmax(x)", tract) == []


@pytest.mark.parametrize(("written", "prefix"), [("", ""), ("/rnn/", "__rnn_"), ("0.", "_0_")])
def test_the_body_of_a_loop_is_compared_without_its_names(saved, changes, written, prefix):
    def model(word, step):
        name, string = prefix + word, written + word
        fragment = (
            f"fragment {name}( {name}_in: tensor<scalar>, h: tensor<scalar> ) -> ( {name}_out: tensor<scalar> ) "
            f"{{ {name}_out = {step}({name}_in, h); }}"
        )
        loop = (
            f"h = [[0.0, 0.0, 0.0, 0.0]]; y = tract_core_scan(body = '{name}', scan = [('{string}_in', x, 0, 1)], "
            f"full = [], state = [('h', h, '{string}_out')], output = [('{string}_out', 'full', 0, 1)])"
        )
        return saved(loop, before=TRACT + fragment)

    assert not nnef_lsp.load(model("cell", "add")).errors
    assert changes(model("cell", "add"), model("turn", "add")) == []
    assert [change[:3] for change in changes(model("cell", "add"), model("turn", "mul"))] == [("operation", 4, 4)]


def test_an_entry_of_the_quantisation_file(saved, changes):
    old, new = saved("y = relu(x)"), saved("y = relu(x)")
    for folder, bits in ((old, 8), (new, 4)):
        (folder / "graph.quant").write_text(f'"y": linear_quantize(min = 0.0, max = 1.0, bits = {bits});')
    [(kind, _, line, message)] = changes(old, new)
    assert (kind, line) == ("attribute", 3)
    assert message == "`bits` in `graph.quant` changed from 8 to 4"


def test_entries_with_other_ranges_in_like_blocks_are_said_once(saved, diff):
    body = stack(range(8))[0]
    new = saved(body)
    entries = (f'"a{at}": linear_quantize(min = 0.0, max = {at + 1}.0, bits = 8);' for at in range(8))
    (new / "graph.quant").write_text("\n".join(entries))
    [change] = diff(body, new).changes
    assert change.message == "added an entry in `graph.quant`: linear_quantize(bits = 8, max = 1.0, min = 0.0)"
    assert len(change.places) == 8


def test_layers_around_a_shared_constant_are_not_mixed_up(changes):
    """Every activation reads the one zero, as in what tract writes, and the weights are declared in opposite orders."""
    weights = [f"{it}{at} = variable(shape = [4, 4], label = '{it}{at}');" for at in range(30) for it in "uv"]
    layers = "".join(f"h{at + 1} = max(linear(h{at}, u{at}) + linear(h{at}, v{at}), zero);" for at in range(30))
    body = f"zero = constant(shape = [1], value = [0.0]); h0 = neg(x); {layers} y = exp(h30)"
    assert changes("".join(weights) + body, "".join(reversed(weights)) + body) == []


def stack(layers, activation="relu"):
    """Residual layers, each with a weight of its own seed."""
    body, weights = "h0 = neg(x);", {}
    for at, seed in enumerate(layers):
        weights[f"layers.{at}.weight"] = np.random.default_rng(seed).random((4, 4), np.float32)
        body += f"w{at} = variable(shape = [4, 4], label = 'layers.{at}.weight'); l{at} = linear(h{at}, w{at});"
        body += f"a{at} = {activation}(l{at}); h{at + 1} = add(h{at}, a{at});"
    return f"{body} y = exp(h{len(layers)})", weights


def test_the_same_change_in_like_blocks_is_said_once(saved, diff):
    found = diff(stack(range(40))[0], stack(range(40), "tanh")[0])
    [change] = found.changes
    assert [place.new_line for place in change.places] == list(range(6, 166, 4))
    assert "and likewise in 39 more places, on new lines 10, 14," in str(found)


@pytest.mark.parametrize("layers", [[0, 1, 9, 2, 3], [9, 0, 1, 2, 3], [0, 1, 2, 3, 9]])
def test_a_new_layer_among_like_ones_is_told_by_its_weights(saved, changes, layers):
    old, new = (saved(body, **weights) for body, weights in (stack(range(4)), stack(layers)))
    [(kind, _, line, message)] = changes(old, new)
    assert (kind, line, message) == ("added", 5 + 4 * layers.index(9), "added `linear`, `relu`, `add` and 1 weight")


def test_a_model_with_errors_is_compared_as_far_as_it_is_understood(diff, changes):
    old = "a = relu(x); b = softmax(a, axes = [1]); c = exp(b); y = mul(c, 2.0)"
    new = "a = tanh(x); b = softmax(a, axes = [7]); c = exp(b); y = mul(c, 3.0)"
    assert [change[:3] for change in changes(old, new)] == [
        ("operation", 3, 3),
        ("attribute", 4, 4),
        ("attribute", 6, 6),
    ]
    assert changes(old, new)[1][3] == "`softmax` changed; the new statement has an error"
    assert diff(new, new.replace("b", "other")).notes[0].startswith("The old model has errors")
    assert changes(new, new.replace("b", "other")) == []


def test_an_input_that_does_not_parse_is_still_that_input(saved, changes):
    assert changes("y = relu(x)", "y = relu(x)", x="external(shape = [2, 4,]);") == []
    found = changes("y = relu(x)", saved("y = relu(x)", x="external(shape = [2, 4,]);"))
    assert {change[1:3] for change in found} == {(2, 2)}


@pytest.mark.parametrize("broken", ["b = exp(q)", "b = exp(a", "b = epx(a)"])
def test_a_slip_is_one_change(changes, broken):
    body = "a = relu(x); {}; c = neg(b); y = reshape(c, shape = [-1])"
    assert [change[1:3] for change in changes(body.format("b = exp(a)"), body.format(broken))] == [(4, 4)]


def test_a_model_is_the_same_as_its_flat_export(saved, tmp_path):
    body = (
        "[a, b] = split(norm(x, axes = [1]), axis = 1, ratios = [1, 1]); c = a; y = norm(-c * b + 1.0, axes = [1, 0])"
    )
    model = nnef_lsp.load(saved(body, before=NORM))
    assert not model.export(tmp_path / "flat", flatten=True).errors
    assert "fragment" not in (tmp_path / "flat" / "graph.nnef").read_text()
    assert model.diff(nnef_lsp.load(tmp_path / "flat")).changes == ()


def test_a_constant_that_takes_the_place_of_a_shared_one(saved, changes):
    body = "e = variable(shape = [], label = 'e'); {} a = sub(x, e); b = exp(a); y = div(b, {})"
    shared = saved(body.format("", "e"), e=np.float32(1))
    own = saved(body.format("f = variable(shape = [], label = 'f');", "f"), e=np.float32(1), f=np.float32(2))
    assert changes(shared, own) == [("operand", 6, 7, "`y` of `div` changed from `e` to `f`")]
    assert changes(own, shared) == [("operand", 7, 6, "`y` of `div` changed from `f` to `e`")]
    negated = saved(body.format("f = neg(e);", "f"), e=np.float32(1))
    assert [change[3] for change in changes(shared, negated)] == ["added `neg`"]


def test_another_argument_of_a_fragment_is_told_of_the_call(changes):
    body = "a = relu(x); b = norm({}, axes = [1]); y = sub(b, a)"
    assert changes(body.format("a"), body.format("x"), before=NORM) == [
        ("operand", 4, 4, "an argument of `norm` changed from `a` to `x`")
    ]


@pytest.mark.parametrize(
    ("new_body", "new_flag"), [("r = sub(t, v if flag else u);", "true"), ("r = sub(t, u if flag else v);", "false")]
)
def test_a_fragment_that_reads_its_arguments_otherwise_has_no_other_argument(saved, changes, new_body, new_flag):
    header = "fragment f( u: tensor<scalar>, v: tensor<scalar>, flag: logical ) -> ( r: tensor<scalar> )"
    old, new = (
        saved(f"a = exp(x); y = f(a, x, flag = {flag})", before=f"{header} {{ t = add(u, v); {body} }}")
        for body, flag in (("r = sub(t, u if flag else v);", "true"), (new_body, new_flag))
    )
    assert changes(old, new) == [("operand", 4, 4, "`y` of `sub` in `f` changed from `a` to `x`")]


def test_one_name_for_two_tensors(changes):
    found = changes("a = relu(x); b = exp(x); y = sub(a, b)", "a = exp(x); b = relu(x); y = sub(a, b)")
    assert found[0][3].startswith("`x` of `sub` changed from `a` to what the old model calls `b`")


def test_errors_that_follow_from_an_edit_are_no_changes(saved, changes):
    body = "w = variable(shape = [2, 4], label = 'w'); a = add(x, w); b = mul(x, w); y = sub(a, b)"
    assert [change[:3] for change in changes(body, saved(body, x="external(shape = [2, 5]);"))] == [("input", 2, 2)]


def test_extents_that_an_error_hides_are_no_changes(changes):
    body = (
        "t = transpose(x, axes = {}); s = tract_core_shape_of(t); f = slice(s, axes = [0], begin = [0], end = [1]);"
        "n = squeeze(f, axes = [0]); y = tile(x, repeats = [n, 1])"
    )
    assert [change[1:3] for change in changes(body.format([1, 0]), body.format([1, 1]), before=TRACT)] == [(3, 3)]


@pytest.mark.parametrize(("before", "counts"), [("", "header"), (TRACT, "statements")])
def test_the_order_of_the_inputs_is_the_one_in_which_they_are_passed(tmp_path, before, counts):
    def model(header="ab", statements="ab", result="a, b"):
        path = tmp_path / f"{header}-{statements}.nnef"
        inputs = "".join(f"{name} = external(shape = [4]);" for name in statements)
        path.write_text(f"version 1.0; {before} graph g({', '.join(header)}) -> (y) {{ {inputs} y = sub({result}); }}")
        return nnef_lsp.load(path)

    ignored = "header" if counts == "statements" else "statements"
    assert model().diff(model(**{ignored: "ba"})).same
    [change] = model().diff(model(**{counts: "ba"})).changes
    assert change.message == "the order of the inputs changed from (a, b) to (b, a)"
    renamed = model().diff(model(**{counts: "pq", ignored: "qp"}, result="p, q"), run=True)
    assert renamed.run.agrees and [change.kind for change in renamed.changes] == ["input", "input"]


def test_a_whole_shape_that_an_error_hides_is_no_change(changes):
    body = "t = transpose(x, axes = {}); s = tract_core_shape_of(t); y = tile(x, repeats = s)"
    assert [change[1:3] for change in changes(body.format([1, 0]), body.format([1, 1]), before=TRACT)] == [(3, 3)]


@pytest.mark.parametrize(
    ("body", "old", "same", "other"),
    [
        ("[y, z] = split(x, axis = 1, ratios = {})", [1, 1], [2, 2], [1, 3]),
        ("c = constant(shape = [2], value = {}); y = add(x, c)", [1.0], [1.0, 1.0], [1.0, 2.0]),
        ("y = tract_core_einsum([x, x], expr = '{}', acc = 'f32')", "mk,nk->mn", "ab,cb->ac", "ab,cb->ca"),
    ],
)
def test_an_attribute_with_many_spellings(changes, body, old, same, other):
    assert changes(body.format(old), body.format(same), before=TRACT) == []
    assert [change[0] for change in changes(body.format(old), body.format(other), before=TRACT)] == ["attribute"]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("relu(a)", "replaced `sigmoid` and `mul` by `relu` in `f`"),
        ("a * sigmoid(a * 1.7)", "added `mul` in `f`"),
        ("a * tanh(a)", "replaced `sigmoid` by `tanh` in `f`"),
    ],
)
def test_an_edit_in_a_fragment_names_it(saved, changes, body, message):
    fragment = "fragment f( a: tensor<scalar> ) -> ( b: tensor<scalar> ) {{ b = {}; }}"
    old, new = (saved("y = f(x)", before=fragment.format(it)) for it in ("a * sigmoid(a)", body))
    assert changes(old, new)[0][3] == message


def test_a_long_literal_is_told_by_the_item_that_differs(changes):
    old, new = (f"c = [[0.125, {it}{', 0.125' * 18}]]; y = add(x, c)" for it in (1.0, 2.0))
    [change] = changes(old, new, x="external(shape = [2, 20]);", before=TRACT)
    assert change[3] == "`value` of a literal changed first at item [0][1], from 1.0 to 2.0"


def test_a_model_of_fixed_size_is_not_said_to_accept_any(saved, changes):
    body = "y = add(x, transpose(x, axes = [1, 0]))"
    old, new = (saved(body, x=f"external(shape = [4, 4]);{comment}") for comment in ("", "  #: [M, N]"))
    assert changes(old, new)[1][3].startswith("the accepted sizes changed from fixed ones to `")


def test_a_file_without_a_graph_is_refused_with_the_cause(saved, diff):
    old, new = saved("y = relu(x)"), saved("y = relu(x)") / "graph.nnef"
    new.write_bytes(new.read_text().encode("utf-16-le"))
    with pytest.raises(nnef_lsp.NnefError, match=r"has no graph to compare: .*UTF-16"):
        diff(old, new)
