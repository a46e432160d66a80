"""Fixes for exports that were traced at one size, with tract as the judge of the result."""

import json
import re
import struct
import subprocess
import sys

import numpy as np
import pytest

from nnef_lsp._dims import show_shape, symbol
from nnef_lsp._ide.fixes.alignment import align
from tests.ide.acting import after, faults, mended, titles
from tests.ide.marked import KHRONOS, TRACT, graph, marked

B, S = symbol("B"), symbol("S")
WHOLE = "Make the traced sizes"


@pytest.mark.parametrize(
    ("source", "target", "sizes", "expected"),
    [
        ((B, 8, S), (2, 8, 7), {}, "[B, 8, S]"),
        ((B, 8, S), (8, 8, 8), {}, "[B, 8, S]"),
        ((B, 6), (24,), {}, "[6*B]"),
        ((B, S, 64), (2, 7, 4, 16), {}, "[B, S, 4, 16]"),
        ((B, S, 64), (1, 7, 4, 16), {}, "[B, S, 4, 16]"),
        ((B, S, 4, 16), (14, 64), {}, "[B*S, 64]"),
        ((B * S, 64), (2, 7, 64), {B: 2, S: 7}, "[B, S, 64]"),
        ((S, 64), (1, 7, 64), {}, "[1, S, 64]"),
        ((B, 512, 1, 1), (1, -1), {B: 1}, "[B, -1]"),
        ((B, 4, (S + 1) // 2), (B, 20), {S: 9}, "[B, 4*((S + 1) // 2)]"),
        ((B, 6), (25,), {}, None),
        ((B, 8), (3, 8), {B: 2}, None),
        ((B, S), (B, -1, 2), {}, None),
    ],
)
def test_alignment(source, target, sizes, expected):
    found = align(source, target, sizes)
    assert (found and show_shape(found.extents)) == expected


def test_a_standard_file_gets_zeros_and_a_minus_one():
    body = "x = external(shape = [1, 4, 6]);  #: [N, 4, L]\nt = reshape(x, shape = {});\ny = reshape(t, shape = {});"
    fixed = after(graph(body.format("$0[1, 2, 2, 6]", "[1, 4, 6]")), WHOLE)
    assert fixed == graph(body.format("[0, 2, 2, -1]", "[0, 4, -1]"))
    assert faults(fixed) == []


def test_a_traced_batch_that_shows_only_further_down():
    body = """
        x = external(shape = [1, 4, 1, 1]);  #: [N, 4, 1, 1]
        w = variable(shape = [2, 4], label = 'w');
        flat = reshape(x, shape = [{}, -1]);
        y = {};
    """
    assert after(graph(body.format(1, "$0linear(flat, w)$1")), WHOLE) == graph(body.format(0, "linear(flat, w)"))


def test_tract_gets_formulas_where_zeros_and_a_minus_one_will_not_do():
    body = "x = external(shape = [B, 2, S, T]);\ny = reshape(x, shape = {});"
    assert after(graph(body.format("$0[6, 5, 7]"), TRACT), WHOLE) == graph(body.format("[2*B, S, T]"), TRACT)


def test_a_traced_size_in_a_body():
    fragment = "fragment heads(a: tensor<scalar>) -> (b: tensor<scalar>) {{ b = reshape(a, shape = [{}, 2, 3]); }}\n"
    body = "x = external(shape = [4, 6]);  #: [N, 6]\ny = {};"
    fixed = after(graph(body.format("$0heads(x)$1"), KHRONOS + fragment.format(4)), WHOLE)
    assert fixed == graph(body.format("heads(x)"), KHRONOS + fragment.format(0))


def test_an_argument_that_is_also_a_number_in_the_body_does_not_become_zero():
    fragment = (
        "fragment f(a: tensor<scalar>, n: integer) -> (b: tensor<scalar>) {{ b = reshape(a, shape = [n, 6]){}; }}\n"
    )
    body = "x = external(shape = [4, 6]);  #: [N, 6]\ny = $0f(x, n = 4)$1;"
    assert "n = 0" in after(graph(body, KHRONOS + fragment.format("")), WHOLE)
    assert "n = 4" in after(graph(body, KHRONOS + fragment.format(" / scalar(n)")), WHOLE)


def test_a_wrong_count_without_symbols_is_no_traced_size():
    assert titles(graph("x = external(shape = [2, 6]);\ny = reshape(x, shape = $0[3, 6]);")) == []


def test_a_rewritten_input_keeps_the_meaning_of_every_use(tmp_path):
    above = TRACT + "extension tract_symbol S;\nextension tract_assert {} <= {};\nextension tract_assert 2*{} >= 2;\n"
    body = "x = external(shape = [{0}]);\nt = pad(x, padding = [(0, 3)]);  #: [{0} + 3]\ny = {1};"
    call = "reshape(t, shape = [-1, 4])"
    fixed = after(graph(body.format("S", f"$0{call}$1"), above.format("S / 2", 64, "S")), "Write `S` as `4*S + 1`")
    assert fixed == graph(body.format("4*S + 1", call), above.format("S", 32, "(4*S + 1)"))
    assert [each.shape for each in run_in_tract(tmp_path, fixed, [[5], [13]])] == [(2, 4), (4, 4)]


def test_two_symbols_that_have_to_be_equal_become_one():
    body = "x = external(shape = [S, 2]);\nz = external(shape = [{}, 2]);\ny = {};"
    call, header = "concat([x, z], axis = 1)", "graph g(x, z) -> (y)"
    fixed = after(graph(body.format("T", f"$0{call}$1"), TRACT, header), "Write `T` as `S`")
    assert fixed == graph(body.format("S", call), TRACT, header)


CENTRED = graph(
    """
    x = external(shape = [B, 4, S]);
    traced = reshape(x, shape = [2, 4, 5]);
    centred = centre(traced, parts = 2, rows = 2, width = 4);
    y = reshape(centred, shape = [2, 4, 5]);
    """,
    TRACT
    + """extension tract_symbol B;
extension tract_symbol S;
fragment centre(a: tensor<scalar>, parts: integer, rows: integer, width: integer) -> (b: tensor<scalar>)
{
    parted = reshape(a, shape = [rows, parts, -1]);
    b = reshape(parted - mean_reduce(parted, axes = [2]), shape = [rows, width, -1]);
}
""",
)
HOURGLASS = graph(
    """
    x = external(shape = [1, 1, H, W]);
    down = variable<scalar>(shape = [1, 1, 2, 2], label = 'down');
    up = variable<scalar>(shape = [1, 2, 2, 2], label = 'up');
    half = conv(x, down, stride = [2, 2], padding = [(0, 0), (0, 0)]);
    quarter = conv(half, down, stride = [2, 2], padding = [(0, 0), (0, 0)]);
    doubled = deconv(quarter, down, stride = [2, 2], padding = [(0, 0), (0, 0)]);
    joined = concat([half, doubled], axis = 1);
    whole = deconv(joined, up, stride = [2, 2], padding = [(0, 0), (0, 0)]);
    y = concat([x, whole], axis = 1);
    """,
    TRACT + "extension tract_symbol H;\nextension tract_symbol W;\n",
)
RUN = """
import json, sys, numpy, tract
model = tract.nnef().load(sys.argv[1]).into_runnable()
inputs = [numpy.arange(numpy.prod(shape), dtype="f4").reshape(shape) for shape in json.loads(sys.argv[2])]
print(json.dumps([model.run([each])[0].to_numpy().tolist() for each in inputs]))
"""


def run_in_tract(folder, text, shapes):
    """None if tract refuses. All weights are 1."""
    pytest.importorskip("tract")
    (folder / "graph.nnef").write_text(text)
    for shape, label in re.findall(r"shape = (\[[\d, ]+\]), label = '(\w+)'", text):
        data = np.ones(json.loads(shape), "f4")
        header = struct.pack("<4sII4I16xI", b"\x4e\xef\x01\x00", data.nbytes, 4, *data.shape, 32)
        (folder / f"{label}.dat").write_bytes(header.ljust(128, b"\0") + data.tobytes())
    done = subprocess.run([sys.executable, "-c", RUN, folder, json.dumps(shapes)], capture_output=True, check=False)
    return None if done.returncode else [np.array(each) for each in json.loads(done.stdout)]


def test_one_fix_mends_a_traced_normalisation():
    fixed, steps = mended(CENTRED)
    assert steps == 1
    assert fixed == CENTRED.replace("[2, 4, 5]", "[0, 4, 0]").replace("rows = 2", "rows = B")


def test_tract_runs_the_mended_normalisation(tmp_path):
    shapes = [[2, 4, 5], [3, 4, 7]]
    assert run_in_tract(tmp_path, CENTRED, shapes[:1]) is None
    for shape, result in zip(shapes, run_in_tract(tmp_path, mended(CENTRED)[0], shapes), strict=True):
        parted = np.arange(np.prod(shape)).reshape(shape[0], 2, -1)
        np.testing.assert_allclose(result, (parted - parted.mean(2, keepdims=True)).reshape(shape), atol=1e-4)


def test_one_fix_mends_skip_connections():
    fixed, steps = mended(HOURGLASS)
    assert steps == 1
    assert show_shape(marked(fixed).analysis.tensor("y").shape) == "[1, 2, 4*H, 4*W]"


def test_tract_runs_the_mended_skip_connections(tmp_path):
    shapes = [[1, 1, 4, 8], [1, 1, 12, 4]]
    assert run_in_tract(tmp_path, HOURGLASS, shapes[:1]) is None
    assert [each.shape for each in run_in_tract(tmp_path, mended(HOURGLASS)[0], shapes)] == [
        (1, 2, 4, 8),
        (1, 2, 12, 4),
    ]
