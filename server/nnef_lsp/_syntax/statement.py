"""The statement: the unit of parsing, recovery and caching. Every offset here is relative to its own text."""

from __future__ import annotations

import re
from functools import lru_cache

from nnef_lsp._syntax.form import Form
from nnef_lsp._syntax.lexer import Token, statement_tokens
from nnef_lsp._syntax.problem import SyntaxProblem
from nnef_lsp._syntax.tree import Call, Literal, Node, walk

__all__ = ["Form", "Statement", "SyntaxProblem", "Token"]

_LONGEST_SHORT_TEXT = 4_000


def _lex(text: str) -> tuple[list[Token], list[Token]]:
    tokens = statement_tokens(text)
    return tokens, [token for token in tokens if token.kind != "comment"]


_lex_short = lru_cache(maxsize=256)(_lex)
_lex_long = lru_cache(maxsize=2)(_lex)


def _lexed(text: str) -> tuple[list[Token], list[Token]]:
    return _lex_short(text) if len(text) <= _LONGEST_SHORT_TEXT else _lex_long(text)


def code_tokens(text: str) -> list[Token]:
    """The tokens that `Node.first` and `Node.last` count: all but comments. Never change the list: it is shared."""
    return _lexed(text)[1]


class Statement:
    """Never changed once made, and equal only to itself.

    `text` has the blank lines and comments above the statement, and the rest of its last line with the line end,
    unless another statement starts there. `slots` has each `Name`'s plain name and each `Literal`'s source text.
    """

    __slots__ = ("form", "problem", "slots", "text")

    def __init__(self, text: str, form: Form, slots: tuple[str, ...], problem: SyntaxProblem | None = None) -> None:
        self.text = text
        self.form = form
        self.slots = slots
        self.problem = problem

    def __repr__(self) -> str:
        return f"Statement({self.text!r})"

    @property
    def assigned_names(self) -> list[str]:
        """The names on the left side, in order. For a header, its own name."""
        return [self.slots[slot] for slot in self.form.targets]

    @property
    def read_names(self) -> list[str]:
        """The names on the right side, in order and with repeats."""
        return [self.slots[slot] for slot in self.form.reads]

    def call_nodes(self) -> list[Call]:
        """Every call in it, the outer ones first. A broken statement has none."""
        return [node for node in walk(self.form.tree) if isinstance(node, Call)] if self.form.tree else []

    def tokens(self) -> list[Token]:
        """All tokens, comments included, of a broken statement too."""
        return list(_lexed(self.text)[0])

    def span(self, node: Node) -> tuple[int, int]:
        tokens = code_tokens(self.text)
        return tokens[node.first].start, tokens[node.last].end

    def code_span(self) -> tuple[int, int]:
        """From the first token to the last, without the comments around them; empty, at the end, if there are none."""
        tokens = code_tokens(self.text)
        return (tokens[0].start, tokens[-1].end) if tokens else (len(self.text), len(self.text))

    def item_span(self, literal: Literal, path: tuple[int, ...]) -> tuple[int, int]:
        """The place of an item inside an array of numbers, with its sign. A path that leads nowhere stops early."""
        span = self.span(literal)
        for index in path:
            item = _item_span(self.text, span, index) if self.text[span[0]] in "[(" else None
            if item is None:
                break
            span = item
        return span


def _item_span(text: str, span: tuple[int, int], wanted: int) -> tuple[int, int] | None:
    depth = index = start = 0
    for found in re.compile(r"[][()]|[^][(),\s]+").finditer(text, span[0] + 1, span[1] - 1):
        if depth == 0:
            start = found.start()
        depth += (found[0] in "[(") - (found[0] in "])")
        if depth == 0:
            if index == wanted:
                return start, found.end()
            index += 1
    return None
