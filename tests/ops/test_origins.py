"""An extent is traced back along the axis maps of operations, and not by a chance equality."""

import pytest

from nnef_lsp._analysis import analyse_text, origins

GRAPH = """version 1.0;
extension KHR_enable_fragment_definitions, KHR_enable_operator_expressions;
fragment twice( x: tensor<scalar> ) -> ( y: tensor<scalar> ) { y = x + x; }
graph g( x ) -> ( y )
{
    x = external(shape = [4, 4, 4]);
    w = variable(shape = [4, 4, 1], label = 'w');
    b = variable(shape = [1, 4], label = 'b');
    row = sum_reduce(x, axes = [0]);
    cube = tile(row, repeats = [4, 1, 1]);
    i = constant<integer>(shape = [2, 3], value = [0]);
    y = %s;
}
"""


@pytest.mark.parametrize(
    ("value", "sources"),
    [
        ("transpose(cube, axes = [2, 0, 1])", ["x", "cube", "x"]),
        ("conv(cube, w, b)", ["cube", "y", "x"]),
        ("conv(cube, w, b, groups = 0 + 1)", ["cube", "y", "x"]),
        ("conv(cube * 2.0, w)", ["cube", "y", "x"]),
        ("linear(cube, cube, 1.0)", ["y", "x", "y"]),
        ("matmul(cube, x, transposeA = true)", ["cube", "x", "x"]),
        ("gather(cube, i, axis = 1)", ["cube", "i", "i", "x"]),
        ("reshape(cube, shape = [0, 2, 2, 4])", ["cube", "y", "y", "x"]),
        ("stack([cube, x, x, x], axis = 0)", ["y", "cube", "x", "x"]),
        ("twice(cube)", ["cube", "x", "x"]),
        ("relu(cube + 1.0)", ["cube", "x", "x"]),
    ],
)
def test_where_each_extent_was_last_changed(value, sources):
    analysis = analyse_text(GRAPH % value)
    assert [name for _, name in origins(analysis, "y", None, range(len(analysis.tensor("y").shape)))] == sources
