"""The formatter. It changes white space only, and keeps the line breaks that the author put inside a statement."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import compress, count
from operator import ne
from typing import NamedTuple

from nnef_lsp._syntax.document import Document
from nnef_lsp._syntax.lexer import Token
from nnef_lsp._syntax.spacing import spaces_before
from nnef_lsp._syntax.statement import Form, Statement, code_tokens

_INDENT = "    "
_BYTE_ORDER_MARK = "\ufeff"
_LINE_END = re.compile(r"\r\n?|\n")
_BRACKET = re.compile(r"[][()]")


class _Piece(NamedTuple):
    """A token, or one line of an array of numbers."""

    text: str
    line_ends: int
    """How many line ends stand before the piece."""
    gap: str
    """The white space before the piece, if it does not start a line."""
    brackets: str = ""


def format_document(document: Document, first: int = 0, last: int | None = None) -> list[tuple[int, int, str]]:
    """The edits, as `(start, end, new_text)` in the order of the text, that format `statements[first:last]`.

    Statements that share a line are formatted together or not at all. Broken ones are left as they are.
    """
    statements = document.statements
    line_end = _line_end(document.text)
    spacings: dict[Form, list[bool]] = {}
    written: dict[int, str] = {}
    for line in _whole_lines(statements, *slice(first, last).indices(len(statements))[:2]):
        if any(statements[index].problem for index in line) or (line[0] and _is_open(statements[line[0] - 1])):
            continue
        for index in line:
            previous = statements[index - 1] if index else None
            text = _format(statements[index], previous.form if previous else None, spacings).replace("\n", line_end)
            if previous is None and document.text.startswith(_BYTE_ORDER_MARK):
                text = _BYTE_ORDER_MARK + text
            elif previous and text.startswith("\n") and written.get(index - 1, previous.text).endswith("\r"):
                # The two would read as one line end.
                text = "\r" + text[1:]
            written[index] = text
    changed = [(index, text) for index, text in written.items() if text != statements[index].text]
    return [_smallest_edit(document.start(index), statements[index].text, text) for index, text in changed]


def _line_end(text: str) -> str:
    newline = text.find("\n")
    if newline < 0:
        return "\r" if "\r" in text else "\n"
    return "\r\n" if text.endswith("\r", 0, newline) else "\n"


def _whole_lines(statements: list[Statement], first: int, last: int) -> Iterator[range]:
    """Groups the statements so that each group starts and ends with a line."""
    if first >= last:
        return
    while first and not statements[first - 1].text.endswith(("\n", "\r")):
        first -= 1
    for index in range(first, len(statements)):
        if statements[index].text.endswith(("\n", "\r")) or index + 1 == len(statements):
            yield range(first, index + 1)
            first = index + 1
            if first >= last:
                return


def _is_open(statement: Statement) -> bool:
    """Whether a statement is broken and lacks its end. Where it stops then depends on the next line's indent."""
    return statement.problem is not None and code_tokens(statement.text)[-1].text not in (";", "{", "}")


def _common_length(first: str, second: str) -> int:
    return next(compress(count(), map(ne, first, second)), min(len(first), len(second)))


def _smallest_edit(offset: int, old: str, new: str) -> tuple[int, int, str]:
    head = _common_length(old, new)
    head -= old.endswith("\r", 0, head)
    tail = _common_length(old[head:][::-1], new[head:][::-1])
    # An editor has no position between the `\r` and the `\n` of a line end.
    tail -= tail > 0 and old[-tail] == "\n" and old.endswith("\r", 0, len(old) - tail)
    return offset + head, offset + len(old) - tail, new[head : len(new) - tail]


def _format(statement: Statement, previous: Form | None, spacings: dict[Form, list[bool]]) -> str:
    """The new text, with `\\n` for line ends."""
    form = statement.form
    tokens = statement.tokens()
    if form not in spacings:
        spacings[form] = spaces_before(form.tree, code_tokens(statement.text)) if form.tree else []
    pieces = list(_pieces(statement.text, tokens, spacings[form]))
    comments = next((index for index, token in enumerate(tokens) if token.kind != "comment"), len(tokens))
    indent = _INDENT if form.guess == "assignment" else ""
    blanks = _blank_lines(pieces[: comments + 1], form, previous)
    lines = []
    for index, blank in enumerate(blanks):
        lines += [""] * blank
        if index < comments:
            lines.append((_INDENT if form.guess == "close" else indent) + pieces[index].text)
    lines += _code_lines(pieces[comments:], indent)
    return "".join(line + "\n" for line in lines)


def _blank_lines(pieces: list[_Piece], form: Form, previous: Form | None) -> list[bool]:
    """Whether a blank line stands before each comment above a statement, and before the statement itself."""
    blanks = [piece.line_ends > min(index, 1) for index, piece in enumerate(pieces)]
    if form.guess == "close":
        blanks[-1] = False
    if blanks and (previous is None or previous.opens):
        blanks[0] = False
    elif form.guess in ("fragment", "graph") and not any(blanks):
        blanks[0] = True
    return blanks


def _pieces(text: str, tokens: list[Token], spaces: list[bool]) -> Iterator[_Piece]:
    space_before = iter(spaces)
    previous = Token("", "", 0, 0)
    for token in tokens:
        line_ends = len(_LINE_END.findall(text, previous.end, token.start))
        after_comment = previous.kind == "comment"
        if token.kind == "comment":
            # Two comments share a line only if a form feed ends the first, so that form feed has to stay.
            yield _Piece(token.text.rstrip(), line_ends, "\f" if after_comment else "  ")
        else:
            gap = " " if next(space_before) else ""
            if after_comment or token.text == "{":
                line_ends = max(line_ends, 1)
            elif previous.text and (token.text == ";" or previous.text + token.text in ("()", "[]")):
                line_ends = 0
            yield from _code_pieces(token, line_ends, gap)
        previous = token


def _code_pieces(token: Token, line_ends: int, gap: str) -> Iterator[_Piece]:
    if token.kind == "array":
        for line in _LINE_END.split(token.text):
            if packed := "".join(line.split()):
                yield _Piece(packed.replace(",", ", ").rstrip(), line_ends, gap, "".join(_BRACKET.findall(packed)))
                line_ends = 0
            line_ends += 1
    elif token.kind == "text":
        yield _Piece(_LINE_END.sub("\n", token.text), line_ends, "" if token.text.startswith(",") else " ")
    else:
        yield _Piece(token.text, line_ends, gap, token.text if _BRACKET.fullmatch(token.text) else "")


def _code_lines(pieces: list[_Piece], base: str) -> list[str]:
    """A line inside brackets is indented one step more than the line that opened them."""
    lines: list[list[str]] = []
    opened: list[str] = []
    indent = base
    for piece in pieces:
        if not lines:
            lines.append([base, piece.text])
        elif piece.line_ends:
            indent = opened[-1] if opened else base
            indent += "" if piece.text[0] in ")]{" else _INDENT
            if piece.line_ends > 1 and opened and piece.text[0] not in ")]":
                lines.append([])
            lines.append([indent, piece.text])
        else:
            lines[-1] += piece.gap, piece.text
        for bracket in piece.brackets:
            if bracket in "([":
                opened.append(indent)
            else:
                indent = opened.pop()
    return ["".join(line) for line in lines]
