"""What the editor is told after a run."""

import numpy as np
import pytest

from nnef_lsp._analysis import analyse_text
from nnef_lsp._api.run_worker import report
from nnef_lsp._ide.hover import hover
from nnef_lsp._runtime.statistics import spread_of
from tests.runtime.models import graph

X = "x = external(shape = [1]);\n"


def logarithms(*items):
    return graph(f"{X}c = constant(shape = [{len(items)}], value = {list(items)});\ny = log(c);")


def line_of(text, part):
    return text[: text.index(part)].count("\n") + 1


@pytest.mark.parametrize(
    ("items", "expected"),
    [
        ((1.0, 1.0), "f32, from 0 to 0, mean 0, in "),
        ((-1.0, -1.0, 1.0), "f32, NaN in 2 of 3 items, the others from 0 to 0, mean 0, in "),
        ((0.0, 1.0), "f32, infinite in 1 of 2 items, from -inf to 0, mean -inf, in "),
        ((-1.0, 0.0, 1.0), "infinite in 1 of 3 items, NaN in 1 of 3 items, the others from -inf"),
        ((-1.0, -2.0), "f32, NaN in 2 of 2 items, in "),
    ],
)
def test_hover_counts_the_items_that_are_not_finite(items, expected):
    text = logarithms(*items)
    run = report({"text": text})["tensors"]
    assert expected in hover(analyse_text(text), text.index("y = log"), run=run).markdown


def test_the_counts_include_the_items_that_a_broadcast_repeats():
    with np.errstate(invalid="ignore"):
        spread = spread_of(np.broadcast_to(np.float32([np.nan, np.inf, -np.inf, 1]), (5, 4)))
    assert (spread.nans, spread.infinities) == (5, 10)


def test_the_summary_says_what_the_finding_is_and_where():
    text = logarithms(1.0, -1.0)
    assert f"1 finding. Line {line_of(text, 'y = log')}: `y` is NaN at [1]." in report({"text": text})["summary"]


def test_the_summary_names_the_first_of_several_findings():
    text = graph(f"{X}a = sub(x, x);\nb = rcp(a);\ny = mul(a, b);")
    expected = f"2 findings. The first is on line {line_of(text, 'b = rcp')}: `b` is infinite."
    assert expected in report({"text": text})["summary"]


def test_the_summary_places_an_error_in_the_quantisation_file():
    quant = '\n"absent": logarithmic_quantize(max = 1.0, bits = 8);\n'
    assert "1 error. Line 2 of `graph.quant`: " in report({"text": logarithms(1.0), "quant": quant})["summary"]


def test_a_buffer_runs_though_its_path_is_too_long_for_a_file(tmp_path):
    text = "version 1.0; graph g( x ) -> ( y ) { x = external(shape = [2]); y = neg(x); }"
    assert report({"text": text, "path": str(tmp_path / ("x" * 300) / "graph.nnef")})["ok"]
