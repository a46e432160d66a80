"""Each feature once, over standard input and output."""

import sys
from pathlib import Path

import pytest
from pygls.uris import to_fs_path

from tests.lsp.client import Client, Refused, codes
from tests.lsp.models import NET, QUANT, chain, tensor_file

RESULT = "[N, 4, (H + 1) // 2, (W + 1) // 2]"


def test_diagnostics_come_and_go(client, uri):
    assert client.open(uri, NET) == []
    [found] = client.replace(uri, "relu", "rleu")
    assert (found["code"], found["severity"]) == ("unknown-operation", 1)
    assert client.covered(client.texts[uri], found["range"]) == "rleu"
    assert "help: did you mean `relu`?" in found["message"]
    assert client.replace(uri, "rleu", "relu") == []


def test_closing_clears_diagnostics(client, uri):
    assert client.open(uri, NET.replace("relu", "rleu"))
    client.close(uri)
    assert client.diagnostics(uri) == []


def test_tags(client, uri):
    extra = "q = linear_quantize(c, min = 0.0, max = 1.0, bits = 8);\n    y ="
    tags = {item["code"]: item["tags"] for item in client.open(uri, NET.replace("y =", extra))}
    assert tags == {"unused-tensor": [1], "deprecated": [2]}


def test_related_places(client, uri):
    text = NET.replace("  #: [N, 3, H, W]", "").replace("relu(c)", "add(c, x)")
    [found] = client.open(uri, text)
    assert {related["location"]["uri"] for related in found["relatedInformation"]} == {uri}
    assert 4 in [related["location"]["range"]["start"]["line"] for related in found["relatedInformation"]]


def test_diagnostics_are_capped_with_a_count(client, uri):
    found = client.open(uri, chain(620).replace("relu", "rleu"))
    assert len(found) == 501
    assert found[-1]["message"].startswith("120 more diagnostics")


def test_a_buffer_that_was_never_saved(client):
    assert client.open("untitled:Untitled-1", NET) == []
    assert RESULT in client.hover("untitled:Untitled-1", "|c = conv")


def test_hover(client, uri):
    client.open(uri, NET)
    found = client.ask("hover", uri, "relu(|c)")
    assert RESULT in found["contents"]["value"]
    assert client.covered(NET, found["range"]) == "c"
    assert client.ask("hover", uri, "1.0;\n|\n") is None


def test_completion(client, uri):
    client.open(uri, NET.replace("relu(c);", "resh"))
    items = {item["label"]: item for item in client.ask("completion", uri, "resh|")["items"]}
    assert items["reshape"]["textEdit"]["newText"] == "reshape(${1:input}, shape = [$2]);"
    assert client.covered(client.texts[uri], items["reshape"]["textEdit"]["range"]) == "resh"


def test_a_client_that_supports_nothing(bare_client):
    uri = "untitled:Untitled-1"
    bare_client.open(uri, NET)
    items = bare_client.ask("completion", uri, "= |relu")["items"]
    assert items and not any("$" in item["textEdit"]["newText"] for item in items)
    symbols = {each["name"]: each["containerName"] for each in bare_client.ask("documentSymbol", uri)}
    assert symbols["c"] == "net"
    assert bare_client.command("run", uri=uri)["ok"]
    assert not [message for message in bare_client.unread if "id" in message]


def test_signature_help(client, uri):
    client.open(uri, NET)
    found = client.ask("signatureHelp", uri, "stride = |[2")
    assert found["signatures"][0]["parameters"][found["activeParameter"]]["label"] == "stride: integer[] = []"


def test_inlay_hints(client, uri):
    client.open(uri, NET)
    [hint] = client.ask("inlayHint", uri, range=client.span(uri, NET.index("c = "), NET.index("y = ") - 1))
    assert hint["label"] == f": {RESULT}"
    assert hint["position"] == client.at(uri, "c| = ")["position"]


def test_hints_and_tokens_of_a_whole_large_file(client, uri):
    client.open(uri, chain(1200))
    assert len(client.ask("inlayHint", uri, range=client.whole(uri))) == 1201
    data = client.ask("semanticTokens/full", uri)["data"]
    assert sum(data[::5]) == 1203
    assert all(line or column for line, column in zip(data[5::5], data[6::5], strict=True))


def test_code_lens(client, uri):
    client.open(uri, NET)
    run, sizes, cost = (lens["command"] for lens in client.ask("codeLens", uri))
    assert run == {"title": "Run", "command": "nnef.server.run", "arguments": [{"uri": uri}]}
    assert sizes["title"] == "Accepts any N, H, W"
    assert cost["title"].startswith("108 parameters")


