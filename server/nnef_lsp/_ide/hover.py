"""Hover: says what the thing under the cursor is, and what it means in this place."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from nnef_lsp._analysis import Analysis
from nnef_lsp._codes import all_codes
from nnef_lsp._dims import show, symbols_of
from nnef_lsp._ide import glossary, hover_calls, hover_tensors
from nnef_lsp._ide.block_map import is_shown, known_block_map
from nnef_lsp._ide.cursor import Cursor, at
from nnef_lsp._ide.hover_values import Statistics, StoredValues
from nnef_lsp._ide.markdown import block, bullets, code, paragraphs
from nnef_lsp._ide.receptive_fields import receptive_field
from nnef_lsp._ide.wording import tensor_text
from nnef_lsp._syntax.literals import spell_name
from nnef_lsp._wording import shortened

_MOST_LISTED = 12


class Hover(NamedTuple):
    """The text of a hover, and the span that it is about."""

    start: int
    end: int
    markdown: str


def hover(
    analysis: Analysis,
    offset: int,
    in_quant: bool = False,
    run: Mapping[str, Statistics] | None = None,
    stored: StoredValues | None = None,
) -> Hover | None:
    """`run` has the statistics of each tensor from a run of this very text, and `stored` those of the weights."""
    cursor = at(analysis, offset, in_quant)
    if cursor is None:
        found = None if in_quant else hover_calls.of_operator_or_value(analysis, offset)
        return Hover(*found) if found else None
    text = _of(analysis, cursor, run or {}, stored)
    if text and (index := _statement_of(analysis, cursor)) is not None:
        field = receptive_field(analysis, index, cursor.name) if cursor.kind == "tensor" else None
        text = paragraphs(text, field, _block_of(analysis, index))
    return Hover(cursor.start, cursor.end, text) if text else None


def _statement_of(analysis: Analysis, cursor: Cursor) -> int | None:
    """The statement of the graph whose block a hover names: the one that makes the tensor, or has the operation."""
    if cursor.kind == "tensor":
        return cursor.definition
    if cursor.kind in ("operation", "fragment") and not cursor.in_quant:
        index = analysis.document.index_at(cursor.start)
        return index if index in analysis.body else None
    return None


def _block_of(analysis: Analysis, index: int) -> str | None:
    """None until the blocks of this version are known: a hover does not wait for the lowered graph."""
    known = known_block_map(analysis)
    innermost = known.tree.innermost(index) if known and known.tree else None
    module = innermost
    while module and module.kind != "module":
        module = module.parent
    if module:
        return f"In the module {code(shortened(module.name))}"
    if innermost and innermost.kind == "structure" and is_shown(analysis, innermost):
        return f"In the block {code((innermost.parent or innermost).name)}"
    return None


def _of(analysis: Analysis, cursor: Cursor, run: Mapping[str, Statistics], stored: StoredValues | None) -> str | None:
    match cursor.kind:
        case "tensor":
            return hover_tensors.of_tensor(analysis, cursor, run, stored)
        case "local" | "parameter" | "result":
            return hover_tensors.of_local(analysis, cursor)
        case "operation" | "fragment":
            return hover_calls.of_callee(analysis, cursor)
        case "argument":
            return hover_calls.of_argument(analysis, cursor)
        case "label":
            return hover_tensors.of_file(analysis, cursor.name, stored) or hover_calls.of_label(analysis, cursor)
        case "symbol":
            return _of_symbol(analysis, cursor)
        case "graph":
            return _of_graph(analysis, cursor.name)
        case "registry":
            return _of_registry(cursor.name)
        case "iterator":
            return paragraphs(block(spell_name(cursor.name)), "Takes each item of its array in turn.")
        case "code":
            found = all_codes().get(cursor.name)
            return found and paragraphs(f"{code(found.name)} ({found.severity})", found.why)
    words = {"builtin": glossary.BUILTINS, "type": glossary.TYPES, "extension": glossary.EXTENSIONS}
    return words.get(cursor.kind, {}).get(cursor.name)


def _of_symbol(analysis: Analysis, cursor: Cursor) -> str:
    name = cursor.name
    if cursor.owner:
        return paragraphs(block(name), f"A symbol of the contract of {code(cursor.owner)}. Each call gives it a value.")
    if name in analysis.settings.sizes:
        return paragraphs(block(f"{name} = {analysis.settings.sizes[name]}"), "A symbol that the settings bind.")
    facts = [f"Sample size: {analysis.samples[name]}"] if name in analysis.samples else []
    axes = [
        f"axis {axis} of {code(input_name)}"
        for input_name, index in analysis.inputs.items()
        for axis, extent in enumerate(analysis.assigned(index)[input_name].shape or ())
        if name in symbols_of(extent)
    ]
    if axes:
        more = f" and {len(axes) - 3} more" if len(axes) > 3 else ""
        facts.append(f"In {', '.join(axes[:3])}{more}")
    needed = [each for each in analysis.requires if name in symbols_of(each.condition)]
    for condition, statements in needed[:_MOST_LISTED]:
        lines = [str(analysis.document.line_number(index)) for index in statements[:4]]
        if len(statements) > len(lines):
            lines.append("…")
        where = f"{'lines' if len(lines) > 1 else 'line'} {', '.join(lines)}"
        facts.append(f"Needs {code(show(condition))}{f' ({where})' if lines else ''}")
    meaning = f"A symbol: a size that is not fixed, and at least {analysis.dialect.least_size}."
    return paragraphs(block(name), meaning, bullets(facts))


def _of_graph(analysis: Analysis, name: str) -> str:
    lines = [f"graph {spell_name(name)}"]
    for title, names in (("inputs", tuple(analysis.inputs)), ("outputs", analysis.outputs)):
        tensors = [(each, analysis.tensor(each)) for each in names[:_MOST_LISTED]]
        lines.append(f"# {title}")
        lines += [f"{spell_name(each)}: {tensor_text(tensor) if tensor else '?'}" for each, tensor in tensors]
        if len(names) > _MOST_LISTED:
            lines.append(f"# and {len(names) - _MOST_LISTED} more")
    return paragraphs(block("\n".join(lines)), f"{len(analysis.body):,} statements, read as {analysis.dialect.title}.")


def _of_registry(registry: str) -> str | None:
    names = glossary.operations_by_registry().get(registry, [])
    listed = ", ".join(map(code, names[:_MOST_LISTED])) + (", …" if len(names) > _MOST_LISTED else "")
    return f"A registry of tract's, with {len(names)} known operations: {listed}" if names else None
