"""What holds for a model however it is packed, and what is particular to folders."""

import os
import subprocess
import sys

import pytest

from nnef_lsp._container import ModelError, TextError, escapes, find_models, open_model
from nnef_lsp._lsp.stamps import stamps_of
from tests.container.files import GRAPH, LFS, floats, tar, write, write_folder


@pytest.fixture(params=["folder", "tar", "tgz", "tgz with a folder"])
def model_of(request, tmp_path):
    def build(files):
        files = {**files, "graph.nnef": files.get("graph.nnef", GRAPH)}
        if request.param == "folder":
            return open_model(write_folder(tmp_path / "modèle", files))
        prefix = "m/" if "folder" in request.param else "./"
        members = {prefix + name: content for name, content in files.items()}
        return open_model(write(tmp_path / "any name", tar(members, compressed=request.param != "tar")))

    return build


def test_text_keeps_its_line_ends_and_loses_its_byte_order_mark(model_of):
    model = model_of({"graph.nnef": "\ufeff# é\r\nversion 1.0;".encode(), "graph.quant": b"# q\r\n"})
    assert (model.graph_text(), model.quant_text()) == ("# é\r\nversion 1.0;", "# q\r\n")


def test_text_that_is_not_utf8_is_located(model_of):
    model = model_of({"graph.nnef": "\ufeffversion 1.0;\r\n# é ".encode() + b"\xe9t"})
    with pytest.raises(TextError, match="not UTF-8") as caught:
        model.graph_text()
    assert (caught.value.file, caught.value.line, caught.value.column) == (model.graph_name, 1, 4)


def test_labels_find_their_files(model_of, request):
    if os.name == "nt" and request.node.callspec.id == "folder":
        pytest.skip("a file's name cannot have `:` or a backslash on Windows")
    inventory = model_of({"Conv/w.0.dat": floats(1), "a:b.dat": floats(2), "p\\q.dat": floats(3)}).scan()
    for label in ["Conv/w.0", "/Conv/w.0", "conv/W.0", "Conv\\w.0", "x/../Conv/w.0"]:
        assert inventory.tensor(label).items == (1.0,)
    assert inventory.tensor("a:b").items == (2.0,)
    assert inventory.tensor("p\\q").items == (3.0,)
    for label in ["Conv/w", "", "../Conv/w.0", "a\0b", "n" * 5000, "\ud800"]:
        assert inventory.tensor(label) is None
        assert inventory.submodel(label) is None
        assert inventory.resource(label) is None
    assert inventory.has_tensors
    assert inventory.problems == ()


def test_tensors_are_read_once_each(model_of):
    large = floats(*range(1000))
    model = model_of({"a.dat": floats(1), "b.dat": large, "pointer.dat": LFS})
    read = sorted((label, bytes(data)) for label, _, data in model.read_tensors(["b", "a", "/a", "a"]))
    assert read == [("/a", floats(1)[128:]), ("a", floats(1)[128:]), ("b", large[128:])]
    for label, words in [("c", "`c.dat` is missing"), ("pointer", "Git LFS"), ("../a", "leads out")]:
        with pytest.raises(ModelError, match=words):
            list(model.read_tensors([label]))


def test_submodels_resources_and_libraries(model_of):
    packed = tar({"w.dat": floats(2), "graph.nnef": b"# packed"}, compressed=True)
    model = model_of(
        {"inner/graph.nnef": b"# inner", "inner/w.dat": floats(1), "packed.nnef.tgz": packed}
        | {"sizes.json": b'{"width": 3}', "bad.json": b"{", "ops.nnef": b"# ops", "latin.nnef": b"\xe9"}
    )
    inventory = model.scan()
    assert model.graph_text() == GRAPH.decode()
    assert not inventory.has_tensors
    for label, value in [("inner", 1), ("packed", 2)]:
        submodel = inventory.submodel(label)
        assert submodel.graph_text() == f"# {label}"
        assert [bytes(data) for _, _, data in submodel.read_tensors(["w"])] == [floats(value)[128:]]
    assert inventory.submodel(".") is None
    assert (inventory.resource("sizes"), inventory.resource("bad")) == ({"width": 3}, None)
    assert model.libraries() == {"ops.nnef": "# ops"}


