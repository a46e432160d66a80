"""Whole diagnostics, as `nnef-lsp check` prints them.

A witness that z3 finds may change with z3's release, so each case here is plain enough for our own search to find it.
"""

import shlex
from pathlib import Path

import pytest

from nnef_lsp._codes import all_codes
from tests.ide.marked import KHRONOS, TRACT, graph

STANDARD = "version 1.0;\n"
CHECKED_CODES = {name: code for name, code in all_codes().items() if shlex.split(code.command)[0] == "check"}


@pytest.fixture
def transcript(cli):
    """Writes a model into an empty folder, and gives a command on it with all that the command prints."""

    def run(text, command="check", files=()):
        for name, content in (("graph.nnef", text), *files):
            Path(name).parent.mkdir(exist_ok=True)
            Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
        done = cli(*shlex.split(command))
        return f"$ nnef-lsp {command}\n{done.out}{done.err}[exit status {done.status}]"

    return run


@pytest.mark.parametrize("code", CHECKED_CODES.values(), ids=CHECKED_CODES)
def test_example(code, transcript, snapshot):
    text = code.example if code.example.startswith("version") else graph(code.example, STANDARD)
    printed = transcript(text, code.command, code.files)
    assert f"{code.severity}[{code.name}]" in printed
    assert printed == snapshot


def test_a_mismatch_points_to_where_each_extent_came_from(transcript, snapshot):
    body = """
        x = external(shape = [1, 3, 32, 32]);
        w = variable(shape = [16, 3, 3, 3], label = 'stem');
        stem = conv(x, w, stride = [2, 2]);
        skip = relu(stem);
        pooled = max_pool(skip, size = [1, 1, 2, 2], stride = [1, 1, 2, 2]);
        branch = sigmoid(pooled);
        y = add(skip, branch);
    """
    assert transcript(graph(body, STANDARD)) == snapshot


def test_a_filter_for_other_channels(transcript, snapshot):
    body = """
        x = external(shape = [1, 3, 32, 32]);
        w1 = variable(shape = [16, 3, 3, 3], label = 'w1');
        w2 = variable(shape = [32, 8, 3, 3], label = 'w2');
        first = conv(x, w1);
        active = relu(first);
        y = conv(active, w2);
    """
    assert transcript(graph(body, STANDARD)) == snapshot


def test_a_fault_two_fragments_deep(transcript, snapshot):
    fragments = """
fragment project( input: tensor<scalar>, weights: tensor<scalar> ) -> ( output: tensor<scalar> )
{
    output = matmul(input, weights);
}
fragment block( input: tensor<scalar>, weights: tensor<scalar> ) -> ( output: tensor<scalar> )
{
    hidden = project(input, weights);
    output = relu(hidden);
}
"""
    body = """
        x = external(shape = [4, 6]);
        w = variable(shape = [8, 6], label = 'w');
        y = block(x, w);
    """
    assert transcript(graph(body, KHRONOS + fragments)) == snapshot


SKIP_CONNECTION = """
    x = external(shape = [1, 4, 16, 16]);  #: [N, 4, H, W]
    down = max_pool(x, size = [1, 1, 2, 2], stride = [1, 1, 2, 2]);
    up = nearest_upsample(down, factor = [2, 2]);
    y = concat([x, up], axis = 1);
"""


def test_a_conditional_shape_gives_a_size_that_fails(transcript, snapshot):
    assert transcript(graph(SKIP_CONNECTION, STANDARD)) == snapshot


def test_a_given_size_turns_the_condition_into_a_mismatch(transcript, snapshot):
    assert transcript(graph(SKIP_CONNECTION, STANDARD), "check --set H=15 --set W=16") == snapshot


GATE = """
#: input: [N, C]
#: assume C % 2 == 0
#: output: [N, C / 2]
fragment gate( input: tensor<scalar> ) -> ( output: tensor<scalar> )
{
    [values, gates] = split(input, axis = 1, ratios = [1, 1]);
    output = values * sigmoid(gates);
}
"""


def test_a_call_that_breaks_a_contract(transcript, snapshot):
    body = "x = external(shape = [2, 8, 3]);\ny = gate(x);"
    assert transcript(graph(body, KHRONOS + GATE)) == snapshot


