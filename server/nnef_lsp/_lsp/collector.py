"""Keeps Python's cycle collector off the path of a keystroke.

A full collection walks every statement of every open file, which takes longer than a keystroke may. So the objects
of a large analysis are frozen with `gc.freeze`, short collections skip them, and a full collection waits for a pause.
"""

from __future__ import annotations

import asyncio
import ctypes
import gc
import sys
from contextlib import suppress

_MANY_OBJECTS = 20_000
_MOST_FROZEN_UNSEEN = 2_000_000
"""How many objects may be frozen without a collection. Past this, a full collection waits no longer."""
_SECONDS_BETWEEN_SHORT = 0.25
_SECONDS_OF_PAUSE = 3.0


class Collector:
    """Schedules garbage collections: short ones soon after work, and a full one when the user pauses."""

    def __init__(self) -> None:
        gc.freeze()
        gc.set_threshold(_MOST_FROZEN_UNSEEN)
        self._unseen = 0
        self._short: asyncio.TimerHandle | None = None
        self._full: asyncio.TimerHandle | None = None

    def after_work(self) -> None:
        if self._short is None:
            self._short = asyncio.get_running_loop().call_later(_SECONDS_BETWEEN_SHORT, self._collect_unfrozen)
        if self._full is not None:
            self.collect_in_a_pause()

    def collect_in_a_pause(self) -> None:
        if self._full is not None:
            self._full.cancel()
        self._full = asyncio.get_running_loop().call_later(_SECONDS_OF_PAUSE, self._collect_all)

    def _collect_unfrozen(self) -> None:
        self._short = None
        fresh = gc.get_count()[0]
        if fresh < _MANY_OBJECTS:
            gc.collect()
            return
        gc.freeze()
        self._unseen += fresh
        if self._unseen > _MOST_FROZEN_UNSEEN:
            self._collect_all()
        else:
            self.collect_in_a_pause()

    def _collect_all(self) -> None:
        self._full, self._unseen = None, 0
        gc.unfreeze()
        gc.collect()
        gc.freeze()
        _return_free_memory()


def _return_free_memory() -> None:
    """Each edit copies the text and the index of names, and glibc keeps the holes that they leave until it is asked."""
    if sys.platform == "linux":
        with suppress(AttributeError):
            ctypes.CDLL(None).malloc_trim(0)
