"""`run --precision`: what is rounded, which line is blamed, and which blocks are to be kept."""

import numpy as np
import pytest

import nnef_lsp
from nnef_lsp._runtime.precision import search
from nnef_lsp._runtime.precision.roundings import in_half
from tests.runtime.models import TRACT, graph

F16, QUANT = ("--precision", "f16"), ("--precision", "quant")
X = np.random.default_rng(0).uniform(-1, 1, (4, 8)).astype("f4")
INPUT = "x = external(shape = [4, 8]);\n"
LAYER = """
fragment layer( x: tensor<scalar>, gain: scalar ) -> ( y: tensor<scalar> )
{
    scaled = x * gain;
    y = tanh(scaled * rsqrt(mean_reduce(sqr(scaled), axes = [1])));
}
"""


def half(array):
    with np.errstate(all="ignore"):
        return np.asarray(array, "f4").astype("f2").astype("f4")


def layers(*gains):
    body = "".join(f"h{at + 1} = layer(h{at}, gain = {gain});\n" for at, gain in enumerate(gains))
    return graph(f"h0 = external(shape = [4, 8]);\n{body}", "h0", f"h{len(gains)}", fragments=LAYER)


def report(ran):
    return ran.json["runs"][0]["precision"]


def test_rounding_equals_numpys_on_every_half_every_tie_and_their_neighbours():
    halves = np.arange(0x7C00, dtype="u2").view("f2").astype("f4")
    ties = (halves + np.append(halves[1:], np.float32(65536))) / 2
    anywhere = np.random.default_rng(0).integers(0, 0x7F800000, 100_000, dtype="u4").view("f4")
    numbers = np.concatenate([halves, ties, np.nextafter(ties, 0), np.nextafter(ties, np.inf), anywhere, [np.inf]])
    numbers = np.concatenate([numbers, -numbers]).astype("f4")
    assert in_half(numbers).tobytes() == half(numbers).tobytes()
    assert np.isnan(in_half(np.array(np.nan, "f4")))


def test_inputs_weights_numbers_and_results_are_rounded_but_sums_are_not(bench):
    body = "x = external(shape = [2, 4096]);\nw = variable(shape = [3, 4096], label = 'w');\ny = linear(x, w) * 0.1;"
    x, w = (np.random.default_rng(rows).integers(1, 4, (rows, 4096)).astype("f4") + 1e-4 for rows in (2, 3))
    bench.write(graph(body), w=w)
    expected = half(half(half(x) @ half(w).T) * half(0.1))
    assert np.array_equal(bench.outputs(*F16, inputs={"x": x})["y"], expected)


def test_the_first_overflow_and_the_first_nan_are_on_their_lines(bench):
    bench.write(graph(INPUT + "big = x * 300.0;\nscores = big * big;\ny = softmax(scores, axes = [1]);"))
    ran = bench.run(*F16, inputs={"x": X})
    assert ran.status == 1
    assert ran.findings == [
        ("new-infinity", "scores = big * big;"),
        ("not-a-number", "y = softmax(scores, axes = [1]);"),
    ]
    assert report(ran)["largest"]["scores"] == pytest.approx(np.abs(300 * X).max() ** 2)
    assert report(ran)["tensor_errors"]["y"] == "inf"


def test_an_overflow_that_does_no_harm_is_a_warning_and_does_not_hide_one_that_does(bench):
    masked = "masked = select(x > 0.5, -1e30, x);\nweights = softmax(masked, axes = [1]);\n"
    bench.write(graph(INPUT + masked + "y = weights * 2.0;"))
    ran = bench.run(*F16, inputs={"x": X})
    assert (ran.status, [it["severity"] for it in ran.json["diagnostics"]]) == (0, ["warning"])
    bench.write(graph(INPUT + masked + "y = exp(weights * 100.0);"))
    assert bench.run(*F16, inputs={"x": X}).findings == [("new-infinity", "y = exp(weights * 100.0);")]


def test_an_overflow_that_becomes_zero_in_one_row_is_not_taken_for_harmless(bench):
    scale = "scale = unsqueeze(rsqrt(mean_reduce(squares, axes = [1])), axes = [2]);"
    bench.write(graph(f"{INPUT}squares = sqr(x);\n{scale}\ny = x * scale;"))
    x = X.copy()
    x[2, 3] = 500
    assert bench.run(*F16, inputs={"x": x}).findings == [("new-infinity", "squares = sqr(x);")]


