"""Follows the length of the signal into the items of tensors. No stream knows it until it ends."""

from __future__ import annotations

from collections.abc import Sequence

from nnef_lsp._dims import UNKNOWN, Poly, symbols_of
from nnef_lsp._insight.reach.masks import Band, Masks
from nnef_lsp._ir.graph import Step, TensorRef
from nnef_lsp._ir.loops import wiring_of
from nnef_lsp._ir.reads import OperandLinks
from nnef_lsp._ir.trends import Trends
from nnef_lsp._ops.axes.links import AxisLink, Running, Sliding
from nnef_lsp._ops.nested import tensors_in
from nnef_lsp._ops.values import Item, Ratio


class Lengths:
    """Finds the tensors that do not depend on the signal, but whose items change with its length.

    The length gets into them as a number, or through the end of an axis of time, as when ones are summed along it.
    """

    def __init__(self, trends: Trends, links: OperandLinks, masks: Masks) -> None:
        self._trends, self._links, self._masks = trends, links, masks
        self.tensors: set[TensorRef] = set()

    def follow(self, step: Step) -> None:
        """Takes the next step that reads no item of the signal."""
        for index, result in enumerate(step.results):
            items = result.inferred.items or result.inferred.progression or (UNKNOWN,)
            if any(map(self._has_length, items)) or (UNKNOWN in items and self._takes_length(step, index)):
                self.tensors.add(result)

    def is_used_by(self, step: Step) -> bool:
        """Whether the length goes into the items of a result. As a bound or an extent, it does not."""
        return not self.tensors.isdisjoint(step.operands) and not self.tensors.isdisjoint(_computed_from(step))

    def _has_length(self, item: Item) -> bool:
        if item is UNKNOWN:
            return False
        if isinstance(item, Poly | Ratio):
            return self._trends.varies(item.numerator if isinstance(item, Ratio) else item)
        return not isinstance(item, float | str) and self._trends.symbol in symbols_of(item)

    def _takes_length(self, step: Step, index: int) -> bool:
        if not step.operands or step.traits.reads_only_shape:
            return False
        if self.is_used_by(step):
            return not self._marks_end(step)
        if step.is_loop and (wiring := wiring_of(step)):
            feeds, outputs = wiring
            along_time = [it for it in feeds if it.outer and it.axis in self._trends.time_axes(it.outer)]
            return any(feed.chunk < 0 or outputs[index].axis is None for feed in along_time)
        has_bound = not self.tensors.isdisjoint(step.operands)
        if not (has_bound or step.reads_symbol or any(map(self._trends.time_axes, step.operands))):
            return False
        operands = self._links.of(step, index) or ()
        reads = [(operand, link) for operand, links in operands for link in links]
        if any(link.reach == "whole" and link.axis in self._trends.time_axes(it) for it, link in reads):
            return not isinstance(self._masks.band(step, operands), Band)
        return any(has_bound if link.reach == "chosen" else self._moves(it, link, step) for it, link in reads)

    def _moves(self, operand: TensorRef, link: AxisLink, step: Step) -> bool:
        """Whether a position of the result reads other positions of the operand when the signal is longer."""
        reach, has_time = link.reach, link.axis in self._trends.time_axes(operand)
        if isinstance(reach, Sliding):
            start = self._trends.of(reach.offset)
            # A few items that are joined after the signal's length change only the end.
            is_appended = not has_time and len(step.operands) > 1 and start is not None and start.slope < 0
            return not is_appended and any(map(self._trends.varies, reach[:4]))
        return has_time and (reach.backwards if isinstance(reach, Running) else reach in ("tiled", "stretched"))

    def _marks_end(self, step: Step) -> bool:
        """Whether it compares positions with their own count, as a padding mask does. That changes only the end."""
        result = step.results[0]
        positions = [each for each in step.operands if each not in self.tensors]
        if result.inferred.type != "logical" or not positions or not all(map(self._masks.counts_frames, positions)):
            return False
        extents = [(result.inferred.shape or ())[axis] for axis in self._trends.time_axes(result)]
        slopes = {trend.slope for extent in extents if (trend := self._trends.of(extent))}
        items = [item for it in self.tensors.intersection(step.operands) for item in it.inferred.items or (UNKNOWN,)]
        return all(isinstance(it, Poly) and (trend := self._trends.of(it)) and trend.slope in slopes for it in items)


def _computed_from(step: Step) -> Sequence[TensorRef]:
    """The operands, without those that only say where to cut or how many items to make."""
    if step.failure is not None:
        # An opaque step has no arguments, so any operand may be the data.
        return step.operands
    traits = step.traits
    if traits.rearranges or traits.copies_items:
        return list(tensors_in([next(iter(step.arguments.values()))], TensorRef))
    return () if traits.family == "source" else step.operands
