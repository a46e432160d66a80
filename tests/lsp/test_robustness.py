"""Odd URIs, and the end of the client's process."""

import asyncio
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from nnef_lsp._dims import Allowance
from nnef_lsp._lsp.server import _in_thread
from tests.lsp.client import SECONDS, Client, codes
from tests.lsp.models import NET, QUANT

ODD_URIS = [
    "file:///",
    "file:",
    "file://",
    "file:graph.nnef",
    "file://[bad/graph.nnef",
    "other://[bad/graph.nnef",
    "git:/model/graph.nnef?%7B%22ref%22",
    "",
    "FOLDER",
    "FOLDER/",
    "FOLDER/..",
    "FOLDER/a%00b/graph.nnef",
    "FOLDER/%00.nnef",
    "FOLDER/%zz%/graph.nnef",
    "FOLDER/%ff/graph.nnef",
    "FOLDER/\ud800/graph.nnef",
    pytest.param(f"FOLDER/{'n' * 5000}/graph.nnef", id="too long"),
    "nnef-archive:",
    "nnef-archive:/graph.nnef",
    "nnef-archive:/a%00.tgz/graph.nnef",
]


@pytest.mark.parametrize("odd", ODD_URIS, ids=ascii)
def test_a_document_with_an_odd_uri_is_served(client, tmp_path, odd):
    """The fixture fails if anything is logged."""
    (tmp_path / "model").mkdir()
    uri = odd.replace("FOLDER", (tmp_path / "model").as_uri())
    assert codes(client.open(uri, NET.replace("relu", "rleu"))) == ["unknown-operation"]
    assert client.ask("definition", uri, "|conv(")
    assert client.ask("documentLink", uri) == []
    assert client.ask("rename", uri, "|c = ", newName="d")["changes"][uri]
    if uri.endswith("graph.nnef"):
        client.close(uri)
        assert client.open(uri.replace("graph.nnef", "graph.quant"), QUANT) == []


@pytest.mark.parametrize("root", ["file://[bad", "file:///a%00b"])
def test_an_odd_root(root):
    with Client() as client:
        assert client.initialize(rootUri=root).request("workspace/symbol", {"query": ""}) == []
        assert client.log == ""


def editor():
    """A process that ends when its input does."""
    return subprocess.Popen([sys.executable, "-c", "import sys; sys.stdin.read()"], stdin=subprocess.PIPE)


def test_the_server_ends_with_its_client_unless_it_never_saw_it(uri):
    with Client() as watching, Client() as contained:
        contained.initialize(processId=2**31 - 4)
        with editor() as process:
            assert watching.initialize(processId=process.pid).open(uri, NET) == []
        assert process.returncode == 0
        assert watching.process.wait(SECONDS) == 1
        assert contained.open(uri, NET) == []
        assert watching.log == contained.log == ""


def test_work_that_raises_stop_iteration_fails_and_does_not_hang():
    async def awaited():
        with ThreadPoolExecutor(1) as threads:
            await asyncio.wait_for(_in_thread(threads, lambda: next(iter(())), Allowance()), 10)

    with pytest.raises(RuntimeError, match="StopIteration"):
        asyncio.run(awaited())
