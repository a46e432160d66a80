"""Names, types, values, shapes and diagnostics, as one immutable `Analysis`. It knows no editor and no terminal.

Other rooms use only what this file lists, and what `replay` does. That has a list of its own because `check` does not
need it, and would start more slowly with it.
"""

from nnef_lsp._analysis.analysis import Analysis, TargetCheck
from nnef_lsp._analysis.analyzer import Analyzer, analyse_model, analyse_text, files_of, reanalyse, submodels_of
from nnef_lsp._analysis.definitions.comment_values import condition_at, condition_of, extent_of
from nnef_lsp._analysis.definitions.file_scope import Definitions, Files
from nnef_lsp._analysis.definitions.form_summary import summary_of
from nnef_lsp._analysis.definitions.fragments import Fragment, called_by
from nnef_lsp._analysis.diagnostics import Diagnostic, Finding, Placed, Related, Spot
from nnef_lsp._analysis.evaluate.statement_outcomes import label_of
from nnef_lsp._analysis.limits import bounded_total, deep_recursion
from nnef_lsp._analysis.outcomes import Outcome
from nnef_lsp._analysis.outline import Section
from nnef_lsp._analysis.report.graph_origins import origins
from nnef_lsp._analysis.report.suppression import Suppression
from nnef_lsp._analysis.settings import DIALECTS, FILE_NAME, TARGETS, Settings, settings_for
from nnef_lsp._analysis.static.binding import bind
from nnef_lsp._analysis.static.tract.files import label_gap, model_gaps
from nnef_lsp._analysis.static.tract.gap import TractGap
from nnef_lsp._analysis.static.tract.quant import quant_gap
from nnef_lsp._analysis.static.tract.spelling import spelling_gaps
from nnef_lsp._analysis.static.tract.syntax import (
    SEVERAL_RESULTS,
    empty_steps,
    header_gaps,
    missing_body,
    missing_operation,
    target_gap,
    tract_gap,
)
from nnef_lsp._analysis.static.types import ANY, PRIMITIVES
from nnef_lsp._analysis.submodels import submodel_of
from nnef_lsp._analysis.sweep import BodySweep
from nnef_lsp._analysis.unasserted_sizes import least_sizes_of_slices

__all__ = [
    "ANY",
    "DIALECTS",
    "FILE_NAME",
    "PRIMITIVES",
    "SEVERAL_RESULTS",
    "TARGETS",
    "Analysis",
    "Analyzer",
    "BodySweep",
    "Definitions",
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
    "TractGap",
    "analyse_model",
    "analyse_text",
    "bind",
    "bounded_total",
    "called_by",
    "condition_at",
    "condition_of",
    "deep_recursion",
    "empty_steps",
    "extent_of",
    "files_of",
    "header_gaps",
    "label_gap",
    "label_of",
    "least_sizes_of_slices",
    "missing_body",
    "missing_operation",
    "model_gaps",
    "origins",
    "quant_gap",
    "reanalyse",
    "settings_for",
    "spelling_gaps",
    "submodel_of",
    "submodels_of",
    "summary_of",
    "target_gap",
    "tract_gap",
]
