"""In these texts each `@` is a mention of the name `old`, and a rename from any of them must change exactly those."""

import re

import pytest

from nnef_lsp._ide.edits import applied
from nnef_lsp._ide.rename import RenameError, prepare_rename, rename
from tests.ide.marked import KHRONOS, TRACT, graph, marked

INPUT = "x = external(shape = [2, 3]);\n"
SCAN = """
fragment BODY(ITEM: tensor<scalar>, carry: tensor<scalar>) -> (SUM: tensor<scalar>) { SUM = ITEM + carry; }
graph g(x) -> (y)
{
    x = external(shape = [2, 3]);
    zero = variable(shape = [2, 1], label = "old");
    y = tract_core_scan(scan = [("ITEM", x, 1, 1)], body = "BODY", full = [],
                        state = [("carry", zero, "SUM")], output = [("SUM", "full", 1, 1)]);
}
"""


def check(text, quant=""):
    case = marked(text.replace("@", "old"), quant.replace("@", "old") or None)
    for in_quant, template in ((False, text), (True, quant)):
        for count, found in enumerate(re.finditer("@", template)):
            edits = rename(case.analysis, found.start() + 2 * count, "fresh", in_quant)
            assert applied(case.text, edits) == text.replace("@", "fresh")
            assert applied(quant.replace("@", "old"), edits, in_quant=True) == quant.replace("@", "fresh")


def refusal(text, new_name="fresh", **options):
    case = marked(text, **options)
    with pytest.raises(RenameError) as raised:
        rename(case.analysis, case.offset, new_name)
    return str(raised.value)


def test_a_tensor_is_followed_into_comments_and_quantization_but_not_labels():
    body = """
        x = external(shape = [2, 4]);
        w = variable(shape = [1], label = 'old');  # old
        [@, rest] = split(x, axis = 1, ratios = [1, 1]);  #: @: [2, 2]  # old
        y = add(@, w) + @;
    """
    fragment = "fragment f(old: tensor<scalar>) -> (b: tensor<scalar>) { b = neg(old); }\n"
    entries = '"@": logarithmic_quantize(max = 1.0, bits = 8);\n"older": logarithmic_quantize(max = 1.0, bits = 8);\n'
    check(graph(body, KHRONOS + fragment, "graph g(x) -> (y, @)"), entries)


def test_a_parameter_is_followed_into_named_arguments_and_the_contract():
    fragments = """
#: a: [N, @]
#: assume @ > 1
fragment f(a: tensor<scalar>, @: integer) -> (b: tensor<scalar>) { b = a * scalar(@); }
fragment h(a: tensor<scalar>, old: integer) -> (b: tensor<scalar>) { b = f(a, @ = old); }
"""
    check(graph(INPUT + "old = h(x, old = 3);\ny = f(old, @ = 3);", KHRONOS + fragments))


def test_a_fragment_and_its_parameter_are_followed_into_quantization():
    fragment = "fragment @(a: tensor<scalar>, k: scalar) -> (b: tensor<scalar>) { b = a * k; }\n"
    check(graph(INPUT + "old = @(x, k = 1.0);\ny = neg(old);", KHRONOS + fragment), '"y": @(k = 2.0);')
    fragment = "fragment q(a: tensor<scalar>, @: scalar) -> (b: tensor<scalar>) { b = a * @; }\n"
    check(graph(INPUT + "y = neg(x);", KHRONOS + fragment), '"y": q(@ = 2.0);')


def test_an_iterator_stays_in_its_brackets():
    check(graph(INPUT + "y = tile(x, repeats = [for @ in [1] yield @ + 1] + [for old in [2] yield old]);"))


def test_a_symbol_of_the_graph_is_not_that_of_a_contract():
    fragment = (
        "#: a: [{0}, 3]\n#: b: [{0}, 3]\nfragment f(a: tensor<scalar>) -> (b: tensor<scalar>) {{ b = neg(a); }}\n"
    )
    body = "#: assume {0} % 2 == 0\nx = external(shape = [2, 3]);  #: [{0}, 3]\ny = f(x);  #: [min({0}, 2*{0}), _]"
    check(graph(body.format("@"), KHRONOS + fragment.format("old")))
    check(graph(body.format("old"), KHRONOS + fragment.format("@")))


def test_a_graph_parameter():
    body = "x = external(shape = [@, 3]);\ny = reshape(x, shape = [3, @]);  #: [3, @]"
    check(graph(body, header="graph g(x: tensor, @: extent) -> (y: tensor)"))


def test_a_tract_symbol_is_followed_into_assertions_and_fragments():
    above = """extension tract_symbol @;
extension tract_assert @>=1;
extension tract_assert old: @ + old.b <= 2*@;
fragment flat(a: tensor<scalar>) -> (b: tensor<scalar>) { b = reshape(a, shape = [3*@]); }
fragment own(old: tensor<scalar>) -> (b: tensor<scalar>) { b = neg(old); }
"""
    check(graph("x = external(shape = [@, 3]);\nold = flat(x);\ny = own(old);", TRACT + above))


