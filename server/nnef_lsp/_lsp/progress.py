"""A progress bar in the client, for work that can be cancelled there."""

from __future__ import annotations

import asyncio
import uuid
from collections.abc import Callable
from contextlib import suppress
from types import TracebackType

from lsprotocol import types
from pygls.exceptions import JsonRpcException
from pygls.lsp.server import LanguageServer

from nnef_lsp._ide.markdown import unlinked

_SECONDS_TO_ANSWER = 2


class ProgressBar:
    """Shows nothing in a client without progress bars. `report` may be called from any thread."""

    def __init__(
        self, server: LanguageServer, title: str, cancel: Callable[[], object], token: types.ProgressToken | None = None
    ) -> None:
        self._server = server
        self._title = unlinked(title)
        self._cancel = cancel
        self._token = token
        self._percentage = 0
        self._loop = asyncio.get_running_loop()

    async def __aenter__(self) -> ProgressBar:
        bars = self._server.work_done_progress
        window = self._server.client_capabilities.window
        if self._token is None and window and window.work_done_progress:
            with suppress(JsonRpcException, TimeoutError):
                token = str(uuid.uuid4())
                await asyncio.wait_for(bars.create_async(token), _SECONDS_TO_ANSWER)
                self._token = token
        if self._token is not None:
            bars.begin(self._token, types.WorkDoneProgressBegin(title=self._title, cancellable=True, percentage=0))
            bars.tokens[self._token].add_done_callback(lambda _: self._cancel())
        return self

    async def __aexit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        if self._token is not None:
            self._server.work_done_progress.end(self._token, types.WorkDoneProgressEnd())
            self._token = None

    def report(self, done: int, total: int) -> None:
        percentage = min(100, 100 * done // max(total, 1))
        if percentage > self._percentage:
            self._percentage = percentage
            self._loop.call_soon_threadsafe(self._send, percentage)

    def _send(self, percentage: int) -> None:
        if self._token is not None:
            report = types.WorkDoneProgressReport(cancellable=True, percentage=percentage)
            self._server.work_done_progress.report(self._token, report)
