"""What `Model.stream` gives: how far each tensor looks back and ahead, and what keeps the model from streaming."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import cache, cached_property

from nnef_lsp._api.diagnostics import ModelDiagnostic
from nnef_lsp._api.errors import NnefError, OptionNames
from nnef_lsp._api.loading import LoadedModel
from nnef_lsp._api.publishing import public
from nnef_lsp._api.stream_checks import pulsing_in_tract, stream_diagnostics
from nnef_lsp._api.values import ByName, SizeFormula, extent_from
from nnef_lsp._dims import show
from nnef_lsp._insight.reach import ReachFigures, input_symbols, likely_time, reach_along
from nnef_lsp._insight.reach.budget import kept_state, look_ahead_by_block
from nnef_lsp._insight.reach.text import stream_text
from nnef_lsp._ir.graph import LoweredGraph
from nnef_lsp._ir.lowering import lower
from nnef_lsp._wording import printable, quoted_names


@public
@dataclass(frozen=True, kw_only=True, slots=True)
class TensorReach:
    """Away from the ends, frame `t` depends only on the input frames from `floor(t * step) - behind` to
    `floor(t * step) + ahead`. A field is None if it is unbounded or unknown, and all are for a tensor without time.

    Attributes:
        axis: The axis that has time.
        step: Input frames for each frame of the tensor.
        behind, ahead: Counts of input frames, which may be negative.
        delay: The fewest of its own frames by which any stream of it is late.
    """

    axis: int | None
    step: Fraction | None
    behind: int | None
    ahead: int | None
    delay: int | None


@public
class StreamReport:
    """Whether a model can stream along one symbol, and how late. `print` shows it as `nnef-lsp stream` does."""

    def __init__(self, loaded: LoadedModel, symbol: str, rate: float | None) -> None:
        self._loaded, self._rate = loaded, rate
        self._reach = reach_along(lower(loaded.analysis), symbol)

    @property
    def symbol(self) -> str:
        """The symbol that is time."""
        return self._reach.symbol

    @cached_property
    def streams(self) -> bool | None:
        """Whether every output's look-ahead is bounded. None if that cannot be told, as for a model with errors."""
        streams, analysis = self._reach.streams, self._loaded.analysis
        has_gaps = any(step.failure for step in self._reach.graph.steps) or bool(analysis.document.census.broken)
        return None if streams and (has_gaps or len(self._reach.graph.outputs) < len(analysis.outputs)) else streams

    @property
    def pulse_multiple(self) -> int | None:
        """A pulse must be a multiple of so many input frames. None unless the model streams."""
        return self._reach.pulse_multiple if self.streams else None

    @cached_property
    def tensors(self) -> Mapping[str, TensorReach]:
        """The reach of each identifier that the graph's body assigns, in order."""
        convert, reach = cache(_reach_from), self._reach
        return ByName({name: convert(reach.of(tensor)) for name, tensor in reach.graph.by_identifier.items()})

    @cached_property
    def state_bytes(self) -> int | SizeFormula | None:
        """The bytes that a stream keeps between pulses. None if they are unknown or grow, or it does not stream."""
        state = kept_state(self._reach) if self.streams else None
        return extent_from(state.fixed) if state and state.per_frame == 0 else None

    @cached_property
    def look_ahead(self) -> Mapping[str, int]:
        """The input frames that blocks add on the path that looks furthest ahead, the most first."""
        return ByName(dict(look_ahead_by_block(self._reach) if self.streams else ()))

    @cached_property
    def diagnostics(self) -> tuple[ModelDiagnostic, ...]:
        """The blockers, what cannot be told, and for tract what it refuses to pulse or pulses wrongly."""
        return self._loaded.located(stream_diagnostics(self._loaded.analysis, self._reach))

    def __repr__(self) -> str:
        pulsing = pulsing_in_tract(self._loaded.analysis, self._reach)
        return stream_text(self._reach, self.streams, self._rate, pulsing.delays.least_pulse if pulsing else None)


def _reach_from(figures: ReachFigures) -> TensorReach:
    axis, step, behind, ahead, _, delay = figures
    return TensorReach(axis=axis, step=step, behind=behind, ahead=ahead, delay=delay)


def time_symbol(loaded: LoadedModel, given: str | None, names: OptionNames) -> str:
    """The symbol that was given, or that of the setting, or the only one that could be time. Raises `NnefError`."""
    graph, configured = lower(loaded.analysis), loaded.analysis.settings.stream
    symbols = input_symbols(graph)
    if pulsed := next((step for step in graph.steps if step.operation.startswith("tract_pulse_")), None):
        raise NnefError(
            f"the model is already pulsed, as `{pulsed.operation}` shows; use the one that it was made from"
        )
    if given is not None and given in loaded.analysis.settings.sizes:
        raise NnefError(printable(f"`{given}` has been given a size, but a stream has none"))
    if not symbols:
        sized = [name for name in loaded.analysis.all_symbols if name in loaded.analysis.settings.sizes]
        raise NnefError(printable(_no_symbol(graph, sized, names)))
    if given is not None and given not in symbols:
        raise NnefError(printable(f"no input has the symbol `{given}`; they have {quoted_names(symbols)}"))
    if chosen := given or (configured if configured in symbols else None):
        return chosen
    first, *others = likely_time(graph)
    if others:
        raise NnefError(f"any of {quoted_names([first, *others])} could be time; name it with `{names.symbol}`")
    return first


def checked_pulse(loaded: LoadedModel, symbol: str, pulse: int) -> None:
    """Raises `NnefError` unless so many units of the symbol give every tensor whole frames."""
    reach = reach_along(lower(loaded.analysis), symbol)
    multiple = (reach.pulse_multiple / reach.frames_per_unit).numerator
    if pulse < 1 or pulse % multiple:
        raise NnefError(f"a pulse of {pulse} does not fit the strides: it must be {multiple} or a multiple of that")


def _no_symbol(graph: LoweredGraph, sized: list[str], names: OptionNames) -> str:
    name, shape = next(((name, it.inferred.shape) for name, it in graph.inputs.items() if it.inferred.shape), ("", ()))
    if not shape:
        return "the graph has no input with an axis that could be time"
    extents = (*map(show, shape[:-1]), "S")
    reason = f", since a size has been given to {quoted_names(sized)}; leave that out, or" if sized else ";"
    return (
        f"no input has a symbol that could be time{reason} give the time axis one, "
        f"as by passing {names.shape_option(name, extents)} if it is the last, "
        f"or with the comment `#: [{', '.join(extents)}]` after the input's statement"
    )
