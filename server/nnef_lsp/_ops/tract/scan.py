"""`tract_core_scan`: a loop whose body is a fragment, wired up by strings."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from nnef_lsp._codes.shapes import RANK_MISMATCH, SHAPE_MISMATCH
from nnef_lsp._codes.tract import IGNORED_BY_TRACT, INVALID_SCAN, MIXED_ELEMENT_TYPES
from nnef_lsp._dims import UNKNOWN, Dim, ceil_div, equal
from nnef_lsp._ops.axes.call import CannotMap, SettledCall
from nnef_lsp._ops.axes.links import AxisMap, Reach, Running
from nnef_lsp._ops.checks import check_axis, listed, quoted, simpler, text
from nnef_lsp._ops.context import RuleCall, tract_rule
from nnef_lsp._ops.effect import Conversion, Fault, Place, Side
from nnef_lsp._ops.element_types import ElementType
from nnef_lsp._ops.signature import Signature
from nnef_lsp._ops.tract.element_types import like
from nnef_lsp._ops.tract.operands import extent_of, with_extent
from nnef_lsp._ops.traits import Traits
from nnef_lsp._ops.values import UNKNOWN_TENSOR, Conformed, Tensor, Value


def mangled(written: str) -> str:
    """The identifier that tract's writer makes of a name."""
    start = "" if written[:1].isalpha() or written[:1] == "_" else "_"
    return start + "".join(character if character.isalnum() else "_" for character in written)


def scan_name(written: str, names: Iterable[str]) -> str | None:
    """The parameter or result of a body that a string of a `scan` stands for."""
    candidates = set(names)
    return next((name for name in (written, mangled(written)) if name in candidates), None)


class _Feed(NamedTuple):
    """An entry of `scan`, `full` or `state`: the tensor that feeds one parameter of the body."""

    place: Place
    parameter: str
    tensor: Tensor
    axis: Dim = UNKNOWN
    chunk: Dim = UNKNOWN
    next_value: str | None = None
    """For a state, the result of the body that replaces it after each turn."""


class _Output(NamedTuple):
    """An entry of `output`."""

    place: Place
    result: str | None
    kind: str | None
    axis: Dim
    chunk: Dim


def _field(entry: _Feed | _Output, position: int) -> Place:
    return Place(entry.place.parameter, (*entry.place.path, position))


def _scan_axes(call: SettledCall) -> AxisMap:
    """The most that any body could read along the scanned axes. What becomes of the other axes is up to the body."""
    outputs = _outputs(call.arguments["output"])
    if outputs is None or call.result_index >= len(outputs):
        raise CannotMap
    output, found = outputs[call.result_index], AxisMap()
    for place in call.operands():
        shape = call.shape(place)
        targets: list[int | None] = [None] * len(shape)
        reach: dict[int, Reach] = dict.fromkeys(range(len(shape)), "unknown")
        entry = call.array(place.parameter)[place.path[0]]
        if place.parameter == "scan" and isinstance(entry, tuple):
            axis, chunk = entry[2:]
            if isinstance(axis, int) and 0 <= axis < len(shape):
                targets[axis], reach[axis] = _along_turns(call, output, shape[axis], chunk)
        found |= call.link(place, targets, reach)
    return found


def _along_turns(call: SettledCall, output: _Output, extent: Dim, chunk: Conformed) -> tuple[int | None, Reach]:
    """The axis of an output that a scanned axis becomes, and how it is read."""
    if output.kind == "last":
        return None, "whole"
    if output.kind != "full" or not isinstance(output.axis, int) or not 0 <= output.axis < call.rank:
        return None, "unknown"
    if chunk not in (1, -1) or output.chunk != chunk or not call.equal(extent, call.result[output.axis]):
        return output.axis, "unknown"
    return output.axis, Running(backwards=chunk == -1) if call.array("state") else "same"


