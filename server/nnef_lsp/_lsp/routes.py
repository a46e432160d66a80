"""How the modules of this package declare their handlers."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

from pygls.exceptions import JsonRpcException

from nnef_lsp._dims import Allowance, checkpoint
from nnef_lsp._lsp.encoding import encoded
from nnef_lsp._lsp.open_model import STEPS_OF_A_KEYSTROKE, STEPS_OF_A_MOMENT
from nnef_lsp._lsp.server import Server
from nnef_lsp._lsp.view import View, outdated

Result = TypeVar("Result")
Handler = TypeVar("Handler", bound=Callable[..., Any])
DocumentHandler = TypeVar("DocumentHandler", bound=Callable[[Server, View, Any], object])


class Routes:
    """The request handlers and commands of one module, collected until `install` gives them to a server."""

    def __init__(self) -> None:
        self._handlers: list[tuple[str, object, Callable[..., Any]]] = []
        self._commands: dict[str, Callable[..., Any]] = {}

    def install(self, server: Server) -> None:
        for method, options, handler in self._handlers:
            server.feature(method, options)(handler)
        for name, handler in self._commands.items():
            server.command(name)(handler)

    def command(self, name: str) -> Callable[[Handler], Handler]:
        def declare(handler: Handler) -> Handler:
            self._commands[name] = handler
            return handler

        return declare

    def on(self, method: str, options: object = None) -> Callable[[Handler], Handler]:
        """Declares a handler that takes the server and the parameters."""

        def declare(handler: Handler) -> Handler:
            self._handlers.append((method, options, handler))
            return handler

        return declare

    def at_once(self, method: str, options: object = None) -> Callable[[DocumentHandler], DocumentHandler]:
        """Declares a handler that runs in the event loop. Its time must not grow with the document."""

        def declare(handler: DocumentHandler) -> DocumentHandler:
            @self.on(method, options)
            def answer(server: Server, params: Any) -> object:
                view = server.view(params.text_document.uri)
                return None if view is None else answer_now(server, view, lambda: handler(server, view, params))

            return handler

        return declare

    def in_background(
        self, method: str, options: object = None, *, in_a_pause: bool = False, needs_blocks: bool = False
    ) -> Callable[[DocumentHandler], DocumentHandler]:
        """Declares a handler for slow work, which runs in a thread. It must leave `view.model` as it is."""

        def declare(handler: DocumentHandler) -> DocumentHandler:
            @self.on(method, options)
            async def answer(server: Server, params: Any) -> object:
                def work(view: View) -> object:
                    return handler(server, view, params)

                return await answer_later(
                    server, params.text_document.uri, work, in_a_pause=in_a_pause, needs_blocks=needs_blocks
                )

            return handler

        return declare


def answer_now(server: Server, view: View, work: Callable[[], Result]) -> Result:
    """Does work in the event loop, where the prover may take no longer than for a keystroke."""
    with Allowance(STEPS_OF_A_KEYSTROKE) as allowance:
        found = work()
    if allowance.postponements:
        server.complete_later("find the accepted sizes", view.model, lambda: view.analysis.requires)
    return found


async def current_view(server: Server, uri: str, *, in_a_pause: bool) -> View | None:
    """The view for a request. Raises `outdated` if the text changes during the wait, since positions then move."""
    model = server.model_of(uri)
    if model is not None and in_a_pause:
        asked = model.buffer(uri)
        await server.pause_in_typing(model)
        if model.buffer(uri) is not asked:
            raise outdated()
    return server.view(uri)


async def answer_later(
    server: Server, uri: str, work: Callable[[View], object], *, in_a_pause: bool, needs_blocks: bool = False
) -> object:
    view = await current_view(server, uri, in_a_pause=in_a_pause)
    if view is None:
        return None

    def work_unless_outdated() -> object:
        view.check_is_newest()
        checkpoint()
        return encoded(work(view.until_outdated()))

    allowance = Allowance(STEPS_OF_A_MOMENT)
    # A change may come while the work still waits for its thread.
    view.model.cancel_on_change(allowance)
    try:
        answer = await server.in_background(work_unless_outdated, allowance, needs_blocks=needs_blocks)
    except JsonRpcException:
        if not allowance.is_cancelled:
            raise
    # Sending a long answer that is of no use would hold up the next key.
    view.check_is_newest()
    if allowance.is_cancelled:
        # A setting or another file has changed, but not this text. A client would not ask for the outline again.
        return await answer_later(server, uri, work, in_a_pause=in_a_pause, needs_blocks=needs_blocks)
    if allowance.postponements:
        server.complete_later("complete an answer", view.model, work_unless_outdated)
    return answer
