"""The server's state, and when its work is done.

Notifications only change state. Analysis waits until all that has arrived is taken in, or until a request needs it.
Work that grows with the file and is no part of a keystroke goes to a background thread, with an immutable `Analysis`.
So does the prover's slow work: what is known is published first, and the rest when the prover has finished.
"""

from __future__ import annotations

import asyncio
import logging
import time
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, TypeVar

from lsprotocol import types
from pygls.exceptions import FeatureRequestError, JsonRpcException
from pygls.lsp.server import LanguageServer

from nnef_lsp import __version__
from nnef_lsp._dims import Allowance, ProofAbandoned
from nnef_lsp._ide.markdown import unlinked
from nnef_lsp._lsp import uris
from nnef_lsp._lsp.archives import Archives
from nnef_lsp._lsp.collector import Collector
from nnef_lsp._lsp.columns import Columns
from nnef_lsp._lsp.configuration import ClientSettings
from nnef_lsp._lsp.connection import Connection, Json, plain_converter
from nnef_lsp._lsp.diagnostics import diagnostics_of, remark
from nnef_lsp._lsp.open_model import OpenModel
from nnef_lsp._lsp.view import View, outdated

_SECONDS_OF_PAUSE = 0.3
_REFRESHES = {
    "workspace.inlay_hint.refresh_support": types.WORKSPACE_INLAY_HINT_REFRESH,
    "workspace.code_lens.refresh_support": types.WORKSPACE_CODE_LENS_REFRESH,
    "workspace.semantic_tokens.refresh_support": types.WORKSPACE_SEMANTIC_TOKENS_REFRESH,
}

Result = TypeVar("Result")
logger = logging.getLogger(__name__)


