"""A small blocking client that drives the installed server over its standard streams."""

import json
import queue
import subprocess
import sys
import tempfile
import threading
import time
from itertools import count
from pathlib import Path

from lsprotocol.converters import get_converter
from lsprotocol.types import METHOD_TO_TYPES

CONVERTER = get_converter()
SECONDS = 60
COMMAND = (sys.executable, "-m", "nnef_lsp", "server", "--stdio")
CODECS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}
RICH = {
    "window": {"workDoneProgress": True},
    "workspace": {"inlayHint": {"refreshSupport": True}},
    "textDocument": {
        "codeAction": {"codeActionLiteralSupport": {"codeActionKind": {"valueSet": []}}, "isPreferredSupport": True},
        "completion": {"completionItem": {"snippetSupport": True, "documentationFormat": ["markdown"]}},
        "hover": {"contentFormat": ["markdown"]},
        "publishDiagnostics": {
            "relatedInformation": True,
            "tagSupport": {"valueSet": [1, 2]},
            "codeDescriptionSupport": True,
        },
        "documentSymbol": {"hierarchicalDocumentSymbolSupport": True},
        "rename": {"prepareSupport": True},
    },
}


class Refused(Exception):
    def __init__(self, error):
        super().__init__(error["message"])
        self.code = error["code"]


