"""The outline of a file: its symbols, what can be folded, nested selections, and links to tensor files."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import groupby, islice
from typing import Literal, NamedTuple

from nnef_lsp._analysis import Analysis, Section, summary_of
from nnef_lsp._dims import show_shape
from nnef_lsp._ide.cursor import Resolver, at, document_of, nodes_at
from nnef_lsp._ide.mentions import mentions
from nnef_lsp._ide.wording import letters_in_order
from nnef_lsp._syntax.document import Document
from nnef_lsp._syntax.lexer import CLOSER_OF, CLOSERS
from nnef_lsp._syntax.literals import literal_value
from nnef_lsp._syntax.statement import Statement
from nnef_lsp._syntax.tree import Header

SymbolKind = Literal["graph", "fragment", "symbol", "input", "variable", "tensor", "parameter", "local"]
Span = tuple[int, int]

_ONE_PLAIN_LINE = re.compile(r"\s*+(\w++)\ *+=[^#\r\n]*;", re.ASCII)
_LONGEST_ARRAY_ENTERED = 10_000


class OutlineItem(NamedTuple):
    """One entry of the editor's outline, with the span of all of it and the span of its name."""

    name: str
    kind: SymbolKind
    detail: str
    start: int
    end: int
    name_start: int
    name_end: int
    children: tuple[OutlineItem, ...] = ()


class Fold(NamedTuple):
    """A run of lines that the editor can fold."""

    first_line: int
    last_line: int
    kind: Literal["comment", "imports"] | None = None


class Link(NamedTuple):
    """The span of a label, and the tensor file that it opens."""

    start: int
    end: int
    file: str
    """Relative to the model's folder."""


def document_symbols(analysis: Analysis, in_quant: bool = False, limit: int | None = None) -> list[OutlineItem]:
    """The outline of one file. It lists at most `limit` statements of each body."""
    if in_quant:
        return list(islice(_entries(analysis), limit))
    found = list(_declared_symbols(analysis))
    for block in _blocks(analysis):
        assigned = (each for index in block.body[:limit] for each in _targets(analysis, block, index))
        inside = [*_parameters(analysis, block), *assigned]
        found.append(_block_symbol(analysis, block)._replace(children=tuple(inside)))
    return sorted((symbol for symbol in found if symbol.name.strip()), key=lambda symbol: symbol.start)


def find_symbols(analysis: Analysis, query: str, limit: int) -> list[tuple[OutlineItem, str]]:
    """Fragments, symbols and tensors whose names hold the query's letters in order, each with its container's name."""
    matches = letters_in_order(query)
    graph, statements = analysis.outline.graph, analysis.document.statements

    def candidates() -> Iterator[tuple[OutlineItem, str]]:
        yield from ((_block_symbol(analysis, block), "") for block in _blocks(analysis) if matches(block.name))
        yield from ((symbol, "") for symbol in _declared_symbols(analysis))
        for index in analysis.body:
            statement = statements[index]
            if graph and any(map(matches, statement.assigned_names)):
                yield from ((symbol, graph.name) for symbol in _targets(analysis, graph, index))

    return list(islice((pair for pair in candidates() if pair[0].name.strip() and matches(pair[0].name)), limit))


def _blocks(analysis: Analysis) -> list[Section]:
    return [*analysis.outline.fragments, *filter(None, [analysis.outline.graph])]


def _block_span(document: Document, block: Section) -> Span:
    return document.code_span(block.header)[0], document.code_span(block.last)[1]


def _block_symbol(analysis: Analysis, block: Section) -> OutlineItem:
    document = analysis.document
    base, span = document.start(block.header), _block_span(document, block)
    found = mentions(document.statements[block.header])
    name = next(((base + each.start, base + each.end) for each in found if each.role == "header"), (span[0], span[0]))
    parameters, results = (
        ", ".join(each.name for each in found if each.role == role) for role in ("parameter", "result")
    )
    kind: SymbolKind = "graph" if block is analysis.outline.graph else "fragment"
    return OutlineItem(block.name or kind, kind, f"({parameters}) -> ({results})", *span, *name)


def _declared_symbols(analysis: Analysis) -> Iterator[OutlineItem]:
    resolver = Resolver(analysis)
    for index in analysis.outline.extensions:
        for cursor in resolver.names_in(index):
            if cursor.defines:
                yield OutlineItem(
                    cursor.name, "symbol", "", *analysis.document.code_span(index), cursor.start, cursor.end
                )


def _parameters(analysis: Analysis, block: Section) -> Iterator[OutlineItem]:
    statement, base = analysis.document.statements[block.header], analysis.document.start(block.header)
    header = statement.form.tree
    if not isinstance(header, Header):
        return
    for parameter in header.parameters:
        name, is_graph = statement.slots[parameter.name.slot], block is analysis.outline.graph
        if name.strip() and (not is_graph or name in analysis.definitions.parameters):
            start, end, name_start, name_end = (
                base + at for at in (*statement.span(parameter), *statement.span(parameter.name))
            )
            detail = str(parameter.type.type) if parameter.type else ""
            yield OutlineItem(name, "symbol" if is_graph else "parameter", detail, start, end, name_start, name_end)


