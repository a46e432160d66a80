"""Text to tokens. Any text has tokens: what the language lacks becomes one of kind `invalid`."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import islice
from typing import NamedTuple

from nnef_lsp._syntax.limits import MAX_DIGITS, MAX_TOKENS


class Token(NamedTuple):
    """A piece of text with its offsets. `kind` is one of:

    - `name`: plain or `i"..."`, also of an operation, an argument or a type
    - `keyword`: one of `RESERVED`, or the word that opens a version, an extension or a header
    - `number`, `string`, `logical`, and `array` for a whole array of numbers, or a very long one of logicals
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
# A group with a possessive quantifier is always atomic: `(?>ab)*+`, never `(?:ab)*+`. Before Python 3.11.5, the second
# keeps the `a` of a repetition that fails halfway (CPython's gh-106052). `(?>(?:ab)*)` would match rightly too, but
# takes memory for each repetition.
SPACE = r"[\s\ufeff]"
COMMENT = r"\#[^\n\r\f]*+"
NAME = r"[A-Za-z_]\w*+"
STRING = r"""(?:'(?>[^'\\\n\r]++|\\[^\n\r])*+'|"(?>[^"\\\n\r]++|\\[^\n\r])*+")"""
# A string without its closing quote stops at a `;`, so that the next statement on its line is still read. If the same
# quote follows, the string takes the whole line instead: otherwise each quote would scan the line to its end again.
UNCLOSED = r"""(?:'[^';\n\r]*+(?=;[^'\n\r]*+(?!'))|"[^";\n\r]*+(?=;[^"\n\r]*+(?!"))|['"][^\n\r]*+)"""
SLASH_COMMENT = r"//[^;\n\r]*+"
# A list as C writes it. Its braces must not be taken for those of a body.
BRACED_LIST = r"\{[ \t]*+-?+\d[-\d., \t]*+\}"
_DIGITS = rf"\d{{1,{MAX_DIGITS}}}+"
NUMBER = rf"{_DIGITS}(?>\.\d{{0,{MAX_DIGITS}}}+)?+(?>[eE][-+]?+{_DIGITS})?+"
# In tract's assertions `#` is an operator, and no extension's text has strings.
EXTENSION_TEXT = rf"extension[ \t]++(?:tract_assert\b[^;\n\r]*+|{NAME}[^;\#{{}}\n\r]*+)(?=;)"


def array_pattern(rank: int, atom: str = "") -> str:
    """Matches an array nested up to `rank` deep: of `atom`, or else of signed numbers and tuples of them."""
    pair = rf"\((?=[^,()]*+,)(?>\s*+-?+{NUMBER}\s*+(?:,(?!\s*+\))|(?=\))))++\)"
    item = atom = atom or rf"-?+{NUMBER}|{pair}"
    for _ in range(rank):
        array = rf"\[(?>\s*+(?:{item})\s*+(?:,(?!\s*+\])|(?=\])))++\]"
        item = f"{atom}|{array}"
    return array


_WORD_CHARACTER = r"(?u:\w)"
_TOKEN = re.compile(
    rf"""{SPACE}*+(?:
      (?P<name>i{STRING}|{NAME}(?!{_WORD_CHARACTER}))
    | (?P<punctuation>[][()}},;:?]|=(?!=)|->|(?!{BRACED_LIST})\{{)
    | (?P<number>{NUMBER}(?!{_WORD_CHARACTER}|\.))
    | (?P<string>{STRING})
    | (?P<comment>{COMMENT})
    | (?P<operator>[<>=!]=|&&|\|\||[-+*^<>!]|/(?!/))
    | (?P<unclosed>{UNCLOSED})
    | (?P<invalid>{SLASH_COMMENT}|{BRACED_LIST}
        |\.?\d(?>[eE][-+](?![A-Za-z_(])|{_WORD_CHARACTER}|\.)*+|{_WORD_CHARACTER}++|\S)
    )""",
    re.ASCII | re.VERBOSE,
)
_ARRAY_OPENING = re.compile(r"(?>\[\s*+){1,10}+(?:[-\d(]|(?P<logical>true|false))", re.ASCII)
_SHORTEST_WHOLE_MASK = 10_000
"""In characters. An array of `true` and `false` is one token only where a node for each item would be slow."""
_EXTENSION_TEXT = re.compile(EXTENSION_TEXT, re.ASCII)
_WORD_KINDS = dict.fromkeys(RESERVED, "keyword") | {"true": "logical", "false": "logical"}


def ends_operand(token: Token) -> bool:
    return token.kind == "name" or token.kind in LITERAL_KINDS or token.text in CLOSERS


def _array_end(text: str, start: int) -> int | None:
    """Where the array at `start` ends, if it is one token."""
    opening = _ARRAY_OPENING.match(text, start)
    if opening is None:
        return None
    is_logical = opening["logical"] is not None
    found = _whole_array(max(opening[0].count("["), 2), is_logical).match(text, start)
    if found is None or (is_logical and found.end() - start < _SHORTEST_WHOLE_MASK):
        return None
    return found.end()


@cache
def _whole_array(rank: int, is_logical: bool) -> re.Pattern[str]:
    """The pattern for an array, compiled on first use because that takes about a millisecond for each rank."""
    return re.compile(array_pattern(rank, "true|false") if is_logical else array_pattern(rank), re.ASCII)


def scan(text: str, position: int = 0) -> Iterator[Token]:
    """The tokens of any number of statements, with the words that open a statement still as names."""
    previous = Token("punctuation", ";", 0, 0)
    match = _TOKEN.match
    while found := match(text, position):
        kind = found.lastgroup or "invalid"
        start, position = found.span(kind)
        word = found[kind]
        if kind == "name":
            kind = _WORD_KINDS.get(word, kind)
        elif word == "[" and not ends_operand(previous) and (end := _array_end(text, start)):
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
    """Splits the `>=` of `bias: tensor<scalar>= 0.0` into its two tokens."""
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


_LEADING_TRIVIA = re.compile(rf"(?:{SPACE}|{COMMENT})*", re.ASCII)


def code_start(text: str) -> int:
    """The offset of the first token that is no comment, found without splitting the rest into tokens."""
    found = _LEADING_TRIVIA.match(text)
    return found.end() if found else 0
