"""`diff` with a run."""

import numpy as np
import pytest

import nnef_lsp

W = np.random.default_rng(0).uniform(-1, 1, (64, 64)).astype(np.float32)
X = "external(shape = [4, 64]);"
TRACT = "extension tract_registry tract_core; extension tract_symbol S;"
WEIGHT = "w = variable(shape = [64, 64], label = 'w');"


def test_the_first_tensor_that_differs(diff):
    run = diff("a = neg(x); b = relu(a); y = exp(b)", "p = neg(x); q = tanh(p); y = exp(q)", run=True).run
    assert (run.first.old_name, run.first.new_name, run.first.new_line) == ("b", "q", 4)
    assert not run.agrees and run.outputs["y"].largest_difference > 0.1


def test_made_up_weights_are_alike_under_other_labels(diff):
    found = diff(f"{WEIGHT} y = linear(x, w)", WEIGHT.replace("'w'", "'v'") + "y = linear(x, w)", run=True, x=X)
    assert found.same and found.run.first is None


def test_a_difference_that_vanishes_is_passed_over(diff):
    body = "a = mul(x, {0}); b = div(a, {0}); c = exp(b); d = neg(c); y = mul(d, {0})"
    assert diff(body.format(2.0), body.format(4.0), run=True).run.first.new_name == "y"


@pytest.mark.parametrize(("factor", "first"), [(1.0, None), (1.1, "d")])
def test_unlike_structures_are_matched_by_value(saved, diff, factor, first):
    old = saved(f"{WEIGHT} a = linear(x, w); b = relu(a); c = sqr(b); y = sqrt(c)", x=X, w=W)
    body = f"{WEIGHT} t = transpose(x, axes = [1, 0]); a = matmul(w, t); b = max(a, 0.0); d = mul(b * {factor}, b);"
    new = saved(f"{body} e = pow(d, 0.5); y = transpose(e, axes = [1, 0])", x=X, w=W)
    found = diff(old, new, run=True)
    assert not found.same and found.run.agrees == (first is None)
    assert (found.run.first and found.run.first.new_name.partition("/")[0]) == first


def test_a_model_of_fixed_size_gives_the_other_its_sizes(saved, diff):
    free = saved("y = relu(x)", x="external(shape = [1, 4]);  #: [N, 4]")
    assert diff(free, "y = relu(x)", run=True).run.sizes == diff("y = relu(x)", free, run=True).run.sizes == {"N": 2}


def test_what_cannot_be_run_is_refused(saved, diff):
    with pytest.raises(nnef_lsp.NnefError, match=r"since `x` is \[2, 4\] in the old one and \[4, 64\] in the new$"):
        diff("y = relu(x)", saved("y = relu(x)", x=X), run=True)
    with pytest.raises(nnef_lsp.NnefError, match="no sizes of the inputs were found that both"):
        diff("y = relu(x)", saved("y = relu(x)", x="external(shape = [4, 4]);  #: [N, N]"), run=True)
    with pytest.raises(nnef_lsp.NnefError, match="the new model cannot be run, since it has an error"):
        diff("y = relu(x)", "y = rleu(x)", run=True)


def test_an_error_at_other_sizes_does_not_stop_the_run(saved):
    x = "tract_core_external(shape = [S, 4], datum_type = 'f32');"
    model = nnef_lsp.load(saved("y = reshape(x, shape = [24])", x=x, before=TRACT))
    assert model.diff(model, run=True, inputs={"x": np.ones((6, 4), np.float32)}).run.sizes == {"S": 6}
    with pytest.raises(nnef_lsp.NnefError, match=r"an error on line 3: .* It may run at some sizes; give them with"):
        model.diff(model, run=True)


def test_a_rounded_input_is_not_the_first_tensor_that_differs(saved, diff):
    x = "tract_core_external(shape = [64, 4], datum_type = '{}');"
    old, new = (saved("y = exp(x)", x=x.format(it), before=TRACT) for it in ("f32", "f16"))
    assert diff(old, new, run=True).run.first.new_name == "y"


def test_another_shape_is_told_apart_from_a_nan(diff):
    resized = diff("y = sum_reduce(x, axes = [0])", "y = sum_reduce(x, axes = [1])", run=True)
    assert "`y`  differs  its shape went from [1, 4] to [2, 1]" in str(resized)
    assert "infinities or NaNs in other places" in str(diff("y = abs(x)", "y = log(-abs(x))", run=True))


def test_random_numbers_are_alike_under_other_names(diff):
    draw = "tract_onnx_random(datum_type = 'f32', shape = [2, 4], dist = 'normal', parameters = [0.0, 1.0])"
    body = f"noise = {draw}; y = add(x, noise)"
    assert diff(body, body.replace("noise", "other"), run=True, before="extension tract_registry tract_onnx;").same


def test_made_up_weights_that_are_tied_stay_tied(diff):
    body = WEIGHT + "v = variable(shape = [64, 64], label = '{}'); y = sub(linear(x, w), linear(x, v))"
    assert not diff(body.format("v"), body.format("w"), run=True, x=X).run.agrees


def test_a_run_says_that_it_did_not_quantise(saved, diff):
    new = saved("y = relu(x)")
    (new / "graph.quant").write_text('"y": linear_quantize(min = 0.0, max = 1.0, bits = 2);')
    run = diff("y = relu(x)", new, run=True).run
    assert run.agrees and "`graph.quant` was not applied: the run is in floating point." in run.notes


def test_an_output_is_held_to_the_output_when_steps_change_places(diff):
    old, new = "a = relu(x); y = max_reduce(a, axes = [1])", "a = max_reduce(x, axes = [1]); y = relu(a)"
    run = diff(old, new, run=True).run
    assert run.agrees and run.first is None


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("y = argmax_reduce(x, axes = [1])", "y = argmin_reduce(x, axes = [1])"),
        ("a = exp(x); y = copy(a)", "a = exp(x); y = copy(x)"),
    ],
)
def test_outputs_that_differ_always_have_a_first_tensor(diff, old, new):
    assert diff(old, new, run=True).run.first.new_name == "y"


def test_a_run_says_when_its_made_up_weights_are_unlike(diff):
    flat = "v = variable(shape = [4096], label = 'v'); y = linear(x, reshape(v, shape = [64, 64]))"
    assert "could not be aligned" in diff(f"{WEIGHT} y = linear(x, w)", flat, run=True, x=X).run.notes[-1]
    assert "could not be aligned" not in str(diff("y = relu(x)", f"{WEIGHT} y = linear(relu(x), w)", run=True, x=X))
