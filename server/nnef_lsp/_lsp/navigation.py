"""Requests that lead from one place to another."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

from lsprotocol import types

from nnef_lsp._ide import navigation, structure
from nnef_lsp._ide.cursor import Cursor
from nnef_lsp._lsp.columns import Columns
from nnef_lsp._lsp.connection import Json
from nnef_lsp._lsp.routes import Routes
from nnef_lsp._lsp.server import Server
from nnef_lsp._lsp.view import View

routes = Routes()


def _locations(view: View, found: Iterable[Cursor | navigation.Location]) -> list[Json]:
    places = {in_quant: view.place(in_quant) for in_quant in (False, True)}
    located = ((*places[each.in_quant], each) for each in found)
    return [{"uri": uri, "range": columns.range(each.start, each.end)} for uri, columns, each in located if uri]


def _defined_at(view: View, found: navigation.Location) -> list[Json]:
    if found.document is None:
        return _locations(view, [found])
    path = view.model.path.with_name(found.library) if found.library and view.model.path else Path(str(found.path))
    columns = Columns(found.document, view.columns.encoding)
    return [{"uri": path.as_uri(), "range": columns.range(found.start, found.end)}]


@routes.at_once(types.TEXT_DOCUMENT_DEFINITION)
def on_definition(server: Server, view: View, params: types.DefinitionParams) -> list[Json]:
    found = navigation.definition(view.analysis, view.columns.offset(params.position), view.in_quant)
    return [location for each in found for location in _defined_at(view, each)]


@routes.in_background(types.TEXT_DOCUMENT_REFERENCES)
def on_references(server: Server, view: View, params: types.ReferenceParams) -> list[Json]:
    offset = view.columns.offset(params.position)
    found = navigation.references(view.analysis, offset, view.in_quant, params.context.include_declaration)
    return _locations(view, found)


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