def test_definition(client, uri):
    client.open(uri, NET)
    [found] = client.ask("definition", uri, "relu(|c)")
    assert (found["uri"], found["range"]["start"]) == (uri, client.at(uri, "|c = ")["position"])


def test_definition_of_an_operation_opens_clean(client, uri):
    client.open(uri, NET)
    [found] = client.ask("definition", uri, "|conv(")
    text = Path(to_fs_path(found["uri"])).read_text()
    assert client.covered(text, found["range"]) == "conv"
    assert client.open(found["uri"], text) == []


def test_references_and_highlights(client, uri, tmp_path):
    (tmp_path / "graph.quant").write_text(QUANT)
    client.open(uri, NET)
    found = client.ask("references", uri, "|c = ", context={"includeDeclaration": False})
    assert [each["uri"] for each in found] == [uri, (tmp_path / "graph.quant").as_uri()]
    assert [each["kind"] for each in client.ask("documentHighlight", uri, "|c = ")] == [3, 2]


def test_rename_follows_into_graph_quant(client, uri, tmp_path):
    (tmp_path / "graph.quant").write_text(QUANT)
    client.open(uri, NET)
    assert client.ask("prepareRename", uri, "relu(|c)")["placeholder"] == "c"
    changes = client.ask("rename", uri, "relu(|c)", newName="mid")["changes"]
    assert client.applied(NET, changes[uri]) == NET.replace("c = ", "mid = ").replace("(c)", "(mid)")
    assert client.applied(QUANT, changes[(tmp_path / "graph.quant").as_uri()]).startswith('"mid"')
    with pytest.raises(Refused, match="`w`"):
        client.ask("rename", uri, "relu(|c)", newName="w")


def test_document_symbols(client, uri):
    client.open(uri, NET)
    graph = next(symbol for symbol in client.ask("documentSymbol", uri) if symbol["name"] == "net")
    assert [child["name"] for child in graph["children"]] == ["x", "w", "c", "y"]


def test_workspace_symbols_include_files_that_are_not_open(silent_client, workspace):
    blocks, graph = workspace / "blocks.nnef", workspace / "graph.nnef"
    blocks.write_text("fragment nice_net(x: tensor<scalar>) -> (y: tensor<scalar>) { y = x; }")
    graph.write_text(NET.replace("net", "net_on_disk"))
    silent_client.open(graph.as_uri(), NET)
    found = silent_client.request("workspace/symbol", {"query": "net"})
    assert {each["name"]: each["location"]["uri"] for each in found} == {
        "net": graph.as_uri(),
        "nice_net": blocks.as_uri(),
    }


def test_folding_and_selection(client, uri):
    client.open(uri, NET)
    assert [fold["endLine"] for fold in client.ask("foldingRange", uri)] == [7]
    [chain] = client.ask("selectionRange", uri, positions=[client.at(uri, "relu(|c)")["position"]])
    texts = []
    while chain:
        texts.append(client.covered(NET, chain["range"]))
        chain = chain.get("parent")
    assert (texts[0], texts[-1]) == ("c", NET)
    assert "relu(c)" in texts


def test_selection_in_a_very_long_sum(client, uri):
    client.open(uri, NET.replace("relu(c)", "c" + " + c" * 1500))
    [chain] = client.ask("selectionRange", uri, positions=[client.at(uri, "y = |c")["position"]])
    assert client.covered(client.texts[uri], chain["parent"]["range"]) == "c + c"


def test_label_link(client, uri, tmp_path):
    (tmp_path / "w.dat").write_bytes(tensor_file(4, 3, 3, 3))
    client.open(uri, NET)
    [link] = client.ask("documentLink", uri)
    assert (client.covered(NET, link["range"]), link["target"]) == ("w", (tmp_path / "w.dat").as_uri())


def test_semantic_tokens(client, uri):
    client.open(uri, NET)
    legend = client.capabilities["semanticTokensProvider"]["legend"]["tokenTypes"]
    data = client.ask("semanticTokens/range", uri, range=client.span(uri, NET.index("y = "), NET.rindex(";")))["data"]
    assert [(*data[at : at + 3], legend[data[at + 3]]) for at in range(0, len(data), 5)] == [
        (7, 4, 1, "variable"),
        (0, 4, 4, "function"),
        (0, 5, 1, "variable"),
    ]


