"""What the function that makes an axis map works with."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TypeAlias

from nnef_lsp._dims import UNKNOWN, Dim, Facts, Poly, equal
from nnef_lsp._ops.axes.links import AxisLink, AxisMap, Reach, Sliding
from nnef_lsp._ops.effect import Place
from nnef_lsp._ops.values import Conformed, Shape, Tensor, shape_of


class CannotMap(Exception):
    """Something that an axis map rests on is not known."""


class SettledCall:
    """A valid call with its conventions settled, and the one of its results that is being mapped.

    A method that reads an argument raises `CannotMap` if too little is known of it.
    """

    def __init__(self, arguments: Mapping[str, Conformed], facts: Facts, result: Shape, result_index: int) -> None:
        self.arguments = arguments
        self.facts = facts
        self.result = result
        self.rank = len(result)
        """The rank of the result."""
        self.result_index = result_index
        """The position of the result among all that the call gives."""

    def operands(self) -> Iterator[Place]:
        """The place of every tensor among the arguments."""
        for name, value in self.arguments.items():
            yield from _tensors_in(value, Place(name))

    def tensor(self, operand: str | Place) -> Tensor | None:
        """None for an optional operand that is left out."""
        parameter, path = _as_place(operand)
        value = self.arguments[parameter]
        for index in path:
            value = value[index] if isinstance(value, tuple) and index < len(value) else None
        return value if isinstance(value, Tensor) else None

    def shape(self, operand: str | Place) -> Shape:
        if (shape := shape_of(self.tensor(operand))) is None:
            raise CannotMap
        return shape

    def extent(self, operand: str | Place, axis: int) -> Dim:
        """A negative axis counts from the end. This never raises: the answer can be `UNKNOWN`."""
        shape = shape_of(self.tensor(operand))
        return shape[axis] if shape is not None and -len(shape) <= axis < len(shape) else UNKNOWN

    def array(self, name: str) -> tuple[Conformed, ...]:
        if not isinstance(value := self.arguments[name], tuple):
            raise CannotMap
        return value

    def dim(self, name: str) -> Dim:
        return _as_dim(self.arguments[name])

    def dims(self, name: str) -> tuple[Dim, ...]:
        return tuple(map(_as_dim, self.array(name)))

    def front_padding(self) -> tuple[Dim, ...]:
        return tuple(_as_dim(pair[0]) if isinstance(pair, tuple) else UNKNOWN for pair in self.array("padding"))

    def number(self, name: str) -> int:
        if not isinstance(value := self.arguments[name], int):
            raise CannotMap
        return value

    def axis(self, name: str) -> int:
        """An axis of the result, or the one after its last, which an operand may have."""
        if not 0 <= (axis := self.number(name)) <= self.rank:
            raise CannotMap
        return axis

    def numbers(self, name: str) -> tuple[int, ...]:
        items = self.array(name)
        numbers = tuple(item for item in items if isinstance(item, int))
        if len(numbers) < len(items):
            raise CannotMap
        return numbers

    def flag(self, name: str) -> bool:
        """False if the operation has no such parameter."""
        if not isinstance(value := self.arguments.get(name, False), bool):
            raise CannotMap
        return value

    def string(self, name: str) -> str:
        if not isinstance(value := self.arguments[name], str):
            raise CannotMap
        return value

    def equal(self, left: Dim, right: Dim) -> bool:
        """Whether two extents are known to be equal."""
        return self.facts.quick(equal(left, right)) is True

    def link(
        self,
        operand: str | Place,
        to: Sequence[int | None] | None = None,
        reach: Mapping[int, Reach] | None = None,
        *,
        from_end: bool = False,
    ) -> AxisMap:
        """The map of one operand. `to` has the result's axis for each of its axes, by default the same one.

        An operand with fewer axes takes the first items of `to`, or the last ones if it lines up `from_end`. `reach`
        goes by position in `to`. An axis that it omits is read at the same position, or whole if it goes to None.
        """
        tensor = self.tensor(operand)
        if tensor is None:
            return {}
        shape = tensor.shape or ()
        targets = range(self.rank) if to is None else to
        if len(shape) > len(targets):
            raise CannotMap
        first = len(targets) - len(shape) if from_end else 0
        links = []
        for axis, extent in enumerate(shape):
            target = targets[first + axis]
            if target is not None and not 0 <= target < self.rank:
                raise CannotMap
            declared = reach.get(first + axis) if reach else None
            links.append(AxisLink(axis, target, self._reach(declared, extent, target)))
        return {_as_place(operand): tuple(links)}

    def with_rest_whole(self, known: AxisMap) -> AxisMap:
        """Adds the operands that a map lacks. Any of their items may be read."""
        completed = dict(known)
        for place in self.operands():
            if place not in known:
                completed |= self.link(place, [None] * len(shape_of(self.tensor(place)) or ()))
        return completed

    def _reach(self, declared: Reach | None, extent: Dim, target: int | None) -> Reach:
        if isinstance(declared, Sliding):
            return self._plainest(declared, extent, target)
        if declared is not None:
            return declared
        if target is None:
            return "whole"
        wanted = self.result[target]
        if extent == wanted:
            return "same"
        if self.equal(extent, 1):
            return "broadcast"
        return "unknown" if isinstance(extent, int) and isinstance(wanted, int) else "same"

    def _plainest(self, window: Sliding, extent: Dim, target: int | None) -> Reach:
        if UNKNOWN in (window.size, window.stride, window.dilation, window.offset):
            return "unknown"
        keeps_positions = (window.size, window.stride, window.offset) == (1, 1, 0)
        if keeps_positions and target is not None and self.equal(extent, self.result[target]):
            return "same"
        return window


AxisMapper: TypeAlias = Callable[[SettledCall], AxisMap]


def _as_place(operand: str | Place) -> Place:
    return Place(operand) if isinstance(operand, str) else operand


def _as_dim(value: Conformed) -> Dim:
    return value if isinstance(value, int | Poly) else UNKNOWN


def _tensors_in(value: Conformed, place: Place) -> Iterator[Place]:
    if isinstance(value, Tensor):
        yield place
    elif isinstance(value, tuple):
        for index, item in enumerate(value):
            if isinstance(item, Tensor | tuple):
                yield from _tensors_in(item, Place(place.parameter, (*place.path, index)))
