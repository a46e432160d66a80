"""Where an extent was last changed, found by walking back through the statements of a fragment."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping

from nnef_lsp._analysis.definitions.form_summary import summary_of
from nnef_lsp._analysis.definitions.fragments import Fragment
from nnef_lsp._analysis.diagnostics import Extent, Finding, Placed
from nnef_lsp._analysis.evaluate.frames import CallSite
from nnef_lsp._dims import Dim, Poly, show
from nnef_lsp._ops.effect import Place
from nnef_lsp._ops.values import Shape, Value, shape_of
from nnef_lsp._syntax.statement import Statement
from nnef_lsp._syntax.tree import Name

_MOST_SIDES = 4
_MOVE_AXES = frozenset({"transpose", "reshape", "squeeze", "unsqueeze", "stack", "unstack"})
_SET_THEIR_CHANNELS = frozenset({"conv", "deconv", "separable_conv", "separable_deconv", "linear"})


def traced_in_body(
    fragment: Fragment, names: Mapping[str, Value], placed: Placed, site: CallSite | None = None
) -> tuple[tuple[Extent, ...], tuple[Placed, ...]]:
    """For a mismatch in a body: the sides that come from the call's arguments, and where the others were changed."""
    body = fragment.body or ()
    sides, places = [], []
    for name, side in named_sides(placed):
        statement, source, axis = _walk_body(body[: body.index(placed.statement)], names, name, side.axis)
        if statement is not None:
            places.append(comes_from(statement, placed.finding, name, side))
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
            source = passed_on_from(statement, names.get, shape, axis) if shape and axis < len(shape) else None
            if source is None:
                return statement, name, axis
            name, axis = source
    return None, name, axis


def named_sides(placed: Placed) -> Iterator[tuple[str, Extent]]:
    for side in placed.finding.sides[:_MOST_SIDES]:
        if isinstance(side.tensor.node, Name) and not side.tensor.path:
            yield placed.statement.slots[side.tensor.node.slot], side


def comes_from(statement: Statement, finding: Finding, name: str, side: Extent) -> Placed:
    message = f"the {show(side.extent)} on axis {side.axis} of `{{0}}` comes from here"
    return Placed(statement, Finding(finding.code, message, None, (name,)))


def passed_on_from(
    statement: Statement, value_of: Callable[[str], Value], shape: Shape, axis: int
) -> tuple[str, int] | None:
    """The operand, and its axis, that a statement passes this extent on from."""
    operation = summary_of(statement.form).operation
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
