import pytest

from nnef_lsp._analysis import Analyzer
from nnef_lsp._ide.actions import code_actions
from nnef_lsp._ide.edits import applied
from tests.ide.acting import action_named, actions, after, faults, titles
from tests.ide.marked import KHRONOS, TRACT, graph, marked

INPUT = "x = external(shape = [2, 3]);\n"
PLAIN = "version 1.0;\n"
IMAGE = "x = external(shape = [1, 2, 8, 8]);  #: [N, 2, H, W]\n"


def check(before, expected, title="", safe=False, above=KHRONOS, first=INPUT):
    """The first action, or the one with this title, turns one body into the other, whatever the line ends."""
    for line_end in ("\n", "\r\n"):
        case, found = actions(graph(first + before, above).replace("\n", line_end))
        action = action_named(found, title)
        assert applied(case.text, action.edits) == graph(first + expected, above).replace("\n", line_end)
        assert (action.kind, action.safe) == ("quickfix", safe)
        assert sum(each.preferred for each in found if each.diagnostic == action.diagnostic) <= 1


@pytest.mark.parametrize(
    ("before", "expected"),
    [
        ("y = r$0leu(x);", "y = relu(x);"),
        ("y = $0ReLU(x);", "y = relu(x);"),
        ("hidden = neg(x);\ny = exp($0hiden);", "hidden = neg(x);\ny = exp(hidden);"),
        ("y = softmax(x, ax$0is = [1]);", "y = softmax(x, axes = [1]);"),
        (
            'y = pad(x, padding = [(0, 0), (1, 1)], border = $0"reflct");',
            'y = pad(x, padding = [(0, 0), (1, 1)], border = "reflect");',
        ),
    ],
)
def test_a_misspelling(before, expected):
    check(before, expected)


def test_a_misspelling_in_a_fragment():
    fragment = "fragment f(value: tensor<scalar>) -> (b: tensor<scalar>) {{ b = neg({}); }}\n"
    before, expected = (graph(INPUT + "y = f(x);", KHRONOS + fragment.format(name)) for name in ("$0valeu", "value"))
    assert after(before, "Change") == expected


def test_a_misspelling_in_the_quantization_file():
    entry = '"{}": logarithmic_quantize(max = 1.0, bits = 8);\n'
    text = graph(INPUT + "hidden = neg(x);\ny = neg(hidden);")
    assert after(text, "Change", quant=entry.format("$0hiden")) == entry.format("hidden")


def test_a_misspelt_string_of_scan():
    fragment = "fragment step(item: tensor<scalar>) -> (out: tensor<scalar>) { out = neg(item); }\n"
    scan = "y = tract_core_scan(body = '{}', scan = [('{}', x, 1, 1)], "
    scan += "full = [], state = [], output = [('out', 'full', 1, 1)]);"
    check(scan.format("$0stpe", "item"), scan.format("step", "item"), above=TRACT + fragment)
    check(scan.format("step", "$0itme"), scan.format("step", "item"), above=TRACT + fragment)


def test_the_guess_that_fits_its_statement_comes_first():
    body = "mask1 = gt(x, 0.0);\nmask22 = neg(x);\ny = exp($0mask);"
    assert titles(graph(INPUT + body))[:2] == ["Change to `mask22`", "Change to `mask1`"]


def test_a_fix_may_uncover_an_error_that_it_hid():
    fixed = after(graph(INPUT + "t = $0rleu(x);\ny = matmul(t, x);"), "Change to `relu`")
    assert faults(fixed) == ["shape-mismatch"]


def test_a_missing_semicolon():
    check("t = neg(x)$0  # remark\ny = exp(t);", "t = neg(x);  # remark\ny = exp(t);", safe=True)


def test_a_semicolon_is_not_safe_where_an_operator_may_be_missing():
    check("y = neg(x)$0\n    exp(x);", "y = neg(x);\n    exp(x);", safe=False)


def test_a_missing_bracket_or_brace():
    check("y = neg(x$0;", "y = neg(x);")
    whole = graph(INPUT + "y = neg(x);")
    assert after(whole.replace("{", "$0{").removesuffix("}\n"), "Insert `}`") == whole


@pytest.mark.parametrize(
    ("above", "line", "added"),
    [
        (PLAIN, "y = $0x * 2.0;", "extension KHR_enable_operator_expressions;\n"),
        (
            PLAIN + "extension tract_symbol S;  # length\n",
            "y = $0tract_core_erf(x);",
            "extension tract_registry tract_core;\n",
        ),
    ],
)
def test_a_missing_extension(above, line, added):
    case, found = actions(graph(INPUT + line, above))
    assert found[0].safe and found[0].preferred
    assert applied(case.text, found[0].edits) == graph(INPUT + line.replace("$0", ""), above + added)


