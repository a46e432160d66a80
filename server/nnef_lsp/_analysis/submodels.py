"""The models nested in another, which tract calls like operations."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress

from nnef_lsp._analysis.analysis import Analysis
from nnef_lsp._container import Inventory, ModelError, ModelFiles
from nnef_lsp._dims import UNKNOWN, Dim, substitute, symbol, symbols_of
from nnef_lsp._ops.values import UNKNOWN_TENSOR, Tensor


class Submodels:
    """Each is analysed when it is first called. An analysis that is provisional is not kept."""

    def __init__(self, inventory: Inventory, analyse: Callable[[ModelFiles], Analysis]) -> None:
        self._inventory = inventory
        self._analyse = analyse
        self._analyses: dict[str, Analysis] = {}

    def analysis(self, label: str) -> Analysis | None:
        if label not in self._analyses:
            with suppress(ModelError):
                if model := self._inventory.submodel(label):
                    analysis = self._analyse(model)
                    if analysis.is_provisional:
                        return analysis
                    self._analyses[label] = analysis
        return self._analyses.get(label)

    def __call__(self, label: str, inputs: tuple[Tensor, ...]) -> tuple[Tensor, ...] | None:
        analysis = self.analysis(label)
        if analysis is None:
            return None
        sizes: dict[str, Dim] = dict.fromkeys(analysis.symbols, UNKNOWN)
        for name, given in zip(analysis.inputs, inputs, strict=False):
            declared = analysis.tensor(name) or UNKNOWN_TENSOR
            for extent, size in zip(declared.shape or (), given.shape or (), strict=False):
                sizes.update({each: size for each in symbols_of(extent) if extent is symbol(each)})
        outputs = [analysis.tensor(name) or UNKNOWN_TENSOR for name in analysis.outputs]
        return tuple(
            Tensor(each.type, each.shape and tuple(substitute(extent, sizes) for extent in each.shape), each.dtype)
            for each in outputs
        )


def submodel_of(analysis: Analysis, label: str) -> Analysis | None:
    """None if the model has no such submodel, or it cannot be read."""
    submodels = analysis.definitions.files.submodel
    return submodels.analysis(label) if isinstance(submodels, Submodels) else None
