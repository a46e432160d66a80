"""The element types that operations take: against tract itself, and as a user sees a mismatch.

CI asks tract about a seeded sample. With `NNEF_ALL_TYPES=1` it is asked about all 70,000 calls, which takes minutes.
"""

import os
import random

import numpy as np
import pytest

import nnef_lsp
from nnef_lsp._container.arrays import encode
from nnef_lsp._ops.registry import operations_of
from nnef_lsp._ops.releases import RELEASES
from nnef_lsp._ops.taken_types import TAKEN
from tests.tract.batch_peer import verdicts
from tests.tract.harness import analyse, clean, graph, marks, shape
from tests.tract.real_releases import checked, written
from tests.tract.typed_calls import CALLS, disagreement, judged, typed_calls

SAMPLE = 6
UNASKED = {
    *("external", "variable", "tract_core_external", "tract_resource_get"),  # They have no operands.
    *("tract_core_submodel", "tract_onnx_ml_tree_ensemble_classifier"),  # They need more than a graph.
    *("tract_core_qmatmul", "tract_core_complex_to_inner_dim", "tract_core_inner_dim_to_complex"),  # They never load.
}


def chosen_calls(operation):
    calls = typed_calls(operation)
    if os.environ.get("NNEF_ALL_TYPES"):
        return calls
    # Most pairs are refused, so half of the sample is drawn from the calls whose operands are alike.
    alike = [call for call in calls if len(set(call.types)) == 1]
    draw = random.Random(operation).sample
    return [*draw(calls, SAMPLE // 2), *draw(alike or calls, min(SAMPLE // 2, len(alike or calls)))]


def test_every_operation_of_tracts_declares_its_types_and_is_asked_about():
    present = {each.name for each in operations_of("tract") if not (each.traits.tract_lacks or each.is_obsolete)}
    assert set(TAKEN) == present
    assert set(CALLS) == present - UNASKED


def test_each_operation_takes_the_types_that_tract_takes():
    pytest.importorskip("tract")
    by_operation = [chosen_calls(operation) for operation in CALLS]
    calls = [call for some in by_operation for call in some]
    ours = [verdict for some in by_operation for verdict in judged(some)]
    theirs = verdicts([call.model() for call in calls])
    assert 0.1 < sum(refusal is None for _, refusal in theirs) / len(calls) < 0.9
    found = {str(each[0]): disagreement(*each) for each in zip(calls, ours, theirs, strict=True)}
    assert {call: wrong for call, wrong in found.items() if wrong} == {}


DIFFERING = [name for name in CALLS if any(takes.releases != RELEASES for takes in TAKEN[name])]
_RUN_ON_INTEGERS = ("tract_transformers_silu", "tract_transformers_gelu_approx")


def test_each_release_takes_its_own_types(tract):
    by_operation = [
        [call for call in typed_calls(name) if call.kind == "input" and set(call.types) <= types]
        for name in DIFFERING
        for types in [{"f16", "f64"} if name in _RUN_ON_INTEGERS else {"f32", "f64", "i64", "bool"}]
    ]
    calls = [call for some in by_operation for call in some]
    ours = [verdict for some in by_operation for verdict in judged(some, tract.name)]
    theirs = verdicts([call.model() for call in calls], tract.peer.environment)
    found = {str(each[0]): disagreement(*each) for each in zip(calls, ours, theirs, strict=True)}
    assert {call: wrong for call, wrong in found.items() if wrong} == {}


KEPT = "fragment kept( a: tensor<scalar> ) -> ( b: tensor<scalar> ) { b = gt(a, 0.0); }"


@pytest.mark.parametrize(
    ("body", "refusing"),
    [
        ("x:i64[3] y = gt(x, 0.0);", "0.21 0.22"),
        ("x:i64[3] y = kept(x);", "0.21 0.22"),
        ("x:i64[3] y = sign(x);", "0.21 0.22"),
        ("x:i64[3] unused = sign(x); y = neg(x);", ""),
        ("x:i64[3] s = sign(x); y = exp(s);", "0.21 0.22 0.23"),
        ("x:[3] d = C_cast(x, to = 'f64'); y = X_gelu_approx(d, fast_impl = false);", "0.23"),
        ("x:bool[3] y = pad(x, padding = [(0, 0)]);", ""),
        ("x:bool[3] y = pad(x, padding = [(0, 1)]);", "0.21 0.22 0.23"),
    ],
)
def test_a_release_as_the_target_judges_the_types(tract, tmp_path, body, refusing):
    tract.assert_agrees(written(tmp_path, graph(body, KEPT)), tract.name in refusing)


def test_types_that_only_older_releases_refuse_are_reported_once_and_only_for_tract(tmp_path):
    folder = written(tmp_path, graph("x:i64[3] a = gt(x, 0.0); b = gt(x, 1.0); y = and(a, b);"))
    assert not checked(folder)
    [warning] = checked(folder, "tract")
    assert (warning.severity, warning.code.name) == ("warning", "needs-newer-tract")
    assert warning.message.startswith("tract 0.21 and 0.22 cannot combine the `i64` of `x` with the `f32` of `0.0`")
    assert nnef_lsp.load(folder).least_tract_release == "0.23"


def only_error(analysis):
    """Its message, and the text and the remark of each related place."""
    [error] = [each for each in analysis.diagnostics if each.severity == "error"]
    return error.message, [(analysis.document.text[each.start : each.end], each.message) for each in error.related]


def test_a_mismatch_names_both_types_and_where_each_was_set():
    analysis = analyse("x:[4] h = C_cast(x, to = 'f16'); r = relu(h); m = gt(x, 0.0); k = copy(m); y = mul(r, k);")
    assert only_error(analysis) == (
        "tract cannot combine the `bool` of `k` with the `f16` of `r` in `mul`",
        [
            ("m = gt(x, 0.0);", "the `bool` of `k` comes from here"),
            ("h = tract_core_cast(x, to = 'f16');", "the `f16` of `r` comes from here"),
        ],
    )


def test_a_mismatch_in_a_fragment_is_traced_through_its_call():
    fragment = """fragment masked( a: tensor<scalar> ) -> ( b: tensor<scalar> )
        { keep = gt(a, 0.0); twice = add(a, a); b = mul(twice, keep); }"""
    message, related = only_error(analyse("x:f16[4] r = relu(x); y = masked(r);", fragment))
    assert message == "in `masked`, tract cannot combine the `bool` of `keep` with the `f16` of `twice` in `mul`"
    assert ("keep = gt(a, 0.0);", "the `bool` of `keep` comes from here") in related
    assert related[-1][0].startswith("x = ")


@pytest.mark.parametrize(("extent", "wanted"), [("4", []), ("S", ["error mixed-element-types"])])
def test_a_cast_extent_gives_way_like_a_constant_only_if_it_is_a_number(extent, wanted):
    assert marks(analyse(f"x:[{extent}] n = C_cast(C_shape_of(x)[0], to = 'i64'); y = div(x, n);")) == wanted


DROPPING = """fragment first( a: tensor<scalar> ) -> ( b: tensor<scalar> ) { unused = abs(a); b = neg(a); }
    fragment second( a: tensor<scalar> ) -> ( b: tensor<scalar> ) { used = abs(a); b = neg(used); }"""


@pytest.mark.parametrize(
    ("statements", "is_refused"),
    [
        ("a = abs(t); b = neg(a); y = neg(x);", False),
        ("a = abs(t); b = neg(a); y = neg(b);", True),
        ("a = abs(t); y = C_shape_of(a);", False),
        ("y = first(t);", False),
        ("y = second(t);", True),
        ("a = mul(t, 0.5); y = neg(x);", True),
    ],
)
def test_what_tract_refuses_only_when_it_runs_counts_only_if_an_output_needs_it(statements, is_refused):
    pytest.importorskip("tract")
    body = f"x:i64[3] t = C_cast(x, to = 'tdim'); {statements}"
    [(_, refusal)] = verdicts([(graph(body, DROPPING), [([3], "i64")])])
    found = [each.severity for each in analyse(body, DROPPING).diagnostics if "element-type" in each.code.name]
    assert (bool(refusal), found) == (is_refused, ["error"] * is_refused)


def test_one_wrong_type_draws_one_error_and_shapes_go_on():
    analysis = analyse("x:i64[S, 3] a = exp(x); b = tanh(a); y = C_erf(b);")
    assert marks(analysis) == ["error unsupported-element-type"]
    assert shape(analysis) == "[S, 3]"


def test_a_weight_has_the_type_of_its_file_and_none_without_one(tmp_path):
    text = graph("x:f16[1, 2, 4] w = variable(label = 'w', shape = [2, 2, 1]); y = conv(x, w);")
    assert not nnef_lsp.load(written(tmp_path, text)).errors
    model = nnef_lsp.load(written(tmp_path, text, {"w.dat": encode(np.ones((2, 2, 1), np.float32))}))
    [error] = model.errors
    assert "the `f32` of `w` comes from its tensor file" in [place.message for place in error.related]
    assert [model.tensors[name].dtype for name in "xwy"] == ["f16", "f32", "f16"]


def test_graph_quant_decides_the_types_of_its_tensors(tmp_path):
    entry = '"x": zero_point_linear_quantize(zero_point = 3, scale = 0.5, bits = 8, signed = false, symmetric = false);'
    text = graph("x:u8[2, 2] z:[2, 2] t = transpose(x, axes = [1, 0]); y = add(t, z);")
    model = nnef_lsp.load(written(tmp_path, text, {"graph.quant": entry}))
    assert model.tensors["t"].dtype == "QU8(Z:3 S:0.5)"
    assert [error.code for error in model.errors] == ["mixed-element-types"]
    model = nnef_lsp.load(written(tmp_path, graph("z:i64[2] x = C_cast(z); y = copy(x);")))
    assert [error.message for error in model.errors] == ["tract cannot cast the `i64` of `z` to `QU8(Z:3 S:0.5)`"]


@pytest.mark.parametrize(("factors", "expr"), [("a", "ij->j"), ("a, a, a", "ij,jk,kl->il")])
def test_only_a_product_of_two_is_held_to_the_types_of_the_matrix_kernels(factors, expr):
    pytest.importorskip("tract")
    body = f"a:i64[3, 3] y = C_einsum([{factors}], expr = '{expr}', acc = 'i64');"
    assert verdicts([(graph(body), [([3, 3], "i64")])]) == [["i64", None]]
    clean(body)
