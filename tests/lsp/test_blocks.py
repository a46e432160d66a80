"""Blocks over the protocol. Where the search for them is held at a gate, nothing depends on the machine's speed."""

import sys
import time

import pytest

import nnef_lsp
from tests.lsp.client import RICH, SECONDS, Client, Refused
from tests.lsp.models import decoder

LARGE = decoder(150)
AFTER_AN_EDIT = ("documentSymbol", "foldingRange", "codeLens")
# Each search for blocks adds a line to a log, and waits until the gate is open or the search is stopped.
SERVER = """
import pathlib, sys, time
from nnef_lsp._dims import checkpoint
from nnef_lsp._ide import block_map
from nnef_lsp._lsp import main

folder, blocks_of = pathlib.Path(sys.argv[1]), block_map.blocks_of

def held(graph):
    with (folder / "searches").open("a") as log:
        log.write("begun\\n")
    while not (folder / "open").exists():
        checkpoint()
        time.sleep(0.01)
    return blocks_of(graph)

block_map.blocks_of = held
main.serve()
"""


def test_keys_and_hovers_do_not_wait_for_the_blocks_and_no_answer_is_stale(uri, tmp_path_factory):
    folder = tmp_path_factory.mktemp("gate")
    (log := folder / "searches").touch()

    def ask_during_search(number):
        questions = [client.question(f"textDocument/{each}", {"textDocument": {"uri": uri}}) for each in AFTER_AN_EDIT]
        client.send(*questions)
        await_search(number)
        return questions

    def await_search(number):
        deadline = time.monotonic() + SECONDS
        while len(log.read_text().split()) < number:
            assert time.monotonic() < deadline
            time.sleep(0.01)

    with Client((sys.executable, "-c", SERVER, str(folder))) as client:
        folding = {"foldingRange": {"foldingRange": {"collapsedText": True}}}
        client.initialize(RICH | {"textDocument": RICH["textDocument"] | folding}).open(uri, LARGE)
        overtaken = ask_during_search(1)
        assert "module" not in client.hover(uri, "|p1 =")
        assert client.ask("semanticTokens/range", uri, range=client.span(uri, 0, 500))["data"]
        assert client.replace(uri, "graph g", "\n\ngraph g") == []
        for question in overtaken:
            with pytest.raises(Refused, match="has changed"):
                client.answer(question)

        questions = ask_during_search(2)
        # A setting stops the search too, but an editor would not ask for the outline again.
        client.command("configure", uri=uri, sizes={"S": 2})
        await_search(3)
        (folder / "open").touch()
        symbols, folds, lenses = map(client.answer, questions)
        layers = symbols[-1]["children"][-1]
        assert (layers["name"], layers["detail"], layers["range"]["start"]["line"]) == ("layers", "[2, 8]", 7)
        assert folds[1] == {"startLine": 7, "endLine": 1056, "collapsedText": "layers"}
        assert next(each for each in lenses if "layers:" in each["command"]["title"])["range"]["start"]["line"] == 7
        assert "In the module `layers.1.proj`" in client.hover(uri, "|p1 =")
        assert len(log.read_text().split()) == 3, "all requests for one version share a search"
        assert client.log == ""


def test_hover_names_the_module_for_a_client_that_asks_for_nothing_else(client, uri):
    client.open(uri, LARGE)
    deadline = time.monotonic() + SECONDS
    while "In the module `layers.9.out`" not in client.hover(uri, "|x10 ="):
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_a_hover_that_comes_together_with_an_edit_names_the_module_in_a_small_file(uri):
    patient = "from nnef_lsp._lsp import assistance, main; assistance._SECONDS_FOR_BLOCKS = 60; main.serve()"
    with Client((sys.executable, "-c", patient)) as client:
        client.initialize().open(uri, decoder(50))
        client.hover(uri, "|p1 =")
        edit = client.change(uri, 0, 0, "\n")
        client.send(edit, question := client.question("textDocument/hover", client.at(uri, "|p1 =")))
        assert "In the module `layers.1.proj`" in client.answer(question)["contents"]["value"]


def test_a_client_without_nested_symbols_gets_the_blocks_as_containers(bare_client, uri):
    bare_client.open(uri, decoder(2))
    containers = {each["name"]: each["containerName"] for each in bare_client.ask("documentSymbol", uri)}
    assert [containers[name] for name in ("layers", "layers.1", "r1", "x2")] == ["g", "layers", "layers.1", "out"]
    folds = bare_client.ask("foldingRange", uri)
    assert {"startLine": 7, "endLine": 8, "kind": "region"} in folds


def test_extents_are_faded_by_a_token_and_draw_no_diagnostic(client, uri):
    text = decoder(1)
    assert client.open(uri, text) == []
    line = "shape0 = tract_core_shape_of(p0);"
    found = client.ask("semanticTokens/range", uri, range=client.span(uri, text.index(line), text.index(line) + 9))
    legend = client.capabilities["semanticTokensProvider"]["legend"]["tokenTypes"]
    assert found["data"] == [7, 4, len(line), legend.index("comment"), 0]


@pytest.mark.parametrize("depth", [None, 1])
def test_the_summary_is_that_of_the_buffer(client, uri, tmp_path, depth):
    client.open(uri, decoder(2))
    client.replace(uri, "[S, 8]", "[5, 8]")
    (saved := tmp_path / "copy.nnef").write_text(client.texts[uri])
    assert client.command("summary", uri=uri, depth=depth) == {"text": str(nnef_lsp.load(saved).summary(depth=depth))}


def test_a_summary_needs_a_graph_and_a_sound_depth(client, uri):
    client.open(uri, "version 1.0;")
    with pytest.raises(Refused, match="no graph"):
        client.command("summary", uri=uri)
    with pytest.raises(Refused, match="whole number"):
        client.command("summary", uri=uri, depth=0)
