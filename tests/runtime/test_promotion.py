"""Operands of different element types: the analysis, the executor and tract have to arrive at the same type."""

import itertools
import re

import numpy as np
import pytest

import nnef_lsp
from nnef_lsp._analysis import analyse_model
from nnef_lsp._container import open_model
from nnef_lsp._container.arrays import encode
from nnef_lsp._ir.lowering import lower
from nnef_lsp._ops.element_types import ELEMENT_TYPES, F16, F32, I32, TDIM, U8, Quantisation, parse_element_type
from nnef_lsp._ops.promotion import TypedOperand, common_type
from nnef_lsp._runtime.elements import numpy_type
from nnef_lsp._runtime.executor import Executor
from nnef_lsp._runtime.sources import Sources
from tests.runtime.models import TRACT, graph

TYPES = ("f16", "f32", "f64", "u8", "u16", "u32", "u64", "i8", "i16", "i32", "i64", "tdim", "bool")
FEW_TYPES = ("f16", "f32", "i32", "tdim")
WIDTH = 16
"""The fewest items from which tract computes no further constant."""
KINDS = {
    "input": "tract_core_external(shape = [{width}], datum_type = '{type}')",
    "single": "tract_core_cast(1, to = '{type}')",
    "array": "tract_core_cast({ones}, to = '{type}')",
    "weight": "variable(shape = [{width}], label = '{type}')",
    "single_weight": "variable(shape = [1], label = 'single_{type}')",
    "computed": "max(weight_{type}, weight_{type})",
}
WRITTEN = {"whole": "1", "real": "1.0", "wholes": str([1] * WIDTH), "reals": str([1.0] * WIDTH)}


@pytest.fixture(autouse=True)
def quick_refusals(monkeypatch):
    monkeypatch.setenv("RUST_BACKTRACE", "0")


def stops_the_newest_tract(finding):
    return finding.awaits_need and finding.code.name != "needs-newer-tract"


class Operands:
    """A model's folder, with an operand of each kind and type that calls can choose from."""

    def __init__(self, folder, types, width=WIDTH):
        self.folder, self.definitions = folder, {}
        for name in types:
            dtype = numpy_type(ELEMENT_TYPES[name])
            (folder / f"{name}.dat").write_bytes(encode(np.ones(width, dtype)))
            (folder / f"single_{name}.dat").write_bytes(encode(np.ones(1, dtype)))
            for kind, text in KINDS.items():
                self.definitions[f"{kind}_{name}"] = text.format(type=name, width=width, ones=[1] * width)

    def write(self, calls, names):
        lines = [f"{name} = {text};" for name, text in self.definitions.items() if name in names]
        lines += [f"y{index} = {call};" for index, call in enumerate(calls)]
        inputs = ", ".join(["flag", *(name for name in self.definitions if name in names and "input" in name)])
        body = "\n".join(["flag = external<logical>(shape = [1]);", *lines])
        (self.folder / "graph.nnef").write_text(graph(body, inputs, "y0", TRACT))

    def our_types(self, calls):
        """The type that is inferred for each call, which a run has to confirm. None if the call is refused."""
        self.write(calls, self.definitions)
        model = open_model(self.folder)
        analysis, found = analyse_model(model), {}
        lowered = lower(analysis)
        refused = {step.results[0].identifier for step in lowered.steps if step.failure}
        faulty = [at for at in analysis.body if any(map(stops_the_newest_tract, analysis.outcome(at).findings))]
        refused |= {name for at in faulty for name in analysis.assigned(at)}
        runnable = [call for index, call in enumerate(calls) if f"y{index}" not in refused]
        if len(runnable) < len(calls):
            return dict.fromkeys(calls) | self.our_types(runnable)
        executor = Executor(lowered, Sources(lowered, model, 0))

        def observe(step, results, seconds):
            found[step.results[0].identifier] = (step.results[0].inferred.dtype, results[0].dtype)

        executor.run({}, observe)
        types = {call: found[f"y{index}"] for index, call in enumerate(calls)}
        assert {call: pair for call, pair in types.items() if numpy_type(pair[0]) != pair[1]} == {}
        return {call: inferred.name for call, (inferred, _) in types.items()}

    def tracts_type(self, reader, call):
        """None if tract refuses the call."""
        names = re.findall(r"\w+", call)
        self.write([call], [*names, *(name.replace("computed", "weight") for name in names)])
        try:
            return str(reader.load(self.folder).output_fact(0)).rpartition(",")[2].lower()
        except Exception:
            return None


def calls_of(template, operands):
    return [template.format(*pair) for pair in itertools.product(operands, repeat=2)]


def assert_as_in_tract(operands, calls):
    ours = operands.our_types(calls)
    reader = pytest.importorskip("tract").nnef()
    theirs = {call: found for call in calls if (found := operands.tracts_type(reader, call))}
    # tract loads a `max` of flags, and refuses it only when it runs.
    theirs = {call: found for call, found in theirs.items() if not (call.startswith("max") and found == "bool")}
    assert theirs
    assert {call: (ours.get(call), found) for call, found in theirs.items() if ours.get(call) != found} == {}
    return [call for call in calls if ours.get(call) and call not in theirs]


