import pytest

from nnef_lsp._syntax.comments import BadComment, FormulaError, directives, parse_shape, parse_tract_assertion
from tests.syntax.support import statement


def show(formula):
    if formula.operands:
        return f"({formula.op} {' '.join(map(show, formula.operands))})"
    return {"_": "_", "..": f"..{formula.value}"}.get(formula.op, str(formula.value))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("[]", ""),
        ("[N, _, ..S]", "N _ ..S"),
        ("[2*k + 1 - j]", "(- (+ (* 2 k) 1) j)"),
        ("[3*H / 2 % 4 // 5]", "(// (% (// (* 3 H) 2) 4) 5)"),
        ("[-2**k**2 * 3]", "(* (neg (** 2 (** k 2))) 3)"),
        ("[min(T, 10, (max + 1))]", "(min T 10 (+ max 1))"),
    ],
)
def test_shapes_have_pythons_precedence(text, expected):
    assert " ".join(map(show, parse_shape(text))) == expected


def test_each_kind_of_directive():
    text = "#: assume 1 < H <= 9, not a == 1 or b != 2 and c > 3  # why\n#: x: [N]\ny = f(x);  #: ignore a-b, c\n"
    assume, shape, ignore = directives(statement(text))
    assert list(map(show, assume.conditions)) == [
        "(and (< 1 H) (<= H 9))",
        "(or (not (== a 1)) (and (!= b 2) (> c 3)))",
    ]
    assert text[assume.start : assume.end].endswith("c > 3")
    assert (shape.name, text[shape.start : shape.end]) == ("x", "#: x: [N]")
    assert [(code, text[start:end]) for code, start, end in ignore.codes] == [("a-b", "a-b"), ("c", "c")]
    assert [each.trailing for each in (assume, shape, ignore)] == [False, False, True]


@pytest.mark.parametrize(("written", "name"), [("assume", "assume"), ('i"a/#b"', "a/#b")])
def test_any_tensor_can_be_named(written, name):
    assert directives(statement(f"y = f(x);  #: {written}: [N]"))[0].name == name


def test_only_a_comment_that_starts_with_the_mark_counts():
    assert directives(statement("y = f(k = '#: [N]');  # see #: [N]")) == ()


def test_a_broken_statement_has_its_directives():
    assert show(directives(statement("y = f(x,  #: [N]"))[0].extents[0]) == "N"


@pytest.mark.parametrize(
    ("comment", "underlined", "said"),
    [
        ("#:", "#:", "expected `[shape]`"),
        ("#: N, 3", "#: N, 3", "expected `[shape]`"),
        ("#: [N, 3", "3", "expected `,` or `]`"),
        ("#: [N] batch", "batch", "`# remark`"),
        ("#: [2k]", "2k", "needs its `*`"),
        ("#: [1.5]", "1.5", "a whole number"),
        ("#: [N^2]", "^", "`**`"),
        ("#: [_ + 1]", "_", "whole extent"),
        ("#: [..A, ..B]", "..B", "only one `..`"),
        ("#: [ceil(H)]", "ceil", "not a function"),
        ("#: [H > 2]", "H > 2", "expected a size"),
        ("#: assume H % 2", "H % 2", "expected a condition"),
        ("#: assume H = 2", "=", "`==`"),
        ("#: assume", "#: assume", "expected a condition"),
        ("#: ignore", "#: ignore", "codes"),
        ("#: [" + "(" * 5000 + "]", "(", "nested more than"),
        ("#: [" + "a+" * 5000 + "a]", "a", "more than 400"),
    ],
    ids=lambda text: text[:20],
)
def test_a_bad_comment_says_why(comment, underlined, said):
    text = "y = f(x);  " + comment
    [bad] = directives(statement(text))
    assert isinstance(bad, BadComment)
    assert text[bad.start : bad.end] == underlined
    assert said in bad.message


@pytest.mark.parametrize(
    ("text", "scenario", "expected"),
    [
        ("S>=0", None, "(>= S 0)"),
        ("tg: S == 1", "tg", "(== S 1)"),
        ("2*(S+1)/2 < S/T.a", None, "(< (* 2 (// (+ S 1) 2)) S/T.a)"),
        ("A+1#B <= broadcast(A, -B)", None, "(<= (broadcast (+ A 1) B) (broadcast A (neg B)))"),
    ],
)
def test_tracts_assertions_have_their_own_grammar(text, scenario, expected):
    found, formula = parse_tract_assertion(text)
    assert (found, show(formula)) == (scenario, expected)


@pytest.mark.parametrize(
    ("text", "underlined"),
    [
        ("a: S != 1", "!="),
        ("S % 2 == 0", "%"),
        ("1 < S <= 3", "<="),
        ("S > 0.5", "0.5"),
        ("S / T > 1", "T"),
        ("S", "S"),
    ],
)
def test_assertions_that_tract_refuses(text, underlined):
    with pytest.raises(FormulaError) as raised:
        parse_tract_assertion(text)
    assert text[raised.value.start : raised.value.end] == underlined
