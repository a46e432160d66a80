import re
from pathlib import Path

import pytest

from nnef_lsp._ide.cursor import at
from nnef_lsp._ide.mentions import mentions, read_mentions
from nnef_lsp._ide.navigation import MOST_HIGHLIGHTED_STATEMENTS, definition, highlights, references
from nnef_lsp._syntax.document import Document
from tests.ide.marked import KHRONOS, TRACT, graph, marked

INPUT = "x = external(shape = [2, 3]);\n"
SCALE = """
#: a: [N, C]
#: assume C >= k
fragment scale(a: tensor<scalar>, k: integer = 1) -> (b: tensor<scalar>)
{
    t = a * scalar(k);  #: [N, C]
    b = add_n([for i in [1, 2] yield t * scalar(i)]);
}
"""
WITH_SCALE = graph(
    "x = external(shape = [2, 3]);  #: [N, 3]\nw = variable(shape = [1], label = 'x');\ny = scale(x * w, k = 2);",
    KHRONOS + SCALE,
)


def mark(text, context):
    """`context` is a piece of the text with `$0` in it."""
    assert text.count(context.replace("$0", "")) == 1
    return text.replace(context.replace("$0", ""), context)


@pytest.mark.parametrize(
    ("context", "kind", "name", "owner"),
    [
        ("scale($0x * w", "tensor", "x", None),
        ("scale(x$0 * w", "tensor", "x", None),
        ("g($0x)", "tensor", "x", None),
        ("graph $0g", "graph", "g", None),
        ("y = sca$0le", "fragment", "scale", None),
        ("$0add_n", "operation", "add_n", None),
        ("$0scalar(k)", "builtin", "scalar", None),
        ("$0k = 2", "argument", "k", "scale"),
        ("scalar($0k)", "parameter", "k", "scale"),
        (">= $0k", "parameter", "k", "scale"),
        ("#: $0a:", "parameter", "a", "scale"),
        ("$0b = add_n", "result", "b", "scale"),
        ("yield $0t", "local", "t", "scale"),
        ("scalar($0i)", "iterator", "i", None),
        ("#: [$0N, C]", "symbol", "N", "scale"),
        ("[$0N, 3]", "symbol", "N", None),
        ("label = $0'x'", "label", "x", "variable"),
        ("k: $0integer", "type", "integer", None),
        ("$0KHR_enable_operator", "extension", "KHR_enable_operator_expressions", None),
    ],
)
def test_what_is_under_the_cursor(context, kind, name, owner):
    case = marked(mark(WITH_SCALE, context))
    cursor = at(case.analysis, case.offset)
    assert (cursor.kind, cursor.name, cursor.owner) == (kind, name, owner)
    assert case.text[cursor.start : cursor.end] == name


@pytest.mark.parametrize("line", ["y = relu(x);  # $0x", "y = mul(x, 2$0.0);", "y = pad(x, border = '$0x');"])
def test_comments_numbers_and_strings_are_no_names(line):
    case = marked(graph(INPUT + line))
    assert at(case.analysis, case.offset) is None


def test_every_offset_of_every_prefix_has_an_answer():
    for length in range(0, len(WITH_SCALE), 11):
        analysis = marked(WITH_SCALE[:length]).analysis
        for offset in range(max(length - 30, 0), length + 1):
            cursor = at(analysis, offset)
            assert cursor is None or cursor in references(analysis, offset)
            assert all(found.start <= found.end for found in definition(analysis, offset))


@pytest.mark.parametrize(
    "lines",
    [
        ["a = variable(shape = [1], label = 7);", "label = variable( shape=[[2]],label='a' );"],
        ["e = f<scalar>(1e3, e, k = [e, 'k']) if e else -k;", "l = f<scalar>(true, e3, k = [k, 1]) if f else -el;"],
        ["[a, b], c = g(h(b), z = b);", "[z,g],h=g(h(\r\n\th),z=z);"],
    ],
)
def test_statements_of_one_form_need_no_lexer(lines):
    first, second = Document.parse("\n".join(lines)).statements
    assert first.form is second.form
    assert (mentions(first), mentions(second)) == (read_mentions(first), read_mentions(second))


