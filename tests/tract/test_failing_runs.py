"""The calls that tract does not load or run, each beside a twin that it does. The real tract confirms both."""

import pytest

from nnef_lsp._analysis import Settings, analyse_text
from nnef_lsp._ops.releases import NEWEST
from tests.tract.harness import analyse, graph, marks, shape
from tests.tract.real_releases import checked, written

ERROR, WARNING = "error refused-by-tract", "warning refused-by-tract"
UNDETERMINED = "warning undetermined-symbol"
ATTENTION = "datum_type = 'f32', acc_datum_type = 'f32', is_causal = false"
LAYER = "x:[1, 4, S] w:[4, 4, 3] y = "
SCATTER = "x:[2, 5, 4] i:i64[2, 3, {}] u:[2, 3, {}] y = C_scatter_elements(x, i, u, axis = 1);".format
TWINS = {
    # The text with a gap, what fails there, what runs there, and the report.
    "resize": ("x:[1, 1, S, 4] y = C_resize(x, sizes = [1, 1, {}, 8]);", "2*S", "14", ERROR),
    "window": ("x:[1, 4, S] y = avg_pool(x, size = [1, 1, {}]);", "S", "3", ERROR),
    "padding": (LAYER + "conv(x, w, padding = [({}, 0)]);", "S", "1", ERROR),
    "half a pair": ("x:[3] y = pad(x, padding = [{}]);", "[2]", "[2, 1]", ERROR),
    "filter": ("x:[1, 4, 9] w:[4, 4, {}] y = conv(x, w);", "T", "5", ERROR),
    "pooled channels": ("x:[1, {}, 8] y = max_pool(x, size = [1, 1, 2]);", "S", "7", ERROR),
    "classes": ("x:i64[S] y = C_one_hot(x, axis = 0, dim = {});", "S", "7", ERROR),
    "unstack": ("x:[S, 1] y = unstack(x, axis = {});", "0", "1", ERROR),
    "top k": ("x:[S] y, i = C_topk(x, k = {}, axis = 0, largest = true);", "S", "C_cast(S, to = 'i64')", ERROR),
    "stride": ("x:[S] y = slice(x, axes = [0], begin = [{}], end = [S], stride = [2]);", "S - 4", "3", ERROR),
    "stride after a choice": (
        "x:[S] b = {}; y = slice(x, axes = [0], begin = [b], end = [S], stride = [2]);",
        "S / 2",
        "select(ge(S, 0), S / 2, 0)",
        ERROR,
    ),
    "bound": ("x:[S] n = C_shape_of(x); y = slice(x, axes = [0], begin = [0], end = {});", "[n]", "n", ERROR),
    "lone bound": ("x:[S] y = slice(x, axes = [0], begin = {}, end = [S]);", "0", "[0]", ERROR),
    "repeats": ("x:[S] n = C_shape_of(x); y = tile(x, repeats = {});", "[n]", "n", ERROR),
    "real axis": ("x:[2, 3] y = sum_reduce(x, axes = [{}]);", "1.0", "1", ERROR),
    "axis in an array": ("x:[2, 3] y = concat([x, x], axis = {});", "[0]", "0", ERROR),
    "cast size": (
        "x:[S, 3] n = C_cast(C_cast(S, to = '{}'), to = 'tdim') * 3; s = [n]; y = reshape(x, shape = s);",
        "f32",
        "tdim",
        ERROR,
    ),
    "subscript": ("x:[S] y = tile(x, repeats = [C_shape_of(x)[{}]]);", "1", "0", "error invalid-expression"),
    "wide indices": (
        "x:[2, 5, 4] i:i64[2, 9, {}] y = C_gather_elements(x, i, axis = 1);",
        "7",
        "3",
        "error extent-too-small",
    ),
    "wide updates": (SCATTER("7", "{}"), "5", "4", "error extent-too-small"),
    "surplus updates": (SCATTER("3", "{}"), "4", "2", WARNING),
    "gate rows": (
        "x:[2, 12] r:[{}, 12] h:[2, 4] y = C_gru_epilogue(x, r, h, hidden = 4);",
        "1",
        "1, 2",
        "error shape-mismatch",
    ),
    "automatic padding": (LAYER + "deconv(x, w, stride = [{}]);", "3", "2", WARNING),
    "output shape": (
        "x:[1, 4, 8] w:[4, 4, 3] y = deconv(x, w, stride = [2], output_shape = [17], padding = {});",
        "[]",
        "[(0, 0)]",
        WARNING,
    ),
    "debox": ("x:[1, 4, 8] y = debox(x, size = [{}]);", "1, 1, 3", "2, 2, 3", WARNING),
    "multiplier": ("x:[1, 4, 8] w:[{0}, 1, 3] v:[4, {0}, 1] y = separable_conv(x, w, v);", "8", "4", WARNING),
    "up-sampling": (
        "x:[1, 4, 8] y = multilinear_upsample(x, factor = [2], border = '{}');",
        "constant",
        "replicate",
        WARNING,
    ),
    "spatial axis": ("x:[1, 4{0}] w:[4, 4{0}] y = conv(x, w);", "", ", 1", WARNING),
    "cast": ("x:[3] y = C_cast(x{});", "", ", to = 'i32'", WARNING),
    "axes of moments": ("x:[2, 3] a, y = moments(x, axes = [{}]);", "1, 0", "0, 1", ERROR),
    "axes of a norm": ("x:[2, 3] y = l2_normalization(x, axes = [{}]);", "1, 0", "0, 1", ERROR),
    "point filter": (
        "x:[1, 4, 8] w:[4, 1, 3] v:[{}, 1, 1] y = separable_conv(x, w, v, groups = 0);",
        "8",
        "4",
        WARNING,
    ),
    "empty shape": ("x:[1, 1] y = reshape(x, shape = [{}]);", "", "1", WARNING),
    "empty stride": ("x:[4] y = slice(x, axes = [0], begin = [0], end = [2], stride = [{}]);", "", "1", WARNING),
    "reflection": ("x:[3] y = pad(x, padding = [({}, 3)], border = 'reflect');", "0", "1", WARNING),
    "padding mask": (f"q:[1, 2, S, 8] m:[1, 1, {{}}, S] y = X_sdpa(q, q, q, m, {ATTENTION});", "1", "S", WARNING),
    "mask's rank": ("x:[2, 3, 5] m:[{}] y = X_scaled_masked_softmax(x, m, scale = 0.5);", "5", "1, 1, 5", WARNING),
    "mask after the softmax": (
        "x:[2, 3] m:{}[2, 3] y = X_scaled_masked_softmax(x, m, scale = 0.5, post_softmax_mask = true);",
        "f32",
        "bool",
        WARNING,
    ),
    "symbol of no input": ("x:[{}, 3] y = C_broadcast(1.0, shape = [S, 3]);", "1", "S", UNDETERMINED),
    "halved symbol": ("x:[{}] y = C_broadcast(1.0, shape = [S]);", "S / 2", "2*S + 1", UNDETERMINED),
    "sum of symbols": ("z:[{}] x:[S + T] y = C_broadcast(1.0, shape = [S]);", "5", "T", UNDETERMINED),
    "unused result": ("x:[3] a = C_broadcast(x, shape = [S, 3]); b = a; y = relu({});", "b", "x", UNDETERMINED),
}


