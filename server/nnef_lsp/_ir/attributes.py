"""What a step's attributes come to, once the conventions of its dialect are settled."""

from __future__ import annotations

from typing import cast

from nnef_lsp._dims import Facts, Poly, Unknown
from nnef_lsp._ir.graph import Argument, Arguments, Step, TensorRef, argument_type
from nnef_lsp._ops.axes.links import AxisMap
from nnef_lsp._ops.nested import with_tensors
from nnef_lsp._ops.registry import Operation
from nnef_lsp._ops.settling import axis_map, settled_arguments
from nnef_lsp._ops.values import Tensor, Value
from nnef_lsp._syntax.tree import Type, contains


def settled(step: Step, facts: Facts) -> Arguments:
    """Its arguments with padding made explicit, bounds in range, and all else that `settled_arguments` lists."""
    if step.shipped is None or step.failure:
        return step.arguments
    values = rule_values(step.shipped, step.arguments)
    found = settled_arguments(step.shipped, values, facts)
    # Only attributes are settled, so what differs holds no tensor.
    changed = {name: cast(Argument, value) for name, value in found.items() if value is not values[name]}
    return {**step.arguments, **changed}


def axis_map_of(step: Step, facts: Facts, result: int = 0) -> AxisMap | None:
    """Which positions of its operands each position of a result depends on. None if that is unknown."""
    if step.shipped is None or step.failure:
        return None
    values = rule_values(step.shipped, step.arguments)
    for name, value in values.items():
        # A number or a formula that stands for a tensor may be a position, such as the start of a slice.
        if isinstance(value, Tensor) and (type(given := step.arguments[name]) is int or isinstance(given, Poly)):
            values[name] = Tensor(value.type, (), items=(given,))
    return axis_map(step.shipped, values, facts, step.results[result].inferred.shape, result)


def rule_values(operation: Operation, arguments: Arguments) -> dict[str, Value | None]:
    """The arguments with each `TensorRef` replaced by its inferred `Tensor`, as a rule takes them.

    A number or flag that stands for a tensor becomes a `Tensor` without axes.
    """
    parameters = operation.signature.parameters
    given = [(each, arguments[each.name]) for each in parameters]
    return {each.name: None if value is None else _as_value(value, each.type) for each, value in given}


def _as_value(argument: Argument, declared: Type) -> Value:
    if declared.kind == "tensor" and not isinstance(argument, TensorRef | Unknown):
        return Tensor(argument_type(argument), ())
    if declared.kind == "array" and isinstance(argument, tuple) and contains(declared, "tensor"):
        return tuple([_as_value(item, declared.items[0]) for item in argument])
    return with_tensors(argument, TensorRef, lambda tensor: tensor.inferred)
