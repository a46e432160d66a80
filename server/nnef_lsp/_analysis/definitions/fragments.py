"""A fragment of the file, or of a library beside it."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property

from nnef_lsp._analysis.definitions.contracts import Contract, read_contract
from nnef_lsp._analysis.outline import Section
from nnef_lsp._ops.declarations import signature_of
from nnef_lsp._ops.names import SCAN
from nnef_lsp._ops.signature import Signature
from nnef_lsp._syntax.document import Document
from nnef_lsp._syntax.literals import literal_value
from nnef_lsp._syntax.statement import Statement
from nnef_lsp._syntax.tree import Header


class Fragment:
    """The statements of one fragment. It is equal only to itself, and is reused until one of them is edited."""

    positional = False

    def __init__(self, document: Document, block: Section, library: str | None = None) -> None:
        self.name = block.name
        self.statements = tuple(document.statements[block.header : block.last + 1])
        self.header = self.statements[0]
        self.body = self.statements[1 : 1 + len(block.body)] if self.header.form.opens or block.body else None
        self.is_closed = block.close is not None
        self.library = library
        """The file that it is from, if that is not the one analysed."""

    @property
    def is_broken(self) -> bool:
        """Whether its header could not be read, so that nothing is known of its calls."""
        return not isinstance(self.header.form.tree, Header)

    @cached_property
    def signature(self) -> Signature:
        return Signature(self.name, (), ()) if self.is_broken else signature_of(self.header)

    @cached_property
    def contract(self) -> Contract | None:
        return None if self.is_broken else read_contract(self.signature, self.statements)

    @cached_property
    def calls(self) -> frozenset[str]:
        return frozenset(name for statement in self.body or () for name in called_by(statement))

    @cached_property
    def reads(self) -> frozenset[str]:
        return frozenset(name for statement in self.body or () for name in statement.read_names)


def called_by(statement: Statement) -> Iterator[str]:
    """The names that a statement calls. Each string in a `scan` counts too, since one of them names its body."""
    yield from statement.form.calls
    if SCAN in statement.form.calls:
        texts = (statement.slots[slot] for slot in statement.form.literals)
        yield from (str(literal_value(text)) for text in texts if text[0] in "'\"")
