"""Follows a fault that shows at the call of a fragment into the body, where it has to be mended."""

from __future__ import annotations

from nnef_lsp._analysis import Diagnostic, Placed, Spot
from nnef_lsp._ide.trials import Draft
from nnef_lsp._syntax.tree import Node


def fault_in_body(draft: Draft, diagnostic: Diagnostic) -> Diagnostic | None:
    """The diagnostic moved to its place in the body, or None if it has none there.

    It is also None if another call needs another replacement in that place, as for an axis of -1 at different ranks.
    """
    document, key = draft.document, draft.key(diagnostic)
    arisen = [
        ((entry.finding.code.name, entry.in_quant, entry.number), entry.finding.inner)
        for entry in draft.analysis.gathered.findings
        if entry.finding.inner and entry.finding.code is diagnostic.code
    ]
    inner = next((placed for place, placed in arisen if place == key), None)
    if inner is None or inner.statement not in document.statements or (span := _span(inner)) is None:
        return None
    alike = (placed for _, placed in arisen if placed.statement is inner.statement and _span(placed) == span)
    if any(placed.finding.replacement != inner.finding.replacement for placed in alike):
        return None
    base = document.start(document.statements.index(inner.statement))
    return diagnostic._replace(start=base + span[0], end=base + span[1], replacement=inner.finding.replacement)


def _span(placed: Placed) -> tuple[int, int] | None:
    at = placed.finding.at
    spot = Spot(at) if isinstance(at, Node) else at
    return spot.span(placed.statement) if isinstance(spot, Spot) else spot
