"""`nnef-lsp summary`, and `Model.summary` behind it."""

import json
import re
from pathlib import Path

import numpy
import pytest

import nnef_lsp
from benchmarks.graphs import convolutional, language_model
from nnef_lsp._container.arrays import encode
from tests.insight.networks import decoder, weight


def saved(body, head=""):
    Path("graph.nnef").write_text(f"version 1.0;\n{head}\ngraph g( x ) -> ( y )\n{{\n{body}\n}}\n")
    return "graph.nnef"


def rows(text):
    """The cells of each row, by its indented label."""
    table = text[text.index("\nBlock ") + 1 :].split("\n\n")[0].splitlines()[1:]
    return {label: cells for label, *cells in (re.split(r"(?<=\S)  +", line) for line in table)}


def test_repeats_are_folded_and_count_all_their_copies(cli):
    done = cli("summary", saved(decoder("torch_to_nnef", layers=40)))
    table = rows(done.out)
    assert done.status == 0
    assert list(table) == [
        *("embed", "layers.0 … 39, ×40", "  self_attn", "    q_proj", "    k_proj", "    <attention>", "  fc"),
        *("head", "<neg>", "Total"),
    ]
    assert table["  fc"] == ["[S, 8]", "2,560", "33%", "10 KiB", "12.8 k", "23%"]
    assert "Figures  at S = 5\n" in done.out
    assert done.out.endswith("Multiply-adds at any size: 128*S*(5*S + 61)\n")


def test_a_part_of_a_repeat_has_the_shape_of_the_last_copy(cli):
    lines, state = ["x = external(shape = [1, 4, 16, 16]);"], "x"
    for scope, label in [(f"_{index}__{part}", f"layers.{index}.{part}") for index in range(2) for part in "ab"]:
        lines.append(f"{scope}_w = variable(shape = [4, 4, 1, 1], label = '{label}.weight');")
        lines.append(f"{scope}__conv0 = conv({state}, {scope}_w, stride = [2, 2]);")
        state = f"{scope}__conv0"
    table = rows(cli("summary", saved("\n".join([*lines, f"y = neg({state});"]))).out)
    assert [table[label][0] for label in ("layers.0 … 1, ×2", "  a", "  b")] == [
        *("[1, 4, 1, 1]", "[1, 4, 2, 2]", "[1, 4, 1, 1]")
    ]


def test_a_module_that_costs_nothing_has_a_row_if_there_is_room(cli):
    lines, state = ["x = external(shape = [5, 8]);"], "x"
    for module in ("left", "right"):
        for part in ("up", "act", "down"):
            scope = f"{module}__{part}"
            if part != "act":
                lines.append(weight(f"{scope}_w", f"{module}.{part}.weight"))
            lines.append(f"{scope}__op0 = " + (f"relu({state});" if part == "act" else f"linear({state}, {scope}_w);"))
            state = f"{scope}__op0"
    out = cli("summary", saved("\n".join([*lines, f"y = neg({state});"]))).out
    assert re.findall(r"^  (\w+) ", out, re.MULTILINE) == ["up", "act", "down"] * 2


def test_depth_counts_the_levels(cli):
    path = saved(decoder("tract"))
    assert list(rows(cli("summary", path, "--depth", 1).out)) == ["embed", "layers.0 … 2, ×3", "head", "<neg>", "Total"]
    assert "    q_proj" not in rows(cli("summary", path, "--depth", 2).out)
    assert "    q_proj" in rows(cli("summary", path, "--depth", 10**12).out)
    refused = cli("summary", path, "--depth", 0)
    assert (refused.status, "from 1 up" in refused.err) == (2, True)
    with pytest.raises(nnef_lsp.NnefError, match="at least 1"):
        nnef_lsp.load(path).summary(depth=0)


@pytest.mark.parametrize("text", [convolutional(600, symbolic=True), language_model(600)], ids=["unlike", "caches"])
def test_a_large_model_fits_a_screen(cli, text):
    Path("graph.nnef").write_text(text)
    lines = cli("summary", "graph.nnef").out.splitlines()
    assert len(lines) <= 40
    assert max(map(len, lines)) <= 120


