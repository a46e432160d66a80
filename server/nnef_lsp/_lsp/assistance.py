"""Requests that help with reading and typing: hover, completion, signatures, hints and lenses."""

from __future__ import annotations

import asyncio
from contextlib import suppress
from functools import partial

from lsprotocol import types
from pygls.exceptions import JsonRpcException

from nnef_lsp._ide.block_map import block_map
from nnef_lsp._ide.candidates import Item, operations
from nnef_lsp._ide.code_lens import code_lenses
from nnef_lsp._ide.completion import complete
from nnef_lsp._ide.hover import hover
from nnef_lsp._ide.inlay_hints import inlay_hints
from nnef_lsp._ide.receptive_fields import known_reach_survey, reach_survey
from nnef_lsp._ide.signature_help import signature_help
from nnef_lsp._lsp.commands import RUN
from nnef_lsp._lsp.connection import Json
from nnef_lsp._lsp.open_model import OpenModel
from nnef_lsp._lsp.routes import Routes, answer_later, answer_now
from nnef_lsp._lsp.server import Server
from nnef_lsp._lsp.view import View
from nnef_lsp._lsp.weights import WeightReading

LINES_OF_A_FEW_SCREENS = 400
_SECONDS_FOR_BLOCKS = 0.05
_KINDS = {
    "operation": types.CompletionItemKind.Function,
    "tensor": types.CompletionItemKind.Variable,
    "argument": types.CompletionItemKind.Property,
    "value": types.CompletionItemKind.EnumMember,
    "symbol": types.CompletionItemKind.Constant,
    "type": types.CompletionItemKind.TypeParameter,
    "keyword": types.CompletionItemKind.Keyword,
    "extension": types.CompletionItemKind.Module,
}
_OLDER_KINDS = {
    types.CompletionItemKind.EnumMember: types.CompletionItemKind.Value,
    types.CompletionItemKind.Constant: types.CompletionItemKind.Variable,
    types.CompletionItemKind.TypeParameter: types.CompletionItemKind.Class,
}
"""What stands in for a kind that the client does not know."""

routes = Routes()


def prepare_completion(server: Server, model: OpenModel) -> None:
    """Parses the declarations of all operations in the background, as the first completion has no time for that."""
    analysis = model.analysis()

    async def prepare() -> None:
        await server.pause_in_typing(model)
        server.prepared_dialects.add(analysis.dialect.name)
        await server.in_background(lambda: operations(analysis, "statement"))

    # Each analysis starts the wait anew, so the work never falls between two keys.
    if analysis.dialect.name not in server.prepared_dialects:
        server.start("prepare completion", model, prepare())


def prepare_blocks(server: Server, model: OpenModel) -> None:
    """Has the blocks and the reach found, for hover and for the setting `stream`, since no request may ask for them."""

    async def prepare() -> None:
        await server.pause_in_typing(model)
        await _find_blocks(server, model)
        survey = known_reach_survey(model.analysis())
        if survey and survey.diagnostics and survey.diagnostics is not model.stream_diagnostics:
            server.changed(model, by_client=True)

    server.start("find blocks", model, prepare())


async def _find_blocks(server: Server, model: OpenModel) -> None:
    def find(view: View) -> None:
        block_map(view.analysis)
        reach_survey(view.analysis)

    if model.graph:
        model.kept_until_a_pause = model.analysis()
        with suppress(JsonRpcException):
            await answer_later(server, model.graph.uri, find, in_a_pause=False, needs_blocks=True)


@routes.on(types.TEXT_DOCUMENT_HOVER)
async def on_hover(server: Server, params: types.HoverParams) -> Json | None:
    """Answers at once, unless the values of a weight have yet to be read, or the blocks of a small file to be found."""
    view = server.view(params.text_document.uri)
    if view is None:
        return None
    model, offset, reader = view.model, view.columns.offset(params.position), view.model.weights
    unfinished: list[WeightReading] = []

    def stored(label: str) -> Json | None:
        assert reader is not None, "a model that has tensor files has a path"
        reading = reader.reading(view.analysis, label)
        if reading.values.done():
            return reading.values.result()
        if ("read weights", model) not in server.tasks and server.model_of(view.uri) is model:
            server.start("read weights", model, reader.serve())
        unfinished.append(reading)
        return None

    if not (model.is_large or view.analysis.is_provisional or known_reach_survey(view.analysis)):
        with suppress(TimeoutError):
            await asyncio.wait_for(_find_blocks(server, model), _SECONDS_FOR_BLOCKS)
    describe = partial(hover, view.analysis, offset, view.in_quant, model.run_report.get("tensors"), stored)
    found = answer_now(server, view, describe)
    if unfinished:
        await asyncio.gather(*(reading.wait_briefly() for reading in unfinished))
        found = answer_now(server, view, describe)
    if found is None:
        return None
    contents = server.protocol.abilities.hover_format.content(found.markdown)
    return {"contents": contents, "range": view.columns.range(found.start, found.end)}


