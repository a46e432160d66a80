import pytest

from tests.lsp.client import Client, Refused, codes
from tests.lsp.models import NET, QUANT

UNUSED = NET.replace("    y =", "    z = neg(c);\n    y =")


def test_the_file_applies_and_is_followed(client, uri, tmp_path):
    (tmp_path / "nnef-lsp.toml").write_text('sizes = {N = 4}\n[levels]\nunused-tensor = "error"\n')
    assert [item["severity"] for item in client.open(uri, UNUSED)] == [1]
    assert "[4, 3, H, W]" in client.hover(uri, "|x = ")
    client.save_and_tell(tmp_path / "nnef-lsp.toml", "hints = false\n")
    assert [item["severity"] for item in client.diagnostics(uri)] == [4]
    client.sent("workspace/inlayHint/refresh")
    assert client.ask("inlayHint", uri, range=client.whole(uri)) == []


def test_a_bad_setting_gets_a_message_and_the_default(client, uri, tmp_path):
    (tmp_path / "nnef-lsp.toml").write_text('dialect = "[onnx](command:x)"\nsizes = {N = 2}')
    assert client.open(uri, NET) == []
    assert "`dialect` is '[onnx] (command:x)'" in client.sent("window/showMessage")["message"]
    assert "[2, 3, H, W]" in client.hover(uri, "|x = ")


def test_the_client_overrides_the_file_unless_its_value_is_empty(uri, tmp_path):
    (tmp_path / "nnef-lsp.toml").write_text('sizes = {N = 4, H = 6}\nlevels = {unused-tensor = "off"}')
    with Client() as client:
        client.settings = {"sizes": {"N": 5}, "dialect": "", "levels": [], "target": None, "server": {"path": "x"}}
        client.initialize({"workspace": {"configuration": True}}, initializationOptions={"sizes": {"N": 9}})
        client.sent("workspace/configuration")
        assert client.open(uri, UNUSED) == []
        assert "[5, 3, 6, W]" in client.hover(uri, "|x = ")

        client.settings = {"levels": {"unused-tensor": "warning"}, "sizes": {}}
        client.notify("workspace/didChangeConfiguration", {"settings": None})
        assert codes(client.diagnostics(uri, bool)) == ["unused-tensor"]
        assert "[4, 3, 6, W]" in client.hover(uri, "|x = ")

        client.notify("workspace/didChangeConfiguration", {"settings": {"nnef": {"shapes": {"x": "[B, 3, 8, 8]"}}}})
        assert "[B, 3, 8, 8]" in client.hover(uri, "|x = ")
        assert not [each for each in client.unread if each.get("method") in ("window/showMessage", "nnef/status")]


def test_configure_and_status(client, uri):
    client.open(uri, NET.replace("#: [N, 3, H, W]", "#: [N, 3, H, W]\n    #: assume H % 2 == 0"))
    expected = {"uri": uri, "dialect": "khronos", "symbols": ["N", "H", "W"], "sizes": {}, "requires": ["H % 2 == 0"]}
    assert client.sent("nnef/status") == expected
    client.command("configure", uri=uri, sizes={"H": 6})
    assert client.sent("nnef/status") == expected | {"sizes": {"H": 6}, "requires": []}
    assert "[N, 4, 3, (W + 1) // 2]" in client.hover(uri, "|y = ")
    client.command("configure", uri=uri, dialect="tract")
    assert client.sent("nnef/status").items() >= {"dialect": "tract", "sizes": {"H": 6}}.items()
    client.command("configure", uri=uri, sizes={}, dialect="auto")
    assert client.sent("nnef/status") == expected
    with pytest.raises(Refused, match="whole number"):
        client.command("configure", uri=uri, sizes={"H": -1})


def test_bound_sizes_end_with_the_graph_though_its_quant_stays_open(client, uri):
    client.open(uri, NET)
    client.open(uri.replace("graph.nnef", "graph.quant"), QUANT)
    client.command("configure", uri=uri, sizes={"H": 6})
    assert "[N, 3, 6, W]" in client.hover(uri, "|x = ")
    client.close(uri)
    client.open(uri, NET)
    assert "[N, 3, H, W]" in client.hover(uri, "|x = ")


def test_a_bound_size_ends_with_its_symbol_but_survives_a_slip(client, uri):
    client.open(uri, NET)
    client.command("configure", uri=uri, sizes={"H": 6, "N": 2})
    client.replace(uri, "external", "externa")
    client.replace(uri, "externa", "external")
    client.replace(uri, "H, W]", "H, W")
    client.replace(uri, "H, W", "H, W]")
    assert "[2, 3, 6, W]" in client.hover(uri, "|x = ")
    client.replace(uri, "H, W]", "Rows, W]")
    client.replace(uri, "W]", "H]")
    assert "[2, 3, Rows, H]" in client.hover(uri, "|x = ")
