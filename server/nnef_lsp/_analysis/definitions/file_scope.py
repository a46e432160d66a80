"""The scope of a file: the operations, fragments, symbols and assumptions that all of its statements can use."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping
from functools import lru_cache
from types import MappingProxyType
from typing import NamedTuple

from nnef_lsp._analysis.definitions.comment_values import (
    assumption_of,
    condition_of,
    idle_assumptions,
    invalid_comment,
)
from nnef_lsp._analysis.definitions.form_summary import summary_of
from nnef_lsp._analysis.definitions.fragments import Fragment
from nnef_lsp._analysis.definitions.given_shapes import GivenShape, stand_ins
from nnef_lsp._analysis.definitions.preamble import REGISTRIES, Preamble
from nnef_lsp._analysis.diagnostics import Finding, Placed
from nnef_lsp._analysis.outline import Outline, outline_of
from nnef_lsp._analysis.settings import Settings
from nnef_lsp._codes.symbols import CONTRADICTION
from nnef_lsp._container import Inventory
from nnef_lsp._dims import UNKNOWN, Condition, Dim, Facts, symbol, symbols_of
from nnef_lsp._ops.dialect import Dialect
from nnef_lsp._ops.element_types import ElementType
from nnef_lsp._ops.registry import Operation, lookup
from nnef_lsp._ops.values import Tensor, Value
from nnef_lsp._syntax.comments import Assume, Formula, FormulaError, ShapeComment, directives, parse_shape
from nnef_lsp._syntax.document import Document
from nnef_lsp._syntax.formula_parser import names_in
from nnef_lsp._syntax.statement import Statement
from nnef_lsp._syntax.tree import Header
from nnef_lsp._wording import listed_sizes

EXTENT_TYPES = ("extent", "integer")


class SubmodelResult(NamedTuple):
    """What comes of calling a nested model."""

    outputs: tuple[Tensor, ...] | None = None
    """None if the model is not there, or cannot be read."""
    error: Finding | None = None
    """For the call, if the nested model has an error."""


class Files(NamedTuple):
    """The files beside a graph that its analysis depends on."""

    inventory: Inventory | None = None
    libraries: Mapping[str, str] = MappingProxyType({})
    """The text of the files beside a library, by name."""
    submodel: Callable[[str, tuple[Tensor, ...]], SubmodelResult] | None = None
    """Calls the nested model of a label on some inputs."""


class Assumption(NamedTuple):
    """A condition on symbols that the file takes for granted, and the place that says so."""

    condition: Condition
    place: Placed


class Definitions:
    """All that a statement can refer to, apart from the tensors of its own body."""

    def __init__(
        self,
        document: Document,
        outline: Outline,
        dialect: Dialect,
        settings: Settings,
        files: Files,
        quantised: Mapping[str, ElementType | None],
        earlier: Definitions | None = None,
    ) -> None:
        self.dialect = dialect
        self.settings = settings
        self.files = files
        self.quantised = quantised
        """The names in `graph.quant`, with their types if that file decides them."""
        self.is_library = outline.is_library
        statements = document.statements
        opening = outline.extensions if outline.version is None else (outline.version, *outline.extensions)
        self.preamble = Preamble([statements[index] for index in opening], dialect)
        self.extensions = self.preamble.extensions
        self.registries = self.preamble.registries
        self.problems = list(self.preamble.problems)
        self._read_fragments(document, outline, earlier)
        graph = statements[outline.graph.header : outline.graph.last + 1] if outline.graph else []
        self._read_header(graph[0] if graph else None)
        # Assumptions above `version` or an extension are the graph's too.
        inside = range(outline.graph.header, outline.graph.last + 1) if outline.graph else range(0)
        self.commented = [statements[at] for at in opening if "#:" in statements[at].text]
        self.commented += [statements[at] for at in document.census.commented if at in inside]
        self.stand_ins: dict[str, Dim] = {}
        """The extents that replace the symbols of inputs whose shapes the settings give."""
        self._read_symbols(graph, document)
        self._read_shapes()
        self._read_assumptions()

    def callee(self, name: str) -> Fragment | Operation | None:
        return self.fragments.get(name) or lookup(name, self.dialect.name) or self._borrowed.get(name)

    def makes_input(self, name: str) -> bool:
        """Whether a call of this name defines an input of the graph."""
        callee = self.callee(name)
        return isinstance(callee, Operation) and callee.traits.is_input

    def makes_variable(self, name: str) -> bool:
        """Whether a call of this name reads a tensor file."""
        callee = self.callee(name)
        return isinstance(callee, Operation) and callee.traits.is_variable

    def reached_from(self, names: Iterable[str]) -> set[str]:
        """The fragments of the file among some names, and all that they call."""
        found: set[str] = set()
        pending = set(names)
        while pending:
            if (name := pending.pop()) in self.fragments and name not in found:
                found.add(name)
                pending |= self.fragments[name].calls
        return found

    @property
    def globals(self) -> dict[str, Value]:
        """The values that a fragment can read beside its own names."""
        return {**self.dialect.constants, **(self.symbols if self.dialect.has_symbols_in_code else {})}

    def extent(self, name: str) -> Dim:
        """The value of a symbol: the symbol itself, unless the settings give it a size or a shape replaces it."""
        size = None if name in self.data_symbols else self.settings.sizes.get(name)
        return self.stand_ins.get(name, symbol(name)) if size is None else size

    def has_symbol(self, name: str) -> bool:
        """Whether a shape comment of the graph can read a symbol of this name."""
        return name in self.comment_symbols or self._names_an_axis(name)

    def assumptions_about(self, names: Collection[str]) -> list[Assumption]:
        return [each for each in self.assumptions if not symbols_of(each.condition).isdisjoint(names)]

    def _names_an_axis(self, name: str) -> bool:
        """Whether it is a name like `x_0`, which stands for an extent that the input `x` writes as 0."""
        tensor, _, axis = name.rpartition("_")
        return tensor in self.inputs and axis.isdigit()

    @property
    def has_foreign_registry(self) -> bool:
        return not self.registries.issubset(REGISTRIES)

    def agrees_with(self, other: Definitions) -> bool:
        """Whether each statement that calls no fragment has the same outcome under both definitions."""
        return self._ground == other._ground

    def changed_fragments(self, earlier: Definitions) -> set[str]:
        """The names of the fragments that differ from the earlier ones, and of all that call those."""
        names = self.fragments.keys() | earlier.fragments.keys()
        changed = {name for name in names if self.fragments.get(name) is not earlier.fragments.get(name)}
        while callers := {name for name, each in self.fragments.items() if each.calls & changed} - changed:
            changed |= callers
        return changed

    @property
    def _ground(self) -> tuple[object, ...]:
        """Everything but the fragments on which the outcome of a statement depends."""
        settings = self.settings
        given = (self.dialect, settings.sizes, settings.shapes, self.files, self.quantised, self.is_library)
        symbols = (self.symbols, self.data_symbols, self.comment_symbols, self.stand_ins)
        return (given, self.extensions, self.registries, symbols, self.facts.conditions)

    def _read_fragments(self, document: Document, outline: Outline, earlier: Definitions | None) -> None:
        known = {fragment.statements: fragment for fragment in earlier.written} if earlier else {}
        fresh = [Fragment(document, block) for block in outline.fragments]
        self.written: list[Fragment] = [known.get(fragment.statements, fragment) for fragment in fresh]
        """Every fragment of the file. Of two with one name, calls get the first."""
        self.fragments = {fragment.name: fragment for fragment in reversed(self.written)}
        libraries = self.files.libraries.items() if self.is_library else ()
        self._borrowed = {each.name: each for name, text in libraries for each in _library(name, text)}

    def _read_header(self, statement: Statement | None) -> None:
        self.inputs: tuple[str, ...] = ()
        self.outputs: tuple[str, ...] = ()
        self.parameters: tuple[str, ...] = ()
        if statement and isinstance(header := statement.form.tree, Header):
            kinds = {statement.slots[each.name.slot]: each.type and each.type.type.kind for each in header.parameters}
            self.inputs = tuple(name for name, kind in kinds.items() if kind not in EXTENT_TYPES)
            self.parameters = tuple(name for name, kind in kinds.items() if kind in EXTENT_TYPES)
            self.outputs = tuple(statement.slots[result.name.slot] for result in header.results)

    def _read_assumptions(self) -> None:
        self.facts = Facts(self.dialect.least_size)
        self.assumptions: tuple[Assumption, ...] = ()
        for statement, offset, scenario, formula in self.preamble.assertions:
            if scenario is None:
                self._assume(statement, formula, offset, is_comment=False)
        asserted = self.facts
        comments = [(statement, each) for statement in self.commented for each in directives(statement)]
        stated = [(at, formula) for at, each in comments if isinstance(each, Assume) for formula in each.conditions]
        for statement, formula in stated:
            self._assume(statement, formula, 0, is_comment=True)
        self.assumed_symbols = tuple(dict.fromkeys(name for _, formula in stated for name in names_in(formula)))
        self.comment_symbols = self._declared.union(self.assumed_symbols)
        """The symbols that a shape comment can read, apart from those like `x_0` that are named after an input."""
        in_shapes = _names_in_all(each.extents for _, each in comments if isinstance(each, ShapeComment))
        used = self._declared.union(in_shapes, filter(self._names_an_axis, self.assumed_symbols))
        self.problems += idle_assumptions(stated, used, "no shape")
        self.rule_facts = asserted if self.dialect.proves_shapes_on_load else self.facts
        """The facts that the rules of operations may use. tract reads no `#: assume`, so its rules must not either."""

    def _assume(self, statement: Statement, formula: Formula, offset: int, is_comment: bool) -> None:
        span = (offset + formula.start, offset + formula.end)
        try:
            condition = (assumption_of if is_comment else condition_of)(formula, self.extent)
        except FormulaError as error:
            self.problems.append(Placed(statement, invalid_comment(error, offset)))
            return
        if condition is True or condition is UNKNOWN:
            return
        if condition is not False and (facts := self.facts.assume(condition)).consistent() is not False:
            self.facts = facts
            place = Placed(statement, Finding(CONTRADICTION, "assumed here", span))
            self.assumptions += (Assumption(condition, place),)
            return
        sizes = {name: size for name in names_in(formula) if isinstance(size := self.extent(name), int)}
        given = listed_sizes(sizes)
        others = " and the assumptions before it" if self.assumptions else ""
        written = " ".join(statement.text[span[0] : span[1]].split())
        message = f"`{written}` does not hold for {given}" if given else f"no size meets this{others}"
        # tract loads a file whose assertions contradict one another, so that is only a warning.
        finding = Finding(CONTRADICTION, message, span, severity=None if is_comment or given else "warning")
        earlier = () if given else tuple(each.place for each in self.assumptions[-4:])
        self.problems.append(Placed(statement, finding._replace(related=earlier)))

    def _read_symbols(self, graph: list[Statement], document: Document) -> None:
        names = list(self.parameters)
        self.data_symbols: tuple[str, ...] = ()
        """The symbols that stand for extents which the data decide. No user can choose their sizes."""
        if self.dialect.has_symbols_in_code:
            names += self.preamble.symbols
            names += [name for each in self.preamble.assertions for name in names_in(each.formula)]
            introducing = {form for form in document.census.forms if summary_of(form).symbols}
            users = [statement for statement in graph if statement.form in introducing]
            written = [user.slots[slot] for user in users for slot in summary_of(user.form).symbols]
            names += [name.strip("'\"") for name in dict.fromkeys(written)]
            if counting := {form for form in introducing if summary_of(form).counts}:
                self.data_symbols = _data_symbols(
                    [each for each in document.statements if each.form in counting], users
                )
        distinct = [name for name in dict.fromkeys(names) if name not in self.dialect.constants]
        self.symbols: dict[str, Dim] = {name: self.extent(name) for name in distinct}
        """The symbols that expressions can read."""

    def _read_shapes(self) -> None:
        given = {name: parse_shape(text) for name, text in self.settings.shapes.items()}
        comments = {
            name: directive
            for statement in self.commented
            if summary_of(statement.form).declares
            for name in statement.assigned_names
            for directive in reversed(directives(statement))
            if isinstance(directive, ShapeComment) and directive.trailing
        }
        patterns = {name: comment.extents for name, comment in comments.items()} | given
        kept = _names_in_all(patterns.values()).union(self.symbols)
        self.given_shapes = [GivenShape(name, extents, comments.get(name)) for name, extents in given.items()]
        self.stand_ins = stand_ins(self.given_shapes, kept, self.extent)
        self._declared = kept.union(self.stand_ins)


def _data_symbols(counting: list[Statement], users: list[Statement]) -> tuple[str, ...]:
    """The names that statements give to their counts, but for those that an input's shape has too."""
    counts = [each.slots[slot].strip("'\"") for each in counting for slot in summary_of(each.form).counts]
    inputs = [each for each in users if summary_of(each.form).declares]
    given = {each.slots[slot] for each in inputs for slot in summary_of(each.form).symbols}
    return tuple(name for name in dict.fromkeys(counts) if name not in given)


def _names_in_all(patterns: Iterable[Iterable[Formula]]) -> frozenset[str]:
    return frozenset(name for pattern in patterns for formula in pattern for name in names_in(formula))


@lru_cache(maxsize=1024)
def _library(name: str, text: str) -> tuple[Fragment, ...]:
    document = Document.parse(text)
    return tuple(Fragment(document, block, name) for block in outline_of(document).fragments)
