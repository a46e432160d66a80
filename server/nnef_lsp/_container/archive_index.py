"""What one pass over an archive remembers of its members."""

from __future__ import annotations

import posixpath
from tarfile import TarInfo

from nnef_lsp._container.bundles import BUNDLE_SUFFIX, Bundle, inspect_bundle_member
from nnef_lsp._container.labels import inner_path
from nnef_lsp._container.model import GRAPH, MOST_SIDE_FILE_BYTES, MOST_TEXT_BYTES, QUANT, ContainerProblem
from nnef_lsp._container.tar_stream import BrokenArchive, TarStream
from nnef_lsp._container.tensor_file import TensorFile, inspect_tensor

_MOST_SIDE_BYTES = 64 << 20
_MOST_LINK_STEPS = 16


class ArchiveIndex:
    """The tensors, texts and links of an archive, each under its plain path from the root of the archive."""

    def __init__(self) -> None:
        self.offsets: dict[str, int] = {}
        """Where the data of each file starts. Of two members with one name the later counts, as when unpacking."""
        self.tensors: dict[str, TensorFile] = {}
        self.bundles: dict[str, Bundle] = {}
        self.tensor_bytes = 0
        """The size of all sound tensors, which may inflate far without being suspect."""
        self.texts: dict[str, bytes] = {}
        self.links: dict[str, str | None] = {}
        """The target of each link; None where it is outside."""
        self.graphs: list[str] = []
        """The `graph.nnef` files at the root or one folder down, in the order of the archive."""
        self.escaping: list[str] = []
        self.problems: list[ContainerProblem] = []
        self.top_names: set[str] = set()
        self.failure: str | None = None
        """Why the pass ended early. It completes a sentence that starts with the archive's name."""
        self.finished = False
        self._text_bytes = 0
        self._side_bytes = 0

    def add(self, member: TarInfo, stream: TarStream) -> None:
        name = inner_path(member.name)
        if name is None:
            self.escaping.append(member.name)
            return
        # macOS adds a hidden twin of each file.
        if name != "." and (name.startswith(".") or "/." in name):
            return
        self.top_names.add(name.partition("/")[0])
        if member.issym() or member.islnk():
            base = posixpath.dirname(name) if member.issym() else ""
            self.links[name] = inner_path(posixpath.join(base, member.linkname))
        elif member.isreg():
            self.links.pop(name, None)
            self._add_file(name, member, stream)

    def _add_file(self, name: str, member: TarInfo, stream: TarStream) -> None:
        self.offsets[name] = member.offset_data
        base = posixpath.basename(name)
        if member.issparse():
            problem = f"`{name}` is stored as a sparse member; write the archive without `--sparse`"
            if name.endswith(".dat"):
                self.tensors[name] = TensorFile(name, None, None, problem)
            elif name.endswith(BUNDLE_SUFFIX):
                self.bundles[name] = Bundle(damage=TensorFile(name, None, None, problem))
        elif name.endswith(".dat"):
            self.tensors[name] = inspect_tensor(name, None, member.size, stream.take)
            if self.tensors[name].header is not None:
                self._count_as_tensors(member.size, stream)
        elif name.endswith(BUNDLE_SUFFIX):
            self._add_bundle(name, member, stream)
        elif base in (GRAPH, QUANT):
            self._add_text(name, member.size, stream)
        elif name.endswith((".nnef", ".json")) and self._has_room_for_side_file(member.size):
            self._side_bytes += member.size
            self.texts[name] = stream.take(member.size)

    def _add_bundle(self, name: str, member: TarInfo, stream: TarStream) -> None:
        def read(position: int, count: int) -> bytes:
            stream.seek(member.offset_data + position)
            return stream.take(count)

        # Reaching a small tensor passes over the large ones before it, so the member counts as sound until it is not.
        self._count_as_tensors(member.size, stream)
        self.bundles[name] = inspect_bundle_member(name, member.size, read)
        if self.bundles[name].damage:
            self._count_as_tensors(-member.size, stream)

    def _count_as_tensors(self, size: int, stream: TarStream) -> None:
        self.tensor_bytes += size
        stream.tensor_bytes = self.tensor_bytes

    def _has_room_for_side_file(self, size: int) -> bool:
        return size <= min(MOST_SIDE_FILE_BYTES, _MOST_SIDE_BYTES - self._side_bytes)

    def _add_text(self, name: str, size: int, stream: TarStream) -> None:
        self._text_bytes += size
        if self._text_bytes > MOST_TEXT_BYTES:
            raise BrokenArchive(f"holds more than {MOST_TEXT_BYTES >> 20} MiB of text, the limit")
        text = stream.take(size)
        # An editor may already show the first text of this name, so a second cannot replace it.
        if name in self.texts:
            if text != self.texts[name]:
                self.problems.append(
                    ContainerProblem(f"the archive holds two versions of `{name}`; the first is the one read")
                )
            return
        self.texts[name] = text
        if name.endswith(GRAPH) and name.count("/") <= 1:
            self.graphs.append(name)

    def follow(self, name: str, root: str) -> str | None:
        """The member that a name stands for; None if a link on the way leaves the folder `root`."""
        for _ in range(_MOST_LINK_STEPS):
            if name not in self.links:
                break
            target = self.links[name]
            if target is None or not f"{target}/".startswith(root):
                return None
            name = target
        return name
