import pytest

from tests.ide.acting import after, faults, titles
from tests.ide.marked import KHRONOS, TRACT, graph, marked

INPUT = "x = external(shape = [2, 3]);\n"
TWO = "graph g(x, z) -> (y)"


@pytest.mark.parametrize(
    ("comment", "title", "expected"),
    [
        ("", "Make the batch of", "  #: [N, 3, 8, 9]"),
        ("  # RGB", "Make the batch and spatial", "  #: [N, 3, H, W]  # RGB"),
        ("  #: [B, _, 8, _]", "Make the spatial", "  #: [B, _, H, W]"),
    ],
)
def test_an_input_becomes_symbolic(comment, title, expected):
    body = "{}x = external(shape = [1, 3, 8, 9]);{}\ny = neg(x);"
    assert after(graph(body.format("$0", comment)), title) == graph(body.format("", expected))


def test_an_input_becomes_symbolic_for_tract():
    above = TRACT + "{}extension tract_assert S >= 1;\n"
    body = "x = tract_core_external(shape = [{}, 3, S], datum_type = 'f32');\ny = neg(x);"
    fixed = after(graph(body.format("$01"), above.format("")), "Make the batch")
    assert fixed == graph(body.format("N"), above.format("extension tract_symbol N;\n"))


@pytest.mark.parametrize(("batch", "name"), [(2, "N"), (5, "N2")])
def test_a_second_input_shares_the_batch_if_their_sizes_agree(batch, name):
    body = f"x = external(shape = [2, 3]);  #: [N, 3]\n$0z = external(shape = [{batch}, 4]);\ny = neg(x);"
    assert f"4]);  #: [{name}, 4]\n" in after(graph(body, header=TWO), "Make the batch")


def test_a_symbol_that_a_setting_binds_is_symbolic_already():
    assert titles(graph("$0x = external(shape = [2, 3]);  #: [N, 3]\ny = neg(x);"), sizes={"N": 4}) == []


def test_the_inferred_shape_becomes_an_assertion():
    body = "x = external(shape = [1, 8]);  #: [N, L]\n{}y = max_pool(x, size = [1, 2], stride = [1, 2]);{}"
    fixed = after(graph(body.format("$0", "")), "Assert")
    assert fixed == graph(body.format("", "  #: [N, (L + 1) // 2]"))
    assert faults(fixed) == []
    assert titles(fixed.replace("y = ", "$0y = ")) == []


def test_each_of_several_results_can_be_asserted():
    once = after(graph(INPUT + "[y, $0z] = split(x, axis = 1, ratios = [1, 2]);"), "Assert")
    assert once.endswith(";  #: z: [2, 2]\n}\n")
    twice = after(once.replace("[y", "[$0y"), "Assert that `y` is `[2, 1]`")
    assert faults(twice) == []
    assert (
        faults(twice.replace("y: [2, 1]", "y: [2, 9]"))
        == faults(twice.replace("z: [2, 2]", "z: [9]"))
        == ["shape-assertion"]
    )


def test_an_assertion_is_not_offered_for_what_is_unknown():
    assert not any(title.startswith("Assert") for title in titles(graph(INPUT + "t = rleu(x);\n$0y = neg(t);")))


def test_a_body_is_asserted_only_under_a_contract():
    fragment = "fragment f(a: tensor<scalar>) -> (b: tensor<scalar>)\n{\n\t$0b = transpose(a, axes = [1, 0]);\n}\n"
    assert titles(graph(INPUT + "y = f(x);", KHRONOS + fragment)) == []
    assert titles(graph(INPUT + "y = f(x);", KHRONOS + "#: a: [R, C]\n" + fragment)) == ["Assert that `b` is `[C, R]`"]


def expanded(fragment, line, above=KHRONOS):
    text = after(graph(INPUT + line, above + fragment + "\n"), "Expand")
    assert faults(text) == []
    return [each.strip() for each in text[text.index(INPUT) :].splitlines()[1:-1]]


