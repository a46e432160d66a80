"""A graph in a text file, with whatever lies beside it.

The folder may be a home directory, so files are looked up by label, and the one walk is bounded.
"""

from __future__ import annotations

import os
from codecs import BOM_UTF8
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

from nnef_lsp._container.bundles import BUNDLE_SUFFIX, Bundle, BundledTensors, inspect_bundle
from nnef_lsp._container.errors import ModelError, decode_text, unreadable
from nnef_lsp._container.labels import candidate_names, file_name_of
from nnef_lsp._container.model import (
    GRAPH,
    MOST_NESTING,
    MOST_SIDE_FILE_BYTES,
    MOST_TEXT_BYTES,
    QUANT,
    SUBMODEL_SUFFIXES,
    Cancelled,
    Data,
    Inventory,
    ModelFiles,
    Progress,
    parse_resource,
)
from nnef_lsp._container.paths import is_same_file, paths_within
from nnef_lsp._container.tensor_file import (
    LFS_POINTER,
    MAGIC,
    TensorFile,
    TensorHeader,
    inspect_tensor,
    link_outside,
)

_WALK_BUDGET = 4000
"""How many entries of subfolders a walk may look at. Each tensor file raises this, so a real model is seen whole."""
_EARNED_BY_A_TENSOR = 8
_MOST_LIBRARIES = 1000
_LEAST_MAPPED_BYTES = 16 << 20
"""A mapping holds a file descriptor, so only the few large files get one."""
_MODEL_SUFFIXES = (".dat", ".nnef", ".quant", ".json", BUNDLE_SUFFIX, *SUBMODEL_SUFFIXES)


class FolderModel(ModelFiles):
    """A model whose graph is a text file on disk, with its other files in the same folder."""

    is_archive = False

    def __init__(self, path: Path, depth: int = 0) -> None:
        self.path = path
        self.graph_name = str(path)
        self.quant_name = str(path.with_name(QUANT))
        self._folder = Folder(path.parent)
        self._inventory = _FolderInventory(self._folder, path.name, depth)

    def graph_text(self) -> str:
        return decode_text(_read_whole(self.path, MOST_TEXT_BYTES), self.graph_name)

    def quant_text(self) -> str | None:
        path = self.path.with_name(QUANT)
        if self.path.name != GRAPH or not os.path.isfile(path):
            return None
        if not self._folder.holds(path):
            raise ModelError(f"`{path}` is a link that leads out of the model; copy it in")
        return decode_text(_read_whole(path, MOST_TEXT_BYTES), self.quant_name)

    def libraries(self) -> dict[str, str]:
        names = (entry.name for entry in _entries(self._folder.path) if entry.name.endswith(".nnef"))
        found = {}
        for name in sorted(names)[:_MOST_LIBRARIES]:
            data = None if name == self.path.name else self._folder.side_file(name)
            if data is not None:
                with suppress(ModelError):
                    found[name] = decode_text(data, name)
        return found

    def scan(self, progress: Progress | None = None, cancelled: Cancelled | None = None) -> Inventory:
        return self._inventory

    @property
    def is_scanned(self) -> bool:
        return True

    def read_tensors(
        self, labels: Iterable[str], *, in_parts: bool = False
    ) -> Iterator[tuple[str, TensorHeader, Data]]:
        for label, (file, header) in {label: self._sound_tensor(label) for label in labels}.items():
            assert file.path is not None
            start = file.start
            for part in header.parts if in_parts else [header]:
                data = read_data(file.path, start, part.length)
                if len(data) != part.length:
                    raise ModelError(f"`{file.path}` changed while the model was being read")
                start += part.length
                yield label, header, data

    def claims(self, path: Path) -> bool:
        if any(inner.name.lower().endswith(_MODEL_SUFFIXES) for inner in paths_within(self._folder.path, path)):
            return True
        # A file of the model may be a link to one of any name.
        files = (self.path, *map(Path, self._folder.walk(into_models=True)))
        return any(is_same_file(path, file) for file in files)

    def encloses(self, folder: Path) -> bool:
        """A graph under another name has no folder of its own, and readers skip hidden folders."""
        inner_paths = paths_within(self._folder.path, folder)
        return self.path.name == GRAPH and any(
            not any(part.startswith(".") for part in inner.parts) for inner in inner_paths
        )


