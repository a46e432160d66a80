"""Applies all the fixes that cannot change what the graph computes."""

from __future__ import annotations

from typing import NamedTuple

from nnef_lsp._analysis import BodySweep, Diagnostic
from nnef_lsp._ide.edits import Edit, difference
from nnef_lsp._ide.fixes.catalogue import safe_proposal
from nnef_lsp._ide.trials import Draft, EditTrial, StatementDraft
from nnef_lsp._syntax.document import Document

_Fix = tuple[Diagnostic, Edit]
_CHAINING_CODES = ("invalid-axis", "type-mismatch")
"""The faults with safe fixes that show only once the operands are known, and that leave the result unknown."""
_ROUNDS_BEFORE_SWEEPS = 8
"""Rounds come first since they can do more: they also fix what lies below an error that is still hidden."""


class _MendedStatement(NamedTuple):
    """All the fixes of one statement as one edit, with one of its faults."""

    number: int
    fault: Diagnostic
    edit: Edit
    fixes: int


def apply_safe_fixes(draft: Draft) -> tuple[Draft, int]:
    """The draft after all safe fixes, and their count. It goes on in rounds, since one fault can hide others.

    It ends because each fix uses up what it mends: a missing `;` or line, a negative axis, an integer.
    """
    count = rounds = 0
    refused: set[str] = set()
    while True:
        draft, applied = _apply_round(draft)
        if not applied:
            return draft, count
        count += applied
        rounds += 1
        if rounds >= _ROUNDS_BEFORE_SWEEPS:
            # A chain of faults that hide one another would take a round for each link.
            draft, swept = _apply_sweep(draft, refused)
            count += swept


def _apply_round(draft: Draft) -> tuple[Draft, int]:
    fixes = _independent_fixes(draft)
    return _apply(draft, fixes) if fixes else (draft, 0)


def _apply_sweep(draft: Draft, refused: set[str]) -> tuple[Draft, int]:
    """Mends the graph from top to bottom, and applies as much of that as a trial confirms.

    `refused` gathers the texts of the statements whose fixes fail the trial, which later sweeps leave to the rounds.
    """
    sweep, statements = BodySweep(draft.analysis, _CHAINING_CODES), draft.document.statements
    faulty = (index for index in sweep.faulty_statements() if statements[index].text not in refused)
    mended = [found for index in faulty if (found := _mend_statement(draft, sweep, index))]
    while mended:
        trial = EditTrial(draft, [each.edit for each in mended])
        # The sweep's values are not the real ones below a fix that uncovers an error, so those fixes are dropped.
        confirmed = [each for each in mended if sweep.agrees_with(trial.after.analysis, each.number)]
        if len(confirmed) < len(mended):
            mended = confirmed
        elif trial.only_uncovers([each.fault for each in mended]):
            return trial.after, sum(each.fixes for each in mended)
        elif len(mended) > 1:
            mended = mended[: len(mended) // 2]
        else:
            refused.add(statements[mended.pop().number].text)
    return draft, 0


def _mend_statement(draft: Draft, sweep: BodySweep, index: int) -> _MendedStatement | None:
    text, base = draft.document.statements[index].text, draft.document.start(index)
    document = Document.parse(text)
    if not document.statements:
        return None
    before = StatementDraft(draft, sweep, index, document)
    after, applied = _apply_round(before)
    count = 0
    while applied:
        count += applied
        after, applied = _apply_round(after)
    if not count:
        return None
    sweep.rewrite(index, after.analysis)
    fault = before.analysis.diagnostics[0]
    placed = fault._replace(start=base + fault.start, end=base + fault.end)
    return _MendedStatement(index, placed, difference(text, after.document.text, base), count)


def _independent_fixes(draft: Draft) -> list[_Fix]:
    """The safe fixes, with at most one for each place, from the end of each file to its start."""
    found: dict[tuple[bool, int], _Fix] = {}
    for diagnostic in draft.analysis.diagnostics:
        draft.check_is_wanted()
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
