"""What convicts a tensor and what does not, on graphs of a few statements."""

import numpy as np
import pytest

from tests.runtime.models import TRACT, graph

X = np.random.default_rng(0).normal(size=(4, 6)).astype(np.float32)
INPUT = "x = external(shape = [4, 6]);\n"


def run(bench, body, outputs="y", **arrays):
    bench.write(graph(INPUT + body, outputs=outputs))
    return bench.run(expect={"x": X, **arrays})


def test_a_name_that_happens_to_be_equal_convicts_nothing(bench):
    ran = run(bench, "conv1 = x * 2.0;\ny = relu(conv1);", conv1=X, bn1=2 * X, y=np.maximum(2 * X, 0))
    assert (ran.status, ran.findings) == (0, [])


def test_a_name_that_happens_to_be_equal_does_not_draw_the_blame(bench):
    arrays = {"conv1": X + 1, "bn1": 2 * X, "act": np.tanh(2 * X), "y": np.exp(np.tanh(2 * X))}
    ran = run(bench, "conv1 = x * 2.0;\na = sigmoid(conv1);\ny = exp(a);", **arrays)
    assert ran.findings == [("unexpected-values", "a = sigmoid(conv1);")]


def test_arrays_under_identifiers_give_a_finding_on_each_branch(bench):
    body = "a = exp(x);\nb = neg(x);\nc = neg(a);\ny = add(c, b);"
    ran = run(bench, body, a=np.exp(X) + 1, b=1 - X, c=-np.exp(X) - 1, y=-np.exp(X) - X + 1)
    assert [line for _, line in ran.findings] == ["a = exp(x);", "b = neg(x);"]


def test_arrays_of_zeros_or_tiny_items_vouch_for_nothing(bench):
    body = "a = exp(x);\nb = a * 0.0;\nc = a * 1e-9;\ny = b + c - a;"
    ran = run(bench, body, first=np.tanh(X), zeros=0 * X, tiny=1e-9 * np.tanh(X), y=-np.tanh(X))
    assert ran.findings == [("unexpected-values", "a = exp(x);")]


def test_an_output_that_agrees_in_part_does_not_hide_the_fault_of_another(bench):
    right = np.exp(X) * np.float32([1, 2, 2, 2])[:, None]
    body = "a = exp(x);\ny = neg(a);\nfirst = slice(y, axes = [0], begin = [0], end = [1]);"
    ran = run(bench, body, "y, first", layer=right, output_0=-right, output_1=-right[:1])
    assert ran.findings == [("unexpected-values", "a = exp(x);")]


@pytest.mark.parametrize(
    ("last", "right", "finding"),
    [
        ("y = tanh(h);", np.exp(X), ("error", "unexpected-values")),
        ("y = sum_reduce(h, axes = [0]);", np.exp(X).sum(1), ("error", "unconfirmed-output")),
        ("y = copy(h);", np.exp(X).sum(1), ("warning", "unconfirmed-output")),
        ("y = copy(h);", np.exp(X) + 1, ("error", "unexpected-values")),
    ],
    ids=["one statement too many", "another shape", "ends too early", "one statement too few"],
)
def test_agreeing_layers_do_not_excuse_the_output(bench, last, right, finding):
    [found] = run(bench, f"h = exp(x);\n{last}", layer=np.exp(X), output_0=right).json["diagnostics"]
    assert (found["severity"], found["code"]) == finding


def test_equal_arrays_of_two_outputs_each_check_one(bench):
    ran = run(bench, "y = exp(x);\nz = tanh(x);", "y, z", output_0=np.exp(X), output_1=np.exp(X))
    assert ran.findings == [("unexpected-values", "z = tanh(x);")]


def test_an_array_under_an_identifier_is_not_guessed_to_be_another_tensors(bench):
    ran = run(bench, "a = exp(x);\nb = a * 2.0;\ny = tanh(b);\nz = neg(a);", "y, z", b=3 * np.exp(X))
    assert ran.findings == [("unexpected-values", "b = a * 2.0;")]


def in_bfloat16(array):
    return ((array.view(np.uint32) + 0x8000) & 0xFFFF0000).view(np.float32)


