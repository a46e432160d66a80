"""The outline of a file: its symbols and blocks, nested selections, and links to tensor files."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Literal, NamedTuple

from nnef_lsp._analysis import Analysis, Section, summary_of
from nnef_lsp._dims import checkpoint, show_shape
from nnef_lsp._ide.block_map import Passage, block_map
from nnef_lsp._ide.cursor import Resolver, at, document_of, nodes_at
from nnef_lsp._ide.mentions import mentions
from nnef_lsp._ide.wording import letters_in_order
from nnef_lsp._syntax.document import Document
from nnef_lsp._syntax.lexer import CLOSER_OF, CLOSERS
from nnef_lsp._syntax.literals import literal_value
from nnef_lsp._syntax.statement import Statement
from nnef_lsp._syntax.tree import Header

SymbolKind = Literal["graph", "fragment", "block", "symbol", "input", "variable", "tensor", "parameter", "local"]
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
    for section in sections(analysis):
        passages = block_map(analysis).passages if section is analysis.outline.graph else ()
        inside = [*_parameters(analysis, section), *_items(analysis, section, section.body[:limit], passages)]
        found.append(_section_symbol(analysis, section)._replace(children=tuple(inside)))
    return sorted((symbol for symbol in found if symbol.name.strip()), key=lambda symbol: symbol.start)


def _items(analysis: Analysis, section: Section, whole: range, passages: Sequence[Passage]) -> Iterator[OutlineItem]:
    """The tensors that some statements assign, with those of each passage gathered below it."""
    done = whole.start
    for passage in passages:
        if passage.statements.stop > whole.stop:
            break
        if len(passage.statements) == 1 and passage.block and passage.block.kind != "module":
            continue
        for index in range(done, passage.statements.start):
            yield from _targets(analysis, section, index)
        if inside := tuple(_items(analysis, section, passage.statements, passage.children)):
            first = inside[0]
            places = first.start, inside[-1].end, first.name_start, first.name_end
            yield OutlineItem(passage.label.strip() or "<block>", "block", _detail(passage), *places, inside)
        done = passage.statements.stop
    for index in range(done, whole.stop):
        yield from _targets(analysis, section, index)


def _detail(passage: Passage) -> str:
    """The shape of a block's result stands only beside the passage in which the block ends."""
    block, words = passage.block, ["continued"] * passage.is_continuation
    if block and block.outputs and block.statements[-1] in passage.statements:
        shape = block.outputs[-1].inferred.shape
        words += [] if shape is None else [show_shape(shape)]
    return ", ".join(words)


def find_symbols(analysis: Analysis, query: str, limit: int) -> list[tuple[OutlineItem, str]]:
    """Fragments, symbols and tensors whose names hold the query's letters in order, each with its container's name."""
    matches = letters_in_order(query)
    graph, statements = analysis.outline.graph, analysis.document.statements

    def candidates() -> Iterator[tuple[OutlineItem, str]]:
        yield from ((_section_symbol(analysis, section), "") for section in sections(analysis) if matches(section.name))
        yield from ((symbol, "") for symbol in _declared_symbols(analysis))
        for index in analysis.body:
            statement = statements[index]
            if graph and any(map(matches, statement.assigned_names)):
                yield from ((symbol, graph.name) for symbol in _targets(analysis, graph, index))

    return list(islice((pair for pair in candidates() if pair[0].name.strip() and matches(pair[0].name)), limit))


def sections(analysis: Analysis) -> list[Section]:
    """The fragments and the graph."""
    return [*analysis.outline.fragments, *filter(None, [analysis.outline.graph])]


def section_span(document: Document, section: Section) -> Span:
    return document.code_span(section.header)[0], document.code_span(section.last)[1]


def _section_symbol(analysis: Analysis, section: Section) -> OutlineItem:
    document = analysis.document
    base, span = document.start(section.header), section_span(document, section)
    found = mentions(document.statements[section.header])
    name = next(((base + each.start, base + each.end) for each in found if each.role == "header"), (span[0], span[0]))
    parameters, results = (
        ", ".join(each.name for each in found if each.role == role) for role in ("parameter", "result")
    )
    kind: SymbolKind = "graph" if section is analysis.outline.graph else "fragment"
    return OutlineItem(section.name or kind, kind, f"({parameters}) -> ({results})", *span, *name)


def _declared_symbols(analysis: Analysis) -> Iterator[OutlineItem]:
    resolver = Resolver(analysis)
    for index in analysis.outline.extensions:
        for cursor in resolver.names_in(index):
            if cursor.defines:
                yield OutlineItem(
                    cursor.name, "symbol", "", *analysis.document.code_span(index), cursor.start, cursor.end
                )


def _parameters(analysis: Analysis, section: Section) -> Iterator[OutlineItem]:
    statement, base = analysis.document.statements[section.header], analysis.document.start(section.header)
    header = statement.form.tree
    if not isinstance(header, Header):
        return
    for parameter in header.parameters:
        name, is_graph = statement.slots[parameter.name.slot], section is analysis.outline.graph
        if name.strip() and (not is_graph or name in analysis.definitions.parameters):
            start, end, name_start, name_end = (
                base + at for at in (*statement.span(parameter), *statement.span(parameter.name))
            )
            detail = str(parameter.type.type) if parameter.type else ""
            yield OutlineItem(name, "symbol" if is_graph else "parameter", detail, start, end, name_start, name_end)


def _targets(analysis: Analysis, section: Section, index: int) -> list[OutlineItem]:
    checkpoint()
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
    if section is analysis.outline.graph:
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
        if not in_quant and (section := analysis.outline.block_at(index)):
            spans.append(section_span(document, section))
            if section.body:
                spans.append((document.code_span(section.body[0])[0], document.code_span(section.body[-1])[1]))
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
