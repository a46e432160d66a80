"""What a run finds, and on which line."""

import json
import subprocess
import sys

import numpy as np
import pytest

from nnef_lsp._analysis import analyse_text
from nnef_lsp._api.run_worker import report
from nnef_lsp._runtime.kernels import Kernel, registry
from nnef_lsp._runtime.sizes import wrong_formulas
from nnef_lsp._runtime.statistics import spread_of
from tests.runtime.models import TRACT, graph

X = "x = external(shape = [3]);\n"


def test_only_the_first_nan_is_reported(bench):
    bench.write(graph(f"{X}a = neg(x);\nb = log(a);\ny = exp(b);"))
    ran = bench.run(inputs={"x": [-1.0, 2.0, -3.0]})
    assert (ran.status, ran.findings) == (1, [("not-a-number", "b = log(a);")])
    assert "`b` is NaN at [1]" in ran.message
    assert ran.tensors["y"]["max"] == pytest.approx(3)


def test_a_nan_that_a_fragment_discards_is_no_fault(bench):
    safe = "fragment safe( x: tensor<scalar> ) -> ( y: tensor<scalar> ) { y = select(x > 0.0, log(x), 0.0); }\n"
    bench.write(graph(f"{X}y = safe(x);", fragments=safe))
    assert bench.run(inputs={"x": [-1.0, 0.0, 3.0]}).findings == []


def test_a_nan_in_the_weights_is_shown_at_its_variable(bench):
    bench.write(graph(f"{X}w = variable(shape = [3], label = 'w');\ny = x * w;"), w=np.float32([0, np.nan, 0]))
    assert bench.run().findings == [("not-a-number", "w = variable(shape = [3], label = 'w');")]


@pytest.mark.parametrize("mask", ["[0.0, -inf, 0.0]", "select([true, false, true], 0.0, -inf)", "x"])
def test_a_mask_of_infinities_is_no_fault(bench, mask):
    bench.write(graph(f"{X}m = {mask};\ns = add(x, m);\ny = softmax(s, axes = [0]);", head=TRACT))
    ran = bench.run(inputs={"x": [1.0, -np.inf if mask == "x" else 1.0, 1.0]})
    assert (ran.findings, ran.tensors["s"]["min"]) == ([], "-inf")


@pytest.mark.parametrize(("datum_type", "findings"), [("f32", []), ("f16", [("new-infinity", "h = mul(x, 300.0);")])])
def test_half_precision_overflows(bench, datum_type, findings):
    body = f"x = tract_core_external(shape = [2], datum_type = '{datum_type}');\nh = mul(x, 300.0);\ny = neg(h);"
    bench.write(graph(body, head=TRACT))
    assert bench.run(inputs={"x": [1.0, 300.0]}).findings == findings


@pytest.mark.parametrize(("index", "fits"), [(2, True), (3, False), (-1, False)])
def test_an_index_out_of_range(bench, index, fits):
    bench.write(graph(f"{X}at = external<integer>(shape = [2]);\ny = gather(x, at);", "x, at"))
    ran = bench.run(inputs={"at": [0, index]})
    assert ran.findings == ([] if fits else [("index-out-of-range", "y = gather(x, at);")])
    assert fits or f"index {index} at [1] is out of range for the 3 items of axis 0" in ran.message


def test_an_operation_without_a_kernel_is_named_before_anything_runs(bench):
    custom = "fragment warp( x: tensor<scalar> ) -> ( y: tensor<scalar> );\n"
    bench.write(graph(f"{X}a = exp(x);\ny = warp(a);", fragments=custom))
    ran = bench.run()
    assert (ran.status, ran.findings, ran.tensors) == (2, [("missing-kernel", "y = warp(a);")], {})
    assert bench.run(text=True).out.endswith("Nothing was run: `warp` has no body.\n")


def test_each_front_end_names_only_its_own_options(bench):
    text = graph("x = external(shape = [1000000, 1000000, 1000]);\ny = exp(x);")
    bench.write(text)
    assert bench.run().err.endswith("run at smaller sizes, or raise the limit with `--memory-limit`\n")
    assert report({"text": text})["summary"].endswith("is free; run at smaller sizes.")


def test_a_graph_with_errors_is_not_run(bench):
    bench.write(graph(f"{X}y = rleu(x);"))
    ran = bench.run()
    assert (ran.status, [line for _, line in ran.findings], ran.tensors) == (1, ["y = rleu(x);"], {})


@pytest.mark.parametrize(
    ("wrong", "says"),
    [(lambda x: x[:2], "came out as [2], but [3] was inferred"), (lambda x: x > 0, "came out as `bool`")],
)
def test_a_result_is_held_against_the_analysis(bench, monkeypatch, wrong, says):
    def kernel(x: "Array", /):  # noqa: F821
        return wrong(x)

    monkeypatch.setitem(registry._KERNELS, ("exp", None), Kernel(kernel))
    bench.write(graph(f"{X}y = exp(x);"))
    ran = bench.run()
    assert (ran.status, ran.findings) == (1, [("failed-operation", "y = exp(x);")])
    assert says in ran.message


def test_formulas_are_held_against_the_real_shapes():
    analysis = analyse_text(graph("x = external(shape = [3]);  #: [N]\ny = concat([x, x], axis = 0);"))
    assert wrong_formulas(analysis, {"N": 4}, {"x": (4,), "y": (8,)}) == []
    [fault] = wrong_formulas(analysis, {"N": 4}, {"x": (4,), "y": (7,)})
    assert fault.message == "`y` came out as [7] with N = 4, but [2*N] was inferred"


