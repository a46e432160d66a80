"""Puts in a missing `;`, brace or bracket."""

from __future__ import annotations

from collections.abc import Iterator

from nnef_lsp._analysis import Diagnostic
from nnef_lsp._ide.cursor import document_of
from nnef_lsp._ide.edits import Edit, indentation, line_end
from nnef_lsp._ide.fixes.proposal import Proposal
from nnef_lsp._ide.trials import Draft


def insert_punctuation(draft: Draft, diagnostic: Diagnostic) -> Iterator[Proposal]:
    document, index = document_of(draft.analysis, diagnostic.in_quant), draft.index_of(diagnostic)
    if not document.statements:
        return
    statement = document.statements[index]
    problem = statement.problem
    if problem is None or problem.insert is None:
        if not diagnostic.in_quant:
            yield from _close_body(draft, index, diagnostic)
        return
    end = document.start(index) + problem.end
    following = document.statements[index + 1 : index + 2]
    is_header = statement.form.guess == "fragment" and problem.insert == ";"
    has_body = is_header and any(each.form.guess == "assignment" for each in following)
    insert = " {" if has_body else problem.insert
    # Before a broken line, it may as well be an operator or a comma that is missing.
    is_plain = all(each.form.tree or each.form.guess == "trivia" for each in following)
    safe = insert == ";" and statement.form.tree is not None and is_plain and not is_header
    yield Proposal(f"Insert `{insert.strip()}`", [Edit(end, end, insert, diagnostic.in_quant)], safe)


def _close_body(draft: Draft, index: int, diagnostic: Diagnostic) -> Iterator[Proposal]:
    document, block = draft.document, draft.analysis.outline.block_at(index)
    if block and block.header == index and block.close is None and document.text[diagnostic.start] == "{":
        end = document.start(block.last) + len(document.statements[block.last].text.rstrip("\r\n"))
        brace = line_end(document) + indentation(document, document.code_span(index)[0]) + "}"
        yield Proposal("Insert `}`", [Edit(end, end, brace)])
