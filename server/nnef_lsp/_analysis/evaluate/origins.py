"""Where an extent was last changed, found by walking back through the statements of a fragment."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from nnef_lsp._analysis.definitions.fragments import Fragment
from nnef_lsp._analysis.diagnostics import Extent, Finding, Placed
from nnef_lsp._analysis.evaluate.extent_sources import passed_on_from
from nnef_lsp._analysis.evaluate.frames import CallSite
from nnef_lsp._dims import show
from nnef_lsp._ops.dialect import Dialect
from nnef_lsp._ops.effect import Place
from nnef_lsp._ops.values import Value, shape_of
from nnef_lsp._syntax.statement import Statement
from nnef_lsp._syntax.tree import Name

_MOST_SIDES = 4


def traced_in_body(
    fragment: Fragment,
    names: Mapping[str, Value],
    placed: Placed,
    dialect: Dialect,
    site: CallSite | None = None,
) -> tuple[tuple[Extent, ...], tuple[Placed, ...]]:
    """For a mismatch in a body: the sides that come from the call's arguments, and where the others were changed."""
    body = fragment.body or ()
    sides, places = [], []
    for name, side in named_sides(placed):
        statement, source, axis = _walk_body(body[: body.index(placed.statement)], names, name, side.axis, dialect)
        if statement is not None:
            places.append(comes_from(statement, placed.finding, name, side))
        elif site and (spot := site.spot(Place(source))):
            sides.append(Extent(spot, axis, side.extent))
    return tuple(sides), tuple(places)


def _walk_body(
    above: tuple[Statement, ...], names: Mapping[str, Value], name: str, axis: int, dialect: Dialect
) -> tuple[Statement | None, str, int]:
    """The statement that last changed an extent, or else None and the parameter and axis that it is from."""
    for statement in reversed(above):
        if any(statement.slots[slot] == name for slot in statement.form.targets):
            shape = shape_of(names.get(name))
            if shape is None or axis >= len(shape):
                return statement, name, axis
            source = passed_on_from(statement, name, shape, names.get, dialect)[axis]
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
