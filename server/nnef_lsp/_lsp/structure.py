"""Requests for the structure of a document: symbols, folds, selections and tokens."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from functools import cache

from lsprotocol import types

from nnef_lsp._dims import checkpoint
from nnef_lsp._ide import structure, tokens
from nnef_lsp._ide.folds import folding_ranges
from nnef_lsp._lsp import uris
from nnef_lsp._lsp.abilities import ClientAbilities
from nnef_lsp._lsp.assistance import LINES_OF_A_FEW_SCREENS
from nnef_lsp._lsp.connection import Json
from nnef_lsp._lsp.routes import Routes, answer_later
from nnef_lsp._lsp.server import Server
from nnef_lsp._lsp.view import MOST_STATEMENTS, View
from nnef_lsp._lsp.workspace_files import declarations_in

_MOST_WORKSPACE_SYMBOLS = 500
_MOST_SELECTIONS = 60
"""Each is nested in the next, and readers of JSON limit the depth."""
_KINDS = {
    "graph": types.SymbolKind.Module,
    "fragment": types.SymbolKind.Function,
    "block": types.SymbolKind.Namespace,
    "symbol": types.SymbolKind.TypeParameter,
    "input": types.SymbolKind.Field,
    "variable": types.SymbolKind.Constant,
    "parameter": types.SymbolKind.Property,
}
_LEGEND = types.SemanticTokensLegend(token_types=list(tokens.TYPES), token_modifiers=list(tokens.MODIFIERS))

routes = Routes()


def _kind(name: str, known: Collection[int]) -> int:
    kind = _KINDS.get(name, types.SymbolKind.Variable)
    return (kind if kind in known else types.SymbolKind.Variable).value


def _nested(view: View, symbol: structure.OutlineItem, kinds: Collection[int]) -> Json:
    checkpoint()
    children = [_nested(view, child, kinds) for child in symbol.children]
    return ({"children": children} if children else {}) | {
        "name": symbol.name,
        "kind": _kind(symbol.kind, kinds),
        "detail": symbol.detail,
        "range": view.columns.range(symbol.start, symbol.end),
        "selectionRange": view.columns.range(symbol.name_start, symbol.name_end),
    }


def _flat(view: View, symbol: structure.OutlineItem, container: str, kinds: Collection[int]) -> Json:
    location = {"uri": view.uri, "range": view.columns.range(symbol.name_start, symbol.name_end)}
    return {"name": symbol.name, "kind": _kind(symbol.kind, kinds), "location": location, "containerName": container}


@routes.in_background(types.TEXT_DOCUMENT_DOCUMENT_SYMBOL, in_a_pause=True, needs_blocks=True)
def on_document_symbol(server: Server, view: View, params: types.DocumentSymbolParams) -> list[Json]:
    found = structure.document_symbols(view.analysis, view.in_quant, MOST_STATEMENTS)
    kinds = server.protocol.abilities.document_symbol_kinds
    if server.protocol.abilities.has_nested_symbols:
        return [_nested(view, symbol, kinds) for symbol in found]
    return [_flat(view, symbol, container, kinds) for symbol, container in _with_containers(found, "")]


def _with_containers(
    symbols: Iterable[structure.OutlineItem], container: str
) -> Iterator[tuple[structure.OutlineItem, str]]:
    for symbol in symbols:
        checkpoint()
        yield symbol, container
        yield from _with_containers(symbol.children, symbol.name)


@routes.on(types.WORKSPACE_SYMBOL)
async def on_workspace_symbol(server: Server, params: types.WorkspaceSymbolParams) -> list[Json]:
    """All names of the open graphs, and the fragments and graphs of the other files."""
    views = [view for model in server.models.values() if model.graph and (view := server.view(model.graph.uri))]
    roots = [folder.uri for folder in server.workspace.folders.values()] or [server.workspace.root_uri or ""]
    opened, encoding = {view.model.path for view in views}, server.encoding
    kinds = server.protocol.abilities.workspace_symbol_kinds

    def search() -> Iterator[Json]:
        for view in views:
            for symbol, container in structure.find_symbols(view.analysis, params.query, _MOST_WORKSPACE_SYMBOLS):
                yield _flat(view, symbol, container, kinds)
        for path, found in declarations_in(filter(None, map(uris.any_path_of, roots)), params.query, encoding):
            if path not in opened:
                location = {"uri": path.as_uri(), "range": found.range}
                yield {"name": found.name, "kind": _kind(found.kind, kinds), "location": location}

    return await server.in_background(lambda: list(search())[:_MOST_WORKSPACE_SYMBOLS])


@routes.in_background(types.TEXT_DOCUMENT_FOLDING_RANGE, in_a_pause=True, needs_blocks=True)
def on_folding_range(server: Server, view: View, params: types.FoldingRangeParams) -> list[Json]:
    client = server.protocol.abilities
    folds = folding_ranges(view.analysis, view.in_quant)
    if client.most_folds is not None:
        longest = sorted(folds, key=lambda fold: fold.first_line - fold.last_line)[: client.most_folds]
        folds = sorted(longest, key=lambda fold: fold.first_line)
    return [
        {"startLine": first, "endLine": last}
        | ({"kind": kind} if kind and _is_among(kind, client.fold_kinds) else {})
        | ({"collapsedText": title} if title and client.has_fold_titles else {})
        for first, last, kind, title in folds
    ]


def _is_among(name: str, known: Collection[str] | None) -> bool:
    return known is None or name in known


@routes.at_once(types.TEXT_DOCUMENT_SELECTION_RANGE)
def on_selection_range(server: Server, view: View, params: types.SelectionRangeParams) -> list[Json]:
    chains = []
    for position in params.positions:
        chain: Json = {}
        spans = structure.selection_ranges(view.analysis, view.columns.offset(position), view.in_quant)
        del spans[_MOST_SELECTIONS // 2 : -_MOST_SELECTIONS // 2]
        for span in reversed(spans):
            chain = {"range": view.columns.range(*span)} | ({"parent": chain} if chain else {})
        chains.append(chain)
    return chains


def _encoded_tokens(view: View, start: int, end: int, client: ClientAbilities) -> Json:
    @cache
    def numbered(kind: str, modifiers: tuple[str, ...]) -> tuple[int, int] | None:
        """A token's type and modifiers by the legend; None if the client does not know the type."""
        bits = sum(1 << tokens.MODIFIERS.index(each) for each in modifiers if _is_among(each, client.token_modifiers))
        return (tokens.TYPES.index(kind), bits) if _is_among(kind, client.token_types) else None

    document, width = view.columns.document, view.columns.width
    data: list[int] = []
    line = previous = 0
    next_line = -1
    fades = _is_among(tokens.FADED, client.token_types)
    found = tokens.semantic_tokens(view.analysis, *view.bounded(start, end), view.in_quant, fades=fades)
    for first, last, kind, modifiers in found:
        if (numbers := numbered(kind, modifiers)) is None:
            continue
        lines_down = 0
        if first >= next_line:
            view.check_is_newest()
            number, column = document.position(first)
            lines_down, line, previous = number - line, number, first - column
            next_line = document.offset(line + 1, 0)
        data += lines_down, width(previous, first), width(first, last), *numbers
        previous = first
    return {"data": data}


@routes.in_background(types.TEXT_DOCUMENT_SEMANTIC_TOKENS_FULL, _LEGEND, in_a_pause=True)
def on_all_tokens(server: Server, view: View, params: types.SemanticTokensParams) -> Json:
    return _encoded_tokens(view, 0, len(view.columns.document.text), server.protocol.abilities)


@routes.on(types.TEXT_DOCUMENT_SEMANTIC_TOKENS_RANGE, _LEGEND)
async def on_some_tokens(server: Server, params: types.SemanticTokensRangeParams) -> object:
    def encode(view: View) -> Json:
        return _encoded_tokens(view, *view.columns.span(params.range), server.protocol.abilities)

    is_long = params.range.end.line - params.range.start.line > LINES_OF_A_FEW_SCREENS
    return await answer_later(server, params.text_document.uri, encode, in_a_pause=is_long)
