"""JSON-RPC over a pair of pipes. Messages are handled in bursts, each of all that have arrived so far.

pygls hands over one message at a time and cannot tell whether more are waiting. Here a thread reads ahead, so the
server sees all that has arrived before it starts on anything slow.
"""

from __future__ import annotations

import asyncio
import io
import json
import logging
import os
import threading
from collections.abc import Callable, Generator
from enum import Enum
from functools import partial
from typing import Any, BinaryIO, TypeAlias

from cattrs import Converter
from lsprotocol import types
from lsprotocol.converters import get_converter
from pygls import io_
from pygls.exceptions import JsonRpcException, JsonRpcInvalidRequest, JsonRpcRequestCancelled
from pygls.protocol import LanguageServerProtocol, lsp_method

from nnef_lsp._lsp import uris
from nnef_lsp._lsp.abilities import ClientAbilities
from nnef_lsp._lsp.client_process import watch_process
from nnef_lsp._lsp.encoding import Encoded

Json: TypeAlias = dict[str, Any]

_READ_BYTES = 1 << 20
_MOST_SECONDS_GIVEN_WAY = 0.05
_OWN_HANDLERS = (
    # pygls would keep a second copy of each text, and split it into lines at form feeds too.
    types.TEXT_DOCUMENT_DID_OPEN,
    types.TEXT_DOCUMENT_DID_CHANGE,
    types.TEXT_DOCUMENT_DID_CLOSE,
    # pygls would let a cancelled command run on.
    types.WORKSPACE_EXECUTE_COMMAND,
)

logger = logging.getLogger(__name__)


def refusal(code: int, message: str) -> JsonRpcException:
    return JsonRpcException(message, code)


def _member_or_value(value: object, enumeration: type[Enum]) -> object:
    try:
        return enumeration(value)
    except ValueError:
        return value


def plain_converter() -> Converter:
    """A converter that sends lists and dicts as they are. For long answers, that is three times as quick.

    It also keeps a value that its enumeration lacks, as the protocol asks: the client may know a later version.
    """
    converter = get_converter()
    for kind in types.ALL_TYPES_MAP.values():
        if isinstance(kind, type) and issubclass(kind, Enum):
            converter.register_structure_hook(kind, _member_or_value)
    converter.register_unstructure_hook_func(lambda kind: kind in (dict, list), lambda value: value)
    return converter


