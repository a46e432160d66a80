"""Replaces a misspelt name or string, or any text for which the analysis knows the right one."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from difflib import get_close_matches

from nnef_lsp._analysis.diagnostics import Diagnostic
from nnef_lsp._analysis.result import Analysis
from nnef_lsp._ide.cursor import Cursor, Resolver, at, document_of
from nnef_lsp._ide.edits import Edit
from nnef_lsp._ide.fixes.proposal import Proposal
from nnef_lsp._ide.trials import Draft
from nnef_lsp._ops.registry import operation_names
from nnef_lsp._syntax.literals import spell_name

_MOST_SUGGESTIONS = 3
_MOST_STATEMENTS_SEARCHED = 500
_LONGEST_NAME = 200
_QUOTES = ("'", '"')


def use_replacement(draft: Draft, diagnostic: Diagnostic) -> Iterator[Proposal]:
    if diagnostic.replacement is None:
        return
    written = document_of(draft.analysis, diagnostic.in_quant).text[diagnostic.start : diagnostic.end]
    text = diagnostic.replacement
    if written.startswith(_QUOTES) and text.startswith(_QUOTES) and written[0] not in text:
        text = written[0] + text[1:-1] + written[0]
    # The rank that wraps an axis may differ from one call of a fragment to the next, or be that of a setting.
    is_rank_certain = draft.index_of(diagnostic) in draft.analysis.body and not draft.analysis.settings.shapes
    is_wrapped_axis = diagnostic.code.name == "invalid-axis" and is_rank_certain
    safe = is_wrapped_axis and diagnostic.severity == "error" and written.lstrip("- ").isdigit()
    yield Proposal(f"Change to `{text}`", [Edit(diagnostic.start, diagnostic.end, text, diagnostic.in_quant)], safe)


def respell(draft: Draft, diagnostic: Diagnostic) -> Iterator[Proposal]:
    analysis = draft.analysis
    cursor = at(analysis, diagnostic.start, diagnostic.in_quant)
    if cursor is None or len(cursor.name) > _LONGEST_NAME or diagnostic.end > cursor.end + 1:
        return
    known = set(_candidates(analysis, cursor))
    if cursor.name in known:
        return
    by_lower_case = {name.lower(): name for name in sorted(known)}
    close = get_close_matches(cursor.name.lower(), by_lower_case, _MOST_SUGGESTIONS, cutoff=0.7)
    swapped = [name for name in by_lower_case if sorted(name) == sorted(cursor.name.lower())]
    for name in (by_lower_case[each] for each in close or swapped[:_MOST_SUGGESTIONS]):
        text = spell_name(name) if cursor.written == "code" else name
        yield Proposal(f"Change to `{text}`", [Edit(cursor.start, cursor.end, text, cursor.in_quant)])


def _candidates(analysis: Analysis, cursor: Cursor) -> Iterable[str]:
    definitions = analysis.definitions
    if cursor.kind == "operation":
        return *operation_names(analysis.dialect.name), *definitions.fragments
    is_scan_string = cursor.kind == "unknown" and cursor.written == "string" and not cursor.in_quant
    if cursor.kind == "argument" or (is_scan_string and cursor.owner):
        callee = definitions.callee(cursor.owner or "")
        declared = (*callee.signature.parameters, *(callee.signature.results * is_scan_string)) if callee else ()
        return (each.name for each in declared)
    if is_scan_string:
        return definitions.fragments
    if cursor.kind != "unknown":
        return ()
    if cursor.in_quant:
        return (name for name in analysis.graph.assigned if abs(len(name) - len(cursor.name)) < 3)
    return _names_in_scope(analysis, cursor.statement)


def _names_in_scope(analysis: Analysis, reader: int) -> Iterator[str]:
    resolver, statements = Resolver(analysis), analysis.document.statements
    block = analysis.outline.block_at(reader)
    if block is None:
        return
    if resolver.fragment_at(reader):
        yield from (name for name, kind in resolver.scope(block).declared.items() if kind == "parameter")
    else:
        yield from analysis.inputs
    yield from analysis.definitions.symbols
    for index in range(max(block.body.start, reader - _MOST_STATEMENTS_SEARCHED), reader):
        yield from (statements[index].slots[slot] for slot in statements[index].form.targets)
