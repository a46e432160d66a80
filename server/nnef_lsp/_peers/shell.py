"""Commands for the user to paste into a shell."""

from __future__ import annotations

import shlex
import sys
from collections.abc import Iterable
from subprocess import list2cmdline


def command_line(words: Iterable[str]) -> str:
    return list2cmdline(words) if sys.platform == "win32" else shlex.join(words)


def option(flag: str, value: object) -> list[str]:
    """A value that starts with a dash is joined to its flag, or it would be read as a flag itself."""
    return [f"{flag}={value}"] if str(value).startswith("-") else [flag, str(value)]
