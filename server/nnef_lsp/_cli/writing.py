"""Replaces the text of a user's file."""

from __future__ import annotations

import codecs
from pathlib import Path

from nnef_lsp._container.replacing import replacing


def replace_text(path: Path, text: str) -> None:
    """Keeps the file's byte order mark. Raises `UnwritableFileError` if the file cannot be written."""
    with path.open("rb") as original:
        encoding = "utf-8-sig" if original.read(3) == codecs.BOM_UTF8 else "utf-8"
    with replacing(path) as file:
        file.write(text.encode(encoding))
