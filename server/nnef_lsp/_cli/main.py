"""The entry point. Exit status: 0 with no error, 1 with errors in a model, 2 when the command could not do its job."""

from __future__ import annotations

import argparse
import gc
import os
import sys
from collections.abc import Callable, Sequence
from importlib import import_module

from nnef_lsp import __version__

_COMMANDS = {
    "check": "report the faults of models",
    "summary": "show a model on one screen: its inputs, outputs and blocks, with their cost",
    "shapes": "list each tensor's shape, the input sizes that work, and the cost",
    "stream": "say whether a model can stream, how late its answers are, and what blocks it",
    "run": "run a model with NumPy, and compare it with your arrays, tract or f16",
    "diff": "show what changed in the computation from one model to another",
    "export": "write a copy of a model that the Khronos tools or tract can load",
    "extract": "write a part of a model as a model of its own",
    "format": "format NNEF text in place",
    "graph": "print a graph as Graphviz DOT or JSON",
    "explain": "say what a diagnostic code means",
    "server": "start the language server for an editor (the default command)",
}


class _Parser(argparse.ArgumentParser):
    def format_help(self) -> str:
        # An `epilog` would be wrapped like prose, and be loaded at every start.
        from nnef_lsp._cli.examples import examples_of

        return f"{super().format_help()}\n{examples_of(self.prog)}"


def main(arguments: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if arguments is None else arguments)
    if words in ([], ["--stdio"]):
        words = ["server", *words]
    parser = _Parser(prog="nnef-lsp", description="Check, inspect, run and export neural networks in the NNEF format.")
    parser.add_argument("--version", action="version", version=f"nnef-lsp {__version__}")
    # Without `prog`, Python 3.14.0 puts colour codes into the names under which the examples are found.
    commands = parser.add_subparsers(
        title="commands", prog=parser.prog, dest="command", metavar="COMMAND", required=True
    )
    # Only the help and the error for a wrong command list them all.
    for name in words[:1] if words[0] in _COMMANDS else _COMMANDS:
        purpose = _COMMANDS[name]
        commands.add_parser(name, help=purpose, description=f"{purpose[0].upper()}{purpose[1:]}.")
    if words[0] not in _COMMANDS:
        parser.parse_args(words)
    # A check makes many objects and no cycles, so collecting is wasted work. The server sets its own thresholds.
    thresholds = gc.get_threshold()
    if words[0] != "server":
        gc.set_threshold(1_000_000, 50, 100)
    try:
        command = import_module(f"nnef_lsp._cli.{words[0]}")
        command.configure(commands.choices[words[0]])
        return _run(command.run, parser.parse_args(words))
    finally:
        # Nor is the collection at exit of any use.
        if arguments is None:
            gc.freeze()
        else:
            gc.set_threshold(*thresholds)


def _run(run: Callable[[argparse.Namespace], int], options: argparse.Namespace) -> int:
    from nnef_lsp._api.errors import NnefError
    from nnef_lsp._cli.terminal import is_broken_pipe, prepare_output
    from nnef_lsp._container import ModelError

    prepare_output()
    try:
        status = run(options)
        sys.stdout.flush()
    except (NnefError, ModelError, OSError) as error:
        if is_broken_pipe(error):
            # The reader has gone, as `head` does. Python would report that again when it flushes at exit.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        else:
            print(f"nnef-lsp: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    return status