def test_a_call_that_meets_a_contract_for_some_sizes(transcript, snapshot):
    body = "x = external(shape = [2, 8]);  #: [B, D]\ny = gate(x);"
    assert transcript(graph(body, KHRONOS + GATE)) == snapshot


def test_a_body_that_breaks_its_contract(transcript, snapshot):
    fragment = GATE.replace("values * sigmoid(gates)", "concat([values, gates], axis = 1)")
    assert transcript(graph("x = external(shape = [2, 8]);\ny = gate(x);", KHRONOS + fragment)) == snapshot


def test_misspelt_names_get_suggestions(transcript, snapshot):
    body = """
        x = external(shape = [2, 3]);
        hidden = sigmod(x);
        scores = softmax(hiden, axes = [1]);
        y = leaky_relu(scores, alhpa = 0.1);
    """
    assert transcript(graph(body, STANDARD)) == snapshot


def test_each_syntax_error_costs_one_statement(transcript, snapshot):
    body = """
        x = external(shape = [2, 3]);
        a = relu(x)
        b = reshape(a, shape = [3, 2);
        c = add(a b);
        d = matmul(x, x);
        y = add_n([c, d]);
    """
    assert transcript(graph(body, STANDARD)) == snapshot


def test_a_long_line_is_cut_short(transcript, snapshot):
    values = ", ".join(["0.5"] * 60)
    body = f"x = external(shape = [60]);\nc = constant(value = [{values}], shape = [61]);\ny = add(x, c);"
    assert transcript(graph(body, STANDARD)) == snapshot


def test_a_fault_in_graph_quant(transcript, snapshot):
    text = graph("x = external(shape = [2, 3]);\ny = relu(x);", STANDARD)
    entry = '"y": logarithmic_quantize(max = 1.0, bits = 8);\n'
    assert transcript(text, files=[("graph.quant", entry + entry.replace(", bits = 8", ""))]) == snapshot


def test_tract_mismatch_of_symbols(transcript, snapshot):
    body = """
        x = tract_core_external(shape = [B, S, 64], datum_type = 'f32');
        past = tract_core_external(shape = [B, P, 64], datum_type = 'f32');
        keys = concat([past, x], axis = 1);
        y = add(keys, x);
    """
    above = TRACT + "extension tract_symbol B;\nextension tract_symbol S;\nextension tract_symbol P;\n"
    assert transcript(graph(body, above, "graph g(x, past) -> (y)")) == snapshot


def test_tract_needs_a_proof_that_a_reshape_fits(transcript, snapshot):
    body = "x = external(shape = [1, S]);\ny = reshape(x, shape = [1, S / 4, 4]);"
    assert transcript(graph(body, TRACT + "extension tract_symbol S;\n")) == snapshot


def test_tract_is_lenient_with_arguments_and_names(transcript, snapshot):
    body = """
        x = external(shape = [2, 3]);
        h = softmax(x, axes = [1], temperature = 2.0);
        h = tract_core_erf(x);
        y = tract_core_not_yet_known(h);
    """
    assert transcript(graph(body, TRACT)) == snapshot


def test_tract_element_types(transcript, snapshot):
    body = """
        x = tract_core_external(shape = [S, 8], datum_type = 'f16');
        extents = tract_core_shape_of(x);
        y = div(x, extents[0]);
    """
    assert transcript(graph(body, TRACT + "extension tract_symbol S;\n")) == snapshot


def test_target_tract(transcript, snapshot):
    body = """
        x = external(shape = [1, 4, 8, 8]);
        info = elu(x, alpha = 0.5);
        a = add_n([x, info]);
        b = add_n([a, x]);
        y = avg_pool(b, size = [1, 1, 3, 3], border = 'reflect');
    """
    assert transcript(graph(body, STANDARD), "check --target tract") == snapshot


def test_target_khronos(transcript, snapshot):
    body = """
        x = external(shape = [S, 8]);
        h = tract_core_erf(x);
        y = softmax(h, axes = [1]);
    """
    assert transcript(graph(body, TRACT + "extension tract_symbol S;\n"), "check --target khronos") == snapshot


@pytest.mark.parametrize("output_format", ["concise", "github", "json"])
def test_output_format(output_format, transcript, snapshot):
    text = graph(SKIP_CONNECTION.replace("[N, 4, H, W]", "[N, 4, H, 16]"), STANDARD)
    assert transcript(text, f"check --output-format {output_format}") == snapshot
