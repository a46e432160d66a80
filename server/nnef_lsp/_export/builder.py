"""Collects the flat statements of the exported graph.

A call made here has the standard's meaning. Where the target would refuse or misread it, its rewrite runs in its place
and makes calls of its own.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from enum import IntEnum
from typing import Any, NamedTuple, Protocol, cast

from nnef_lsp._dims import UNKNOWN, Dim, Facts, Poly
from nnef_lsp._export.refusal import Refused
from nnef_lsp._ir.graph import LITERAL, TensorRef
from nnef_lsp._ops.dialect import KHRONOS
from nnef_lsp._ops.effect import Host
from nnef_lsp._ops.registry import apply, lookup
from nnef_lsp._ops.values import Tensor, Value
from nnef_lsp._syntax.tree import Group, Type
from nnef_lsp._targets.obstacles import obstacle_of, shape_of

Rewrite = Callable[..., Value]
"""Takes the builder and then the arguments by name. One that serves several operations takes `operation` between."""


class Doubt(IntEnum):
    """For which extents of a tensor the target may have other formulas than ours."""

    NONE = 0
    FORMULAS = 1
    NUMBERS_TOO = 2


class Line(NamedTuple):
    result: Value
    """A `TensorRef`, an array of them, or a `Group` for several results."""
    operation: str
    generic: str | None
    arguments: Mapping[str, Value]


class Rewrites(dict[str, Rewrite]):
    def of(self, *operations: str) -> Callable[[Rewrite], Rewrite]:
        def register(rewrite: Rewrite) -> Rewrite:
            for operation in operations:
                self[operation] = rewrite if len(operations) == 1 else _told_of(operation, rewrite)
            return rewrite

        return register


def _told_of(operation: str, rewrite: Rewrite) -> Rewrite:
    return lambda builder, **arguments: rewrite(builder, operation, **arguments)


class Target(Protocol):
    name: str
    rewrites: Mapping[str, Rewrite]

    def needs_care(self, graph: GraphBuilder, operation: str, arguments: Mapping[str, Value]) -> bool:
        """Whether the rewrite has to run though `check --target` finds nothing."""

    def doubt(self, graph: GraphBuilder, line: Line) -> Doubt: ...


class GraphBuilder:
    def __init__(self, target: Target, facts: Facts) -> None:
        self.target = target
        self.facts = facts
        self.lines: list[Line] = []
        self.generic: str | None = None
        """The type argument of the call that is being rewritten."""
        self.doubts: dict[TensorRef, Doubt] = {}
        self.dialect = KHRONOS
        self.explain = False

    def call(self, operation: str, *tensors: Value, generic: str | None = None, **attributes: Value) -> Any:
        arguments = with_defaults(operation, tensors, attributes)
        if not self.has_to_rewrite(operation, arguments):
            return self.write(operation, generic=generic, **arguments)
        if operation not in self.target.rewrites:
            obstacle = obstacle_of(self.target.name, operation, arguments)
            raise Refused(f"{obstacle and obstacle.message}, and nothing else there does the same")
        self.generic = generic
        return self.target.rewrites[operation](self, **arguments)

    def has_to_rewrite(self, operation: str, arguments: Mapping[str, Value]) -> bool:
        obstacle = obstacle_of(self.target.name, operation, arguments)
        return (obstacle is not None and obstacle.effect != "minor") or self.target.needs_care(
            self, operation, arguments
        )

    def write(self, operation: str, *tensors: Value, generic: str | None = None, **attributes: Value) -> Any:
        """A call that the target reads as the standard does."""
        arguments = with_defaults(operation, tensors, attributes)
        return self.add_line(self.infer(operation, arguments, generic), operation, arguments, generic)

    def write_as(self, like: Value, operation: str, **arguments: Value) -> Any:
        """A call in the target's own terms, whose result is known to be `like`."""
        return self.add_line(like, operation, arguments, None)

    def add_line(self, inferred: Value, operation: str, arguments: Mapping[str, Value], generic: str | None) -> Any:
        result = map_items(inferred, TensorRef)
        self.lines.append(Line(result, operation, generic, arguments))
        if doubt := self.target.doubt(self, self.lines[-1]):
            self.doubts.update(dict.fromkeys(flattened(result), doubt))
        return result

    def infer(self, operation: str, arguments: Mapping[str, Value], generic: str | None = None) -> Any:
        """What the standard says of the results. `arguments` has every parameter."""
        found = lookup(operation, "khronos")
        assert found is not None
        parameters = found.signature.parameters
        values = tuple(_as_value(arguments[parameter.name], parameter.type) for parameter in parameters)
        if found.signature.generic and generic is None:
            generic = found.signature.default_type or _first_type(values[operation == "select" :])
        # Standard rules ask their host only for the facts, the dialect and whether to explain.
        effect = apply(found, values, generic, cast(Host, self))
        for fault in effect.faults:
            if (fault.severity or fault.code.severity) == "error":
                names = (subject.parameter for subject in fault.subjects)
                reason = fault.message
                for position, name in enumerate(names):
                    reason = reason.replace(f"{{{position}}}", name)
                raise Refused(f"the standard's `{operation}` does not allow this: {reason}")
        if effect.result is UNKNOWN:
            raise Refused(f"the count of tensors that `{operation}` gives depends on a symbol; bind it with `--set`")
        return effect.result

    def simplify(self, dim: Dim) -> Any:
        return self.facts.simplify(dim) if isinstance(dim, Poly) else dim

    def constant(self, shape: Iterable[Dim], values: Iterable[Value], type: str = "scalar") -> Any:
        return self.call("constant", shape=tuple(shape), value=tuple(values), generic=type)

    def reshape(self, tensor: Value, shape: Iterable[Dim]) -> Any:
        shape = tuple(shape)
        return tensor if shape == shape_of(tensor) else self.call("reshape", tensor, shape=shape)

    def transpose(self, tensor: Value, axes: Iterable[int]) -> Any:
        axes = tuple(axes)
        return tensor if list(axes) == sorted(axes) else self.call("transpose", tensor, axes=axes)

    def cut(self, tensor: Value, axis: int, begin: Dim, end: Dim) -> Any:
        """Bounds that are in range, and not empty."""
        return self.call("slice", tensor, axes=(axis,), begin=(begin,), end=(end,))

    def add_bias(self, tensor: Value, bias: Value) -> Any:
        return tensor if bias == 0 else self.call("add", tensor, bias)


