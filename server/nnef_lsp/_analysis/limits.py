"""Lets fragments recurse thousands of calls deep, and keeps sums within the limits on formulas."""

from __future__ import annotations

import sys
import threading
from collections.abc import Iterable
from contextlib import AbstractContextManager

from nnef_lsp._dims import UNKNOWN, Dim, TooComplex, total

_DEEPEST_FRAMES = 400_000


def bounded_total(terms: Iterable[Dim]) -> Dim:
    """The sum of some extents, or unknown if it has more terms than can be followed."""
    try:
        return total(terms)
    except TooComplex:
        return UNKNOWN


class _RaisedLimit:
    """All threads share one recursion limit, so the first to enter raises it and the last to leave restores it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0
        self._original = 0

    def __enter__(self) -> None:
        with self._lock:
            if self._users == 0:
                self._original = sys.getrecursionlimit()
                sys.setrecursionlimit(max(self._original, _DEEPEST_FRAMES))
            self._users += 1

    def __exit__(self, *exception: object) -> None:
        with self._lock:
            self._users -= 1
            if self._users == 0:
                sys.setrecursionlimit(self._original)


_RAISED_LIMIT = _RaisedLimit()


def deep_recursion() -> AbstractContextManager[None]:
    """Raises the interpreter's recursion limit while fragments are evaluated, and then leaves it as it was.

    That is safe because calls from Python to Python take no room on the C stack, and the evaluator recurses only so.
    """
    return _RAISED_LIMIT
