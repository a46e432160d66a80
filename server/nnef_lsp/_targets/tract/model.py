"""What tract refuses or reads differently in a standard model as a whole, and in its files."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache

from nnef_lsp._analysis import Analysis, label_gap, model_gaps, quant_gap
from nnef_lsp._container import Inventory, TensorFile
from nnef_lsp._syntax.document import Document
from nnef_lsp._targets.profile import LocatedObstacle, Obstacle, differs
from nnef_lsp._targets.tract.spelling import as_obstacle


def in_model(analysis: Analysis) -> Iterator[Obstacle]:
    if tuple(analysis.inputs) != analysis.definitions.inputs:
        yield differs("tract takes the inputs in the order of their `external` statements, not this one")
    if analysis.quant and any(statement.form.tree for statement in analysis.quant.statements):
        yield differs("tract makes integers of the tensors in `graph.quant`; in the standard it is a hint")


def in_tensor_file(label: str, file: TensorFile) -> Obstacle | None:
    gap = label_gap(label, file)
    return gap and as_obstacle(gap)


def in_files(inventory: Inventory) -> Iterator[Obstacle]:
    return map(as_obstacle, model_gaps(inventory))


@lru_cache(maxsize=4)
def in_quant(quant: Document) -> list[LocatedObstacle]:
    """In a standard model without errors, each entry names a tensor."""
    gaps = (quant_gap(statement, True) for statement in quant.statements)
    return [(index, gap.at, as_obstacle(gap)) for index, gap in enumerate(gaps) if gap]
