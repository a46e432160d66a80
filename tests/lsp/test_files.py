"""The files around a graph. The client here cannot watch files, unless a test says so."""

import os

import pytest

from tests.lsp.client import RICH, Client, Refused, codes
from tests.lsp.models import NET, QUANT, tensor_file, write_archive

LIBRARY = "fragment outer(x: tensor<scalar>) -> (y: tensor<scalar>) { y = inner(x); }\n"


def test_changes_on_disk_are_noticed_without_events(client, uri, tmp_path):
    (tmp_path / "w.dat").write_bytes(tensor_file(4, 3, 3, 3))
    assert client.open(uri, NET) == []
    (tmp_path / "w.dat").write_bytes(tensor_file(4, 3, 1, 1))
    assert codes(client.diagnostics(uri, bool)) == ["tensor-file-mismatch"]


def touched(client, path):
    client.notify("workspace/didChangeWatchedFiles", {"changes": [{"uri": path.as_uri(), "type": 2}]})


def test_graph_quant_on_disk(client, uri, tmp_path):
    path = tmp_path / "graph.quant"
    client.open(uri, NET)
    path.write_text(QUANT.replace('"c"', '"gone"'))
    touched(client, path)
    assert "gone" in client.diagnostics(path.as_uri())[0]["message"]
    path.write_bytes(b"\xff")
    touched(client, path)
    assert client.diagnostics(path.as_uri()) == []
    assert "not UTF-8" in client.diagnostics(uri, bool)[0]["message"]


def test_a_sibling_library(client, tmp_path):
    uri, sibling = (tmp_path / "outer.nnef").as_uri(), tmp_path / "inner.nnef"
    assert codes(client.open(uri, LIBRARY)) == ["unknown-operation"]
    text = "# 😀\nfragment inner(x: tensor<scalar>) -> (y: tensor<scalar>) { y = x; }\n"
    sibling.write_text(text, encoding="utf-8")
    touched(client, sibling)
    assert client.diagnostics(uri) == []
    [found] = client.ask("definition", uri, "|inner")
    assert (found["uri"], client.covered(text, found["range"])) == (sibling.as_uri(), "inner")


def test_saving_the_graph_analyses_nothing(client, uri, tmp_path):
    client.open(uri, NET)
    (tmp_path / "graph.nnef").write_text(NET)
    other = tmp_path / "other" / "graph.nnef"
    other.parent.mkdir()
    client.open(other.as_uri(), NET)
    (other.parent / "unused.txt").write_text("")
    touched(client, other)
    (other.parent / "nnef-lsp.toml").write_text("sizes = {N = 2}")
    client.diagnostics(other.as_uri())
    published = [each["params"]["uri"] for each in client.unread if "publish" in each.get("method", "")]
    assert uri not in published


def test_a_client_that_can_watch_is_asked_to():
    with Client() as client:
        client.initialize(RICH | {"workspace": {"didChangeWatchedFiles": {"dynamicRegistration": True}}})
        [registration] = client.sent("client/registerCapability")["registrations"]
        assert registration["method"] == "workspace/didChangeWatchedFiles"


def open_archive(client, path):
    text = client.request("nnef/archiveText", {"uri": path.as_uri()})["text"]
    uri = path.as_uri().replace("file://", "nnef-archive:") + "/graph.nnef"
    return uri, client.open(uri, text)


def titles(client):
    values = [each["params"]["value"] for each in client.unread if each.get("method") == "$/progress"]
    return [value["title"] for value in values if value["kind"] == "begin"]


def test_an_archive_is_shown_first_and_checked_once(client, tmp_path):
    path = tmp_path / "modèle 1.nnef.tgz"
    members = {"graph.nnef": NET.encode(), "large.bin": os.urandom(6 << 20), "w.dat": tensor_file(4, 3, 1, 1)}
    write_archive(path, members)
    uri, at_first = open_archive(client, path)
    assert at_first == []
    assert codes(client.diagnostics(uri)) == ["tensor-file-mismatch"]
    client.close(uri)
    assert codes(open_archive(client, path)[1] or client.diagnostics(uri)) == ["tensor-file-mismatch"]
    assert titles(client) == ["Opening modèle 1.nnef.tgz", "Checking modèle 1.nnef.tgz"]
    with pytest.raises(Refused, match="unpack"):
        client.ask("rename", uri, "|c = ", newName="d")

    write_archive(path, members | {"w.dat": tensor_file(4, 3, 3, 3), "graph.quant": b'"gone": ' + QUANT[5:].encode()})
    touched(client, path)
    [found] = client.diagnostics(uri, lambda items: "tensor-file-mismatch" not in codes(items) and items)
    assert found["message"].startswith("graph.quant, line 1: ")

    write_archive(path, {"graph.nnef": NET.replace("relu", "tanh").encode()})
    touched(client, path)
    assert client.diagnostics(uri, lambda items: any("open it again" in item["message"] for item in items))


def test_an_archive_that_cannot_be_read(client, tmp_path):
    path = tmp_path / "empty.nnef.tgz"
    write_archive(path, {"notes.txt": b""})
    with pytest.raises(Refused, match=r"has no `graph\.nnef`"):
        open_archive(client, path)
