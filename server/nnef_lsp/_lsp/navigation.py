"""Requests that lead from one place to another."""

from __future__ import annotations

from pathlib import Path

from lsprotocol import types

from nnef_lsp._ide import navigation, structure
from nnef_lsp._lsp.columns import Columns
from nnef_lsp._lsp.connection import Json
from nnef_lsp._lsp.routes import Routes
from nnef_lsp._lsp.server import Server
from nnef_lsp._lsp.view import View
from nnef_lsp._syntax.document import Document

routes = Routes()


def _locations(view: View, spans: list[tuple[int, int, bool]]) -> list[Json]:
    places = {in_quant: view.place(in_quant) for in_quant in (False, True)}
    return [
        {"uri": places[in_quant][0], "range": places[in_quant][1].range(start, end)}
        for start, end, in_quant in spans
        if places[in_quant][0]
    ]


def _elsewhere(view: View, found: navigation.Location) -> Json:
    if found.library and view.model.path:
        path, text = view.model.path.with_name(found.library), view.analysis.definitions.files.libraries[found.library]
    else:
        path = Path(str(found.path))
        text = path.read_text(encoding="utf-8")
    columns = Columns(Document(text, quant=False), view.columns.encoding)
    return {"uri": path.as_uri(), "range": columns.range(found.start, found.end)}


@routes.at_once(types.TEXT_DOCUMENT_DEFINITION)
def on_definition(server: Server, view: View, params: types.DefinitionParams) -> list[Json]:
    found = navigation.definition(view.analysis, view.columns.offset(params.position), view.in_quant)
    here = [(each.start, each.end, each.in_quant) for each in found if not (each.path or each.library)]
    return _locations(view, here) + [_elsewhere(view, each) for each in found if each.path or each.library]


@routes.in_background(types.TEXT_DOCUMENT_REFERENCES)
def on_references(server: Server, view: View, params: types.ReferenceParams) -> list[Json]:
    offset = view.columns.offset(params.position)
    found = navigation.references(view.analysis, offset, view.in_quant, params.context.include_declaration)
    return _locations(view, [(each.start, each.end, each.in_quant) for each in found])


@routes.in_background(types.TEXT_DOCUMENT_DOCUMENT_HIGHLIGHT, in_a_pause=True)
def on_highlight(server: Server, view: View, params: types.DocumentHighlightParams) -> list[Json]:
    kinds = {True: types.DocumentHighlightKind.Write.value, False: types.DocumentHighlightKind.Read.value}
    found = navigation.highlights(view.analysis, view.columns.offset(params.position), view.in_quant)
    return [{"range": view.columns.range(each.start, each.end), "kind": kinds[each.defines]} for each in found]


@routes.in_background(types.TEXT_DOCUMENT_DOCUMENT_LINK, in_a_pause=True)
def on_document_link(server: Server, view: View, params: types.DocumentLinkParams) -> list[Json]:
    path = view.model.path
    if path is None or view.model.archive or view.in_quant:
        return []
    return [
        {"range": view.columns.range(start, end), "target": (path.parent / file).as_uri()}
        for start, end, file in structure.label_links(view.analysis)
    ]
