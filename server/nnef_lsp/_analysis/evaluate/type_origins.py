"""Where an element type was set, found by walking back through the statements that pass it on."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping

from nnef_lsp._analysis.definitions.fragments import Fragment
from nnef_lsp._analysis.diagnostics import Finding, Placed, Spot, SpotCast, Typed
from nnef_lsp._analysis.evaluate.frames import CallSite
from nnef_lsp._ops.effect import Conversion, Place
from nnef_lsp._ops.element_types import ElementType, parse_element_type
from nnef_lsp._ops.values import Tensor, Value
from nnef_lsp._syntax.statement import Statement
from nnef_lsp._syntax.tree import Literal, Name, Node, walk

ValueOf = Callable[[str], Value | None]


def carriers(statement: Statement, part: Node | None, dtype: ElementType, value_of: ValueOf) -> list[str]:
    """The names from which a statement, or a part of it, may have its type. There are none if it sets the type itself.

    Constants give way to other operands, so they count only where no other operand has the type.
    """
    slots, form = statement.slots, statement.form
    nodes = list(walk(part)) if part else []
    literals = [node.slot for node in nodes if isinstance(node, Literal)] if part else form.literals
    if any(slots[slot][0] in "'\"" and parse_element_type(slots[slot][1:-1]) == dtype for slot in literals):
        return []
    reads = [node.slot for node in nodes if isinstance(node, Name)] if part else form.reads
    values = {slots[slot]: value_of(slots[slot]) for slot in reads}
    alike = {name: value for name, value in values.items() if isinstance(value, Tensor) and value.dtype == dtype}
    return [name for name, value in alike.items() if not value.is_constant and value.items is None] or list(alike)


def type_comes_from(statement: Statement, finding: Finding, name: str, side: Typed, source: str = "here") -> Placed:
    return Placed(statement, Finding(finding.code, f"the `{side.dtype}` of `{{0}}` comes from {source}", None, (name,)))


def types_traced_in_body(
    fragment: Fragment, names: Mapping[str, Value], placed: Placed, site: CallSite
) -> tuple[tuple[Typed, ...], tuple[SpotCast, ...], tuple[Placed, ...]]:
    """For a fault of element types in a body: its sides and its casts as far as they lead back to the call's arguments,
    and where the other types were set."""
    if not placed.finding.typed:
        return (), (), ()
    body = fragment.body or ()
    above = body[: body.index(placed.statement)]
    sides, places = [], []
    parameters: dict[Spot, Place] = {}
    for side in placed.finding.typed:
        for name in carriers(placed.statement, side.tensor.node, side.dtype, names.get)[:1]:
            statement, source = _walk_body(reversed(above), names, name, side.dtype)
            if statement is not None:
                places.append(type_comes_from(statement, placed.finding, name, side))
            elif spot := site.own_spot(Place(source)):
                sides.append(Typed(spot, side.dtype))
                parameters[side.tensor] = Place(source)
    conversions = [
        Conversion(to, tuple(dict.fromkeys(parameters[spot] for spot in spots)), is_mask)
        for to, spots, is_mask in placed.finding.casts
        if all(spot in parameters for spot in spots)
    ]
    return tuple(dict.fromkeys(sides)), site.casts(conversions), tuple(places)


def _walk_body(
    upwards: Iterable[Statement], names: Mapping[str, Value], name: str, dtype: ElementType
) -> tuple[Statement | None, str]:
    """The statement that set a type, or else None and the parameter that it is from."""
    for statement in upwards:
        if name in statement.assigned_names:
            if not (found := carriers(statement, None, dtype, names.get)):
                return statement, name
            name = found[0]
    return None, name
