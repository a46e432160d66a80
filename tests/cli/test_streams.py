"""What the command does with real standard streams, which differ between systems."""

import subprocess
import sys

from tests.lsp.models import NET, chain

COMMAND = [sys.executable, "-m", "nnef_lsp"]


def test_a_pipe_gets_utf8(tmp_path):
    (tmp_path / "graph.nnef").write_text(NET.replace("relu(c);", "rleu(c);  # größe 大小"), encoding="utf-8")
    done = subprocess.run([*COMMAND, "check", tmp_path], capture_output=True)
    assert "größe 大小".encode() in done.stdout


def test_a_reader_that_leaves_early_causes_no_complaint(tmp_path):
    (tmp_path / "graph.nnef").write_text(chain(5000))
    with subprocess.Popen([*COMMAND, "shapes", tmp_path], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 2)
