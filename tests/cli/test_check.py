"""`check`, `shapes` and `format`, as a user or a script sees them."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"
GRAPH = """version 1.0;

graph net( x ) -> ( y )
{
    x = external(shape = [2, 6]);  #: [N, L]
    y = reshape(x, shape = [0, -1, 2]);
}
"""
FAULTY = GRAPH.replace("reshape", "reshap")


def saved(text, name="graph.nnef"):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def test_the_examples_are_formatted_and_clean_unless_they_show_a_problem(cli):
    sound = [folder for folder in EXAMPLES.iterdir() if folder.name not in ("problems", "tutorial")]
    assert cli("check", *sound) == (0, "Checked 5 models: no faults.\n", "")
    assert cli("format", "--check", EXAMPLES).status == 0


def test_an_excerpt_marks_the_fault(cli):
    saved(FAULTY)
    assert cli("check") == (
        1,
        "error[unknown-operation]: there is no operation `reshap`\n"
        " --> graph.nnef:6:9\n"
        "6 |     y = reshap(x, shape = [0, -1, 2]);\n"
        "  |         ^^^^^^\n"
        "help: did you mean `reshape`?\n\n"
        "Checked 1 model: 1 error.\n",
        "",
    )


def test_the_other_formats(cli):
    saved(FAULTY, "a,b/graph.nnef")
    concise, github, as_json = (cli("check", "--output-format", name).out for name in ("concise", "github", "json"))
    assert concise == f"a,b{os.sep}graph.nnef:6:9: error[unknown-operation] there is no operation `reshap`\n"
    assert github.startswith(
        "::error file=a%2Cb/graph.nnef,line=6,endLine=6,title=unknown-operation,col=9,endColumn=15::"
    )
    assert github.count("\n") == 1
    [found] = json.loads(as_json)["diagnostics"]
    assert [found[key] for key in ("line", "column", "end_line", "end_column")] == [6, 9, 6, 15]


def test_colour_is_for_a_terminal_and_a_model_cannot_steer_one(cli, monkeypatch):
    saved(FAULTY.replace("2]);\n}", "2]);  # \x1b[2J\n}"))
    assert "\x1b" not in cli("check").out
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.delenv("NO_COLOR", raising=False)
    coloured = cli("check").out
    assert "\x1b[1;31m" in coloured
    assert "\x1b[2J" not in coloured


def test_a_warning_fails_only_on_request(cli):
    saved(GRAPH)
    assert (cli("check").status, cli("check", "--error-on-warning").status) == (0, 1)


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["check", "missing"], "missing"),
        (["check", "--set", "M=2"], "the symbols are N, L"),
        (["shapes", ".", "--shape", "z=[1]"], "the inputs are x"),
        (["shapes", ".", "--shape", "x=[1,"], "is not a shape"),
        (["shapes", ".", "--set", "N=two"], "whole number"),
        (["shapes", ".", "--set", "N=-1"], "whole number"),
    ],
)
def test_a_command_that_cannot_do_its_job_says_why(cli, arguments, said):
    saved(GRAPH)
    done = cli(*arguments)
    assert (done.status, said in done.err, done.out) == (2, True, "")


def test_shapes_as_json(cli):
    report = json.loads(cli("shapes", saved(GRAPH), "--output-format", "json", "--plan", "--cost").out)
    assert (report["symbols"], report["requires"]) == (["N", "L"], ["L % 2 == 0"])
    assert report["tensors"]["y"] == {"type": "scalar", "shape": ["N", "L // 2", 2]}
    assert {name: eval(str(cost), {"N": 3, "L": 8}) for name, cost in report["cost"].items()} == {
        "parameters": 0,
        "macs": 0,
        "activation_bytes": 96,
        "peak_bytes": 96,
    }
    assert [(each["name"], each["offset"]) for each in report["plan"]["tensors"]] == [("y", 0)]
    assert [each["line"] for each in report["statements"]] == [5, 6]


@pytest.mark.parametrize(
    ("call", "expected"),
    [("relu(tanh(x))", (["y"], [], ["y/tanh"], [])), ("relu(tanh(missing))", ([], ["y"], [], ["y/?"]))],
)
def test_a_plan_keeps_the_graphs_own_tensors_apart_from_inner_ones(cli, call, expected):
    text = GRAPH.replace("reshape(x, shape = [0, -1, 2])", call).replace(
        "\n", " extension KHR_enable_operator_expressions;\n", 1
    )
    plan = json.loads(cli("shapes", saved(text), "--output-format", "json", "--plan").out)["plan"]
    named, inner = ([each["name"] for each in plan[key]] for key in ("tensors", "inner_tensors"))
    assert (named, plan["unplaced"], inner, plan["inner_unplaced"]) == expected


def test_shapes_are_printed_errors_or_not(cli):
    done = cli("shapes", saved(FAULTY), "--output-format", "json")
    assert (done.status, json.loads(done.out)["tensors"]["y"]) == (1, {"type": None, "shape": None})


def test_options_win_over_the_settings_file_and_a_bad_setting_is_named(cli):
    saved("colour = true\n[sizes]\nN = 3\nL = 4\n", "nnef-lsp.toml")
    done = cli("shapes", saved(GRAPH, "deep/graph.nnef"), "--set", "L=8", "--output-format", "json")
    assert json.loads(done.out)["tensors"]["y"]["shape"] == [3, 4, 2]
    assert "`colour` is not a setting" in done.err


@pytest.mark.parametrize(
    "variant",
    ["\ufeff" + GRAPH, GRAPH.replace("\n", "\r\n"), GRAPH.rstrip(), GRAPH.replace(";\n\n", ";  # größe\n\n")],
    ids=["BOM", "CRLF", "no last newline", "accents"],
)
def test_a_file_as_people_save_it_gives_the_same(cli, variant):
    clean = cli("shapes", saved(GRAPH, "é/graph.nnef"), "--output-format", "json")
    assert cli("shapes", saved(variant, "é/graph.nnef"), "--output-format", "json") == clean


@pytest.mark.parametrize("command", ["check", "shapes"])
def test_text_that_is_not_utf8_is_named_as_such(cli, command):
    done = cli(command, saved(GRAPH.replace(";\n\n", ";\n# größe\n").encode("latin-1")), "--output-format", "json")
    [found] = json.loads(done.out)["diagnostics"]
    assert (done.status, found["code"], found["line"]) == (1, "not-utf8", 2)


def test_format_keeps_the_mark_the_line_ends_and_the_mode(cli):
    neat = ("\ufeff" + GRAPH.replace("\n", "\r\n")).encode()
    path = saved(neat.replace(b" = ", b"="))
    path.chmod(0o640)
    # Windows keeps only whether a file can be written.
    mode = 0o666 if os.name == "nt" else 0o640
    assert cli("format", "--check").status == 1
    assert path.read_bytes() != neat
    assert cli("format").status == 0
    assert (path.read_bytes(), path.stat().st_mode & 0o777, len(list(Path().iterdir()))) == (neat, mode, 1)


def test_a_failed_write_loses_nothing(cli, monkeypatch):
    def fail(*_):
        raise OSError("the disk is full")

    messy = GRAPH.replace(" = ", "=")
    path = saved(messy)
    monkeypatch.setattr("os.fsync", fail)
    assert cli("format").status == 2
    assert (path.read_text(), len(list(Path().iterdir()))) == (messy, 1)


def test_check_starts_lightly():
    script = "import sys; from nnef_lsp._cli.main import main; main(sys.argv[1:]); print(*sys.modules)"
    done = subprocess.run(
        [sys.executable, "-c", script, "check", EXAMPLES / "unet"], capture_output=True, text=True, check=True
    )
    libraries = {"sympy", "z3", "numpy", "pygls", "lsprotocol", "fractions", "json", "subprocess", "asyncio"}
    rooms = {"_ir", "_insight", "_runtime", "_export", "_peers", "_ide", "_lsp", "_analysis.replay", "_targets.tract"}
    needless = {*libraries, *(f"nnef_lsp.{room}" for room in rooms)}
    assert {"lark", *needless} & set(done.stdout.split()) == {"lark"}


def test_each_symbol_of_requires_is_listed(cli):
    text = GRAPH.replace("[2, 6]", "[2, 4]").replace("graph", "#: assume L == k*k\ngraph")
    assert json.loads(cli("shapes", saved(text), "--output-format", "json").out)["symbols"] == ["N", "L", "k"]


def test_labels_on_one_line_share_its_text(cli):
    saved(GRAPH.replace("[0, -1, 2]", "[12]"))
    printed = cli("check").out
    assert (printed.count("x = external"), printed.count("comes from here")) == (1, 2)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--set", "N=-1"), "`--set N` is -1, but must be"),
        (("--shape", "x=[1,"), "`--shape x` is not a shape"),
        (("--set", "`sizes.=1"), "--set names ``sizes.`, which is no symbol"),
    ],
)
def test_a_bad_option_is_named_as_it_was_typed(cli, options, message):
    done = cli("check", saved(GRAPH), *options)
    assert (done.status, message in done.err) == (2, True), done.err


def test_shapes_accepts_nothing_beside_a_size_that_does_not_fit(cli):
    body = "x = external(shape = [1, 8]);  #: [N, T]\ny = reshape(x, shape = [0, -1, 4]);"
    path = saved(f"version 1.0;\ngraph g( x ) -> ( y )\n{{\n{body}\n}}\n")
    assert "Accepts any N from 1 up" in cli("shapes", path, "--set", "T=12").out
    assert "Accepts no N until the errors are fixed" in cli("shapes", path, "--set", "T=10").out
