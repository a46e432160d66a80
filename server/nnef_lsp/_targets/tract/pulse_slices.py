"""The slices along time whose bounds tract clamps to the length, which goes wrong when it pulses them.

It does so for a `slice` whose end counts from the end, and torch_to_nnef's `dyn_slice` spells the same out. A
`tract_assert` on the shortest signal lets tract drop the clamps.
"""

from __future__ import annotations

from collections.abc import Iterator
from math import ceil, lcm

from nnef_lsp._dims import Dim, Facts, at_least, symbol
from nnef_lsp._ir.graph import Step, TensorRef
from nnef_lsp._ir.reads import TimeFlow, TimeRead
from nnef_lsp._ops.axes.layout import slice_between_bounds
from nnef_lsp._ops.axes.links import Sliding
from nnef_lsp._targets.profile import LocatedObstacle, differs, rejects

_MOST_NESTED = 2
"""With more `dyn_slice` than this on one path, tract does not finish simplifying the length."""


class ClampedSlices:
    """Goes through the steps once, and keeps the statements that need the assertion."""

    def __init__(self, flow: TimeFlow, asserted: Facts) -> None:
        self._flow, self._trends, self._asserted = flow, flow.trends, asserted
        self._shortest_pulse = lcm(*{rate.numerator for rate in flow.rates.values()})
        self._is_asserted = self._is_known(symbol(flow.trends.symbol), 1)
        self._depths: dict[TensorRef, int] = {}
        """The most clamped slices on a path from the input."""
        self._misplaced: list[int] = []
        self._nested: list[int] = []
        self._least_size = 1
        """The size of the symbol from which no clamp has an effect."""
        for step in flow.steps:
            self._follow(step)

    def obstacles(self) -> Iterator[LocatedObstacle]:
        assertion = f"extension tract_assert {self._trends.symbol} >= {self._least_size};"
        cure = f"declare the shortest signal, as with `{assertion}`"
        misplaced = differs(
            "tract clamps the start of this slice as if the signal were no longer than one pulse, so at least in short "
            f"pulses the stream is later than tract says, and wrong where it meets another branch; {cure}"
        )
        nested = rejects(f"tract does not finish loading a stream with so many clamped slices in a row; {cure}")
        yield from ((each, None, misplaced) for each in self._misplaced)
        yield from ((each, None, nested) for each in self._nested)

    def _follow(self, step: Step) -> None:
        depth = max([self._depths[each] for each in step.operands if each in self._depths] or [0])
        if step.traits.axes is slice_between_bounds and step.results[0] in self._flow.rates:
            for read in self._flow.reads.get(step.results[0], ()):
                if "dyn_slice" in step.path or _ends_from_end(step, read.axis):
                    self._judge(step, read, depth)
                    depth += 1
        if depth:
            self._depths.update(dict.fromkeys(step.results, depth))

    def _judge(self, step: Step, read: TimeRead, depth: int) -> None:
        extent, kept = ((each.inferred.shape or ())[read.axis] for each in (read.operand, read.result))
        given, left = self._trends.of(extent), self._trends.of(kept)
        start = self._trends.number(read.reach.offset) if isinstance(read.reach, Sliding) else None
        if start is None or not given or not left or given.constant is None or left.constant is None or left.slope <= 0:
            return
        self._least_size = max(self._least_size, ceil((1 - left.constant) / left.slope))
        is_spelt_out, lacking = "dyn_slice" in step.path, start - given.constant
        if is_spelt_out and depth == _MOST_NESTED and not self._is_asserted:
            self._nested.append(step.statement)
        # After another such slice, tract takes the clamp at a length of 0, whatever the pulse.
        is_taken_at_zero = depth > 0 and not is_spelt_out and not self._is_asserted
        pulse = 0 if is_taken_at_zero else self._shortest_pulse
        if lacking * self._flow.rates[read.operand] > pulse and not self._is_known(extent, start):
            self._misplaced.append(step.statement)

    def _is_known(self, size: Dim, least: int) -> bool:
        return self._asserted.quick(at_least(size, least)) is True


def _ends_from_end(step: Step, axis: int) -> bool:
    axes, ends = step.arguments["axes"], step.arguments["end"]
    if not isinstance(axes, tuple) or not isinstance(ends, tuple):
        return False
    return any(each == axis and isinstance(end, int) and end <= 0 for each, end in zip(axes, ends, strict=False))
