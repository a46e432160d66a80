"""`nnef-lsp stream`, and the setting `stream` in `check`."""

import json
from pathlib import Path

import pytest

from tests.insight.signals import conv, scan, signal_model

STANDARD = """version 1.0;
graph g(x) -> (y) {{
    x = external(shape = [1, 2, 24]);{}
    y = pad(x, padding = [(0, 0), (0, 0), (2, 0)], border = 'reflect');
}}
"""


def test_json_has_the_reach_of_each_tensor(cli):
    signal_model(Path("m"), f"y = {conv('x', 4, (1, 0), stride=2)};", batch="N")
    done = cli("stream", "m", "--output-format", "json")
    found = json.loads(done.out)
    assert (done.status, found["symbol"], found["streams"], found["pulse_multiple"]) == (0, "S", True, 2)
    assert found["tensors"]["y"] == {"axis": 2, "step": "2", "behind": 1, "ahead": 2, "delay": 1}
    assert set(found["tensors"]["w4"].values()) == {None}


def test_what_tract_cannot_run_at_all_is_shown_too(cli):
    signal_model(Path("m"), "idle = tanh(x); y = slice(x, axes = [2], begin = [1], end = [2147483647]);")
    found = json.loads(cli("stream", "m", "--output-format", "json").out)
    assert [each["code"] for each in found["diagnostics"]] == ["fragile-slice"]


def test_it_says_how_to_name_time(cli):
    Path("graph.nnef").write_text(STANDARD.format(""))
    done = cli("stream", "graph.nnef")
    assert done.status == 2
    assert "--shape 'x=[1,2,S]'" in done.err
    assert cli("stream", "graph.nnef", "--shape", "x=[1,2,S]").status == 0
    signal_model(Path("m"), "y = tanh(x);", batch="N")
    assert "`N`, `S` could be time; name it with `--symbol`" in cli("stream", "m").err
    assert "no input has the symbol `T`" in cli("stream", "m", "--symbol", "T").err


def test_a_size_for_time_is_named_as_the_reason_that_there_is_no_symbol(cli):
    signal_model(Path("m"), "y = tanh(x);")
    assert "a size has been given to `S`" in cli("stream", "m", "--set", "S=100").err


def test_a_symbol_along_which_nothing_reads_may_be_a_batch(cli):
    signal_model(Path("m"), f"y = {conv('x', 3)};", batch="N")
    assert "along N, so it may be a batch" in cli("stream", "m", "--set", "S=8").out
    assert "batch" not in cli("stream", "m").out


def test_a_model_that_reads_only_the_start_is_given_no_pulse(cli):
    signal_model(Path("m"), "y = slice(x, axes = [2], begin = [0], end = [7]);")
    assert cli("stream", "m").out.endswith("no output has frames: the model reads nothing after input frame 6.\n")


def test_a_pulsed_model_is_refused(cli):
    signal_model(Path("m"), "y = tract_pulse_delay(x, axis = 2, delay = 0, overlap = 2);")
    graph = Path("m/graph.nnef")
    graph.write_text(graph.read_text().replace("tract_transformers", "tract_pulse"))
    done = cli("stream", "m")
    assert (done.status, "already pulsed" in done.err) == (2, True)


def test_tracts_unit_of_a_pulse_is_explained(cli):
    signal_model(Path("m"), "y = tanh(x);")
    assert "in units of S, each of 4 frames, and its shortest is 1." in cli("stream", "m", "--shape", "x=[1,2,4*S]").out


def test_the_last_state_of_a_scan_is_not_called_a_normalisation(cli):
    both = scan("x").replace("[('next', 'full', 2, 1)]", "[('next', 'full', 2, 1), ('next', 'last', 2, 1)]")
    signal_model(Path("m"), f"a, b = {both}; y = mul(a, b);")
    assert "gives its last state" in cli("stream", "m").out


def test_a_standard_file_hears_of_tract_only_under_the_target(cli):
    Path("graph.nnef").write_text(STANDARD.format("  #: [1, 2, S]"))
    assert "tract" not in cli("stream", "graph.nnef").out
    assert "cannot pulse reflected padding" in cli("stream", "graph.nnef", "--target", "tract").out


def test_a_model_with_an_error_is_not_said_to_stream(cli):
    signal_model(Path("m"), "y = tahn(x);")
    done = cli("stream", "m", "--output-format", "json")
    assert (done.status, json.loads(done.out)["streams"]) == (1, None)
    assert cli("stream", "m").out.splitlines()[-1].split()[:2] == ["y", "unknown"]


def test_check_reports_blockers_only_under_the_setting_and_a_run_never_does(cli):
    signal_model(Path("m"), "y = softmax(x, axes = [2]);")
    assert cli("check", "m").status == 0
    Path("nnef-lsp.toml").write_text('stream = "S"')
    done = cli("check", "m")
    assert done.status == 1
    assert "error[not-streamable]" in done.out
    assert "warning[target-differs]" in done.out
    assert cli("run", "m").status == 0
    signal_model(Path("m"), "y = softmax(x, axes = [2]);  #: ignore not-streamable".replace(";  ", ";\t"))
    assert "not-streamable" not in cli("check", "m", "--output-format", "concise").out


@pytest.mark.parametrize(
    ("shape", "stride", "condition"),
    [("[1,2,S]", 1, "S == 24"), ("[1,2,S]", 2, "S >= 23 and S <= 24"), ("[N,2,S]", 1, "N*S == 24")],
)
def test_a_length_that_was_traced_is_named_and_not_said_to_stream(cli, shape, stride, condition):
    Path("graph.nnef").write_text(f"""version 1.0;
graph g(x) -> (y) {{
    x = external(shape = [1, 2, 24]);
    a = max_pool(x, size = [1, 1, 1], stride = [1, 1, {stride}]);
    y = reshape(a, shape = [1, 2, 1, {24 // stride}]);
}}
""")
    found = json.loads(cli("stream", "graph.nnef", f"--shape=x={shape}", "--symbol=S", "--output-format=json").out)
    [note] = found["diagnostics"]
    assert (found["streams"], note["code"], note["line"]) == (None, "unproved-stream", 5)
    assert note["message"] == f"the graph fits only if {condition}, but a stream has no fixed length"


def test_a_pulse_along_a_symbol_that_only_an_option_names_needs_an_export(cli):
    Path("graph.nnef").write_text(STANDARD.format(""))
    done = cli("run", "graph.nnef", "--dialect=tract", "--shape=x=[1,2,S]", "--against=tract", "--pulse=4")
    assert done.status == 2
    assert "the file does not declare `S`; run what `nnef-lsp export --target tract` writes" in done.err
