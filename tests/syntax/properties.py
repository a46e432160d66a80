"""What must hold of any text at all. The seeded tests and the fuzzer both run these."""

import re
from contextlib import suppress
from itertools import pairwise

from nnef_lsp._syntax import comments, tree
from nnef_lsp._syntax.document import Document
from nnef_lsp._syntax.literals import literal_value
from nnef_lsp._syntax.reader import read_statement
from tests.syntax.support import formatted

MODEL = """\
version 1.0;
extension KHR_a, KHR_b;
extension tract_assert A#B >= 1;

#: x: [N, ..S]
fragment f<? = scalar>( x: tensor<?>, k: (integer, integer)[] = [(0, 1)] ) -> ( y: tensor<?> )
{
    y = [for i in range_of(k) if i > 0 yield -x ^ 2.0][1:] if k[0] in k else cast<?>(x);
}

graph g( x, n: extent ) -> ( y )
{
    x = external<scalar>(shape = [1, n]);  #: [N, 3]
    w = variable(shape = [2, -3], label = 'it\\'s; #1');
    i"a/b" = conv(x, w,
        stride = [1, 1],  # why
        padding = [(0, 0),
            (1, 1)]);
    [a, b], c = split(i"a/b", flag = true); y = relu(a);
    t = mul(a, [[1.0], [2e-3]]);
}
"""
QUANT = """"x": linear_quantize(min = -1.0, max = [1.0, 2.0], bits = 8);  # a\ni"y": q(a = 1 b = true);\n"""

PIECES = [
    *"\n\n\n\r\f\t   ;;;,,==(())[[]]{}<>:?'\"#\\/-+*^!.@%_ixé\ufeff",
    *["\r\n", "    ", "->", ">=", "==", "&&", "//", "#:", "{{", "}}", "{1}", "1", "0.5", "2.", "1e", "'s'", 'i"k"'],
    *["[1]", "[1, 2]", "[(0, 1)]", "[[1]]", "[]", "true", " in ", " if ", " else ", "for ", " yield ", "scalar"],
    *["tensor", "graph ", "fragment ", "version ", "extension ", "tract_assert ", "y = ", "f(", "f(x);", "a = b;\n"],
    *["t = conv(x,\n", "k = 1", "a, b = ", "graph g(x) -> (y) {\n", '"k": ', "<scalar>(", "@input {"],
]
COMMENT_PIECES = [
    *"[[]],,(()) +-*/%<>:#_NHk012.é\t",
    *["..", "**", "//", "==", "!=", "<=", ">=", " and ", " or ", "not ", "min(", "max(", "broadcast(", "assume "],
    *["ignore ", "x: ", "a-b", 'i"x":', "[N, 3]", "H % 2 == 0", "\u0663", "\u00b2", "\x1c"],
]


def _outline(statement):
    form = statement.form
    nodes = [(type(node), node.first, node.last) for node in tree.walk(form.tree)] if form.tree else None
    return nodes, form.guess, form.opens, form.targets, form.reads, form.literals, form.calls, form.extended


def _view(statement):
    return statement.text, statement.slots, statement.problem, _outline(statement)


def check_text(text, quant):
    document = Document.parse(text, quant)
    if document.refusal:
        assert not document.statements
        assert 0 <= document.refusal.start < document.refusal.end <= len(text)
        return
    assert "".join(statement.text for statement in document.statements) == text
    for statement in document.statements:
        assert _view(statement) == _view(read_statement(statement.text, quant=quant))
        _check_statement(statement)
    _check_formatting(document)


def _check_statement(statement):
    assert statement.text
    tokens = statement.tokens()
    assert all(statement.text[token.start : token.end] == token.text != "" for token in tokens)
    assert all(before.end <= after.start for before, after in pairwise(tokens))
    if statement.problem:
        assert 0 <= statement.problem.start < statement.problem.end <= len(statement.text)
        assert statement.problem.message.isprintable()
    else:
        assert statement.form.tree or statement.form.guess == "trivia"
    for node in tree.walk(statement.form.tree) if statement.form.tree else ():
        start, end = statement.span(node)
        if isinstance(node, tree.Literal):
            assert statement.text[start:end] == statement.slots[node.slot]
            literal_value(statement.slots[node.slot])
    for directive in comments.directives(statement):
        assert 0 <= directive.start < directive.end <= len(statement.text)


def _meaning(document):
    """All that a document says, without its white space. `- 1` and `-1` in an array say the same."""
    return [
        (
            statement.problem and statement.problem.message,
            statement.form.guess,
            [re.sub(r"\s", "", token.text) for token in statement.tokens() if token.kind in ("name", "text")],
            [token.text for token in statement.tokens() if token.kind == "string"],
            re.sub(r"[\s\ufeff]", "", statement.text),
            [(type(directive), directive.trailing) for directive in comments.directives(statement)],
        )
        for statement in document.statements
        if statement.tokens()
    ]


def _check_formatting(document):
    once = formatted(document.text, document.quant)
    again = Document.parse(once, document.quant)
    assert _meaning(again) == _meaning(document)
    assert formatted(once, document.quant) == once
    assert all(statement.text.strip() in once for statement in document.statements if statement.problem)


def lines_of(document):
    last_line, _ = document.position(len(document.text))
    return list(map(document.line, range(last_line + 1)))


def check_edit(document, start, end, new_text):
    edited = document.edit(start, end, new_text)
    fresh = Document.parse(document.text[:start] + new_text + document.text[end:], document.quant)
    assert (edited.text, edited.refusal) == (fresh.text, fresh.refusal)
    assert list(map(_view, edited.statements)) == list(map(_view, fresh.statements))
    indices = range(len(fresh.statements) + 1)
    assert list(map(edited.start, indices)) == list(map(fresh.start, indices))
    assert lines_of(edited) == re.split(r"\r\n|\r|\n", fresh.text)
    for offset in (0, start, start + len(new_text), len(fresh.text)):
        assert (edited.position(offset), edited.index_at(offset)) == (fresh.position(offset), fresh.index_at(offset))
    return edited


def _check_spans(formula, start, end):
    assert start <= formula.start < formula.end <= end
    for operand in formula.operands:
        _check_spans(operand, formula.start, formula.end)


def check_comment(text):
    for statement in Document.parse(f"y = f(x);  #:{text}").statements:
        for directive in comments.directives(statement):
            assert 0 <= directive.start < directive.end <= len(statement.text)
            for formula in getattr(directive, "extents", ()) + getattr(directive, "conditions", ()):
                _check_spans(formula, directive.start, directive.end)
    with suppress(comments.FormulaError):
        _check_spans(comments.parse_tract_assertion(text)[1], 0, len(text))
    with suppress(comments.FormulaError):
        for extent in comments.parse_shape(text):
            _check_spans(extent, 0, len(text))
