"""Single calls: the shapes that they give, and where their faults point."""

import pytest

from nnef_lsp._dims import UNKNOWN, at_least, divides, equal, symbol
from nnef_lsp._ops.effect import Place, Side
from nnef_lsp._ops.element_types import (
    F16,
)
from nnef_lsp._ops.values import Tensor
from nnef_lsp._syntax.tree import Group
from tests.ops.harness import errors, run, shapes, shown, tensor

N, T, H = map(symbol, "NTH")
IMAGE, FILTER, ANY = tensor(1, 3, 8, 8), tensor(4, 3, 3, 3), Tensor("scalar", None)
REGIONS = tensor(2, 16, 20, 30), tensor(7, 4), tensor(7, 1, type="integer")
POOL = {"size": (1, 1, 2, 2), "stride": (1, 1, 2, 2)}


def pairs(*items):
    return tuple(map(Group, items))


def case(name, *positional, gives, **named):
    return pytest.param(name, positional, named, gives, id=f"{name}-{gives}")


def cut(begin, end, stride=1, extent=T, **options):
    return run("slice", tensor(extent), (0,), (begin,), (end,), (stride,), **options)


@pytest.mark.parametrize(
    ("name", "positional", "named", "expected"),
    [
        case("add", tensor(2, 3), tensor(2), gives="[2, 3]"),
        case("select", tensor(2), tensor(1, 3), tensor(1, 1, 4), gives="[2, 3, 4]"),
        case("prelu", tensor(1, 3), tensor(2, 3, 4), gives="[2, 3, 4]"),
        case("add_n", (), gives="[]"),
        case("add_n", (tensor(2, 1), tensor(1, 3), tensor()), gives="[2, 3]"),
        case("conv", IMAGE, FILTER, tensor(1, 4, 1, 1), gives="[1, 4, 8, 8]"),
        case("conv", tensor(N, 3, H, 9), FILTER, stride=(2, 2), gives="[N, 4, (H + 1) // 2, 5]"),
        case("deconv", tensor(1, 4, 5), tensor(4, 1, 2), groups=0, stride=(2,), gives="[1, 4, 10]"),
        case("deconv", tensor(1, 4, 5), tensor(4, 1, 2), groups=0, output_shape=(1, 2, 5), gives="[1, 2, 5]"),
        case("separable_conv", IMAGE, tensor(6, 1, 3, 3), tensor(10, 3, 1, 1), groups=2, gives="[1, 10, 8, 8]"),
        case("sample", IMAGE, tensor(1, 3, 4, 4), **POOL, gives="[1, 3, 4, 4]"),
        case("desample", IMAGE, IMAGE, **POOL, output_shape=(1, 3, 15, 16), gives="[1, 3, 15, 16]"),
        case("linear", tensor(5, 2, 6), tensor(1, 4, 6), tensor(1, 1, 4), gives="[5, 2, 4]"),
        case("avg_roi_align", *REGIONS, (3, 5), (2, 2), gives="[7, 16, 3, 5]"),
        case("max_roi_pool", tensor(2, 16, 20), tensor(7, 2), tensor(7), (3,), gives="[7, 16, 3]"),
        case("unsqueeze", tensor(3, 4), (2, 0), gives="[1, 3, 1, 4]"),
        case("reshape", tensor(N, 6, T), (0, 2, -1), gives="[N, 2, 3*T]"),
        case("reshape", tensor(N * N + 2 * N + 1), (-1, N + 1), gives="[N + 1, N + 1]"),
        case("reshape", tensor(0, 3), (-1, 3), gives="[0, 3]"),
        case("constant", (2, 3), (1.0,), gives="[2, 3]"),
        case("variable", (2,), "Block-1/dense_2\\w.v0", gives="[2]"),
    ],
)
def test_valid_calls(name, positional, named, expected):
    effect = run(name, *positional, **named)
    assert (shown(effect), effect.faults, effect.demands) == (expected, (), ())


