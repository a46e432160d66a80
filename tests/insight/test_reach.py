"""The reach that is worked out, against the executor, and what is said of each blocker."""

import shutil
from fractions import Fraction
from math import floor

import numpy as np
import pytest

import nnef_lsp
from nnef_lsp._ir.lowering import lower
from nnef_lsp._ir.reads import OperandLinks
from tests.insight.signals import FIRST_LINE, POSITIONS, SCORES, conv, random_body, scan, signal_model

LENGTH = 324
"""A multiple of all the strides that a random network can have."""


def measured(folder, name, axis, step, pulse, length=LENGTH):
    """`behind`, `ahead` and the least delay, from a batch in which each item disturbs one frame of a silent signal."""
    impulses = np.repeat(np.eye(length, dtype=np.float32)[:, None], 2, axis=1)
    run = nnef_lsp.load(folder).run({"x": impulses}, keep=[name])
    assert run.completed, run.errors
    changed = np.moveaxis(run.kept[name] != 0, axis, 1)
    changed = changed.reshape(*changed.shape[:2], -1).any(2)
    behind, ahead, delay = [], [], [0]
    for frame in range(floor(length * 2 / 5 / step), floor(length * 3 / 5 / step)):
        if (sources := np.flatnonzero(changed[:, frame])).size:
            behind.append(np.inf if sources[0] < length // 10 else floor(frame * step) - sources[0])
            ahead.append(sources[-1] - floor(frame * step))
            delay.append(sources[-1] // pulse * pulse / step - frame)
    return None if max(behind) == np.inf else max(behind), max(ahead), max(delay)


@pytest.mark.parametrize("seed", range(40))
def test_a_random_network_reaches_exactly_the_frames_that_disturb_it(tmp_path, seed):
    folder = signal_model(tmp_path, random_body(seed), batch="N")
    report = nnef_lsp.load(folder).stream("S")
    assert report.streams, report.diagnostics
    reach = report.tensors["y"]
    if reach.ahead is None:
        # The frames that are kept all fall into the gaps of a `deconv`.
        assert not nnef_lsp.load(folder).run({"x": np.ones((1, 2, LENGTH), np.float32)}).outputs["y"][..., 9:-9].any()
        return
    assert (reach.behind, reach.ahead, reach.delay) == measured(folder, "y", 2, reach.step, report.pulse_multiple)
    assert all((report.pulse_multiple / each.step).denominator == 1 for each in report.tensors.values() if each.step)


ATTEND = "w = softmax(m, axes = [2]); y = matmul(w, t);"
LOW = "low = tile([[[-1e9]]], repeats = [1, S, S]); "
SDPA = "y = tract_transformers_sdpa(t, t, t, {}datum_type = 'f32', acc_datum_type = 'f32', is_causal = {});"
MASKS = {
    "causal": (POSITIONS + "m = select(ge(r, c), s, -inf); " + ATTEND, None, 0),
    "flipped": (POSITIONS + "m = select(gt(c, add(r, 2)), -inf, s); " + ATTEND, None, 2),
    "banded": (POSITIONS + "g = sub(r, c); m = select(and(ge(g, -1), lt(g, 4)), s, -inf); " + ATTEND, 3, 1),
    "around": (POSITIONS + "m = select(le(abs(sub(c, r)), 2), s, -inf); " + ATTEND, 2, 2),
    "arithmetic": (
        POSITIONS + "k = tract_core_cast(le(c, r), to = 'f32'); m = s + (1.0 - k) * -10000.0; " + ATTEND,
        None,
        0,
    ),
    "chunks": (
        POSITIONS + "g = sub(div(r, 4), div(c, 4)); m = select(and(ge(g, 0), le(g, 1)), s, -inf); " + ATTEND,
        7,
        3,
    ),
    "chunks of floats": (
        POSITIONS + "a = floor(tract_core_cast(r, to = 'f32') / 3.0); b = tract_core_cast(c, to = 'f32') / 3.0; "
        "m = select(ge(tract_core_cast(a, to = 'i64'), tract_core_cast(b, to = 'i64')), s, -inf); " + ATTEND,
        None,
        2,
    ),
    "softmax written out": (
        POSITIONS + "m = select(ge(r, c), s, -inf); e = exp(m - max_reduce(m, axes = [2])); "
        "y = matmul(e / sum_reduce(e, axes = [2]), t);",
        None,
        0,
    ),
    "chunks rounded towards zero": (
        POSITIONS + "q = tract_core_cast(r, to = 'f32') / 4.0; i = select(q < 0.0, ceil(q), floor(q)); "
        "m = select(le(transpose(i, axes = [0, 2, 1]), i), s, -inf); " + ATTEND,
        None,
        3,
    ),
    "with padding": (
        POSITIONS + "a = select(ge(r, c), s, -inf); k = lt(slice(x, axes = [1], begin = [0], end = [1]), 9.0); "
        "m = select(k, a, -1e9); " + ATTEND,
        None,
        0,
    ),
    "triangle": (LOW + "m = add(s, tract_core_trilu(low, 2, upper = true)); " + ATTEND, None, 1),
    "operand": (LOW + "m = tract_core_trilu(low, 1, upper = true); " + SDPA.format("m, ", "false"), None, 0),
    "flag": (SDPA.format("", "true"), None, 0),
}


@pytest.mark.parametrize(("body", "behind", "ahead"), MASKS.values(), ids=MASKS)
def test_a_mask_is_followed(tmp_path, body, behind, ahead):
    folder = signal_model(tmp_path, SCORES + body, batch="N")
    report = nnef_lsp.load(folder).stream("S")
    assert (report.streams, report.tensors["y"].behind, report.tensors["y"].ahead) == (True, behind, ahead)
    assert measured(folder, "y", 1, 1, 1, length=40)[:2] == (behind, ahead)
    assert (report.state_bytes is None) == (behind is None)
    assert report.pulse_multiple == 1


LATER = f"a = {conv('x', 3, (0, 2))}; "
FOLDED = "f = reshape(slice(x, axes = [2], begin = [0], end = [S / 4 * 4]), shape = [0, 2, S / 4, 4]); "
CHANNELS = {
    "the plain branch": (LATER + "[y, z] = split(tanh(concat([x, a], axis = 1)), axis = 1, ratios = [1, 1]);", 0, 0),
    "across both": (LATER + "y = slice(concat([x, a], axis = 1), axes = [1], begin = [1], end = [3]);", 0, 2),
    "stacked": (LATER + "[z, y] = unstack(transpose(stack([a, x], axis = 3), axes = [0, 3, 2, 1]), axis = 1);", 0, 0),
    "beside a blocker": (
        "y = slice(concat([x, softmax(x, axes = [2])], axis = 1), axes = [1], begin = [0], end = [2]);",
        0,
        0,
    ),
    "mixed": (
        LATER + "c = concat([x, a], axis = 1); m = c + sum_reduce(c, axes = [1]); "
        "y = slice(m, axes = [1], begin = [0], end = [2]);",
        0,
        2,
    ),
    "one phase": (FOLDED + "y = slice(f, axes = [3], begin = [1], end = [2]);", -1, 1),
    "unfolded": (FOLDED + "y = reshape(tanh(f), shape = [0, 2, S / 4 * 4]);", 0, 0),
}


@pytest.mark.parametrize(("body", "behind", "ahead"), CHANNELS.values(), ids=CHANNELS)
def test_some_channels_reach_only_what_they_are_made_of(tmp_path, body, behind, ahead):
    folder = signal_model(tmp_path, body, batch="N")
    report = nnef_lsp.load(folder).stream("S")
    reach = report.tensors["y"]
    assert (report.streams, reach.behind, reach.ahead) == (True, behind, ahead)
    assert measured(folder, "y", reach.axis, reach.step, report.pulse_multiple, length=40)[:2] == (behind, ahead)


def causes(folder, code):
    report = nnef_lsp.load(folder).stream("S")
    return report, [(each.line - FIRST_LINE, each.message) for each in report.diagnostics if each.code == code]


MEAN = "m = mean_reduce(x, axes = [2]); "
BLOCKERS = {
    "global normalisation": (MEAN + "y = sub(x, m);", 0),
    "squeeze-and-excite": (MEAN + f"g = {conv('m', 1)}; y = mul(x, sigmoid(g));", 0),
    "one answer": (MEAN + "y = tanh(m);", 0),
    "backwards": (f"y = {scan('x', -1)};", 0),
    "all of time": (f"y = {scan('x', kind='last')};", 0),
    "full attention": (SCORES + "m = mul(s, 0.5); " + ATTEND, 1),
    "pairs each frame": (SCORES + POSITIONS + "m = select(le(r, c), s, -inf); " + ATTEND, 1),
    "all later frames": (SCORES + "y = s;", 1),
    "against all others": ("y = softmax(x, axes = [2]);", 0),
    "from the end": ("e = slice(x, axes = [2], begin = [S - 1], end = [S]); y = sub(x, e);", 0),
    "reverses": ("y = tract_core_downsample(x, axis = 2, stride = -1);", 0),
    "lasts as long": ("y = concat([x, x], axis = 2);", 0),
}


@pytest.mark.parametrize("words", BLOCKERS)
def test_a_blocker_is_named_on_its_line(tmp_path, words):
    body, line = BLOCKERS[words]
    report, [(found, message)] = causes(signal_model(tmp_path, body), "not-streamable")
    assert (report.streams, report.pulse_multiple, report.tensors["y"].ahead, found) == (False, None, None, line)
    assert words in message
    assert all(each.help for each in report.diagnostics if each.code == "not-streamable")


def test_each_blocker_that_an_output_needs_is_found_and_no_other(tmp_path):
    body = MEAN + f"a = sub(x, m); idle = softmax(a, axes = [2]); b = {scan('a', -1)}; y = tanh(b);"
    assert [line for line, _ in causes(signal_model(tmp_path, body), "not-streamable")[1]] == [0, 3]


LENGTH_AS_NUMBER = (
    "size = unsqueeze(slice(tract_core_shape_of(x), axes = [0], begin = [2], end = [3]), axes = [0, 1]); "
    "n = tract_core_cast(size, to = 'f32'); "
)
FLOAT_POSITIONS = POSITIONS + "q = tract_core_cast(c, to = 'f32'); "
UNFOLLOWED_MASKS = {
    "an input": "k = tract_core_external(shape = [1, S, S], datum_type = 'f32'); m = add(s, k); ",
    "no band": "m = select(ge(mul(r, 2), c), s, -inf); ",
    "a stored score": "low = variable(shape = [1, 1, 1], label = 'low'); "
    "m = s + tract_core_cast(gt(c, r), to = 'f32') * low; ",
    "a faint score": "m = select(ge(r, c), s, -1000.0); ",
    "a faint penalty": "m = select(ge(r, c), s, s - 1000.0); ",
    "a blind first frame": "m = select(lt(c, r), s, -1e9); ",
}
DOUBTS = {
    **{name: (SCORES + POSITIONS + mask + ATTEND, "its mask allows") for name, mask in UNFOLLOWED_MASKS.items()},
    "the length": (LENGTH_AS_NUMBER + "y = div(x, n);", "computes with the length"),
    "scaled positions": (LENGTH_AS_NUMBER + FLOAT_POSITIONS + "y = add(x, sin(div(q, n)));", "with the length"),
    "indices": (
        "k = tract_core_external(shape = [3], datum_type = 'i64'); y = tract_core_gather(x, k, axis = 2);",
        "values of a tensor",
    ),
    "a prefix": (
        "k = tract_core_external(shape = [1, 2, N], datum_type = 'f32'); y = concat([k, x], axis = 2);",
        "another symbol",
    ),
    "aligned corners": (
        "y = tract_core_resize(x, scales = [1.0, 1.0, 2.0], coord_transformer = 'align_corners', "
        "interpolator = 'linear', nearest_mode = 'floor');",
        "samples at places",
    ),
}


@pytest.mark.parametrize(("body", "words"), DOUBTS.values(), ids=DOUBTS)
def test_what_cannot_be_told_is_not_guessed(tmp_path, body, words):
    folder = signal_model(tmp_path, body, inputs="x, k" if "k =" in body else "x")
    report, [(_, message)] = causes(folder, "unproved-stream")
    assert report.streams is None
    assert words in message


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("a = reshape(x, shape = [2 * S]); b = tanh(a); y = reshape(b, shape = [1, 2, S]);", (2, 1, 0, 0)),
        (
            "a = slice(x, axes = [2], begin = [0], end = [S / 4 * 4]); y = reshape(a, shape = [1, 2, S / 4, 4]);",
            (2, 4, 0, 3),
        ),
        ("e = slice(x, axes = [2], begin = [S - 1], end = [S]); y = concat([x, e], axis = 2);", (2, 1, 0, 0)),
        ("e = slice(x, axes = [2], begin = [0], end = [1]); y = concat([e, x], axis = 2);", (2, 1, 1, -1)),
        ("e = tract_core_gather(x, [0], axis = 2); y = sub(x, e);", (2, 1, None, 0)),
        ("y = tract_core_dyn_slice(x, 2, S, S - 2, axis = 2);", (2, 1, -2, 2)),
        ("y = tract_core_stft(transpose(x, axes = [0, 2, 1]), axis = 1, frame = 8, stride = 2);", (1, 2, 0, 7)),
        (
            f"a = {conv('x', 3)}; z = slice(a, axes = [1], begin = [0], end = [1]); y = tract_core_scan(body = 'cell', "
            "scan = [('item', x, 1, 1)], full = [], output = [('next', 'full', 1, 1)], "
            "state = [('memory', pad(z, padding = [(0, 0), (0, 0), (1, 1)]), 'next')]);",
            (2, 1, 1, 1),
        ),
    ],
)
def test_time_is_followed_through_layouts_and_a_scan_across_it(tmp_path, body, expected):
    report = nnef_lsp.load(signal_model(tmp_path, body)).stream()
    reach = report.tensors["y"]
    assert (report.streams, reach.axis, reach.step, reach.behind, reach.ahead) == (True, *expected)


