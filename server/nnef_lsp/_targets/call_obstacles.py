"""Finds the obstacles among the operations that one statement of the graph comes to, fragments included."""

from __future__ import annotations

from collections.abc import Mapping

from nnef_lsp._analysis import Analysis, Fragment
from nnef_lsp._analysis.replay import Replay, TracedCall, TracedTensor
from nnef_lsp._dims import Poly, substitute
from nnef_lsp._ir.graph import Argument, Arguments, TensorRef
from nnef_lsp._ops.dialect import KHRONOS
from nnef_lsp._ops.nested import Nested
from nnef_lsp._ops.registry import lookup
from nnef_lsp._ops.values import Tensor, Value
from nnef_lsp._targets.judged_call import JudgedCall
from nnef_lsp._targets.khronos.tract_files import in_standard_call
from nnef_lsp._targets.obstacles import PROFILES, obstacle_of
from nnef_lsp._targets.profile import Obstacle


class CallJudge:
    """Judges the calls in the traces of statements."""

    def __init__(self, analysis: Analysis, target: str) -> None:
        self._analysis = analysis
        self._target = target
        self._replay = Replay(analysis)

    def obstacles(self, index: int) -> tuple[tuple[str, Obstacle], ...]:
        """The obstacles in one statement of the graph, each after the name of its operation."""
        trace = self._replay.in_graph(index)
        if trace is None:
            return ()
        calls = trace.calls_at_any_depth()
        return tuple(dict.fromkeys((call.callee.name, found) for call in calls if (found := self._obstacle(call))))

    def _obstacle(self, call: TracedCall) -> Obstacle | None:
        callee = call.callee
        if isinstance(callee, Fragment):
            return PROFILES[self._target].in_custom_call(callee.name) if callee.body is None else None
        if self._analysis.dialect is KHRONOS:
            return obstacle_of(self._target, callee.name, self._as_seen(call.wiring), call.generic)
        standard = lookup(callee.name, KHRONOS.name)
        return in_standard_call(JudgedCall(standard, self._as_seen(call.arguments))) if standard else None

    def _as_seen(self, arguments: Mapping[str, Value | Nested[TracedTensor] | None]) -> Arguments:
        return {name: None if value is None else self._at_samples(value) for name, value in arguments.items()}

    def _at_samples(self, value: Value | Nested[TracedTensor]) -> Argument:
        """No target reads shape comments, so each sees the sample sizes."""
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