@pytest.mark.parametrize(
    ("name", "positional", "named", "expected"),
    [
        case("external", (1, -1), gives="invalid-argument shape 1"),
        case("variable", (2,), "", gives="invalid-label label"),
        case("variable", (2,), "poids/é", gives="invalid-label label"),
        case("constant", (2, 3), (1.0, 2.0), gives="invalid-argument value"),
        case("constant", (), (), gives="invalid-argument value"),
        case("update", tensor(2, 3), tensor(2, 1), gives="shape-mismatch value"),
        case("update", tensor(2, 3), tensor(2, 3, 1), gives="rank-mismatch value"),
        case("add", tensor(2, 3), tensor(3), gives="shape-mismatch y"),
        case("add", tensor(3), tensor(2, 3), gives="shape-mismatch x"),
        case("add", tensor(N), tensor(2 * N), gives="shape-mismatch y"),
        case("clamp", tensor(1, 3), tensor(2), tensor(4), gives="shape-mismatch b"),
        case("add_n", (tensor(2), tensor(1), tensor(3)), gives="shape-mismatch x 2"),
        case("conv", tensor(3), tensor(3), gives="rank-mismatch input"),
        case("conv", IMAGE, tensor(4, 2, 3, 3), gives="shape-mismatch filter"),
        case("conv", IMAGE, FILTER, groups=0, gives="shape-mismatch filter"),
        case("conv", IMAGE, tensor(4, 1, 3, 3), groups=0, gives="indivisible-extent filter"),
        case("conv", IMAGE, FILTER, groups=-1, gives="invalid-argument groups"),
        case("conv", IMAGE, FILTER, border="ignore", gives="invalid-argument border"),
        case("conv", IMAGE, FILTER, tensor(1, 4, 8), gives="shape-mismatch bias"),
        case("conv", IMAGE, FILTER, stride=(1,), gives="rank-mismatch stride"),
        case("conv", ANY, ANY, stride=(1, 0), gives="invalid-argument stride 1"),
        case("deconv", tensor(1, 4, 8, 8), FILTER, tensor(1, 4), gives="shape-mismatch bias"),
        case("deconv", tensor(1, 4, 8, 8), FILTER, groups=3, gives="indivisible-extent filter"),
        case("deconv", tensor(1, 4, 8, 8), FILTER, output_shape=(2, 3, 8, 8), gives="shape-mismatch output_shape 0"),
        case("deconv", tensor(1, 4, 8, 8), FILTER, output_shape=(1, 4, 8, 8), gives="shape-mismatch output_shape 1"),
        case("deconv", tensor(1, 4, 1), tensor(4, 3, 2), padding=pairs((1, 1)), gives="extent-too-small padding 0"),
        case("separable_conv", IMAGE, tensor(6, 1, 3, 3), tensor(4, 3, 1, 1), gives="shape-mismatch point_filter"),
        case("debox", IMAGE, **POOL, output_shape=(1, 3, 16, 17), gives="shape-mismatch output_shape 3"),
        case("box", tensor(2), (3,), padding=pairs((0, 0)), gives="extent-too-small input"),
        case("max_pool_with_index", ANY, (2,), border="wrap", gives="invalid-argument border"),
        case("local_mean_normalization", IMAGE, (3, 3), gives="rank-mismatch size"),
        case("nearest_downsample", IMAGE, (2, 3), gives="indivisible-extent factor 1"),
        case("moments", IMAGE, (0, 2, 0), gives="invalid-axis axes 2"),
        case("l2_normalization", IMAGE, (4,), gives="invalid-axis axes 0"),
        case("reshape", IMAGE, (1, 100), gives="reshape-count shape"),
        case("reshape", IMAGE, (5, -1), gives="reshape-remainder shape 1"),
        case("reshape", ANY, (-1, 2, -1), gives="reshape-ambiguous shape 2"),
        case("reshape", IMAGE, (-2, 96), gives="invalid-argument shape 0"),
        case("reshape", IMAGE, (-1,), axis_start=3, axis_count=2, gives="invalid-axis axis_count"),
        case("reshape", IMAGE, (-1,), axis_count=-2, gives="invalid-argument axis_count"),
        case("squeeze", IMAGE, (0, 0), gives="invalid-axis axes 1"),
        case("unsqueeze", IMAGE, (1, 1), gives="invalid-axis axes 1"),
        case("transpose", IMAGE, (2, 0), gives="invalid-axis axes 0"),
        case("concat", (), 0, gives="invalid-argument values"),
        case("concat", (tensor(2, 3), ANY, tensor(1, 3)), 1, gives="shape-mismatch values 2"),
        case("stack", (IMAGE, IMAGE), 5, gives="invalid-axis axis"),
        case("split", IMAGE, 1, (), gives="invalid-argument ratios"),
        case("unstack", IMAGE, 4, gives="invalid-axis axis"),
        case("copy_n", IMAGE, -1, gives="invalid-argument times"),
        case("slice", IMAGE, (2,), (0,), (1,), (1, 1), gives="invalid-argument stride"),
        case("slice", IMAGE, (2,), (-9,), (4,), gives="invalid-slice begin 0"),
        case("pad", IMAGE, pairs((1, 1)), gives="rank-mismatch padding"),
        case("tile", IMAGE, (2, 2), gives="rank-mismatch repeats"),
        case("gather", IMAGE, tensor(2), 4, gives="invalid-axis axis"),
        case("roi_resample", *REGIONS, (3, 5), "cubic", gives="invalid-argument method"),
        case("avg_roi_pool", *REGIONS[:2], tensor(7, 2), (3, 5), gives="shape-mismatch batch_index"),
        case("max_roi_align", *REGIONS, (3, 5), (2,), gives="rank-mismatch sampling_rate"),
        case("linear_quantize", IMAGE, 0.0, 1.0, 0, gives="invalid-argument bits"),
        case("logarithmic_quantize", IMAGE, tensor(1, 4), 8, gives="shape-mismatch max"),
    ],
)
def test_invalid_calls_have_one_error_at_the_smallest_place(name, positional, named, expected):
    effect = run(name, *positional, **named)
    (fault,) = errors(effect)
    assert " ".join(map(str, [fault.code.name, fault.at.parameter, *fault.at.path])) == expected
    assert effect.result is UNKNOWN or set(shapes(effect)) == {None}