@tract_rule("tract_core_scan", traits=Traits("recurrence", _scan_axes, has_body=True))
def scan(
    call: RuleCall,
    body: str | None,
    scanned: tuple[tuple[str | None, Tensor, Dim, Dim], ...] | None,
    full: tuple[tuple[str | None, Tensor], ...] | None,
    state: tuple[tuple[str | None, Tensor, str | None], ...] | None,
    *rest: Value,
) -> list[Tensor] | None:
    call.macs = UNKNOWN
    outputs = _outputs(call.given("output"))
    unknown = None if outputs is None else [UNKNOWN_TENSOR] * len(outputs)
    signature = None if body is None else call.host.fragment(body)
    if body is not None and signature is None:
        call.report(Fault(INVALID_SCAN, f"the file has no fragment {quoted(body)}", Place("body")))
    if signature is None or outputs is None or scanned is None or full is None or state is None:
        return unknown
    feeds = [
        _Feed(Place("scan", (index,)), name, tensor, axis, chunk)
        for index, (name, tensor, axis, chunk) in enumerate(scanned)
        if name is not None
    ]
    feeds += [
        _Feed(Place("full", (index,)), name, tensor) for index, (name, tensor) in enumerate(full) if name is not None
    ]
    feeds += [
        _Feed(Place("state", (index,)), name, tensor, next_value=result)
        for index, (name, tensor, result) in enumerate(state)
        if name is not None
    ]
    if len(feeds) < len(scanned) + len(full) + len(state):
        return unknown
    bound = _bind(call, signature, feeds)
    arguments = {name: _argument(call, entry) for name, entry in bound.items()}
    turns = _turns(call, [entry for entry in bound.values() if entry.place.parameter == "scan"])
    if call.failed:
        return unknown
    returned = call.host.call_fragment(signature.name, arguments)
    call.macs = call.host.body_macs * turns if call.host.body_macs != 0 else 0
    results = {result.name: returned.get(result.name, UNKNOWN) for result in signature.results}
    _check_states(call, [entry for entry in bound.values() if entry.place.parameter == "state"], results)
    return [_output(call, entry, results, turns) for entry in outputs]


def _outputs(given: Conformed) -> list[_Output] | None:
    """Reads `output` as it was given, because older files leave the chunk out, which its declared type forbids."""
    if not isinstance(given, tuple):
        return None
    outputs = []
    for index, entry in enumerate(given):
        fields = entry if isinstance(entry, tuple) and len(entry) in (3, 4) else (None, None, UNKNOWN)
        result, kind = (field if isinstance(field, str) else None for field in fields[:2])
        axis, chunk = (field if isinstance(field, int) else UNKNOWN for field in (*fields, 1)[2:4])
        outputs.append(_Output(Place("output", (index,)), result, kind, axis, chunk))
    return outputs


def _bind(call: RuleCall, signature: Signature, entries: list[_Feed]) -> dict[str, _Feed]:
    """The entry of each parameter, in the order of the parameters."""
    names = [parameter.name for parameter in signature.parameters]
    named: dict[str, _Feed] = {}
    strays = []
    for entry in entries:
        if (name := scan_name(entry.parameter, names)) is None:
            strays.append(entry)
        else:
            named.setdefault(name, entry)
    missing = [name for name in names if name not in named]
    for entry in strays:
        message = f"`{signature.name}` has no parameter {quoted(entry.parameter)}"
        near = _nearest(entry.parameter, missing)
        help = f"did you mean {near}?" if near else ""
        code = INVALID_SCAN if missing else IGNORED_BY_TRACT
        call.report(Fault(code, message, _field(entry, 0), help=help, replacement=near))
    if missing and not strays:
        message = f"the parameter `{missing[0]}` of `{signature.name}` needs an entry in `scan`, `full` or `state`"
        call.report(Fault(INVALID_SCAN, message, Place("body")))
    return {name: named[name] for name in names if name in named}


def _nearest(written: str, names: Iterable[str]) -> str | None:
    from difflib import get_close_matches

    near = get_close_matches(written[:200], [name for name in names if name.isidentifier()], n=1)
    return f'"{near[0]}"' if near else None


def _argument(call: RuleCall, entry: _Feed) -> Tensor:
    tensor, axis, chunk = entry.tensor, entry.axis, entry.chunk
    if entry.place.parameter != "scan":
        return tensor if entry.place.parameter == "full" else like(tensor, tensor.shape)
    along = check_axis(
        call, _field(entry, 2), axis, None if tensor.shape is None else len(tensor.shape), _field(entry, 1)
    )
    if chunk == 0:
        call.report(Fault(INVALID_SCAN, "a chunk cannot be 0", _field(entry, 3)))
    return like(tensor, with_extent(tensor.shape, along, abs(chunk) if isinstance(chunk, int) else UNKNOWN))


