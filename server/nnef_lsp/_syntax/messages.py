"""Says why a statement is broken, in the user's words, on the smallest span that is wrong."""

from __future__ import annotations

import re

from nnef_lsp._codes.syntax import LIMIT_EXCEEDED, SYNTAX_ERROR
from nnef_lsp._syntax.lexer import CLOSER_OF, CLOSERS, LITERAL_KINDS, Token, ends_operand
from nnef_lsp._syntax.limits import MAX_DIGITS, MAX_NESTING, MAX_TOKENS
from nnef_lsp._syntax.parser import Stuck, is_extended
from nnef_lsp._syntax.problem import SyntaxProblem

_LONGEST_QUOTED = 40
_ENDS = (";", "{", "}")
_CHARACTER_ADVICE = {
    "%": "NNEF has no `%` operator; for integers, write `a - a / b * b`",
    "&": "`&` is no operator; logical and is `&&`",
    "|": "`|` is no operator; logical or is `||`",
    "\\": "a statement continues on the next line without a `\\`",
    "@": "NNEF has no `@` operator; a matrix product is `matmul(a, b)`",
}
_OPENING_ADVICE = {
    "for": "a loop starts with its `for`, as in `[for i in items yield i + 1]`",
    "?": "NNEF has no `?` operator: write `a if condition else b`",
}
_WORD_OPERATORS = {"and": "&&", "or": "||"}


def _shown(text: str) -> str:
    short = text if len(text) <= _LONGEST_QUOTED else text[: _LONGEST_QUOTED - 3] + "..."
    printable = "".join(character if character.isprintable() else " " for character in short)
    return f"`` {printable} ``" if "`" in printable else f"`{printable}`"


def _error(message: str, first: Token, last: Token | None = None, insert: str | None = None) -> SyntaxProblem:
    return SyntaxProblem(SYNTAX_ERROR, message, first.start, (last or first).end, insert)


def past_limit(tokens: list[Token]) -> SyntaxProblem | None:
    depth = 0
    for token in tokens:
        depth += (token.text in CLOSER_OF) - (token.text in CLOSERS)
        if depth > MAX_NESTING:
            return SyntaxProblem(
                LIMIT_EXCEEDED, f"brackets are nested more than {MAX_NESTING} deep", token.start, token.end
            )
    if len(tokens) > MAX_TOKENS:
        message = f"this statement has more than {MAX_TOKENS:,} names, values and signs; split it into several"
        return SyntaxProblem(LIMIT_EXCEEDED, message, tokens[0].start, tokens[0].end)
    return None


def wrong_literal(tokens: list[Token], *, quant: bool) -> SyntaxProblem | None:
    """Reports a version that is no number, or a key of `graph.quant` that is no string. The grammar allows both."""
    first = tokens[0]
    if quant:
        if first.kind in ("invalid", "unclosed") or first.kind == "string" or is_extended(first):
            return None
        example = f'"{first.text}"' if first.kind == "name" else '"name"'
        return _error(f"an entry starts with a tensor's name in quotes, like {_shown(example)}", first)
    if first.kind == "keyword" and first.text == "version":
        number = tokens[1] if len(tokens) > 1 else first
        if number.kind == "invalid" and number.text.count(".") > 1 and number.text[0].isdigit():
            short = ".".join(number.text.split(".")[:2])
            return _error(f"a version has two parts: write {_shown(short)} for {_shown(number.text)}", number)
        if number.kind != "number":
            return _error("expected a number after `version`, as in `version 1.0;`", number)
    return None


