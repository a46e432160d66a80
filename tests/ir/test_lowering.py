"""What the lowered graph says of steps and tensors."""

import random
from pathlib import Path

import pytest

from benchmarks.graphs import convolutional, language_model
from nnef_lsp._analysis import Settings, analyse_text
from nnef_lsp._dims import show
from nnef_lsp._ide.completion import complete
from nnef_lsp._ide.hover import hover
from nnef_lsp._ide.inlay_hints import inlay_hints
from nnef_lsp._ir import lowering
from nnef_lsp._ir.graph import TensorRef
from nnef_lsp._ir.lowering import LoweringError, lower, lower_wholly
from nnef_lsp._ir.queries import known_ahead, last_uses, needed_for
from nnef_lsp._ops.nested import with_tensors
from tests.analysis.programs import Writer
from tests.analysis.support import analysed, whole_file
from tests.ide.marked import marked

NESTED = """fragment inner( a: tensor<scalar> ) -> ( b: tensor<scalar> )
{
    b = relu(neg(a));
}
fragment outer( a: tensor<scalar> ) -> ( b: tensor<scalar> )
{
    first = inner(a);
    b = inner(first) + a;
}
x = external(shape = [2, 3]);  #: [N, 3]
t = outer(x);
y = outer(t);"""


def names(tensors):
    return [tensor.name for tensor in tensors]


def listing(lowered):
    return [
        f"{', '.join(names(step.results))} = {step.operation}({', '.join(names(step.operands))})"
        for step in lowered.steps
    ]


def test_tensors_inside_fragments_have_names_and_steps_have_paths():
    analysis = analysed(NESTED)
    lowered = lower(analysis)
    assert listing(lowered)[:6] == [
        "x = external()",
        "t/neg = neg(x)",
        "t/first = relu(t/neg)",
        "t/neg#2 = neg(t/first)",
        "t/b = relu(t/neg#2)",
        "t = add(t/b, x)",
    ]
    assert listing(lowered)[6:] == [
        line.replace("t", "y").replace("firsy", "first").replace("x", "t") for line in listing(lowered)[1:6]
    ]
    assert [step.path for step in lowered.steps[4:6]] == [("outer", "inner"), ("outer",)]
    assert lowered.steps[1].within is lowered.steps[2].within is not lowered.steps[3].within
    assert {step.statement for step in lowered.steps[1:6]} == {analysis.definition("t")}
    assert show(lowered.steps[1].results[0].inferred.shape[0]) == "N"


def test_producers_readers_and_lifetimes():
    lowered = lower(analysed(NESTED))
    t = lowered.by_identifier["t"]
    assert lowered.producers[t] is lowered.steps[5]
    assert [step.operation for step in lowered.readers[t]] == ["neg", "add"]
    assert (last_uses(lowered)[t], last_uses(lowered)[lowered.outputs["y"]]) == (10, 11)
    assert [step.operation for step in needed_for(lowered.steps[2].results, lowered.steps)] == [
        "external",
        "neg",
        "relu",
    ]


def test_it_is_built_once():
    analysis = analysed(NESTED)
    assert lower(analysis) is lower(analysis)


def test_like_statements_that_repeat_a_name_differently_are_wired_differently():
    text = "x = external(shape = [2]);\nz = neg(x);\nt = neg(x - x);\ny = neg(x - z);"
    assert listing(lower(analysed(text)))[2:] == [
        "t/sub = sub(x, x)",
        "t = neg(t/sub)",
        "y/sub = sub(x, z)",
        "y = neg(y/sub)",
    ]


def test_a_name_that_is_assigned_again_means_its_last_tensor():
    lowered = lower(analysed("x = external(shape = [2]);\ny = neg(x);\ny = y;", "tract"))
    assert listing(lowered)[1:] == ["y = neg(x)", "y#2 = copy(y)"]
    assert lowered.outputs["y"] is lowered.by_identifier["y"] is lowered.steps[-1].results[0]


@pytest.mark.parametrize(("first", "second"), [("[1]", "[1.0]"), ("0.0", "-0.0")])
def test_arguments_that_python_takes_for_equal_stay_apart(first, second):
    fragment = "fragment f( a: tensor<scalar>, k: tensor<scalar> ) -> ( b: tensor<scalar> )\n{\n    b = add(a, k);\n}\n"
    lowered = lower(analysed(f"{fragment}x = external(shape = [1]);\nt = f(x, {first});\ny = f(x, {second});", "tract"))
    written = [step.arguments.get("value", step.arguments.get("y")) for step in lowered.steps[1:]]
    assert len({repr(each) for each in written if not isinstance(each, TensorRef)}) == 2


@pytest.mark.parametrize(
    ("broken", "operation"),
    [("t = matmul(x, x);", "matmul"), ("t = rleu(x);", "rleu"), ("t = add(x, ;", "add"), ("t = x + nothing;", "")],
)
def test_a_statement_with_an_error_is_one_opaque_step(broken, operation):
    analysis = analysed(f"x = external(shape = [2, 3]);\n{broken}\ny = add(t, x);")
    lowered = lower(analysis)
    assert listing(lowered)[1:] == [f"t = {operation}(x)", "y = add(t, x)"]
    assert [bool(step.failure) for step in lowered.steps] == [False, True, False]
    with pytest.raises(LoweringError) as raised:
        lower_wholly(analysis)
    assert raised.value.statement == analysis.definition("t")


