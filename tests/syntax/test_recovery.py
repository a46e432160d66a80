import pytest

from nnef_lsp._syntax.document import Document
from tests.syntax.support import problems, slots, statement

HALF_TYPED = [
    "t",
    "t = ",
    "t = conv(",
    "t = conv(x, ",
    "t = conv(x, stride = [1, ",
    "t = conv(x, stride = ",
    "t = conv(x,\n        stride = [1, 1],\n        groups = n",
    "t = conv(x, border = 'con",
    "t = conv(x, border = 'con);",
    "t = relu(x)",
    "t = relu(x)  # why; not",
    "t = x +",
    "t = [for i in",
    "[a, b",
    "// a comment",
    "graph",
    "fragment f(",
    "fragment f( x: tensor<scalar>,\n    k: scalar = 1.0,",
    "fragment f( x: tensor<scalar> ) -> ( y: tensor<scalar> )",
    "extension",
    "extension A",
    "version 1.0",
]
FOLLOWING = [
    "    y = relu(x);\n",
    "    y = [1];\n",
    "    [a, b] = split(x, axis = 0);\n",
    "    (a, b) = moments(x);\n",
    "    y = conv(x, w,\n        stride = [1, 1]\n    );\n",
    "    # why\n    y = a + b;\n",
    "}\n",
    "graph g( x ) -> ( y )\n{\n",
    "fragment f(\n    k: scalar = 1.0\n) -> ( y: tensor<scalar> );\n",
    "extension B;\n",
]


@pytest.mark.parametrize("following", FOLLOWING)
@pytest.mark.parametrize("typed", HALF_TYPED)
def test_a_half_typed_line_costs_only_itself(typed, following):
    broken, sound = Document.parse(f"    {typed}\n{following}").statements
    assert broken.problem is not None
    assert (sound.text, sound.problem) == (following, None)


@pytest.mark.parametrize(
    "text",
    [
        "y = conv(\nx,\nfilter = w,\nstride = [1, 1]\n);",
        "y = conv(x, w,\ngroups = f(n));",
        "y\n=\nrelu\n(x)\n;",
        "a,\nb = moments(x);",
        "graph\ng\n(x)\n->\n(y)\n{",
        "extension A\n    B;",
    ],
)
def test_a_statement_may_break_its_lines_anywhere(text):
    assert statement(text).problem is None


def test_each_missing_semicolon_keeps_its_tree():
    statements = Document.parse("a = f(x)\nb = g(a,\n k = 1) c = h(b)\n").statements
    assert [each.form.calls for each in statements if each.form.tree] == [{"f"}, {"g"}, {"h"}]
    for each in statements:
        mended = each.text[: each.problem.end] + each.problem.insert + each.text[each.problem.end :]
        assert statement(mended).problem is None


def test_quant_entries_recover():
    statements = Document.parse('"a": q(bits = 8)\n"b": q(bits =\n"c": q(bits = 8);', quant=True).statements
    assert [(bool(each.form.tree), bool(each.problem)) for each in statements] == [(1, 1), (0, 1), (1, 0)]


@pytest.mark.parametrize(
    ("text", "targets", "reads"),
    [
        ("t", [], ["t"]),
        ("a, b = f(x, k = n,", ["a", "b"], ["x", "n"]),
        ("[y, 0.0] = split(x);", ["y"], ["x"]),
        ("y relu(x);", ["y"], ["x"]),
        ("y = f(k = 'a, x);", ["y"], ["a", "x"]),
    ],
)
def test_a_broken_statement_keeps_its_names(text, targets, reads):
    parsed = statement(text)
    assert (parsed.form.tree, parsed.form.guess) == (None, "assignment")
    assert (slots(parsed, parsed.form.targets), slots(parsed, parsed.form.reads)) == (targets, reads)


@pytest.mark.parametrize("keyword", ["fragment", "fragmnet"])
def test_a_broken_header_still_opens_its_body(keyword):
    parsed = statement(keyword + " f( x: ) -> ( y: tensor ) {")
    assert (parsed.form.guess, parsed.form.opens, slots(parsed, parsed.form.targets)) == ("fragment", True, ["f"])


@pytest.mark.parametrize(
    ("text", "underlined", "said"),
    [
        ("version 1.0.5;", "1.0.5", "write `1.0`"),
        ("version 'a';", "'a'", "expected a number"),
        ("2nd = f(x);", "2nd", "cannot start with a digit"),
        ("y = 1.0e;", "1.0e", "exponent"),
        ("y = .5;", ".5", "write `0.5`"),
        ("größe = f(x);", "größe", "`ö` is not an ASCII letter"),
        ("y =\u00a0f(x);", "\u00a0", "U+00A0"),
        ("y = f(x); // why", "//", "a comment starts with `#`"),
        ("y = [2, 3,];", ",", "cannot end with a comma"),
        ("y = f(k = 'a\nb');", "'a", "cannot continue on the next line"),
        ("y = f(k = 'a, j = 'b');", "'a, j = '", "lacks its closing `'`"),
        ("tower/pixels = f(x);", "tower/pixels", "write `tower_pixels`"),
        ("y = f(layer.0.w);", "layer.0.w", "cannot contain `.`"),
        ("[y, 0.0] = f(x);", "0.0", "only names can be assigned to"),
        ("a[0] = f(x);", "a[", "not an item of `a`"),
        ("in = f(x);", "in", "is a keyword"),
        ("relu(x);", "relu", "needs a name"),
        ("y = f(x);;", ";", "ends no statement"),
        ("y = 7 % 4;", "%", "no `%` operator"),
        ("y = a ** 2;", "**", "written with `^`"),
        ("y = a and b;", "and", "write `&&`"),
        ("y = f(shape = {1, 2});", "{1, 2}", "write `[1, 2]`"),
        ("y = f(axis: 2);", ":", "write `axis =`"),
        ("y = f(x, k = [1, n;", "n", "expected `])` after `n`"),
        ("y = f(k = [1, 1);", ")", "expected `]` to close the `[`"),
        ("y = f(x w);", "w", "expected `,` or `)` after `x`, found `w`"),
        ("y = a if b;", ";", "expected `else`"),
        ("y = [for i in a];", "]", "expected `yield`"),
        ("y =", "=", "expected a value after `=`"),
        ("graph g(x) (y) {", "(", "expected `->`"),
        ("graph g(x) -> (y)", ")", "expected `{`"),
        ("fragment f(x) -> ();", ")", "expected `:` and a type after `x`"),
        ("fragment f(x: list<scalar>) -> ();", "list", "takes no `<...>`"),
    ],
)
def test_a_message_names_the_cause(text, underlined, said):
    [(found, message)] = problems(text)
    assert found == underlined
    assert said in message


def test_a_quant_key_needs_quotes():
    assert problems("y: q(bits = 8);", quant=True)[0][1].endswith('like `"y"`')
