"""What changed between two lowered graphs: they are aligned by structure, and what is left over is put into words."""

from nnef_lsp._insight.diff.alignment import GraphAlignment, align, paired_names
from nnef_lsp._insight.diff.change import Change, ChangeKind, ChangeSite
from nnef_lsp._insight.diff.changes import changes_in, weight_pairs
from nnef_lsp._insight.diff.interface import accepted_sizes_change, output_shape_notes
from nnef_lsp._insight.diff.nodes import DiffNode, WeightLabel
from nnef_lsp._insight.diff.repeats import RepeatedChange, gathered

__all__ = [
    "Change",
    "ChangeKind",
    "ChangeSite",
    "DiffNode",
    "GraphAlignment",
    "RepeatedChange",
    "WeightLabel",
    "accepted_sizes_change",
    "align",
    "changes_in",
    "gathered",
    "output_shape_notes",
    "paired_names",
    "weight_pairs",
]
