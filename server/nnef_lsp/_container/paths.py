"""Compares paths on disk, whatever their spelling, and whether their files exist yet or not."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path


def spellings(path: Path) -> set[Path]:
    """The absolute path as it is written, and with its links followed."""
    return {Path(os.path.abspath(path)), Path(os.path.realpath(path))}


def is_same_file(first: Path, second: Path) -> bool:
    try:
        return first.samefile(second)
    except OSError:
        return os.path.realpath(first) == os.path.realpath(second)


def paths_within(folder: Path, path: Path) -> Iterator[Path]:
    """The path from the folder, for each spelling of `path` that leads through that folder."""
    for spelt in spellings(path):
        yield from (spelt.relative_to(parent) for parent in spelt.parents if is_same_file(parent, folder))
