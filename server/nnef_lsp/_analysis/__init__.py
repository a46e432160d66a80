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
from nnef_lsp._analysis.inspection import CallInfo, calls_in, local_types, scopes_of
from nnef_lsp._analysis.outcomes import Outcome
from nnef_lsp._analysis.outline import Section
from nnef_lsp._analysis.report.graph_origins import origin
from nnef_lsp._analysis.report.suppression import Suppression
from nnef_lsp._analysis.settings import DIALECTS, FILE_NAME, TARGETS, Settings, settings_for
from nnef_lsp._analysis.static.binding import bind
from nnef_lsp._analysis.static.types import ANY

__all__ = [
    "ANY",
    "DIALECTS",
    "FILE_NAME",
    "TARGETS",
    "Analysis",
    "Analyzer",
    "CallInfo",
    "Diagnostic",
    "Files",
    "Finding",
    "Fragment",
    "Outcome",
    "Placed",
    "Related",
    "Section",
    "Settings",
    "Spot",
    "Suppression",
    "TargetCheck",
    "analyse_model",
    "analyse_text",
    "bind",
    "called_by",
    "calls_in",
    "condition_at",
    "condition_of",
    "extent_of",
    "files_of",
    "local_types",
    "origin",
    "reanalyse",
    "scopes_of",
    "settings_for",
    "submodels_of",
    "summary_of",
]