TABLE = "table = variable(shape = [1, 2, 99], label = 'table'); "
ONES = "o = tile([[[1.0]]], repeats = [1, 2, S]); "
CAUSAL = POSITIONS + "k = tract_core_cast(ge(r, c), to = 'f32'); "
USES_OF_LENGTH = {
    "the start of a table": TABLE + "y = x + slice(table, axes = [2], begin = [0], end = [S]);",
    "the end of a table": TABLE + "y = x + slice(table, axes = [2], begin = [99 - S], end = [99]);",
    "the middle of a table": TABLE + "y = x + tract_core_dyn_slice(table, 50 - S / 2, 50 - S / 2 + S, S, axis = 2);",
    "a table read forwards": TABLE + "y = x + tract_core_gather(table, tract_core_range(0, S, 1), axis = 2);",
    "a table read backwards": TABLE + "y = x + tract_core_gather(table, tract_core_range(S, 0, -1), axis = 2);",
    "a count of all": ONES + "y = x / sum_reduce(o, axes = [2]);",
    "a count so far": ONES + "y = x / tract_core_cumsum(o, axis = 2, exclusive = false, reverse = false);",
    "a count of the rest": ONES + "y = x / tract_core_cumsum(o, axis = 2, exclusive = false, reverse = true);",
    "a scan so far": ONES + f"y = x / {scan('o')};",
    "a scan of the rest": ONES + f"y = x / {scan('o', -1)};",
    "the rows of a mask": CAUSAL + "y = x / transpose(sum_reduce(k, axes = [2]), axes = [0, 2, 1]);",
    "the columns of a mask": CAUSAL + "y = x / sum_reduce(k, axes = [1]);",
    "reversed positions": FLOAT_POSITIONS + "y = x + tract_core_downsample(q, axis = 2, stride = -1);",
    "a padding mask": LENGTH_AS_NUMBER + POSITIONS + "y = select(lt(c, size), x, 0.0);",
    "a mask of half": LENGTH_AS_NUMBER + POSITIONS + "y = select(lt(mul(c, 2), size), x, 0.0);",
    "a threshold": LENGTH_AS_NUMBER + "y = select(gt(size, 30), x, 0.0);",
    "a channel": LENGTH_AS_NUMBER + "y = concat([x, tile(sqrt(n), repeats = [1, 1, S])], axis = 1);",
    "half of the signal": "h = slice(x, axes = [2], begin = [0], end = [S / 2]); "
    "y = concat([h, tile([[[0.0], [0.0]]], repeats = [1, 1, S - S / 2])], axis = 2);",
}


