"""The README, the tutorial and the guides can be followed to the letter, and print what they show."""

import re
import shutil
import sys

import pytest

from tests.manual.reader import ROOT, Reader, code_blocks, is_shown_as
from tests.pytorch.conftest import required

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the pages are written for a POSIX shell")

README = ROOT / "README.md"
TUTORIAL = ROOT / "docs" / "tutorial.md"
GUIDES = sorted((ROOT / "docs" / "guides").glob("*.md"))


@pytest.mark.parametrize("page", [README, *GUIDES], ids=lambda page: page.stem)
def test_a_page_prints_what_it_shows(page, tmp_path):
    text = page.read_text(encoding="utf-8")
    if re.search(r"^\$ .* --against tract", text, flags=re.MULTILINE):
        pytest.importorskip("tract")
    if "import torch" in text:
        required("torch")
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    Reader(tmp_path).follow(page)


def test_the_tutorial_from_its_installation_on(tmp_path):
    pytest.importorskip("tract")
    clone = tmp_path / "clone"
    for folder in ("docs", "examples", "grammar", "server"):
        shutil.copytree(ROOT / folder, clone / folder, ignore=shutil.ignore_patterns("__pycache__"))
    for file in ("LICENSE", "README.md", "pyproject.toml"):
        shutil.copy(ROOT / file, clone)
    reader = Reader(clone)
    reader.follow(TUTORIAL)
    assert reader.type("command -v nnef-lsp").endswith("nnef-tutorial/env/bin/nnef-lsp\n")


def test_the_two_commands_of_the_readme_are_those_that_ci_runs():
    [(_, block)] = code_blocks(README, "sh")
    script = (ROOT / ".ci" / "run").read_text(encoding="utf-8")
    for line in block.splitlines():
        assert f"\n{line.partition('#')[0].strip()} " in script


@pytest.mark.parametrize("page", [TUTORIAL, *GUIDES], ids=lambda page: page.stem)
def test_a_page_has_no_block_that_the_reader_passes_over(page):
    """YAML is for other programs. The hooks of pre-commit have a test of their own."""
    assert {language for language, _ in code_blocks(page)} <= {"console", "diff", "python", "toml", "yaml"}


@pytest.mark.parametrize(
    ("printed", "shown", "expected"),
    [
        ("a\nb\nc\n", "a\n...\nc\n", True),
        ("a\nc\n", "a\n...\nc\n", True),
        ("took 3 ms\n", "took ... ms\n", True),
        ("a\nb\n", "a\n", False),
        ("a\nb\n", "b\n...\n", False),
        ("No such file\n", "", False),
    ],
)
def test_only_what_is_marked_may_be_left_out(printed, shown, expected):
    assert is_shown_as(printed, shown) is expected


def test_a_failing_assertion_in_pytest_shows_the_first_error(tmp_path):
    (tmp_path / "test_model.py").write_text(
        f"import nnef_lsp\ndef test(): assert not nnef_lsp.load({str(ROOT / 'examples' / 'tutorial')!r}).errors"
    )
    printed = Reader(tmp_path).type("pytest -q --tb=short test_model.py")
    assert re.search(r"E .*assert not .*error\[shape-mismatch.*graph\.nnef:21:26", printed), printed
