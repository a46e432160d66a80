import pytest

from tests.export.peers import Peer


@pytest.fixture(scope="session")
def peer():
    pytest.importorskip("nnef")
    pytest.importorskip("tract")
    started = Peer()
    yield started
    started.close()