def test_a_finding_can_be_silenced(bench):
    bench.write(graph(f"{X}y = log(x);  #: ignore new-infinity"))
    assert bench.run(inputs={"x": [0.0, 1.0, 2.0]}).status == 0


CHAIN = graph(f"{X}a = x * 2.0;\nb = a + 1.0;\nc = sqr(b);\ny = neg(c);")
GIVEN = np.float32([1, 2, 3])
A, B = GIVEN * 2, GIVEN * 2 + 1
WRONG_B = np.float32([3, 5.5, 7.25])


def matches(ran):
    return {key: it and (it["tensor"], it["agrees"]) for key, it in ran.json["runs"][0]["expected"].items()}


def test_one_file_serves_as_inputs_and_expectations(bench):
    bench.write(CHAIN)
    both = bench.npz("io.npz", x=GIVEN, y=-B * B)
    for options in (["--inputs", both, "--expect", both], ["--expect", both]):
        ran = bench.run(*options)
        assert (ran.status, matches(ran)) == (0, {"y": ("y", True)})


def test_the_first_departure_is_marked_with_the_largest_difference(bench):
    bench.write(CHAIN)
    expect = {"x": GIVEN, "a": A, "b": WRONG_B, "y": -(WRONG_B**2)}
    ran = bench.run(expect=expect)
    assert (ran.status, ran.findings) == (1, [("unexpected-values", "b = a + 1.0;")])
    assert "the largest difference is 0.5 at [1], 5 against 5.5" in ran.message
    assert bench.run("--rtol", "0.2", expect=expect).status == 0
    assert bench.run("--atol", "6", expect=expect).status == 0


def test_renamed_tensors_are_matched_by_shape_and_value(bench):
    bench.write(CHAIN)
    ran = bench.run(
        expect={"x": GIVEN, "/mul/out": A, "/add/out": WRONG_B, "logits": -(WRONG_B**2), "other": np.ones(9)}
    )
    assert matches(ran) == {"/mul/out": ("a", True), "/add/out": ("b", False), "logits": ("y", False), "other": None}
    assert ran.findings == [("unexpected-values", "b = a + 1.0;")]


def test_an_array_that_the_converter_fused_away_is_no_departure(bench):
    bench.write(CHAIN)
    ran = bench.run(expect={"x": GIVEN, "before_folding": A + 0.4, "y": -B * B})
    assert (ran.status, matches(ran)) == (0, {"y": ("y", True), "before_folding": None})


@pytest.mark.parametrize("wanted", [np.ones(4), np.float32([np.nan, -25, -49]), np.float32([-np.inf, -25, -49])])
def test_another_shape_or_a_special_value_departs(bench, wanted):
    bench.write(CHAIN)
    assert bench.run(expect={"x": GIVEN, "y": wanted}).findings == [("unexpected-values", "y = neg(c);")]


def test_expectations_that_match_nothing_do_not_pass(bench):
    bench.write(CHAIN)
    assert bench.run(expect={"other": np.ones(9)}).status == 2


def test_the_text_report(bench):
    bench.write(CHAIN)
    [total] = bench.run(inputs={"x": GIVEN}, text=True).out.splitlines()
    assert total.startswith("Ran 5 tensors in ")
    lines = bench.run("--table", inputs={"x": GIVEN}, text=True).out.splitlines()
    assert lines[0].split() == ["tensor", "type", "shape", "min", "max", "mean", "time"]
    assert lines[3].split()[:6] == ["b", "f32", "[3]", "3", "7", "5"]
    assert lines[-1].endswith("every shape is confirmed; no findings.")


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64, np.int8])
def test_statistics_of_views_and_large_arrays(dtype):
    items = np.random.default_rng(0).uniform(-50, 100, (300, 500)).astype(dtype)
    for view in (items, items.T, items[::2, 1::3], np.broadcast_to(items[:1], (4, 500))):
        assert spread_of(view)[:3] == pytest.approx((view.min(), view.max(), view.mean(dtype=float)), rel=1e-4)


def in_worker(folder, **job):
    command = [sys.executable, "-P", "-m", "nnef_lsp._api.run_worker"]
    job = {"path": None, "quant": None, "dialect": "auto", "sizes": {}, "shapes": {}} | job
    done = subprocess.run(command, input=json.dumps(job), capture_output=True, text=True, check=True, cwd=folder)
    return [json.loads(line) for line in done.stdout.splitlines()]


def test_the_worker_runs_the_buffer_on_the_saved_weights(bench):
    saved = graph(f"{X}w = variable(shape = [3], label = 'w');\ny = x * w;")
    bench.write(saved, w=np.float32([1, 0, 2]))
    (bench.model / "numpy.py").write_text("raise SystemExit('code of the model ran')")
    text = "# café\n" + saved.replace("x * w", "rcp(w)")
    *progress, report = in_worker(bench.model, text=text, path=str(bench.model / "graph.nnef"))
    [found] = report["diagnostics"]
    assert progress[0] == {"progress": [100, 300]}
    assert (report["ok"], found["code"], text[found["start"] : found["end"]]) == (False, "new-infinity", "y = rcp(w);")
    assert (report["tensors"]["y"]["min"], report["tensors"]["y"]["max"]) == ("0.5", "inf")
    assert "Made up from seed 0: the input `x`." in report["summary"]


def test_the_worker_says_why_it_cannot_run(tmp_path):
    text = graph("x = external(shape = [1, 1]);  #: [N, N]\ny = exp(x);")
    [report] = in_worker(tmp_path, text=text, sizes={"N": 10**7})
    assert (report["ok"], report["summary"].startswith("Cannot run: the run would need")) == (False, True)
