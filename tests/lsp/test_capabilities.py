"""Each client gets what it has said that it can take."""

import json
from enum import Enum

import pytest
from lsprotocol import types

from nnef_lsp._cli.main import main
from nnef_lsp._codes import all_codes
from nnef_lsp._lsp.connection import plain_converter
from nnef_lsp._lsp.explanations import explanation_links
from nnef_lsp._lsp.uris import path_of
from tests.lsp.client import Client, Refused, codes
from tests.lsp.models import NET, QUANT, decoder

PLAIN = ["plaintext"]
EGLOT = {
    "workspace": {"applyEdit": True, "workspaceEdit": {"documentChanges": True}, "configuration": True},
    "textDocument": {
        "completion": {
            "completionItem": {"snippetSupport": False, "deprecatedSupport": True, "tagSupport": {"valueSet": [1]}}
        },
        "hover": {"contentFormat": PLAIN},
        "signatureHelp": {
            "signatureInformation": {"parameterInformation": {"labelOffsetSupport": True}, "documentationFormat": PLAIN}
        },
        "definition": {"linkSupport": True},
        "documentSymbol": {"hierarchicalDocumentSymbolSupport": True, "symbolKind": {"valueSet": [*range(1, 27)]}},
        "codeAction": {
            "codeActionLiteralSupport": {"codeActionKind": {"valueSet": ["quickfix", "refactor", "source"]}},
            "isPreferredSupport": True,
        },
        "publishDiagnostics": {"relatedInformation": False, "tagSupport": {"valueSet": [1, 2]}},
    },
    "window": {"workDoneProgress": True},
}
"""What Eglot declares in an Emacs without markdown-mode and yasnippet, as far as it bears on this server."""
ODD = {
    "workspace": {"applyEdit": True, "workspaceEdit": {"resourceOperations": ["copy"], "failureHandling": "retry"}},
    "textDocument": {
        "completion": {
            "completionItem": {"deprecatedSupport": True, "documentationFormat": ["html", "markdown"]},
            "completionItemKind": {"valueSet": [*range(1, 99)]},
        },
        "hover": {"contentFormat": ["html", "plaintext", "markdown"]},
        "foldingRange": {"rangeLimit": 2, "foldingRangeKind": {"valueSet": ["region"]}},
        "semanticTokens": {"requests": {}, "formats": ["packed"], "tokenTypes": ["function"], "tokenModifiers": []},
        "publishDiagnostics": {"tagSupport": {"valueSet": [2, 99]}},
    },
}
"""A client with narrow limits, and with values from a later version of the protocol."""
REMARK = r"Takes *a_b* to <c> & [d](e), see `x\_y` or C:\dir."
DOCUMENTED = f"""\
version 1.0;
extension KHR_enable_fragment_definitions;
# {REMARK}
fragment twin( a: tensor<scalar> ) -> ( b: tensor<scalar> ) {{ b = copy(a); }}
{NET.partition(";")[2].replace("relu(c)", "twin(c)")}"""
TAGGED = NET.replace("y =", "q = linear_quantize(c, min = 0.0, max = 1.0, bits = 8);\n    y =")
MISSPELT = NET.replace("relu", "rleu")


@pytest.fixture(scope="module")
def eglot():
    with Client() as client:
        yield client.initialize(EGLOT, "utf-32")
        assert client.log == ""


@pytest.fixture(scope="module")
def odd():
    with Client() as client:
        yield client.initialize(ODD, trace="chatty")
        assert client.log == ""


@pytest.fixture(params=["eglot", "bare_client"])
def plain(request):
    return request.getfixturevalue(request.param)


def completions(client, uri, marked):
    return {item["label"]: item for item in client.ask("completion", uri, marked)["items"]}


def actions(client, uri):
    [found] = client.open(uri, MISSPELT)
    return client.ask("codeAction", uri, range=found["range"], context={"diagnostics": []})


