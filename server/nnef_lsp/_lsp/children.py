"""The server's child processes, which do the work that needs NumPy."""

from __future__ import annotations

import asyncio
from asyncio.subprocess import PIPE, Process
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress

_MOST_LINE_BYTES = 1 << 30


@asynccontextmanager
async def child_process(command: Sequence[str]) -> AsyncIterator[Process]:
    """A process that is talked to in lines, and that ends with the block. Raises `OSError` if it cannot start."""
    child = await asyncio.create_subprocess_exec(*command, stdin=PIPE, stdout=PIPE, limit=_MOST_LINE_BYTES)
    try:
        yield child
    finally:
        with suppress(ProcessLookupError):
            child.kill()
        await child.wait()
