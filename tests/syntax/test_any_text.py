"""The fuzzer's checks, on seeded input."""

import random
from itertools import product

import pytest

from nnef_lsp._syntax.document import Document
from tests.syntax.properties import COMMENT_PIECES, MODEL, PIECES, QUANT, check_comment, check_edit, check_text


def typed(chance, most):
    return "".join(chance.choices(PIECES, k=chance.randint(0, most)))


@pytest.mark.parametrize("seed", range(40))
def test_any_series_of_edits_gives_what_reopening_gives(seed):
    chance = random.Random(seed)
    quant = seed % 5 == 0
    text = (QUANT * 3 if quant else MODEL).replace("\n", chance.choice(["\n", "\r\n", "\r"]))
    document = Document.parse(text, quant)
    for _ in range(12):
        start = chance.randint(0, len(document.text))
        end = min(start + chance.choice([0, 0, 1, 2, 30]), len(document.text))
        document = check_edit(document, start, end, typed(chance, 2))
        check_text(document.text, quant)


@pytest.mark.parametrize("seed", range(10))
def test_any_text_is_read_edited_and_formatted_soundly(seed):
    chance = random.Random(seed)
    for _ in range(150):
        document = Document.parse(typed(chance, 14), quant=seed == 0)
        check_text(document.text, document.quant)
        start = chance.randint(0, len(document.text))
        check_edit(document, start, min(start + chance.randint(0, 3), len(document.text)), typed(chance, 2))


def test_any_shape_comment_is_read_or_refused():
    chance = random.Random(0)
    for _ in range(3000):
        opening = chance.choice(["", "[", "assume "])
        check_comment(opening + "".join(chance.choices(COMMENT_PIECES, k=chance.randint(0, 8))))


@pytest.mark.parametrize(
    "layout",
    ["$ < $ > ($)", "$<$> ($)", "$<$>($)", "[ $, $]", "[[1], $]", "[($, $)]", "[-$]", "$ [$]", "$[$]", "[[$], [$]]"],
)
def test_a_statement_is_read_alike_whatever_was_read_before(layout):
    for fills in product(["'s'", "true", "a", "1", "[1]", "scalar", "in"], repeat=layout.count("$")):
        check_text("y = " + layout.replace("$", "{}").format(*fills) + ";", quant=False)


def test_a_run_does_not_depend_on_later_lines():
    text = "y = a // 'b;c'\n\nz = f(x)\n\n}"
    check_edit(Document.parse(text), len(text) - 1, len(text), ";")
