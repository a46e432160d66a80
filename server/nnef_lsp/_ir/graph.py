"""A graph with its fragments and expressions expanded: what the executor runs and `export --flatten` writes."""

from __future__ import annotations

from typing import NamedTuple

from nnef_lsp._ops.values import Tensor, Value

LITERAL = "<literal>"
"""The step that makes a tensor of `value`: a number, a `TensorRef`, or nested arrays of those."""


class TensorRef:
    """One tensor of a program. Compared by identity: tract's dialect can give several tensors one name."""

    __slots__ = ("inferred", "name")

    def __init__(self, inferred: Tensor, name: str | None = None) -> None:
        self.inferred = inferred
        self.name = name
        """Its identifier in the graph body; None inside a fragment or an expression."""


class Step(NamedTuple):
    operation: str
    """A shipped operation, `LITERAL`, or a fragment without a body. `y = x;` is a step of `copy`."""
    arguments: dict[str, Value]
    """Every parameter in the declared order, defaults filled in, with a `TensorRef` for each tensor.

    A tensor parameter may hold a plain number or flag instead. In tract's dialect an attribute holds a `TensorRef`,
    whole or as an item, where its value depends on data, and None where a parameter was left out.
    """
    results: tuple[TensorRef, ...]
    """Flattened, for an operation with several results or an array of them."""
    generic: str | None
    statement: int
    """The index in the document of the graph statement that it comes from."""
    body: LoweredGraph | None = None
    """The body of a `scan` or the graph of a submodel."""
    custom: bool = False
    """Whether `operation` is a fragment of the file without a body."""


class LoweredGraph(NamedTuple):
    inputs: dict[str, TensorRef]
    """For a graph, the results of its `external` steps. For the body of a `scan`, its parameters."""
    outputs: dict[str, TensorRef]
    steps: list[Step]
    dialect: str