@pytest.mark.parametrize("rounded", [np.float16, in_bfloat16])
@pytest.mark.parametrize(("factor", "advice"), [(1, "try a wider tolerance"), (2, "the fault is in")])
def test_the_rounding_of_narrow_arrays_is_no_statements_fault(bench, rounded, factor, advice):
    [found] = run(bench, "y = exp(x);", output_0=rounded(factor * np.exp(X))).json["diagnostics"]
    assert advice in found["help"]


def test_the_rounding_of_a_graph_in_f16_is_no_statements_fault(bench):
    body = "h = tract_core_cast(x, to = 'f16');\ny = tract_core_cast(exp(h), to = 'f32');"
    bench.write(graph(INPUT + body, head=TRACT))
    [found] = bench.run(expect={"x": X, "output_0": np.exp(X)}).json["diagnostics"]
    assert "try a wider tolerance" in found["help"]


def test_outputs_in_another_layout_or_order_agree_with_a_note(bench):
    ran = run(bench, "y = exp(x);\nz = tanh(x);", "y, z", output_0=np.tanh(X), output_1=np.exp(X).T)
    assert (ran.status, ran.findings) == (0, [])
    assert ran.json["notes"][-2:] == [
        "`y` is [4, 6], and agrees with `output_1`, which is [6, 4], in another layout.",
        "The graph gives its outputs in another order: `output_1`, `output_0`.",
    ]


@pytest.mark.parametrize("last", ["scores", "output_0"])
def test_a_mask_does_not_make_an_error_look_like_rounding(bench, last):
    scores = np.where(X > 0, 3 * X, np.float32(-1e9))
    arrays = {"scores": scores, "output_0": np.tanh(scores) if last == "scores" else scores}
    body = f"s = select(x > 0.0, x * 2.0, -1e9);\ny = {'tanh' if last == 'scores' else 'copy'}(s);"
    ran = run(bench, body, **arrays)
    [found] = ran.json["diagnostics"]
    assert "relative error 0.33" in found["message"] and "the fault is in" in found["help"]


def test_a_square_output_must_not_be_transposed(bench):
    product = X @ np.exp(X).T
    ran = run(bench, "y = matmul(exp(x), x, transposeB = true);", output_0=product)
    assert (ran.status, "in another layout" in ran.json["diagnostics"][0]["help"]) == (1, True)


@pytest.mark.parametrize("names", [("x", "a"), ("input_1", "input_2")])
def test_numbered_inputs_are_fed_in_order(bench, names):
    inputs = ", ".join(names)
    bench.write(graph("".join(INPUT.replace("x =", f"{name} =") for name in names) + f"y = sub({inputs});", inputs))
    ran = bench.run(expect={"input_0": X, "input_1": X * X, "output_0": X - X * X})
    assert (ran.status, ran.json["runs"][0]["made_up"]["inputs"]) == (0, [])


@pytest.mark.parametrize(
    ("rest", "is_fault"),
    [
        ("y = select(x > 0.0, l, x);", False),
        ("m = l * 2.0;\ny = max(m, -9.0);", False),
        ("n = cast<integer>(l);\nm = select(x > 0.0, n, 0);\ny = cast<scalar>(m);", False),
        ("y = neg(x);", False),
        ("y = select(x > 0.0, x, l);", True),
        ("y = rcp(l);", True),
        ("n = cast<integer>(l);\ny = cast<scalar>(n);", True),
    ],
)
def test_an_infinity_is_no_fault_if_it_is_thrown_away(bench, rest, is_fault):
    bench.write(graph(f"{INPUT}l = log(relu(x));\n{rest}"))
    assert bench.run(inputs={"x": X}).findings == [("new-infinity", "l = log(relu(x));")] * is_fault


def test_a_discarded_nan_does_not_hide_a_later_one(bench):
    bench.write(graph(f"{INPUT}l = log(x);\nsafe = select(x > 0.0, l, x);\ny = sqrt(safe);"))
    assert bench.run(inputs={"x": X}).findings == [("not-a-number", "y = sqrt(safe);")]


def test_an_infinity_that_the_framework_has_too_is_no_fault(bench):
    ran = run(bench, "l = log(relu(x));\ny = exp(l);", y=np.maximum(X, 0))
    assert (ran.status, ran.findings) == (0, [])


