"""The `*.safetensors` files of a model. Each is a bundle of named tensors, which some versions of tract load.

The format's library checks a file and lists its tensors. Their items are stored as in a `.dat` file, so each tensor
gets the header that such a file would have, and is then read like any other.

A bundle is asked only for a label that has no `.dat` file, since that file is what every other reader takes.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from math import prod
from pathlib import Path
from typing import NamedTuple

from nnef_lsp._container import tensor_file
from nnef_lsp._container.errors import unreadable
from nnef_lsp._container.tensor_file import HEADER_BYTES, LFS_POINTER, MOST_ITEMS, MOST_RANK, TensorFile

BUNDLE_SUFFIX = ".safetensors"
_LENGTH_BYTES = 8
"""A bundle starts with the length of its table of contents."""
_MOST_TABLE_BYTES = 100_000_000
"""The format's own limit."""
_MOST_MEMBER_BYTES = 256 << 30
_ITEM_CODES = {
    **dict.fromkeys(("F16", "F32", "F64"), tensor_file.FLOAT),
    **dict.fromkeys(("I8", "I16", "I32", "I64"), tensor_file.SIGNED),
    **dict.fromkeys(("U8", "U16", "U32", "U64"), tensor_file.UNSIGNED),
    "BOOL": tensor_file.BOOL,
}

_Reader = Callable[[int, int], bytes]
"""Takes a position in a bundle and a count of bytes. The positions only grow."""


class Bundle(NamedTuple):
    """The tensors of one `.safetensors` file, or the reason why it cannot be read."""

    tensors: tuple[TensorFile, ...] = ()
    damage: TensorFile | None = None


class BundledTensors:
    """The tensors of all the bundles of one model. As in tract, a name is a label, wherever its bundle lies."""

    def __init__(self, bundles: Iterable[Bundle]) -> None:
        self._by_name: dict[str | None, TensorFile] = {}
        self.damage: TensorFile | None = None
        """The first bundle that cannot be read. It may be what holds a tensor that is found nowhere else."""
        for bundle in bundles:
            self.damage = self.damage or bundle.damage
            for tensor in bundle.tensors:
                self._add(tensor)

    def _add(self, tensor: TensorFile) -> None:
        first = self._by_name.setdefault(tensor.entry, tensor)
        if first is not tensor:
            problem = (
                f"`{first.name}` and `{tensor.name}` both hold `{tensor.entry}`, and tract takes either; remove one"
            )
            self._by_name[tensor.entry] = first._replace(header=None, content=None, problem=problem)

    def tensor(self, label: str) -> TensorFile | None:
        return self._by_name.get(label) or self._by_name.get(label.lstrip("/"))

    def __len__(self) -> int:
        return len(self._by_name)


def inspect_bundle(name: str, path: Path) -> Bundle:
    """Reads the table of contents of a file on disk, and the items of its small tensors."""
    try:
        with path.open("rb") as file:

            def read(position: int, count: int) -> bytes:
                file.seek(position)
                return file.read(count)

            return _inspect(name, path, path, read)
    except OSError as error:
        return Bundle(damage=TensorFile(name, path, None, str(unreadable(name, error))))


def inspect_bundle_member(name: str, size: int, read: _Reader) -> Bundle:
    """Likewise for a member of an archive.

    The library opens only files, so it is given one of the member's size that has the table of contents and no data.
    """
    from tempfile import TemporaryDirectory

    if size > _MOST_MEMBER_BYTES:
        problem = f"`{name}` is larger than {_MOST_MEMBER_BYTES >> 30} GiB, the limit in an archive; unpack it"
        return Bundle(damage=TensorFile(name, None, None, problem))
    start = read(0, min(size, _LENGTH_BYTES))
    table_bytes = int.from_bytes(start, "little")
    # Of a file that is no bundle, enough is kept to tell what it is.
    wanted = table_bytes if table_bytes <= _MOST_TABLE_BYTES else len(LFS_POINTER)
    start += read(len(start), min(size - len(start), wanted))
    with TemporaryDirectory() as scratch:
        outline = Path(scratch, "outline")
        try:
            with outline.open("wb") as file:
                file.write(start)
                file.truncate(size)
        except OSError as error:
            problem = (
                f"the temporary folder `{outline.parent.parent}` cannot take a file of the size of `{name}` "
                f"({error.strerror}); set TMPDIR to another folder, or unpack the archive"
            )
            return Bundle(damage=TensorFile(name, None, None, problem))
        return _inspect(name, None, outline, read)


def _inspect(name: str, path: Path | None, outline: Path, read: _Reader) -> Bundle:
    """`outline` is a file with the bundle's size and table of contents."""
    from safetensors import SafetensorError, safe_open

    with outline.open("rb") as file:
        start = file.read(len(LFS_POINTER))
    try:
        with safe_open(outline, framework="numpy") as opened:
            slices = {entry: opened.get_slice(entry) for entry in opened.offset_keys()}
            listed = [(entry, part.get_dtype(), tuple(part.get_shape())) for entry, part in slices.items()]
            # A slice keeps the file mapped, and Windows cannot remove a mapped file.
            slices.clear()
    except SafetensorError as error:
        problem = f"`{name}` is cut short or is not a safetensors file ({error}); download or write it again"
        if start == LFS_POINTER:
            problem = f"`{name}` is a Git LFS pointer, not the tensors themselves; run `git lfs pull`"
        return Bundle(damage=TensorFile(name, path, None, problem))
    position = _LENGTH_BYTES + int.from_bytes(start[:_LENGTH_BYTES], "little")
    return Bundle(tuple(_tensors(TensorFile(name, path, None, start=position), listed, read)))


def _tensors(
    file: TensorFile, listed: Iterable[tuple[str, str, tuple[int, ...]]], read: _Reader
) -> Iterator[TensorFile]:
    """The library has checked that the tensors follow one another without gaps, from `file.start` to the end."""
    position = file.start
    for entry, dtype, shape in listed:
        # The name of each type but `BOOL` has its width, as in `BF16` and `F8_E4M3`.
        width = re.search(r"\d+", dtype)
        bits = int(width[0]) if width else 8
        length = prod(shape) * bits // 8
        tensor = file._replace(entry=entry, start=position)
        subject = f"`{entry}` in `{file.name}`"
        if dtype not in _ITEM_CODES:
            yield tensor._replace(problem=f"{subject} has {dtype} items, which NNEF lacks; save it as F32 or F16")
        elif len(shape) > MOST_RANK or max(shape, default=0) >= 2**32:
            yield tensor._replace(problem=f"{subject} has the shape {list(shape)}, which no tensor file can hold")
        else:
            raw = tensor_file.pack_header(shape, bits, _ITEM_CODES[dtype], length)
            header = tensor_file.parse_header(raw, HEADER_BYTES + length)
            content = read(position, length) if header.volume <= MOST_ITEMS else None
            yield tensor._replace(header=header, content=content)
        position += length
