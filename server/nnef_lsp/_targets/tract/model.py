"""What tract reads differently in a standard model as a whole."""

from __future__ import annotations

from collections.abc import Iterator

from nnef_lsp._analysis import Analysis
from nnef_lsp._targets.profile import Obstacle, differs


def in_model(analysis: Analysis) -> Iterator[Obstacle]:
    if tuple(analysis.inputs) != analysis.definitions.inputs:
        yield differs("tract takes the inputs in the order of their `external` statements, not this one")
    if analysis.quant and any(statement.form.tree for statement in analysis.quant.statements):
        yield differs("tract makes integers of the tensors in `graph.quant`; in the standard it is a hint")
