"""Differences that the operations of the graph do not show. None of them may be called the same."""

import numpy as np
import pytest

from nnef_lsp._container.arrays import encode

TRACT = "extension tract_registry tract_core;"
W = np.arange(16, dtype=np.float32).reshape(4, 4)
LINEAR = "w = variable(shape = [4, 4], label = 'w'); y = linear(x, w)"
TYPED = "tract_core_external(shape = [2, 4], datum_type = '{}');"


@pytest.fixture
def messages(changes):
    return lambda *models, **options: [change[3] for change in changes(*models, **options)]


def with_file(folder, name, content):
    (folder / name).parent.mkdir(exist_ok=True)
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


@pytest.mark.parametrize(("old", "new"), [("a, x", "x, a"), ("a, x, a", "a, x, x")])
def test_the_operands_of_an_unknown_operation(changes, old, new):
    body = "a = relu(x); y = unknown({})"
    assert [change[1:3] for change in changes(body.format(old), body.format(new))] == [(4, 4)]


def test_a_fragment_that_cannot_be_expanded(saved, changes):
    def model(operation, local):
        body = f"{local} = {operation}(a); b = unknown({local});"
        return saved("y = f(x)", before=f"fragment f( a: tensor<scalar> ) -> ( b: tensor<scalar> ) {{ {body} }}")

    assert changes(model("relu", "c"), model("relu", "d")) == []
    assert [change[1:3] for change in changes(model("relu", "c"), model("tanh", "c"))] == [(3, 3)]


def test_a_weight_that_cannot_be_read(saved, messages):
    broken = [with_file(saved(LINEAR), "w.dat", encode(array)[:-4]) for array in (W, W + 1)]
    assert messages(saved(LINEAR, w=W), broken[0]) == ["the weight has no readable file in the new model"]
    assert messages(*broken) == ["the weight cannot be compared, since it has a readable file in neither model"]


def test_an_error_of_one_model_alone(saved, changes):
    [(_, old_line, new_line, message)] = changes(saved(LINEAR, w=W), saved(LINEAR, w=W.reshape(2, 8)))
    assert (old_line, new_line) == (None, 3)
    assert message.startswith("only the new model has an error: ")


def test_element_types(saved, messages):
    half = saved("y = relu(x)", x=TYPED.format("f16"), before=TRACT)
    assert messages("y = relu(x)", half) == ["the input `x` changed from [2, 4] of f32 to [2, 4] of f16"]
    assert messages("y = [1.0, 2.0]", "y = [1, 2]", before=TRACT) == ["the type of a literal changed from f32 to i32"]
    assert messages("y = gt(x, 0.1)", "y = gt(x, 0.100000001)", x=TYPED.format("f64"), before=TRACT)


def test_which_result_is_quantised(saved, messages):
    body = "[a, b] = split(x, axis = 1, ratios = [1, 1]); y = sub(a, b)"
    entry = '"{}": linear_quantize(min = 0.0, max = 1.0, bits = 8);'
    [message] = messages(*(with_file(saved(body), "graph.quant", entry.format(name)) for name in "ab"))
    assert "for `a` to" in message and message.endswith("for `b`")


def test_the_fragment_that_quantises(saved, messages):
    fragment = "fragment q( a: tensor<scalar>, s: scalar ) -> ( b: tensor<scalar> ) {{ b = {}(a * s); }}"
    models = [saved("y = relu(x)", before=fragment.format(it)) for it in ("floor", "ceil")]
    assert messages(*(with_file(it, "graph.quant", '"y": q(s = 2.0);') for it in models)) == [
        "the fragment that `graph.quant` calls in q(s = 2.0) changed"
    ]


