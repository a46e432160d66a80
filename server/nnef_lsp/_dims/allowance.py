"""Lets an editor put off the prover's slow work, and stop it from another thread.

An allowance decides only when an answer comes, never what it is. Work that is put off or stopped ends in an exception,
so no cache keeps anything of it but the parts that were finished. Without an allowance, the prover takes its time.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar, Token


class ProofAbandoned(Exception):
    """The allowance was cancelled, since nobody needs the answer any more."""


class _Postponed(Exception):
    """The allowance has run out. The outermost `postponable` block ends here."""


class Allowance:
    """The work that the prover may do within a `with` block, on the thread that enters it.

    A step is a few microseconds of work that no cache had spared. All steps count, but only a `postponable` block is
    cut short when none are left.
    """

    _token: Token[Allowance | None]

    def __init__(self, steps: float = math.inf) -> None:
        self.steps_left = steps
        self.postponements = 0
        """How many blocks were cut short. Unless this is 0, the result is provisional."""
        self.is_in_postponable_block = False
        self.is_cancelled = False
        self.interrupt: Callable[[], None] | None = None
        """Stops the work that is going on outside Python, if there is any."""
        self.give_way: Callable[[], None] | None = None
        """Waits, at a `checkpoint`, while more urgent work needs the interpreter."""

    def __enter__(self) -> Allowance:
        self._token = _current.set(self)
        return self

    def __exit__(self, *exception: object) -> None:
        _current.reset(self._token)

    def cancel(self) -> None:
        """Makes the prover raise `ProofAbandoned` at its next step. Any thread may call this."""
        self.is_cancelled = True
        if interrupt := self.interrupt:
            interrupt()


_current: ContextVar[Allowance | None] = ContextVar("allowance", default=None)


def current_allowance() -> Allowance | None:
    return _current.get()


def postponements() -> int:
    """How often work was put off so far. A result must not be kept if this grew while it was made."""
    allowance = _current.get()
    return allowance.postponements if allowance else 0


@contextmanager
def postponable() -> Iterator[None]:
    """A block that is left early if the allowance runs out. Of nested blocks, the outermost is left."""
    allowance = _current.get()
    if allowance is None or allowance.is_in_postponable_block or allowance.steps_left == math.inf:
        yield
        return
    allowance.is_in_postponable_block = True
    try:
        yield
    except _Postponed:
        allowance.postponements += 1
    finally:
        allowance.is_in_postponable_block = False


def checkpoint() -> None:
    """For a long walk to call at each turn. It raises `ProofAbandoned` if nobody needs the walk's result any more."""
    allowance = _current.get()
    if allowance is None:
        return
    if allowance.give_way:
        allowance.give_way()
    if allowance.is_cancelled:
        raise ProofAbandoned


def spend(steps: float) -> None:
    """Counts work that is about to be done. `math.inf` stands for work that is never quick."""
    allowance = _current.get()
    if allowance is None:
        return
    if allowance.is_cancelled:
        raise ProofAbandoned
    if allowance.steps_left < math.inf:
        allowance.steps_left -= steps
        if allowance.steps_left < 0 and allowance.is_in_postponable_block:
            raise _Postponed


@contextmanager
def stoppable_with(interrupt: Callable[[], None]) -> Iterator[None]:
    """A block of work outside Python, which `interrupt` can stop. What it gives or raises after that is dropped."""
    allowance = _current.get() or Allowance()
    allowance.interrupt = interrupt
    try:
        spend(0)
        yield
    finally:
        allowance.interrupt = None
        spend(0)