class Folder:
    """Reads from one folder and refuses to follow a link out of it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._real = os.path.join(os.path.realpath(path), "")
        self._real_path = lru_cache(maxsize=4096)(os.path.realpath)
        self._folded_names = lru_cache(maxsize=256)(_folded_names)

    def holds(self, path: Path) -> bool:
        real = os.path.realpath(path) if os.path.islink(path) else self._real_path(os.path.dirname(path))
        return os.path.join(real, "").startswith(self._real)

    def find(self, name: str) -> Path | None:
        """The entry of that name, or else one that differs from it only by case."""
        path = self.path / name
        if os.path.lexists(path):
            return path
        path = self.path
        for part in name.split("/"):
            spelt = self._folded_names(path).get(part.lower())
            if spelt is None:
                return None
            path /= spelt
        return path

    def side_file(self, name: str) -> bytes | None:
        path = self.path / name
        if os.path.isfile(path) and self.holds(path):
            with suppress(ModelError):
                return _read_whole(path, MOST_SIDE_FILE_BYTES)
        return None

    def byte_order_marks(self, graph: str) -> tuple[str, ...]:
        """The names of a graph's file and of its `graph.quant`, as far as they start with a byte order mark."""
        names = (graph, QUANT) if graph == GRAPH else (graph,)
        return tuple(name for name in names if self.starts_with(self.path / name, BOM_UTF8))

    def starts_with(self, path: Path, *openings: bytes) -> bool:
        with suppress(OSError):
            if path.is_file() and self.holds(path):
                with path.open("rb") as file:
                    return file.read(max(map(len, openings))).startswith(openings)
        return False

    def walk(self, *, into_models: bool) -> Iterator[str]:
        """The files that a model may use, nearest first. `into_models` includes folders with a graph of their own."""
        budget = _WALK_BUDGET
        top = str(self.path)
        waiting = deque([top])
        while waiting and budget > 0:
            folder = waiting.popleft()
            budget -= 1
            if folder is not top and not into_models and os.path.exists(os.path.join(folder, GRAPH)):
                continue
            for entry in _entries(folder):
                if entry.is_dir(follow_symlinks=False):
                    waiting.append(entry.path)
                elif entry.name.endswith(_MODEL_SUFFIXES):
                    if entry.name.endswith(".dat"):
                        budget += _EARNED_BY_A_TENSOR
                    yield entry.path
                if folder is not top:
                    budget -= 1
                if budget <= 0:
                    return


