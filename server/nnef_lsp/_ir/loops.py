"""Which tensors of a loop's body are those of the graph around it."""

from __future__ import annotations

from typing import Any, NamedTuple, cast

from nnef_lsp._ir.graph import Step, TensorRef
from nnef_lsp._ops.tract.scan import scan_name


class LoopFeed(NamedTuple):
    """What one parameter of the body gets."""

    inner: TensorRef
    outer: TensorRef | None
    """None for a plain number."""
    axis: int | None = None
    """The axis of which each turn gets a chunk, if it does not get the whole tensor."""
    chunk: int = 1
    """Negative if the turns go backwards."""
    next_value: TensorRef | None = None
    """For a state, the result of the body that replaces it."""


class LoopOutput(NamedTuple):
    """Where one result of the loop comes from."""

    inner: TensorRef
    outer: TensorRef
    axis: int | None
    """The axis on which the turns are joined, or None if only the last is kept."""
    is_backwards: bool


def wiring_of(step: Step) -> tuple[list[LoopFeed], list[LoopOutput]] | None:
    """None if an axis, a chunk or a name is not known."""
    assert step.body is not None, "it is a loop"
    inputs, results, arguments = step.body.inputs, step.body.outputs, cast(Any, step.arguments)
    feeds, outputs = [], []
    for name, tensor, *rest in (*arguments["scan"], *arguments["full"], *arguments["state"]):
        if (parameter := scan_name(name, inputs)) is None:
            continue
        feed = LoopFeed(inputs[parameter], tensor if isinstance(tensor, TensorRef) else None)
        match rest:
            case [int(axis), int(chunk)]:
                feeds.append(feed._replace(axis=axis, chunk=chunk))
            case [str(written)] if result := scan_name(written, results):
                feeds.append(feed._replace(next_value=results[result]))
            case []:
                feeds.append(feed)
            case _:
                return None
    for outer, (name, kind, axis, *chunk) in zip(step.results, arguments["output"], strict=True):
        result = scan_name(name, results)
        if (
            result is None
            or results[result].inferred.shape is None
            or not all(type(it) is int for it in (axis, *chunk))
        ):
            return None
        outputs.append(LoopOutput(results[result], outer, axis if kind == "full" else None, sum(chunk) < 0))
    return feeds, outputs