def _targets(analysis: Analysis, block: Section, index: int) -> list[OutlineItem]:
    statement, base = analysis.document.statements[index], analysis.document.start(index)
    form = statement.form
    # Nearly all of a large file is such lines, and this spares them the lexer.
    if form.tree and (plain := _ONE_PLAIN_LINE.match(statement.text)):
        start, end, names = plain.start(1), plain.end(), [(plain[1], *plain.span(1))]
    else:
        start, end = statement.code_span()
        names = [(each.name, each.start, each.end) for each in mentions(statement) if each.role == "target"]
    kind: SymbolKind = "local"
    details: dict[str, str] = {}
    if block is analysis.outline.graph:
        is_input = any(map(analysis.definitions.makes_input, form.calls))
        is_variable = analysis.definitions.makes_variable(summary_of(form).operation)
        kind = "input" if is_input else "variable" if is_variable else "tensor"
        details = {
            name: show_shape(each.shape) for name, each in analysis.assigned(index).items() if each.shape is not None
        }
    return [
        OutlineItem(name, kind, details.get(name, ""), base + start, base + end, base + name_start, base + name_end)
        for name, name_start, name_end in names
        if name.strip()
    ]


def _entries(analysis: Analysis) -> Iterator[OutlineItem]:
    document = document_of(analysis, True)
    for index, statement in enumerate(document.statements):
        base, key = document.start(index), next(iter(mentions(statement, True)), None)
        if key and key.role == "quantized" and key.name.strip():
            detail = ", ".join(statement.form.calls)
            yield OutlineItem(key.name, "tensor", detail, *document.code_span(index), base + key.start, base + key.end)


def folding_ranges(analysis: Analysis, in_quant: bool = False) -> list[Fold]:
    """Bodies, statements of several lines, runs of comment lines, and the extensions. A closing `}` stays in view."""
    document = document_of(analysis, in_quant)
    folds = []
    if not in_quant:
        folds += [_body_fold(document, block) for block in _blocks(analysis)]
        if extensions := analysis.outline.extensions:
            run = [index for position, index in enumerate(extensions) if index == extensions[0] + position]
            first, last = document.code_span(run[0])[0], document.code_span(run[-1])[1]
            folds.append(Fold(document.position(first)[0], document.position(last)[0], "imports"))
    for index, statement in enumerate(document.statements):
        code = statement.text.strip()
        if "\n" in code or "\r" in code:
            folds += _statement_folds(document, index)
    return sorted((fold for fold in folds if fold.last_line > fold.first_line), key=lambda fold: fold.first_line)


def _body_fold(document: Document, block: Section) -> Fold:
    start, end = _block_span(document, block)
    line, column = document.position(end)
    is_brace_alone = block.close is not None and document.line(line)[:column].strip() == "}"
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


def selection_ranges(analysis: Analysis, offset: int, in_quant: bool = False) -> list[Span]:
    """Ever larger spans around an offset, each inside the next. The last is the whole text."""
    document = document_of(analysis, in_quant)
    spans = [(0, len(document.text))]
    if document.statements:
        index = document.index_at(offset)
        base = document.start(index)
        spans += [(base + start, base + end) for start, end in _spans_in(document.statements[index], offset - base)]
        if cursor := at(analysis, offset, in_quant):
            spans.append((cursor.start, cursor.end))
        if not in_quant and (block := analysis.outline.block_at(index)):
            spans.append(_block_span(document, block))
            if block.body:
                spans.append((document.code_span(block.body[0])[0], document.code_span(block.body[-1])[1]))
    nested: list[Span] = []
    for start, end in sorted(set(spans), key=lambda span: (span[0] - span[1], span[0])):
        if start <= offset <= end and (not nested or (nested[-1][0] <= start and end <= nested[-1][1])):
            nested.append((start, end))
    return nested[::-1]


def _spans_in(statement: Statement, offset: int) -> Iterator[Span]:
    yield statement.code_span()
    yield from map(statement.span, nodes_at(statement, offset))
    opened: list[int] = []
    for token in statement.tokens():
        if token.start <= offset < token.end:
            yield token.start, token.end
            if token.kind == "array" and len(token.text) <= _LONGEST_ARRAY_ENTERED:
                yield from _spans_in_array(statement.text, token.start, token.end)
        if token.text in CLOSER_OF:
            opened.append(token.start)
        elif token.text in CLOSERS and opened:
            start = opened.pop()
            if statement.form.tree is None:
                yield start, token.end


def _spans_in_array(text: str, start: int, end: int) -> Iterator[Span]:
    opened: list[int] = []
    for found in re.compile(r"[][()]|[^][(),\s]+").finditer(text, start, end):
        if found[0] in CLOSER_OF:
            opened.append(found.start())
        else:
            yield opened.pop() if found[0] in CLOSERS else found.start(), found.end()


def label_links(analysis: Analysis) -> list[Link]:
    """From each label to its tensor file, where that exists and is inside the model."""
    inventory, document = analysis.inventory, analysis.document
    if inventory is None or not inventory.has_tensors:
        return []
    links = []
    for index, statement in enumerate(document.statements):
        if "variable" not in statement.form.calls:
            continue
        for start, end, label in _labels(statement):
            file = inventory.tensor(label)
            if file and not file.outside:
                links.append(Link(document.start(index) + start, document.start(index) + end, file.name))
    return links


def _labels(statement: Statement) -> list[tuple[int, int, str]]:
    strings = [text for slot in statement.form.literals if (text := statement.slots[slot])[0] in "'\""]
    # The one string of a plain `variable` is its label, and finding it needs no lexer.
    if len(strings) == 1 and statement.form.calls == {"variable"} and statement.text.count(strings[0]) == 1:
        start = statement.text.find(strings[0])
        return [(start + 1, start + len(strings[0]) - 1, str(literal_value(strings[0])))]
    return [(each.start, each.end, each.name) for each in mentions(statement) if each.role == "label"]
