"""What `export` writes, keeps and refuses."""

import errno

import numpy as np
import pytest

from nnef_lsp._analysis import analyse_text
from nnef_lsp._container import open_model
from nnef_lsp._container.arrays import encode, read_tensor_file
from nnef_lsp._export import model as export_model
from nnef_lsp._ir.lowering import lower
from tests.container.files import tar
from tests.export.cases import TWICE
from tests.export.models import TRACT, agree, command, computed, diagnostics, exported, graph, random_array, write_model

COMMENTED = """\
# Léa's network
version 1.0;
extension KHR_enable_fragment_definitions;
extension KHR_enable_operator_expressions;

# Doubles its argument.
fragment twice( a: tensor<scalar> ) -> ( c: tensor<scalar> ) { c = a + a; }

#: assume L % 2 == 0
graph g( x ) -> ( y )
{
\tx = external<scalar>(shape = [1, 4]);  #: [N, L]
\t# Two halves.
\t[a, b]   =   split(x, axis = 1, ratios = [1, 1]);
\ty = twice(a)  # the left one
\t    * b;  # the product
}
"""
QUANT = b'"w": zero_point_linear_quantize(zero_point = 2, scale = 0.5, bits = 8, signed = false, symmetric = false);\n'


def text_of(folder):
    return (folder / "graph.nnef").read_bytes().decode()


def refusals(source, *options):
    found = diagnostics("export", source, "-o", source.parent / "out", *options)
    assert [path.name for path in source.parent.iterdir()] == [source.name]
    return [(each["line"], each["code"]) for each in found]


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_binding_changes_only_the_sizes(tmp_path, line_end):
    source = write_model(tmp_path / "m", "\ufeff" + COMMENTED.replace("\n", line_end))
    wanted = COMMENTED.replace("[1, 4]", "[1, 6]").replace("#:", "# ").replace("\n", line_end)
    assert text_of(exported(source, "--set", "L=6")) == wanted


def test_a_portable_model_is_copied_exactly(tmp_path):
    source = write_model(tmp_path / "m", graph((2, 3), f"{TWICE} y = twice(x) * w[2, 3]"), graph_quant=QUANT)
    folder = exported(source)
    assert {each.name: each.read_bytes() for each in folder.iterdir()} == {
        each.name: each.read_bytes() for each in source.iterdir()
    }


def test_flattening_keeps_the_comments_of_the_graph(tmp_path):
    text = text_of(exported(write_model(tmp_path / "m", COMMENTED), "--flatten"))
    assert "fragment" not in text
    assert "extension" not in text
    assert text.startswith("# Léa's network\n")
    assert text.endswith(
        "\t# Two halves.\n\t[a, b]   =   split(x, axis = 1, ratios = [1, 1]);\n"
        "\t# the left one\n\ty_1 = add(a, a);\n\ty = mul(y_1, b);  # the product\n}\n"
    )


def test_a_needed_multiple_goes_into_the_input(tmp_path):
    text = text_of(exported(write_model(tmp_path / "m", COMMENTED), "--target", "tract"))
    assert "extension tract_symbol L_div_2;" in text
    assert "x = external<scalar>(shape = [N, 2 * L_div_2]);" in text


def test_graph_parameters_need_a_size_and_leave_the_header(tmp_path):
    text = COMMENTED.replace("g( x )", "g( x: tensor, n: extent )").replace("[1, 4]);  #: [N, L]", "[2 * n, 4]);")
    source = write_model(tmp_path / "m", text.replace("#: assume L % 2 == 0\n", ""))
    status, printed = command("export", source, "-o", tmp_path / "out")
    assert status == 2
    assert "--set n=" in printed
    text = text_of(exported(source, "--set", "n=3"))
    assert "graph g( x ) -> ( y )\n{\n\tx = external<scalar>(shape = [6, 4]);\n" in text


def test_within_tracts_dialect_only_the_symbols_change(tmp_path):
    head = f"{TRACT}\nextension tract_symbol S;\nextension tract_assert S >= 2;"
    text = graph((2, 3), "y = reshape(x, shape = [S * B])", head).replace("[2, 3]", "[B, S]")
    found = text_of(exported(write_model(tmp_path / "m", text), "--target", "tract", "--set", "S=4"))
    assert found == text.replace(head, TRACT).replace("[B, S]", "[B, 4]").replace("S * B", "4 * B")


def test_tract_gets_the_inputs_in_the_order_of_the_header(tmp_path):
    text = graph((2,), "z = external(shape = [2]); y = sub(x, z)").replace("g( x )", "g( z, x )")
    source = write_model(tmp_path / "m", text)
    assert "order" in diagnostics("check", source, "--target", "tract")[0]["message"]
    found = text_of(exported(source, "--target", "tract"))
    assert found.index("z = external") < found.index("x = external")