@pytest.mark.parametrize(
    ("name", "positional", "named", "expected"),
    [
        case("softabs", tensor(2), 0.1, gives="nonstandard-operation [2]"),
        case("sample", tensor(2), tensor(2), (2,), "ignore", gives="unclear-standard [2]"),
        case("reshape", tensor(6), (6, 0), gives="unclear-standard [6, 1]"),
        case("slice", tensor(6), (0,), (6,), (1,), (-1,), gives="unclear-standard [4]"),
        case("slice", tensor(6), (0,), (2,), (0,), gives="deprecated [4]"),
        case("pad", tensor(2), pairs((-1, -1)), gives="extent-too-small [0]"),
        case("linear", tensor(1, 6), tensor(4, 6), tensor(4), gives="vector-on-batch-axis [4, 4]"),
        case("batch_normalization", IMAGE, tensor(3), 1.0, 0.0, 1.0, 0.1, gives="vector-on-batch-axis [3, 3, 8, 8]"),
    ],
)
def test_milder_findings_keep_the_result(name, positional, named, expected):
    effect = run(name, *positional, **named)
    (fault,) = effect.faults
    assert f"{fault.code.name} {shown(effect)}" == expected


def test_certain_fixes():
    assert run("softmax", IMAGE, (-1,)).faults[0].replacement == "3"
    assert run("softmax", IMAGE, (-5,)).faults[0].replacement is None
    assert run("unsqueeze", IMAGE, (-1,)).faults[0].replacement == "4"
    assert run("conv", IMAGE, FILTER, border="Reflect_even").faults[0].replacement == "'reflect-even'"
    assert run("conv", IMAGE, FILTER, border="wrap").faults[0].replacement is None


def test_a_vector_per_channel_is_told_its_shape():
    for effect in (
        run("conv", IMAGE, FILTER, tensor(4)),
        run("linear", tensor(2, 6), tensor(4, 6), tensor(4)),
        run("add", tensor(2, 4), tensor(4, 1)),
    ):
        assert "[1, 4]" in effect.faults[0].help


def test_a_mismatch_names_both_sides():
    (fault,) = run("matmul", tensor(2, 3), tensor(3, 5), transposeB=True).faults
    assert fault.sides == (Side(Place("A"), 1, 3), Side(Place("B"), 1, 5))


@pytest.mark.parametrize(
    ("bounds", "formula", "conditions"),
    [
        ((1, -2), "[T - 3]", [at_least(T, 4)]),
        ((0, 10), "[min(T, 10)]", []),
        ((0, 2**31 - 1), "[T]", []),
        ((0, 2**63 - 1, 2), "[(T + 1) // 2]", []),
        ((-3, 2**31 - 1), "[3]", [at_least(T, 3)]),
        ((-1, -(2**31), -1), "[T]", []),
        ((3, 3), "[0]", []),
    ],
)
def test_symbolic_slices_come_out_plain(bounds, formula, conditions):
    effect = cut(*bounds)
    assert shown(effect) == formula
    assert [(demand.condition, demand.kind) for demand in effect.demands] == [(item, "size") for item in conditions]