def test_an_outlier_on_a_residual_connection_does_not_hide_the_overflow_beside_it(bench):
    first = "normal = layer(x, gain = 1.0);"
    body = f"{INPUT}{first}\nmixed = mean_reduce(normal, axes = [1]) * 4.0;\njoined = x + mixed;\ny = tanh(joined);"
    bench.write(graph(body, fragments=LAYER))
    x = X.copy()
    x[2, 3] = 500
    assert bench.run(*F16, inputs={"x": x}).findings == [("new-infinity", first)]


def test_an_epsilon_that_becomes_zero(bench):
    bench.write(graph(INPUT + "length = sum_reduce(sqr(x), axes = [1]) + 1e-12;\ny = x / length;"))
    ran = bench.run(*F16, inputs={"x": X * np.array([[0], [1], [1], [1]], "f4")})
    assert ran.findings == [("not-a-number", "y = x / length;")]


def test_a_weight_beyond_the_range_is_blamed_on_its_own_line(bench):
    weight = "w = variable(shape = [4, 8], label = 'w');"
    bench.write(graph(f"{INPUT}{weight}\ny = x / w;"), w=np.full((4, 8), 1e5, "f4"))
    assert bench.run(*F16).findings == [("new-infinity", weight)]


def test_loss_without_overflow_is_blamed_where_it_shows_and_obeys_the_limit(bench):
    bench.write(graph(INPUT + "a = tanh(x);\nb = a + 1000.0;\nc = b - 1000.0;\ny = sin(c);"))
    ran = bench.run(*F16)
    assert (ran.status, ran.findings) == (1, [("precision-loss", "c = b - 1000.0;")])
    assert bench.run(*F16, "--rtol", "0.5").status == bench.run(*F16, "--atol", "0.3").status == 0


def test_just_the_layers_that_overflow_are_kept(bench):
    bench.write(layers(1.0, 2.0, 900.0, 1.0, 3.0, 1.0, 700.0, 1.0))
    ran = bench.run(*F16, inputs={"h0": X})
    kept = [ran.lines[first - 1] for [(first, _)] in report(ran)["keep_in_f32"].values()]
    assert kept == ["h3 = layer(h2, gain = 900.0);", "h7 = layer(h6, gain = 700.0);"]
    assert ran.findings[0] == ("new-infinity", kept[0])
    errors = [float(error) for name, error in report(ran)["block_errors"].items() if "#" in name]
    assert max(errors[:2]) < 0.002 < 0.5 < errors[2]


def test_the_text_leads_with_the_answer_and_is_short(bench):
    bench.write(layers(*[1.0] * 60, 900.0, *[1.0] * 60))
    lines = bench.run(*F16, "--rtol", "0.1", text=True).out.splitlines()
    assert lines[0].startswith("In `f16`, the output differs from `f32`")
    assert lines[1].startswith("Keeping 1 block in `f32`")
    assert len(lines) < 40 < 240 < len(bench.run(*F16, "--table", text=True).out.splitlines())


@pytest.mark.parametrize("needed", [{0}, {5}, {0, 1, 2}, {1, 30}, {63}])
def test_the_search_finds_just_what_is_needed(needed):
    found = search.fewest(list(range(64)), 0, lambda kept: 0.0 if needed <= set(kept) else None)
    assert (set(found.blocks), found.is_minimal) == (needed, True)


def test_a_search_that_runs_out_says_so_and_still_gives_blocks_that_work():
    needed = set(range(0, 64, 2))
    found = search.fewest(list(range(64)), 0, lambda kept: 0.0 if needed <= set(kept) else None)
    assert (needed <= set(found.blocks), found.is_minimal, found.runs) == (True, False, search.MOST_RUNS)


def test_an_index_that_rounding_puts_out_of_range_ends_the_run(bench):
    body = "x = external(shape = [1]);\ntable = constant(shape = [4096], value = [1.0]);\nat = cast<integer>(x);\n"
    bench.write(graph(body + "y = gather(table, at);"))
    ran = bench.run(*F16, inputs={"x": np.array([4095], "f4")})
    assert ran.findings == [("index-out-of-range", "y = gather(table, at);")]
    assert not report(ran)["agrees"]
    assert report(ran)["keep_in_f32"]


def test_both_runs_draw_the_same_random_numbers(bench):
    body = "noise = tract_onnx_random(datum_type = 'f32', shape = [4, 8], dist = 'normal', parameters = [0.0, 1.0]);"
    bench.write(graph(f"{INPUT}{body}\ny = add(x, noise);", head=TRACT + "extension tract_registry tract_onnx;\n"))
    assert 0 < report(bench.run(*F16))["tensor_errors"]["y"] < 0.001


