"""Text to tokens. Any text has tokens: what the language lacks becomes one of kind `invalid`."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from nnef_lsp._syntax.limits import MAX_DIGITS, MAX_TOKENS


class Token(NamedTuple):
    """`kind` is one of:

    - `name`: plain or `i"..."`, also of an operation, an argument or a type
    - `keyword`: one of `RESERVED`, or the word that opens a version, an extension or a header
    - `number`, `string`, `logical`, and `array` for a whole array of numbers
    - `operator` (`<` and `>` always), `punctuation`, `comment`
    - `text`: all that follows the first name of an extension
    - `unclosed`: a string that lacks its closing quote
    - `invalid`
    """

    kind: str
    text: str
    start: int
    end: int


RESERVED = frozenset({"for", "in", "if", "else", "yield"})
TYPE_NAMES = frozenset({"integer", "scalar", "logical", "string", "?"})
LITERAL_KINDS = frozenset({"number", "string", "logical", "array"})
CLOSER_OF = {"(": ")", "[": "]"}
CLOSERS = frozenset(CLOSER_OF.values())

# All patterns are for `re.ASCII`, and possessive, so that none backtracks.
SPACE = r"[\s\ufeff]"
COMMENT = r"\#[^\n\r\f]*+"
NAME = r"[A-Za-z_]\w*+"
STRING = r"""(?:'(?:[^'\\\n\r]++|\\[^\n\r])*+'|"(?:[^"\\\n\r]++|\\[^\n\r])*+")"""
# It stops at a `;`, to spare what follows on its line, unless more quotes there would each be scanned to the end again.
UNCLOSED = r"""(?:'[^';\n\r]*+(?=;[^'\n\r]*+(?!'))|"[^";\n\r]*+(?=;[^"\n\r]*+(?!"))|['"][^\n\r]*+)"""
SLASH_COMMENT = r"//[^;\n\r]*+"
_DIGITS = rf"\d{{1,{MAX_DIGITS}}}+"
NUMBER = rf"{_DIGITS}(?:\.\d{{0,{MAX_DIGITS}}}+)?+(?:[eE][-+]?+{_DIGITS})?+"
# In tract's assertions `#` is an operator, and no extension's text has strings.
EXTENSION_TEXT = rf"extension[ \t]++(?:tract_assert\b[^;\n\r]*+|{NAME}[^;\#{{}}\n\r]*+)(?=;)"


def array_pattern(rank: int) -> str:
    """Matches an array of signed numbers, and of tuples of them, nested up to `rank` deep."""
    pair = rf"\((?=[^,()]*+,)(?:\s*+-?+{NUMBER}\s*+(?:,(?!\s*+\))|(?=\))))++\)"
    item = rf"-?+{NUMBER}|{pair}"
    for _ in range(rank):
        array = rf"\[(?:\s*+(?:{item})\s*+(?:,(?!\s*+\])|(?=\])))++\]"
        item = rf"-?+{NUMBER}|{pair}|{array}"
    return array


_WORD_CHARACTER = r"(?u:\w)"
_TOKEN = re.compile(
    rf"""{SPACE}*+(?:
      (?P<name>i{STRING}|{NAME}(?!{_WORD_CHARACTER}))
    | (?P<punctuation>[][(){{}},;:?]|=(?!=)|->)
    | (?P<number>{NUMBER}(?!{_WORD_CHARACTER}|\.))
    | (?P<string>{STRING})
    | (?P<comment>{COMMENT})
    | (?P<operator>[<>=!]=|&&|\|\||[-+*^<>!]|/(?!/))
    | (?P<unclosed>{UNCLOSED})
    | (?P<invalid>{SLASH_COMMENT}|\.?\d(?:[eE][-+](?![A-Za-z_(])|{_WORD_CHARACTER}|\.)*+|{_WORD_CHARACTER}++|\S)
    )""",
    re.ASCII | re.VERBOSE,
)
_MATRIX = re.compile(array_pattern(2), re.ASCII)
_MAX_LITERAL_RANK = 10
_EXTENSION_TEXT = re.compile(EXTENSION_TEXT, re.ASCII)
_WORD_KINDS = dict.fromkeys(RESERVED, "keyword") | {"true": "logical", "false": "logical"}


def ends_operand(token: Token) -> bool:
    return token.kind == "name" or token.kind in LITERAL_KINDS or token.text in CLOSERS


