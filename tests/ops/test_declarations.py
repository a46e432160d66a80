import subprocess
import sys
from pathlib import Path

import pytest

from nnef_lsp._analysis import analyse_text
from nnef_lsp._ops.declarations import signature_of
from nnef_lsp._ops.registry import lookup, operation_names
from nnef_lsp._syntax.document import Document
from nnef_lsp._syntax.tree import Group

NAMES = operation_names("khronos")


def signature(text):
    return signature_of(Document.parse(text).statements[0])


def test_the_standard_has_118_operations_and_khronos_adds_one():
    assert len(set(NAMES) - {"softabs"}) == 118
    assert lookup("recip", "khronos") is None


def test_names_are_those_that_the_khronos_parser_knows():
    nnef = pytest.importorskip("nnef")
    # It lists the two unpooling operations but does not define them, and defines one that it does not list.
    assert set(NAMES) == nnef.StandardOperations - {"max_unpool", "avg_unpool"} | {"min_max_linear_quantize"}


@pytest.mark.parametrize("name", NAMES)
def test_each_operation_has_documentation_and_a_rule(name):
    operation = lookup(name, "khronos")
    declared = operation.signature
    assert declared.name == name and declared.doc.endswith(".") and declared.results
    for parameter in declared.parameters:
        assert parameter.doc.endswith(".")
        assert parameter.required or parameter.default is not None
        if parameter.type.kind == "string" and parameter.name != "label":
            assert parameter.default in parameter.choices
    assert callable(operation.rule)
    path, offset = operation.source
    assert Path(path).read_text(encoding="utf-8").startswith(name, offset)


def test_deprecation_says_what_to_use():
    assert [name for name in NAMES if lookup(name, "khronos").deprecated] == ["linear_quantize"]
    assert lookup("linear_quantize", "khronos").deprecated.startswith("use `min_max_linear_quantize`")


def test_one_operation_loads_one_family():
    program = (
        "import sys; from nnef_lsp._ops.registry import lookup; lookup('relu', 'khronos').rule;"
        "print(*[name for name in sys.modules if name.startswith(('nnef_lsp._ops.standard.', 'nnef_lsp._ops.tract'))])"
    )
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout
    assert loaded.split() == ["nnef_lsp._ops.standard.elementwise"]


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_fragment_of_the_user_is_documented_by_its_comments(line_end):
    text = """# About the file.

# Scales and
# shifts.
#
# - twice
#: x: [N, C]
fragment affine<? = scalar>(
    x: tensor<?>,  # The data, one of 'a', 'b'.
    gain: scalar = -2.5,
    pad: (integer, integer)[] = [(0, -1)],  #: not a remark
    names: string[] = ['#', 'b'] )  # Labels.
-> ( y: tensor<?> );
"""
    found = signature(text.replace("\n", line_end))
    assert (found.name, found.generic, found.default_type) == ("affine", True, "scalar")
    assert found.doc == "Scales and shifts.\n\n- twice"
    assert [parameter.doc for parameter in found.parameters] == ["The data, one of 'a', 'b'.", "", "", "Labels."]
    assert [parameter.default for parameter in found.parameters] == [None, -2.5, ((0, -1),), ("#", "b")]
    assert isinstance(found.parameters[2].default[0], Group)
    assert not found.parameters[0].choices


def test_a_default_that_is_no_literal_is_unknown_but_optional():
    (parameter,) = signature("fragment f( a: integer[] = [1, 2 + 3] ) -> ( y: tensor<scalar> );").parameters
    assert (parameter.required, parameter.default) == (False, None)


def test_tract_lacks_these_standard_operations():
    assert {name for name in NAMES if lookup(name, "tract").traits.tract_lacks} == (
        {"constant", "update", "split", "rcp", "gather", "cast", "gelu", "silu", "selu", "add_n", "copy_n"}
        | {"argmax_pool", "sample", "desample", "nearest_downsample", "area_downsample"}
        | {"linear_quantize", "min_max_linear_quantize", "zero_point_linear_quantize", "logarithmic_quantize"}
        | {"avg_roi_pool", "max_roi_pool", "roi_resample", "avg_roi_align", "max_roi_align"}
    )


def test_an_obsolete_operation_is_told_from_a_deprecated_one():
    obsolete, deprecated = lookup("tract_core_tan", "tract"), lookup("tract_transformers_silu", "tract")
    assert (obsolete.is_obsolete, obsolete.deprecated) == (True, "tract has removed this name; write `tan`")
    assert (deprecated.is_obsolete, deprecated.deprecated) == (False, "write `tract_core_silu`")


def test_a_definition_is_one_whole_fragment():
    assert lookup("exp", "khronos").definition is None
    definition = lookup("silu", "khronos").definition
    assert definition.startswith("fragment silu(") and definition.endswith("{\n    y = x * sigmoid(x);\n}\n")


def test_a_standard_file_of_declarations_opens_without_complaint():
    for path in {lookup(name, "khronos").source[0] for name in NAMES}:
        assert analyse_text(Path(path).read_text(encoding="utf-8")).diagnostics == [], path
