"""tract's `scan` as one copy of its body for each turn."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from nnef_lsp._export.builder import GraphBuilder
from nnef_lsp._export.refusal import Refused
from nnef_lsp._ir.graph import LoweredGraph
from nnef_lsp._ops.values import Value
from nnef_lsp._runtime.kernels.recurrent import body_name
from nnef_lsp._targets.obstacles import shape_of

MOST_STEPS = 200_000


def unrolled(
    graph: GraphBuilder,
    arguments: Mapping[str, Value],
    body: LoweredGraph,
    run: Callable[[LoweredGraph, Mapping[str, Value]], dict[str, Value]],
) -> list[Value]:
    scanned = arguments["scan"]
    if not scanned or arguments.get("skip") or any(shape_of(whole)[axis] % chunk for _, whole, axis, chunk in scanned):
        raise Refused("only a `scan` that takes whole chunks and skips none can be written as standard operations")
    _, first, axis, chunk = scanned[0]
    turns = shape_of(first)[axis] // abs(chunk)
    if not 0 < turns * len(body.steps) <= MOST_STEPS:
        raise Refused(f"the standard has no loops, and {turns} turns of this `scan` cannot be written out")
    inputs = {body_name(body.inputs, name): value for name, value, *_ in (*arguments["full"], *arguments["state"])}
    history = []
    for turn in range(turns):
        for name, whole, axis, chunk in scanned:
            start = abs(chunk) * (turn if chunk > 0 else turns - 1 - turn)
            inputs[body_name(body.inputs, name)] = graph.cut(whole, axis, start, start + abs(chunk))
        results = run(body, inputs)
        inputs.update(
            {body_name(body.inputs, name): results[body_name(results, to)] for name, _, to in arguments["state"]}
        )
        history.append(results)
    outputs = []
    for name, how, axis, *chunk in arguments["output"]:
        pieces = tuple(results[body_name(results, name)] for results in history)
        ordered = pieces[::-1] if chunk and chunk[0] < 0 else pieces
        outputs.append(pieces[-1] if how == "last" else graph.call("concat", ordered, axis=axis))
    return outputs
