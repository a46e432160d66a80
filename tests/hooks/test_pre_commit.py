"""The hooks, as the guide configures them: pre-commit installs them from a Git URL and runs them on staged files."""

import shutil
import subprocess
import sys
import tarfile

import numpy as np

from nnef_lsp._container.arrays import encode
from tests.manual.reader import ROOT, code_blocks
from tests.repositories import ENVIRONMENT, commit_all, git

GUIDE = ROOT / "docs" / "guides" / "ci-and-pytest.md"
GRAPH = """version 1.0;

graph g( x ) -> ( y )
{
    x = external(shape = [2]);
    w = variable(shape = [2], label = 'layer/w');
    y = add(x, w);
}
"""


def configuration_for_working_tree(repository):
    git(repository.parent, "init", "--bare", repository)
    commit_all(ROOT, f"--git-dir={repository}", "--work-tree=.")
    [shown] = [text for _, text in code_blocks(GUIDE, "yaml") if text.startswith("repos:")]
    return shown.replace("COMMIT", git(repository, "rev-parse", "HEAD")).replace("URL", repository.as_uri())


def test_the_hooks(tmp_path):
    project = tmp_path / "my modèles"
    (project / "net/layer").mkdir(parents=True)
    (project / ".pre-commit-config.yaml").write_text(configuration_for_working_tree(tmp_path / "hooks"))
    (project / "faulty.nnef").write_text(GRAPH.replace("add", "addd"))
    git(project, "init")
    commit_all(project)

    def run_hooks():
        git(project, "add", "--all")
        # Compiling the dependencies would take most of the time.
        own = {"PRE_COMMIT_HOME": str(tmp_path / "cache"), "PIP_COMPILE": "0", "PIP_PREFER_BINARY": "1"}
        command = [sys.executable, "-m", "pre_commit", "run", "--verbose", "--color=never"]
        done = subprocess.run(command, cwd=project, env=ENVIRONMENT | own, capture_output=True, encoding="utf-8")
        return done.returncode, done.stdout + done.stderr

    graph, weight = project / "net/graph.nnef", project / "net/layer/w.dat"
    graph.write_text(GRAPH.replace(" = ", "="))
    weight.write_bytes(encode(np.ones(2, "f4")))
    with tarfile.open(project / "packed.nnef.tgz", "w:gz") as archive:
        archive.add(project / "net", ".")
    shutil.copy(project / "packed.nnef.tgz", project / "packed.nnef")
    status, output = run_hooks()
    assert (status, graph.read_text()) == (1, GRAPH), output
    assert "Checked 3 models: no faults." in output
    assert len(list((tmp_path / "cache").glob("repo*/py_env*"))) == 1

    status, output = run_hooks()
    assert status == 0, output
    commit_all(project)

    weight.write_bytes(weight.read_bytes()[:-1])
    status, output = run_hooks()
    assert status == 1, output
    assert "broken-tensor-file" in output
    assert "Checked 1 model: 1 error." in output
