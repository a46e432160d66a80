import os
import sys

import pytest

from tests.lsp.client import SECONDS, Client, Refused, codes
from tests.lsp.models import NET, tensor_file

# The graph's name tells this stand-in for the worker how to end. It reports its process id first.
WORKER = """
import json, os, signal, sys, time
job = json.load(sys.stdin)
open(job["path"] + ".pid", "w").write(str(os.getpid()))
print(json.dumps({"progress": [1, 2]}), flush=True)
if "killed" in job["text"]:
    os.kill(os.getpid(), signal.SIGKILL)
if "crashes" in job["text"]:
    sys.exit(3)
time.sleep(600)
"""
SERVER = f"""
import sys
from nnef_lsp._lsp import main, runner
runner.WORKER = (sys.executable, "-c", {WORKER!r})
main.serve()
"""


def test_a_run_shows_statistics_and_findings_until_the_text_changes(client, uri):
    client.open(uri, NET.replace("y = relu(c)", "n = sub(c, 1000.0); y = log(n)"))
    params = {"command": "nnef.server.run", "arguments": [{"uri": uri}], "workDoneToken": "offered"}
    result = client.request("workspace/executeCommand", params)
    assert not result["ok"]
    assert client.sent("window/showMessage")["message"] == result["summary"]
    [found] = client.diagnostics(uri, bool)
    assert "NaN" in found["message"]
    assert found["range"]["start"]["line"] == 7
    assert "Last run: `[1, 4, 4, 4]`" in client.hover(uri, "|c = ")
    assert client.sent("$/progress", lambda params: params["token"] == "offered")["value"]["title"] == "Running net"
    assert client.sent("$/progress", lambda params: params["token"] == "offered" and params["value"]["kind"] == "end")
    assert codes(client.replace(uri, "log", "relu")) == []
    assert "Last run" not in client.hover(uri, "|c = ")


def is_alive(path):
    try:
        os.kill(int(path.read_text()), 0)
    except ProcessLookupError:
        return False
    return True


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
def test_a_crash_a_kill_or_a_cancellation_costs_only_that_run(uri, tmp_path):
    pid = tmp_path / "graph.nnef.pid"

    def start():
        client.unread.clear()
        params = {"command": "nnef.server.run", "arguments": [{"uri": uri}]}
        client.send(question := client.question("workspace/executeCommand", params))
        return question, client.sent("$/progress", lambda params: params["value"].get("percentage") == 50)["token"]

    with Client((sys.executable, "-c", SERVER)) as client:
        client.initialize()
        client.open(uri, NET.replace("net", "killed"))
        assert "lack of memory" in client.command("run", uri=uri)["summary"]
        client.replace(uri, "killed", "crashes")
        assert "status 3" in client.command("run", uri=uri)["summary"]
        client.replace(uri, "crashes", "endless")

        question, token = start()
        assert codes(client.replace(uri, "relu", "rleu")) == ["unknown-operation"]
        client.notify("window/workDoneProgress/cancel", {"token": token})
        assert client.answer(question) == {"ok": False, "summary": "The run was cancelled."}
        assert not is_alive(pid)

        question, _ = start()
        client.notify("$/cancelRequest", {"id": question["id"]})
        with pytest.raises(Refused):
            client.answer(question)
        client.sent("$/progress", lambda params: params["value"]["kind"] == "end")
        assert not is_alive(pid)

        start()
        client.notify("exit")
        assert client.process.wait(SECONDS) == 1
        assert not is_alive(pid)


def test_a_replaced_weight_file_ends_the_findings_and_statistics_of_a_run(client, uri, tmp_path):
    (tmp_path / "w.dat").write_bytes(tensor_file(4, 3, 3, 3))
    client.open(uri, NET.replace("y = relu(c)", "n = sub(c, 1000.0); y = log(n)"))
    client.command("run", uri=uri)
    assert client.diagnostics(uri, bool)
    assert "Last run" in client.hover(uri, "|c = ")
    client.unread.clear()
    client.save_and_tell(tmp_path / "w.dat", tensor_file(4, 3, 3, 3)[:-1] + b"\x3f")
    assert client.diagnostics(uri) == []
    assert "Last run" not in client.hover(uri, "|c = ")


def test_a_run_right_after_a_weight_file_was_replaced_keeps_its_statistics(client, uri, tmp_path):
    client.open(uri, NET)
    client.save(tmp_path / "w.dat", tensor_file(4, 3, 3, 3))
    client.command("run", uri=uri)
    assert "Last run" in client.hover(uri, "|c = ")