class Connection(LanguageServerProtocol):
    """pygls's protocol, changed so that a malformed, cancelled or untimely request gets an answer too."""

    is_receiving = False
    """Whether part of a burst is still to be handled."""
    abilities = ClientAbilities(types.ClientCapabilities())
    hang_up: Callable[[], object]
    """Ends the conversation. Any thread may call it."""
    idle: threading.Event
    """Cleared from the arrival of a burst until its answers and diagnostics are sent."""

    def give_way(self) -> None:
        """For a background thread: waits until the burst at hand is done, since only one thread can run at a time."""
        # The wait has an end because the event loop may need a lock that this thread holds.
        if not self.idle.is_set() and not self.idle.wait(_MOST_SECONDS_GIVEN_WAY):
            self.idle.set()

    def _send_response(self, msg_id: Any, result: Any = None, error: types.ResponseError | None = None) -> None:
        if not isinstance(result, Encoded) or self.writer is None:
            super()._send_response(msg_id, result, error)
            return
        self._result_types.pop(msg_id, None)
        start = f'{{"jsonrpc":"{self.VERSION}","id":{json.dumps(msg_id)},"result":'.encode()
        length = len(start) + len(result.content) + 1
        self.writer.write(b"Content-Length: %d\r\n\r\n%s%s}" % (length, start, result.content))

    @lsp_method(types.INITIALIZE)
    def lsp_initialize(self, params: types.InitializeParams) -> Generator[Any, Any, types.InitializeResult]:
        self.abilities = ClientAbilities(params.capabilities)
        if params.process_id is not None:
            watch_process(params.process_id, self.hang_up)
        if params.root_uri is not None and uris.any_path_of(params.root_uri) is None:
            # pygls raises on a root that it cannot parse.
            params.root_uri = None
        result: types.InitializeResult = yield from super().lsp_initialize(params)
        if not self.abilities.has_action_literals:
            # The protocol allows a list of the kinds of action only for a client that takes literals.
            result.capabilities.code_action_provider = True
        return result

    def _register_builtin_features(self) -> None:
        super()._register_builtin_features()  # type: ignore[no-untyped-call]
        for method in _OWN_HANDLERS:
            del self.fm.builtin_features[method]

    @property
    def was_shut_down(self) -> bool:
        return self._shutdown

    def notify_plainly(self, method: str, params: Json) -> None:
        self._send_data({"jsonrpc": self.VERSION, "method": method, "params": params})

    async def receive(self, burst: list[Json]) -> None:
        cancels = (message.get("params") for message in burst if message.get("method") == types.CANCEL_REQUEST)
        cancelled = [params.get("id") for params in cancels if isinstance(params, dict)]
        for message in burst:
            is_request = "id" in message and "method" in message
            try:
                if is_request:
                    self._admit(message, cancelled)
                self.handle_message(self.structure_message(message))
            except JsonRpcException as error:
                if is_request:
                    self._send_response(message["id"], error=error.to_response_error())
            except Exception:
                logger.exception("cannot handle a message")
            if is_request:
                # An asynchronous handler has to start before a later edit moves what its positions point at.
                await asyncio.sleep(0)

    def _admit(self, request: Json, cancelled: list[object]) -> None:
        if request["id"] in cancelled:
            raise JsonRpcRequestCancelled
        if self._shutdown:
            raise JsonRpcInvalidRequest("the server was shut down")
        if self._workspace is None and request["method"] != types.INITIALIZE:
            raise refusal(types.ErrorCodes.ServerNotInitialized, "the first request has to be `initialize`")


class _Inbox(io.RawIOBase):
    """Stands in for both the stream and the protocol of pygls's reading loop, to gather messages between two reads."""

    def __init__(self, descriptor: int, deliver: Callable[[list[Json] | None], object]) -> None:
        self._descriptor = descriptor
        self._deliver = deliver
        self._gathered: list[Json] = []

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if self._gathered:
            burst, self._gathered = self._gathered, []
            self._deliver(burst)
        data = os.read(self._descriptor, len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def structure_message(self, data: Json) -> Json:
        return data

    def handle_message(self, message: object) -> None:
        if isinstance(message, dict):
            self._gathered.append(message)

    def read_to_the_end(self) -> None:
        try:
            io_.run(threading.Event(), io.BufferedReader(self, _READ_BYTES), self)  # type: ignore[arg-type]
        finally:
            self._deliver(None)


async def converse(connection: Connection, descriptor: int, output: BinaryIO, after_burst: Callable[[], None]) -> None:
    """Serves until the client says `exit` or goes away."""
    loop = asyncio.get_running_loop()
    bursts: asyncio.Queue[list[Json] | None] = asyncio.Queue()

    def deliver(burst: list[Json] | None) -> None:
        connection.idle.clear()
        loop.call_soon_threadsafe(bursts.put_nowait, burst)

    connection.idle = threading.Event()
    inbox = _Inbox(descriptor, deliver)
    connection.hang_up = partial(deliver, None)
    connection.set_writer(io_.StdoutWriter(output))
    threading.Thread(target=inbox.read_to_the_end, daemon=True).start()
    while True:
        waiting = [await bursts.get(), *(bursts.get_nowait() for _ in range(bursts.qsize()))]
        messages = [message for burst in waiting for message in burst or ()]
        methods = [message.get("method") for message in messages]
        connection.idle.clear()
        connection.is_receiving = True
        await connection.receive(messages[: methods.index(types.EXIT)] if types.EXIT in methods else messages)
        connection.is_receiving = False
        if types.EXIT in methods or None in waiting:
            return
        after_burst()
        loop.call_soon(connection.idle.set)
