"""A block while its members are still being decided."""

from __future__ import annotations

from collections.abc import Iterable

from nnef_lsp._insight.blocks.flow import Computation
from nnef_lsp._insight.blocks.tree import BlockKind


class BlockDraft:
    """Some computations that are to be a block. The `label` of one that is no module is put in brackets later."""

    def __init__(
        self,
        kind: BlockKind,
        label: str,
        own: Iterable[Computation] = (),
        children: Iterable[BlockDraft] = (),
    ) -> None:
        self.kind = kind
        self.label = label
        """For a module, the last part of its path."""
        self.own = list(own)
        """Those that are in none of its children."""
        self.children = list(children)

    def members(self) -> list[Computation]:
        """Its own computations and those of its children, in order."""
        found = self.own + [each for child in self.children for each in child.members()]
        return sorted(found, key=lambda each: each.statement)
