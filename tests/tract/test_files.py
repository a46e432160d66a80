"""Habits of exporters and of fragment libraries."""

import pytest

from nnef_lsp._analysis.model import analyse_text
from tests.tract.harness import analyse, marks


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


def test_a_library_may_hold_only_an_extension():
    assert analyse_text("extension tract_registry tract_core;\n# nothing else\n").diagnostics == []


def test_a_mako_template_is_named_and_skipped():
    text = "!main fragment f_${rank}d( x: tensor<scalar> ) -> ( y: tensor<scalar> )\n{\n  % if a:\n  y = x;\n}\n"
    assert [found.code.name for found in analyse_text(text).diagnostics] == ["unexpanded-template"]
