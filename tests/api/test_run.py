import re
from concurrent.futures import ThreadPoolExecutor
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest

import nnef_lsp

X = np.array([[-1, 0, 2]], np.float32)
WEIGHTED = "w = variable(shape = [1, 3], label = 'w');\ny = mul(x, w);"


class Foreign:
    """A tensor of another framework, which converts as PyTorch's does."""

    def __init__(self, requires_grad=False):
        self.requires_grad = requires_grad

    def __array__(self, dtype=None):
        if self.requires_grad:
            raise RuntimeError("use tensor.detach()")
        return X


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("given", [X, X.astype(">f8"), [[-1, 0, 2]], Foreign()])
def test_an_input_is_whatever_numpy_takes(saved, given):
    run = nnef_lsp.load(saved()).run({"x": given})
    assert (run.completed, run.diagnostics, run.sizes) == (True, (), {"N": 1})
    assert (run.outputs["y"].tolist(), run.outputs["y"].dtype) == ([[0, 0, 2]], np.float32)


def test_arrays_share_no_memory(saved):
    body = "w = variable(shape = [1, 3], label = 'w');\ny = copy(x);\nz = reshape(y, shape = [-1]);\nv = copy(w);"
    model = nnef_lsp.load(saved(body, outputs="y, z, v", w=X))
    given = X.copy()
    run = model.run({"x": given}, keep=["x", "y"])
    assert (list(run.outputs), list(run.kept)) == (["y", "z", "v"], ["x", "y"])
    arrays = [*run.outputs.values(), *run.kept.values()]
    assert not any(np.shares_memory(*pair) for pair in combinations([given, *arrays], 2))
    for array in arrays:
        array[...] = 9
    assert given.tolist() == model.run().outputs["v"].tolist() == X.tolist()


def test_weights_are_found_after_the_working_directory_changes(saved, monkeypatch):
    model = nnef_lsp.load(saved(WEIGHTED, w=X))
    monkeypatch.chdir("examples")
    assert model.run({"x": X}).outputs["y"].tolist() == [[1, 0, 4]]


def test_a_weight_that_is_gone_raises(saved):
    model = nnef_lsp.load(saved(WEIGHTED, w=X))
    Path("model/w.dat").unlink()
    with pytest.raises(nnef_lsp.NnefError, match=r"w\.dat"):
        model.run()


def test_made_up_data_follow_the_seed(saved):
    model = nnef_lsp.load(saved("y = neg(x);"))
    first, same, other = (model.run(seed=seed).outputs["y"].tolist() for seed in (1, 1, 2))
    assert first == same != other


def test_expected_arrays_are_compared_within_the_tolerance(saved):
    model = nnef_lsp.load(saved("h = neg(x);\ny = relu(h);"))
    expect = {"x": X, "layer.0": -X, "y": [[1, 0, 0.25]], "other": [1.0]}
    run = model.run(expect=expect)
    assert [(each.code, each.line) for each in run.errors] == [("unexpected-values", 6)]
    assert {key: match and (match.tensor, match.matched_by, match.agrees) for key, match in run.expected.items()} == {
        "layer.0": ("h", "value", True),
        "y": ("y", "name", False),
        "other": None,
    }
    assert (run.expected["y"].largest_difference, run.outputs["y"].tolist()) == (0.25, [[1, 0, 0]])
    assert not model.run(expect=expect, atol=0.3).errors
    assert not model.run(expect=expect, rtol=1).errors


def test_a_misspelt_key_cannot_leave_an_output_unchecked(saved):
    model = nnef_lsp.load(saved("h = neg(x);\ny = relu(h);"))
    with pytest.raises(nnef_lsp.NnefError, match=r"no tensor matches `yy` of `expect`.*nothing checks `y`"):
        model.run({"x": X}, expect={"h": -X, "yy": [100.0]})
    assert not model.run({"x": X}, expect={"h": -X}).errors


def test_a_model_with_errors_gives_them_in_place_of_outputs(saved):
    run = nnef_lsp.load(saved("y = rleu(x);")).run({"x": X})
    assert (run.completed, [each.line for each in run.errors]) == (False, [5])
    with pytest.raises(nnef_lsp.NnefError, match=r"(?s)no outputs.*graph\.nnef:5:5: .*rleu"):
        run.outputs["y"]


