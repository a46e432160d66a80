"""Marks what `nnef_lsp` offers to users."""

from __future__ import annotations

from typing import TypeVar

_Published = TypeVar("_Published")


def public(item: _Published) -> _Published:
    """Makes tracebacks, `help` and pickles name a class or function as `nnef_lsp.X`, not by its private module."""
    item.__module__ = "nnef_lsp"
    return item
