"""The NNEF bodies of compound operations: each is valid, and computes what the operation's kernel does."""

import numpy as np
import pytest

from nnef_lsp._analysis import Settings, analyse_text
from nnef_lsp._ide.navigation import definition
from nnef_lsp._ops.registry import lookup, operations_of
from tests.export.models import EXTENSIONS, TRACT, exported, graph, write_model
from tests.ide.marked import marked
from tests.runtime.cases import Draw, as_graph, assert_same, by_kernel, case
from tests.runtime.models import Bench
from tests.runtime.standard_cases import for_formulas, for_khronos
from tests.runtime.tract_cases import for_tract

COMPOUNDS = {operation.name: operation for operation in operations_of("tract") if operation.definition}


def as_own_fragment(operation):
    """Under a name that no shipped operation has."""
    return operation.definition.replace(operation.name, "own", 1)


@pytest.fixture(scope="module")
def calls():
    drawn = []
    for seed in range(4):
        drawn += [*for_formulas(Draw(seed)), *for_khronos(Draw(seed))]
        drawn += [call for call in for_tract(Draw(seed)) if not lookup(call.operation, "khronos")]
    return drawn


@pytest.mark.parametrize("name", COMPOUNDS)
def test_a_body_passes_the_check(name):
    text = graph((1,), "y = copy(x)").replace("graph ", as_own_fragment(COMPOUNDS[name]) + "graph ", 1)
    found = analyse_text(text, Settings(dialect="khronos")).diagnostics
    assert [each.message for each in found if each.code.name != "unused-fragment"] == []


@pytest.mark.parametrize("name", COMPOUNDS)
def test_a_body_computes_what_the_kernel_does(name, calls, tmp_path, capsys):
    bench = Bench(tmp_path, capsys)
    own = [call for call in calls if call.operation == name]
    assert own
    for call in own[:8]:
        if COMPOUNDS[name].positional:
            # tract ignores the names of these arguments, and a fragment does not.
            names = [parameter.name for parameter in COMPOUNDS[name].signature.parameters]
            call = call._replace(arguments=dict(zip(names, call.arguments.values(), strict=True)))
        if name == "round":
            # In single precision, the last number below a half becomes 1 when a half is added.
            x = call.arguments["x"]
            call = case("round", x=x[x != np.nextafter(np.float32(0.5), np.float32(0))])
        text, inputs = as_graph(call, "khronos")
        text = text.replace(f"= {name}", "= own")
        bench.write(text.replace("graph ", f"{EXTENSIONS}\n{as_own_fragment(COMPOUNDS[name])}graph ", 1))
        ran = bench.run("--outputs", tmp_path / "out.npz", inputs=inputs)
        assert {code for code, _ in ran.findings} <= {"not-a-number"}, ran.out
        with np.load(tmp_path / "out.npz") as arrays:
            found = dict(arrays)
        assert_same(
            list(found.values()), by_kernel(call, "khronos" if lookup(name, "khronos") else "tract"), call, 1e-4
        )


@pytest.mark.parametrize(
    ("body", "spared"),
    [
        ("y = local_variance_normalization(x, size = [1, 2, 1])", "add("),
        ("y = zero_point_linear_quantize(x, 3, 0.5, bits = 4, signed = true, symmetric = false)", "cast("),
    ],
)
def test_the_export_spends_no_call_on_a_plain_number(tmp_path, body, spared):
    folder = exported(write_model(tmp_path / "m", graph((1, 2, 4), body)), "--target", "tract")
    assert spared not in (folder / "graph.nnef").read_text()


@pytest.mark.parametrize("name", COMPOUNDS)
def test_the_definition_of_a_compound_operation_is_its_header(name):
    call = marked(graph((1,), f"y = $0{name}(x)", TRACT))
    [found] = definition(call.analysis, call.offset)
    assert found.document.text[found.start - len("fragment ") : found.end] == f"fragment {name}"
