import json

from nnef_lsp._cli.main import main
from nnef_lsp._insight.graph_view import graph_view
from tests.ide.marked import TRACT, graph, marked

TEXT = graph("""
    x = external(shape = [2, 3]);  #: [N, 3]
    w = variable(shape = [4, 3], label = 'w');
    spare = variable(shape = [1], label = 'spare');
    t = linear(x,
               w);
    bad = matmul(w, w);
    y = t * t;
""")


def test_nodes_edges_and_folded_weights():
    view = graph_view(marked(TEXT).analysis)
    nodes = {node["label"]: node for node in view["nodes"]}
    assert (view["name"], view["total"], list(nodes)) == ("g", 5, ["x", "spare", "t", "bad", "y"])
    assert [(node["operation"], node["kind"]) for node in nodes.values()] == [
        ("external", "input"),
        ("variable", "operation"),
        ("linear", "operation"),
        ("matmul", "operation"),
        ("*", "output"),
    ]
    assert (nodes["t"]["line"], nodes["t"]["endLine"]) == (7, 8)
    assert nodes["t"]["weights"] == [{"name": "w", "shape": "[4, 3]"}]
    assert [label for label, node in nodes.items() if node.get("severity") == "error"] == ["bad"]
    assert view["edges"] == [
        {"source": nodes["x"]["id"], "target": nodes["t"]["id"], "tensor": "x", "shape": "[N, 3]"},
        {"source": nodes["t"]["id"], "target": nodes["y"]["id"], "tensor": "t", "shape": "[N, 4]"},
    ]


def test_a_limit_keeps_the_nodes_around_a_line():
    chain = "\n".join(f"t{at + 1} = neg(t{at});" for at in range(50))
    analysis = marked(graph("t0 = external(shape = [1]);\n" + chain, header="graph g(t0) -> (t50)")).analysis
    view = graph_view(analysis, line=24, limit=3)
    assert (view["total"], [node["label"] for node in view["nodes"]], len(view["edges"])) == (
        51,
        ["t19", "t20", "t21"],
        2,
    )
    assert [node["label"] for node in graph_view(analysis, line=999, limit=2)["nodes"]] == ["t49", "t50"]


def test_broken_text_and_no_graph():
    view = graph_view(marked(graph("x = external(shape = [1]);\ny = add(x, ;")).analysis)
    assert (view["nodes"][1]["operation"], view["nodes"][1]["severity"], len(view["edges"])) == ("add", "error", 1)
    assert graph_view(marked("").analysis) == {"name": "", "total": 0, "nodes": [], "edges": []}


def test_the_command_prints_json_and_fails_on_errors(tmp_path, capsys):
    (tmp_path / "graph.nnef").write_text(TEXT)
    assert main(["graph", str(tmp_path), "--output-format", "json"]) == 1
    printed = capsys.readouterr()
    assert json.loads(printed.out) == graph_view(marked(TEXT).analysis)
    assert "has errors" in printed.err


def test_names_stay_text_in_dot(tmp_path, capsys):
    name = r'i"a\"]; \\N &lt;"'
    (tmp_path / "graph.nnef").write_text(
        graph(f"x = external(shape = [S]);\n{name} = neg(x);\ny = neg({name});", TRACT)
    )
    assert main(["graph", str(tmp_path), "--set", "S=5"]) == 0
    lines = capsys.readouterr().out.splitlines()
    assert r'    "4" [label="a\"]; \\N &amp;lt;\nneg"];' in lines
    assert '    "3" -> "4" [label="[5]"];' in lines


def test_a_weight_written_as_a_literal_is_folded_too():
    view = graph_view(marked(graph("x = external(shape = [1, 2]);\nk = [[0.5, 2.0]];\ny = mul(x, k);", TRACT)).analysis)
    assert [(node["label"], node["weights"]) for node in view["nodes"]] == [
        ("x", []),
        ("y", [{"name": "k", "shape": "[1, 2]"}]),
    ]
