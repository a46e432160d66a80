"""What can go wrong in a run."""

from __future__ import annotations

from typing import NamedTuple

from nnef_lsp._codes import Code
from nnef_lsp._ir.graph import TensorRef


class RunFault(NamedTuple):
    """A finding on a statement of the graph."""

    code: Code
    statement: int
    message: str
    help: str = ""


class Stopped(Exception):
    """Nothing after this fault can be computed."""

    def __init__(self, fault: RunFault) -> None:
        super().__init__(fault.message)
        self.fault = fault


class Refusal(Exception):
    """The run cannot be done as asked. The message says why, and what to do."""


def named(ref: TensorRef, operation: str) -> str:
    return f"`{ref.identifier}`" if ref.identifier else f"the result of `{operation}`"
