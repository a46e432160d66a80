"""Starting a server takes longer than any test, so the tests share one for each kind of client."""

import pytest

from tests.lsp.client import RICH, Client

WATCHING = {"didChangeWatchedFiles": {"dynamicRegistration": True}, "configuration": True}


@pytest.fixture(scope="session")
def workspace(tmp_path_factory):
    return tmp_path_factory.mktemp("workspace")


@pytest.fixture(scope="session")
def clients(workspace):
    with Client() as usual, Client() as bare, Client(answers=False) as silent:
        usual.initialize(initializationOptions={"status": True})
        bare.capabilities = bare.request("initialize", {"capabilities": {}})["capabilities"]
        bare.notify("initialized", {})
        silent.initialize(RICH | {"workspace": RICH["workspace"] | WATCHING}, "utf-8", rootUri=workspace.as_uri())
        silent.registered = silent.sent("client/registerCapability")["registrations"]
        yield {"usual": usual, "bare": bare, "silent": silent}


def lent(client):
    """Its server must log no failure."""
    logged = client.log
    yield client
    for uri in list(client.texts):
        client.close(uri)
    client.request("workspace/symbol", {"query": ""})
    client.unread.clear()
    assert client.log == logged


@pytest.fixture
def client(clients):
    yield from lent(clients["usual"])


@pytest.fixture
def bare_client(clients):
    """It declares no capability, no root and no option."""
    yield from lent(clients["bare"])


@pytest.fixture
def silent_client(clients):
    """It has a workspace and counts in UTF-8. It offers much, but answers no request of the server's."""
    yield from lent(clients["silent"])


@pytest.fixture
def uri(tmp_path):
    return (tmp_path / "graph.nnef").as_uri()
