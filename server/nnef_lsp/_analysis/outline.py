"""Finds which statements belong to which fragment or graph, and reports those that are out of place."""

from itertools import accumulate
from typing import NamedTuple

from nnef_lsp._analysis.diagnostics import Finding
from nnef_lsp._codes.syntax import SYNTAX_ERROR
from nnef_lsp._syntax.document import Document
from nnef_lsp._syntax.statement import Statement
from nnef_lsp._syntax.tree import Header

_MOST_NESTED = 20
"""How many later headers and braces are searched to tell a nested definition from a body that lacks its `}`."""


class Section(NamedTuple):
    """A fragment or the graph, as indices of statements."""

    name: str
    header: int
    body: range
    close: int | None

    @property
    def last(self) -> int:
        return max(self.header, self.body.stop - 1) if self.close is None else self.close


class Outline(NamedTuple):
    """The top-level parts of a file, as indices of statements, and the faults in their order."""

    version: int | None
    extensions: tuple[int, ...]
    fragments: tuple[Section, ...]
    graph: Section | None
    findings: tuple[tuple[int, Finding], ...]

    @property
    def is_library(self) -> bool:
        return self.version is None and self.graph is None and bool(self.fragments or self.extensions)

    def block_at(self, index: int) -> Section | None:
        blocks = (self.graph, *self.fragments) if self.graph else self.fragments
        return next((block for block in blocks if block.header <= index <= block.last), None)


def outline_of(document: Document) -> Outline:
    reader = _Reader(document.statements)
    reader.read(document.census.landmarks)
    return Outline(
        reader.version, tuple(reader.extensions), tuple(reader.fragments), reader.graph, tuple(reader.findings)
    )


def _name_of(statement: Statement) -> str:
    tree = statement.form.tree
    if isinstance(tree, Header):
        return statement.slots[tree.name.slot]
    return next(iter(statement.assigned_names), "")


class _Reader:
    def __init__(self, statements: list[Statement]) -> None:
        self.statements = statements
        self.version: int | None = None
        self.extensions: list[int] = []
        self.fragments: list[Section] = []
        self.graph: Section | None = None
        self.findings: list[tuple[int, Finding]] = []
        self.is_lost = False
        """Whether a definition was found inside another. Later faults of order follow from that, and are left out."""

    def read(self, landmarks: list[int]) -> None:
        count = len(self.statements)
        marks = landmarks.copy()
        self._stray(range(marks[0] if marks else count))
        marks.append(count)
        position = 0
        while (index := marks[position]) < count:
            position += 1
            guess = self.statements[index].form.guess
            if guess in ("fragment", "graph"):
                position = self._block(index, marks, position)
                continue
            if guess == "version":
                self._version(index)
            elif guess == "extension":
                self._extension(index)
            elif guess == "close" and not (index and self.statements[index - 1].problem):
                self._fault(index, "this `}` closes nothing")
            self._stray(range(index + 1, marks[position]))

    def _block(self, header: int, marks: list[int], position: int) -> int:
        """Reads one fragment or graph, and returns the position in `marks` after it."""
        statement = self.statements[header]
        has_body = statement.form.opens or (statement.problem is not None and marks[position] > header + 1)
        # A half-typed line can look like a header or an extension; inside a body it is just a broken statement.
        while has_body and self._is_half_typed(marks[position]):
            position += 1
        end = marks[position]
        closed = has_body and end < len(self.statements) and self.statements[end].form.guess == "close"
        block = Section(_name_of(statement), header, range(header + 1, end if has_body else 0), end if closed else None)
        if closed:
            position += 1
        elif has_body and not statement.problem:
            self._unclosed(block, marks[position : min(position + _MOST_NESTED, len(marks) - 1)])
        self._stray(range(block.last + 1, marks[position]))
        if self.graph is not None:
            what = "a file has one graph" if statement.form.guess == "graph" else "fragments come before the graph"
            self._fault(header, f"nothing may follow the graph: {what}")
        if statement.form.guess == "fragment":
            self.fragments.append(block)
        elif self.graph is None:
            self.graph = block
        return position

    def _is_half_typed(self, index: int) -> bool:
        if index >= len(self.statements):
            return False
        form = self.statements[index].form
        return form.tree is None and not form.opens and form.guess not in ("trivia", "close")

    def _unclosed(self, block: Section, later_marks: list[int]) -> None:
        if self.is_lost:
            return
        following = [self.statements[index].form for index in later_marks]
        depths = accumulate(form.opens - (form.guess == "close") for form in following)
        if following and following[0].guess in ("fragment", "graph") and -1 in depths:
            self._fault(later_marks[0], f"a {following[0].guess} cannot be defined inside `{block.name}`: move it out")
            self.is_lost = True
            return
        header = self.statements[block.header]
        end = header.code_span()[1]
        message = "this `{` is never closed: the body needs a `}` at its end"
        self.findings.append((block.header, Finding(SYNTAX_ERROR, message, (end - 1, end))))

    def _version(self, index: int) -> None:
        if self.version is not None:
            self._fault(index, "the version is already given")
            return
        self.version = index
        if self.extensions or self.fragments or self.graph:
            self._fault(index, "`version` has to be the first statement")

    def _extension(self, index: int) -> None:
        self.extensions.append(index)
        if self.fragments or self.graph:
            self._fault(index, "extensions come before the fragments and the graph")

    def _stray(self, indices: range) -> None:
        if indices:
            self._fault(indices[0], "an assignment has to stand between the braces of a graph or fragment")

    def _fault(self, index: int, message: str) -> None:
        statement = self.statements[index]
        if not statement.problem and not self.is_lost:
            name = statement.form.tree.name if isinstance(statement.form.tree, Header) else None
            self.findings.append((index, Finding(SYNTAX_ERROR, message, name)))
