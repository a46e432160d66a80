import pytest

from nnef_lsp._ide.candidates import MOST_TENSORS
from nnef_lsp._ide.completion import complete
from tests.ide.marked import KHRONOS, TRACT, graph, marked

FLAT = "version 1.0;\n"
START = "x = external(shape = [1, 3, 8, 8]);  #: [N, 3, H, W]\nw = variable(shape = [4, 3, 3, 3], label = 'w');\n"
WINDOW = ["border", "padding", "stride", "dilation", "groups"]


def offered(text, quant=None):
    case = marked(text, quant)
    return {item.label: item for item in complete(case.analysis, case.offset, case.in_quant).items}


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("$0", ["y"]),
        ("y = conv($0", ["w", "x", "input", "filter", "bias", *WINDOW]),
        ("y = conv(x, w, $0);", ["bias", *WINDOW, "w", "x"]),
        ("y = conv(x, w, 0.0, $0\nz = relu(x);", WINDOW),
        ("y = conv(x, w, stride = [1, 1], $0, groups = 1);", ["bias", "border", "padding", "dilation"]),
        ("y = conv(x, w, 0.0,\n    $0\nz = relu(x);", WINDOW),
        ("y = conv(x, w, 0.0,\n    st$0\nz = relu(x);", WINDOW),
        ("y = conv(x, w, bias = $0);", ["w", "x"]),
        ("y = conv(x, w, border = '$0');", ["constant", "replicate", "reflect", "reflect-even"]),
        ("y = conv(x, w, border = 'reflect-e$0", ["constant", "replicate", "reflect", "reflect-even"]),
        ("y = conv(x, w, border = $0);", ["'constant'", "'replicate'", "'reflect'", "'reflect-even'"]),
        ("y = matmul(x, w, transposeA = $0);", ["true", "false"]),
        ("y = concat([x, $0], axis = 1);", ["w", "x"]),
        ("y = conv(x, w, stride = [$0]);", []),
        ("y = conv(x, w, groups = 1$0);", []),
        ("y = conv(x $0);", []),
        ("v = variable(shape = [1], label = '$0');", []),
        ("y = constant<$0", ["scalar", "integer", "logical"]),
        ("y = relu(x);  # $0", []),
        ("y = relu(x);  #: $0", ["[N, 3, H, W]", "assume", "ignore"]),
        ("y = relu(x);  #: [N, $0", ["N", "H", "W"]),
        ("#: assume $0\ny = relu(x);", ["N", "H", "W"]),
    ],
)
def test_in_a_flat_graph(line, expected):
    assert list(offered(graph(START + line, FLAT))) == expected


def test_operations_come_with_their_required_arguments():
    items = offered(graph(START + "y = $0", FLAT))
    assert "x" not in items
    assert items["conv"].snippet == "conv(${1:input}, ${2:filter});"
    assert items["concat"].snippet == "concat([${1:values}], axis = $2);"
    assert items["variable"].snippet == "variable(shape = [$1], label = '$2');"
    assert items["linear_quantize"].deprecated
    assert "Slides a filter" in items["conv"].documentation
    assert offered(graph(START + "y = $0;"))["relu"].snippet == "relu(${1:x})"
    assert offered(graph(START + "y = re$0(x);"))["relu"].snippet is None


def test_calls_nest_only_where_expressions_are_allowed():
    assert "neg" in offered(graph(START + "y = relu(n$0);"))
    assert "neg" not in offered(graph(START + "y = relu(n$0);", FLAT))


def test_in_an_argument_operations_wait_for_a_first_letter():
    case = marked(graph(START + "y = relu($0);"))
    found = complete(case.analysis, case.offset)
    assert found.is_incomplete
    assert "operation" not in [item.kind for item in found.items]


def test_tensors_are_those_above_with_their_shapes():
    items = offered(graph(START + "y = relu($0);\nlater = neg(x);", FLAT))
    assert items["w"].detail == "tensor<scalar> [4, 3, 3, 3]"
    assert not {"y", "later"} & items.keys()


def test_of_many_tensors_the_nearest_that_match():
    body = START + "".join(f"t{index} = relu(x);\n" for index in range(300))
    case = marked(graph(body + "y = conv(t1$0, w);", FLAT))
    found = complete(case.analysis, case.offset)
    names = [item.label for item in found.items if item.kind == "tensor"]
    assert names[:2] == ["t1", "t199"]
    assert len(names) == MOST_TENSORS + 1
    assert found.is_incomplete
    assert case.text[found.start : found.end] == "t1"


