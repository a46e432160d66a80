"""Semantic tokens: the kind of each name, which a grammar alone cannot tell. The editor's grammar does the rest."""

from __future__ import annotations

from typing import NamedTuple

from nnef_lsp._analysis.result import Analysis
from nnef_lsp._ide.cursor import Cursor, Kind, Resolver
from nnef_lsp._ops.registry import Operation

_TYPE_OF: dict[Kind, str] = {
    "tensor": "variable",
    "local": "variable",
    "iterator": "variable",
    "parameter": "parameter",
    "result": "parameter",
    "argument": "property",
    "operation": "function",
    "fragment": "function",
    "builtin": "function",
    "graph": "function",
    "symbol": "typeParameter",
    "type": "type",
    "extension": "namespace",
    "registry": "namespace",
    "code": "enumMember",
}
TYPES = tuple(dict.fromkeys(_TYPE_OF.values()))
MODIFIERS = ("declaration", "readonly", "deprecated", "defaultLibrary")


class SemanticToken(NamedTuple):
    start: int
    end: int
    type: str
    modifiers: tuple[str, ...]
    """Weights are `readonly`."""


def semantic_tokens(
    analysis: Analysis, start: int = 0, end: int | None = None, in_quant: bool = False
) -> list[SemanticToken]:
    """Those that overlap a range, in order. None spans a line end, and a name that means nothing has none."""
    resolver = Resolver(analysis, in_quant)
    document = resolver.document
    end = len(document.text) if end is None else end
    if not document.statements:
        return []
    found = []
    for index in range(document.index_at(start), document.index_at(end) + 1):
        for cursor in resolver.names_in(index):
            is_wanted = cursor.kind in _TYPE_OF and max(start, cursor.start) < min(end, cursor.end)
            if is_wanted and (modifiers := _modifiers(analysis, cursor)) is not None:
                found.append(SemanticToken(cursor.start, cursor.end, _TYPE_OF[cursor.kind], modifiers))
    return found


def _modifiers(analysis: Analysis, cursor: Cursor) -> tuple[str, ...] | None:
    """None for a name that gets no token."""
    if cursor.kind == "operation":
        callee = analysis.definitions.callee(cursor.name)
        if not isinstance(callee, Operation):
            return None
        return ("deprecated", "defaultLibrary") if callee.deprecated else ("defaultLibrary",)
    if cursor.kind == "builtin":
        return ("defaultLibrary",)
    if cursor.written == "assertion" and len(cursor.name.splitlines()) > 1:
        return None
    modifiers = ("declaration",) if cursor.defines else ()
    if cursor.kind == "tensor" and cursor.definition is not None:
        is_weight = analysis.document.statements[cursor.definition].form.calls == {"variable"}
        return (*modifiers, "readonly") if is_weight else modifiers
    return modifiers
