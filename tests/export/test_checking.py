"""An export checks what it wrote, and puts nothing in place that the target would refuse."""

import pytest

import nnef_lsp
from nnef_lsp._export.to_khronos import KhronosTarget
from tests.container.files import write_folder
from tests.export.models import EXTENSIONS, TRACT, agree, computed, graph, random_array, write_model
from tests.tract.test_submodels import calling

PADDED = "a = selu(x); b = pad(a, padding = [(0, 0), (1, 1)], border = 'ignore'); y = neg(b)"


def refusals(source, target):
    """The line of each error, with its message."""
    folder = source.parent / "out"
    errors = nnef_lsp.load(source).export(folder, target=target).errors
    assert {each.code for each in errors} <= {"not-exportable"}
    assert sorted(source.parent.iterdir()) == ([source] if errors else [source, folder])
    return [(each.line, each.message) for each in errors]


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("comment", ["# née", "#: ignore invalid-argument, target-rejects"])
def test_a_refusal_is_on_the_line_of_the_source(tmp_path, line_end, comment):
    text = f"{comment}\n{graph((1, 3), PADDED)}".replace("\n", line_end)
    [(line, message)] = refusals(write_model(tmp_path / "m", text), "tract")
    assert "b = pad(" in text.splitlines()[line - 1]
    assert message.startswith("tract would refuse the export of this: `border` of `pad` must be")


@pytest.mark.parametrize(("sizes", "is_refused"), [({}, False), ({"S": 7}, False), ({"S": 8}, True)])
def test_a_size_that_a_traced_attention_mask_does_not_fit_is_refused(tmp_path, sizes, is_refused):
    text = """version 1.0; extension tract_registry tract_transformers; extension tract_symbol S;
        graph g( q, mask ) -> ( y ) {
            q = external(shape = [1, 2, S, 8]); mask = external(shape = [1, 1, 7, 7]);
            y = tract_transformers_sdpa(q, q, q, mask, datum_type = 'f32', acc_datum_type = 'f32', is_causal = false);
        }"""
    model = nnef_lsp.load(write_folder(tmp_path / "m", {"graph.nnef": text.encode()}), sizes=sizes)
    errors = model.export(tmp_path / "out", target="tract").errors
    assert [(each.code, each.line) for each in errors] == [("not-exportable", 4)] * is_refused


def test_an_empty_folder_stays_empty(tmp_path):
    source = write_model(tmp_path / "m", graph((1, 3), PADDED))
    (tmp_path / "out").mkdir()
    assert nnef_lsp.load(source).export(tmp_path / "out", target="tract").errors
    assert list((tmp_path / "out").iterdir()) == []


def test_a_faulty_rewrite_is_caught_by_the_list_of_refusals(tmp_path, monkeypatch):
    def unchanged(builder, **arguments):
        return builder.write_with("add_n", arguments)

    monkeypatch.setitem(KhronosTarget.rewrites, "add_n", unchanged)
    source = write_model(tmp_path / "m", graph((2, 3), "y = add_n([x, w[1, 3]])", EXTENSIONS))
    [(line, message)] = refusals(source, "khronos")
    assert (line, message.endswith("need terms of one shape in `add_n`")) == (8, True)


@pytest.mark.parametrize(
    ("operation", "target", "is_refused"),
    [
        ("tract_core_silu", "tract@0.21", True),
        ("tract_core_silu", "tract", False),
        ("tract_onnx_is_nan", "tract@0.21", False),
        ("tract_onnx_is_nan", "tract", True),
    ],
)
def test_the_release_decides(tmp_path, operation, target, is_refused):
    source = write_model(
        tmp_path / "m", graph((2,), f"y = {operation}(x)", f"{TRACT} extension tract_registry tract_onnx;")
    )
    assert [line for line, _ in refusals(source, target)] == ([8] if is_refused else [])


@pytest.mark.parametrize("call", ["deconv(x, w[3, 2, 2], stride = [2])", "debox(x, size = [1, 1, 3])"])
def test_automatic_padding_that_tract_refuses_is_written_out(tmp_path, peer, call):
    source, x = write_model(tmp_path / "m", graph((1, 2, 4), f"y = {call}", TRACT)), random_array((1, 2, 4))
    assert refusals(source, "tract") == []
    assert agree(peer.ask("run_tract", tmp_path / "out", [[x]])[0][0], computed(source, x))


def test_a_submodel_is_checked_too(tmp_path):
    inner = graph((2, 3), "y = copy(x)", "").encode()
    source = write_folder(tmp_path / "m", {"graph.nnef": calling("inner"), "inner/graph.nnef": inner})
    [(line, message)] = refusals(source, "tract@0.22")
    assert (line, "in the submodel `inner`, tract 0.21 and 0.22 cannot load `copy`" in message) == (11, True)


@pytest.mark.parametrize("target", ["khronos", "tract"])
def test_one_missing_weight_is_refused_but_a_mere_structure_is_not(tmp_path, target):
    source = write_model(tmp_path / "m", graph((2,), "y = x * w[2] + b[2]"))
    (source / "b.dat").unlink()
    assert [line for line, _ in refusals(source, target)] == [8]
    (source / "w.dat").unlink()
    assert refusals(source, target) == []


@pytest.mark.parametrize(("call", "lines"), [("own(x)", [8]), ("neg(x)", [])])
def test_an_unknown_operation_is_refused_if_it_is_called(tmp_path, call, lines):
    own = "fragment own( a: tensor<scalar> ) -> ( b: tensor<scalar> ) { b = tract_core_future(a); }"
    source = write_model(tmp_path / "m", graph((2,), f"{own} y = {call}", TRACT))
    assert [line for line, _ in refusals(source, "tract")] == lines
