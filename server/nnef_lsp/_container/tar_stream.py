"""One forward pass over a tar file, gzipped or not, in bounded memory and with a quick end to hostile input."""

from __future__ import annotations

import gzip
import io
import tarfile
import zlib
from collections.abc import Iterator
from typing import IO, Any, cast

from nnef_lsp._container.errors import ScanCancelled
from nnef_lsp._container.model import Cancelled, Progress

GZIP_MAGIC = b"\x1f\x8b"
MOST_MEMBERS = 65_536
_MOST_HEADER_BYTES = MOST_MEMBERS * 4 * tarfile.BLOCKSIZE
_MOST_EXTENDED_HEADER_BYTES = 64 << 10
_CHUNK = 1 << 20

# Real weights shrink by a few times at most, but a model whose weights are all zero shrinks a thousandfold. So a high
# ratio is refused only where it produces much that is not tensors, or is on course for more than any model holds.
_SUSPECT_RATIO = 100
_FREE_BYTES = 512 << 20
_MOST_PROJECTED_BYTES = 32 << 30


class BrokenArchive(Exception):
    """An archive cannot be read further. The message completes a sentence that starts with the archive's name."""


class TarStream:
    """The file object that `tarfile` reads headers from. Callers read a member's data through `take`."""

    def __init__(
        self, file: io.BufferedReader, size: int, progress: Progress | None, cancelled: Cancelled | None
    ) -> None:
        self._file = file
        self._size = size
        self._progress = progress
        self._cancelled = cancelled
        self._compressed = file.peek(2).startswith(GZIP_MAGIC)
        self._source: io.BufferedIOBase = gzip.GzipFile(fileobj=file) if self._compressed else file
        self.can_skip = not self._compressed and file.seekable()
        """Whether passing over data costs nothing."""
        self.tensor_bytes = 0
        """The sizes of the members that the caller found to be sound tensors."""
        self._position = 0
        self._next_report = 0
        self._header_bytes = 0
        self._last_read = b""

    def members(self) -> Iterator[tarfile.TarInfo]:
        """After each member, the stream stands at the start of its data."""
        try:
            yield from self._members()
        except (tarfile.TarError, ValueError, OverflowError, RecursionError, IndexError):
            raise self._bad_header() from None

    def _members(self) -> Iterator[tarfile.TarInfo]:
        archive: Any = tarfile.TarFile(fileobj=cast("IO[bytes]", self), encoding="utf-8", errors="replace")
        count = 0
        while (member := archive.next()) is not None:
            count += 1
            if count > MOST_MEMBERS:
                raise _too_many_members()
            if member.size < 0:
                raise self._bad_header()
            # `tarfile` keeps every member, and copies all global settings into each.
            archive.members.clear()
            archive.pax_headers.clear()
            yield member
        # `tarfile` takes any block that it cannot read for the end.
        if self._last_read.strip(b"\0"):
            raise self._bad_header()
        # gzip compares its checksum only at the very end.
        while self._compressed and self._read(_CHUNK):
            pass
        if self._progress:
            self._progress(self._size, self._size)

    def _bad_header(self) -> BrokenArchive:
        if self._position <= tarfile.BLOCKSIZE:
            return BrokenArchive("is not a tar archive")
        if len(self._last_read) < tarfile.BLOCKSIZE:
            return _cut_short()
        return BrokenArchive("is damaged: the header of a member cannot be read")

    def take(self, count: int) -> bytes:
        """Exactly `count` bytes. Memory grows with what is really there, not with what a header claims."""
        buffer = io.BytesIO()
        while (left := count - buffer.tell()) > 0:
            if not buffer.write(self._read(min(left, _CHUNK))):
                raise _cut_short()
        return buffer.getvalue()

    def read(self, count: int) -> bytes:
        self._header_bytes += count
        if not 0 <= count <= _MOST_EXTENDED_HEADER_BYTES:
            raise BrokenArchive("is damaged: a member has an oversized header")
        if self._header_bytes > _MOST_HEADER_BYTES:
            raise _too_many_members()
        self._last_read = self._read(count)
        return self._last_read

    def tell(self) -> int:
        return self._position

    def seek(self, position: int) -> None:
        if position < self._position:
            raise BrokenArchive("is damaged: its members overlap")
        if self.can_skip:
            if position > self._size:
                raise _cut_short()
            self._position = self._file.seek(position)
        while (left := position - self._position) > 0:
            if not self._read(min(left, _CHUNK)):
                raise _cut_short()

    def _read(self, count: int) -> bytes:
        try:
            data = self._source.read(count)
        except EOFError:
            raise _cut_short() from None
        except (zlib.error, gzip.BadGzipFile):
            raise BrokenArchive("is damaged: its compressed data is corrupt") from None
        self._position += len(data)
        if self._position >= self._next_report:
            self._next_report = self._position + _CHUNK
            self._report()
        return data

    def _report(self) -> None:
        if self._cancelled and self._cancelled():
            raise ScanCancelled
        consumed = max(self._file.tell(), 1)
        if self._progress:
            self._progress(min(consumed, self._size), self._size)
        if self._position < max(_FREE_BYTES, consumed * _SUSPECT_RATIO):
            return
        projected = self._position * self._size // consumed
        if self._position - self.tensor_bytes > _FREE_BYTES or projected > _MOST_PROJECTED_BYTES:
            raise BrokenArchive(
                f"inflates to over {_SUSPECT_RATIO} times its size, far more than a model needs, and is read no further"
            )


class MemberFile(io.RawIOBase):
    """The data of the member at which a stream stands, for an archive inside an archive."""

    def __init__(self, stream: TarStream, size: int) -> None:
        self._stream = stream
        self._size = size
        self._position = 0

    def readable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def readinto(self, buffer: Any) -> int:
        data = self._stream.take(min(len(buffer), self._size - self._position))
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)


def _cut_short() -> BrokenArchive:
    return BrokenArchive("is cut short; download or write it again")


def _too_many_members() -> BrokenArchive:
    return BrokenArchive(f"has more than {MOST_MEMBERS} members, the limit, and is read no further")
