"""The manual's links lead somewhere, and the transcripts that it shows on the examples are real."""

import re
import shlex
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
TRANSCRIPTS = [
    transcript
    for page in PAGES
    for transcript in re.findall(
        r"```console\n\$ nnef-lsp (.* examples/.*)\n((?s:.*?))```", page.read_text(encoding="utf-8")
    )
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    prose = re.sub(r"```.*?```|`.*?`", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_readme_lists_each_page():
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in readme] == []


@pytest.mark.parametrize(("command", "shown"), TRANSCRIPTS, ids=[command for command, _ in TRANSCRIPTS])
def test_a_transcript_prints_what_is_shown(cli, monkeypatch, command, shown):
    monkeypatch.chdir(ROOT)
    pattern = "(?s:.*)".join(map(re.escape, shown.split("...\n")))
    printed = cli(*shlex.split(command)).out
    assert re.fullmatch(pattern + r"\s*", printed), printed
