"""Where an extent was last changed, found by walking back through the statements of a graph or of a fragment."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import TYPE_CHECKING

from nnef_lsp._analysis.definitions.contracts import shape_of
from nnef_lsp._analysis.definitions.form_facts import plan_of
from nnef_lsp._analysis.diagnostics import Extent, Finding, Placed
from nnef_lsp._dims import UNKNOWN, Dim, Poly, show
from nnef_lsp._ops.effect import Place
from nnef_lsp._ops.values import Shape, Value
from nnef_lsp._syntax.statement import Statement
from nnef_lsp._syntax.tree import Name

if TYPE_CHECKING:
    from nnef_lsp._analysis.analysis import Analysis
    from nnef_lsp._analysis.definitions.fragments import Fragment
    from nnef_lsp._analysis.evaluate.frames import Site

_LONGEST_WALK = 100
_MOST_SIDES = 4
_MOVE_AXES = frozenset({"transpose", "reshape", "squeeze", "unsqueeze", "stack", "unstack"})
_SET_THEIR_CHANNELS = frozenset({"conv", "deconv", "separable_conv", "separable_deconv", "linear"})


def origin(analysis: Analysis, name: str, reader: int | None, axis: int) -> tuple[int, str] | None:
    """The statement, and the name that it assigns. None if the extent is unknown, or comes from very far back."""
    graph, index = analysis.graph, analysis.definition(name, reader)
    for _ in range(_LONGEST_WALK):
        shape = None if index is None else shape_of(graph.value(name, index + 1))
        if index is None or shape is None or axis >= len(shape) or shape[axis] is UNKNOWN:
            return None
        source = _source(analysis.document.statements[index], partial(graph.value, reader=index), shape, axis)
        if source is None:
            return index, name
        name, axis = source
        index = analysis.definition(name, index)
    return None


def origins_in_graph(analysis: Analysis, index: int, finding: Finding) -> Iterator[Placed]:
    """Where each side of a mismatch was last changed."""
    statements = analysis.document.statements
    for name, side in _named_sides(Placed(statements[index], finding)):
        if found := origin(analysis, name, index, side.axis):
            yield _comes_from(statements[found[0]], finding, name, side)


def traced_in_body(
    fragment: Fragment, names: Mapping[str, Value], placed: Placed, site: Site | None = None
) -> tuple[tuple[Extent, ...], tuple[Placed, ...]]:
    """For a mismatch in a body: the sides that come from the call's arguments, and where the others were changed."""
    body = fragment.body or ()
    sides, places = [], []
    for name, side in _named_sides(placed):
        statement, source, axis = _walk_body(body[: body.index(placed.statement)], names, name, side.axis)
        if statement is not None:
            places.append(_comes_from(statement, placed.finding, name, side))
        elif site and (spot := site.spot(Place(source))):
            sides.append(Extent(spot, axis, side.extent))
    return tuple(sides), tuple(places)


def _walk_body(
    above: tuple[Statement, ...], names: Mapping[str, Value], name: str, axis: int
) -> tuple[Statement | None, str, int]:
    """The statement that last changed an extent, or else None and the parameter and axis that it is from."""
    for statement in reversed(above):
        if any(statement.slots[slot] == name for slot in statement.form.targets):
            shape = shape_of(names.get(name))
            source = _source(statement, names.get, shape, axis) if shape and axis < len(shape) else None
            if source is None:
                return statement, name, axis
            name, axis = source
    return None, name, axis


def _named_sides(placed: Placed) -> Iterator[tuple[str, Extent]]:
    for side in placed.finding.sides[:_MOST_SIDES]:
        if isinstance(side.tensor.node, Name) and not side.tensor.path:
            yield placed.statement.slots[side.tensor.node.slot], side


def _comes_from(statement: Statement, finding: Finding, name: str, side: Extent) -> Placed:
    message = f"the {show(side.extent)} on axis {side.axis} of `{{0}}` comes from here"
    return Placed(statement, Finding(finding.code, message, None, (name,)))


def _source(statement: Statement, value_of: Callable[[str], Value], shape: Shape, axis: int) -> tuple[str, int] | None:
    """The operand, and its axis, that a statement passes this extent on from."""
    operation = plan_of(statement.form).operation
    if operation in _SET_THEIR_CHANNELS and axis == (len(shape) - 1 if operation == "linear" else 1):
        return None
    names = [statement.slots[slot] for slot in statement.form.reads]
    for name in names[:1] if operation in _SET_THEIR_CHANNELS or operation in _MOVE_AXES else names:
        operand = shape_of(value_of(name))
        if operand is not None and (found := _same_axis(operand, shape, axis, operation in _MOVE_AXES)) is not None:
            return name, found
    return None


def _same_axis(operand: Shape, result: Shape, axis: int, moves_axes: bool) -> int | None:
    extent: Dim = result[axis]
    places = [at for at, each in enumerate(operand) if each == extent]
    if moves_axes and len(places) == result.count(extent) and extent != 1:
        return places[result[:axis].count(extent)]
    if axis in places:
        return axis
    # A number on another axis may be equal by chance, but hardly a formula.
    return places[0] if not moves_axes and len(places) == 1 and isinstance(extent, Poly) else None
