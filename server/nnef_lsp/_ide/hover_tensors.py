"""Hover on a tensor of the graph, on a name inside a fragment, and on a label."""

from __future__ import annotations

from collections.abc import Mapping

from nnef_lsp._analysis import ANY, Analysis, label_of, origins
from nnef_lsp._analysis.replay import local_types, scopes_of
from nnef_lsp._dims import UNKNOWN, Dim, evaluate, show, show_shape
from nnef_lsp._ide.cursor import Cursor
from nnef_lsp._ide.fragments import has_fixed_ranks
from nnef_lsp._ide.glossary import documented
from nnef_lsp._ide.hover_values import Statistics, StoredValues, of_run, of_stored
from nnef_lsp._ide.markdown import block, bullets, code, escaped, paragraphs, prose
from nnef_lsp._ide.wording import brief_type, items_text, measure, parameter_text, sizes_text, tensor_text, value_text
from nnef_lsp._insight.activations import tensor_bytes
from nnef_lsp._ops.values import UNKNOWN_TENSOR, Tensor, Value
from nnef_lsp._syntax.literals import spell_name
from nnef_lsp._syntax.quant import quantised_name
from nnef_lsp._syntax.tree import Assignment, Call, QuantEntry
from nnef_lsp._wording import byte_size, shortened

_MOST_FILES = 3


def of_tensor(analysis: Analysis, cursor: Cursor, run: Mapping[str, Statistics], stored: StoredValues | None) -> str:
    name, index = cursor.name, cursor.definition
    if index is None:
        return paragraphs(block(f"{spell_name(name)}: tensor"), "No statement of the graph assigns it.")
    tensor = analysis.assigned(index).get(name, UNKNOWN_TENSOR)
    # A run reports one tensor for a name, and tract lets a name be assigned again.
    statistics = run.get(name) if index == analysis.definition(name) else None
    items = items_text(tensor)
    facts = [
        items and f"Value: {code(items)}",
        _at_sample_sizes(analysis, tensor),
        _making(analysis, index, name, tensor),
        *(of_file(analysis, label, stored) for label in _labels(analysis, index)),
        None if cursor.in_quant else _quantisation(analysis, name),
        of_run(statistics) if statistics else None,
    ]
    heading = f"{spell_name(name)}: {tensor_text(tensor)}"
    unknown = "Its shape is unknown." if tensor.shape is None else None
    return paragraphs(block(heading), unknown, *facts, _origins(analysis, index, name, tensor))


def _at_sample_sizes(analysis: Analysis, tensor: Tensor) -> str | None:
    sizes = sizes_text(tensor.shape or (), analysis.samples, analysis.symbols)
    if not sizes or tensor.shape is None:
        return None
    numbers = [evaluate(extent, analysis.samples) for extent in tensor.shape]
    shape = [extent if number is None else number for extent, number in zip(tensor.shape, numbers, strict=True)]
    return f"At the sample sizes {code(sizes)}: {code(show_shape(shape))}"


def cost_text(analysis: Analysis, dim: Dim, noun: str, *, in_bytes: bool = False) -> str | None:
    text = measure(dim, analysis.samples, noun, in_bytes=in_bytes) if dim != 0 else None
    return text and escaped(text)


def _making(analysis: Analysis, index: int, name: str, tensor: Tensor) -> str:
    role = "Output, from" if name in analysis.outputs else "From"
    parts = [
        f"{role} {_place(analysis, index)}",
        cost_text(analysis, tensor_bytes(tensor), "", in_bytes=True),
        cost_text(analysis, analysis.outcome(index).macs, "multiply-adds"),
    ]
    return " · ".join(filter(None, parts))


def _place(analysis: Analysis, index: int) -> str:
    tree = analysis.document.statements[index].form.tree
    line = f"line {analysis.document.line_number(index)}"
    if isinstance(tree, Assignment) and isinstance(tree.value, Call):
        return f"{code(tree.value.name.text)} on {line}"
    return line


