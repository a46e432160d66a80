"""The whole of an export: sizes, translation, text, files and their check."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from nnef_lsp._analysis import Analysis, Diagnostic, Related, Settings
from nnef_lsp._codes.language import TRACT_DIALECT
from nnef_lsp._codes.portability import NOT_EXPORTABLE
from nnef_lsp._container import ModelFiles
from nnef_lsp._container.model import GRAPH, QUANT
from nnef_lsp._dims import show
from nnef_lsp._export.checking import ExportCheck
from nnef_lsp._export.folder import check_free, write_folder
from nnef_lsp._export.refusal import ExportError, Untranslatable
from nnef_lsp._export.sizes import Symbols, check_resolvable, symbols_for, with_sizes
from nnef_lsp._export.target import Route
from nnef_lsp._export.text import GraphText
from nnef_lsp._export.to_khronos import KhronosTarget
from nnef_lsp._export.to_tract import TractTarget
from nnef_lsp._export.translation import ExportedVariable, Translation
from nnef_lsp._export.weights import File, declared_variables, nested_files, tensor_files
from nnef_lsp._ir.lowering import LoweringError, lower_wholly
from nnef_lsp._wording import counted

_MOST_RELATED = 8
_TARGETS = {target.name: target for target in (KhronosTarget(), TractTarget())}


class Export(NamedTuple):
    """What came of an export: the files that were written, or the errors that stood in its way."""

    errors: list[Diagnostic]
    """If there are any, nothing was written."""
    files: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    """What the user has to know of the result, as sentences."""


def export_model(model: ModelFiles, analysis: Analysis, folder: Path, target: str, flatten: bool) -> Export:
    """The target may name a release. Raises `ExportError` or `ModelError` where the fault is not in the graph."""
    check_free(folder)
    if errors := _errors(analysis):
        return Export(errors)
    if analysis.outline.graph is None:
        raise ExportError(f"`{model.graph_name}` has no graph to export")
    chosen = Settings(target=target)
    route = Route(analysis.dialect, _TARGETS[chosen.reader or target])
    analysis = with_sizes(analysis, route.target)
    if errors := _errors(analysis):
        return Export(errors)
    try:
        lowered = lower_wholly(analysis)
    except LoweringError as error:
        if error.statement is None:
            raise ExportError(str(error)) from None
        return Export(_refusals(analysis, [(error.statement, str(error))]))
    symbols = symbols_for(analysis, route.target)
    try:
        if route.target.keeps_symbols and not route.is_verbatim:
            check_resolvable(lowered, symbols)
        translation = Translation(analysis, lowered, route, symbols)
        if translation.refusals:
            raise Untranslatable(translation.refusals)
        texts = GraphText(analysis, translation, route, symbols, flatten).write()
    except Untranslatable as failure:
        return Export(_refusals(analysis, failure.reasons))
    variables = translation.variables
    if route.is_verbatim:
        variables = variables | declared_variables(lowered.steps, translation.labels)

    def files() -> Iterator[File]:
        yield GRAPH, ("".join(texts).encode(),)
        if analysis.quant and route.keeps_dialect:
            yield QUANT, (analysis.quant.text.encode(),)
        if route.is_verbatim:
            yield from nested_files(model, analysis, lowered.steps, translation.labels)
        yield from tensor_files(model, lowered, variables, route)

    try:
        written = write_folder(folder, files(), ExportCheck(analysis, texts, route.target, chosen.release))
    except Untranslatable as failure:
        return Export(_refusals(analysis, failure.reasons))
    notes = [*_graph_notes(analysis, translation, symbols), *_weight_notes(model, analysis, variables, route)]
    return Export([], tuple(written), (*notes, *notes_on_place(model, folder)))


def notes_on_place(model: ModelFiles, folder: Path) -> Iterator[str]:
    if model.encloses(folder):
        yield f"`{folder}` is inside its source, where tract takes it for a submodel; better move it elsewhere."


def _errors(analysis: Analysis) -> list[Diagnostic]:
    """The errors, and the hint that another dialect would take the file if there is one."""
    if not analysis.has_errors:
        return []
    return [found for found in analysis.diagnostics if found.severity == "error" or found.code is TRACT_DIALECT]


def _refusals(analysis: Analysis, reasons: list[tuple[int, str]]) -> list[Diagnostic]:
    """One diagnostic for each reason, with the reason's other lines attached."""
    document = analysis.document
    places: dict[str, dict[tuple[int, int], None]] = {}
    for index, reason in reasons:
        places.setdefault(reason, {})[document.code_span(index)] = None
    found = []
    for reason, (first, *others) in places.items():
        message = reason + (f" (and in {counted(len(others), 'more place')})" if others else "")
        related = tuple(Related(*span, "also here") for span in others[:_MOST_RELATED])
        found.append(Diagnostic(NOT_EXPORTABLE, "error", message, *first, related=related))
    return found


def _graph_notes(analysis: Analysis, translation: Translation, symbols: Symbols) -> Iterator[str]:
    replaced = [f"{name} = {show(symbols.replaced[name])}" for name in analysis.all_symbols if name in symbols.replaced]
    if replaced:
        yield f"Sizes: {', '.join(replaced)}."
    yield from sorted(translation.approximations)
    interface = (*translation.inputs.items(), *translation.outputs.items())
    renamed = [f"`{old}` is now `{new}`" for old, new in interface if old != new]
    if renamed:
        yield f"Among the inputs and outputs, {', '.join(renamed)}."


def _weight_notes(
    model: ModelFiles, analysis: Analysis, variables: Mapping[str, ExportedVariable], route: Route
) -> Iterator[str]:
    if analysis.quant and route.decodes_weights:
        yield "`graph.quant` is left out and quantised weights are decoded: tract would compute on integers."
    missing = sum(model.scan().tensor(variable.label) is None for variable in variables.values())
    if missing:
        variables_without = counted(missing, "variable")
        yield f"The source has no tensor file for {variables_without}, so neither has the export, which cannot run yet."
