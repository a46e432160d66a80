"""Works out where the cursor stands from the tokens around it, since a statement being typed has no tree."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

from nnef_lsp._ops.signature import Parameter, Signature
from nnef_lsp._syntax.document import Document
from nnef_lsp._syntax.lexer import CLOSER_OF, CLOSERS, Token, opens_type_argument, statement_tokens
from nnef_lsp._syntax.literals import plain_name

_WORDS = ("name", "keyword", "logical", "number", "invalid")
_OPEN_ENDED = (*_WORDS, "comment", "unclosed", "text")
"""Typing at the end of such a token makes it longer."""


@dataclass(slots=True)
class OpenCall:
    """A call whose parentheses hold the cursor."""

    name: str
    position: int = 0
    """The position of the argument at the cursor."""
    names: list[str | None] = field(default_factory=lambda: [None])
    """For each argument, also after the cursor: its name, or None if it has none."""
    is_nested: bool = False
    """Whether the cursor is inside further brackets."""

    def not_given(self, signature: Signature, implied: int = 0) -> list[Parameter]:
        """The parameters that no other argument supplies. `implied` is how many the call itself leaves out."""
        named = self.names[: self.position] + self.names[self.position + 1 :]
        taken = implied + self.names[: self.position].count(None)
        return [parameter for parameter in signature.parameters[taken:] if parameter.name not in named]

    def takes_positional(self) -> bool:
        return not any(self.names[: self.position])

    def parameter(self, signature: Signature, implied: int = 0) -> Parameter | None:
        """The parameter that the argument at the cursor is for."""
        name = self.names[self.position]
        if name is None:
            return next(iter(self.not_given(signature, implied)), None)
        return next((parameter for parameter in signature.parameters if parameter.name == name), None)


class CompletionSite(NamedTuple):
    """The surroundings of the cursor in its statement. The tokens have absolute offsets."""

    statement: int
    before: list[Token]
    """The statement's code up to the cursor, without `token`."""
    token: Token | None
    """The word, string or comment that the cursor is in."""
    after: list[Token]
    call: OpenCall | None
    depth: int

    @property
    def previous(self) -> str:
        return self.before[-1].text if self.before else ""

    @property
    def following(self) -> str:
        return self.after[0].text if self.after else ""


def site_at(document: Document, offset: int) -> CompletionSite:
    if not document.statements:
        return CompletionSite(0, [], None, [], None, 0)
    index = document.index_at(offset)
    site = _site_from(document, index, index, offset)
    if not site.before and index and document.statements[index - 1].problem:
        # A line with nothing on it yet goes with the statement below it, even if the one above is still open.
        continued = _site_from(document, index - 1, index, offset)
        is_on_next = site.token is not None and site.following == "="
        if continued.depth and not is_on_next and not any(token.text in ";{}" for token in continued.before):
            return continued
    return site


def _site_from(document: Document, first: int, last: int, offset: int) -> CompletionSite:
    base = document.start(first)
    statements = document.statements
    if first == last:
        found = statements[first].tokens()
    else:
        found = statement_tokens(document.text[base : document.start(last) + len(statements[last].text)])
    tokens = [Token(kind, text, base + start, base + end) for kind, text, start, end in found]
    token = next((token for token in tokens if _holds(token, offset)), None)
    code = [each for each in tokens if each.kind != "comment"]
    count = sum(each.end <= offset and each is not token for each in code)
    if first != last:
        code = code[: count + (token in code)]
    call, depth = _open_call(code, count)
    return CompletionSite(first, code[:count], token, [each for each in code[count:] if each is not token], call, depth)


def _holds(token: Token, offset: int) -> bool:
    if token.kind in _OPEN_ENDED and token.end == offset:
        return True
    return token.start < offset < token.end or (token.start == offset and token.kind in _WORDS)


def _open_call(tokens: list[Token], count: int) -> tuple[OpenCall | None, int]:
    """The innermost call that is open after `count` tokens, and how many brackets are."""
    brackets: list[OpenCall | None] = []
    for index in range(count):
        _step(brackets, tokens, index)
    depth = len(brackets)
    level = max((level for level, call in enumerate(brackets) if call), default=None)
    call = None if level is None else brackets[level]
    if level is None or call is None:
        return None, depth
    call.position, call.is_nested = len(call.names) - 1, level + 1 < depth
    for index in range(count, len(tokens)):
        if len(brackets) > level:
            _step(brackets, tokens, index)
    return call, depth


def _step(brackets: list[OpenCall | None], tokens: list[Token], index: int) -> None:
    text = tokens[index].text
    call = brackets[-1] if brackets else None
    if text in CLOSER_OF:
        brackets.append(_called(tokens, index) if text == "(" else None)
    elif text in CLOSERS and brackets:
        brackets.pop()
    elif call and text == ",":
        call.names.append(None)
    elif call and text == "=" and tokens[index - 1].kind == "name":
        call.names[-1] = plain_name(tokens[index - 1].text)


def _called(tokens: list[Token], parenthesis: int) -> OpenCall | None:
    name = parenthesis - (4 if parenthesis >= 4 and _has_type_argument(tokens, parenthesis) else 1)
    is_call = name >= 0 and tokens[name].kind == "name" and tokens[0].kind != "keyword"
    return OpenCall(plain_name(tokens[name].text)) if is_call else None


def _has_type_argument(tokens: list[Token], parenthesis: int) -> bool:
    return tokens[parenthesis - 3].text == "<" and opens_type_argument(tokens, parenthesis - 3)
