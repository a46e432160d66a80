"""The files around a graph. The client here cannot watch files, unless a test says so."""

import os

import pytest

from nnef_lsp._lsp.stamps import stamps_of
from tests.container.files import tar
from tests.lsp.client import Refused, codes
from tests.lsp.models import NET, QUANT, archive, tensor_file
from tests.tract.test_submodels import BROKEN, SOUND, calling

LIBRARY = "fragment outer(x: tensor<scalar>) -> (y: tensor<scalar>) { y = inner(x); }\n"


def test_changes_on_disk_are_noticed_without_events(client, uri, tmp_path):
    (tmp_path / "w.dat").write_bytes(tensor_file(4, 3, 3, 3))
    assert client.open(uri, NET) == []
    client.save(tmp_path / "w.dat", tensor_file(4, 3, 1, 1))
    assert codes(client.diagnostics(uri, bool)) == ["tensor-file-mismatch"]


def test_graph_quant_on_disk(client, uri, tmp_path):
    path = tmp_path / "graph.quant"
    client.open(uri, NET)
    client.save_and_tell(path, QUANT.replace('"c"', '"gone"'))
    assert "gone" in client.diagnostics(path.as_uri())[0]["message"]
    client.save_and_tell(path, b"\xff")
    assert client.diagnostics(path.as_uri()) == []
    assert "not UTF-8" in client.diagnostics(uri, bool)[0]["message"]


def test_a_sibling_library(client, tmp_path):
    uri, sibling = (tmp_path / "outer.nnef").as_uri(), tmp_path / "inner.nnef"
    assert codes(client.open(uri, LIBRARY)) == ["unknown-operation"]
    text = "# 😀\nfragment inner(x: tensor<scalar>) -> (y: tensor<scalar>) { y = x; }\n"
    client.save_and_tell(sibling, text)
    assert client.diagnostics(uri) == []
    [found] = client.ask("definition", uri, "|inner")
    assert (found["uri"], client.covered(text, found["range"])) == (sibling.as_uri(), "inner")


def test_saving_the_graph_or_a_file_of_another_kind_changes_no_data(tmp_path):
    path = tmp_path / "graph.nnef"
    before = stamps_of(path, is_archive=False)
    path.write_text(NET)
    (tmp_path / "notes.txt").write_text("")
    assert stamps_of(path, is_archive=False)._replace(graph=before.graph) == before
    (tmp_path / "w.dat").write_bytes(b"")
    assert stamps_of(path, is_archive=False).data != before.data


def test_a_client_that_can_watch_is_asked_to(silent_client):
    assert [each["method"] for each in silent_client.registered] == ["workspace/didChangeWatchedFiles"]


def open_archive(client, path):
    text = client.request("nnef/archiveText", {"uri": path.as_uri()})["text"]
    uri = path.as_uri().replace("file://", "nnef-archive:") + "/graph.nnef"
    return uri, client.open(uri, text)


def passes(client):
    """Each pass over an archive asks for a progress bar."""
    return sum(each.get("method") == "window/workDoneProgress/create" for each in client.unread)


def test_an_archive_is_shown_first_and_checked_once(client, tmp_path):
    path = tmp_path / "modèle 1.nnef.tgz"
    members = {"graph.nnef": NET.encode(), "large.bin": os.urandom(6 << 20), "w.dat": tensor_file(4, 3, 1, 1)}
    path.write_bytes(archive(members))
    uri, at_first = open_archive(client, path)
    assert at_first == []
    assert codes(client.diagnostics(uri)) == ["tensor-file-mismatch"]
    client.close(uri)
    assert codes(open_archive(client, path)[1] or client.diagnostics(uri)) == ["tensor-file-mismatch"]
    assert passes(client) == 2
    with pytest.raises(Refused, match="unpack"):
        client.ask("rename", uri, "|c = ", newName="d")

    mended = {"w.dat": tensor_file(4, 3, 3, 3), "graph.quant": b'"gone": ' + QUANT[5:].encode()}
    client.save_and_tell(path, archive(members | mended))
    [found] = client.diagnostics(uri, lambda items: "tensor-file-mismatch" not in codes(items) and items)
    assert found["message"].startswith("graph.quant, line 1: ")

    client.save_and_tell(path, archive({"graph.nnef": NET.replace("relu", "tanh").encode()}))
    assert client.diagnostics(uri, lambda items: any("open it again" in item["message"] for item in items))
    client.replace(uri, "relu", "tanh")
    assert client.diagnostics(uri, lambda items: not items) == []


def test_an_archive_that_cannot_be_read(client, tmp_path):
    path = tmp_path / "empty.nnef.tgz"
    path.write_bytes(archive({"notes.txt": b""}))
    with pytest.raises(Refused, match=r"has no `graph\.nnef`"):
        open_archive(client, path)


def test_a_client_that_never_makes_a_progress_bar_still_gets_its_archive(silent_client, tmp_path):
    path = tmp_path / "model.nnef.tgz"
    path.write_bytes(archive({"graph.nnef": NET.encode(), "w.dat": tensor_file(4, 3, 1, 1)}))
    uri, found = open_archive(silent_client, path)
    assert codes(found or silent_client.diagnostics(uri)) == ["tensor-file-mismatch"]
    assert not [each for each in silent_client.unread if each.get("method") == "$/progress"]


def test_closing_an_archive_clears_its_errors(client, tmp_path):
    path = tmp_path / "model.nnef.tgz"
    path.write_bytes(archive({"graph.nnef": NET.encode(), "w.dat": tensor_file(4, 3, 1, 1)}))
    uri, found = open_archive(client, path)
    assert codes(found or client.diagnostics(uri)) == ["tensor-file-mismatch"]
    client.close(uri)
    assert client.diagnostics(uri) == []


def test_an_error_in_a_submodel_links_to_its_file_and_follows_it(client, uri, tmp_path):
    inner = tmp_path / "inner" / "graph.nnef"
    inner.parent.mkdir()
    inner.write_bytes(BROKEN)
    [error] = client.open(uri, calling("inner").decode())
    [place] = error["relatedInformation"]
    assert (place["location"]["uri"], place["location"]["range"]["start"]["line"]) == (inner.as_uri(), 10)
    client.save_and_tell(inner, SOUND)
    assert client.diagnostics(uri, lambda found: not found) == []


def test_an_error_in_a_packed_submodel_is_quoted(client, uri, tmp_path):
    (tmp_path / "inner.nnef.tar").write_bytes(tar({"graph.nnef": BROKEN}))
    [error] = client.open(uri, calling("inner").decode())
    [place] = error["relatedInformation"]
    assert place["message"].endswith("inner.nnef.tar/graph.nnef:11: the error is here: y = reshape(x, shape = [7]);")
