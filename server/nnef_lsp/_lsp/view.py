"""What a request works on."""

from __future__ import annotations

from typing import NamedTuple

from lsprotocol import types

from nnef_lsp._analysis import Analysis
from nnef_lsp._dims import checkpoint, current_allowance
from nnef_lsp._ide.cursor import document_of
from nnef_lsp._lsp.columns import Columns
from nnef_lsp._lsp.connection import refusal
from nnef_lsp._lsp.open_model import OpenModel

MOST_STATEMENTS = 50_000
"""How many statements one answer covers if it has something for each: tokens, hints, symbols, nodes or edits."""


def outdated() -> Exception:
    return refusal(types.LSPErrorCodes.ContentModified, "the document has changed since this request")


class View(NamedTuple):
    """One version of an open document."""

    uri: str
    model: OpenModel
    analysis: Analysis
    in_quant: bool
    columns: Columns

    def place(self, in_quant: bool) -> tuple[str, Columns]:
        """The URI and the columns of one of the model's two files."""
        if in_quant == self.in_quant:
            return self.uri, self.columns
        document = document_of(self.analysis, in_quant)
        uri = (self.model.quant_uri or "") if in_quant else self.model.uri
        return uri, Columns(document, self.columns.encoding)

    def bounded(self, start: int, end: int) -> tuple[int, int]:
        """The span, cut short after `MOST_STATEMENTS` statements."""
        document = self.columns.document
        stop = document.index_at(start) + MOST_STATEMENTS
        return start, min(end, document.start(stop)) if stop < len(document.statements) else end

    def check_is_newest(self) -> None:
        buffer = self.model.quant if self.in_quant else self.model.graph
        if buffer is None or buffer.document is not self.columns.document:
            raise outdated()

    def until_outdated(self) -> View:
        """A view whose long walks and proofs end after an edit. The thread that works on it has to call this."""
        if allowance := current_allowance():
            self.model.cancel_on_change(allowance)

        def check() -> None:
            checkpoint()
            self.check_is_newest()

        return self._replace(analysis=self.analysis.interrupted_by(check))
