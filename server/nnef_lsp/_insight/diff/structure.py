"""All the changes to the structure, with those of one statement told as one."""

from __future__ import annotations

from collections.abc import Hashable, Sequence

from nnef_lsp._insight.diff.alignment import GraphAlignment
from nnef_lsp._insight.diff.change import Change, ChangeKind
from nnef_lsp._insight.diff.errors import with_errors_told
from nnef_lsp._insight.diff.interface import interface_changes
from nnef_lsp._insight.diff.pairs import PairReader

_OF_WHOLE_OPERATIONS: tuple[ChangeKind, ...] = ("operation", "added", "removed")
_GRAVEST_FIRST: tuple[ChangeKind, ...] = (*_OF_WHOLE_OPERATIONS, "operand", "attribute", "output")
_MOST_CLAUSES = 3


def structure_changes(aligned: GraphAlignment) -> list[Change]:
    """All but the changes to weights and to the accepted sizes."""
    reader = PairReader(aligned)
    by_statements: dict[Hashable, list[Change]] = {}
    for change in (*reader.changes(), *reader.regions.changes()):
        statements = change.old.statement, change.new.statement
        stands_alone = change.kind == "output" or None in statements
        by_statements.setdefault(change if stands_alone else statements, []).append(change)
    merged = [_merged(aligned, reader.told_of_the_call(group)) for group in by_statements.values()]
    if aligned.old.is_broken or aligned.new.is_broken:
        merged = list(with_errors_told(aligned, merged))
    return [*interface_changes(aligned), *merged]


def _merged(aligned: GraphAlignment, group: Sequence[Change]) -> Change:
    """One change for all those of one statement. An argument of a fragment may reach many of its steps."""
    if len(group) == 1:
        return group[0]
    first = min(group, key=lambda change: _GRAVEST_FIRST.index(change.kind))
    old, new = first.old.statement, first.new.statement
    is_within_the_statement = all(len(site.statements) <= 1 for it in group for site in (it.old, it.new))
    if first.kind in _OF_WHOLE_OPERATIONS and is_within_the_statement and old is not None and new is not None:
        was, now = aligned.old.sole_call(old), aligned.new.sole_call(new)
        if was and now and was != now:
            return first._replace(kind="operation", message=f"replaced `{was}` by `{now}`")
    clauses = list(dict.fromkeys(change.message for change in (first, *group)))
    more = [f"and {len(clauses) - _MOST_CLAUSES} more"] if len(clauses) > _MOST_CLAUSES else []
    return first._replace(
        old=first.old._replace(statements=tuple(sorted({at for it in group for at in it.old.statements}))),
        new=first.new._replace(statements=tuple(sorted({at for it in group for at in it.new.statements}))),
        message="; ".join([*clauses[:_MOST_CLAUSES], *more]),
        gist="; ".join(change.gist or change.message for change in group),
    )
