"""What an operand must be like if its data is made up, so that a sound network stays finite and in range."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from typing import NamedTuple, TypeAlias

from nnef_lsp._ops.values import Conformed, Tensor, shape_of


class Role(NamedTuple):
    """What an operation uses a tensor for, as far as that limits its values."""

    choices: int | None = None
    """Its items are indices into this many things."""
    positive: bool = False
    terms: int = 0
    """Its items are the weights in a sum of this many products."""
    factor: bool = False
    """It scales another tensor."""
    exactly: float | None = None
    """The value to fill the tensor with, such as 2 for an exponent."""

    def merged(self, other: Role) -> Role:
        """The role of a tensor that has both uses."""
        choices = [count for count in (self.choices, other.choices) if count is not None]
        return Role(
            min(choices, default=None),
            self.positive or other.positive,
            max(self.terms, other.terms),
            self.factor or other.factor,
            other.exactly if self.exactly is None else self.exactly,
        )


Arguments: TypeAlias = Mapping[str, Conformed]
Roles: TypeAlias = Mapping[str, Role | Callable[[Arguments], Role]]
"""By parameter, the role of its tensors, or a function that works the role out from the call's arguments."""

POSITIVE = Role(positive=True)
FACTOR = Role(factor=True)


def known_extents(value: Conformed) -> list[int]:
    """The shape of a tensor, with 1 for each extent that is not a number."""
    return [extent if isinstance(extent, int) else 1 for extent in shape_of(value) or ()]


def known_extent(value: Conformed, axis: Conformed) -> int:
    """A negative axis counts from the end. The answer is 1 if the axis or its extent is not known."""
    shape = known_extents(value)
    return shape[axis] if isinstance(axis, int) and -len(shape) <= axis < len(shape) else 1


def index_on_axis(arguments: Arguments) -> Role:
    return Role(choices=known_extent(arguments["input"], arguments["axis"]))


def index_in_batch(arguments: Arguments) -> Role:
    return Role(choices=known_extent(arguments["input"], 0))


def index_in_window(arguments: Arguments) -> Role:
    size = arguments["size"]
    widths = size if isinstance(size, tuple) else ()
    return Role(choices=math.prod(width for width in widths if isinstance(width, int)))


def index_of_class(arguments: Arguments) -> Role:
    classes = arguments["dim"]
    return Role(choices=classes if isinstance(classes, int) else 1)


def coordinates(arguments: Arguments) -> Role:
    """Each coordinate has to fit the shortest of the axes that are addressed."""
    batch = arguments.get("batch_dims")
    addressed = known_extents(arguments["input"])[batch if isinstance(batch, int) else 0 :]
    return Role(choices=min(addressed[: known_extent(arguments["indices"], -1)], default=1))


def filter_weights(arguments: Arguments) -> Role:
    """Either of the first two axes may be that of the outputs, so the smaller one is taken for it."""
    shape = known_extents(arguments["filter"])
    return Role(terms=math.prod(shape) // max(min(shape[:2], default=1), 1))


def linear_weights(arguments: Arguments) -> Role:
    return Role(terms=known_extent(arguments["filter"], -1))


def matrix_weights(arguments: Arguments) -> Role:
    return Role(terms=known_extent(arguments["B"], -1 if arguments["transposeB"] else -2))


def _written_exponent(arguments: Arguments) -> float | None:
    exponent = arguments["y"]
    if isinstance(exponent, Tensor) and exponent.shape == () and exponent.items:
        exponent = exponent.items[0]
    return exponent if isinstance(exponent, int | float) else None


def base_of_power(arguments: Arguments) -> Role:
    """An exponent that is not known will be made up as 2, which suits any base."""
    exponent = _written_exponent(arguments)
    return Role(positive=exponent is not None and (exponent < 0 or exponent % 1 != 0))
