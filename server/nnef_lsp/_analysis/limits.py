"""Room for fragments that recurse thousands deep."""

from __future__ import annotations

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_DEEPEST_FRAMES = 400_000
_lock = threading.Lock()
_limits: list[int] = []
"""The limit is the whole interpreter's, so the last thread to leave restores it."""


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
