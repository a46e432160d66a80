"""Follows the length of the signal where a graph uses it as a number, which no stream knows until it ends."""

from __future__ import annotations

from collections.abc import Sequence

from nnef_lsp._dims import UNKNOWN, Poly
from nnef_lsp._ir.graph import Step, TensorRef
from nnef_lsp._ir.trends import Trends


class Lengths:
    """The tensors whose items are computed from the length, and not from the signal."""

    def __init__(self, trends: Trends) -> None:
        self._trends = trends
        self._tensors: set[TensorRef] = set()

    def follow(self, step: Step) -> None:
        """Takes the next step that reads no item of the signal."""
        for result in step.results:
            items = result.inferred.items or result.inferred.progression or (UNKNOWN,)
            has_length = any(isinstance(item, Poly) and self._trends.varies(item) for item in items)
            if has_length or (self.is_used_by(step) and UNKNOWN in items and not self._marks_end(step)):
                self._tensors.add(result)

    def is_used_by(self, step: Step) -> bool:
        """Whether the length goes into the items of a result. As a bound or an extent, it does not."""
        return bool(self._tensors) and not self._tensors.isdisjoint(_computed_from(step))

    def _marks_end(self, step: Step) -> bool:
        """Whether it compares positions with their own count, as a padding mask does. That changes only the end."""
        result = step.results[0]
        if result.inferred.type != "logical":
            return False
        extents = [(result.inferred.shape or ())[axis] for axis in self._trends.time_axes(result)]
        slopes = {trend.slope for extent in extents if (trend := self._trends.of(extent))}
        items = [item for it in self._tensors.intersection(step.operands) for item in it.inferred.items or (UNKNOWN,)]
        return all(isinstance(it, Poly) and (trend := self._trends.of(it)) and trend.slope in slopes for it in items)


def _computed_from(step: Step) -> Sequence[TensorRef]:
    traits = step.traits
    if traits.family in ("elementwise", "product", "convolution"):
        return step.operands
    return step.operands[:1] if traits.rearranges or traits.copies_items else ()
