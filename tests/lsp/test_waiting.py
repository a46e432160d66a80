"""No request waits for the prover. Here z3 is held at a gate, so nothing depends on how fast the machine is."""

import sys
import time

import pytest

from nnef_lsp._analysis import analyse_text
from tests.lsp.client import SECONDS, Client, Refused, codes

# A question for z3 notes its arrival, and waits until the gate is open or the question is interrupted.
SERVER = """
import pathlib, sys, threading
from nnef_lsp._dims import prover
from nnef_lsp._lsp import main

folder = pathlib.Path(sys.argv[1])

class Held(prover._Translation):
    def __init__(self):
        super().__init__()
        self.interrupted = threading.Event()

    def interrupt(self):
        super().interrupt()
        self.interrupted.set()

    def check(self, *arguments):
        (folder / "asked").touch()
        while not (folder / "open").exists():
            if self.interrupted.wait(0.01):
                (folder / "interrupted").touch()
                return None
        return super().check(*arguments)

prover._Translation = Held
main.serve()
"""
TEXT = """version 1.0;
graph g( a, b ) -> ( y, z )
{
    a = external(shape = [37, 41]);  #: [H + 1, W + 1]
    b = external(shape = [1517]);
    area = reshape(a, shape = [-1]);
    idle = neg(a);
    z = copy(b);
    y = add(area, area);
}
"""
EASY, HARD = "(area, area)", "(area, b)"
"""The second asks for the factors of 1517, which only z3 finds."""


class Gate:
    def __init__(self, folder):
        self.folder = folder

    def wait_until(self, event):
        deadline = time.monotonic() + SECONDS
        while not (self.folder / event).exists():
            assert time.monotonic() < deadline, f"z3 was never {event}"
            time.sleep(0.01)

    def open(self):
        (self.folder / "open").touch()


@pytest.fixture
def gate(tmp_path_factory):
    return Gate(tmp_path_factory.mktemp("gate"))


@pytest.fixture
def held_client(gate):
    with Client((sys.executable, "-c", SERVER, str(gate.folder))) as client:
        yield client.initialize(initializationOptions={"status": True})
        assert client.log == ""


def messages(items):
    return [item["message"] for item in items]


def checked(text):
    found = analyse_text(text).diagnostics
    return [f"{each.message}\nhelp: {each.help}" if each.help else each.message for each in found]


def test_requests_are_answered_while_the_prover_works_and_its_findings_follow(held_client, gate, uri):
    client = held_client
    client.open(uri, TEXT)
    assert client.sent("nnef/status")["requires"] == []
    assert codes(client.replace(uri, EASY, HARD)) == ["unused-tensor"]
    gate.wait_until("asked")
    assert "[H + 1, W + 1]" in client.hover(uri, " |a = ")
    assert "A symbol" in client.hover(uri, "|W + 1")
    assert client.ask("completion", uri, "neg(|")["items"]
    assert client.ask("codeLens", uri)[1]["command"]["title"] == "Accepts ?"
    gate.open()
    final = client.diagnostics(uri)
    assert "conditional-shape" in codes(final)
    assert messages(final) == checked(client.texts[uri])
    client.sent("workspace/inlayHint/refresh")
    [condition] = client.sent("nnef/status")["requires"]
    assert client.ask("codeLens", uri)[1]["command"]["title"] == f"Accepts {condition}"
    assert messages(client.replace(uri, "idle", "lazy")) == checked(client.texts[uri]), "a known answer comes at once"


def test_an_edit_stops_the_prover_and_nothing_of_the_stopped_work_is_kept(held_client, gate, uri):
    client = held_client
    client.open(uri, TEXT.replace(EASY, HARD))
    gate.wait_until("asked")
    assert messages(client.replace(uri, HARD, EASY)) == checked(TEXT)
    gate.wait_until("interrupted")
    gate.open()
    client.replace(uri, EASY, HARD)
    assert messages(client.diagnostics(uri)) == checked(client.texts[uri])


def test_code_actions_that_wait_for_the_prover_hold_up_no_request_and_an_edit_stops_them(held_client, gate, uri):
    client = held_client
    client.open(uri, TEXT.replace(EASY, HARD).replace("copy(b)", "mul(b, 2)"))
    params = {"textDocument": {"uri": uri}, "range": client.whole(uri), "context": {"diagnostics": []}}
    questions = [client.question("textDocument/codeAction", params) for _ in range(2)]
    client.send(*questions)
    gate.wait_until("asked")
    assert client.ask("documentSymbol", uri)
    client.replace(uri, HARD, EASY)
    for question in questions:
        with pytest.raises(Refused, match="has changed"):
            client.answer(question)
    assert client.ask("formatting", uri, options={"tabSize": 4, "insertSpaces": True})


