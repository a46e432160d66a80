"""An analysis that follows edits gives what a fresh one gives, and does little work."""

import os
import random
import re

import pytest

from nnef_lsp._analysis import Analyzer, Settings, analyse_text
from nnef_lsp._analysis.evaluate.statement_outcomes import StatementEvaluator
from nnef_lsp._analysis.static.fragment_checks import FragmentChecks
from nnef_lsp._dims import z3_questions
from nnef_lsp._syntax.document import Document
from tests.analysis.support import requires, whole_file
from tests.analysis.test_cases import blocks

TEXTS = [whole_file(block.values[1], block.values[0]) for block in blocks() if "5000" not in block.values[1]]
LINES = sorted({line + "\n" for text in TEXTS for line in text.splitlines()})


def summary(analysis):
    found = [each._replace(code=each.code.name) for each in analysis.diagnostics]
    return found, repr(dict(analysis.tensors())), requires(analysis), analysis.symbols, analysis.samples


def random_edit(choose, text):
    lines = [0, *(found.end() for found in re.finditer("\n", text))]
    words = list(re.finditer(r"\w+", text))
    line = choose.randrange(len(lines))
    start, end = lines[line], lines[min(line + 1, len(lines) - 1)]
    match choose.randrange(6) if words else 0:
        case 0:
            return start, start, choose.choice(LINES)
        case 1:
            return start, end, ""
        case 2:
            return (at := choose.choice(lines)), at, text[start:end]
        case 3:
            return (at := choose.randrange(len(text))), at + choose.randrange(2), choose.choice(["", *";,([{}x1#'"])
    word = choose.choice(words)
    alike = [other[0] for other in words if other[0].isdigit() == word[0].isdigit()]
    return *word.span(), choose.choice(alike)


@pytest.mark.parametrize("seed", range(int(os.environ.get("NNEF_EDIT_SEEDS", "60"))))
def test_any_series_of_edits_gives_what_reopening_gives(seed):
    choose, analyzer = random.Random(seed), Analyzer()
    document = Document.parse(TEXTS[seed % len(TEXTS)])
    earlier = analyzer.analyse(document)
    for _ in range(12):
        start, end, new = random_edit(choose, document.text)
        removed, document = document.text[start:end], document.edit(start, end, new)
        assert summary(analyzer.fork().analyse(document)) == summary(analyse_text(document.text))
        if choose.random() < 0.4:
            document = document.edit(start, start + len(new), removed)
        analysis = analyzer.analyse(document)
        assert summary(analysis) == summary(analyse_text(document.text))
        # A result stays as it is when later ones are made.
        assert summary(earlier) == summary(analyse_text(earlier.document.text))
        earlier = analysis


def counting(monkeypatch, owner, name):
    calls, original = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *arguments: calls.append(arguments[1]) or original(*arguments))
    return calls


def replaced(document, old, new):
    start = document.text.index(old)
    return document.edit(start, start + len(old), new)


def test_an_edit_stops_where_values_stay_the_same(monkeypatch):
    chain = "".join(f"t{n + 1} = neg(t{n});\n" for n in range(100))
    document, analyzer = Document.parse(whole_file(f"t0 = external(shape = [2]);\n{chain}y = neg(t100);")), Analyzer()
    analyzer.analyse(document)
    evaluated = counting(monkeypatch, StatementEvaluator, "outcome")
    analyzer.analyse(replaced(document, "neg(t50)", "exp(t50)"))
    assert 1 <= len(evaluated) <= 4


def test_many_statements_typed_in_one_place_keep_their_order():
    text = "x = external(shape = [1]);\n" + "".join(f"p{n} = neg(x);\n" for n in range(9)) + "t0 = neg(x);\ny = neg(x);"
    document, analyzer = Document.parse(whole_file(text)), Analyzer()
    for n in range(80):
        document = replaced(document, "y = ", f"t{n + 1} = pad(t{n}, padding = [(0, 1)]);\ny = ")
        analysis = analyzer.analyse(document)
    assert analysis.tensor("t80").shape == (81,)


def test_editing_one_fragment_leaves_the_others_unchecked(monkeypatch):
    def fragment(name, body):
        return f"fragment {name}( a: tensor<scalar> ) -> ( b: tensor<scalar> )\n{{\n    b = {body}(a);\n}}\n"

    text = fragment("f", "neg") + fragment("g", "exp") + fragment("h", "f") + "x = external(shape = [2]);\ny = g(h(x));"
    document, analyzer = Document.parse(whole_file(text)), Analyzer()
    analyzer.analyse(document)
    checked = counting(monkeypatch, FragmentChecks, "_check")
    analyzer.analyse(replaced(document, "neg(a)", "abs(a)"))
    assert {each.name for each in checked} == {"f", "h"}


def test_a_keystroke_asks_z3_nothing_twice():
    text = "x = external(shape = [0]);  #: [7*c*c + 7*c + 1]\nz = external(shape = [0]);  #: [2*d*d]\ny = add(x, z);"
    document, analyzer = Document.parse(whole_file(text)), Analyzer()
    before = z3_questions()
    analyzer.analyse(document, Settings(dialect="khronos"))
    asked = z3_questions()
    analyzer.analyse(replaced(document, "add(", "sub("), Settings(dialect="khronos"))
    assert before < asked == z3_questions()


@pytest.mark.parametrize(("operators", "is_tried_as_tracts"), [(1, False), (3, True)])
def test_one_slip_in_a_large_file_starts_no_second_analysis(operators, is_tried_as_tracts):
    lines = [f"t{n + 1} = t{n} * 2.0;" if n < operators else f"t{n + 1} = neg(t{n});" for n in range(2500)]
    text = whole_file("\n".join(["t0 = external(shape = [2]);", *lines, "y = neg(t2500);"]), "flat")
    assert any(each.code.name == "tract-dialect" for each in analyse_text(text).diagnostics) == is_tried_as_tracts


def test_a_fork_of_the_graph_shares_no_table_that_an_update_changes():
    analyzer = Analyzer()
    analyzer.analyse(Document.parse("version 1.0; graph g(x) -> (y) { x = external(shape = [1]); y = neg(x); }"))
    own, forked = vars(analyzer._graph), vars(analyzer.fork()._graph)
    shared = {name for name, value in own.items() if isinstance(value, list | dict | set) and value is forked[name]}
    assert shared == {"statements", "orders", "_samples"}
