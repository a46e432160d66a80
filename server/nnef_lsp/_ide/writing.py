"""New text that several fixes and refactorings write: names, extensions and formulas."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable
from itertools import count

from nnef_lsp._analysis import Analysis
from nnef_lsp._dims import Dim, show, symbols_of
from nnef_lsp._ide.edits import Edit, lines_at_top, lines_below
from nnef_lsp._syntax.tree import KEYWORDS


def fresh_name(analysis: Analysis, wanted: str, taken: Collection[str] = ()) -> str:
    """A plain identifier like `wanted` that is no word of the file."""
    stem = re.sub(r"\W", "_", wanted, flags=re.ASCII)
    if re.match(r"\d", stem) or analysis.dialect.reserved_prefix(stem):
        stem = f"_{stem}"
    for number in count(1):
        name = stem if number == 1 else f"{stem}{number}"
        is_used = name in taken or name in KEYWORDS or name in analysis.all_symbols
        if not is_used and not re.search(rf"{name}(?!\w)(?<!\w{name})", analysis.document.text):
            return name
    raise AssertionError("the numbers never end")


def add_extensions(analysis: Analysis, extensions: Iterable[str]) -> Edit:
    """Adds lines below the last of their kind. A symbol has to be declared before any assertion names it."""
    document, outline = analysis.document, analysis.outline
    lines = [f"extension {extension};" for extension in extensions]
    first_block = min((block.header for block in (*outline.fragments, outline.graph) if block), default=None)
    above = [index for index in outline.extensions if first_block is None or index < first_block]
    kinds = {index: next(iter(document.statements[index].slots), "") for index in above}
    same = [index for index in above if lines[0].startswith(f"extension {kinds[index]} ")]
    first_assertion = min(
        (index for index in above if kinds[index] == "tract_assert"), default=len(document.statements)
    )
    places = [index for index in same if index < first_assertion] or [
        index for index in above if index < first_assertion
    ]
    anchor = max(places, default=outline.version)
    return lines_at_top(document, lines) if anchor is None else lines_below(document, anchor, lines)


def as_code(analysis: Analysis, extent: Dim, reader: int) -> str | None:
    """A formula as an expression, if a statement can read its symbols and the dialect has its operators."""
    names = symbols_of(extent)
    if not all(name in analysis.definitions.symbols and name.isidentifier() for name in names):
        return None
    if reader not in analysis.body or any(analysis.definition(name, reader) is not None for name in names):
        return None
    text = show(extent)
    # `min` and `max` are operations on tensors, so they give an attribute only where a tensor can stand for one.
    lacking = r"\?|\*\*|%|(?:^|\()-" + ("" if analysis.dialect.arrays_are_tensors else r"|min\(|max\(")
    return None if re.search(lacking, text) else text.replace("//", "/")
