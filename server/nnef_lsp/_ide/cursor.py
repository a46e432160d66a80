"""Finds what a name in the text stands for."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterator
from typing import Literal, NamedTuple

from nnef_lsp._analysis import Analysis, Section
from nnef_lsp._ide.mentions import Mention, Written, mentions
from nnef_lsp._ops.registry import Operation
from nnef_lsp._ops.tract.scan import scan_name
from nnef_lsp._syntax.document import Document
from nnef_lsp._syntax.statement import Statement
from nnef_lsp._syntax.tree import BUILTINS, Call, Node, children

Kind = Literal[
    "tensor",
    "local",
    "parameter",
    "result",
    "iterator",
    "operation",
    "fragment",
    "builtin",
    "graph",
    "argument",
    "symbol",
    "label",
    "extension",
    "registry",
    "type",
    "code",
    "unknown",
]
_EVIDENT_KINDS: dict[str, Kind] = {
    kind: kind for kind in ("argument", "label", "extension", "registry", "type", "code")
}


class Cursor(NamedTuple):
    """A name, with absolute offsets. The span of a string leaves out its quotes.

    A `tensor` belongs to the graph; a `local`, `parameter` or `result` to a fragment. An `operation` is a shipped one,
    or a name that is called and defined nowhere. A `code` is a word of an `ignore` comment.
    """

    kind: Kind
    name: str
    start: int
    end: int
    statement: int
    """An index into the statements of the graph's file, or of `graph.quant`."""
    owner: str | None = None
    """The fragment that it belongs to; for an `argument` or a `label`, what is called. A graph's symbol has none."""
    definition: int | None = None
    """For a tensor or a name of a fragment: the statement of the graph's file that gives it the value meant here."""
    defines: bool = False
    """Whether this is where it is assigned or declared."""
    written: Written = "code"
    in_quant: bool = False
    binder: int | None = None
    """For an iterator: the offset where it is introduced."""


def at(analysis: Analysis, offset: int, in_quant: bool = False) -> Cursor | None:
    """The name that holds the offset, or ends at it."""
    document = document_of(analysis, in_quant)
    if not document.statements:
        return None
    index = document.index_at(offset)
    found = mentions(document.statements[index], in_quant)
    relative = offset - document.start(index)
    position = bisect_right(found, relative, key=lambda mention: mention.start - (mention.written == "string")) - 1
    if position < 0 or relative > found[position].end:
        return None
    return Resolver(analysis, in_quant).resolve(index, found[position])


def document_of(analysis: Analysis, in_quant: bool) -> Document:
    return (analysis.quant or Document.parse("", True)) if in_quant else analysis.document


def nodes_at(statement: Statement, offset: int) -> list[Node]:
    """The nodes around an offset that is relative to the statement, outermost first."""
    chain: list[Node] = []
    candidates: list[Node] = [statement.form.tree] if statement.form.tree else []
    while holders := [node for node in candidates if statement.span(node)[0] <= offset <= statement.span(node)[1]]:
        chain.append(holders[-1])
        candidates = list(children(holders[-1]))
    return chain


def innermost_call(nodes: list[Node]) -> Call | None:
    """The last call among the nodes that `nodes_at` gives."""
    return next((node for node in reversed(nodes) if isinstance(node, Call)), None)


class Scope(NamedTuple):
    """The names that one fragment declares and assigns, and the symbols of its contract."""

    declared: dict[str, Kind]
    assigned: dict[str, list[int]]
    contract_symbols: frozenset[str]