def _origins(analysis: Analysis, index: int, name: str, tensor: Tensor) -> str | None:
    """Nothing for a tensor that takes no extent over from another."""
    shape = tensor.shape or ()
    axes_by_origin: dict[tuple[int, str] | None, list[int]] = {}
    known = [axis for axis, extent in enumerate(shape) if extent is not UNKNOWN]
    for axis, found in zip(known, origins(analysis, name, index + 1, known), strict=True):
        axes_by_origin.setdefault(found, []).append(axis)
    if all(found == (index, name) for found in axes_by_origin):
        return None
    lines = []
    for found, axes in axes_by_origin.items():
        extents = ", ".join(code(shortened(show(shape[axis]), 40)) for axis in axes)
        where = "far above" if found is None else f"{code(found[1])}, {_place(analysis, found[0])}"
        where = "its own statement" if found == (index, name) else where
        lines.append(f"{'axes' if axes[1:] else 'axis'} {', '.join(map(str, axes))} ({extents}): {where}")
    return paragraphs("Where each extent was last changed:", bullets(lines))


def _labels(analysis: Analysis, index: int) -> list[str]:
    statement = analysis.document.statements[index]
    return [label_of(statement, variable) for variable in analysis.outcome(index).variables[:_MOST_FILES]]


def of_file(analysis: Analysis, label: str, stored: StoredValues | None) -> str | None:
    inventory = analysis.inventory
    file = inventory.tensor(label) if inventory else None
    if file is None:
        return f"The label {code(label)} has no tensor file." if inventory and inventory.has_tensors else None
    if file.header is None:
        return prose(str(file.problem))
    content = f"{code(show_shape(file.header.shape))} of {file.header.describe_items()}"
    values = of_stored(file.header, stored(label)) if stored else None
    return paragraphs(f"File {code(file.name)}: {content}, {byte_size(file.header.length)}", values)


def _quantisation(analysis: Analysis, name: str) -> str | None:
    for statement in analysis.quant.statements if analysis.quant else ():
        tree = statement.form.tree
        if isinstance(tree, QuantEntry) and quantised_name(statement) == name:
            start, end = statement.span(tree.call)
            return f"Quantised by {code(shortened(statement.text[start:end]))}"
    return None


def of_local(analysis: Analysis, cursor: Cursor) -> str | None:
    name, owner = cursor.name, cursor.owner or ""
    fragment = analysis.definitions.fragments.get(owner)
    if fragment is None:
        return block(spell_name(name))
    signature = fragment.signature
    declared = next((each for each in (*signature.parameters, *signature.results) if each.name == name), None)
    values = list(dict.fromkeys(filter(None, (local_text(scope.get(name)) for scope in scopes_of(analysis, owner)))))
    if declared:
        heading = parameter_text(declared)
    else:
        known = local_types(analysis, owner).get(name, ANY)
        heading = spell_name(name) + ("" if known == ANY else f": {known}")
    if _is_assigned_again(analysis, cursor):
        values = []
    source = "Under the contract" if has_fixed_ranks(fragment) else "At its calls"
    return paragraphs(
        block(heading),
        f"A {cursor.kind} of {code(owner)}. {documented(fragment, declared.doc) if declared else ''}".strip(),
        f"{source}: {code(values[0])}" if len(values) == 1 else None,
        paragraphs(f"{source}:", bullets(list(map(code, values)))) if len(values) > 1 else None,
    )


def _is_assigned_again(analysis: Analysis, cursor: Cursor) -> bool:
    """A scope holds only the last value of a name."""
    holder = None if cursor.definition is None else analysis.outline.block_at(cursor.definition)
    if holder is None or cursor.definition is None or (cursor.kind == "result" and cursor.definition == holder.header):
        return False
    later = analysis.document.statements[cursor.definition + 1 : holder.body.stop]
    return any(cursor.name in statement.assigned_names for statement in later)


def local_text(value: Value | None) -> str | None:
    """None where nothing is known."""
    if value is None or value is UNKNOWN or (isinstance(value, Tensor) and value.shape is None):
        return None
    items = items_text(value) if isinstance(value, Tensor) else None
    if items and isinstance(value, Tensor) and value.shape == ():
        return items
    element_type = brief_type(value) if isinstance(value, Tensor) else ""
    return shortened(element_type + value_text(value) + (f" holding {items}" if items else ""))
