"""Replaces a user's file so that a failure loses nothing."""

from __future__ import annotations

import codecs
import os
import shutil
import tempfile
from pathlib import Path


def write_atomically(path: Path, text: str) -> None:
    """Keeps the file's byte order mark and permissions, and a link to it stays a link."""
    path = path.resolve()
    with path.open("rb") as original:
        encoding = "utf-8-sig" if original.read(3) == codecs.BOM_UTF8 else "utf-8"
    descriptor, temporary = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    try:
        with open(descriptor, "w", encoding=encoding, newline="") as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        shutil.copymode(path, temporary)
        os.replace(temporary, path)
    finally:
        Path(temporary).unlink(missing_ok=True)
