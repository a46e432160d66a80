"""A file's text with its statements. An edit gives a new document, and parses again only the text that it touches."""

from __future__ import annotations

import re
from itertools import accumulate, chain

from nnef_lsp._syntax.census import Census, census_of, oddly_spelt_among, spliced_indices
from nnef_lsp._syntax.lexer import code_start
from nnef_lsp._syntax.limits import MAX_BROKEN_STATEMENTS
from nnef_lsp._syntax.offsets import Offsets
from nnef_lsp._syntax.problem import SyntaxProblem
from nnef_lsp._syntax.refusal import may_have_markup, refuse_content, refuse_markup, too_broken
from nnef_lsp._syntax.splitter import read_runs
from nnef_lsp._syntax.statement import Statement

_LINE_END = re.compile(r"\r\n?|\n")


class Document:
    """A file's text and its statements. It is never changed once made.

    Offsets and columns count code points, and lines and columns start at 0.
    """

    __slots__ = (
        "_broken",
        "_census",
        "_lines",
        "_marked",
        "_oddly_spelt",
        "_runs",
        "_starts",
        "may_have_inf",
        "quant",
        "refusal",
        "statements",
        "text",
    )

    def __init__(self, text: str, quant: bool) -> None:
        """Makes a document with no statements yet. Other modules call `parse`."""
        self.text = text
        self.quant = quant
        self.statements: list[Statement] = []
        """Their texts add up to `text`, unless the file is refused."""
        self.refusal: SyntaxProblem | None = None
        """Why the file as a whole is not read, as for binary data. Its offsets are the document's."""
        self._starts = Offsets([0])  # The start of each statement, and then the end of the last.
        self._runs = Offsets([0])  # The same for the runs that `splitter.py` describes.
        self._lines: Offsets | None = None
        self._census: Census | None = None
        self._oddly_spelt: list[int] | None = None
        self._broken = 0
        self._marked = False
        self.may_have_inf = False
        """False if the letters `inf` are nowhere in the text. An edit knows that without searching all of it."""

    @classmethod
    def parse(cls, text: str, quant: bool = False) -> Document:
        document = cls(text, quant)
        document._marked = may_have_markup(text)
        document.may_have_inf = "inf" in text
        document.refusal = document._refuse()
        if document.refusal:
            return document
        statements: list[Statement] = []
        ends = [0]
        for run, end in read_runs(text, 0, quant=quant):
            statements += run
            ends.append(end)
            if len(run) > 1 or run[0].problem:
                document._broken += _count_broken(run)
                if document._broken > MAX_BROKEN_STATEMENTS:
                    document.refusal = _first_of_too_many(statements)
                    return document
        document.statements = statements
        document._starts = Offsets(accumulate([len(statement.text) for statement in statements], initial=0))
        document._runs = Offsets(ends)
        return document

    def _refuse(self) -> SyntaxProblem | None:
        return refuse_content(self.text) or (refuse_markup(self.text) if self._marked else None)

    def edit(self, start: int, end: int, new_text: str) -> Document:
        """The document with `text[start:end]` replaced. Statements that did not change are the same objects."""
        start = min(max(start, 0), len(self.text))
        end = min(max(end, start), len(self.text))
        text = "".join((self.text[:start], new_text, self.text[end:]))
        edited = Document(text, self.quant)
        edited._marked = self._marked or may_have_markup(text[max(start - 1, 0) : start + len(new_text) + 1])
        edited.may_have_inf = self.may_have_inf or "inf" in text[max(start - 2, 0) : start + len(new_text) + 2]
        if self.refusal or edited._refuse() or not self._carry_statements(edited, start, end):
            return Document.parse(text, self.quant)
        self._carry_lines(edited, start, end)
        return edited

    def _carry_statements(self, edited: Document, start: int, end: int) -> bool:
        """Gives `edited` its statements, reusing the unchanged ones. Returns False if too many are broken now."""
        growth = len(edited.text) - len(self.text)
        # A run looks ahead to the end of its last line, and one character further for the `\n` of a `\r\n`.
        line_start = self.offset(self.position(max(start - 1, 0))[0], 0)
        first_run = max(min(self._runs.count_up_to(line_start), len(self._runs) - 1) - 1, 0)
        begin = self._runs[first_run]
        fresh: list[Statement] = []
        ends: list[int] = []
        last_run = len(self._runs)
        broken = 0
        for run, run_end in read_runs(edited.text, begin, quant=self.quant):
            fresh += run
            ends.append(run_end)
            broken += _count_broken(run)
            if broken > MAX_BROKEN_STATEMENTS:
                return False
            old_end = run_end - growth
            if old_end >= end and self._runs[(count := self._runs.count_up_to(old_end)) - 1] == old_end:
                last_run = count
                break
        first = self._starts.count_up_to(begin) - 1
        last = self._starts.count_up_to(self._runs[last_run - 1]) - 1
        stale = self.statements[first:last]
        edited.statements = self.statements.copy()
        edited.statements[first:last] = fresh = _reuse(stale, fresh)
        edited._census = self._census and self._census.spliced(first, stale, fresh)
        if self._oddly_spelt is not None:
            odd = oddly_spelt_among(fresh)
            edited._oddly_spelt = spliced_indices(self._oddly_spelt, odd, first, len(stale), len(fresh))
        starts = accumulate([len(statement.text) for statement in fresh], initial=begin)
        edited._starts = self._starts.splice(first, last + 1, starts, growth)
        edited._runs = self._runs.splice(first_run + 1, last_run, ends, growth)
        edited._broken = self._broken - _count_broken(stale) + broken
        return edited._broken <= MAX_BROKEN_STATEMENTS

    def _carry_lines(self, edited: Document, start: int, end: int) -> None:
        # Whether a line starts at an offset depends on the characters on both sides of it.
        lines = self._line_starts()
        growth = len(edited.text) - len(self.text)
        new_end = end + growth
        found = (line_end.end() for line_end in _LINE_END.finditer(edited.text, max(start - 1, 0), new_end + 1))
        first = max(lines.count_up_to(start - 1), 1)
        inside = [offset for offset in found if offset <= new_end]
        edited._lines = lines.splice(first, lines.count_up_to(end), inside, growth)

    @property
    def census(self) -> Census:
        if self._census is None:
            self._census = census_of(self.statements)
        return self._census

    @property
    def oddly_spelt(self) -> list[int]:
        """The statements for which `is_oddly_spelt` holds. Only tract's dialect and the targets need this search."""
        if self._oddly_spelt is None:
            self._oddly_spelt = oddly_spelt_among(self.statements)
        return self._oddly_spelt

    def start(self, index: int) -> int:
        """The offset of a statement's text. One past the last statement gives the end of that one."""
        return self._starts[index]

    def index_at(self, offset: int) -> int:
        """The statement whose text holds the offset: the last at the end of the text, and 0 if there are none."""
        return max(min(self._starts.count_up_to(offset), len(self.statements)) - 1, 0)

    def code_span(self, index: int) -> tuple[int, int]:
        """The offsets of a statement without its comments."""
        start, end = self.statements[index].code_span()
        return self.start(index) + start, self.start(index) + end

    def line_number(self, index: int) -> int:
        """The line on which a statement's code starts, counted from 1 as messages do."""
        return self._line_starts().count_up_to(self._starts[index] + code_start(self.statements[index].text))

    def _line_starts(self) -> Offsets:
        if self._lines is None:
            # A pattern that starts with one fixed character is searched for several times as fast.
            line_ends = (_LINE_END if "\r" in self.text else re.compile("\n")).finditer(self.text)
            self._lines = Offsets(chain([0], map(re.Match.end, line_ends)))
        return self._lines

    def position(self, offset: int) -> tuple[int, int]:
        lines = self._line_starts()
        offset = min(max(offset, 0), len(self.text))
        line = lines.count_up_to(offset) - 1
        return line, offset - lines[line]

    def offset(self, line: int, column: int) -> int:
        """A column past the end of its line means that end, and a line past the last means the end of the text."""
        start, end = self._line_span(line)
        return min(start + max(column, 0), end)

    def line(self, number: int) -> str:
        """The text of a line without its line end; empty past the last line."""
        start, end = self._line_span(number)
        return self.text[start:end]

    def _line_span(self, number: int) -> tuple[int, int]:
        lines = self._line_starts()
        if number < 0:
            return 0, 0
        if number + 1 >= len(lines):
            return lines[number] if number < len(lines) else len(self.text), len(self.text)
        start, following = lines[number], lines[number + 1]
        return start, following - (2 if self.text.endswith("\r\n", start, following) else 1)


def _count_broken(statements: list[Statement]) -> int:
    return sum(statement.problem is not None for statement in statements)


def _first_of_too_many(statements: list[Statement]) -> SyntaxProblem:
    starts = accumulate((len(statement.text) for statement in statements), initial=0)
    return next(
        too_broken(each.problem, start) for each, start in zip(statements, starts, strict=False) if each.problem
    )


def _reuse(stale: list[Statement], fresh: list[Statement]) -> list[Statement]:
    """`fresh`, with the old objects for those at either end whose text is unchanged."""
    common = min(len(stale), len(fresh))
    head = next((index for index in range(common) if stale[index].text != fresh[index].text), common)
    rest = common - head
    tail = next((index for index in range(rest) if stale[-1 - index].text != fresh[-1 - index].text), rest)
    return stale[:head] + fresh[head : len(fresh) - tail] + stale[len(stale) - tail :]