@pytest.mark.parametrize("body", USES_OF_LENGTH.values(), ids=USES_OF_LENGTH)
def test_a_model_is_said_to_stream_exactly_if_a_longer_signal_keeps_its_start(tmp_path, body):
    model = nnef_lsp.load(signal_model(tmp_path, body))
    short, long = (model.run({"x": np.ones((1, 2, n), np.float32)}).outputs["y"][..., :16] for n in (20, 40))
    assert model.stream().streams is (True if np.allclose(short, long) else None)


def test_convolutions_of_other_widths_share_a_map_only_if_it_is_the_same(tmp_path):
    widths = [(2, 3, 1), (3, 5, 1), (5, 1, 1), (1, 4, 1), (4, 4, 2), (4, 6, 2), (6, 6, 1), (6, 6, 6)]
    layers = [
        f"h{at + 1} = conv(h{at}, variable(shape = [{after}, {before // groups}, 3], label = 'w{at}'), "
        f"variable(shape = [1, {after}], label = 'b{at}'), groups = {groups}); "
        for at, (before, after, groups) in enumerate(widths)
    ]
    graph = lower(nnef_lsp.load(signal_model(tmp_path, f"h0 = x; {''.join(layers)}y = h8;"))._loaded.analysis)
    shared = OperandLinks(graph)
    assert all(shared.of(step) == OperandLinks(graph).of(step) is not None for step in graph.steps if step.operands)


