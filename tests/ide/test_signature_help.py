import pytest

from nnef_lsp._ide.signature_help import signature_help
from tests.ide.marked import graph, marked


def active(text, quant=None):
    case = marked(text, quant)
    found = signature_help(case.analysis, case.offset, case.in_quant)
    if found is None:
        return None
    parameter = None if found.active is None else found.parameters[found.active]
    name = parameter and found.label[parameter.start : parameter.end].partition(":")[0]
    return f"{found.label.partition('(')[0]} {name}"


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("y = conv($0", "conv input"),
        ("y = conv(x, $0);", "conv filter"),
        ("y = conv(x, x, groups = $0", "conv groups"),
        ("y = conv(x, x, padding = [(1, 1), ($0)]);", "conv padding"),
        ("y = conv(x, x, stride = [1, $01]);", "conv stride"),
        ("y = conv(x, x, bias = 0.0, $0);", "conv border"),
        ("y = conv(x, x, groups = 1, dil$0);", "conv dilation"),
        ("y = conv(x, x,\n    $0\nz = neg(x);", "conv bias"),
        ("y = conv(x, x, nothing = $0);", "conv None"),
        ("y = add(neg($0x), x);", "neg x"),
        ("y = add(neg(x), $0x);", "add y"),
        ("y = constant<scalar>(shape = [1], $0", "constant<? = scalar> value"),
        ("y = relu(x)$0;", None),
        ("y = rleu($0);", None),
        ("z = conv(x,\n$0y = relu(x);", None),
    ],
)
def test_follows_the_argument(line, expected):
    assert active(graph(f"x = external(shape = [1]);\n{line}")) == expected


def test_an_entry_of_graph_quant_leaves_out_the_tensor():
    assert active(graph("x = external(shape = [1]);"), '"x": logarithmic_quantize($0') == "logarithmic_quantize max"
