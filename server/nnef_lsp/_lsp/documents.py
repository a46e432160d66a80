"""Follows what the client opens, edits and configures, and what changes on disk."""

from __future__ import annotations

import asyncio
import time
from contextlib import suppress

from lsprotocol import types
from pygls.exceptions import JsonRpcException

from nnef_lsp._container import ModelError, ScanCancelled
from nnef_lsp._ide.edits import difference
from nnef_lsp._lsp import uris
from nnef_lsp._lsp.columns import Columns
from nnef_lsp._lsp.configuration import SECTION, ClientSettings
from nnef_lsp._lsp.open_model import Buffer, OpenModel
from nnef_lsp._lsp.routes import Routes
from nnef_lsp._lsp.server import Server
from nnef_lsp._lsp.stamps import Stamps
from nnef_lsp._syntax.document import Document

_LEAST_SECONDS_BETWEEN_LOOKS = 1.0
_IDLE_TIMES_A_LOOK = 50
_SECONDS_FOR_EVENTS_TO_END = 0.05
_QUANT_LANGUAGE = "nnef-quant"
_WATCHED = ("**/*.{nnef,quant,dat,safetensors,tar,tgz,gz}", "**/nnef-lsp.toml")

routes = Routes()


@routes.on(types.INITIALIZE)
def initialize(server: Server, params: types.InitializeParams) -> None:
    server.client_settings = ClientSettings(params.initialization_options)


@routes.on(types.INITIALIZED)
def initialized(server: Server, params: types.InitializedParams) -> None:
    watchers = {"watchers": [{"globPattern": pattern} for pattern in _WATCHED]}
    wanted = [
        ("did_change_watched_files", types.WORKSPACE_DID_CHANGE_WATCHED_FILES, watchers),
        ("did_change_configuration", types.WORKSPACE_DID_CHANGE_CONFIGURATION, {"section": SECTION}),
    ]
    registrations = [
        types.Registration(id=method, method=method, register_options=options)
        for capability, method, options in wanted
        if server.protocol.abilities.declared(f"workspace.{capability}.dynamic_registration")
    ]
    if registrations:
        server.client_register_capability(types.RegistrationParams(registrations=registrations))
    if server.protocol.abilities.declared("workspace.configuration"):
        server.start("ask for settings", server, _ask_for_settings(server))


@routes.on(types.WORKSPACE_DID_CHANGE_CONFIGURATION)
def did_change_configuration(server: Server, params: types.DidChangeConfigurationParams) -> None:
    if server.client_settings.is_among(params.settings):
        _take_settings(server, params.settings)
    elif server.protocol.abilities.declared("workspace.configuration"):
        server.start("ask for settings", server, _ask_for_settings(server))
    else:
        _take_settings(server, None)


async def _ask_for_settings(server: Server) -> None:
    with suppress(JsonRpcException):
        asked = types.ConfigurationParams(items=[types.ConfigurationItem(section=SECTION)])
        for section in await server.workspace_configuration_async(asked) or ():
            _take_settings(server, section)


def _take_settings(server: Server, sent: object) -> None:
    server.client_settings.replace(sent)
    for model in server.models.values():
        apply_settings(server, model)


def apply_settings(server: Server, model: OpenModel) -> None:
    before = model.settings
    told = {problem for other in server.models.values() for problem in other.bad_settings}
    model.configure(server.client_settings.values)
    for problem in model.bad_settings:
        if problem not in told:
            server.tell(types.MessageType.Warning, problem)
    if model.settings != before:
        server.changed(model)