def test_entries_are_applied_and_a_range_that_clips_is_blamed(bench):
    text = graph(INPUT + "a = x * 4.0;\nb = a + 1.0;\ny = b * 0.5;")
    entry = '"{}": linear_quantize(min = {}, max = {}, bits = 8);\n'.format
    bench.write(text, entry("a", -4.0, 4.0) + entry("b", -1.0, 1.0))
    ran = bench.run(*QUANT, inputs={"x": X})
    assert ran.findings == [("precision-loss", "b = a + 1.0;")]
    assert "the entry of `b` covers -1 to 1" in ran.json["diagnostics"][0]["help"]
    assert ran.json["notes"] == []
    bench.write(text, entry("a", -4.0, 4.0))
    levels = np.round((X * 4 + 4) / 8 * 255) / 255 * 8 - 4
    assert np.allclose(bench.outputs(*QUANT, inputs={"x": X})["y"], (levels + 1) / 2, atol=1e-6)


def test_entries_by_channel_of_one_value_and_of_the_users_own(bench):
    fragment = "fragment own( x: tensor<scalar> ) -> ( y: tensor<scalar> ) { y = sign(x); }\n"
    quant = '"a": linear_quantize(min = [-1.0, -2.0, -3.0, -4.0], max = [1.0, 2.0, 3.0, 4.0], bits = 12);\n'
    quant += '"zero": linear_quantize(min = 0.0, max = 0.0, bits = 8);\n"y": own();\n'
    bench.write(graph(INPUT + "a = copy(x);\nzero = x * 0.0;\ny = a + zero;", fragments=fragment), quant)
    ran = bench.run(*QUANT, inputs={"x": X})
    assert (ran.status, 0 < report(ran)["tensor_errors"]["y"] < 0.002) == (0, True)
    assert ran.json["notes"] == ["The entries of `y` are no standard quantisations, and were not applied."]


def test_what_cannot_be_done_is_refused(bench):
    bench.write(graph(INPUT + "y = exp(x);"))
    assert "no `graph.quant`" in bench.run(*QUANT).err
    assert "does not go with" in bench.run(*F16, "--against", "tract").err
    with pytest.raises(nnef_lsp.NnefError, match="must be one of f16, quant"):
        nnef_lsp.load(bench.model).run(precision="bf16")
    bench.write(graph("x = tract_core_external(shape = [2], datum_type = 'f16');\ny = exp(x);", head=TRACT))
    assert "The model has no `f32` tensors, so `f16` changes nothing." in bench.run(*F16).json["notes"]


def test_notes_on_what_the_simulation_does_not_show(bench):
    body = "x = external(shape = [1, 4096]);\nh = tract_core_cast(x, to = 'f16');\ny = matmul(h, h, transposeB = true);"
    bench.write(graph(body, head=TRACT))
    _, already_half, long_sum = bench.run(*F16).json["notes"]
    assert "already computes in `f16`" in already_half
    assert long_sum.endswith("line 7 adds 4,096 products.")


def test_python_gets_the_report_and_the_arrays_of_the_lower_precision(bench):
    bench.write(layers(1.0, 900.0))
    model = nnef_lsp.load(bench.model)
    run = model.run({"h0": X}, precision="f16", keep=["h1"])
    assert not run.precision.agrees
    assert list(run.precision.keep_in_f32) == list(model.summary().blocks)[-1:]
    assert np.array_equal(run.kept["h1"], half(run.kept["h1"]))
    assert model.run({"h0": X}).precision is None


@pytest.mark.parametrize("mask", ["-100.1", "-3.4e38"])
def test_tract_in_f16_computes_the_same(bench, mask):
    tract = pytest.importorskip("tract")
    body = f"{INPUT}a = mul(x, 3.3);\nb = sqr(a);\nc = add(b, 0.1);\nd = mul(a, c);\nr = relu(d);\ny = mul(r, {mask});"
    bench.write(graph(body, head=TRACT))
    model = tract.nnef().load(bench.model)
    model.transform("f32_to_f16")
    theirs = model.into_runnable().run([X.astype("f2")])[0].to_numpy()
    ours = nnef_lsp.load(bench.model).run({"x": X}, precision="f16").outputs["y"]
    assert np.array_equal(ours, theirs, equal_nan=True)
