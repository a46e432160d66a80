"""Whole graphs: the kernels behind the declarations and the shape rules, and tract's nested and quantised forms."""

import numpy as np
import pytest

from nnef_lsp._analysis import analyse_text
from nnef_lsp._container.arrays import encode
from nnef_lsp._ops.registry import lookup, operation_names
from nnef_lsp._runtime.binding import parameters_of
from nnef_lsp._runtime.kernels import find_kernel
from nnef_lsp._runtime.trial import RunRequest, attempt
from tests.runtime.cases import Draw, as_graph, assert_same, by_kernel, by_peer
from tests.runtime.models import TRACT, graph
from tests.runtime.standard_cases import for_formulas, for_khronos
from tests.runtime.tract_cases import for_tract

# Streaming, classical machine learning, and what only tract's own rewrites or old releases produce.
WITHOUT_KERNEL = (
    "tract_pulse_",
    "tract_onnx_ml_",
    "tract_resource_get",
    "tract_core_load",
    "tract_core_store",
    "tract_core_qmatmul",
    "tract_core_complex_to_inner_dim",
    "tract_core_inner_dim_to_complex",
    "tract_transformers_quantized_",
    "tract_transformers_window_kv_sdpa",
)


@pytest.mark.parametrize("dialect", ["khronos", "tract"])
def test_each_operation_has_a_kernel_that_fits_its_declaration(dialect):
    for name in operation_names(dialect):
        if lookup(name, dialect).traits.is_input or lookup(name, dialect).traits.is_variable:
            continue
        kernel = find_kernel(name, dialect)
        assert (kernel is None) == name.startswith(WITHOUT_KERNEL), name
        declared = [parameter.name for parameter in lookup(name, dialect).signature.parameters]
        for position, (taken, _, positional, optional) in enumerate(parameters_of(kernel) if kernel else ()):
            is_declared = position < len(declared) if positional else taken.rstrip("_") in declared
            assert is_declared or optional or taken in ("generic", "nested", "draws"), f"{name}: {taken}"


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("calls", [for_formulas, for_khronos, for_tract])
def test_a_graph_of_one_call_runs_as_its_kernel_does_and_as_was_inferred(calls, seed):
    dialect = "tract" if calls is for_tract else "khronos"
    for call in calls(Draw(seed)):
        text, inputs = as_graph(call, dialect)
        trial = attempt(None, analyse_text(text), {}, RunRequest(inputs))
        assert trial.status == "done", f"{call}: {trial.diagnostics[0].message}"
        assert_same(list(trial.arrays.values()), by_kernel(call, dialect), call)


def scan_graph(chunk, length):
    body = "fragment turn( row: tensor<scalar>, sum: tensor<scalar>, w: tensor<scalar> )"
    body += " -> ( next: tensor<scalar>, seen_row: tensor<scalar> )"
    body += "\n{\nnext = tanh(row + sum * w);\nseen_row = -1.0 * row;\n}\n"
    return graph(
        f"""x = external(shape = [2, {length}]);
        start = external(shape = [2, {abs(chunk)}]);
        w = external(shape = [2]);
        (y, last, z) = tract_core_scan(body = 'turn', scan = [('row', x, 1, {chunk})], full = [('w', w)],
            state = [('sum', start, 'next')],
            output = [('next', 'full', 1, {chunk}), ('next', 'last', 1, {chunk}),
                ('seen.row', 'full', 1, {chunk})]);""",
        "x, start, w",
        "y, last, z",
        TRACT,
        body,
    )


def test_scan_matches_tract(tmp_path):
    pytest.importorskip("tract")
    draw = Draw(0)
    graphs = [
        (
            scan_graph(chunk, length),
            {"x": draw.floats([2, length]), "start": draw.floats([2, abs(chunk)]), "w": draw.floats([2])},
        )
        for chunk, length in [(1, 5), (-1, 5), (2, 6), (1, 1)]
    ]
    for (text, inputs), wanted in zip(graphs, by_peer("tract", graphs, tmp_path), strict=True):
        assert_same(list(attempt(None, analyse_text(text), {}, RunRequest(inputs)).arrays.values()), wanted, text)


