"""Writes a user's file so that a failure loses nothing, and the file stays its owner's."""

from __future__ import annotations

import os
import shutil
import stat
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO
from uuid import uuid4

from nnef_lsp._container.errors import UnwritableFileError


def check_writable(path: Path) -> None:
    """Raises `UnwritableFileError` for a path that `replacing` would refuse. The mode counts for root too."""
    if os.path.isdir(path):
        raise _unwritable(path, "it is a folder")
    if not os.path.isdir(path.parent):
        raise _unwritable(path, "its folder does not exist")
    if os.path.exists(path) and not (path.stat().st_mode & stat.S_IWUSR and os.access(path, os.W_OK)):
        raise _unwritable(path, "it is read-only")


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """A file whose content goes to `path` once it is complete. Raises `UnwritableFileError`.

    An earlier file keeps its mode, owner and group, and a link to it stays a link.
    """
    check_writable(path)
    try:
        if path.exists() and not path.is_file():
            # A device or a pipe has no content to lose, and must stay what it is.
            with tempfile.TemporaryFile() as draft, path.open("wb") as device:
                yield draft
                draft.seek(0)
                shutil.copyfileobj(draft, device)
        else:
            with _draft_of(Path(os.path.realpath(path))) as file:
                yield file
    except OSError as error:
        raise _unwritable(path, (error.strerror or str(error)).lower()) from None


@contextmanager
def _draft_of(path: Path) -> Iterator[IO[bytes]]:
    earlier = path.stat() if os.path.lexists(path) else None
    draft = path.with_name(f".nnef-lsp-{uuid4().hex}")
    # The earlier file may be private, so nobody else can read the draft until it has that file's mode.
    mode = 0o600 if earlier else 0o666
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if earlier is None or _take_ownership_and_mode(draft, earlier):
            draft.replace(path)
            return
    except BaseException:
        draft.unlink(missing_ok=True)
        raise
    # Only root can give a file away, so a file that belongs to someone else is written in place.
    try:
        shutil.copyfile(draft, path)
    except OSError as error:
        raise _unwritable(path, f"{(error.strerror or str(error)).lower()}; its new content is in `{draft}`") from None
    draft.unlink()


def _take_ownership_and_mode(draft: Path, earlier: os.stat_result) -> bool:
    """Returns False if the draft cannot have the owner and the group of the earlier file."""
    own = draft.stat()
    if sys.platform != "win32" and (own.st_uid, own.st_gid) != (earlier.st_uid, earlier.st_gid):
        try:
            os.chown(draft, earlier.st_uid, earlier.st_gid)
        except OSError:
            return False
    draft.chmod(stat.S_IMODE(earlier.st_mode))
    return True


def _unwritable(path: Path, reason: str) -> UnwritableFileError:
    return UnwritableFileError(f"`{path}` cannot be written: {reason}")
