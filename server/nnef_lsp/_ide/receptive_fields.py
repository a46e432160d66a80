"""What each tensor sees of the inputs, and what blocks streaming. Both are worked out in a pause, and kept."""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction
from math import inf, isfinite
from typing import NamedTuple

from nnef_lsp._analysis import Analysis, Diagnostic
from nnef_lsp._api.stream_checks import configured_reach, stream_diagnostics
from nnef_lsp._ide.block_map import MOST_STATEMENTS_WITH_BLOCKS
from nnef_lsp._ide.markdown import code
from nnef_lsp._insight.reach import SignalReach, input_symbols, reach_along
from nnef_lsp._ir.graph import TensorRef
from nnef_lsp._ir.lowering import MOST_STEPS_IN_AN_EDITOR, lower

_MOST_SYMBOLS = 5


class ReachSurvey(NamedTuple):
    """The reach of one version of a model."""

    reaches: Sequence[SignalReach] = ()
    """Along each symbol on which some step reads other positions. A batch is not among them."""
    diagnostics: Sequence[Diagnostic] = ()
    """Those that the setting `stream` asks for."""


def reach_survey(analysis: Analysis) -> ReachSurvey:
    """Takes time with the graph's size at the first call, and is kept with the analysis."""
    return analysis.derived(ReachSurvey, lambda: _surveyed(analysis))


def known_reach_survey(analysis: Analysis) -> ReachSurvey | None:
    """For what cannot wait: None unless `reach_survey` has been called."""
    found: ReachSurvey | None = analysis.derived_so_far(ReachSurvey)
    return found


def stream_reach(analysis: Analysis) -> SignalReach | None:
    """The reach along the symbol of the setting `stream`, if there is one and the graph is not too large."""
    fits = len(analysis.body) <= MOST_STATEMENTS_WITH_BLOCKS
    return configured_reach(analysis, MOST_STEPS_IN_AN_EDITOR) if fits else None


def _surveyed(analysis: Analysis) -> ReachSurvey:
    if not analysis.symbols or not 0 < len(analysis.body) <= MOST_STATEMENTS_WITH_BLOCKS:
        return ReachSurvey()
    graph, streamed = lower(analysis, MOST_STEPS_IN_AN_EDITOR), stream_reach(analysis)
    reaches = [reach_along(graph, symbol) for symbol in input_symbols(graph)[:_MOST_SYMBOLS]]
    diagnostics = stream_diagnostics(analysis, streamed) if streamed else ()
    return ReachSurvey([each for each in reaches if each.walk.mixes_frames], diagnostics)


def receptive_field(analysis: Analysis, statement: int, name: str) -> str | None:
    """None until the reach of this version is known: a hover does not wait for the lowered graph."""
    survey = known_reach_survey(analysis)
    if not survey or not survey.reaches or statement in analysis.inputs.values():
        return None
    graph = survey.reaches[0].graph
    tensor = graph.by_identifier.get(name)
    if tensor is None or graph.producers[tensor].statement != statement:
        return None
    windows = {reach.symbol: _windows(reach, tensor) for reach in survey.reaches}
    bounded = {symbol: each for symbol, each in windows.items() if isinstance(each, list) and each}
    sentences = [_bounded(bounded)] if bounded else []
    for words in dict.fromkeys(each for each in windows.values() if isinstance(each, str)):
        sentences.append(f"{words} along {_listed([symbol for symbol in windows if windows[symbol] == words])}.")
    return " ".join(sentences) or None


def _windows(reach: SignalReach, tensor: TensorRef) -> list[tuple[int, Fraction]] | str:
    """The width and the stride on each axis that has the symbol, or else words for why there is no width."""
    tracks, opening, causes = reach.dependence(tensor)
    if reach.is_in_doubt(tensor):
        return "Sees an unknown part of the input"
    if causes:
        return "Sees all of the input" if reach.of(tensor).behind is None else "Sees up to the end of the input"
    if not tracks:
        return "Sees only the start of the input" if opening > -inf else []
    if opening > -inf or any(track.frames.width == inf for track in tracks):
        return "Sees back to the start of the input"
    return [(int(track.frames.width), track.frames.step) for track in tracks if isfinite(track.frames.width)]


def _bounded(by_symbol: dict[str, list[tuple[int, Fraction]]]) -> str:
    widths, strides = zip(*(window for windows in by_symbol.values() for window in windows), strict=True)
    noun = ("pixel" if len(by_symbol) > 1 else "position") + "s" * (widths != (1,))
    every = " × ".join(map(str, strides if len(set(strides)) > 1 else strides[:1]))
    along = _listed(list(by_symbol)) + f", which it has on {len(widths)} axes" * (len(by_symbol) == 1 < len(widths))
    return f"Sees {' × '.join(map(str, widths))} input {noun}, every {every}, along {along}."


def _listed(symbols: Sequence[str]) -> str:
    *others, last = map(code, symbols)
    return f"{', '.join(others)} and {last}" if others else last
