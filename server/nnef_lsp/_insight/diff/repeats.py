"""Says the same change in like blocks once."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Sequence
from typing import NamedTuple

from nnef_lsp._insight.blocks import Block, blocks_of
from nnef_lsp._insight.diff.alignment import GraphAlignment
from nnef_lsp._insight.diff.change import Change

_MOST_APART = 3
"""So many like changes within one block are each told. More are repeats for which no blocks were found."""


class RepeatedChange(NamedTuple):
    """A change, with those like it in other blocks."""

    first: Change
    others: tuple[Change, ...]


def gathered(aligned: GraphAlignment, changes: Sequence[Change]) -> list[RepeatedChange]:
    """The changes to inputs first, and the others in the order of the new text."""
    counts = Counter(map(_gist, changes))
    groups: dict[Hashable, list[tuple[Change, Block | None]]] = {}
    for number, change in enumerate(sorted(changes, key=_order)):
        block = _block_of(aligned, change) if counts[_gist(change)] > 1 else None
        groups.setdefault((_gist(change), block.like or block) if block else number, []).append((change, block))
    found = []
    for group in groups.values():
        alike = [change for change, _ in group]
        if len(alike) <= _MOST_APART and len({block for _, block in group}) == 1:
            found += [RepeatedChange(change, ()) for change in alike]
        else:
            first = max(alike, key=lambda change: change.size)
            found.append(RepeatedChange(first, tuple(change for change in alike if change is not first)))
    return sorted(found, key=lambda repeated: _order(repeated.first))


def _gist(change: Change) -> tuple[str, str]:
    return change.kind, change.gist or change.message


def _order(change: Change) -> tuple[bool, bool, int, int]:
    return change.kind != "input", change.new.statement is None, change.new.statement or 0, change.old.statement or 0


def _block_of(aligned: GraphAlignment, change: Change) -> Block | None:
    side, site = (aligned.new, change.new) if change.new.statements else (aligned.old, change.old)
    return None if site.statement is None else blocks_of(side.graph).innermost(site.statement)
