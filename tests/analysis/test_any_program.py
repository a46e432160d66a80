"""Any text gets an answer, and text that is being typed costs only its own statement."""

import os
import random
import re
from contextlib import suppress

import pytest

from nnef_lsp._analysis import Settings, analyse_text
from nnef_lsp._analysis.replay import Replay
from nnef_lsp._insight.cost import graph_cost
from nnef_lsp._ir.graph import TensorRef
from nnef_lsp._ir.lowering import LoweringError, lower, lower_wholly
from nnef_lsp._ops.nested import tensors_in
from tests.analysis.programs import Writer, mutated
from tests.analysis.support import analysed, requires, whole_file
from tests.analysis.test_cases import blocks

SEEDS = range(int(os.environ.get("NNEF_PROGRAM_SEEDS", "60")))
TEXTS = [whole_file(block.values[1], block.values[0]) for block in blocks() if "5000" not in block.values[1]]


def ask_everything(text, dialect, quant=None):
    analysis = analyse_text(text, Settings(dialect=dialect), quant)
    for found in analysis.diagnostics:
        assert 0 <= found.start <= found.end <= len(quant if found.in_quant else text)
        assert not re.search(r"[`<(]any\b|`mixed\[", found.message + found.help)
    assert all(requires(analysis))
    graph_cost(lower(analysis))
    for step in lower(analysis).steps:
        assert step.failure or tuple(tensors_in(step.arguments.values(), TensorRef)) == step.operands
    with suppress(LoweringError):
        lower_wholly(analysis)


@pytest.mark.parametrize("dialect", ["khronos", "tract"])
@pytest.mark.parametrize("seed", SEEDS)
def test_any_program_gets_an_answer(seed, dialect):
    choose = random.Random(seed)
    writer = Writer(choose, dialect)
    ask_everything(writer.program(), dialect, mutated(writer.quant(), choose) if seed % 2 else writer.quant())
    ask_everything(mutated(choose.choice(TEXTS), choose), dialect)


def test_an_endless_recursion_is_not_lowered_up_to_the_limit():
    fragment = "fragment f( a: tensor<scalar> ) -> ( b: tensor<scalar> )\n{\n    b = f(a);\n}\n"
    analysis = analysed(f"{fragment}x = external(shape = [2]);\ny = f(x);")
    assert Replay(analysis).in_graph(analysis.body[-1]).size < 5
    with pytest.raises(LoweringError, match="has an error"):
        lower_wholly(analysis)


VALID = """version 1.0;
extension KHR_enable_fragment_definitions KHR_enable_operator_expressions;
@top
fragment f( x: tensor<scalar> ) -> ( b: tensor<scalar> )
{
@fragment
    c = neg(x);
    b = c * 2.0;
}
graph g( x ) -> ( y )
{
    x = external(shape = [2, 3]);
@graph
    t = f(x);
    y = relu(t);
}
"""
STATEMENTS = [
    "z = reshape(x, shape = [3, -1]);",
    "[p, q] = split<scalar>(x, axis = 0, ratios = [1, 1]);",
    "z = pad(x, border = 'reflect',\n  padding = [(0, 0), (1, 1)]);",
]
FRAGMENT = "fragment h<?>( a: tensor<?>, k: integer[] = [1] ) -> ( b: tensor<?> ) {"


def with_closers(typed):
    """As in an editor that closes each bracket and quote when it is opened."""
    closers = []
    for character in typed:
        if closers[-1:] == [character]:
            closers.pop()
        elif character in "([{'":
            closers.append(")]}'"["([{'".index(character)])
    return typed + "".join(reversed(closers))


@pytest.mark.parametrize("editor", [str, with_closers])
@pytest.mark.parametrize(
    ("place", "text"),
    [("@top", FRAGMENT), *((place, each) for place in ("@fragment", "@graph") for each in STATEMENTS)],
)
def test_typing_costs_only_the_new_text(place, text, editor):
    before, after = (re.sub(r"@\w+", "", part) for part in VALID.split(place))
    for length in range(1, len(text) + 1):
        typed = editor(text[:length])
        analysis = analyse_text(before + typed + after)
        errors = [each for each in analysis.diagnostics if each.severity == "error"]
        assert len(errors) <= 1, typed
        assert all(len(before) <= each.start <= len(before + typed) for each in errors), typed
        assert analysis.tensor("y").shape == (2, 3), typed


def test_a_file_with_a_syntax_error_is_not_lowered():
    with pytest.raises(LoweringError, match="syntax error"):
        lower_wholly(analysed("x = external(shape = [2]);\ny = neg(x)"))


def test_a_type_argument_that_names_no_type_does_not_become_the_type():
    analysis = analysed("x = external(shape = [2]);\ny = variable<wide>(shape = [2], label = 'y');", "tract")
    assert analysis.tensor("y").type == "scalar"


def test_a_value_that_doubles_at_each_call_meets_the_limit():
    fragment = "fragment f( k: scalar ) -> ( b: tensor<scalar> )\n{\n    b = f(k = (k, k));\n}\n"
    analysis = analysed(f"{fragment}x = external(shape = [2]);\ny = add(x, f(k = 1.0));", "tract")
    assert [each.code.name for each in analysis.diagnostics] == ["limit-exceeded"]
