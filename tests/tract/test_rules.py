import pytest

from nnef_lsp._dims import show
from nnef_lsp._insight.cost import graph_cost
from nnef_lsp._ir.lowering import lower
from nnef_lsp._ops.element_types import (
    ELEMENT_TYPES,
)
from tests.tract.cases import ATTENTION, OTHERS, RUNNABLE
from tests.tract.harness import analyse, clean, marks, shape


@pytest.mark.parametrize(("body", "expected"), RUNNABLE + OTHERS)
def test_shape(body, expected):
    assert shape(clean(body)) == expected


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("x:[2, 3] z:[6, 3] y = x + z;", "error shape-mismatch"),
        ("x:[S, 3] z:[P, 3] y = x + z;", "warning conditional-shape"),
        ("x:[S, 3] z:[P, 3] y = concat([x, z], axis = 1);", "error conditional-shape"),
        ("x:[2, 6] z:[5, 3] y = matmul(x, z);", "error shape-mismatch"),
        ("x:[2, 6] z:[1, 6, 3] y = matmul(x, z);", "error rank-mismatch"),
        ("x:[2, 6] z:[5, 3] y = C_einsum([x, z], expr = 'ij,jk->ik', acc = 'f32');", "error shape-mismatch"),
        ("x:[2, 6] y = C_einsum([x], expr = 'ij,jk->ik', acc = 'f32');", "error invalid-einsum"),
        ("x:[2, 6] y = C_einsum([x], expr = '...j->j', acc = 'f32');", "error invalid-einsum"),
        ("x:[2] y = C_broadcast(x, shape = [2, 3]);", "error shape-mismatch"),
        ("x:[2, 3] y = C_broadcast(x, shape = [3]);", "error rank-mismatch"),
        ("x:[2] y = x * 2;", "error mixed-element-types"),
        ("x:[2] y = clamp(x, 0, 6);", "error mixed-element-types"),
        ("x:[S] y = select(x > 0.0, S, x);", "error mixed-element-types"),
        ("x:[2] y = C_cast(x, to = 'float32');", "error invalid-argument"),
        ("x:[2, 3] y = sum_reduce(x, axes = [1, 0]);", "error refused-by-tract"),
        ("x:[2, 3] y = softmax(x, axes = [2]);", "warning invalid-axis"),
        ("x:[2, 3] y = softmax(x, axes = [-1]);", "error invalid-axis"),
        ("x:[2, 3] y = unsqueeze(x, axes = [3]);", "error invalid-axis"),
        ("x:[2] y = pad(x, padding = [(1, 1)], border = 'replicate');", "error invalid-argument"),
        ("x:[1, 4, 8] w:[6, 4, 3] b:[5] y = conv(x, w, b);", "error shape-mismatch"),
        ("x:[1, 4, 8] w:[8, 1, 3] y = conv(x, w, groups = 0);", "error shape-mismatch"),
        ("x:[1, 4, 8] w:[6, 4, 3] y = conv(x, w, border = 'reflect');", "error refused-by-tract"),
        ("x:[1, 4, 8] w:[4, 6, 3] y = deconv(x, w);", "error shape-mismatch"),
        ("x:[1, 4, 8] y = max_pool(x, size = [1, 2, 2], stride = [1, 2, 2]);", "error refused-by-tract"),
        ("x:[6] y = slice(x, axes = [0], begin = [4], end = [2]);", "error invalid-slice"),
        ("x:[S] y = slice(x, axes = [0], begin = [0], end = [S + 1]);", "error invalid-slice"),
        ("x:[S] y = C_range(0, S, 0);", "error invalid-argument"),
        ("x:[3] y = C_gather(x, [3], axis = 0);", "error invalid-argument"),
        ("x:[3, 4] i:i64[2, 1] u:[2, 3] y = C_scatter_nd(x, i, u);", "error shape-mismatch"),
        ("x:[1, S] y = C_resize(x, scales = [1.0, 1.5]);", "error refused-by-tract"),
        ("x:[1, 4] y = C_resize(x);", "error invalid-argument"),
        ("x:[8, 3] y = C_fft(x, axis = 0, inverse = false);", "error shape-mismatch"),
        ("a:[2, 8] h:[2, 3] y = C_gru_epilogue(a, a, h, hidden = 3);", "error shape-mismatch"),
        (f"q:[1, 4, S, 8] k:[1, 3, S, 8] y = X_sdpa(q, k, k, {ATTENTION});", "error indivisible-extent"),
        (f"q:[1, 4, S, 8] k:[1, 4, S, 9] y = X_sdpa(q, k, k, {ATTENTION});", "error shape-mismatch"),
        (f"q:[1, 4, 3, 8] m:[3, 4] y = X_sdpa(q, q, q, m, {ATTENTION});", "warning shape-mismatch"),
        ("x:[6] y = pad(x, padding = [(0, 18446744073709551615)]);", "error refused-by-tract"),
        ("x:[S] y = pad(x, padding = [(0, S)]);", "error refused-by-tract"),
        (
            "x:[S, 1, 8] w:[1, 1, 3] y = deconv(x, w, padding = [(0, 0)], output_shape = [10]);",
            "error refused-by-tract",
        ),
    ],
)
def test_fault(body, expected):
    assert marks(analyse(body)) == [expected]


