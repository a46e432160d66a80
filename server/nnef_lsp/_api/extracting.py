"""Writes a part of a loaded model as a model of its own."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path

from nnef_lsp._analysis import Diagnostic
from nnef_lsp._api.errors import NnefError, OptionNames
from nnef_lsp._api.loading import LoadedModel
from nnef_lsp._api.results import ExportResult
from nnef_lsp._api.running import ArraySource, RunRequest, refusals_converted
from nnef_lsp._container.model import Progress
from nnef_lsp._export.extraction import extract_cut
from nnef_lsp._export.folder import check_free
from nnef_lsp._export.model import Export
from nnef_lsp._export.part import PartMaker, errors_in
from nnef_lsp._export.refusal import ExportError
from nnef_lsp._insight.blocks import blocks_by_name
from nnef_lsp._ir.cutting import Cut, CutError, Cutter
from nnef_lsp._runtime import sizes
from nnef_lsp._runtime.replica import Replica
from nnef_lsp._wording import printable


def between(starts: Sequence[str], ends: Sequence[str]) -> Callable[[Cutter], Cut]:
    def choose(cutter: Cutter) -> Cut:
        blocks = {name: block.statements for name, block in blocks_by_name(cutter.lowered).items()}
        return cutter.between(starts, ends, blocks)

    return choose


def extract_loaded(
    loaded: LoadedModel,
    folder: Path,
    choose: Callable[[Cutter], Cut],
    names: OptionNames,
    arrays: ArraySource | None = None,
    seed: int = 0,
    progress: Progress | None = None,
) -> ExportResult:
    """With `arrays`, the part gets the data at its edges. Raises `NnefError`, or `ModelError` for a broken file."""
    # A setting that turns an error off does not make the part sound.
    loaded = loaded.under(loaded.analysis.settings._replace(levels={}, target=None))
    try:
        check_free(folder)
        maker = PartMaker(loaded.files, loaded.analysis)
        cut, errors = _chosen(maker, choose)
        with refusals_converted(names):
            if cut and arrays and not errors:
                maker.replica, errors = _replica(maker, cut, arrays, seed)
            export = extract_cut(maker, cut, folder, progress) if cut and not errors else Export(errors)
    except (CutError, ExportError) as error:
        raise NnefError(printable(str(error))) from None
    return ExportResult(diagnostics=loaded.located(export.errors), files=export.files, notes=export.notes)


def _chosen(maker: PartMaker, choose: Callable[[Cutter], Cut]) -> tuple[Cut | None, list[Diagnostic]]:
    """A cut with its errors. If none can be made of a model with errors, one of those may be what hides a name."""
    try:
        cut = choose(maker.cutter)
    except CutError:
        if not maker.analysis.has_errors:
            raise
        return None, [each for each in maker.analysis.diagnostics if each.severity == "error"]
    return cut, errors_in(maker.analysis, cut)


def _replica(maker: PartMaker, cut: Cut, arrays: ArraySource, seed: int) -> tuple[Replica | None, list[Diagnostic]]:
    """The run on some arrays, or the errors that keep it from reaching the ends of a cut at their sizes."""
    analysis = maker.analysis
    inputs, _ = arrays(list(analysis.inputs))
    sized = sizes.at_sizes(analysis, next(sizes.choices(analysis, sizes.bound_by(analysis, inputs))))
    if errors := errors_in(sized, maker.cutter.needed_by(cut.statements, (), ())):
        return None, errors
    return Replica(maker.model, sized, RunRequest(inputs, seed=seed)), []