def test_arrays_that_fit_do_not_hide_an_error_of_check(bench):
    body = "x = external(shape = [1, S]);\ny = reshape(x, shape = [1, 2, 4]);"
    bench.write(graph(body, head=TRACT + "extension tract_symbol S;\n"))
    ran = bench.run(inputs={"x": np.ones((1, 8))})
    assert (ran.status, ran.findings) == (1, [("conditional-shape", "y = reshape(x, shape = [1, 2, 4]);")])
    assert ran.json["runs"][0]["completed"]


def test_a_failure_is_told_in_the_terms_of_the_graph(bench):
    body = f"{INPUT}at = tract_onnx_non_zero(x);\nf = tract_core_cast(at, to = 'f32');\ny = concat([f, x], axis = 0);"
    bench.write(graph(body, head=TRACT + "extension tract_registry tract_onnx;\n"))
    assert bench.run(inputs={"x": X}).message == (
        "`concat` cannot be applied to values = [a [2, 24] tensor of `f32`, a [4, 6] tensor of `f32`]"
    )


@pytest.mark.parametrize(
    "part",
    ["slice(a, axes = [0], begin = [0], end = [2])", "gather(a, constant<integer>(shape = [2], value = [0, 1]))"],
)
def test_a_part_that_agrees_does_not_vouch_for_the_rest(bench, part):
    right = np.exp(X) * np.float32([1, 1, 1, 2])[:, None]
    body = f"a = exp(x);\nhalf = {part};\nb = tanh(half);\nboth = concat([a, b], axis = 0);\ny = neg(both);"
    branch = np.tanh(right[:2])
    ran = run(bench, body, layer=right, branch=branch, output_0=-np.concatenate([right, branch]))
    assert ran.findings == [("unexpected-values", "a = exp(x);")]


def test_a_wrong_transposition_of_equal_axes_is_not_cleared(bench):
    x = np.random.default_rng(0).normal(size=(3, 5, 5)).astype(np.float32)
    body = "x = external(shape = [3, 5, 5]);\nt = transpose(x, axes = [2, 1, 0]);\na = tanh(t);\n"
    bench.write(graph(body + "back = transpose(a, axes = [2, 0, 1]);\ny = add(back, x);"))
    last = x.transpose(1, 2, 0)
    ran = bench.run(expect={"x": x, "permute": last, "act": np.tanh(last), "output_0": np.tanh(x) + x})
    [found] = ran.json["diagnostics"]
    assert "one of 4 statements" in found["help"]
    assert "`t` on line 6 has the items of `permute`, but in another order" in found["help"]


@pytest.mark.parametrize("faulty", ["copy(bias)", "add(bias, bias)", "constant(shape = [1, 6], value = [0.5])"])
def test_a_statement_that_no_longer_reads_the_data_is_a_suspect(bench, faulty):
    body = f"bias = variable(shape = [1, 6], label = 'bias');\nh = exp(x);\nbiased = {faulty};\ny = add(x, biased);"
    bench.write(graph(INPUT + body), bias=X[:1])
    ran = bench.run(expect={"x": X, "layer": np.exp(X), "output_0": X + X[:1] + np.exp(X)})
    [found] = ran.json["diagnostics"]
    line = ran.lines.index(f"biased = {faulty};") + 1
    assert f"in this statement, or in the constant of line {line}" in found["help"]
    assert line in [each["line"] for each in found["related"]]


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        (
            "variable(shape = [4, 6], label = 'fc.bias')",
            "the data of the weight `fc.bias` are missing and were made up",
        ),
        (
            "tract_onnx_random(datum_type = 'f32', shape = [4, 6], dist = 'normal', parameters = [0.0, 1.0], seed = 1)",
            "line 7 draws random numbers, which no two programs draw alike",
        ),
    ],
    ids=["weight", "random"],
)
def test_a_difference_that_is_no_fault_leads_with_its_cause(bench, other, cause):
    bench.write(graph(f"{INPUT}b = {other};\ny = add(x, b);", head=TRACT + "extension tract_registry tract_onnx;\n"))
    assert bench.run(expect={"x": X, "output_0": X + 1}).message == f"{cause}, so `y` cannot agree with `output_0`"
