"""Each kernel against something that shares no code with it."""

import numpy as np
import pytest

from nnef_lsp._runtime.kernels import convolution
from tests.runtime import formulas
from tests.runtime.cases import Draw, as_graph, assert_same, by_kernel, by_peer, case
from tests.runtime.standard_cases import for_formulas, for_khronos
from tests.runtime.tract_cases import for_tract


@pytest.mark.parametrize("seed", range(30))
def test_kernels_match_the_formulas(seed):
    for call in for_formulas(Draw(seed)):
        assert_same(by_kernel(call), getattr(formulas, call.operation)(**call.arguments), call, 1e-4)


def test_kernels_match_the_khronos_executor(tmp_path):
    pytest.importorskip("nnef")
    calls = [call for seed in range(3) for call in for_khronos(Draw(seed))]
    answers = by_peer("khronos", [as_graph(call, "khronos") for call in calls], tmp_path)
    for call, wanted in zip(calls, answers, strict=True):
        assert_same(by_kernel(call), wanted, call, 1e-4)


def test_kernels_match_tract(tmp_path):
    pytest.importorskip("tract")
    calls = [call for seed in range(2) for call in for_tract(Draw(seed))]
    answers = by_peer("tract", [as_graph(call, "tract") for call in calls], tmp_path)
    for call, wanted in zip(calls, answers, strict=True):
        found = by_kernel(call, "tract")
        assert_same(found, wanted, call, 3e-3 if found[0].dtype == np.float16 else 1e-4)
        assert [array.dtype for array in found] == [array.dtype for array in wanted], str(call)


@pytest.mark.parametrize("seed", range(10))
def test_a_convolution_in_bands_matches_the_formula(seed, monkeypatch):
    monkeypatch.setattr(convolution, "_MOST_UNFOLDED", 40)
    for call in for_formulas(Draw(seed)):
        if call.operation == "conv":
            assert_same(by_kernel(call), formulas.conv(**call.arguments), call, 1e-4)


@pytest.mark.parametrize(
    "call",
    [
        case("matmul", A=np.full((1, 8), 100, np.float16), B=np.full((8, 1), 100, np.float16)),
        case("mean_reduce", input=np.full((8,), 10000, np.float16), axes=[0]),
        case("mul", x=np.full((2,), 300, np.float16), y=300.0),
        case("conv", input=np.full((1, 8, 1), 100, np.float16), filter=np.full((1, 8, 1), 100, np.float16), bias=0.0),
    ],
    ids=lambda call: call.operation,
)
def test_half_precision_overflows(call):
    [result] = by_kernel(call, "tract")
    assert result.dtype == np.float16
    assert np.isposinf(result).all()
