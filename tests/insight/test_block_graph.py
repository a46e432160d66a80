import json
from graphlib import TopologicalSorter

import pytest

import nnef_lsp
from nnef_lsp._cli.main import main
from nnef_lsp._insight.block_graph import block_graph, folded_view
from tests.ide.marked import TRACT, graph, marked
from tests.insight.layered_models import alternating, decoder


def drawn(text, limit=None, **options):
    return block_graph(marked(text, **options).analysis, limit)


def node_of(found, label):
    return next(node for node in found["nodes"] if node["label"] == label)


def arrows(view):
    labels = {node["id"]: node["label"] for node in view["nodes"]}
    return {(labels[edge["source"]], labels[edge["target"]]) for edge in view["edges"]}


def test_alike_layers_and_their_caches_are_gathered():
    found = drawn(decoder(4))
    outermost = [
        (block["name"], block["kind"], block["repeats"]) for block in found["blocks"] if block["parent"] is None
    ]
    assert outermost == [("layers.0 … 3", "run", 4), ("past_*", "inputs", 4)]
    gate = node_of(found, "layers_2_gate")
    assert (found["blocks"][gate["block"]]["name"], gate["module"]) == ("layers.2", "layers.2.gate")


def test_an_edge_from_an_alias_knows_what_computes_its_tensor():
    found = drawn(decoder(1))
    assert [node_of(found, f"layers_0_{name}")["kind"] for name in ("shape", "same")] == ["extent", "alias"]
    [edge] = [edge for edge in found["edges"] if edge["tensor"] == "layers_0_same"]
    assert [found["nodes"][edge[end]]["label"] for end in ("source", "origin")] == ["layers_0_same", "layers_0_masked"]


def test_costs_add_up_and_a_shared_weight_counts_once():
    body = """
        x = external(shape = [2, 3]);
        w = variable(shape = [9], label = 'w');
        square = reshape(w, shape = [3, 3]);
        t = linear(x, square);
        y = linear(t, square);
    """
    found = drawn(graph(body))
    assert [(node["parameters"], node["macs"]) for node in found["nodes"]] == [(0, 0), (9, 18), (0, 18), (0, 0)]
    assert node_of(found, "t")["weights"] == [{"name": "w", "label": "w", "shape": "[9]", "lines": [5, 6]}]


def test_each_fault_is_listed_with_its_node_if_it_has_one():
    body = "x = external(shape = [2]);\nw = variable(shape = [2], label = 'a b');\nt = add(x, w);\ny = rleu(t);"
    found = drawn(
        graph(body, header="graph g(x) -> (y, z)"), quant='"q": linear_quantize(min = 0., max = 1., bits = 8);'
    )
    places = {
        (fault["inQuant"], fault["line"], fault["node"] and found["nodes"][fault["node"]]["label"])
        for fault in found["faults"]
    }
    assert places == {(False, 2, None), (False, 5, "t"), (False, 7, "y"), (True, 0, None)}


def test_arithmetic_on_extents_with_a_fault_is_not_hidden():
    body = "x = external(shape = [2]);\ns = tract_core_shape_of(x);\nn = squeeze(s, axes = [5]);\ny = neg(x);"
    found = drawn(graph(body, TRACT))
    assert [node_of(found, name)["kind"] for name in "sn"] == ["extent", "operation"]


def test_past_the_limit_it_has_the_first_nodes():
    whole, found = drawn(decoder(3)), drawn(decoder(3), limit=12)
    assert (len(found["nodes"]), found["omitted"]) == (12, len(whole["nodes"]) - 13)
    assert all(edge["source"] < edge["target"] < 12 for edge in found["edges"])
    assert drawn("")["nodes"] == []


def test_lists_of_modules_that_are_called_in_turns_give_no_circle():
    view = folded_view(drawn(alternating()), 1)
    sorter = TopologicalSorter()
    for source, target in arrows(view):
        sorter.add(target, source)
    assert list(sorter.static_order()) == ["t0", "up.0", "mix.0", "up.1", "mix.1", "up.2", "mix.2", "t6"]


def test_at_depth_one_the_layers_are_one_node_with_their_gravest_fault():
    view = folded_view(drawn(decoder(4)), 1)
    layers = "layers.0 … 3, ×4"
    sources = {(source, layers) for source in ("embed", "mask", "past_*, ×4")}
    assert arrows(view) == {("tokens", "embed"), *sources, (layers, "head"), ("head", "logits")}
    assert (view["clusters"], node_of(view, layers)["operation"]) == ([], "20 operations")
    faulty = folded_view(drawn(decoder(4).replace("mul(layers_2", "mull(layers_2")), 1)
    [marked_node] = [node for node in faulty["nodes"] if "severity" in node]
    assert (marked_node["kind"], marked_node["severity"]) == ("block", "error")


def test_the_command_and_the_model_write_clusters(tmp_path, capsys):
    (tmp_path / "graph.nnef").write_text(decoder(4))
    assert main(["graph", str(tmp_path), "--depth", "2"]) == 0
    dot = capsys.readouterr().out
    assert dot == nnef_lsp.load(tmp_path).to_dot(depth=2)
    assert 'subgraph cluster_block0 {\n        label="layers.0 … 3, ×4";\n' in dot
    assert r'        "block1" [label="layers.0\n5 operations", shape=box3d];' in dot.splitlines()
    assert '[label="4 × [S, 32]"]' in nnef_lsp.load(tmp_path).to_dot(depth=1)
    assert "cluster" not in nnef_lsp.load(tmp_path).to_dot()

    assert main(["graph", str(tmp_path), "--depth", "3", "--output-format", "json"]) == 0
    view = json.loads(capsys.readouterr().out)
    assert view["clusters"][1] == {"id": "block1", "label": "layers.0", "cluster": "block0"}
    assert ("layers_0_masked", "layers_0_flat") in arrows(view), "the alias between them is passed over"


def test_a_depth_is_one_or_more(tmp_path, capsys):
    (tmp_path / "graph.nnef").write_text(decoder(1))
    with pytest.raises(SystemExit):
        main(["graph", str(tmp_path), "--depth", "0"])
    assert "1 or more" in capsys.readouterr().err
    with pytest.raises(nnef_lsp.NnefError, match="1 or more"):
        nnef_lsp.load(tmp_path).to_dot(depth=0)
