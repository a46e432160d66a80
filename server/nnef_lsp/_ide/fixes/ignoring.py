"""Silences a diagnostic with an `ignore` comment."""

from __future__ import annotations

from collections.abc import Iterator

from nnef_lsp._analysis import Diagnostic
from nnef_lsp._ide.edits import Edit, lines_above, trailing_comment
from nnef_lsp._ide.fixes.proposal import Proposal
from nnef_lsp._ide.trials import Draft
from nnef_lsp._syntax.comments import Ignore, directives
from nnef_lsp._syntax.document import Document


def ignore(draft: Draft, diagnostic: Diagnostic) -> Iterator[Proposal]:
    """Offers to ignore anything but an error, since silencing an error would not make the model load."""
    document, code = draft.document, diagnostic.code.name
    if diagnostic.severity == "error" or code == "unused-ignore" or not document.statements:
        return
    if not diagnostic.in_quant:
        index = draft.index_of(diagnostic)
        edit = _joining(document, index, code, trailing=True) or _new_comment(document, index, code)
        yield Proposal(f"Ignore `{code}` here", [edit], preferred=False)
    if (version := draft.analysis.outline.version) is not None:
        edit = _joining(document, version, code, trailing=False) or lines_above(
            document, version, [f"#: ignore {code}"]
        )
        yield Proposal(f"Ignore `{code}` in this file", [edit], preferred=False)


def _new_comment(document: Document, index: int, code: str) -> Edit:
    """Puts a new comment after the statement, or above it if its line has a `#:` comment already."""
    is_taken = any(each.trailing for each in directives(document.statements[index]))
    comment = f"#: ignore {code}"
    return lines_above(document, index, [comment]) if is_taken else trailing_comment(document, index, comment)


def _joining(document: Document, index: int, code: str, trailing: bool) -> Edit | None:
    for directive in directives(document.statements[index]):
        if isinstance(directive, Ignore) and directive.trailing == trailing:
            end = document.start(index) + directive.end
            return Edit(end, end, f", {code}")
    return None
