"""Room for fragments that recurse thousands deep, and sums that may outgrow the limits."""

from __future__ import annotations

import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from nnef_lsp._dims import UNKNOWN, Dim, TooComplex, total

_DEEPEST_FRAMES = 400_000
_lock = threading.Lock()
_limits: list[int] = []
"""The limit is the whole interpreter's, so the last thread to leave restores it."""


def bounded_total(terms: Iterable[Dim]) -> Dim:
    """Unknown where the sum has more terms than can be followed."""
    try:
        return total(terms)
    except TooComplex:
        return UNKNOWN


@contextmanager
def deep_recursion() -> Iterator[None]:
    """Calls from Python to Python take no room on the C stack, so the evaluator recurses through those alone."""
    with _lock:
        _limits.append(sys.getrecursionlimit())
        sys.setrecursionlimit(_DEEPEST_FRAMES)
    try:
        yield
    finally:
        with _lock:
            sys.setrecursionlimit(_limits.pop())