def explain(tokens: list[Token], stuck: Stuck, guess: str, *, quant: bool) -> SyntaxProblem:
    # After a missing quote, code is read as strings and strings as code, so the parser stops far from the cause.
    unclosed = next((token for token in tokens if token.kind == "unclosed"), None)
    found = tokens[stuck.at] if stuck.at < len(tokens) else None
    if found and found.kind == "invalid" and not (unclosed and stuck.at and tokens[stuck.at - 1].kind == "string"):
        return _glued_name(tokens, stuck.at) or _invalid(found)
    if unclosed:
        return _unclosed_string(tokens, stuck.at, unclosed)
    if stuck.at == 0:
        return _bad_start(tokens)
    return (
        _foreign_habit(tokens, stuck)
        or (None if quant else _bad_target(tokens, stuck, guess))
        or _bad_list(tokens, stuck)
        or _expectation(tokens, stuck, guess)
    )


def _invalid(token: Token) -> SyntaxProblem:
    text = token.text
    if text.startswith("//"):
        message = "`//` is not NNEF: a comment starts with `#`, and `/` divides"
        return SyntaxProblem(SYNTAX_ERROR, message, token.start, token.start + 2)
    if re.match(r"\.?[0-9]", text):
        return _invalid_number(token)
    if text.startswith("{"):
        message = f"an array stands in square brackets: write {_shown(f'[{text[1:-1]}]')}"
    elif len(text) > 1 or text.isalnum():
        foreign = next(character for character in text if not character.isascii())
        message = f"{_shown(text)} is not a valid name: {_shown(foreign)} is not an ASCII letter, a digit or `_`"
    elif text in _CHARACTER_ADVICE:
        message = _CHARACTER_ADVICE[text]
    elif text in "\u2018\u2019\u201c\u201d`":
        message = f"{_shown(text)} is not a quote mark here; a string stands between `'` or `\"`"
    elif text.isprintable():
        message = f"unexpected character {_shown(text)}"
    else:
        message = f"unexpected invisible character U+{ord(text):04X}; delete it, or write a plain space"
    return _error(message, token)


def _invalid_number(token: Token) -> SyntaxProblem:
    text = token.text
    if re.search(rf"(?<![0-9])[0-9]{{{MAX_DIGITS + 1}}}", text):
        return SyntaxProblem(LIMIT_EXCEEDED, f"this number has more than {MAX_DIGITS:,} digits", token.start, token.end)
    if text[0] == ".":
        message = f"a number needs a digit before its point: write {_shown('0' + text)}"
    elif re.fullmatch(r"[0-9]++\.?[0-9]*+[eE][-+]?", text):
        message = f"the exponent of {_shown(text)} has no digits"
    elif text.count(".") > 1:
        message = f"{_shown(text)} is not a number: it has more than one point"
    elif "." in text:
        message = f"{_shown(text)} is not a number: only an exponent, like `e-3`, may follow the digits"
    else:
        message = f"{_shown(text)} is neither a number nor a name: a name cannot start with a digit"
    return _error(message, token)


def _unclosed_string(tokens: list[Token], at: int, unclosed: Token) -> SyntaxProblem:
    previous = tokens[at - 1] if at else unclosed
    if previous.kind == "string" and at < len(tokens) and tokens[at].start == previous.end:
        unclosed = previous
    mark = unclosed.text[0]
    return _error(f"this string lacks its closing `{mark}`; a string cannot continue on the next line", unclosed)


def _glued_name(tokens: list[Token], at: int) -> SyntaxProblem | None:
    """A name from another framework, like `tower/pixels` or `layer.0.weight`, where no operator can stand."""
    mark = tokens[at].text[0]
    if at == 0 or mark not in "/.-:$" or tokens[at].text.startswith("//") or tokens[at].text == "->":
        return None
    if tokens[at - 1].kind != "name" or tokens[at - 1].end != tokens[at].start:
        return None
    last = at
    while last + 1 < len(tokens) and tokens[last + 1].start == tokens[last].end:
        if not re.fullmatch(r"[\w/.:$-]+", tokens[last + 1].text):
            break
        last += 1
    if last == at and len(tokens[at].text) == 1:
        return None
    written = "".join(token.text for token in tokens[at - 1 : last + 1])
    mended = re.sub(r"\W", "_", written)
    message = f"{_shown(written)} is not a valid name: a name cannot contain `{mark}`; write {_shown(mended)}"
    return _error(message, tokens[at - 1], tokens[last])


