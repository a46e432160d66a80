"""The options that commands share, and opening a model under them."""

from __future__ import annotations

import argparse
import re
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from nnef_lsp._api.errors import OptionNames
from nnef_lsp._api.loading import DIALECTS, LoadedModel, LoadOptions, open_analysed
from nnef_lsp._cli.terminal import progress_bar

FLAGS = OptionNames(
    settings={"sizes": "--set", "shapes": "--shape", "dialect": "--dialect", "target": "--target"},
    memory_limit="--memory-limit",
    inputs="--inputs",
    symbol="--symbol",
    entry=lambda option, name: f"{option} {name}",
    sizes_option=lambda symbols: " ".join(f"--set {name}=..." for name in symbols),
    shape_option=lambda name, shape: f"--shape '{name}=[{','.join(map(str, shape))}]'",
)

PATH_HELP = "a model's folder, its .nnef file, or an archive such as model.nnef.tgz"


def add_model_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("how to read the model").add_argument
    add(
        "--set",
        action="append",
        default=[],
        type=_size,
        metavar="N=4",
        help="give a value to a symbol, which is a named size such as the batch N (repeatable)",
    )
    add(
        "--shape",
        action="append",
        default=[],
        type=_pair,
        metavar="'x=[N,3,H,W]'",
        help="replace the shape of the input x; names in it become symbols (repeatable)",
    )
    add("--dialect", choices=DIALECTS, help="standard NNEF, or NNEF as tract reads it (default: auto, from the text)")


def add_output_format(parser: argparse.ArgumentParser, formats: Sequence[str] = ("text", "json")) -> None:
    parser.add_argument("--output-format", choices=formats, default="text", help="how to print (default: text)")


def whole(least: int, most: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not re.fullmatch(r"[0-9]{1,20}", text) or not least <= int(text) <= most:
            raise argparse.ArgumentTypeError(f"must be a whole number from {least} to {most}")
        return int(text)

    return parse


def tolerance(text: str) -> float:
    if not re.fullmatch(r"([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?", text):
        raise argparse.ArgumentTypeError("must be a number that is not negative, such as 1e-3")
    return float(text)


def named_file(text: str) -> tuple[str, Path]:
    name, _, file = text.partition("=")
    if not name or not file:
        raise argparse.ArgumentTypeError("must be NAME=FILE")
    return name, Path(file)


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


def _warn_once(problem: str) -> None:
    if problem not in _warned:
        print(f"nnef-lsp: {problem}", file=sys.stderr)
        _warned.add(problem)


def load_options(options: argparse.Namespace, target: str | None = None) -> LoadOptions:
    return LoadOptions(dict(options.set), dict(options.shape), options.dialect, target, FLAGS)


def open_with_progress(path: Path, given: LoadOptions, *, checks_target: bool) -> LoadedModel:
    settings = given.settings_for(path, _warn_once)
    with progress_bar(f"reading {path.name}") as progress:
        return open_analysed(path, settings if checks_target else settings._replace(target=None), progress)


def load(options: argparse.Namespace) -> LoadedModel:
    """Opens and analyses the one model of a command."""
    given = load_options(options)
    loaded = open_with_progress(options.path, given, checks_target=False)
    given.check_names_in(loaded)
    return loaded