def test_a_recursion_that_doubles_is_opaque_and_not_written_out():
    body = "b = f(f(a, n = n - 1), n = n - 1) if n > 0 else neg(a);"
    fragment = f"fragment f( a: tensor<scalar>, n: integer ) -> ( b: tensor<scalar> )\n{{\n    {body}\n}}\n"
    lowered = lower(analysed(f"{fragment}x = external(shape = [2]);\nt = f(x, n = 3);\ny = f(t, n = 60);"))
    assert [step.operation for step in lowered.steps] == ["external", *["neg"] * 8, "f"]
    assert lowered.steps[-1].failure.reason == "expands past the limit"


def test_the_limit_on_steps_counts_what_fragments_add():
    lowered = lower(analysed(NESTED), most_steps=8)
    assert [bool(step.failure) for step in lowered.steps] == [False] * 6 + [True]


def test_a_statement_that_assigns_nothing_has_no_step():
    assert listing(lower(analysed("x = external(shape = [2]);\n[] = [];\ny = neg(x);"))) == [
        "x = external()",
        "y = neg(x)",
    ]


def test_constants_and_arithmetic_on_extents():
    analysis = analysed(
        "x = external(shape = [S, 4]);\nw = variable(shape = [4], label = 'w');\nrow = unsqueeze(w, axes = [0]);\n"
        "shape = tract_core_shape_of(x);\nlength = slice(shape, axes = [0], begin = [0], end = [1]);\ntwice = S * 2;\n"
        "places = tract_core_range(0, twice, 1);\ny = reshape(add(x, row), shape = [length, 2, 2]);",
        "tract",
    )
    lowered = lower(analysis)
    constants, extents = known_ahead(lowered)
    assert (sorted(names(constants)), sorted(names(extents))) == (["row", "w"], ["length", "shape", "twice"])
    last = lowered.steps[-1]
    assert (names(last.operands), names(last.attribute_sources)) == (["y/add"], ["length"])
    assert list(map(show, last.arguments["shape"])) == ["S", "2", "2"]


def test_a_variable_that_is_updated_is_no_constant():
    text = "x = external(shape = [2]);\nv = variable(shape = [2], label = 'v');\nt = neg(v);\ny = update(v, t + x);"
    assert not known_ahead(lower(analysed(text))).constants


def test_the_arguments_in_graph_quant_are_evaluated():
    entry = '"y": linear_quantize(min = -1.0, max = 1.0 / 4.0, bits = 8);'
    lowered = lower(analysed("x = external(shape = [2]);\ny = neg(x);", quant=entry))
    assert lowered.quantisers == {"y": ("linear_quantize", {"min": -1.0, "max": 0.25, "bits": 8})}


def spelt_out(lowered):
    def spelt(value):
        return value if value is None else repr(with_tensors(value, TensorRef, lambda tensor: tensor.name))

    return [
        step._replace(
            arguments={name: spelt(value) for name, value in step.arguments.items()},
            operands=names(step.operands),
            results=[(result.name, result.inferred) for result in step.results],
            weights=[label for label, _ in step.weights],
            attribute_sources=names(step.attribute_sources),
            within=step.path,
            body=None,
        )
        for step in lowered.steps
    ]


TEXTS = [
    (convolutional(300, symbolic=True), "khronos"),
    (language_model(100), "tract"),
    (whole_file("x = external(shape = [2, 4]);\ny = split(x, axis = 1, ratios = [1, 1]);", "tract"), "tract"),
    *((path.read_text(), "auto") for path in sorted(Path(__file__).parents[2].glob("examples/*/graph.nnef"))),
    *(
        (Writer(random.Random(seed), dialect).program(), dialect)
        for seed in range(30)
        for dialect in ("khronos", "tract")
    ),
]


def test_the_short_cut_for_plain_calls_gives_what_the_replay_gives(monkeypatch):
    quick = [spelt_out(lower(analyse_text(text, Settings(dialect=dialect)))) for text, dialect in TEXTS]
    monkeypatch.setattr(lowering, "plain_call", lambda *_: None)
    compared = 0
    for (text, dialect), expected in zip(TEXTS, quick, strict=True):
        replayed = spelt_out(lower(analyse_text(text, Settings(dialect=dialect))))
        # After an error the short cut can go on where the replay has no value to go on with.
        first_opaque = next((at for at, step in enumerate(expected) if step.failure), len(expected))
        assert replayed[:first_opaque] == expected[:first_opaque]
        compared += first_opaque
    assert compared > 400


def test_nothing_on_the_path_of_a_keystroke_builds_it(monkeypatch):
    monkeypatch.setattr(lowering, "_Lowering", lambda *_: pytest.fail("the graph was lowered"))
    at = marked(whole_file(NESTED.replace("y = outer(t)", "y = se$0lu(outer(t))")), target="tract")
    assert [found.code.name for found in at.analysis.diagnostics] == ["target-rejects"]
    assert hover(at.analysis, at.offset)
    assert inlay_hints(at.analysis, 0, len(at.text))
    assert complete(at.analysis, at.offset).items