def test_a_demand_is_assumed_and_the_plainer_extent_goes_on():
    effect = run("add", tensor(2 * (H // 2)), tensor(H))
    assert shown(effect) == "[H]"
    assert [(demand.condition, demand.kind) for demand in effect.demands] == [(divides(2, H), "fit")]
    assert not run("add", tensor(2 * (H // 2)), tensor(H), assume=[divides(2, H)]).demands


def test_a_symbolic_extent_broadcasts_only_where_it_is_proved_to_be_one():
    (demand,) = run("add", tensor(N), tensor(4)).demands
    assert (demand.condition, demand.unless) == (equal(N, 4), equal(N, 1))
    assert not run("add", tensor(N), tensor(4), assume=[equal(N, 1)]).demands


def test_reshape_cancels_common_factors():
    (demand,) = run("reshape", tensor(N, T, 6), (N * 24,)).demands
    assert demand.condition == equal(T, 4)


def test_what_can_be_known_is_known():
    assert run("reshape", ANY, (2, -1, 5)).result.shape == (2, UNKNOWN, 5)
    assert run("reshape", tensor(UNKNOWN, 3, 4), (0, -1)).result.shape == (UNKNOWN, 12)
    assert run("conv", ANY, FILTER).result.shape == (UNKNOWN, 4, UNKNOWN, UNKNOWN)
    assert run("conv", IMAGE, FILTER, stride=(UNKNOWN, 2)).result.shape == (1, 4, UNKNOWN, 4)
    assert run("add", tensor(UNKNOWN, UNKNOWN), tensor(3, 1)).result.shape == (3, UNKNOWN)
    assert run("add", ANY, tensor(3)).result.shape is None
    assert shapes(run("split", ANY, 0, (1, 2))) == [None, None]


def test_an_array_that_cannot_be_listed_is_described():
    effect = run("unstack", tensor(N, 3), 0)
    assert (effect.result, effect.repeated) == (UNKNOWN, (tensor(3), N))
    assert run("copy_n", tensor(3), 10**12).repeated == (tensor(3), 10**12)


def test_types_and_dtypes():
    half = tensor(2, dtype=F16)
    assert run("mul", 2.0, half).result == half
    assert run("lt", half, half).result == tensor(2, type="logical")
    assert run("cast", half, generic="integer").result == tensor(2, type="integer")
    assert run("concat", (tensor(2, type="integer"),), 0).result.type == "integer"
    assert run("external", (2,)).result == tensor(2)
    assert [result.type for result in run("max_pool_with_index", half, (1,)).result] == ["scalar", "integer"]


def test_multiply_adds():
    assert run("conv", IMAGE, FILTER, stride=(2, 2)).macs == (4 * 4 * 4) * (3 * 3 * 3)
    assert run("conv", IMAGE, tensor(6, 1, 3, 3), groups=0).macs == (6 * 8 * 8) * (3 * 3)
    assert run("deconv", tensor(1, 4, 8, 8), FILTER, stride=(2, 2)).macs == (4 * 8 * 8) * (3 * 3 * 3)
    assert run("separable_conv", IMAGE, tensor(3, 1, 3, 3), tensor(5, 3, 1, 1)).macs == 64 * (3 * 9 + 5 * 3)
    assert run("matmul", tensor(N, 2, 3), tensor(1, 3, 5)).macs == 30 * N
    assert run("conv", ANY, FILTER).macs is UNKNOWN
    assert run("avg_pool", IMAGE, **POOL).macs == 0


@pytest.mark.parametrize(
    ("name", "positional", "named", "expected"),
    [
        case("conv", IMAGE, FILTER, stride=(2, 1), gives="`[(0, 1), (1, 1)]`"),
        case("deconv", tensor(1, 4, H), tensor(4, 3, 5), stride=(2,), gives="`[(1, 2)]`"),
        case("conv", IMAGE, tensor(3, 1, 1, 1), padding=pairs((0, 0), (0, 0)), groups=0, gives="here `3`"),
        case("reshape", tensor(N, 6, T), (0, -1), gives="`[0, -1]` comes to `[N, 6*T]`"),
        case("add", IMAGE, tensor(1, 3), gives="read as `[1, 3, 1, 1]`, and repeats along axes 2, 3"),
        case("slice", IMAGE, (2,), (-3,), (100,), gives="from `5` to `8`"),
        case("split", tensor(24), 0, (1, 3), gives="`[6, 18]`"),
    ],
)
def test_notes_explain_the_conventions_on_request(name, positional, named, expected):
    ((_, note),) = run(name, *positional, **named, explain=True).notes
    assert expected in note
    assert not run(name, *positional, **named).notes


def test_long_arrays_bring_few_faults_and_no_huge_shapes():
    assert len(run("external", (-1,) * 1000).faults) == 8
    assert run("reshape", IMAGE, (2**31,) * 100_000).result.shape is None
    assert run("gather", tensor(*[2] * 1000), tensor(*[2] * 1000)).result.shape is None
    assert shapes(run("split", tensor(10_000), 0, (1,) * 5000)) == [(2,)] * 5000
