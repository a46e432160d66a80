"""Names, types, values, shapes and diagnostics, as one immutable `Analysis`. It knows no editor and no terminal.

Other rooms use only what this file lists.
"""

from nnef_lsp._analysis.analysis import Analysis, TargetCheck
from nnef_lsp._analysis.analyzer import Analyzer, analyse_model, analyse_text, files_of, reanalyse, submodels_of
from nnef_lsp._analysis.definitions.comment_values import condition_at, condition_of, extent_of
from nnef_lsp._analysis.definitions.file_scope import Files
from nnef_lsp._analysis.definitions.form_summary import summary_of
from nnef_lsp._analysis.definitions.fragments import Fragment, called_by
from nnef_lsp._analysis.diagnostics import Diagnostic, Finding, Placed, Related, Spot
from nnef_lsp._analysis.evaluate.statement_outcomes import label_of
from nnef_lsp._analysis.limits import bounded_total, deep_recursion
from nnef_lsp._analysis.outcomes import Outcome
from nnef_lsp._analysis.outline import Section
from nnef_lsp._analysis.replay.inspection import calls_in, local_types, scopes_of
from nnef_lsp._analysis.replay.plain_calls import PlainCall, plain_call
from nnef_lsp._analysis.replay.quantisers import Quantiser, quantisers
from nnef_lsp._analysis.replay.recorder import Replay
from nnef_lsp._analysis.replay.trace import Trace, TracedCall, TracedLiteral, TracedTensor
from nnef_lsp._analysis.report.graph_origins import origin
from nnef_lsp._analysis.report.suppression import Suppression
from nnef_lsp._analysis.settings import DIALECTS, FILE_NAME, TARGETS, Settings, settings_for
from nnef_lsp._analysis.static.binding import bind
from nnef_lsp._analysis.static.tract_syntax import tract_gap
from nnef_lsp._analysis.static.types import ANY, PRIMITIVES
from nnef_lsp._analysis.submodels import submodel_of

__all__ = [
    "ANY",
    "DIALECTS",
    "FILE_NAME",
    "PRIMITIVES",
    "TARGETS",
    "Analysis",
    "Analyzer",
    "Diagnostic",
    "Files",
    "Finding",
    "Fragment",
    "Outcome",
    "Placed",
    "PlainCall",
    "Quantiser",
    "Related",
    "Replay",
    "Section",
    "Settings",
    "Spot",
    "Suppression",
    "TargetCheck",
    "Trace",
    "TracedCall",
    "TracedLiteral",
    "TracedTensor",
    "analyse_model",
    "analyse_text",
    "bind",
    "bounded_total",
    "called_by",
    "calls_in",
    "condition_at",
    "condition_of",
    "deep_recursion",
    "extent_of",
    "files_of",
    "label_of",
    "local_types",
    "origin",
    "plain_call",
    "quantisers",
    "reanalyse",
    "scopes_of",
    "settings_for",
    "submodel_of",
    "submodels_of",
    "summary_of",
    "tract_gap",
]
