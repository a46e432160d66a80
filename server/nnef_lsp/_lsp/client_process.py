"""Notices the end of the client's process. Its pipes do not always tell, since its children may keep them open."""

from __future__ import annotations

import os
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress

_SECONDS_BETWEEN_LOOKS = 1.0


def watch_process(process_id: int, on_end: Callable[[], object]) -> None:
    """Calls `on_end` in another thread once a process has ended. The process gets no signal.

    A process that cannot be seen now is not watched: the client may run outside this container, or on another machine.
    """
    try:
        wait = _waiter_for(process_id)
    except OSError:
        return

    def wait_and_tell() -> None:
        wait()
        on_end()

    threading.Thread(target=wait_and_tell, daemon=True).start()


if sys.platform == "win32":
    import _winapi

    def _waiter_for(process_id: int) -> Callable[[], object]:
        handle = _winapi.OpenProcess(_winapi.SYNCHRONIZE, False, process_id)
        return lambda: _winapi.WaitForSingleObject(handle, _winapi.INFINITE)

else:

    def _waiter_for(process_id: int) -> Callable[[], object]:
        # Asking for a process's group needs no right over it, and fails if there is no such process.
        os.getpgid(process_id)

        def wait() -> None:
            with suppress(ProcessLookupError):
                while True:
                    time.sleep(_SECONDS_BETWEEN_LOOKS)
                    os.getpgid(process_id)

        return wait
