"""Steps and values as text, without an export around them."""

import math

import pytest

from nnef_lsp._analysis import analyse_text
from nnef_lsp._dims import UNKNOWN, evaluate, symbol
from nnef_lsp._ir.formulas import Factors, UnwritableError, formula_text
from nnef_lsp._ir.lowering import lower
from nnef_lsp._ir.writing import SPELLINGS, StepWriter
from nnef_lsp._ops.dialect import KHRONOS, TRACT

S = symbol("S")
CUSTOM = "fragment halves( a: tensor<scalar> ) -> ( b: tensor<scalar>, c: tensor<scalar> );"


def written(*statements):
    head = f"version 1.0; extension KHR_enable_fragment_definitions; {CUSTOM}"
    analysis = analyse_text("\n".join([head, "graph g( x ) -> ( y ) {", *statements, "}"]))
    lowered = lower(analysis)
    names = {tensor: tensor.name for tensor in lowered.producers}
    writer = StepWriter(SPELLINGS[KHRONOS], names, {"halves": analysis.definitions.fragments["halves"].signature})
    return [writer.statement(step) for step in lowered.steps]


def test_flat_statements_come_back_as_they_were():
    statements = [
        "x = external<scalar>(shape = [1, 2, 4]);",
        "[whole] = split(x, axis = 2, ratios = [1]);",
        "mean, variance = moments(whole, axes = [2]);",
        "wide = pad(mean, padding = [(0, 0), (0, 0), (1, 1)], value = 0.5);",
        "y = cast<integer>(wide);",
        "left, right = halves(variance);",
    ]
    assert written(*statements) == statements


def test_defaults_and_deduced_types_are_left_out():
    found = written("x = external(shape = [2]);", "y = reshape<scalar>(x, shape = [1, 2], axis_start = 0);")
    assert found[1] == "y = reshape(x, shape = [1, 2]);"


def test_an_opaque_step_cannot_be_written():
    with pytest.raises(UnwritableError, match="has an error"):
        written("x = external(shape = [2]);", "y = squeeze(x, axes = [0]);")


@pytest.mark.parametrize(
    ("dialect", "value", "text"),
    [
        (KHRONOS, -math.inf, "-1e999"),
        (TRACT, -math.inf, "-inf"),
        (KHRONOS, "it's", '"it\'s"'),
        (TRACT, "it's", r"'it\'s'"),
        (KHRONOS, -(2**31), "-2147483648"),
        (TRACT, 2**31, "2147483648"),
        (TRACT, (Factors([2, S + 1]), True), "[2 * (S + 1), true]"),
    ],
)
def test_values_are_spelt_for_their_reader(dialect, value, text):
    assert StepWriter(SPELLINGS[dialect], {}, {}).value(value) == text


@pytest.mark.parametrize(
    ("dialect", "value"), [(KHRONOS, 2**31), (TRACT, math.nan), (TRACT, UNKNOWN), (TRACT, S // symbol("T"))]
)
def test_a_value_that_the_reader_cannot_take_is_refused(dialect, value):
    with pytest.raises(UnwritableError):
        StepWriter(SPELLINGS[dialect], {}, {}).value(value)


@pytest.mark.parametrize("formula", [3 - S, -S, (7 - S) // 2, (4 * S + 2) // 9, (S + 1) * (S // 2)], ids=str)
def test_a_formula_keeps_its_values_and_starts_with_no_sign(formula):
    text = formula_text(formula)
    assert not text.startswith("-")
    for size in range(20):
        assert eval(text.replace("/", "//"), {"S": size}) == evaluate(formula, {"S": size})