@pytest.mark.parametrize(
    ("body", "code", "expected"),
    [
        ("x:[6] y = slice(x, axes = [0], begin = [2], end = [100]);", "fragile-slice", "[4]"),
        ("x:[6] y = slice(x, axes = [0], begin = [-3], end = [-1]);", "fragile-slice", "[2]"),
        ("x:[6] y = slice(x, axes = [0], begin = [0], end = [0]);", "fragile-slice", "[0]"),
        ("x:[S] y = slice(x, axes = [0], begin = [-2], end = [S]);", "fragile-slice", "[2]"),
        ("x:[S] y = slice(x, axes = [0], begin = [1], end = [-1]);", "fragile-slice", "[S - 2]"),
        ("x:[S] y = slice(x, axes = [0], begin = [1], end = [2147483647]);", "fragile-slice", "[S - 1]"),
        ("x:[6] y = pad(x, padding = [(0, -1)]);", "refused-by-tract", "[5]"),
        ("x:[S] y = slice(x, axes = [0], begin = [3], end = [48]);", "traced-size", "[45]"),
        ("x:[1, 4, 8] y = max_pool(x, size = [1, 2, 2], stride = [1, 1, 2]);", "ignored-by-tract", "[1, 4, 4]"),
        ("x:[1, 1, 2] w:[1, 1, 5] y = conv(x, w, padding = [(0, 0)]);", "extent-too-small", "[1, 1, 0]"),
        (
            "x:[1, 1, 8] w:[1, 1, 3] y = deconv(x, w, stride = [2], padding = [(0, 0)], output_shape = [1, 1, 18]);",
            "ignored-by-tract",
            "[1, 1, 17]",
        ),
    ],
)
def test_a_warning_keeps_the_shape(body, code, expected):
    analysis = analyse(body)
    assert (marks(analysis), shape(analysis)) == ([f"warning {code}"], expected)


@pytest.mark.parametrize(("begin", "end"), [(3, 48), (1, -1)])
def test_an_assertion_makes_a_fixed_bound_safe(begin, end):
    clean(f"x:[S] y = slice(x, axes = [0], begin = [{begin}], end = [{end}]);", "extension tract_assert S >= 48;")


def test_an_empty_past_is_accepted():
    body = f"q:[1, 2, S, 8] p:[1, 2, P, 8] k = concat([p, q], axis = 2); y = X_sdpa(q, k, k, {ATTENTION});"
    assert clean(body).requires == []


@pytest.mark.parametrize(
    ("body", "dtype"),
    [
        ("x:F16[2] y = 2.0 * x;", "f16"),
        ("x:f16[2] z:[2] y = x * z;", "f32"),
        ("x:i64[2] y = x * 2;", "tdim"),
        ("x:i64[2] y = x * 2.5;", "i64"),
        ("x:[2] y = x * [2];", "f32"),
        ("x:[2] y = x < x;", "bool"),
        ("x:[S] y = C_range(0, S, 1);", "i64"),
        ("x:[2] y = argmax_reduce(x, axes = [0]);", "i64"),
        ("x:[2] w = variable(shape = [2], label = 'w'); y = w * 2.0;", None),
    ],
)
def test_element_type(body, dtype):
    assert clean(body).tensor("y").dtype == ELEMENT_TYPES.get(dtype)


@pytest.mark.parametrize(
    ("body", "macs"),
    [
        ("a:[2, S, 3] b:[3, 5] y = C_einsum([a, b], expr = 'bij,jk->bik', acc = 'f32');", "30*S"),
        ("a:[S, 3] y = C_einsum([a], expr = 'ij->ji', acc = 'f32');", "0"),
        (f"q:[1, 4, S, 8] k:[1, 2, P, 8] v:[1, 2, P, 2] y = X_sdpa(q, k, v, {ATTENTION});", "40*P*S"),
        ("x:[1, 4, S] w:[6, 2, 3] y = deconv(x, w, groups = 2, stride = [2]);", "36*S"),
    ],
)
def test_multiply_adds(body, macs):
    assert show(graph_cost(lower(clean(body))).macs) == macs
