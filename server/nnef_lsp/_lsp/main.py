"""Puts the server together, and runs it on standard input and output."""

from __future__ import annotations

import asyncio
import logging
import os
import sys
from contextlib import suppress
from typing import BinaryIO, NoReturn

from pygls.exceptions import JsonRpcException

from nnef_lsp._lsp import (
    assistance,
    changes,
    commands,
    diff,
    documents,
    extraction,
    graphs,
    navigation,
    structure,
    summary,
)
from nnef_lsp._lsp.connection import converse
from nnef_lsp._lsp.server import Server

_SECONDS_BETWEEN_THREAD_SWITCHES = 0.0005
"""A message passes through two threads, and each may wait this long for a busy background thread to yield."""


def serve() -> NoReturn:
    # Whatever this process or a child prints must not get into the protocol's stream.
    output = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    logging.basicConfig(level=logging.ERROR, format="nnef-lsp: %(message)s")
    logging.getLogger("pygls.protocol.json_rpc").addFilter(_is_unexpected)
    sys.setswitchinterval(_SECONDS_BETWEEN_THREAD_SWITCHES)
    asyncio.run(_serve(output))
    raise AssertionError("unreachable")


def _is_unexpected(record: logging.LogRecord) -> bool:
    """Keeps refused requests out of the log: the client gets those as ordinary answers."""
    return not (record.exc_info and isinstance(record.exc_info[1], JsonRpcException))


async def _serve(output: BinaryIO) -> None:
    server = Server()
    for module in (documents, assistance, navigation, structure, graphs, changes, commands, extraction, diff, summary):
        module.routes.install(server)
    server.after_analysis += commands.announce_status, assistance.prepare_completion, assistance.prepare_blocks
    with suppress(BrokenPipeError, asyncio.CancelledError):
        await converse(server.protocol, sys.stdin.fileno(), output, server.publish)
    tasks = list(server.tasks.values())
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)
    # Threads may still be reading or working, and nothing that they would finish is needed.
    os._exit(0 if server.protocol.was_shut_down else 1)