def test_tracts_dialect():
    start = "x = tract_core_external(shape = [B, S], datum_type = 'f32');\n"
    assert "tract_core_cast" in offered(graph(start + "y = $0", TRACT))
    assert "tract_core_cast" not in offered(graph(START + "y = $0"))
    items = offered(graph(start + "s = tract_core_shape_of(x);\ny = reshape(x, shape = [$0]);", TRACT))
    assert list(items) == ["B", "S", "s"]
    assert items["s"].detail == "tensor<tdim> [2] = [B, S]"
    assert "tdim" in offered(graph(start + "y = tract_core_cast(x, to = '$0');", TRACT))
    registries = offered(graph(start, TRACT + "extension tract_registry $0;\n"))
    assert "tract_transformers" in registries
    assert "tract_core" not in registries
    assert list(offered(graph(start, TRACT + "extension tract_assert $0;\n"))) == ["B", "S"]


def test_inside_a_fragment():
    fragment = "fragment f(a: tensor<scalar>, n: integer) -> (b: tensor<scalar>)\n{\n    t = neg(a);\n    %s\n}\n"
    items = offered(graph(START, KHRONOS + fragment % "b = add($0"))
    assert list(items)[:3] == ["t", "n", "a"]
    assert items["n"].detail == "integer"
    assert "w" not in items
    assert list(offered(graph(START, KHRONOS + fragment % "$0"))) == ["b"]
    assert list(offered(graph(START, KHRONOS + "#: $0\n" + fragment % "b = t;")))[:3] == ["a", "n", "b"]
    assert offered(graph(START + "y = $0", KHRONOS + fragment % "b = t;"))["f"].snippet == "f(${1:a}, n = $2);"


@pytest.mark.parametrize(
    ("text", "expected", "not_expected"),
    [
        ("$0", "version", "relu"),
        (FLAT + "gr$0", "graph", "version"),
        (graph(START) + "$0", "fragment", "y"),
        (FLAT + "extension $0", "KHR_enable_fragment_definitions", "graph"),
        (FLAT + "extension KHR_enable_fragment_definitions, $0;", "KHR_enable_operator_expressions", "tract_symbol"),
        (KHRONOS + "fragment f(a: $0", "tensor<scalar>", "extent"),
        (KHRONOS + "fragment f(a: tensor<$0>)", "logical", "string"),
        (graph(START, header="graph g($0) -> (y)"), "x", "w"),
        (graph(START, header="graph g(x) -> (x, $0)"), "w", "x"),
        (graph(START + "y = relu(x);  #: ignore unused-$0"), "unused-tensor", "assume"),
    ],
)
def test_outside_a_statement_of_a_body(text, expected, not_expected):
    items = offered(text)
    assert expected in items
    assert not_expected not in items


def test_graph_quant():
    text, first = graph(START + "y = relu(x);"), '"x": logarithmic_quantize(max = 1.0, bits = 8);\n'
    assert [item.text for item in offered(text, first + "$0").values()] == ['"y": ', '"w": ']
    assert list(offered(text, first + '"$0"')) == ["y", "w"]
    operations = offered(text, '"y": $0')
    assert operations["logarithmic_quantize"].snippet == "logarithmic_quantize(max = $1, bits = $2);"
    assert "relu" not in operations
    assert list(offered(text, '"y": logarithmic_quantize($0')) == ["max", "bits"]


@pytest.mark.parametrize(
    ("header", "body"),
    [
        ("graph g(x$0) -> (y)", "x = external(shape = [1]);\ny = neg(x);"),
        ("graph g(x) -> (y$0)", "x = external(shape = [1]);\ny2 = neg(x);\ny = neg(y2);"),
        ("graph g(x, x2) -> (y)", "x$0 = external(shape = [1]);"),
    ],
)
def test_nothing_is_offered_for_a_declared_name_that_is_whole(header, body):
    """A suggestion would take the Tab that is meant for the next placeholder of a snippet."""
    case = marked(graph(body, header=header))
    assert complete(case.analysis, case.offset).items == []
    shorter = marked(graph(body, header=header).replace("x$0", "$0").replace("y$0", "$0"))
    offered = complete(shorter.analysis, shorter.offset)
    assert offered.items and offered.is_incomplete
