"""A model as single operations, with its fragments and expressions expanded. Nothing here changes once it is built."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from types import MappingProxyType
from typing import Any, NamedTuple, TypeAlias, TypeVar

from nnef_lsp._analysis import Definitions
from nnef_lsp._analysis.replay import Quantiser
from nnef_lsp._container import Inventory
from nnef_lsp._dims import Dim, Facts
from nnef_lsp._ops.dialect import Dialect
from nnef_lsp._ops.names import SUBMODEL
from nnef_lsp._ops.nested import Nested
from nnef_lsp._ops.registry import Operation
from nnef_lsp._ops.traits import Traits
from nnef_lsp._ops.values import Shape, Tensor
from nnef_lsp._syntax.document import Document

LITERAL = "<literal>"
"""The operation that makes a tensor of its `value`: a number, a tensor, or arrays of those, stacked on leading axes."""
_NO_TRAITS = Traits()
_Answer = TypeVar("_Answer")


class TensorRef:
    """One tensor of a lowered graph. It is equal only to itself."""

    __slots__ = ("identifier", "inferred", "name")

    def __init__(self, inferred: Tensor, name: str = "", identifier: str | None = None) -> None:
        self.inferred = inferred
        """Its shape and element type, and its items where they are known."""
        self.name = name
        """No other tensor of the graph has it, and an edit of another statement does not change it.

        It is the identifier, or `y/wide` for the local `wide` of a fragment that the statement of `y` calls, or
        `y/relu` for the result of a nested call. A name that is taken gets a count, as in `y/relu#2`.
        """
        self.identifier = identifier
        """What the graph's body calls it; None inside a fragment or an expression."""

    def __repr__(self) -> str:
        return f"TensorRef({self.name!r})"


Argument: TypeAlias = Nested[TensorRef]
Arguments: TypeAlias = Mapping[str, Argument | None]


def argument_shape(value: Argument | None) -> Shape:
    """The shape of a tensor argument, which may be a plain number."""
    return (value.inferred.shape or ()) if isinstance(value, TensorRef) else ()


def argument_type(value: Argument | None) -> str:
    """The type of the items of a tensor, or of a number or flag that stands for one."""
    if isinstance(value, TensorRef):
        return value.inferred.type or "scalar"
    return {bool: "logical", float: "scalar", str: "string"}.get(type(value), "integer")


class FragmentCall:
    """One call of a fragment. The steps of its body all point to the same object."""

    __slots__ = ("caller", "fragment")

    def __init__(self, fragment: str, caller: FragmentCall | None) -> None:
        self.fragment = fragment
        self.caller = caller
        """None for a call that the graph's statement makes itself."""


class Weight(NamedTuple):
    """A tensor that is stored in a file."""

    label: str
    tensor: Tensor


class Failure(NamedTuple):
    """Why a statement could not be expanded."""

    reason: str
    hides_tensors: bool
    """Whether the statement may compute tensors besides those that it assigns."""


