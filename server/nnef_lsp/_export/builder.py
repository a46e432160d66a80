"""Collects the steps of the exported graph.

A call made here has the standard's meaning. Where the target would refuse or misread it, its rewrite runs in its place
and makes calls of its own. Every tensor here is the builder's own, and none belongs to the source's lowered graph.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TypeAlias, cast

from nnef_lsp._dims import UNKNOWN, Dim, Facts, Poly, Unknown
from nnef_lsp._export.refusal import Refused
from nnef_lsp._export.target import Doubt, ExportTarget, Rewrite
from nnef_lsp._ir.attributes import rule_values
from nnef_lsp._ir.graph import LITERAL, Argument, Arguments, Step, TensorRef, argument_shape
from nnef_lsp._ops.dialect import KHRONOS
from nnef_lsp._ops.effect import Host
from nnef_lsp._ops.nested import tensors_in, with_tensors
from nnef_lsp._ops.registry import Operation, apply, lookup, operations_of
from nnef_lsp._ops.settling import settled_arguments
from nnef_lsp._ops.traits import Family
from nnef_lsp._ops.values import Conformed, Item, Shape, Tensor, Value
from nnef_lsp._syntax.tree import Group, contains
from nnef_lsp._targets.obstacles import obstacle_of
from nnef_lsp._wording import GIVE_A_SIZE

TensorLike: TypeAlias = TensorRef | Item
"""What a tensor parameter holds: a tensor, or a number or flag that stands for one."""


class Rewrites(dict[str, Rewrite]):
    """Rewrites by the name of their operation."""

    def of(self, *operations: str) -> Callable[[Rewrite], Rewrite]:
        """A decorator that registers a rewrite."""

        def register(rewrite: Rewrite) -> Rewrite:
            for operation in operations:
                self[operation] = rewrite if len(operations) == 1 else _with_operation_name(operation, rewrite)
            return rewrite

        return register


def _with_operation_name(operation: str, rewrite: Rewrite) -> Rewrite:
    return lambda builder, **arguments: rewrite(builder, operation, **arguments)


class GraphBuilder:
    """Makes steps for one target. A call gives a tensor, or an array or `Group` of them if its operation does."""

    def __init__(self, target: ExportTarget, facts: Facts) -> None:
        self.target = target
        self.facts = facts
        self.steps: list[Step] = []
        self.statement = 0
        """The index of the source's statement that new steps come from."""
        self.generic: str | None = None
        """The type argument of the call that is being rewritten."""
        self.doubts: dict[TensorRef, Doubt] = {}
        self.approximations: set[str] = set()
        """A sentence for each operation that was written as a formula which only comes close to it."""
        self.dialect = KHRONOS
        self.explain = False

    def call(
        self, operation: str, *tensors: Argument, generic: str | None = None, **attributes: Argument | None
    ) -> Argument:
        return self.call_with(operation, _by_name(operation, tensors, attributes), generic)

    def call_with(self, operation: str, given: Arguments, generic: str | None = None) -> Argument:
        """Like `call`, for arguments that are in a mapping."""
        arguments = _with_defaults(standard(operation), given)
        if not self.has_to_rewrite(operation, arguments):
            return self.write_with(operation, arguments, generic)
        if operation not in self.target.rewrites:
            obstacle = obstacle_of(self.target.name, operation, arguments)
            raise Refused(f"{obstacle and obstacle.message}, and nothing else there does the same")
        self.generic = generic
        return self.target.rewrites[operation](self, **arguments)

    def has_to_rewrite(self, operation: str, arguments: Arguments) -> bool:
        obstacle = obstacle_of(self.target.name, operation, arguments)
        is_obstructed = obstacle is not None and obstacle.effect != "minor"
        return is_obstructed or self.target.rewrites_without_obstacle(operation, arguments, self.doubts)

    def write(
        self, operation: str, *tensors: Argument, generic: str | None = None, **attributes: Argument | None
    ) -> Argument:
        """A call that the target reads as the standard does."""
        return self.write_with(operation, _by_name(operation, tensors, attributes), generic)

    def write_with(self, operation: str, given: Arguments, generic: str | None = None) -> Argument:
        """Like `write`, for arguments that are in a mapping."""
        shipped = standard(operation)
        arguments = _with_defaults(shipped, given)
        result = with_tensors(self._inferred(shipped, arguments, generic), Tensor, TensorRef)
        self.add_step(operation, shipped, arguments, tensors_in([result], TensorRef), generic)
        return result

    def write_as(self, like: Tensor, operation: str, **given: Argument) -> TensorRef:
        """A call in the target's own terms, whose result is known to be `like`."""
        shipped, result = lookup(operation, self.target.dialect.name), TensorRef(like)
        assert shipped or operation == LITERAL, operation
        self.add_step(operation, shipped, _with_defaults(shipped, given) if shipped else given, [result])
        return result

    def add_step(
        self,
        operation: str,
        shipped: Operation | None,
        arguments: Arguments,
        results: Iterable[TensorRef],
        generic: str | None = None,
    ) -> None:
        operands = tuple(tensors_in(arguments.values(), TensorRef))
        step = Step(operation, shipped, arguments, operands, tuple(results), self.statement, generic)
        self.steps.append(step)
        if doubt := self.target.doubt(step, self.doubts):
            self.doubts.update(dict.fromkeys(step.results, doubt))

    def infer(self, operation: str, given: Arguments) -> Tensor:
        """What the standard says of the result of an operation that has one. Nothing is written."""
        shipped = standard(operation)
        [result] = tensors_in([self._inferred(shipped, _with_defaults(shipped, given), None)], Tensor)
        return result

    def _inferred(self, operation: Operation, arguments: Arguments, generic: str | None) -> Value:
        signature, values = operation.signature, rule_values(operation, arguments)
        if signature.generic and generic is None:
            deciding = [values[each.name] for each in signature.parameters if contains(each.type, "?")]
            generic = signature.default_type or next((each.type for each in tensors_in(deciding, Tensor)), None)
        # Standard rules ask their host only for the facts, the dialect and whether to explain.
        effect = apply(operation, tuple(values.values()), generic, cast(Host, self))
        for fault in effect.faults:
            if fault.is_error:
                raise Refused(f"the standard's `{operation.name}` does not allow this: {fault.message_with_parameters}")
        if effect.result is UNKNOWN:
            raise Refused(f"the count of tensors that `{operation.name}` gives depends on a symbol; {GIVE_A_SIZE}")
        return effect.result

    def settled(self, operation: str, given: Arguments, parameter: str) -> Shape:
        """The numbers in an attribute of a standard call once its conventions are settled, with pairs taken apart."""
        shipped = standard(operation)
        arguments = settled_arguments(shipped, rule_values(shipped, _with_defaults(shipped, given)), self.facts)
        return tuple(map(self.simplify, _numbers_in(arguments[parameter])))

    def simplify(self, dim: Dim) -> Dim:
        return self.facts.simplify(dim) if isinstance(dim, Poly) else dim

    def constant(self, shape: Iterable[Dim], values: Iterable[Argument], type: str = "scalar") -> Argument:
        return self.call("constant", shape=tuple(shape), value=tuple(values), generic=type)

    def reshape(self, tensor: Argument, shape: Iterable[Dim]) -> Argument:
        shape = tuple(shape)
        return tensor if shape == argument_shape(tensor) else self.call("reshape", tensor, shape=shape)

    def transpose(self, tensor: Argument, axes: Iterable[int]) -> Argument:
        axes = tuple(axes)
        return tensor if list(axes) == sorted(axes) else self.call("transpose", tensor, axes=axes)

    def cut(self, tensor: Argument, axis: int, begin: Dim, end: Dim) -> Argument:
        """A slice of one axis. The bounds have to be in range, and the slice must not be empty."""
        return self.call("slice", tensor, axes=(axis,), begin=(begin,), end=(end,))

    def add_bias(self, tensor: Argument, bias: Argument) -> Argument:
        return tensor if bias == 0 else self.call("add", tensor, bias)

    def bias_as_row(self, bias: Argument) -> Argument:
        """The bias of a layer with the shape [1, channels], or as a scalar if it has one item."""
        channels = [extent for extent in argument_shape(bias) if extent != 1]
        return self.reshape(bias, [1, *channels] if channels else [])


def standard(name: str) -> Operation:
    """An operation that the standard is known to have."""
    operation = lookup(name, KHRONOS.name)
    assert operation is not None, name
    return operation


def standard_family(*families: Family) -> list[str]:
    """The names of the standard's operations in some families."""
    return [each.name for each in operations_of(KHRONOS.name) if each.traits.family in families]


def pairs(amounts: Iterable[tuple[Dim, Dim]]) -> tuple[Group, ...]:
    return tuple(map(Group, amounts))


def _by_name(operation: str, tensors: tuple[Argument, ...], attributes: Arguments) -> Arguments:
    names = (parameter.name for parameter in standard(operation).signature.parameters)
    return {**dict(zip(names, tensors, strict=False)), **attributes}


def _with_defaults(operation: Operation, given: Arguments) -> Arguments:
    # A default is a literal, and so holds no tensor.
    parameters = operation.signature.parameters
    return {each.name: given.get(each.name, cast("Argument | None", each.default)) for each in parameters}


def _numbers_in(attribute: Conformed) -> list[Dim]:
    if isinstance(attribute, tuple):
        return [number for item in attribute for number in _numbers_in(item)]
    return [attribute if isinstance(attribute, int | Poly | Unknown) else UNKNOWN]
