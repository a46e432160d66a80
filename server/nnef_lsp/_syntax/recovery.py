"""Finds where statements start inside a run whose `;` are missing."""

from __future__ import annotations

import re
from itertools import islice

from nnef_lsp._syntax.lexer import CLOSER_OF, CLOSERS, LITERAL_KINDS, Token, ends_operand, scan
from nnef_lsp._syntax.limits import MAX_TOKENS

_DECLARATIONS = ("fragment", "graph", "extension", "version")
_LINE_END = re.compile(r"[\n\r]")


def find_cuts(run: str, *, quant: bool) -> list[int]:
    """The end of the last token of each statement in the run, but for the last statement."""
    tokens = list(islice((token for token in scan(run) if token.kind != "comment"), 2 * MAX_TOKENS))
    starts = _entry_starts(tokens) if quant else _Run(run, tokens).statement_starts()
    return [tokens[index - 1].end for index in starts]


def _entry_starts(tokens: list[Token]) -> list[int]:
    keys = range(1, len(tokens) - 1)
    return [index for index in keys if tokens[index + 1].text == ":" and tokens[index].kind in ("string", "name")]


class _Run:
    """Walks the tokens of one run, and notes the index of each token that starts a new statement."""

    def __init__(self, text: str, tokens: list[Token]) -> None:
        self.tokens = tokens
        self.indents = _indents(text, tokens)
        self.partners = _match_brackets(tokens)
        self.starts: list[int] = []
        self.start = 0
        self.opened: list[int] = []
        self.assigns = False
        self.argument_indent: int | None = None

    def statement_starts(self) -> list[int]:
        for index, token in enumerate(self.tokens):
            if token.text in CLOSER_OF:
                self.opened.append(index)
            elif token.text in CLOSERS:
                if self.opened:
                    self.opened.pop()
            elif token.text == "=":
                self._equals_sign(index)
            elif token.text == "}" or self._starts_declaration(index) or self._starts_stray_line(index):
                self._cut(index)
        return self.starts

    def _cut(self, index: int) -> None:
        if index > self.start:
            self.starts.append(index)
            self.start, self.opened, self.assigns, self.argument_indent = index, [], False, None

    def _text(self, index: int) -> str:
        return self.tokens[index].text if index < len(self.tokens) else ""

    def _starts_declaration(self, index: int) -> bool:
        """Whether a keyword such as `graph` is followed by a name or a number, which no expression allows."""
        if self._text(index) not in _DECLARATIONS or index + 1 == len(self.tokens):
            return False
        if self._text(self.start) == "extension" and index not in self.indents:
            return False
        following = self.tokens[index + 1]
        is_version = following.kind in ("number", "invalid") and self._text(index) == "version"
        return (is_version or following.kind == "name") and self._text(index + 2) != "="

    def _starts_stray_line(self, index: int) -> bool:
        """Whether the token starts a half-typed line, after a statement that lacks only its `;`."""
        if index not in self.indents or self.opened or self.tokens[index].kind != "name" or index == self.start:
            return False
        previous = self.tokens[index - 1]
        if self._text(self.start) in _DECLARATIONS and not self.assigns:
            return previous.text == ")" or previous.kind == "number"
        return ends_operand(previous)

    def _equals_sign(self, index: int) -> None:
        if self.opened and self.opened[-1] in self.partners:
            return
        target = self._target_before(index)
        if target is None:
            return
        if target in self.indents:
            if self.opened and self._is_argument(target, index):
                self.argument_indent = self.indents[target]
                return
            self._cut(target)
        elif self.assigns and not self.opened and ends_operand(self.tokens[target - 1]):
            self._cut(target)
        self.assigns = self.assigns or target == self.start or self._text(self.start) not in _DECLARATIONS

    def _target_before(self, equals: int) -> int | None:
        """The first token of the names, brackets and commas that stand left of an `=`."""
        index = equals - 1
        while index >= self.start:
            token = self.tokens[index]
            if token.text in CLOSERS:
                index = self.partners.get(index, -1)
            elif token.kind not in ("name", "invalid", "keyword", "number"):
                return None
            if index < self.start:
                return None
            if index in self.indents or index == self.start or self._text(index - 1) not in (",", "/", "."):
                return index
            index -= 2
        return None

    def _is_argument(self, target: int, equals: int) -> bool:
        """Whether a line that starts with `name =`, inside a bracket that nothing closes, still belongs to the call."""
        if self._text(target - 1) == "=" or self._text(self.opened[-1]) == self._text(target - 1) == "[":
            return False
        ending = self._value_ending(equals)
        indent = self.indents[target]
        if ending == ",":
            return True
        if indent <= self.indents.get(self.start, indent):
            return False
        if ending != ";" or indent == self.argument_indent:
            return True
        value = self.tokens[equals + 1]
        return value.kind in LITERAL_KINDS or value.text == "["

    def _value_ending(self, equals: int) -> str:
        """The `,` or `;` that follows the value on its last line, if any."""
        index = equals + 1
        while index < len(self.tokens) and index not in self.indents and self._text(index) != "=":
            if self._text(index) in (",", ";"):
                return self._text(index)
            if self._text(index) in CLOSER_OF:
                index = self.partners.get(index, len(self.tokens))
            index += 1
        return ";" if self.tokens[-1].text == ";" and index >= len(self.tokens) else ""


def _indents(text: str, tokens: list[Token]) -> dict[int, int]:
    """The column of each token that is the first of its line, by its index."""
    indents = {}
    end = 0
    for index, token in enumerate(tokens):
        if index == 0 or (token.start > end and _LINE_END.search(text, end, token.start)):
            gap = text[end : token.start]
            indents[index] = len(gap[max(gap.rfind("\n"), gap.rfind("\r")) + 1 :].expandtabs(4))
        end = token.end
    return indents


def _match_brackets(tokens: list[Token]) -> dict[int, int]:
    """The partner of each bracket that has one, whatever its kind: a wrong kind is a fault within one statement."""
    partners = {}
    opened = []
    for index, token in enumerate(tokens):
        if token.text in CLOSER_OF:
            opened.append(index)
        elif token.text in CLOSERS and opened:
            partners[index] = opened.pop()
            partners[partners[index]] = index
    return partners
