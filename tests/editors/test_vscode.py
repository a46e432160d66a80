"""The packaged extension in VS Code, with the real server, and its graph view alone. The steps are in vscode/."""

import json
import subprocess
from pathlib import Path

import numpy as np
import pytest

from nnef_lsp._insight.block_graph import block_graph
from tests.ide.marked import TRACT, graph, marked
from tests.insight.layered_models import alternating, decoder

PLAY = Path(__file__).parent / "vscode/play.mjs"

pytestmark = pytest.mark.xdist_group("one editor at a time")


@pytest.fixture
def play(node_of_vscode, workspace, programs, tmp_path):
    def play_scenario(scenario):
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

    return play_scenario


@pytest.mark.parametrize(
    "scenario", ["editing", "blocks", "changes", "snippets", "archive", "install", "trust", "paths"]
)
def test_scenario(play, scenario):
    play(scenario)


def test_runs_that_compare(play, workspace):
    np.savez(workspace / "pool/io.npz", image=np.ones((1, 3, 32, 48), "f4"), result=np.ones((1, 8, 16, 24), "f4"))
    play("comparing")


def test_the_graph_view_beside_the_text(play, workspace):
    (workspace / "decoder.nnef").write_text(decoder(12))
    play("graph")


def test_the_graph_view_alone(play, workspace):
    chain = "\n".join(f"t{n + 1} = relu(t{n});" for n in range(400))
    texts = {
        "decoder": decoder(12),
        "faulty": decoder(12).replace("mul(layers_7_gate", "mull(layers_7_gate").replace("( logits )", "( logits, z )"),
        "alternating": alternating(),
        "chain": graph(
            f't0 = external(shape = [1]);\n{chain}\ni"<img src=x>" = relu(t400);', TRACT, "graph g(t0) -> (t400)"
        ),
    }
    for name, text in texts.items():
        (workspace / f"{name}.json").write_text(json.dumps(block_graph(marked(text).analysis)))
    play("graphAlone")