def test_a_submodel_runs_on_its_own_weights(bench):
    scaled = "x = external(shape = [2]);\nw = variable(shape = [2], label = 'w');\n"
    outer = graph(f"{scaled}a = tract_core_submodel(x, label = 'inner');\ny = add(a, w);", head=TRACT)
    bench.write(outer, w=np.float32([100, 200]))
    assert bench.run().findings == [("missing-kernel", "a = tract_core_submodel(x, label = 'inner');")]
    (bench.model / "inner").mkdir()
    (bench.model / "inner/graph.nnef").write_text(graph(f"{scaled}y = mul(x, w);", head=TRACT))
    (bench.model / "inner/w.dat").write_bytes(encode(np.float32([2, 3])))
    assert bench.outputs(inputs={"x": [1.0, 2.0]})["y"].tolist() == [102, 206]


def test_quantised_tensors_are_integers_as_in_tract(bench):
    tract = pytest.importorskip("tract")
    formats = {"q": (120, 0.02, False), "w": (0, 0.01, True), "c": (100, 0.05, False), "r": (100, 0.05, False)}
    quant = "".join(
        f'"{name}": zero_point_linear_quantize(zero_point = {zero}, scale = {scale}, bits = 8, '
        f"signed = {str(signed).lower()}, symmetric = false);\n"
        for name, (zero, scale, signed) in formats.items()
    )
    body = """x = external(shape = [1, 2, 4, 4]); q = tract_core_cast(x);
        w = variable<scalar>(shape = [3, 2, 2, 2], label = 'w'); b = variable<integer>(shape = [3], label = 'b');
        c = conv(q, w, b, padding = [(1, 0), (0, 1)]); r = relu(c); t = transpose(r, axes = [0, 1, 3, 2]);
        y = tract_core_cast(t, to = 'f32');"""
    draw = Draw(0)
    weights = encode(draw.indices([3, 2, 2, 2], -99, 99, np.int8), quantised=True)
    bench.write(graph(body, head=TRACT), quant, w=weights, b=draw.indices([3], -3000, 3000, np.int32))
    x = draw.floats([1, 2, 4, 4])
    found = bench.outputs("--keep", "t", inputs={"x": x})
    [wanted] = tract.nnef().load(bench.model).into_runnable().run([x])
    assert found["t"].dtype == np.uint8
    np.testing.assert_allclose(found["y"], wanted.to_numpy(), atol=1e-6)


def test_a_key_value_cache_starts_from_zeros(bench):
    head = TRACT + "extension tract_registry tract_transformers;\n"
    body = """x = external(shape = [1, S]);
        y = tract_transformers_dyn_kv_cache(x, name = 'keys', axis = 1, datum_type = 'f32',
            past_sequence_shape = [1, P], input_sequence_shape = [1, S]);"""
    bench.write(graph(body, head=head))
    assert bench.outputs("--set", "P=0", inputs={"x": [[1.0, 2.0]]})["y"].tolist() == [[1, 2]]
    assert bench.outputs("--set", "P=1", inputs={"x": [[1.0, 2.0]]})["y"].tolist() == [[0, 1, 2]]


def test_extents_flow_from_shapes_into_attributes(bench):
    body = """x = external(shape = [B, S]); extents = tract_core_shape_of(x);
        one = slice(extents, axes = [0], begin = [1], end = [2]); length = squeeze(one, axes = [0]);
        y = reshape(x, shape = [length, -1]);"""
    bench.write(graph(body, head=TRACT))
    assert bench.outputs(inputs={"x": np.arange(6.0).reshape(2, 3)})["y"].tolist() == [[0, 1], [2, 3], [4, 5]]


def test_update_leaves_the_variable_as_it_was_for_the_rest_of_the_cycle(bench):
    body = "x = external(shape = [2]);\nv = variable(shape = [2], label = 'v');\nnew = update(v, x);\ny = new - v;"
    bench.write(graph(body), v=np.float32([1, 2]))
    assert bench.outputs(inputs={"x": [10.0, 10.0]})["y"].tolist() == [9, 8]


def test_constants_fill_their_shape_in_row_major_order(bench):
    body = """x = external(shape = [1]); y = constant<integer>(shape = [2, 2], value = [1, 2, 3, 4]);
        z = constant<logical>(shape = [3], value = [true]);"""
    bench.write(graph(body, outputs="y, z"))
    assert {name: it.tolist() for name, it in bench.outputs().items()} == {"y": [[1, 2], [3, 4]], "z": [True] * 3}
