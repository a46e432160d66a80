"""Code actions: the quick fixes for the diagnostics in a range, and the refactorings at its start."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Literal, NamedTuple

from nnef_lsp._analysis import Analysis, Analyzer, Diagnostic
from nnef_lsp._codes import SEVERITIES
from nnef_lsp._ide.cursor import at, document_of
from nnef_lsp._ide.edits import Edit, difference
from nnef_lsp._ide.fixes.catalogue import proposals
from nnef_lsp._ide.fixes.safe import apply_safe_fixes
from nnef_lsp._ide.refactorings.assertion import assert_shape
from nnef_lsp._ide.refactorings.expansion import expand_call
from nnef_lsp._ide.refactorings.symbolic import make_symbolic
from nnef_lsp._ide.trials import Draft, EditTrial

ActionKind = Literal["quickfix", "refactor.rewrite", "refactor.inline", "source.fixAll"]

MOST_DIAGNOSTICS = 8
"""Each fix costs an analysis, so of the diagnostics in a long selection only the gravest get any."""
_MOST_NEARBY = 100
_MANY_FAULTS = 20_000
"""Each analysis goes through all the faults of a file, so past this only one diagnostic gets fixes."""


class Action(NamedTuple):
    """A change that the editor offers, with the diagnostic that it mends if it is a quick fix."""

    title: str
    kind: ActionKind
    edits: tuple[Edit, ...]
    safe: bool = False
    """Whether `check --fix` would apply it."""
    preferred: bool = False
    diagnostic: Diagnostic | None = None


def is_among(kind: str, wanted: Collection[str]) -> bool:
    """Whether some kinds of action, or their prefixes, cover this one."""
    return any(f"{kind}.".startswith(f"{each}.") for each in wanted)


def code_actions(
    analyzer: Analyzer,
    analysis: Analysis,
    start: int,
    end: int,
    in_quant: bool = False,
    only: Collection[str] | None = None,
    named: Sequence[tuple[int, int]] = (),
    check_is_wanted: Callable[[], None] = lambda: None,
) -> list[Action]:
    """The actions for a range of the text. Trying them leaves `analyzer` as it is.

    `only` names the wanted kinds or their prefixes, and `source.fixAll` is offered only if it is named. `named` has the
    spans of further diagnostics to mend: some editors name all those of the cursor's line. `check_is_wanted` may raise
    to end the work.
    """
    draft = Draft(analyzer, analysis, check_is_wanted)

    def wants(kind: ActionKind) -> bool:
        return is_among(kind, only) if only else kind != "source.fixAll"

    actions: list[Action] = []
    if wants("quickfix"):
        spans = dict.fromkeys([(start, end), *named[:MOST_DIAGNOSTICS]])
        found = dict.fromkeys(each for span in spans for each in _diagnostics_in(analysis, *span, in_quant))
        most = 1 if len(analysis.gathered.findings) > _MANY_FAULTS else MOST_DIAGNOSTICS
        for diagnostic in list(found)[:most]:
            draft = draft.finished()
            offered = {action.edits for action in actions}
            fixes = [action for action in quick_fixes(draft, diagnostic) if action.edits not in offered]
            if any(_outranks(action, diagnostic) for action in actions):
                fixes = [action._replace(preferred=False) for action in fixes]
            actions += fixes
    if not in_quant and analysis.document.statements:
        if wants("refactor.rewrite"):
            actions += _rewrites(analysis, start)
        if wants("refactor.inline") and (cursor := at(analysis, start)):
            actions += [
                Action(title, "refactor.inline", _ordered(edits)) for title, edits in expand_call(draft, cursor)
            ]
    if wants("source.fixAll"):
        actions += _fix_all(draft.finished())
    return actions


def quick_fixes(draft: Draft, diagnostic: Diagnostic) -> list[Action]:
    """The proposed fixes that really mend a diagnostic when their result is analysed, the best first."""
    found: dict[str, tuple[bool, Action]] = {}
    results = set()
    for proposal in proposals(draft, diagnostic):
        if proposal.title in found:
            continue
        trial = EditTrial(draft, proposal.edits, proposal.result)
        result = tuple(document_of(trial.after.analysis, in_quant).text for in_quant in (False, True))
        if result not in results and trial.mends(diagnostic):
            results.add(result)
            action = Action(
                proposal.title, "quickfix", _ordered(proposal.edits), proposal.safe, proposal.preferred, diagnostic
            )
            found[proposal.title] = trial.leaves_clean(diagnostic), action
    # Of several guesses at a name, one that fits its statement is likelier than one that is spelt more alike.
    ranked = [action for _, action in sorted(found.values(), key=lambda pair: (not pair[1].preferred, not pair[0]))]
    return [action._replace(preferred=action.preferred and action is ranked[0]) for action in ranked]


def _outranks(action: Action, diagnostic: Diagnostic) -> bool:
    """Whether an action is the preferred fix of a graver diagnostic on the same text.

    Editors list preferred actions first, so the fix of a mere note would come between the fixes of an error.
    """
    mended = action.diagnostic
    if mended is None or not action.preferred or (mended.start, mended.end) != (diagnostic.start, diagnostic.end):
        return False
    return SEVERITIES.index(mended.severity) < SEVERITIES.index(diagnostic.severity)


def _ordered(edits: Collection[Edit]) -> tuple[Edit, ...]:
    return tuple(sorted(edits, key=lambda edit: (edit.in_quant, edit.start, edit.end)))


def _diagnostics_in(analysis: Analysis, start: int, end: int, in_quant: bool) -> list[Diagnostic]:
    document = document_of(analysis, in_quant)
    # A diagnostic may end where the next statement starts.
    indices = range(document.index_at(max(start - 1, 0)), document.index_at(end) + 1)
    nearby = analysis.chosen_diagnostics(
        lambda file, index, code, severity: file == in_quant and index in indices, _MOST_NEARBY
    )
    found = [each for each in nearby if each.start <= end and start <= each.end]
    return sorted(found, key=lambda each: SEVERITIES.index(each.severity))[:MOST_DIAGNOSTICS]


def _rewrites(analysis: Analysis, offset: int) -> Iterator[Action]:
    document = analysis.document
    index = document.index_at(offset)
    if document.position(offset)[0] < document.position(document.code_span(index)[0])[0]:
        return
    cursor = at(analysis, offset)
    for title, edits in (
        *make_symbolic(analysis, index),
        *assert_shape(analysis, index, cursor.name if cursor else None),
    ):
        yield Action(title, "refactor.rewrite", _ordered(edits))


def _fix_all(draft: Draft) -> Iterator[Action]:
    fixed, count = apply_safe_fixes(draft)
    edits = []
    for in_quant in (False, True):
        old, new = (document_of(each.analysis, in_quant).text for each in (draft, fixed))
        if old != new:
            edits.append(difference(old, new)._replace(in_quant=in_quant))
    if count:
        yield Action("Apply all safe fixes", "source.fixAll", tuple(edits), safe=True)