def _array_end(text: str, start: int) -> int | None:
    if text[start + 1 : start + 2].isalpha():
        return None
    found = _MATRIX.match(text, start)
    if found is None and re.compile(r"(?:\[\s*+){3}").match(text, start):
        # Few files need the large pattern, and compiling it would cost every start-up.
        found = re.compile(array_pattern(_MAX_LITERAL_RANK), re.ASCII).match(text, start)
    return found.end() if found else None


def scan(text: str, position: int = 0, *, whole_arrays: bool = True) -> Iterator[Token]:
    """The tokens of any number of statements, with the words that open a statement still as names."""
    previous = Token("punctuation", ";", 0, 0)
    match = _TOKEN.match
    while found := match(text, position):
        kind = found.lastgroup or "invalid"
        start, position = found.span(kind)
        word = found[kind]
        if kind == "name":
            kind = _WORD_KINDS.get(word, kind)
        elif word == "[" and whole_arrays and not ends_operand(previous) and (end := _array_end(text, start)):
            kind, word, position = "array", text[start:end], end
        token = tuple.__new__(Token, (kind, word, start, position))
        yield token
        if kind != "comment":
            previous = token


def opens_declaration(word: str, following: Token | None) -> bool:
    """Whether the first word of a statement is a keyword. tract lets a tensor be called `graph`."""
    return word in ("version", "extension", "fragment", "graph") and not (following and following.text in ("=", ","))


def statement_tokens(text: str) -> list[Token]:
    """The tokens of one statement, comments included. It stops just past `MAX_TOKENS` that are not comments."""
    tokens: list[Token] = []
    code: list[int] = []
    for token in scan(text):
        if token.kind != "comment":
            code.append(len(tokens))
        tokens.append(token)
        if len(code) > MAX_TOKENS:
            break
    if not code:
        return tokens
    first = tokens[code[0]]
    second = tokens[code[1]] if len(code) > 1 else None
    if not opens_declaration(first.text, second):
        return tokens
    tokens[code[0]] = first._replace(kind="keyword")
    if first.text == "extension" and second and second.kind == "name" and len(code) <= MAX_TOKENS:
        return tokens[: code[1] + 1] + _extension_rest(text, first, second, tokens[code[1] + 1 :])
    return _part_closing_angles(tokens)


def _extension_rest(text: str, keyword: Token, name: Token, rest: list[Token]) -> list[Token]:
    found = _EXTENSION_TEXT.match(text, keyword.start)
    if found and found.end() >= name.end:
        written = text[name.end : found.end()]
        free = written.strip(" \t\v\f")
        start = name.end + written.find(free)
        after = list(islice(scan(text, found.end()), MAX_TOKENS))
        return [Token("text", free, start, start + len(free)), *after] if free else after
    stop = next((index for index, token in enumerate(rest) if token.text in (";", "{", "}")), len(rest))
    words = [index for index in range(stop) if rest[index].kind != "comment"]
    if not words:
        return rest
    start, end = rest[words[0]].start, rest[words[-1]].end
    return [*rest[: words[0]], Token("text", text[start:end], start, end), *rest[words[-1] + 1 :]]


def _part_closing_angles(tokens: list[Token]) -> list[Token]:
    """In `bias: tensor<scalar>= 0.0`, the `>=` is two tokens."""
    parted: list[Token] = []
    for token in tokens:
        if token.text == ">=" and "tensor <" in " ".join(before.text for before in parted[-3:]):
            middle = token.start + 1
            parted += Token("operator", ">", token.start, middle), Token("punctuation", "=", middle, token.end)
        else:
            parted.append(token)
    return parted


def opens_type_argument(tokens: list[Token], index: int) -> bool:
    """Whether the `<` at `index`, among tokens without comments, is that of `name<type>(`.

    A word that is no type counts only with no space around it: `cast<float>(x)` is a slip, `a < b > (c)` compares.
    """
    if index == 0 or index + 3 >= len(tokens):
        return False
    name, _, word, closer, parenthesis = tokens[index - 1 : index + 4]
    if name.kind != "name" or closer.text != ">" or parenthesis.text != "(":
        return False
    return word.text in TYPE_NAMES or (word.kind == "name" and parenthesis.start - name.end == len(word.text) + 2)
