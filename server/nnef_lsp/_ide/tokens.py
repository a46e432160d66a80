"""Semantic tokens: the kind of each name, which a grammar alone cannot tell. The editor's grammar does the rest."""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterator
from typing import NamedTuple

from nnef_lsp._analysis import Analysis, summary_of
from nnef_lsp._ide.cursor import Cursor, Kind, Resolver
from nnef_lsp._ide.extents import computes_extents
from nnef_lsp._ide.mentions import Mention, mentions
from nnef_lsp._ops.registry import Operation
from nnef_lsp._syntax.statement import Statement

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
FADED = "comment"
"""The one standard type that themes play down. Tagged diagnostics would fade too, but fill the editor's lists."""
TYPES = (*dict.fromkeys(_TYPE_OF.values()), FADED)
MODIFIERS = ("declaration", "readonly", "deprecated", "defaultLibrary")

_LINE = re.compile(r"\S[^\r\n]*")

_Look = tuple[str, tuple[str, ...]]
"""A type and its modifiers."""


class SemanticToken(NamedTuple):
    """The span of a name, and how the editor should colour it."""

    start: int
    end: int
    type: str
    modifiers: tuple[str, ...]
    """Weights are `readonly`."""


def semantic_tokens(
    analysis: Analysis, start: int = 0, end: int | None = None, in_quant: bool = False, *, fades: bool = True
) -> Iterator[SemanticToken]:
    """The tokens that overlap a range, in order. No token spans a line end, and an undefined name gets none.

    With `fades`, each line of arithmetic on extents is one token.
    """
    resolver = Resolver(analysis, in_quant)
    document = resolver.document
    end = len(document.text) if end is None else end
    if not document.statements:
        return
    body = range(0) if in_quant else analysis.body
    looks: dict[Hashable, _Look | None] = {}
    for index in range(document.index_at(start), document.index_at(end) + 1):
        base, is_in_body = document.start(index), index in body
        if fades and is_in_body and computes_extents(analysis, index):
            lines = _code_lines(document.statements[index])
            shown = [(base + first, base + last) for first, last in lines if start < base + last and base + first < end]
            yield from (SemanticToken(*span, FADED, ()) for span in shown if start < end)
            continue
        for mention in mentions(document.statements[index], in_quant):
            key = _likeness(analysis, index, mention) if is_in_body else None
            if key is None or key not in looks:
                looks[key] = _look(analysis, resolver.resolve(index, mention))
            first, last = base + mention.start, base + mention.end
            if (look := looks[key]) and start < last and first < end and start < end and first < last:
                yield SemanticToken(first, last, *look)


def _code_lines(statement: Statement) -> list[tuple[int, int]]:
    return [line.span() for line in _LINE.finditer(statement.text, *statement.code_span())]


def _likeness(analysis: Analysis, index: int, mention: Mention) -> Hashable:
    """A key that is equal for names in the graph that get the same token, or None if that is not certain."""
    role = mention.role
    if role in ("argument", "type", "label"):
        return role
    if role == "call":
        return role, mention.name
    source = index if role == "target" else analysis.definition(mention.name, index) if role == "read" else None
    return None if source is None else (role, analysis.document.statements[source].form)


def _look(analysis: Analysis, cursor: Cursor) -> _Look | None:
    modifiers = _modifiers(analysis, cursor) if cursor.kind in _TYPE_OF else None
    return None if modifiers is None else (_TYPE_OF[cursor.kind], modifiers)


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
        is_weight = analysis.definitions.makes_variable(
            summary_of(analysis.document.statements[cursor.definition].form).operation
        )
        return (*modifiers, "readonly") if is_weight else modifiers
    return modifiers
