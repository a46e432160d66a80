"""An error inside a submodel is an error of the line that calls it, and leads to the place inside."""

import re

import pytest

import nnef_lsp
from nnef_lsp._ops.releases import RELEASES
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


def plain(shape, body, head=""):
    """Every release loads this as a submodel, since it declares no registry."""
    return f"version 1.0;\n{head}\ngraph g( x ) -> ( y ) {{ x = external(shape = {shape}); {body} }}".encode()


SYMBOL = "extension tract_symbol S;"
NEGATED = plain("[2, 3]", "y = neg(x);")
CALLS = {
    "fits": (calling("inner"), NEGATED, ()),
    "symbols": (calling("inner"), plain("[S, 3]", "y = neg(x);", SYMBOL), ()),
    "one symbol twice": (calling("inner"), plain("[S, S]", "y = neg(x);", SYMBOL), RELEASES),
    "extent": (calling("inner"), plain("[2, 4]", "y = neg(x);"), RELEASES),
    "rank": (calling("inner"), plain("[2, 3, 1]", "y = neg(x);"), RELEASES),
    "type": (calling("inner").replace(b"f32", b"i64"), NEGATED, RELEASES),
    "count": (calling("inner").replace(b"submodel(x", b"submodel([x, x]"), NEGATED, RELEASES),
    "new operation": (calling("inner"), plain("[2, 3]", "y = copy(x);"), ("0.21", "0.22")),
    "core": (
        calling("inner"),
        plain("[2, 3]", "y = neg(x);", "extension tract_registry tract_core;"),
        ("0.21", "0.22"),
    ),
    "onnx": (calling("inner"), plain("[2, 3]", "y = neg(x);", "extension tract_registry tract_onnx;"), RELEASES),
}


@pytest.mark.parametrize(("outer", "inner", "refused_by"), CALLS.values(), ids=CALLS)
def test_each_release_refuses_what_we_say(tmp_path, tract, outer, inner, refused_by):
    outer = re.sub(rb"extension tract_registry (?!tract_core).*", b"", outer)
    write_folder(tmp_path, {"graph.nnef": outer, "inner/graph.nnef": inner})
    tract.assert_agrees(tmp_path, tract.name in refused_by)


def test_a_target_sees_through_fragments_and_levels(tmp_path):
    wrapper = "fragment f( a: tensor<scalar> ) -> ( b: tensor<scalar> ) { b = tract_core_submodel(a, label = 'a'); }"
    middle = plain("[2, 3]", "y = tract_core_submodel(x, label = 'b');", "extension tract_registry tract_core;")
    files = {"a/graph.nnef": middle, "a/b/graph.nnef": plain("[2, 3]", "y = copy(x);")}
    write_folder(tmp_path, {"graph.nnef": graph("x:[2, 3] y = f(x);", wrapper).encode(), **files})
    assert nnef_lsp.load(tmp_path).diagnostics == ()
    messages = [each.message for each in nnef_lsp.load(tmp_path, target="tract").diagnostics]
    assert any(each.startswith("in the submodel `a`, in the submodel `b`, tract 0.21 and 0.22") for each in messages)
