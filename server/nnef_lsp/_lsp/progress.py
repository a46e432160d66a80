"""A progress bar in the client, for work that can be cancelled there."""

from __future__ import annotations

import asyncio
import uuid
from collections.abc import Callable
from concurrent.futures import Future

from lsprotocol import types
from pygls.lsp.server import LanguageServer

from nnef_lsp._ide.markdown import unlinked


class ProgressBar:
    """A context manager that shows a progress bar in the client. Any thread may call `report`.

    The bar appears once the client has created it, and the work does not wait for that.
    """

    def __init__(
        self, server: LanguageServer, title: str, cancel: Callable[[], object], token: types.ProgressToken | None = None
    ) -> None:
        self._server = server
        self._title = unlinked(title)
        self._cancel = cancel
        self._offered = token
        self._token: types.ProgressToken | None = None
        """The token of the bar, while it shows."""
        self._creation: Future[object] | None = None
        self._percentage = 0
        self._loop = asyncio.get_running_loop()

    def __enter__(self) -> ProgressBar:
        window = self._server.client_capabilities.window
        if self._offered is not None:
            self._begin(self._offered)
        elif window and window.work_done_progress:
            params = types.WorkDoneProgressCreateParams(token=str(uuid.uuid4()))

            def begin_if_created(creation: Future[object]) -> None:
                if not creation.cancelled() and creation.exception() is None:
                    self._begin(params.token)

            self._creation = self._server.protocol.send_request(types.WINDOW_WORK_DONE_PROGRESS_CREATE, params)
            self._creation.add_done_callback(begin_if_created)
        return self

    def __exit__(self, *exception: object) -> None:
        if self._creation is not None:
            self._creation.cancel()
        if self._token is not None:
            self._server.work_done_progress.end(self._token, types.WorkDoneProgressEnd())
            self._token = None

    def _begin(self, token: types.ProgressToken) -> None:
        bars, self._token = self._server.work_done_progress, token
        bars.begin(token, types.WorkDoneProgressBegin(title=self._title, cancellable=True, percentage=self._percentage))
        bars.tokens[token].add_done_callback(lambda _: self._cancel())

    def report(self, done: int, total: int) -> None:
        percentage = min(100, 100 * done // max(total, 1))
        if percentage > self._percentage:
            self._percentage = percentage
            self._loop.call_soon_threadsafe(self._send, percentage)

    def _send(self, percentage: int) -> None:
        if self._token is not None:
            report = types.WorkDoneProgressReport(cancellable=True, percentage=percentage)
            self._server.work_done_progress.report(self._token, report)
