"""What can go wrong while a model is read, or a file is written."""

from __future__ import annotations


class ModelError(Exception):
    """A path cannot be read as a model. The message names the path."""


class TextError(ModelError):
    """A text file is not UTF-8."""

    def __init__(self, file: str, line: int, column: int, reason: str) -> None:
        super().__init__(f"{file}:{line + 1}:{column + 1}: {reason}")
        self.file = file
        self.line = line
        """Counted from 0, as is `column`, which is in characters."""
        self.column = column
        self.reason = reason
        """The message without the place."""


class UnwritableFileError(ModelError):
    """A file cannot be written. The message names the file and the reason."""


class ScanCancelled(Exception):
    """A scan stopped because the caller's `cancelled` returned true. Nothing of that scan is kept."""


def decode_text(data: bytes, file: str) -> str:
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        before = error.object[: error.start].decode()
        reason = f"this file is not UTF-8 text (byte 0x{error.object[error.start]:02X}); save it as UTF-8"
        raise TextError(file, before.count("\n"), len(before) - before.rfind("\n") - 1, reason) from None


def unreadable(name: object, error: OSError) -> ModelError:
    return ModelError(f"cannot read `{name}`: {(error.strerror or str(error)).lower()}")
