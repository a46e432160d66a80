import dataclasses
import json
import pickle
import re
import tarfile
from pathlib import Path

import numpy as np
import pytest

import nnef_lsp
from nnef_lsp._cli.main import main


def test_an_archive_is_loaded_with_symbols_and_run():
    graph = Path("examples/unet/graph.nnef")
    graph.write_text(graph.read_text().replace("#: [N, 3, H, W]", ""))
    with tarfile.open("unet.nnef.tgz", "w:gz") as archive:
        archive.add(graph, "graph.nnef")
    model = nnef_lsp.load("unet.nnef.tgz", shapes={"image": "[N, 3, H, W]"})
    assert model.diagnostics == ()
    assert [str(extent) for extent in model.tensors["down1"].shape] == ["N", "8", "H // 2", "W // 2"]
    assert model.run({"image": np.ones((2, 3, 8, 16))}).outputs["mask"].shape == (2, 1, 8, 16)


def test_the_model_says_what_the_command_line_says(saved, capsys):
    path = saved("z = reshape(x, shape = [2, -1]);\nw = relu(z);\ny = rleu(x);")
    model = nnef_lsp.load(path)
    main(["shapes", str(path), "--output-format", "json"])
    printed = json.loads(capsys.readouterr().out)
    assert (list(model.symbols), list(model.requires)) == (printed["symbols"], printed["requires"])
    assert {name: it.shape and list(it.shape) for name, it in model.tensors.items()} == {
        name: it["shape"] for name, it in printed["tensors"].items()
    }
    assert dataclasses.asdict(model.cost) == printed["cost"]
    assert len(model.diagnostics) > len(model.errors) == 1
    for ours, theirs in zip(model.diagnostics, printed["diagnostics"], strict=True):
        assert len(ours.related) == len(theirs.pop("related"))
        assert {name: getattr(ours, name) for name in theirs} == theirs
    main(["check", str(path)])
    assert capsys.readouterr().out.startswith("".join(f"{each}\n\n" for each in model.diagnostics))


def test_formulas_compare_and_evaluate():
    model = nnef_lsp.load("examples/unet")
    half = model.tensors["down1"].shape[2]
    assert half == nnef_lsp.load("examples/unet").tensors["enc2"].shape[2] == "H // 2"
    assert half not in (model.tensors["down1"].shape[3], "H", 32, None)
    assert {half: 1}["H // 2"] == 1
    assert pickle.loads(pickle.dumps(half)).evaluate({"H": np.int64(9), "W": 1}) == 4
    with pytest.raises(nnef_lsp.NnefError, match="needs a size for `H`"):
        half.evaluate({"h": 8})
    with pytest.raises(TypeError, match="must be an int, not float"):
        half.evaluate({"H": 8.0})


def test_arguments_win_over_the_settings_file_and_a_bad_setting_is_a_note(saved, capsys):
    path = saved("unused = neg(x);\ny = relu(x);")
    Path("nnef-lsp.toml").write_text('dialect = "odd"\nsizes = {N = 5}\nlevels = {unused-tensor = "error"}')
    model = nnef_lsp.load(path)
    assert (model.outputs["y"].shape, model.symbols) == ((5, 3), ())
    assert [each.code for each in model.errors] == ["unused-tensor"]
    assert ["`dialect` is 'odd'" in note for note in model.notes] == [True]
    assert nnef_lsp.load(path, sizes={"N": np.int32(7)}).inputs["x"].shape == (7, 3)
    assert capsys.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"path": "absent"}, nnef_lsp.NnefError, "absent"),
        ({"path": "examples"}, nnef_lsp.NnefError, "has no `graph.nnef`"),
        ({"path": "a\0b"}, nnef_lsp.NnefError, "null character"),
        ({"sizes": {"M": 1}}, nnef_lsp.NnefError, "sizes names `M`, which is no symbol: the symbols are N"),
        ({"sizes": {"N": -1}}, nnef_lsp.NnefError, "`sizes['N']` is -1"),
        ({"sizes": {"N": 2**40}}, nnef_lsp.NnefError, "`sizes['N']` is 1099511627776, but must be a whole number"),
        ({"shapes": {"z": "[1]"}}, nnef_lsp.NnefError, "shapes names `z`, which is no input: the inputs are x"),
        ({"shapes": {"x": "[1,"}}, nnef_lsp.NnefError, "`shapes['x']` is not a shape"),
        ({"dialect": "onnx"}, nnef_lsp.NnefError, "`dialect` is 'onnx', but must be one of"),
        ({"target": "onnx"}, nnef_lsp.NnefError, "`target` is 'onnx', but must be one of"),
        ({"path": None}, TypeError, "`path` must be a str or an os.PathLike, not NoneType"),
        ({"sizes": [("N", 1)]}, TypeError, "`sizes` must be a mapping"),
        ({"sizes": {"N": True}}, TypeError, "`sizes['N']` must be an int, not bool"),
        ({"sizes": {0: 1}}, TypeError, "each name in `sizes` must be a str"),
        ({"shapes": {"x": [1, 3]}}, TypeError, "`shapes['x']` must be a str such as"),
        ({"dialect": 1}, TypeError, "`dialect` must be a str"),
    ],
)
def test_a_bad_argument_is_named(saved, options, error, message):
    with pytest.raises(error, match=re.escape(message)):
        nnef_lsp.load(**{"path": saved(), **options})


def test_an_undecodable_file_is_a_diagnostic():
    Path("latin.nnef").write_bytes(b"version 1.0;\n# caf\xe9\n")
    model = nnef_lsp.load("latin.nnef")
    [fault] = model.errors
    assert (fault.code, fault.file, fault.line, fault.column) == ("not-utf8", "latin.nnef", 2, 6)
    assert (model.tensors, model.inputs, model.outputs, model.symbols, model.requires) == ({}, {}, {}, (), ())
    assert model.cost.macs is None
    for use in (model.run, lambda: model.export("out")):
        with pytest.raises(nnef_lsp.NnefError, match="not UTF-8"):
            use()


@pytest.mark.parametrize("text", ["", "version 1.0;", "version 1.0; graph g(x) -> (y) { y = "])
def test_a_file_without_a_whole_graph_still_answers(text):
    Path("part.nnef").write_text(text)
    model = nnef_lsp.load("part.nnef")
    assert "0 inputs" in repr(model)
    assert model.cost.parameters in (0, None)
    assert all(tensor.shape is None for tensor in model.outputs.values())


def test_nothing_can_be_changed(saved):
    model = nnef_lsp.load(saved("y = reshape(x, shape = [5]);"))
    [fault] = model.errors
    for owner, name in [(model, "tensors"), (model.cost, "macs"), (model.inputs["x"], "shape"), (fault, "line")]:
        with pytest.raises(AttributeError):
            setattr(owner, name, 1)
    with pytest.raises(TypeError):
        model.tensors["x"] = None


def test_a_large_broken_model_has_all_its_diagnostics_and_prints_in_a_few_lines(saved):
    model = nnef_lsp.load(saved("\n".join(f"t{at} = nope{at}(x);" for at in range(1100)), outputs="t0"))
    assert (len(model.errors), len(model.tensors)) == (1100, 1101)
    for shown in map(repr, (model, model.tensors, model.cost, model.errors[0], model.run())):
        assert shown.count("\n") < 5 and len(shown) < 600
        assert "<nnef_lsp." in shown and "nnef_lsp._" not in shown
