import pytest

from nnef_lsp._dims import evaluate, show
from tests.tract.harness import INDEXING, clean, shape


@pytest.mark.parametrize(
    ("expression", "items"),
    [
        ("n", "S, 6, P"),
        ("n[0] + n[2]", "P + S"),
        ("n * 2 - 1", "2*S - 1, 11, 2*P - 1"),
        ("div([7, -7], [2, 2])", "3, -3"),
        ("div([7], 2.0)", "3.5"),
        ("n / 2", "S // 2, 3, P // 2"),
        ("n[0] * n[2] / n[2]", "S"),
        ("n[0] / 0", None),
        ("max(n[0], 0)", "S"),
        ("min(n[0], n[0] + n[2])", "S"),
        ("select(n[0] < n[2], n[0], n[2])", "min(P, S)"),
        ("select(n[0] >= 0, 1, 2)", "1"),
        ("select(n[0] == 3, 1, 2)", None),
        ("select(and(n[1] > 2, not(n[0] < 0)), n, 0)", "S, 6, P"),
        ("abs(C_cast(neg(n), to = 'i64'))", "S, 6, P"),
        ("sign(C_cast(n + 1, to = 'i64'))", "1, 1, 1"),
        ("slice(n, axes = [0], begin = [0], end = [3], stride = [-2])", "P, S"),
        ("concat([n, [1], C_shape_of(n)], axis = 0)", "S, 6, P, 1, 3"),
        ("stack([n, n + 1], axis = 1)", "S, S + 1, 6, 7, P, P + 1"),
        ("transpose(reshape([1, 2, 3, 4, 5, 6], shape = [2, 3]), axes = [1, 0])", "1, 4, 2, 5, 3, 6"),
        ("tile([[1], [2]], repeats = [2, 2])", "1, 1, 2, 2, 1, 1, 2, 2"),
        ("C_broadcast([1, 2], shape = [2, 2])", "1, 2, 1, 2"),
        ("C_gather(n, [-1, 0], axis = 0)", "P, S"),
        ("C_product_reduce(C_cast(n, to = 'i64'), axes = [0])", "6*P*S"),
        ("sum_reduce([[1, 2], [3, 4]], axes = [0])", "4, 6"),
        ("C_range(n[0], n[0] + 3, 1)", "S, S + 1, S + 2"),
        ("C_gather(C_range(n[2], n[2] + n[0], 1) * 2 + 1, [0, -1], axis = 0)", "2*P + 1, 2*P + 2*S - 1"),
        ("C_cast([1.9, -1.9], to = 'i64')", "1, -1"),
        ("C_cast([1, 300], to = 'u8')", "1, ?"),
        ("round([0.5, -2.5])", "1.0, -3.0"),
        ("C_cast(ceil(C_cast(n[0], to = 'f32') / 4.0), to = 'tdim')", "(S + 3) // 4"),
        ("C_cast(C_cast(n[0], to = 'f32') * 0.1, to = 'tdim')", None),
        ("C_cast(n[0], to = 'f16')", None),
    ],
)
def test_items(expression, items):
    known = clean(f"x:[S, 6, P] n = C_shape_of(x); y = {expression};").tensor("y").items
    assert (known and ", ".join(map(repr, known))) == items


@pytest.mark.parametrize(
    ("first", "stop", "expected"),
    [
        ("0", "S", "[S]"),
        ("1", "S", "[S - 1]"),
        ("0", "-1", "[S - 1]"),
        ("0", "S - 1", "[S - 1]"),
        ("0", "S / 2", "[S // 2]"),
        ("0", "4", "[min(S, 4)]"),
        ("-3", "S", "[min(S, 3)]"),
    ],
)
def test_a_clamped_slice_is_plain_and_agrees_with_python(first, stop, expected):
    analysis = clean(f"x:[S] y = cut(x, {first}, {stop});", INDEXING)
    assert shape(analysis) == expected
    accepted = [n for n in range(9) if all(evaluate(each.condition, {"S": n}) for each in analysis.requires)]
    assert set(accepted) >= set(range(1, 9))
    for n in accepted:
        bounds = (eval(bound.replace("/", "//"), {"S": n}) for bound in (first, stop))
        assert evaluate(analysis.tensor("y").shape[0], {"S": n}) == len(range(n)[slice(*bounds)])


def test_a_window_around_the_centre_of_a_table():
    analysis = clean("x:[S] table:[201] y = cut(table, 101 - S, 100 + S);", INDEXING)
    assert shape(analysis) == "[2*S - 1]"
    assert [show(each.condition) for each in analysis.requires] == ["S >= 1", "S <= 101"]


def test_a_bound_from_data_is_unknown_and_raises_nothing():
    analysis = clean("x:[S, 4] n:i64[1] z = slice(x, axes = [0], begin = [0], end = n); y = concat([z, x], axis = 1);")
    assert (shape(analysis, "z"), shape(analysis)) == ("[?, 4]", "[S, 8]")
