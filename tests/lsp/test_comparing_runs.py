"""Runs against a file of arrays, against tract and in a lower precision, over standard input and output."""

import os
import time
from pathlib import Path

import numpy as np
import pytest

from tests.lsp.client import SECONDS, Client, Refused, codes

CHAIN = """\
version 1.0;

graph net( x ) -> ( y )
{
    x = external(shape = [2, 4]);
    a = tanh(x);
    b = mul(a, 2.0);
    y = neg(b);
}
"""
X = np.linspace(-1, 1, 8, dtype="f4").reshape(2, 4)


def open_saved(client, uri, folder, text):
    (folder / "graph.nnef").write_text(text)
    client.open(uri, text)


def test_a_run_in_f16_shows_in_diagnostics_hover_and_the_graph(client, uri):
    client.open(uri, CHAIN.replace("2.0", "1000000.0"))
    result = client.command("run", uri=uri, precision="f16")
    assert result["summary"].startswith("In `f16`, the output differs from `f32`")
    assert "Keeping 1 block in `f32`" in result["summary"]
    [found] = client.diagnostics(uri, bool)
    assert (found["code"], found["range"]["start"]["line"]) == ("new-infinity", 6)
    assert "Relative error 0.000" in client.hover(uri, "|a = ")
    picture = client.request("nnef/blockGraph", {"uri": uri})
    errors = {node["label"]: node["error"] for node in picture["nodes"]}
    assert 0 < errors["a"] < 0.001 < 1 < errors["b"]
    assert [picture["nodes"][fault["node"]]["label"] for fault in picture["faults"]] == ["b"]
    assert codes(client.replace(uri, "1000000.0", "2.0")) == []
    assert not any("error" in node for node in client.request("nnef/blockGraph", {"uri": uri})["nodes"])


def test_a_run_against_arrays_names_the_statement(client, uri, tmp_path):
    np.savez(tmp_path / "io.npz", x=X, a=np.tanh(X), b=np.tanh(X) * 2.5, y=np.tanh(X) * -2.5)
    client.open(uri, CHAIN)
    assert not client.command("run", uri=uri, expect=str(tmp_path / "io.npz"))["ok"]
    [found] = client.diagnostics(uri, bool)
    assert (found["code"], found["range"]["start"]["line"]) == ("unexpected-values", 6)
    assert "Relative error 0.2 against the array `b`" in client.hover(uri, "|b = ").replace("\\", "")
    assert client.command("run", uri=uri, expect=str(tmp_path / "io.npz"), rtol=0.3)["ok"]


def test_a_run_against_tract_takes_the_unsaved_text_and_no_python_from_a_file_or_the_command(client, uri, tmp_path):
    pytest.importorskip("tract")
    missing = str(tmp_path / "python")
    (tmp_path / "nnef-lsp.toml").write_text(f"python = '{missing}'\n")
    open_saved(client, uri, tmp_path, CHAIN)
    client.replace(uri, "mul(a, 2.0)", "elu(a, alpha = 2.0)")
    assert not client.command("run", uri=uri, against="tract", python=missing)["ok"]
    [found] = client.diagnostics(uri, lambda items: "runtime-differs" in codes(items))
    assert found["range"]["start"]["line"] == 6
    assert " in tract" in client.hover(uri, "|b = ")


@pytest.mark.parametrize(
    "options",
    [
        {"expect": "io.npz"},
        {"rtol": "1"},
        {"precision": "f8"},
        {"against": []},
        {"against": "tract", "precision": "f16"},
    ],
)
def test_bad_options_are_refused(client, uri, options):
    client.open(uri, CHAIN)
    with pytest.raises(Refused, match=f"^`{next(iter(options))}` "):
        client.command("run", uri=uri, **options)


@pytest.mark.skipif(os.name != "posix", reason="needs a shell")
def test_the_setting_chooses_the_python_and_cancelling_leaves_nothing(uri, tmp_path):
    python, told = tmp_path / "python", tmp_path / "told"
    # It tells its folder, and ends with its input, as the real child does.
    python.write_text(f"#!/bin/sh\npwd > '{told}.new' && mv '{told}.new' '{told}'\ncat\n")
    python.chmod(0o755)
    with Client() as client:
        client.initialize(initializationOptions={"python": "python"})
        open_saved(client, uri, tmp_path, CHAIN)
        with pytest.raises(Refused, match="absolute path"):
            client.command("run", uri=uri, against="tract")
        client.notify("workspace/didChangeConfiguration", {"settings": {"nnef": {"python": str(python)}}})
        params = {"command": "nnef.server.run", "arguments": [{"uri": uri, "against": "tract"}], "workDoneToken": "bar"}
        client.send(question := client.question("workspace/executeCommand", params))
        deadline = time.monotonic() + SECONDS
        while not told.exists():
            assert time.monotonic() < deadline
            time.sleep(0.02)
        client.notify("window/workDoneProgress/cancel", {"token": "bar"})
        assert client.answer(question)["summary"] == "The run was cancelled."
        assert not Path(told.read_text().strip()).exists()
