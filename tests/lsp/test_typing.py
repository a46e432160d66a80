"""Statements are typed key by key, and the server answers every kind of request on each unfinished text."""

from lsprotocol.types import LSPErrorCodes

from tests.lsp.client import Refused
from tests.lsp.models import NET

STATEMENTS = [
    "z = reshape(c, shape = [0, -1]);  #: z: [N, _]",
    "z = c * 1.5e-3;  #: assume H % 2 == 0",
    "z = pad(c, padding = [(0, 0), (1, -1)]);",
    "z = variable(shape = [1], label = 'a/b');",
    "[z, t] = split(c, axis = 1, ratios = [1, 3]);",
]
AT_THE_CURSOR = ["hover", "completion", "signatureHelp", "definition", "documentHighlight", "prepareRename"]
ON_THE_DOCUMENT = ["codeLens", "documentLink", "documentSymbol", "foldingRange", "semanticTokens/full"]
LAYOUT = {"options": {"tabSize": 4, "insertSpaces": True}}
CLOSER_OF = {"(": ")", "[": "]", "'": "'"}


def requests(client, uri, cursor, diagnostics):
    position, whole = client.position(uri, cursor), client.whole(uri)
    features = {
        **{feature: {"position": position} for feature in AT_THE_CURSOR},
        **{feature: {} for feature in ON_THE_DOCUMENT},
        "references": {"position": position, "context": {"includeDeclaration": True}},
        "rename": {"position": position, "newName": "renamed"},
        "selectionRange": {"positions": [position]},
        "inlayHint": {"range": whole},
        "semanticTokens/range": {"range": whole},
        "codeAction": {"range": whole, "context": {"diagnostics": diagnostics}},
        "formatting": LAYOUT,
        "rangeFormatting": {"range": whole, **LAYOUT},
    }
    for feature, params in features.items():
        yield client.question(f"textDocument/{feature}", {"textDocument": {"uri": uri}, **params})
    yield client.question("workspace/symbol", {"query": "z"})


def type_key(client, uri, cursor, key):
    """Types as an editor does that closes brackets and quotes, and steps over those that it added."""
    if client.texts[uri][cursor] == key and key in CLOSER_OF.values():
        client.send(client.change(uri, cursor, cursor + 1, key))
    else:
        client.send(client.change(uri, cursor, cursor, key + CLOSER_OF.get(key, "")))


def check_answer(client, question):
    try:
        client.answer(question)
    except Refused as refusal:
        # A name that is half typed may be impossible to rename.
        assert question["method"] in ("textDocument/prepareRename", "textDocument/rename")
        assert refusal.code == LSPErrorCodes.RequestFailed


def test_each_request_is_answered_after_each_key(client, tmp_path):
    # Some answers wait for a pause in typing. With a document for each statement, all of them share each pause.
    statements = {(tmp_path / str(index) / "graph.nnef").as_uri(): each for index, each in enumerate(STATEMENTS)}
    start = NET.index("    y = ")
    for uri in statements:
        client.open(uri, f"{NET[:start]}\n{NET[start:]}")
    for typed in range(max(map(len, STATEMENTS))):
        questions = []
        for uri, statement in statements.items():
            if typed < len(statement):
                type_key(client, uri, start + typed, statement[typed])
                questions += requests(client, uri, start + typed + 1, client.diagnostics(uri))
        client.send(*questions)
        for question in questions:
            check_answer(client, question)
    for uri, statement in statements.items():
        assert client.texts[uri] == f"{NET[:start]}{statement}\n{NET[start:]}"
