"""Runs each code block of `cases/*.md`. Its language is `flat`, `nnef`, `tract`, or `file` for a whole one."""

import re
from pathlib import Path

import pytest

from tests.analysis.support import check


def blocks():
    for path in sorted(Path(__file__).with_name("cases").glob("*.md")):
        for section in path.read_text(encoding="utf-8").split("\n## ")[1:]:
            found = re.findall(r"^```(\w+)\n(.*?)^```", section, re.DOTALL | re.MULTILINE)
            for number, (kind, text) in enumerate(found):
                yield pytest.param(kind, text, id=f"{path.stem}: {section.splitlines()[0]} {number}")


@pytest.mark.parametrize(("kind", "text"), list(blocks()))
def test_case(kind, text):
    check(text, kind)


def test_an_unexpected_diagnostic_fails_a_case():
    with pytest.raises(AssertionError):
        check("x = external(shape = [2]);\ny = rleu(x);")
