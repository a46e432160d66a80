"""Our list of what tract refuses to pulse or pulses wrongly, against the real tract through `run(pulse=...)`."""

import numpy as np
import pytest

import nnef_lsp
from tests.insight.signals import FIRST_LINE, POSITIONS, SCORES, conv, random_body, scan, signal_model

PADDING = "padding = [(0, 0), (0, 0), (2, 0)]"
UP = f"a = {conv('b', 3)}; y = {conv('a', 4, stride=2, name='deconv')};"
RANGE = "p = tract_core_range(0, S / 2, 1); y = add(a, unsqueeze(tract_core_cast(p, to = 'f32'), axes = [0, 1]));"
BAND = "m = select(le(abs(sub(r, c)), 2), s, -inf); w = softmax(m, axes = [2]); y = matmul(w, t);"
CHUNKS = "m = select(ge(div(r, 4), div(c, 4)), s, -inf); w = softmax(m, axes = [2]); y = matmul(w, t);"
ODD = "tract_core_downsample(a, axis = 2, stride = 2, modulo = 1)"
FIRST = "e = slice(x, axes = [2], begin = [0], end = [1]); "
CASES = {
    "padding that is merged": (f"b = pad(x, {PADDING}); {UP}", None, None),
    "padding that is not": (f"b = pad(x, {PADDING}, border = 'replicated'); {UP}", "differs", 2),
    "a backward scan": (f"a = {conv('x', 2)}; b = {scan('a', -1)}; y = tanh(b);", "differs", 1),
    "the first frame": ("e = slice(x, axes = [2], begin = [0], end = [1]); y = sub(x, e);", "differs", 0),
    "the first frame in front": (FIRST + "y = concat([e, e, x], axis = 2);", "differs", 0),
    "a band": (SCORES + POSITIONS + BAND, "differs", 6),
    "causal chunks": (SCORES + POSITIONS + CHUNKS, "differs", 6),
    "a late decimation": (f"a = tanh({conv('x', 3)}); y = {ODD};", "differs", 1),
    "a late decimation after a stride": (f"a = {conv('x', 1, stride=2)}; y = {ODD};", "differs", 1),
    "a late decimation after a product": (f"a = {conv('x', 1)}; y = {ODD};", None, None),
    "a late decimation after groups": (f"a = conv(x, [[[1.0]], [[2.0]]], groups = 2); y = {ODD};", "differs", 1),
    "a late decimation of what is shared": (f"a = {conv('x', 3)}; y = {ODD} + {conv('a', 2, stride=2)};", None, None),
    "a state from frames": (FIRST + f"z = sub(e, e); y = {scan('x').replace('[[[0.0], [0.0]]]', 'z')};", "refuses", 2),
    "reflection": (f"y = pad(x, {PADDING}, border = 'reflect');", "refuses", 0),
    "a padded average": (f"y = avg_pool(x, size = [1, 1, 3], {PADDING});", "refuses", 0),
    "automatic padding": ("y = conv(x, w2, stride = [2]);", "refuses", 0),
    "a count": ("o = tile([[[1.0]]], repeats = [1, 1, S]); y = x / sum_reduce(o, axes = [2]);", "refuses", 1),
    "a divided range": (f"a = {conv('x', 2, stride=2)}; {RANGE}", "refuses", 1),
}


@pytest.mark.parametrize(("body", "effect", "line"), CASES.values(), ids=CASES)
def test_tract_does_what_is_listed(tmp_path, body, effect, line):
    model = nnef_lsp.load(signal_model(tmp_path, body))
    listed = [(it.code, it.line - FIRST_LINE) for it in model.stream().diagnostics if it.code.startswith("target-")]
    assert listed == ([("target-" + effect.replace("refuses", "rejects"), line)] if effect else [])
    found = [(each.code, each.line - FIRST_LINE) for each in model.run(against="tract", pulse=4).errors]
    assert found == ([(f"runtime-{effect}", line)] if effect else [])


@pytest.mark.parametrize("seed", range(28, 33))
def test_a_random_network_is_listed_exactly_if_tract_streams_it_wrongly(tmp_path, seed):
    model = nnef_lsp.load(signal_model(tmp_path, random_body(seed, pulsable=True)))
    report = model.stream()
    assert bool(report.diagnostics) == bool(model.run(against="tract", pulse=6 * report.pulse_multiple).errors)


def cut(x, begin, end):
    return f"slice({x}, axes = [2], begin = [{begin}], end = [{end}])"


def with_lines(folder, lines):
    graph = folder / "graph.nnef"
    graph.write_text(graph.read_text().replace("\nfragment", f" {lines}\nfragment", 1))
    return nnef_lsp.load(folder)


