"""Makes an input's batch, or its batch and spatial sizes, symbolic."""

from __future__ import annotations

from collections.abc import Iterator

from nnef_lsp._analysis import Analysis
from nnef_lsp._dims import show, symbol
from nnef_lsp._ide.arguments import input_shape_node, item_span
from nnef_lsp._ide.edits import Edit, trailing_comment
from nnef_lsp._ide.navigation import named
from nnef_lsp._ide.writing import add_extensions
from nnef_lsp._ops.values import Shape
from nnef_lsp._syntax.comments import ShapeComment, directives
from nnef_lsp._syntax.tree import Array, Literal

_SPATIAL_NAMES = {3: "L", 4: "HW", 5: "DHW"}


def make_symbolic(analysis: Analysis, index: int) -> Iterator[tuple[str, list[Edit]]]:
    """Rewrites for the input that a statement defines. They are not tried, since new faults are the point of them."""
    node = input_shape_node(analysis, index)
    if not isinstance(node, Literal | Array) or len(assigned := analysis.assigned(index)) != 1:
        return
    ((name, tensor),) = assigned.items()
    shape = tensor.shape
    if not shape or name in analysis.settings.shapes or (isinstance(node, Array) and len(node.items) != len(shape)):
        return
    letters = {0: "N", **dict(enumerate(_SPATIAL_NAMES.get(len(shape), ""), 2))}
    fixed = [axis for axis in letters if _is_fixed(analysis, index, node, shape, axis)]
    names = {axis: _name_for(analysis, letters[axis], axis, shape) for axis in fixed}
    write = _in_code if analysis.dialect.has_symbols_in_code else _in_comment
    if 0 in names:
        yield f"Make the batch of `{name}` symbolic", write(analysis, index, node, shape, {0: names[0]})
    if names.keys() - {0}:
        what = "batch and spatial sizes" if 0 in names else "spatial sizes"
        yield f"Make the {what} of `{name}` symbolic", write(analysis, index, node, shape, names)


def _comment(analysis: Analysis, index: int) -> ShapeComment | None:
    found = directives(analysis.document.statements[index])
    return next((each for each in found if isinstance(each, ShapeComment) and each.trailing), None)


def _is_fixed(analysis: Analysis, index: int, node: Literal | Array, shape: Shape, axis: int) -> bool:
    """Whether the text writes an extent as a number. The shape cannot tell, since settings may bind a symbol."""
    comment = _comment(analysis, index)
    if comment and (len(comment.extents) != len(shape) or comment.extents[axis].op not in ("_", "int")):
        return False
    return isinstance(shape[axis], int) and (isinstance(node, Literal) or isinstance(node.items[axis], Literal))


def _name_for(analysis: Analysis, letter: str, axis: int, shape: Shape) -> str:
    """The symbol that another input has on this axis if it fits here, or else a name that is free."""
    for index in analysis.inputs.values():
        for other in analysis.assigned(index).values():
            name = show(other.shape[axis]) if other.shape and axis < len(other.shape) else ""
            is_alike = axis == 0 or len(other.shape or ()) == len(shape)
            # A symbol in code has no sample size to compare, so only the batch is taken to be shared.
            fits = axis == 0 if analysis.dialect.has_symbols_in_code else analysis.samples.get(name) == shape[axis]
            if name in analysis.symbols and is_alike and fits and symbol(name) in (other.shape or ()):
                return name
    name, number = letter, 1
    while name in analysis.all_symbols or any(
        each.kind != "argument" and not each.owner for each in named(analysis, name)
    ):
        number += 1
        name = f"{letter}{number}"
    return name


def _in_comment(
    analysis: Analysis, index: int, node: Literal | Array, shape: Shape, names: dict[int, str]
) -> list[Edit]:
    if _comment(analysis, index):
        return _update_comment(analysis, index, names)
    written = [str(extent) if isinstance(extent, int) else "_" for extent in shape]
    extents = ", ".join(names.get(axis, text) for axis, text in enumerate(written))
    return [trailing_comment(analysis.document, index, f"#: [{extents}]")]


def _update_comment(analysis: Analysis, index: int, names: dict[int, str]) -> list[Edit]:
    comment, base = _comment(analysis, index), analysis.document.start(index)
    extents = enumerate(comment.extents if comment else ())
    return [Edit(base + each.start, base + each.end, names[axis]) for axis, each in extents if axis in names]


def _in_code(analysis: Analysis, index: int, node: Literal | Array, shape: Shape, names: dict[int, str]) -> list[Edit]:
    new = [f"tract_symbol {name}" for name in names.values() if name not in analysis.definitions.symbols]
    edits = [add_extensions(analysis, new)] if new else []
    edits += [Edit(*item_span(analysis.document, index, node, axis), name) for axis, name in names.items()]
    return edits + _update_comment(analysis, index, names)