def test_locals_get_fresh_names_and_defaults_are_filled_in():
    fragment = """fragment gate(a: tensor<scalar>, k: scalar = -1.5) -> (b: tensor<scalar>)
    {
        # The gate.
        t = sigmoid(
            a * k
        );  #: [_, _]
        b = mul(a, t);
    }"""
    assert expanded(fragment, "y_t = neg(x);\ny = $0gate(y_t);  #: [2, 3]") == [
        "y_t = neg(x);",
        "# The gate.",
        "y_t2 = sigmoid(y_t * (-1.5));",
        "y = mul(y_t, y_t2);  #: [2, 3]",
    ]


def test_an_argument_keeps_its_grouping_and_is_computed_once():
    fragment = "fragment f(a: tensor<scalar>, c: tensor<scalar>) -> (b: tensor<scalar>) { b = a * a * c; }"
    assert expanded(fragment, "y = $0f(x + x, x - 1.0);") == ["y_a = x + x;", "y = y_a * y_a * (x - 1.0);"]


def test_attributes_are_written_out_since_a_graph_cannot_name_them():
    fragment = """fragment f(a: tensor<scalar>, n: integer) -> (b: tensor<scalar>)
    { m = n + 1; b = tile(a, repeats = [m, m * 2]); }"""
    assert expanded(fragment, "y = $0f(x, n = 2);") == ["y = tile(x, repeats = [2 + 1, (2 + 1) * 2]);"]


def test_attributes_that_are_unpacked():
    fragment = """fragment f(a: tensor<scalar>, size: (integer, integer)) -> (b: tensor<scalar>)
    { h, w = size; b = tile(a, repeats = [w, h]); }"""
    assert expanded(fragment, "y = $0f(x, size = (2, 5));") == ["y = tile(x, repeats = [(2, 5)[1], (2, 5)[0]]);"]


def test_several_results_and_a_nested_call():
    fragment = "fragment f(a: tensor<scalar>) -> (b: tensor<scalar>, c: tensor<scalar>) { c = neg(a); b = exp(c); }"
    assert expanded(fragment, "y, z = $0f(x);") == ["z = neg(x);", "y = exp(z);"]
    fragment = "fragment f(a: tensor<scalar>) -> (b: tensor<scalar>) { b = neg(a); }"
    assert expanded(fragment, "y = exp($0f(x));") == ["y_b = neg(x);", "y = exp(y_b);"]


def test_a_generic_fragment_and_an_iterator_that_would_hide_a_tensor():
    fragment = "fragment f<?>(a: tensor<?>) -> (b: tensor<?>) { b = stack<?>([for x in [1, 2] yield a], axis = 0); }"
    assert expanded(fragment, "y = $0f(x);") == ["y = stack<scalar>([for x2 in [1, 2] yield x], axis = 0);"]


def test_tract_may_assign_a_name_again():
    fragment = "fragment f(a: tensor<scalar>) -> (b: tensor<scalar>) { b = neg(a); a = exp(a); b = add(a, b); }"
    text = after(graph(INPUT + "y = $0f(x);", TRACT + fragment + "\n"), "Expand")
    assert text.endswith("y_b = neg(x);\n    y_a = exp(x);\n    y = add(y_a, y_b);\n}\n")
    assert marked(text).analysis.tensor("y").shape == (2, 3)


@pytest.mark.parametrize(
    ("body", "line"),
    [
        (";", "y = $0f(x);"),
        ("{ b = neg(a, ; }", "y = $0f(x);"),
        ("{ b = neg(a); }", "y = add_n([for t in [x, x] yield $0f(t)]);"),
    ],
)
def test_what_cannot_be_expanded(body, line):
    text = graph(INPUT + line, f"{KHRONOS}fragment f(a: tensor<scalar>) -> (b: tensor<scalar>) {body}\n")
    assert not any(title.startswith("Expand") for title in titles(text))
