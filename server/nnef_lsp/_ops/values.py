"""What the analysis knows of a value before anything runs."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TypeAlias

from nnef_lsp._dims import Condition, Dim, Poly, show
from nnef_lsp._ops.element_types import ElementType

Shape: TypeAlias = tuple[Dim, ...]

MOST_ITEMS = 256
"""The items of a larger tensor are not followed."""


@dataclass(frozen=True, slots=True)
class Ratio:
    """A real number that comes from dividing a symbolic extent, such as `S / 2`."""

    numerator: Poly
    denominator: int

    def __repr__(self) -> str:
        return f"({show(self.numerator)}) / {self.denominator}"


Item: TypeAlias = Dim | float | bool | str | Condition | Ratio
"""A single value. Only the items of tract's tensors can be an open condition on symbols, or a `Ratio`."""


class Tensor:
    """What is known of a tensor. It is immutable, and equal to any tensor of which the same is known."""

    __slots__ = ("_hash", "dtype", "is_constant", "is_forgotten", "items", "progression", "shape", "type")

    def __init__(
        self,
        type: str | None,
        shape: Shape | None,
        dtype: ElementType | None = None,
        items: tuple[Item, ...] | None = None,
        progression: tuple[Dim, Dim] | None = None,
        is_constant: bool = False,
        *,
        is_forgotten: bool | None = False,
    ) -> None:
        self.type = type
        """`scalar`, `integer`, `logical` or `string`; None when unknown."""
        self.shape = shape
        """None when even the rank is unknown."""
        self.dtype = dtype
        """The exact element type, which only tract's dialect has, where it is known."""
        self.items = items
        """The content in row-major order, where it is known. Single items may be `UNKNOWN`."""
        self.progression = progression
        """The first item and the step of a range that is too long, or too symbolic, to have `items`."""
        self.is_constant = is_constant
        """Whether tract has its items when it loads the model. One with a few listed `items` need not say so."""
        self.is_forgotten = is_forgotten
        """Whether tract lacks the listed `items` when it loads the model, as `forgetting.py` tells. None if unknown."""
        self._hash = hash((type, shape, dtype, items, progression, is_constant))

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Tensor)
            and self._hash == other._hash
            and (self.shape, self.type, self.dtype, self.items) == (other.shape, other.type, other.dtype, other.items)
            and self.progression == other.progression
            and self.is_constant == other.is_constant
            and self.is_forgotten is other.is_forgotten
        )

    def __repr__(self) -> str:
        return f"Tensor({self.type!r}, {self.shape!r}, {self.dtype!r}, {self.items!r})"


UNKNOWN_TENSOR = Tensor(None, None)


@dataclass(frozen=True, slots=True)
class Repeated:
    """An array of like tensors whose length is not a small number. Only a pattern of names can take it apart."""

    item: Tensor
    count: Dim


Value: TypeAlias = Tensor | Item | Repeated | tuple["Value", ...]
"""An array is a plain `tuple`, and a tuple is a `Group`. `UNKNOWN` stands for a value of any type."""

Conformed: TypeAlias = Tensor | Item | Repeated | tuple["Conformed", ...] | None
"""An argument as a rule gets it. None is an unknown flag, string or array, or an optional argument that is left out."""


def shape_of(value: Conformed) -> Shape | None:
    return value.shape if isinstance(value, Tensor) else None
