"""Lines a tensor up with the axes that its author meant: a `[C]` vector becomes `[1, C]`."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice

from nnef_lsp._analysis.diagnostics import Diagnostic
from nnef_lsp._analysis.inspection import calls_in, scopes_of
from nnef_lsp._analysis.result import Analysis
from nnef_lsp._dims import UNKNOWN, show_shape
from nnef_lsp._ide.cursor import Cursor, Resolver
from nnef_lsp._ide.edits import Edit, lines_above, node_span
from nnef_lsp._ide.fixes.proposal import Proposal
from nnef_lsp._ide.navigation import occurrences
from nnef_lsp._ide.trials import Draft
from nnef_lsp._ide.writing import fresh_name
from nnef_lsp._ops.values import Shape, Tensor
from nnef_lsp._syntax.tree import Call, Literal

_MOST_TRIED = 4


def realign(draft: Draft, diagnostic: Diagnostic) -> Iterator[Proposal]:
    for cursor, shape, wanted in islice(_realignments(draft, diagnostic), _MOST_TRIED):
        yield _rearranged(draft, cursor, shape, wanted)
        yield from _redeclared(draft.analysis, cursor, wanted)


def _realignments(draft: Draft, diagnostic: Diagnostic) -> Iterator[tuple[Cursor, Shape, Shape]]:
    analysis, index = draft.analysis, draft.index_of(diagnostic)
    names = [each for each in Resolver(analysis).names_in(index) if each.written == "code" and not each.defines]
    shapes = {each: shape for each in names if (shape := _shape_of(analysis, each))}
    is_explained = "line up at their first axis" in diagnostic.help
    # At the call of a fragment, the fault may lie with any argument.
    suspects = [each for each in shapes if diagnostic.start <= each.start < diagnostic.end] if is_explained else []
    calls_fragment = not analysis.document.statements[index].form.calls.isdisjoint(analysis.definitions.fragments)
    ranks = sorted({len(shape) for shape in shapes.values()}, reverse=True)
    for cursor in suspects or (shapes if is_explained or (calls_fragment and diagnostic.condition is None) else ()):
        shape = shapes[cursor]
        proper = [extent for extent in shape if extent != 1]
        wanted = [(1, *proper)] if len(proper) == 1 else []
        wanted += [(1,) * (rank - len(shape)) + shape for rank in ranks[:1]]
        yield from ((cursor, shape, each) for each in dict.fromkeys(wanted) if each != shape)


def _shape_of(analysis: Analysis, cursor: Cursor) -> Shape | None:
    value = None
    if cursor.kind == "tensor":
        value = analysis.tensor(cursor.name, cursor.statement)
    elif cursor.kind in ("local", "parameter", "result") and cursor.owner:
        value = next((scope.get(cursor.name) for scope in scopes_of(analysis, cursor.owner)), None)
    return value.shape if isinstance(value, Tensor) and UNKNOWN not in (value.shape or ()) else None


def _rearranged(draft: Draft, cursor: Cursor, shape: Shape, wanted: Shape) -> Proposal:
    written = draft.document.text[cursor.start : cursor.end]
    added = len(wanted) - len(shape)
    if added > 0 and wanted[added:] == shape:
        verb, call = "Unsqueeze", f"unsqueeze({written}, axes = {list(range(added))})"
    else:
        verb, call = "Reshape", f"reshape({written}, shape = [1, -1])"
    name = fresh_name(draft.analysis, f"{cursor.name}_aligned")
    edits = [lines_above(draft.document, cursor.statement, [f"{name} = {call};"]), Edit(cursor.start, cursor.end, name)]
    return Proposal(f"{verb} `{cursor.name}` to `{show_shape(wanted)}`", edits)


def _redeclared(analysis: Analysis, cursor: Cursor, wanted: Shape) -> Iterator[Proposal]:
    """For a weight that nothing else reads. Its tensor file, if there is one, fails the trial."""
    if cursor.kind != "tensor" or cursor.definition is None or not all(isinstance(extent, int) for extent in wanted):
        return
    if analysis.document.statements[cursor.definition].form.calls not in ({"variable"}, {"constant"}):
        return
    if sum(not each.defines and not each.in_quant for each in occurrences(analysis, cursor)) > 1:
        return
    for info in calls_in(analysis, cursor.definition):
        for argument in info.node.arguments if isinstance(info.node, Call) else ():
            if argument.name and argument.name.text == "shape" and isinstance(argument.value, Literal):
                edit = Edit(*node_span(analysis.document, cursor.definition, argument.value), show_shape(wanted))
                yield Proposal(f"Declare `{cursor.name}` as `{show_shape(wanted)}`", [edit])
