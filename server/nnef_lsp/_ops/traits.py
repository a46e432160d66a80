"""What code outside `_ops` needs to know of an operation. Each rule declares the traits of its operations."""

from __future__ import annotations

from typing import NamedTuple


class Traits(NamedTuple):
    """The nature of one operation in one dialect."""

    is_input: bool = False
    """Its result is an input of the graph."""
    is_variable: bool = False
    """Its result is read from a tensor file."""
    reads_only_shape: bool = False
    """Its result depends on the shape of its operand, and on none of the items."""
    varies: bool = False
    """Its results can differ between runs although its operands do not: it draws random numbers, or keeps a state."""
    rearranges: bool = False
    """Its result has the very items of its one operand, each of them once."""
    counts: bool = False
    """An extent of its result comes from the values of its operands."""
