"""How a change to a weight is described."""

import numpy as np
import pytest

from nnef_lsp._container import tensor_file
from nnef_lsp._runtime.diff import weights

W = np.random.default_rng(0).uniform(-1, 1, (8, 8)).astype(np.float32)
WIDE = np.hstack([W, W + 2])
BODY = "w = variable(shape = [8, 8], label = 'w'); y = linear(x, w)"
X = "external(shape = [2, 8]);"


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    monkeypatch.setattr(tensor_file, "_ITEMS_OF_A_PART", 32)


@pytest.mark.parametrize("archive", [False, True])
@pytest.mark.parametrize(
    ("new", "message"),
    [
        (W.T, "was transposed"),
        (W[::-1, ::-1], "was reversed"),
        (W[:, ::-1], "was reversed on the axes [1]"),
        (np.roll(W, 1), "was reordered"),
        (-W, "was negated"),
        (W * np.float32(1.05), "was scaled by 1.05"),
        (W * np.float32([[2]] * 4 + [[3]] * 4), "changed: all 64 items differ"),
        (np.where(W[7, 7] == W, W + 0.25, W), "changed: 1 of 64 items differ, and the largest difference is 0.25,"),
        (np.where(W[0, 1] == W, np.nan, W), "changed to hold infinities or NaNs: 1 of 64 items ceased to be finite"),
        (W.astype(np.float16).astype(np.float32), "was rounded to 16-bit floats: the largest difference is 0.000"),
        (W.astype(np.float16), "went from 32-bit floats to 16-bit floats, and was rounded: the largest difference is"),
        (W.astype(np.float64), "went from 32-bit floats to 64-bit floats, and has the same values"),
    ],
)
def test_how_the_values_differ(saved, changes, new, message, archive):
    [change] = changes(saved(BODY, x=X, w=W, archive=archive), saved(BODY, x=X, w=new, archive=archive))
    assert change[:3] == ("weight", 3, 3)
    assert change[3].startswith(f"the weight {message}")


@pytest.mark.parametrize(
    ("new", "how"), [(WIDE.T.reshape(8, 16), "transposed"), (WIDE[::-1], "reordered"), (np.roll(WIDE, 1), "reordered")]
)
def test_a_weight_that_is_too_large_to_hold(saved, changes, monkeypatch, new, how):
    monkeypatch.setattr(weights, "_MOST_HELD_BYTES", 100)
    monkeypatch.setattr(weights, "_CACHED_ITEMS", 10)
    body = "w = variable(shape = [8, 16], label = 'w'); y = matmul(x, w)"
    assert changes(saved(body, x=X, w=WIDE), saved(body, x=X, w=new))[0][3] == f"the weight was {how}"


def test_archives_in_different_orders_and_with_other_labels(saved, changes):
    body = (
        "a = variable(shape = [8, 8], label = '{}'); b = variable(shape = [8, 8], label = '{}'); y = linear(x, a - b)"
    )
    old = saved(body.format("p", "q"), x=X, archive=True, p=W, q=W + 1)
    new = saved(body.format("r", "s"), x=X, archive=True, s=(W + 1).T, r=-W)
    assert changes(old, new) == [
        ("weight", 3, 3, "the weight was negated"),
        ("weight", 4, 4, "the weight was transposed"),
    ]


def test_swapped_operands_are_not_taken_for_changed_weights(saved, changes):
    body = "a = variable(shape = [8, 8], label = 'a'); b = variable(shape = [8, 8], label = 'b'); y = linear(x, {})"
    old, new = (saved(body.format(it), x=X, a=W, b=W + 1) for it in ("a - b", "b - a"))
    assert [change[:3] for change in changes(old, new)] == [("operand", 5, 5)]


def test_a_model_without_files_is_compared_by_its_shapes(saved, diff, changes):
    found = diff(saved(BODY, x=X, w=W), saved(BODY, x=X))
    assert found.same
    assert found.notes == ("The new model has no tensor files, so the values of weights were not compared.",)
    narrow = saved(BODY.replace("[8, 8]", "[4, 8]"), x=X)
    assert changes(saved(BODY, x=X, w=W), narrow) == [
        ("weight", 3, 3, "the weight went from the shape [8, 8] to [4, 8]")
    ]


def test_rounding_is_not_taken_for_a_factor(saved, changes):
    new = np.nextafter(W.astype(np.float16), np.float16(9))
    [change] = changes(saved(BODY, x=X, w=W), saved(BODY, x=X, w=new))
    assert "16-bit floats, and changed: all 64 items differ" in change[3]


def test_an_overflow_is_not_taken_for_rounding(saved, changes):
    large, half = (saved(BODY, x=X, w=np.where(W[7, 7] == W, *it)) for it in ((1e5, W), (np.inf, W.astype(np.float16))))
    assert changes(large, half)[0][3].endswith("and changed by overflow: 1 of 64 items ceased to be finite")
    assert changes(half, large)[0][3].endswith("and changed: 1 of 64 items became finite")


def test_one_number_that_is_rounded_is_not_said_to_change_to_itself(saved, changes):
    body = "e = variable(shape = [], label = 'e'); y = add(x, e)"
    [change] = changes(saved(body, e=np.float64(1e-6)), saved(body, e=np.float32(1e-6)))
    assert change[3].endswith("to 32-bit floats, and was rounded: the largest difference is 2.52e-15")


def test_two_files_that_were_mixed_up_are_named(saved, diff):
    body = "a = variable(shape = [8, 8], label = 'a'); b = variable(shape = [8, 8], label = 'b'); y = linear(x, {})"
    old = saved(body.format("a - b"), x=X, a=W, b=W + 1)
    mixed_up, renamed = (saved(body.format(it), x=X, a=W + 1, b=W) for it in ("a - b", "b - a"))
    assert diff(old, mixed_up).notes == ("The weights `a` and `b` have exchanged their values.",)
    assert str(diff(old, renamed)) == "No change."
