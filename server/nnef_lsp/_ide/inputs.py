"""The text of an input's shape."""

from __future__ import annotations

from nnef_lsp._analysis.binding import bind
from nnef_lsp._analysis.plans import unwrapped
from nnef_lsp._analysis.result import Analysis
from nnef_lsp._syntax.tree import Assignment, Call, Expression


def written_shape(analysis: Analysis, index: int) -> Expression | None:
    """The `shape` argument, if the statement defines an input of the graph."""
    tree = analysis.document.statements[index].form.tree if index in analysis.body else None
    call = unwrapped(tree.value) if isinstance(tree, Assignment) else None
    if not isinstance(call, Call) or call.name.text not in analysis.dialect.input_operations:
        return None
    callee = analysis.definitions.callee(call.name.text)
    if callee is None:
        return None
    pairs = zip(callee.signature.parameters, bind(call, callee, analysis.dialect).arguments, strict=True)
    return next((argument.value for parameter, argument in pairs if argument and parameter.name == "shape"), None)
