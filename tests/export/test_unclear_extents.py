"""Slices and windows whose extents are unknown or empty: what is exported all the same, and what is refused."""

import pytest

from tests.export.models import agree, computed, diagnostics, exported, graph, random_array, write_model

SHAPE = (1, 2, 8)
UNKNOWN_LENGTH = "a = slice(x, axes = [2, 2], begin = [1, 1], end = [7, 5]);"
"""The standard does not say what an axis that is sliced twice comes to."""


@pytest.mark.parametrize(
    "body",
    [
        "y = slice(x, axes = [2, 2], begin = [1, 2], end = [9, 5], stride = [1, 1])",
        "y = slice(x, axes = [2, 2], begin = [0, 2], end = [9, 5], stride = [1, 1])",
        "y = slice(x, axes = [2, 2], begin = [1, -1], end = [9, 0], stride = [2, -1])",
        "y = slice(x, axes = [1, 2], begin = [0, 1], end = [0, 7], stride = [1, 2])",
        UNKNOWN_LENGTH + "y = max_pool(a, size = [1, 2, 3], border = 'ignore')",
        UNKNOWN_LENGTH + "y = max_pool(a, size = [1, 2, 3], stride = [1, 1, 2], border = 'ignore')",
        UNKNOWN_LENGTH + "y = max_pool(a, size = [1, 1, 3])",
        UNKNOWN_LENGTH + "y = avg_pool(a, size = [1, 2, 1])",
        UNKNOWN_LENGTH + "y = avg_pool(a, size = [1, 2, 1], stride = [1, 1, 3])",
        UNKNOWN_LENGTH + "y = box(a, size = [1, 3, 1], normalize = true)",
        UNKNOWN_LENGTH + "y = local_response_normalization(a, size = [1, 3, 1])",
        UNKNOWN_LENGTH + "y = conv(a, w[2, 1, 3], stride = [2], groups = 0)",
        UNKNOWN_LENGTH + "y = conv(a, w[2, 2, 3], border = 'replicate')",
    ],
)
def test_tract_computes_the_same(tmp_path, peer, body):
    source, x = write_model(tmp_path / "m", graph(SHAPE, body)), random_array(SHAPE)
    [[found]] = peer.ask("run_tract", exported(source, "--target", "tract"), [[x]])
    assert agree(found, computed(source, x))


@pytest.mark.parametrize(
    ("target", "body", "reason"),
    [
        ("tract", UNKNOWN_LENGTH + "y = slice(a, axes = [2], begin = [0], end = [3], stride = [2])", "bounds of a"),
        ("tract", UNKNOWN_LENGTH + "y = max_pool(a, size = [1, 1, 3], stride = [1, 1, 2])", "amounts are not known"),
        ("tract", UNKNOWN_LENGTH + "y = deconv(a, w[2, 2, 3], stride = [2])", "amounts are not known"),
        ("tract", "y = constant(shape = shape_of(x), value = [1.0, 2.0] * 8)", "shape of this `constant`"),
        ("khronos", "y = slice(x, axes = [2], begin = [2147483647], end = [2147483647], stride = [-2])", "is empty"),
    ],
)
def test_a_refusal_gives_its_reason(tmp_path, target, body, reason):
    source = write_model(tmp_path / "m", graph(SHAPE, body, comment="[1, C, L]" if "shape_of" in body else ""))
    [found] = diagnostics("export", source, "-o", tmp_path / "out", "--target", target)
    assert found["code"] == "not-exportable"
    assert reason in found["message"]
