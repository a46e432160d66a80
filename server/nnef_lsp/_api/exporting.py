"""Writes a loaded model for the Khronos tools or for tract."""

from __future__ import annotations

from pathlib import Path

from nnef_lsp._api.errors import NnefError, OptionNames
from nnef_lsp._api.loading import LoadedModel
from nnef_lsp._api.results import ExportResult
from nnef_lsp._export.folder import check_free
from nnef_lsp._export.model import export_model
from nnef_lsp._export.refusal import ExportError, SizesMissing


def check_folder_argument(folder: Path) -> None:
    """Refuses a folder that an export would refuse, in the words of `Model.export`."""
    try:
        check_free(folder)
    except ExportError:
        raise NnefError(f"`folder` must be a new or empty folder that can be written, and `{folder}` is not") from None


def export_loaded(
    loaded: LoadedModel, folder: Path, target: str | None, flatten: bool, names: OptionNames
) -> ExportResult:
    """Raises `NnefError`, or `ModelError` for a tensor file that cannot be read."""
    # A setting that turns an error off does not make the model sound.
    loaded = loaded.under(loaded.analysis.settings._replace(levels={}, target=None))
    try:
        export = export_model(loaded.files, loaded.analysis, folder, target or "khronos", flatten)
    except SizesMissing as error:
        raise NnefError(f"{error}; add {names.sizes_option(error.symbols)}") from None
    except ExportError as error:
        raise NnefError(str(error)) from None
    return ExportResult(loaded.located(export.errors), export.files, export.notes)