def _bad_start(tokens: list[Token]) -> SyntaxProblem:
    first = tokens[0]
    if first.text == ";":
        return _error("this `;` ends no statement; remove it", first)
    if first.text == "{":
        return _error("this `{` follows no `graph` or `fragment` header", first)
    if first.text in CLOSERS:
        return _error(f"this `{first.text}` closes nothing", first)
    if [token.text for token in tokens[:2]] == ["/", "*"]:
        return _error("`/*` is not NNEF: a comment starts with `#`", first, tokens[1])
    if any(token.text == "=" for token in tokens) and (problem := _not_assignable(first)):
        return problem
    return _error(f"a statement cannot start with {_shown(first.text)}; write one like `y = relu(x);`", first)


def _not_assignable(token: Token) -> SyntaxProblem | None:
    if token.kind == "keyword":
        return _error(f"`{token.text}` is a keyword, and cannot be used as a name", token)
    if token.kind in LITERAL_KINDS:
        return _error(f"only names can be assigned to, and {_shown(token.text)} is a literal", token)
    return None


def _foreign_habit(tokens: list[Token], stuck: Stuck) -> SyntaxProblem | None:
    if stuck.at == len(tokens):
        return None
    previous, found = tokens[stuck.at - 1 : stuck.at + 1]
    if found.text == "*" and previous.end == found.start and previous.text in ("*", "/"):
        advice = "a power is written with `^`" if previous.text == "*" else "a comment starts with `#`"
        return _error(f"`{previous.text}*` is not NNEF: {advice}", previous, found)
    if (
        found.text in _WORD_OPERATORS
        and ends_operand(previous)
        and any(token.text == "=" for token in tokens[: stuck.at])
    ):
        return _error(f"`{found.text}` is not NNEF: write `{_WORD_OPERATORS[found.text]}`", found)
    is_argument = stuck.at > 2 and tokens[stuck.at - 2].text in ("(", ",") and tokens[0].kind != "keyword"
    if found.text == ":" and is_argument and previous.kind == "name" and not _glued_name(tokens, stuck.at):
        return _error(f"an argument is named with `=`: write {_shown(previous.text + ' =')}", found)
    if previous.text == "not" and found.kind in ("name", "logical"):
        return _error("`not` needs parentheses; or write `!`", previous)
    if found.text in _OPENING_ADVICE and ends_operand(previous) and tokens[0].kind != "keyword":
        return _error(_OPENING_ADVICE[found.text], found)
    following = tokens[stuck.at + 1].text if stuck.at + 1 < len(tokens) else ""
    if found.kind == "keyword" and "NAME" in stuck.expected and following in (",", ")", "]", ":", ";", "="):
        return _not_assignable(found)
    return _glued_name(tokens, stuck.at)


def _bad_target(tokens: list[Token], stuck: Stuck, guess: str) -> SyntaxProblem | None:
    first = tokens[0]
    if first.kind == "keyword" or any(token.text == "=" for token in tokens[: stuck.at]):
        return None
    if guess in ("fragment", "graph"):
        return _error(f"a header starts with `graph` or `fragment`, not {_shown(first.text)}", first)
    if stuck.at == len(tokens):
        return None
    found = tokens[stuck.at]
    if stuck.at == 1 and first.kind == "name":
        if found.text in ("(", "<"):
            return _error(f"the result of {_shown(first.text)} needs a name: write `name = ` before it", first)
        if found.text == "[" and any(token.text == "=" for token in tokens):
            return _error(f"only whole names can be assigned to, not an item of {_shown(first.text)}", first, found)
    return _not_assignable(found) if "NAME" in stuck.expected else None


def _open_brackets(tokens: list[Token]) -> list[Token]:
    opened: list[Token] = []
    for token in tokens:
        if token.text in CLOSER_OF:
            opened.append(token)
        elif token.text in CLOSERS and opened:
            opened.pop()
    return opened


