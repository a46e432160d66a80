"""The one list of what tract refuses in a model's text and files. Each entry is tried on tract, in both dialects."""

import numpy as np
import pytest

from nnef_lsp._container.arrays import encode
from tests.container.files import tar
from tests.export.conftest import peer  # noqa: F401
from tests.export.models import EXTENSIONS, TRACT, graph
from tests.export.peers import PeerError
from tests.tract.real_releases import checked, written

WEIGHTS = encode(np.ones((2, 3), np.float32))
VARIABLE = "y = x + w[2, 3]"
IDLE = "fragment f( a: tensor<scalar>{} ) -> ( c: tensor<scalar> ) {{ c = {}; }} y = neg(x)".format


def quantised(call, key='"t"'):
    return "t = add(x, 0.0); y = neg(x)", {"graph.quant": f"{key}: {call};\n"}


def by_zero_point(zero_point="0", scale="0.5", bits="8"):
    arguments = f"zero_point = {zero_point}, scale = {scale}, bits = {bits}, signed = true, symmetric = false"
    return f"zero_point_linear_quantize({arguments})"


REFUSED = {
    "name": ("info = neg(x); y = neg(info)", {}),
    "name in an idle fragment": (IDLE(", true_a: scalar", "a * true_a"), {}),
    "capital exponent": ("y = x * 1E3", {}),
    "long integer": ("y = slice(x, axes = [0], begin = [0], end = [30000000000000000000])", {}),
    "empty stride": ("y = slice(x, axes = [0], begin = [0], end = [1], stride = [])", {}),
    "empty shape": ("y = reshape(max_reduce(x, axes = [0, 1]), shape = [])", {}),
    "separable deconv": (
        "y = separable_deconv(reshape(x, shape = [1, 1, 6]), reshape(x, shape = [1, 1, 6]), w[1, 1, 1])",
        {"w.dat": encode(np.ones((1, 1, 1), np.float32))},
    ),
    "quote": (IDLE(', s: string = "it\'s"', "a"), {}),
    "form feed": ("y = \fneg(x)", {}),
    "nested default": (IDLE(", p: (integer, integer)[] = [(0, 0)]", "a"), {}),
    "nested array type": (IDLE(", p: integer[][]", "a"), {}),
    "two subscripts": (IDLE("", "[[a]][0][0]"), {}),
    "several results": (
        "fragment f( a: tensor<scalar> ) -> ( c: tensor<scalar> ) { m = moments(a, axes = [0]); c = a; } y = f(x)",
        {},
    ),
    "no body": (
        "fragment f( a: tensor<scalar> ) -> ( c: tensor<scalar> ); "
        + IDLE("", "a").replace(" f(", " g(")[:-6]
        + "f(x)",
        {},
    ),
    "label in another case": (VARIABLE, {"W.dat": WEIGHTS}),
    "stray file": (VARIABLE, {"w.dat": WEIGHTS, "old/notes.dat": "not a tensor"}),
    "four bits": quantised(by_zero_point(bits="4")),
    "by channel": quantised(by_zero_point(zero_point="[0, 0]", scale="[0.5, 0.25]")),
    "single quotes": quantised(by_zero_point(), key="'t'"),
    "other quantisation": quantised("logarithmic_quantize(max = 1.0, bits = 8)"),
}
ACCEPTED = {
    "name that is only assigned": ("info = neg(x); y = neg(x)", {}),
    "capital exponent in an idle fragment": (IDLE("", "a * 1E3"), {}),
    "flat default": (IDLE(", p: (integer, integer) = (0, 0), s: string[] = ['(']", "a"), {}),
    "unused tensor file": (VARIABLE, {"w.dat": WEIGHTS, "old.dat": WEIGHTS, ".hidden.dat": "not a tensor"}),
    "eight bits": quantised(by_zero_point(zero_point="-3", scale="1E-3")),
}
HEADS = pytest.mark.parametrize("head", [EXTENSIONS, TRACT], ids=["standard", "tract"])


def model(folder, case, head):
    body, files = (REFUSED | ACCEPTED)[case]
    text = graph((2, 3), body, head)
    if "W.dat" in files and (written(folder, text, files) / "w.dat").exists():
        pytest.skip("this file system ignores case")
    return written(folder, text, files)


def own_warnings(folder):
    return [each for each in checked(folder) if each.code.name == "refused-by-tract"]


@HEADS
@pytest.mark.parametrize("case", REFUSED | ACCEPTED)
def test_the_list_is_true_in_both_dialects(tract, tmp_path, case, head):
    tract.assert_agrees(model(tmp_path, case, head), case in REFUSED)


@pytest.mark.parametrize("case", REFUSED)
def test_both_dialects_get_one_message_and_only_tracts_own_needs_no_target(tmp_path, case):
    standard, own = (model(tmp_path / name, case, head) for name, head in (("a", EXTENSIONS), ("b", TRACT)))
    [warning] = own_warnings(own)
    assert warning.severity == "warning"
    assert warning.message.removeprefix("in `f`, ") in [each.message for each in checked(standard, "tract")]
    assert [each for each in checked(standard) if "tract" in each.message] == []


@HEADS
def test_a_byte_order_mark_is_refused(tract, tmp_path, head):
    tract.assert_agrees(written(tmp_path, "\ufeff" + graph((2,), "y = neg(x)", head)), True)


def test_the_files_of_an_archive_are_judged_too(tmp_path):
    text = "\ufeff" + graph((2, 3), VARIABLE, TRACT)
    (tmp_path / "m.nnef.tar").write_bytes(tar({"graph.nnef": text.encode(), "W.dat": WEIGHTS, "notes.dat": b"text"}))
    assert len(own_warnings(tmp_path / "m.nnef.tar")) == 3


def test_a_broken_file_of_a_variable_is_reported_once(tmp_path):
    folder = written(tmp_path, graph((2, 3), VARIABLE, TRACT), {"w.dat": WEIGHTS[:-1]})
    assert [each.code.name for each in checked(folder)] == ["broken-tensor-file"]


def test_many_repeats_are_folded(tmp_path):
    body = "info = neg(x);" + "".join(f"a{at} = neg(info);" for at in range(9)) + "y = neg(x)"
    [warning] = own_warnings(written(tmp_path, graph((2,), body, TRACT)))
    assert warning.message.endswith("(and 8 more like it)")


@pytest.mark.parametrize(("integer", "read"), [("3000000000", 3e9), ("[3000000000]", 3e9 - 2**32)])
def test_tract_wraps_an_integer_only_in_an_array(tmp_path, peer, integer, read):  # noqa: F811
    folder = written(tmp_path, graph((1,), f"y = tract_core_cast({integer}, to = 'f64')", TRACT))
    assert peer.ask("run_tract", folder, [[np.zeros(1, np.float32)]])[0][0] == read
    assert [each.code.name for each in checked(folder)] == ([] if read == 3e9 else ["ignored-by-tract"])


@pytest.mark.parametrize("fault", ["byte order mark", "label in another case"])
def test_the_khronos_tools_refuse_these_files_too(tmp_path, peer, fault):  # noqa: F811
    if fault in REFUSED:
        model(tmp_path, fault, EXTENSIONS)
    else:
        written(tmp_path, "\ufeff" + graph((2,), "y = neg(x)"))
    [warning] = checked(tmp_path, "khronos")
    assert fault in warning.message
    with pytest.raises(PeerError):
        peer.ask("load_khronos", tmp_path)
