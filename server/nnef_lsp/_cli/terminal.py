"""The standard streams on each system, with colour and progress for a terminal only."""

from __future__ import annotations

import errno
import io
import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from nnef_lsp._wording import printable

_STYLES = {"error": "1;31", "warning": "1;33", "information": "1;36", "hint": "1;32", "frame": "1;34", "bold": "1"}
_BAR_WIDTH = 30
_PATIENCE = 0.5


def prepare_output() -> None:
    """Makes standard output take any text, and a console on Windows take colours."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Windows would give a pipe or a file a legacy code page, where Graphviz and CI services expect UTF-8.
        sys.stdout.reconfigure(encoding="utf-8" if sys.platform == "win32" else None, errors="backslashreplace")
    if sys.platform == "win32":
        from colorama import just_fix_windows_console

        just_fix_windows_console()


def is_broken_pipe(error: Exception) -> bool:
    """Whether the reader of a pipe has gone. Windows reports that as an invalid argument, and names no file."""
    if sys.platform == "win32" and isinstance(error, OSError) and error.errno == errno.EINVAL:
        return error.filename is None
    return isinstance(error, BrokenPipeError)


def paint(text: str, style: str) -> str:
    is_coloured = not os.environ.get("NO_COLOR") and (sys.stdout.isatty() or os.environ.get("FORCE_COLOR"))
    return f"\x1b[{_STYLES[style]}m{text}\x1b[0m" if is_coloured else text


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[int, int], None]]:
    """Gives a function of the work done and its total. Quick work shows nothing."""
    due = time.monotonic() + _PATIENCE
    is_shown = False

    def advance(done: int, total: int) -> None:
        nonlocal due, is_shown
        if time.monotonic() >= due and sys.stderr.isatty():
            due, is_shown = time.monotonic() + 0.1, True
            filled = min(_BAR_WIDTH, _BAR_WIDTH * done // max(total, 1))
            print(f"\r{printable(label)} [{'#' * filled:<{_BAR_WIDTH}}]\x1b[K", end="", file=sys.stderr, flush=True)

    try:
        yield advance
    finally:
        if is_shown:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)
