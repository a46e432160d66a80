"""What can go wrong in a run."""

from __future__ import annotations

from enum import Enum, auto
from typing import NamedTuple

from nnef_lsp._codes import Code


class RunFault(NamedTuple):
    """A finding on a statement of the graph."""

    code: Code
    statement: int
    message: str
    help: str = ""
    related: tuple[tuple[int, str], ...] = ()
    """Other statements that bear on it, each with a few words."""
    is_warning: bool = False
    """Whether it is less grave than its code usually is."""


class Stopped(Exception):
    """Nothing after this fault can be computed."""

    def __init__(self, fault: RunFault) -> None:
        super().__init__(fault.message)
        self.fault = fault


class Remedy(Enum):
    """An option that would get past a refusal. The command line, Python and the editor each have a name for it."""

    GIVE_SIZES = auto()
    RAISE_MEMORY_LIMIT = auto()
    PASS_AS_NAMED_INPUTS = auto()


class OtherShape(NamedTuple):
    """The remedy of replacing an input's shape."""

    input: str
    shape: tuple[int, ...]


class Refusal(Exception):
    """The run cannot be done as asked. The message says why, and names no option: that is left to `remedy`."""

    def __init__(self, reason: str, remedy: Remedy | OtherShape | None = None) -> None:
        super().__init__(reason)
        self.remedy = remedy
