"""Finds the names that a statement mentions, and their roles. It reads only tokens, so it works on broken text."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Literal, NamedTuple

from nnef_lsp._ops.names import SCAN
from nnef_lsp._syntax.lexer import (
    CLOSER_OF,
    CLOSERS,
    LITERAL_KINDS,
    NAME,
    STRING,
    TYPE_NAMES,
    Token,
    opens_type_argument,
)
from nnef_lsp._syntax.literals import literal_value, plain_name
from nnef_lsp._syntax.statement import Form, Statement, code_tokens
from nnef_lsp._syntax.tree import Assignment

Role = Literal[
    "target",
    "read",
    "call",
    "argument",
    "iterator",
    "header",
    "parameter",
    "result",
    "type",
    "label",
    "extension",
    "registry",
    "symbol",
    "formula",
    "shaped",
    "code",
    "scan-body",
    "scan-parameter",
    "scan-result",
    "quantized",
]
Written = Literal["code", "comment", "assertion", "string"]

_SCAN_PARAMETERS = ("body", "scan", "full", "state", "output")
_SCAN_ROLES: dict[tuple[str, int], Role] = {
    ("scan", 0): "scan-parameter",
    ("full", 0): "scan-parameter",
    ("state", 0): "scan-parameter",
    ("state", 2): "scan-result",
    ("output", 0): "scan-result",
}
_TYPE_WORDS = TYPE_NAMES | {"tensor", "extent"}
_COMMENT = re.compile(rf"\#:\s*+(?>(i{STRING}|{NAME})\s*+:|(assume|ignore)\b)?+([^\#]*+)", re.ASCII)
_COMMENT_NAME = re.compile(rf"(?<!\w)(?!(?:and|or|not|_)\b){NAME}(?!\s*+\()", re.ASCII)
_ASSERTION_NAME = re.compile(r"(?<!\w)[A-Za-z_](?>[\w.]|/(?=[A-Za-z]))*+(?!\s*+\()", re.ASCII)
_LONGEST_SHORT_TEXT = 4_000
_MOST_LAYOUTS = 1_024


class Mention(NamedTuple):
    """One name in a statement, with offsets relative to that. The span of a string leaves out its quotes."""

    start: int
    end: int
    role: Role
    name: str
    written: Written = "code"
    owner: str | None = None
    """What is called, for an argument or a label; the body, for a string of `scan`."""
    binder: int | None = None
    """Where the iterator of this name is introduced."""


_Part = tuple[int | str, Mention | None]
"""A slot or a fixed word of a form, with its mention in the first statement of that form, if it is one."""
_layouts: dict[Form, list[_Part]] = {}


def mentions(statement: Statement, in_quant: bool = False) -> tuple[Mention, ...]:
    """The names in a statement, in the order of the text."""
    cached = _of_short if len(statement.text) <= _LONGEST_SHORT_TEXT else _of_long
    return cached(statement, in_quant)


def _find(statement: Statement, in_quant: bool) -> tuple[Mention, ...]:
    text, form = statement.text, statement.form
    is_plain = isinstance(form.tree, Assignment) and not ("#" in text or 'i"' in text or "i'" in text)
    if not is_plain or SCAN in form.calls or "yield" in text or len(text) > _LONGEST_SHORT_TEXT:
        return read_mentions(statement, in_quant)
    layout = _layouts.get(form)
    if layout is None:
        if len(_layouts) >= _MOST_LAYOUTS:
            _layouts.clear()
        layout = _layouts[form] = _layout(statement)
    return tuple(_by_layout(statement, layout))


def _layout(statement: Statement) -> list[_Part]:
    """The order of the words and literals in all statements of one form, so that the others need no lexer."""
    tokens = code_tokens(statement.text)
    # In another statement of this form, any literal may be a string.
    general = [each._replace(kind="string", text="''") if each.kind in LITERAL_KINDS else each for each in tokens]
    found = _ExpressionReader(general).read(len(statement.form.targets))
    by_start = {each.start - (each.written == "string"): each for each in found}
    slots = {token: slot for slot, token in enumerate(statement.form.slot_tokens)}
    return [
        (slots.get(index, token.text), by_start.get(token.start))
        for index, token in enumerate(tokens)
        if index in slots or token.kind in ("name", "keyword")
    ]


def _by_layout(statement: Statement, layout: list[_Part]) -> Iterator[Mention]:
    text, slots, end = statement.text, statement.slots, 0
    for source, model in layout:
        word = source if isinstance(source, str) else slots[source]
        # Only signs and white space lie between two parts, so the first match is the right one.
        start = text.find(word, end)
        end = start + len(word)
        if model and model.written == "code":
            yield Mention(start, end, model.role, word, "code", model.owner)
        elif model and word[0] in "'\"":
            yield _quoted(Token("string", word, start, end), model.role, model.owner)


def read_mentions(statement: Statement, in_quant: bool = False) -> tuple[Mention, ...]:
    """Finds the names token by token. `mentions` gives the same, and is quicker where statements share a form."""
    tokens = code_tokens(statement.text)
    guess = statement.form.guess
    if in_quant:
        return tuple(_in_entry(tokens))
    if guess in ("fragment", "graph"):
        found = list(_in_header(tokens))
    elif guess == "extension":
        found = list(_in_extension(statement, tokens))
    elif guess == "version":
        found = []
    else:
        found = _ExpressionReader(tokens).read(len(statement.form.targets))
    if "#:" in statement.text:
        found += _in_comments(statement)
        found.sort(key=lambda mention: mention.start)
    return tuple(found)


_of_short = lru_cache(maxsize=1024)(_find)
_of_long = lru_cache(maxsize=4)(_find)


def _named(token: Token, role: Role, owner: str | None = None, binder: int | None = None) -> Mention:
    return Mention(token.start, token.end, role, plain_name(token.text), "code", owner, binder)


def _quoted(token: Token, role: Role, owner: str | None = None) -> Mention:
    return Mention(token.start + 1, token.end - 1, role, str(literal_value(token.text)), "string", owner)


def _in_entry(tokens: list[Token]) -> Iterator[Mention]:
    has_key = bool(tokens) and (
        tokens[0].kind == "string" or (tokens[0].kind == "name" and tokens[0].text[-1] in "'\"")
    )
    if has_key:
        yield (_quoted if tokens[0].kind == "string" else _named)(tokens[0], "quantized")
    rest = tokens[has_key:]
    for mention in _ExpressionReader(rest).read(0):
        if mention.role in ("call", "argument"):
            yield mention
        elif mention.role == "read" and len(rest) > 1 and mention.start == rest[1].start:
            yield mention._replace(role="call")


def _in_header(tokens: list[Token]) -> Iterator[Mention]:
    depth = 0
    role: Role = "parameter"
    for index, token in enumerate(tokens):
        depth += (token.text in CLOSER_OF) - (token.text in CLOSERS)
        if token.text == "->":
            role, depth = "result", 0
        elif token.kind != "name" or index == 0:
            continue
        elif index == 1:
            yield _named(token, "header")
        elif _text_at(tokens, index + 1) == ":" or (depth == 1 and tokens[index - 1].text in ("(", ",")):
            yield _named(token, role)
        elif token.text in _TYPE_WORDS:
            yield _named(token, "type")


def _in_extension(statement: Statement, tokens: list[Token]) -> Iterator[Mention]:
    if len(tokens) < 2 or tokens[1].kind != "name":
        return
    yield _named(tokens[1], "extension")
    if len(tokens) < 3 or tokens[2].kind != "text":
        return
    extension, rest = tokens[1].text, tokens[2]
    # The slot has blanks in place of comments.
    text = statement.slots[1] if statement.form.tree else rest.text
    if extension in ("tract_symbol", "tract_registry"):
        yield Mention(rest.start, rest.end, "symbol" if extension == "tract_symbol" else "registry", text, "assertion")
    elif extension == "tract_assert":
        for found in _ASSERTION_NAME.finditer(text, text.find(":") + 1):
            yield Mention(rest.start + found.start(), rest.start + found.end(), "formula", found[0], "assertion")
    else:
        for found in re.finditer(NAME, text, re.ASCII):
            yield Mention(rest.start + found.start(), rest.start + found.end(), "extension", found[0])


def _in_comments(statement: Statement) -> Iterator[Mention]:
    text = statement.text
    for token in statement.tokens():
        comment = _COMMENT.match(text, token.start, token.end) if token.kind == "comment" else None
        if comment is None:
            continue
        if comment[1]:
            yield Mention(*comment.span(1), "shaped", plain_name(comment[1]), "comment")
        if comment[2] == "ignore":
            for found in re.compile(r"[^\s,]+").finditer(text, *comment.span(3)):
                yield Mention(*found.span(), "code", found[0], "comment")
        elif comment[2] or comment[3].lstrip().startswith("["):
            for found in _COMMENT_NAME.finditer(text, *comment.span(3)):
                yield Mention(*found.span(), "formula", found[0], "comment")


def _text_at(tokens: list[Token], index: int) -> str:
    return tokens[index].text if index < len(tokens) else ""


@dataclass(slots=True)
class _Bracket:
    callee: str | None = None
    item: int = 0
    argument: str | None = None
    iterators: dict[str, int] = field(default_factory=dict)
    in_scope: bool = False
    """Whether the iterators can be read yet: the arrays that they run over cannot see them."""
    first_mention: int = 0


class _ExpressionReader:
    def __init__(self, tokens: list[Token]) -> None:
        self.tokens = tokens
        self.found: list[Mention] = []
        self.brackets = [_Bracket()]
        self.callee: str | None = None

    def read(self, targets: int) -> list[Mention]:
        for index, token in enumerate(self.tokens):
            text = token.text
            if token.kind == "name":
                self.found.append(_named(token, "target") if len(self.found) < targets else self._name(index, token))
            elif token.kind == "string":
                self._string(token)
            elif text == ",":
                self.brackets[-1].item += 1
                self.brackets[-1].argument = None
            elif text in CLOSER_OF:
                self.brackets.append(_Bracket(self.callee, first_mention=len(self.found)))
                self.callee = None
            elif text in CLOSERS and len(self.brackets) > 1:
                self._close()
            elif text in ("if", "yield"):
                self.brackets[-1].in_scope = True
        while len(self.brackets) > 1:
            self._close()
        return self.found

    def _name(self, index: int, token: Token) -> Mention:
        following, bracket = _text_at(self.tokens, index + 1), self.brackets[-1]
        if following == "(" or (following == "<" and opens_type_argument(self.tokens, index + 1)):
            self.callee = plain_name(token.text)
            return _named(token, "call")
        if following == "=" and bracket.callee:
            bracket.argument = plain_name(token.text)
            return _named(token, "argument", bracket.callee)
        if self.callee:
            return _named(token, "type")
        name = plain_name(token.text)
        previous = self.tokens[index - 1].text
        if previous == "for" or (following == "in" and previous == "," and bracket.iterators and not bracket.in_scope):
            bracket.iterators[name] = token.start
            return _named(token, "iterator", binder=token.start)
        for outer in reversed(self.brackets):
            if outer.in_scope and name in outer.iterators:
                return _named(token, "iterator", binder=outer.iterators[name])
        return _named(token, "read")

    def _string(self, token: Token) -> None:
        bracket = self.brackets[-1]
        if bracket.callee == SCAN and _scan_parameter(bracket) == "body":
            self.found.append(_quoted(token, "scan-body"))
        elif bracket.argument == "label" or (
            bracket.callee == "variable" and not bracket.argument and bracket.item == 1
        ):
            self.found.append(_quoted(token, "label", bracket.callee))
        elif bracket.argument == "count_symbol":
            self.found.append(_quoted(token, "symbol"))
        elif len(self.brackets) > 3 and self.brackets[-3].callee == SCAN:
            role = _SCAN_ROLES.get((_scan_parameter(self.brackets[-3]), bracket.item))
            if role:
                self.found.append(_quoted(token, role))

    def _close(self) -> None:
        bracket = self.brackets.pop()
        if bracket.callee != SCAN:
            return
        inside = range(bracket.first_mention, len(self.found))
        body = next((self.found[index].name for index in inside if self.found[index].role == "scan-body"), None)
        for index in inside:
            mention = self.found[index]
            if mention.role in ("scan-parameter", "scan-result") and mention.owner is None:
                self.found[index] = mention._replace(owner=body)


def _scan_parameter(call: _Bracket) -> str:
    return call.argument or "".join(_SCAN_PARAMETERS[call.item : call.item + 1])
