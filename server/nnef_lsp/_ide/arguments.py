"""The arguments of a call, as they are written."""

from __future__ import annotations

from nnef_lsp._analysis import Analysis, Spot, bind
from nnef_lsp._analysis.replay import TracedCall
from nnef_lsp._dims import UNKNOWN
from nnef_lsp._ops.values import Tensor, Value
from nnef_lsp._syntax.document import Document
from nnef_lsp._syntax.tree import Array, Assignment, Call, Expression, Literal, Node, unwrapped


def written_arguments(analysis: Analysis, call: Node) -> dict[str, Expression]:
    """The argument nodes of a call by parameter name. It is empty for an operator or an unknown callee."""
    if not isinstance(call, Call) or (callee := analysis.definitions.callee(call.name.text)) is None:
        return {}
    pairs = zip(callee.signature.parameters, bind(call, callee, analysis.dialect).arguments, strict=True)
    return {parameter.name: argument.value for parameter, argument in pairs if argument}


def input_shape_node(analysis: Analysis, index: int) -> Expression | None:
    """The `shape` argument, if the statement defines an input of the graph."""
    tree = analysis.document.statements[index].form.tree if index in analysis.body else None
    call = unwrapped(tree.value) if isinstance(tree, Assignment) else None
    if not isinstance(call, Call) or not analysis.definitions.makes_input(call.name.text):
        return None
    return written_arguments(analysis, call).get("shape")


def item_span(document: Document, index: int, array: Literal | Array, position: int) -> tuple[int, int]:
    """The absolute span of one item of an array."""
    spot = Spot(array.items[position]) if isinstance(array, Array) else Spot(array, (position,))
    start, end = spot.span(document.statements[index])
    return document.start(index) + start, document.start(index) + end


def plain_argument(info: TracedCall, parameter: str) -> Value:
    """An argument as numbers and arrays. In tract's dialect these may have become a tensor whose items are known."""
    value = info.arguments.get(parameter)
    return UNKNOWN if value is None else _plain(value)


def _plain(value: Value) -> Value:
    if isinstance(value, Tensor) and value.items is not None:
        return value.items[0] if value.shape == () else value.items
    return tuple(map(_plain, value)) if type(value) is tuple else value
