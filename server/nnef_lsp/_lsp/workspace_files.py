"""Finds the fragments and graphs of files that are not open. They are split into statements, and not analysed."""

from __future__ import annotations

import os
from collections.abc import Hashable, Iterable, Iterator
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from nnef_lsp._container import ModelError
from nnef_lsp._container.folder import FolderModel
from nnef_lsp._ide.mentions import mentions
from nnef_lsp._ide.wording import letters_in_order
from nnef_lsp._lsp.columns import Columns
from nnef_lsp._lsp.connection import Json
from nnef_lsp._lsp.stamps import file_stamp
from nnef_lsp._syntax.document import Document

_MOST_FOLDERS = 5_000
_MOST_FILES = 2_000
_LARGEST_FILE_BYTES = 1 << 20


class WorkspaceDeclaration(NamedTuple):
    """A fragment or a graph in a file of the workspace. `kind` says which, and `range` is that of its name."""

    name: str
    kind: str
    range: Json


def declarations_in(roots: Iterable[Path], query: str, encoding: str) -> Iterator[tuple[Path, WorkspaceDeclaration]]:
    """The fragments and graphs below the roots whose names hold the query's letters in order."""
    matches = letters_in_order(query)
    for path in islice((path for root in roots for path in _files(root)), _MOST_FILES):
        yield from ((path, found) for found in _declared(path, file_stamp(path), encoding) if matches(found.name))


def _files(root: Path) -> Iterator[Path]:
    for folder, folders, files in islice(os.walk(root), _MOST_FOLDERS):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        yield from (Path(folder, name) for name in sorted(files) if name.endswith(".nnef"))


@lru_cache(maxsize=_MOST_FILES)
def _declared(path: Path, stamp: Hashable, encoding: str) -> tuple[WorkspaceDeclaration, ...]:
    try:
        if not path.is_file() or path.stat().st_size > _LARGEST_FILE_BYTES:
            return ()
        document = Document.parse(FolderModel(path).graph_text())
    except (OSError, ModelError):
        return ()
    columns = Columns(document, encoding)
    found: list[WorkspaceDeclaration] = []
    for index, statement in enumerate(document.statements):
        if statement.form.guess in ("fragment", "graph"):
            base = document.start(index)
            found += (
                WorkspaceDeclaration(name.name, statement.form.guess, columns.range(base + name.start, base + name.end))
                for name in mentions(statement)
                if name.role == "header"
            )
    return tuple(found)
