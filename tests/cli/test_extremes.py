"""Every command holds the limits of docs/limits.md: it does its work or says why not, and never ends in a traceback."""

import re
from pathlib import Path

import pytest

from benchmarks.extremes import EXTREMES, graph, recursive, repeats

COMMANDS = [
    "check --target tract",
    "check --target khronos",
    "shapes --cost",
    "graph",
    "run",
    "export -o tract --target tract",
    "export -o khronos --target khronos",
    "export -o flat-tract --target tract --flatten",
    "export -o flat-khronos --target khronos --flatten",
    "format",
]
DEEP = {
    "a long sum": EXTREMES["a sum of 1,500 terms"].text(),
    "a long sum in a fragment": recursive(" + ".join(["a"] * 600), 1),
    "a long product in an attribute": repeats(f"[{' * '.join(['1'] * 1_500)}]"),
    "calls within calls": graph(f"y = {'relu(' * 190}x{')' * 190};"),
    "deep recursion": recursive("f(relu(a), n = n - 1) if n > 0 else a", 400),
}
"""Valid texts that go deeper than Python's own limit on recursion."""
REFUSED = [
    "doubling recursion on like arguments",
    "50,000 nested parentheses",
    "`[1] * 2000000000`",
    "`9 ^ (9 ^ 12)`",
    "a number of 200,000 digits",
    "a comment that expands to a huge polynomial",
    "a number that keeps being squared",
    "a binary file",
    "an empty file",
]
"""The extremes that cannot be run, without those that take seconds to refuse."""


def outcomes(cli, text):
    Path("model").mkdir()
    Path("model/graph.nnef").write_text(text, encoding="utf-8")
    return {command: cli(*command.split(), "model") for command in COMMANDS}


@pytest.mark.parametrize("name", DEEP)
def test_every_command_works_on_a_deep_text(cli, name):
    assert {command: done.err for command, done in outcomes(cli, DEEP[name]).items() if done.status != 0} == {}


@pytest.mark.parametrize("name", REFUSED)
def test_a_command_that_refuses_an_extreme_says_why(cli, name):
    found = outcomes(cli, EXTREMES[name].text())
    refusals = {command: done.out + done.err for command, done in found.items() if done.status != 0}
    assert "run" in refusals
    for command, said in refusals.items():
        assert re.search(r"error\[|has errors|^nnef-lsp: ", said), command
