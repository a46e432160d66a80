"""One statement's text to a `Statement`, parsing each form only once."""

from __future__ import annotations

import re
from functools import lru_cache

from nnef_lsp._codes.syntax import SYNTAX_ERROR
from nnef_lsp._syntax import messages
from nnef_lsp._syntax.builder import RejectedError
from nnef_lsp._syntax.form import Form
from nnef_lsp._syntax.lexer import COMMENT, LITERAL_KINDS, NAME, NUMBER, Token, opens_type_argument
from nnef_lsp._syntax.limits import MAX_NESTING, MAX_TOKENS
from nnef_lsp._syntax.literals import plain_name
from nnef_lsp._syntax.parser import Parsed, Stuck, is_extended, parse
from nnef_lsp._syntax.problem import SyntaxProblem
from nnef_lsp._syntax.statement import Statement, code_tokens

_TRIVIA = Form(None, "trivia")

_MAX_CACHED_TOKENS = 500_000


class _Outcomes:
    """Caches the parse of each `_outline`. The cache is bounded by its tokens, since the trees grow with those."""

    def __init__(self) -> None:
        self._known: dict[tuple[str, ...], Parsed | Stuck] = {}
        self._tokens = 0

    def of(self, tokens: list[Token], guess: str, *, quant: bool) -> Parsed | Stuck:
        key = ("quant" if quant else guess, *_outline(tokens, guess))
        outcome = self._known.get(key)
        if outcome is None:
            outcome = parse(tokens, guess, quant=quant)
            if self._tokens > _MAX_CACHED_TOKENS:
                self._known, self._tokens = {}, 0
            self._known[key] = outcome
            self._tokens += len(key)
        return outcome


_outcomes = _Outcomes()


def read_statement(text: str, *, quant: bool = False) -> Statement:
    """Parses one statement. The result depends on the arguments alone, so an edit can keep the other statements."""
    tokens = code_tokens(text)
    if not tokens:
        return Statement(text, _TRIVIA, ())
    guess = "" if quant else _guess(tokens)
    problem = _fault_among_numbers(text, quant=quant) if len(tokens) > MAX_TOKENS else None
    problem = problem or (messages.past_limit(tokens) if len(tokens) > MAX_NESTING else None)
    problem = problem or messages.wrong_literal(tokens, quant=quant)
    if problem:
        return _broken(text, tokens, guess, problem)
    try:
        outcome = _outcomes.of(tokens, guess, quant=quant)
    except RejectedError as error:
        problem = SyntaxProblem(error.code, error.message, tokens[error.first].start, tokens[error.last].end)
        return _broken(text, tokens, guess, problem)
    if isinstance(outcome, Stuck):
        return _broken(text, tokens, guess, messages.explain(tokens, outcome, guess, quant=quant))
    if outcome.missing:
        problem = _missing_end(tokens[-1], guess)
    return Statement(text, outcome.form, tuple([_slot(tokens[index]) for index in outcome.form.slot_tokens]), problem)


def _fault_among_numbers(text: str, *, quant: bool) -> SyntaxProblem | None:
    """Finds a typo in a huge array. A typo makes each item a token, so the valid numbers are blanked out first."""
    stretch = rf"(?<=[\[,])(?>\s*+-?+{NUMBER}\s*+,(?=\s*+-?\d)){{16,}}+"
    blanked = re.sub(stretch, lambda numbers: " " * len(numbers[0]), text, flags=re.ASCII)
    if blanked == text or len(code_tokens(blanked)) > MAX_TOKENS:
        return None
    return read_statement(blanked, quant=quant).problem


def _missing_end(last: Token, guess: str) -> SyntaxProblem:
    message, insert = {
        "graph": ("expected `{` to open the graph's body", " {"),
        "fragment": ("expected `{` to open the fragment's body, or `;` if it has none", ";"),
    }.get(guess, ("expected `;` at the end of this statement", ";"))
    return SyntaxProblem(SYNTAX_ERROR, message, last.end - 1 if last.kind == "array" else last.start, last.end, insert)


