"""What is said of common slips, and on which text."""

import pytest

from nnef_lsp._analysis.evaluate.evaluator import Evaluator
from nnef_lsp._analysis.replay import calls_in
from tests.analysis.support import analysed

FRAGMENT = "fragment f( a: tensor<scalar>, scale: scalar ) -> ( b: tensor<scalar> )\n{{\n    {}\n}}\n"


def only_error(analysis):
    [found] = [each for each in analysis.diagnostics if each.severity == "error"]
    text = (analysis.quant if found.in_quant else analysis.document).text
    return text[found.start : found.end], f"{found.message}; {found.help}"


@pytest.mark.parametrize(
    ("call", "covered", "said"),
    [
        ("matmul(x, x, transposeB = True)", "True", "did you mean `true`?"),
        ("pad(x, padding = [(0, 1)], border = reflect)", "reflect", "did you mean `'reflect'`?"),
        ("Relu(x)", "Relu", "did you mean `relu`?"),
        ("cast<float>(x)", "float", "did you mean `scalar`?"),
        ("concat(x, 1.0, axis = 0)", "1.0", "takes its tensors as one array"),
        ("concat(x, axis = 0)", "x", "`values` of `concat` is `tensor<?>[]`, but this is `tensor<scalar>`"),
        ("tile(x, repeats = [n for n in [1]])", "for", "a loop starts with its `for`"),
        ("tile(x, repeats = [true ? 1 : 2])", "?", "write `a if condition else b`"),
        ("tile(x, repeats = [[1, 2][0, 1]])", ",", "expected `]` after `0`"),
    ],
)
def test_a_slip_in_the_graph(call, covered, said):
    span, message = only_error(analysed(f"x = external(shape = [2]);\ny = {call};"))
    assert span == covered
    assert said in message


@pytest.mark.parametrize(
    ("body", "covered", "said"),
    [
        ("b = a * scle;", "scle", "did you mean `scale`?"),
        ("b = a * c; c = 2.0;", "c", "`c` is read before it is assigned"),
        ("b = a * x;", "x", "a fragment cannot see the tensors of the graph"),
    ],
)
def test_a_slip_in_a_fragment(body, covered, said):
    span, message = only_error(analysed(FRAGMENT.format(body) + "x = external(shape = [2]);\ny = neg(x);"))
    assert span == covered
    assert said in message


@pytest.mark.parametrize(
    ("arguments", "covered", "said"),
    [
        ("y, max = 1.0", "y", "the tensor that the entry names takes no argument"),
        ("max = abs(1.0)", "abs", "so it cannot call `abs`"),
        ("max = [1.0, 2]", "[1.0, 2]", "an array of mixed types"),
    ],
)
def test_a_slip_in_a_quantization(arguments, covered, said):
    entry = f'"y": logarithmic_quantize({arguments}, bits = 8);'
    span, message = only_error(analysed("x = external(shape = [2]);\ny = neg(x);", quant=entry))
    assert span == covered
    assert said in message


def test_many_unused_tensors_are_counted_and_not_listed():
    body = "".join(f"t{n} = neg(x);\n" for n in range(50))
    found = analysed(f"x = external(shape = [2]);\n{body}y = neg(x);").diagnostics
    assert (len(found), found[-1].message) == (20, "nothing reads `t19` (and 30 more like it)")


def test_a_statement_past_a_limit_is_not_evaluated_again_for_a_hover(monkeypatch):
    analysis = analysed("x = external(shape = [2]);\ny = tile(x, repeats = [2 ^ 999]);")
    assert "more than 256 bits" in only_error(analysis)[1]
    monkeypatch.setattr(Evaluator, "run", lambda *_: pytest.fail("the statement was evaluated"))
    assert calls_in(analysis, analysis.body[-1]) == []
