"""Identifiers and labels that the target can read."""

from __future__ import annotations

import re
from collections.abc import Iterable
from itertools import count

from nnef_lsp._container import file_name_of
from nnef_lsp._ops.dialect import Dialect
from nnef_lsp._syntax.tree import KEYWORDS


class Names:
    """Gives out the identifiers of an export in some dialect, each of them once."""

    def __init__(self, dialect: Dialect, reserved: Iterable[str]) -> None:
        self._dialect = dialect
        self._reserved = set(reserved)
        """The source's own identifiers, which no invented name may take."""
        self._given: set[str] = set()
        self._counters: dict[str, count[int]] = {}

    def like(self, name: str) -> str:
        """The name itself if it is legal and still free, and otherwise one that resembles it."""
        legal = re.sub(r"\W", "_", name, flags=re.ASCII)
        if not legal.isidentifier() or legal in KEYWORDS or self._dialect.reserved_prefix(legal):
            legal = f"_{legal}"
        if legal in self._given or (legal != name and legal in self._reserved):
            return self.beside(legal)
        self._given.add(legal)
        return legal

    def beside(self, name: str) -> str:
        """A new name for a tensor on the way to `name`."""
        numbers = self._counters.setdefault(name, count(1))
        found = next(
            each for number in numbers if (each := f"{name}_{number}") not in self._reserved and each not in self._given
        )
        self._given.add(found)
        return found


class Labels:
    """Gives out the labels of an export. Variables share one exactly if they shared their data in the source."""

    def __init__(self, source: Dialect) -> None:
        self._source = source
        self._by_source: dict[str, str] = {}
        self._taken: set[str] = set()

    def legal(self, label: str) -> str:
        """The label in the standard's characters, with `/` between folders, and no hidden part, which tract skips."""
        path = (file_name_of(label) or "_.dat").removesuffix(".dat")
        key = self._source.label_key(path)
        if key not in self._by_source:
            stem = re.sub(r"[^A-Za-z0-9_./-]|(?<![^/])\.", "_", path)
            names = (stem if number == 1 else f"{stem}_{number}" for number in count(1))
            self._by_source[key] = next(name for name in names if name.lower() not in self._taken)
            self._taken.add(self._by_source[key].lower())
        return self._by_source[key]
