"""A model in a tar file, read where it lies."""

from __future__ import annotations

import io
import os
import threading
from codecs import BOM_UTF8
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import cached_property, lru_cache, partial
from pathlib import Path
from typing import Any

from nnef_lsp._container.archive_index import ArchiveIndex
from nnef_lsp._container.bundles import Bundle, BundledTensors
from nnef_lsp._container.errors import ModelError, decode_text, unreadable
from nnef_lsp._container.labels import file_name_of
from nnef_lsp._container.model import (
    GRAPH,
    MOST_NESTING,
    QUANT,
    SUBMODEL_SUFFIXES,
    Cancelled,
    ContainerProblem,
    Data,
    Inventory,
    ModelFiles,
    Progress,
    parse_resource,
)
from nnef_lsp._container.paths import is_same_file
from nnef_lsp._container.tar_stream import BrokenArchive, MemberFile, TarStream
from nnef_lsp._container.tensor_file import TensorFile, TensorHeader, link_outside

_LOOK_AHEAD_BYTES = 4 << 20
"""How far opening reads on after the graph. If that reaches the end, the archive needs no second pass."""
_BYTES_WORTH_A_MEMBER = 4 << 10
_MOST_NAMED_ESCAPES = 5

_Opener = Callable[[], AbstractContextManager[tuple[io.BufferedReader, int]]]


def open_archive(
    path: Path, progress: Progress | None = None, cancelled: Cancelled | None = None, depth: int = 0
) -> ModelFiles:
    return _Archive(path, str(path), partial(_open_file, path)).open_model(progress, cancelled, depth)


@contextmanager
def _open_file(path: Path) -> Iterator[tuple[io.BufferedReader, int]]:
    with path.open("rb") as file:
        yield file, os.fstat(file.fileno()).st_size


class _Archive:
    """One tar file, shared by the model in it and by the submodels in its folders."""

    def __init__(self, path: Path, name: str, opener: _Opener) -> None:
        self.path = path
        self.name = name
        self.index = ArchiveIndex()
        self._opener = opener
        self._scanning = threading.Lock()

    @contextmanager
    def stream(self, progress: Progress | None = None, cancelled: Cancelled | None = None) -> Iterator[TarStream]:
        with self._opener() as (file, size):
            yield TarStream(file, size, progress, cancelled)

    def open_model(self, progress: Progress | None, cancelled: Cancelled | None, depth: int) -> ModelFiles:
        index = self.index = self._read_index(progress, cancelled, whole=False)
        if GRAPH in index.graphs:
            return _ArchiveModel(self, "", index.texts[GRAPH], depth)
        if len(index.graphs) == 1:
            return _ArchiveModel(self, index.graphs[0].removesuffix(GRAPH), index.texts[index.graphs[0]], depth)
        if index.graphs:
            first, second = index.graphs[:2]
            raise ModelError(f"`{self.name}` holds several models (`{first}`, `{second}`); unpack it and choose one")
        if index.failure:
            raise ModelError(f"`{self.name}` {index.failure}")
        outside = f"; its member `{index.escaping[0]}` leads outside it" if index.escaping else ""
        raise ModelError(f"`{self.name}` has no `{GRAPH}` at its root or in a folder there{outside}")

    def whole_index(self, progress: Progress | None = None, cancelled: Cancelled | None = None) -> ArchiveIndex:
        with self._scanning:
            if not self.index.finished:
                self.index = self._read_index(progress, cancelled, whole=True)
            return self.index

    def _read_index(self, progress: Progress | None, cancelled: Cancelled | None, *, whole: bool) -> ArchiveIndex:
        index = ArchiveIndex()
        allowance = _LOOK_AHEAD_BYTES
        try:
            with self.stream(progress, cancelled) as stream:
                for member in stream.members():
                    if not whole and _has_main_graph(index):
                        allowance -= _BYTES_WORTH_A_MEMBER + (0 if stream.can_skip else member.size)
                        if allowance < 0:
                            return index
                    index.add(member, stream)
        except BrokenArchive as error:
            index.failure = str(error)
        except OSError as error:
            index.failure = f"cannot be read: {(error.strerror or str(error)).lower()}"
        index.finished = True
        return index

    def members_at(self, offsets: Iterable[int]) -> Iterator[tuple[int, int, TarStream]]:
        """The offset and size of each of those members, with the stream standing at its data."""
        wanted = set(offsets)
        if not wanted:
            return
        with self.stream() as stream:
            stream.tensor_bytes = self.index.tensor_bytes
            for member in stream.members():
                if member.offset_data in wanted:
                    wanted.remove(member.offset_data)
                    yield member.offset_data, member.size, stream
                    if not wanted:
                        return
        raise BrokenArchive("changed while it was being read")

    @contextmanager
    def open_member(self, offset: int) -> Iterator[tuple[io.BufferedReader, int]]:
        for _, size, stream in self.members_at([offset]):
            yield io.BufferedReader(MemberFile(stream, size)), size


