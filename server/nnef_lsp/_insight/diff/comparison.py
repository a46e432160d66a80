"""The whole comparison of two models, short of running them."""

from __future__ import annotations

from typing import NamedTuple

from nnef_lsp._insight.diff import sides
from nnef_lsp._insight.diff.alignment import align
from nnef_lsp._insight.diff.interface import accepted_sizes_change, output_shape_notes
from nnef_lsp._insight.diff.repeats import RepeatedChange, gathered
from nnef_lsp._insight.diff.sides import ComparedModel
from nnef_lsp._insight.diff.structure import structure_changes
from nnef_lsp._insight.diff.weights import Measure, weight_changes


class ModelComparison(NamedTuple):
    """What was found."""

    old: ComparedModel
    new: ComparedModel
    """The two models as they were compared, which may be without their files."""
    changes: list[RepeatedChange]
    notes: tuple[str, ...]


def compare_models(old: ComparedModel, new: ComparedModel, measure: Measure) -> ModelComparison:
    """Raises `ModelError` for a tensor file that cannot be read."""
    # The files themselves may be what is wrong, so these are asked before any are left aside.
    on_weights, on_errors = list(sides.notes_on_weights(old, new)), list(sides.notes_on_errors(old, new))
    unshared_error = list(sides.unshared_error(old, new))
    old, new = sides.on_equal_terms(old, new)
    aligned = align(old.graph, new.graph, old.digests, new.digests)
    changes = [
        *structure_changes(aligned),
        *weight_changes(aligned, old.files, new.files, measure),
        *accepted_sizes_change(aligned, *sides.required_sizes(old, new)),
    ]
    # Without such a change, labels that changed places were only renamed.
    may_be_mixed_up = any(change.kind in ("operand", "output", "weight") for change in changes)
    on_exchanges = sides.notes_on_exchanged_weights(old, new) if may_be_mixed_up else ()
    notes = (*output_shape_notes(aligned), *on_exchanges, *on_weights, *on_errors)
    return ModelComparison(old, new, gathered(aligned, changes or unshared_error), notes)
