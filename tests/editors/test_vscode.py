"""The packaged extension in VS Code, with the real server. The steps are in vscode/."""

import subprocess
from pathlib import Path

import pytest

PLAY = Path(__file__).parent / "vscode/play.mjs"


@pytest.mark.xdist_group("one editor at a time")
@pytest.mark.parametrize("scenario", ["editing", "blocks", "snippets", "archive", "graph", "install", "trust", "paths"])
def test_scenario(node_of_vscode, workspace, programs, tmp_path, scenario):
    command = [node_of_vscode, PLAY, scenario, tmp_path / "vscode", workspace, programs]
    with subprocess.Popen(
        command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    ) as player:
        try:
            output = player.communicate(timeout=600)[0].decode()
        finally:
            # Not a kill, which would leave the editor and the browser running.
            player.terminate()
    assert player.returncode == 0, output
    assert "scenario passed" in output
