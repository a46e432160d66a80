"""The command, and the manual's recipe that calls it."""

import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from nnef_lsp._cli.main import main


def test_the_exit_status_and_the_json(saved, capsys, tmp_path):
    old, new = str(saved("y = relu(x)")), str(saved("y = abs(x)"))
    assert (main(["diff", old, old]), capsys.readouterr().out) == (0, "No change.\n")
    np.savez(tmp_path / "in.npz", x=np.ones((2, 4), np.float32))
    assert main(["diff", old, new, "--run", "--inputs", str(tmp_path / "in.npz"), "--output-format", "json"]) == 1
    report = json.loads(capsys.readouterr().out)
    [change] = report["changes"]
    assert (report["same"], change["kind"], change["old_line"], change["new_line"]) == (False, "operation", 3, 3)
    assert report["cost"]["new"] == {"parameters": 0, "weight_bytes": 0, "macs": 0}
    assert report["run"]["agrees"]
    (tmp_path / "empty.nnef").touch()
    for trouble in (
        [old, "missing"],
        [old, str(tmp_path / "empty.nnef")],
        [old, new, "--seed=1"],
        [old, new, "--set=Q=1"],
    ):
        assert main(["diff", *trouble]) == 2


def test_the_changes_are_printed_if_the_models_cannot_be_run(saved, capsys):
    old, new = str(saved("y = relu(x)")), str(saved("y = relu(x)", x="external(shape = [3, 4]);"))
    assert main(["diff", old, new, "--run"]) == 2
    printed = capsys.readouterr()
    assert "the input `x` changed from [2, 4] to [3, 4]" in printed.out and "cannot be run" in printed.err


@pytest.mark.skipif(sys.platform == "win32", reason="the recipe is for a POSIX shell")
def test_the_manual_makes_it_the_diff_of_git(saved, tmp_path):
    page = (Path(__file__).parents[2] / "docs" / "diff.md").read_text(encoding="utf-8")
    recipe = re.search(r"```sh\n(echo .*?)```", page, re.DOTALL)[1]
    old, new = saved("y = relu(x)", archive=True), saved("y = tanh(x)", archive=True)
    script = f"""git init -q; {recipe.replace("nnef-lsp", shlex.quote(sys.executable) + " -m nnef_lsp")}
        cp {old.name} m.nnef.tgz; git add m.nnef.tgz; git diff --cached; cp {new.name} m.nnef.tgz; git diff
        head -c 40 {new.name} > m.nnef.tgz; git diff"""
    done = subprocess.run(["sh", "-ec", script], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0 and "is cut short" in done.stderr, done.stderr
    assert done.stdout.startswith("diff m.nnef.tgz\ndiff m.nnef.tgz\nold line 3, new line 3: `y`\n    replaced `relu`")
