"""Our list of what tract refuses to pulse or pulses wrongly, against the real tract through `run(pulse=...)`."""

import pytest

import nnef_lsp
from tests.insight.signals import FIRST_LINE, POSITIONS, SCORES, conv, scan, signal_model

PADDING = "padding = [(0, 0), (0, 0), (2, 0)]"
UP = f"a = {conv('b', 3)}; y = {conv('a', 4, stride=2, name='deconv')};"
RANGE = "p = tract_core_range(0, S / 2, 1); y = add(a, unsqueeze(tract_core_cast(p, to = 'f32'), axes = [0, 1]));"
BAND = "m = select(le(abs(sub(r, c)), 2), s, -inf); w = softmax(m, axes = [2]); y = matmul(w, t);"
CASES = {
    "padding that is merged": (f"b = pad(x, {PADDING}); {UP}", None, None),
    "padding that is not": (f"b = pad(x, {PADDING}, border = 'replicated'); {UP}", "differs", 2),
    "a backward scan": (f"a = {conv('x', 2)}; b = {scan('a', -1)}; y = tanh(b);", "differs", 1),
    "the first frame": ("e = slice(x, axes = [2], begin = [0], end = [1]); y = sub(x, e);", "differs", 0),
    "a band": (SCORES + POSITIONS + BAND, "differs", 6),
    "reflection": (f"y = pad(x, {PADDING}, border = 'reflect');", "refuses", 0),
    "a padded average": (f"y = avg_pool(x, size = [1, 1, 3], {PADDING});", "refuses", 0),
    "automatic padding": ("y = conv(x, w2, stride = [2]);", "refuses", 0),
    "a divided range": (f"a = {conv('x', 2, stride=2)}; {RANGE}", "refuses", 1),
}


@pytest.mark.parametrize(("body", "effect", "line"), CASES.values(), ids=CASES)
def test_tract_does_what_is_listed(tmp_path, body, effect, line):
    model = nnef_lsp.load(signal_model(tmp_path, body))
    listed = [(it.code, it.line - FIRST_LINE) for it in model.stream().diagnostics if it.code.startswith("target-")]
    assert listed == ([("target-" + effect.replace("refuses", "rejects"), line)] if effect else [])
    found = [(each.code, each.line - FIRST_LINE) for each in model.run(against="tract", pulse=4).errors]
    assert [code for code, _ in found] == ([f"runtime-{effect}"] if effect else [])
    # Scores have no frames of their own, so no part of the model can end between a product and its softmax.
    assert all(at == line or "softmax" in body for _, at in found)


def test_the_true_delay_is_ours_where_tract_reports_less(tmp_path):
    model = nnef_lsp.load(signal_model(tmp_path, f"b = tanh(x); {UP}", batch="N"))
    assert model.stream().tensors["y"].delay == 4
    assert "a true delay of 4 frames, though tract reports 2" in model.run(against="tract", pulse=1).notes[-1]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"against": "tract", "pulse": 3}, "must be 2 or a multiple"),
        ({"against": "khronos", "pulse": 2}, "only tract"),
        ({"pulse": 2}, "needs"),
    ],
)
def test_a_pulse_that_cannot_work_is_refused(tmp_path, options, words):
    with pytest.raises(nnef_lsp.NnefError, match=words):
        nnef_lsp.load(signal_model(tmp_path, f"y = {conv('x', 2, stride=2)};")).run(**options)
