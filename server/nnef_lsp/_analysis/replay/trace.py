"""The record of a replay: which operations a statement applies, and which tensor goes from one to the next.

A trace describes values, not names. So statements of one form on equal values have equal traces, and a fragment that
is called again on equal arguments shares the trace of its body.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from nnef_lsp._analysis.definitions.fragments import Fragment
from nnef_lsp._analysis.diagnostics import Spot
from nnef_lsp._dims import Dim
from nnef_lsp._ops.nested import Nested, tensors_in
from nnef_lsp._ops.registry import Operation
from nnef_lsp._ops.values import Tensor, Value
from nnef_lsp._syntax.tree import Binary, Call, Unary


class TracedTensor:
    """One tensor of a trace. It is equal only to itself, whereas two tensors of one shape are equal as values."""

    __slots__ = ("inferred",)

    def __init__(self, inferred: Tensor) -> None:
        self.inferred = inferred


class TracedLiteral(NamedTuple):
    """A number or an array that is used as a tensor."""

    value: Nested[TracedTensor]
    result: TracedTensor
    attribute_sources: tuple[TracedTensor, ...]
    """The tensor of which it is an item, if it is written as a subscript."""
    reads_symbol: bool
    """Whether it is made of whole numbers, in a statement that names a symbol, be that bound to a size or not."""


class TracedCall(NamedTuple):
    """A call, or an operator on tensors."""

    node: Call | Unary | Binary
    callee: Fragment | Operation
    generic: str | None
    arguments: Mapping[str, Value | None]
    """By parameter, the values that the callee works on. None is an optional parameter that was left out."""
    wiring: Mapping[str, Nested[TracedTensor] | None]
    """The same arguments, saying which tensor each is. A number that stands for a tensor stays a number."""
    result: Value
    results: tuple[TracedTensor, ...]
    """The tensors in `result`."""
    attribute_sources: tuple[TracedTensor, ...] = ()
    """The tensors whose known items became the values of attributes."""
    reads_symbol: bool = False
    """Whether an attribute depends on a symbol, be that bound to a size or not."""
    lacks_operand: bool = False
    """Whether a tensor that it takes is unknown, as the result of an unknown operation is."""
    macs: Dim = 0
    notes: tuple[tuple[Spot | None, str], ...] = ()
    """What the operation's conventions come to here, if the replay was asked to explain."""
    body: Trace | None = None
    """That of a fragment, or of a loop for one turn."""


class Trace:
    """What one statement does, or the body of a fragment for some arguments."""

    def __init__(self) -> None:
        self.parameters: dict[str, Nested[TracedTensor]] = {}
        """The values that come from outside, by the name that reads them."""
        self.events: list[TracedCall | TracedLiteral] = []
        self.outputs: list[tuple[str, Nested[TracedTensor]]] = []
        """The targets of a statement or the results of a fragment, each with its value."""
        self.local_names: dict[TracedTensor, str] = {}
        """For the body of a fragment: what it calls its tensors."""
        self.invariants: dict[str, TracedTensor] = {}
        """For the body of a loop: the parameters that get a tensor of the outer trace, unchanged, in every turn."""
        self.scope: dict[str, Value] = {}
        """For the body of a fragment: the values of all its parameters and locals."""
        self.is_exact = True
        """False if the events do not tell where each tensor comes from, as when an `if` depends on a symbol."""
        self.has_error = False
        self.size = 0
        """The count of events, with those of a body counted at each of its calls."""

    def output_tensors(self) -> list[TracedTensor]:
        return tensors_in([value for _, value in self.outputs], TracedTensor)

    def calls(self) -> Iterator[TracedCall]:
        """Its own calls, the innermost of an expression first."""
        return (event for event in self.events if isinstance(event, TracedCall))

    def calls_at_any_depth(self) -> Iterator[TracedCall]:
        """Each call is followed by those in its body. A body that several calls share is visited once."""
        seen: set[Trace] = set()
        pending = [self.calls()]
        while pending:
            call = next(pending[-1], None)
            if call is None:
                pending.pop()
                continue
            yield call
            if call.body is not None and call.body not in seen:
                seen.add(call.body)
                pending.append(call.body.calls())
