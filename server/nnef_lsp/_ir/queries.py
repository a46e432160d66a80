"""Questions about how the steps of a lowered graph depend on one another."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from nnef_lsp._dims import checkpoint
from nnef_lsp._ir.graph import LITERAL, LoweredGraph, Step, TensorRef, Weight
from nnef_lsp._ops.dialect import Dialect
from nnef_lsp._ops.values import Tensor


def steps_with_loops(steps: Iterable[Step]) -> list[Step]:
    """Each step, followed by those of its loop."""
    found = []
    for step in steps:
        found.append(step)
        if step.body and step.is_loop:
            found += steps_with_loops(step.body.steps)
    return found


def steps_at_any_depth(steps: Iterable[Step]) -> Iterator[Step]:
    """Each step, followed by those of its loop or submodel."""
    for step in steps:
        yield step
        if step.body:
            yield from steps_at_any_depth(step.body.steps)


def distinct_weights(steps: Iterable[Step], dialect: Dialect) -> Iterable[tuple[Step, Weight]]:
    """The weights of some steps and of their loops. Variables with one label share their data, so the first counts."""
    found: dict[str, tuple[Step, Weight]] = {}
    for step in steps_with_loops(steps):
        for weight in step.weights:
            found.setdefault(dialect.label_key(weight.label), (step, weight))
    return found.values()


def last_uses(lowered: LoweredGraph) -> dict[TensorRef, int]:
    """For each tensor, the position of the last step that needs it. An output is needed past the last step."""
    last: dict[TensorRef, int] = {}
    for position, step in enumerate(lowered.steps):
        for tensor in step.operands:
            last[tensor] = position
        for tensor in step.results:
            last[tensor] = position
    last.update(dict.fromkeys(lowered.outputs.values(), len(lowered.steps)))
    return last


def needed_for(
    tensors: Iterable[TensorRef], steps: Sequence[Step], is_given: Callable[[Step], bool] = lambda step: False
) -> list[Step]:
    """The steps that some tensors are computed from, in order. A step that `is_given` needs no operands."""
    wanted, found = set(tensors), []
    for step in reversed(steps):
        if not wanted.isdisjoint(step.results):
            found.append(step)
            if not is_given(step):
                wanted.update(step.operands)
    return found[::-1]


class KnownAhead(NamedTuple):
    """The tensors that a runtime can work out before it gets any data."""

    constants: set[TensorRef]
    """Those that are computed from weights and literals alone."""
    extents: set[TensorRef]
    """Arithmetic on extents: shapes, symbols, and the few whole numbers and flags that are computed from them."""


def known_ahead(lowered: LoweredGraph, outside: KnownAhead | None = None) -> KnownAhead:
    """For the body of a loop, `outside` is what is known in the graph around it."""
    constants = {inner for inner, outer in lowered.invariants.items() if outside and outer in outside.constants}
    extents: set[TensorRef] = set()
    states = {step.operands[0] for step in lowered.steps if step.traits.updates_variable and step.operands}
    for step in lowered.steps:
        checkpoint()
        traits = step.traits
        if traits.is_variable:
            constants.update(result for result in step.results if result not in states)
        elif not _is_function_of_operands(step):
            continue
        elif constants.issuperset(step.operands) and (traits.rearranges or not _depends_on_sizes(step, constants)):
            constants.update(step.results)
        elif traits.reads_only_shape or _is_extent_arithmetic(step, constants, extents):
            extents.update(step.results)
    return KnownAhead(constants, extents)


def _is_function_of_operands(step: Step) -> bool:
    traits = step.traits
    return not (step.failure or step.lacks_operand or step.body or step.is_custom or traits.is_input or traits.varies)


def _depends_on_sizes(step: Step, constants: set[TensorRef]) -> bool:
    """Whether its attributes follow the sizes of the inputs, as those of a mask do."""
    return step.reads_symbol or not constants.issuperset(step.attribute_sources)


def _is_extent_arithmetic(step: Step, constants: set[TensorRef], extents: set[TensorRef]) -> bool:
    if step.traits.shape_depends_on_values or (extents.isdisjoint(step.operands) and step.operation != LITERAL):
        return False
    return all(operand in extents or operand in constants for operand in step.operands) and all(
        may_hold_extents(result.inferred) for result in step.results
    )


def may_hold_extents(tensor: Tensor) -> bool:
    """Whether it is a list of whole numbers or flags, or a single one at any rank, such as `[[[4 * S]]]`."""
    shape = tensor.shape
    return tensor.type != "scalar" and shape is not None and (len(shape) <= 1 or all(each == 1 for each in shape))
