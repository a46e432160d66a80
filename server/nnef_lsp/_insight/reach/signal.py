"""The reach of a whole graph along one symbol."""

from __future__ import annotations

from fractions import Fraction
from functools import cached_property, reduce
from math import inf, isfinite, lcm
from operator import or_

from nnef_lsp._dims import fixes_a_product, symbols_of
from nnef_lsp._insight.reach.dependence import INDEPENDENT, Dependence, ReachFigures, StreamCause, Track
from nnef_lsp._insight.reach.walk import Walk, WalkRecord
from nnef_lsp._ir.graph import LoweredGraph, TensorRef
from nnef_lsp._ir.reads import TimeFlow
from nnef_lsp._ir.trends import Trends


class SignalReach:
    """How the tensors of a graph depend on the inputs that have the symbol. It never changes once it is made."""

    def __init__(self, graph: LoweredGraph, symbol: str) -> None:
        self.graph, self.symbol = graph, symbol
        trends, self._record = Trends(symbol, graph.facts), WalkRecord()
        axes = [(tensor, axis) for tensor in graph.inputs.values() for axis in trends.time_axes(tensor)]
        found = [trends.of((tensor.inferred.shape or ())[axis]) for tensor, axis in axes]
        self.frames_per_unit = max((trend.slope for trend in found if trend and trend.slope > 0), default=Fraction(1))
        """The input frames for each unit of the symbol. The input with most frames sets the measure."""
        self.walk = Walk(graph, trends, self.frames_per_unit, self._record)
        self.walk.run({tensor: self.walk.as_input(tensor) for tensor, _ in axes})
        self.causes = self._needed_causes()
        """What keeps an output from streaming, or may: one for each statement, and a blocker rather than a doubt."""
        self._figures: dict[tuple[Track, float, int], ReachFigures] = {}

    @property
    def pulse_multiple(self) -> int:
        """The least count of input frames that gives every tensor whole frames."""
        return self._record.pulse_multiple

    @property
    def aligned_pulse(self) -> int:
        """The least such count that also holds whole chunks of every mask. Another pulse has more delay and state."""
        return lcm(self._record.pulse_multiple, self._record.chunk_multiple)

    def _needed_causes(self) -> list[StreamCause]:
        bits = reduce(or_, map(self.walk.causes_of, self.graph.outputs.values()), 0)
        found: dict[int, StreamCause] = {}
        for cause in sorted(self._record.among(bits), key=lambda cause: (cause.statement, not cause.is_blocker)):
            found.setdefault(cause.statement, cause)
        return list(found.values())

    @property
    def streams(self) -> bool | None:
        if any(cause.is_blocker for cause in self.causes):
            return False
        return None if self.causes or self.has_fixed_length else True

    @cached_property
    def has_fixed_length(self) -> bool:
        """Whether the graph accepts only one length, or the few neighbours that a stride makes alike."""
        sizes = self.graph.facts.sizes_of(self.symbol)
        if sizes and max(each[-1] for each in sizes) < 2 * min(each[0] for each in sizes):
            return True
        return any(fixes_a_product(each) and self.symbol in symbols_of(each) for each in self.graph.facts.conditions)

    @cached_property
    def flow(self) -> TimeFlow:
        return self.walk.flow()

    def dependence(self, tensor: TensorRef) -> Dependence:
        return self.walk.signals.get(tensor, INDEPENDENT)

    def is_in_doubt(self, tensor: TensorRef) -> bool:
        """Whether a missing figure may be unknown rather than unbounded."""
        return bool(self.dependence(tensor).causes & self._record.doubts)

    def of(self, tensor: TensorRef) -> ReachFigures:
        tracks, opening, causes = self.dependence(tensor)
        if not tracks:
            return ReachFigures()
        if len(tracks) > 1 or tracks[0].is_merged:
            # No one position on this axis says what an item depends on.
            return ReachFigures(tracks[0].axis, None if tracks[0].is_merged else tracks[0].frames.step)
        sides = 0 if not causes else 2 if causes & self._record.two_sided else 1
        if (key := (tracks[0], opening, sides)) not in self._figures:
            self._figures[key] = _figures(*key)
        return self._figures[key]


def _figures(track: Track, opening: float, unbounded_sides: int) -> ReachFigures:
    frames = track.frames
    behind = None if unbounded_sides > 1 or opening > -inf else _whole(frames.behind)
    if unbounded_sides:
        return ReachFigures(track.axis, frames.step, behind)
    width = None if behind is None else _whole(frames.width)
    return ReachFigures(track.axis, frames.step, behind, _whole(frames.ahead), width, max(frames.lag, 0))


def _whole(number: float) -> int | None:
    return int(number) if isfinite(number) else None


def reach_along(graph: LoweredGraph, symbol: str) -> SignalReach:
    """Worked out once for each graph and symbol."""
    known = graph.derived(_reaches)
    return known.get(symbol) or known.setdefault(symbol, SignalReach(graph, symbol))


def _reaches(graph: LoweredGraph) -> dict[str, SignalReach]:
    return {}


def input_symbols(graph: LoweredGraph) -> list[str]:
    """The symbols in the shapes of the inputs, in order."""
    extents = (extent for tensor in graph.inputs.values() for extent in tensor.inferred.shape or ())
    return list(dict.fromkeys(name for extent in extents for name in sorted(symbols_of(extent))))


def likely_time(graph: LoweredGraph) -> list[str]:
    """The symbols that could be time. One along which nothing reads, as with a batch, yields to any other."""
    symbols = input_symbols(graph)
    if len(symbols) < 2:
        return symbols
    return [name for name in symbols if reach_along(graph, name).walk.mixes_frames] or symbols