def _turns(call: RuleCall, scanned: list[_Feed]) -> Dim:
    if not scanned and not call.failed:
        call.report(Fault(INVALID_SCAN, "`scan` needs an entry, whose length sets the number of turns", Place("scan")))
    turns: Dim = UNKNOWN
    first = None
    for entry in scanned:
        tensor, axis, chunk = entry.tensor, entry.axis, entry.chunk
        if call.failed or not isinstance(axis, int) or not isinstance(chunk, int):
            continue
        side = Side(_field(entry, 1), axis, extent_of(tensor.shape, axis))
        count = ceil_div(side.extent, abs(chunk))
        if first is not None and call.doubts(condition := equal(turns, count)):
            message = f"`{{0}}` lasts for {text(turns)} turns, but `{{1}}` for {text(count)}"
            fault = Fault(SHAPE_MISMATCH, message, side.tensor, (first.tensor, side.tensor), (first, side))
            call.demand(condition, fault, "fit", (turns, count))
        first = side if turns is UNKNOWN else first
        turns = simpler(turns, count)
    return turns


def _result(call: RuleCall, place: Place, written: str | None, results: dict[str, Value]) -> Tensor:
    if written is None:
        return UNKNOWN_TENSOR
    if (name := scan_name(written, results)) is None:
        near = _nearest(written, results)
        help = f"did you mean {near}?" if near else ""
        call.report(
            Fault(INVALID_SCAN, f"the body has no result {quoted(written)}", place, help=help, replacement=near)
        )
        return UNKNOWN_TENSOR
    value = results[name]
    return value if isinstance(value, Tensor) else UNKNOWN_TENSOR


def _check_state_type(call: RuleCall, entry: _Feed, after: ElementType | None) -> None:
    before, place = entry.tensor.dtype, _field(entry, 1)
    if before and after and before != after and not (before.is_quantised and after.is_quantised):
        following = quoted(entry.next_value or "")
        message = f"a state keeps its element type, but `{{0}}` is `{before}` and {following} is `{after}`"
        fault = Fault(MIXED_ELEMENT_TYPES, message, place, (place,), help="convert one of them with `tract_core_cast`")
        call.report(fault._replace(typed=((place, before),), conversions=(Conversion(after, (place,)),)))


def _check_states(call: RuleCall, states: list[_Feed], results: dict[str, Value]) -> None:
    for entry in states:
        written = entry.next_value
        result = _result(call, _field(entry, 2), written, results)
        before, after = entry.tensor.shape, result.shape
        _check_state_type(call, entry, result.dtype)
        if written is None or before is None or after is None:
            continue
        place = _field(entry, 1)
        message = f"a state keeps its shape, but `{{0}}` is {listed(before)} and {quoted(written)} is {listed(after)}"
        if len(before) != len(after):
            call.report(Fault(RANK_MISMATCH, message, place, (place,)))
        for axis, (old, new) in enumerate(zip(before, after, strict=False)):
            if not call.failed and call.doubts(condition := equal(old, new)):
                fault = Fault(SHAPE_MISMATCH, message, place, (place,), (Side(place, axis, old),))
                call.demand(condition, fault, "proof", (old, new))
    fed = [scan_name(entry.next_value or "", results) for entry in states]
    in_order = [name for name in results if name in fed]
    if not call.failed and len(in_order) == len(fed) and in_order != fed:
        message = "tract pairs states with results by their order in the body's header, which differs from these names"
        help = "declare the results in the order of the parameters that they feed"
        call.report(Fault(IGNORED_BY_TRACT, message, Place("state"), help=help))


def _output(call: RuleCall, entry: _Output, results: dict[str, Value], turns: Dim) -> Tensor:
    written, kind, axis = entry.result, entry.kind, entry.axis
    result = _result(call, _field(entry, 0), written, results)
    if kind == "last":
        return like(result, result.shape)
    if kind != "full":
        if kind is not None:
            call.report(Fault(INVALID_SCAN, f"an output is 'full' or 'last', not {quoted(kind)}", _field(entry, 1)))
        return like(result, None)
    along = check_axis(call, _field(entry, 2), axis, None if result.shape is None else len(result.shape), None)
    return like(result, with_extent(result.shape, along, extent_of(result.shape, along) * turns))
