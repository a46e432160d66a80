"""`assert_agrees` passes only if every output is shown to agree, on data that were given."""

import numpy as np
import pytest

import nnef_lsp

X = np.float32([[1, -2, 3], [0.5, 4, -1]])
BODY = "h = neg(x);\ny = relu(h);"
RIGHT = {"input_0": X, "layer": -X, "output_0": np.maximum(-X, 0)}


def test_an_output_in_another_layout_passes_with_a_warning_on_the_callers_line(saved):
    with pytest.warns(UserWarning, match="in another layout") as caught:
        nnef_lsp.assert_agrees(saved(BODY), RIGHT | {"output_0": RIGHT["output_0"].T})
    assert [each.filename for each in caught] == [__file__]


def test_it_takes_a_path_or_a_model_and_a_tolerance(saved):
    nnef_lsp.assert_agrees(saved(BODY), RIGHT)
    nnef_lsp.assert_agrees(nnef_lsp.load("model"), RIGHT | {"output_0": RIGHT["output_0"] + 0.01}, atol=0.02)


@pytest.mark.parametrize(
    ("body", "left_out", "says"),
    [
        (BODY.replace("neg", "abs"), None, r"(?s)`h` departs from `layer`.*5 \| h = abs\(x\);"),
        (BODY.replace("neg", "ngg"), None, "unknown-"),
        (BODY, "output_0", "The output `y` has no array"),
        (BODY, "input_0", "Made up from seed 0: the input `x`"),
        ("w = variable(shape = [1], label = 'w');\n" + BODY, None, "Made up from seed 0: all weights"),
    ],
)
def test_it_fails_with_the_report(saved, body, left_out, says):
    with pytest.raises(AssertionError, match=says):
        nnef_lsp.assert_agrees(saved(body), {key: array for key, array in RIGHT.items() if key != left_out})
