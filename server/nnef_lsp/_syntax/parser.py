"""Tokens to a form, by the grammar."""

import os
import sys
import zlib
from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple

import lark

from nnef_lsp._codes.syntax import LIMIT_EXCEEDED
from nnef_lsp._shipped import shipped_file
from nnef_lsp._syntax import tree
from nnef_lsp._syntax.builder import Leaf, RejectedError, TreeBuilder
from nnef_lsp._syntax.form import Form
from nnef_lsp._syntax.lexer import LITERAL_KINDS, Token, opens_type_argument
from nnef_lsp._syntax.limits import MAX_DEPTH


class Stuck(NamedTuple):
    """The grammar refused the token at the index `at`. If the text ended too soon, `at` is the number of tokens."""

    at: int
    expected: frozenset[str]
    """The terminals that the parser expected, the fixed ones as their text. Some may not really fit there."""


class Parsed(NamedTuple):
    """The grammar accepted a statement, if need be after its missing last token was supplied."""

    form: Form
    missing: str
    """The `;`, or the `{` of a graph, if that is all that the statement lacks."""


_TERMINAL_OF_KIND = dict.fromkeys(LITERAL_KINDS, "LITERAL") | {"name": "NAME", "text": "TEXT"}


def _table_cache(grammar: str) -> str | bool:
    """Where lark keeps its tables, if anywhere: in a folder that only this user can write.

    They are a pickle, which runs code as it loads, so lark's own choice of the shared temporary folder will not do.
    Nor will the package's folder: pip would leave the file behind, and Python imports any folder that is left.
    """
    caches = os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA") or os.path.expanduser("~/.cache")
    folder = os.path.join(caches, "nnef-lsp")
    # Installations that need different tables must not keep replacing each other's.
    name = f"parser-{zlib.crc32(grammar.encode()):08x}-{lark.__version__}-{sys.implementation.cache_tag}.lark"
    if os.path.isabs(folder):
        with suppress(OSError):
            os.makedirs(folder, mode=0o700, exist_ok=True)
            status = os.lstat(folder)
            if sys.platform == "win32" or (status.st_uid == os.getuid() and not status.st_mode & 0o022):
                return os.path.join(folder, name)
    return False


@cache
def _lark() -> lark.Lark:
    grammar = shipped_file("grammar", "nnef.lark").read_text(encoding="utf-8")
    return lark.Lark(
        grammar,
        parser="lalr",
        lexer="basic",
        start=["statement", "quant_entry"],
        keep_all_tokens=True,
        transformer=TreeBuilder(),
        cache=_table_cache(grammar),
    )


@cache
def _fixed_terminals() -> dict[str, str]:
    return {terminal.pattern.value: terminal.name for terminal in _lark().terminals}


def _terminal(tokens: list[Token], index: int) -> str:
    kind, text, _, _ = tokens[index]
    if text == "<" and kind == "operator" and opens_type_argument(tokens, index):
        return "TYPE_OPEN"
    return _TERMINAL_OF_KIND.get(kind) or _fixed_terminals().get(text, "INVALID")


def parse(tokens: list[Token], guess: str, *, quant: bool) -> Parsed | Stuck:
    """Parses one statement's tokens, comments left out. Raises `RejectedError`."""
    parser: Any = _lark().parse_interactive(start="quant_entry" if quant else "statement").parser_state
    last = len(tokens) - 1
    index = 0
    missing = ""
    try:
        for index, token in enumerate(tokens):
            parser.feed_token(Leaf(_terminal(tokens, index), token.text, index, index))
        index = len(tokens)
        if tokens[last].text not in (";", "{", "}"):
            missing = "{" if guess == "graph" else ";"
            parser.feed_token(Leaf(_fixed_terminals()[missing], missing, last, last))
        root = parser.feed_token(Leaf("$END", "", last, last), is_end=True)
    except lark.UnexpectedToken as error:
        texts = {name: text for text, name in _fixed_terminals().items()}
        return Stuck(index, frozenset(texts.get(name, name) for name in error.expected))
    return Parsed(_form(root, tokens, guess), missing)


def _leaves_and_calls(root: tree.Root) -> tuple[list[tree.Name | tree.Literal], frozenset[str]]:
    leaves: list[tree.Name | tree.Literal] = []
    calls = set()
    level: list[tree.Node] = [root]
    for _ in range(MAX_DEPTH + 1):
        below: list[tree.Node] = []
        for node in level:
            if isinstance(node, tree.Name | tree.Literal):
                leaves.append(node)
            elif not isinstance(node, tree.Word):
                below += tree.children(node)
                if isinstance(node, tree.Call):
                    calls.add(node.name.text)
        if not below:
            return sorted(leaves, key=lambda leaf: leaf.first), frozenset(calls)
        level = below
    message = f"this expression is more than {MAX_DEPTH:,} operations deep; split it into several statements"
    raise RejectedError(LIMIT_EXCEEDED, message, root.first, root.first)


def _form(root: tree.Root, tokens: list[Token], guess: str) -> Form:
    leaves, calls = _leaves_and_calls(root)
    for slot, leaf in enumerate(leaves):
        leaf.slot = slot
    names = [leaf for leaf in leaves if isinstance(leaf, tree.Name)]
    targets: list[tree.Name] = []
    reads: list[tree.Name] = []
    match root:
        case tree.Assignment():
            targets = [name for name in names if name.first <= root.target.last]
            reads = names[len(targets) :]
        case tree.Header():
            targets = [root.name]
            declared = {root.name, *(parameter.name for parameter in root.parameters + root.results)}
            reads = [name for name in names if name not in declared]
        case tree.QuantEntry():
            reads = [name for name in names if name is not root.tensor]
    return Form(
        root,
        guess,
        opens=isinstance(root, tree.Header) and root.has_body,
        targets=tuple(name.slot for name in targets),
        reads=tuple(name.slot for name in reads),
        literals=tuple(leaf.slot for leaf in leaves if isinstance(leaf, tree.Literal)),
        calls=calls,
        extended=tuple(name.slot for name in names if is_extended(tokens[name.first])),
        slot_tokens=tuple(leaf.first for leaf in leaves),
    )


def is_extended(token: Token) -> bool:
    return token.kind == "name" and token.text[-1] in "'\""
