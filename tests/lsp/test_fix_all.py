"""`source.fixAll` stops once nobody waits for it."""

import re
import sys
import time

import pytest
from lsprotocol.types import LSPErrorCodes

from tests.lsp.client import SECONDS, Client, Refused
from tests.lsp.models import chain

SERVER = """
import sys, time
from pathlib import Path
from nnef_lsp._ide import actions
from nnef_lsp._ide.fixes import safe
from nnef_lsp._lsp.main import serve

folder, mend, fix_all = Path(sys.argv[1]), safe._mend_statement, actions.apply_safe_fixes
mended = []

def mend_when_told(*arguments):
    mended.append(arguments)
    (folder / "started").touch()
    while not (folder / "go on").exists():
        time.sleep(0.01)
    return mend(*arguments)

def fix_all_and_tell(draft):
    try:
        return fix_all(draft)
    finally:
        (folder / "count").write_text(str(len(mended)))
        (folder / "ended").touch()

safe._mend_statement, actions.apply_safe_fixes = mend_when_told, fix_all_and_tell
serve()
"""
"""A server that pauses at the first link of a chain, and says how many links it began."""


def wait_for(path):
    deadline = time.monotonic() + SECONDS
    while not path.exists():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.mark.parametrize("reason", [LSPErrorCodes.RequestCancelled, LSPErrorCodes.ContentModified])
def test_fixing_stops(tmp_path, reason):
    uri = "untitled:chain"
    with Client((sys.executable, "-c", SERVER, str(tmp_path))) as client:
        client.initialize().open(uri, re.sub(r"relu\((\w+)", r"softmax(\1, axes = [-1]", chain(30)))
        params = {"textDocument": {"uri": uri}, "range": client.span(uri, 0, 0)}
        context = {"diagnostics": [], "only": ["source.fixAll"]}
        client.send(question := client.question("textDocument/codeAction", params | {"context": context}))
        wait_for(tmp_path / "started")
        if reason is LSPErrorCodes.RequestCancelled:
            client.notify("$/cancelRequest", {"id": question["id"]})
        else:
            client.send(client.change(uri, 0, 0, "\n"))
        assert client.hover(uri, "|t0 = ")
        (tmp_path / "go on").touch()
        with pytest.raises(Refused) as refused:
            client.answer(question)
        wait_for(tmp_path / "ended")
        assert (refused.value.code, (tmp_path / "count").read_text(), client.log) == (reason, "1", "")
