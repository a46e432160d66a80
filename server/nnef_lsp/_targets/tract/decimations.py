"""Finds the decimations that tract merges into a convolution before them, forgetting at which frame they start."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from nnef_lsp._ir.graph import Step, TensorRef, argument_shape
from nnef_lsp._ir.reads import TimeFlow, TimeRead
from nnef_lsp._ops.axes.links import Sliding


class Decimations:
    """Follows the result of each convolution for as long as tract can move a decimation back to it."""

    def __init__(self, flow: TimeFlow) -> None:
        self._trends = flow.trends
        self._readers = Counter(it for step in flow.steps if not step.traits.reads_only_shape for it in step.operands)
        self._readers.update(flow.outputs)
        self._starts: dict[TensorRef, int] = {}
        """The frame of the convolution's result at which each such tensor starts."""

    def loses_start(self, step: Step, read: TimeRead, stride: int) -> bool:
        return bool((self._start(step, read) or 0) % stride)

    def follow(self, step: Step, reads: Sequence[TimeRead]) -> None:
        if len(step.results) != 1 or self._readers[result := step.results[0]] != 1:
            return
        starts = [self._starts[each] for each in step.operands if each in self._starts]
        if step.operation == "conv" and not _is_matrix_product(step):
            self._starts[result] = 0
        elif starts and not reads and (step.traits.family == "elementwise" or step.traits.rearranges):
            self._starts[result] = starts[0]
        for read in reads:
            is_shift = isinstance(read.reach, Sliding) and read.reach.stride == 1
            if is_shift and (start := self._start(step, read)) is not None:
                self._starts[result] = start

    def _start(self, step: Step, read: TimeRead) -> int | None:
        """The frame of a convolution's result at which a slice or a decimation of it starts."""
        is_cut = step.traits.copies_items and len(step.operands) == 1 and "padding" not in step.arguments
        if not (is_cut and isinstance(read.reach, Sliding) and read.operand in self._starts):
            return None
        offset = self._trends.number(read.reach.offset)
        return None if offset is None else self._starts[read.operand] + offset


def _is_matrix_product(conv: Step) -> bool:
    """tract rewrites such a convolution as a product before it moves any decimation."""
    arguments = conv.arguments
    if any(extent != 1 for extent in argument_shape(arguments["filter"])[2:]):
        return False
    stride, dilation, padding = (
        each if isinstance(each := arguments[name], tuple) else () for name in ("stride", "dilation", "padding")
    )
    ones = (*stride, *dilation, arguments["groups"])
    return all(each == 1 for each in ones) and all(each == (0, 0) for each in padding)
