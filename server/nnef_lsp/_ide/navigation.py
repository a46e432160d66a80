"""Where a name is defined, and where else it is mentioned."""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterable, Iterator
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from nnef_lsp._analysis import Analysis
from nnef_lsp._ide.cursor import Cursor, Resolver, at, document_of
from nnef_lsp._ide.mentions import mentions
from nnef_lsp._ops.registry import Operation
from nnef_lsp._syntax.document import Document

MOST_HIGHLIGHTED_STATEMENTS = 200
"""Highlights are asked for on each move of the cursor, and only those on the screen can be seen."""


class Location(NamedTuple):
    """A span in the graph's file, in `graph.quant`, or in the file that declares an operation."""

    start: int
    end: int
    in_quant: bool = False
    path: str | None = None
    """For a shipped declaration: its file."""
    library: str | None = None
    """For a fragment of a library beside this file: the library's file name."""
    document: Document | None = None
    """The text of the file that `path` or `library` names."""


def definition(analysis: Analysis, offset: int, in_quant: bool = False) -> list[Location]:
    cursor = at(analysis, offset, in_quant)
    if cursor is None:
        return []
    if cursor.kind in ("operation", "fragment"):
        return _in_declaration(analysis, cursor.name, None)
    if cursor.kind == "argument" or (cursor.kind in ("parameter", "result") and cursor.written == "string"):
        return _in_declaration(analysis, cursor.owner or "", cursor.name)
    if cursor.kind == "symbol":
        return _of_symbol(analysis, cursor)
    if cursor.binder is not None:
        return [Location(cursor.binder, cursor.binder + cursor.end - cursor.start)]
    if cursor.definition is None:
        return []
    names = Resolver(analysis).names_in(cursor.definition)
    found = next((each for each in names if each.defines and referent(each) == referent(cursor)), None)
    return [Location(found.start, found.end)] if found else []


def references(
    analysis: Analysis, offset: int, in_quant: bool = False, include_declaration: bool = True
) -> list[Cursor]:
    """Every mention of the name at an offset: those in the graph's file in order, then those in `graph.quant`."""
    cursor = at(analysis, offset, in_quant)
    return [each for each in occurrences(analysis, cursor) if include_declaration or not each.defines] if cursor else []