@routes.at_once(types.TEXT_DOCUMENT_COMPLETION, types.CompletionOptions(trigger_characters=["'", '"', "(", "<"]))
def on_completion(server: Server, view: View, params: types.CompletionParams) -> Json:
    found = complete(view.analysis, view.columns.offset(params.position), view.in_quant)
    replaced = view.columns.range(found.start, found.end)
    client = server.protocol.abilities

    def translate(rank: int, item: Item) -> Json:
        snippet = item.snippet if client.has_snippets else None
        kind = _KINDS[item.kind]
        if kind not in client.completion_kinds:
            kind = _OLDER_KINDS.get(kind, kind)
        sent: Json = {"label": item.label, "kind": kind.value, "sortText": f"{rank:05}"}
        sent["textEdit"] = {"range": replaced, "newText": snippet or item.text or item.label}
        if snippet:
            sent["insertTextFormat"] = types.InsertTextFormat.Snippet.value
        if item.detail:
            sent["detail"] = item.detail
        if item.detail and client.has_label_details:
            sent["labelDetails"] = {"description": item.detail}
        if item.documentation:
            sent["documentation"] = client.completion_format.documentation(item.documentation)
        if item.deprecated and types.CompletionItemTag.Deprecated in client.completion_tags:
            sent["tags"] = [types.CompletionItemTag.Deprecated.value]
        elif item.deprecated and client.has_deprecated_flag:
            sent["deprecated"] = True
        return sent

    return {"isIncomplete": found.is_incomplete, "items": [translate(*each) for each in enumerate(found.items)]}


@routes.at_once(
    types.TEXT_DOCUMENT_SIGNATURE_HELP,
    types.SignatureHelpOptions(trigger_characters=["(", ","], retrigger_characters=["="]),
)
def on_signature_help(server: Server, view: View, params: types.SignatureHelpParams) -> Json | None:
    found = signature_help(view.analysis, view.columns.offset(params.position), view.in_quant)
    if found is None:
        return None
    client = server.protocol.abilities
    parameters = [
        {
            "label": [start, end] if client.has_label_offsets and found.label.isascii() else found.label[start:end],
            "documentation": client.signature_format.documentation(documentation),
        }
        for start, end, documentation in found.parameters
    ]
    signature = {
        "label": found.label,
        "documentation": client.signature_format.documentation(found.documentation),
        "parameters": parameters,
    }
    # A client takes a missing `activeParameter` for the first, so "none" is an index past the last.
    active = len(parameters) if found.active is None else found.active
    return {"signatures": [signature], "activeSignature": 0, "activeParameter": active}


@routes.on(types.TEXT_DOCUMENT_INLAY_HINT)
async def on_inlay_hint(server: Server, params: types.InlayHintParams) -> object:
    def hints(view: View) -> list[Json]:
        if view.in_quant:
            return []
        found = inlay_hints(view.analysis, *view.bounded(*view.columns.span(params.range)))
        kind, position = types.InlayHintKind.Type.value, view.columns.position
        return [
            {"position": position(offset), "label": label, "kind": kind} | ({"tooltip": whole} if whole else {})
            for offset, label, whole in found
        ]

    if params.range.end.line - params.range.start.line > LINES_OF_A_FEW_SCREENS:
        return await answer_later(server, params.text_document.uri, hints, in_a_pause=True)
    view = server.view(params.text_document.uri)
    return view and hints(view)


@routes.in_background(types.TEXT_DOCUMENT_CODE_LENS, in_a_pause=True, needs_blocks=True)
def on_code_lens(server: Server, view: View, params: types.CodeLensParams) -> list[Json]:
    if view.in_quant:
        return []
    run = {"command": RUN, "arguments": [{"uri": view.uri}]}
    return [
        {"range": view.columns.range(offset, offset), "command": {"title": title, **(run if runs else {"command": ""})}}
        for offset, title, runs in code_lenses(view.analysis)
    ]
