import pytest

from nnef_lsp._syntax import tree
from nnef_lsp._syntax.document import Document
from nnef_lsp._syntax.literals import literal_value, quote, spell_name
from tests.syntax.support import bracketed, slots, statement


@pytest.mark.parametrize(
    ("written", "grouping"),
    [
        ("-2 + 5", "((-2) + 5)"),
        ("-a * b", "((-a) * b)"),
        ("-2 ^ 2", "(-(2 ^ 2))"),
        ("2 ^ 3 ^ 2", "((2 ^ 3) ^ 2)"),
        ("2 ^ -1 * 3", "((2 ^ (-1)) * 3)"),
        ("a - b - c / d / e", "((a - b) - ((c / d) / e))"),
        ("!a && b", "((!a) && b)"),
        ("a || b && c", "((a || b) && c)"),
        ("a + 1 < b && c in d", "((((a + 1) < b) && c) in d)"),
        ("a + b if c else d if e else f", "((a + b) if c else (d if e else f))"),
        ("min < max", "(min < max)"),
        ("a < b > (c)", "((a < b) > Parentheses(c))"),
        ("relu(cast < scalar > (i))", "relu(cast<scalar>(i))"),
        ("cast<?>(x)", "cast<?>(x)"),
        ("cast<float>(x)", "cast<float>(x)"),
        ("f(a == b, c = d)", "f((a == b), c=d)"),
        ("f()", "f()"),
        ("a[0] [1]", "Subscript(Subscript(a, 0), 1)"),
        ("a[:n][1:]", "Range(Range(a, , n), 1, )"),
        ("a in [0]", "(a in [0])"),
        ("[(0, -1), (2., 3e-1)]", "[(0, -1), (2., 3e-1)]"),
        ("[[[[1.0]]]]", "[[[[1.0]]]]"),
        ("[-2 ^ 2]", "Array((-(2 ^ 2)))"),
        ("[(1)]", "Array(Parentheses(1))"),
        ("[1, n, true]", "Array(1, n, true)"),
        ("[]", "Array()"),
        ("p, q", "Tuple(p, q)"),
        ("[for i in a, j in b if c yield i if d else j]", "Comprehension(i, a, j, b, c, (i if d else j))"),
        ("[for (a, b) in pairs yield a]", "Comprehension(Tuple(a, b), pairs, a)"),
        ("graph + tensor + info + integer(true_x)", "(((graph + tensor) + info) + integer(true_x))"),
    ],
)
def test_expression_groups(written, grouping):
    # The second reading takes the form that the first one left behind.
    for parsed in statement(f"y = {written};"), statement(f"y = {written};"):
        assert parsed.problem is None
        assert bracketed(parsed, parsed.form.tree.value) == grouping


def test_statements_that_differ_only_in_slots_share_a_form():
    first = statement("a = conv(x, w, stride = [1, 1], border = 'constant');")
    second = statement('bb=conv( y,v, # why\n stride=[2,2,2],border="ignore" ) ;')
    assert first.form is second.form
    assert second.slots == ("bb", "y", "v", "[2,2,2]", '"ignore"')
    assert (first.form.targets, first.form.reads, first.form.literals) == ((0,), (1, 2), (3, 4))
    assert first.form.calls == {"conv"}


@pytest.mark.parametrize(
    "other", ["y = g(x, k = 1);", "y = f(x, j = 1);", "y = f(x, k = n);", "y = f<scalar>(x, k = 1);"]
)
def test_operations_arguments_and_kinds_tell_forms_apart(other):
    assert statement(other).form is not statement("y = f(x, k = 1);").form


def test_a_pattern_lists_its_targets_in_order():
    parsed = statement("[a, b], (graph, d) = f(x);")
    assert slots(parsed, parsed.form.targets) == ["a", "b", "graph", "d"]


@pytest.mark.parametrize("name", ["version", "extension", "fragment", "graph"])
def test_a_tensor_may_be_named_like_a_declaration(name):
    assert statement(f"{name} = f(x);").form.guess == "assignment"


