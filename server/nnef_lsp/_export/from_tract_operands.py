"""Spells out the conversions that tract makes of operands of different types, as in `mul(integers, 0.5)`."""

from __future__ import annotations

import numpy as np

from nnef_lsp._export.builder import GraphBuilder
from nnef_lsp._export.from_tract import from_tract
from nnef_lsp._ir.graph import Argument, Arguments, Step, TensorRef, argument_shape, argument_type
from nnef_lsp._ops.element_types import LITERAL_TYPES, ElementType
from nnef_lsp._ops.promotion import typed_operand, working_type
from nnef_lsp._ops.values import Tensor
from nnef_lsp._runtime.elements import converted, literal, numpy_type


def with_promoted_operands(graph: GraphBuilder, step: Step, arguments: Arguments) -> Arguments:
    """The export's `arguments` for a step of the source, with each operand in the type in which the step works.

    A step that works on floats needs nothing, because the standard makes scalars of all operands anyway.
    """
    if step.shipped is None or (step.traits.family != "elementwise" and not step.traits.promotion.order):
        return arguments
    # The condition of a `select` keeps its own type.
    operands = {
        each.name: _as_tensor(step.arguments[each.name], arguments[each.name])
        for each in step.shipped.signature.parameters
        if each.type.kind == "tensor" and each.name != "condition"
    }
    if len(operands) < 2:
        return arguments
    working = working_type([typed_operand(operand) for operand in operands.values()], step.traits.promotion)
    if working is None or working.kind not in ("integer", "logical"):
        return arguments
    changed = {name: _converted(graph, arguments[name], operand, working) for name, operand in operands.items()}
    return {**arguments, **changed}


def _as_tensor(source: Argument | None, exported: Argument | None) -> Tensor:
    """What is known of an operand of the source. In the export, a plain value has its symbols bound."""
    if isinstance(source, TensorRef):
        return source.inferred
    kind = argument_type(exported)
    return Tensor(kind, (), LITERAL_TYPES[kind], (exported,) if isinstance(exported, int | float) else None)


def _converted(graph: GraphBuilder, value: Argument | None, source: Tensor, working: ElementType) -> Argument | None:
    own, wanted = numpy_type(source.dtype), numpy_type(working)
    if own is None or wanted is None or np.can_cast(own, wanted):
        return value
    numbers = tuple(item for item in source.items or () if isinstance(item, int | float))
    if numbers != source.items:
        result = Tensor(working.kind, source.shape, working)
        return from_tract(graph, "tract_core_cast", {"input": value, "to": working.name}, result)
    items: list[Argument] = converted(literal(numbers), wanted).tolist()
    if tuple(items) == numbers and source.type == working.kind:
        return value
    return graph.constant(argument_shape(value), items, working.kind) if isinstance(value, TensorRef) else items[0]
