"""Converts between offsets, which count code points, and the client's lines and columns."""

from __future__ import annotations

from lsprotocol import types

from nnef_lsp._lsp.connection import Json
from nnef_lsp._syntax.document import Document

_CODECS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2)}
"""The codec of each encoding, and the bytes that one column takes. Columns in UTF-32 need no conversion."""


class Columns:
    """Converts between a document's offsets and the protocol's positions, in the client's encoding."""

    def __init__(self, document: Document, encoding: str) -> None:
        self.document = document
        self.encoding = encoding
        self._codec = None if document.text.isascii() else _CODECS.get(encoding)

    def offset(self, position: types.Position) -> int:
        column = position.character
        if self._codec:
            codec, width = self._codec
            encoded = self.document.line(position.line)[:column].encode(codec, "replace")
            column = len(encoded[: column * width].decode(codec, "ignore"))
        return self.document.offset(position.line, column)

    def span(self, range: types.Range) -> tuple[int, int]:
        return self.offset(range.start), self.offset(range.end)

    def width(self, start: int, end: int) -> int:
        if self._codec is None:
            return end - start
        codec, width = self._codec
        return len(self.document.text[start:end].encode(codec, "replace")) // width

    def position(self, offset: int) -> Json:
        line, column = self.document.position(offset)
        return {"line": line, "character": self.width(offset - column, offset)}

    def range(self, start: int, end: int) -> Json:
        return {"start": self.position(start), "end": self.position(end)}

    def edit(self, start: int, end: int, text: str) -> Json:
        return {"range": self.range(start, end), "newText": text}
