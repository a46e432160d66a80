"""Evaluates a statement again and records each call that it makes. Hover, targets and lowering read that record."""

from nnef_lsp._analysis.replay.inspection import calls_in, local_types, scopes_of
from nnef_lsp._analysis.replay.plain_calls import PlainCall, plain_call
from nnef_lsp._analysis.replay.quant_file import Quantiser, quantisers
from nnef_lsp._analysis.replay.recorder import Replay
from nnef_lsp._analysis.replay.trace import Trace, TracedCall, TracedLiteral, TracedTensor

__all__ = [
    "PlainCall",
    "Quantiser",
    "Replay",
    "Trace",
    "TracedCall",
    "TracedLiteral",
    "TracedTensor",
    "calls_in",
    "local_types",
    "plain_call",
    "quantisers",
    "scopes_of",
]