def test_time_is_followed_through_a_submodel(tmp_path):
    signal_model(tmp_path, "[y] = tract_core_submodel([x], label = 'inner');")
    inner = signal_model(tmp_path / "inner", f"y = {conv('x', 3, (1, 1), stride=2)};")
    (inner / "graph.nnef").write_text((inner / "graph.nnef").read_text().replace("S;", "T;").replace("S]", "T]"))
    shutil.make_archive(tmp_path / "inner.nnef", "tar", inner)
    shutil.rmtree(inner)
    report = nnef_lsp.load(tmp_path).stream()
    assert report.tensors["y"] == nnef_lsp.TensorReach(axis=2, step=Fraction(2), behind=1, ahead=1, delay=0)
    assert report.pulse_multiple == 2


def test_the_state_has_each_overlap_the_wait_of_a_branch_and_the_memory_of_a_scan(tmp_path):
    frame = 2 * 4
    body = f"a = {conv('x', 5, (2, 2))}; b = add(tanh(x), a); y = {scan('b')};"
    assert nnef_lsp.load(signal_model(tmp_path, body)).stream().state_bytes == (4 + 2 + 1) * frame


@pytest.mark.parametrize("broken", ["reshape(n", "reshape(n, shape = [5]);", "tile(n);"])
def test_a_faulty_statement_that_reads_the_length_leaves_streaming_unknown(tmp_path, broken):
    model = nnef_lsp.load(signal_model(tmp_path, f"n = tract_core_shape_of(x); z = {broken}\ny = relu(x);"))
    assert model.errors
    assert model.stream("S").streams is None
