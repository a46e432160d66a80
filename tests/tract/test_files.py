"""Habits of exporters and of fragment libraries."""

import pytest

from nnef_lsp._analysis import analyse_text
from tests.tract.harness import analyse, marks, shape


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("y = relu(x); y = relu(x);", []),
        ("y = relu(x); y = neg(y);", []),
        ("y = relu(x); t = neg(y); y = t;", []),
        ("y = relu(x); y = neg(x);", ["warning reassigned-name"]),
        ("y = relu(x); t = neg(x); y = t;", ["warning reassigned-name"]),
    ],
)
def test_only_an_unrelated_new_value_is_a_clash(body, expected):
    assert marks(analyse(f"x:[2] {body}")) == expected


@pytest.mark.parametrize(("operand", "expected"), [("x", []), ("slip", ["error undefined-name"])])
def test_values_that_an_error_hides_are_not_called_different(operand, expected):
    hidden = f"s = neg({operand}); t = reshape(s, shape = [-1, 2]); y = neg(t);"
    body = f"{hidden} n = C_shape_of(t); n = C_shape_of(y);"
    assert marks(analyse(f"x:[2] {body}")) == expected


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("y = -x;", ["warning refused-by-tract"]),
        ("y = x * -2.0 + -inf;", []),
        ("y = x if true else x;", ["warning refused-by-tract"]),
        ("y = rcp(x);", ["warning refused-by-tract"]),
        ("y = C_tan(x);", ["warning deprecated"]),
        ("y = C_force_eval([1.0, x], slots = [0]);", ["warning deprecated"]),
        ("y = X_silu(x);", []),
        ("y = sub(y = x, x = 1.0);", ["warning ignored-by-tract"]),
        ("y = sub(x = x, y = 1.0);", []),
    ],
)
def test_what_tract_lacks_keeps_its_shape(body, expected):
    analysis = analyse(f"x:[2] {body}")
    assert (marks(analysis), shape(analysis)) == (expected, "[2]")


def test_a_library_may_hold_only_an_extension():
    assert analyse_text("extension tract_registry tract_core;\n# nothing else\n").diagnostics == []


def test_a_mako_template_is_named_and_skipped():
    text = "!main fragment f_${rank}d( x: tensor<scalar> ) -> ( y: tensor<scalar> )\n{\n  % if a:\n  y = x;\n}\n"
    assert [found.code.name for found in analyse_text(text).diagnostics] == ["unexpanded-template"]
