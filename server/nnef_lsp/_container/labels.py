"""Turns labels and the names of archive members into paths inside a model."""

from __future__ import annotations

import posixpath
import re

_DRIVE = re.compile(r"[A-Za-z]:/")


def inner_path(name: str) -> str | None:
    """The plain form of a relative path, with `/` between its parts; None if it leads out of its folder."""
    path = posixpath.normpath(name.replace("\\", "/"))
    if path.startswith(("/", "../")) or path == ".." or _DRIVE.match(path):
        return None
    return path


def file_name_of(label: str, suffix: str = ".dat") -> str | None:
    """Where the standard puts the file of a label; None if that is outside the model."""
    return inner_path(label.lstrip("/\\") + suffix)


def escapes(label: str) -> bool:
    """Whether a label leads out of the model. A leading `/` does not: tract reads such labels from the model's root."""
    return file_name_of(label) is None


def candidate_names(label: str, suffix: str) -> list[str]:
    """The names that a label's file may have. Outside Windows, both peers keep a backslash as part of the name."""
    name = file_name_of(label, suffix)
    if name is None:
        return []
    literal = posixpath.normpath(label.lstrip("/") + suffix)
    return [name] if literal == name or literal.startswith("../") else [name, literal]
