"""Each code's example draws it, and the reference page says what the codes say."""

import json
import shlex
from pathlib import Path

import pytest

from nnef_lsp._codes import all_codes

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("code", all_codes().values(), ids=all_codes())
def test_the_example_draws_its_code(code, cli):
    text = (
        code.example
        if code.example.startswith("version")
        else f"version 1.0;\ngraph g( x ) -> ( y )\n{{\n{code.example}\n}}\n"
    )
    for name, content in (("graph.nnef", text), *code.files):
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    command, *options = shlex.split(code.command)
    if "--against" in options:
        pytest.importorskip("tract")
    done = cli(command, ".", *options, "--output-format", "json")
    assert (code.name, code.severity) in [
        (each["code"], each["severity"]) for each in json.loads(done.out)["diagnostics"]
    ]


def test_the_reference_page_is_current(cli):
    page = (ROOT / "docs/diagnostics.md").read_text(encoding="utf-8")
    assert page == cli("explain", "--all").out, "run `nnef-lsp explain --all > docs/diagnostics.md`"


def test_explain_gives_the_reason_and_the_example(cli):
    done = cli("explain", "missing-argument")
    assert all_codes()["missing-argument"].why in done.out
    assert "leaky_relu(x)" in done.out


def test_explain_suggests_the_code_that_was_meant(cli):
    done = cli("explain", "unused-tensors")
    assert (done.status, "did you mean `unused-tensor`?" in done.err) == (2, True)
