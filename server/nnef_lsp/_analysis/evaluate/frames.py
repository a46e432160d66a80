"""The evaluation of one statement: what it can read, and what it has found so far."""

from __future__ import annotations

from collections.abc import Iterable, MutableMapping, Sequence
from typing import NamedTuple, Protocol

from nnef_lsp._analysis.diagnostics import Extent, Finding, Need, Spot, SpotCast, Typed
from nnef_lsp._analysis.outcomes import Variable
from nnef_lsp._dims import UNKNOWN, Condition, Dim, Facts
from nnef_lsp._ops.effect import Conversion, Demand, Fault, Place
from nnef_lsp._ops.signature import Signature
from nnef_lsp._ops.values import Shape, Value
from nnef_lsp._syntax.statement import Statement
from nnef_lsp._syntax.tree import Array, Binary, Call, Expression, Literal, Parentheses, Tuple, Unary


class Frame:
    """The state of one statement while it is evaluated: the names that it can read, and what it has found."""

    __slots__ = ("findings", "generic", "macs", "names", "needs", "shape", "statement", "variables")

    def __init__(self, statement: Statement, names: MutableMapping[str, Value], generic: str | None = None) -> None:
        self.statement = statement
        self.names = names
        self.generic = generic
        """What `?` stands for."""
        self.findings: list[Finding] = []
        self.needs: list[Need] = []
        self.variables: list[Variable] = []
        self.macs: Dim = 0
        self.shape: DeclaredShape | None = None

    def demand(
        self, facts: Facts, condition: Condition, finding: Finding, kind: str, compared: tuple[Dim, ...] = ()
    ) -> bool:
        """Reports a condition that is obviously false, and keeps an open one. Returns whether it may hold."""
        verdict = True if condition is UNKNOWN else facts.quick(condition)
        if verdict is None:
            self.needs.append(Need(condition, finding, kind, compared))
        elif not verdict:
            self.findings.append(finding)
        return verdict is not False


class DeclaredShape(Protocol):
    """Replaces the written shape of an `external` or `variable`."""

    call: Expression

    def replace(self, written: Shape, site: CallSite, frame: Frame) -> Value: ...


class CallSite(NamedTuple):
    """A call or an operator, with the node of each argument. It finds the text for the places that rules name."""

    node: Call | Unary | Binary
    signature: Signature
    arguments: Sequence[Expression | None]

    @property
    def head(self) -> Spot:
        return Spot(self.node.name if isinstance(self.node, Call) else self.node)

    def spot(self, place: Place) -> Spot | None:
        """The text of a place, or None if the argument is left out. For an item of a computed array, the array."""
        names = [parameter.name for parameter in self.signature.parameters]
        node = self.arguments[names.index(place.parameter)] if place.parameter in names else None
        path = place.path
        while path and node:
            if isinstance(node, Parentheses):
                node = node.inner
            elif isinstance(node, Array | Tuple) and path[0] < len(node.items):
                node, path = node.items[path[0]], path[1:]
            else:
                return Spot(node, path if isinstance(node, Literal) else ())
        return Spot(node) if node else None

    def finding(self, fault: Fault) -> Finding:
        at = self.spot(fault.at) if fault.at else Spot(self.node)
        subjects = tuple(self._subject(place) for place in fault.subjects)
        spots = [(self.spot(side.tensor), side) for side in fault.sides if self._is_exact(side.tensor)]
        sides = tuple(Extent(spot, side.axis, side.extent) for spot, side in spots if spot)
        is_mendable = fault.at is not None and self._is_exact(fault.at)
        replacement = fault.replacement if is_mendable else None
        return Finding(
            fault.code,
            fault.message,
            at or self.head,
            subjects,
            severity=fault.severity,
            help=fault.help,
            replacement=replacement,
            sides=sides,
            cause=fault.cause,
            refused_by=fault.refused_by,
            typed=tuple(Typed(spot, dtype) for place, dtype in fault.typed if (spot := self.own_spot(place))),
            casts=self.casts(fault.conversions),
        )

    def own_spot(self, place: Place) -> Spot | None:
        """The text of a place, if it has one of its own."""
        return self.spot(place) if self._is_exact(place) else None

    def casts(self, conversions: Iterable[Conversion]) -> tuple[SpotCast, ...]:
        """Those of the conversions whose operands are all written in the call."""
        found = [(each, [self.own_spot(place) for place in each.operands]) for each in conversions]
        return tuple(SpotCast(each.to, tuple(filter(None, spots)), each.is_mask) for each, spots in found if all(spots))

    def need(self, demand: Demand) -> Need:
        return Need(demand.condition, self.finding(demand.fault), demand.kind, demand.compared, demand.unless)

    def _subject(self, place: Place) -> Spot | str:
        return self.own_spot(place) or place.parameter + "".join(f"[{index}]" for index in place.path)

    def _is_exact(self, place: Place) -> bool:
        """Whether the item has a text of its own."""
        spot = self.spot(place)
        if spot is None or not place.path or spot.path:
            return spot is not None
        return spot != self.spot(Place(place.parameter, place.path[:-1]))
