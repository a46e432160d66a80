import pytest

from tests.runtime.models import Bench


@pytest.fixture
def bench(tmp_path, capsys):
    return Bench(tmp_path, capsys)
