import pytest

from tests.lsp.client import Client


@pytest.fixture(scope="session")
def shared_client():
    with Client() as client:
        yield client.initialize(initializationOptions={"status": True})


@pytest.fixture
def client(shared_client):
    """One server for most tests, as starting takes longer than any of them. It must log no failure."""
    logged = shared_client.log
    yield shared_client
    for uri in list(shared_client.texts):
        shared_client.close(uri)
    shared_client.request("workspace/symbol", {"query": ""})
    shared_client.unread.clear()
    assert shared_client.log == logged


@pytest.fixture
def uri(tmp_path):
    return (tmp_path / "graph.nnef").as_uri()
