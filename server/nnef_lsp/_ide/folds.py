"""What an editor can fold."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Literal, NamedTuple

from nnef_lsp._analysis import Analysis, Section
from nnef_lsp._dims import checkpoint
from nnef_lsp._ide.block_map import Passage, block_map
from nnef_lsp._ide.cursor import document_of
from nnef_lsp._ide.extents import computes_extents
from nnef_lsp._ide.structure import section_span, sections
from nnef_lsp._syntax.document import Document


class Fold(NamedTuple):
    """A run of lines that the editor can fold."""

    first_line: int
    last_line: int
    kind: Literal["comment", "imports", "region"] | None = None
    """Only arithmetic on extents is a `region`, so that an editor's command for those folds all of it away."""
    title: str | None = None
    """What the editor may show in place of the lines."""


def folding_ranges(analysis: Analysis, in_quant: bool = False) -> list[Fold]:
    """Bodies, blocks, extents, statements of several lines, runs of comment lines, and the extensions."""
    document = document_of(analysis, in_quant)
    folds = []
    if not in_quant:
        folds += [_body_fold(document, section) for section in sections(analysis)]
        folds += _folds_inside(analysis, analysis.body, block_map(analysis).passages, analysis.body.start)
        if extensions := analysis.outline.extensions:
            run = [index for position, index in enumerate(extensions) if index == extensions[0] + position]
            first, last = document.code_span(run[0])[0], document.code_span(run[-1])[1]
            folds.append(Fold(document.position(first)[0], document.position(last)[0], "imports"))
    for index, statement in enumerate(document.statements):
        checkpoint()
        code = statement.text.strip()
        if "\n" in code or "\r" in code:
            folds += _statement_folds(document, index)
    return sorted((fold for fold in folds if fold.last_line > fold.first_line), key=lambda fold: fold.first_line)


def _folds_inside(analysis: Analysis, whole: range, passages: Sequence[Passage], earliest: int) -> Iterator[Fold]:
    """The folds of some passages and of the extents between them. None starts before the statement `earliest`.

    VS Code keeps only one fold for a line. So of those that would start together, each inner one starts a statement
    later.
    """
    done = whole.start
    for passage in passages:
        yield from _extent_folds(analysis, range(max(done, earliest), passage.statements.start))
        folded = range(max(passage.statements.start, earliest), passage.statements.stop)
        if len(folded) > 1:
            title = passage.block.name if passage.block else passage.label
            yield Fold(*_lines(analysis.document, folded), title=title)
            yield from _folds_inside(analysis, folded, passage.children, folded.start + 1)
        done = passage.statements.stop
    yield from _extent_folds(analysis, range(max(done, earliest), whole.stop))


def _extent_folds(analysis: Analysis, statements: range) -> Iterator[Fold]:
    for is_arithmetic, group in groupby(statements, lambda index: computes_extents(analysis, index)):
        if is_arithmetic and len(run := list(group)) > 1:
            yield Fold(*_lines(analysis.document, run), "region", "arithmetic on extents")


def _lines(document: Document, statements: Sequence[int]) -> tuple[int, int]:
    """The first and last line of some statements. A last line that another statement starts on is left out."""
    return document.line_number(statements[0]) - 1, document.position(document.start(statements[-1] + 1))[0] - 1


def _body_fold(document: Document, section: Section) -> Fold:
    """A closing `}` stays in view."""
    start, end = section_span(document, section)
    line, column = document.position(end)
    is_brace_alone = section.close is not None and document.line(line)[:column].strip() == "}"
    return Fold(document.position(start)[0], line - is_brace_alone)


def _statement_folds(document: Document, index: int) -> Iterator[Fold]:
    statement, base = document.statements[index], document.start(index)
    start, end = document.code_span(index)
    above = [token for token in statement.tokens() if token.kind == "comment" and base + token.start < start]
    lines = [document.position(base + token.start)[0] for token in above]
    for _, run in groupby(enumerate(lines), key=lambda pair: pair[1] - pair[0]):
        numbers = [line for _, line in run]
        yield Fold(numbers[0], numbers[-1], "comment")
    if statement.form.guess not in ("fragment", "graph"):
        yield Fold(document.position(start)[0], document.position(end)[0])
