"""The delay that tract gives each tensor when it pulses a graph. It need not be the true one."""

from __future__ import annotations

from collections.abc import Sequence

from nnef_lsp._ir.graph import Step, TensorRef
from nnef_lsp._ir.reads import TimeFlow, TimeRead
from nnef_lsp._ops.axes.links import Regrouped, Sliding


class PulseDelays:
    """Counts as tract does, one step after another."""

    def __init__(self, flow: TimeFlow) -> None:
        self._trends, self._rates = flow.trends, flow.rates
        self._delays: dict[TensorRef, int] = {}
        self._unpadded: dict[TensorRef, int] = {}
        """For the result of a `pad` that tract merges into a convolution, the delay less the padding in front."""
        self.least_pulse = 1
        """In input frames. Replicated padding needs a pulse that is longer than its amount in front."""

    def of(self, tensor: TensorRef) -> int:
        """In its own frames."""
        return self._delays.get(tensor, 0)

    def follow(self, step: Step, reads: Sequence[TimeRead]) -> None:
        rates, delays = self._rates, self._delays
        delay = max([delays.get(each, 0) for each in step.operands] or [0])
        for read in reads:
            if read.result not in rates:
                continue
            if isinstance(read.reach, Sliding):
                delay = self._after_window(step, read, read.reach)
            elif isinstance(read.reach, Regrouped) and read.operand in rates:
                delay = -int(-delay * rates[read.operand] // rates[read.result])
        if delay:
            delays.update({result: delay for result in step.results if result in rates})

    def _after_window(self, step: Step, read: TimeRead, window: Sliding) -> int:
        size, stride, dilation, offset = [self._trends.number(each) or 0 for each in window[:4]]
        delay = self.of(read.operand)
        if window.transposed or stride < 1:
            return max(delay - offset, 0)
        if step.operation == "pad":
            if window.border == "replicate":
                self.least_pulse = max(self.least_pulse, int((1 - offset) * self._rates[read.result]))
            elif step.arguments["value"] == 0:
                self._unpadded[read.result] = delay + offset
        if step.traits.family == "convolution":
            delay = self._unpadded.get(read.operand, delay)
        if step.traits.family == "layout":
            return max(delay + offset, 0) // stride
        overlap = max((size - 1) * dilation + 1 - stride, 0)
        return -(-max(delay + overlap + offset, 0) // stride)
