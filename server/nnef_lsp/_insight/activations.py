"""The tensors that a graph computes from its inputs: how large each is, and how long it lives."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

from nnef_lsp._dims import UNKNOWN, Dim, Facts, Poly, TooComplex, checkpoint, product
from nnef_lsp._ir.graph import LoweredGraph, TensorRef
from nnef_lsp._ir.queries import KnownAhead, known_ahead, last_uses, steps_with_loops
from nnef_lsp._ops.values import UNKNOWN_TENSOR, Tensor

_ITEM_BYTES = {"logical": 1, "scalar": 4, "integer": 4}
"""The standard leaves these open."""


class Activation(NamedTuple):
    """A computed tensor. It is alive from the step that makes it to the last that reads it, both included."""

    size: Dim
    """In bytes: `unit * scale`."""
    unit: Dim
    """The product of its symbolic extents."""
    scale: int
    first: int
    last: int
    """These two count moments: each step is one, and so is each step of a loop's body."""


def volume(shape: Iterable[Dim] | None) -> Dim:
    try:
        return UNKNOWN if shape is None else product(list(shape))
    except TooComplex:
        return UNKNOWN


@lru_cache(maxsize=8192)
def tensor_bytes(tensor: Tensor) -> Dim:
    item = _item_bytes(tensor)
    return volume(tensor.shape) * item if item else UNKNOWN


def _item_bytes(tensor: Tensor) -> int | None:
    return tensor.dtype.item_bytes if tensor.dtype else _ITEM_BYTES.get(tensor.type or "")


def moments(lowered: LoweredGraph) -> list[int]:
    """For each moment, the statement that is running."""
    return [step.statement for step in steps_with_loops(lowered.steps)]


def activations(lowered: LoweredGraph) -> Mapping[TensorRef, Activation]:
    """In the order in which they are made. They are worked out once for each graph.

    Inputs are the caller's, and a runtime works out constants and extents ahead, so none of those is an activation.
    A loop reuses its memory, so the tensors of its body count once.
    """
    return lowered.derived(_activations)


def _activations(
    lowered: LoweredGraph, start: int = 0, outside: KnownAhead | None = None
) -> dict[TensorRef, Activation]:
    """`start` is its first moment. `outside` is for the body of a loop."""
    steps, last_use = lowered.steps, last_uses(lowered)
    constants, extents = ahead = known_ahead(lowered, outside)
    lengths = [1 + len(moments(step.body)) if step.body and step.is_loop else 1 for step in steps]
    starts = list(accumulate(lengths, initial=start))
    # The last moment of each step, and then that of the graph, to which the outputs live.
    ends = [moment - 1 for moment in (*starts[1:], starts[-1])]
    found = {}
    for step, first in zip(steps, starts, strict=False):
        checkpoint()
        if step.shipped and (step.shipped.traits.is_input or step.shipped.traits.is_variable):
            continue
        for result in step.results:
            if result not in constants and result not in extents:
                found[result] = Activation(*_in_units(result.inferred, lowered.facts), first, ends[last_use[result]])
        if step.body and step.is_loop:
            found |= _activations(step.body, first + 1, ahead)
        if step.hides_tensors and step.results:
            found[TensorRef(UNKNOWN_TENSOR, f"{step.results[0].name}/?")] = Activation(
                UNKNOWN, UNKNOWN, 1, first, first
            )
    return found


@lru_cache(maxsize=8192)
def _in_units(tensor: Tensor, facts: Facts) -> tuple[Dim, Dim, int]:
    """The first three fields of its `Activation`."""
    extents = [facts.simplify(extent) for extent in tensor.shape or ()]
    scale = volume(extent for extent in extents if not isinstance(extent, Poly)) * (_item_bytes(tensor) or UNKNOWN)
    if tensor.shape is None or not isinstance(scale, int):
        return UNKNOWN, UNKNOWN, 1
    unit = volume(extent for extent in extents if isinstance(extent, Poly))
    return unit * scale, unit, scale