class Client:
    def __init__(self, command=COMMAND, checks_types=True, answers=True):
        self.types = METHOD_TO_TYPES if checks_types else {}
        self.answers = answers
        self._folder = tempfile.TemporaryDirectory()
        self._log = Path(self._folder.name, "log")
        with self._log.open("wb") as log:
            self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log)
        self.encoding = "utf-16"
        self.settings = None
        self.texts = {}
        self.versions = {}
        self.unread = []
        self._ids = count(1)
        self._incoming = queue.Queue()
        threading.Thread(target=self._read, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.stdin.close()
        try:
            self.process.wait(SECONDS)
        finally:
            self.process.kill()
            self.process.stdout.close()
            sys.stderr.write(self.log)
            self._folder.cleanup()

    @property
    def log(self):
        return self._log.read_text()

    def _read(self):
        stream = self.process.stdout
        while header := stream.readline():
            while stream.readline().strip():
                pass
            self._incoming.put(json.loads(stream.read(int(header.split(b":")[1]))))
        self._incoming.put(None)

    def initialize(self, capabilities=RICH, encoding="utf-16", **params):
        self.encoding = encoding
        capabilities = {**capabilities, "general": {"positionEncodings": [encoding]}}
        self.capabilities = self.request("initialize", {"capabilities": capabilities, **params})["capabilities"]
        self.notify("initialized", {})
        return self

    def send(self, *messages):
        """In one write, as a burst."""
        bodies = [json.dumps({"jsonrpc": "2.0", **message}).encode() for message in messages]
        self.process.stdin.write(b"".join(b"Content-Length: %d\r\n\r\n%s" % (len(body), body) for body in bodies))
        self.process.stdin.flush()

    def notify(self, method, params=None):
        self.send({"method": method, "params": params})

    def question(self, method, params=None):
        return {"id": next(self._ids), "method": method, "params": params}

    def answer(self, question):
        message = self.wait(lambda message: message.get("id") == question["id"] and "method" not in message)
        if "error" in message:
            raise Refused(message["error"])
        if question["method"] in self.types:
            # The server builds its answers of plain dicts, so this is where they meet the protocol's types.
            CONVERTER.structure(message, self.types[question["method"]][1])
        return message["result"]

    def request(self, method, params=None):
        self.send(question := self.question(method, params))
        return self.answer(question)

    def wait(self, is_wanted):
        """The first message of a kind that has not been taken yet."""
        deadline = time.monotonic() + SECONDS
        found = next(filter(is_wanted, self.unread), None)
        while found is None:
            message = self._incoming.get(timeout=max(deadline - time.monotonic(), 0))
            assert message is not None, "the server ended"
            if self.answers and "id" in message and "method" in message:
                result = [self.settings] if message["method"] == "workspace/configuration" else None
                self.send({"id": message["id"], "result": result})
            if message.get("method") in self.types:
                CONVERTER.structure(message, self.types[message["method"]][0])
            self.unread.append(message)
            found = message if is_wanted(message) else None
        self.unread.remove(found)
        return found

    def sent(self, method, where=lambda params: True):
        """The parameters of the next notification or request of the server's."""
        return self.wait(lambda message: message.get("method") == method and where(message.get("params"))).get("params")

    def diagnostics(self, uri, where=lambda items: True):
        """The next for the newest version."""

        def is_wanted(params):
            is_newest = params["uri"] == uri and params.get("version") == self.versions.get(uri)
            return is_newest and where(params["diagnostics"])

        return self.sent("textDocument/publishDiagnostics", is_wanted)["diagnostics"]

    def open(self, uri, text, language="nnef"):
        self.texts[uri], self.versions[uri] = text, 1
        opened = {"uri": uri, "languageId": language, "version": 1, "text": text}
        self.notify("textDocument/didOpen", {"textDocument": opened})
        return self.diagnostics(uri)

    def save(self, path, content):
        """In one step, as the server may look at any moment. The draft lies outside the model."""
        draft = path.parent.with_name(f"{path.parent.name}.draft")
        draft.write_bytes(content.encode() if isinstance(content, str) else content)
        draft.replace(path)

    def save_and_tell(self, path, content):
        self.save(path, content)
        self.notify("workspace/didChangeWatchedFiles", {"changes": [{"uri": path.as_uri(), "type": 2}]})

    def close(self, uri):
        del self.texts[uri], self.versions[uri]
        self.notify("textDocument/didClose", {"textDocument": {"uri": uri}})

    def position(self, uri, offset):
        before = self.texts[uri][:offset]
        codec, width = CODECS[self.encoding]
        return {"line": before.count("\n"), "character": len(before.rpartition("\n")[2].encode(codec)) // width}

    def offset(self, text, position):
        lines = text.split("\n")
        codec, width = CODECS[self.encoding]
        column = len(lines[position["line"]].encode(codec)[: position["character"] * width].decode(codec))
        return sum(len(line) + 1 for line in lines[: position["line"]]) + column

    def span(self, uri, start, end):
        return {"start": self.position(uri, start), "end": self.position(uri, end)}

    def covered(self, text, span):
        return text[self.offset(text, span["start"]) : self.offset(text, span["end"])]

    def change(self, uri, start, end, new):
        """The notification of an edit, still to be sent."""
        change = {"range": self.span(uri, start, end), "text": new}
        self.texts[uri] = self.texts[uri][:start] + new + self.texts[uri][end:]
        self.versions[uri] += 1
        params = {"textDocument": {"uri": uri, "version": self.versions[uri]}, "contentChanges": [change]}
        return {"method": "textDocument/didChange", "params": params}

    def replace(self, uri, old, new):
        start = self.texts[uri].index(old)
        self.send(self.change(uri, start, start + len(old), new))
        return self.diagnostics(uri)

    def at(self, uri, marked):
        """The parameters of a request at the `|` of a piece of the text."""
        offset = self.texts[uri].index(marked.replace("|", "")) + marked.index("|")
        return {"textDocument": {"uri": uri}, "position": self.position(uri, offset)}

    def ask(self, feature, uri, marked=None, **params):
        place = self.at(uri, marked) if marked else {"textDocument": {"uri": uri}}
        return self.request(f"textDocument/{feature}", place | params)

    def hover(self, uri, marked):
        return self.ask("hover", uri, marked)["contents"]["value"]

    def whole(self, uri):
        return self.span(uri, 0, len(self.texts[uri]))

    def command(self, name, **argument):
        return self.request("workspace/executeCommand", {"command": f"nnef.server.{name}", "arguments": [argument]})

    def applied(self, text, edits):
        spans = [(self.offset(text, e["range"]["start"]), self.offset(text, e["range"]["end"]), e) for e in edits]
        for start, end, edit in sorted(spans, key=lambda span: span[:2])[::-1]:
            text = text[:start] + edit["newText"] + text[end:]
        return text


def codes(diagnostics):
    return [item.get("code") for item in diagnostics]
