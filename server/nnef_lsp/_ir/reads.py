"""A step's axis map with its operands looked up, for the walks that follow one axis through a whole graph."""

from __future__ import annotations

from collections.abc import Mapping, Sequence, Set
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple, TypeAlias

from nnef_lsp._ir.attributes import axis_map_of
from nnef_lsp._ir.graph import LoweredGraph, Step, TensorRef
from nnef_lsp._ir.trends import Trends
from nnef_lsp._ops.axes.links import AxisLink, AxisMap, Reach
from nnef_lsp._ops.effect import Place
from nnef_lsp._ops.values import Shape

_Linked: TypeAlias = Sequence[tuple[TensorRef, tuple[AxisLink, ...]]]


class TimeRead(NamedTuple):
    """How one result of a step reads the axis on which an operand has time."""

    operand: TensorRef
    axis: int
    result: TensorRef
    result_axis: int | None
    """None if the result has no time there."""
    reach: Reach


class TimeFlow(NamedTuple):
    """How time goes through a graph."""

    trends: Trends
    outputs: Sequence[TensorRef]
    steps: Sequence[Step]
    """Those that the items of an output are computed from."""
    rates: Mapping[TensorRef, Fraction]
    """For each tensor that has the signal on an axis, the input frames for each of its own."""
    reads: Mapping[TensorRef, Sequence[TimeRead]]
    """By result, each way in which its step reads time, other than frame by frame."""
    turning: Set[TensorRef]
    """The results of the loops that turn along time."""
    doubtful: Set[TensorRef]
    """The results of the steps through which time could not be followed."""
    chunked: Set[TensorRef]
    """The results of the steps that apply a mask which lets each chunk of frames see a fixed number of chunks."""
    lengths: Set[TensorRef]
    """The tensors whose items change with the length of the signal, and do not depend on its items."""


class OperandLinks:
    """Gives the links of each operand. Steps that differ only in the names of their tensors share the work."""

    def __init__(self, graph: LoweredGraph) -> None:
        self._facts = graph.facts
        self._maps: dict[tuple[object, ...], AxisMap | None] = {}
        self._by_result: dict[TensorRef, _Linked | None] = {}

    def of(self, step: Step, result: int = 0) -> _Linked | None:
        """The operands that one result reads. None if that is unknown."""
        if (tensor := step.results[result]) not in self._by_result:
            found = self._axis_map(step, result)
            linked = [(operand, links) for at, links in (found or {}).items() if (operand := _operand_at(step, at))]
            self._by_result[tensor] = None if found is None else linked
        return self._by_result[tensor]

    def _axis_map(self, step: Step, result: int) -> AxisMap | None:
        # A convolution without groups reads all channels, however many there are, so layers of any width are alike.
        is_dense = step.operation in ("conv", "deconv") and step.arguments.get("groups") == 1
        as_key = _without_widths if is_dense else _unnamed
        key = (step.shipped, result, as_key(step.results[result]), *map(as_key, step.arguments.values()))
        try:
            return self._maps[key]
        except KeyError:
            return self._maps.setdefault(key, axis_map_of(step, self._facts, result))


def _unnamed(argument: object) -> object:
    if isinstance(argument, TensorRef):
        return argument.inferred
    if isinstance(argument, tuple) and argument and isinstance(argument[0], TensorRef):
        return tuple(map(_unnamed, argument))
    return argument


def _without_widths(argument: object) -> object:
    """Of the counts of channels, which are on the first two axes, only whether they are 1 is kept."""
    if isinstance(argument, TensorRef) and (shape := argument.inferred.shape):
        return _narrowed(shape)
    return _unnamed(argument)


@lru_cache(maxsize=1024)
def _narrowed(shape: Shape) -> Shape:
    return (*[min(extent, 2) if isinstance(extent, int) else extent for extent in shape[:2]], *shape[2:])


def _operand_at(step: Step, place: Place) -> TensorRef | None:
    """None where a plain number stands for a tensor."""
    value = step.arguments[place.parameter]
    for index in place.path:
        value = value[index] if isinstance(value, tuple) else value
    return value if isinstance(value, TensorRef) else None
