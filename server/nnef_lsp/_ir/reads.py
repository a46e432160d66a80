"""A step's axis map with its operands looked up, for the walks that follow one axis through a whole graph."""

from __future__ import annotations

from collections.abc import Mapping, Sequence, Set
from fractions import Fraction
from typing import NamedTuple

from nnef_lsp._dims import Facts
from nnef_lsp._ir.attributes import axis_map_of
from nnef_lsp._ir.graph import Step, TensorRef
from nnef_lsp._ir.trends import Trends
from nnef_lsp._ops.axes.links import AxisLink, AxisMap, Reach
from nnef_lsp._ops.effect import Place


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

    def __init__(self, facts: Facts) -> None:
        self._facts = facts
        self._maps: dict[tuple[object, ...], AxisMap | None] = {}

    def of(self, step: Step, result: int = 0) -> list[tuple[TensorRef, tuple[AxisLink, ...]]] | None:
        """The operands that one result reads. None if that is unknown."""
        key = (step.shipped, result, step.results[result].inferred.shape, *map(_unnamed, step.arguments.values()))
        if key not in self._maps:
            self._maps[key] = axis_map_of(step, self._facts, result)
        if (found := self._maps[key]) is None:
            return None
        return [(operand, links) for place, links in found.items() if (operand := _operand_at(step, place))]


def _unnamed(argument: object) -> object:
    if isinstance(argument, tuple):
        return tuple([_unnamed(item) for item in argument])
    return argument.inferred if isinstance(argument, TensorRef) else argument


def _operand_at(step: Step, place: Place) -> TensorRef | None:
    """None where a plain number stands for a tensor."""
    value = step.arguments[place.parameter]
    for index in place.path:
        value = value[index] if isinstance(value, tuple) else value
    return value if isinstance(value, TensorRef) else None
