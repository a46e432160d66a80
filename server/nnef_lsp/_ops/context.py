"""What a rule works with: the table that registers it, and the `RuleCall` that collects what it finds.

A rule is a function `(call, *arguments)`, with the arguments in declared order and made to fit their declared types:

| Declared | The rule gets | When unknown |
|---|---|---|
| `tensor<...>` | `Tensor` | a `Tensor` whose shape is None |
| `integer` | `Dim` | `UNKNOWN` |
| `logical`, `string` | `bool`, `str` | None |
| an array | `tuple` of its items | None |
| a tuple | `tuple` of the declared length | the same, with unknown items |
| `scalar`, `?` | the value as it is | `UNKNOWN` |

An optional parameter that was left out is None; `RuleCall.given` tells that from an unknown value.

It returns a shape, None for an unknown one, or a `Tensor` that is taken as it is, type and all. An array of tensors
is a `list` of those, and several results are a `Group`. After an error the shapes that it returns are dropped.

Its decorator declares the `Traits` of its operations.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple, TypeAlias, TypeVar

from nnef_lsp._dims import UNKNOWN, Condition, Dim
from nnef_lsp._ops.effect import Demand, Fault, Host, Place
from nnef_lsp._ops.signature import Signature
from nnef_lsp._ops.traits import Traits
from nnef_lsp._ops.values import Conformed, Shape, Tensor
from nnef_lsp._syntax.tree import Group

Dims: TypeAlias = tuple[Dim, ...] | None
Pairs: TypeAlias = tuple[tuple[Dim, Dim], ...] | None
Kind: TypeAlias = Literal["size", "fit", "proof"]
Returned: TypeAlias = Tensor | Shape | Sequence[Tensor | Shape | None] | Group | None
Rule: TypeAlias = Callable[..., Returned]
Function = TypeVar("Function", bound=Rule)

MOST_FAULTS = 8
"""Of one call. More would only repeat a mistake for each item of an array."""


class Registration(NamedTuple):
    """What a rule's decorator says of one operation."""

    rule: Rule
    traits: Traits | Literal["as-standard"]
    positional: bool
    """Whether the names of its arguments are ignored."""


class Rules:
    """The rules of one folder. An instance is the decorator that adds to it: `@rule("add", "sub", traits=...)`."""

    def __init__(self) -> None:
        self.by_name: dict[str, Registration] = {}

    def __call__(
        self, *names: str, traits: Traits | Literal["as-standard"], positional: bool = False
    ) -> Callable[[Function], Function]:
        def register(function: Function) -> Function:
            self.by_name.update(dict.fromkeys(names, Registration(function, traits, positional)))
            return function

        return register


rule = Rules()
tract_rule = Rules()
RULES = {"standard": rule, "tract": tract_rule}
"""By the folder that holds them."""


class RuleCall:
    """One application of an operation."""

    __slots__ = (
        "arguments",
        "demands",
        "failed",
        "faults",
        "generic",
        "host",
        "macs",
        "notes",
        "repeated",
        "settled",
        "settling",
        "signature",
    )

    def __init__(
        self,
        signature: Signature,
        arguments: tuple[Conformed, ...],
        generic: str | None,
        host: Host,
        settling: bool = False,
    ) -> None:
        self.signature = signature
        self.arguments = arguments
        """As the analysis gave them, before they were made to fit their types."""
        self.generic = generic
        self.host = host
        self.faults: tuple[Fault, ...] = ()
        self.demands: tuple[Demand, ...] = ()
        self.notes: tuple[tuple[Place | None, str], ...] = ()
        self.macs: Dim = 0
        self.failed = False
        """Whether one of the faults is an error."""
        self.repeated: tuple[Shape | None, Dim] | None = None
        """The shape and the count of an array's tensors, where they cannot be listed."""
        self.settling = settling
        """Whether the rule should record explicit padding, bounds and groups with `settle`."""
        self.settled: tuple[dict[str, Conformed], ...] = ()

    @property
    def proof(self) -> Kind:
        """The kind of a demand that tract must be able to prove before it loads a model."""
        return "proof" if self.host.dialect.proves_shapes_on_load else "fit"

    def given(self, parameter: str) -> Conformed:
        names = [declared.name for declared in self.signature.parameters]
        return self.arguments[names.index(parameter)]

    def report(self, fault: Fault) -> None:
        is_error = fault.is_error
        if len(self.faults) < MOST_FAULTS or (is_error and not self.failed):
            self.faults += (fault,)
        self.failed |= is_error

    def refuse(self, fault: Fault) -> None:
        """Reports that tract cannot load or run a call that is sound otherwise, so the rule's shapes are kept."""
        if not self.failed and not any(each.is_error for each in self.faults):
            self.faults += (fault,)

    def note(self, parameter: str | None, markdown: str) -> None:
        """Adds a remark for hover. Ask `host.explain` first, so that no text is built for nothing."""
        self.notes += ((Place(parameter) if parameter else None, markdown),)

    def settle(self, **arguments: Conformed) -> None:
        """Records values that can together replace these arguments. Ask `settling` first, to spare the arithmetic.

        A rule that serves several operations may name a parameter that some of them lack.
        """
        declared = {parameter.name for parameter in self.signature.parameters}
        self.settled += ({name: value for name, value in arguments.items() if name in declared},)

    def decide(self, condition: Condition) -> bool | None:
        """Whether a condition obviously holds or fails. None if that is open, or if it is about unknown values."""
        if condition is True or condition is False:
            return condition
        return None if condition is UNKNOWN else self.host.facts.quick(condition)

    def doubts(self, condition: Condition) -> bool:
        """Whether a condition is worth a `demand`: it is about known values, and not obviously true."""
        return condition is not True and condition is not UNKNOWN and not self.decide(condition)

    def demand(
        self,
        condition: Condition,
        fault: Fault,
        kind: Kind = "fit",
        compared: tuple[Dim, ...] = (),
        unless: Condition = False,
    ) -> None:
        """Reports the fault if the condition is obviously false, and leaves an open one to the analysis."""
        verdict = self.decide(condition)
        if verdict is False:
            self.report(fault)
        elif verdict is None and condition is not UNKNOWN:
            self.demands += (Demand(condition, fault, kind, compared, unless),)
