"""Cuts a file into statements.

A *run* is the text up to and including the next `;`, `{` or `}`, with what trails on that line. In sound text it is
one statement. How a run is read depends on nothing before its start, and on nothing after the line where it ends.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import pairwise

from nnef_lsp._syntax import tree
from nnef_lsp._syntax.form import Form
from nnef_lsp._syntax.lexer import (
    BRACED_LIST,
    COMMENT,
    EXTENSION_TEXT,
    NAME,
    NUMBER,
    SLASH_COMMENT,
    SPACE,
    STRING,
    UNCLOSED,
    array_pattern,
)
from nnef_lsp._syntax.limits import MAX_BROKEN_STATEMENTS
from nnef_lsp._syntax.literals import plain_name
from nnef_lsp._syntax.reader import read_statement
from nnef_lsp._syntax.recovery import find_cuts
from nnef_lsp._syntax.statement import Statement

_LEAD = rf"{SPACE}*+(?>{COMMENT}{SPACE}*+)*+"
_TRAIL = rf"(?>[ \t\v\f]*+{COMMENT})*+(?>[ \t\v\f]*+(?:\r\n?+|\n|\Z))?+"
_TRAILING = re.compile(_TRAIL)
_RUN = re.compile(
    rf"""{_LEAD}(?>{EXTENSION_TEXT})?+
    (?>[^;{{}}'"\#/]++|{STRING}|{COMMENT}|{SLASH_COMMENT}|/|{UNCLOSED}|{BRACED_LIST})*+[;{{}}]?+{_TRAIL}""",
    re.ASCII | re.VERBOSE,
)

# Most statements never reach the lexer. `_PLAIN` finds a run that has no comment inside, and `_SLOT` splits it into
# its slots and the text between them. That text, with the kinds of the slots, decides how the lexer would read it.
_RESERVED = r"(?:for|in|if|else|yield)\b"
_PLAIN = re.compile(
    rf"""{_LEAD}(?:(?!{_RESERVED}|true\b|false\b)({NAME})\ *+=|({STRING}):|([][(),\w\ ]++|i{STRING}\ *+)=)
    ([^;{{}}'"\#]*+(?>{STRING}[^;{{}}'"\#]*+)*+;){_TRAIL}""",
    re.ASCII | re.VERBOSE,
)
_SLOT = re.compile(
    rf"""# The text before a slot, with the names of operations and of arguments.
    ([^\w'"\[]*+(?>(?:{NAME}(?:\ *+(?:\(|=(?!=))|<\w++>\()|{_RESERVED}|\[(?!\s*+[-\d(\[]))[^\w'"\[]*+)*+)
    # The slot's kind: `[` for an array, `i` or nothing for a name, and no match for another literal.
    (?=(\[|i(?=['"])|(?=[A-Za-z_])(?!true\b|false\b))|)
    # The slot; or a bracket that opens no literal; or nothing, so that no text is ever scanned twice.
    (?:(i?{STRING}|{NAME}|{NUMBER}(?![\w.])|{array_pattern(1)})|(\[)|)""",
    re.ASCII | re.VERBOSE,
)
_SLOTS = slice(3, None, _SLOT.groups + 1)
_LONGEST_PLAIN = 2_000
_MAX_LAYOUTS = 4_096
_forms_by_layout: dict[tuple[object, ...], Form] = {}


def read_runs(text: str, position: int, *, quant: bool) -> Iterator[tuple[list[Statement], int]]:
    """The statements of each run from `position` on, with the offset where the run ends."""
    match_plain, split, forms = _PLAIN.match, _SLOT.split, _forms_by_layout
    # A name is read several times, and literals recur, so equal slots share one string.
    share = dict[str, str]().setdefault
    while position < len(text):
        plain = match_plain(text, position)
        form = layout = None
        if plain and len(plain[4]) <= _LONGEST_PLAIN:
            name, key, targets, value = plain.groups()
            if targets is None:
                parts = split(value)
                slots = [name or key, *filter(None, parts[_SLOTS])]
            else:
                parts = split(targets) + split(value)[1:]
                slots = list(filter(None, parts[_SLOTS]))
            del parts[_SLOTS]
            layout = (quant, not name, not key, *parts)
            form = forms.get(layout)
        if plain and form:
            for slot in form.extended:
                slots[slot] = plain_name(slots[slot])
            position = plain.end()
            yield [Statement(plain[0], form, tuple(map(share, slots, slots)))], position
            continue
        run = _RUN.match(text, position)
        assert run is not None
        position = run.end()
        statements = _read_run(run[0], quant=quant)
        if plain and layout and plain[0] == statements[0].text:
            _remember(layout, slots, statements[0])
        yield statements, position


def _remember(layout: tuple[object, ...], slots: list[str], statement: Statement) -> None:
    """Caches the form of a layout, if the parser found the same slots as `_SLOT` and would for any texts in them."""
    form = statement.form
    if statement.problem or form.tree is None:
        return
    plain = tuple(plain_name(text) if slot in form.extended else text for slot, text in enumerate(slots))
    if plain == statement.slots and not any(map(_depends_on_slots, tree.walk(form.tree))):
        if len(_forms_by_layout) >= _MAX_LAYOUTS:
            _forms_by_layout.clear()
        _forms_by_layout[layout] = form


def _depends_on_slots(node: tree.Node) -> bool:
    """Whether other texts in the slots could give another tree.

    `[[1], 'a']` is an array of two nodes, but `[[1], 2]` is one token. `a < b > (c)` is a call only if `b` is a type.
    """
    if isinstance(node, tree.Array):
        return bool(node.items) and not any(isinstance(below, tree.Name) for below in tree.walk(node))
    return isinstance(node, tree.Binary) and node.operator.text == ">" and isinstance(node.left, tree.Binary)


def _read_run(run: str, *, quant: bool) -> list[Statement]:
    whole = read_statement(run, quant=quant)
    # An extension accepts any text, so one that lacks its `;` would swallow the next statement without an error.
    if whole.problem is None and whole.form.guess != "extension":
        return [whole]
    # Each cut ends a broken statement, and a file with too many of those is refused whatever else it has.
    cuts = [_past_trail(run, cut) for cut in find_cuts(run, quant=quant)[: MAX_BROKEN_STATEMENTS + 2]]
    if not cuts:
        return [whole]
    return [read_statement(run[start:end], quant=quant) for start, end in pairwise([0, *cuts, len(run)])]


def _past_trail(text: str, position: int) -> int:
    trail = _TRAILING.match(text, position)
    assert trail is not None
    return trail.end()