@pytest.mark.parametrize("word", ["BODY", "ITEM", "SUM"])
def test_the_strings_of_scan(word):
    check(TRACT + SCAN.replace(word, "@"))


def test_a_string_of_scan_that_only_resembles_its_parameter():
    case = marked(TRACT + SCAN.replace('"ITEM"', '"an.item"').replace("(ITEM", "($0an_item").replace("ITEM", "an_item"))
    assert applied(case.text, rename(case.analysis, case.offset, "ITEM")) == TRACT + SCAN


def test_in_broken_text():
    check(graph(INPUT + "@ = neg(x)\nt = add(@, , ;\nu = mul(y = @, \ny = exp(@);"))


def test_with_windows_line_ends_and_accents():
    check(graph(INPUT + "# é\n@ = neg(x);\n\ty = exp(@);").replace("\n", "\r\n"))


def test_an_extended_identifier_stays_one():
    template = graph(INPUT + "{0} = neg(x);\ny = exp({0});", "version 1.0;\n")
    quant = "{0}: linear_quantize(min = 0.0, max = 1.0, bits = 8);"
    case = marked(template.replace("{0}", '$0i"a\\"b"', 1).replace("{0}", 'i"a\\"b"'), quant.format('i"a\\"b"'))
    edits = rename(case.analysis, case.offset, "t")
    assert applied(case.text, edits) == template.replace("{0}", 'i"t"')
    assert applied(case.analysis.quant.text, edits, in_quant=True) == quant.format('i"t"')


def test_the_symbols_named_after_an_input_follow_it():
    template = graph("@ = external(shape = [0, 3]);\ny = neg(@);  #: [@_0, 3]", header="graph g(@) -> (y)")
    case = marked(template.replace("@", "$0x", 1).replace("@", "x"))
    assert applied(case.text, rename(case.analysis, case.offset, "image")) == template.replace("@", "image")
    assert "named after the input `x`" in refusal(template.replace("@_0", "$0x_0").replace("@", "x"))


@pytest.mark.parametrize(
    ("new_name", "reason"),
    [
        ("y", "there is a tensor `y` already, on line 3"),
        ("N", "there is a symbol `N` already"),
        ("i", "there is an iterator `i` already"),
        ("graph", "`graph` is a keyword"),
        ("a b", "not an identifier"),
        ("1a", "not an identifier"),
        ("é", "not an identifier"),
        ("", "not an identifier"),
    ],
)
def test_a_bad_new_name_is_refused(new_name, reason):
    body = "x = external(shape = [2]);  #: [N]\n$0t = neg(x);\ny = add_n([for i in [1] yield t]);"
    assert reason in refusal(graph(body), new_name)


def test_clashes_of_fragments_and_parameters_are_refused():
    above = KHRONOS + "fragment {}f({}a: tensor<scalar>) -> (b: tensor<scalar>) {{ t = neg(a); b = neg(t); }}\n"
    assert "built-in" in refusal(graph(INPUT + "y = f(x);", above.format("$0", "")), "relu")
    assert "tract's" in refusal(graph(INPUT + "y = f(x);", above.format("$0", "")), "tract_core_properties")
    assert "a local `t`" in refusal(graph(INPUT + "y = f(x);", above.format("", "$0")), "t")
    assert "an argument `c`" in refusal(graph(INPUT + "y = f(x, c = 1);", above.format("", "$0")), "c")


def test_a_symbol_may_not_be_captured_by_a_local():
    above = TRACT + "fragment f(a: tensor<scalar>) -> (b: tensor<scalar>) { b = reshape(a, shape = [S]); }\n"
    assert "a parameter `a`" in refusal(graph("x = external(shape = [$0S]);\ny = f(x);", above), "a")


def test_a_name_that_tract_cannot_read_is_refused():
    assert "starts with `inf`" in refusal(graph(INPUT + "$0y = neg(x);", TRACT), "info")


def test_what_another_file_or_a_setting_relies_on_is_refused():
    library = "fragment $0f(a: tensor<scalar>) -> (b: tensor<scalar>) { b = neg(a); }"
    user = "fragment h(a: tensor<scalar>) -> (b: tensor<scalar>) { b = f(a); }"
    assert "`h.nnef` uses `f`" in refusal(library, libraries={"h.nnef": user})
    assert "`shapes` setting" in refusal(graph(INPUT + "y = neg($0x);"), shapes={"x": "[N, 3]"})


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("y = $0neg(x);", "built-in operation"),
        ("y = softmax(x, $0axes = [1]);", "built-in operation"),
        ("y = variable(shape = [1], label = '$0w');", "label"),
        ("y = neg($0z);", "not defined"),
        ("y = mul(x, 2$0.0);", "no name here"),
    ],
)
def test_prepare_says_why_not(line, reason):
    case = marked(graph(INPUT + line))
    with pytest.raises(RenameError, match=reason):
        prepare_rename(case.analysis, case.offset)
