"""Identifiers that the target can read."""

from __future__ import annotations

import re
from collections.abc import Iterable
from itertools import count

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
