import os

import pytest

from nnef_lsp._syntax import document as document_module
from nnef_lsp._syntax import parser, reader, refusal
from nnef_lsp._syntax.document import Document
from nnef_lsp._syntax.limits import MAX_BROKEN_STATEMENTS, MAX_DEPTH, MAX_NESTING
from nnef_lsp._syntax.literals import literal_value
from tests.syntax.properties import MODEL, check_edit, lines_of
from tests.syntax.support import problems, statement

SKRIPTND = "import nn;\n\ngraph Net {\n    @input {\n        x: real[1,3];\n    }\n}\n"


def test_comments_go_with_their_statement():
    texts = ["\ufeff# a\r\nx = f(); # b\r\n", "\n# c\ny = x;", " z = y;\r", "}", " }\n", "# d"]
    assert [each.text for each in Document.parse("".join(texts)).statements] == texts


def test_only_three_sequences_end_a_line():
    document = Document.parse("a\r\nb\f\x85\u2028😀\rc\n")
    assert lines_of(document) == ["a", "b\f\x85\u2028😀", "c", ""]
    assert [document.position(offset) for offset in (3, 8, 9, 11)] == [(1, 0), (1, 5), (2, 0), (3, 0)]
    assert [document.offset(*place) for place in [(0, 9), (1, 2), (9, 0)]] == [1, 5, 11]


def test_an_empty_document():
    document = Document.parse("")
    assert (document.statements, lines_of(document), document.position(0)) == ([], [""], (0, 0))
    check_edit(check_edit(document, 0, 0, "a = b;"), 0, 6, "")


def test_typing_reads_only_its_neighbours_and_keeps_the_rest(monkeypatch):
    before = document = Document.parse("".join(f"t{n + 1} = relu(t{n});\n" for n in range(1000)))
    read_runs, runs = document_module.read_runs, []

    def counted(*arguments, **options):
        for run in read_runs(*arguments, **options):
            runs.append(run)
            yield run

    monkeypatch.setattr(document_module, "read_runs", counted)
    line = "\nz = conv(t1, border = 'constant');"
    for offset, character in enumerate(line, document.start(500) - 1):
        document = document.edit(offset, offset, character)
    assert len(runs) <= 3 * len(line)
    assert document.statements[:500] == before.statements[:500]
    assert document.statements[502:] == before.statements[501:]


def test_the_grammar_runs_once_for_a_form(monkeypatch):
    parse, calls = reader.parse, []
    monkeypatch.setattr(reader, "parse", lambda *arguments, **options: calls.append(1) or parse(*arguments, **options))
    Document.parse("".join(f"t{n} = only_here(x{n},{' ' * (n % 7)}k = [{n}]);\n" for n in range(100)))
    assert len(calls) == 1


@pytest.mark.parametrize(
    ("text", "code"),
    [
        (SKRIPTND, "unsupported-format"),
        ("operator f {\n  @attrib { a: real; }\n}", "unsupported-format"),
        ("N\xef\x01\x00\x00", "unsupported-format"),
        ("".join(map(chr, range(1, 256))) * 4, "unsupported-format"),
        ("fragment f_{{ rank }}( x: tensor ) -> ( y: tensor );", "unexpanded-template"),
        ("{%- for axis in axes %}\ny = f(x);\n{% endfor %}", "unexpanded-template"),
    ],
)
def test_another_format_gets_one_message(text, code):
    document = Document.parse(text)
    assert (document.refusal.code.name, document.statements) == (code, [])


@pytest.mark.parametrize(
    "text",
    [
        "y = f(label = '{{ a }} @input {');  # {% if %} @input {",
        "graph g( x ) -> ( y ) {{ y = f(x); }}",
        "graph g {{}}",
        "version 1.0;\ngraph g {\n @input {",
        "y = a @ input",
        "y = f(x);\x01",
    ],
)
def test_slips_and_quotations_are_not_another_format(text):
    assert Document.parse(text).refusal is None


def test_no_half_typed_file_is_refused():
    assert not any(Document.parse(MODEL[:length]).refusal for length in range(len(MODEL)))


def test_a_refusal_comes_and_goes_with_edits():
    refused = check_edit(Document.parse("y = f({ a }});"), 6, 6, "{")
    assert refused.refusal
    assert check_edit(refused, 0, 0, "#").refusal is None


@pytest.mark.parametrize(
    "text",
    [
        "y = " + "[" * 50_000 + "1" + "]" * 50_000 + ";",
        "y = " + "(" * (MAX_NESTING + 1),
        "y = x" + " + x" * 3_000 + ";",
        "y = " + "-" * 3_000 + "x;",
        "y = [1, " + "9" * 200_000 + "];",
        "fragment f( a: integer" + "[]" * 1_000 + " ) -> ();",
    ],
    ids=["brackets", "open brackets", "sum", "signs", "digits", "type"],
)
def test_a_statement_past_a_limit_costs_only_itself(text):
    first, second = Document.parse(text + "\nz = f(y);").statements
    assert (first.problem.code.name, second.problem) == ("limit-exceeded", None)


def test_a_statement_at_the_limits_is_read():
    assert statement("y = " + "(" * MAX_NESTING + "x" + ")" * MAX_NESTING + ";").problem is None
    assert statement("y = x" + " + x" * (MAX_DEPTH - 1) + ";").problem is None


@pytest.mark.parametrize(("item", "value"), [("-0.5", -0.5), ("true", True)])
def test_a_million_items_are_one_literal(item, value):
    parsed = statement(f"y = f(value = [{', '.join([item] * 10**6)}]);")
    assert literal_value(parsed.slots[1]) == (value,) * 10**6


def test_a_slip_in_a_huge_array_is_located():
    numbers = "1.0, " * 100_000
    assert problems(f"y = [{numbers}2.0f, {numbers}1.0];")[0][0] == "2.0f"


def test_too_many_broken_statements_refuse_the_file():
    document = Document.parse(";\n" * MAX_BROKEN_STATEMENTS)
    assert document.refusal is None
    assert document.edit(0, 0, ";").refusal.code.name == "limit-exceeded"


def test_too_long_a_file_is_refused(monkeypatch):
    monkeypatch.setattr(refusal, "MAX_CHARACTERS", 6)
    assert Document.parse("a = b;").edit(6, 6, "\n").refusal.code.name == "limit-exceeded"


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")
def test_tables_are_not_cached_where_others_can_write(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    assert os.path.dirname(parser._table_cache("")) == str(tmp_path / "nnef-lsp")
    (tmp_path / "nnef-lsp").chmod(0o777)
    assert parser._table_cache("") is False


@pytest.mark.parametrize(("before", "new"), [("in_", "f"), ("_nf", "i"), ("i_nf", ""), ("in_f", "")])
def test_an_edit_notices_the_inf_that_it_completes(before, new):
    document = Document.parse(f"y = {before};")
    start = document.text.index("_")
    assert not document.may_have_inf
    assert document.edit(start, start + 1, new).edit(0, 1, "z").may_have_inf