def test_every_enumeration_keeps_a_value_that_it_lacks():
    converter = plain_converter()
    enumerations = [kind for kind in vars(types).values() if isinstance(kind, type) and issubclass(kind, Enum)]
    assert types.SymbolKind in enumerations
    for kind in enumerations:
        member = next(iter(kind))
        unknown = "later" if isinstance(member, str) else 99
        assert converter.structure(unknown, kind) == unknown
        assert converter.structure(member.value, kind) is member


def test_unknown_values_in_later_messages(odd, uri):
    [found] = odd.open(uri, MISSPELT, "some-language")
    odd.notify("$/setTrace", {"value": "chatty"})
    odd.notify("workspace/didChangeWatchedFiles", {"changes": [{"uri": uri, "type": 9}]})
    assert odd.ask("completion", uri, "= |rleu", context={"triggerKind": 9})["items"]
    assert odd.ask("signatureHelp", uri, "conv(|", context={"triggerKind": 9, "isRetrigger": False})
    context = {"diagnostics": [found | {"severity": 9, "tags": [9]}], "triggerKind": 9, "only": ["quickfix", "new"]}
    assert odd.ask("codeAction", uri, range=found["range"], context=context)


def test_plain_text_has_no_markup_and_keeps_a_comment_as_written(plain, uri):
    plain.open(uri, DOCUMENTED)
    hover = plain.ask("hover", uri, "= |twin")["contents"]
    assert hover["kind"] == "plaintext"
    assert hover["value"].startswith("fragment twin(") and REMARK in hover["value"]
    assert plain.hover(uri, "twin(|c)").startswith("c: ")
    items = completions(plain, uri, "= |twin")
    assert items["twin"]["documentation"].endswith(REMARK)
    assert "```" not in json.dumps(items)
    assert plain.ask("signatureHelp", uri, "twin(|c)")["signatures"][0]["documentation"] == REMARK


def test_the_first_known_format_is_taken(odd, client, uri):
    odd.open(uri, NET)
    client.open(uri, NET)
    assert odd.ask("hover", uri, "|relu")["contents"]["kind"] == "plaintext"
    assert completions(odd, uri, "= |relu")["relu"]["documentation"]["kind"] == "markdown"
    assert client.hover(uri, "|relu").startswith("```nnef\n")


def test_parameters_are_named_by_offsets(eglot, uri):
    eglot.open(uri, NET)
    [signature] = eglot.ask("signatureHelp", uri, "relu(|c)")["signatures"]
    assert signature["label"][slice(*signature["parameters"][0]["label"])] == "x: tensor<scalar>"


def test_a_deprecated_operation_is_marked_as_the_client_can_show_it(eglot, odd, bare_client, uri):
    for client, marks in ((eglot, {"tags": [1]}), (odd, {"deprecated": True}), (bare_client, {})):
        client.open(uri, TAGGED)
        item = completions(client, uri, "= linear_q|")["linear_quantize"]
        assert {key: item[key] for key in ("tags", "deprecated") if key in item} == marks


def test_newer_kinds_go_only_to_a_client_that_lists_them(eglot, odd, bare_client, uri):
    text = NET.replace("1.0;", "1.0;\nextension tract_symbol S;").replace("external(", "external<scalar>(")
    for client in (eglot, odd, bare_client):
        client.open(uri, text)
    assert completions(odd, uri, "<|scalar")["scalar"]["kind"] == types.CompletionItemKind.TypeParameter
    assert completions(bare_client, uri, "<|scalar")["scalar"]["kind"] == types.CompletionItemKind.Class
    assert types.SymbolKind.TypeParameter in [each["kind"] for each in eglot.ask("documentSymbol", uri)]
    for found in (bare_client.ask("documentSymbol", uri), eglot.request("workspace/symbol", {"query": "S"})):
        assert {each["kind"] for each in found if each["name"] == "S"} == {types.SymbolKind.Variable}


