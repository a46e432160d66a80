"""Fixes whose edit lies elsewhere than the diagnostic, or takes in more than its span."""

import pytest

from tests.ide.acting import after, faults, titles
from tests.ide.marked import KHRONOS, TRACT, graph, unmarked

X = "x = external(shape = [2, 3, 8, 8]);\n"
FRAGMENT = "fragment f(input: tensor<scalar>) -> (out: tensor<scalar>) {{ {} }}\n"


def check(text, title, old, new):
    fixed = after(text, title)
    assert fixed == unmarked(text).replace(old, new)
    assert faults(fixed) == []


@pytest.mark.parametrize(
    ("line", "old", "new"),
    [
        ("y = mul(x, $02);", "2);", "2.0);"),
        ("y = clamp(x, $00, 6);", "0, 6", "0.0, 6.0"),
        ('y = max_pool(x, size = [1, 1, 2, 2], border = $0"ignor");', "ignor", "ignore"),
        ("y = conv(x, x, border = $0'constan');", "constan", "constant"),
        ("y = tract_core_cast(x, to = $0'f61');", "f61", "f16"),
        ("y = matmul(x, x, transposeA = $0True);", "True", "true"),
        ("z = neg(x);  #: ignore $0unusd-tensor\ny = relu(x);", "unusd", "unused"),
    ],
)
def test_slips_in_tracts_dialect(line, old, new):
    check(graph(X + line, TRACT), "", old, new)


@pytest.mark.parametrize("above", [KHRONOS, TRACT])
def test_a_negative_axis_in_a_body_is_mended_from_the_call(above):
    above += FRAGMENT.format("out = softmax(input, axes = [-1]);")
    check(graph(X + "y = $0f(x)$1;", above), "Change to `3`", "[-1]", "[3]")
    other_rank = "flat = reshape(x, shape = [2, 3, 8, 4, 2]);\nz = f(flat);\n"
    assert "Change to `3`" not in titles(graph(X + other_rank + "y = $0f(x)$1;", above))


def test_an_integer_that_tract_refuses_inside_a_fragment():
    above = TRACT + "fragment scale(a: tensor<scalar>, by: scalar) -> (b: tensor<scalar>) { b = a * by; }\n"
    check(graph(X + "y = $0scale(x, by = 3)$1;", above), "Write the integers", "by = 3", "by = 3.0")


def test_an_error_elsewhere_does_not_count_against_a_fix():
    assert titles(graph(X + "z = neg(nothing);\ny = $0rleu(x);")) == ["Change to `relu`"]


def test_a_misspelt_result_is_mended_on_either_side():
    above = KHRONOS + FRAGMENT.format("otu = relu(input);").replace("(out", "($0out")
    check(graph(X + "y = f(x);", above), "Assign to `out`", "otu", "out")
    text = graph(X + "output = relu(x);", header="graph g(x) -> ($0outptu)")
    check(text, "Change to `output`", "outptu", "output")


def test_a_misspelt_name_in_a_contract():
    above = KHRONOS + "#: $0inpt: [N, C, H, W]\n" + FRAGMENT.format("out = input;")
    check(graph(X + "y = f(x);", above), "Change to `input`", "inpt", "input")


def test_a_missing_version():
    text = graph(X + "y = relu(x);", "", "$0graph g(x) -> (y)$1")
    check(text, "Add `version 1.0;`", "graph g", "version 1.0;\ngraph g")


def test_all_the_vectors_of_a_call_are_lined_up_at_once():
    weights = "".join(f"{name} = variable(shape = [3], label = '{name}');\n" for name in "abcd")
    text = graph(X + weights + "y = $0batch_normalization(x, a, b, c, d, epsilon = 0.1)$1;")
    check(text, "Declare `a`, `b`, `c`, `d` as `[1, 3]`", "[3]", "[1, 3]")
    assert faults(after(text, "Unsqueeze `a`, `b`, `c`, `d`")) == []


SEQUENCE = "x = external(shape = [S, 4]);\n"
TRACED = "Make the traced sizes"


def test_the_traced_end_of_a_symbolic_axis():
    check(graph(SEQUENCE + "y = slice(x, axes = [0], begin = [3], end = [$048]);", TRACT), TRACED, "[48]", "[S]")


def test_a_table_cut_to_the_traced_length():
    table = (
        "table = variable(shape = [512, 4], label = 't');\ncut = slice(table, axes = [0], begin = [0], end = [7]);\n"
    )
    check(graph(SEQUENCE + table + "y = $0add(x, cut)$1;", TRACT), TRACED, "[7]", "[S]")


def test_a_standard_slice_runs_to_the_end_only_if_it_ends_at_the_sample_size():
    body = "x = external(shape = [8, 4]);  #: [S, 4]\ncut = slice(x, axes = [0], begin = [0], end = [{}]);\n"
    check(graph(body.format(8) + "y = $0add(x, cut)$1;"), TRACED, "[8])", "[2147483647])")
    assert not [title for title in titles(graph(body.format(9) + "y = $0add(x, cut)$1;")) if TRACED in title]


def test_a_bound_from_the_end_that_tract_takes_literally():
    check(graph(SEQUENCE + "y = slice(x, axes = [0], begin = [0], end = [$0-1]);", TRACT), "Change", "[-1]", "[S - 1]")