def _has_main_graph(index: ArchiveIndex) -> bool:
    """Whether the main graph has been read. One in a folder counts only if nothing lies outside that folder."""
    return GRAPH in index.texts or (bool(index.graphs) and len(index.top_names) == 1)


class _ArchiveModel(ModelFiles):
    is_archive = True

    def __init__(self, archive: _Archive, root: str, graph: bytes, depth: int, *, nested: bool = False) -> None:
        self.path = archive.path
        self.graph_name = f"{archive.name}/{root}{GRAPH}"
        self.quant_name = f"{archive.name}/{root}{QUANT}"
        self._archive = archive
        self._root = root
        self._graph = graph
        self._depth = depth
        self._nested = nested
        self._inventory: _ArchiveInventory | None = None

    def graph_text(self) -> str:
        return decode_text(self._graph, self.graph_name)

    def quant_text(self) -> str | None:
        name = self._root + QUANT
        data = self._archive.index.texts.get(name) or self.scan().text(QUANT)
        return None if data is None else decode_text(data, self.quant_name)

    def libraries(self) -> dict[str, str]:
        found = {}
        for path, data in sorted(self._archive.whole_index().texts.items()):
            name = path.removeprefix(self._root)
            if path.startswith(self._root) and name.endswith(".nnef") and name != GRAPH and "/" not in name:
                with suppress(ModelError):
                    found[name] = decode_text(data, name)
        return found

    def scan(self, progress: Progress | None = None, cancelled: Cancelled | None = None) -> _ArchiveInventory:
        if self._inventory is None:
            index = self._archive.whole_index(progress, cancelled)
            problems = () if self._nested else tuple(_problems(index, self._root))
            self._inventory = _ArchiveInventory(self._archive, self._root, self._depth, problems)
        return self._inventory

    @property
    def is_scanned(self) -> bool:
        return self._archive.index.finished

    def read_tensors(
        self, labels: Iterable[str], *, in_parts: bool = False
    ) -> Iterator[tuple[str, TensorHeader, Data]]:
        # By member, and then by the start and the length of the data in it.
        readers: dict[int, dict[tuple[int, int], dict[str, TensorHeader]]] = {}
        for label in labels:
            file, header = self._sound_tensor(label)
            parts = readers.setdefault(self._archive.index.offsets[self._root + file.name], {})
            parts.setdefault((file.start, header.length), {})[label] = header
        try:
            for offset, size, stream in self._archive.members_at(readers):
                for (start, length), headers in sorted(readers[offset].items()):
                    if start + length > size:
                        raise BrokenArchive("changed while it was being read")
                    stream.seek(offset + start)
                    whole = next(iter(headers.values()))
                    for part in whole.parts if in_parts else [whole]:
                        data = stream.take(part.length)
                        yield from ((label, header, data) for label, header in headers.items())
        except BrokenArchive as error:
            raise ModelError(f"`{self._archive.name}` {error}") from None
        except OSError as error:
            raise unreadable(self.path, error) from None

    def claims(self, path: Path) -> bool:
        return is_same_file(path, self.path)

    def encloses(self, folder: Path) -> bool:
        return False