def test_the_longest_folds_are_kept(odd, uri):
    odd.open(uri, "# a\n# b\n# c\n" + NET.replace("x, w", "x,\nw"))
    assert odd.ask("foldingRange", uri) == [{"startLine": 0, "endLine": 2}, {"startLine": 5, "endLine": 11}]


def test_only_known_tokens_are_sent(odd, uri):
    odd.open(uri, NET)
    function = odd.capabilities["semanticTokensProvider"]["legend"]["tokenTypes"].index("function")
    data = odd.ask("semanticTokens/range", uri, range=odd.span(uri, NET.index("c = "), len(NET)))["data"]
    assert data == [6, 8, 4, function, 0, 1, 8, 4, function, 0]


def test_a_client_without_the_token_that_fades_gets_the_usual_ones(odd, uri):
    odd.open(uri, text := decoder(1))
    line = odd.span(uri, text.index("shape0 ="), text.index("first0 ="))
    assert odd.ask("semanticTokens/range", uri, range=line)["data"][:3] == [7, 13, len("tract_core_shape_of")]


def test_diagnostics_have_only_the_parts_that_the_client_takes(eglot, odd, bare_client, uri):
    for client, tags in ((eglot, {1, 2}), (odd, {2}), (bare_client, set())):
        assert {tag for item in client.open(uri, TAGGED) for tag in item.get("tags", ())} == tags
        [mismatch] = client.open(uri, NET.replace("  #: [N, 3, H, W]", "").replace("relu(c)", "add(c, x)"))
        assert not {"relatedInformation", "codeDescription"} & mismatch.keys()


def test_a_code_links_to_what_explain_prints(client, uri, capsys):
    links = explanation_links()
    [found] = client.open(uri, MISSPELT)
    assert found["codeDescription"] == {"href": links["unknown-operation"]}
    assert list(links) == list(all_codes())
    for code, link in links.items():
        page, _, line = link.partition("#L")
        main(["explain", code])
        text = path_of(page).read_text(encoding="utf-8").split("\n", int(line) - 1)[-1]
        assert text.startswith(capsys.readouterr().out)


@pytest.mark.parametrize("name", ["untitled:Untitled-2", "FOLDER/int8.quant", "FOLDER/graph.nnef"])
def test_the_language_id_makes_a_quantisation_file(client, tmp_path, name):
    (tmp_path / "graph.nnef").write_text(NET)
    uri = name.replace("FOLDER", tmp_path.as_uri())
    assert client.open(uri, QUANT.replace('"c"', '"of_another_graph"'), "nnef-quant") == []
    assert client.open((tmp_path / "graph.quant").as_uri(), QUANT, "nnef-quant") == []
    assert "logarithmic_quantize(" in client.hover(uri, "|logarithmic")
    assert codes(client.replace(uri, ";", "")) == ["syntax-error"]
    client.close(uri)
    assert client.open(uri, NET) == []


def test_actions_are_literals_where_the_client_takes_them(eglot, bare_client, uri):
    fix = actions(eglot, uri)[0]
    assert fix["isPreferred"] and eglot.applied(MISSPELT, fix["edit"]["changes"][uri]) == NET
    assert actions(bare_client, uri)[0]["edit"] == fix["edit"]
    assert bare_client.capabilities["codeActionProvider"] is True


def test_actions_are_commands_elsewhere(odd, uri):
    fix = actions(odd, uri)[0]
    command = {"command": fix["command"], "arguments": fix["arguments"]}
    odd.send(question := odd.question("workspace/executeCommand", command))
    odd.answers = False
    asked = odd.wait(lambda message: message.get("method") == "workspace/applyEdit")
    odd.answers = True
    odd.send({"id": asked["id"], "result": {"applied": True}})
    assert odd.answer(question) is None
    assert odd.applied(MISSPELT, asked["params"]["edit"]["changes"][uri]) == NET
    odd.replace(uri, "rleu", "relu")
    with pytest.raises(Refused, match="has changed"):
        odd.request("workspace/executeCommand", command)
