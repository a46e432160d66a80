"""Applies all the fixes that cannot change what the graph computes."""

from __future__ import annotations

from nnef_lsp._analysis import Diagnostic
from nnef_lsp._ide.edits import Edit
from nnef_lsp._ide.fixes.catalogue import safe_proposal
from nnef_lsp._ide.trials import Draft, EditTrial

_Fix = tuple[Diagnostic, Edit]


def apply_safe_fixes(draft: Draft) -> tuple[Draft, int]:
    """The draft after all safe fixes, and their count. It goes on in rounds, since one fault can hide others.

    It ends because each fix uses up what it mends: a missing `;` or line, a negative axis, an integer.
    """
    count = 0
    while fixes := _independent_fixes(draft):
        after, applied = _apply(draft, fixes)
        if not applied:
            break
        draft, count = after, count + applied
    return draft, count


def _independent_fixes(draft: Draft) -> list[_Fix]:
    """The safe fixes, with at most one for each place, from the end of each file to its start."""
    found: dict[tuple[bool, int], _Fix] = {}
    for diagnostic in draft.analysis.diagnostics:
        if proposal := safe_proposal(draft, diagnostic):
            (edit,) = proposal.edits
            found.setdefault((edit.in_quant, edit.start), (diagnostic, edit))
    return [found[place] for place in sorted(found, reverse=True)]


def _apply(draft: Draft, fixes: list[_Fix]) -> tuple[Draft, int]:
    """Applies all the fixes at once if that works, which spares a trial for each, or else a part of them that does."""
    trial = EditTrial(draft, [edit for _, edit in fixes])
    removed = [fix for fix in fixes if trial.removes(fix[0])]
    if len(removed) == len(fixes) and trial.only_uncovers([diagnostic for diagnostic, _ in fixes]):
        return trial.after, len(fixes)
    if len(fixes) == 1:
        return draft, 0
    if 0 < len(removed) < len(fixes):
        return _apply(draft, removed)
    half = len(fixes) // 2
    after, applied = _apply(draft, fixes[:half])
    return (after, applied) if applied else _apply(draft, fixes[half:])
