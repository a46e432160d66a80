import struct

from nnef_lsp._analysis import analyse_model
from nnef_lsp._container import open_model
from nnef_lsp._ide.folds import folding_ranges
from nnef_lsp._ide.structure import document_symbols, find_symbols, label_links, selection_ranges
from nnef_lsp._ide.tokens import semantic_tokens
from tests.ide.marked import TRACT, graph, marked

TEXT = """version 1.0;
extension tract_registry tract_core;
extension tract_symbol S;
# Negates,
# twice.
fragment twice(a: tensor<scalar>) -> (b: tensor<scalar>)
{
    b = neg(neg(a));
}
graph g(x) -> (y)
{
    x = external(shape = [S, 4]);
    weight = variable(shape = [1, 4], label = 'w');
    [left, right] = split(mul(x, weight),
                          axis = 1, ratios = [1, 1]);
    y = twice(left, ;
}
"""


def test_document_symbols():
    symbols = document_symbols(marked(TEXT).analysis)
    assert [(each.name, each.kind, each.detail) for each in symbols] == [
        ("S", "symbol", ""),
        ("twice", "fragment", "(a) -> (b)"),
        ("g", "graph", "(x) -> (y)"),
    ]
    assert [(each.name, each.kind, each.detail) for block in symbols for each in block.children] == [
        ("a", "parameter", "tensor<scalar>"),
        ("b", "local", ""),
        ("x", "input", "[S, 4]"),
        ("weight", "variable", "[1, 4]"),
        ("left", "tensor", "[S, 2]"),
        ("right", "tensor", "[S, 2]"),
        ("y", "tensor", ""),
    ]
    for block in symbols:
        for each in (block, *block.children):
            assert TEXT[each.name_start : each.name_end] == each.name
            assert block.start <= each.start <= each.name_start < each.name_end <= each.end <= block.end


def test_symbols_of_the_quantization_file():
    analysis = marked(TEXT, quant='"x": linear_quantize(min = 0.0, max = 1.0, bits = 8);\n').analysis
    assert [(each.name, each.detail) for each in document_symbols(analysis, True)] == [("x", "linear_quantize")]


def test_symbols_are_found_by_some_of_their_letters():
    analysis = marked(TEXT).analysis
    assert [(symbol.name, container) for symbol, container in find_symbols(analysis, "IT", 10)] == [
        ("weight", "g"),
        ("right", "g"),
    ]
    assert len(find_symbols(analysis, "", 3)) == 3
    assert find_symbols(analysis, "]^\\", 3) == []


def test_folding():
    expected = [(1, 2, "imports"), (3, 4, "comment"), (5, 7, None), (9, 15, None), (13, 14, None)]
    assert [fold[:3] for fold in folding_ranges(marked(TEXT).analysis)] == expected
    assert [fold[:3] for fold in folding_ranges(marked(TEXT.replace("\n", "\r\n")).analysis)] == expected


def selections(text):
    case = marked(text)
    return [case.text[start:end] for start, end in selection_ranges(case.analysis, case.offset)]


def test_selection_grows_through_an_array_and_its_call():
    found = selections(graph("x = external(shape = [2]);\ny = pad(x, padding = [(1$00, 2)]);"))
    argument = "padding = [(10, 2)]"
    assert found[:6] == ["10", "(10, 2)", "[(10, 2)]", argument, f"pad(x, {argument})", f"y = pad(x, {argument});"]
    assert [each[:7] for each in found[6:]] == ["x = ext", "graph g", "version"]


def test_selection_in_a_broken_statement():
    assert selections(graph("y = add(neg($0x), , 1);"))[:3] == ["x", "(x)", "(neg(x), , 1)"]


def test_labels_link_to_the_files_that_are_there(tmp_path):
    lines = [f"w{at} = variable(shape = [], label = '{label}');" for at, label in enumerate(["a/w", "none", "../out"])]
    folder = tmp_path / "model"
    (folder / "a").mkdir(parents=True)
    (folder / "graph.nnef").write_text(text := graph("\n".join(lines)))
    for file in (folder / "a" / "w.dat", tmp_path / "out.dat"):
        file.write_bytes(struct.pack("<4sII32xI", b"\x4e\xef\x01\x00", 4, 0, 32).ljust(132, b"\0"))
    links = label_links(analyse_model(open_model(folder)))
    assert [(text[link.start : link.end], link.file) for link in links] == [("a/w", "a/w.dat")]


def tokens(text):
    case = marked(text)
    found = semantic_tokens(case.analysis, case.offset, case.end)
    return [" ".join((case.text[each.start : each.end], each.type, *each.modifiers)) for each in found]


def test_semantic_tokens_of_a_range():
    body = (
        "x = external(shape = [S]);\nw = variable(shape = [1], label = 'w');\n$0y = add(y = w, x = nope(z));  #: [S]$1"
    )
    assert tokens(graph(body, TRACT)) == [
        "y variable declaration",
        "add function defaultLibrary",
        "y property",
        "w variable readonly",
        "x property",
        "S typeParameter",
    ]


def test_a_deprecated_operation_is_marked():
    text = graph("x = external(shape = [2]);\ny = $0linear_quantize$1(x, 0.0, 1.0, bits = 8);")
    assert tokens(text) == ["linear_quantize function deprecated defaultLibrary"]


def test_an_empty_or_refused_file_has_no_structure():
    for text in ("", "\0\0\0"):
        analysis = marked(text).analysis
        assert document_symbols(analysis) == folding_ranges(analysis) == list(semantic_tokens(analysis)) == []
        assert selection_ranges(analysis, 0) == [(0, len(text))]


def test_names_that_look_alike_are_still_told_apart():
    body = "w = variable(shape = [1], label = 'w');\n$0a = neg(w);\nb = neg(a);\nc = neg(z);\nd = add(1.0, S);$1"
    reads = [token for token in tokens(graph(body, TRACT + "extension tract_symbol S;\n")) if " dec" not in token]
    assert [each for each in reads if "function" not in each] == [
        "w variable readonly",
        "a variable",
        "S typeParameter",
    ]


def test_a_limit_on_the_symbols_of_a_body():
    [found] = document_symbols(marked(graph("x = external(shape = [1]);\ny = neg(x);")).analysis, limit=1)
    assert [child.name for child in found.children] == ["x"]
