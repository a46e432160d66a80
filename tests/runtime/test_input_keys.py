"""Which saved array each input of a graph gets."""

import numpy as np
import pytest

from nnef_lsp._runtime.input_keys import input_keys
from tests.runtime.models import graph


@pytest.mark.parametrize(
    ("keys", "chosen"),
    [
        ("input_0 input_1=mask", {"input_0": "input_0", "input_1": "input_1=mask"}),
        ("input_0=x input_1=mask", {"external1": "input_0=x", "external2": "input_1=mask"}),
        ("input_0=x input_1=mask mask", {"mask": "input_1=mask", "x": "input_0=x"}),
        ("input_0=b input_1=a", {"input_0_a": "input_1=a", "input_0_b": "input_0=b"}),
        ("input_0=pad_mask input_1=mask", {"pad_mask": "input_0=pad_mask", "other": "input_1=mask"}),
        ("input_0=past input_1=past", {"past": "input_0=past", "past_1": "input_1=past"}),
        ("input_0 input_1=unused", {"x": "input_0"}),
        ("input_0 input_1=unused input_2=mask", {"x": "input_0", "mask": "input_2=mask"}),
        ("input_10 input_9=mask", {"a": "input_9=mask", "b": "input_10"}),
    ],
)
def test_an_argument_with_a_name_is_fed_by_that_name_or_else_in_order(keys, chosen):
    assert input_keys(keys.split(), list(chosen)) == chosen


def test_an_export_agrees_whose_inputs_lack_the_names_of_the_keywords(bench):
    x = np.float32([1, 2, 4])
    bench.write(graph("a = external(shape = [3]);\nb = external(shape = [3]);\ny = sub(a, b);", "a, b"))
    ran = bench.run(expect={"input_0": x, "input_1=mask": x * x, "output_0": x - x * x})
    assert (ran.status, ran.json["runs"][0]["made_up"]["inputs"]) == (0, [])


@pytest.mark.parametrize(("extent", "is_suggested"), [(3, True), (1, False)])
def test_a_difference_right_after_inputs_of_one_shape_suggests_that_they_are_swapped(bench, extent, is_suggested):
    x = np.float32([1, 2, 4])
    bench.write(graph(f"a = external(shape = [3]);\nb = external(shape = [{extent}]);\ny = sub(a, b);", "a, b"))
    [found] = bench.run(expect={"a": x * x, "b": x[:extent], "y": x - x * x}).json["diagnostics"]
    assert ("the inputs `a`, `b` do not have each other's arrays" in found["help"]) == is_suggested
