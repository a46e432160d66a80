"""Writes a folder whole or not at all."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterable
from pathlib import Path

from nnef_lsp._container.model import GRAPH, Data
from nnef_lsp._export.refusal import ExportError


def check_free(folder: Path) -> None:
    """Raises `ExportError` unless the folder is new or empty. That also keeps an export out of its source's folder."""
    try:
        if os.path.lexists(folder) and (not folder.is_dir() or any(folder.iterdir())):
            kind = "is not empty" if folder.is_dir() else "exists, and is not a folder"
            raise ExportError(f"`{folder}` {kind}; give `-o` a new or empty folder")
    except OSError as error:
        raise _unwritable(folder, error) from None


def write_folder(folder: Path, files: Iterable[tuple[str, tuple[Data, ...]]]) -> list[str]:
    """Returns the names of the files. They are first written to a hidden folder nearby, which is always removed."""
    nearest = next(path for path in (folder, *folder.absolute().parents) if os.path.exists(path))
    names = []
    try:
        with tempfile.TemporaryDirectory(prefix=".nnef-lsp-", dir=nearest) as scratch:
            staged = Path(scratch, "model")
            for name, pieces in files:
                (staged / name).parent.mkdir(parents=True, exist_ok=True)
                with open(staged / name, "wb") as file:
                    file.writelines(pieces)
                names.append(name)
            if nearest == folder:
                _fill(folder, staged)
            else:
                folder.parent.mkdir(parents=True, exist_ok=True)
                staged.rename(folder)
    except OSError as error:
        raise _unwritable(folder, error) from None
    return names


def _fill(folder: Path, staged: Path) -> None:
    """An empty folder may be someone's working directory, so it is not replaced. The graph goes in last."""
    if len(os.listdir(folder)) > 1:
        raise ExportError(f"`{folder}` is no longer empty")
    for entry in sorted(staged.iterdir(), key=lambda entry: entry.name == GRAPH):
        entry.rename(folder / entry.name)


def _unwritable(folder: Path, error: OSError) -> ExportError:
    return ExportError(f"cannot write `{folder}`: {(error.strerror or str(error)).lower()}")