def test_a_negative_axis_is_wrapped_where_it_is_in_range():
    check("y = softmax(x, axes = [$0-1]);", "y = softmax(x, axes = [1]);", safe=True)
    check("y = unsqueeze(x, axes = [0, $0-1]);", "y = unsqueeze(x, axes = [0, 3]);", safe=True)
    assert titles(graph(INPUT + "y = softmax(x, axes = [$0-3]);")) == []


def test_an_axis_wrapped_by_the_rank_of_a_setting_is_not_safe():
    _, found = actions(graph(INPUT + "y = softmax(x, axes = [$0-1]);"), shapes={"x": "[2, 3, 4]"})
    assert (found[0].title, found[0].safe) == ("Change to `2`", False)


def test_an_integer_where_a_scalar_is_needed():
    check("y = mul(x, $0-2);", "y = mul(x, -2.0);", safe=True)
    constant = "c = constant<scalar>(shape = [1, 3], value = [{}]);\ny = add(x, c);"
    check(constant.format("$01, 2.5e-1, 3"), constant.format("1.0, 2.5e-1, 3.0"), safe=True)
    untyped = constant.replace("<scalar>", "")
    check(untyped.format("$01, 2, 3"), untyped.format("1.0, 2.0, 3.0"), safe=False)
    check("y = mul(x, $07 / 2);", "y = mul(x, scalar(7 / 2));", safe=False)


def test_a_scalar_where_an_integer_is_needed_has_no_fix():
    assert titles(graph(INPUT + "y = softmax(x, axes = [$01.5]);"), dialect="khronos") == []


def test_a_vector_for_the_channels():
    bias = "b = variable(shape = [{}], label = 'b');\n"
    aligned = "b_aligned = {};\ny = add(x, b_aligned);"
    check(bias.format("3") + "y = add(x, $0b);", bias.format("3") + aligned.format("unsqueeze(b, axes = [0])"))
    check(bias.format("3") + "y = add(x, $0b);", bias.format("1, 3") + "y = add(x, b);", "Declare")
    check(bias.format("3, 1") + "y = add(x, $0b);", bias.format("3, 1") + aligned.format("reshape(b, shape = [1, -1])"))


def test_a_bias_is_lined_up_with_the_result_of_a_nested_call():
    weights = "w = variable(shape = [5, 3, 1], label = 'w');\nb = variable(shape = [5], label = 'b');\n"
    text = graph(f"x = external(shape = [2, 3, 8]);\n{weights}y = conv(x, w) + $0b;")
    assert titles(text) == ["Unsqueeze `b` to `[1, 5]`", "Declare `b` as `[1, 5]`"]


def test_a_vector_that_would_not_fit_either_has_no_fix():
    assert titles(graph(INPUT + "b = variable(shape = [5], label = 'b');\ny = add(x, $0b);")) == []


def test_an_assumption_for_one_condition_or_for_all():
    body = IMAGE + "a = $0area_downsample(x, factor = [2, 1])$1;\ny = area_downsample(a, factor = [2, 2]);"
    plain = graph(body.replace("$0", "").replace("$1", ""))
    one, merged = after(graph(body), "Assume `"), after(graph(body), "Assume all")
    assert one == plain.replace("graph g", "#: assume H % 2 == 0\ngraph g")
    assert merged == plain.replace("graph g", "#: assume H % 4 == 0, W % 2 == 0\ngraph g")
    assert faults(merged) == []


def test_an_assumption_is_not_offered_while_an_error_may_hide_more_of_it():
    body = IMAGE + "a = $0area_downsample(x, factor = [2, 1])$1;\ny = area_downsample(a, factor = [2, 2, 2]);"
    assert not any(title.startswith("Assume") for title in titles(graph(body)))


def test_an_assumption_is_whole_though_the_size_of_another_symbol_does_not_fit():
    body = IMAGE + "a = $0area_downsample(x, factor = [2, 2])$1;\ny = area_downsample(a, factor = [2, 2]);"
    assert "#: assume W % 4 == 0\n" in after(graph(body), "Assume all", sizes={"H": 7})


