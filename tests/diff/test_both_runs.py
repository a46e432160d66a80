"""`diff` with a run, and the command."""

import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import nnef_lsp
from nnef_lsp._cli.main import main

W = np.random.default_rng(0).uniform(-1, 1, (64, 64)).astype(np.float32)
X = "external(shape = [4, 64]);"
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
    with pytest.raises(nnef_lsp.NnefError, match="no sizes of the inputs were found that both"):
        diff("y = relu(x)", saved("y = relu(x)", x=X), run=True)
    with pytest.raises(nnef_lsp.NnefError, match="the new model cannot be run, since it has an error"):
        diff("y = relu(x)", "y = rleu(x)", run=True)


def test_the_exit_status_and_the_json(saved, capsys, tmp_path):
    old, new = str(saved("y = relu(x)")), str(saved("y = abs(x)"))
    assert (main(["diff", old, old]), capsys.readouterr().out) == (0, "No change.\n")
    np.savez(tmp_path / "in.npz", x=np.ones((2, 4), np.float32))
    assert main(["diff", old, new, "--run", "--inputs", str(tmp_path / "in.npz"), "--output-format", "json"]) == 1
    report = json.loads(capsys.readouterr().out)
    [change] = report["changes"]
    assert (report["same"], change["kind"], change["old_line"], change["new_line"]) == (False, "operation", 3, 3)
    assert report["cost"]["new"] == {"parameters": 0, "weight_bytes": 0, "macs": 0}
    assert report["run"]["agrees"]
    (tmp_path / "empty.nnef").touch()
    for trouble in (
        [old, "missing"],
        [old, str(tmp_path / "empty.nnef")],
        [old, new, "--seed=1"],
        [old, new, "--set=Q=1"],
    ):
        assert main(["diff", *trouble]) == 2


@pytest.mark.skipif(sys.platform == "win32", reason="the recipe is for a POSIX shell")
def test_the_manual_makes_it_the_diff_of_git(saved, tmp_path):
    page = (Path(__file__).parents[2] / "docs" / "diff.md").read_text(encoding="utf-8")
    recipe = re.search(r"```sh\n(echo .*?)```", page, re.DOTALL)[1]
    old, new = saved("y = relu(x)", archive=True), saved("y = tanh(x)", archive=True)
    script = f"""git init -q; {recipe.replace("nnef-lsp", shlex.quote(sys.executable) + " -m nnef_lsp")}
        cp {old.name} m.nnef.tgz; git add m.nnef.tgz; git diff --cached; cp {new.name} m.nnef.tgz; git diff"""
    done = subprocess.run(["sh", "-ec", script], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert done.stdout.startswith("diff m.nnef.tgz\ndiff m.nnef.tgz\nold line 3, new line 3: `y`\n    replaced `relu`")


TRACT = "extension tract_registry tract_core; extension tract_symbol S;"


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
