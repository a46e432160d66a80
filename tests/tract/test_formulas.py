"""Formulas and conditions never say what a run, or `--set`, would contradict."""

import numpy as np
import pytest

import nnef_lsp
from nnef_lsp._analysis import reanalyse
from nnef_lsp._dims import evaluate, show
from tests.tract.harness import analyse, clean, graph, marks, shape

SYMBOLS = "extension tract_symbol S; extension tract_symbol T;"
COUNTS = """x:[S] m = gt(x, 0.0);
i = tract_onnx_non_zero(m, count_symbol = 'a'); j = tract_onnx_non_zero(m, count_symbol = 'b');"""
HALVED_TWICE = """x:[1, 1, H, W] z:[L]
half = max_pool(x, size = [1, 1, 2, 2], stride = [1, 1, 2, 2], padding = [(0, 0), (0, 0), (0, 0), (0, 0)]);
quarter = max_pool(half, size = [1, 1, 2, 2], stride = [1, 1, 2, 2], padding = [(0, 0), (0, 0), (0, 0), (0, 0)]);
joined = concat([half, nearest_upsample(quarter, factor = [2, 2])], axis = 1);
y = concat([x, nearest_upsample(joined, factor = [2, 2])], axis = 1);
pairs = reshape(z, shape = [L / 2, 2]);"""


def required(analysis):
    return [show(each.condition) for each in analysis.requires]


@pytest.mark.parametrize("extents", ["n = C_shape_of(x)[0]; m = C_shape_of(x)[1];", None], ids=["tensors", "symbols"])
@pytest.mark.parametrize(
    ("quotient", "formula", "conditions"),
    [
        ("(0 - n) / 4", "50 - S // 4", []),
        ("n / -4", "50 - S // 4", []),
        ("(n - 6) / 4", "(S + 194) // 4", ["S >= 6"]),
        ("(n + 1) / 2", "(S + 101) // 2", []),
        ("(7 - n) / 2", "?", []),
        ("(n - m) / 2", "?", []),
    ],
)
def test_a_quotient_agrees_with_the_sizes_that_are_set(extents, quotient, formula, conditions):
    written = quotient if extents else quotient.replace("n", "S").replace("m", "T")
    analysis = clean(f"x:[S, T] {extents or ''} y = C_broadcast(1.0, shape = [50 + {written}]);", SYMBOLS)
    assert shape(analysis) == f"[{formula}]"
    assert [each for each in required(analysis) if each != "S <= 203"] == conditions
    for sizes in ({"S": size, "T": 4} for size in range(10)):
        if all(evaluate(each, sizes) for each in analysis.accepted.conditions):
            [number] = reanalyse(analysis, analysis.settings._replace(sizes=sizes)).tensor("y").shape
            assert evaluate(analysis.tensor("y").shape[0], sizes) in (None, number)


def test_counts_are_no_sizes_to_choose():
    analysis = clean(COUNTS + "sum = add(i, j); y = C_broadcast(1.0, shape = [a]);")
    assert (shape(analysis), analysis.all_symbols, required(analysis)) == ("[a]", ("S",), [])


def test_tract_cannot_prove_two_counts_equal():
    analysis = analyse(COUNTS + "y = concat([i, j], axis = 0);")
    assert (marks(analysis), required(analysis)) == (["error shape-mismatch"], [])


def test_a_run_takes_a_count_from_the_data(tmp_path):
    (tmp_path / "graph.nnef").write_text(graph(COUNTS + "y = C_broadcast(1.0, shape = [2 * a]);"))
    run = nnef_lsp.load(tmp_path).run({"x": np.float32([1, -1, 1, 1, -1])})
    assert run.outputs["y"].shape == (6,)


def test_one_cause_is_one_error_that_leads_with_the_whole_condition():
    analysis = analyse(HALVED_TWICE)
    image, other = (each for each in analysis.diagnostics if each.severity == "error")
    assert image.message.startswith("the graph fits only if H % 4 == 0 and W % 4 == 0: `half` and")
    assert image.repeats == 3
    assert any(analysis.document.text[each.start : each.end].startswith("y = concat") for each in image.related)
    assert other.message.startswith("fits only if L % 2 == 0: ")
