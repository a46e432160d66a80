"""`nnef-lsp explain`, which also writes the reference page of diagnostics."""

from __future__ import annotations

import argparse

from nnef_lsp._api.errors import NnefError
from nnef_lsp._codes import Code, all_codes
from nnef_lsp._wording import did_you_mean

_INTRODUCTION = """# Diagnostics

Each code has a usual level, which the `levels` [setting](settings.md) overrides. `#: ignore CODE` silences one for a
statement or a file. `nnef-lsp explain CODE` prints one entry, and `nnef-lsp explain --all` writes this page.
"""
_LONGEST_SHOWN = 1500


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "code", nargs="?", metavar="CODE", help="a code such as unused-tensor (default: list the codes)"
    )
    parser.add_argument("--all", action="store_true", help="explain every code, as Markdown")


def run(options: argparse.Namespace) -> int:
    codes = all_codes()
    if options.all:
        print(_INTRODUCTION, *map(_entry, codes.values()), sep="\n", end="")
    elif options.code is None:
        print(*(f"{name:<{max(map(len, codes))}}  {code.severity}" for name, code in codes.items()), sep="\n")
    elif options.code in codes:
        print(_entry(codes[options.code]), end="")
    else:
        meant = did_you_mean(options.code, codes)
        advice = f"did you mean `{meant}`?" if meant else "`nnef-lsp explain` lists them"
        raise NnefError(f"there is no code `{options.code}`; {advice}")
    return 0


def _entry(code: Code) -> str:
    command = "" if code.command == "check" else f" Drawn by `nnef-lsp {code.command}`."
    parts = [f"## {code.name}", f"Level: {code.severity}.{command}", code.why]
    for name, content in (("", code.example), *code.files):
        if isinstance(content, str) and len(content) < _LONGEST_SHOWN and content.replace("\n", "").isprintable():
            if name:
                parts.append(f"With `{name}`:")
            parts.append(f"```nnef\n{content.rstrip()}\n```")
        elif name:
            parts.append(f"With a binary file `{name}` that has this fault.")
    return "\n\n".join(parts) + "\n"
