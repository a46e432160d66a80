"""The element type that an entry of `graph.quant` gives its tensor in tract."""

from __future__ import annotations

from functools import lru_cache

from nnef_lsp._ops.element_types import I8, I32, U8, ElementType, Quantisation
from nnef_lsp._syntax.literals import literal_value
from nnef_lsp._syntax.statement import Statement
from nnef_lsp._syntax.tree import Literal, QuantEntry

_STORAGE = {(8, True): I8, (8, False): U8, (32, True): I32}
"""By the number of bits, and whether they are signed."""


@lru_cache(maxsize=1 << 14)
def quantised_type(statement: Statement) -> ElementType | None:
    """None for an entry that tract does not read. A type that is given by a range is known only by its storage."""
    entry = statement.form.tree
    if not isinstance(entry, QuantEntry):
        return None
    given = {
        each.name.text: literal_value(statement.slots[each.value.slot])
        for each in entry.call.arguments
        if each.name and isinstance(each.value, Literal)
    }
    bits, signed, zero, scale = map(given.get, ("bits", "signed", "zero_point", "scale"))
    if entry.call.name.text == "linear_quantize":
        signed = True
    stored = _STORAGE.get((bits, signed)) if isinstance(bits, int) and isinstance(signed, bool) else None
    if stored and isinstance(zero, int) and isinstance(scale, float):
        return stored.quantised(Quantisation(zero, scale))
    return stored and stored._replace(kind="scalar")
