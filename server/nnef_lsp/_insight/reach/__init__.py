"""Which input frames each tensor depends on: receptive fields, and whether a model can stream."""

from nnef_lsp._insight.reach.causes import cause_diagnostics, fixed_length_diagnostics
from nnef_lsp._insight.reach.dependence import ReachFigures
from nnef_lsp._insight.reach.signal import SignalReach, input_symbols, likely_time, reach_along

__all__ = [
    "ReachFigures",
    "SignalReach",
    "cause_diagnostics",
    "fixed_length_diagnostics",
    "input_symbols",
    "likely_time",
    "reach_along",
]
