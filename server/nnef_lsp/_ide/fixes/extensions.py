"""Adds the `extension` line that a statement needs, or the `version` line that a file does."""

from __future__ import annotations

from collections.abc import Iterator

from nnef_lsp._analysis import Diagnostic
from nnef_lsp._ide.edits import lines_at_top
from nnef_lsp._ide.fixes.proposal import Proposal
from nnef_lsp._ide.trials import Draft
from nnef_lsp._ide.writing import add_extensions


def add_missing_extension(draft: Draft, diagnostic: Diagnostic) -> Iterator[Proposal]:
    if diagnostic.extension:
        yield _adding(draft, diagnostic.extension)


def add_version(draft: Draft, diagnostic: Diagnostic) -> Iterator[Proposal]:
    if draft.analysis.outline.version is None and draft.document.statements:
        yield Proposal("Add `version 1.0;`", [lines_at_top(draft.document, ["version 1.0;"])])


def mark_as_tract(draft: Draft, diagnostic: Diagnostic) -> Iterator[Proposal]:
    """Marks the file as tract's. That is never safe, since the dialects read some valid statements differently."""
    yield _adding(draft, "tract_registry tract_core")._replace(safe=False)


def _adding(draft: Draft, extension: str) -> Proposal:
    return Proposal(f"Add `extension {extension};`", [add_extensions(draft.analysis, [extension])], safe=True)