def _problems(index: ArchiveIndex, root: str) -> Iterator[ContainerProblem]:
    escapes = [f"the archive member `{name}` leads out of the model" for name in index.escaping]
    escapes += [
        f"the archive member `{name}` is a link that leads out of the model"
        for name in index.links
        if index.follow(name, root) is None
    ]
    if len(escapes) > _MOST_NAMED_ESCAPES:
        escapes[_MOST_NAMED_ESCAPES - 1 :] = [f"{len(escapes) - _MOST_NAMED_ESCAPES + 1} more members lead out of it"]
    yield from (ContainerProblem(message, outside=True) for message in escapes)
    yield from dict.fromkeys(index.problems)
    if root and len(index.graphs) > 1:
        other = next(name for name in index.graphs if name != root + GRAPH)
        yield ContainerProblem(
            f"the archive also holds `{other}`, which is not the graph read; put the main graph first"
        )
    if index.failure:
        yield ContainerProblem(f"the archive {index.failure}")


class _ArchiveInventory(Inventory):
    def __init__(self, archive: _Archive, root: str, depth: int, problems: tuple[ContainerProblem, ...]) -> None:
        self._archive = archive
        self._index = archive.index
        self._root = root
        self._depth = depth
        self._submodel = lru_cache(maxsize=256)(self._open_submodel)
        self.problems = problems
        self.complete = self._index.failure is None
        self.has_dat_files = any(map(self._is_own, self._index.tensors))
        self.bundled = BundledTensors(
            Bundle(tuple(map(self._from_root, bundle.tensors)), bundle.damage and self._from_root(bundle.damage))
            for name, bundle in sorted(self._index.bundles.items())
            if self._is_own(name)
        )

    def _is_own(self, name: str) -> bool:
        folder = name.removeprefix(self._root).partition("/")[0]
        return name.startswith(self._root) and f"{self._root}{folder}/{GRAPH}" not in self._index.texts

    @cached_property
    def byte_order_marks(self) -> tuple[str, ...]:
        return tuple(name for name in (GRAPH, QUANT) if (self.text(name) or b"").startswith(BOM_UTF8))

    @cached_property
    def broken_dat_files(self) -> tuple[TensorFile, ...]:
        files = self._index.tensors.items()
        return tuple(self._from_root(file) for name, file in files if file.problem and self._is_own(name))

    @cached_property
    def _folded_names(self) -> dict[str, str]:
        names = (*self._index.links, *self._index.tensors)
        return {name.lower(): name for name in names if name.startswith(self._root)}

    def tensor(self, label: str) -> TensorFile | None:
        return self._dat_file(label) or self.bundled.tensor(label)

    def _from_root(self, file: TensorFile) -> TensorFile:
        return file._replace(name=file.name.removeprefix(self._root))

    def _dat_file(self, label: str) -> TensorFile | None:
        name = file_name_of(label)
        if name is None:
            return None
        path = self._root + name
        if path not in self._index.tensors and path not in self._index.links:
            path = self._folded_names.get(path.lower(), path)
        target = self._index.follow(path, self._root)
        if target is None:
            return link_outside(name)
        found = self._index.tensors.get(target)
        return None if found is None else self._from_root(found)

    def text(self, name: str | None) -> bytes | None:
        target = None if name is None else self._index.follow(self._root + name, self._root)
        return None if target is None else self._index.texts.get(target)

    def submodel(self, label: str) -> ModelFiles | None:
        return self._submodel(label) if self._depth < MOST_NESTING else None

    def _open_submodel(self, label: str) -> ModelFiles | None:
        archive, depth = self._archive, self._depth + 1
        name = file_name_of(label, f"/{GRAPH}")
        if name is not None and name != GRAPH and (graph := self.text(name)) is not None:
            return _ArchiveModel(archive, self._root + name.removesuffix(GRAPH), graph, depth, nested=True)
        for suffix in SUBMODEL_SUFFIXES:
            name = file_name_of(label, suffix)
            if name is not None and (offset := self._index.offsets.get(self._root + name)) is not None:
                inner = _Archive(
                    archive.path, f"{archive.name}/{self._root}{name}", partial(archive.open_member, offset)
                )
                with suppress(ModelError):
                    return inner.open_model(None, None, depth)
        return None

    def resource(self, label: str) -> Any:
        return parse_resource(self.text(file_name_of(label, ".json")))