def test_a_run_confirms_the_type_of_every_pair(tmp_path):
    operands = Operands(tmp_path, TYPES)
    calls = calls_of("add({}, {})", [*operands.definitions, *WRITTEN.values()])
    assert sum(map(bool, operands.our_types(calls).values())) > 0.7 * len(calls)


@pytest.mark.parametrize("kinds", [("input", "input"), ("input", "single"), ("weight", "input"), ("array", "weight")])
def test_every_pair_of_types_is_promoted_as_in_tract(tmp_path, kinds):
    calls = [f"max({kinds[0]}_{left}, {kinds[1]}_{right})" for left, right in itertools.product(TYPES, repeat=2)]
    run_only_by_us = assert_as_in_tract(Operands(tmp_path, TYPES), calls)
    assert [call for call in run_only_by_us if "array_bool" not in call] == []


@pytest.mark.parametrize("width", [WIDTH - 1, WIDTH])
def test_every_pair_of_kinds_is_promoted_as_in_tract(tmp_path, width):
    operands = Operands(tmp_path, ("f16", "f32"), width)
    written = ["1", "1.0", str([1] * width), str([1.0] * width)]
    assert_as_in_tract(operands, calls_of("add({}, {})", [*operands.definitions, *written]))


@pytest.mark.parametrize(
    "template",
    [
        "lt({}, {})",
        "select(flag, {}, {})",
        "clamp({0}, {1}, {0})",
        "clamp({0}, {0}, {1})",
        "prelu({}, {})",
        "concat([{}, {}], axis = 0)",
    ],
)
def test_other_operations_are_typed_as_in_tract(tmp_path, template):
    names = [f"{kind}_{name}" for kind in ("input", "weight") for name in FEW_TYPES]
    assert_as_in_tract(Operands(tmp_path, FEW_TYPES), calls_of(template, names))


@pytest.mark.parametrize("width", [WIDTH - 1, WIDTH])
def test_batch_normalization_is_typed_as_in_tract(tmp_path, width):
    operands = Operands(tmp_path, ("f16", "f32"), width)
    template = "batch_normalization({0}, {1}, {1}, {1}, {1}, epsilon = 0.1)"
    calls = [template.format(x, other) for x in ("input_f16", "input_f32") for other in operands.definitions]
    assert_as_in_tract(operands, calls)


@pytest.mark.parametrize(
    "template", ["matmul({}, {}, transposeB = true)", "linear({}, {})", "add_n([{}, {}])", "concat([{}, {}], axis = 0)"]
)
def test_a_run_confirms_the_type_of_the_leading_operand(tmp_path, template):
    operands = Operands(tmp_path, ("f16", "f32", "i32"))
    operands.definitions["absent"] = f"variable(shape = [{WIDTH}], label = 'absent')"
    names = [name for name in operands.definitions if name.startswith(("input", "weight", "absent"))]
    operands.definitions |= {f"row_{name[-3:]}{at}": f"unsqueeze({name}, axes = [0])" for at, name in enumerate(names)}
    *rows, absent = [name for name in operands.definitions if name.startswith("row")]
    calls = calls_of(template, rows) + [template.format(absent, row) for row in rows if "i32" not in row]
    types = operands.our_types(calls)
    assert types[template.format(absent, rows[0])] == "f16"
    assert types[template.format(rows[0], rows[2])] == "f16"
    assert types[template.format(rows[2], rows[0])] == "f32"


def test_a_run_confirms_the_types_of_lone_numbers_and_integer_roots(tmp_path):
    operands = Operands(tmp_path, ("f16", "i32"))
    operands.definitions["input_half"] = "tract_core_external(shape = [], datum_type = 'f16')"
    wanted = {"add_n([0.5, input_half])": "f16", "sqrt(input_i32)": "i32"}
    assert operands.our_types(list(wanted)) == wanted


def test_a_run_stops_at_types_that_tract_refuses(bench):
    bench.write(graph("x = external(shape = [2]); i = tract_core_cast(x, to = 'i32'); y = mul(i, x);", head=TRACT))
    run = nnef_lsp.load(bench.model).run()
    assert not run.completed
    assert [error.code for error in run.errors] == ["mixed-element-types"]