class Server(LanguageServer):
    """Holds the open models, publishes their diagnostics, and runs the tasks and threads that work on them."""

    protocol: Connection

    def __init__(self) -> None:
        super().__init__("nnef-lsp", __version__, protocol_cls=Connection, converter_factory=plain_converter)
        self.models: dict[object, OpenModel] = {}
        self.client_settings = ClientSettings()
        self.archives = Archives(self)
        self.collector = Collector()
        self.tasks: dict[tuple[str, object], asyncio.Task[Any]] = {}
        self.after_analysis: list[Callable[[Server, OpenModel], object]] = []
        self.prepared_dialects: set[str] = set()
        self._unpublished: dict[OpenModel, None] = {}
        self._published: dict[OpenModel, set[str]] = {}
        self._needs_refresh = False
        self._last_change = 0.0
        self._worker = ThreadPoolExecutor(2)
        self._provers = ThreadPoolExecutor(4)
        """The threads for work that may wait long for the prover, so that it never takes a quick request's turn."""
        self._surveyor = ThreadPoolExecutor(1)
        """The thread for work that needs the blocks. Being one, it finds them once for all who ask."""

    @property
    def encoding(self) -> str:
        return types.PositionEncodingKind(self.workspace.position_encoding).value

    def tell(self, kind: types.MessageType, message: str) -> None:
        self.window_show_message(types.ShowMessageParams(type=kind, message=unlinked(message)))

    def report_server_error(self, error: Exception, source: object) -> None:
        """Logs an error. pygls would show a pop-up, which would come back with every keystroke."""
        if source is not FeatureRequestError:
            logger.error("cannot handle a message", exc_info=True)

    def key_of(self, uri: str) -> object:
        """A model is known by its graph's path, or by its URI if it has no path."""
        if uri in self.models:
            return uri
        graph = uris.graph_uri(uri)
        return uris.path_of(graph) or graph

    def model_of(self, uri: str) -> OpenModel | None:
        """The model of a document, if the client has that very document open."""
        model = self.models.get(self.key_of(uri))
        return model if model and model.buffer(uri) else None

    def view(self, uri: str) -> View | None:
        model = self.model_of(uri)
        buffer = model.buffer(uri) if model else None
        if model is None or buffer is None:
            return None
        return View(uri, model, model.analysis(), buffer.document.quant, Columns(buffer.document, self.encoding))

    def start(self, name: str, owner: object, work: Coroutine[Any, Any, Result]) -> asyncio.Task[Result]:
        """Runs a task in place of the owner's last one of that name."""
        key = name, owner
        if key in self.tasks:
            self.tasks[key].cancel()
        task = self.tasks[key] = asyncio.create_task(work)
        task.add_done_callback(lambda _: self.tasks.pop(key) if self.tasks.get(key) is task else None)
        return task

    async def until_cancelled(self, name: str, owner: object, work: Coroutine[Any, Any, Result]) -> Result | None:
        """Waits for a task that `start` runs. None if its progress bar or a successor cancels it."""
        task = self.start(name, owner, work)
        try:
            await asyncio.wait([task])
        finally:
            task.cancel()
        return None if task.cancelled() else task.result()

    def changed(self, model: OpenModel, *, by_client: bool = False) -> None:
        """Schedules new diagnostics for a model.

        A client asks again for hints and lenses after its own edits. After any other change, it is told to ask.
        """
        if not self._unpublished:
            asyncio.get_running_loop().call_soon(self.publish)
        self._unpublished[model] = None
        self._needs_refresh |= not by_client
        self._last_change = time.monotonic()

    def forget(self, model: OpenModel) -> None:
        del self.models[self.key_of(model.uri)]
        self._unpublished.pop(model, None)
        for (_, owner), task in self.tasks.items():
            if owner is model:
                task.cancel()
        for uri in self._published.pop(model, ()):
            self._send_diagnostics(model, uri, [])
        self.collector.collect_in_a_pause()

    def publish(self) -> None:
        if self.protocol.is_receiving or self.protocol.was_shut_down:
            return
        models, self._unpublished = self._unpublished, {}
        for model in models:
            self._publish(model)
        if self._needs_refresh:
            self._refresh()
        self.collector.after_work()

    def _refresh(self) -> None:
        self._needs_refresh = False
        for capability, method in _REFRESHES.items():
            if self.protocol.abilities.declared(capability):
                self.protocol.send_request(method)

    def _publish(self, model: OpenModel) -> None:
        try:
            by_uri = diagnostics_of(model, self.encoding)
            for follow_up in self.after_analysis:
                follow_up(self, model)
            if model.analysis().is_provisional:
                self.start("finish analysis", model, self._finish_analysis(model))
        except Exception as error:
            self._publish_failure(model, error)
        else:
            self._send_all(model, by_uri)

    def _publish_failure(self, model: OpenModel, error: Exception) -> None:
        logger.error("cannot analyse %s", model.uri, exc_info=error)
        message = f"nnef-lsp failed on this text ({type(error).__name__}); its log has the details"
        self._send_all(model, {buffer.uri: [remark("warning", message)] for buffer in model.buffers})

    def _send_all(self, model: OpenModel, by_uri: dict[str, list[Json]]) -> None:
        buffers = [buffer.uri for buffer in model.buffers]
        filled = {uri for uri, items in by_uri.items() if items}
        for uri in dict.fromkeys([*buffers, *filled, *self._published.get(model, ())]):
            self._send_diagnostics(model, uri, by_uri.get(uri, []))
        self._published[model] = filled

    def _send_diagnostics(self, model: OpenModel, uri: str, items: list[Json]) -> None:
        buffer = model.buffer(uri)
        fitted = [self.protocol.abilities.fitted_diagnostic(item) for item in items]
        params: Json = {"uri": uri, "diagnostics": fitted} | ({"version": buffer.version} if buffer else {})
        self.protocol.notify_plainly(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS, params)

    async def _finish_analysis(self, model: OpenModel) -> None:
        try:
            model.take_finished(*await self.with_prover(model, model.finisher()))
        except ProofAbandoned:
            return
        except Exception as error:
            self._publish_failure(model, error)
        else:
            self.changed(model)

    def complete_later(self, name: str, model: OpenModel, work: Callable[[], object]) -> None:
        """Repeats work that ran out of allowance, which fills the prover's caches, and has the client ask again."""

        async def repeat() -> None:
            with suppress(ProofAbandoned, JsonRpcException):
                await self.with_prover(model, work)
                self._refresh()

        if (name, model) not in self.tasks:
            self.start(name, model, repeat())

    async def with_prover(self, model: OpenModel, work: Callable[[], Result]) -> Result:
        """Does work for which the prover may take its time. Raises `ProofAbandoned` if the model changes meanwhile."""
        allowance = Allowance()
        allowance.give_way = self.protocol.give_way
        model.cancel_on_change(allowance)
        result = await _in_thread(self._provers, work, allowance)
        if allowance.is_cancelled:
            raise ProofAbandoned
        return result

    async def pause_in_typing(self, model: OpenModel) -> None:
        """In a large file, waits until a moment after the last edit, so that automatic work does not slow typing."""
        if model.is_large:
            await asyncio.sleep(self._last_change + _SECONDS_OF_PAUSE - time.monotonic())

    async def in_background(
        self, work: Callable[[], Result], allowance: Allowance | None = None, *, needs_blocks: bool = False
    ) -> Result:
        allowance = allowance or Allowance()
        allowance.give_way = self.protocol.give_way
        try:
            return await _in_thread(self._surveyor if needs_blocks else self._worker, work, allowance)
        except ProofAbandoned:
            raise outdated() from None


async def _in_thread(threads: ThreadPoolExecutor, work: Callable[[], Result], allowance: Allowance) -> Result:
    def work_and_let_go() -> Result:
        try:
            with allowance:
                return work()
        except (JsonRpcException, ProofAbandoned) as refused:
            # The traceback would keep the unfinished answer in memory, through a reference cycle.
            raise refused.with_traceback(None) from None
        except StopIteration as error:
            # A future cannot carry this exception, so whoever waits for it would get no answer.
            raise RuntimeError("the work ended with StopIteration") from error

    try:
        return await asyncio.get_running_loop().run_in_executor(threads, work_and_let_go)
    except asyncio.CancelledError:
        allowance.cancel()
        raise
