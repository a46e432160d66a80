"""The options that commands share, and opening a model under them."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Iterable
from pathlib import Path

from nnef_lsp._analysis import DIALECTS, Analysis, Settings, analyse_model, settings_for
from nnef_lsp._cli.errors import UsageError
from nnef_lsp._cli.terminal import progress_bar
from nnef_lsp._container import ModelFiles, open_model
from nnef_lsp._targets import check_target

__all__ = ["UsageError", "add_model_options", "check_names", "load", "open_analysed", "settings_of"]


def add_model_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--set", action="append", default=[], type=_size, metavar="N=4", help="give a symbol a size")
    parser.add_argument(
        "--shape", action="append", default=[], type=_pair, metavar="'x=[N,3,H,W]'", help="replace an input's shape"
    )
    parser.add_argument("--dialect", choices=DIALECTS, help="how to read the text (default: auto)")


def _pair(text: str) -> tuple[str, str]:
    name, equals, value = text.rpartition("=")
    if not equals or not name.strip():
        raise argparse.ArgumentTypeError(f"expected NAME=VALUE, but got {text!r}")
    return name.strip(), value.strip()


def _size(text: str) -> tuple[str, int]:
    name, value = _pair(text)
    try:
        return name, int(value)
    except ValueError:
        raise argparse.ArgumentTypeError(f"the size of {name} has to be a whole number, but is {value!r}") from None


_warned: set[str] = set()


def settings_of(path: Path, options: argparse.Namespace) -> Settings:
    """Those of the nearest `nnef-lsp.toml`, overlaid with the options."""
    settings, problems = settings_for(path)
    for problem in (each for each in problems if each not in _warned):
        print(f"nnef-lsp: {problem}", file=sys.stderr)
        _warned.add(problem)
    given = {"dialect": options.dialect, "sizes": dict(options.set), "shapes": dict(options.shape)}
    settings, problems = settings.updated(given)
    if problems:
        raise UsageError(problems[0].replace("`sizes.", "`--set ").replace("`shapes.", "`--shape "))
    return settings


def open_analysed(path: Path, settings: Settings) -> tuple[ModelFiles, Analysis]:
    with progress_bar(f"reading {path.name}") as progress:
        model = open_model(path, progress)
        return model, analyse_model(model, settings, progress, target_check=check_target)


def load(path: Path | str, options: argparse.Namespace) -> tuple[ModelFiles, Analysis]:
    """Opens and analyses the one model of a command."""
    model, analysis = open_analysed(Path(path), settings_of(Path(path), options)._replace(target=None))
    check_names(
        options, analysis.all_symbols, analysis.inputs, analysis.has_errors if options.set or options.shape else False
    )
    return model, analysis


def check_names(options: argparse.Namespace, symbols: Iterable[str], inputs: Iterable[str], has_errors: bool) -> None:
    """A misspelt name would leave the model as it is and look like success. Errors may hide names, and come first."""
    for flag, given, noun, known in (
        ("--set", options.set, "symbol", symbols),
        ("--shape", options.shape, "input", inputs),
    ):
        for name in (name for name, _ in given if name not in known and not has_errors):
            others = f"the {noun}s are {', '.join(known)}" if known else f"there are no {noun}s"
            raise UsageError(f"{flag} names `{name}`, which is no {noun}: {others}")