def _bad_list(tokens: list[Token], stuck: Stuck) -> SyntaxProblem | None:
    previous = tokens[stuck.at - 1]
    found = tokens[stuck.at] if stuck.at < len(tokens) else None
    opened = _open_brackets(tokens[: stuck.at])
    if found and found.text in CLOSERS:
        if not opened:
            return _error(f"this `{found.text}` closes nothing", found)
        if previous.text == ",":
            return _error(f"a list cannot end with a comma: remove it, or add an item before `{found.text}`", previous)
    if not opened or not ends_operand(previous):
        return None
    closer = CLOSER_OF[opened[-1].text]
    if closer not in stuck.expected:
        return None
    if found is None or found.text in (*_ENDS, "->"):
        closers = "".join(CLOSER_OF[token.text] for token in reversed(opened))
        message = f"expected {_shown(closers)} after {_shown(previous.text)}: a `{opened[-1].text}` is still open"
        return _error(message, previous, insert=closers if found else closers + ";")
    if found.text in CLOSERS and found.text != closer:
        return _error(f"expected `{closer}` to close the `{opened[-1].text}`, found `{found.text}`", found)
    return None


def _pending(tokens: list[Token]) -> str | None:
    """The keyword that an unfinished `if` or `for` in the innermost brackets waits for."""
    levels: list[list[str]] = [[]]
    for token in tokens:
        if token.text in CLOSER_OF:
            levels.append([])
        elif token.text in CLOSERS and len(levels) > 1:
            levels.pop()
        elif token.text == "for":
            levels[-1].append("yield")
        elif token.text == "if" and levels[-1] != ["yield"]:
            levels[-1].append("else")
        elif levels[-1] and levels[-1][-1] == token.text:
            levels[-1].pop()
    return levels[-1][-1] if levels[-1] else None


def _wanted(tokens: list[Token], stuck: Stuck, guess: str) -> str:
    expected = stuck.expected
    before = tokens[: stuck.at]
    previous = before[-1].text
    if "LITERAL" in expected:
        return "a value"
    if "NAME" in expected and not ends_operand(before[-1]):
        return "a type" if "?" in expected or previous == "=" else "a name"
    if previous in ("for", ",") or (len(before) > 1 and before[-2].text == "for"):
        return "`in`"
    if keyword := _pending(before):
        return f"`{keyword}`"
    opened = _open_brackets(before)
    if guess in ("fragment", "graph"):
        if not opened and len(before) == 2:
            return "`(`"
        if not opened and previous == ")":
            return "`{`" if any(token.text == "->" for token in before) else "`->`"
        if previous == "[":
            return "`]`"
        if guess == "fragment" and len(opened) == 1 and before[-2].text in ("(", ",") and ":" in expected:
            return "`:` and a type"
        if ">" in expected and "<" in (token.text for token in before[-3:-1]) and previous != ">":
            return "`>`"
    if opened:
        signs = (",", CLOSER_OF[opened[-1].text])
        return " or ".join(f"`{sign}`" for sign in [sign for sign in signs if sign in expected] or signs)
    if guess == "assignment":
        return "`;`" if any(token.text == "=" for token in before) else "`=`"
    choices = [f"`{text}`" for text in ("->", "(", ":", "?", "{", ";") if text in expected]
    if not guess and len(before) == 1:
        return "`:`"
    return "the name of a quantization" if previous == ":" else " or ".join(choices) or "the end of the statement"


def _expectation(tokens: list[Token], stuck: Stuck, guess: str) -> SyntaxProblem:
    previous = tokens[stuck.at - 1]
    message = f"expected {_wanted(tokens, stuck, guess)} after {_shown(previous.text)}"
    if stuck.at == len(tokens):
        return _error(message, previous)
    found = tokens[stuck.at]
    return _error(f"{message}, found {_shown(found.text)}", found)
