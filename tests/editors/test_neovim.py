"""The plugin in a headless Neovim, with the real server. The steps are in neovim/scenarios.lua."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.repositories import commit_all, git

ROOT = Path(__file__).resolve().parents[2]
SCENARIOS = Path(__file__).parent / "neovim/scenarios.lua"


@pytest.fixture
def play(neovim, workspace, tmp_path):
    def play(scenario, configuration, path):
        (tmp_path / "init.lua").write_text(configuration)
        homes = {f"XDG_{kind}_HOME": str(tmp_path / kind) for kind in ("CONFIG", "DATA", "STATE", "CACHE")}
        done = subprocess.run(
            [neovim, "--headless", "-n", "-u", tmp_path / "init.lua", "-S", SCENARIOS],
            cwd=workspace,
            env=os.environ | homes | {"SCENARIO": scenario, "PATH": path},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=300,
        )
        assert done.returncode == 0, done.stderr
        assert "scenario passed" in done.stderr
        assert "stack traceback" not in done.stderr

    return play


@pytest.fixture
def repository(tmp_path):
    """The plugin as a plugin manager would clone it."""
    folder = tmp_path / "nnef-lsp"
    for part in ("plugin", "neovim"):
        shutil.copytree(ROOT / part, folder / part)
    git(folder, "init")
    commit_all(folder)
    return folder


@pytest.mark.parametrize("scenario", re.findall(r"^function scenarios\.(\w+)", SCENARIOS.read_text("utf-8"), re.M))
def test_scenario(play, programs, scenario):
    play(scenario, f"vim.opt.runtimepath:prepend([[{ROOT}]])", f"{programs}{os.pathsep}{os.defpath}")


def test_vim_pack_installs_the_plugin(play, programs, repository):
    configuration = f"vim.pack.add({{ [[{repository.as_uri()}]] }}, {{ confirm = false }})"
    play("hover", configuration, f"{programs}{os.pathsep}{os.environ['PATH']}")


def test_the_server_beside_the_plugin_is_used_when_none_is_on_the_path(play, programs, repository):
    (repository / ".venv").mkdir()
    (repository / ".venv/bin").symlink_to(programs)
    play("hover", f"vim.opt.runtimepath:prepend([[{repository}]])", os.defpath)
