"""The names, numbers, strings, subscripts and white space that tract refuses or misreads."""

from __future__ import annotations

import re
from collections.abc import Iterator

from nnef_lsp._analysis.static.tract.gap import TractGap
from nnef_lsp._ops.dialect import ARRAY_INTEGER_BITS, TRACT, Dialect
from nnef_lsp._syntax.literals import has_integer_beyond
from nnef_lsp._syntax.statement import Statement, Token, code_tokens
from nnef_lsp._syntax.tree import Subscript, walk

_UNESCAPED_QUOTE = re.compile(r"""(?<!\\)['"]""")
_CAPITAL_E_WITHOUT_POINT = re.compile(r"(?<![\d.])\d+E")
_ODD_SPACE = re.compile(r"[\f\v]")


def spelling_gaps(statement: Statement, dialect: Dialect, is_run: bool) -> Iterator[TractGap]:
    """The gaps in a statement of a file of some dialect. `Document.oddly_spelt` lists those that may have any.

    tract parses every statement, but reads the value of a number only in a statement that is run.
    """
    for token in statement.tokens():
        span = token.start, token.end
        if token.kind == "string" and _UNESCAPED_QUOTE.search(token.text[1:-1]):
            yield TractGap("tract takes no quote of either kind in a string unless it is escaped", span)
        elif token.kind == "comment" and statement.text.startswith("\f", token.end):
            yield TractGap("tract does not end a comment at a form feed", span)
        elif token.kind in ("number", "array") and is_run:
            yield from _in_numbers(token)
    yield from _in_white_space(statement)
    yield from _in_names(statement, dialect)
    if statement.form.tree:
        for node in walk(statement.form.tree):
            if isinstance(node, Subscript) and isinstance(node.base, Subscript):
                yield TractGap("tract cannot read one subscript after another", node, "give the first one a name")


def _in_numbers(token: Token) -> Iterator[TractGap]:
    span = token.start, token.end
    if _CAPITAL_E_WITHOUT_POINT.search(token.text):
        yield TractGap("tract takes only a small `e` in a number that has no decimal point", span)
    elif "(" in token.text:
        # The pairs of a padding never become a tensor, and the rules of their operations judge them.
        return
    elif has_integer_beyond(token.text, TRACT.integer_bits):
        yield TractGap(f"tract takes no integer of more than {TRACT.integer_bits} bits", span)
    elif token.kind == "array" and has_integer_beyond(token.text, ARRAY_INTEGER_BITS):
        yield TractGap(f"tract wraps the integers of an array at {ARRAY_INTEGER_BITS} bits", span, effect="differs")


def _in_white_space(statement: Statement) -> Iterator[TractGap]:
    for found in _ODD_SPACE.finditer(statement.text):
        if not any(token.start <= found.start() < token.end for token in statement.tokens()):
            yield TractGap("tract takes no form feed or vertical tab as white space", found.span())
            return


def _in_names(statement: Statement, dialect: Dialect) -> Iterator[TractGap]:
    """tract can assign such a name, but where it is read, tract takes its start for a literal."""
    form = statement.form
    if form.tree is None:
        return
    for slot in form.reads:
        name = statement.slots[slot]
        if TRACT.reserved_prefix(name) and name not in dialect.constants and slot not in form.extended:
            token = code_tokens(statement.text)[form.slot_tokens[slot]]
            message = "tract cannot read a name that starts with `inf`, `true` or `false`"
            yield TractGap(message, (token.start, token.end), "rename it")
