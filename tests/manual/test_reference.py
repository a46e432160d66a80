"""The reference pages name all that is public, and what they show of the examples is what the product prints."""

import doctest
import re
import shutil
import sys

import pytest

import nnef_lsp
from tests.manual.reader import ROOT, Reader, code_blocks

PAGES = sorted(page for page in (ROOT / "docs").glob("*.md") if page.name != "tutorial.md")


def transcripts(page):
    """The others are about models that the project does not have."""
    return [text for _, text in code_blocks(page, "console") if " examples/" in text.partition("\n")[0]]


@pytest.fixture(autouse=True)
def beside_the_examples(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)


@pytest.mark.skipif(sys.platform == "win32", reason="the pages are written for a POSIX shell")
@pytest.mark.parametrize("page", [page for page in PAGES if transcripts(page)], ids=lambda page: page.name)
def test_the_commands(page, tmp_path):
    if "--against tract" in "".join(transcripts(page)):
        pytest.importorskip("tract")
    reader = Reader(tmp_path)
    for transcript in transcripts(page):
        reader.compare(transcript)


@pytest.mark.parametrize("page", [page for page in PAGES if code_blocks(page, "pycon")], ids=lambda page: page.name)
def test_the_python(page):
    session = "\n".join(text for _, text in code_blocks(page, "pycon"))
    parsed = doctest.DocTestParser().get_doctest(session, {}, page.name, None, 0)
    failed, attempted = doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS).run(parsed)
    assert attempted and not failed


def test_each_public_name_is_documented():
    words = {word for page in PAGES for word in re.findall(r"\w+", page.read_text(encoding="utf-8"))}
    assert set(nnef_lsp.__all__) - words == set()
