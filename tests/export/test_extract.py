import shutil
from pathlib import Path

import numpy as np
import pytest

import nnef_lsp
from tests.export.models import TRACT, command, diagnostics, graph, random_array, write_model

LAYERS = """
fragment twice( a: tensor<scalar> ) -> ( b: tensor<scalar> ) { b = a + a; }
fragment outer( a: tensor<scalar> ) -> ( b: tensor<scalar> ) { b = twice(a); }
fragment idle( a: tensor<scalar> ) -> ( b: tensor<scalar> ) { b = neg(a); }
first = linear(x, u[4, 4]); second = linear(first, v[4, 4]); third = outer(second); y = add(third, x)
"""


@pytest.fixture
def source(tmp_path):
    return write_model(tmp_path / "model", graph([2, 4], LAYERS, comment="[N, 4]"))


def extracted(source, *options):
    folder = source.parent / "part"
    status, printed = command("extract", source, "-o", folder, *options)
    assert status == 0, printed
    part = nnef_lsp.load(folder)
    assert not part.errors
    return part


def edges(part):
    with np.load(part.path / "io.npz") as arrays:
        return dict(arrays)


def test_a_part_has_only_what_it_needs(source):
    part = extracted(source, "--from", "first", "--to", "third")
    assert sorted(file.name for file in part.path.iterdir()) == ["graph.nnef", "v.dat"]
    assert (list(part.inputs), list(part.tensors)) == (["first"], ["v", "first", "second", "third"])
    assert str(part.outputs["third"].shape[0]) == "N"
    text = (part.path / "graph.nnef").read_text()
    assert "fragment twice" in text and "idle" not in text


def test_the_arrays_are_those_of_the_whole_model(source, tmp_path):
    x = random_array([5, 4])
    np.savez(tmp_path / "in.npz", x=x)
    part = extracted(source, "--from", "second", "--to", "y", "--inputs", tmp_path / "in.npz")
    whole, arrays = nnef_lsp.load(source).run({"x": x}, keep=["second"]), edges(part)
    assert sorted(arrays) == ["second", "x", "y"]
    np.testing.assert_array_equal(arrays["second"], whole.kept["second"])
    np.testing.assert_array_equal(arrays["y"], whole.outputs["y"])
    assert part.inputs["x"].shape == (5, 4)
    assert not part.run(expect=arrays).errors


def test_made_up_weights_go_with_the_arrays(source):
    for file in source.glob("*.dat"):
        file.unlink()
    part = extracted(source, "--from", "first", "--to", "second", "--seed", "3")
    whole = nnef_lsp.load(source).run(seed=3, keep=["second"])
    run = part.run({"first": edges(part)["first"]})
    np.testing.assert_array_equal(run.outputs["second"], whole.kept["second"])


def test_an_input_of_tracts_has_its_exact_type_and_its_symbols(tmp_path):
    text = graph(["S", 4], "half = tract_core_cast(x, to = 'f16'); y = abs(half)", TRACT).replace("'S'", "S")
    part = extracted(write_model(tmp_path / "model", text), "--from", "half", "--to", "y", "--seed", "0")
    assert (part.symbols, edges(part)["half"].dtype) == (("S",), np.float16)
    assert part.run().outputs["y"].dtype == np.float16


def test_a_symbol_that_tract_could_not_work_out_gets_its_size(tmp_path):
    body = (
        "short = max_pool(x, size = [1, 1, 2], stride = [1, 1, 2], padding = [(0, 0), (0, 0), (0, 0)]); y = abs(short)"
    )
    source = write_model(tmp_path / "model", graph([1, 1, "S"], body, TRACT).replace("'S'", "S"))
    model = nnef_lsp.load(source)
    assert "cannot work out `S`" in model.extract(tmp_path / "free", from_=["short"], to=["y"]).notes[-1]
    model.extract(tmp_path / "bound", from_=["short"], to=["y"], inputs={"x": np.ones((1, 1, 6))})
    assert nnef_lsp.load(tmp_path / "bound").inputs["short"].shape == (1, 1, 3)


def test_one_result_of_a_statement_can_be_an_input(tmp_path):
    source = write_model(tmp_path / "model", graph([4], "[a, c] = split(x, axis = 0, ratios = [1, 1]); y = sub(a, c)"))
    part = extracted(source, "--from", "a", "--to", "y")
    assert part.run({"x": [1, 2, 3, 4], "a": [0, 0]}).outputs["y"].tolist() == [-3, -4]


def test_a_name_that_is_assigned_again(tmp_path):
    body = "m = abs(x); one = add(m, 1.0); m = neg(one); y = add(m, 2.0)"
    model = nnef_lsp.load(write_model(tmp_path / "model", graph([1], body, TRACT)))
    model.extract(tmp_path / "early", from_=["m"], to=["one"])
    assert nnef_lsp.load(tmp_path / "early").run({"m": [5]}).outputs["one"] == 6
    model.extract(tmp_path / "first", to=["m@8"])
    assert nnef_lsp.load(tmp_path / "first").run({"x": [-5]}).outputs["m"] == 5
    with pytest.raises(nnef_lsp.NnefError, match="assigns `m` again"):
        model.extract(tmp_path / "both", to=["m@8", "y"])