@pytest.mark.parametrize(
    ("call", "wanted"),
    [
        ("linear(input_f16, input_f16, input_f32)", "f32"),
        ("linear(input_f16, input_f16, single_f32)", "f16"),
        ("and(input_i32, input_i32)", "i32"),
        ("tract_core_clamped_swiglu(input_f16, input_f16, alpha = 1.0, limit = 7.0)", "f32"),
        ("tract_core_scatter_elements(input_f16, mul(input_i32, 0), input_f32, axis = 0)", "f32"),
    ],
)
def test_a_run_confirms_a_type_that_is_not_the_usual_one(tmp_path, call, wanted):
    operands = Operands(tmp_path, ("f16", "f32", "i32"))
    operands.definitions = {name: text.replace("[16]", "[1, 1]") for name, text in operands.definitions.items()}
    operands.definitions = {name: text for name, text in operands.definitions.items() if name in call}
    assert operands.our_types([call]) == {call: wanted}


def test_a_variable_without_a_file_gives_way(bench):
    body = """x = tract_core_external(shape = [20], datum_type = 'f16'); w = variable(shape = [20], label = 'w');
        y = add(w, x); z = add(x, neg(w)); v = mul(w, 2);"""
    bench.write(graph(body, outputs="y, z, v", head=TRACT))
    assert [array.dtype for array in bench.outputs().values()] == [np.float16, np.float16, np.float32]


def test_operands_that_tract_refuses_have_no_common_type():
    assert common_type(TypedOperand(I32), TypedOperand(F16)) is None
    assert common_type(TypedOperand(I32), TypedOperand(U8)) is None
    assert common_type(TypedOperand(F32), TypedOperand(TDIM, is_constant=True, item_count=1)) is None
    assert common_type(TypedOperand(I32, is_constant=True, item_count=9), TypedOperand(F16)) == F16


@pytest.mark.parametrize(
    ("written", "wanted"),
    [
        ("F16", F16),
        ("TDim", TDIM),
        ("QU8(Z:3 S:0.5)", U8.quantised(Quantisation(3, 0.5))),
        ("QI32(Z:-3 S:1e-3)", I32.quantised(Quantisation(-3, 0.001))),
        ("qu8(Z:3 S:0.5)", None),
        ("bf16", None),
    ],
)
def test_written_types(written, wanted):
    assert parse_element_type(written) == wanted


@pytest.mark.parametrize(
    "value",
    [
        "q",
        "relu(q)",
        "matmul(q, q, transposeB = true)",
        "linear(q, tract_core_cast(x, to = 'QU8(Z:90 S:0.25)'))",
        "concat([x, q], axis = 0)",
        "concat([q, add(floor(x), 0.25)], axis = 0)",
        "transpose(q, axes = [1, 0])",
        "tract_core_cast(q, to = 'QI8(Z:-5 S:0.25)')",
        "tract_core_cast(q, to = 'u8')",
        "tract_core_cast(q, to = 'i32')",
        "tract_core_cast(tract_core_cast(abs(x), to = 'u8'), to = 'QU8(Z:2 S:0.5)')",
    ],
)
def test_a_quantised_type_stands_for_real_numbers_as_in_tract(bench, value):
    tract = pytest.importorskip("tract")
    body = f"""x = external(shape = [2, 3]); q = tract_core_cast(x, to = 'QU8(Z:30 S:0.5)');
        y = tract_core_cast({value}, to = 'f32');"""
    bench.write(graph(body, head=TRACT))
    x = np.float32([[-20, -3.1, 0], [0.4, 7.9, 20]])
    [wanted] = tract.nnef().load(bench.model).into_runnable().run([x])
    assert bench.outputs(inputs={"x": x})["y"].tolist() == wanted.to_numpy().tolist()


def test_a_float_result_of_a_quantised_operand_stays_a_float(bench):
    body = """x = external(shape = [1, 2]); q = tract_core_cast(x, to = 'QU8(Z:0 S:1)');
        y = concat([x, q], axis = 0); z = tract_core_einsum([x, q], expr = 'ab,cb->ac', acc = 'f32');
        m = matmul(q, q, transposeB = true); v = tract_core_cast(m, to = 'f32');"""
    bench.write(graph(body, outputs="y, z, v", head=TRACT))
    outputs = bench.outputs(inputs={"x": np.float32([[0.25, 20.25]])})
    assert [array.dtype for array in outputs.values()] == [np.float32] * 3
    assert [array.tolist() for array in outputs.values()] == [[[0.25, 20.25], [0, 20]], [[405]], [[400]]]


@pytest.mark.parametrize(("zero", "wanted"), [(30, [0, 1, 1, 0]), (31, [0.5, 0.5, 1.5, -0.5])])
def test_a_quantised_cast_rounds_ties_as_in_tract(bench, zero, wanted):
    body = f"""x = external(shape = [4]); q = tract_core_cast(x, to = 'QU8(Z:{zero} S:0.5)');
        y = tract_core_cast(q, to = 'f32');"""
    bench.write(graph(body, head=TRACT))
    x = np.float32([0.25, 0.75, 1.25, -0.25])
    assert bench.outputs(inputs={"x": x})["y"].tolist() == wanted
    [theirs] = pytest.importorskip("tract").nnef().load(bench.model).into_runnable().run([x])
    assert theirs.to_numpy().tolist() == wanted
