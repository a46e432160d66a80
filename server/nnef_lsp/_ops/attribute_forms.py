"""The forms in which tract takes an attribute of whole numbers, and the faults of arguments that have another form.

Rules get their arguments made to fit, so that the shapes are those that were meant. These checks see them as written.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple, TypeGuard

from nnef_lsp._codes.tract import IGNORED_BY_TRACT, REFUSED_BY_TRACT
from nnef_lsp._dims import Poly
from nnef_lsp._ops.checks import listed, text
from nnef_lsp._ops.effect import Fault, Host, Place
from nnef_lsp._ops.registry import Operation
from nnef_lsp._ops.traits import AttributeForm
from nnef_lsp._ops.values import Tensor, Value
from nnef_lsp._syntax.tree import Type, contains

FIX_THE_SIZE = "fix this size, as `nnef-lsp export --target tract --set` does"
_ONLY_NUMBERS = {int}


class _Attribute(NamedTuple):
    position: int
    name: str
    form: AttributeForm
    depth: int
    """0 for a number, 1 for an array of numbers, and 2 for an array of pairs."""


def attribute_faults(operation: Operation, arguments: Sequence[Value | None], host: Host) -> list[Fault]:
    """At most one fault for each attribute of a call, given the arguments in declared order."""
    faults: list[Fault] = []
    for attribute in _attributes(operation):
        value = arguments[attribute.position]
        if value is None or _has_only_numbers(value, attribute.depth):
            continue
        if attribute.form in ("extents", "shape") and attribute.depth == 1 and _has_only_extents(value):
            continue
        if attribute.form == "first-bounds":
            steps = next(arguments[each.position] for each in _attributes(operation) if each.form == "steps")
            faults += _in_strided_start(attribute, value, steps, host)
        if fault := next(_CHECKS[attribute.form](attribute, value, host), None):
            faults.append(fault)
    return faults


def _has_only_numbers(value: Value, depth: int) -> bool:
    """Whether it is written as nearly all attributes are, which every form takes."""
    if type(value) is not tuple:
        return type(value) is int and depth == 0
    if depth == 1:
        return _ONLY_NUMBERS.issuperset(map(type, value))
    for pair in value:
        if not (isinstance(pair, tuple) and len(pair) == 2 and type(pair[0]) is type(pair[1]) is int):
            return False
    return depth == 2


def _has_only_extents(value: Value) -> bool:
    """Whether it is an array of single extents that tract knows, as the shapes of an export are."""
    if type(value) is not tuple:
        return False
    for item in value:
        if not (type(item) in (int, Poly) or (type(item) is Tensor and item.shape == () and not item.is_forgotten)):
            return False
    return True


def has_attributes_to_check(operation: Operation) -> bool:
    return bool(_attributes(operation))


@cache
def _attributes(operation: Operation) -> tuple[_Attribute, ...]:
    traits = operation.traits
    if not operation.dialect.arrays_are_tensors or traits.tract_lacks or traits.has_body:
        return ()
    forms: dict[str, AttributeForm] = {**dict.fromkeys(traits.symbol_parameters, "extents"), **traits.attribute_forms}
    return tuple(
        _Attribute(position, parameter.name, forms.get(parameter.name, "numbers"), _depth(parameter.type))
        for position, parameter in enumerate(operation.signature.parameters)
        if contains(parameter.type, "integer") and not contains(parameter.type, "tensor")
    )


def _depth(declared: Type) -> int:
    return 1 + _depth(declared.items[0]) if declared.items else 0


def _parts(value: Value, place: Place, depth: int) -> Iterator[tuple[Value, Place]]:
    """The values that stand where single numbers belong. A lone value serves as an array of one."""
    if depth and isinstance(value, tuple):
        for index, item in enumerate(value):
            yield from _parts(item, Place(place.parameter, (*place.path, index)), depth - 1)
    else:
        yield value, place


def _symbolic(value: Value, host: Host) -> Poly | None:
    """The first item of a value that tract knows only as a formula."""
    items = value.items or () if isinstance(value, Tensor) else (value,)
    return next((item for item in items if isinstance(item, Poly) and host.is_symbolic(item)), None)


def _in_numbers(attribute: _Attribute, value: Value, host: Host) -> Iterator[Fault]:
    for part, place in _parts(value, Place(attribute.name), attribute.depth):
        if formula := _symbolic(part, host):
            message = f"tract needs a plain number in `{attribute.name}`, but this is {text(formula)}"
            yield Fault(REFUSED_BY_TRACT, message, place, help=FIX_THE_SIZE)
    if attribute.depth == 2 and isinstance(value, tuple):
        for index, pair in enumerate(value):
            if type(pair) is int or (isinstance(pair, tuple) and len(pair) < 2):
                message = f"each item of `{attribute.name}` needs two numbers, for before and after"
                yield Fault(REFUSED_BY_TRACT, message, Place(attribute.name, (index,)))
    yield from _in_extents(attribute, value, host)


def _in_extents(attribute: _Attribute, value: Value, host: Host) -> Iterator[Fault]:
    yield from _in_shape(attribute, value, host)
    for part, place in _parts(value, Place(attribute.name), attribute.depth):
        if isinstance(part, float | bool | tuple):
            written = "an array" if isinstance(part, tuple) else f"`{str(part).lower()}`"
            yield Fault(REFUSED_BY_TRACT, f"tract needs a whole number in `{attribute.name}`, not {written}", place)
        elif isinstance(part, Tensor) and part.items and len(part.items) > 1:
            message = f"tract 0.23 reads only the first of the {len(part.items)} items of `{{0}}`, and 0.22 refuses it"
            help = "write the array in the call, with each item by itself"
            yield Fault(IGNORED_BY_TRACT, message, place, (place,), help=help)


def _in_shape(attribute: _Attribute, value: Value, host: Host) -> Iterator[Fault]:
    for part, place in _parts(value, Place(attribute.name), attribute.depth):
        if isinstance(part, Tensor) and part.is_forgotten:
            message = (
                f"tract needs `{attribute.name}` when it loads the model, but no longer knows `{{0}}`, "
                "a symbolic size that has had another type than `tdim`"
            )
            help = "compute it without a cast: `/` on `tdim` divides whole numbers"
            yield Fault(REFUSED_BY_TRACT, message, place, (place,), help=help)
        elif isinstance(part, Tensor) and any(map(host.is_symbolic, part.shape or ())):
            message = f"tract needs `{attribute.name}` when it loads the model, but `{{0}}` is known only in a run"
            yield Fault(REFUSED_BY_TRACT, message, place, (place,))


def _in_bounds(attribute: _Attribute, value: Value, host: Host) -> Iterator[Fault]:
    whole = Place(attribute.name)
    if isinstance(value, int | float | Poly) or (isinstance(value, Tensor) and value.shape == ()):
        yield Fault(REFUSED_BY_TRACT, f"tract needs an array for `{attribute.name}`", whole, help="put it in `[...]`")
        return
    for part, place in _parts(value, whole, 1):
        if isinstance(part, tuple):
            yield Fault(REFUSED_BY_TRACT, f"tract needs a whole number in `{attribute.name}`, not an array", place)
        elif isinstance(part, Tensor) and part.shape and len(part.shape) + len(place.path) > 1:
            wanted = "a tensor without axes" if place.path else "a tensor with one axis"
            message = f"tract needs {wanted} here, but `{{0}}` has the shape {listed(part.shape)}"
            yield Fault(REFUSED_BY_TRACT, message, place, (place,), help="remove the extra axis with `squeeze`")


def _in_repeats(attribute: _Attribute, value: Value, host: Host) -> Iterator[Fault]:
    """tract stacks constants of one shape and type, which gives one axis too many. Anything else it flattens."""
    parts = value if isinstance(value, tuple) else (value,)
    kinds = {(part.shape, part.dtype) if _is_known_on_load(part) else None for part in parts}
    if type(value) is int or (len(kinds) == 1 and None not in kinds):
        yield from _in_bounds(attribute, value, host)


def _is_known_on_load(value: Value) -> TypeGuard[Tensor]:
    return isinstance(value, Tensor) and value.items is not None and value.is_forgotten is False


def _in_optional_numbers(attribute: _Attribute, value: Value, host: Host) -> Iterator[Fault]:
    for part, place in _parts(value, Place(attribute.name), attribute.depth):
        if formula := _symbolic(part, host):
            message = f"tract ignores `{attribute.name}` unless it has only plain numbers, but this is {text(formula)}"
            yield Fault(IGNORED_BY_TRACT, message, place)


def _in_strided_start(attribute: _Attribute, value: Value, steps: Value | None, host: Host) -> list[Fault]:
    """tract's optimiser moves a stride in front of the cut, for which it needs the first position as a number."""
    if not isinstance(steps, tuple):
        return []
    for (start, place), step in zip(_parts(value, Place(attribute.name), 1), steps, strict=False):
        is_known = isinstance(start, Poly) or (_is_known_on_load(start) and place.path)
        if is_known and isinstance(step, int) and step > 1 and (formula := _symbolic(start, host)):
            message = f"tract cannot optimise a slice with a stride that begins at a symbolic position, {text(formula)}"
            help = f"assert a least size with `tract_assert` if that makes it a number; otherwise {FIX_THE_SIZE}"
            return [Fault(REFUSED_BY_TRACT, message, place, help=help)]
    return []


_CHECKS = {
    "numbers": _in_numbers,
    "optional-numbers": _in_optional_numbers,
    "extents": _in_extents,
    "shape": _in_shape,
    "repeats": _in_repeats,
    "first-bounds": _in_bounds,
    "last-bounds": _in_bounds,
    "steps": _in_optional_numbers,
}
