"""A call's arguments with the conventions of its dialect settled, and the axis maps that are built on them.

The operation's own rule does the arithmetic: it passes what each convention comes to to `RuleCall.settle`.
"""

from __future__ import annotations

from collections.abc import Mapping

from nnef_lsp._dims import UNKNOWN, Facts, TooComplex
from nnef_lsp._ops.axes.call import CannotMap, SettledCall
from nnef_lsp._ops.axes.links import AxisMap
from nnef_lsp._ops.lone_calls import conformed, settling_call
from nnef_lsp._ops.registry import Operation
from nnef_lsp._ops.values import Conformed, Shape


def settled_arguments(operation: Operation, arguments: Mapping[str, Conformed], facts: Facts) -> dict[str, Conformed]:
    """The arguments of the same call, with nothing left to a convention. Each tensor is a `Tensor`, and stays as it is.

    - A window's `padding`, `stride` and `dilation`, and a transpose's `axes`, have an item for each axis. The padding
      of a reverse operation ends with a negative amount if its last window stops short of the result's end.
    - `groups` is the number of groups, never 0.
    - A slice has a `stride` for each of its axes, and `begin` and `end` lie within the axis. The standard's `end` still
      counts from the end if the slice goes backwards and may take the first item, since no position lies before that.
    - A reshape has no 0 or -1 in `shape` and `axis_count`, except where that stands for an extent of 0.
    - What tract ignores has the value without effect: a pool's window on axes 0 and 1, a deconv's `output_shape`.

    An argument stays as it was given if its value depends on something unknown, or if the call has an error. Formulas
    hold at the sizes that meet the call's demands.
    """
    settled = dict(arguments)
    for group in _settle(operation, arguments, facts) or ():
        if all(map(_is_known, group.values())):
            settled.update(group)
    return settled


def axis_map(
    operation: Operation, arguments: Mapping[str, Conformed], facts: Facts, result: Shape | None, result_index: int = 0
) -> AxisMap | None:
    """What one result of a call depends on, given its shape and its position among the results. None if unknown."""
    mapper, groups = operation.traits.axes, _settle(operation, arguments, facts)
    if mapper is None or groups is None or result is None:
        return None
    settled = conformed(operation, arguments)
    for group in groups:
        settled.update(group)
    try:
        return mapper(SettledCall(settled, facts, result, result_index))
    except (CannotMap, TooComplex):
        return None


def _settle(
    operation: Operation, arguments: Mapping[str, Conformed], facts: Facts
) -> list[dict[str, Conformed]] | None:
    """The groups of arguments that the rule settles together. None for a call with an error."""
    if operation.traits.has_body:
        return []
    call = settling_call(operation, arguments, facts)
    return None if call is None or call.failed else list(call.settled)


def _is_known(value: Conformed) -> bool:
    return all(map(_is_known, value)) if isinstance(value, tuple) else value is not UNKNOWN and value is not None
