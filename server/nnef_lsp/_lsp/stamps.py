"""Tells which of the files around a graph changed, without reading more than their first bytes. Safe in any thread."""

from __future__ import annotations

import os
from collections.abc import Hashable
from pathlib import Path
from typing import NamedTuple

from nnef_lsp._analysis import FILE_NAME
from nnef_lsp._container.folder import Folder
from nnef_lsp._container.model import QUANT


class Stamps(NamedTuple):
    """A value for each group of a model's files, which changes whenever a file of the group does.

    The groups are kept apart because new `data` means analysing everything again, which saving the graph must not.
    """

    settings: Hashable = None
    data: Hashable = None
    graph: Hashable = None
    quant: Hashable = None
    libraries: Hashable = None


def file_stamp(path: Path | str) -> Hashable:
    """A value that changes whenever the file does; None if there is no such file."""
    try:
        status = Path(path).stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino


def stamps_of(path: Path, *, is_archive: bool) -> Stamps:
    settings = tuple(file_stamp(folder / FILE_NAME) for folder in path.parents)
    if is_archive:
        return Stamps(settings, file_stamp(path))
    data, libraries = [], []
    top = str(path.parent)
    for file in Folder(path.parent).walk(into_models=True):
        folder, name = os.path.split(file)
        if folder != top or not name.endswith((".nnef", ".quant")):
            data.append((file, file_stamp(file)))
        elif name != path.name and name.endswith(".nnef"):
            libraries.append((file, file_stamp(file)))
    quant = file_stamp(path.with_name(QUANT))
    # The inventory has these, and the editor's text does not.
    data.append((top, Folder(path.parent).byte_order_marks(path.name)))
    return Stamps(settings, hash(frozenset(data)), file_stamp(path), quant, hash(frozenset(libraries)))
