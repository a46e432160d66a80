"""What tract refuses in a file of its own dialect, as far as the check of single assignments cannot tell."""

from __future__ import annotations

from collections.abc import Container, Iterator
from functools import lru_cache

from nnef_lsp._analysis.definitions.file_scope import Definitions
from nnef_lsp._analysis.diagnostics import Finding
from nnef_lsp._analysis.outline import Outline
from nnef_lsp._analysis.static.tract.files import model_gaps
from nnef_lsp._analysis.static.tract.findings import gap_finding, header_refusals
from nnef_lsp._analysis.static.tract.spelling import spelling_gaps
from nnef_lsp._ops.dialect import Dialect
from nnef_lsp._syntax.document import Document
from nnef_lsp._syntax.statement import Statement
from nnef_lsp._syntax.tree import Header


def text_refusals(
    document: Document, outline: Outline, dialect: Dialect, called: Container[str]
) -> Iterator[tuple[int, Finding]]:
    """The findings in headers and in spelling. `called` has the fragments that the graph runs."""
    idle = [range(block.header, block.last + 1) for block in outline.fragments if block.name not in called]
    # A library's declarations without a body only describe operations, and no model's text has to include them.
    blocks = [block for block in outline.fragments if block.body or not outline.is_library]
    headers = [block.header for block in (*blocks, outline.graph) if block]
    for index in {*headers, *document.census.oddly_spelt}:
        is_run = not any(index in block for block in idle)
        yield from ((index, finding) for finding in _in_statement(document.statements[index], dialect, is_run))


@lru_cache(maxsize=4096)
def _in_statement(statement: Statement, dialect: Dialect, is_run: bool) -> tuple[Finding, ...]:
    root = statement.form.tree
    in_header = header_refusals(root, statement) if isinstance(root, Header) else ()
    return (*in_header, *map(gap_finding, spelling_gaps(statement, dialect, is_run)))


def file_refusals(definitions: Definitions, labels: Container[str]) -> list[Finding]:
    """The findings in the files beside the graph. They have no place of their own, so they go on the first line."""
    inventory = definitions.files.inventory
    return [gap_finding(gap) for gap in model_gaps(inventory, labels)] if inventory else []
