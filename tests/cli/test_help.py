"""Each `--help` ends with examples that the command line accepts."""

import re
import shlex

import pytest

from nnef_lsp._cli import main

HELPS = [(), *((command,) for command in main._COMMANDS)]


@pytest.mark.parametrize("command", HELPS, ids=lambda command: " ".join(("nnef-lsp", *command)))
def test_the_help_ends_with_examples_that_parse(cli, monkeypatch, command):
    section = cli(*command, "--help").out.partition("\nexamples:\n")[2]
    assert re.fullmatch(r"(  # .{1,76}\n  nnef-lsp .{1,69}\n\n?){1,3}", section)

    monkeypatch.setattr(main, "_run", lambda run, options: 0)
    for line in re.findall(r"^  nnef-lsp ([^|\n]*)", section, re.MULTILINE):
        words = shlex.split(line)
        assert tuple(words[: len(command)]) == command
        done = cli(*words)
        assert (done.status, done.err) == (0, "")


def test_a_description_keeps_its_capitals(cli):
    assert "Print a graph as Graphviz DOT or JSON." in cli("graph", "--help").out
