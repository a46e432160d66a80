"""The models nested in another, which tract calls like operations."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import NamedTuple

from nnef_lsp._analysis.analysis import Analysis
from nnef_lsp._analysis.definitions.file_scope import SubmodelResult
from nnef_lsp._analysis.diagnostics import Finding, Related, SubmodelFile
from nnef_lsp._codes.files import BROKEN_SUBMODEL
from nnef_lsp._codes.shapes import INVALID_ARGUMENT, SHAPE_MISMATCH
from nnef_lsp._container import Inventory, ModelError, ModelFiles
from nnef_lsp._container.model import QUANT
from nnef_lsp._dims import UNKNOWN, Dim, substitute, symbol, symbols_of
from nnef_lsp._ops.checks import listed
from nnef_lsp._ops.values import UNKNOWN_TENSOR, Shape, Tensor
from nnef_lsp._wording import counted


class _AnalysedSubmodel(NamedTuple):
    """A nested model's analysis, if it can be read, and the error that each call of it gets."""

    analysis: Analysis | None = None
    error: Finding | None = None


class Submodels:
    """Each is analysed when it is first called. An analysis that is provisional is not kept."""

    def __init__(self, inventory: Inventory, analyse: Callable[[ModelFiles], Analysis]) -> None:
        self._inventory = inventory
        self._analyse = analyse
        self._known: dict[str, _AnalysedSubmodel] = {}

    def analysis(self, label: str) -> Analysis | None:
        return self._analysed(label).analysis

    def __call__(self, label: str, inputs: tuple[Tensor, ...]) -> SubmodelResult:
        analysis, error = self._analysed(label)
        if analysis is None:
            return SubmodelResult(None, error)
        sizes = _sizes(analysis, inputs)
        return SubmodelResult(_outputs(analysis, sizes), error or _misfit(label, analysis, inputs, sizes))

    def _analysed(self, label: str) -> _AnalysedSubmodel:
        if label in self._known:
            return self._known[label]
        try:
            model = self._inventory.submodel(label)
            if model is None:
                return _AnalysedSubmodel()
            analysis = self._analyse(model)
        except ModelError as error:
            message = "the submodel `{0}` cannot be read: {1}"
            return _AnalysedSubmodel(error=Finding(BROKEN_SUBMODEL, message, subjects=(label, str(error))))
        found = _AnalysedSubmodel(analysis, _first_error(label, model, analysis))
        if not analysis.is_provisional:
            self._known[label] = found
        return found


def _sizes(analysis: Analysis, inputs: tuple[Tensor, ...]) -> dict[str, Dim]:
    """What a call makes of each of the nested model's symbols."""
    sizes: dict[str, Dim] = dict.fromkeys((*analysis.symbols, *analysis.definitions.data_symbols), UNKNOWN)
    for name, given in zip(analysis.inputs, inputs, strict=False):
        declared = analysis.tensor(name) or UNKNOWN_TENSOR
        for extent, size in zip(declared.shape or (), given.shape or (), strict=False):
            sizes.update({each: size for each in symbols_of(extent) if extent is symbol(each)})
    return sizes


def _outputs(analysis: Analysis, sizes: Mapping[str, Dim]) -> tuple[Tensor, ...]:
    outputs = [analysis.tensor(name) or UNKNOWN_TENSOR for name in analysis.outputs]
    return tuple(
        Tensor(each.type, each.shape and tuple(substitute(extent, sizes) for extent in each.shape), each.dtype)
        for each in outputs
    )


def _misfit(label: str, analysis: Analysis, inputs: tuple[Tensor, ...], sizes: Mapping[str, Dim]) -> Finding | None:
    """tract loads a call whose inputs are not those that the nested model declares, and then fails in every run."""
    if len(inputs) != len(analysis.inputs):
        subjects = (label, counted(len(analysis.inputs), "input"), str(len(inputs)))
        return Finding(INVALID_ARGUMENT, "the submodel `{0}` takes {1}, but gets {2}", subjects=subjects)
    message = "the submodel `{0}` takes `{1}` as {2}, but gets {3}"
    for name, given in zip(analysis.inputs, inputs, strict=True):
        declared = analysis.tensor(name) or UNKNOWN_TENSOR
        if declared.shape is not None and given.shape is not None and _cannot_fit(declared.shape, given.shape, sizes):
            return Finding(SHAPE_MISMATCH, message, subjects=(label, name, listed(declared.shape), listed(given.shape)))
        wanted, passed = declared.dtype, given.dtype
        if wanted and passed and wanted != passed and not (wanted.quantisation or passed.quantisation):
            return Finding(INVALID_ARGUMENT, message, subjects=(label, name, str(wanted), str(passed)))
    return None


def _cannot_fit(declared: Shape, given: Shape, sizes: Mapping[str, Dim]) -> bool:
    """Only numbers are compared, since tract compares formulas at the sizes of a run."""
    pairs = zip((substitute(extent, sizes) for extent in declared), given, strict=False)
    return len(declared) != len(given) or any(
        isinstance(wanted, int) and isinstance(passed, int) and wanted != passed for wanted, passed in pairs
    )


def _first_error(label: str, model: ModelFiles, analysis: Analysis) -> Finding | None:
    first = next((each for each in analysis.worst_diagnostics(1)[0] if each.severity == "error"), None)
    if first is None:
        return None
    path = None if model.is_archive else model.path
    if first.in_quant and analysis.quant:
        file = SubmodelFile(model.quant_name, path and path.with_name(QUANT), analysis.quant)
    else:
        file = SubmodelFile(model.graph_name, path, analysis.document)
    line = f"line {file.document.position(first.start)[0] + 1}" + (f" of its `{QUANT}`" if first.in_quant else "")
    deeper = [each for each in first.related if each.file]
    here = Related(first.start, first.end, "it calls the next submodel here" if deeper else "the error is here", file)
    return Finding(
        BROKEN_SUBMODEL,
        "the submodel `{0}` has an error on {1}: {2}",
        subjects=(label, line, first.message),
        help=first.help,
        in_submodel=(here, *deeper),
    )


def submodel_of(analysis: Analysis, label: str) -> Analysis | None:
    """None if the model has no such submodel, or it cannot be read."""
    submodels = analysis.definitions.files.submodel
    return submodels.analysis(label) if isinstance(submodels, Submodels) else None
