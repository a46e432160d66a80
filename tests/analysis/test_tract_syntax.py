"""The one list of the expressions that tract lacks, for its own files and for standard ones."""

import pytest

from nnef_lsp._analysis.static.tract.syntax import tract_gap
from nnef_lsp._syntax.tree import walk
from tests.analysis.support import analysed


def with_local(expression, kind):
    """A file in which the expression is the first statement of a fragment, and the index of that statement."""
    header = "fragment f( x: tensor<scalar>, n: integer, s: integer[] ) -> ( y: tensor<scalar> )"
    graph = "x = external(shape = [2]);\ny = f(x, n = 1, s = [2]);"
    analysis = analysed(f"{header} {{ t = {expression}; y = x; }}\n{graph}", kind)
    return analysis, analysis.outline.fragments[0].body[0]


def effects(expression, kind):
    analysis, index = with_local(expression, kind)
    statement = analysis.document.statements[index]
    types = analysis.expression_types(index, analysis.definitions.fragments["f"]) if kind == "nnef" else None
    return [gap.effect for node in walk(statement.form.tree) if (gap := tract_gap(node, statement, types))]


@pytest.mark.parametrize(
    ("expression", "in_own_file", "in_standard_file"),
    [
        ("x * -2.0", [], []),
        ("-x", ["rejects"], ["rejects"]),
        ("-2.0 ^ x", [], ["differs"]),
        ("n > 0 && n < 3", ["rejects"], ["rejects"]),
        ("n if n > 0 else 1", ["rejects"], ["rejects"]),
        ("[for i in s yield i]", ["rejects"], ["rejects"]),
        ("s[0:1]", ["rejects"], ["rejects"]),
        ("length_of(s)", ["rejects"], ["rejects"]),
        ("s + [1]", [], ["differs"]),
        ("n ^ 2", [], ["rejects"]),
        ("x ^ 2.0", [], []),
    ],
)
def test_what_tract_makes_of_an_expression(expression, in_own_file, in_standard_file):
    assert effects(expression, "tract") == in_own_file
    assert effects(expression, "nnef") == in_standard_file


def test_each_expression_of_the_graph_has_its_static_type():
    body = "x = external(shape = [2]);\ny = tile(x, repeats = [N + 1]) > 0.0;"
    analysis = analysed(f"graph g( N: extent, x ) -> ( y )\n{{\n{body}\n}}")
    index = analysis.definition("y")
    statement = analysis.document.statements[index]
    types = {
        statement.text[slice(*statement.span(node))]: str(it) for node, it in analysis.expression_types(index).items()
    }
    assert types["N + 1"] == "integer"
    assert types["[N + 1]"] == "integer[]"
    assert types["x"] == "tensor<scalar>"
    assert types["tile(x, repeats = [N + 1]) > 0.0"] == "tensor<logical>"
