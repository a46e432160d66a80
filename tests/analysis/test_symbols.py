"""Sizes and shapes from outside, and what a verdict on symbols tells its reader."""

import pytest

from nnef_lsp._analysis import reanalyse
from nnef_lsp._dims import evaluate, show_shape
from tests.analysis.support import analysed, findings, requires

FOLDED = "x = external(shape = [1, 8]);  #: [N, T]\ny = reshape(x, shape = [0, -1, 4]);  #: [N, T / 4, 4]"
TWO_LEVELS = """
x = external(shape = [1, 1, 16]);  #: [1, 1, H]
half = max_pool(x, size = [1, 1, 2], stride = [1, 1, 2], padding = [(0, 0), (0, 0), (0, 0)]);
quarter = max_pool(half, size = [1, 1, 2], stride = [1, 1, 2], padding = [(0, 0), (0, 0), (0, 0)]);
up = nearest_upsample(quarter, factor = [2]);
joined = add(up, half);
whole = nearest_upsample(joined, factor = [2]);
y = add(whole, x);"""


def faults(analysis):
    return [each for each in analysis.diagnostics if each.severity in ("error", "warning")]


def related_lines(analysis, diagnostic):
    lines = analysis.document.text.split("\n")
    return {each.message: lines[analysis.document.position(each.start)[0]].strip() for each in diagnostic.related}


def test_a_warning_names_the_condition_of_the_whole_graph():
    first, last = faults(analysed(TWO_LEVELS))
    assert first.message.startswith("the graph fits only if H % 4 == 0: ")
    assert "with H = 6 these are 2 and 3 (this line alone needs " in first.message
    assert first.help == last.help == "if that is intended, write `#: assume H % 4 == 0`"


@pytest.mark.parametrize(
    ("shape", "dialect", "advice"),
    [
        ("[1, 12, 8]);  #: [1, S, 8]", "khronos", "make that follow `S`; otherwise write `#: assume S == 12`"),
        ("[1, S, 8]);", "tract", "make that follow `S`"),
        ("[B, S, 8]);", "tract", "make that follow `B` and `S`"),
        (
            "[1, 12, 8]);  #: [B, S, 8]",
            "khronos",
            "make that follow `B` and `S`; otherwise write `#: assume B*S == 12`",
        ),
    ],
)
def test_a_symbol_or_product_that_is_left_one_size_is_taken_for_traced(shape, dialect, advice):
    text = f"x = external(shape = {shape}\ny = reshape(x, shape = [1, 12, 2, 4]);"
    (fault,) = faults(analysed(text, dialect=dialect))
    assert fault.help == f"if an exporter traced a size into the graph, {advice}"


def test_a_witness_does_not_pass_by_broadcasting():
    analysis = analysed("x = external(shape = [4]);  #: [A]\nz = external(shape = [4]);  #: [B]\ny = add(x, z);")
    assert faults(analysis)[0].message.endswith("with A = 2, B = 3 these are 2 and 3")
    assert reanalyse(analysis, analysis.settings._replace(sizes={"A": 2, "B": 3})).has_errors


def test_a_shape_from_outside_binds_the_symbols_that_it_replaces():
    renamed = analysed("#: assume T % 4 == 0\n" + FOLDED, shapes={"x": "[B, S]"})
    assert (findings(renamed), requires(renamed)) == ([], ["S % 4 == 0"])
    assert findings(analysed("#: assume T % 4 == 0\n" + FOLDED, shapes={"x": "[3, 12]"})) == []
    broken = analysed("#: assume T % 4 == 0\n" + FOLDED, shapes={"x": "[3, 6]"})
    assert faults(broken)[0].message == "`T % 4 == 0` does not hold for T = 6"


@pytest.mark.parametrize(
    ("text", "settings", "advice"),
    [
        (FOLDED, {"shapes": {"x": "[1, 10]"}}, "for T = 10, the nearest sizes that fit are 8 and 12"),
        (FOLDED, {"sizes": {"N": 0}}, "for N = 0, the nearest size that fits is 1"),
        (
            "x = external(shape = [1, 8]);\ny = reshape(x, shape = [0, -1, 4]);",
            {"shapes": {"x": "[1, 10]"}},
            "for x_1 = 10, the nearest sizes that fit are 8 and 12",
        ),
    ],
)
def test_sizes_that_do_not_fit_get_the_nearest_that_do(text, settings, advice):
    assert [each.help for each in analysed(text, **settings).diagnostics] == [advice]


def test_an_extent_that_comes_to_zero_is_no_unknown_size():
    text = "graph g( x: tensor, n: extent ) -> ( y: tensor )\n{\nx = external(shape = [0, n - 1]);\ny = relu(x);\n}"
    assert show_shape(analysed(text, sizes={"n": 3}).tensor("y").shape) == "[x_0, 2]"
    assert analysed(text, sizes={"n": 1}).has_errors


