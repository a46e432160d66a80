"""What each `--help` shows is what the command line accepts, and what the manual lists."""

import re
import shlex
from pathlib import Path

import pytest

from nnef_lsp._cli import main

HELPS = [(), *((command,) for command in main._COMMANDS)]
OPTION = r"--[a-z-]+"
COMMON_OPTIONS = {"--set", "--shape", "--dialect", "--output-format"}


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


@pytest.mark.parametrize("command", main._COMMANDS)
def test_the_manual_lists_the_options_of_the_help(cli, command):
    page = (Path(__file__).parents[2] / "docs" / "cli.md").read_text(encoding="utf-8")
    rows = "".join(re.findall(rf"^\| \[`{command}\b.*", page, re.MULTILINE))
    usage = cli(command, "--help").out.partition("\n\n")[0]
    assert rows
    assert set(re.findall(OPTION, rows)) - {"--output"} == set(re.findall(OPTION, usage)) - COMMON_OPTIONS


def test_against_offers_no_release_since_it_runs_the_installed_one(cli):
    assert "--against {tract,khronos}" in cli("run", "--help").out


def test_a_description_keeps_its_capitals(cli):
    assert "Print a graph as Graphviz DOT or JSON." in cli("graph", "--help").out
