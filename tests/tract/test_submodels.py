"""An error inside a submodel is an error of the line that calls it, and leads to the place inside."""

import pytest

import nnef_lsp
from tests.container.files import tar, write, write_folder
from tests.tract.harness import graph


def calling(label):
    return graph(f"x:[2, 3] y = C_submodel(x, label = '{label}');").encode()


SOUND = graph("x:[2, 3] y = reshape(x, shape = [6]);").encode()
BROKEN = SOUND.replace(b"[6]", b"[7]")


@pytest.mark.parametrize("is_packed", [False, True], ids=["folder", "archive"])
@pytest.mark.parametrize("inner", ["inner/graph.nnef", "inner.nnef.tar"])
def test_the_error_leads_inside(tmp_path, monkeypatch, is_packed, inner):
    def loaded(name, text):
        files = {"graph.nnef": calling("inner"), inner: tar({"graph.nnef": text}) if inner.endswith("tar") else text}
        if is_packed:
            write(tmp_path / name, tar(files))
        else:
            write_folder(tmp_path / name, files)
        return nnef_lsp.load(name)

    monkeypatch.chdir(tmp_path)
    assert loaded("sound", SOUND).errors == ()
    [error] = loaded("broken", BROKEN).errors
    [place] = error.related
    assert (error.code, error.line, place.line) == ("broken-submodel", 11, 11)
    assert place.file.replace("\\", "/") == f"broken/{inner.removesuffix('/graph.nnef')}/graph.nnef"
    assert "y = reshape(x, shape = [7]);" in str(error)


def test_it_leads_through_each_level(tmp_path):
    write_folder(tmp_path, {"graph.nnef": calling("a"), "a/graph.nnef": calling("b"), "a/b/graph.nnef": BROKEN})
    [error] = nnef_lsp.load(tmp_path).errors
    assert [each.file for each in error.related] == [str(tmp_path / each / "graph.nnef") for each in ("a", "a/b")]


def test_a_submodel_that_cannot_be_read_is_an_error(tmp_path):
    write_folder(tmp_path, {"graph.nnef": calling("inner"), "inner/graph.nnef": b"\xff"})
    assert [each.code for each in nnef_lsp.load(tmp_path).errors] == ["broken-submodel"]