class _FolderInventory(Inventory):
    def __init__(self, folder: Folder, graph: str, depth: int) -> None:
        self._folder = folder
        self._graph = graph
        self._depth = depth
        self._tensor = lru_cache(maxsize=1 << 17)(self._look_up)
        self._dat_file = lru_cache(maxsize=1 << 17)(self._inspect)
        self._submodel = lru_cache(maxsize=256)(self._open_submodel)

    @cached_property
    def has_tensors(self) -> bool:
        """The files beside a `graph.nnef` are that graph's, and not those of another text in its folder."""
        return (self._graph == GRAPH or not os.path.exists(self._folder.path / GRAPH)) and super().has_tensors

    @cached_property
    def has_dat_files(self) -> bool:  # type: ignore[override]
        paths = (Path(path) for path in self._own_files() if path.endswith(".dat"))
        return any(self._folder.starts_with(path, MAGIC, LFS_POINTER) for path in paths)

    @cached_property
    def byte_order_marks(self) -> tuple[str, ...]:
        return self._folder.byte_order_marks(self._graph)

    @cached_property
    def broken_dat_files(self) -> tuple[TensorFile, ...]:
        if self._graph != GRAPH:
            return ()
        start = len(os.path.join(self._folder.path, ""))
        names = sorted(path[start:].replace(os.sep, "/") for path in self._own_files() if path.endswith(".dat"))
        return tuple(file for file in map(self._dat_file, names) if file.problem and not file.outside)

    def _own_files(self) -> Iterator[str]:
        if self._graph == GRAPH:
            return self._folder.walk(into_models=False)
        # A graph under another name may have many models in folders below it, so only its own folder is searched.
        return (entry.path for entry in _entries(self._folder.path))

    @cached_property
    def bundled(self) -> BundledTensors:  # type: ignore[override]
        paths = sorted(Path(path) for path in self._own_files() if path.endswith(BUNDLE_SUFFIX))
        # A link to another bundle holds no second version of its tensors.
        distinct = {os.path.realpath(path): path for path in paths}
        return BundledTensors(map(self._inspect_bundle, distinct.values()))

    def _inspect_bundle(self, path: Path) -> Bundle:
        name = path.relative_to(self._folder.path).as_posix()
        refusal = self._refusal(name, path)
        return Bundle(damage=refusal) if refusal else inspect_bundle(name, path)

    def tensor(self, label: str) -> TensorFile | None:
        return self._tensor(label)

    def _look_up(self, label: str) -> TensorFile | None:
        for name in candidate_names(label, ".dat"):
            path = self._folder.find(name)
            if path is not None:
                return self._dat_file(name if path.name == name else path.relative_to(self._folder.path).as_posix())
        return self.bundled.tensor(label)

    def _refusal(self, name: str, path: Path) -> TensorFile | None:
        """Why a file is not even opened, if so."""
        if not self._folder.holds(path):
            return link_outside(name)
        # Opening a pipe would wait for a writer.
        if not os.path.isfile(path):
            return TensorFile(name, path, None, f"`{name}` is not a regular file")
        return None

    def _inspect(self, name: str) -> TensorFile:
        path = self._folder.path / name
        if refusal := self._refusal(name, path):
            return refusal
        try:
            with open(path, "rb", buffering=0) as file:
                return inspect_tensor(name, path, os.fstat(file.fileno()).st_size, file.read)
        except OSError as error:
            return TensorFile(name, path, None, str(unreadable(name, error)))

    def submodel(self, label: str) -> ModelFiles | None:
        return self._submodel(label) if self._depth < MOST_NESTING else None

    def _open_submodel(self, label: str) -> ModelFiles | None:
        for suffix in (f"/{GRAPH}", *SUBMODEL_SUFFIXES):
            name = file_name_of(label, suffix)
            if name is None or name == GRAPH:
                continue
            path = self._folder.path / name
            if not os.path.isfile(path) or not self._folder.holds(path):
                continue
            if path.name == GRAPH:
                return FolderModel(path, self._depth + 1)
            from nnef_lsp._container.archive import open_archive

            with suppress(ModelError):
                return open_archive(path, depth=self._depth + 1)
        return None

    def resource(self, label: str) -> Any:
        name = file_name_of(label, ".json")
        return None if name is None else parse_resource(self._folder.side_file(name))


def read_data(path: Path, start: int, length: int) -> Data:
    """The data of a tensor, or as much of it as the file has."""
    try:
        with path.open("rb") as file:
            if min(length, os.fstat(file.fileno()).st_size) < _LEAST_MAPPED_BYTES:
                file.seek(start)
                return file.read(length)
            import mmap

            return memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))[start : start + length]
    except OSError as error:
        raise unreadable(path, error) from None


def _read_whole(path: Path, limit: int) -> bytes:
    try:
        if path.stat().st_size > limit:
            raise ModelError(f"`{path}` is larger than {limit >> 20} MiB, the limit for text")
        return path.read_bytes()
    except OSError as error:
        raise unreadable(path, error) from None


def _entries(folder: Path | str) -> Iterator[os.DirEntry[str]]:
    """The entries of a folder that are not hidden; none for a folder that cannot be listed."""
    with suppress(OSError, ValueError), os.scandir(folder) as entries:
        yield from (entry for entry in entries if not entry.name.startswith("."))


def _folded_names(folder: Path) -> dict[str, str]:
    return {name.lower(): name for name in sorted(entry.name for entry in _entries(folder))}
