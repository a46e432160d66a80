"""The operand from which one statement takes an extent over, unchanged."""

from collections.abc import Callable, Container, Iterable, Mapping
from functools import lru_cache
from typing import NamedTuple

from nnef_lsp._analysis.evaluate.coercion import coercers
from nnef_lsp._analysis.evaluate.frames import CallSite
from nnef_lsp._analysis.evaluate.operators import Invalid
from nnef_lsp._analysis.static.binding import bind
from nnef_lsp._dims import UNKNOWN, Facts, Poly
from nnef_lsp._ops.axes.links import AxisLink, AxisMap, links_to
from nnef_lsp._ops.dialect import Dialect
from nnef_lsp._ops.registry import Operation, lookup
from nnef_lsp._ops.values import Shape, Value, shape_of
from nnef_lsp._syntax.literals import literal_value
from nnef_lsp._syntax.statement import Form, Statement
from nnef_lsp._syntax.tree import Array, Assignment, Call, Expression, Group, Literal, Name, Tuple, unwrapped, walk


class _Assigned(NamedTuple):
    """One result of a statement, without the names, so that statements which are alike share their answers."""

    form: Form
    literals: tuple[str, ...]
    values: tuple[Value | None, ...]
    """Those of the names that it reads."""
    position: int
    shape: Shape


def passed_on_from(
    statement: Statement,
    name: str,
    shape: Shape,
    value_of: Callable[[str], Value | None],
    dialect: Dialect,
    fragments: Container[str] = (),
) -> list[tuple[str, int] | None]:
    """For each axis of the assigned `name`, the operand and its axis that give the extent. None if it is set here.

    `fragments` are the file's own, which hide shipped operations of their names.
    """
    form, slots = statement.form, statement.slots
    call = unwrapped(form.tree.value) if isinstance(form.tree, Assignment) else None
    operation = None
    if isinstance(call, Call) and call.name.text not in fragments:
        operation = lookup(call.name.text, dialect.name)
    assigned = _Assigned(
        form,
        tuple([slots[slot] for slot in form.literals]),
        tuple([value_of(slots[slot]) for slot in form.reads]),
        [slots[slot] for slot in form.targets].index(name),
        shape,
    )
    return [source and (slots[source[0]], source[1]) for source in _sources(assigned, operation)]


@lru_cache(maxsize=1024)
def _sources(assigned: _Assigned, operation: Operation | None) -> tuple[tuple[int, int] | None, ...]:
    mapped = _mapped(assigned, operation) if operation else None
    return tuple(_source(assigned, axis, operation, mapped) for axis in range(len(assigned.shape)))


def _source(
    assigned: _Assigned, axis: int, operation: Operation | None, mapped: tuple[CallSite, AxisMap] | None
) -> tuple[int, int] | None:
    """The slot of the operand's name, and its axis."""
    values = dict(zip(assigned.form.reads, assigned.values, strict=True))
    shape = assigned.shape
    if operation is None or mapped is None:
        moves_axes = operation is not None and operation.traits.rearranges
        return _guessed(assigned.form.reads, values, shape, axis, moves_axes)
    site, found = mapped
    links, weights = links_to(found, axis), operation.traits.weights
    # A layer sets its channels itself, even where it has as many as its input.
    if shape[axis] != 1 and any(place.parameter in weights and link.reach != "broadcast" for place, link in links):
        return None
    for place, link in links:
        spot = site.spot(place)
        if place.parameter in weights or link.axis is None or spot is None:
            continue
        if isinstance(node := spot.node, Name):
            operand = shape_of(values[node.slot])
            if operand is not None and link.axis < len(operand) and operand[link.axis] == shape[axis]:
                return node.slot, link.axis
    spots = [site.spot(place) for place in found if _is_vague(found[place]) and place.parameter not in weights]
    inner = [node.slot for spot in spots if spot for node in walk(spot.node) if isinstance(node, Name)]
    return _guessed(inner, values, shape, axis, operation.traits.rearranges)


def _is_vague(links: tuple[AxisLink, ...]) -> bool:
    """Whether a map leaves open where an operand's axes go: it is an expression, of unknown shape, or feeds a loop."""
    return not links or any(link.reach == "unknown" and link.result_axis is None for link in links)


def _mapped(assigned: _Assigned, operation: Operation) -> tuple[CallSite, AxisMap] | None:
    """The call, and the axis map of its result. Arguments that take evaluating count as unknown."""
    # The check of a sound file starts sooner without this.
    from nnef_lsp._ops.settling import axis_map

    form, dialect = assigned.form, operation.dialect
    assert isinstance(form.tree, Assignment)
    call = unwrapped(form.tree.value)
    assert isinstance(call, Call)
    site = CallSite(call, operation.signature, bind(call, operation, dialect).values)
    slots: dict[int, Value | None] = dict(zip(form.reads, assigned.values, strict=True))
    slots.update(zip(form.literals, map(literal_value, assigned.literals), strict=True))
    parameters = operation.signature.parameters
    arguments = [
        parameter.default if node is None else _written(node, slots)
        for parameter, node in zip(parameters, site.arguments, strict=True)
    ]
    try:
        for position, coerce in coercers(operation, dialect):
            if (argument := arguments[position]) is not None:
                arguments[position] = coerce(argument)
    except Invalid:
        return None
    by_name = {parameter.name: argument for parameter, argument in zip(parameters, arguments, strict=True)}
    found = axis_map(operation, by_name, Facts(dialect.least_size), assigned.shape, assigned.position)
    return None if found is None else (site, found)


def _written(node: Expression, slots: Mapping[int, Value | None]) -> Value:
    node = unwrapped(node)
    if isinstance(node, Array | Tuple):
        items = [_written(item, slots) for item in node.items]
        return tuple(items) if isinstance(node, Array) else Group(items)
    value = slots.get(node.slot) if isinstance(node, Name | Literal) else None
    return UNKNOWN if value is None else value


def _guessed(
    reads: Iterable[int], values: Mapping[int, Value | None], result: Shape, axis: int, moves_axes: bool
) -> tuple[int, int] | None:
    """Where no axis map tells, as for a fragment or an expression, an equal extent is taken for the same one."""
    extent = result[axis]
    for slot in reads:
        places = [at for at, each in enumerate(shape_of(values.get(slot)) or ()) if each == extent]
        if moves_axes and len(places) == result.count(extent) and extent != 1:
            return slot, places[result[:axis].count(extent)]
        if axis in places:
            return slot, axis
        # A number on another axis may be equal by chance, but hardly a formula.
        if not moves_axes and len(places) == 1 and isinstance(extent, Poly):
            return slot, places[0]
    return None
