"""No command harms a file that it was not asked to change, and a replaced file stays its owner's."""

import os
import stat
from pathlib import Path

import numpy as np
import pytest

from tests.container.files import floats, tar, write, write_folder

GRAPH = b"""version 1.0;

graph g( x ) -> ( y )
{
    x = external(shape = [2]);
    w = variable(shape = [2], label = 'layer/w');
    y = add(x, w);
}
"""
MODEL = {"graph.nnef": GRAPH, "layer/w.dat": floats(1, 2)}
# It is badly spaced, and has an operator without the extension for it, which `--fix` adds.
UNTIDY = b"version 1.0;\ngraph g(x) -> (y) { x = external(shape = [2]); y = x  +  x; }\n"
REPLACING = {
    "format": ("format", "file.nnef"),
    "fix": ("check", "--fix", "file.nnef"),
    "outputs": ("run", "model", "--outputs", "file.npz"),
}
needs_posix = pytest.mark.skipif(os.name != "posix", reason="needs links, modes and owners")
needs_root = pytest.mark.skipif(os.name != "posix" or os.geteuid() != 0, reason="only root can give a file away")
each_command = pytest.mark.parametrize("command", REPLACING.values(), ids=REPLACING)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def assert_refused(cli, folder, *arguments):
    before = contents(folder)
    done = cli(*arguments)
    assert done.status == 2
    assert contents(folder) == before
    return done


@pytest.fixture
def model(tmp_path):
    return write_folder(tmp_path / "model", MODEL)


@pytest.fixture
def command():
    """The command that replaces `file`, in a test that has no such parameter."""
    return REPLACING["fix"]


@pytest.fixture
def file(tmp_path, model, command):
    return write(tmp_path / command[-1], UNTIDY)


@pytest.mark.parametrize("source", ["model", "model/graph.nnef"])
@pytest.mark.parametrize(
    "name",
    ["graph.nnef", "layer/w.dat", "layer/../graph.nnef", "graph.quant", "layer/W.DAT", "new.safetensors", "a.nnef.tgz"],
)
def test_outputs_neither_replace_nor_add_a_file_of_the_model(cli, model, source, name):
    assert "model" in assert_refused(cli, model, "run", source, "--outputs", f"model/{name}").err


@needs_posix
def test_outputs_do_not_reach_the_model_through_links(cli, model, tmp_path):
    Path("to-graph.npz").symlink_to(model / "graph.nnef")
    Path("to-quant.npz").symlink_to(model / "graph.quant")
    Path("to-folder").symlink_to(model / "layer")
    Path("twin.npz").hardlink_to(model / "graph.nnef")
    (model / "layer/w.dat").rename(model / "blob")
    (model / "layer/w.dat").symlink_to("../blob")
    (model / "later.dat").symlink_to(tmp_path / "later.npz")
    for name in ("to-graph.npz", "to-quant.npz", "to-folder/new.dat", "twin.npz", "model/blob", "later.npz"):
        assert_refused(cli, tmp_path, "run", "model", "--outputs", name)


@pytest.mark.parametrize("name", ["graph.nnef", "w.DAT", "model.nnef.tgz"])
def test_outputs_replace_only_an_npz_under_the_name_of_another_model(cli, model, tmp_path, name):
    other = write_folder(tmp_path / "other", {name: b"Mine."}) / name
    assert_refused(cli, tmp_path, "run", "model", "--outputs", f"other/{name}")
    other.unlink()
    for _ in range(2):
        assert cli("run", "model", "--outputs", f"other/{name}").status == 0


def test_outputs_do_not_replace_an_archive_or_the_settings(cli, tmp_path):
    write_folder(tmp_path, {"model.tar": tar(MODEL), "nnef-lsp.toml": b"# Mine.\n"})
    for name in ("model.tar", "nnef-lsp.toml"):
        assert_refused(cli, tmp_path, "run", "model.tar", "--outputs", name)


@pytest.mark.parametrize("name", ["model/out.npz", "out.dat"])
def test_outputs_may_lie_beside_the_model(cli, model, name):
    assert [cli("run", "model", "--outputs", name).status for _ in range(2)] == [0, 0]
    with np.load(name) as arrays:
        assert arrays.files == ["y"]


@each_command
def test_a_read_only_file_is_refused(cli, file, command):
    file.chmod(0o444)
    assert f"`{file.name}` cannot be written: it is read-only" in assert_refused(cli, file.parent, *command).err


def test_a_read_only_file_is_still_checked(cli, file):
    file.chmod(0o444)
    assert "missing-extension" in cli("check", "--fix", "file.nnef").out
    assert cli("format", "--check", "file.nnef").status == 1


@needs_posix
@each_command
@pytest.mark.parametrize("mode", [0o600, 0o664])
def test_a_replaced_file_keeps_its_mode(cli, file, command, mode):
    file.chmod(mode)
    assert cli(*command).status == 0
    assert file.read_bytes() != UNTIDY
    assert stat.S_IMODE(file.stat().st_mode) == mode


@needs_root
@each_command
@pytest.mark.parametrize("may_give_away", [True, False])
def test_a_replaced_file_keeps_its_owner_and_group(cli, file, command, may_give_away, monkeypatch):
    def refuse(*_):
        raise PermissionError

    os.chown(file, 1234, 5678)
    if not may_give_away:
        monkeypatch.setattr(os, "chown", refuse)
    assert cli(*command).status == 0
    assert file.read_bytes() != UNTIDY
    assert (file.stat().st_uid, file.stat().st_gid) == (1234, 5678)
    assert sorted(os.listdir()) == [file.name, "model"]


@needs_posix
def test_new_outputs_have_the_usual_mode_and_a_device_stays_one(cli, model):
    assert cli("run", "model", "--outputs", "out.npz").status == 0
    assert Path("out.npz").stat().st_mode == (model / "graph.nnef").stat().st_mode
    assert cli("run", "model", "--outputs", os.devnull).status == 0
    assert Path(os.devnull).is_char_device()


@pytest.mark.parametrize("folder", ["model/out", "model/layer/out"])
def test_an_export_inside_its_source_is_written_with_a_note(cli, model, folder):
    result = cli("export", "model", "-o", folder)
    assert (result.status, "inside its source" in result.out + result.err) == (0, True)
    assert Path(folder, "graph.nnef").is_file()


def test_a_loose_graph_is_exported_into_a_folder_beside_it(cli, tmp_path):
    write(tmp_path / "net.nnef", GRAPH)
    assert cli("export", "net.nnef", "-o", "out").status == 0
