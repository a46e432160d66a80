"""What statements share when they differ only in names, literals and white space."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from nnef_lsp._syntax.tree import Root


@dataclass(slots=True, eq=False, repr=False)
class Form:
    """The tree of a statement and the roles of its slots, shared by all statements that are written alike."""

    tree: Root | None
    """None for a broken statement, and for one that is only comments and white space."""
    guess: str
    """`assignment`, `fragment`, `graph`, `close`, `version`, `extension`, `trivia`, or empty.

    It is empty for a statement of `graph.quant`, and for text that looks like no statement.
    """
    opens: bool = False
    """Whether a body starts after it."""
    targets: tuple[int, ...] = ()
    """The slots of the names assigned, in order, or of a header's own name."""
    reads: tuple[int, ...] = ()
    """The slots of the names on the right side or in defaults; in a broken statement, of all but the targets."""
    literals: tuple[int, ...] = ()
    calls: frozenset[str] = frozenset()
    extended: tuple[int, ...] = ()
    """The slots written as `i"..."`."""
    slot_tokens: tuple[int, ...] = ()
    """For each slot of a statement that has a tree, the index of its token."""
    summary: Any = None
    """The analysis keeps here what it has worked out for this form."""
