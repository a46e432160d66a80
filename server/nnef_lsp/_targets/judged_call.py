"""A typed view of the arguments of a call, for the lists of obstacles."""

from __future__ import annotations

from typing import NamedTuple

from nnef_lsp._dims import UNKNOWN, Dim, Facts, Poly
from nnef_lsp._ir.attributes import rule_values
from nnef_lsp._ir.graph import Argument, Arguments, TensorRef, argument_shape
from nnef_lsp._ops.registry import Operation
from nnef_lsp._ops.settling import settled_arguments
from nnef_lsp._ops.values import Shape


class JudgedCall(NamedTuple):
    """A call with the standard's meaning. An array that it does not have counts as empty."""

    operation: Operation
    arguments: Arguments
    generic: str | None = None

    @property
    def name(self) -> str:
        return self.operation.name

    @property
    def is_known(self) -> bool:
        """Whether each tensor has a rank, and each attribute a value."""
        return all(map(_is_known, self.arguments.values()))

    def shape(self, parameter: str) -> Shape:
        return argument_shape(self.arguments[parameter])

    def items(self, parameter: str) -> tuple[Argument, ...]:
        return _items(self.arguments.get(parameter))

    def integer(self, parameter: str) -> Dim:
        return _integer(self.arguments[parameter])

    def integers(self, parameter: str) -> tuple[Dim, ...]:
        return tuple(map(_integer, self.items(parameter)))

    def extents(self, tensor: str, axes: str) -> tuple[Dim, ...]:
        """The extents of one parameter on the axes that another lists. An axis that it lacks has an unknown one."""
        shape = self.shape(tensor)
        return tuple(
            shape[axis] if isinstance(axis, int) and 0 <= axis < len(shape) else UNKNOWN for axis in self.items(axes)
        )

    def has_negative(self, parameter: str) -> bool:
        """Whether an array of integers, or of pairs of them, has a negative number."""
        amounts = (amount for item in self.items(parameter) for amount in _items(item))
        return any(isinstance(amount, int) and amount < 0 for amount in amounts)

    def ascends(self, parameter: str) -> bool:
        numbers = [item for item in self.items(parameter) if isinstance(item, int)]
        return numbers == sorted(numbers)

    def settled_padding(self) -> tuple[object, ...] | None:
        """The pair of amounts for each axis of a window, be they written or automatic. None if they are unknown."""
        padding = settled_arguments(self.operation, rule_values(self.operation, self.arguments), Facts())["padding"]
        return padding if padding and isinstance(padding, tuple) else None


def _items(value: Argument | None) -> tuple[Argument, ...]:
    if value is None:
        return ()
    return value if isinstance(value, tuple) else (value,)


def _integer(value: Argument | None) -> Dim:
    return value if isinstance(value, int | Poly) else UNKNOWN


def _is_known(value: Argument | None) -> bool:
    if isinstance(value, TensorRef):
        return value.inferred.shape is not None
    return all(map(_is_known, value)) if isinstance(value, tuple) else value is not UNKNOWN