def test_a_run_that_stops_keeps_what_it_reached(saved):
    body = "h = neg(x);\ni = constant<integer>(shape = [1], value = [7]);\ny = gather(h, i, axis = 1);"
    run = nnef_lsp.load(saved(body)).run({"x": X}, keep=["h", "y"])
    assert (run.completed, [each.code for each in run.errors]) == (False, ["index-out-of-range"])
    assert {name: array.tolist() for name, array in run.kept.items()} == {"h": [[1, 0, -2]]}


def test_an_operation_without_a_kernel_raises(saved):
    fragments = "extension KHR_enable_fragment_definitions; fragment f( a: tensor<scalar> ) -> ( b: tensor<scalar> );"
    with pytest.raises(nnef_lsp.NnefError, match="`f` has no body"):
        nnef_lsp.load(saved("y = f(x);", fragments=fragments)).run()


def test_what_a_target_rejects_does_not_stop_a_run(saved):
    Path("nnef-lsp.toml").write_text('levels = {target-rejects = "error"}')
    model = nnef_lsp.load(saved("y = debox(x, size = [1, 1]);"), target="tract")
    assert [each.code for each in model.errors] == ["target-rejects"]
    assert model.run().completed


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"inputs": {"X": X}}, nnef_lsp.NnefError, "no input `X`; did you mean `x`?"),
        ({"inputs": {"x": X[0]}}, nnef_lsp.NnefError, "the array for `x` is [3], but the graph takes [N, 3]"),
        ({"inputs": {"x": [[1], [2, 3]]}}, nnef_lsp.NnefError, "`inputs['x']` cannot be made an array"),
        ({"inputs": {"x": Foreign(requires_grad=True)}}, nnef_lsp.NnefError, "use tensor.detach()"),
        ({"inputs": {"x": None}}, nnef_lsp.NnefError, "`inputs['x']` is not an array of real numbers"),
        ({"expect": {"y": "text"}}, nnef_lsp.NnefError, "`expect['y']` is not an array of real numbers"),
        ({"expect": {"z": [1.0]}}, nnef_lsp.NnefError, "no array of `expect` matches a tensor"),
        ({"keep": ["z"]}, nnef_lsp.NnefError, "no tensor `z` to keep"),
        ({"memory_limit": 1}, nnef_lsp.NnefError, "or raise the limit with `memory_limit`"),
        ({"seed": 2**63}, nnef_lsp.NnefError, "but must be at most"),
        ({"rtol": float("nan")}, nnef_lsp.NnefError, "`rtol` is nan"),
        ({"inputs": X}, TypeError, "`inputs` must be a mapping by name, such as a dict, not ndarray"),
        ({"keep": "y"}, TypeError, "`keep` must be a list of names, not str"),
        ({"atol": "1e-3"}, TypeError, "`atol` must be a float"),
        ({"memory_limit": "1G"}, TypeError, "`memory_limit` must be an int"),
    ],
)
def test_a_bad_argument_is_named(saved, options, error, message):
    with pytest.raises(error, match=re.escape(message)):
        nnef_lsp.load(saved()).run(**options)


def test_an_array_of_another_size_is_told_how_to_load(saved):
    advice = "add `shapes={'x': '[1, 3]'}` to `load`"
    with pytest.raises(nnef_lsp.NnefError, match=re.escape(advice)):
        nnef_lsp.load(saved(), shapes={"x": "[2, 3]"}).run({"x": X})


def test_threads_share_a_model():
    def use(model, number):
        mask = model.run({"image": np.full((1, 3, 8 * number, 8), 0.1 * number)}).outputs["mask"]
        return mask.tolist(), model.cost, dict(model.tensors), model.diagnostics, model.requires

    shared, numbers = nnef_lsp.load("examples/unet"), range(1, 7)
    with ThreadPoolExecutor(len(numbers)) as pool:
        together = list(pool.map(lambda number: use(shared, number), numbers))
    assert together == [use(nnef_lsp.load("examples/unet"), number) for number in numbers]