def test_extended_identifiers_are_decoded():
    for _ in range(2):
        parsed = statement(r"""i"a/\"b" = f(x, i'k');""")
        assert (parsed.slots, parsed.form.extended) == (('a/"b', "x", "k"), (0, 2))


def test_a_fragment_header():
    parsed = statement("fragment f<?=scalar>(x: tensor<?>=0.0, p: (integer,float)[][], t: tensor) -> (y: tensor<>) {")
    header = parsed.form.tree
    assert [str(each.type.type) for each in header.parameters] == ["tensor<?>", "(integer, float)[][]", "tensor<>"]
    assert [each.type.bare for each in header.parameters + header.results] == [False, False, True, False]
    assert (header.default_type.text, bracketed(parsed, header.parameters[0].default)) == ("scalar", "0.0")
    assert (parsed.form.guess, parsed.form.opens, slots(parsed, parsed.form.targets)) == ("fragment", True, ["f"])
    assert not statement("fragment f() -> ();").form.opens


def test_graph_parameters_may_have_types():
    header = statement("graph g( x, n: extent ) -> ( y: tensor ) {").form.tree
    assert header.is_graph
    assert [each.type and each.type.type.kind for each in header.parameters] == [None, "extent"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("extension A;  # B;", ("A",)),
        ("extension A B ;", ("A", "B")),
        ("extension A, B;", ("A", ", B")),
        ("extension A, # x;\n B;", ("A", ",     \n B")),
        ("extension tract_assert tg: A#B >= 1;", ("tract_assert", "tg: A#B >= 1")),
        ("extension vendor it's at a//b;", ("vendor", "it's at a//b")),
    ],
)
def test_an_extension_takes_free_text(text, expected):
    parsed = statement(text)
    assert (parsed.problem, parsed.slots) == (None, expected)


@pytest.mark.parametrize("text", ['"x": q(min = 0.0, bits = 8);', 'i"x": q(min = 0.0 bits = 8);'])
def test_a_quant_entry(text):
    parsed = statement(text, quant=True)
    assert bracketed(parsed, parsed.form.tree.call) == "q(min=0.0, bits=8)"
    assert statement(text).problem is not None


def test_a_form_feed_ends_a_comment():
    assert statement("# next page\fy = relu(x);").slots == ("y", "x")


def test_spans_are_relative_to_the_statement():
    parsed = Document.parse("a = b;\n\n  # why\n  y = pad(x, padding = [(0, 1), ( 2, -30 )]);  # end\n").statements[1]
    argument = parsed.form.tree.value.arguments[1]

    def cut(span):
        return parsed.text[slice(*span)]

    assert cut(parsed.code_span()) == "y = pad(x, padding = [(0, 1), ( 2, -30 )]);"
    assert cut(parsed.span(argument.name)) == "padding"
    items = [cut(parsed.item_span(argument.value, path)) for path in [(1,), (1, 1), (0, 0), (0, 7)]]
    assert items == ["( 2, -30 )", "-30", "0", "(0, 1)"]
    assert [token.text for token in parsed.tokens() if token.kind == "comment"] == ["# why", "# end"]


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("007", 7),
        ("1e3", 1000.0),
        ("2.", 2.0),
        ("false", False),
        (r"'it\'s \\ a\b'", "it's \\ a\\b"),
        ("[1, -2]", (1, -2)),
        ("[1,\n 2.5, 1E1]", (1, 2.5, 10.0)),
        ("[[1.0], [2.0, 3.0]]", ((1.0,), (2.0, 3.0))),
    ],
)
def test_literal_values(text, value):
    assert repr(literal_value(text)) == repr(value)


def test_a_tuple_is_told_from_an_array():
    assert [type(item) for item in literal_value("[(0, 1), [0, 1]]")] == [tree.Group, tuple]


@pytest.mark.parametrize("text", ["plain", "a/b.0", 'it\'s "so" \\', "graph", "for", "größe", "2nd"])
def test_spelling_reads_back(text):
    parsed = statement(f"{spell_name(text)} = f({quote(text)});")
    assert (parsed.slots[0], literal_value(parsed.slots[1])) == (text, text)
    assert bool(parsed.form.extended) == (text != "plain")
