"""An allowance changes when an answer comes, and never which."""

import sys
import threading

import pytest

from benchmarks.graphs import PYRAMID_EDITS, feature_pyramid
from nnef_lsp._analysis import Analyzer, Settings, analyse_text
from nnef_lsp._dims import Allowance, Facts, ProofAbandoned, equal, prover, symbol
from nnef_lsp._syntax.document import Document
from nnef_lsp._targets import check_target

GRAPH = (
    "graph g( a, b ) -> ( y )\n{{\n a = external(shape = [{}]);  #: [{}]\n b = external(shape = [{}]);  #: [{}]\n{}\n}}"
)
TEXTS = {
    "pyramid": feature_pyramid(1).replace(*PYRAMID_EDITS[0]),
    "an error that an impossible demand hides": "version 1.0;\n"
    + GRAPH.format(
        "2, 4", "2, 2*H*W + 2", "2, 3", "2, 2*T*T + 1", "c = concat([a, b], axis = 0); y = squeeze(c, axes = [0]);"
    ),
    "assumptions that contradict each other": "version 1.0;\n#: assume H*W == 15, H + W == 9\n"
    + GRAPH.format("3", "H", "5", "W", "y = concat([a, b], axis = 0);  #: [8]"),
    "a contract": "version 1.0;\nextension KHR_enable_fragment_definitions;\n"
    "#: x: [A*B]\n#: z: [A + B]\n#: y: [A*B]\n"
    "fragment f( x: tensor<scalar>, z: tensor<scalar> ) -> ( y: tensor<scalar> ) { y = add(x, z); }\n"
    + GRAPH.format("4", "4", "4", "4", "y = add(a, b);"),
}


def forget_answers():
    for name, module in list(sys.modules.items()):
        if name.startswith("nnef_lsp._dims."):
            for value in vars(module).values():
                if hasattr(value, "cache_clear"):
                    value.cache_clear()


def errors(analysis):
    return {(each.code, each.start) for each in analysis.diagnostics if each.severity == "error"}


@pytest.mark.parametrize("name", TEXTS)
@pytest.mark.parametrize("target", [None, "tract"])
def test_wherever_the_allowance_ends_no_error_is_false_and_the_final_analysis_is_that_of_check(name, target):
    text, settings = TEXTS[name], Settings(target=target)
    expected = analyse_text(text, settings, target_check=check_target)
    were_provisional = []
    for steps in (0, 30, 100, 300, 1000, 3000):
        forget_answers()
        analyzer, document = Analyzer(check_target), Document.parse(text)
        with Allowance(steps):
            first = analyzer.analyse(document, settings).with_target_checked()
        were_provisional.append(first.is_provisional)
        assert errors(first) <= errors(expected)
        assert first.is_provisional or first.diagnostics == expected.diagnostics
        final = analyzer.fork().analyse(document, settings)
        assert not final.is_provisional
        assert final.diagnostics == expected.diagnostics
        assert final.requires == expected.requires
    assert any(were_provisional)


def test_a_question_that_z3_is_interrupted_in_is_not_remembered_as_undecided(monkeypatch):
    facts = Facts().assume(equal((symbol("H") + 1) * (symbol("W") + 1), 43 * 47))
    check, allowance = prover._Translation.check, Allowance()

    def check_and_be_cancelled(self, *arguments):
        canceller = threading.Thread(target=allowance.cancel)
        canceller.start()
        try:
            return check(self, *arguments)
        finally:
            canceller.join()

    forget_answers()
    with monkeypatch.context() as patch, allowance, pytest.raises(ProofAbandoned):
        patch.setattr(prover._Translation, "check", check_and_be_cancelled)
        facts.consistent()
    assert facts.consistent() is True
