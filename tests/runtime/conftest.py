import pytest


@pytest.fixture
def bench(tmp_path, capsys):
    from tests.runtime.models import Bench

    return Bench(tmp_path, capsys)
