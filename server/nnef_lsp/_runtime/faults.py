"""What can go wrong in a run."""

from __future__ import annotations

from typing import NamedTuple

from nnef_lsp._codes import Code
from nnef_lsp._ir.graph import Ref


class Fault(NamedTuple):
    """A finding on a statement of the graph."""

    code: Code
    statement: int
    message: str
    help: str = ""


class Stopped(Exception):
    """Nothing after this fault can be computed."""

    def __init__(self, fault: Fault) -> None:
        super().__init__(fault.message)
        self.fault = fault


class Refusal(Exception):
    """The run cannot be done as asked. The message says why, and what to do."""


def named(ref: Ref, operation: str) -> str:
    return f"`{ref.name}`" if ref.name else f"the result of `{operation}`"


def listed(names: list[str], most: int = 4) -> str:
    shown = ", ".join(f"`{name}`" for name in names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most} more"