def test_a_fault_of_a_comment_is_not_put_down_to_the_dialect():
    assert findings(analysed("x = external(shape = [1]);  #: [2*k + 1]\ny = relu(x);")) == [
        ("error", "sample-mismatch")
    ]


def test_a_mismatch_in_a_body_points_to_its_origins_there_and_before_the_call():
    analysis = analysed(
        "fragment inner( a: tensor<scalar>, b: tensor<scalar> ) -> ( c: tensor<scalar> )\n{\n"
        " same = relu(a);\n wider = pad(b, padding = [(0, 0), (0, 1)]);\n c = add(same, wider);\n}\n"
        "fragment outer( p: tensor<scalar>, q: tensor<scalar> ) -> ( r: tensor<scalar> ) { r = inner(q, p); }\n"
        "x = external(shape = [2, 8]);\nhalf = max_pool(x, size = [1, 2], stride = [1, 2]);\n"
        "active = relu(half);\ny = outer(x, active);"
    )
    (error,) = faults(analysis)
    places = related_lines(analysis, error)
    assert places["the 4 on axis 1 of `active` comes from here"].startswith("half = ")
    assert places["the 9 on axis 1 of `wider` comes from here"].startswith("wider = ")


def test_a_broken_contract_points_to_both_arguments():
    analysis = analysed(
        "#: a: [M, K]\n#: b: [K, P]\n"
        "fragment product( a: tensor<scalar>, b: tensor<scalar> ) -> ( c: tensor<scalar> );\n"
        "x = external(shape = [2, 8]);\nw = variable(shape = [7, 3], label = 'w');\ny = product(x, w);"
    )
    (error,) = faults(analysis)
    assert error.message == "`w` has 7 on axis 0, where the contract of `product` says `K`, which here is 8"
    assert related_lines(analysis, error)["the 8 on axis 1 of `x` comes from here"].startswith("x = ")


def test_an_error_points_to_the_assumption_that_causes_it():
    analysis = analysed(
        "#: assume H <= 3\nx = external(shape = [3]);  #: [H]\ny = max_pool(x, size = [5], padding = [(0, 0)]);"
    )
    assert related_lines(analysis, faults(analysis)[0])["assumed here"] == "#: assume H <= 3"


@pytest.mark.parametrize("sign", ["<", "<=", ">", ">=", "==", "!="])
def test_branches_agree_with_plain_integers(sign):
    analysis = analysed(
        "graph g( x: tensor, n: extent ) -> ( y: tensor )\n{\nx = external(shape = [n]);\n"
        f"a = tile(x, repeats = [2 if n {sign} 4 else 3]);\n"
        f"y = reshape(a, shape = [-1, 4]) if n {sign} 6 else reshape(a, shape = [1, -1]);\n}}"
    )
    for size in range(1, 11):
        plain = reanalyse(analysis, analysis.settings._replace(sizes={"n": size}))
        assert all(evaluate(each.condition, {"n": size}) for each in analysis.requires) != plain.has_errors
        if not plain.has_errors:
            assert tuple(evaluate(each, {"n": size}) for each in analysis.tensor("y").shape) == plain.tensor("y").shape


TWO_AXES = """
x = external(shape = [1, 1, 16, 16]);  #: [1, 1, H, W]
half = max_pool(x, size = [1, 1, 2, 2], stride = [1, 1, 2, 2], padding = [(0, 0), (0, 0), (0, 0), (0, 0)]);
quarter = max_pool(half, size = [1, 1, 2, 2], stride = [1, 1, 2, 2], padding = [(0, 0), (0, 0), (0, 0), (0, 0)]);
up = nearest_upsample(quarter, factor = [2, 2]);
joined = concat([half, up], axis = 1);
whole = nearest_upsample(joined, factor = [2, 2]);
y = concat([x, whole], axis = 1);
rows = reshape(x, shape = [0, 0, 0, -1, 3]);"""


def advice_of_warnings(analysis):
    return {each.help for each in faults(analysis) if each.severity == "warning"}


def test_a_size_that_does_not_fit_leaves_the_conditions_of_other_symbols_whole():
    fitting, failing = (analysed(TWO_AXES, sizes={"H": size}) for size in (8, 10))
    assert failing.has_errors and not failing.may_need_more
    assert requires(failing) == requires(fitting) == ["W % 12 == 0"]
    assert advice_of_warnings(failing) == {"if that is intended, write `#: assume W % 12 == 0`"}


@pytest.mark.parametrize("sizes", [{}, {"N": 2}])
def test_a_condition_that_an_error_may_have_cut_short_is_not_advised(sizes):
    analysis = analysed(TWO_AXES.replace("16, 16]", "10, 24]").replace("[1, 1, H,", "[N, 1, 10,"), sizes=sizes)
    assert analysis.may_need_more
    assert advice_of_warnings(analysis) == {
        "fix the errors first: they leave shapes unknown, so the graph may need more than this"
    }