def test_an_assumption_goes_above_the_fragment_whose_contract_needs_it():
    fragment = "#: a: [N, C]\n{}fragment f(a: tensor<scalar>) -> (b: tensor<scalar>) {{ b = {}; }}\n"
    call, body = "reshape(a, shape = [0, -1, 3])", INPUT + "y = f(x);"
    fixed = after(graph(body, KHRONOS + fragment.format("", f"$0{call}$1")), "Assume")
    assert fixed == graph(body, KHRONOS + fragment.format("#: assume C % 3 == 0\n", call))


def test_an_assumption_is_not_offered_where_tract_would_still_refuse():
    found = titles(graph("x = external(shape = [S]);\ny = $0reshape(x, shape = [-1, 4])$1;", TRACT))
    assert "Write `S` as `4*S`, which tract can prove to fit" in found
    assert not any(title.startswith("Assume") for title in found)


def test_unbound_names_in_a_standard_shape():
    body = "x = external(shape = [{}]);{}\ny = max_pool(x, size = [1, 1, 5], padding = [(0, 0), (0, 0), (0, 0)]);"
    text = graph(body.format("$0N, 3, L", ""), PLAIN)
    standard = after(text, "Declare `N`, `L` in a shape comment")
    assert standard == graph(body.format("1, 3, 5", "  #: [N, 3, L]"), PLAIN)
    tract = after(text, "Declare `N`, `L` with")
    assert tract == graph(body.format("N, 3, L", ""), PLAIN + "extension tract_symbol N;\nextension tract_symbol L;\n")
    assert faults(standard) == faults(tract) == []


def test_an_ignore_comment():
    check("$0t = neg(x);  # spare\ny = exp(x);", "t = neg(x);  #: ignore unused-tensor  # spare\ny = exp(x);", "Ignore")
    check("$0t = neg(x); y = exp(x);", "t = neg(x);  #: ignore unused-tensor\ny = exp(x);", "Ignore")
    text = graph(INPUT + "$0t = neg(x);\ny = exp(x);")
    assert after(text, "Ignore `unused-tensor` in this file") == "#: ignore unused-tensor\n" + text.replace("$0", "")


def test_an_ignore_comment_keeps_the_shape_comment_of_its_line():
    fixed = after(graph(INPUT + "$0t = neg(x);  #: [2, 4]\ny = exp(x);").replace("[2, 4]", "[2, 3]"), "Ignore")
    assert marked(fixed).analysis.diagnostics == []
    assert faults(fixed.replace("#: [2, 3]", "#: [2, 4]")) == ["shape-assertion"]


def test_all_safe_fixes_at_once_when_asked_for():
    case = marked(graph(INPUT + "t = mul(x, 2)\nu = softmax(t, axes = [-1]);\ny = rleu(u * t);", PLAIN))
    (action,) = code_actions(case.analyzer, case.analysis, 0, 0, only=["source"])
    above = PLAIN + "extension KHR_enable_operator_expressions;\n"
    expected = graph(INPUT + "t = mul(x, 2.0);\nu = softmax(t, axes = [1]);\ny = rleu(u * t);", above)
    assert applied(case.text, action.edits) == expected


def test_nothing_is_analysed_where_nothing_is_wrong(monkeypatch):
    case = marked(graph(INPUT + "t = rleu(x);\ny = $0neg(x);"))
    monkeypatch.setattr(Analyzer, "fork", lambda self: pytest.fail("a trial was made"))
    assert [action.kind for action in code_actions(case.analyzer, case.analysis, case.offset, case.end)] == [
        "refactor.rewrite"
    ]


def test_two_vectors_of_different_lengths_are_not_made_into_a_matrix():
    text = "version 1.0;\ngraph g(a, b) -> (y) {\na = external(shape = [3]);\nb = external(shape = [4]);\n"
    assert titles(text + "y = add(a, $0b);\n}") == []
    assert titles(text.replace("[3]", "[2, 4]") + "y = add(a, $0b);\n}") == ["Unsqueeze `b` to `[1, 4]`"]


def test_marking_a_file_as_tracts_comes_after_the_fixes_of_the_error_itself():
    weights = "w = variable(shape = [4, 2, 1, 1], label = 'w');\nb = variable(shape = [4], label = 'b');\n"
    _, found = actions(graph(IMAGE + weights + "y = conv(x, w, $0b);"))
    # VS Code lists every preferred action above the others.
    listed = [action.title for action in sorted(found, key=lambda action: not action.preferred)]
    assert listed[:3] == [
        "Unsqueeze `b` to `[1, 4]`",
        "Declare `b` as `[1, 4]`",
        "Add `extension tract_registry tract_core;`",
    ]
