"""Slices whose clamps tract keeps unless the file asserts a least size. The real releases confirm each case."""

import pytest

from nnef_lsp._analysis import Analyzer
from nnef_lsp._ops.releases import RELEASES, before, since
from nnef_lsp._syntax.document import Document
from tests.export.models import command
from tests.tract.real_releases import checked, written

OLDER, NEWER = before("0.23"), since("0.23")
FIRST = "slice(x, axes = [0], begin = [0], end = [min(S, 1)])"
LAST = "slice(x, axes = [0], begin = [max(S - 1, 0)], end = [S])"
SECOND = "slice(x, axes = [0], begin = [min(S, 1)], end = [min(S, 2)])"
REST = "slice(x, axes = [0], begin = [min(S, 1)], end = [S])"
PLAIN_FIRST = "slice(x, axes = [0], begin = [0], end = [1])"
OWN_LENGTH = "squeeze(slice(tract_core_shape_of(c), axes = [0], begin = [0], end = [1]), axes = [0])"
SQUEEZE = "squeeze(c, axes = [0])"
EXPAND = f"reshape(tile(c, repeats = [tract_core_cast(div(S, {OWN_LENGTH}), to = 'tdim'), 1]), shape = [S, 8])"


def model(cut, reader, assertions=()):
    extensions = ["tract_registry tract_core", "tract_symbol S", *(f"tract_assert {each}" for each in assertions)]
    head = "".join(f"extension {each};\n" for each in extensions)
    body = f"x = tract_core_external(shape = [S, 8], datum_type = 'f32');\nc = {cut};\ny = {reader};"
    return f"version 1.0;\n{head}graph g( x ) -> ( y )\n{{\n{body}\n}}\n"


CASES = {
    "squeeze": (model(FIRST, SQUEEZE), RELEASES),
    "squeeze of the last": (model(LAST, SQUEEZE), RELEASES),
    "squeeze further down": (model(f"relu({FIRST})", SQUEEZE), RELEASES),
    "reshape": (model(FIRST, "reshape(c, shape = [2, 4])"), RELEASES),
    "reshape of the rest": (model(REST, "reshape(c, shape = [S - 1, 2, 4])"), RELEASES),
    "concat": (model(FIRST, "concat([c, sum_reduce(x, axes = [0])], axis = 1)"), RELEASES),
    "expand": (model(FIRST, EXPAND), RELEASES),
    "too weak an assertion": (model(SECOND, SQUEEZE, ["S >= 1"]), RELEASES),
    "plain bounds": (model(PLAIN_FIRST, SQUEEZE), OLDER),
    "plain beside clamped bounds": (model(FIRST, f"concat([c, {PLAIN_FIRST}], axis = 1)"), NEWER),
    "asserted": (model(FIRST, SQUEEZE, ["S >= 1"]), ()),
    "fixed in each scenario": (model(FIRST, SQUEEZE, ["short: S == 1", "long: S == 7"]), ()),
    "broadcast": (model(FIRST, "add(c, x)"), ()),
    "reduced": (model(f"sum_reduce({FIRST}, axes = [0])", SQUEEZE), ()),
    "concat with itself": (model(FIRST, "concat([c, c], axis = 1)"), ()),
    "reshape to what is left": (model(FIRST, "reshape(c, shape = [-1, 8])"), ()),
    "reshape to its own length": (model(FIRST, f"reshape(c, shape = [{OWN_LENGTH}, 2, 4])"), ()),
}


@pytest.mark.parametrize("case", CASES)
def test_a_release_refuses_what_we_say(tract, tmp_path, case):
    text, releases = CASES[case]
    tract.assert_agrees(written(tmp_path, text), tract.name in releases)


@pytest.mark.parametrize("case", [name for name, (_, releases) in CASES.items() if releases])
def test_the_fix_and_the_export_each_make_it_run(tract, tmp_path, case):
    source, target = written(tmp_path / "source", CASES[case][0]), f"tract@{tract.name}"
    assert command("export", source, "--target", target, "-o", tmp_path / "out")[0] == 0
    assert command("check", source, "--target", target, "--fix")[0] == 0
    assert (tract.refusal(tmp_path / "out"), tract.refusal(source)) == (None, None)


def test_the_warning_names_the_assertion_that_this_call_needs(tmp_path):
    text = model(SECOND, SQUEEZE).replace("graph g", "#: assume S >= 5\ngraph g")
    [found] = checked(written(tmp_path, text))
    assert (found.code.name, found.severity) == ("refused-by-tract", "warning")
    assert found.message.startswith("tract cannot load this without `extension tract_assert S >= 2;`")


def test_what_only_older_releases_refuse_needs_a_target(tmp_path):
    folder = written(tmp_path, model(PLAIN_FIRST, SQUEEZE))
    assert checked(folder) == []
    assert [found.code.name for found in checked(folder, "tract")] == ["needs-newer-tract"]


def test_the_warning_follows_edits():
    analyzer = Analyzer()
    texts = [model(FIRST, SQUEEZE), model(FIRST, "relu(c)"), model(FIRST, SQUEEZE), model(FIRST, SQUEEZE, ["S >= 1"])]
    assert [len(analyzer.analyse(Document.parse(text)).diagnostics) for text in texts] == [1, 0, 1, 0]
