"""An export that was killed does not stand in the way of the next one."""

import subprocess
import sys

import pytest

from tests.container.files import floats, write, write_folder
from tests.export.models import command

GRAPH = b"""version 1.0;
graph g( x ) -> ( y )
{
    x = external(shape = [2]);
    w = variable(shape = [2], label = 'layer/w');
    y = add(x, w);
}
"""
WHOLE = ["graph.nnef", "layer", "layer/w.dat"]
# The process ends without cleaning up, just before it would move the file or folder of a given name.
DYING = """
import os, sys
from nnef_lsp._cli.main import main

def die(event, arguments):
    if event == "os.rename" and os.path.basename(arguments[1]) == sys.argv[1]:
        os._exit(9)

sys.addaudithook(die)
main(sys.argv[2:])
"""


def listing(folder):
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*"))


@pytest.fixture
def source(tmp_path):
    return write_folder(tmp_path / "source", {"graph.nnef": GRAPH, "layer/w.dat": floats(1, 2)})


@pytest.fixture
def out(tmp_path):
    (tmp_path / "out").mkdir()
    return tmp_path / "out"


def kill_export(source, out, before):
    arguments = [sys.executable, "-c", DYING, before, "export", source, "-o", out]
    assert subprocess.run(arguments, timeout=300, check=False).returncode == 9


@pytest.mark.parametrize("before", ["layer", "graph.nnef"])
def test_the_retry_succeeds_in_a_folder_that_was_empty(source, out, before):
    kill_export(source, out, before)
    assert command("export", source, "-o", out)[0] == 0
    assert listing(out) == WHOLE


def test_the_retry_clears_up_beside_a_new_folder(source, out):
    kill_export(source, out / "new", "new")
    assert command("export", source, "-o", out / "new")[0] == 0
    assert listing(out) == ["new", *(f"new/{name}" for name in WHOLE)]


@pytest.mark.parametrize("name", ["notes.txt", "layer/notes.txt", "layer/w.dat", ".nnef-lsp-settings/model/mine"])
def test_the_retry_deletes_nothing_once_the_user_has_put_a_file_there(source, out, name):
    kill_export(source, out, "graph.nnef")
    write(out / name, b"mine")
    before = listing(out)
    assert command("export", source, "-o", out)[0] == 2
    assert listing(out) == before
    assert (out / name).read_bytes() == b"mine"
