"""Finds and opens the models at the paths that a user gives."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from nnef_lsp._container.bundles import BUNDLE_SUFFIX
from nnef_lsp._container.errors import ModelError, unreadable
from nnef_lsp._container.folder import Folder, FolderModel
from nnef_lsp._container.model import GRAPH, SUBMODEL_SUFFIXES, Cancelled, ModelFiles, Progress
from nnef_lsp._container.tensor_file import LFS_POINTER, MAGIC

_ARCHIVE_SUFFIXES = (".tar", ".tgz", ".tar.gz")
_MODEL_SUFFIXES = (".nnef", *SUBMODEL_SUFFIXES)
_SIDE_FILE_SUFFIXES = (".dat", ".quant", ".json", BUNDLE_SUFFIX)
_TAR_MAGIC_OFFSET = 257
_OTHER_FILES = {
    LFS_POINTER: "is a Git LFS pointer, not the model itself; run `git lfs pull`",
    MAGIC: "is a tensor file; give the model's folder or its graph",
    b"PK\x03\x04": "is a zip archive; only tar and gzipped tar are read, so unpack it first",
}


def open_model(path: Path | str, progress: Progress | None = None, cancelled: Cancelled | None = None) -> ModelFiles:
    """Opens a text file of any name, a model's folder or an archive. `progress` covers finding an archive's graph."""
    path = Path(path)
    if os.path.isdir(path):
        return _open_folder(path)
    start = _first_bytes(path)
    for magic, reason in _OTHER_FILES.items():
        if start.startswith(magic):
            raise ModelError(f"`{path}` {reason}")
    is_tar = start.startswith((b"ustar\0", b"ustar  \0"), _TAR_MAGIC_OFFSET)
    # The oldest tar format has no mark, so the name counts too.
    if is_tar or start.startswith(b"\x1f\x8b") or path.name.endswith(_ARCHIVE_SUFFIXES):
        from nnef_lsp._container.archive import open_archive

        return open_archive(path, progress, cancelled)
    return FolderModel(path)


def _open_folder(folder: Path) -> ModelFiles:
    graph = folder / GRAPH
    if not os.path.isfile(graph):
        raise ModelError(f"the folder `{folder}` has no `{GRAPH}`")
    if not Folder(folder).holds(graph):
        raise ModelError(f"`{graph}` is a link that leads out of the model; copy it in, or give the file itself")
    return FolderModel(graph)


def _first_bytes(path: Path) -> bytes:
    try:
        path.stat()
        if not path.is_file():
            raise ModelError(f"`{path}` is not a regular file")
        with path.open("rb") as file:
            return file.read(512)
    except OSError as error:
        raise unreadable(path, error) from None


def find_models(paths: Iterable[Path | str]) -> list[Path]:
    """The distinct models in and below the paths. A path that is no folder is returned as it is, even if missing."""
    found: dict[str, Path] = {}
    for path in map(Path, paths):
        for model in _search(path) if os.path.isdir(path) else [path]:
            found.setdefault(os.path.abspath(model / GRAPH if os.path.isdir(model) else model), model)
    return list(found.values())


def models_owning(files: Iterable[Path]) -> list[Path]:
    """The distinct models that a change to these files concerns. A submodel counts as the model that calls it.

    The files may have been deleted, or be no part of any model. Relative paths lead to no model above the current
    folder.
    """
    parts = dict.fromkeys(model for file in files for model in _nearest_models(file))
    return find_models(filter(os.path.lexists, map(_outermost, parts)))


def _nearest_models(file: Path) -> list[Path]:
    if file.name.endswith(_SIDE_FILE_SUFFIXES):
        return next(filter(None, map(_graphs_in, file.parents)), [])
    # Any other text beside a graph may be a library of the fragments that it calls.
    if file.suffix == ".nnef" and os.path.isfile(file.with_name(GRAPH)):
        return [file, file.with_name(GRAPH)]
    return [file] if file.name.endswith(_MODEL_SUFFIXES) or os.path.isdir(file) else []


def _graphs_in(folder: Path) -> list[Path]:
    if os.path.isfile(folder / GRAPH):
        return [folder / GRAPH]
    return sorted(filter(os.path.isfile, folder.glob("[!.]*.nnef")))


def _outermost(model: Path) -> Path:
    nested = model.parent if model.name == GRAPH else model
    if nested.name and _called_submodels(nested.parent, [nested.name]):
        return _outermost(nested.parent / GRAPH)
    return model


def _search(top: Path) -> Iterator[Path]:
    submodels: set[Path] = set()
    for name, folders, files in os.walk(top):
        folder = Path(name)
        folders[:] = sorted(child for child in folders if not child.startswith("."))
        if GRAPH in files:
            if folder not in submodels:
                yield folder
            nested = [child for child in folders if os.path.exists(folder / child / GRAPH)]
            nested += [file for file in files if file.endswith(SUBMODEL_SUFFIXES)]
            submodels.update(_called_submodels(folder, nested))
        # Any project may hold other tarballs, so a search takes only those named as models.
        for file in sorted(files):
            wanted = file.endswith(_MODEL_SUFFIXES) and file != GRAPH and not file.startswith(".")
            if wanted and folder / file not in submodels:
                yield folder / file


def _called_submodels(folder: Path, nested: list[str]) -> list[Path]:
    """The nested models whose labels the graph quotes. Any other is a model in its own right."""
    try:
        text = _open_folder(folder).graph_text() if nested else ""
    except ModelError:
        return []
    if "submodel" not in text:
        return []
    labels = {name: name.rpartition(".nnef.")[0] or name for name in nested}
    return [folder / name for name, label in labels.items() if f"'{label}'" in text or f'"{label}"' in text]