def test_the_stamp_follows_the_files(model_of):
    model = model_of({"deep/w.dat": floats(1)})
    before = stamps_of(model.path, is_archive=model.is_archive)
    model.scan().tensor("deep/w")
    assert stamps_of(model.path, is_archive=model.is_archive) == before
    model_of({"deep/w.dat": floats(*range(3000))})
    assert stamps_of(model.path, is_archive=model.is_archive).data != before.data


def test_which_labels_escape():
    assert all(map(escapes, ["../w", "a/../../w", "..\\w", "/../w", "C:\\w"]))
    assert not any(map(escapes, ["w", "/a/w", "a/../w", "..w", "a:0", ".."]))


@pytest.mark.skipif(os.name != "posix", reason="needs links and pipes")
def test_links_stay_inside_and_pipes_are_not_opened(tmp_path):
    write_folder(tmp_path, {"m/graph.nnef": GRAPH, "m/w.dat": floats(1), "m2/w.dat": floats(2), "m2/a.json": b"1"})
    write(tmp_path / "m2/graph.nnef", GRAPH)
    for name, target in [("in.dat", "w.dat"), ("out.dat", "../m2/w.dat"), ("far", "../m2"), ("o.nnef", "far/a.json")]:
        (tmp_path / "m" / name).symlink_to(target)
    os.mkfifo(tmp_path / "m/pipe.dat")
    model = open_model(tmp_path / "m")
    inventory = model.scan()
    assert inventory.tensor("in").items == (1.0,)
    assert inventory.tensor("out").outside
    assert inventory.tensor("far/w").outside
    assert (inventory.submodel("far"), inventory.resource("far/a"), model.libraries()) == (None, None, {})
    assert "not a regular file" in inventory.tensor("pipe").problem


def test_a_loose_file_has_no_quantization_and_does_not_own_other_models(tmp_path):
    write_folder(tmp_path, {"net.txt": GRAPH, "graph.quant": b"", "other/w.dat": floats(1), "notes.dat": b"text"})
    model = open_model(tmp_path / "net.txt")
    assert model.quant_text() is None
    assert not model.scan().has_tensors


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [("m.tgz", LFS, "Git LFS"), ("w.dat", floats(1), "is a tensor file"), ("m.tar", b"<html>", "not a tar")],
    ids=["pointer", "tensor", "page"],
)
def test_what_is_no_model_is_named(tmp_path, name, content, words):
    with pytest.raises(ModelError, match=words):
        open_model(write(tmp_path / name, content))


def test_missing_paths(tmp_path):
    with pytest.raises(ModelError, match=r"no such file|file not found|cannot find the file"):
        open_model(tmp_path / "absent")
    with pytest.raises(ModelError, match=r"has no `graph\.nnef`"):
        open_model(tmp_path)


def test_finding_models(tmp_path):
    caller = b"y = tract_core_submodel(x, label = 'part'); z = tract_core_submodel(y, label = \"packed\");"
    names = ["a/part/graph.nnef", "a/packed.nnef.tgz", "a/own/graph.nnef", ".git/graph.nnef", "lib/ops.nnef"]
    write_folder(tmp_path, dict.fromkeys([*names, "b.nnef.tar", "source.tar.gz"], b"") | {"a/graph.nnef": caller})
    found = find_models([tmp_path, tmp_path / "a/graph.nnef", tmp_path / "absent"])
    expected = ["b.nnef.tar", "a", "a/own", "lib/ops.nnef", "absent"]
    assert [path.relative_to(tmp_path).as_posix() for path in found] == expected


def test_a_folder_needs_neither_numpy_nor_tarfile(tmp_path):
    write_folder(tmp_path, {"graph.nnef": GRAPH, "w.dat": floats(1)})
    script = (
        "import sys; from nnef_lsp._container import open_model; open_model(sys.argv[1]).scan().tensor('w').items;"
        "assert not {'numpy', 'tarfile', 'gzip'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, tmp_path], check=True)