@pytest.mark.parametrize("tract", [NEWEST], indirect=True)
@pytest.mark.parametrize("case", TWINS)
def test_a_call_is_reported_exactly_if_tract_fails_on_it(tract, tmp_path, case):
    text, failing, running, report = TWINS[case]
    assert (marks(analyse(text.format(failing))), marks(analyse(text.format(running)))) == ([report], [])
    tract.assert_agrees(written(tmp_path, graph(text.format(failing))), True)
    tract.assert_agrees(written(tmp_path, graph(text.format(running))), False)


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("x:[4] y = elu(x, alpha = 0.3);", "alpha"),
        ("x:[S] y = slice(x, axes = [0], begin = [0], end = [S], stride = [S]);", "stride"),
        ("x:[2, 3] both = [0, 1]; y = sum_reduce(x, axes = both);", "both"),
        ("x:[1, 4, 8] y = local_response_normalization(x, size = [1, 3, 1]);", "size"),
        ("x:[2, 2] y = debox(x, size = [2, 2], normalize = true);", "normalize"),
    ],
)
def test_what_tract_reads_in_its_own_way_is_a_warning(tmp_path, text, name):
    [warning] = checked(written(tmp_path, graph(text)))
    assert (warning.code.name, name in warning.message) == ("ignored-by-tract", True)


@pytest.mark.parametrize("tract", [NEWEST], indirect=True)
@pytest.mark.parametrize("assertion", ["", "extension tract_assert S >= 1;"])
def test_an_assertion_makes_a_number_of_a_clamped_start(tract, tmp_path, assertion):
    body = "x:[S] y = slice(x, axes = [0], begin = [min(1, S)], end = [S], stride = [2]);"
    tract.assert_agrees(written(tmp_path, graph(body, assertion)), not assertion)


def test_a_cast_may_take_its_type_from_the_quant_file():
    entry = '"y": zero_point_linear_quantize(zero_point = 0, scale = 0.5, bits = 8, signed = true, symmetric = false);'
    assert marks(analyse_text(graph("x:[3] y = C_cast(x);"), quant=entry)) == []
    assert marks(analyse_text(graph("x:[3] a = C_cast(x); y = C_cast(x);"), quant=entry)) == [WARNING]


def test_the_alpha_that_tract_takes_anyway_is_silent():
    assert marks(analyse("x:[4] y = elu(x, alpha = 1.0);")) == []


def test_a_refused_call_keeps_its_shape_and_is_sound_at_a_fixed_size():
    body = "x:[1, 1, S, 4] r = C_resize(x, sizes = [1, 1, 2*S, 8]); y = relu(r);"
    assert shape(analyse(body)) == "[1, 1, 2*S, 8]"
    assert marks(analyse_text(graph(body), Settings(sizes={"S": 3}))) == []


def test_the_symbols_of_shape_comments_are_numbers_to_tract():
    text = graph("x:[1, 3, 8] y = avg_pool(x, size = [1, 1, C_shape_of(x)[2]]);")
    commented = analyse_text(text.replace("[1, 3, 8]);", "[1, 3, 8]); #: [N, C, W]"))
    assert (shape(commented), marks(commented)) == ("[N, C, W]", [])


def test_an_undetermined_symbol_is_found_in_a_fragment_that_runs():
    fragment = (
        "extension tract_symbol N; fragment f( a: tensor<scalar> ) -> ( b: tensor<scalar> ) { b = tile(a, [N]); }"
    )
    assert marks(analyse("x:[3] y = f(x);", fragment)) == [UNDETERMINED]
    assert marks(analyse("x:[3] y = relu(x);", fragment)) == []


def test_a_symbol_that_an_operation_measures_needs_no_input():
    body = "x:[8] n:i64[] a = C_dyn_slice(x, 0, n, len = L, axis = 0); y = a + C_broadcast(1.0, shape = [L]);"
    assert marks(analyse(body, "extension tract_symbol L;")) == []