def test_labels_of_tract_become_standard_ones(tmp_path):
    text = graph((2,), "y = x * w[2] + v[2]", TRACT).replace("'w'", "'/a:0'").replace("'v'", "'a_0'")
    files = {"graph.nnef": text.encode(), "a:0.dat": encode(np.float32([2, 3])), "a_0.dat": encode(np.float32([5, 7]))}
    (tmp_path / "m.nnef.tgz").write_bytes(tar(files, compressed=True))
    folder = exported(tmp_path / "m.nnef.tgz")
    assert sorted(each.name for each in folder.iterdir()) == ["a_0.dat", "a_0_2.dat", "graph.nnef"]
    assert computed(folder, np.float32([1, 1])).tolist() == [7, 10]


def test_tract_gets_quantised_weights_decoded(tmp_path):
    stored = encode(np.uint8([0, 5]), quantised=True)
    source = write_model(tmp_path / "m", graph((2,), "y = mul(x, w[2])"), graph_quant=QUANT, w_dat=stored)
    status, printed = command("export", source, "-o", tmp_path / "out", "--target", "tract")
    assert status == 0
    assert "`graph.quant` is left out" in printed
    assert read_tensor_file(tmp_path / "out/w.dat").tolist() == [-1, 1.5]


def test_submodels_come_along(tmp_path):
    source = write_model(tmp_path / "m", graph((2,), "y = tract_core_submodel(x, label = 'inner')", TRACT))
    write_model(source / "inner", graph((2,), "y = mul(x, w[2])", ""))
    x = random_array((2,))
    assert agree(computed(exported(source, "--target", "tract"), x), computed(source, x))


def test_errors_and_sizes_that_do_not_fit_are_refused(tmp_path):
    source = write_model(tmp_path / "m", COMMENTED)
    assert refusals(source, "--set", "L=5")[0] == (9, "contradiction")
    (source / "graph.nnef").write_text(COMMENTED.replace("twice(a)", "twice(c)"), encoding="utf-8")
    assert refusals(source) == [(15, "undefined-name")]
    assert command("export", source, "-o", tmp_path / "out")[0] == 1


def test_every_line_without_an_equivalent_is_named(tmp_path):
    body = "a = tract_core_round_even(x); c = relu(a); y = tract_core_product_reduce(c, axes = [0])"
    source = write_model(tmp_path / "m", graph((2, 3), body, TRACT))
    assert refusals(source) == [(8, "not-exportable"), (10, "not-exportable")]


def test_a_symbol_that_tract_cannot_learn_is_refused(tmp_path):
    source = write_model(tmp_path / "m", graph((9,), "y = neg(x)", comment="[k * k]"))
    assert refusals(source, "--target", "tract") == [(6, "not-exportable")]


def test_nothing_is_overwritten(tmp_path):
    source = write_model(tmp_path / "m", COMMENTED)
    for taken in (source, source / "graph.nnef", tmp_path):
        assert command("export", source / "graph.nnef", "-o", taken)[0] == 2
    assert text_of(source) == COMMENTED
    (tmp_path / "out").mkdir()
    assert [each.name for each in exported(source).iterdir()] == ["graph.nnef"]


def test_a_full_disk_leaves_nothing_behind(tmp_path, monkeypatch):
    def failing(*arguments):
        yield "first.dat", (b"",)
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(export_model, "tensor_files", failing)
    source = write_model(tmp_path / "m", COMMENTED)
    status, printed = command("export", source, "-o", tmp_path / "deep/out")
    assert (status, list(tmp_path.iterdir())) == (2, [source])
    assert "no space left" in printed


def test_an_empty_array_is_refused_as_a_tensor(tmp_path):
    source = write_model(tmp_path / "m", graph((2,), "e = []; y = concat([x, e], axis = 0)", TRACT))
    [found] = diagnostics("export", source, "-o", tmp_path / "out")
    assert (found["code"], found["message"]) == (
        "not-exportable",
        "this array is empty, and the standard's tensors cannot be",
    )


@pytest.mark.parametrize("target", ["khronos", "tract"])
@pytest.mark.parametrize(
    "text",
    [
        graph((2, 4), "s = tract_core_shape_of(x); c = copy(x); y = tract_core_gather(c, s - 1, axis = 1)", TRACT),
        graph((2, 4), "y = x; z = reshape(y, shape = [-1])"),
    ],
)
def test_the_lowered_graph_of_the_source_stays_as_it_is(tmp_path, text, target):
    def described():
        return [(ref.name, ref.identifier, ref.inferred) for step in lower(analysis).steps for ref in step.results]

    analysis = analyse_text(text)
    before = described()
    model = open_model(write_model(tmp_path / "m", text))
    assert export_model.export_model(model, analysis, tmp_path / "out", target, flatten=True).errors == []
    assert described() == before
