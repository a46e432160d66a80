from pathlib import Path

import numpy as np
import pytest

import nnef_lsp
from tests.analysis.support import whole_file


def test_an_export_computes_the_same(saved):
    body = "w = variable(shape = [1, 3], label = 'w');\ny = relu(x * w);"
    weight = np.array([[1, -2, 3]], np.float32)
    path = saved(body, fragments="extension KHR_enable_operator_expressions;", w=weight)
    export = nnef_lsp.load(path, sizes={"N": 1}).export("out", flatten=True)
    assert (export.errors, sorted(export.files), export.notes) == ((), ["graph.nnef", "w.dat"], ("Sizes: N = 1.",))
    assert "mul(" in Path("out/graph.nnef").read_text()
    assert nnef_lsp.load("out").run({"x": [[1, 1, 2]]}).outputs["y"].tolist() == [[1, 0, 6]]


@pytest.mark.parametrize(
    ("at_load", "at_export", "symbols"), [(None, None, ()), ("tract", None, ("N",)), ("tract", "khronos", ())]
)
def test_the_target_is_by_default_that_of_load(saved, at_load, at_export, symbols):
    nnef_lsp.load(saved(), target=at_load).export(Path("out"), target=at_export)
    assert nnef_lsp.load("out").symbols == symbols


def test_a_missing_size_is_asked_for_in_the_terms_of_python(tmp_path):
    path = tmp_path / "graph.nnef"
    path.write_text(whole_file("x = external(shape = [S]);\ny = neg(x);", "tract"))
    with pytest.raises(nnef_lsp.NnefError, match=r"add `sizes=\{'S': ...\}` to `load`"):
        nnef_lsp.load(path).export(tmp_path / "out")


def test_a_model_with_errors_is_not_written(saved):
    export = nnef_lsp.load(saved("y = rleu(x);")).export("out")
    assert ([each.line for each in export.errors], export.files, Path("out").exists()) == ([5], (), False)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"folder": "model"}, nnef_lsp.NnefError, "`folder` must be a new or empty folder"),
        ({"target": "onnx"}, nnef_lsp.NnefError, "`target` is 'onnx'"),
        ({"folder": 1}, TypeError, "`folder` must be a str"),
        ({"flatten": "no"}, TypeError, "`flatten` must be a bool"),
    ],
)
def test_a_bad_argument_is_named(saved, options, error, message):
    with pytest.raises(error, match=message):
        nnef_lsp.load(saved()).export(**{"folder": "out", **options})
