import os
from importlib.metadata import version
from pathlib import Path

import pytest

from nnef_lsp._ops.releases import NEWEST, RELEASES
from tests.export.peers import Peer
from tests.tract.real_releases import RealRelease

TOOLS = Path(__file__).parents[2] / ".tools"


@pytest.fixture(scope="session", params=RELEASES)
def tract(request):
    """Each release in turn. The newest is installed with the project, and `.ci/tract-releases` installs the others."""
    pytest.importorskip("tract")
    release = request.param
    packages = next(TOOLS.glob(f"tract-{release}.*"), None)
    if release == NEWEST:
        assert version("tract").startswith(f"{release}.")
    elif packages is None:
        give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        give_up(f"tract {release} is not installed: run `bash .ci/tract-releases`")
    peer = Peer(packages)
    yield RealRelease(release, peer)
    peer.close()
