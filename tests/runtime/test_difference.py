"""The measure of difference, against its definition."""

import math

import numpy as np
import pytest

from nnef_lsp._runtime.difference import Tolerance, compare


@pytest.mark.parametrize(("dtype", "scale"), [("f2", 1), ("f4", 1), ("f4", 1e-20), ("f4", 1e25), ("f8", 1)])
def test_the_measures_follow_their_definitions(dtype, scale):
    random = np.random.default_rng(0)
    expected = (scale * random.normal(size=(300, 500))).astype(dtype)
    found = (expected + 0.01 * scale * random.normal(size=expected.shape)).astype(dtype)
    a, b = found.astype(float).ravel(), expected.astype(float).ravel()
    result = compare(found.T, expected.T, Tolerance(0.01, 0.02 * scale))
    beyond = abs(a - b) > 0.02 * scale + 0.01 * abs(b)
    assert (result.differing, result.largest) == (beyond.sum(), pytest.approx(abs(a - b)[beyond].max()))
    assert result.relative_error == pytest.approx(np.linalg.norm(a - b) / np.linalg.norm(b), rel=1e-4)
    assert result.cosine == pytest.approx(a @ b / np.linalg.norm(a) / np.linalg.norm(b), abs=1e-6)


@pytest.mark.parametrize(
    ("found", "expected", "result"),
    [
        ([0, 0], [0, 0], (True, 0, 1)),
        ([], [], (True, 0, 1)),
        ([0, 0], [3, 4], (False, 1, 0)),
        ([3, 4], [0, 0], (False, math.inf, 0)),
        ([-3, -4], [3, 4], (False, 2, -1)),
        ([-math.inf, math.nan, 2], [-math.inf, math.nan, 1], (False, 1, 1)),
        ([math.nan, 1], [1, 1], (False, math.inf, 1)),
    ],
)
def test_zeros_and_special_values(found, expected, result):
    compared = compare(np.float32(found), np.float32(expected), Tolerance())
    assert (compared.agrees, compared.relative_error, compared.cosine) == result