def test_quick_fix_carries_its_edit(client, uri):
    text = NET.replace("relu", "rleu")
    [found] = client.open(uri, text)
    fix = client.ask("codeAction", uri, range=found["range"], context={"diagnostics": [found], "only": ["quickfix"]})[0]
    assert client.applied(text, fix["edit"]["changes"][uri]) == NET
    assert fix["diagnostics"] == [found]


def test_a_quick_fix_is_found_from_its_line_or_from_the_context(client, uri):
    text = NET.replace("relu", "rleu")
    [found] = client.open(uri, text)
    start, end = text.index("    y = "), text.rindex("}")
    for span, named in (((start, end), []), ((start, start), [found])):
        context = {"diagnostics": named, "only": ["quickfix"]}
        actions = client.ask("codeAction", uri, range=client.span(uri, *span), context=context)
        assert actions[0]["title"] == "Change to `relu`"


def test_refactoring(client, uri):
    text = NET.replace("  #: [N, 3, H, W]", "")
    client.open(uri, text)
    place = client.span(uri, text.index("x = "), text.index("x = "))
    actions = client.ask("codeAction", uri, range=place, context={"diagnostics": []})
    assert NET in [client.applied(text, action["edit"]["changes"][uri]) for action in actions]


def test_formatting(client, uri):
    text = NET.replace("relu(c)", "relu(  c )").replace("(x, w", "(x ,w")
    client.open(uri, text)
    options = {"tabSize": 4, "insertSpaces": True}
    whole = client.applied(text, client.ask("formatting", uri, options=options))
    assert "relu(c)" in whole and "(x, w" in whole
    line = client.span(uri, text.index("    c = "), text.index("    y = "))
    assert client.applied(text, client.ask("rangeFormatting", uri, range=line, options=options)) == text.replace(
        "(x ,w", "(x, w"
    )


def test_the_graph_in_blocks(client, uri):
    client.open(uri, NET)
    found = client.request("nnef/blockGraph", {"uri": uri})
    assert [node["label"] for node in found["nodes"]] == ["x", "c", "y", "y"]
    assert found["edges"][-1]["shape"] == RESULT
    with pytest.raises(Refused, match="is not open"):
        client.request("nnef/blockGraph", {"uri": f"{uri}.other"})


def test_graph(client, uri):
    client.open(uri, NET)
    found = client.request("nnef/graph", {"uri": uri})
    assert [node["label"] for node in found["nodes"]] == ["x", "c", "y"]
    assert found["edges"][-1]["shape"] == RESULT
    assert len(client.request("nnef/graph", {"uri": uri, "line": 7, "limit": 2})["nodes"]) == 2
    with pytest.raises(Refused, match="whole numbers"):
        client.request("nnef/graph", {"uri": uri, "line": "7"})


def test_graph_quant_is_checked_against_the_graph_on_disk_and_then_the_open_one(client, uri, tmp_path):
    (tmp_path / "graph.nnef").write_text(NET)
    quant = (tmp_path / "graph.quant").as_uri()
    assert client.open(quant, QUANT) == []
    assert RESULT in client.hover(quant, '"|c"')
    assert client.ask("definition", quant, '"|c"')[0]["uri"] == uri
    assert client.open(uri, NET.replace("c = ", "d = ").replace("(c)", "(d)")) == []
    [found] = client.diagnostics(quant)
    assert found["code"] == "invalid-quantization"
    client.close(uri)
    assert client.diagnostics(quant) == []


def test_graph_quant_without_a_graph_gets_only_syntax_errors(client, tmp_path):
    quant = (tmp_path / "graph.quant").as_uri()
    assert client.open(quant, QUANT) == []
    assert codes(client.replace(quant, ";", "")) == ["syntax-error"]


def test_answers_on_a_huge_file_are_bounded(uri):
    script = "from nnef_lsp._lsp import view; view.MOST_STATEMENTS = 10; from nnef_lsp._lsp.main import serve; serve()"
    with Client((sys.executable, "-c", script)) as client:
        client.initialize().open(uri, chain(30))
        assert len(client.ask("inlayHint", uri, range=client.whole(uri))) == 8
        assert sum(client.ask("semanticTokens/full", uri)["data"][::5]) == 10
        assert len(client.ask("documentSymbol", uri)[0]["children"]) == 10
        assert len(client.request("nnef/graph", {"uri": uri})["nodes"]) == 10
        with pytest.raises(Refused, match="nnef-lsp format"):
            client.ask("formatting", uri, options={"tabSize": 4, "insertSpaces": True})
