"""tract's `scan` as one copy of its body for each turn."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from nnef_lsp._export.builder import GraphBuilder
from nnef_lsp._export.refusal import Refused
from nnef_lsp._ir.graph import Argument, Arguments, LoweredGraph, argument_shape
from nnef_lsp._ops.tract.scan import scan_name

MOST_STEPS = 200_000
_ONLY_WHOLE_CHUNKS = "only a `scan` that takes whole chunks and skips none can be written as standard operations"


class _Scanned(NamedTuple):
    """A tensor that feeds a parameter of the body with one chunk in each turn."""

    parameter: str
    whole: Argument
    axis: int
    chunk: int
    """Negative if the turns go from the end."""
    turns: int


def unrolled(
    graph: GraphBuilder,
    arguments: Arguments,
    body: LoweredGraph,
    translate_body: Callable[[LoweredGraph, Mapping[str, Argument]], dict[str, Argument]],
) -> list[Argument]:
    scanned = [_scanned(entry, body) for entry in _entries(arguments["scan"])]
    if not scanned or arguments.get("skip"):
        raise Refused(_ONLY_WHOLE_CHUNKS)
    turns, states = scanned[0].turns, _entries(arguments["state"])
    if not 0 < turns * len(body.steps) <= MOST_STEPS:
        raise Refused(f"the standard has no loops, and {turns} turns of this `scan` cannot be written out")
    inputs = {_named(name, body.inputs): value for name, value, *_ in (*_entries(arguments["full"]), *states)}
    history = []
    for turn in range(turns):
        for each in scanned:
            start = abs(each.chunk) * (turn if each.chunk > 0 else turns - 1 - turn)
            inputs[each.parameter] = graph.cut(each.whole, each.axis, start, start + abs(each.chunk))
        results = translate_body(body, inputs)
        inputs.update({_named(name, body.inputs): results[_named(result, results)] for name, _, result in states})
        history.append(results)
    return [_output(graph, entry, history) for entry in _entries(arguments["output"])]


def _entries(argument: Argument | None) -> list[tuple[Argument, ...]]:
    """The tuples in one of the arrays that wire the body to the graph."""
    return [entry for entry in argument if isinstance(entry, tuple)] if isinstance(argument, tuple) else []


def _scanned(entry: tuple[Argument, ...], body: LoweredGraph) -> _Scanned:
    name, whole, axis, chunk = entry
    if not isinstance(axis, int) or not isinstance(chunk, int):
        raise Refused(_ONLY_WHOLE_CHUNKS)
    extent = argument_shape(whole)[axis]
    if not isinstance(extent, int) or extent % chunk:
        raise Refused(_ONLY_WHOLE_CHUNKS)
    return _Scanned(_named(name, body.inputs), whole, axis, chunk, extent // abs(chunk))


def _output(graph: GraphBuilder, entry: tuple[Argument, ...], history: list[dict[str, Argument]]) -> Argument:
    name, how, axis, *chunk = entry
    pieces = tuple(results[_named(name, results)] for results in history)
    if how == "last":
        return pieces[-1]
    is_backwards = bool(chunk) and isinstance(chunk[0], int) and chunk[0] < 0
    return graph.call("concat", pieces[::-1] if is_backwards else pieces, axis=axis)


def _named(written: Argument, names: Iterable[str]) -> str:
    name = scan_name(str(written), names)
    if name is None:
        raise Refused(f"the body of this `scan` has no `{written}`")
    return name