def test_assertions(saved, messages):
    def model(symbol, assertion, body="y = relu(x)"):
        before = f"{TRACT} extension tract_symbol {symbol}; extension tract_assert {assertion};"
        return saved(body, x=f"external(shape = [{symbol}, 4]);", before=before)

    assert messages(model("S", "one: S==1"), model("T", "first: T == 1")) == []
    assert messages(model("S", "one: S==1"), model("S", "one: S==2")) == ["the assertions of a scenario changed"]
    assert messages(*(model("S", f"S<={most}", "y = unknown(x)") for most in (8, 9))) == [
        "the accepted sizes changed from `S <= 8` to `S <= 9`"
    ]


def test_a_value_in_a_resource(saved, messages):
    body = "k = tract_resource_get(label = 'c', key = '$.k'); y = x * k"
    before = f"{TRACT} extension tract_registry tract_resource;"
    models = [with_file(saved(body, before=before), "c.json", f'{{"k": {value}}}') for value in (1.5, 2.5)]
    assert messages(*models) == ["the value that `tract_resource_get` reads changed from [1.5] to [2.5]"]


def test_a_submodel(saved, changes):
    def model(label, call, weight):
        folder = saved(f"y = tract_core_submodel(x, label = '{label}')", before=TRACT)
        saved(LINEAR.replace("linear(x, w)", call), w=weight).rename(folder / label)
        return folder

    old = model("inner", "linear(x, w)", W)
    assert changes(old, model("renamed", "linear(x, w)", W)) == []
    assert changes(old, model("inner", "linear(x, w)", W.T)) == [("weight", 3, 3, "the weight was transposed")]
    assert changes(old, model("inner", "exp(linear(x, w))", W)) == [("added", 3, 3, "added `exp`")]


def test_a_statement_that_nothing_reads_vouches_for_nothing(changes):
    body = "a = sub(x, 1.0); b = sub({}); c = sub(x, b); y = relu(c)"
    assert changes(body.format("x, 1.0"), body.format("a, x"))
    assert changes(body.format("a, x"), body.format("x, 1.0"))


def test_states_that_start_alike_are_told_apart(messages):
    states = "h = variable(shape = [2, 4], label = 'h'); c = variable(shape = [2, 4], label = 'c');"
    body, zeros = states + "u = update(h, x); v = update(c, exp(x)); y = mul(x, {})", np.zeros((2, 4), np.float32)
    assert messages(body.format("h"), body.format("h"), h=zeros, c=zeros) == []
    assert messages(body.format("h"), body.format("c"), h=zeros, c=zeros) == [
        "an operand of `mul` changed from `h` to `c`"
    ]


def test_weights_that_are_tied_by_their_label(messages):
    body = "v = variable(shape = [4, 4], label = '{}'); w = variable(shape = [4, 4], label = '{}');"
    tied, renamed, apart = (body.format(*labels) + "y = linear(linear(x, v), w)" for labels in ("aa", "bb", "ab"))
    assert messages(tied, renamed) == messages(tied, apart, a=W, b=W) == []
    assert messages(tied, apart) == ["the weight no longer shares its values with `v`"]
    assert messages(apart, tied) == ["the weight now shares its values with `v`"]


def test_the_type_of_a_literal_counts_in_what_is_computed_from_it(messages):
    assert messages("y = mul(x, [[2]])", "y = mul(x, [[2.0]])", before=TRACT) == []
    assert messages("y = mul(x, div([[1]], [[2]]))", "y = mul(x, div([[1.0]], [[2.0]]))", before=TRACT) == [
        "the type of `div` changed from i32 to f32"
    ]


def test_one_call_that_the_dialects_read_differently(saved, messages):
    body = "a = slice(x, axes = [1], begin = [3], end = [0], stride = [-1]); y = sum_reduce(a, axes = [1])"
    assert messages(body, saved(body, before=TRACT)) == [
        "`slice` gives [2, 1] in the new model's dialect, and [2, 3] in the old"
    ]


def test_files_that_fit_neither_model(saved, messages):
    assert messages(saved(LINEAR, w=W[:1]), saved(LINEAR, w=W[:2])) == ["the weight changed"]
