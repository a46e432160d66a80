"""Replaces a misspelt name or string, or any text for which the analysis knows the right one."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from difflib import get_close_matches
from itertools import islice

from nnef_lsp._analysis import Analysis, Diagnostic
from nnef_lsp._codes import all_codes
from nnef_lsp._ide.candidates import string_choices
from nnef_lsp._ide.cursor import Cursor, Resolver, at, document_of
from nnef_lsp._ide.edits import Edit
from nnef_lsp._ide.fixes.proposal import Proposal
from nnef_lsp._ide.navigation import occurrences
from nnef_lsp._ide.site import site_at
from nnef_lsp._ide.trials import Draft
from nnef_lsp._ops.registry import operation_names
from nnef_lsp._syntax.literals import spell_name

_MOST_SUGGESTIONS = 3
_MOST_STATEMENTS_SEARCHED = 500
_LONGEST_NAME = 200
_LOGICALS = ("true", "false")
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
    for cursor in _suspects(draft, diagnostic):
        for name in _closest(cursor.name, _candidates(analysis, cursor)):
            text = spell_name(name) if cursor.written == "code" and name not in _LOGICALS else name
            yield Proposal(f"Change to `{text}`", [Edit(cursor.start, cursor.end, text, cursor.in_quant)])


def _suspects(draft: Draft, diagnostic: Diagnostic) -> list[Cursor]:
    """The name that a diagnostic is on, or the names of the comment that it is on."""
    cursor = at(draft.analysis, diagnostic.start, diagnostic.in_quant)
    if cursor is not None and diagnostic.end <= cursor.end + 1:
        return [cursor]
    names = Resolver(draft.analysis, diagnostic.in_quant).names_in(draft.index_of(diagnostic))
    inside = (each for each in names if each.written == "comment" and diagnostic.start <= each.start < diagnostic.end)
    return list(islice(inside, _MOST_SUGGESTIONS))


def respell_result(draft: Draft, diagnostic: Diagnostic) -> Iterator[Proposal]:
    """Mends either spelling of a result that is never assigned. The body's comes first: callers know the header's."""
    analysis = draft.analysis
    resolver = Resolver(analysis)
    promised, block = at(analysis, diagnostic.start), analysis.outline.block_at(draft.index_of(diagnostic))
    if promised is None or block is None or not promised.name.isidentifier():
        return
    names = (each for index in block.body[-_MOST_STATEMENTS_SEARCHED:] for each in resolver.names_in(index))
    assigned = {each.name: each for each in names if each.defines and each.kind in ("tensor", "local")}
    for name in _closest(promised.name, assigned):
        uses = occurrences(analysis, assigned[name])
        edits = [Edit(each.start, each.end, promised.name, each.in_quant) for each in uses]
        yield Proposal(f"Assign to `{promised.name}` instead of `{name}`", edits)
        yield Proposal(f"Change to `{name}`", [Edit(promised.start, promised.end, spell_name(name))])


def respell_string(draft: Draft, diagnostic: Diagnostic) -> Iterator[Proposal]:
    site = site_at(draft.document, diagnostic.start + 1)
    callee = draft.analysis.definitions.callee(site.call.name) if site.call else None
    parameter = site.call.parameter(callee.signature) if site.call and callee else None
    if callee and parameter and site.token and site.token.kind == "string":
        _, written, start, end = site.token
        for choice in _closest(written[1:-1], string_choices(draft.analysis, callee, parameter)):
            text = written[0] + choice + written[0]
            yield Proposal(f"Change to `{text}`", [Edit(start, end, text)])


def _closest(word: str, candidates: Iterable[str]) -> list[str]:
    known = set(candidates)
    if word in known or len(word) > _LONGEST_NAME:
        return []
    by_lower_case = {name.lower(): name for name in sorted(known)}
    close = get_close_matches(word.lower(), by_lower_case, _MOST_SUGGESTIONS, cutoff=0.7)
    swapped = [name for name in by_lower_case if sorted(name) == sorted(word.lower())]
    return [by_lower_case[each] for each in close or swapped[:_MOST_SUGGESTIONS]]


def _candidates(analysis: Analysis, cursor: Cursor) -> Iterable[str]:
    definitions = analysis.definitions
    if cursor.kind == "code":
        return all_codes()
    if cursor.kind == "symbol":
        return analysis.all_symbols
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
    resolver = Resolver(analysis)
    block = analysis.outline.block_at(reader)
    if block is None:
        return
    if resolver.fragment_at(reader):
        yield from (name for name, kind in resolver.scope(block).declared.items() if kind == "parameter")
    else:
        yield from analysis.inputs
    yield from (*analysis.definitions.symbols, *_LOGICALS)
    above = analysis.document.statements[max(block.body.start, reader - _MOST_STATEMENTS_SEARCHED) : reader]
    yield from (name for statement in above for name in statement.assigned_names)