def test_a_part_that_fails_still_gets_its_inputs(tmp_path):
    body = "far = add(x, 9.0); at = cast<integer>(far); y = gather(w[3], at)"
    part = extracted(write_model(tmp_path / "model", graph([2], body)), "--from", "at", "--to", "y", "--seed", "0")
    assert [each.code for each in part.run(edges(part)).errors] == ["index-out-of-range"]


def test_only_the_parts_own_errors_stand_in_its_way(tmp_path):
    source = write_model(tmp_path / "model", graph([2], "good = abs(x); y = rleu(good)"))
    assert [each["line"] for each in diagnostics("extract", source, "-o", tmp_path / "part", "--to", "y")] == [8]
    assert sorted(edges(extracted(source, "--to", "good", "--seed", "0"))) == ["good", "x"]


@pytest.mark.parametrize("broken", ["variable(shape = [2])", "conv(good)", "gather(good, absent)"])
def test_an_archive_with_a_broken_statement_after_the_part(tmp_path, broken):
    folder = write_model(tmp_path / "model", graph([2], f"good = add(x, w[2]); bad = {broken}; y = add(good, bad)"))
    archive = Path(shutil.make_archive(tmp_path / "model.nnef", "gztar", folder))
    assert sorted(edges(extracted(archive, "--to", "good", "--seed", "0"))) == ["good", "x"]


def test_a_file_as_people_save_it(source):
    text = (source / "graph.nnef").read_text().replace("    ", "\t").replace("\n", " # é\r\n").rstrip()
    (source / "graph.nnef").write_bytes(text.replace("[N, 4] # é", "[N, 4]").encode("utf-8-sig"))
    assert list(extracted(source, "--from", "second", "--to", "third").tensors) == ["second", "third"]


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (["--to", "secnd"], "did you mean `second`"),
        (["--from", "third", "--to", "second"], "nothing in the part reads `third`"),
        (["--from", "second", "--to", "second"], "both start and end"),
        (["--to", "y", "--inputs", "missing.npz"], "cannot be read"),
    ],
)
def test_a_refusal_writes_nothing(source, tmp_path, options, said):
    status, printed = command("extract", source, "-o", tmp_path / "part", *options)
    assert (status, said in printed, list(tmp_path.iterdir())) == (2, True, [source])


def test_the_model_itself_is_never_written_over(source):
    assert command("extract", source, "-o", source, "--to", "first")[0] == 2


def test_keep_takes_patterns(source):
    model = nnef_lsp.load(source)
    assert list(model.run(keep=["*d", "f?rst"]).kept) == ["second", "third", "first"]
    with pytest.raises(nnef_lsp.NnefError, match=r"no tensor `z\*`"):
        model.run(keep=["z*"])


@pytest.fixture
def layered(tmp_path):
    lines, state = ["version 1.0;", "graph g( x ) -> ( y )", "{", "x = external(shape = [2, 4]);"], "x"
    for at in range(3):
        lines.append(f"w{at} = variable(shape = [4, 4], label = 'layer.{at}.weight');")
        lines.append(f"_{at}__linear0 = linear({state}, w{at});")
        lines.append(f"_{at}__add0 = add(_{at}__linear0, {state});")
        state = f"_{at}__add0"
    (tmp_path / "graph.nnef").write_text("\n".join([*lines, f"y = neg({state});", "}"]))
    return tmp_path / "graph.nnef"


@pytest.mark.parametrize(
    ("start", "end", "input", "output"),
    [
        ("layer.1", "layer.1", "_0__add0", "_1__add0"),
        ("layer.0", "layer.1", "x", "_1__add0"),
        ("layer.2", "y", "_1__add0", "y"),
        ("layer", "layer", "x", "_2__add0"),
    ],
)
def test_a_block_stands_for_its_inputs_or_its_results(layered, tmp_path_factory, start, end, input, output):
    folder = tmp_path_factory.mktemp("part")
    nnef_lsp.load(layered).extract(folder, from_=[start], to=[end])
    part = nnef_lsp.load(folder)
    assert (list(part.inputs), list(part.outputs)) == ([input], [output])


def test_the_results_of_a_block_can_be_kept(layered):
    assert list(nnef_lsp.load(layered).run(keep=["layer.1"]).kept) == ["_1__add0"]


def test_a_misspelt_block_gets_a_suggestion(layered, tmp_path_factory):
    model, says = nnef_lsp.load(layered), "no tensor `layers.1`.*did you mean `layer.1`"
    with pytest.raises(nnef_lsp.NnefError, match=says):
        model.run(keep=["layers.1"])
    with pytest.raises(nnef_lsp.NnefError, match=says):
        model.extract(tmp_path_factory.mktemp("part"), to=["layers.1"])