def defined_at(text):
    """The line of the definition, with a `^` at its start."""
    case = marked(text)
    (found,) = definition(case.analysis, case.offset)
    line, column = case.analysis.document.position(found.start)
    written = case.analysis.document.line(line)
    return (written[:column] + "^" + written[column:]).strip()


@pytest.mark.parametrize(
    ("context", "start"),
    [
        ("scale($0x * w", "^x = external"),
        ("-> ($0y)", "^y = scale"),
        ("y = $0scale", "fragment ^scale("),
        ("$0k = 2", "fragment scale(a: tensor<scalar>, ^k"),
        ("t = $0a", "fragment scale(^a"),
        ("yield $0t", "^t = a"),
        ("scalar($0i)", "b = add_n([for ^i in"),
        ("assume $0C", "#: a: [N, ^C]"),
    ],
)
def test_definition(context, start):
    assert defined_at(mark(WITH_SCALE, context)).startswith(start)


def test_definition_in_a_broken_statement():
    assert defined_at(graph(INPUT + "y = add($0x, ")).startswith("^x = external")


def test_definition_of_a_name_assigned_twice_is_the_one_that_is_read():
    assert defined_at(graph(INPUT + "t = neg(x);\nt = exp(t);\ny = abs($0t);", TRACT)) == "^t = exp(t);"
    assert defined_at(graph(INPUT + "t = neg(x);\nt = exp($0t);\ny = abs(t);", TRACT)) == "^t = neg(x);"


def test_definition_of_a_symbol():
    above = TRACT + "extension tract_symbol S;\nextension tract_assert $0S >= 1;\n"
    assert defined_at(graph("x = external(shape = [S]);\ny = neg(x);", above)) == "extension tract_symbol ^S;"
    assert defined_at(graph("#: assume $0N > 1\nx = external(shape = [2]);  #: [N]\ny = neg(x);")).endswith("[^N]")
    assert defined_at(graph("x = external(shape = [0]);\ny = neg(x);  #: [$0x_0]")).startswith("^x = external")


@pytest.mark.parametrize(
    ("call", "name"), [("sof$0tmax(x, axes = [1])", "softmax"), ("softmax(x, a$0xes = [1])", "axes")]
)
def test_definition_in_the_shipped_declarations(call, name):
    case = marked(graph(f"{INPUT}y = {call};"))
    (found,) = definition(case.analysis, case.offset)
    text = Path(found.path).read_text(encoding="utf-8")
    assert text[found.start : found.end] == name
    assert re.findall(r"\nfragment (\w+)", text[: found.end])[-1] == "softmax"
    assert found.document.text == text


def test_definition_in_a_library_beside_this_one():
    other = "# Doubles.\nfragment twice(a: tensor<scalar>) -> (b: tensor<scalar>) { b = a + a; }\n"
    text = "fragment f(a: tensor<scalar>) -> (b: tensor<scalar>) { b = $0twice(a); }\n"
    case = marked(text, libraries={"twice.nnef": other})
    (found,) = definition(case.analysis, case.offset)
    assert (found.library, found.document.position(found.start), other[found.start : found.end]) == (
        "twice.nnef",
        (1, 9),
        "twice",
    )


def test_references_reach_the_quantization_file_and_back():
    case = marked(graph(INPUT + "y = neg(x);"), quant='"$0y": logarithmic_quantize(max = 1.0, bits = 8);\n')
    found = references(case.analysis, case.offset, in_quant=True)
    assert [(each.in_quant, each.defines) for each in found] == [(False, False), (False, True), (True, False)]
    assert len(references(case.analysis, case.offset, True, include_declaration=False)) == 2
    assert definition(case.analysis, case.offset, True)[0].start == found[1].start
    assert highlights(case.analysis, case.offset, True) == found[2:]


def test_highlights_of_a_common_name_stay_around_the_cursor():
    lines = [f"t{number} = {'$0' * (number == 400)}neg(x);" for number in range(800)]
    case = marked(graph(INPUT + "\n".join(lines)))
    found = highlights(case.analysis, case.offset)
    assert len(found) == MOST_HIGHLIGHTED_STATEMENTS
    assert found[len(found) // 2].start == case.offset
    assert len(references(case.analysis, case.offset)) == 800