RESHAPE_IN_TRACT = """version 1.0;
extension tract_registry tract_core;
graph g( a ) -> ( y, z )
{
    a = external(shape = [H + 1, W + 1]);
    z = mul(a, 2);
    y = reshape(a, shape = [1517]);
}
"""


def test_a_fix_is_not_blamed_for_an_error_that_the_prover_had_yet_to_find(held_client, gate, uri):
    client = held_client
    client.open(uri, RESHAPE_IN_TRACT)
    params = {"textDocument": {"uri": uri}, "range": client.whole(uri), "context": {"diagnostics": []}}
    client.send(early := client.question("textDocument/codeAction", params))
    gate.wait_until("asked")
    gate.open()
    titles = [action["title"] for action in client.answer(early)]
    assert any("2.0" in title for title in titles), titles


def test_a_summary_waits_for_the_prover_and_follows_an_edit(held_client, gate, uri):
    client = held_client
    client.open(uri, TEXT.replace(EASY, HARD))
    command = {"command": "nnef.server.summary", "arguments": [{"uri": uri}]}
    client.send(question := client.question("workspace/executeCommand", command))
    gate.wait_until("asked")
    client.replace(uri, "copy(b)", "tile(b, repeats = [2])")
    gate.open()
    text = client.answer(question)["text"]
    assert "[3034]" in text and "provided that" in text


def test_the_graph_view_waits_for_its_sizes_and_holds_up_no_outline(held_client, gate, uri):
    """Small sizes that meet the assumption are easy to find, but those near the usual 128 take z3."""
    client = held_client
    graph = "graph g( x ) -> ( y ) { x = external(shape = [1, 0, 0, 0]); y = neg(x); }"
    client.open(uri, f"version 1.0;\n#: assume x_1 * x_2 == x_3 * x_3 + 3\n{graph}")
    client.send(question := client.question("nnef/blockGraph", {"uri": uri}))
    gate.wait_until("asked")
    assert client.ask("codeLens", uri) and client.ask("documentSymbol", uri)
    gate.open()
    assert list(client.answer(question)["sizes"]) == ["x_1", "x_2", "x_3"]


def test_closing_the_document_stops_the_prover(held_client, gate, uri):
    held_client.open(uri, TEXT.replace(EASY, HARD))
    gate.wait_until("asked")
    held_client.close(uri)
    gate.wait_until("interrupted")


def test_an_ignore_comment_is_not_called_unused_before_the_prover_ends(held_client, uri):
    text = TEXT.replace(EASY, HARD).replace(f"{HARD};", f"{HARD};  #: ignore conditional-shape")
    assert codes(held_client.open(uri, text)) == ["unused-tensor"]


def test_a_quick_question_is_answered_in_the_first_publication(held_client, uri):
    held_client.open(uri, TEXT.replace("[H + 1, W + 1]", "[H, 41]"))
    assert "conditional-shape" in codes(held_client.replace(uri, EASY, HARD))


OUTER = """version 1.0;
extension tract_registry tract_core;
graph g( a, b ) -> ( z )
{
    a = external(shape = [37, 41]);
    b = external(shape = [1517]);
    y = tract_core_submodel(input = [a, b], label = "inner");
    z = reshape(y, shape = [7]);
}
"""
INNER = """version 1.0;
graph g( a, b ) -> ( y )
{
    a = external(shape = [37, 41]);  #: [H + 1, W + 1]
    b = external(shape = [1517]);
    area = reshape(a, shape = [-1]);
    y = add(area, b);
}
"""
IMPOSSIBLE_INNER = INNER.replace("[H + 1, W + 1]", "[H + 2, W + 2]").replace("add(area, b)", "reshape(area, [13])")
"""Its output has 13 items until z3 finds that no size fits. Then the call has an error, and an unknown shape."""


@pytest.mark.parametrize(("inner", "expected"), [(INNER, ["reshape-count"]), (IMPOSSIBLE_INNER, ["broken-submodel"])])
def test_no_keystroke_waits_for_the_proofs_of_a_nested_model(held_client, gate, tmp_path, inner, expected):
    client, path = held_client, tmp_path / "graph.nnef"
    path.write_text(OUTER)
    (tmp_path / "inner").mkdir()
    (tmp_path / "inner" / "graph.nnef").write_text(inner)
    uri = path.as_uri()
    assert client.open(uri, OUTER) == []
    gate.wait_until("asked")
    assert "[37, 41]" in client.hover(uri, " |a = ")
    assert client.replace(uri, "[7]", "[ 7]") == []
    gate.open()
    assert codes(client.diagnostics(uri)) == expected