def with_defaults(operation: str, tensors: tuple[Value, ...], attributes: Mapping[str, Value]) -> dict[str, Value]:
    if operation == LITERAL:
        return dict(attributes)
    found = lookup(operation, "khronos")
    assert found is not None, operation
    parameters = found.signature.parameters
    given = {parameter.name: tensor for parameter, tensor in zip(parameters, tensors, strict=False)} | dict(attributes)
    return {parameter.name: given.get(parameter.name, parameter.default) for parameter in parameters}


def map_items(value: Value, change: Callable[[Any], Value]) -> Value:
    """Through arrays and tuples, which stay what they are."""
    if isinstance(value, tuple):
        return type(value)([map_items(item, change) for item in value])
    return change(value)


def flattened(value: Value) -> list[Value]:
    return [each for item in value for each in flattened(item)] if isinstance(value, tuple) else [value]


def pairs(amounts: Iterable[tuple[Dim, Dim]]) -> tuple[Group, ...]:
    return tuple(map(Group, amounts))


def type_of(value: Value) -> str:
    """Of a tensor, or of a number or flag that stands for one."""
    if isinstance(value, TensorRef):
        return value.inferred.type or "scalar"
    return {bool: "logical", float: "scalar", str: "string"}.get(type(value), "integer")


def _as_value(value: Value, declared: Type) -> Value:
    if declared.kind == "tensor":
        return value.inferred if isinstance(value, TensorRef) else Tensor(type_of(value), ())
    if declared.kind == "array" and declared.items[0].kind == "tensor":
        return tuple(_as_value(item, declared.items[0]) for item in value)
    return value


def _first_type(values: tuple[Value, ...]) -> str | None:
    return next((each.type for each in flattened(values) if isinstance(each, Tensor)), None)
