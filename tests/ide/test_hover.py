import pytest

from nnef_lsp._analysis import Files, analyse_text
from nnef_lsp._container.folder import FolderModel
from nnef_lsp._ide.hover import hover
from tests.ide.marked import KHRONOS, TRACT, graph, marked
from tests.lsp.models import tensor_file

IMAGE = "x = external(shape = [1, 3, 8, 8]);  #: [N, 3, H, W]\n"
FIXED = "x = external(shape = [2, 3, 8, 8]);\n"
FILTER = "w = variable(shape = [4, 3, 3, 3], label = 'w');\n"
TWICE = """\
# Adds [a link](http://example.invalid) to `<itself>`.
fragment twice(
    a: tensor<scalar>,  # The <b>operand</b>.
    n: integer = 2 ) -> ( b: tensor<scalar> )
{
    t = a + a;
    b = t;
}
"""


def shown(text, quant=None, **settings):
    case = marked(text, quant, **settings)
    found = hover(case.analysis, case.offset, case.in_quant)
    return found and found.markdown


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (IMAGE + "$0y = relu(x);", "y: tensor<scalar> [N, 3, H, W]"),
        (IMAGE + "$0y = relu(x);", "At the sample sizes `N = 1, H = 8, W = 8`: `[1, 3, 8, 8]`"),
        (FIXED + FILTER + "$0y = conv(x, w);", "Output, from `conv` on line 7 · 2 KiB · 13.8 k multiply-adds"),
        (FIXED + FILTER + "c = conv(x, w);\n$0y = relu(c);", "- axis 1 (`4`): "),
        (
            FIXED + "p = max_pool(x, size = [1, 1, 2, 2], stride = [1, 1, 2, 2]);\n$0y = relu(p);",
            "axes 2, 3 (`4`, `4`): `p`, `max_pool` on line 6",
        ),
        (FIXED + FILTER + "y = $0conv(x, w);", "fragment conv(input: tensor<scalar>, filter"),
        (FIXED + FILTER + "y = $0conv(x, w);", "comes to `[(1, 1), (1, 1)]`"),
        (FIXED + FILTER + "y = conv(x, w, padding = [$0], stride = [2, 2]);", "comes to `[(0, 1), (0, 1)]`"),
        (FIXED + FILTER + "y = conv(x, w, $0border = 'constant');", "border: string = 'constant'"),
        (FIXED + "y = reshape(x, shape = [0, -$01]);", "comes to `[2, 192]`"),
        (FIXED + "b = constant(shape = [1, 3], value = [1.0]);\ny = x $0+ b;", "read as `[1, 3, 1, 1]`"),
        (
            FIXED + "y = $0slice(x, axes = [2], begin = [-3], end = [100]);",
            "Here it gives `[2, 3, 3, 8]`.\n\nAxis 2, of `8`, is cut from `5` to `8`, not included, which leaves `3`.",
        ),
        (FIXED + "y = softmax(x, $0axes = [2 - 1]);", "Here it is `[1]`"),
        (FIXED + "z = relu(x\ny = neg($0x);", "[2, 3, 8, 8]"),
        (FIXED + "y = neg($0x", "[2, 3, 8, 8]"),
        (FIXED + "y = $0neg(x", "Flips the sign"),
        (FIXED + "$0y = rleu(x);", "Its shape is unknown."),
        (IMAGE + "#: assume $0H % 2 == 0\ny = relu(x);", "Needs `H % 2 == 0` (line "),
        (IMAGE + "y = relu(x);  #: [$0N, _, _, _]", "axis 0 of `x`"),
        (FIXED + "y = relu(x);  #: ignore unused-$0tensor", "`unused-tensor` (hint)"),
        ("x = external<$0scalar>(shape = [1]);\ny = relu(x);", "A real number"),
    ],
)
def test_in_a_graph(body, expected):
    assert expected in shown(graph(body))


@pytest.mark.parametrize("body", ["y = relu(x);  # $0x", "$0\ny = relu(x);", "y = $0rleu(x);", "y = relu($0nothing);"])
def test_nothing_to_say(body):
    assert shown(graph(FIXED + body)) is None


def test_a_bound_symbol():
    assert "N = 4" in shown(graph(IMAGE.replace("N", "$0N") + "y = relu(x);"), sizes={"N": 4})


def test_the_graph_lists_its_interface():
    assert "# outputs\ny: tensor<scalar> [2, 3, 8, 8]" in shown(
        graph(FIXED + "y = relu(x);", header="graph $0g(x) -> (y)")
    )