def highlights(analysis: Analysis, offset: int, in_quant: bool = False) -> list[Cursor]:
    """The references in the cursor's own file. If there are very many, only those around the cursor."""
    cursor = at(analysis, offset, in_quant)
    if cursor is None:
        return []
    indices = _candidates(analysis, cursor, in_quant)
    first = max(sum(index < cursor.statement for index in indices) - MOST_HIGHLIGHTED_STATEMENTS // 2, 0)
    return list(_same(analysis, cursor, indices[first : first + MOST_HIGHLIGHTED_STATEMENTS], in_quant))


def occurrences(analysis: Analysis, cursor: Cursor) -> list[Cursor]:
    return [
        each
        for in_quant in (False, True)
        for each in _same(analysis, cursor, _candidates(analysis, cursor, in_quant), in_quant)
    ]


def named(analysis: Analysis, name: str) -> Iterator[Cursor]:
    """Every mention of a name in both files, whatever it stands for there."""
    for in_quant in (False, True):
        resolver = Resolver(analysis, in_quant)
        for index in _statements_with(resolver.document, name):
            yield from (each for each in resolver.names_in(index) if each.name == name)


def referent(cursor: Cursor) -> Hashable:
    """A key that is equal for two mentions of one thing. All assignments of one name count as one thing."""
    if cursor.kind in ("parameter", "result", "local", "argument"):
        return "name", cursor.name, cursor.owner
    return cursor.kind, cursor.name, cursor.owner, cursor.binder


def implicit_input(analysis: Analysis, symbol: str) -> str | None:
    """The input that a symbol like `x_0` is named after, because an extent of it is written as 0."""
    tensor, _, axis = symbol.rpartition("_")
    if not axis.isdigit() or tensor not in analysis.inputs:
        return None
    index = analysis.inputs[tensor]
    is_written = any(mention.name == symbol for mention in mentions(analysis.document.statements[index]))
    return tensor if symbol in analysis.outcome(index).symbols and not is_written else None


def _same(analysis: Analysis, cursor: Cursor, indices: Iterable[int], in_quant: bool) -> Iterator[Cursor]:
    resolver, wanted = Resolver(analysis, in_quant), referent(cursor)
    for index in indices:
        for mention in mentions(resolver.document.statements[index], in_quant):
            is_candidate = mention.name == cursor.name or mention.role in ("scan-parameter", "scan-result")
            if is_candidate and referent(found := resolver.resolve(index, mention)) == wanted:
                yield found


def _candidates(analysis: Analysis, cursor: Cursor, in_quant: bool) -> list[int]:
    """The statements that may mention what the cursor is on."""
    document = document_of(analysis, in_quant)
    if cursor.kind == "iterator":
        return [] if in_quant else [cursor.statement]
    if cursor.owner is None or cursor.kind == "label":
        return _statements_with(document, cursor.name)
    blocks = [] if in_quant else [block for block in analysis.outline.fragments if block.name == cursor.owner]
    inside = {index for block in blocks for index in range(block.header, block.last + 1)}
    callers = [] if cursor.kind in ("local", "symbol") else _statements_with(document, cursor.owner)
    return sorted(inside.union(callers))


def _statements_with(document: Document, name: str) -> list[int]:
    # A search of the text is far quicker than a look at each statement. Quotes and backslashes may be escaped there.
    piece = max(re.split(r"""['"\\]""", name), key=len)
    if not piece or not document.statements:
        return list(range(len(document.statements)))
    word = re.escape(piece)
    found = re.finditer(rf"{word}(?!\w)(?<!\w{word})", document.text, re.ASCII)
    return list(dict.fromkeys(document.index_at(each.start()) for each in found))


def _of_symbol(analysis: Analysis, cursor: Cursor) -> list[Location]:
    if cursor.owner is None and (tensor := implicit_input(analysis, cursor.name)):
        return [Location(*analysis.document.code_span(analysis.inputs[tensor]))]
    found = occurrences(analysis, cursor)
    starts = {index: analysis.document.code_span(index)[0] for index in analysis.inputs.values()}
    in_inputs = {each for each in found if each.start > starts.get(each.statement, each.start)}
    best = min(found, key=lambda each: (not each.defines, each not in in_inputs, each.start), default=cursor)
    return [Location(best.start, best.end)]


def _in_declaration(analysis: Analysis, name: str, parameter: str | None) -> list[Location]:
    """The name of an operation or a fragment where it is declared, or that of one of its parameters."""
    for block in analysis.outline.fragments:
        if block.name == name:
            return _in_header(analysis.document, block.header, parameter)
    callee = analysis.definitions.callee(name)
    if callee is None:
        return []
    if isinstance(callee, Operation):
        path, offset = callee.source
        document = _shipped(path)
        found = [each._replace(path=path) for each in _in_header(document, document.index_at(offset), parameter)]
    elif callee.library:
        document = Document.parse(analysis.definitions.files.libraries[callee.library])
        index = next(at for at, each in enumerate(document.statements) if each.text == callee.header.text)
        found = [each._replace(library=callee.library) for each in _in_header(document, index, parameter)]
    else:
        return []
    return [each._replace(document=document) for each in found]


def _in_header(document: Document, index: int, parameter: str | None) -> list[Location]:
    base = document.start(index)
    for mention in mentions(document.statements[index]):
        is_parameter = mention.role in ("parameter", "result") and mention.name == parameter
        if is_parameter or (mention.role == "header" and parameter is None):
            return [Location(base + mention.start, base + mention.end)]
    return []


@lru_cache(maxsize=8)
def _shipped(path: str) -> Document:
    return Document.parse(Path(path).read_text(encoding="utf-8"))
