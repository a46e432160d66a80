"""The wording, span and origins of a few diagnostics."""

import pytest

from nnef_lsp._analysis import Settings
from tests.analysis.support import analysed, findings

HALVED = """x = external(shape = [1, 4, 16]);  #: [N, 4, H]
small = max_pool(x, size = [1, 1, 2], stride = [1, 1, 2]);
active = relu(small);
up = nearest_upsample(active, factor = [2]);
same = neg(up);
y = concat([x, same], axis = 1);"""


def only(analysis):
    [found] = analysis.diagnostics
    return found


def covered(analysis, span):
    return analysis.document.text[span.start : span.end]


def test_a_condition_comes_with_a_size_that_fails():
    found = only(analysed(HALVED))
    assert found.message.startswith("fits only if H % 2 == 0: ")
    assert found.message.endswith("with H = 3 these are 3 and 4")


def test_a_mismatch_points_to_where_each_extent_was_last_changed():
    analysis = analysed(HALVED)
    assert [covered(analysis, place).split()[0] for place in only(analysis).related] == ["x", "up"]


@pytest.mark.parametrize(("text", "sizes"), [(HALVED.replace("16]", "15]"), {}), (HALVED, {"H": 15})])
def test_a_size_that_does_not_fit_gets_its_nearest(text, sizes):
    found = only(analysed(text, sizes=sizes))
    assert (found.severity, found.help) == ("error", "for H = 15, the nearest sizes that fit are 14 and 16")


def test_sizes_from_outside_replace_the_samples():
    assert findings(analysed(HALVED.replace("16]", "15]"), sizes={"H": 14})) == []
    assert findings(analysed(HALVED.replace("16]", "15]"), shapes={"x": "[_, 4, 2*k]"})) == []


@pytest.mark.parametrize(
    ("statement", "wrong"),
    [
        ("y = reshape(x, shape = [3, 2.0]);", "2.0"),
        ("y = pad(x, padding = [(0, 0), (1, 1, 1)]);", "(1, 1, 1)"),
        ("y = concat([x, 1], axis = 0);", "1"),
        ("y = sum_reduce(x, axes = [0, 5]);", "5"),
        ("y = softmax(x, axis = [1]);", "axis"),
    ],
)
def test_the_span_is_the_smallest_that_is_wrong(statement, wrong):
    analysis = analysed(f"x = external(shape = [2, 3]);\n{statement}", dialect="khronos")
    assert covered(analysis, only(analysis)) == wrong


def test_a_fault_in_a_body_shows_at_the_call_and_points_inside():
    analysis = analysed(
        "fragment gram( m: tensor<scalar> ) -> ( g: tensor<scalar> )\n{\n    g = matmul(m, m);\n}\n"
        "x = external(shape = [2, 3]);\ny = gram(x);"
    )
    found = only(analysis)
    assert covered(analysis, found) == "gram"
    assert found.message.startswith("in `gram`, ")
    assert analysis.document.line(analysis.document.position(found.related[0].start)[0]) == "    g = matmul(m, m);"


def test_levels_and_a_comment_for_the_file_silence_codes():
    text = "x = external(shape = [2]);\nt = neg(x);\ny = relu(x);"
    assert findings(analysed(text, levels={"unused-tensor": "error"})) == [("error", "unused-tensor")]
    assert findings(analysed(text, levels={"unused-tensor": "off"})) == []
    assert findings(analysed("#: ignore unused-tensor\n" + analysed(text).document.text, "file")) == []


def test_the_gravest_are_kept_when_there_are_too_many():
    body = "".join(f"t{n} = neg(x);\n" for n in range(15))
    chosen, left_out = analysed(f"x = external(shape = [2]);\n{body}y = rleu(x);").worst_diagnostics(10)
    assert (len(chosen), left_out, chosen[-1].code.name) == (10, 6, "unknown-operation")


@pytest.mark.parametrize(
    ("entry", "codes"),
    [
        ("'y': logarithmic_quantize(max = [[1.0, 2.0, 4.0]], bits = 8);", []),
        ("'y': logarithmic_quantize(max = [1.0, 2.0, 4.0], bits = 8);", ["invalid-quantization"]),
        ("'y': logarithmic_quantize(max = x, bits = 8);", ["invalid-quantization"]),
        ("'y': logarithmic_quantize(max = 1, bits = 8);", ["type-mismatch"]),
        ("'y': logarithmic_quantize(max = 1.0);", ["missing-argument"]),
        ("'y': logarithmic_quantize(max = 1.0, bits = 0);", ["invalid-argument"]),
        ("'z': logarithmic_quantize(max = 1.0, bits = 8);", ["invalid-quantization"]),
    ],
)
def test_quantization_is_checked_against_the_graph(entry, codes):
    analysis = analysed("x = external(shape = [2, 3]);\ny = relu(x);", quant=entry)
    assert [(each.code.name, each.in_quant) for each in analysis.diagnostics] == [(code, True) for code in codes]


def test_a_wrong_type_alone_is_not_said_to_pass_as_tracts():
    assert findings(analysed("x = external(shape = [2]);\ny = add(x, 'a');", "flat")) == [("error", "type-mismatch")]


def test_a_missing_extension_is_a_field_of_its_diagnostic():
    flat = analysed("x = external(shape = [3]);\ny = x + x;", "flat", dialect="khronos")
    tract = analysed("x = external(shape = [3]);\ny = tract_core_erf(x);", "flat")
    assert [each.extension for each in flat.diagnostics] == ["KHR_enable_operator_expressions"]
    assert [each.extension for each in tract.diagnostics] == ["tract_registry tract_core"]


def test_a_folded_diagnostic_tells_its_repeats_apart_from_its_message():
    (found,) = analysed("x = external(shape = [3]);\na = -x;\nb = -a;\ny = -b;", "flat", dialect="khronos").diagnostics
    assert found.repeats == 2
    assert found.lone_message == "this expression needs `extension KHR_enable_operator_expressions;`"
    assert found.message == f"{found.lone_message} (and 2 more like it)"


def test_shape_of_is_told_from_other_deprecations_by_its_cause():
    found = analysed("x = external(shape = [3]);\ny = reshape(input = x, shape = shape_of(x));").diagnostics
    assert [(each.code.name, each.cause) for each in found] == [("deprecated", None), ("deprecated", "shape-of")]


def test_a_bad_setting_names_its_key_and_entry():
    settings, problems = Settings().overlaid({"sizes": {"N": -1, "H": 4}, "hints": 3})
    assert settings == Settings(sizes={"H": 4})
    assert [(each.key, each.entry) for each in problems] == [("sizes", "N"), ("hints", None)]
    assert str(problems[1]) == "`hints` is 3, but must be true or false"
