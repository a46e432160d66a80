"""Recognises files that are not NNEF 1.0 text at all, and get one message in place of thousands."""

from __future__ import annotations

import re

from nnef_lsp._codes.syntax import LIMIT_EXCEEDED, UNEXPANDED_TEMPLATE, UNSUPPORTED_FORMAT
from nnef_lsp._syntax.lexer import COMMENT, STRING, UNCLOSED
from nnef_lsp._syntax.limits import MAX_BROKEN_STATEMENTS, MAX_CHARACTERS, MAX_ITEMS, MAX_STATEMENTS
from nnef_lsp._syntax.problem import SyntaxProblem

_SNIFFED_CHARACTERS = 8_000
# A tenth of the bytes of binary data are control characters. A text with only a few gets a message for each.
_CONTROL = re.compile(r"[\x01-\x08\x0e-\x1f]")
_BLOCKS = "input|output|attrib|dtype|using|constant|variable|assert|lower|compose|update|quantize"
_MARKUP = rf"""{COMMENT}|{STRING}|{UNCLOSED}
    | (?P<template>\{{\{{[^{{}};\n\r\w]*+\w[^{{}};\n\r]*+\}}\}} | \{{%[-+]?+\s*+[a-z]++[^{{}}]{{0,500}}?%\}}
        | \$\{{[^{{}};\n\r]++\}})
    | (?P<block>@(?:{_BLOCKS}))\s*+\{{"""


def may_have_markup(text: str) -> bool:
    """False only if no part of the text starts a template's markup or a SkriptND block."""
    return "@" in text or ("{" in text and ("{{" in text or "{%" in text or "${" in text))


def refuse_content(text: str) -> SyntaxProblem | None:
    """Refuses a file that is too large or binary. This runs on each edit, so only a huge text is read as a whole."""
    if len(text) > MAX_CHARACTERS:
        return SyntaxProblem(LIMIT_EXCEEDED, f"this file has more than {MAX_CHARACTERS:,} characters", 0, 1)
    # No statement is shorter than `a=b;`.
    if len(text) > 4 * MAX_STATEMENTS:
        for sign, most, what in ((";", MAX_STATEMENTS, "statements"), (",", MAX_ITEMS, "items and arguments")):
            if text.count(sign) > most:
                return SyntaxProblem(LIMIT_EXCEEDED, f"this file has more than {most:,} {what}", 0, 1)
    sample = text[:_SNIFFED_CHARACTERS]
    if "\0" in sample or len(_CONTROL.findall(sample)) > 8 + len(sample) // 25:
        message = "this file is binary data or UTF-16 text; a graph is text in ASCII or UTF-8"
        return SyntaxProblem(UNSUPPORTED_FORMAT, message, 0, 1)
    return None


def refuse_markup(text: str) -> SyntaxProblem | None:
    for found in re.finditer(_MARKUP, text, re.ASCII | re.VERBOSE):
        if found["template"]:
            message = "this file is a template, so it is not checked; check the expanded file"
            return SyntaxProblem(UNEXPANDED_TEMPLATE, message, *found.span())
        if found["block"] and not re.search(r"(?m)^\ufeff?[ \t]*+version[ \t]++1\.", text[: found.start()]):
            message = "this file is written in SkriptND, the language of the NNEF 2.0 draft; only NNEF 1.0 is supported"
            return SyntaxProblem(UNSUPPORTED_FORMAT, message, *found.span("block"))
        if found["block"]:
            return None
    return None


def too_broken(first: SyntaxProblem, offset: int) -> SyntaxProblem:
    """The one message of a file with too many broken statements. `first` is in the statement at `offset`."""
    message = f"more than {MAX_BROKEN_STATEMENTS:,} statements are broken, so none is checked; here: {first.message}"
    return SyntaxProblem(LIMIT_EXCEEDED, message, offset + first.start, offset + first.end)