@pytest.mark.parametrize(
    ("body", "least"),
    [(f"y = {cut('x', 4, 0)};", 5), (f"a = {cut('x', 0, -1)}; y = {cut('a', 0, -1)};", 3)],
    ids=["longer than a pulse", "after another"],
)
def test_a_clamped_slice_is_listed_with_the_assertion_that_cures_it(tmp_path, body, least):
    model, assertion = nnef_lsp.load(signal_model(tmp_path, body)), f"extension tract_assert S >= {least};"
    [listed], [found] = model.stream().diagnostics, model.run(against="tract", pulse=1).errors
    assert (listed.code, listed.line, assertion in listed.message) == ("target-differs", found.line, True)
    cured = with_lines(tmp_path, assertion)
    assert not cured.stream().diagnostics
    assert not cured.run(against="tract", pulse=1).errors


@pytest.mark.parametrize(
    ("count", "assertion", "codes"),
    [(2, "", []), (3, "", ["target-rejects"]), (3, "extension tract_assert S >= 1;", [])],
)
def test_many_exported_slices_in_a_row_need_an_assertion(tmp_path, count, assertion, codes):
    """tract is not asked, since it would hang."""
    fragment = "fragment dyn_slice( x: tensor<scalar> ) -> ( y: tensor<scalar> ) { y = " + cut("x", 0, "S") + "; }"
    signal_model(tmp_path, f"y = {'dyn_slice(pad(' * count}x{f', {PADDING}))' * count};")
    assert [each.code for each in with_lines(tmp_path, assertion + fragment).stream().diagnostics] == codes


def test_a_scan_is_blamed_for_its_last_state(tmp_path):
    both = scan("x").replace("[('next', 'full', 2, 1)]", "[('next', 'full', 2, 1), ('next', 'last', 2, 1)]")
    graph = signal_model(tmp_path, f"a, last = {both}; b = tanh(a); y = exp(b);") / "graph.nnef"
    graph.write_text(graph.read_text().replace("-> (y)", "-> (y, last)"))
    assert [each.line - FIRST_LINE for each in nnef_lsp.load(graph).run(against="tract", pulse=4).errors] == [0]


def test_attention_without_a_softmax_is_blamed_and_not_its_range_of_positions(tmp_path):
    body = SCORES + POSITIONS + "m = select(le(c, r), s, 0.0); y = matmul(m, t);"
    model = nnef_lsp.load(signal_model(tmp_path, body))
    assert [each.line - FIRST_LINE for each in model.stream().diagnostics] == [6]
    assert [each.line - FIRST_LINE for each in model.run(against="tract", pulse=4).errors] == [6]


def test_the_true_delay_is_ours_where_tract_reports_less(tmp_path):
    model = nnef_lsp.load(signal_model(tmp_path, f"b = tanh(x); {UP}", batch="N"))
    assert model.stream().tensors["y"].delay == 4
    assert "a true delay of 4 frames, though tract reports 2" in model.run(against="tract", pulse=1).notes[-1]


def test_a_longer_delay_than_is_needed_is_pointed_out(tmp_path):
    body = f"a = pad(x, {PADDING}); y = box(a, size = [1, 1, 3], padding = [(0, 0), (0, 0), (0, 0)]);"
    run = nnef_lsp.load(signal_model(tmp_path, body)).run(against="tract", pulse=4)
    assert run.notes[-1] == "The output `y` agrees, with a delay of 2 frames; the least possible is 0."


def test_our_run_is_on_the_signal_that_is_streamed(tmp_path):
    run = nnef_lsp.load(signal_model(tmp_path, f"y = {conv('x', 3)};")).run(against="tract", pulse=4)
    assert run.notes[-2].endswith(f"on a signal with S = {run.sizes['S']}.")


def test_a_wider_tolerance_is_mentioned(tmp_path):
    """Where the `relu` gives 0, only the rounding of two ways to compute one function is left."""
    model = nnef_lsp.load(signal_model(tmp_path, "y = (tanh(x) - 2.0 * sigmoid(2.0 * x) + 1.0 + relu(x + 1.0)) * 1e6;"))
    run = model.run({"x": np.linspace(-2, 4, 128, dtype=np.float32).reshape(1, 2, 64)}, against="tract", pulse=4)
    assert not run.errors
    assert "the absolute tolerance was raised" in run.notes[-1]


@pytest.mark.parametrize(("begin", "end", "is_listed"), [("S - 1", "S", True), (0, 1, False)])
def test_an_output_that_is_cut_from_the_end_is_listed(tmp_path, begin, end, is_listed):
    folder = signal_model(tmp_path, f"y = tanh(slice(x, axes = [2], begin = [{begin}], end = [{end}]));")
    assert any(each.code == "target-differs" for each in nnef_lsp.load(folder).stream().diagnostics) == is_listed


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