class Step(NamedTuple):
    """One operation, or a whole statement that could not be expanded, which is called opaque."""

    operation: str
    """The name of a shipped operation or of a fragment without a body, or `LITERAL`. `y = x;` is a `copy`."""
    shipped: Operation | None
    """The operation, if it is a shipped one."""
    arguments: Arguments
    """Every parameter in the declared order, with defaults filled in, and None for an optional one that was left out.

    A tensor parameter may hold a plain number or flag. An attribute has the declared type, however loosely the dialect
    let it be written. It holds a tensor, whole or as an item, only where its value depends on data.
    """
    operands: tuple[TensorRef, ...]
    """The tensors among the arguments."""
    results: tuple[TensorRef, ...]
    statement: int
    """The index in the document of the graph's statement that it comes from."""
    generic: str | None = None
    macs: Dim = 0
    """Its multiply-adds, with those of all turns of a loop."""
    weights: tuple[Weight, ...] = ()
    attribute_sources: tuple[TensorRef, ...] = ()
    """The tensors whose items were known, and became the values of attributes."""
    reads_symbol: bool = False
    """Whether an attribute depends on a symbol that gets its size at each run, even if `--set` has bound it."""
    lacks_operand: bool = False
    """Whether `UNKNOWN` stands for a tensor among its arguments, such as the result of an unknown operation."""
    within: FragmentCall | None = None
    """The innermost call of a fragment that it comes from."""
    body: LoweredGraph | None = None
    """The body of a loop, or the graph of a submodel."""
    failure: Failure | None = None
    """Set for an opaque step. That has no arguments, and its operation is the statement's outermost call, if any."""

    @property
    def traits(self) -> Traits:
        return self.shipped.traits if self.shipped else _NO_TRAITS

    @property
    def hides_tensors(self) -> bool:
        """Whether tensors may be computed here that the graph does not have."""
        return self.lacks_operand or (self.failure is not None and self.failure.hides_tensors)

    @property
    def is_custom(self) -> bool:
        """Whether it calls a fragment of the file that has no body."""
        return self.shipped is None and self.operation != LITERAL and self.failure is None

    @property
    def is_loop(self) -> bool:
        """Unlike a submodel, the body of a loop shares the symbols and the files of the graph around it."""
        return self.body is not None and self.operation != SUBMODEL

    @property
    def path(self) -> tuple[str, ...]:
        """The fragments through which its statement reaches it, the outermost first."""
        names, call = [], self.within
        while call:
            names.append(call.fragment)
            call = call.caller
        return tuple(reversed(names))


class LoweredGraph:
    """The steps of a model in the order in which they run, and what can be looked up about their tensors."""

    def __init__(
        self,
        inputs: Mapping[str, TensorRef],
        outputs: Mapping[str, TensorRef],
        steps: Sequence[Step],
        dialect: Dialect,
        facts: Facts,
        document: Document,
        mentions: Mapping[int, tuple[TensorRef, ...]] = MappingProxyType({}),
        invariants: Mapping[TensorRef, TensorRef] = MappingProxyType({}),
        quantisers: Mapping[str, Quantiser] = MappingProxyType({}),
        inventory: Inventory | None = None,
        definitions: Definitions | None = None,
    ) -> None:
        self.inputs = inputs
        """For a model, the results of its input steps. For the body of a loop, its parameters."""
        self.outputs = outputs
        """A result that the text never assigns is missing."""
        self.steps = steps
        self.dialect = dialect
        self.facts = facts
        """What holds of the symbols at every size that the model accepts."""
        self.document = document
        """The text in which `Step.statement` counts."""
        self.mentions = mentions
        """By statement, the tensors that its text names: operands, and those that only give attributes a value."""
        self.invariants = invariants
        """For the body of a loop: the parameters that are the same tensor of the outer graph in every turn."""
        self.quantisers = quantisers
        """What `graph.quant` says, by identifier."""
        self.inventory = inventory
        """The files beside the graph, if it has any."""
        self.definitions = definitions
        """The fragments and assertions of the text, for a whole model."""
        self._answers: dict[object, Any] = {}

    def derived(self, question: Callable[[LoweredGraph], _Answer]) -> _Answer:
        """What `question` gives for this graph, worked out once. Threads may both work it out, and one wins."""
        if question not in self._answers:
            self._answers.setdefault(question, question(self))
        answer: _Answer = self._answers[question]
        return answer

    @cached_property
    def producers(self) -> Mapping[TensorRef, Step]:
        """The step that makes each tensor. A parameter of a loop's body has none."""
        return {result: step for step in self.steps for result in step.results}

    @cached_property
    def readers(self) -> Mapping[TensorRef, Sequence[Step]]:
        """The steps that take each tensor as an operand, in order."""
        found: dict[TensorRef, list[Step]] = {tensor: [] for tensor in (*self.inputs.values(), *self.producers)}
        for step in self.steps:
            for operand in dict.fromkeys(step.operands):
                found[operand].append(step)
        return found

    @cached_property
    def by_identifier(self) -> Mapping[str, TensorRef]:
        """An identifier that is assigned twice means its last tensor."""
        return {result.identifier: result for step in self.steps for result in step.results if result.identifier}
