"""Finds the editors that `.ci/editors` installs, and gives them models to open."""

import os
import shutil
import sysconfig
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


def _require(editor, *paths):
    missing = [path for path in paths if not (ROOT / path).exists() and not shutil.which(path)]
    if missing:
        reason = f"{editor} is not tested, for lack of {', '.join(missing)}: `bash .ci/editors` installs all it needs"
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.fixture
def neovim():
    _require("Neovim", ".tools/nvim/bin/nvim")
    return ROOT / ".tools/nvim/bin/nvim"


@pytest.fixture
def node_of_vscode():
    built = ("vscode-extension/nnef-lsp.vsix", "vscode-extension/node_modules")
    _require("VS Code", ".tools/code-server/bin/node", "chromium", *built)
    return ROOT / ".tools/code-server/bin/node"


@pytest.fixture
def programs():
    """The folder of the `nnef-lsp` under test."""
    return Path(sysconfig.get_path("scripts"))


@pytest.fixture
def workspace(tmp_path):
    """Its name needs escaping in a URI, and quoting in a shell."""
    return Path(shutil.copytree(Path(__file__).with_name("models"), tmp_path / "my modèles"))
