"""What tract refuses in a file of its own dialect, as far as the check of single assignments cannot tell."""

from __future__ import annotations

from collections.abc import Container, Iterator
from functools import lru_cache
from itertools import compress
from operator import attrgetter

from nnef_lsp._analysis.definitions.file_scope import Definitions
from nnef_lsp._analysis.diagnostics import Finding
from nnef_lsp._analysis.outline import Outline
from nnef_lsp._analysis.static.binding import bind
from nnef_lsp._analysis.static.tract.files import model_gaps
from nnef_lsp._analysis.static.tract.findings import gap_finding, header_refusals
from nnef_lsp._analysis.static.tract.gap import TractGap
from nnef_lsp._analysis.static.tract.spelling import spelling_gaps
from nnef_lsp._ops.dialect import Dialect
from nnef_lsp._ops.names import CAST
from nnef_lsp._ops.registry import Operation
from nnef_lsp._syntax.document import Document
from nnef_lsp._syntax.statement import Form, Statement
from nnef_lsp._syntax.tree import Call, Header, walk


def text_refusals(
    document: Document, outline: Outline, dialect: Dialect, called: Container[str]
) -> Iterator[tuple[int, Finding]]:
    """The findings in headers and in spelling. `called` has the fragments that the graph runs."""
    idle = [range(block.header, block.last + 1) for block in outline.fragments if block.name not in called]
    # A library's declarations without a body only describe operations, and no model's text has to include them.
    blocks = [block for block in outline.fragments if block.body or not outline.is_library]
    headers = [block.header for block in (*blocks, outline.graph) if block]
    for index in {*headers, *document.oddly_spelt}:
        is_run = not any(index in block for block in idle)
        yield from ((index, finding) for finding in _in_statement(document.statements[index], dialect, is_run))


@lru_cache(maxsize=4096)
def _in_statement(statement: Statement, dialect: Dialect, is_run: bool) -> tuple[Finding, ...]:
    root = statement.form.tree
    in_header = header_refusals(root, statement) if isinstance(root, Header) else ()
    return (*in_header, *map(gap_finding, spelling_gaps(statement, dialect, is_run)))


def casts_without_type(document: Document, body: range, definitions: Definitions) -> Iterator[tuple[int, Finding]]:
    """The casts in the graph that get a type neither from their `to` nor from an entry of `graph.quant`."""
    cast = definitions.callee(CAST)
    if not isinstance(cast, Operation):
        return
    calls = {form: call for form in document.census.forms if CAST in form.calls and (call := _without_to(form, cast))}
    if not calls:
        return
    gap = TractGap("tract finds no type to cast to", help="give `to`, or list the result in `graph.quant`")
    statements = document.statements[body.start : body.stop]
    for index in compress(body, map(calls.__contains__, map(attrgetter("form"), statements))):
        statement = document.statements[index]
        if definitions.quantised.keys().isdisjoint(statement.assigned_names):
            yield index, gap_finding(gap, calls[statement.form].name)


@lru_cache(maxsize=4096)
def _without_to(form: Form, cast: Operation) -> Call | None:
    calls = (node for node in walk(form.tree) if isinstance(node, Call)) if form.tree else ()
    return next(
        (call for call in calls if call.name.text == CAST and not bind(call, cast, cast.dialect).values[1]), None
    )


def file_refusals(definitions: Definitions, labels: Container[str]) -> list[Finding]:
    """The findings in the files beside the graph. They have no place of their own, so they go on the first line."""
    inventory = definitions.files.inventory
    return [gap_finding(gap) for gap in model_gaps(inventory, labels)] if inventory else []
