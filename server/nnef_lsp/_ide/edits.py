"""Changes to a text, and how to make them look like the text around them."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterable
from typing import NamedTuple

from nnef_lsp._syntax.document import Document
from nnef_lsp._syntax.tree import Node


class Edit(NamedTuple):
    """A replacement for a span of text. Edits of one change never overlap, and their offsets are of the old text."""

    start: int
    end: int
    text: str
    in_quant: bool = False


def applied(text: str, edits: Iterable[Edit], in_quant: bool = False) -> str:
    """The text of one file after the edits that are for that file. Insertions at one offset keep their order."""
    pieces: list[str] = []
    position = 0
    for edit in sorted(edits, key=lambda edit: (edit.start, edit.end)):
        if edit.in_quant == in_quant:
            pieces += text[position : edit.start], edit.text
            position = edit.end
    return "".join(pieces) + text[position:]


class Shift:
    """Maps offsets across the edits of one file. An offset inside replaced text goes to the replacement's start."""

    def __init__(self, edits: Iterable[Edit], in_quant: bool = False) -> None:
        self._old: list[tuple[int, int]] = [(0, 0)]
        self._new: list[tuple[int, int]] = [(0, 0)]
        for edit in sorted(edit for edit in edits if edit.in_quant == in_quant):
            start = edit.start + self._new[-1][1] - self._old[-1][1]
            self._old.append((edit.start, edit.end))
            self._new.append((start, start + len(edit.text)))

    def forth(self, offset: int) -> int:
        return _mapped(offset, self._old, self._new)

    def back(self, offset: int) -> int:
        return _mapped(offset, self._new, self._old)


def _mapped(offset: int, source: list[tuple[int, int]], target: list[tuple[int, int]]) -> int:
    last = bisect_right(source, offset, key=lambda span: span[0]) - 1
    return target[last][0] if offset < source[last][1] else target[last][1] + offset - source[last][1]


def line_end(document: Document) -> str:
    found = re.search(r"\r\n?|\n", document.text)
    return found[0] if found else "\n"


def indentation(document: Document, offset: int) -> str:
    line = document.line(document.position(offset)[0])
    return line[: len(line) - len(line.lstrip(" \t"))]


def lines_above(document: Document, index: int, lines: Iterable[str]) -> Edit:
    """Puts lines directly above a statement, which moves to a line of its own if it shares one."""
    start = document.code_span(index)[0]
    indent = indentation(document, start)
    gap = line_end(document) + indent
    text = "".join(line + gap for line in lines)
    before = document.text[start - document.position(start)[1] : start]
    if before.strip(" \t\ufeff"):
        return Edit(start - (len(before) - len(before.rstrip())), start, gap + text)
    return Edit(start, start, text)


def lines_at_top(document: Document, lines: Iterable[str]) -> Edit:
    start = int(document.text.startswith("\ufeff"))
    return Edit(start, start, "".join(line + line_end(document) for line in lines))


def lines_below(document: Document, index: int, lines: Iterable[str]) -> Edit:
    """Puts lines below a statement and the comment that trails it."""
    gap = line_end(document) + indentation(document, document.code_span(index)[0])
    end = document.start(index) + len(document.statements[index].text.rstrip("\r\n"))
    return Edit(end, end, "".join(gap + line for line in lines) + (gap if _shares_line(document, index) else ""))


def trailing_comment(document: Document, index: int, comment: str) -> Edit:
    """Adds a `#:` comment to a statement of a body.

    A line holds one of them, and it must come before any remark. A further one goes inside, before the `;`.
    """
    statement = document.statements[index]
    start, end = document.code_span(index)
    gap = line_end(document) + indentation(document, start)
    rest = statement.text[end - document.start(index) :]
    if rest.lstrip().startswith("#:"):
        return Edit(end - 1, end - 1, f"  {comment}{gap}")
    if _shares_line(document, index):
        following = document.code_span(index + 1)[0]
        return Edit(end, following, f"  {comment}{gap}")
    return Edit(end, end, f"  {comment}")


def _shares_line(document: Document, index: int) -> bool:
    return index + 1 < len(document.statements) and not document.statements[index].text.endswith(("\n", "\r"))


def difference(old: str, new: str, base: int = 0) -> Edit:
    """One edit that turns a text, which starts at `base`, into another. It never parts a `\\r\\n`."""
    head = _shared_length(old, new)
    head -= old[:head].endswith("\r")
    tail = _shared_length(old[head:][::-1], new[head:][::-1])
    tail -= tail > 0 and old[len(old) - tail] == "\n"
    return Edit(base + head, base + len(old) - tail, new[head : len(new) - tail])


def _shared_length(first: str, second: str) -> int:
    """The length of the start that two texts share. A binary search leaves the comparing of characters to C."""
    low, high = 0, min(len(first), len(second))
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if first.startswith(second[low:middle], low) else (low, middle - 1)
    return low


def node_span(document: Document, index: int, node: Node) -> tuple[int, int]:
    start, end = document.statements[index].span(node)
    return document.start(index) + start, document.start(index) + end
