"""Non-max suppression against tract, and random draws against their distributions."""

import numpy as np
import pytest

from tests.runtime.cases import Draw, as_graph, assert_same, by_kernel, by_peer, case
from tests.runtime.models import TRACT, graph

ONNX = TRACT + "extension tract_registry tract_onnx;\n"


def suppressions(draw):
    for center_point_box in (0, 1):
        for most in (0, 2):
            for threshold in ({}, {"score_threshold": 0.5}, {"score_threshold": 9.0}):
                yield case(
                    "tract_onnx_non_max_suppression",
                    boxes=draw.floats([2, 12, 4], 0, 2),
                    scores=draw.floats([2, 3, 12], 0, 1).round(1),
                    max_output_boxes_per_class=np.array(most),
                    iou_threshold=draw.one(0.0, 0.1, 0.3),
                    **threshold,
                    center_point_box=center_point_box,
                )


def test_non_max_suppression_matches_tract(tmp_path):
    pytest.importorskip("tract")
    calls = list(suppressions(Draw(0)))
    answers = by_peer("tract", [as_graph(call, "tract") for call in calls], tmp_path)
    for call, wanted in zip(calls, answers, strict=True):
        assert_same(by_kernel(call, "tract"), wanted, call)
    assert len({len(rows) for [rows] in answers}) > 4


def test_draws_have_their_distributions_and_follow_the_seed(bench):
    drawn = "tract_onnx_random(datum_type = 'f32', shape = [20000], dist = '{}', parameters = [3.0, 5.0]);"
    body = f"""x = external(shape = [2, 3]);
        y = {drawn.format("normal")}
        again = {drawn.format("normal")}
        even = {drawn.format("uniform")}
        classes = tract_onnx_multinomial(x, sample_size = 20000);"""
    bench.write(graph(body, outputs="y, again, even, classes", head=ONNX))
    inputs = {"x": [[1000, 1000 + np.log(3), -np.inf], [0, 0, 0]]}
    got = bench.outputs(inputs=inputs)
    assert (got["y"].mean(), got["y"].std()) == pytest.approx((3, 5), abs=0.1)
    assert (got["even"].min(), got["even"].mean(), got["even"].max()) == pytest.approx((3, 4, 5), abs=0.02)
    assert abs(np.corrcoef(got["y"], got["again"])[0, 1]) < 0.03
    shares = [np.bincount(row, minlength=3) / len(row) for row in got["classes"]]
    np.testing.assert_allclose(shares, [[0.25, 0.75, 0], [1 / 3] * 3], atol=0.02)
    assert np.array_equal(got["y"], bench.outputs(inputs=inputs)["y"])
    assert not np.array_equal(got["y"], bench.outputs("--seed", "1", inputs=inputs)["y"])