@routes.on(types.TEXT_DOCUMENT_DID_OPEN)
def did_open(server: Server, params: types.DidOpenTextDocumentParams) -> None:
    opened = params.text_document
    is_lone_quant = opened.language_id == _QUANT_LANGUAGE and not uris.is_quant(opened.uri)
    key = opened.uri if is_lone_quant else server.key_of(opened.uri)
    model = server.models.get(key)
    if model is None:
        model = server.models[key] = OpenModel(uris.graph_uri(opened.uri), is_lone_quant=is_lone_quant)
        apply_settings(server, model)
        if model.path:
            follow_files(server, model, model.look())
            server.start("watch", model, _watch(server, model, _LEAST_SECONDS_BETWEEN_LOOKS))
    document = Document.parse(opened.text, quant=model.is_quant(opened.uri))
    model.put(opened.uri, Buffer(opened.uri, opened.version, document))
    server.changed(model, by_client=True)


@routes.on(types.TEXT_DOCUMENT_DID_CHANGE)
def did_change(server: Server, params: types.DidChangeTextDocumentParams) -> None:
    uri = params.text_document.uri
    model = server.model_of(uri)
    buffer = model.buffer(uri) if model else None
    if model is None or buffer is None:
        return
    document = buffer.document
    for change in params.content_changes:
        if isinstance(change, types.TextDocumentContentChangePartial):
            document = document.edit(*Columns(document, server.encoding).span(change.range), change.text)
        else:
            # Some clients send the whole text for each key. Taking it as one edit keeps the analysis incremental.
            start, end, text, _ = difference(document.text, change.text)
            document = document.edit(start, end, text)
    model.put(uri, Buffer(uri, params.text_document.version, document))
    server.changed(model, by_client=model.graph is None or model.quant is None or not document.quant)
    if model.archive:
        # The client has reloaded a replaced archive, perhaps after the scan found that its text was out of date.
        server.start("scan", model, _scan(server, model))


@routes.on(types.TEXT_DOCUMENT_DID_CLOSE)
def did_close(server: Server, params: types.DidCloseTextDocumentParams) -> None:
    model = server.model_of(params.text_document.uri)
    if model is not None:
        model.put(params.text_document.uri, None)
        if model.graph or model.quant:
            if not uris.is_quant(params.text_document.uri):
                model.overrides = {}
                apply_settings(server, model)
            follow_files(server, model, model.look())
            server.changed(model)
        else:
            server.forget(model)


@routes.on(types.WORKSPACE_DID_CHANGE_WATCHED_FILES)
def did_change_watched_files(server: Server, params: types.DidChangeWatchedFilesParams) -> None:
    for model in server.models.values():
        if model.path:
            server.start("watch", model, _watch(server, model, _SECONDS_FOR_EVENTS_TO_END))


async def _watch(server: Server, model: OpenModel, seconds: float) -> None:
    """Polls a model's files. A client's file events only make the next poll earlier.

    Not every client sends such events, and none does for files outside its workspace.
    """
    while True:
        await asyncio.sleep(seconds)
        started = time.monotonic()
        stamps = await asyncio.to_thread(model.look)
        seconds = min(max(_LEAST_SECONDS_BETWEEN_LOOKS, _IDLE_TIMES_A_LOOK * (time.monotonic() - started)), 5.0)
        follow_files(server, model, stamps)


def follow_files(server: Server, model: OpenModel, stamps: Stamps) -> None:
    if stamps.settings != model.stamps.settings:
        apply_settings(server, model)
    if model.archive and (stamps.data != model.stamps.data or model.stamps == Stamps()):
        server.start("scan", model, _scan(server, model))
    if model.follow(stamps) and (model.graph or model.quant):
        server.changed(model)


async def _scan(server: Server, model: OpenModel) -> None:
    assert model.archive is not None
    try:
        scanned = await server.archives.scanned(model.archive)
        # White space is left out of the comparison, because editors change line ends.
        if model.graph and model.graph.document.text.split() != scanned.graph_text().split():
            raise ModelError(f"the graph in `{model.archive.name}` is no longer this one; close this and open it again")
        model.take_archive(scanned)
    except ModelError as error:
        model.take_archive(error)
    except ScanCancelled:
        return
    server.changed(model)