class Resolver:
    """Resolves many names of one file, and works out the scope of each fragment once."""

    def __init__(self, analysis: Analysis, in_quant: bool = False) -> None:
        self.analysis = analysis
        self.in_quant = in_quant
        self.document = document_of(analysis, in_quant)
        self._scopes: dict[int, Scope] = {}
        self._block: Section | None = None
        self._symbols = {*analysis.all_symbols, *analysis.definitions.symbols, *analysis.definitions.parameters}

    def names_in(self, index: int) -> Iterator[Cursor]:
        base, found = self.document.start(index), mentions(self.document.statements[index], self.in_quant)
        return (self._resolve(index, base, mention) for mention in found)

    def resolve(self, index: int, mention: Mention) -> Cursor:
        return self._resolve(index, self.document.start(index), mention)

    def _resolve(self, index: int, base: int, mention: Mention) -> Cursor:
        start, end, role, name, written, owner, binder = mention
        is_callee = role in ("call", "scan-body")
        kind = self._callee_kind(name, is_call=role == "call") if is_callee else _EVIDENT_KINDS.get(role, "unknown")
        cursor = Cursor(kind, name, base + start, base + end, index, owner, None, False, written, self.in_quant)
        if is_callee or kind != "unknown":
            return cursor
        match role:
            case "iterator":
                assert binder is not None
                return cursor._replace(kind="iterator", binder=base + binder, defines=binder == start)
            case "symbol":
                return cursor._replace(kind="symbol", defines=True)
            case "header":
                is_graph = self.document.statements[index].form.guess == "graph"
                return cursor._replace(kind="graph" if is_graph else "fragment", defines=True)
            case "scan-parameter" | "scan-result":
                return self._in_scan(cursor, is_result=role == "scan-result")
            case "quantized":
                return self._tensor(cursor, self.analysis.definition(name))
        block = self.fragment_at(index)
        return self._in_graph(cursor, mention) if block is None else self._in_fragment(cursor, mention, block)

    def fragment_at(self, index: int) -> Section | None:
        if self._block is None or not self._block.header <= index <= self._block.last:
            self._block = self.analysis.outline.block_at(index)
        block = self._block
        return block if block and self.analysis.document.statements[block.header].form.guess == "fragment" else None

    def scope(self, block: Section) -> Scope:
        if block.header not in self._scopes:
            statements = self.analysis.document.statements
            header = mentions(statements[block.header])
            declared: dict[str, Kind] = {}
            for mention in header:
                if mention.role in ("parameter", "result"):
                    declared.setdefault(mention.name, "parameter" if mention.role == "parameter" else "result")
            assigned: dict[str, list[int]] = {}
            for index in block.body:
                for name in statements[index].assigned_names:
                    assigned.setdefault(name, []).append(index)
            symbols = frozenset(mention.name for mention in header if mention.role == "formula")
            self._scopes[block.header] = Scope(declared, assigned, symbols)
        return self._scopes[block.header]

    def _callee_kind(self, name: str, is_call: bool) -> Kind:
        callee = self.analysis.definitions.callee(name)
        if callee is not None:
            return "operation" if isinstance(callee, Operation) else "fragment"
        if any(block.name == name for block in self.analysis.outline.fragments):
            return "fragment"
        return "builtin" if name in BUILTINS else "operation" if is_call else "unknown"

    def _in_scan(self, cursor: Cursor, is_result: bool) -> Cursor:
        callee = self.analysis.definitions.callee(cursor.owner or "")
        if callee is None:
            return cursor
        names = [each.name for each in (callee.signature.results if is_result else callee.signature.parameters)]
        name = scan_name(cursor.name, names)
        return cursor._replace(kind="result" if is_result else "parameter", name=name) if name else cursor

    def _tensor(self, cursor: Cursor, definition: int | None) -> Cursor:
        return cursor if definition is None else cursor._replace(kind="tensor", definition=definition)

    def _in_graph(self, cursor: Cursor, mention: Mention) -> Cursor:
        analysis, name, index = self.analysis, cursor.name, cursor.statement
        if mention.role == "formula":
            return cursor._replace(kind="symbol")
        if mention.role == "target":
            return cursor._replace(kind="tensor", definition=index if index in analysis.body else None, defines=True)
        if mention.role == "parameter" and name in analysis.definitions.parameters:
            return cursor._replace(kind="symbol", defines=True)
        if mention.role == "read" and (definition := analysis.definition(name, index)) is not None:
            return self._tensor(cursor, definition)
        assignments = analysis.assignments(name)
        first = assignments[0] if assignments else None
        if mention.role == "parameter":
            return cursor._replace(kind="tensor", definition=first)
        if mention.role == "result":
            return cursor._replace(kind="tensor", definition=analysis.definition(name))
        if mention.role == "shaped" and index in assignments:
            return self._tensor(cursor, index)
        definition = analysis.definition(name, index)
        if definition is None and mention.role == "read" and name in self._symbols:
            return cursor._replace(kind="symbol")
        if first is None and (name in analysis.definitions.inputs or name in analysis.outputs):
            return cursor._replace(kind="tensor")
        return self._tensor(cursor, first if definition is None else definition)

    def _in_fragment(self, cursor: Cursor, mention: Mention, block: Section) -> Cursor:
        scope, name, index = self.scope(block), cursor.name, cursor.statement
        declared, assigned = scope.declared.get(name), scope.assigned.get(name, [])
        own = cursor._replace(kind=declared or "local", owner=block.name)
        if mention.role in ("parameter", "result"):
            return own._replace(definition=block.header, defines=True)
        if mention.role == "target":
            return own._replace(definition=index, defines=True)
        if mention.role == "formula" and declared != "parameter":
            is_own = name in scope.contract_symbols or name not in self._symbols
            return own._replace(kind="symbol", owner=block.name if is_own else None)
        earlier = [each for each in assigned if each < index + (mention.role == "shaped")]
        if earlier:
            return own._replace(definition=earlier[-1 if self.analysis.dialect.last_assignment_wins else 0])
        if declared:
            return own._replace(definition=block.header)
        if mention.role == "read" and self.analysis.dialect.has_symbols_in_code and name in self._symbols:
            return cursor._replace(kind="symbol")
        if assigned:
            return own._replace(definition=assigned[0])
        return own._replace(kind="symbol" if name in scope.contract_symbols else "unknown")