def _slot(token: Token) -> str:
    if token.kind == "name":
        return plain_name(token.text)
    if token.kind == "text" and ("\n" in token.text or "\r" in token.text):
        # Blanks in place of comments keep the offsets of the names between them.
        return re.sub(COMMENT, lambda comment: " " * len(comment[0]), token.text)
    return token.text


def _guess(tokens: list[Token]) -> str:
    first = tokens[0]
    if first.kind == "keyword" and first.text in ("version", "extension", "fragment", "graph"):
        return first.text
    if first.text == "}":
        return "close"
    if tokens[-1].text == "{":
        # A header whose keyword is misspelt still opens a body, and only a fragment must give types.
        if not any(token.text == "->" for token in tokens):
            return ""
        return "fragment" if any(token.text == ":" for token in tokens) else "graph"
    if first.kind == "name" or first.text in ("[", "(") or any(token.text == "=" for token in tokens):
        return "assignment"
    return ""


def _is_called(tokens: list[Token], index: int) -> bool:
    following = tokens[index + 1].text if index + 1 < len(tokens) else ""
    return following == "(" or (following == "<" and opens_type_argument(tokens, index + 1))


def _outline(tokens: list[Token], guess: str) -> list[str]:
    """The tokens, with those that fill slots reduced to their kind. No token's own text starts with a space."""
    outline = [" literal" if token.kind in LITERAL_KINDS else token.text for token in tokens]
    is_header = guess in ("fragment", "graph")
    past_targets = False
    for index, token in enumerate(tokens):
        if token.kind == "name" and not is_header:
            is_argument = past_targets and outline[index + 1 : index + 2] == ["="]
            if not (is_argument or outline[index - 1] == " <" or _is_called(tokens, index)):
                outline[index] = " extended" if is_extended(token) else " name"
        elif token.kind in ("text", "invalid", "unclosed"):
            outline[index] = f" {token.kind}"
        elif token.text == "<" and opens_type_argument(tokens, index):
            outline[index] = " <"
        elif token.text in ("=", ":"):
            past_targets = True
    return outline


def _broken(text: str, tokens: list[Token], guess: str, problem: SyntaxProblem) -> Statement:
    """A statement without a tree. It still lists its names, so that they are not reported as undefined or unused."""
    first_read = _count_target_tokens(tokens, guess)
    targets: list[Token] = []
    reads: list[Token] = []
    calls = set()
    for index, token in enumerate(tokens):
        if token.kind == "unclosed":
            reads += [Token("name", word, token.start, token.end) for word in re.findall(NAME, token.text, re.ASCII)]
        elif token.kind != "name":
            continue
        elif index < first_read:
            targets.append(token)
        elif _is_called(tokens, index):
            calls.add(plain_name(token.text))
        elif index + 1 == len(tokens) or tokens[index + 1].text != "=":
            reads.append(token)
    names = (targets[-1:] if guess in ("fragment", "graph") else targets) + reads
    extended = tuple(slot for slot, name in enumerate(names) if is_extended(name))
    make = _cached_broken_form if len(tokens) + len(names) < 100 else _broken_form
    form = make(guess, tokens[-1].text == "{", len(names) - len(reads), len(names), frozenset(calls), extended)
    return Statement(text, form, tuple([plain_name(name.text) for name in names]), problem)


def _count_target_tokens(tokens: list[Token], guess: str) -> int:
    if guess in ("fragment", "graph"):
        return 2
    if guess == "assignment":
        for index, token in enumerate(tokens):
            if token.text == "=":
                return index
            if token.kind == "name" and _is_called(tokens, index):
                # In `y relu(x);` it is the `=` that is missing.
                return index
    return 0


def _broken_form(
    guess: str, opens: bool, targets: int, names: int, calls: frozenset[str], extended: tuple[int, ...]
) -> Form:
    return Form(None, guess, opens, tuple(range(targets)), tuple(range(targets, names)), (), calls, extended)


_cached_broken_form = lru_cache(maxsize=512)(_broken_form)
