import pytest

import nnef_lsp
from tests.export.models import write_model
from tests.lsp.client import Refused

TEXT = """version 1.0;
graph net( x ) -> ( y )
{
    x = external(shape = [1, 4]);
    u = variable(shape = [4, 4], label = 'u');
    v = variable(shape = [4, 4], label = 'v');
    first = linear(x, u);
    second = linear(first, v);
    third = relu(second);
    y = add(third, x);
}
"""
ASKED = {"diagnostics": [], "only": ["refactor.extract"]}


@pytest.fixture
def graph(tmp_path):
    return (write_model(tmp_path / "net", TEXT) / "graph.nnef").as_uri()


def offered(client, uri, first, after, context=ASKED):
    text = client.texts[uri]
    return client.ask("codeAction", uri, range=client.span(uri, text.index(first), text.index(after)), context=context)


def carry_out(client, action):
    return client.request("workspace/executeCommand", {key: action["command"][key] for key in ("command", "arguments")})


def test_a_selection_of_unsaved_text_becomes_a_model(client, graph, tmp_path):
    client.open(graph, TEXT.replace("relu", "tanh"))
    [action] = offered(client, graph, "    second =", "    y =")
    assert action["title"] == "Extract 2 statements as a model"
    result = carry_out(client, action)
    part = tmp_path / "net-third"
    assert result["uri"] == (part / "graph.nnef").as_uri()
    assert sorted(file.name for file in part.iterdir()) == ["graph.nnef", "v.dat"]
    assert (list(nnef_lsp.load(part).inputs), list(nnef_lsp.load(part).outputs)) == (["first"], ["third"])
    assert "tanh" in (part / "graph.nnef").read_text()
    assert carry_out(client, action)["uri"] == (tmp_path / "net-third-2/graph.nnef").as_uri()


def test_a_block_is_offered_on_request(client, tmp_path):
    layers = "".join(
        f"    w{n} = variable(shape = [4, 4], label = 'layers.{n}.weight');\n"
        f"    b{n} = variable(shape = [1, 4], label = 'layers.{n}.bias');\n"
        f"    h{n + 1} = linear(h{n}, w{n}, b{n});\n"
        for n in range(3)
    )
    text = f"version 1.0;\ngraph net( h0 ) -> ( h3 )\n{{\n    h0 = external(shape = [1, 4]);\n{layers}}}\n"
    (tmp_path / "net.nnef").write_text(text)
    uri = (tmp_path / "net.nnef").as_uri()
    client.open(uri, text)
    assert offered(client, uri, "h2 =", "h2 =", ASKED | {"triggerKind": 2}) == []
    action = offered(client, uri, "h2 =", "h2 =")[0]
    assert action["title"] == "Extract the block `layers.1` as a model"
    assert carry_out(client, action)["ok"]
    assert list(nnef_lsp.load(tmp_path / "net-layers.1").tensors) == ["h1", "w1", "b1", "h2"]


def test_what_cannot_be_extracted_writes_nothing(client, graph, tmp_path):
    client.open(graph, TEXT.replace("relu", "rleu"))
    [action] = offered(client, graph, "third =", "y =")
    assert "line 9 has an error" in carry_out(client, action)["summary"]
    client.replace(graph, "rleu", "relu")
    with pytest.raises(Refused, match="has changed"):
        carry_out(client, action)
    with pytest.raises(Refused, match="list of ranges"):
        client.command("extract", uri=graph, ranges=[3])
    assert [path.name for path in tmp_path.iterdir()] == ["net"]
    assert all("edit" in each for each in offered(client, graph, "third =", "y =", {"diagnostics": []}))