def test_a_value_that_flows_in_tracts_dialect():
    text = graph("x = tract_core_external(shape = [B, S], datum_type = 'f16');\n$0y = tract_core_shape_of(x);", TRACT)
    assert "Value: `[B, S]`" in shown(text)
    assert "tensor<f16> [B, S]" in shown(text.replace("$0", "").replace("of(x", "of($0x"))


def test_inside_a_fragment_the_shapes_of_its_calls():
    body = FIXED + "s = sum_reduce(x, axes = [1]);\nu = twice(s);\ny = twice(x);"
    found = shown(graph(body, KHRONOS + TWICE.replace("t = a", "$0t = a")))
    assert "t: tensor<scalar>" in found
    assert "At its calls:\n\n- `[2, 1, 8, 8]`\n- `[2, 3, 8, 8]`" in found


def test_a_call_in_a_fragment_says_which_call_of_the_fragment_it_is_about():
    above = KHRONOS + TWICE.replace("a + a", "a $0+ a")
    assert "Here it gives `[2, 3, 8, 8]`" in shown(graph(FIXED + "y = twice(x);", above))
    body = FIXED + "s = sum_reduce(x, axes = [1]);\nu = twice(s);\ny = twice(x);"
    assert "At the fragment's first call it gives `[2, 1, 8, 8]`" in shown(graph(body, above))


@pytest.mark.parametrize("marked_line", ["$0t = neg(a);", "t = neg($0a);", "t = $0neg(a);"])
def test_a_name_that_is_assigned_again_never_shows_its_later_shape(marked_line):
    body = f"{marked_line} t = sum_reduce(t, axes = [1]); a = t; b = a;"
    fragment = f"fragment f(a: tensor<scalar>) -> (b: tensor<scalar>) {{ {body} }}\n"
    assert "[2, 1, 8, 8]" not in shown(graph(FIXED + "y = f(x);", TRACT + fragment))


def test_inside_a_fragment_the_shapes_of_its_contract():
    fragment = TWICE.replace("fragment", "#: a: [B, C]\nfragment").replace("b = t", "b = $0t")
    assert "Under the contract: `[B, C]`" in shown(graph(FIXED + "y = relu(x);", KHRONOS + fragment))


def test_a_users_comments_stay_text():
    found = shown(graph(FIXED + "y = $0twice(x);", KHRONOS + TWICE))
    assert r"Adds \[a link\](http:\//example.invalid) to `<itself>`." in found
    found = shown(graph(FIXED + "y = twice($0a = x);", KHRONOS + TWICE))
    assert r"The \<b\>operand\</b\>." in found


def test_graph_quant():
    text, quant = graph(FIXED + "y = relu(x);"), '"y": logarithmic_quantize(max = 1.0, bits = 8);'
    assert "Quantised by `logarithmic_quantize(max = 1.0, bits = 8)`" in shown(text.replace("y =", "$0y ="), quant)
    assert "[2, 3, 8, 8]" in shown(text, quant.replace('"y', '"$0y'))
    assert "fragment logarithmic_quantize(" in shown(text, quant.replace("log", "$0log"))
    assert "bits: integer" in shown(text, quant.replace("bits", "$0bits"))


def test_the_tensor_file(tmp_path):
    (tmp_path / "w.dat").write_bytes(tensor_file(4, 3, 3, 3))
    text = graph(FIXED + FILTER + "y = conv(x, w);")
    analysis = analyse_text(text, files=Files(FolderModel(tmp_path / "graph.nnef").scan()))
    for place in ("w = ", "w');"):
        assert "File `w.dat`: `[4, 3, 3, 3]` of 32-bit floats, 432 B" in hover(analysis, text.index(place)).markdown


def test_statistics_of_a_run():
    case = marked(graph(FIXED + "$0y = relu(x);"))
    run = {"y": {"shape": [2, 3, 8, 8], "dtype": "f32", "min": 0.0, "max": "inf", "mean": 0.123456, "seconds": 0.002}}
    expected = "Last run: `[2, 3, 8, 8]` of f32, from 0 to inf, mean 0.1235, in 2.00 ms"
    assert expected in hover(case.analysis, case.offset, run=run).markdown


def test_a_contract_of_any_rank_shows_the_shapes_of_the_calls():
    above = KHRONOS + "#: a: [B, ..S]\nfragment f(a: tensor<scalar>) -> (b: tensor<scalar>) { $0b = relu(a); }\n"
    case = marked(graph("x = external(shape = [2, 3]);\ny = f(x);", above))
    assert "At its calls: `[2, 3]`" in hover(case.analysis, case.offset).markdown
