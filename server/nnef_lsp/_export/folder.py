"""Writes a folder whole or not at all, and clears up after an export that was killed.

The files are first written to a hidden scratch folder. A new folder is then one rename away. An empty folder may be
someone's working directory, so it is filled instead, and a journal says which of its files are the export's own.
"""

from __future__ import annotations

import json
import os
import shutil
import tempfile
import zlib
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from nnef_lsp._container.model import GRAPH, Data
from nnef_lsp._export.refusal import ExportError

_SCRATCH_PREFIX = ".nnef-lsp-unfinished-export-"
_STAGED = "model"
_JOURNAL = "journal.json"


def check_free(folder: Path) -> None:
    """Raises `ExportError` unless the folder is new, or empty but for what a killed export left in it."""
    try:
        if os.path.lexists(folder) and (not folder.is_dir() or _leftovers(folder) is None):
            kind = "is not empty" if folder.is_dir() else "exists, and is not a folder"
            raise ExportError(f"`{folder}` {kind}; give `-o` a new or empty folder")
    except OSError as error:
        raise _unwritable(folder, error) from None


def write_folder(
    folder: Path,
    files: Iterable[tuple[str, tuple[Data, ...]]],
    check: Callable[[Path], None] | None = None,
) -> list[str]:
    """Returns the names of the files. `check` gets the scratch folder, and raises to keep its files out."""
    nearest = next(path for path in (folder, *folder.absolute().parents) if os.path.exists(path))
    # Exports to other folders may be at work in the same place, so the prefix tells which folder this one is for.
    prefix = f"{_SCRATCH_PREFIX}{zlib.crc32(os.fsencode(os.path.realpath(folder))):08x}-"
    try:
        if nearest == folder:
            _clear(folder)
        for abandoned in filter(_is_scratch, nearest.glob(f"{prefix}*")):
            shutil.rmtree(abandoned)
        with tempfile.TemporaryDirectory(prefix=prefix, dir=nearest) as scratch:
            staged = Path(scratch, _STAGED)
            names = [write_file(staged, name, pieces) for name, pieces in files]
            # This fails if a second export to the same folder has cleared some of the files away.
            stamps = {name: _stamp(staged / name) for name in names}
            if check:
                check(staged)
            if nearest == folder:
                _fill(folder, staged, stamps)
            else:
                folder.parent.mkdir(parents=True, exist_ok=True)
                staged.rename(folder)
    except OSError as error:
        raise _unwritable(folder, error) from None
    return names


def write_file(staged: Path, name: str, pieces: tuple[Data, ...]) -> str:
    (staged / name).parent.mkdir(parents=True, exist_ok=True)
    with open(staged / name, "wb") as file:
        file.writelines(pieces)
    return name


def _fill(folder: Path, staged: Path, stamps: Mapping[str, str]) -> None:
    """The graph goes in last. It is not in the journal, since with it the export is finished and is the user's."""
    if len(os.listdir(folder)) > 1:
        raise ExportError(f"`{folder}` is no longer empty")
    journal = {name: stamp for name, stamp in stamps.items() if name != GRAPH}
    staged.with_name(_JOURNAL).write_text(json.dumps(journal), encoding="ascii")
    try:
        for entry in sorted(staged.iterdir(), key=lambda entry: entry.name == GRAPH):
            entry.rename(folder / entry.name)
    except BaseException:
        _clear(folder)
        raise


def _stamp(file: Path) -> str:
    """What changes when a file is edited or replaced, and not when it is moved."""
    status = file.lstat()
    return f"{status.st_size} {status.st_mtime_ns}"


def _is_scratch(path: Path) -> bool:
    is_named_so = path.name.startswith(_SCRATCH_PREFIX) and path.is_dir() and not path.is_symlink()
    return is_named_so and {_STAGED, _JOURNAL}.issuperset(os.listdir(path))


def _leftovers(folder: Path) -> list[Path] | None:
    """All that a folder holds, in an order in which it can be removed. None unless unfinished exports left it all."""
    scratches = list(filter(_is_scratch, folder.iterdir()))
    stamps: dict[str, str] = {}
    for scratch in scratches:
        # Without a whole journal, nothing was moved yet.
        with suppress(FileNotFoundError, ValueError):
            stamps.update(json.loads((scratch / _JOURNAL).read_bytes()))
    subfolders = {folder / parent for name in stamps for parent in Path(name).parents}
    moved = []
    waiting = [entry for entry in folder.iterdir() if entry not in scratches]
    while waiting:
        entry = waiting.pop()
        if entry in subfolders and entry.is_dir() and not entry.is_symlink():
            waiting += entry.iterdir()
        elif stamps.get(entry.relative_to(folder).as_posix()) != _stamp(entry):
            return None
        moved.append(entry)
    return [*reversed(moved), *scratches]


def _clear(folder: Path) -> None:
    """Empties a folder that holds only leftovers, and leaves any other as it is."""
    for path in _leftovers(folder) or ():
        if _is_scratch(path):
            shutil.rmtree(path)
        elif path.is_dir():
            path.rmdir()
        else:
            path.unlink()


def _unwritable(folder: Path, error: OSError) -> ExportError:
    return ExportError(f"cannot write `{folder}`: {(error.strerror or str(error)).lower()}")
