"""The entries of `graph.quant`."""

from __future__ import annotations

from nnef_lsp._syntax.literals import literal_value
from nnef_lsp._syntax.statement import Statement
from nnef_lsp._syntax.tree import Literal, QuantEntry


def quantised_name(statement: Statement) -> str | None:
    """The tensor that an entry names."""
    entry = statement.form.tree
    if not isinstance(entry, QuantEntry):
        return None
    text = statement.slots[entry.tensor.slot]
    return str(literal_value(text)) if isinstance(entry.tensor, Literal) else text
