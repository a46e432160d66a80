"""Safe fixes for faults that hide one another."""

import random

import pytest

from nnef_lsp._analysis import Analyzer, Settings
from nnef_lsp._analysis.report import rendering
from nnef_lsp._ide.fixes import safe
from nnef_lsp._ide.trials import Draft
from nnef_lsp._syntax.document import Document

LINKS = [
    "softmax(@, axes = [-1]);",
    "softmax(@, axes = [-1])",
    "softmax(softmax(@, axes = [-2]), axes = [-1]);",
    "softmax(mul(@, 2), axes = [-1]);  # é",
    "softmax(@ * 2, axes = [-1]);",
    "squeeze(unsqueeze(softmax(@, axes = [-1]), axes = [0]), axes = [0]);",
    "concat([@], axis = -1);",
    "sum_reduce(@, axes = [-1, -2]);",
]
OTHERS = [
    "relu(@);",
    "unsqueeze(@, axes = [0]);",
    "add(@, t0);",
    "softmax(@, axes = [1, -1]);",
    "softmax(@, axes = [-1]);  #: ignore invalid-axis",
    "softmax(@, axes = [-1]);  #: [7, 7]",
    "rleu(@);",
]
"""None of these loses a known shape once its operand is known. Below one that does, the order of fixes matters."""


def graph_of(lines):
    body = "".join(f"    t{index + 1} = {line}\n" for index, line in enumerate(lines))
    start = "t0 = external(shape = [2, 6]);  #: [2 * N, 6]"
    return f"version 1.0;\ngraph g(t0) -> (t{len(lines)})\n{{\n    {start}\n{body}}}\n"


def chain(link, length):
    return graph_of([link.replace("@", f"t{index}") for index in range(length)])


def fixed(text, **settings):
    analyzer = Analyzer()
    after, count = safe.apply_safe_fixes(Draft(analyzer, analyzer.analyse(Document.parse(text), Settings(**settings))))
    return after.document.text, count, after.analysis.has_errors


@pytest.mark.parametrize("link", LINKS)
def test_the_work_for_a_chain_grows_with_its_length(link, monkeypatch):
    work = []
    analyse, render = Analyzer.analyse, rendering._render

    def analyse_and_count(self, document, *rest):
        work.append(len(document.statements))
        return analyse(self, document, *rest)

    monkeypatch.setattr(Analyzer, "analyse", analyse_and_count)
    monkeypatch.setattr(rendering, "_render", lambda *arguments: work.append(1) or render(*arguments))
    totals = []
    for length in (20, 80):
        work.clear()
        _, count, has_errors = fixed(chain(link, length))
        assert count >= length and not has_errors
        totals.append(sum(work))
    assert totals[1] < 5 * totals[0]


@pytest.mark.parametrize("seed", range(40))
def test_a_sweep_gives_what_rounds_alone_give(seed, monkeypatch):
    chance = random.Random(seed)
    lines = [
        chance.choice(LINKS * 2 + OTHERS).replace("@", f"t{max(index - chance.choice([0, 0, 0, 1, 3]), 0)}")
        for index in range(14)
    ]
    dialect = chance.choice(["khronos", "khronos", "tract"])
    monkeypatch.setattr(safe, "_ROUNDS_BEFORE_SWEEPS", 1)
    swept = fixed(graph_of(lines), dialect=dialect)
    monkeypatch.setattr(safe, "_apply_sweep", lambda draft, refused: (draft, 0))
    assert swept == fixed(graph_of(lines), dialect=dialect)


def around_a_bad_reshape(links):
    lines = [*[LINKS[0]] * links, "reshape(@, shape = [5, 1]);", *[LINKS[0]] * links]
    return graph_of([line.replace("@", f"t{index}") for index, line in enumerate(lines)])


def test_faults_below_a_hidden_error_are_fixed_too():
    text, count, has_errors = fixed(around_a_bad_reshape(2))
    assert (count, has_errors, "-1" in text) == (4, True, False)


def test_a_sweep_stops_at_a_demand_that_cannot_hold():
    text, _, has_errors = fixed(around_a_bad_reshape(20))
    above, below = text.split("reshape")
    assert (has_errors, "-1" in above, "softmax(t40, axes = [-1])" in below) == (True, False, True)
