"""Shape comments: those that start with `#:`. What they mean where they stand is for the analysis to judge."""

import re
from typing import NamedTuple, TypeAlias

from nnef_lsp._syntax.formula_parser import AssertionReader, CommentReader, Formula, FormulaError
from nnef_lsp._syntax.lexer import NAME, STRING
from nnef_lsp._syntax.literals import plain_name
from nnef_lsp._syntax.statement import Statement

__all__ = [
    "Assume",
    "BadComment",
    "Directive",
    "Formula",
    "FormulaError",
    "Ignore",
    "ShapeComment",
    "directives",
    "parse_shape",
    "parse_tract_assertion",
]


class ShapeComment(NamedTuple):
    """A comment that gives a shape: `#: [N, 3]`, or `#: x: [N, 3]` with the name of the tensor."""

    name: str | None
    extents: tuple[Formula, ...]
    trailing: bool
    start: int
    end: int


class Assume(NamedTuple):
    """A comment that states conditions on symbols: `#: assume H % 2 == 0`."""

    conditions: tuple[Formula, ...]
    trailing: bool
    start: int
    end: int


class Ignore(NamedTuple):
    """A comment that silences diagnostics: `#: ignore unused-tensor`. Each code comes with its start and end."""

    codes: tuple[tuple[str, int, int], ...]
    trailing: bool
    start: int
    end: int


class BadComment(NamedTuple):
    """A `#:` comment that cannot be read. Its span is the part that is wrong."""

    message: str
    trailing: bool
    start: int
    end: int


Directive: TypeAlias = ShapeComment | Assume | Ignore | BadComment
"""One `#:` comment, from the `#:` up to any `# remark`. It is `trailing` if it follows the statement's first token."""

_OPENING = rf"\#:\s*+(?>(?P<name>i{STRING}|{NAME})\s*+:|(?P<verb>assume|ignore)\b)?+(?P<rest>[^\#]*+)"


def directives(statement: Statement) -> tuple[Directive, ...]:
    """The `#:` comments of a statement, with offsets that are relative to the statement's text."""
    if "#:" not in statement.text:
        return ()
    found: list[Directive] = []
    trailing = False
    for token in statement.tokens():
        if token.kind != "comment":
            trailing = True
        elif token.text.startswith("#:"):
            # One line can have several, as in `#: [N, 3]  #: ignore unused-tensor`.
            for comment in re.finditer(rf"#:(?:\s*+i{STRING})?[^#]*+|#.*+", token.text):
                if comment[0].startswith("#:"):
                    start = token.start + comment.start()
                    found.append(_read(statement.text, start, token.start + comment.end(), trailing))
    return tuple(found)


def _read(text: str, start: int, end: int, trailing: bool) -> Directive:
    try:
        return _directive(text, start, end, trailing)
    except FormulaError as error:
        span = (error.start, error.end) if error.start < error.end else (start, end)
        return BadComment(error.message, trailing, *span)


def _directive(text: str, start: int, end: int, trailing: bool) -> Directive:
    opening = re.compile(_OPENING, re.ASCII).match(text, start, end)
    assert opening is not None
    rest = opening.start("rest")
    end = rest + len(opening["rest"].rstrip())
    if opening["verb"] == "assume":
        if rest == end:
            raise FormulaError("expected a condition after `assume`, like `H % 2 == 0`", start, end)
        return Assume(CommentReader(text, rest, end).conditions(), trailing, start, end)
    if opening["verb"] == "ignore":
        codes = tuple((code[0], *code.span()) for code in re.compile(r"[^\s,]+").finditer(text, rest, end))
        if not codes:
            raise FormulaError("expected the codes to silence after `ignore`, like `unused-tensor`", start, end)
        return Ignore(codes, trailing, start, end)
    if opening["name"]:
        extents = CommentReader(text, rest, end).shape()
        return ShapeComment(plain_name(opening["name"]), extents, trailing, start, end)
    if not opening["rest"].startswith("["):
        message = "expected `[shape]`, `name: [shape]`, `assume` or `ignore` after `#:`; a plain comment has no `:`"
        raise FormulaError(message, start, end)
    return ShapeComment(None, CommentReader(text, rest, end).shape(), trailing, start, end)


def parse_shape(text: str) -> tuple[Formula, ...]:
    """The extents of a text like `[N, 3]`. Raises `FormulaError`."""
    return CommentReader(text, 0, len(text)).shape()


def parse_tract_assertion(text: str) -> tuple[str | None, Formula]:
    """The scenario, if any, and the comparison of a text like `tg: S == 1`. Raises `FormulaError`."""
    colon = text.find(":")
    return text[:colon].strip() if colon >= 0 else None, AssertionReader(text, colon + 1, len(text)).assertion()
