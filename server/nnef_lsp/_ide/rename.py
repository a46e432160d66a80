"""Renames a tensor, a fragment, a name inside a fragment or a symbol, in the graph's file and in `graph.quant`."""

from __future__ import annotations

import re

from nnef_lsp._analysis import Analysis
from nnef_lsp._ide.cursor import Cursor, Resolver, at, document_of
from nnef_lsp._ide.edits import Edit
from nnef_lsp._ide.navigation import implicit_input, named, occurrences, referent
from nnef_lsp._ops.names import PROPERTIES
from nnef_lsp._ops.registry import Operation
from nnef_lsp._syntax.tree import KEYWORDS

_FORMULA_WORDS = frozenset({"and", "or", "not", "_"})
_VALUES = frozenset({"tensor", "local", "parameter", "result", "iterator", "symbol"})


class RenameError(Exception):
    """A rename is not possible. The text is the reason, for the user."""


def prepare_rename(analysis: Analysis, offset: int, in_quant: bool = False) -> Cursor:
    """The name that a rename here would change. Raises `RenameError` if there is none."""
    cursor = at(analysis, offset, in_quant)
    if cursor is None:
        raise RenameError("there is no name here to rename")
    if reason := _why_fixed(analysis, cursor):
        raise RenameError(reason)
    return cursor


def rename(analysis: Analysis, offset: int, new_name: str, in_quant: bool = False) -> list[Edit]:
    """Raises `RenameError` if the new name is not valid, or would change what some name stands for."""
    cursor = prepare_rename(analysis, offset, in_quant)
    if new_name == cursor.name:
        return []
    edits = _renamed(analysis, cursor, new_name)
    if cursor.kind == "tensor" and cursor.name in analysis.inputs:
        edits += _follow_implicit_symbols(analysis, cursor, new_name)
    return sorted(edits, key=lambda edit: (edit.in_quant, edit.start))


def _renamed(analysis: Analysis, cursor: Cursor, new_name: str) -> list[Edit]:
    found = occurrences(analysis, cursor)
    if reason := _why_invalid(analysis, cursor, found, new_name) or _why_taken(analysis, cursor, found, new_name):
        raise RenameError(reason)
    return [Edit(each.start, each.end, _spelled(analysis, each, new_name), each.in_quant) for each in found]


def _follow_implicit_symbols(analysis: Analysis, cursor: Cursor, new_name: str) -> list[Edit]:
    edits = []
    for symbol in analysis.all_symbols:
        if implicit_input(analysis, symbol) == cursor.name:
            stand_in = cursor._replace(kind="symbol", name=symbol)
            edits += _renamed(analysis, stand_in, new_name + symbol.removeprefix(cursor.name))
    return edits


def _spelled(analysis: Analysis, cursor: Cursor, name: str) -> str:
    """The new name as written in one place.

    An `i"..."` stays one: it may be what marks the file as tract's, and a key of `graph.quant` needs its quotes.
    """
    last = document_of(analysis, cursor.in_quant).text[cursor.end - 1]
    return f"i{last}{name}{last}" if last in "'\"" and cursor.written != "string" else name


def _why_fixed(analysis: Analysis, cursor: Cursor) -> str | None:
    name = cursor.name
    if cursor.kind == "label":
        return "a label names a file of the model, so it is not renamed with the text"
    if cursor.kind in ("fragment", "operation"):
        return _why_callee_fixed(analysis, name)
    if cursor.kind in ("argument", "parameter", "result"):
        owner = cursor.owner or ""
        if cursor.kind == "argument" and not any(each.defines for each in occurrences(analysis, cursor)):
            return _why_callee_fixed(analysis, owner) or f"`{owner}` has no parameter `{name}`"
        return _why_shared(analysis, owner, name)
    if cursor.kind == "unknown":
        return f"`{name}` is not defined"
    if cursor.kind not in _VALUES and cursor.kind != "graph":
        return f"`{name}` is not a name that this file defines"
    shapes = analysis.settings.shapes
    is_set_symbol = cursor.kind == "symbol" and any(_has_word(shape, name) for shape in shapes.values())
    if cursor.owner is None and (is_set_symbol or (cursor.kind == "tensor" and name in shapes)):
        return f"`{name}` is named in the `shapes` setting, which a rename cannot follow; take it out there first"
    if cursor.kind == "symbol" and cursor.owner is None and (tensor := implicit_input(analysis, name)):
        return f"`{name}` is named after the input `{tensor}`; give the extent a name in a shape comment there"
    return None