def test_rows_that_share_a_line_lose_no_cost(cli):
    lines = ["x = external(shape = [1, 1]);", "h0 = copy(x);"]
    for at in range(60):
        lines += [weight(f"w{at}", f"fc{at}.weight", (at % 7 + 2, (at - 1) % 7 + 2 if at else 1))]
        lines += [f"h{at + 1} = linear(h{at}, w{at});"]
    *parts, whole = rows(cli("summary", saved("\n".join([*lines, "y = copy(h60);"]))).out).items()
    assert parts[0][0] == "fc0 … 2"
    assert sum(int(cells[1]) for _, cells in parts) == int(whole[1][0].replace(",", ""))


@pytest.mark.parametrize(
    ("assumption", "options", "sizes"),
    [
        ("", (), "x_0 = 1, x_1 = 128"),
        ("#: assume x_1 % 50 == 0", (), "x_0 = 1, x_1 = 150"),
        ("", ("--set", "x_1=7"), "x_0 = 1, x_1 = 7"),
    ],
)
def test_the_sizes_of_the_figures_are_named_and_accepted(cli, assumption, options, sizes):
    path = saved("x = external(shape = [0, 0]);\ny = matmul(x, x, transposeB = true);", assumption)
    out = cli("summary", path, *options).out
    assert f"Figures  at {sizes}\n" in out
    assert rows(out)["Total"][-2] == sizes.rpartition(" ")[2]


def test_a_refused_size_gives_way_to_the_nearest_that_suits_the_other_sizes(cli):
    path = saved("x = external(shape = [1, 0, 0]);\ny = neg(x);", "#: assume (x_1 * x_2) % 17 == 0")
    out = cli("summary", path).out
    assert "Figures  at x_1 = 128, x_2 = 136\n" in out


def test_inputs_with_long_names_keep_their_count(cli):
    names = [f"past_key_values_of_the_decoder_self_attention_{layer}" for layer in range(12)]
    inputs = "".join(f"{name} = external(shape = [2]);" for name in names)
    Path("graph.nnef").write_text(
        f"version 1.0; graph g({', '.join(names)}) -> (y) {{ {inputs} y = neg({names[0]}); }}"
    )
    assert "…, ×12  " in cli("summary", "graph.nnef").out.splitlines()[0]


def test_weights_count_as_they_are_stored(cli):
    saved(f"x = external(shape = [1, 8]);\n{weight('w', 'w')}\ny = linear(x, w);")
    Path("w.dat").write_bytes(encode(numpy.ones((8, 8), numpy.float16)))
    report = json.loads(cli("summary", ".", "--output-format", "json").out)
    assert report["cost"] == {"parameters": 64, "weight_bytes": 128, "macs": 64}


def test_json_and_python_have_every_level(cli):
    path = saved(decoder("torch_to_nnef"))
    report = json.loads(cli("summary", path, "--depth", 1, "--output-format", "json").out)
    blocks = {block["name"]: block for block in report["blocks"]}
    assert blocks["layers.1"] == {
        "name": "layers.1",
        "parent": "layers",
        "like": "layers.0",
        "lines": [[18, 27]],
        "output": {"type": "scalar", "shape": ["S", 8]},
        "cost": {"parameters": 192, "weight_bytes": 768, "macs": "16*S*(S + 12)"},
    }
    summary = nnef_lsp.load(path).summary()
    assert list(summary.blocks) == list(blocks)
    assert summary.blocks["layers.1.fc"].cost.macs.evaluate({"S": 2}) == 128
    assert f"{summary}\n" == cli("summary", path).out


def test_a_model_with_errors_has_a_summary_that_says_what_is_unknown(cli):
    done = cli("summary", saved(decoder("torch_to_nnef").replace("softmax(", "sofmax(")))
    assert done.status == 1
    assert "sofmax" in done.out.splitlines()[0]
    assert rows(done.out)["Total"] == ["704", "100%", "2.75 KiB", "?"]
    assert "`nnef-lsp check` lists them" in done.out


def test_a_file_that_is_not_text_has_no_figures(cli):
    Path("graph.nnef").write_bytes(b"version 1.0; \xff")
    done = cli("summary", "graph.nnef", "--output-format", "json")
    report = json.loads(done.out)
    assert (done.status, report["blocks"], report["cost"]["parameters"]) == (1, [], None)
    assert "Total" not in cli("summary", "graph.nnef").out


def test_prose_gets_its_errors_and_no_table(cli):
    Path("README.md").write_text("# A model\n\nThis is the\ngraph of a network, and it's small.\n")
    done = cli("summary", "README.md")
    assert done.status == 1
    assert all("error[" in line for line in done.out.splitlines())
