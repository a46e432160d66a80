"""Hover shows what a weight's file holds, and no other request waits for the reading."""

import gzip
import sys
import time

import numpy as np
import pytest

from nnef_lsp._container.arrays import encode
from tests.lsp.client import SECONDS, Client
from tests.lsp.models import NET, archive

RAMP = np.arange(108, dtype=np.float32).reshape(4, 3, 3, 3)
OF_RAMP = "Stored values: from 0 to 107, mean 53.5, no NaN\n\nFirst items: `0, 1, 2, 3, 4, 5, 6, 7, …`"
WAITING = "being read"


def settled_hover(client, uri, marked="|w = "):
    """An archive is scanned, and a file is read, some time after the graph is opened."""
    deadline = time.monotonic() + SECONDS
    while WAITING in (text := client.hover(uri, marked)) or "File" not in text:
        assert time.monotonic() < deadline, text
        time.sleep(0.02)
    return text


def test_the_values_follow_a_file_that_is_replaced(client, uri, tmp_path):
    (tmp_path / "w.dat").write_bytes(encode(RAMP))
    client.open(uri, NET)
    for place in ("|w = ", "x, |w,", "'|w'"):
        assert OF_RAMP in settled_hover(client, uri, place)
    client.save(tmp_path / "w.dat", encode(np.where(RAMP < 2, np.nan, -RAMP).astype(np.float32)))
    assert "NaN in 2 of 108 items, the others from -107 to -2" in settled_hover(client, uri)


def plain_tar(members):
    return gzip.decompress(archive(members))


def in_a_bundle():
    """The library does not load under Wine."""
    save = pytest.importorskip("safetensors.numpy", exc_type=ImportError).save
    return {"all.safetensors": save({"a": -RAMP, "w": RAMP})}


@pytest.mark.parametrize(
    ("name", "pack", "weights"),
    [
        ("net.nnef.tgz", archive, lambda: {"w.dat": encode(RAMP)}),
        ("net.nnef.tar", plain_tar, in_a_bundle),
    ],
    ids=["gzipped", "safetensors"],
)
def test_in_an_archive(client, tmp_path, name, pack, weights):
    (tmp_path / name).write_bytes(pack({"graph.nnef": NET.encode(), **weights()}))
    uri = (tmp_path / name / "graph.nnef").as_uri().replace("file://", "nnef-archive:")
    client.open(uri, NET)
    assert OF_RAMP in settled_hover(client, uri)


HELD_READER = """
import pathlib, sys, time
sys.stdin.readline()
while not pathlib.Path(sys.argv[1]).exists():
    time.sleep(0.01)
"""
SERVER = f"""
import sys
from nnef_lsp._lsp import main, weights
weights.WORKER = (sys.executable, "-c", {HELD_READER!r}, sys.argv[1])
weights.SECONDS_OF_PATIENCE = 0
main.serve()
"""


def test_edits_go_on_during_a_reading_and_its_failure_is_told(uri, tmp_path):
    (tmp_path / "w.dat").write_bytes(encode(RAMP))
    with Client((sys.executable, "-c", SERVER, str(tmp_path / "gate"))) as client:
        client.initialize().open(uri, NET)
        assert WAITING in client.hover(uri, "|w = ")
        assert client.replace(uri, "relu", "exp") == []
        assert WAITING in client.hover(uri, "|w = ")
        (tmp_path / "gate").touch()
        assert "cannot be read: the process that reads them ended" in settled_hover(client, uri)
        assert client.log == ""