def _why_callee_fixed(analysis: Analysis, name: str) -> str | None:
    if name == PROPERTIES:
        return "tract looks for this fragment by its name"
    if any(block.name == name for block in analysis.outline.fragments):
        return _why_shared(analysis, name, name)
    callee = analysis.definitions.callee(name)
    if callee is None:
        return f"`{name}` is not defined"
    if isinstance(callee, Operation):
        return f"`{name}` is a built-in operation"
    return f"`{name}` is defined in `{callee.library}`"


def _why_shared(analysis: Analysis, fragment: str, name: str) -> str | None:
    """Refuses a rename if a library beside this file calls the fragment, and has none of that name itself."""
    word = re.escape(fragment)
    for file, text in analysis.definitions.files.libraries.items():
        code = re.sub(r"#.*", "", text)
        is_caller = re.search(rf"\b{word}\s*[(<'\"]", code) and not re.search(rf"\bfragment\s+{word}\b", code)
        if is_caller and _has_word(code, name):
            return f"`{file}` uses `{fragment}` too, and a rename changes only this file"
    return None


def _has_word(text: str, word: str) -> bool:
    return re.search(rf"(?<!\w){re.escape(word)}(?!\w)", text) is not None


def _why_invalid(analysis: Analysis, cursor: Cursor, found: list[Cursor], name: str) -> str | None:
    if not (name.isascii() and name.isidentifier()):
        return f"`{name}` is not an identifier: use ASCII letters, digits and `_`, and no digit first"
    if name in KEYWORDS:
        return f"`{name}` is a keyword"
    if name in _FORMULA_WORDS and (cursor.kind == "symbol" or any(each.written == "comment" for each in found)):
        return f"`{name}` is a keyword in shape comments"
    if cursor.kind == "fragment" and name.startswith("tract_") and not cursor.name.startswith("tract_"):
        return "names that start with `tract_` are those of tract's operations"
    if cursor.kind != "graph" and (prefix := analysis.dialect.reserved_prefix(name)):
        return f"tract cannot read a name that starts with `{prefix}`"
    return None


def _why_taken(analysis: Analysis, cursor: Cursor, found: list[Cursor], name: str) -> str | None:
    if cursor.kind == "graph":
        return None
    if cursor.kind == "fragment":
        if isinstance(analysis.definitions.callee(name), Operation):
            return f"`{name}` is a built-in operation"
        is_taken = analysis.definitions.callee(name) or any(block.name == name for block in analysis.outline.fragments)
        return f"there is a fragment `{name}` already" if is_taken else None
    if cursor.owner is None and name in analysis.all_symbols:
        return f"there is a symbol `{name}` already"
    resolver = Resolver(analysis)
    # None is the scope of the graph and of its symbols.
    scopes = {resolver.fragment_at(each.statement) for each in found if _is_in_scope(each)}
    for other in named(analysis, name):
        line = document_of(analysis, other.in_quant).position(other.start)[0] + 1
        if other.in_quant and other.kind == "unknown" and cursor.kind == "tensor":
            return f"`graph.quant` has an entry for `{name}` already, on line {line}"
        if other.kind == "argument" and referent(other) == referent(cursor._replace(name=name)):
            return f"a call of `{other.owner}` has an argument `{name}` already, on line {line}"
        if other.kind in _VALUES and _is_in_scope(other) and resolver.fragment_at(other.statement) in scopes:
            article = "an" if other.kind == "iterator" else "a"
            return f"there is {article} {other.kind} `{name}` already, on line {line}"
    return None


def _is_in_scope(cursor: Cursor) -> bool:
    """Whether it is looked up among the names of the block where it stands."""
    return not cursor.in_quant and cursor.kind != "argument" and cursor.written != "string"
