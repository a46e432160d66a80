"""Inlay hints: the element type and shape of each result, or the value of arithmetic on extents, after its name."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from nnef_lsp._analysis import Analysis, Section
from nnef_lsp._analysis.replay import scopes_of
from nnef_lsp._dims import UNKNOWN, show
from nnef_lsp._ide.mentions import mentions
from nnef_lsp._ide.wording import brief_type, items_text
from nnef_lsp._ir.queries import may_hold_extents
from nnef_lsp._ops.values import Shape, Tensor, Value
from nnef_lsp._syntax.comments import ShapeComment, directives
from nnef_lsp._syntax.lexer import scan
from nnef_lsp._syntax.statement import Statement
from nnef_lsp._wording import shortened

_LONGEST_LABEL = 48


class Hint(NamedTuple):
    """A label that the editor shows at an offset."""

    offset: int
    label: str
    whole: str | None = None
    """What a shortened label stands for."""


def inlay_hints(analysis: Analysis, start: int, end: int) -> list[Hint]:
    document = analysis.document
    if not analysis.settings.hints or not document.statements:
        return []
    asked = range(document.index_at(start), document.index_at(end) + 1)
    hints = [hint for block in analysis.outline.fragments for hint in _in_fragment(analysis, block, asked)]
    for index in _common(analysis.body, asked):
        statement, base = document.statements[index], document.start(index)
        outcome = analysis.outcome(index)
        for (name, offset), value in zip(_targets(statement), outcome.values, strict=False):
            if isinstance(value, Tensor) and value.items and not outcome.variables and (label := _value_label(value)):
                # A statement such as `n = 1;` shows its value already.
                if not statement.text.startswith(f"{label[0]};", offset):
                    hints.append(Hint(base + offset, *label))
            elif (shown := _typed_shape(value)) and not _is_given(statement, name):
                hints.append(Hint(base + offset, *_label((shown,))))
    return [hint for hint in hints if start <= hint.offset <= end]


def _typed_shape(value: Value) -> tuple[str, Shape] | None:
    return (brief_type(value), value.shape) if isinstance(value, Tensor) and value.shape is not None else None


def _common(first: range, second: range) -> range:
    return range(max(first.start, second.start), min(first.stop, second.stop))


def _in_fragment(analysis: Analysis, block: Section, asked: range) -> Iterator[Hint]:
    indices = _common(block.body, asked)
    scopes = scopes_of(analysis, block.name) if indices else []
    if not scopes:
        return
    document = analysis.document
    # A scope holds one value for a name, and tract lets a name be assigned again.
    last = {name: index for index in block.body for name, _ in _targets(document.statements[index])}
    for index in indices:
        statement = document.statements[index]
        for name, offset in _targets(statement):
            found = dict.fromkeys(_typed_shape(scope.get(name, UNKNOWN)) for scope in scopes)
            shapes = tuple(shape for shape in found if shape is not None)
            if len(shapes) == len(found) and last[name] == index and not _is_given(statement, name):
                yield Hint(document.start(index) + offset, *_label(shapes))


def _targets(statement: Statement) -> list[tuple[str, int]]:
    """Each name that is assigned, and where it ends."""
    form = statement.form
    if len(form.targets) == 1 and form.slot_tokens and form.slot_tokens[0] == 0:
        # Neovim asks for a whole file, so the usual statement is not lexed to its end.
        return [(statement.slots[0], next(token for token in scan(statement.text) if token.kind != "comment").end)]
    return [(mention.name, mention.end) for mention in mentions(statement) if mention.role == "target"]


def _is_given(statement: Statement, name: str) -> bool:
    return any(
        isinstance(comment, ShapeComment)
        and comment.trailing
        and comment.name in (None, name)
        and all(extent.op not in ("_", "..") for extent in comment.extents)
        for comment in directives(statement)
    )


@lru_cache(maxsize=4096)
def _value_label(tensor: Tensor) -> tuple[str, str | None] | None:
    """The label for a few whole numbers or flags, and its full text if it is shortened. None for other tensors."""
    items = items_text(tensor) if may_hold_extents(tensor) else None
    if items is None:
        return None
    return f" = {shortened(items, _LONGEST_LABEL)}", items if len(items) > _LONGEST_LABEL else None


@lru_cache(maxsize=4096)
def _label(shapes: tuple[tuple[str, Shape], ...]) -> tuple[str, str | None]:
    """The label for a name's shapes, and its full text if it is shortened. A fragment has a shape for each call."""
    written = [(element_type, [show(extent) for extent in shape]) for element_type, shape in shapes]
    whole = " | ".join(element_type + _bracketed(extents) for element_type, extents in written)
    if len(whole) <= _LONGEST_LABEL:
        return f": {whole}", None
    element_type, first = written[0]
    while len(_bracketed(first)) > _LONGEST_LABEL and len(longest := max(first, key=len)) > 1:
        first[first.index(longest)] = "…"
    return f": {element_type}{_bracketed(first)}{' | …' if len(shapes) > 1 else ''}", whole


def _bracketed(extents: list[str]) -> str:
    return f"[{', '.join(extents)}]"
