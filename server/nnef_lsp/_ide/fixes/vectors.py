"""Lines a tensor up with the axes that its author meant: a `[C]` vector becomes `[1, C]`."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice

from nnef_lsp._analysis import Analysis, Diagnostic
from nnef_lsp._analysis.replay import calls_in, scopes_of
from nnef_lsp._dims import UNKNOWN, show_shape
from nnef_lsp._ide.arguments import written_arguments
from nnef_lsp._ide.cursor import Cursor, Resolver
from nnef_lsp._ide.edits import Edit, lines_above, node_span
from nnef_lsp._ide.fixes.proposal import Proposal
from nnef_lsp._ide.navigation import occurrences
from nnef_lsp._ide.trials import Draft
from nnef_lsp._ide.writing import fresh_name
from nnef_lsp._ops.broadcasting import MISALIGNED
from nnef_lsp._ops.values import Shape, Tensor, Value
from nnef_lsp._syntax.tree import Literal

_MOST_TRIED = 4


def realign(draft: Draft, diagnostic: Diagnostic) -> Iterator[Proposal]:
    analysis = draft.analysis
    names = Resolver(analysis).names_in(draft.index_of(diagnostic))
    read = (each for each in names if each.written == "code" and not each.defines)
    shapes = {each: shape for each in read if (shape := _shape_of(analysis, each))}
    for cursor, wanted in islice(_realignments(draft, diagnostic, shapes), _MOST_TRIED):
        alike = [each for each in shapes if shapes[each] == shapes[cursor]]
        # `batch_normalization` takes four vectors, and mending one only moves the fault to the next.
        groups = [alike, [cursor]] if 1 < len(alike) <= _MOST_TRIED else [[cursor]]
        for cursors in groups:
            yield _rearranged(draft, cursors, shapes[cursor], wanted)
            yield from _redeclared(analysis, cursors, wanted)


def _realignments(draft: Draft, diagnostic: Diagnostic, shapes: dict[Cursor, Shape]) -> Iterator[tuple[Cursor, Shape]]:
    """Each tensor that may be lined up wrongly, with a shape that its author may have meant."""
    rank = max(map(len, shapes.values()), default=0)
    read = list(shapes)
    is_misaligned = diagnostic.cause == MISALIGNED
    calls = draft.document.statements[draft.index_of(diagnostic)].form.calls
    # At the call of a fragment, the fault may lie with any argument, and the body may change its shape first.
    may_be_any = diagnostic.condition is None and not calls.isdisjoint(draft.analysis.definitions.fragments)
    if not (is_misaligned or may_be_any):
        return
    underlined = [each for each in read if is_misaligned and diagnostic.start <= each.start < diagnostic.end]
    for cursor in underlined or read:
        shape = shapes[cursor]
        proper = [extent for extent in shape if extent != 1]
        wanted = [(1, *proper)] if len(proper) == 1 else []
        wanted.append((1,) * (rank - len(shape)) + shape)
        yield from ((cursor, each) for each in dict.fromkeys(wanted) if each != shape)


def _shape_of(analysis: Analysis, cursor: Cursor) -> Shape | None:
    value: Value | None = None
    if cursor.kind == "tensor":
        value = analysis.tensor(cursor.name, cursor.statement)
    elif cursor.kind in ("local", "parameter", "result") and cursor.owner:
        value = next((scope.get(cursor.name) for scope in scopes_of(analysis, cursor.owner)), None)
    return value.shape if isinstance(value, Tensor) and UNKNOWN not in (value.shape or ()) else None


def _listed(cursors: list[Cursor]) -> str:
    return ", ".join(dict.fromkeys(f"`{cursor.name}`" for cursor in cursors))


def _rearranged(draft: Draft, cursors: list[Cursor], shape: Shape, wanted: Shape) -> Proposal:
    added = len(wanted) - len(shape)
    if added > 0 and wanted[added:] == shape:
        operation, attribute = "unsqueeze", f"axes = {list(range(added))}"
    else:
        operation, attribute = "reshape", "shape = [1, -1]"
    names: dict[str, str] = {}
    lines = []
    for cursor in {each.name: each for each in cursors}.values():
        name = names[cursor.name] = fresh_name(draft.analysis, f"{cursor.name}_aligned", names.values())
        lines.append(f"{name} = {operation}({draft.document.text[cursor.start : cursor.end]}, {attribute});")
    edits = [Edit(cursor.start, cursor.end, names[cursor.name]) for cursor in cursors]
    title = f"{operation.capitalize()} {_listed(cursors)} to `{show_shape(wanted)}`"
    return Proposal(title, [lines_above(draft.document, cursors[0].statement, lines), *edits])


def _redeclared(analysis: Analysis, cursors: list[Cursor], wanted: Shape) -> Iterator[Proposal]:
    """Changes the declared shape of weights that nothing else reads. With a tensor file, the trial rejects this."""
    spans = [_declared_shape(analysis, cursor) for cursor in cursors]
    if all(spans) and all(isinstance(extent, int) for extent in wanted):
        edits = [Edit(*span, show_shape(wanted)) for span in spans if span]
        yield Proposal(f"Declare {_listed(cursors)} as `{show_shape(wanted)}`", edits)


def _declared_shape(analysis: Analysis, cursor: Cursor) -> tuple[int, int] | None:
    index = cursor.definition if cursor.kind == "tensor" else None
    if index is None or analysis.document.statements[index].form.calls not in ({"variable"}, {"constant"}):
        return None
    if sum(not each.defines and not each.in_quant for each in occurrences(analysis, cursor)) > 1:
        return None
    shapes = (written_arguments(analysis, info.node).get("shape") for info in calls_in(analysis, index))
    return next((node_span(analysis.document, index, node) for node in shapes if isinstance(node, Literal)), None)
