"""The form in which the lists of this package say what tract refuses or misreads."""

from __future__ import annotations

from typing import Literal, NamedTuple

from nnef_lsp._syntax.tree import Node


class TractGap(NamedTuple):
    """Something that tract cannot load, or to which it gives another meaning than the standard does."""

    message: str
    at: Node | tuple[int, int] | None = None
    """The smallest part of its statement that shows the gap, as a node or a span. None for a gap in a file."""
    help: str = ""
    effect: Literal["rejects", "differs"] = "rejects"
