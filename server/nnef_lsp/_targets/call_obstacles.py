"""Finds the obstacles among the operations that one statement of the graph comes to, fragments included."""

from __future__ import annotations

from collections.abc import Mapping

from nnef_lsp._analysis import Analysis, Fragment, Replay, TracedCall, TracedTensor
from nnef_lsp._dims import Poly, substitute
from nnef_lsp._ir.graph import Argument, TensorRef
from nnef_lsp._ops.nested import Nested
from nnef_lsp._ops.values import Tensor, Value
from nnef_lsp._targets.obstacles import BACKWARDS, Arguments, Obstacle, differs, obstacle_of, rejects, shape_of

_WINDOWS = ("deconv", "max_pool_with_index", "max_pool", "box", "avg_pool")


class CallJudge:
    """Judges the calls in the traces of statements."""

    def __init__(self, analysis: Analysis, target: str) -> None:
        self._analysis = analysis
        self._target = target
        self._replay = Replay(analysis)

    def obstacles(self, index: int) -> tuple[tuple[str, Obstacle], ...]:
        """Each with the name of its operation."""
        trace = self._replay.in_graph(index)
        calls = trace.calls_at_any_depth() if trace else ()
        return tuple(dict.fromkeys((call.callee.name, found) for call in calls if (found := self._obstacle(call))))

    def _obstacle(self, call: TracedCall) -> Obstacle | None:
        name = call.callee.name
        if isinstance(call.callee, Fragment):
            is_refused = call.callee.body is None and self._target == "tract"
            return rejects(f"tract cannot call `{name}`, which has no body") if is_refused else None
        if self._analysis.dialect.typed:
            return self._in_standard_file(name, self._as_seen(call.wiring), call.generic)
        return _in_tract_file(name, self._as_seen(call.arguments))

    def _as_seen(self, arguments: Mapping[str, Value | Nested[TracedTensor] | None]) -> Arguments:
        return {name: None if value is None else self._at_samples(value) for name, value in arguments.items()}

    def _at_samples(self, value: Value | Nested[TracedTensor]) -> Argument:
        """Neither side reads shape comments, so both see the sample sizes."""
        samples = self._analysis.samples
        if isinstance(value, TracedTensor):
            value = value.inferred
        if isinstance(value, Tensor):
            return TensorRef(
                Tensor(value.type, value.shape and tuple(substitute(each, samples) for each in value.shape))
            )
        if isinstance(value, tuple):
            return tuple(map(self._at_samples, value))
        return substitute(value, samples) if isinstance(value, Poly) else value

    def _in_standard_file(self, operation: str, arguments: Arguments, generic: str | None) -> Obstacle | None:
        if (self._target, operation, generic) == ("khronos", "cast", "integer"):
            is_scalar = isinstance(arguments["input"], TensorRef) and arguments["input"].inferred.type == "scalar"
            return (
                Obstacle("minor", "the Khronos executor casts towards zero, the standard down") if is_scalar else None
            )
        return obstacle_of(self._target, operation, arguments)


def _in_tract_file(operation: str, arguments: Arguments) -> Obstacle | None:
    """The standard operations to which tract gives another meaning."""
    if operation == "conv" and len(bias := shape_of(arguments["bias"])) == 1 and bias != (1,):
        return rejects("the standard's `conv` takes a bias of [1, channels], not [channels]")
    if operation == "slice" and isinstance(stride := arguments.get("stride"), tuple):
        is_backwards = any(isinstance(step, int) and step < 0 for step in stride)
        return differs(BACKWARDS) if is_backwards else None
    obstacle = obstacle_of("tract", operation, arguments) if operation in _WINDOWS else None
    return obstacle if obstacle and obstacle.effect == "differs" else None
