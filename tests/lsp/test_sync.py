"""The text, its columns, and the life of the connection."""

import random
import sys

import pytest

from tests.lsp.client import SECONDS, Client, Refused, codes
from tests.lsp.models import NET, chain

PIECES = [";", "(", ")", "\n", "'", "😀", "é", "#", "#: [N]", "x", "c", "2", ", ", "}", "\f", "\u2028", "z = neg(x);"]
FAULTY_HOVER = """
import nnef_lsp._ide.hover
nnef_lsp._ide.hover.hover = lambda *arguments: (print("noise"), 1 / 0)
from nnef_lsp._analysis import Analyzer
analyse = Analyzer.analyse
Analyzer.analyse = lambda self, document, *rest: 1 / 0 if "boom" in document.text else analyse(self, document, *rest)
from nnef_lsp._lsp.main import serve
serve()
"""


def check_columns(client, uri):
    text = NET.replace("'w');\n    c = conv(x,", "'😀é'); c = conv(xx,")
    assert client.capabilities["positionEncoding"] == client.encoding
    [found] = [item for item in client.open(uri, text) if item["code"] == "undefined-name"]
    assert found["range"] == client.span(uri, text.index("xx"), text.index("xx") + 2)
    assert "undefined-name" not in codes(client.replace(uri, "xx", "x"))
    assert "[N, 3, H, W]" in client.hover(uri, "conv(|x")
    line = column = 0
    names = []
    data = client.ask("semanticTokens/full", uri)["data"]
    for down, across, length in zip(data[::5], data[1::5], data[2::5], strict=True):
        line, column = line + down, across + column * (not down)
        span = {"start": {"line": line, "character": column}, "end": {"line": line, "character": column + length}}
        names.append(client.covered(client.texts[uri], span))
    assert "w variable shape label c conv x w padding stride y relu c" in " ".join(names)


def test_columns_after_an_emoji(client, bare_client, silent_client, uri):
    for each in (client, bare_client, silent_client):
        check_columns(each, uri)


@pytest.mark.parametrize("seed", range(4))
def test_any_series_of_edits_gives_what_reopening_gives(client, seed):
    chance = random.Random(seed)
    uri, fresh = "untitled:edited", "untitled:fresh"
    client.open(uri, NET)
    for _ in range(15):
        burst = []
        for _ in range(chance.randint(1, 3)):
            start = chance.randrange(len(client.texts[uri]) + 1)
            burst.append(client.change(uri, start, start + chance.choice([0, 0, 1, 3]), chance.choice(PIECES)))
        client.send(*burst)
        assert repr(client.diagnostics(uri)).replace(uri, fresh) == repr(client.open(fresh, client.texts[uri]))
        hints = [client.ask("inlayHint", each, range=client.whole(uri)) for each in (uri, fresh)]
        assert hints[0] == hints[1]
        client.close(fresh)


def test_a_whole_text_as_the_change(client, uri):
    client.open(uri, NET)
    for text, expected in [(NET.replace("relu", "rleu"), ["unknown-operation"]), (NET + NET, None), (NET, [])]:
        client.versions[uri] += 1
        document = {"uri": uri, "version": client.versions[uri]}
        client.notify("textDocument/didChange", {"textDocument": document, "contentChanges": [{"text": text}]})
        found = codes(client.diagnostics(uri))
        assert found == expected if expected is not None else "syntax-error" in found


def test_a_byte_order_mark_and_crlf(client, uri):
    text = "\ufeff" + NET.replace("\n", "\r\n")
    assert client.open(uri, text) == []
    [found] = client.replace(uri, "relu", "rleu")
    assert client.covered(client.texts[uri], found["range"]) == "rleu"


def test_a_burst_is_analysed_once(client, uri):
    client.open(uri, NET)
    start = NET.index("    y =")
    client.send(*[client.change(uri, start + at, start + at, key) for at, key in enumerate("z = neg(c);\n")])
    assert codes(client.diagnostics(uri)) == ["unused-tensor"]
    assert not [each for each in client.unread if each.get("method") == "textDocument/publishDiagnostics"]


def test_a_request_sees_the_edits_before_it_and_none_after(client, uri):
    client.open(uri, NET)
    start = NET.index("[4, 3") + 1
    first = client.change(uri, start, start + 1, "5")
    question = client.question("textDocument/hover", client.at(uri, "|y = "))
    client.send(first, question, client.change(uri, 0, 0, "\n\n"))
    assert "[N, 5, " in client.answer(question)["contents"]["value"]


def test_slow_work_on_an_old_version_is_dropped(client, uri):
    client.open(uri, chain(1200))
    question = client.question("textDocument/codeLens", {"textDocument": {"uri": uri}})
    client.send(client.change(uri, 0, 0, "\n"), question, client.change(uri, 0, 0, "\n"))
    with pytest.raises(Refused) as refusal:
        client.answer(question)
    assert refusal.value.code == -32801


def test_a_cancelled_request_is_not_worked_on(client, uri):
    client.open(uri, NET)
    question = client.question("textDocument/hover", client.at(uri, "|y = "))
    client.send(question, {"method": "$/cancelRequest", "params": {"id": question["id"]}})
    with pytest.raises(Refused) as refusal:
        client.answer(question)
    assert refusal.value.code == -32800


def test_places_that_do_not_exist(client, uri):
    assert client.ask("hover", uri, position={"line": 0, "character": 0}) is None
    client.open(uri, NET)
    assert client.ask("hover", uri, position={"line": 900, "character": 900}) is None


@pytest.mark.parametrize("text", ["", "\0\1\2", "{{ name }}", "}\n", "#:\n"])
def test_every_request_on_text_that_is_no_model(client, uri, text):
    client.open(uri, text)
    place = {"position": client.position(uri, len(text)), "positions": [client.position(uri, 0)]}
    place |= {"range": client.whole(uri), "options": {"tabSize": 4, "insertSpaces": True}}
    features = "hover signatureHelp inlayHint codeLens definition documentHighlight documentLink documentSymbol"
    for feature in f"{features} foldingRange formatting rangeFormatting".split():
        assert not client.ask(feature, uri, **place)
    assert client.ask("semanticTokens/full", uri, **place) == {"data": []}
    assert "items" in client.ask("completion", uri, **place)


def test_a_failure_costs_one_request_or_one_version(uri):
    with Client((sys.executable, "-c", FAULTY_HOVER)) as client:
        client.initialize()
        client.open(uri, NET)
        with pytest.raises(Refused, match="ZeroDivisionError"):
            client.hover(uri, "|y = ")
        [found] = client.replace(uri, "relu", "boom")
        assert "nnef-lsp failed on this text" in found["message"]
        assert codes(client.replace(uri, "boom", "rleu")) == ["unknown-operation"]
        assert "Traceback" in client.log


def test_every_request_is_answered_and_the_exit_status_follows_shutdown(uri):
    def code_of(method, params):
        with pytest.raises(Refused) as refusal:
            client.request(method, params)
        return refusal.value.code

    hover = {"textDocument": {"uri": uri}, "position": {"line": 0, "character": 0}}
    with Client() as client:
        assert code_of("textDocument/hover", hover) == -32002
        client.initialize(encoding="utf-32")
        check_columns(client, uri)
        assert code_of("textDocument/hover", hover | {"position": {"line": -1, "character": 0}}) == -32602
        assert code_of("nnef/nothing", {}) == -32601
        assert code_of("workspace/executeCommand", {"command": "nnef.server.run"}) == -32602
        assert client.request("shutdown") is None
        assert code_of("textDocument/hover", hover) == -32600
        client.notify("exit")
        assert client.process.wait(SECONDS) == 0
