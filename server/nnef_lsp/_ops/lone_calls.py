"""Applies a rule to a call that stands alone, outside any file."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from nnef_lsp._dims import UNKNOWN, Dim, Facts, Poly, TooComplex
from nnef_lsp._ops.context import RuleCall
from nnef_lsp._ops.dialect import Dialect
from nnef_lsp._ops.effect import Fault
from nnef_lsp._ops.registry import Operation
from nnef_lsp._ops.signature import Signature
from nnef_lsp._ops.values import Conformed, Tensor, Value


def settling_call(operation: Operation, arguments: Mapping[str, Conformed], facts: Facts) -> RuleCall | None:
    """The call once its rule has recorded what it settles. None if a formula grew too complex."""
    return _applied(operation, arguments, _HostWithoutFile(facts, operation.dialect), settling=True)


def faults_of(operation: Operation, arguments: Mapping[str, Conformed]) -> tuple[Fault, ...]:
    """What the rule finds wrong with a call at every size. Each formula counts as one that tract would see."""
    call = _applied(operation, arguments, _HostWithoutFile(Facts(), operation.dialect, sees_symbols=True))
    return call.faults if call else ()


def conformed(operation: Operation, arguments: Mapping[str, Conformed]) -> dict[str, Conformed]:
    """The arguments in declared order, made to fit their declared types."""
    parameters = zip(operation.signature.parameters, operation.conformers, strict=True)
    return {parameter.name: conform(arguments[parameter.name]) for parameter, conform in parameters}


def _applied(
    operation: Operation, arguments: Mapping[str, Conformed], host: _HostWithoutFile, settling: bool = False
) -> RuleCall | None:
    given = tuple(arguments[parameter.name] for parameter in operation.signature.parameters)
    call = RuleCall(operation.signature, given, None, host, settling)
    try:
        operation.rule(call, *conformed(operation, arguments).values())
    except TooComplex:
        return None
    return call


class _HostWithoutFile(NamedTuple):
    """The host of a call that stands alone, and so finds no fragment, submodel or resource."""

    facts: Facts
    dialect: Dialect
    sees_symbols: bool = False
    explain: bool = False
    body_macs: Dim = UNKNOWN

    def is_symbolic(self, extent: Dim) -> bool:
        return self.sees_symbols and isinstance(extent, Poly)

    def fragment(self, name: str) -> Signature | None:
        return None

    def call_fragment(self, name: str, arguments: Mapping[str, Value]) -> dict[str, Value]:
        return {}

    def submodel(self, label: str, inputs: tuple[Tensor, ...]) -> tuple[Tensor, ...] | None:
        return None

    def resource(self, label: str, key: str) -> Value:
        return UNKNOWN
