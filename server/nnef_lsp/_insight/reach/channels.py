"""What some of a tensor's channels depend on, where that is less than what its whole frames do.

The walk keeps one dependence for all the items of a frame. So where a step takes only some channels, or unfolds them
into time, they are traced back to the branches that were joined, or the frames that were folded, to make them. Any axis
of a fixed extent counts as one of channels.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from math import inf
from typing import NamedTuple

from nnef_lsp._insight.reach.crossing import crossed
from nnef_lsp._insight.reach.dependence import Dependence, Interrupted, Track, joined
from nnef_lsp._insight.reach.frames import TooFine
from nnef_lsp._ir.graph import LoweredGraph, TensorRef
from nnef_lsp._ir.reads import OperandLinks, TimeRead
from nnef_lsp._ir.trends import Trends
from nnef_lsp._ops.axes.links import AxisLink, Regrouped, Sliding

_DEEPEST = 16
"""The most steps that channels are traced back through."""
_MOST_UNFOLDED = 32
"""The most channels that are traced one by one."""


class _Part(NamedTuple):
    """Some positions on one axis."""

    axis: int
    positions: range


class Channels:
    """Traces channels back through the steps that the walk has passed."""

    def __init__(
        self, graph: LoweredGraph, trends: Trends, links: OperandLinks, signals: Mapping[TensorRef, Dependence]
    ) -> None:
        self._graph, self._trends, self._links, self._signals = graph, trends, links, signals
        self._known: dict[tuple[TensorRef, _Part | None], Dependence] = {}

    def of(self, tensor: TensorRef, part: _Part | None = None, depth: int = 0) -> Dependence:
        """What a part of a tensor depends on, or else all of it. It is never more than the walk has found."""
        if (tensor, part) not in self._known:
            try:
                found = self._traced(tensor, part, depth + 1) if depth < _DEEPEST else None
            except (Interrupted, TooFine):
                found = None
            self._known[tensor, part] = found if found and _is_plain(found) else self._signals[tensor]
        return self._known[tensor, part]

    def _traced(self, tensor: TensorRef, part: _Part | None, depth: int) -> Dependence | None:
        """None if the step is not one that channels are traced through."""
        step, whole = self._graph.producers.get(tensor), self._signals[tensor]
        if step is None or step.body or step.failure or not _is_plain(whole):
            return None
        if part is None and sum(each in self._signals for each in step.operands) > 1:
            # A join takes all of each branch.
            return None
        linked = self._links.of(step, step.results.index(tensor)) or ()
        operands = [(operand, links) for operand, links in linked if operand in self._signals]
        if part is None and not any(_takes_channels(operand, links) for operand, links in operands):
            return None
        given = [self._signals[operand] for operand, _ in operands]
        adds_a_cause = joined(Dependence(causes=each.causes) for each in given).causes != whole.causes
        if adds_a_cause or not all(map(_is_plain, given)):
            return None
        return joined(self._through(operand, links, tensor, part, depth) for operand, links in operands)

    def _through(
        self, operand: TensorRef, links: Sequence[AxisLink], result: TensorRef, part: _Part | None, depth: int
    ) -> Dependence:
        """What a part of a result depends on through one operand."""
        given = self._signals[operand]
        time = links[given.tracks[0].axis]
        read = TimeRead(operand, given.tracks[0].axis, result, time.result_axis, time.reach)
        for link in links:
            if (positions := _positions_read(operand, link, result, part)) is not None:
                if not positions:
                    return Dependence()
                if link.axis is not None and len(positions) != _extent(operand, link.axis):
                    given = self.of(operand, _Part(link.axis, positions), depth)
                    break
        if isinstance(read.reach, Regrouped):
            axis, folded = read.reach.result_axes.start, range(read.axis, read.axis + 1)
            if part and read.reach == Regrouped(folded, range(axis, axis + 2)) and part.axis == axis + 1:
                count, taken = _extent(result, part.axis), part.positions
                frames = given.tracks[0].frames.windowed(len(taken), count, offset=taken.start)
                return given._replace(tracks=(Track(axis, frames),))
            if read.reach == Regrouped(range(read.axis, read.axis + 2), range(axis, axis + 1)):
                return self._unfolded(read, axis, depth)
        return joined([given._replace(tracks=()), crossed(given.tracks[0], read, self._trends)])

    def _unfolded(self, read: TimeRead, axis: int, depth: int) -> Dependence:
        """The channels after time take turns as the frames of the result."""
        count = _extent(read.operand, read.axis + 1)
        if not 0 < count <= _MOST_UNFOLDED:
            raise TooFine
        phases = [self.of(read.operand, _Part(read.axis + 1, range(at, at + 1)), depth) for at in range(count)]
        return joined(
            each._replace(tracks=(Track(axis, each.tracks[0].frames.spread(1, count, offset=at)),))
            for at, each in enumerate(phases)
        )


def _is_plain(dependence: Dependence) -> bool:
    """Whether it has time on one axis, alone there, and depends on nothing beside."""
    return len(dependence.tracks) == 1 and not dependence.tracks[0].is_merged and dependence.opening == -inf


def _takes_channels(operand: TensorRef, links: Sequence[AxisLink]) -> bool:
    """Whether a step may leave out some channels of an operand, or unfold them into time."""
    return any(
        isinstance(reach, Regrouped) or (isinstance(reach, Sliding) and _extent(operand, axis) > 0)
        for axis, _, reach in links
    )


def _extent(tensor: TensorRef, axis: int | None) -> int:
    """It is 1 for an axis that the tensor lacks, and 0 for one that is not of a fixed extent."""
    extent = 1 if axis is None else tensor.inferred.shape[axis] if tensor.inferred.shape else None
    return extent if isinstance(extent, int) else 0


def _positions_read(operand: TensorRef, link: AxisLink, result: TensorRef, part: _Part | None) -> range | None:
    """From the first to the last channel that a part of the result reads on one axis. None if that is not known."""
    window = Sliding() if link.reach == "same" else link.reach
    if not isinstance(window, Sliding) or window.transposed or window.border != "constant":
        return None
    wanted = part.positions if part and part.axis == link.result_axis else range(_extent(result, link.result_axis))
    match window[:4]:
        case (int(size), int(stride), int(dilation), int(offset)) if wanted and min(size, stride, dilation) > 0:
            first, last = wanted[0] * stride + offset, wanted[-1] * stride + offset + (size - 1) * dilation
            extent = _extent(operand, link.axis)
            broadcasts = link.reach == "same" and extent != _extent(result, link.result_axis)
            return range(max(first, 0), min(last + 1, extent)) if extent and not broadcasts else None
    return None
