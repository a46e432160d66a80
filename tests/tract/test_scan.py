import pytest

from nnef_lsp._dims import show
from nnef_lsp._insight.cost import graph_cost
from nnef_lsp._ir.lowering import lower
from nnef_lsp._ops.tract.scan import scan_name
from tests.tract.harness import analyse, clean, marks, shape

BODY = """
fragment step( _a_item: tensor<scalar>, w: tensor<scalar>, h: tensor<scalar> ) -> ( next: tensor<scalar> )
{
    next = h + matmul(sum_reduce(_a_item, axes = [0]), w);
}
"""
ARGUMENTS = {
    "body": "'step'",
    "scan": "[('_a/item', x, 0, 1)]",
    "full": "[('w', w)]",
    "state": "[('h', h, 'next')]",
    "output": "[('next', 'full', 0, 1)]",
}


def loop(state_shape="[1, 5]", **changes):
    arguments = ", ".join(f"{name} = {value}" for name, value in (ARGUMENTS | changes).items())
    return f"x:[S, 3] w:[3, 5] h:{state_shape} y = C_scan({arguments});"


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, "[S, 5]"),
        ({"output": "[('next', 'last', 0, 1)]"}, "[1, 5]"),
        ({"output": "[('next', 'full', 0)]"}, "[S, 5]"),
        ({"scan": "[('_a_item', x, 0, -2)]"}, "[(S + 1) // 2, 5]"),
    ],
)
def test_shape(changes, expected):
    assert shape(clean(loop(**changes), BODY)) == expected


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"body": "'stop'"}, "error invalid-scan"),
        ({"full": "[]"}, "error invalid-scan"),
        ({"full": "[('v', w)]"}, "error invalid-scan"),
        ({"full": "[('w', w), ('v', w)]"}, "warning ignored-by-tract"),
        ({"full": "[('w', h)]"}, "error shape-mismatch"),
        ({"state": "[('h', h, 'nxt')]"}, "error invalid-scan"),
        ({"output": "[('next', 'all', 0, 1)]"}, "error invalid-scan"),
        ({"scan": "[('_a_item', x, 2, 1)]"}, "error invalid-axis"),
        ({"state_shape": "[1, 1]"}, "error shape-mismatch"),
    ],
)
def test_fault(changes, expected):
    assert marks(analyse(loop(**changes), BODY)) == [expected]


def test_states_out_of_order_are_crossed_by_tract():
    body = "fragment f( i: tensor<scalar>, a: tensor<scalar>, b: tensor<scalar> ) -> ( %s ) { p = a + i; q = b * i; }"
    call = (
        "x:[S] h:[1] y = C_scan(body = 'f', scan = [('i', x, 0, 1)], full = [], "
        "state = [('a', h, 'p'), ('b', h, 'q')], output = [('p', 'full', 0, 1)]);"
    )
    clean(call, body % "p: tensor<scalar>, q: tensor<scalar>")
    assert marks(analyse(call, body % "q: tensor<scalar>, p: tensor<scalar>")) == ["warning ignored-by-tract"]


def test_the_body_costs_once_for_each_turn():
    assert show(graph_cost(lower(clean(loop(), BODY))).macs) == "15*S"


def test_names():
    assert scan_name("/gru/GRU.y_h", ["__gru_GRU_y_h"]) == "__gru_GRU_y_h"
    assert scan_name("a.b", ["a_b", "a.b"]) == "a.b"
    assert scan_name("0", ["_0"]) == "_0"
    assert scan_name("", ["a"]) is None
